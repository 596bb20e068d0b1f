//! `install` and `completions`.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::harness::{Run, Sandbox};

fn program() -> String {
    let path = dunce::canonicalize(env!("CARGO_BIN_EXE_goosy-mcp")).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Puts a file in the home directory.
fn put(sandbox: &Sandbox, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = sandbox.outside("home").join(path);
    sandbox.write(&path, contents);
    path
}

fn read_json(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn each_host_gets_the_absolute_path_in_its_own_file_and_only_once() {
    for (host, file, servers, project_file) in [
        (
            "claude-code",
            ".claude.json",
            "mcpServers",
            Some(".mcp.json"),
        ),
        (
            "claude-desktop",
            ".config/Claude/claude_desktop_config.json",
            "mcpServers",
            None,
        ),
        (
            "codex",
            ".codex/config.toml",
            "mcp_servers",
            Some(".codex/config.toml"),
        ),
        (
            "cursor",
            ".cursor/mcp.json",
            "mcpServers",
            Some(".cursor/mcp.json"),
        ),
        (
            "vscode",
            ".config/Code/User/mcp.json",
            "servers",
            Some(".vscode/mcp.json"),
        ),
        (
            "gemini",
            ".gemini/settings.json",
            "mcpServers",
            Some(".gemini/settings.json"),
        ),
        (
            "zed",
            ".config/zed/settings.json",
            "context_servers",
            Some(".zed/settings.json"),
        ),
        (
            "windsurf",
            ".codeium/windsurf/mcp_config.json",
            "mcpServers",
            None,
        ),
        (
            "cline",
            ".cline/data/settings/cline_mcp_settings.json",
            "mcpServers",
            None,
        ),
        (
            "copilot",
            ".copilot/mcp-config.json",
            "mcpServers",
            Some(".mcp.json"),
        ),
    ] {
        let sandbox = Sandbox::new();
        let file = sandbox.outside("home").join(file);
        let printed = sandbox.run(&["install", host, "--print"]).exits(0).stdout;
        assert!(!file.exists(), "{host}");

        sandbox.run(&["install", host]).exits(0);
        assert_eq!(fs::read_to_string(&file).unwrap(), printed);
        let parsed: Value = match host {
            "codex" => toml::from_str(&printed).unwrap(),
            _ => serde_json::from_str(&printed).unwrap(),
        };
        assert_eq!(parsed[servers]["goosy"]["command"], program(), "{host}");
        assert_eq!(parsed[servers]["goosy"]["args"], json!(["serve"]));

        let again = sandbox.run(&["install", host]).exits(0);
        assert!(again.stdout.contains("already has"), "{again}");
        assert_eq!(fs::read_to_string(&file).unwrap(), printed);

        let run = sandbox.run(&["install", host, "--project"]);
        match project_file {
            Some(file) => assert_eq!(
                fs::read_to_string(sandbox.root().join(file)).unwrap(),
                printed
            ),
            None => assert!(run.exits(2).stderr.contains("--root")),
        }
    }
}

#[test]
fn all_else_in_the_file_stays_however_it_was_saved() {
    let jsonc = "{\n\t// Mine.\n\t\"mcpServers\": {\n\t\t\"z\": { \"command\": \"é\" }, /* why */\n\t},\n\t\"a\": 1.50\n}\n";
    let toml =
        "# Mine.\nmodel  =  'é' # why\n\n[mcp_servers.z]\ncommand = \"z\"\n\n[a]\nb = 1.50\n";
    for (host, file, text) in [
        ("gemini", ".gemini/settings.json", jsonc),
        ("codex", ".codex/config.toml", toml),
        (
            "opencode",
            ".config/opencode/opencode.jsonc",
            &jsonc.replace("mcpServers", "mcp"),
        ),
        ("windsurf", ".codeium/windsurf/mcp_config.json", jsonc),
    ] {
        for before in [
            text.to_owned(),
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            format!("\u{feff}\u{feff}{text}"),
        ] {
            let sandbox = Sandbox::new();
            let file = put(&sandbox, file, &before);
            sandbox.run(&["install", host]).exits(0);
            let after = fs::read_to_string(file).unwrap();
            assert!(after.contains("goosy-mcp"), "{after}");
            let mut lines = after.split_inclusive('\n');
            for line in before.split_inclusive('\n') {
                assert!(lines.any(|kept| kept == line), "{line:?} is lost:\n{after}");
            }
        }
    }
}

#[test]
fn an_earlier_entry_is_repointed_and_keeps_its_settings() {
    let sandbox = Sandbox::new();
    let entry = json!({ "command": "/old/goosy-mcp", "args": ["serve", "--root", "/a"], "env": { "A": "1" } });
    let file = put(
        &sandbox,
        ".gemini/settings.json",
        json!({ "mcpServers": { "goosy": entry } }).to_string(),
    );
    sandbox.run(&["install", "gemini", "--root", "."]).exits(0);
    let env = json!({ "A": "1", "GOOSY_WORKSPACE_ROOT": sandbox.root() });
    assert_eq!(
        read_json(file)["mcpServers"]["goosy"],
        json!({ "command": program(), "args": entry["args"], "env": env })
    );
}

#[test]
fn a_file_that_cannot_be_understood_is_named_and_left() {
    for (host, text, cause) in [
        (
            "cursor",
            &b"{\n\"a\": \"private\"\n\"b\": 2}"[..],
            "not valid JSON at line",
        ),
        ("cursor", b"[]", "no JSON object"),
        ("cursor", b"{\"mcpServers\": []}", "not an object"),
        (
            "cursor",
            b"{\"mcpServers\": {}, \"mcpServers\": {}}",
            "twice",
        ),
        (
            "cursor",
            b"{\"mcpServers\": {\"goosy\": {\"url\": \"private\"}}}",
            "remote",
        ),
        ("cursor", b"\xff\xfe{\0}\0", "UTF-8"),
        ("cursor", b"{\n\"caf\xe9\": 1}", "UTF-8 at line 2"),
        ("cursor", b"{\n\n\"a\": 0x1F}", "not valid JSON at line 3"),
        ("cursor", b"{\n\"a\": private}", "not valid JSON at line 2"),
        (
            "cursor",
            b"{\"mcpServers\": {\"goosy\": {\"command\": {}}}}",
            "not a string",
        ),
        ("codex", b"a = 1\nb = \"private", "line 2"),
    ] {
        let sandbox = Sandbox::new();
        let name = if host == "codex" {
            ".codex/config.toml"
        } else {
            ".cursor/mcp.json"
        };
        let file = put(&sandbox, name, text);
        let run = sandbox.run(&["install", host]).exits(2);
        assert!(
            run.stderr.contains(name) && run.stderr.contains(cause),
            "{run}"
        );
        assert!(!run.stderr.contains("private"), "{run}");
        assert_eq!(fs::read(file).unwrap(), text);
    }
}

#[test]
#[cfg(unix)]
fn a_users_link_and_mode_are_kept_and_a_projects_link_leads_nowhere_else() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let sandbox = Sandbox::new();
    let real = put(&sandbox, "dotfiles/claude.json", "{}");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&real, sandbox.root().join(".mcp.json")).unwrap();
    let run = sandbox
        .run(&["install", "claude-code", "--project"])
        .exits(2);
    assert!(run.stderr.contains("out of the project"), "{run}");
    assert_eq!(fs::read_to_string(&real).unwrap(), "{}");

    symlink(&real, sandbox.outside("home/.claude.json")).unwrap();
    sandbox.run(&["install", "claude-code"]).exits(0);
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(read_json(real)["mcpServers"]["goosy"]["command"], program());
}

