//! The MCP server as hosts meet it: start-up, schemas, roots, progress and cancellation.

use serde_json::{Value, json};
use url::Url;

use crate::harness::{Host, INJECTION, Platform, Sandbox, Style, eventually, secret};

const STYLES: [Style; 2] = [Style::Handshake, Style::Stateless];

fn tools(host: &mut Host) -> Vec<Value> {
    let listed = host.request("tools/list", json!({}));
    listed["result"]["tools"].as_array().unwrap().clone()
}

#[test]
fn both_styles_get_the_instructions_and_the_tools_that_the_command_lists() {
    let sandbox = Sandbox::new();
    let listed = sandbox.run(&["tools"]).exits(0).stdout;
    assert!(listed.starts_with("goosy_scan_local\ngoosy_scan_status\n"));
    for style in STYLES {
        let mut host = Host::start(sandbox.command(&["serve"]), style, &[]);
        let instructions = host.greeting["instructions"].as_str().unwrap();
        assert!(instructions.contains("goosy_scan_local"), "{style:?}");
        let tools = tools(&mut host);
        let names = tools.iter().map(|tool| tool["name"].as_str().unwrap());
        assert_eq!(Vec::from_iter(names), Vec::from_iter(listed.lines()));
        host.close();
    }
}

#[test]
fn starting_touches_neither_network_nor_store() {
    let sandbox = Sandbox::new();
    tools(&mut sandbox.host());
    assert!(!sandbox.outside("data").exists() && !sandbox.outside("config").exists());

    let stub = crate::harness::Stub::start(|_| wiremock::ResponseTemplate::new(500));
    let mut host = sandbox.with_env("GOOSY_API_BASE", &stub.base).host();
    tools(&mut host);
    host.close();
    assert_eq!(stub.requests("").len(), 0);
}

#[test]
fn schemas_are_flat_described_and_small() {
    let sandbox = Sandbox::new();
    let tools = tools(&mut sandbox.host());
    let keys = |object: &Value| Vec::from_iter(object.as_object().unwrap().keys().cloned());
    for tool in tools {
        let schema = &tool["inputSchema"];
        assert_eq!(schema["type"], "object", "{tool}");
        // Each definition takes room in the agent's context, in every session.
        let budget = 600 + 110 * keys(&schema["properties"]).len();
        assert!(
            tool.to_string().len() <= budget,
            "over {budget} bytes: {tool}"
        );
        for key in keys(schema) {
            let known = ["type", "properties", "required", "additionalProperties"];
            assert!(known.contains(&&*key), "{key} in {tool}");
        }
        for property in schema["properties"].as_object().unwrap().values() {
            let scalar = property["type"].as_str().unwrap();
            assert!(["string", "integer", "number", "boolean"].contains(&scalar));
            assert!(property["description"].is_string(), "{tool}");
            for key in keys(property) {
                let known = ["type", "description", "enum", "minimum", "maximum"];
                assert!(known.contains(&&*key), "{key} in {tool}");
            }
            let mut choices = property["enum"].as_array().into_iter().flatten();
            assert!(choices.all(Value::is_string), "{tool}");
        }
    }
}

#[test]
fn bad_arguments_are_named() {
    let sandbox = Sandbox::new();
    let mut host = sandbox.host();
    for (tool, arguments, named) in [
        ("goosy_scan_local", json!({ "wait_seconds": 51 }), "0 to 50"),
        ("goosy_scan_local", json!({ "mode": "slow" }), "mode"),
        ("goosy_scan_local", json!({ "folder": "src" }), "folder"),
        ("goosy_scan_local", json!({ "path": 7 }), "path"),
        ("goosy_list_findings", json!({ "limit": 0 }), "1 to 100"),
        ("goosy_list_findings", json!({ "cursor": "x" }), "cursor"),
        ("goosy_get_finding", json!({}), "finding_id"),
        (
            "goosy_get_finding",
            json!({ "finding_id": ".." }),
            "not an id",
        ),
        ("goosy_scan_code", json!({ "code": "x" }), "filename"),
        ("goosy_list_rules", json!({ "language": "cobol" }), "cobol"),
    ] {
        let error = host.fails(tool, arguments, "INVALID_ARGUMENT");
        assert!(
            error["message"].as_str().unwrap().contains(named),
            "{error}"
        );
        assert_eq!(error["retryable"], false);
    }
    let unknown = host.request("tools/call", json!({ "name": "goosy_delete" }));
    assert_eq!(unknown["error"]["code"], -32602);
}

#[test]
fn stdout_holds_only_the_protocol_while_debugging_and_after_a_broken_line() {
    let sandbox = Sandbox::new().with_env("GOOSY_LOG_LEVEL", "debug");
    sandbox.write("app.py", INJECTION).write("bad.py", "def (");
    let mut host = sandbox.host();
    host.send_line("{ not json");
    assert_eq!(host.scan()["state"], "completed");
    assert!(host.close().contains("tool call"));
}

