//! Secrets that are gone from the files, and still in commits.

use serde_json::{Value, json};

use crate::harness::{Sandbox, each, files_in, secret};

fn holding(seed: u32) -> String {
    format!("token = '{}'\n", secret(seed))
}

/// Commits a secret at `path`, and then its removal. Gives the commit that has it.
fn leak(sandbox: &Sandbox, path: &str, seed: u32) -> String {
    let commit = sandbox
        .write(path, holding(seed))
        .commit()
        .git(&["rev-parse", "HEAD"]);
    sandbox.write(path, "present = 1\n").commit();
    commit.trim().to_owned()
}

fn paths(report: &Value) -> Vec<&str> {
    each(&report["findings"], "/path")
}

#[test]
fn a_diff_reports_what_its_own_commits_added_and_removed() {
    let sandbox = Sandbox::new();
    leak(&sandbox, "older.py", 1);
    sandbox
        .write("inherited.py", holding(2))
        .write("moved.py", holding(3))
        .commit();
    sandbox.git(&["checkout", "-q", "-b", "topic"]);
    sandbox
        .write("inherited.py", holding(2) + "a = 1\n")
        .commit();
    sandbox.git(&["mv", "moved.py", "there.py"]);
    sandbox
        .commit()
        .write("inherited.py", "")
        .write("there.py", "")
        .commit();
    assert_eq!(
        sandbox.report(&["--base", "main"], 0)["coverage"]["commits"],
        3
    );

    let commit = leak(&sandbox, "src/a.py", 4);
    sandbox.write("kept.py", holding(5)).commit();
    let report = sandbox.report(&["--base", "main"], 1);
    assert_eq!(paths(&report), ["kept.py", "src/a.py"]);
    let [kept, gone] = [0, 1].map(|index| &report["findings"][index]);
    assert_eq!(
        (kept.get("commit"), &gone["commit"]),
        (None, &json!(commit))
    );
    assert!(gone["message"].as_str().unwrap().contains("rotate"));
    assert_eq!(
        paths(&sandbox.report(&["--base", "main", "--root", "src"], 1)),
        ["a.py"]
    );
    assert_eq!(
        paths(&sandbox.report(&["--base", "main", "kept.py"], 1)),
        ["kept.py"]
    );
    sandbox.report(&["--diff"], 0);
    sandbox.report(&["--base", "main", "--kinds", "code"], 0);

    let mut host = sandbox.host();
    let scan = host.call("goosy_scan_local", json!({ "base": "main" }));
    let scan = host.await_scan(scan);
    let page = host.call("goosy_list_findings", json!({ "scan_id": scan["scan_id"] }));
    assert_eq!(page["findings"][1]["commit"], commit);
}

#[test]
fn the_history_gives_each_secret_once_at_its_first_commit_and_keeps_no_value() {
    let sandbox = Sandbox::new();
    let first = leak(&sandbox, "a.py", 1);
    leak(&sandbox, "again.py", 1);
    leak(&sandbox, ".env", 2);
    leak(&sandbox, "excluded/a.py", 3);
    leak(&sandbox, "odd \u{e9} name.txt", 4);
    sandbox
        .write(".goosy.toml", "exclude = ['excluded']")
        .commit();
    sandbox.git(&["checkout", "-q", "-b", "side"]);
    leak(&sandbox, "side.py", 5);
    sandbox.git(&["checkout", "-q", "-b", "unmerged"]);
    leak(&sandbox, "unmerged.py", 6);
    sandbox.git(&["checkout", "-q", "main"]);
    sandbox.git(&["merge", "-q", "--no-ff", "--no-commit", "side"]);
    leak(&sandbox, "in_merge.py", 7);

    let before = files_in(&sandbox.root());
    let report = sandbox.report(&["--history"], 1);
    assert_eq!(
        paths(&report),
        [
            ".env",
            "a.py",
            "in_merge.py",
            "odd \u{e9} name.txt",
            "side.py"
        ]
    );
    assert_eq!(report["findings"][1]["commit"], first);
    assert_eq!(report["coverage"]["commits"], 15);
    assert_eq!(files_in(&sandbox.root()), before);

    // The line that is there now is not the finding's.
    let id = report["findings"][1]["id"].as_str().unwrap();
    let mut outputs = vec![sandbox.run(&["findings", "show", id]).exits(0).stdout];
    for format in ["text", "markdown", "sarif"] {
        outputs.push(
            sandbox
                .run(&["scan", "--history", "--format", format])
                .exits(1)
                .stdout,
        );
    }
    for output in &outputs {
        assert!(
            output.contains(&first[..12]) && !output.contains("present = 1"),
            "{output}"
        );
    }
    let fix = sandbox
        .run(&["fix", id, "--format", "json"])
        .exits(0)
        .json();
    assert!(fix["guidance"].as_str().unwrap().contains("Revoke it"));
    let stored = files_in(&sandbox.outside("data")).into_values();
    outputs.extend(stored.map(|it| String::from_utf8_lossy(&it).into_owned()));
    assert!((1..=7).all(|seed| outputs.iter().all(|it| !it.contains(&secret(seed)))));
}

#[test]
fn only_a_search_of_all_commits_finds_one_fixed_and_a_saved_decision_holds() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "").commit();
    leak(&sandbox, "a.py", 1);
    let report = sandbox.report(&["--history"], 1);
    assert_eq!(sandbox.report(&[], 0)["summary"]["fixed"], 0);
    assert_eq!(sandbox.report(&["--history"], 1)["summary"]["unchanged"], 1);

    let id = report["findings"][0]["id"].as_str().unwrap();
    let decision = [
        "--status",
        "false_positive",
        "--reason",
        "It was never issued",
        "--save",
    ];
    sandbox
        .run(&[&["findings", "update", id][..], &decision].concat())
        .exits(0);
    let elsewhere = sandbox.outside("other-data");
    let sandbox = sandbox.with_env("GOOSY_DATA_DIR", elsewhere);
    sandbox
        .write("a.py", "edited = 2\n")
        .report(&["--history"], 0);
    assert_eq!(sandbox.report(&[], 0)["warnings"], json!([]));

    sandbox.git(&["reset", "-q", "--hard", "HEAD~2"]);
    assert_eq!(sandbox.report(&["--history"], 0)["summary"]["fixed"], 1);
}

#[test]
fn commits_that_a_clone_lacks_are_a_gap() {
    let origin = Sandbox::new();
    leak(&origin, "a.py", 1);
    origin.git(&["config", "uploadpack.allowFilter", "true"]);
    let url = url::Url::from_file_path(origin.root()).unwrap();
    for (option, words) in [
        ("--depth=1", "shallow"),
        ("--filter=blob:none", "lacks them"),
        ("--filter=tree:0", "not searched"),
    ] {
        let clone = Sandbox::new();
        clone.git(&["clone", "-q", option, url.as_str(), "."]);
        let report = clone.report(&["--history"], 3);
        let reasons = each(&report["coverage"]["gaps"], "/reason");
        assert!(reasons[0].contains(words), "{reasons:?}");
    }

    let sandbox = Sandbox::new();
    let refusal = |args: &[&str]| sandbox.report(args, 2)["error"]["message"].to_string();
    assert!(refusal(&["--history"]).contains("needs a git repository"));
    sandbox.write("a.py", "").git(&["init", "-q"]);
    assert!(refusal(&["--history", "--kinds", "code"]).contains("Add `secret`"));
    assert_eq!(sandbox.report(&["--history"], 0)["coverage"]["commits"], 0);
}
