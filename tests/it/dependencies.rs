//! Vulnerable dependencies and advisories, from the command line and over MCP.

use serde_json::json;

use crate::harness::{Host, Sandbox, Style, each};

/// Flask has one flaw before 2.0, and another from 1.5 to 2.1.
fn with_advisories() -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = sandbox.outside("osv");
    std::fs::create_dir(&folder).unwrap();
    for (id, from, fixed) in [("TEST-1", "0", "2.0"), ("TEST-2", "1.5", "2.1")] {
        let record = json!({
            "id": id, "summary": "A \u{1b}[2J flaw", "details": "Long words. ".repeat(2000),
            "severity": [{ "type": "CVSS_V3", "score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N" }],
            "affected": [{
                "package": { "ecosystem": "PyPI", "name": "flask" },
                "ranges": [{ "type": "ECOSYSTEM", "events": [{ "introduced": from }, { "fixed": fixed }] }],
            }],
        });
        std::fs::write(folder.join(format!("{id}.json")), record.to_string()).unwrap();
    }
    sandbox.with_env("GOOSY_ADVISORY_DIR", folder)
}

#[test]
fn a_scan_checks_dependencies_unasked_and_says_when_it_cannot() {
    // As PowerShell writes the output of `pip freeze`.
    let frozen = "\u{feff}Flask==1.0\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    let frozen = Vec::from_iter(frozen);
    let sandbox = with_advisories();
    sandbox.write("requirements.txt", &frozen);
    let report = sandbox.report(&[], 1);
    assert_eq!(each(&report["findings"], "/fixed_version"), ["2.0"]);
    let run = sandbox.run(&["scan"]).exits(1);
    assert!(
        run.stdout.contains("1 | Flask==1.0") && run.stdout.contains("CVSS 7.5"),
        "{run}"
    );
    assert!(
        run.stdout
            .contains("Checked 1 package against a local copy"),
        "{run}"
    );

    let offline = Sandbox::new();
    offline.write("requirements.txt", &frozen);
    assert!(
        offline
            .run(&["scan"])
            .exits(3)
            .stdout
            .contains("GOOSY_ADVISORY_DIR")
    );
    offline.run(&["scan", "--kinds", "code,secret"]).exits(0);
}

#[test]
fn an_ignored_lockfile_is_mentioned_and_is_checked_when_named() {
    let sandbox = with_advisories();
    let lock = r#"{ "_meta": {}, "default": { "flask": { "version": "==1.0" } } }"#;
    sandbox
        .write(".gitignore", "*.lock")
        .write("Pipfile", "")
        .write("Pipfile.lock", lock)
        .commit();
    assert!(
        sandbox.report(&[], 0)["warnings"]
            .to_string()
            .contains("Pipfile.lock")
    );
    assert_eq!(sandbox.report(&["Pipfile.lock"], 1)["summary"]["total"], 1);
}

#[test]
fn a_diff_reports_what_an_upgrade_brings_in_and_otherwise_needs_no_advisories() {
    let sandbox = with_advisories();
    sandbox.write("requirements.txt", "flask==1.0\n").commit();
    sandbox.write("requirements.txt", "flask==1.6\n");
    assert_eq!(
        each(&sandbox.report(&["--diff"], 1)["findings"], "/advisory_id"),
        ["TEST-2"]
    );

    let offline = sandbox.with_env("GOOSY_ADVISORY_DIR", "");
    offline.report(&["--diff"], 3);
    offline.commit().write("app.py", "x = 1\n");
    offline.report(&["--diff"], 0);
}

#[test]
fn explain_takes_an_advisory_too() {
    let sandbox = with_advisories();
    let run = sandbox.run(&["explain", "TEST-2"]).exits(0);
    assert!(
        run.stdout
            .contains("flask (PyPI): >=1.5, <2.1; fixed in 2.1"),
        "{run}"
    );
    assert!(!run.stdout.contains('\u{1b}'));
    let unknown = sandbox.run(&["explain", "CVE-1999-0000", "--format", "json"]);
    assert_eq!(unknown.exits(0).json()["found"], false);
}

