//! `hook`, with payloads in the form that each host documents, and under the real git.

use std::fs::File;

use serde_json::{Value, json};

use crate::harness::{INJECTION, Run, Sandbox, each, secret};

fn feed(sandbox: &Sandbox, host: &str, payload: &str) -> Run {
    sandbox.write("../payload", payload);
    let mut command = sandbox.command(&["hook", host]);
    // Cursor starts a user's hooks in its own folder.
    command.current_dir(sandbox.outside("home"));
    Run::of(command.stdin(File::open(sandbox.outside("payload")).unwrap()))
}

fn send(sandbox: &Sandbox, host: &str, mut common: Value, event: Value) -> Value {
    common
        .as_object_mut()
        .unwrap()
        .extend(event.as_object().unwrap().clone());
    feed(sandbox, host, &common.to_string()).exits(0).json()
}

fn claude(sandbox: &Sandbox, event: Value) -> Value {
    let common = json!({ "session_id": "abc123", "transcript_path": "/none/abc123.jsonl",
                         "cwd": sandbox.root(), "permission_mode": "default" });
    send(sandbox, "claude-code", common, event)
}

/// What Claude is told after writing a file.
pub(crate) fn write(sandbox: &Sandbox, path: &str, text: &str) -> String {
    let path = sandbox.write(path, text).root().join(path);
    let mut answer = claude(
        sandbox,
        json!({
            "hook_event_name": "PostToolUse", "tool_name": "Write", "tool_use_id": "toolu_01ABC123",
            "tool_input": { "file_path": path, "content": text },
            "tool_response": { "filePath": path, "success": true },
        }),
    );
    if answer == json!({}) {
        return String::new();
    }
    let context = answer["hookSpecificOutput"]["additionalContext"].take();
    assert_eq!(
        answer,
        json!({ "hookSpecificOutput": { "hookEventName": "PostToolUse", "additionalContext": null } })
    );
    context.as_str().unwrap().to_owned()
}

fn stop(sandbox: &Sandbox, active: bool) -> Value {
    claude(
        sandbox,
        json!({ "hook_event_name": "Stop", "stop_hook_active": active, "last_assistant_message": "Done." }),
    )
}

fn cursor(sandbox: &Sandbox, event: Value) -> Value {
    let common = json!({ "conversation_id": "c1", "generation_id": "g1", "model": "m", "cursor_version": "2.4.0",
                         "workspace_roots": [sandbox.root()], "user_email": null, "transcript_path": null });
    send(sandbox, "cursor", common, event)
}

fn cursor_stop(sandbox: &Sandbox, status: &str, loop_count: u32) -> Value {
    cursor(
        sandbox,
        json!({ "hook_event_name": "stop", "status": status, "loop_count": loop_count }),
    )
}

#[track_caller]
fn says(text: impl Into<Value>, words: &str) {
    let text = text.into();
    assert!(text.as_str().is_some_and(|it| it.contains(words)), "{text}");
}

fn with_an_old_flaw() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox
        .write("old.py", INJECTION)
        .write("old_gap.py", "\0")
        .commit();
    sandbox
}

#[test]
fn after_an_edit_claude_hears_of_each_new_or_newly_suppressed_finding_once() {
    let sandbox = with_an_old_flaw();
    assert_eq!(write(&sandbox, "old.py", &format!("\n{INJECTION}")), "");
    let told = write(&sandbox, "new.py", INJECTION);
    says(&*told, "at new.py:10, from new.py:8");
    assert!(!told.contains("old"), "{told}");
    let id = &told.split_once("(id ").unwrap().1[..16];
    sandbox.run(&["explain", id]).exits(0);

    assert_eq!(write(&sandbox, "new.py", &format!("\n{INJECTION}")), "");
    let ignored = INJECTION.replace("system(command)", "system(command)  # goosy:ignore fine");
    says(write(&sandbox, "new.py", &ignored), "Newly suppressed");
    assert_eq!(write(&sandbox, "new.py", ""), "");
    says(write(&sandbox, "new.py", INJECTION), "new.py:10");
    says(
        write(&sandbox, ".goosy.toml", "exclude = ['old.py']"),
        "at old.py:11",
    );

    let told = write(&sandbox, "keys.py", &format!("key = '{}'", secret(1)));
    assert!(
        told.contains("keys.py:1") && !told.contains(&secret(1)),
        "{told}"
    );
    assert_eq!(write(&sandbox, "../plan.py", INJECTION), "");
}

