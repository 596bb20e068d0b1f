//! Which edits make a file worth searching again.

use goosy_protocol::RelPath;
use goosy_secrets::may_add_secret;

use crate::{fill, redact};

/// Each row is a file, its first lines, and its middle before and after the edit.
#[test]
fn an_edit_that_adds_a_secret_is_told_wherever_the_rest_of_it_stands() {
    let rows = [
        ("a.py", "", "", "password = '«a20»'\n"),
        ("a.py", "", "password = '«a20»'\n", "password = '«a21»'\n"),
        ("a.py", "", "user = '«a20»'\n", "password = '«a20»'\n"),
        ("a.py", "K = '«a32»'\n", "", "jwt.encode(claims, K)\n"),
        (
            "a.yml",
            "",
            "- name: DB_PASSWORD\n  value: $X\n",
            "- name: DB_PASSWORD\n  value: «a20»\n",
        ),
        (
            "a.yml",
            "kind: Secret\n",
            "data:\n",
            "data:\n  url: cG9zdGdyZXM6Ly9hOl«a16»AZGIuaW8v\n",
        ),
        ("a.txt", "", "", "ghp_«a36»"),
    ];
    let filler = |from: u32| String::from_iter((from..from + 200).map(|n| format!("# é {n}\n")));
    for (path, head, before, after) in rows {
        let file = |middle: &str| fill(&format!("{head}{}{middle}\n{}", filler(0), filler(200)), 1);
        let (before, after) = (file(before), file(after));
        assert_ne!(redact(path, &after).text, after, "{path} has no secret");
        assert!(
            may_add_secret(&RelPath::new(path).unwrap(), &before, &after),
            "{after}"
        );
    }

    let path = RelPath::new("a.py").unwrap();
    let file = |start: &str, end: &str| {
        fill(
            &format!(
                "{start}{}password = '«a20»'\n{}{end}",
                filler(0),
                filler(200)
            ),
            1,
        )
    };
    for (start, end) in [
        ("a = 1\n", ""),
        ("", "b = 2"),
        ("é = 1\n", "b = 2\n"),
        ("", ""),
    ] {
        assert!(!may_add_secret(&path, &file("", ""), &file(start, end)));
        assert!(!may_add_secret(&path, &file(start, end), &file("", "")));
    }
}
