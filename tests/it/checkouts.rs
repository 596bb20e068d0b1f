//! Partial clones, worktrees, and a `.git` that names another repository.

use serde_json::json;
use url::Url;

use crate::harness::{Host, INJECTION, Sandbox, Style, each};

#[test]
fn a_diff_works_in_a_clone_without_blobs() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.py", "x = 1")
        .write("old.py", INJECTION)
        .commit();
    sandbox.git(&["branch", "earlier"]);
    sandbox.git(&["config", "uploadpack.allowFilter", "true"]);
    sandbox.write("a.py", INJECTION).commit();
    let origin = Url::from_file_path(sandbox.root()).unwrap();
    sandbox.git(&[
        "clone",
        "-q",
        "--filter=blob:none",
        origin.as_str(),
        "../clone",
    ]);
    let report = sandbox.report(&["../clone", "--base", "origin/earlier"], 1);
    assert_eq!(each(&report["findings"], "/path"), ["a.py"]);
    assert!(report["warnings"].to_string().contains("lacks 1 file"));
}

#[test]
fn a_git_file_that_names_an_unrelated_repository_shows_nothing_of_it() {
    let sandbox = Sandbox::new();
    sandbox.write("private.py", INJECTION).commit();
    sandbox.git(&["worktree", "add", "-q", "../real"]);
    let git = sandbox.root().join(".git");
    let git = git.display();
    sandbox.write("../plain/.git", format!("gitdir: {git}"));
    sandbox.write("../borrowed/.git", format!("gitdir: {git}/worktrees/real"));
    sandbox.write("../forged/.git", "gitdir: inner");
    for (name, text) in [
        ("commondir", format!("{git}")),
        ("gitdir", "../.git".into()),
        ("HEAD", "ref: refs/heads/main".into()),
    ] {
        sandbox.write(format!("../forged/inner/{name}"), text);
    }
    for folder in ["../plain", "../borrowed", "../forged"] {
        sandbox.write(format!("{folder}/a.py"), "");
        for flag in ["--diff", "--staged"] {
            let run = sandbox.run(&["scan", folder, flag]).exits(2);
            assert!(run.stderr.contains("name it back"), "{run}");
        }
        let run = sandbox.run(&["bundle", folder]).exits(0);
        assert!(!run.stdout.contains("private.py"), "{run}");
    }
    sandbox.write("../real/new.py", INJECTION);
    let report = sandbox.report(&["../real", "--diff"], 1);
    assert_eq!(each(&report["findings"], "/path"), ["new.py"]);
}

#[test]
fn the_hosts_worktree_and_its_second_root_count_beside_the_project_directory() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "").commit();
    sandbox.git(&["worktree", "add", "-q", ".claude/tree"]);
    sandbox.write("../second/a.py", "");
    let (main, second) = (sandbox.root(), sandbox.outside("second"));
    let tree = main.join(".claude/tree");
    let sandbox = sandbox.with_env("CLAUDE_PROJECT_DIR", &main);
    let roots = [&tree, &second].map(|it| Url::from_file_path(it).unwrap());
    let roots = roots.each_ref().map(Url::as_str);
    let mut host = Host::start(sandbox.command(&[]), Style::Handshake, &roots);
    assert_eq!(host.scan()["root"], json!(tree));
    for root in [&second, &main, &tree] {
        let scan = host.call("goosy_scan_local", json!({ "path": root }));
        assert_eq!(scan["root"], json!(root));
    }
}