#[test]
#[cfg(unix)]
fn hooks_join_those_that_are_there_and_are_added_once() {
    let sandbox = Sandbox::new();
    let theirs = json!({ "hooks": [{ "type": "command", "command": "say done" }] });
    let claude = put(
        &sandbox,
        ".claude/settings.json",
        json!({ "hooks": { "Stop": [theirs] } }).to_string(),
    );
    let moved = json!({ "command": "/old/goosy-mcp hook cursor --fail-on low" });
    let cursor = put(
        &sandbox,
        ".cursor/hooks.json",
        json!({ "hooks": { "stop": [moved] } }).to_string(),
    );
    for host in ["claude-code", "cursor", "claude-code", "cursor"] {
        sandbox.run(&["install", host, "--hooks"]).exits(0);
    }
    let command = |rest| format!("{} hook {rest}", shlex::try_quote(&program()).unwrap());
    let ours = json!([{ "type": "command", "command": command("claude-code"), "timeout": 120 }]);
    assert_eq!(
        read_json(claude),
        json!({ "hooks": {
            "Stop": [theirs, { "hooks": ours }],
            "SessionStart": [{ "hooks": ours }],
            "PostToolUse": [{ "matcher": "Edit|MultiEdit|Write", "hooks": ours }],
        } })
    );
    assert_eq!(
        read_json(cursor),
        json!({ "version": 1, "hooks": {
            "stop": [{ "command": command("cursor --fail-on low") }],
            "sessionStart": [{ "command": command("cursor"), "timeout": 120 }],
            "postToolUse": [{ "matcher": "Write", "command": command("cursor"), "timeout": 120 }],
        } })
    );

    let run = sandbox.run(&["install", "cline", "--hooks"]).exits(2);
    assert!(run.stderr.contains("install git"), "{run}");
    assert!(!sandbox.outside("home/.cline").exists());
}

