//! Which tools a host asks its user about, going by their annotations.

use serde_json::{Value, json};

use crate::harness::{Endpoint, Host, INJECTION, Sandbox, Style, verdict};

const ALWAYS: [&str; 3] = ["triage_finding", "update_finding", "verify_finding"];

/// The tools that are not read-only. Codex asks before the same, by its own rule.
#[track_caller]
fn asked_about(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let args = [&["serve", "--allow-triage", "--allow-verify"], flags].concat();
    let mut host = Host::start(sandbox.command(&args), Style::Handshake, &[]);
    let listed = host.request("tools/list", json!({}));
    let asks = |tool: &&Value| {
        let [reads, destroys, reaches_out] = ["readOnlyHint", "destructiveHint", "openWorldHint"]
            .map(|hint| tool["annotations"][hint].as_bool().unwrap());
        assert_eq!(destroys, tool["name"] == "goosy_update_finding");
        assert_eq!(destroys || (!reads && reaches_out), !reads, "{tool}");
        !reads
    };
    let tools = listed["result"]["tools"].as_array().unwrap().iter();
    let name = |tool: &Value| tool["name"].as_str().unwrap().replace("goosy_", "");
    tools.filter(asks).map(name).collect()
}

#[test]
fn a_tool_is_read_only_unless_it_can_spend_run_or_dismiss() {
    assert_eq!(asked_about(&Sandbox::new(), &[]), ALWAYS);
    let may_spend = [
        "scan_local",
        "generate_fix",
        "explain_finding",
        "explain_advisory",
    ];
    for (variable, value) in [
        ("GOOSY_LLM_BASE_URL", "http://127.0.0.1:9/v1"),
        ("GMI_API_KEY", "unused"),
        ("GOOSY_API_BASE", "http://127.0.0.1:9"),
    ] {
        let sandbox = Sandbox::new().with_env(variable, value);
        assert_eq!(
            asked_about(&sandbox, &[]),
            [&may_spend[..], &ALWAYS].concat()
        );
        assert_eq!(asked_about(&sandbox, &["--no-models"]), ALWAYS);
    }
}

#[test]
fn a_tool_that_was_listed_as_read_only_spends_nothing() {
    let endpoint = Endpoint::always(verdict("true_positive", 0.9));
    let sandbox = endpoint.client();
    let id = sandbox.finding_in(INJECTION);
    let mut host = Host::start(sandbox.command(&["--no-models"]), Style::Handshake, &[]);
    for (tool, arguments) in [
        ("goosy_scan_local", json!({ "model": "cheap" })),
        (
            "goosy_explain_finding",
            json!({ "finding_id": id, "model": "cheap" }),
        ),
        (
            "goosy_triage_finding",
            json!({ "finding_id": id, "model": "cheap" }),
        ),
    ] {
        host.fails(tool, arguments, "MODEL_REQUIRED");
    }
    host.call("goosy_scan_local", json!({ "model": "" }));
    host.call(
        "goosy_estimate_cost",
        json!({ "finding_id": id, "model": "cheap" }),
    );
    assert_eq!(endpoint.asked().len(), 0);

    // A login that comes later brings a platform that may have models.
    let sandbox = Sandbox::new();
    let mut host = sandbox.host();
    sandbox.write(
        "../config/config.json",
        r#"{"api_base": "http://127.0.0.1:9"}"#,
    );
    host.fails(
        "goosy_scan_local",
        json!({ "model": "cheap" }),
        "MODEL_REQUIRED",
    );
}