#[test]
fn bad_settings_reach_the_agent() {
    let sandbox = Sandbox::new().with_env("GOOSY_MAX_FILES", "many");
    let error = (sandbox.host()).fails("goosy_scan_local", json!({}), "INVALID_ARGUMENT");
    assert!(error.to_string().contains("GOOSY_MAX_FILES"), "{error}");
}

#[test]
fn the_workspace_is_the_flag_then_the_variables_then_the_hosts_root() {
    let sandbox = Sandbox::new();
    let folder = |name: &str| {
        sandbox.write(format!("{name}/notes.txt"), "text");
        sandbox.root().join(name)
    };
    let [flag, own, claude, offered] = ["flag", "own", "claude", "a rôot"].map(folder);
    let uri = Url::from_file_path(&offered).unwrap();
    for style in STYLES {
        let root = |mut command: std::process::Command, env: &[(&str, &std::path::PathBuf)]| {
            command.envs(env.iter().copied());
            Host::start(command, style, &[uri.as_str()]).scan()["root"].take()
        };
        let env = [
            ("GOOSY_WORKSPACE_ROOT", &own),
            ("CLAUDE_PROJECT_DIR", &claude),
        ];
        let flagged = sandbox.command(&["serve", "--root", "flag"]);
        assert_eq!(root(flagged, &env), json!(flag));
        assert_eq!(root(sandbox.command(&[]), &env), json!(own));
        assert_eq!(root(sandbox.command(&[]), &env[1..]), json!(claude));
        assert_eq!(root(sandbox.command(&[]), &[]), json!(offered));
    }
    assert_eq!(sandbox.host().scan()["root"], json!(sandbox.root()));
}

#[test]
fn a_server_started_at_home_refuses_to_scan_it_and_still_scans_a_draft() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&[]);
    command.current_dir(sandbox.outside("home"));
    let mut host = Host::start(command, Style::Handshake, &[]);
    let error = host.fails("goosy_scan_local", json!({}), "INVALID_ARGUMENT");
    assert!(
        error.to_string().contains("GOOSY_WORKSPACE_ROOT"),
        "{error}"
    );

    let draft = json!({ "code": format!("key = '{}'", secret(1)), "filename": "a.py" });
    let scan = host.call("goosy_scan_code", draft);
    let id = &host.await_scan(scan)["findings"][0]["id"];
    host.call("goosy_get_finding", json!({ "finding_id": id }));
}

#[test]
fn a_pending_scan_has_no_findings_and_a_repeated_call_joins_it() {
    let platform = Platform::start(&["--workers", "0"]);
    let sandbox = platform.client();
    sandbox.write("app.py", INJECTION);
    let mut host = sandbox.host();
    let at_once = json!({ "wait_seconds": 0 });
    let scan = host.call("goosy_scan_local", at_once.clone());
    assert_eq!(scan["state"], "queued");
    assert_eq!(scan["findings_available"], false);
    assert!(scan["retry_after_seconds"].is_u64() && scan.get("findings").is_none());
    let id = &scan["scan_id"];
    let error = host.fails(
        "goosy_list_findings",
        json!({ "scan_id": id }),
        "SCAN_PENDING",
    );
    assert_eq!(error["retryable"], true);

    assert_eq!(
        host.call("goosy_scan_local", at_once.clone())["scan_id"],
        *id
    );
    sandbox.write("app.py", "edited = True\n");
    assert_ne!(host.call("goosy_scan_local", at_once)["scan_id"], *id);
}

#[test]
fn a_call_reports_progress_and_cancelling_it_fails_its_scan() {
    let platform = Platform::start(&["--workers", "0"]);
    let relay = platform.behind(|_, forward| forward());
    let sandbox = platform.client_at(&relay.base);
    sandbox.write("app.py", INJECTION);
    let mut host = sandbox.host();
    let call = json!({ "name": "goosy_scan_local", "arguments": { "wait_seconds": 50 },
                       "_meta": { "progressToken": "mine" } });
    let request = host.begin("tools/call", call);
    let progress = host.await_message(|it| it["params"]["message"] == "Waiting for a worker");
    assert_eq!(progress["method"], "notifications/progress");
    assert_eq!(progress["params"]["progressToken"], "mine");

    host.notify("notifications/cancelled", json!({ "requestId": request }));
    let cancel = eventually("it cancels", || relay.requests("/cancel").pop());
    let scan = json!({ "scan_id": cancel.url.path().rsplit('/').nth(1) });
    let status = host.call("goosy_scan_status", scan.clone());
    assert_eq!([&status["state"], &status["outcome"]], ["failed", "failed"]);
    assert!(status.get("findings").is_none(), "{status}");
    host.fails("goosy_list_findings", scan, "SCAN_FAILED");
}
