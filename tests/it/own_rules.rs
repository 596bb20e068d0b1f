//! The rules that a workspace defines, and `rules check`.

use serde_json::json;

use crate::harness::{Sandbox, each};

const PATH: &str = ".goosy/models/acme.toml";

/// The code block of this language under "A rule of your own" in the manual.
fn documented(language: &str) -> &'static str {
    let page = include_str!("../../docs/use/models.md");
    let section = page.split_once("## A rule of your own").unwrap().1;
    let block = section.split_once(&format!("```{language}\n")).unwrap().1;
    block.split_once("```").unwrap().0
}

fn example() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(PATH, documented("toml"));
    sandbox.write("app.py", documented("python"));
    sandbox
}

#[test]
fn a_rule_has_its_own_words_in_every_report_and_list() {
    let sandbox = example();
    let report = sandbox.report(&[], 1);
    let findings = &report["findings"];
    assert_eq!(
        each(findings, "/rule_id"),
        ["acme-raw-query", "acme-no-audit"]
    );
    assert_eq!(each(findings, "/severity"), ["high", "low"]);
    assert_eq!(findings[0]["cwe"], json!([89]));
    assert_eq!(report["warnings"], json!([]));
    let id = findings[0]["id"].as_str().unwrap();
    for format in ["json", "text", "markdown", "sarif", "gitlab"] {
        let run = sandbox.run(&["scan", "--format", format]).exits(1);
        assert!(run.stdout.contains("acme-raw-query"), "{run}");
        assert!(run.stdout.contains("Bind the value"), "{run}");
    }
    let explained = sandbox.run(&["explain", id]).exits(0);
    assert!(explained.stdout.contains("Raw query"), "{explained}");
    assert!(!explained.stdout.contains("does not know"), "{explained}");

    let listed = sandbox.run(&["rules", "--category", "workspace", "--format", "json"]);
    let offered = (sandbox.host()).call("goosy_list_rules", json!({ "category": "workspace" }));
    for list in [listed.exits(0).json(), offered] {
        assert_eq!(
            each(&list["rules"], "/id"),
            ["acme-raw-query", "acme-no-audit"]
        );
    }

    sandbox.write(".goosy.toml", "disabled_rules = ['acme-raw-query']");
    let hidden = sandbox.report(&[], 0);
    assert_eq!(each(&hidden["findings"], "/rule_id"), ["acme-no-audit"]);
    assert_eq!(hidden["warnings"], json!([]));
}

#[test]
fn a_change_cannot_weaken_the_rule_that_it_breaks() {
    let sandbox = Sandbox::new();
    sandbox.write(PATH, documented("toml")).commit();
    sandbox.write("app.py", documented("python"));
    sandbox.write(PATH, documented("toml").replace("\"high\"", "\"low\""));
    let report = sandbox.report(&["--diff"], 1);
    assert_eq!(report["findings"][0]["severity"], "high");
}

#[test]
fn a_misspelt_name_in_any_kind_of_row_is_named() {
    let sandbox = Sandbox::new();
    let model = r##"language = "python"
source = [{ match = "acme.receive()", what = "a message" },
  { match = "#Job.body", what = "a job" },
  { match = "parameter.event", what = "an event" }]
entry = [{ match = "acme.subscribe", handler = "0", params = "#Job" }]
type = [{ match = "acme.connect()", is = "#Cursor" }]
sink = [{ match = "#Cursor.execute", rule = "sql-injection" },
  { match = "?.launch", rule = "command-injection" }]
sanitizer = [{ match = "project.tidy", clears = "sql" }]
guard = [{ match = "acme.is_known" }]
check = [{ match = "setting.UNSAFE", rule = "debug-enabled" }]
"##;
    let code = "import acme\nUNSAFE = 1\ndef tidy(a): return a\ndef on(event): return event\n\
        def work(job):\n    acme.connect().execute(tidy(job.body))\n    \
        if acme.is_known(job): other().launch(acme.receive())\nacme.subscribe(work)\n";
    sandbox.write("settings.py", code).write(PATH, model);
    sandbox.run(&["rules", "check"]).exits(0);
    let words = [
        "receive",
        "body",
        "parameter.event",
        "subscribe",
        "connect",
        "execute",
        "launch",
        "tidy",
        "is_known",
        "UNSAFE",
    ];
    for (word, line) in words.into_iter().zip(2..) {
        sandbox.write(PATH, model.replace(word, &format!("{word}x")));
        let run = sandbox
            .run(&["rules", "check", "--format", "json"])
            .exits(1);
        let rows = run.json()["unmatched"].as_array().unwrap().clone();
        assert!(rows.iter().any(|it| it["line"] == line), "{word}: {run}");
    }
    sandbox.write(PATH, model.replace("is_known", "{is_known,is_new}"));
    let partly = sandbox.run(&["rules", "check"]).exits(0);
    assert!(partly.stdout.contains("not by acme.is_new"), "{partly}");
}

#[test]
fn a_check_is_no_scan_and_repeats_itself() {
    let sandbox = example();
    sandbox.run(&["rules", "check"]).exits(0);
    assert_eq!(
        each(&sandbox.report(&[], 1)["findings"], "/change"),
        ["new", "new"]
    );
    sandbox.write("other.py", "").report(&[], 1);
    for _ in 0..2 {
        sandbox.run(&["rules", "check"]).exits(0);
    }
}

#[test]
fn an_invalid_file_is_named_with_its_line_and_cause() {
    let sandbox = example();
    for (from, to, cause) in [
        (
            "rule = \"acme-raw-query\"",
            "rule = \"acme-raw\"",
            "there is no rule `acme-raw`",
        ),
        (
            "id = \"acme-no-audit\"",
            "id = \"xss\"",
            "is a built-in rule",
        ),
        (
            "id = \"acme-no-audit\"",
            "id = \"acme-raw-query\"",
            "another rule with this id",
        ),
        ("id = \"acme-no-audit\"", "id = \"Acme\"", "small letter"),
        ("class = \"sql\"", "", "needs a `class`"),
        ("class = \"sql\"", "class = \"sequel\"", "sequel"),
        ("\"high\"", "\"grave\"", "grave"),
    ] {
        sandbox.write(PATH, documented("toml").replace(from, to));
        let run = sandbox.run(&["rules", "check"]).exits(2);
        assert!(run.stdout.contains("acme.toml: invalid: line "), "{run}");
        assert!(run.stdout.contains(cause), "{run}");
    }
    let none = Sandbox::new()
        .write("a.py", "")
        .run(&["rules", "check"])
        .exits(2);
    assert!(none.stderr.contains(".goosy/models"), "{none}");
}
