//! The `dashboard` command. The pages themselves are tested with the platform.

use serde_json::json;

use crate::harness::{Dashboard, Endpoint, INJECTION, Platform, Run, Sandbox, said, visit};

#[test]
fn the_embedded_dashboard_opens_at_this_project_for_one_browser_until_it_is_stopped() {
    let reason = "<script>alert(1)</script>";
    let opinion = json!({ "verdict": "real", "severity": "high", "confidence": 0.9, "reason": reason, "fix": "" });
    let endpoint = Endpoint::always(said(opinion));
    let sandbox = endpoint.client();
    let origin = "https://ci:placeholder@git.example/acme/webshop.git";
    sandbox.commit().git(&["remote", "add", "origin", origin]);
    let id = sandbox.finding_in(INJECTION);
    sandbox.triage(&id, "cheap", &[]);

    let mut dashboard = Dashboard::start(&sandbox);
    let base = dashboard.base().to_owned();
    let (origin, prefix) = base.split_at(base.rfind('/').unwrap());
    assert!(origin.starts_with("http://127.0.0.1:") && prefix.len() > 20);
    let entry = visit(&dashboard.link, "");
    let header = |name| entry.headers()[name].to_str().unwrap();
    assert_eq!(
        header("location"),
        format!("{prefix}/projects/1?branch=main")
    );
    assert!(header("set-cookie").contains(&format!("HttpOnly; SameSite=Lax; Path={prefix};")));
    assert_eq!(visit(&dashboard.link, "").status(), 403);
    assert_eq!(visit(&format!("{base}/projects"), "").status(), 403);

    dashboard.press_enter();
    let cookie = dashboard.enter();
    let page = |path: &str| visit(&format!("{base}{path}"), &cookie);
    assert!(page("/projects").body().contains(">webshop</a>"));
    let finding = page(&format!("/projects/1/findings/{id}")).into_body();
    assert!(finding.contains("&#60;script&#62;alert(1)") && finding.contains("<textarea"));
    assert!(page("/spend").body().contains("30 days<b>$0.0012"));
    assert_eq!(page("/tokens").status(), 404);
    assert_eq!(visit(&format!("{origin}/api/v1/rules"), "").status(), 404);

    let port = origin.rsplit(':').next().unwrap();
    let taken = sandbox.run(&["dashboard", "--port", port]).exits(2);
    assert!(taken.stderr.contains("cannot listen on port"), "{taken}");
    let stop = format!("kill {}", dashboard.process.id());
    Run::of(sandbox.program("sh").args(["-c", &stop])).exits(0);
    assert!(dashboard.process.wait().unwrap().success());
    let next = Dashboard::start(&sandbox);
    let stale = visit(&format!("{}/projects", next.base()), &cookie);
    assert_eq!(stale.status(), 403);
    assert_eq!(next.base(), base);
    assert!(stale.body().contains("Press Enter"));
    let lost = visit(origin, "");
    assert!(lost.body().contains("Press Enter") && !lost.body().contains(prefix));
    assert!(!Dashboard::start(&sandbox).base().ends_with(prefix));
}

#[test]
fn with_a_teams_platform_it_prints_a_link_there_and_ends() {
    let platform = Platform::start(&[]);
    let sandbox = platform.client();
    sandbox.finding_in(INJECTION);
    let printed = sandbox.run(&["dashboard"]).exits(0).stdout;
    let link = printed.lines().last().unwrap();
    assert!(link.starts_with(&platform.base) && !link.contains(&platform.token));
    assert_eq!(visit(link, "").headers()["location"], "/projects/1");
    Sandbox::new().run(&["dashboard", "missing"]).exits(2);
}
