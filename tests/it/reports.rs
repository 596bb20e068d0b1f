//! The formats of a report.

use serde_json::{Value, json};

use crate::harness::{INJECTION, Run, Sandbox, each, secret};

/// A flow across two files, a secret in a withheld file, an awkward name and a gap.
fn project() -> Sandbox {
    let sandbox = Sandbox::new().with_env("GOOSY_PROJECT", "shop");
    let view = INJECTION.replace("import os", "import tools");
    sandbox.write("app.py", view.replace("os.system", "tools.run"));
    let tools = "import os\n\ndef run(line):\n    os.system(line)\n";
    sandbox.write("tools.py", tools);
    sandbox.write("a [b] é/.env", format!("TOKEN={}\n", secret(1)));
    sandbox.write("damaged.py", "x = 1\0");
    sandbox
}

fn report(sandbox: &Sandbox, format: &str) -> Run {
    sandbox.run(&["scan", "--format", format]).exits(1)
}

#[test]
fn text_shows_the_trace_on_the_code_of_each_file() {
    let run = report(&project(), "text");
    for part in [
        "critical[command-injection]",
        "--> app.py:10:5",
        "4 |     os.system(line)\n",
        "::: tools.py:3:",
        "8 |     host = request.args['host']\n",
        "- 1. ",
        "= help: ",
        "--> a [b] é/.env:1:7",
        "gap: damaged.py",
        "2 findings: ",
        "; incomplete, with 1 gap",
        "Left out: 1 credential file",
        "Failing: 2 findings",
    ] {
        assert!(run.stdout.contains(part), "no {part:?} in {run}");
    }
    assert_eq!(run.stderr, "");
}