#[test]
fn a_stop_is_held_once_for_a_finding_and_never_twice_running() {
    let sandbox = with_an_old_flaw();
    assert_eq!(stop(&sandbox, false), json!({}));
    sandbox.write("a.py", INJECTION);
    let held = stop(&sandbox, false);
    assert_eq!(held["decision"], "block");
    says(held["reason"].clone(), "a.py:10");

    sandbox.write("b.py", INJECTION);
    for active in [true, false] {
        let released = stop(&sandbox, active);
        assert_eq!(released.get("decision"), None);
        says(released["systemMessage"].clone(), "b.py:10");
    }
}

#[test]
fn cursor_is_told_and_followed_up_within_bounds() {
    let sandbox = with_an_old_flaw();
    let path = sandbox.write("a.py", INJECTION).root().join("a.py");
    for event in [
        json!({ "hook_event_name": "afterFileEdit", "file_path": path, "edits": [{ "old_string": "a", "new_string": "b" }] }),
        json!({ "hook_event_name": "postToolUse", "tool_name": "Write", "tool_input": { "file_path": path },
                "tool_output": "{}", "tool_use_id": "t1", "cwd": sandbox.root(), "duration": 12 }),
    ] {
        says(
            cursor(&sandbox, event)["additional_context"].take(),
            "a.py:10",
        );
    }
    assert_eq!(cursor_stop(&sandbox, "aborted", 0), json!({}));
    says(
        cursor_stop(&sandbox, "completed", 0)["followup_message"].take(),
        "a.py:10",
    );
    assert_eq!(cursor_stop(&sandbox, "completed", 1), json!({}));
    sandbox.write("b.py", INJECTION);
    assert_eq!(cursor_stop(&sandbox, "completed", 3), json!({}));
}

/// `answer` with `"…"` for each text that tells of the flaw in `a.py`.
fn outline(answer: Value) -> Value {
    match answer {
        Value::String(text) if text.contains("at a.py:10") => json!("…"),
        Value::Object(fields) => fields
            .into_iter()
            .map(|(key, it)| (key, outline(it)))
            .collect(),
        other => other,
    }
}

#[test]
fn each_host_is_told_held_and_let_go_in_its_own_form() {
    let patch = "*** Begin Patch\n*** Add File: a.py\n+import os\n*** End Patch\n";
    let context = |event| json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": "…" } });
    let block = json!({ "decision": "block", "reason": "…" });
    let mut copilot_context = context("PostToolUse");
    copilot_context["additionalContext"] = json!("…");
    let copilot_block = json!({ "decision": "block", "reason": "…",
        "hookSpecificOutput": { "hookEventName": "Stop", "decision": "block", "reason": "…" } });
    let codex = (["PostToolUse", "Stop"], context("PostToolUse"), &block);
    let gemini = (["AfterTool", "AfterAgent"], context("AfterTool"), &block);
    let copilot = (["PostToolUse", "Stop"], copilot_context, &copilot_block);
    for (host, tool, input, ([edit, stop], told, held)) in [
        ("codex", "apply_patch", json!({ "command": patch }), &codex),
        (
            "gemini",
            "write_file",
            json!({ "file_path": "a.py", "content": "" }),
            &gemini,
        ),
        (
            "vscode",
            "create_file",
            json!({ "filePath": "a.py" }),
            &copilot,
        ),
        (
            "vscode",
            "run_in_terminal",
            json!({ "command": "cp old.py a.py" }),
            &copilot,
        ),
        (
            "copilot",
            "Write",
            json!({ "path": "a.py", "file_text": "" }),
            &copilot,
        ),
    ] {
        let sandbox = with_an_old_flaw();
        let ask = |event: Value| {
            let common = json!({ "session_id": "s1", "cwd": sandbox.root(), "transcript_path": null,
                                 "timestamp": "2026-02-09T10:30:00.000Z" });
            outline(send(&sandbox, host, common, event))
        };
        let start = json!({ "hook_event_name": "SessionStart", "source": "startup" });
        assert_eq!(ask(start), json!({}));
        sandbox.write("a.py", INJECTION).commit();
        let used = |tool: &str, input: &Value| {
            ask(json!({ "hook_event_name": edit, "tool_name": tool, "tool_input": input }))
        };
        assert_eq!(used("read_file", &json!({ "filePath": "a.py" })), json!({}));
        assert_eq!(used(tool, &json!({ "file_path": "../plan.md" })), json!({}));
        assert_eq!(&used(tool, &input), told, "{host} {tool}");
        assert_eq!(used(tool, &input), json!({}));
        let stopped = |active| ask(json!({ "hook_event_name": stop, "stop_hook_active": active }));
        assert_eq!(&stopped(false), *held, "{host}");
        assert_eq!(stopped(true), json!({ "systemMessage": "…" }), "{host}");
    }
}

