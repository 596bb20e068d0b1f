//! Real scanners: their reports imported, and Semgrep run by a deep scan.

use serde_json::{Value, json};

use crate::harness::{INJECTION, Run, Sandbox, each};

const SHELL_RULE: &str = "
rules:
- id: request-to-shell
  languages: [python]
  severity: ERROR
  message: A request reaches a shell
  metadata: { cwe: 'CWE-78: Command injection', confidence: HIGH }
  mode: taint
  pattern-sources: [{ pattern: 'flask.request.args[...]' }]
  pattern-sinks: [{ pattern: os.system(...) }]
";
const COPY_RULE: &str = "
rules:
- id: unbounded-copy
  languages: [c]
  severity: WARNING
  message: Copies $FROM without a bound
  metadata: { cwe: ['CWE-120: Buffer copy'], confidence: LOW }
  pattern: strcpy($TO, $FROM)
";

fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    let copy = "void f(char *name) {\n  strcpy(a, name);\n  strcpy(b, name); // nosemgrep\n}\n";
    sandbox
        .write("app.py", INJECTION)
        .write("native/copy.c", copy);
    sandbox
        .write("../shell.yaml", SHELL_RULE)
        .write("../copy.yaml", COPY_RULE);
    let rules = std::env::join_paths(["shell.yaml", "copy.yaml"].map(|it| sandbox.outside(it)));
    sandbox.with_env("GOOSY_SEMGREP_RULES", rules.unwrap())
}

#[track_caller]
fn assert_semgreps(report: &Value) {
    let findings = &report["findings"];
    assert_eq!(
        each(findings, "/rule_id"),
        ["command-injection", "other"],
        "{report}"
    );
    assert_eq!(
        each(&findings[0]["also_reported_by"], "/source_rule_id"),
        ["request-to-shell"]
    );
    let keys = [
        "source",
        "source_rule_id",
        "path",
        "line",
        "cwe",
        "severity",
        "confidence",
        "message",
    ];
    let expected = json!([
        "semgrep",
        "unbounded-copy",
        "native/copy.c",
        2,
        [120],
        "medium",
        "low",
        "Copies name without a bound"
    ]);
    assert_eq!(json!(keys.map(|key| &findings[1][key])), expected);
    assert_eq!(report["coverage"]["gaps"], json!([]));
}

#[test]
#[ignore = "needs semgrep"]
fn semgreps_json_and_sarif_give_the_same_findings() {
    let sandbox = project();
    let mut semgrep = sandbox.program("semgrep");
    semgrep.args([
        "scan",
        "--metrics=off",
        "--disable-version-check",
        "--dataflow-traces",
    ]);
    semgrep.args(["--config=../shell.yaml", "--config=../copy.yaml"]);
    Run::of(semgrep.args(["--json-output=../r.json", "--sarif-output=../r.sarif", "."])).exits(0);
    assert_semgreps(&sandbox.report(&["--import", "../r.json"], 1));
    let again = sandbox.report(&["--import", "../r.sarif"], 1);
    assert_semgreps(&again);
    assert_eq!(again["summary"]["unchanged"], 2);
}

#[test]
#[ignore = "needs semgrep"]
fn a_deep_scan_runs_semgrep_with_each_file_of_rules_and_a_broken_rule_is_a_gap() {
    let sandbox = project();
    sandbox.write(".semgrepignore", "*\n");
    assert_semgreps(&sandbox.report(&["--mode", "deep"], 1));
    assert_eq!(
        sandbox.report(&["--mode", "deep", "--no-repo-config"], 1)["summary"]["total"],
        3
    );

    sandbox.write("../copy.yaml", "rules: [{ id: broken }]");
    let report = sandbox.report(&["--mode", "deep", "--fail-on", "never"], 3);
    assert_eq!(report["fixed"], json!([]));
}

