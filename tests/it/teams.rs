//! Deleting a project, and a team's limits, as a client meets them.

use std::sync::atomic::{AtomicUsize, Ordering};

use wiremock::ResponseTemplate;

use crate::harness::{INJECTION, Platform, Sandbox, each};

#[test]
fn a_project_is_deleted_only_when_that_is_confirmed() {
    let sandbox = Sandbox::new().with_env("GOOSY_PROJECT", "acme/shop");
    let id = sandbox.finding_in(INJECTION);
    let listed = sandbox.run(&["projects", "list"]).exits(0).stdout;
    assert!(
        listed.contains("1  acme/shop  (this workspace)"),
        "{listed}"
    );
    let asked = sandbox.run(&["projects", "delete"]).exits(2);
    assert!(asked.stderr.contains("--yes"), "{asked}");
    sandbox.run(&["findings", "show", &id]).exits(0);

    let deleted = sandbox.run(&["projects", "delete", "--yes"]).exits(0);
    assert_eq!(deleted.stdout, "Deleted acme/shop, with 1 scan.\n");
    sandbox.run(&["findings", "show", &id]).exits(2);
    let again = sandbox.run(&["projects", "delete", "acme/shop", "--yes"]);
    assert!(again.exits(2).stderr.contains("NOT_FOUND"));
}

#[test]
fn a_full_store_is_named_at_once_and_freed_by_one_who_may_decide() {
    let platform = Platform::start(&["--team-storage-bytes", "20000"]);
    let large = |name: &str| format!("{name} = 1\n").repeat(2000);
    let first = platform.client().with_env("GOOSY_PROJECT", "first");
    first.write("a.py", large("x")).finding_in(INJECTION);
    let second = platform.client();
    let refused = second.write("a.py", large("y")).run(&["scan"]).exits(2);
    for part in ["RATE_LIMITED", "projects delete", "3600 s"] {
        assert!(refused.stderr.contains(part), "{refused}");
    }
    let delete = ["projects", "delete", "first", "--yes"];
    assert!(
        first
            .run(&delete)
            .exits(2)
            .stderr
            .contains("findings:write")
    );
    let token = platform.new_token("scan:write,findings:write");
    first.with_env("GOOSY_TOKEN", token).run(&delete).exits(0);
    second.run(&["scan"]).exits(0);
    let listed = second.run(&["projects", "list", "--format", "json"]).json();
    assert_eq!(each(&listed["projects"], "/name").len(), 1);
}

#[test]
fn a_scan_waits_for_its_teams_turn_and_outlasts_an_outage() {
    let platform = Platform::start(&[]);
    let (plans, polls) = (AtomicUsize::new(0), AtomicUsize::new(0));
    // Each fails more often than one request is tried.
    let is_early = |count: &AtomicUsize| count.fetch_add(1, Ordering::Relaxed) < 4;
    let proxy = platform.behind(move |request, pass| match request.url.path() {
        "/api/v1/scans/plan" if is_early(&plans) => {
            ResponseTemplate::new(429).set_body_json(serde_json::json!({ "error": {
                "code": "RATE_LIMITED", "message": "", "retryable": true, "retry_after_seconds": 1,
            } }))
        }
        _ if request.url.query() == Some("wait=1") && is_early(&polls) => {
            ResponseTemplate::new(503)
        }
        _ => pass(),
    });
    platform.client_at(&proxy.base).finding_in(INJECTION);
    assert_eq!(proxy.requests("/plan").len(), 5);
    assert_eq!(proxy.requests("/local").len(), 1);
}

#[test]
fn a_file_that_goes_between_the_plan_and_the_upload_is_sent_after_all() {
    let platform = Platform::start(&[]);
    let plans = AtomicUsize::new(0);
    let proxy = platform.behind(move |request, pass| {
        let is_plan = request.url.path().ends_with("/plan");
        match is_plan && plans.fetch_add(1, Ordering::Relaxed) == 0 {
            true => ResponseTemplate::new(200).set_body_string(r#"{"needed": []}"#),
            false => pass(),
        }
    });
    platform.client_at(&proxy.base).finding_in(INJECTION);
    assert_eq!(proxy.requests("/local").len(), 2);
}
