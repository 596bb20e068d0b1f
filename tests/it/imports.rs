//! `scan --import`, with reports written here. `scanners` has the real programs.

use serde_json::{Value, json};

use crate::harness::{Endpoint, INJECTION, Platform, Sandbox, each, secret, verdict};

const GO: &str = "package main\n\nfunc find() {\n\tdb.Query(base + name)\n}\n";

fn result(uri: &str, line: u32, rule: &str, message: &str) -> Value {
    json!({ "ruleId": rule, "level": "error", "message": { "text": message }, "locations": [{ "physicalLocation": {
        "artifactLocation": { "uri": uri }, "region": { "startLine": line, "snippet": { "text": message } } } }] })
}

/// Each rule is named by its CWE.
fn sarif(results: &[Value]) -> Value {
    let rules = ["78", "89", "259", "703"].map(
        |id| json!({ "id": id, "properties": { "tags": [format!("external/cwe/cwe-0{id}")] } }),
    );
    json!({ "version": "2.1.0", "runs": [{ "tool": { "driver": { "name": "Other Scanner", "rules": rules } }, "results": results }] })
}

#[track_caller]
fn import(sandbox: &Sandbox, report: &Value, more: &[&str], code: i32) -> Value {
    sandbox.write("../report.json", report.to_string());
    sandbox.report(&[&["--import", "../report.json"], more].concat(), code)
}

#[test]
fn results_get_a_rule_by_their_cwe_and_a_source_and_ours_are_not_doubled() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", INJECTION).write("db/a b.go", GO);
    let absolute = format!("file://{}/db/a%20b.go", sandbox.root().display());
    let results = [
        result("app.py", 9, "78", "built"),
        result("./app.py", 10, "703", "unchecked"),
        result(
            &absolute,
            4,
            "89",
            &format!("in {}/db/a b.go", sandbox.root().display()),
        ),
        result("db\\a b.go", 4, "89", "again"),
    ];
    let findings = import(&sandbox, &sarif(&results), &[], 1)["findings"].take();
    assert_eq!(
        each(&findings, "/rule_id"),
        ["command-injection", "other", "sql-injection"]
    );
    assert_eq!(
        findings[0]["also_reported_by"],
        json!([{ "source": "other", "source_rule_id": "78" }])
    );
    assert_eq!(findings[0].get("source"), None);
    let fields =
        ["source", "source_rule_id", "path", "severity", "message"].map(|key| &findings[2][key]);
    assert_eq!(
        json!(fields),
        json!(["other", "89", "db/a b.go", "high", "in db/a b.go"])
    );
}

#[test]
fn every_tool_works_on_an_imported_finding() {
    let endpoint = Endpoint::always(verdict("real", 0.9));
    let sandbox = endpoint.client();
    sandbox.write("db.go", GO);
    let report = sarif(&[result("db.go", 4, "89", "joined")]);
    let id = import(&sandbox, &report, &[], 1)["findings"][0]["id"].take();
    let (mut host, call) = (sandbox.host(), json!({ "finding_id": id }));
    assert!(
        host.call("goosy_get_finding", call.clone())["snippet"]
            .to_string()
            .contains("db.Query")
    );
    assert!(
        host.finish("goosy_explain_finding", call.clone())
            .to_string()
            .contains("reported by other")
    );
    assert!(
        host.fix(&id)["guidance"]
            .as_str()
            .unwrap()
            .contains("bound parameters")
    );
    let id = id.as_str().unwrap();
    sandbox.triage(id, "cheap", &[]);
    assert!(endpoint.messages(0)[1].contains("db.Query(base + name)"));
    assert_eq!(host.call("goosy_draft_disclosure", call)["sent"], false);
    for format in ["text", "markdown", "sarif", "gitlab"] {
        let run = sandbox
            .run(&["scan", "--import", "../report.json", "--format", format])
            .exits(1);
        assert!(run.stdout.contains("joined"), "{run}");
    }
    sandbox
        .run(&[
            "findings",
            "update",
            id,
            "--status",
            "false_positive",
            "--reason",
            "constant",
        ])
        .exits(0);
    import(&sandbox, &report, &[], 0);
}

