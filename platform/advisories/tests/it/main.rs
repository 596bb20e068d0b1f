//! Files and records in, packages and flaws out.

#![allow(clippy::unwrap_used, reason = "a test's helpers may panic too")]

mod damage;
mod declared;
mod javascript;
mod matching;
mod others;
mod python;

use goosy_advisories::{Inventory, Selection, Upgrade};
use goosy_protocol::RelPath;

type Files<'a> = [(&'a str, &'a str)];

fn read(files: &Files<'_>) -> Inventory {
    let paths = Vec::from_iter(files.iter().map(|(path, _)| RelPath::new(*path).unwrap()));
    let selection = Selection::among(&paths);
    let texts = paths.iter().zip(files.iter().map(|(_, text)| *text));
    Inventory::read(
        &texts.filter(|(path, _)| selection.wants(path)).collect(),
        &["@acme".to_owned()],
    )
}

/// `expected` has a line for each package, unresolved one (`?`) and gap (`!`). The same files with
/// Windows line endings must give the same.
#[track_caller]
fn check(files: &Files<'_>, expected: &str) {
    for ending in ["\n", "\r\n"] {
        let texts = Vec::from_iter(files.iter().map(|(_, text)| text.replace('\n', ending)));
        let inventory = read(&Vec::from_iter(
            files.iter().zip(&texts).map(|(it, text)| (it.0, &**text)),
        ));
        let packages = inventory.packages.iter().map(|it| {
            let say = |fact, yes, no| {
                [no, yes, ""][Option::map_or(fact, 2, |fact: bool| usize::from(fact))]
            };
            let (direct, dev) = (
                say(it.direct, " direct", " transitive"),
                say(it.development, " dev", " prod"),
            );
            format!(
                "{}:{} {} {}{direct}{dev}",
                it.path, it.line, it.release.name, it.release.version
            )
        });
        let open = inventory.unresolved.iter();
        let open = open.map(|it| {
            format!(
                "? {}:{} {} {}",
                it.path, it.line, it.package, it.requirement
            )
            .trim()
            .to_owned()
        });
        let gaps = inventory.gaps.iter().map(|gap| format!("! {}", gap.path));
        let actual = Vec::from_iter(packages.chain(open).chain(gaps));
        assert_eq!(
            actual,
            Vec::from_iter(expected.lines().map(str::trim)),
            "{:?}",
            inventory.gaps
        );
    }
}

/// The command that moves `name` to 9.9.9, or the edited file.
fn upgrade(files: &Files<'_>, name: &str) -> Option<String> {
    let inventory = read(files);
    let package = inventory
        .packages
        .iter()
        .find(|it| it.release.name == name)
        .unwrap();
    let text = |path: &RelPath| files.iter().find(|it| it.0 == path.as_str()).unwrap().1;
    Some(match Upgrade::new(package, text(&package.path), "9.9.9")? {
        Upgrade::Command(command) => command,
        Upgrade::Edit(path, bytes) => {
            [&text(&path)[..bytes.start], &text(&path)[bytes.end..]].join("9.9.9")
        }
    })
}

#[test]
fn a_file_that_is_damaged_or_of_a_newer_format_is_a_gap() {
    let conflict = "<<<<<<< HEAD\nleft side\n=======\nright side\n>>>>>>> topic\n";
    let deep = ["[", "{\"dependencies\":{\"a\":", "<project>", "a = [", "- "]
        .map(|open| open.repeat(50_000));
    for name in "package-lock.json package.json yarn.lock pnpm-lock.yaml requirements.txt \
        pyproject.toml Pipfile.lock poetry.lock uv.lock go.mod go.sum Cargo.lock Gemfile.lock \
        composer.lock pom.xml gradle.lockfile bun.lock pylock.toml pdm.lock libs.versions.toml \
        Pipfile Cargo.toml composer.json"
        .split_whitespace()
    {
        check(&[(name, conflict)], &format!("! {name}"));
        for text in &deep {
            assert_eq!(
                read(&[(name, text)]).gaps.len(),
                1,
                "{name}: {}",
                &text[..20]
            );
        }
    }
    for (name, text) in [
        (
            "package-lock.json",
            r#"{ "lockfileVersion": 5, "modules": {} }"#,
        ),
        ("yarn.lock", "__metadata:\n  version: 11\n"),
        ("pnpm-lock.yaml", "lockfileVersion: '10.0'\n"),
        ("Pipfile.lock", r#"{ "_meta": { "pipfile-spec": 7 } }"#),
        ("poetry.lock", "[metadata]\nlock-version = '3.0'\n"),
        ("uv.lock", "version = 2\n"),
        ("Cargo.lock", "version = 5\n"),
    ] {
        assert!(
            read(&[(name, text)]).gaps[0]
                .reason
                .contains("upgrade goosy"),
            "{name}"
        );
    }
}

#[test]
fn an_empty_lockfile_is_a_gap_unless_its_tool_leaves_it_so() {
    let files = [
        "Cargo.lock",
        "go.sum",
        "pnpm-lock.yaml",
        "requirements.txt",
        "yarn.lock",
    ];
    check(
        &files.map(|name| (name, "\n")),
        "! pnpm-lock.yaml\n! Cargo.lock",
    );
}
