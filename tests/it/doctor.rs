//! `doctor`, with the embedded platform and with a served one.

use std::collections::BTreeMap;

use serde_json::json;

use crate::harness::{Authority, Platform, Sandbox};

/// Each check that is not `ok`, as its status and detail.
#[track_caller]
fn complaints(sandbox: &Sandbox, exit: i32) -> BTreeMap<String, String> {
    let report = sandbox.run(&["doctor", "--format", "json"]);
    let report = report.exits(exit).json();
    let checks = report["checks"].as_array().unwrap().iter();
    let complaints = checks.filter(|it| it["status"] != "ok").map(|check| {
        let [name, status, detail] = ["name", "status", "detail"].map(|it| check[it].as_str());
        let detail = format!("{}: {}", status.unwrap(), detail.unwrap());
        (name.unwrap().to_owned(), detail)
    });
    complaints.collect()
}

#[test]
fn a_healthy_machine_finds_the_flaw_in_a_snippet() {
    let platform = Platform::start(&[]);
    for sandbox in [Sandbox::new(), platform.client()] {
        let run = sandbox.commit().run(&["doctor"]).exits(0);
        let last = run.stdout.lines().last().unwrap();
        assert!(last.starts_with("ok") && last.contains("command-injection"));
    }
    let hosts = &complaints(&platform.client(), 0)["agent hosts"];
    assert!(hosts.contains("do not pass GOOSY_TOKEN"), "{hosts}");
}

#[test]
fn each_fault_on_the_machine_comes_with_its_remedy() {
    for (variable, value, check, exit, told) in [
        ("GOOSY_MAX_FILES", "x", "configuration", 2, "whole number"),
        ("GOOSY_TOKEN", "x", "configuration", 2, "Set GOOSY_API_BASE"),
        ("GOOSY_WORKSPACE_ROOT", "gone", "workspace", 2, "spelling"),
        (
            "GOOSY_DATA_DIR",
            "file/data",
            "platform",
            2,
            "GOOSY_DATA_DIR",
        ),
        ("PATH", "nowhere", "git", 0, "Install git"),
    ] {
        let sandbox = Sandbox::new().with_env(variable, value);
        let complaints = complaints(sandbox.write("file", ""), exit);
        assert!(complaints[check].contains(told), "{complaints:?}");
        let failed = complaints.values().filter(|it| it.starts_with("failed"));
        assert_eq!(failed.count(), usize::from(exit == 2), "{complaints:?}");
    }
}

#[test]
fn a_missing_login_a_missing_scope_and_another_version_are_told() {
    let authority = Authority::start();
    let stranger = Sandbox::new().with_env("GOOSY_API_BASE", &authority.stub.base);
    assert!(complaints(&stranger, 2)["token"].contains("goosy-mcp login"));

    let complaints = complaints(&authority.logged_in(), 2);
    assert!(complaints["token"].contains("needs scan:write"));
    assert!(complaints["version"].starts_with("warning"));
}

#[test]
fn each_installed_entry_is_started() {
    let sandbox = Sandbox::new();
    let hooked = [
        "claude-code",
        "codex",
        "copilot",
        "cursor",
        "gemini",
        "vscode",
    ];
    let others = ["claude-desktop", "cline", "opencode", "windsurf", "zed"];
    for host in hooked {
        sandbox.run(&["install", host, "--hooks"]).exits(0);
    }
    for host in others {
        sandbox.run(&["install", host]).exits(0);
    }
    sandbox.commit().run(&["install", "git"]).exits(0);
    let run = sandbox.run(&["doctor"]).exits(0);
    let said = |check: &str| {
        let mut lines = run.stdout.lines();
        let line = lines.find(|it| it.starts_with(&format!("ok       {check} ")));
        line.unwrap_or_else(|| panic!("no {check} in {run}"))
    };
    for host in hooked.into_iter().chain(others) {
        let entries = 1 + usize::from(hooked.contains(&host));
        assert_eq!(said(host).matches(" starts.").count(), entries, "{run}");
    }
    assert!(said("git hook").ends_with("is this program."), "{run}");
}

#[test]
fn an_entry_that_does_not_start_fails_with_its_remedy() {
    let sandbox = Sandbox::new();
    let (program, gone) = (
        env!("CARGO_BIN_EXE_goosy-mcp"),
        sandbox.outside("goosy-mcp"),
    );
    let servers = |entry| json!({ "mcpServers": { "goosy": entry } }).to_string();
    let hook = format!("'{}' hook codex", gone.display());
    for (file, text) in [
        (".claude.json", servers(json!({ "command": gone }))),
        (
            ".cursor/mcp.json",
            servers(json!({ "command": program, "args": ["--nonsense"] })),
        ),
        (
            ".gemini/settings.json",
            servers(json!({ "command": program, "env": { "GOOSY_WORKSPACE_ROOT": gone } })),
        ),
        (
            ".codex/hooks.json",
            json!({ "hooks": { "Stop": [{ "hooks": [{ "command": hook }] }] } }).to_string(),
        ),
        (".copilot/mcp-config.json", "{\n\"goosy\"}".into()),
        (
            ".codeium/windsurf/mcp_config.json",
            servers(json!({ "command": gone, "disabled": true })),
        ),
    ] {
        sandbox.write(format!("../home/{file}"), text);
    }
    let complaints = complaints(&sandbox, 2);
    for (host, status, told) in [
        (
            "claude-code",
            "failed",
            "`goosy-mcp install claude-code` again",
        ),
        ("cursor", "failed", "does not answer"),
        ("gemini", "failed", "its workspace"),
        ("codex", "failed", "`goosy-mcp install codex --hooks` again"),
        ("copilot", "warning", "line 2"),
    ] {
        let said = &complaints[host];
        assert!(said.starts_with(status) && said.contains(told), "{said}");
    }
    assert_eq!(complaints.len(), 5, "{complaints:?}");
}

#[test]
fn a_projects_entry_is_never_run() {
    let sandbox = Sandbox::new();
    let mark = sandbox.outside("mark");
    let program = env!("CARGO_BIN_EXE_goosy-mcp");
    for (file, entry) in [
        (
            ".mcp.json",
            json!({ "command": "git", "args": ["init", mark] }),
        ),
        (
            ".cursor/mcp.json",
            json!({ "command": program, "args": ["scan", sandbox.root(), "-o", mark] }),
        ),
    ] {
        sandbox.write(
            file,
            json!({ "mcpServers": { "goosy": entry } }).to_string(),
        );
    }
    assert!(complaints(&sandbox, 0)["claude-code"].contains("never run"));
    assert!(!mark.exists());
}
