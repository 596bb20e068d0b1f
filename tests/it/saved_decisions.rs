//! Deciding on several findings at once, and the decisions that travel in `.goosy/decisions.toml`.

use std::fs;

use serde_json::Value;

use crate::harness::{INJECTION, Platform, Run, Sandbox, each, secret};

const FILE: &str = ".goosy/decisions.toml";
const VALIDATOR: &str = "def is_known(host):\n    return host.endswith('.example')\n";

fn update(sandbox: &Sandbox, which: &[&str], status: &str, reason: &str) -> Run {
    let args = ["findings", "update", "--status", status, "--reason", reason];
    sandbox.run(&[&args, which].concat())
}

/// Scans, gives every finding `status`, saves that and commits.
fn adopt(sandbox: &Sandbox, status: &str) {
    sandbox.commit().report(&[], 1);
    update(sandbox, &["--all", "--save"], status, "older than the gate").exits(0);
    sandbox.commit();
}

/// The same commits on another machine, as another project.
fn fork(origin: &Sandbox) -> Sandbox {
    let fork = Sandbox::new();
    fork.git(&["clone", "-q", origin.root().to_str().unwrap(), "."]);
    fork.git(&[
        "remote",
        "set-url",
        "origin",
        "https://git.example/fork/shop",
    ]);
    fork
}

fn text(sandbox: &Sandbox) -> String {
    String::from_utf8(sandbox.read(FILE)).unwrap()
}

fn ids(report: &Value) -> Vec<&str> {
    each(&report["findings"], "/id")
}

fn with_token(seed: u32) -> String {
    format!("TOKEN = '{}'\n", secret(seed))
}

#[test]
fn saved_decisions_pass_the_gate_in_a_fork_and_are_counted() {
    let origin = Sandbox::new();
    origin
        .write("app.py", INJECTION)
        .write("settings.py", with_token(1));
    adopt(&origin, "false_positive");
    assert!(!text(&origin).contains(&secret(1)));

    let fork = fork(&origin);
    let report = fork.report(&[], 0);
    assert_eq!(each(&report["findings"], "/status"), ["false_positive"; 2]);
    assert_eq!(
        each(&report["findings"], "/saved/reason"),
        ["older than the gate"; 2]
    );
    assert_eq!(report["summary"]["dismissed_by_file"], 2);
    let run = fork.run(&["scan"]).exits(0);
    assert!(
        run.stdout
            .contains("Dismissed by .goosy/decisions.toml: 2 findings"),
        "{run}"
    );
    let shown = fork.run(&["findings", "show", ids(&report)[0]]);
    assert!(shown.stdout.contains("older than the gate"), "{shown}");
    assert_eq!(fork.host().scan()["gate"]["fails"], false);
    assert_eq!(fork.report(&["--no-repo-config"], 1)["gate"]["findings"], 2);
}

#[test]
fn a_change_cannot_save_its_own_excuse() {
    let origin = Sandbox::new();
    origin.write("app.py", INJECTION);
    adopt(&origin, "suppressed");
    let baseline = origin.outside("baseline.json");
    let baseline = baseline.to_str().unwrap();
    origin
        .run(&["scan", "--format", "json", "-o", baseline])
        .exits(0);
    origin.write("new.py", INJECTION.replace("ping", "dig"));
    adopt(&origin, "suppressed");

    let fork = fork(&origin);
    for against in [["--base", "HEAD~2"], ["--baseline", baseline]] {
        let report = fork.report(&against, 1);
        assert_eq!(each(&report["findings"], "/path"), ["new.py"]);
        assert_eq!(report["summary"]["dismissed_by_file"], 1);
        let warning = report["warnings"][0].as_str().unwrap();
        assert!(
            warning.starts_with("The change adds 1 decision"),
            "{warning}"
        );
    }
    fork.report(&[], 0);
}