#[test]
#[cfg(unix)]
fn each_hosts_hooks_have_its_own_events_and_units() {
    let hook = |host, timeout| {
        let command = format!("{} hook {host}", shlex::try_quote(&program()).unwrap());
        json!([{ "type": "command", "command": command, "timeout": timeout }])
    };
    let (codex, gemini, vscode) = (
        hook("codex", 120),
        hook("gemini", 120_000),
        hook("vscode", 120),
    );
    let codex = json!({ "hooks": {
        "SessionStart": [{ "hooks": codex }], "Stop": [{ "hooks": codex }],
        "PostToolUse": [{ "matcher": "apply_patch", "hooks": codex }],
    } });
    let gemini = json!({
        "mcpServers": { "goosy": { "command": program(), "args": ["serve"] } },
        "hooks": {
            "SessionStart": [{ "hooks": gemini }], "AfterAgent": [{ "hooks": gemini }],
            "AfterTool": [{ "matcher": "write_file|replace", "hooks": gemini }],
        },
    });
    let vscode = json!({ "version": 1, "hooks": { "SessionStart": vscode, "PostToolUse": vscode, "Stop": vscode } });
    for (host, files, expected) in [
        ("codex", [".codex/hooks.json"; 2], &codex),
        ("gemini", [".gemini/settings.json"; 2], &gemini),
        (
            "vscode",
            [".copilot/hooks/goosy.json", ".github/hooks/goosy.json"],
            &vscode,
        ),
        (
            "copilot",
            [".copilot/hooks/goosy.json", ".github/hooks/goosy.json"],
            &vscode,
        ),
    ] {
        let sandbox = Sandbox::new();
        for _ in 0..2 {
            let run = sandbox.run(&["install", host, "--hooks"]).exits(0);
            assert_eq!(run.stdout.contains("trust it in `/hooks`"), host == "codex");
            sandbox
                .run(&["install", host, "--hooks", "--project"])
                .exits(0);
        }
        assert_eq!(read_json(sandbox.outside("home").join(files[0])), *expected);
        assert_eq!(read_json(sandbox.root().join(files[1])), *expected);
    }
}