#[test]
fn only_its_own_scanner_can_say_that_a_finding_is_fixed_and_a_diff_has_only_what_changed() {
    let sandbox = Sandbox::new();
    sandbox.write("db.go", GO).commit();
    let first = import(&sandbox, &sarif(&[result("db.go", 4, "89", "old")]), &[], 1);
    assert_eq!(sandbox.report(&[], 0)["fixed"], json!([]));

    sandbox.write("db.go", GO.replace("{\n", "{\n\tdb.Exec(text)\n"));
    let both = sarif(&[
        result("db.go", 4, "89", "added"),
        result("db.go", 5, "89", "old"),
    ]);
    assert_eq!(
        each(
            &import(&sandbox, &both, &["--diff"], 1)["findings"],
            "/message"
        ),
        ["added"]
    );
    let second = import(&sandbox, &both, &[], 1);
    assert_eq!(each(&second["findings"], "/change"), ["new", "unchanged"]);
    assert_eq!(second["findings"][1]["id"], first["findings"][0]["id"]);
    assert_eq!(import(&sandbox, &sarif(&[]), &[], 0)["summary"]["fixed"], 2);
}

#[test]
fn no_secret_that_a_report_quotes_leaves_the_machine() {
    let platform = Platform::start(&[]);
    let relay = platform.behind(|_, forward| forward());
    let sandbox = platform.client_at(&relay.base);
    let (known, unknown) = ("Tr0ub4dor-and-3-horses", "opensesame");
    sandbox
        .write("a.py", format!("password = '{known}'\n"))
        .write("b.conf", format!("word {unknown}\n"));
    sandbox.write(".env", format!("X={unknown}\n"));
    let results = [
        result("a.py", 1, "703", &format!("saw {known} and {}", secret(1))),
        result("b.conf", 1, "259", unknown),
        result(".env", 1, "703", unknown),
    ];
    assert!(import(&sandbox, &sarif(&results), &[], 1)["summary"]["total"].as_u64() >= Some(3));
    let shown = ["text", "markdown"].map(|it| {
        sandbox
            .run(&["scan", "--import", "../report.json", "--format", it])
            .stdout
    });
    let sent = Vec::from_iter(relay.requests("").into_iter().flat_map(|it| it.body));
    let stored = Vec::from_iter(
        crate::harness::files_in(&platform.machine.outside("data"))
            .into_values()
            .flatten(),
    );
    let all = shown.concat() + &String::from_utf8_lossy(&[sent, stored].concat());
    assert!(all.contains("saw XXXX"));
    for private in [known, unknown, &secret(1)] {
        assert!(!all.contains(private), "{private}");
    }
}

#[test]
fn a_secret_that_only_another_scanner_knows_is_not_sent_with_its_neighbours() {
    let endpoint = Endpoint::always(verdict("real", 0.9));
    let sandbox = endpoint.client();
    sandbox.write(
        "app.py",
        INJECTION.replace("+ host", "+ host + ' | tail'\n    knock('opensesame')"),
    );
    let report = import(
        &sandbox,
        &sarif(&[result("app.py", 10, "259", "")]),
        &["--model", "cheap"],
        1,
    );
    let id = report["findings"][0]["id"].as_str().unwrap();
    sandbox.run(&["fix", id, "--model", "cheap"]).exits(1);
    let sent = json!(endpoint.asked()).to_string();
    assert!(
        sent.matches("10|     XXXX").count() == 2 && !sent.contains("opensesame"),
        "{sent}"
    );
    sandbox.run(&["disclose", id]).exits(0);
}

#[test]
fn a_secret_that_only_another_scanner_knows_is_masked_in_its_file_from_then_on() {
    let endpoint = Endpoint::always(verdict("real", 0.9));
    let platform = Platform::start_on(endpoint.client(), &[]);
    let token = platform.new_token("scan:read,scan:write,patch:write,model:use");
    let sandbox = platform.client().with_env("GOOSY_TOKEN", token);
    let code = INJECTION.replace(
        "+ host",
        "+ host\n    knock('opensesame', host)  # or abracadabra",
    );
    sandbox.write("app.py", &code).commit();
    let code = format!("# moved down\n{code}");
    let results = [
        result("app.py", 11, "259", ""),
        result("app.py", 3, "703", "it knocks with opensesame"),
    ];
    sandbox.write("app.py", &code);
    import(&sandbox, &sarif(&results), &["--diff"], 0);
    let report = import(&sandbox, &sarif(&results), &[], 1);
    assert!(report.to_string().contains("knocks with XXXXXXXXXX"));
    let id = report["findings"][0]["id"].as_str().unwrap();
    assert_eq!(report["findings"][0]["rule_id"], "command-injection");

    sandbox.triage(id, "cheap", &[]);
    let show = || sandbox.run(&["findings", "show", id]).stdout;
    let mut shown = show() + &sandbox.run(&["disclose", id]).exits(0).stdout;
    sandbox.write("app.py", format!("# and again\n{code}"));
    shown += &sandbox.run(&["fix", id, "--model", "cheap"]).stdout;
    shown += &json!(endpoint.asked()).to_string();
    shown += &sandbox.run(&["scan"]).exits(1).stdout;
    assert!(show().contains("knock('XXXXXXXXXX', host)"), "{}", show());
    for machine in [&platform.machine, &sandbox] {
        let stored = crate::harness::files_in(&machine.outside("data")).into_values();
        shown += &String::from_utf8_lossy(&Vec::from_iter(stored.flatten()));
    }
    assert!(!shown.contains("opensesame") && !shown.contains("abracadabra"));
}