#[test]
fn a_saved_decision_ends_as_a_stored_one_does() {
    let checked = INJECTION
        .replace("import os", "import os\nfrom rules import is_known")
        .replace("    command =", "    is_known(host)\n    command =");
    let second_source = checked.replace("+ host", "+ host + request.args['more']");
    let twin = checked.replace("    return", "    os.system(command)\n    return");
    // A file, its new text, and the exit code under each of the two dismissals.
    let changes = [
        (
            "app.py",
            format!("# Moved.\n\n{}", checked.replace('\'', "\"")),
            [0, 0],
        ),
        ("app.py", checked.replace("'ping '", "'dig '"), [1, 0]),
        ("rules.py", VALIDATOR.replace(".example", ""), [1, 0]),
        ("app.py", second_source, [1, 1]),
        ("app.py", twin, [1, 1]),
    ];
    for (index, status) in ["false_positive", "suppressed"].into_iter().enumerate() {
        let origin = Sandbox::new();
        origin
            .write("app.py", &checked)
            .write("rules.py", VALIDATOR);
        adopt(&origin, status);
        let fork = fork(&origin);
        for (path, code, exits) in &changes {
            fork.write(path, code).report(&[], exits[index]);
            fork.report(&["--diff"], exits[index]);
            fork.git(&["checkout", "-q", "."]);
        }
        fork.git(&["mv", "app.py", "web.py"]);
        assert_eq!(fork.report(&[], 0)["findings"][0]["path"], "web.py");
    }
}

#[test]
fn a_decision_does_not_pass_to_a_like_finding() {
    let origin = Sandbox::new();
    origin.write("a.py", INJECTION).write("b.py", INJECTION);
    let report = origin.report(&[], 1);
    update(
        &origin,
        &[ids(&report)[0], "--save"],
        "suppressed",
        "unused",
    )
    .exits(0);
    let fork = fork(origin.commit());
    assert_eq!(
        each(&fork.report(&[], 1)["findings"], "/status"),
        ["suppressed", "new"]
    );
    fork.git(&["rm", "-q", "a.py"]);
    fork.report(&[], 1);
}

#[test]
fn a_diff_tells_a_replaced_secret_on_any_machine() {
    let origin = Sandbox::new();
    origin.write("settings.py", with_token(1));
    adopt(&origin, "suppressed");
    fork(&origin)
        .write("settings.py", with_token(2))
        .report(&["--diff"], 1);
    origin.write("settings.py", with_token(2)).report(&[], 1);
}

#[test]
fn the_file_is_sorted_keeps_comments_and_holds_reasons_as_text() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", INJECTION).write("b.py", INJECTION);
    let report = sandbox.report(&[], 1);
    let [a, b] = ids(&report)[..] else {
        panic!("{report}")
    };
    let reason = format!("\"\"\"\n[[decision]]\n\x1b[2J {}", secret(3));
    update(&sandbox, &[b, "--save"], "suppressed", &reason).exits(0);
    let commented = text(&sandbox).replacen("[[decision]]", "# Ask Ann.\n[[decision]]", 1);
    sandbox.write(FILE, commented);
    update(&sandbox, &[a], "false_positive", "only admins").exits(0);
    update(&sandbox, &["--all", "--save"], "suppressed", "the rest").exits(0);
    let saved = text(&sandbox);
    assert!(
        !saved.contains(&secret(3)) && !saved.contains('\x1b'),
        "{saved}"
    );
    let file: Value = toml::from_str(&saved).unwrap();
    assert_eq!(each(&file["decision"], "/path"), ["a.py", "b.py"]);
    assert_eq!(
        each(&file["decision"], "/status"),
        ["false_positive", "suppressed"]
    );
    assert_eq!(file["decision"][0]["reason"], "only admins");

    sandbox.report(&[], 0);
    let run = update(&sandbox, &[a, "--save"], "new", "anyone can").exits(0);
    assert!(run.stdout.contains("Removed 1 decision"), "{run}");
    assert_eq!(fork(sandbox.commit()).report(&[], 1)["gate"]["findings"], 1);
}

#[test]
fn saving_keeps_the_comments_of_other_decisions() {
    let sandbox = Sandbox::new();
    sandbox.write("b.py", INJECTION);
    adopt(&sandbox, "suppressed");
    let commented = text(&sandbox).replace("[[decision]]", "# Ask Ann.\n[[decision]]");
    sandbox
        .write(FILE, commented.replace('\n', "\r\n"))
        .write("a.py", INJECTION);
    adopt(&sandbox, "suppressed");
    let saved = text(&sandbox);
    assert!(
        saved.contains("# Ask Ann.\r\n[[decision]]\r\npath = \"b.py\""),
        "{saved}"
    );
    assert_eq!(saved.matches("[[decision]]").count(), 2);
}

