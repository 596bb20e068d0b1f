//! What reports and tools say of the gate, and filters that could never match.

use serde_json::{Value, json};

use crate::harness::{INJECTION, Sandbox};

fn gate(fails: bool, fail_on: &str, findings: u32) -> Value {
    json!({ "fails": fails, "fail_on": fail_on, "findings": findings })
}

#[test]
fn every_report_has_the_gate_that_gives_its_exit_code() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", INJECTION);
    assert_eq!(sandbox.report(&[], 1)["gate"], gate(true, "high", 1));
    assert_eq!(
        sandbox.report(&["--fail-on", "never"], 0)["gate"],
        gate(false, "never", 0)
    );
    let sarif = sandbox.run(&["scan", "--format", "sarif"]).exits(1).json();
    assert_eq!(
        sarif["runs"][0]["properties"]["gate"],
        gate(true, "high", 1)
    );
    let markdown = sandbox.run(&["scan", "--format", "markdown"]).exits(1);
    assert!(
        markdown
            .stdout
            .contains("- The gate fails: 1 finding of high"),
        "{markdown}"
    );
    let listed = sandbox.run(&["findings", "list", "--format", "json"]);
    assert_eq!(listed.json()["gate"], gate(true, "high", 1));
}

#[test]
fn a_tools_gate_counts_all_pages_and_follows_statuses_and_settings() {
    let sandbox = Sandbox::new();
    for index in 0..25 {
        sandbox.write(format!("app{index}.py"), INJECTION);
    }
    let scan = sandbox.host().scan();
    assert_eq!(scan["gate"], gate(true, "high", 25));
    let id = scan["findings"][0]["id"].as_str().unwrap();
    sandbox
        .run(&[
            "findings",
            "update",
            id,
            "--status",
            "suppressed",
            "--reason",
            "ours",
        ])
        .exits(0);
    let page = sandbox
        .host()
        .call("goosy_list_findings", json!({ "kind": "secret" }));
    assert_eq!(page["gate"], gate(true, "high", 24));

    sandbox.write(".goosy.toml", "fail_on = 'never'\n");
    let scan_id = sandbox.host().scan()["scan_id"].take();
    let scan = sandbox
        .host()
        .call("goosy_scan_status", json!({ "scan_id": scan_id }));
    assert_eq!(scan["gate"], gate(false, "never", 0));
}

#[test]
fn gaps_fail_the_gate_unless_they_are_allowed() {
    let sandbox = Sandbox::new().with_env("GOOSY_MAX_FILE_BYTES", "50");
    sandbox
        .write("app.py", INJECTION)
        .write("small.py", "x = 1\n");
    let expected = json!({ "fails": true, "fail_on": "high", "findings": 0, "incomplete": true });
    assert_eq!(sandbox.report(&[], 3)["gate"], expected);
    assert_eq!(sandbox.host().scan()["gate"], expected);
    assert_eq!(
        sandbox.report(&["--allow-incomplete"], 0)["gate"],
        gate(false, "high", 0)
    );
}

#[test]
fn an_unknown_rule_is_refused_with_the_nearest() {
    let sandbox = Sandbox::new();
    sandbox.finding_in(INJECTION);
    let list = |rule| sandbox.run(&["findings", "list", "--rule-id", rule]);
    for given in ["sql-injecton", "SQL_INJECTION", "sql"] {
        let run = list(given).exits(2);
        assert!(
            run.stderr.contains("the nearest is \"sql-injection\""),
            "{run}"
        );
    }
    assert!(
        list("sql-injection")
            .exits(0)
            .stdout
            .starts_with("0 listed")
    );
    let filter = json!({ "rule_id": "comand-injection" });
    let error = sandbox
        .host()
        .fails("goosy_list_findings", filter, "INVALID_ARGUMENT");
    assert!(
        error["message"]
            .as_str()
            .unwrap()
            .contains("\"command-injection\"")
    );
}