#[test]
fn colour_is_for_those_who_want_it() {
    let sandbox = project();
    let is_coloured = |env: &[(&str, &str)]| {
        let run = Run::of(sandbox.command(&["scan"]).envs(env.iter().copied()));
        run.exits(1).stdout.contains('\x1b')
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[cfg(unix)]
#[test]
fn scanned_text_cannot_drive_a_terminal_a_runner_or_a_page() {
    let sandbox = Sandbox::new();
    let code = INJECTION.replace("(command)", "(command + '\x1b]0;x\x07 \u{202e} ```')");
    sandbox.write("a\n::error::<img src=x>\x1b[2J.py", code);
    for format in ["text", "json", "sarif", "markdown", "gitlab"] {
        let mut command = sandbox.command(&["scan", "--format", format]);
        let text = Run::of(command.env("CLICOLOR_FORCE", "1")).exits(1).stdout;
        for raw in ["\x1b]", "\x1b[2J", "\x07", "\u{202e}", "\n::error"] {
            assert!(!text.contains(raw), "{raw:?} in {text}");
        }
    }
}

#[test]
fn json_has_the_whole_scan() {
    let sandbox = project();
    let scan = report(&sandbox, "json").json();
    let flaw = scan["findings"].as_array().unwrap().iter();
    let flaw = flaw.clone().find(|it| it["kind"] == "code").unwrap();
    let trace = flaw["trace"].as_array().unwrap();
    for (actual, expected) in [
        (&scan["version"], json!(1)),
        (&scan["root"], json!(sandbox.root())),
        (&scan["state"], json!("completed")),
        (&scan["outcome"], json!("findings")),
        (&scan["summary"]["new"], json!(2)),
        (&scan["coverage"]["gaps"][0]["path"], json!("damaged.py")),
        (&scan["coverage"]["excluded"]["credential_file"], json!(1)),
        (&flaw["path"], json!("app.py")),
        (&trace[0]["path"], json!("app.py")),
        (&trace.last().unwrap()["line"], json!(4)),
    ] {
        assert_eq!(*actual, expected, "{scan}");
    }
}

#[test]
fn markdown_has_each_finding_and_gap() {
    let run = report(&project(), "markdown");
    for part in ["`tools.py:4`", "tools.run(command)", "damaged.py", "CWE-78"] {
        assert!(run.stdout.contains(part), "no {part:?} in {run}");
    }
}

#[test]
fn sarif_is_what_code_scanning_accepts() {
    let log = report(&project(), "sarif").json();
    let run = &log["runs"][0];
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    let place = |at: &Value| {
        let at = &at["physicalLocation"];
        let uri = at["artifactLocation"]["uri"].as_str().unwrap();
        format!("{uri}:{}", at["region"]["startLine"])
    };
    let mut places = Vec::new();
    for result in run["results"].as_array().unwrap() {
        let rule = rules
            .iter()
            .find(|it| it["id"] == result["ruleId"])
            .unwrap();
        for part in ["shortDescription", "fullDescription", "help"] {
            assert_ne!(rule[part]["text"].as_str().unwrap(), "");
        }
        let score = rule["properties"]["security-severity"].as_str().unwrap();
        assert!(score.parse::<f32>().unwrap() >= 7.0);
        let fingerprints = result["partialFingerprints"].as_object().unwrap();
        assert_eq!(Vec::from_iter(fingerprints.keys()), ["goosyFindingId/v1"]);
        places.push(place(&result["locations"][0]));
        if result["ruleId"] == "command-injection" {
            let steps = &result["codeFlows"][0]["threadFlows"][0]["locations"];
            assert_eq!(place(&steps[0]["location"]), "app.py:8");
        }
    }
    places.sort();
    assert_eq!(places, ["a%20%5Bb%5D%20%C3%A9/.env:1", "app.py:10"]);
    assert_eq!(run["invocations"][0]["executionSuccessful"], false);
}

#[test]
fn a_dismissed_finding_is_left_out_so_that_its_alert_closes() {
    let sandbox = Sandbox::new();
    let id = sandbox.finding_in(INJECTION);
    let dismiss = ["--status", "false_positive", "--reason", "an admin's tool"];
    sandbox
        .run(&[&["findings", "update", &id], &dismiss[..]].concat())
        .exits(0);
    let report = |format| sandbox.run(&["scan", "--format", format]).exits(0);
    let sarif = report("sarif");
    assert_eq!(sarif.json()["runs"][0]["results"], json!([]));
    assert!(sarif.stdout.contains("Not listed: 1 dismissed finding"));
    assert_eq!(report("gitlab").json(), json!([]));
}

#[test]
fn each_way_of_narrowing_a_scan_has_its_own_category() {
    let sandbox = Sandbox::new();
    sandbox.write("api/app.py", "safe = True\n").commit();
    sandbox
        .run(&["scan", "--format", "json", "-o", "../base.json"])
        .exits(0);
    for (args, category) in [
        (&[][..], None),
        (&[".", "--root", ".", "--mode", "deep"], None),
        (&["--diff"], Some("goosy/diff/")),
        (&["--baseline", "../base.json"], Some("goosy/diff/")),
        (
            &["--kinds", "secret,code"],
            Some("goosy/kinds:code,secret/"),
        ),
        (&["api"], Some("goosy/path:api/")),
        (&["--root", "api"], Some("goosy/path:api/")),
        (
            &["--staged", "api/app.py"],
            Some("goosy/diff/path:api/app.py/"),
        ),
    ] {
        let run = sandbox.run(&[&["scan", "--format", "sarif"], args].concat());
        let log = run.exits(0).json();
        assert_eq!(
            log["runs"][0]["automationDetails"]["id"].as_str(),
            category,
            "{args:?}"
        );
    }
}

#[test]
fn gitlab_gets_findings_and_gaps_by_their_paths_in_the_checkout() {
    let sandbox = project();
    let issues = report(&sandbox, "gitlab").json();
    let flaw = &report(&sandbox, "json").json()["findings"];
    let flaw = flaw
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["kind"] == "code")
        .unwrap();
    let id = flaw["id"].as_str().unwrap();
    let expected = json!({
        "description": format!("{} ({id})", flaw["message"].as_str().unwrap()),
        "check_name": "command-injection", "fingerprint": id, "severity": "blocker",
        "location": { "path": "app.py", "lines": { "begin": 10 } },
    });
    assert!(issues.as_array().unwrap().contains(&expected), "{issues}");
    assert!(each(&issues, "/location/path").contains(&"a [b] é/.env"));
    assert_eq!(issues[2]["check_name"], "not-analysed");
    assert_eq!(issues[2]["location"]["path"], "damaged.py");

    sandbox.write("api/app.py", INJECTION).commit();
    let below = sandbox.run(&["scan", "--root", "api", "--format", "gitlab"]);
    assert_eq!(
        each(&below.exits(1).json(), "/location/path"),
        ["api/app.py"]
    );
}

#[test]
#[ignore = "needs check-jsonschema, and the SARIF schema in SARIF_SCHEMA"]
fn sarif_validates_against_the_official_schema() {
    let schema = std::env::var("SARIF_SCHEMA").unwrap();
    let validate = |sandbox: &Sandbox, log: &str| {
        let file = sandbox.outside("log.json");
        std::fs::write(&file, log).unwrap();
        let mut check = sandbox.program("check-jsonschema");
        // One of the schema's own patterns is not valid in JavaScript's Unicode mode.
        check.args(["--regex-variant", "nonunicode"]);
        Run::of(check.args(["--schemafile", &schema]).arg(file))
    };
    let sandbox = project();
    let log = report(&sandbox, "sarif").stdout;
    validate(&sandbox, &log).exits(0);
    let spoilt = validate(&sandbox, &log.replace("\"error\"", "\"fatal\"")).exits(1);
    assert!(spoilt.stdout.contains("'fatal' is not one of"), "{spoilt}");

    let clean = Sandbox::new();
    clean.write("app.py", "safe = True\n");
    let log = clean
        .run(&["scan", "app.py", "--format", "sarif"])
        .exits(0)
        .stdout;
    validate(&clean, &log).exits(0);
}