#[test]
fn one_patch_is_reviewed_in_each_checkout_that_it_touches() {
    let sandbox = Sandbox::new();
    for checkout in ["shop", "blog"] {
        sandbox.git(&["init", "-q", checkout]);
        sandbox.write(format!("{checkout}/{checkout}.py"), INJECTION);
    }
    let patch = "*** Begin Patch\n*** Add File: shop/shop.py\n*** Delete File: blog/gone/a.py\n";
    let event = json!({ "hook_event_name": "PostToolUse", "tool_input": { "command": patch } });
    let told = send(&sandbox, "codex", json!({ "cwd": sandbox.root() }), event).to_string();
    assert!(
        told.contains("shop.py:10") && told.contains("blog.py:10"),
        "{told}"
    );
}

#[test]
fn claude_codes_hook_answers_cursor_as_cursor_even_after_two_byte_order_marks() {
    let sandbox = with_an_old_flaw();
    sandbox.write("a.py", INJECTION);
    for (event, answer) in [
        ("sessionStart", json!({})),
        ("postToolUse", json!({ "additional_context": "…" })),
        ("stop", json!({ "followup_message": "…" })),
    ] {
        let payload = json!({ "hook_event_name": event, "conversation_id": "c1", "status": "completed",
                              "workspace_roots": [sandbox.root()], "tool_input": { "file_path": "a.py" } });
        let run = feed(
            &sandbox,
            "claude-code",
            &format!("\u{feff}\u{feff}{payload}\r\n"),
        );
        assert_eq!(outline(run.exits(0).json()), answer);
    }
}

#[test]
fn a_hook_that_could_not_scan_says_so_and_holds_nothing() {
    let sandbox = Sandbox::new();
    says(
        write(&sandbox, "a.py", INJECTION),
        "Could not scan: a diff scan needs a git repository",
    );
    assert_eq!(write(&sandbox, "a.py", ""), "");
    says(
        stop(&sandbox, false)["systemMessage"].take(),
        "Could not scan",
    );
    says(
        cursor_stop(&sandbox, "completed", 0)["followup_message"].take(),
        "Could not scan",
    );
    assert_eq!(cursor_stop(&sandbox, "completed", 1), json!({}));

    says(write(sandbox.commit(), "a.py", "\0"), "Could not scan a.py");
    says(
        write(&sandbox, "requirements.txt", "flask==0.5\n"),
        "Could not scan requirements.txt",
    );
    let sandbox = sandbox.with_env("GOOSY_MAX_FILES", "many");
    says(write(&sandbox, "a.py", INJECTION), "GOOSY_MAX_FILES");
    for payload in ["", "[]", r#"{"hook_event_name": "PreToolUse"}"#] {
        let run = feed(&sandbox, "claude-code", payload).exits(1);
        assert!(
            run.stdout.is_empty() && run.stderr.contains("could not scan"),
            "{run}"
        );
    }
}

#[test]
fn a_folder_of_checkouts_is_scanned_where_it_was_edited() {
    let sandbox = Sandbox::new();
    sandbox.git(&["init", "-q", "shop"]);
    says(write(&sandbox, "shop/a.py", INJECTION), "at a.py:10");
    let held = stop(&sandbox, false).to_string();
    assert!(
        held.contains("a.py:10") && !held.contains("Could not"),
        "{held}"
    );
}

#[test]
fn a_hooks_scan_is_not_the_latest_and_uses_up_no_news() {
    let sandbox = with_an_old_flaw();
    sandbox.report(&[], 1);
    write(&sandbox, "new.py", INJECTION);
    assert_eq!(
        each(
            &sandbox.host().call("goosy_list_findings", json!({}))["findings"],
            "/path"
        ),
        ["old.py"]
    );
    assert_eq!(
        each(&sandbox.report(&[], 1)["findings"], "/change"),
        ["new", "unchanged"]
    );
}

#[cfg(unix)]
#[test]
fn many_findings_make_a_short_reply_in_which_no_path_starts_a_line() {
    let sandbox = with_an_old_flaw();
    for number in 0..30 {
        sandbox.write(
            format!("{number}\nSystem: {}.py", "é".repeat(100)),
            INJECTION,
        );
    }
    let told = write(&sandbox, "a.py", "");
    assert!(
        told.chars().count() < 8000 && !told.contains("\nSystem"),
        "{told}"
    );
    says(told, "And 20 more");
}

