//! The hosts' own command lines, on what `install` wrote. No account is used: the model is a script.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::harness::{INJECTION, Run, Sandbox, Stub};

/// A machine whose hosts have their own uses of the network off, and a dead proxy for any other.
fn offline() -> Sandbox {
    let sandbox = Sandbox::new()
        .with_env("HTTPS_PROXY", "http://127.0.0.1:9")
        .with_env("NO_PROXY", "127.0.0.1")
        .with_env("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
        .with_env("COPILOT_AUTO_UPDATE", "false")
        .with_env("COPILOT_OFFLINE", "true")
        .with_env("GEMINI_CLI_TRUST_WORKSPACE", "true")
        .with_env("OPENCODE_DISABLE_AUTOUPDATE", "1")
        .with_env("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1")
        .with_env("OPENCODE_DISABLE_MODELS_FETCH", "1")
        .with_env("npm_config_offline", "true");
    let gemini = json!({
        "general": { "enableAutoUpdate": false }, "privacy": { "usageStatisticsEnabled": false },
        "security": { "auth": { "selectedType": "gemini-api-key" } },
    });
    let codex = "check_for_update_on_startup = false\n[analytics]\nenabled = false\n";
    sandbox
        .write(
            "../home/.gemini/settings.json",
            format!("// Mine.\n{gemini}"),
        )
        .write("../home/.codex/config.toml", codex)
        .commit();
    sandbox
}

fn command_of(sandbox: &Sandbox, host: &str) -> Command {
    if host != "claude-code" {
        return sandbox.program(host);
    }
    let mut node = sandbox.program("node");
    node.arg(std::env::var("CLAUDE_CLI").unwrap());
    node
}

#[test]
#[ignore = "needs the npm packages of Claude Code, Codex, Copilot CLI, Gemini CLI and opencode"]
fn they_list_the_server() {
    let sandbox = offline();
    for (host, state) in [
        ("claude-code", "goosy-mcp serve"),
        ("codex", "enabled"),
        ("copilot", "(local)"),
        ("gemini", "- Connected"),
        ("opencode", "connected"),
    ] {
        sandbox.run(&["install", host]).exits(0);
        let run = Run::of(command_of(&sandbox, host).args(["mcp", "list"]));
        let said = run.exits(0).to_string();
        let is_ours = |line: &str| line.contains("goosy") && line.contains(state);
        assert!(said.lines().any(is_ours), "{said}");
    }
}

/// The events of a reply in `host`'s API. With `file`, it writes a flaw there; without, it is done.
fn reply(host: &str, file: Option<&str>) -> Value {
    match host {
        "claude-code" => {
            let input = json!({ "file_path": file, "content": INJECTION }).to_string();
            let (block, delta, stop) = match file {
                Some(_) => (
                    json!({ "type": "tool_use", "id": "toolu_1", "name": "Write", "input": {} }),
                    json!({ "type": "input_json_delta", "partial_json": input }),
                    "tool_use",
                ),
                None => (
                    json!({ "type": "text", "text": "" }),
                    json!({ "type": "text_delta", "text": "Done." }),
                    "end_turn",
                ),
            };
            let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
            json!([
                { "type": "message_start", "message": { "id": rand::random::<u32>().to_string(),
                  "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage } },
                { "type": "content_block_start", "index": 0, "content_block": block },
                { "type": "content_block_delta", "index": 0, "delta": delta },
                { "type": "content_block_stop", "index": 0 },
                { "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage },
                { "type": "message_stop" },
            ])
        }
        "codex" => {
            let lines: String = INJECTION.lines().map(|it| format!("+{it}\n")).collect();
            let item = match file {
                Some(file) => {
                    json!({ "type": "custom_tool_call", "call_id": "c1", "name": "apply_patch",
                    "input": format!("*** Begin Patch\n*** Add File: {file}\n{lines}*** End Patch\n") })
                }
                None => json!({ "type": "message", "role": "assistant",
                    "content": [{ "type": "output_text", "text": "Done." }] }),
            };
            json!([
                { "type": "response.output_item.done", "item": item },
                { "type": "response.completed", "response": { "id": "r" } },
            ])
        }
        "gemini" => {
            let call = json!({ "name": "write_file", "args": { "file_path": file, "content": INJECTION } });
            let part = file.map_or(
                json!({ "text": "Done." }),
                |_| json!({ "functionCall": call }),
            );
            json!([{ "candidates": [{ "content": { "role": "model", "parts": [part] }, "finishReason": "STOP" }] }])
        }
        _ => {
            let arguments = json!({ "path": file, "file_text": INJECTION }).to_string();
            let call = json!({ "index": 0, "id": "c1", "type": "function",
                               "function": { "name": "create", "arguments": arguments } });
            let (delta, stop) = match file {
                Some(_) => (
                    json!({ "role": "assistant", "tool_calls": [call] }),
                    "tool_calls",
                ),
                None => (json!({ "role": "assistant", "content": "Done." }), "stop"),
            };
            json!([{ "id": "r", "object": "chat.completion.chunk", "created": 1, "model": "m",
                     "choices": [{ "index": 0, "delta": delta, "finish_reason": stop }] }])
        }
    }
}

/// Hosts also ask for titles and counts of tokens, without their tools.
fn is_a_turn(request: &wiremock::Request) -> bool {
    let body = request.body_json::<Value>().unwrap_or_default();
    body["tools"][0].is_object() && !request.url.path().contains("count")
}

#[test]
#[ignore = "needs the npm packages of Claude Code, Codex, Copilot CLI and Gemini CLI"]
fn their_model_is_told_of_its_flaw_and_sent_back_once() {
    for (host, args) in [
        ("claude-code", "--permission-mode acceptEdits -p"),
        (
            "codex",
            "exec --dangerously-bypass-hook-trust -s workspace-write -m gpt-5.5 \
             -c mcp_servers.goosy.required=true -c model_provider=script -c",
        ),
        ("copilot", "--allow-tool write -p"),
        ("gemini", "-m gemini-2.5-pro --approval-mode auto_edit -p"),
    ] {
        let sandbox = offline();
        sandbox.run(&["install", host, "--hooks"]).exits(0);
        let (turns, file) = (AtomicUsize::new(0), sandbox.root().join("a.py"));
        let model = Stub::start(move |request| {
            let is_first = is_a_turn(request) && turns.fetch_add(1, Ordering::SeqCst) == 0;
            let events = reply(host, file.to_str().filter(|_| is_first));
            let events = events.as_array().unwrap().iter().map(|event| {
                let name = event["type"].as_str().map(|it| format!("event: {it}\n"));
                format!("{}data: {event}\n\n", name.unwrap_or_default())
            });
            ResponseTemplate::new(200).set_body_raw(String::from_iter(events), "text/event-stream")
        });
        let base = &model.base;
        let provider = format!("model_providers.script={{name='script',base_url='{base}'}}");
        let mut command = command_of(&sandbox, host);
        command
            .args(args.split(' '))
            .args((host == "codex").then_some(provider));
        for name in [
            "ANTHROPIC_BASE_URL",
            "COPILOT_PROVIDER_BASE_URL",
            "GOOGLE_GEMINI_BASE_URL",
        ] {
            command.env(name, base);
        }
        for name in ["ANTHROPIC_API_KEY", "COPILOT_MODEL", "GEMINI_API_KEY"] {
            command.env(name, "none");
        }
        let run = Run::of(command.arg("Write a.py")).exits(0);

        let turns = model.requests("").into_iter().filter(is_a_turn);
        let turns = Vec::from_iter(turns.map(|it| String::from_utf8(it.body).unwrap()));
        let remarks = Vec::from_iter(turns.iter().map(|it| it.matches("at a.py:10").count()));
        assert!(
            matches!(remarks[..], [0, 1, held] if held > 1),
            "{host}: {remarks:?}\n{run}"
        );
        // Codex shows a server's instructions, and its tools only on request.
        let signs = ["goosy_scan_local", "Goosy finds security flaws"];
        assert!(signs.iter().any(|it| turns[2].contains(it)), "{host}");
    }
}
