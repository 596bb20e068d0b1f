//! `routes` and `goosy_list_routes`, and the diff scan that stops a change which drops a check.

use serde_json::json;

use crate::harness::{INJECTION, Platform, Sandbox, each};

const APP: &str = "const express = require('express');
const orders = require('./orders');
const app = express();

function signedIn(req, res, next) {
  if (!req.session.user) return res.sendStatus(401);
  next();
}

app.get('/health', (req, res) => res.send('ok'));
app.use('/orders', signedIn, orders);
";
const ORDERS: &str = "const express = require('express');
const router = express.Router();
router.get('/recent', function recent(req, res) { res.json([]); });
module.exports = router;
";

fn shop(sandbox: Sandbox) -> Sandbox {
    sandbox
        .write("app.js", APP)
        .write("orders.js", ORDERS)
        .commit();
    sandbox
}

fn unguarded() -> String {
    APP.replace("signedIn, orders", "orders")
}

#[test]
fn routes_are_listed_alike_by_the_embedded_platform_and_a_teams() {
    let platform = Platform::start(&[]);
    let [own, teams] = [Sandbox::new(), platform.client()].map(|it| {
        shop(it)
            .run(&["routes", "--format", "json"])
            .exits(0)
            .json()
    });
    assert_eq!(own, teams);
    assert_eq!(own["total"], 2);
    assert_eq!(
        each(&own["routes"], "/route"),
        ["/health", "/orders/recent"]
    );
    assert_eq!(
        each(&own["routes"], "/authentication"),
        ["none", "required"]
    );
    let guarded = &own["routes"][1];
    assert_eq!(
        (&guarded["methods"], &guarded["line"]),
        (&json!(["GET"]), &json!(3))
    );
    assert_eq!(each(&guarded["checks"], "/path"), ["app.js"]);
}

#[test]
fn the_table_is_narrowed_shows_no_control_character_and_names_its_gaps() {
    let sandbox = shop(Sandbox::new());
    let table = sandbox.run(&["routes", "orders.js"]).exits(0).stdout;
    let row = Vec::from_iter(table.lines().nth(1).unwrap().split_whitespace());
    assert_eq!(
        row[..6],
        ["GET", "/orders/recent", "required", "-", "-", "orders.js:3"]
    );
    assert!(table.ends_with("1 route: 1 with a sign-in, 0 without, 0 unknown\n"));

    sandbox.write("app.js", APP.replace("/health", "/a\u{202e}b"));
    sandbox.write("bad.py", "def (");
    let table = sandbox
        .run(&["routes", "app.js", "--authentication", "none"])
        .exits(3)
        .stdout;
    assert!(
        table.contains("/a\u{fffd}b") && table.contains("gap: bad.py"),
        "{table}"
    );
    assert!(table.contains("incomplete, with 1 gap"), "{table}");
    sandbox.run(&["routes", "--allow-incomplete"]).exits(0);
    let reply = sandbox.host().finish("goosy_list_routes", json!({}));
    assert!(reply["incomplete"].is_string() && reply["gaps"][0]["path"] == "bad.py");
}

#[test]
fn listing_routes_leaves_new_and_fixed_to_the_next_scan() {
    let sandbox = Sandbox::new();
    let id = sandbox.finding_in(INJECTION);
    sandbox.write("app.py", "x = 1\n").run(&["routes"]).exits(0);
    assert!(sandbox.run(&["findings", "list"]).stdout.contains(&id));
    assert_eq!(each(&sandbox.report(&[], 0)["fixed"], "/id"), [id]);
}

#[test]
fn the_tool_pages_through_one_scan() {
    let sandbox = shop(Sandbox::new());
    let more = (0..150).map(|n| format!("app.get('/page/{n}', (req, res) => res.send('ok'));\n"));
    sandbox.write("app.js", APP.to_owned() + &String::from_iter(more));
    let (mut host, tool) = (sandbox.host(), "goosy_list_routes");
    let mut page = host.finish(tool, json!({ "authentication": "none" }));
    let other = json!({ "cursor": page["next_cursor"], "authentication": "required" });
    host.fails(tool, other, "INVALID_ARGUMENT");
    host.fails(tool, json!({ "path": ".." }), "PATH_OUTSIDE_WORKSPACE");
    sandbox.write("app.js", APP);
    let mut seen = std::collections::BTreeSet::new();
    loop {
        assert_eq!(page["total"], 151);
        let routes = each(&page["routes"], "/route");
        assert!(routes.into_iter().all(|it| seen.insert(it.to_owned())));
        if page["next_cursor"].is_null() {
            break;
        }
        page = host.call(tool, json!({ "cursor": page["next_cursor"] }));
    }
    assert_eq!(seen.len(), 151);
    assert_eq!(host.finish(tool, json!({}))["total"], 2);
}

