//! `scan` and its exit codes, and the commands that read a scan back.

use std::process::Stdio;

use crate::harness::{INJECTION, Platform, Run, Sandbox, secret};

#[test]
fn the_exit_code_follows_the_gate() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", "safe = True\n");
    assert!(
        sandbox
            .run(&["scan"])
            .exits(0)
            .stdout
            .contains("No findings")
    );

    sandbox.write("damaged.py", "x = 1\0");
    let run = sandbox.run(&["scan"]).exits(3);
    assert!(run.stdout.contains("gap: damaged.py"), "{run}");
    sandbox.run(&["scan", "--allow-incomplete"]).exits(0);

    sandbox.write("app.py", "import hashlib\nhashlib.md5(signed)\n");
    sandbox.run(&["scan"]).exits(3);
    let low = ["scan", "--fail-on", "low", "--min-confidence", "low"];
    sandbox.run(&low).exits(1);

    sandbox.write("app.py", INJECTION);
    sandbox.run(&["scan", "--allow-incomplete"]).exits(1);
    sandbox.run(&["scan", "--fail-on", "never"]).exits(3);
    sandbox.run(&["scan", "--fail-on", "severe"]).exits(2);
}

#[test]
fn a_flag_beats_the_workspaces_gate_which_is_always_named() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", INJECTION);
    sandbox.write(".goosy.toml", "fail_on = 'never'\n");
    let run = sandbox.run(&["scan"]).exits(0);
    assert!(run.stdout.contains("fail_on in .goosy.toml"), "{run}");
    sandbox.run(&["scan", "--fail-on", "high"]).exits(1);
    sandbox.run(&["scan", "--no-repo-config"]).exits(1);
}

#[test]
fn a_kind_left_out_is_stated_and_is_no_gap() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", INJECTION);
    let run = sandbox.run(&["scan", "--kinds", "secret"]).exits(0);
    assert!(run.stdout.contains("Kinds not sought: code"), "{run}");
}

#[test]
fn a_missing_path_is_not_found_and_has_no_findings_list() {
    let run = Sandbox::new().run(&["scan", "gone", "--format", "json"]);
    let report = run.exits(2).json();
    assert_eq!(report["error"]["code"], "NOT_FOUND");
    assert_eq!(report["outcome"], "failed");
    assert_eq!(report.get("findings"), None);
}

#[test]
fn a_failed_scan_leaves_no_report_not_even_an_earlier_one() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "a = 1\n").write("b.py", "b = 1\n");
    let file = sandbox.outside("reports/scan.out");
    for format in ["text", "json", "sarif", "markdown", "gitlab"] {
        let args = ["scan", "--format", format, "-o", file.to_str().unwrap()];
        for (name, value) in [("GOOSY_MAX_FILES", "1"), ("GOOSY_LOG", "xml")] {
            let run = sandbox.run(&args).exits(0);
            assert!(run.stdout.starts_with("No findings") && file.exists());
            let run = Run::of(sandbox.command(&args).env(name, value)).exits(2);
            assert!(run.stderr.contains(name), "{run}");
            assert_eq!(file.parent().unwrap().read_dir().unwrap().count(), 0);
        }
    }
}

#[cfg(unix)]
#[test]
fn an_interrupted_scan_fails_and_is_cancelled() {
    let platform = Platform::start(&["--workers", "0"]);
    let relay = platform.behind(|_, forward| forward());
    let sandbox = platform.client_at(&relay.base);
    sandbox.write("app.py", INJECTION);
    let mut command = sandbox.command(&["scan", "--output", "report"]);
    let scan = command.stderr(Stdio::piped()).spawn().unwrap();
    crate::harness::eventually("it waits", || relay.requests("").into_iter().nth(2));
    let stop = format!("kill -TERM {}", scan.id());
    Run::of(sandbox.program("sh").args(["-c", &stop])).exits(0);
    let run = Run::from(scan.wait_with_output().unwrap()).exits(2);
    assert!(run.stderr.contains("SCAN_FAILED"), "{run}");
    assert_eq!(relay.requests("/cancel").len(), 1);
    assert!(!sandbox.root().join("report").exists());
}

#[test]
fn a_closed_pipe_does_not_change_the_exit_code() {
    let sandbox = Sandbox::new();
    sandbox.write("key.txt", secret(1));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::of(sandbox.command(&["scan"]).stdout(writer)).exits(1);
    assert_eq!(run.stderr, "");
}

#[test]
fn findings_are_listed_shown_and_explained_after_the_scan() {
    let sandbox = Sandbox::new();
    sandbox.write("web/app.py", INJECTION);
    sandbox.write("key.txt", secret(1)).commit();
    sandbox.run(&["findings", "list"]).exits(2);
    let report = sandbox.run(&["scan", "--format", "json"]).exits(1).json();
    let listed = sandbox.run(&["findings", "list", "--format", "json"]);
    assert_eq!(listed.exits(0).json()["findings"], report["findings"]);

    let mut within = sandbox.command(&["findings", "list", "--path", "."]);
    let listed = Run::of(within.current_dir(sandbox.root().join("web"))).exits(0);
    assert!(listed.stdout.contains("web/app.py:10"), "{listed}");
    assert!(listed.stdout.contains("1 listed"), "{listed}");
    let id = listed.stdout.split(' ').next().unwrap();
    let shown = sandbox.run(&["findings", "show", id]).exits(0);
    assert!(
        shown.stdout.contains("10 |     os.system(command)"),
        "{shown}"
    );

    let mut elsewhere = sandbox.command(&["explain", id]);
    let explained = Run::of(elsewhere.current_dir(sandbox.outside("home"))).exits(0);
    assert!(explained.stdout.contains("How to fix it"), "{explained}");
    let unknown = sandbox.run(&["explain", "0123"]).exits(2);
    assert!(unknown.stderr.starts_with("error[NOT_FOUND]"), "{unknown}");
}

#[test]
fn several_clients_share_one_new_data_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("key.txt", secret(1));
    std::thread::scope(|scope| {
        for _ in 0..5 {
            scope.spawn(|| sandbox.run(&["scan"]).exits(1));
        }
    });
}