#[test]
fn an_imported_secret_leaves_the_scans_that_were_stored_before() {
    let sandbox = Sandbox::new();
    let code = INJECTION.replace(
        "+ host",
        "+ host\n    knock('opensesame')\n    knock('front door')",
    );
    let earlier = format!("# an earlier version\n{code}");
    sandbox.write("app.py", &earlier).report(&[], 1);
    let is_stored = |text: &str| {
        let mut files = crate::harness::files_in(&sandbox.outside("data")).into_values();
        files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    };
    assert!(is_stored("opensesame"));
    sandbox.write("app.py", &code);
    import(&sandbox, &sarif(&[result("app.py", 10, "259", "")]), &[], 1);
    assert!(!is_stored("opensesame"));
    assert!(is_stored(&earlier.replace("opensesame", "XXXXXXXXXX")));
}

#[test]
fn what_cannot_be_placed_or_did_not_run_is_a_gap_and_what_is_left_out_is_counted() {
    let sandbox = Sandbox::new();
    sandbox
        .write("db.go", GO)
        .write("node_modules/x/db.go", GO)
        .write("../outside.go", GO);
    let mut failed = sarif(&[]);
    failed["runs"][0]["invocations"] = json!([{ "executionSuccessful": false }]);
    for (report, why) in [
        (sarif(&[result("../outside.go", 1, "89", "")]), "outside.go"),
        (sarif(&[result("db.go", 400, "89", "")]), "line 400"),
        (sarif(&[json!({ "ruleId": "89" })]), "name no file"),
        (failed, "did not succeed"),
        (
            json!({ "results": [], "errors": [{ "level": "error", "message": "bad rule" }] }),
            "bad rule",
        ),
    ] {
        let gaps = import(&sandbox, &report, &[], 3)["coverage"]["gaps"].to_string();
        assert!(gaps.contains(why), "{gaps}");
    }
    let mut excused = result("db.go", 4, "89", "");
    excused["suppressions"] = json!([{ "kind": "inSource" }]);
    let report = import(
        &sandbox,
        &sarif(&[excused, result("node_modules/x/db.go", 4, "89", "")]),
        &[],
        0,
    );
    assert_eq!(
        report["warnings"]
            .to_string()
            .matches("not imported: 1")
            .count(),
        2
    );
}

#[test]
fn a_file_that_is_no_report_is_refused_and_one_from_powershell_is_read() {
    let sandbox = Sandbox::new();
    sandbox.write("db.go", GO);
    let deep = "[".repeat(100_000);
    for (text, why) in [
        ("", "not whole JSON"),
        (&*deep, "not whole JSON"),
        ("{}", "neither SARIF"),
        (
            r#"{"results": [], "errors": [], "metrics": {}}"#,
            "bandit -f sarif",
        ),
        (r#"{"version": "1.0.0", "runs": []}"#, "another version"),
        (r#"{"version": "2.1.0", "runs": []}"#, "no run"),
    ] {
        let run = sandbox
            .write("../r.json", text)
            .run(&["scan", "--import", "../r.json"])
            .exits(2);
        assert!(run.stderr.contains(why), "{run}");
    }
    let text =
        format!("\u{feff}{:#}", sarif(&[result("db.go", 4, "89", "x")])).replace('\n', "\r\n");
    sandbox.write(
        "../r.json",
        Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)),
    );
    sandbox
        .run(&["scan", "--import", "../r.json", "--output", "../r.json"])
        .exits(2);
    assert_eq!(
        sandbox.report(&["--import", "../r.json"], 1)["summary"]["total"],
        1
    );
}
