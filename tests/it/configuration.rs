//! Workflows, containers and the like, from the client to a report, a hook and a fix.

use serde_json::json;

use crate::harness::{Sandbox, each, secret};

const WORKFLOW: &str = ".github/workflows/triage.yml";
const SAFE: &str = "on: issues\njobs:\n  label:\n    runs-on: ubuntu-latest\n    steps:\n      - run: ./label.sh\n";

fn flawed() -> String {
    SAFE.replace("label.sh", "label.sh \"${{ github.event.issue.body }}\"")
}

#[test]
fn a_changed_workflow_fails_a_diff_and_a_commit_until_its_fix_is_applied() {
    let sandbox = Sandbox::new();
    sandbox
        .write(WORKFLOW, SAFE)
        .commit()
        .write(WORKFLOW, flawed());
    sandbox.git(&["add", "."]);
    let hook = sandbox.run(&["hook", "git"]).exits(1);
    assert!(format!("{hook}").contains("triage.yml:6"), "{hook}");
    let report = sandbox.report(&["--diff"], 1);
    let finding = &report["findings"][0];
    assert_eq!(
        each(&report["findings"], "/rule_id"),
        ["workflow-injection"]
    );
    assert_eq!(
        (&finding["kind"], &finding["line"]),
        (&json!("code"), &json!(6))
    );
    assert_eq!(report["warnings"], json!([]));

    let fix = sandbox
        .run(&["fix", finding["id"].as_str().unwrap()])
        .exits(0);
    sandbox.apply(&fix.stdout).report(&["--diff"], 0);
    let fixed = String::from_utf8(sandbox.read(WORKFLOW)).unwrap();
    assert!(
        fixed.contains("run: ./label.sh \"${ISSUE_BODY}\""),
        "{fixed}"
    );
}

#[test]
fn a_file_that_can_no_longer_be_read_has_not_been_fixed() {
    let compose = "services:\n  db:\n    image: redis\n    ports: ['6379:6379']\n";
    for (more, code) in [("a: b: c\n", 3), ("{% endif %}\n", 0)] {
        let sandbox = Sandbox::new();
        sandbox.write("compose.yml", compose).report(&[], 1);
        let after = sandbox
            .write("compose.yml", [compose, more].concat())
            .report(&[], code);
        assert_eq!(after["fixed"], json!([]), "{more}");
        let bound = compose.replace("['", "['127.0.0.1:");
        let mended = sandbox.write("compose.yml", bound).report(&[], 0);
        assert_eq!(mended["summary"]["fixed"], 1, "{more}");
    }
}

#[test]
fn a_password_is_judged_while_masked_and_an_agents_token_is_a_secret() {
    let sandbox = Sandbox::new();
    let password = ["w7Kq", "2xLp", "9vRt"].concat();
    let compose = format!(
        "services:\n  db:\n    image: postgres\n    ports: ['5432:5432']\n    environment:\n      POSTGRES_PASSWORD: {password}\n"
    );
    let server = json!({ "command": "server", "args": ["--token", secret(1)] });
    sandbox.write("compose.yml", compose);
    sandbox.write(
        ".mcp.json",
        json!({ "mcpServers": { "a": server } }).to_string(),
    );
    let report = sandbox.report(&[], 1);
    assert!(each(&report["findings"], "/rule_id").contains(&"exposed-database"));
    assert!(each(&report["findings"], "/path").contains(&".mcp.json"));
    let text = report.to_string();
    assert!(!text.contains(&password) && !text.contains(&secret(1)));
}

#[test]
fn a_snippet_of_configuration_is_analysed() {
    let arguments = json!({ "filename": WORKFLOW, "code": flawed() });
    let sandbox = Sandbox::new();
    let mut host = sandbox.host();
    let started = host.call("goosy_scan_code", arguments);
    let scan = host.await_scan(started);
    assert_eq!(each(&scan["findings"], "/rule_id"), ["workflow-injection"]);
    assert_eq!(scan["coverage"]["gaps"], json!([]));
}