#[test]
fn a_semgrep_that_cannot_run_is_a_gap_of_a_deep_scan_alone() {
    for (variable, value, why) in [
        ("GOOSY_SEMGREP", "no-such-program", "GOOSY_SEMGREP names"),
        ("GOOSY_SEMGREP", "false", "wrote no report"),
        (
            "GOOSY_SEMGREP_RULES",
            "no-such-rules",
            "GOOSY_SEMGREP_RULES",
        ),
    ] {
        let sandbox = project().with_env(variable, value);
        sandbox.report(&["--fail-on", "never"], 0);
        let report = sandbox.report(&["--mode", "deep", "--fail-on", "never"], 3);
        assert!(
            report["coverage"]["gaps"].to_string().contains(why),
            "{report}"
        );
        assert_eq!(report["summary"]["total"], 1);
    }
}

#[test]
#[cfg(unix)]
fn a_secret_that_only_the_platforms_semgrep_finds_is_neither_stored_nor_shown() {
    use std::os::unix::fs::PermissionsExt as _;

    let value = "opensesame";
    let result = |rule: &str, cwe: &str| {
        json!({ "check_id": rule, "path": "app.py",
            "start": { "line": 9, "col": 5 }, "end": { "line": 9, "col": 60 },
            "extra": { "message": format!("It has {value}"), "severity": "ERROR", "metadata": { "cwe": [cwe] } } })
    };
    let results = [result("password", "CWE-259"), result("odd", "CWE-703")];
    let report = json!({ "results": results, "errors": [], "paths": { "scanned": ["app.py"] } });
    // Like a rule that goes by a value's form, it does not know the masked one.
    let script = format!(
        "#!/bin/sh\nwhile [ \"$1\" != --output ]; do shift; done\n\
         grep -q {value} app.py && echo '{report}' > \"$2\"\n"
    );
    let sandbox = project();
    let program = sandbox.outside("semgrep");
    std::fs::write(&program, script).unwrap();
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    let sandbox = sandbox.with_env("GOOSY_SEMGREP", program);
    sandbox.write(
        "app.py",
        INJECTION.replace("'ping '", &format!("'{value}'")),
    );
    sandbox.report(&[], 1);

    let mut all = sandbox.run(&["scan", "--mode", "deep"]).exits(1).stdout;
    let report = sandbox.report(&["--mode", "deep"], 1);
    assert_eq!(
        each(&report["findings"], "/change"),
        ["unchanged"; 3],
        "{report}"
    );
    for id in each(&report["findings"], "/id") {
        all += &sandbox.run(&["findings", "show", id]).exits(0).stdout;
    }
    assert!(all.contains("It has XXXXXXXXXX"), "{all}");
    for bytes in crate::harness::files_in(&sandbox.outside("data")).into_values() {
        all += &String::from_utf8_lossy(&bytes);
    }
    assert!(!all.contains(value));
}

#[test]
#[ignore = "needs bandit"]
fn bandits_sarif_is_merged_and_its_quoted_password_is_dropped() {
    let sandbox = Sandbox::new();
    let more = "import hashlib\nhashlib.md5(data)\nassert data\ndoor(password='swordfish')\n";
    sandbox.write("app.py", INJECTION).write("more.py", more);
    let mut bandit = sandbox.program("bandit");
    Run::of(
        bandit
            .args(["-q", "-f", "sarif", "-o", "../r.sarif", "-r"])
            .arg(sandbox.root()),
    )
    .exits(1);
    assert!(
        String::from_utf8(sandbox.read("../r.sarif"))
            .unwrap()
            .contains("swordfish")
    );
    let report = sandbox.report(&["--import", "../r.sarif"], 1);
    let rule_of = |id: &str| {
        let findings = report["findings"].as_array().unwrap().iter();
        let mut with_it = findings.filter(|it| it.to_string().contains(&format!("\"{id}\"")));
        with_it.next().unwrap_or_else(|| panic!("{id}: {report}"))["rule_id"].clone()
    };
    let rules = ["B605", "B324", "B101", "B106"].map(rule_of);
    assert_eq!(
        rules,
        [
            "command-injection",
            "weak-hash",
            "other",
            "default-password"
        ]
    );
    assert_eq!(report["summary"]["total"], 4);
    assert!(!report.to_string().contains("swordfish"));
}
