//! What an operator can see: request ids, metrics and the audit log.

use serde_json::Value;

use crate::harness::{Client, Home, PASSWORD, Project, Server, Visitor, eventually};

#[tokio::test(flavor = "multi_thread")]
async fn a_request_has_one_id_in_its_reply_and_the_log() {
    let home = Home::new();
    let server = Server::start(&home, &[]).await;
    let id_for = async |given: &str, path| {
        let reply = server.client().with("x-request-id", given).get(path).await;
        reply.header("x-request-id").to_owned()
    };
    assert_eq!(id_for("from-a-proxy-1", "/healthz").await, "from-a-proxy-1");
    let mut ids = Vec::new();
    for (odd, path) in [
        ("", "/nothing"),
        ("a} b=c", "/tokens"),
        (&"a".repeat(65), "/api/v1/rules"),
    ] {
        let id = id_for(odd, path).await;
        assert!(id.len() == 24 && !ids.contains(&id), "{id}");
        let line = format!("request{{id={id}}}: request=\"GET {path}\"");
        assert!(server.log().contains(&line), "{}", server.log());
        ids.push(id);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn metrics_count_routes_scans_and_the_queue_on_their_own_port() {
    let home = Home::new();
    let token = home.member("ann", "acme");
    let flags = |workers| ["--metrics-listen", "127.0.0.1:0", "--workers", workers];
    let scrape = async |server: &Server| {
        let log = server.log();
        let address = log.split_once("metrics are at ").unwrap().1;
        let monitor = Client::http(address.split_once("/metrics").unwrap().0);
        monitor.get("/metrics").await.text
    };
    let api = Server::start(&home, &flags("0")).await;
    let client = api.client().with_token(&token);
    let scan = client.start(&Project::leaking(&["a.py"])).await;
    client.status(&scan, 0).await;
    assert_eq!(client.get("/metrics").await.status, 404);
    let text = scrape(&api).await;
    for line in [
        r#"goosy_http_requests_total{method="GET",route="/api/v1/scans/{id}",status="200"} 1"#,
        r#"goosy_http_requests_total{method="GET",route="none",status="404"} 1"#,
        r#"goosy_http_request_duration_seconds_count{route="/api/v1/scans/local"} 1"#,
        "goosy_scans_queued 1",
        "goosy_database_up 1",
    ] {
        assert!(text.lines().any(|it| it == line), "{line}\n{text}");
    }
    assert!(!text.contains(scan.scan_id.as_str()) && !text.contains("acme"));

    let worker = Server::start(&home, &flags("1")).await;
    let ran = r#"goosy_scan_runs_total{end="completed"} 1"#;
    eventually("the scan is counted", async || {
        scrape(&worker).await.contains(ran)
    })
    .await;
    assert!(scrape(&api).await.contains("goosy_scans_queued 0"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_audit_log_says_who_did_what_and_outlasts_the_project() {
    let home = Home::new();
    home.member("eve", "rival");
    home.output("user add ann --team acme");
    let token = home.token("ann", "scan:read,scan:write,findings:write");
    let server = Server::start(&home, &[]).await;
    let client = server
        .client()
        .with_token(&token)
        .with("x-request-id", "r-1");
    let name = "shop\n2031-01-01 \x1b[2J";
    let project = Project::leaking(&["a.py"]).but(|manifest| manifest.project = name.into());
    let scan = client.scan(&project).await;
    let id = client.findings(&scan).await.remove(0).id;
    client.set_status(&id, "suppressed", "a test's key").await;
    client.delete_project(name).await;
    let mut visitor = Visitor::new(server.client());
    visitor.sign_in(PASSWORD, PASSWORD).await;
    visitor.sign_in("ann", "not the password").await;
    visitor.sign_in("ann", PASSWORD).await;
    visitor.get("/tokens").await;
    visitor.post("/sign-out", &[]).await;
    home.output("user disable ann");

    let entries = home.output("audit --team acme --format json");
    let entries: Vec<Value> = serde_json::from_str(&entries).unwrap();
    let field =
        |name: &str| Vec::from_iter(entries.iter().map(|it| it[name].as_str().unwrap_or("-")));
    assert_eq!(
        field("action").join(" "),
        "user.add token.create scan.start finding.status project.delete session.refuse session.start session.end user.disable"
    );
    assert_eq!(field("user"), ["ann"; 9]);
    assert_eq!(field("request_id")[..5], ["-", "-", "r-1", "r-1", "r-1"]);
    assert_eq!(field("detail")[3], format!("{id} from new to suppressed"));
    assert_eq!(field("detail")[6], field("detail")[7]);
    let table = home.output("audit --since 1h");
    assert_eq!(table.lines().count(), 1 + 9 + 3, "{table}");
    assert!(!table.contains('\x1b') && !table.contains(&token) && !table.contains(PASSWORD));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_session_and_its_entry_are_stored_together_or_not_at_all() {
    let home = Home::new();
    home.member("ann", "acme");
    let server = Server::start(&home, &[]).await;
    let mut ann = Visitor::signed_in(server.client(), "ann").await;
    home.sql("ALTER TABLE audit_entries RENAME TO hidden").await;
    assert_eq!(ann.post("/sign-out", &[]).await.status, 503);
    home.sql("ALTER TABLE hidden RENAME TO audit_entries").await;
    assert!(ann.is_signed_in().await);

    home.sql("CREATE UNIQUE INDEX one_session ON tokens (kind)")
        .await;
    let second = Visitor::new(server.client()).sign_in("ann", PASSWORD).await;
    assert_eq!(second.status, 503);
    assert_eq!(
        home.count("audit_entries WHERE action = 'session.start'")
            .await,
        1
    );
}
