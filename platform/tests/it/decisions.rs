//! A decision covers what its author saw, and nothing that came later.

use goosy_protocol::Status::{self, FalsePositive, New, Suppressed};
use goosy_protocol::{Finding, SecretRecord};

use crate::harness::{Client, Home, INJECTION, Project};

/// As the released version stored it, with nothing of what was seen.
const FORGET: &str = "UPDATE decisions SET seen = NULL";
const VALIDATOR: &str = "\
import re

HOST = re.compile('[a-z.]+')

def note(text):
    print(text)

def audit(host):
    if not looks_right(host):
        note('odd')

def looks_right(host):
    return HOST.fullmatch(host)
";

async fn scan(client: &Client, project: &Project) -> Vec<Finding> {
    let mut findings = client.findings(&client.scan(project).await).await;
    findings.sort_by_key(|it| it.line);
    findings
}

/// Gives the first finding of `before` this `status`. `after` must then have the `expected` ones,
/// twice over, whether or not the decision is older than the record of what was seen.
async fn check(before: &Project, status: Status, after: &Project, expected: &[Status]) {
    for is_released in [false, true] {
        let home = Home::new();
        let (_platform, client) = home.open().await;
        let id = scan(&client, before).await.remove(0).id;
        let reply = client.set_status(&id, status.as_str(), "checked").await;
        assert_eq!(reply.status, 200);
        if is_released {
            home.sql(FORGET).await;
        }
        for _ in 0..2 {
            let findings = scan(&client, after).await;
            let statuses = Vec::from_iter(findings.iter().map(|it| it.status));
            assert_eq!(statuses, expected, "{is_released}: {findings:#?}");
        }
    }
}

fn app(text: &str) -> Project {
    Project::of(&[("a.py", text)])
}

fn leaking(digest: &str) -> Project {
    let record = serde_json::json!({ "rule_id": "hardcoded-token", "path": ".env", "line": 1,
        "end_line": 1, "column": 1, "end_column": 9, "name": "KEY", "digest": digest });
    let record: SecretRecord = serde_json::from_value(record).unwrap();
    Project::of(&[]).but(|manifest| manifest.secrets.push(record))
}

#[tokio::test(flavor = "multi_thread")]
async fn an_accepted_secret_does_not_excuse_its_replacement() {
    for (digest, expected) in [("k1:a", Suppressed), ("k2:b", Suppressed), ("k1:b", New)] {
        check(&leaking("k1:a"), Suppressed, &leaking(digest), &[expected]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_accepted_risk_survives_moves_but_not_a_new_route() {
    let moved = format!("import sys\n\n{}", INJECTION.replace('\'', "\""));
    let moved = Project::of(&[("b.py", &moved)]);
    check(&app(INJECTION), Suppressed, &moved, &[Suppressed]).await;
    let shared = "    run(host)\n\ndef run(host):\n    command =";
    let one = INJECTION.replace("    command =", shared);
    for source in ["request.args['host']", "request.form['other']"] {
        let route = format!("{one}\n@app.route('/b')\ndef b():\n    run({source})\n");
        check(&app(&one), Suppressed, &app(&route), &[New]).await;
        check(&app(&route), Suppressed, &app(&one), &[Suppressed]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_twin_does_not_inherit_the_excuse_of_the_sink_that_was_deleted() {
    let sink = "    os.system(command)\n";
    let twins = app(&INJECTION.replace(sink, &sink.repeat(2)));
    let other = format!("    command = request.form['other']\n{sink}");
    let unlike = app(&INJECTION.replace(sink, &format!("{sink}{other}")));
    let left = app(&INJECTION.replace(sink, &other));
    for status in [Suppressed, FalsePositive] {
        check(&twins, status, &twins, &[status, New]).await;
        check(&twins, status, &app(INJECTION), &[New]).await;
        check(&unlike, status, &left, &[New]).await;
        check(&unlike, status, &app(INJECTION), &[status]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_false_positive_ends_with_its_validator_in_another_file() {
    let with = |module: &str, validator: &str| {
        let code = INJECTION.replace("    command =", "    audit(host)\n    command =");
        let code = format!("from {module} import audit\n{code}");
        Project::of(&[("a.py", &code), (&format!("{module}.py"), validator)])
    };
    let body = "if not looks_right(host):\n        note('odd')";
    let reformatted = VALIDATOR.replace("    ", "\t").replace('\'', "\"");
    for (module, validator, expected) in [
        ("rules", VALIDATOR.replace(body, "pass"), New),
        ("rules", VALIDATOR.replace("fullmatch", "search"), New),
        ("rules", VALIDATOR.replace("[a-z.]+", ".*"), New),
        ("rules", format!("{VALIDATOR}def audit(h):\n  pass\n"), New),
        ("moved", VALIDATOR.replace(body, "pass"), New),
        ("moved", VALIDATOR.to_owned(), FalsePositive),
        (
            "rules",
            format!("# Why\n{reformatted}\ndef other():\n\tpass\n"),
            FalsePositive,
        ),
    ] {
        let (before, after) = (with("rules", VALIDATOR), with(module, &validator));
        check(&before, FalsePositive, &after, &[expected]).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_false_positive_ends_when_a_name_comes_to_mean_another_function() {
    let with = |head: &str, call: &str| {
        let code = INJECTION.replace("    command =", &format!("    {call}(host)\n    command ="));
        let (code, lax) = (format!("{head}\n{code}"), "def audit(host):\n    pass\n");
        Project::of(&[("a.py", &code), ("rules.py", VALIDATOR), ("lax.py", lax)])
    };
    let (strict, shadowed) = (
        "from rules import audit",
        format!("{VALIDATOR}from acme import audit"),
    );
    for (before, after, call, expected) in [
        (strict, "from lax import audit", "audit", New),
        (strict, "from rules import note as audit", "audit", New),
        (VALIDATOR, &shadowed, "audit", New),
        ("import rules", "import lax as rules", "rules.audit", New),
        ("from acme import vet", "from other import vet", "vet", New),
        ("", "from acme import ascii", "ascii", New),
        (
            strict,
            "import sys\nfrom rules import (\n    note,\n    audit,\n)",
            "audit",
            FalsePositive,
        ),
    ] {
        check(
            &with(before, call),
            FalsePositive,
            &with(after, call),
            &[expected],
        )
        .await;
    }
}

/// As after an upgrade whose engine draws the same flow with other steps.
#[tokio::test(flavor = "multi_thread")]
async fn a_released_false_positive_holds_for_the_same_code_under_another_trace() {
    let edited = INJECTION.replace("'ping '", "'ping -c1 '");
    for (code, expected) in [(INJECTION, FalsePositive), (&edited, New)] {
        let home = Home::new();
        let (_platform, client) = home.open().await;
        let id = scan(&client, &app(INJECTION)).await.remove(0).id;
        client.set_status(&id, "false_positive", "checked").await;
        home.sql(&format!("{FORGET}, traces = 'other/'")).await;
        for _ in 0..2 {
            assert_eq!(scan(&client, &app(code)).await[0].status, expected);
        }
    }
}