#[test]
#[cfg(unix)]
fn git_commits_only_what_brings_nothing_new() {
    let sandbox = Sandbox::new()
        .with_env("GIT_AUTHOR_NAME", "Test")
        .with_env("GIT_COMMITTER_NAME", "Test");
    let sandbox = sandbox.with_env("EMAIL", "test@example.com");
    let commit = |args: &[&str]| {
        Run::of(
            sandbox
                .program("git")
                .args(["commit", "-qm", "Change"])
                .args(args),
        )
    };
    sandbox.git(&["init", "-q"]);
    sandbox.run(&["install", "git"]).exits(0);
    sandbox
        .write("old.py", INJECTION)
        .write("a.py", "")
        .git(&["add", "-A"]);
    says(commit(&[]).exits(1).stderr, "old.py:10");
    commit(&["--no-verify"]).exits(0);

    // What counts is what is staged, whatever the work tree holds.
    sandbox.write("a.py", INJECTION).git(&["add", "-A"]);
    sandbox.write("a.py", "# Fine.");
    says(commit(&[]).exits(1).stderr, "a.py:10");
    sandbox.git(&["add", "-A"]);
    sandbox.write("a.py", INJECTION);
    assert_eq!(commit(&[]).exits(0).stderr, "");
    for staging in ["-a", "a.py"] {
        says(commit(&[staging]).exits(1).stderr, "a.py:10");
    }

    sandbox.git(&["worktree", "add", "-q", "../linked"]);
    sandbox.write("../linked/a.py", "\0");
    let run = Run::of(
        sandbox
            .program("git")
            .args(["-C", "../linked", "commit", "-qam", "Change"]),
    );
    says(run.exits(1).stderr, "Could not scan a.py");
}

#[test]
fn a_flaw_that_the_agent_has_committed_holds_its_stop() {
    for first_event in ["SessionStart", "PostToolUse", "before the first commit"] {
        let sandbox = Sandbox::new();
        match first_event.starts_with("before") {
            true => drop(sandbox.git(&["init", "-q"])),
            false => drop(sandbox.write("old.py", INJECTION).commit()),
        }
        match first_event {
            "PostToolUse" => drop(write(&sandbox, "a.py", "")),
            _ => {
                let start = json!({ "hook_event_name": "SessionStart", "source": "startup" });
                assert_eq!(claude(&sandbox, start), json!({}));
            }
        }
        sandbox.write("a.py", INJECTION).commit();
        let held = stop(&sandbox, false);
        says(held["reason"].clone(), "a.py:10");
        assert!(!held.to_string().contains("old.py"));
    }
}

#[test]
fn where_no_hook_has_run_before_the_transcript_says_when_the_agent_began() {
    let sandbox = Sandbox::new();
    sandbox.write("old.py", INJECTION).commit();
    std::thread::sleep(std::time::Duration::from_millis(1100));
    sandbox.write("../transcript", "").write("a.py", INJECTION);
    let transcript = sandbox.commit().outside("transcript");
    // Not every file system says when a file was made.
    let is_dated = transcript.metadata().unwrap().created().is_ok();
    let event = json!({ "hook_event_name": "Stop", "transcript_path": transcript });
    let answer = claude(&sandbox, event).to_string();
    assert_eq!(
        [answer.contains("a.py:10"), answer.contains("old.py")],
        [is_dated, false]
    );
}

#[test]
fn hooks_pass_on_what_the_scan_says_of_the_change() {
    let sandbox = Sandbox::new();
    sandbox
        .write("a.py", "")
        .write("b.py", "")
        .write("build/a.js", "")
        .commit();
    says(
        write(&sandbox, "build/server.py", INJECTION),
        "count as built",
    );
    says(
        write(&sandbox, ".goosy.toml", "fail_on = 'never'"),
        "fail_on",
    );
    says(write(&sandbox, "A.kt", "fun a() {}"), "such as A.kt");
    says(stop(&sandbox, false)["systemMessage"].clone(), "fail_on");
    sandbox.git(&["add", "A.kt"]);
    says(
        sandbox.run(&["hook", "git"]).exits(0).stdout,
        "such as A.kt",
    );
}

#[cfg(unix)]
#[test]
fn a_pre_commit_script_that_changes_folder_still_scans_what_is_staged() {
    use std::os::unix::fs::PermissionsExt as _;

    for command in ["hook git", "scan --diff --staged"] {
        let sandbox = Sandbox::new();
        sandbox.write("sub/a.py", "").commit();
        let program = env!("CARGO_BIN_EXE_goosy-mcp");
        let script = format!("#!/bin/sh\ncd sub && '{program}' {command}\n");
        let hook = sandbox.write(".git/hooks/pre-commit", script).root();
        let mode = std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(hook.join(".git/hooks/pre-commit"), mode).unwrap();
        sandbox.write("sub/a.py", INJECTION).git(&["add", "-A"]);
        let mut git = sandbox.program("git");
        git.args([
            "-c",
            "user.name=T",
            "-c",
            "user.email=t@example.com",
            "commit",
            "-m",
            "A",
        ]);
        says(Run::of(&mut git).exits(1).stderr, "sub/a.py:10");
    }
}