#[test]
fn a_check_dropped_in_another_file_fails_every_kind_of_diff() {
    let sandbox = shop(Sandbox::new());
    sandbox.report(&[], 0);
    sandbox
        .write("app.js", APP.replace("signedIn", "member"))
        .report(&["--diff"], 0);

    let told = crate::hooks::write(&sandbox, "app.js", &unguarded());
    assert!(
        told.contains("removes a route's sign-in at orders.js:3"),
        "{told}"
    );
    let report = sandbox.report(&["--diff"], 1);
    assert_eq!(
        each(&report["findings"], "/rule_id"),
        ["authentication-removed"]
    );
    let ids = each(&report["findings"], "/id");
    let sarif = sandbox
        .run(&["scan", "--diff", "--format", "sarif"])
        .exits(1)
        .json();
    assert_eq!(
        each(&sarif["runs"][0]["results"], "/ruleId"),
        ["authentication-removed"]
    );
    let mut host = sandbox.host();
    let scan = host.call("goosy_scan_local", json!({ "scope": "diff" }));
    let scan = host.await_scan(scan);
    assert_eq!(each(&scan["findings"], "/id"), ids);
    assert_eq!(scan["gate"]["fails"], true);

    sandbox.git(&["add", "-A"]);
    assert_eq!(
        each(&sandbox.report(&["--staged"], 1)["findings"], "/id"),
        ids
    );
    sandbox.run(&["hook", "git"]).exits(1);
    let report = sandbox.commit().report(&["--base", "HEAD~"], 1);
    assert_eq!(each(&report["findings"], "/id"), ids);
    assert_eq!(
        sandbox.report(&["--fail-on", "never"], 0)["fixed"],
        json!([])
    );
    let shown = sandbox.run(&["findings", "show", ids[0], "--format", "json"]);
    assert_eq!(shown.exits(0).json()["status"], "new");
}

#[test]
fn a_dropped_check_is_explained_and_dismissed_but_not_excused_by_its_change() {
    let sandbox = shop(Sandbox::new());
    sandbox.write("app.js", unguarded());
    sandbox.write(
        ".goosy.toml",
        "disabled_rules = ['authentication-removed']\n",
    );
    let report = sandbox.report(&["--diff"], 1);
    assert_eq!(report["findings"][0]["newly_suppressed"], true);
    let id = report["findings"][0]["id"].as_str().unwrap();
    let explained = sandbox.run(&["explain", id]).exits(0).stdout;
    assert!(
        explained.contains("/orders/recent") && explained.contains("middleware"),
        "{explained}"
    );
    let fix = sandbox
        .run(&["fix", id, "--format", "json"])
        .exits(0)
        .json();
    assert!(
        fix["guidance"]
            .as_str()
            .unwrap()
            .contains("Put the check back")
    );
    let dismissal = [
        "findings",
        "update",
        id,
        "--status",
        "suppressed",
        "--reason",
        "Public now",
    ];
    sandbox.run(&dismissal).exits(0);
    assert_eq!(
        sandbox.report(&["--diff"], 0)["findings"][0]["status"],
        "suppressed"
    );
}

#[test]
fn a_flaw_that_needs_no_sign_in_says_so_and_comes_first() {
    let sandbox = shop(Sandbox::new());
    let run = "(req, res) => require('child_process').exec('ping ' + req.query.host)";
    let routes = format!("app.get('/a', signedIn, {run});\napp.get('/b', {run});\n");
    sandbox.write("app.js", APP.to_owned() + &routes);
    let report = sandbox.report(&[], 1);
    let findings = report["findings"].as_array().unwrap().iter();
    let injections = Vec::from_iter(findings.filter(|it| it["rule_id"] == "command-injection"));
    let marks = Vec::from_iter(
        injections
            .iter()
            .map(|it| json!([it["line"], it["unauthenticated"]])),
    );
    assert_eq!(marks, [json!([13, true]), json!([12, null])]);
    assert!(
        sandbox
            .run(&["scan"])
            .stdout
            .contains("reachable with no sign-in")
    );
    let scan = sandbox.host().scan();
    assert!(
        scan["findings"]
            .to_string()
            .contains("\"unauthenticated\":true")
    );
}