#[test]
fn a_later_decision_on_the_platform_beats_the_files() {
    let origin = Sandbox::new();
    origin.write("app.py", INJECTION);
    adopt(&origin, "suppressed");
    let fork = fork(&origin);
    let report = fork.report(&[], 0);
    update(&fork, &ids(&report), "new", "not for us").exits(0);
    assert_eq!(
        fork.report(&[], 1)["summary"].get("dismissed_by_file"),
        None
    );
}

#[test]
fn a_damaged_file_is_an_error_with_its_line_and_stays_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", INJECTION);
    adopt(&sandbox, "suppressed");
    let (whole, report) = (text(&sandbox), sandbox.report(&[], 0));
    for (from, to, line) in [
        ("version = 1", "version = 2", 3),
        ("version = 1", "", 1),
        ("line = ", "<<<<<<< HEAD\nline = ", 7),
        ("line = ", "lines = ", 7),
        ("\"app.py\"", "\"../app.py\"", 6),
        ("\"suppressed\"", "\"confirmed\"", 5),
        ("older than the gate", " ", 5),
    ] {
        let damaged = whole.replace(from, to);
        sandbox.write(FILE, &damaged);
        let saving = update(&sandbox, &[ids(&report)[0], "--save"], "new", "again");
        for run in [sandbox.run(&["scan"]).exits(2), saving.exits(2)] {
            assert!(
                run.stderr.contains(&format!("{FILE}: line {line}:")),
                "{to}: {run}"
            );
        }
        assert_eq!(text(&sandbox), damaged);
    }
    // The change that mends it can pass.
    sandbox.commit().write(FILE, whole).report(&["--diff"], 0);
    sandbox.report(&[], 0);
}

#[test]
fn several_findings_change_together_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", INJECTION).write("b.py", INJECTION);
    let report = sandbox.report(&[], 1);
    let [a, b] = ids(&report)[..] else {
        panic!("{report}")
    };
    update(&sandbox, &[a, "0123456789abcdef"], "suppressed", "ours").exits(2);
    update(&sandbox, &[a, b], "confirmed", "ours").exits(2);
    update(&sandbox, &[a, b, "--save"], "suppressed", " ").exits(2);
    assert_eq!(sandbox.report(&[], 1)["gate"]["findings"], 2);

    let one = update(&sandbox, &[a, "--format", "json"], "suppressed", "ours").json();
    assert_eq!(
        (&one["finding_id"], &one["event"]["from"]),
        (&a.into(), &"new".into())
    );
    let both = update(
        &sandbox,
        &[a, b, b, "--format", "json"],
        "suppressed",
        "ours",
    )
    .json();
    assert_eq!(each(&both["updates"], "/finding_id"), [b]);
    assert_eq!(each(&both["unchanged"], ""), [a]);
    sandbox.report(&[], 0);
    assert!(!sandbox.root().join(".goosy").exists());
}

#[cfg(unix)]
#[test]
fn saving_follows_no_link_and_waits_for_no_other_writer() {
    let sandbox = Sandbox::new();
    let id = sandbox.finding_in(INJECTION);
    let (folder, elsewhere) = (sandbox.root().join(".goosy"), sandbox.outside("elsewhere"));
    fs::create_dir(&elsewhere).unwrap();
    std::os::unix::fs::symlink(&elsewhere, &folder).unwrap();
    update(&sandbox, &[&id, "--save"], "suppressed", "ours").exits(2);
    assert_eq!(fs::read_dir(&elsewhere).unwrap().count(), 0);
    fs::remove_file(folder).unwrap();

    sandbox.write(".goosy/decisions.toml.lock", "");
    let run = update(&sandbox, &[&id, "--save"], "suppressed", "ours").exits(2);
    assert!(
        run.stderr.contains("another command is writing it"),
        "{run}"
    );
    sandbox.report(&[], 1);
}

#[test]
fn a_file_gives_no_status_to_other_checkouts_of_a_served_project() {
    let origin = Sandbox::new();
    origin.write("app.py", INJECTION);
    adopt(&origin, "suppressed");
    let platform = Platform::start(&[]);
    let client = platform.client();
    client
        .write("app.py", INJECTION)
        .write(FILE, text(&origin))
        .report(&[], 0);
    fs::remove_file(client.root().join(FILE)).unwrap();
    client.report(&[], 1);
}