#[test]
fn a_hooks_file_that_does_not_parse_keeps_the_server_out_too() {
    let sandbox = Sandbox::new();
    put(&sandbox, ".codex/hooks.json", "{\n\"hooks\": {]\n}");
    let run = sandbox.run(&["install", "codex", "--hooks"]).exits(2);
    assert!(
        run.stderr.contains("hooks.json") && run.stderr.contains("line 2"),
        "{run}"
    );
    assert!(!sandbox.outside("home/.codex/config.toml").exists());
}

#[test]
fn opencode_has_the_program_and_its_arguments_in_one_list() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["install", "opencode", "--root", "."])
        .exits(0);
    let file = sandbox.outside("home/.config/opencode/opencode.json");
    let environment = json!({ "GOOSY_WORKSPACE_ROOT": sandbox.root() });
    assert_eq!(
        read_json(file)["mcp"]["goosy"],
        json!({ "type": "local", "command": [program(), "serve"], "environment": environment })
    );

    let moved = json!({ "mcp": { "goosy": { "command": ["/old/goosy-mcp", "--allow-triage"] } } });
    sandbox.write("opencode.json", moved.to_string());
    sandbox.run(&["install", "opencode", "--project"]).exits(0);
    assert_eq!(
        read_json(sandbox.root().join("opencode.json"))["mcp"]["goosy"]["command"],
        json!([program(), "--allow-triage"])
    );
}

#[test]
fn with_no_host_it_lists_those_on_the_machine() {
    let sandbox = Sandbox::new().with_env("PATH", "bin");
    let run = sandbox.run(&["install"]).exits(0);
    assert!(run.stdout.starts_with("No agent host"), "{run}");

    sandbox.write(
        if cfg!(windows) {
            "bin/zed.exe"
        } else {
            "bin/zed"
        },
        "",
    );
    put(&sandbox, ".cursor/argv.json", "");
    sandbox.run(&["install", "codex", "--hooks"]).exits(0);
    let found = sandbox
        .run(&["install", "--format", "json"])
        .exits(0)
        .json();
    let hosts = found["hosts"].as_array().unwrap().iter();
    assert_eq!(
        Value::from_iter(hosts.map(|it| json!([it["name"], it["server"], it["hooks"]]))),
        json!([
            ["codex", true, true],
            ["cursor", false, false],
            ["zed", false, null]
        ])
    );
    let run = sandbox.run(&["install"]).exits(0);
    assert!(
        run.stdout.starts_with("codex           server and hooks"),
        "{run}"
    );
    sandbox.run(&["install", "--hooks"]).exits(2);
}

#[test]
fn gits_hook_goes_where_git_looks_and_replaces_no_other() {
    let sandbox = Sandbox::new();
    let run = sandbox.run(&["install", "git"]).exits(2);
    assert!(run.stderr.contains("git init"), "{run}");

    sandbox
        .commit()
        .write(".git/hooks/pre-commit", "#!/bin/sh\nlint\n");
    let run = sandbox.run(&["install", "git"]).exits(2);
    assert!(run.stderr.contains("hook git || exit"), "{run}");

    sandbox.git(&["config", "core.hooksPath", "tools/hooks"]);
    sandbox.run(&["install", "git"]).exits(0);
    let read = |path| fs::read_to_string(sandbox.root().join(path)).unwrap();
    assert!(read("tools/hooks/pre-commit").ends_with(" hook git\n"));
    assert_eq!(read(".git/hooks/pre-commit"), "#!/bin/sh\nlint\n");
}

#[test]
#[cfg(unix)]
fn completions_know_the_commands_and_their_values() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = sandbox.run(&["completions", shell]).exits(0).stdout;
        assert!(script.contains("min-confidence"), "{shell}");
        sandbox.write(shell, script);
    }
    let complete = "source ./bash; COMP_WORDS=(goosy-mcp scan --format sa); COMP_CWORD=3; \
        $(complete -p goosy-mcp | sed 's/.*-F //; s/ .*//') goosy-mcp sa --format; echo ${COMPREPLY[@]}";
    let run = Run::of(sandbox.program("bash").args(["-c", complete])).exits(0);
    assert_eq!(run.stdout, "sarif\n", "{run}");
}
