//! Diff scans, in the states that git leaves a checkout in.

use serde_json::json;

use crate::harness::{INJECTION, Run, Sandbox, each, files_in, secret};

#[track_caller]
fn new_in(sandbox: &Sandbox, args: &[&str]) -> Vec<String> {
    let report = sandbox.report(&[args, &["--fail-on", "never"]].concat(), 0);
    each(&report["findings"], "/path")
        .into_iter()
        .map(str::to_owned)
        .collect()
}

#[track_caller]
fn refuses(sandbox: &Sandbox, args: &[&str], cause: &str, remedy: &str) {
    let report = sandbox.report(args, 2);
    let message = report["error"]["message"].as_str().unwrap();
    assert!(
        message.contains(cause) && message.contains(remedy),
        "{message}"
    );
    assert_eq!(report.get("findings"), None);
}

#[test]
fn the_base_is_head_or_the_merge_base_and_git_is_left_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox
        .write("old.py", INJECTION)
        .commit()
        .git(&["branch", "topic"]);
    // Compared with the tip of main, the flaw that main has fixed since would be new.
    sandbox
        .write("old.py", "")
        .commit()
        .git(&["checkout", "-q", "topic"]);
    sandbox.write("committed.py", INJECTION).commit();
    sandbox
        .write("staged.py", INJECTION)
        .git(&["add", "staged.py"]);
    sandbox
        .write("staged.py", "")
        .write("src/untracked.py", INJECTION);

    let before = files_in(&sandbox.root());
    assert_eq!(new_in(&sandbox, &["--diff"]), ["src/untracked.py"]);
    assert_eq!(
        new_in(&sandbox, &["--diff", "--base", "main"]),
        ["committed.py", "src/untracked.py"]
    );
    assert_eq!(new_in(&sandbox, &["--staged"]), ["staged.py"]);
    assert_eq!(
        new_in(&sandbox, &["--base", "main", "src"]),
        ["src/untracked.py"]
    );
    assert_eq!(files_in(&sandbox.root()), before);

    sandbox.commit().write("src/more.py", INJECTION);
    assert_eq!(new_in(&sandbox, &["--diff", "--root", "src"]), ["more.py"]);
}

#[test]
fn what_keeps_a_diff_from_being_made_is_named_with_its_remedy() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", INJECTION);
    refuses(&sandbox, &["--diff"], "needs a git repository", "git init");
    sandbox.git(&["init", "-q"]);
    refuses(&sandbox, &["--diff"], "has none yet", "commit first");
    sandbox
        .write(".gitignore", "scratch")
        .write("scratch/a.py", "")
        .commit();
    refuses(
        &sandbox,
        &["--diff", "scratch"],
        "git ignores",
        "path that it tracks",
    );
    for base in [
        "--base=mian",
        "--base=--all",
        "--base=^main",
        "--base=HEAD:a.py",
    ] {
        refuses(&sandbox, &[base], "is no commit", "spelling");
    }

    sandbox.git(&["checkout", "-q", "-b", "topic"]);
    sandbox
        .write("a.py", "")
        .commit()
        .git(&["config", "uploadpack.allowFilter", "true"]);
    let origin = format!("file://{}", sandbox.root().display());
    let clone =
        |name, flags: &[&str]| sandbox.git(&[&["clone", "-q", &origin, name], flags].concat());
    clone("../one", &["--depth=1"]);
    refuses(
        &sandbox,
        &["../one", "--base", "origin/main"],
        "shallow",
        "--unshallow",
    );
    clone("../all", &["--depth=1", "--no-single-branch"]);
    refuses(
        &sandbox,
        &["../all", "--base", "main"],
        "is no commit",
        "name origin/main",
    );
    refuses(
        &sandbox,
        &["../all", "--base", "origin/main"],
        "no commit in common",
        "fetch-depth: 0",
    );
    refuses(
        &sandbox.with_env("PATH", "/nonexistent"),
        &["--diff"],
        "needs a git repository",
        "not installed",
    );
}

