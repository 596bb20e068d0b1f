//! Changing a finding's status, and who may.

use serde_json::{Value, json};

use crate::harness::{Host, INJECTION, Platform, Sandbox, Style};

fn dismissal(id: &str) -> Value {
    json!({ "finding_id": id, "status": "false_positive", "reason": "an admin's tool" })
}

fn trusting(sandbox: &Sandbox) -> Host {
    Host::start(sandbox.command(&["--allow-triage"]), Style::Handshake, &[])
}

#[test]
fn a_dismissed_finding_is_listed_with_its_reason_and_fails_no_build() {
    let sandbox = Sandbox::new();
    let id = sandbox.finding_in(INJECTION);
    let update = |status| {
        sandbox.run(&[
            "findings",
            "update",
            &id,
            "--status",
            status,
            "--reason",
            "it is\x1b[2J ours",
        ])
    };
    assert!(
        update("confirmed")
            .exits(2)
            .stderr
            .contains("cannot become confirmed")
    );
    assert!(
        update("false_positive")
            .exits(0)
            .stdout
            .contains("is now false_positive")
    );
    assert_eq!(
        sandbox.report(&[], 0)["findings"][0]["status"],
        "false_positive"
    );
    let listed = sandbox.run(&["findings", "list", "--status", "false_positive"]);
    assert!(listed.stdout.contains("marked false_positive"), "{listed}");
    let shown = sandbox.run(&["findings", "show", &id]).exits(0);
    assert!(
        shown
            .stdout
            .contains("(local)  new → false_positive: it is␛[2J ours"),
        "{shown}"
    );

    sandbox.write("app.py", INJECTION.replace("'ping '", "'dig '"));
    assert_eq!(sandbox.report(&[], 1)["findings"][0]["status"], "new");
}

#[test]
fn an_agent_can_dismiss_only_with_the_flag() {
    let sandbox = Sandbox::new();
    let id = sandbox.finding_in(INJECTION);
    let is_listed = |args: &[&str]| sandbox.run(args).stdout.contains("goosy_update_finding");
    assert!(!is_listed(&["tools"]) && is_listed(&["tools", "--allow-triage"]));
    let call = json!({ "name": "goosy_update_finding", "arguments": dismissal(&id) });
    assert_eq!(
        sandbox.host().request("tools/call", call)["error"]["code"],
        -32602
    );

    let mut host = trusting(&sandbox);
    assert_eq!(
        host.call("goosy_update_finding", dismissal(&id))["status"],
        "false_positive"
    );
    let finding = host.call("goosy_get_finding", json!({ "finding_id": id }));
    assert_eq!(finding["events"][0]["reason"], "an admin's tool");
    assert_eq!(finding["memories"][0]["applies"], true);
    assert_eq!(finding["verifications"], json!([]));
    assert!(finding["impact"].as_str().unwrap().contains("attacker"));
}

#[test]
fn the_flag_adds_nothing_to_a_served_platforms_token() {
    let platform = Platform::start(&[]);
    let sandbox = platform.client();
    let id = sandbox.finding_in(INJECTION);
    let error = trusting(&sandbox).fails("goosy_update_finding", dismissal(&id), "FORBIDDEN");
    assert_eq!(error["required"], json!(["findings:write"]));

    let sandbox = sandbox.with_env("GOOSY_TOKEN", platform.new_token("findings:write"));
    let updated = trusting(&sandbox).call("goosy_update_finding", dismissal(&id));
    assert_eq!(updated["event"]["by"], "ann");
}

#[test]
fn a_fixed_finding_is_listed_with_when_it_went_until_it_returns() {
    let sandbox = Sandbox::new();
    let id = sandbox.finding_in(INJECTION);
    let list = ["findings", "list", "--status", "fixed"];
    for code in ["safe = 1\n", "safe = 2\n"] {
        sandbox.write("app.py", code).report(&[], 0);
        let run = sandbox.run(&list).exits(0);
        assert!(
            run.stdout.starts_with(&id) && run.stdout.contains("gone since 2"),
            "{run}"
        );
    }
    let page = sandbox
        .host()
        .call("goosy_list_findings", json!({ "status": "fixed" }));
    assert!(
        page["total"] == 1 && page["findings"][0]["fixed_at"].is_string(),
        "{page}"
    );
    sandbox.finding_in(INJECTION);
    assert!(sandbox.run(&list).stdout.starts_with("0 listed"));
}