#[test]
fn an_agent_checks_dependencies_and_reads_an_advisory() {
    let sandbox = with_advisories();
    let loose = String::from_iter((0..500).map(|n| format!("loose{n}>=1\n")));
    sandbox.write("requirements.txt", format!("flask==1.0\n{loose}"));
    let mut host = Host::start(sandbox.command(&[]), Style::Handshake, &[]);
    let scan = host.call("goosy_check_dependencies", json!({ "wait_seconds": 50 }));
    assert_eq!(scan["coverage"]["kinds"], json!(["dependency"]));
    assert_eq!(scan["coverage"]["dependencies"]["unresolved_total"], 500);
    assert_eq!(each(&scan["findings"], "/package"), ["flask"]);

    let id = &scan["findings"][0]["advisory_id"];
    let advisory = host.call("goosy_explain_advisory", json!({ "id": id }));
    assert_eq!(
        [&advisory["found"], &advisory["cvss_score"]],
        [&json!(true), &json!("7.5")]
    );
    assert!(
        advisory["cut"]
            .as_str()
            .unwrap()
            .contains("goosy-mcp explain TEST-1")
    );
    let unknown = host.call("goosy_explain_advisory", json!({ "id": "CVE-1999-0000" }));
    assert_eq!(unknown["found"], false);
}

#[test]
fn a_pin_is_moved_past_the_flaws_of_the_first_fixed_version_too() {
    let sandbox = with_advisories();
    sandbox
        .write("requirements.txt", "a==1.0\r\nFlask==1.0  # 1.0\r\n")
        .commit();
    let id = sandbox.report(&[], 1)["findings"][0]["id"].take();
    let id = id.as_str().unwrap();
    // The fix is for the file as it is now.
    sandbox.write("requirements.txt", "b==2\r\nFlask==1.0  # 1.0\r\n");
    let run = sandbox.run(&["fix", id]).exits(0);
    assert!(
        run.stderr.starts_with("Verified") && run.stderr.contains("major"),
        "{run}"
    );
    std::fs::write(sandbox.outside("fix.diff"), &run.stdout).unwrap();
    sandbox.git(&["apply", "../fix.diff"]);
    let text = std::fs::read_to_string(sandbox.root().join("requirements.txt"));
    assert_eq!(text.unwrap(), "b==2\r\nFlask==2.1  # 1.0\r\n");
    assert!(
        sandbox
            .run(&["fix", id])
            .exits(2)
            .stderr
            .contains("out of date")
    );
    assert_eq!(each(&sandbox.report(&[], 0)["fixed"], "/id"), [id]);
}

#[test]
fn a_generated_lockfile_gets_a_command_and_no_diff() {
    let sandbox = with_advisories();
    let lock = "version = 1\n[[package]]\nname = 'flask'\nversion = '1.0'\nsource = {}\n";
    sandbox.write("uv.lock", lock);
    let mut host = Host::start(sandbox.command(&[]), Style::Handshake, &[]);
    let id = host.scan()["findings"][0]["id"].take();
    let fix = host.call("goosy_generate_fix", json!({ "finding_id": id }));
    assert_eq!(fix["command"], "uv lock --upgrade-package flask==2.1");
    assert_eq!(
        [&fix["diff"], &fix["verified"]],
        [&json!(null), &json!(false)]
    );
}

#[test]
fn in_sarif_each_advisory_is_a_rule_with_its_own_score() {
    let sandbox = with_advisories();
    let slight = json!({
        "id": "TEST-3", "summary": "A slight flaw", "database_specific": { "severity": "LOW" },
        "affected": [{ "package": { "ecosystem": "PyPI", "name": "flask" }, "versions": ["1.6"] }],
    });
    sandbox.write("../osv/TEST-3.json", slight.to_string());
    sandbox.write("requirements.txt", "flask==1.6\n");
    let log = sandbox.run(&["scan", "--format", "sarif"]).exits(1).json();
    let (results, rules) = (
        &log["runs"][0]["results"],
        &log["runs"][0]["tool"]["driver"]["rules"],
    );
    let mut named = each(results, "/ruleId");
    named.sort_unstable();
    assert_eq!(named, ["TEST-1", "TEST-2", "TEST-3"]);
    assert_eq!(each(rules, "/id"), named);
    assert_eq!(
        each(rules, "/properties/security-severity"),
        ["7.5", "7.5", "2.0"]
    );
    assert_eq!(rules[2]["shortDescription"]["text"], "A slight flaw");
}