#[test]
fn a_submodule_is_compared_with_the_commit_that_the_base_names() {
    let (sandbox, library) = (Sandbox::new(), Sandbox::new());
    let library = library
        .write("old.py", INJECTION)
        .commit()
        .root()
        .display()
        .to_string();
    sandbox.commit().add_submodule(&library, "lib");
    sandbox.commit().write("lib/new.py", INJECTION);
    assert_eq!(new_in(&sandbox, &["--diff"]), ["lib/new.py"]);
    assert_eq!(new_in(&sandbox, &["--staged"]), [""; 0]);
}

#[test]
#[cfg(unix)]
fn no_scan_runs_what_a_repository_configures() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a b\n.py", INJECTION)
        .write(".gitattributes", "* filter=mark diff=mark\n")
        .commit();
    for key in [
        "core.fsmonitor",
        "filter.mark.clean",
        "filter.mark.smudge",
        "diff.mark.textconv",
    ] {
        sandbox.git(&["config", key, "touch ../ran; cat"]);
    }
    sandbox.write("a b\n.py", format!("\n{INJECTION}"));
    assert_eq!(new_in(&sandbox, &[]), ["a b\n.py"]);
    assert_eq!(new_in(&sandbox, &["--diff"]), [""; 0]);
    assert_eq!(new_in(&sandbox, &["--staged"]), [""; 0]);
    assert!(!sandbox.outside("ran").exists());
    Run::of(
        sandbox
            .program("git")
            .args(["-c", "core.fsmonitor=", "diff"]),
    );
    assert!(
        sandbox.outside("ran").exists(),
        "git itself runs none of them"
    );
}

#[test]
fn a_secret_that_only_the_base_has_is_stored_nowhere() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.py", format!("key = '{}'\n", secret(1)))
        .commit()
        .write("a.py", "");
    assert_eq!(
        each(&sandbox.report(&["--diff"], 0)["fixed"], "/path"),
        ["a.py"]
    );
    for (path, bytes) in files_in(&sandbox.outside("data")) {
        assert!(
            !String::from_utf8_lossy(&bytes).contains(&secret(1)),
            "{path:?}"
        );
    }
}

#[test]
fn an_agent_reviews_its_change_from_the_prompt() {
    let sandbox = Sandbox::new();
    sandbox
        .write("old.py", INJECTION)
        .commit()
        .write("new.py", INJECTION)
        .commit();
    let mut host = sandbox.host();
    assert_eq!(
        each(
            &host.request("prompts/list", json!({}))["result"]["prompts"],
            "/name"
        ),
        ["review_change"]
    );
    let prompt = host.request(
        "prompts/get",
        json!({ "name": "review_change", "arguments": { "base": "HEAD~" } }),
    );
    let text = prompt["result"]["messages"][0]["content"]["text"]
        .as_str()
        .unwrap();
    let tools = sandbox.run(&["tools"]).exits(0).stdout;
    for word in text
        .split([' ', ',', '.'])
        .filter(|word| word.starts_with("goosy_"))
    {
        assert!(tools.contains(word), "the prompt names {word}");
    }

    let arguments = &text[text.find('{').unwrap()..=text.find('}').unwrap()];
    let scan = host.call("goosy_scan_local", serde_json::from_str(arguments).unwrap());
    let scan = host.await_scan(scan);
    assert_eq!(each(&scan["findings"], "/path"), ["new.py"]);
    assert_eq!(scan["summary"]["unchanged"], 1);
    assert_eq!(
        host.call(
            "goosy_get_finding",
            json!({ "finding_id": scan["findings"][0]["id"] })
        )["line"],
        10
    );

    let scan = host.call("goosy_scan_local", json!({ "scope": "diff" }));
    assert_eq!(host.await_scan(scan)["outcome"], "clean");
    host.fails(
        "goosy_scan_local",
        json!({ "scope": "full", "base": "main" }),
        "INVALID_ARGUMENT",
    );
    assert_eq!(
        host.request("prompts/get", json!({ "name": "other" }))["error"]["code"],
        -32602
    );
}
