//! A team's limits. Each holds across servers, says when to come back, and spares other teams.

use std::time::Duration;

use goosy_platform::{Deployment, Platform, Quotas};
use goosy_protocol::ErrorCode::RateLimited;
use goosy_protocol::Scan;
use tokio::io::{AsyncReadExt as _, AsyncWriteExt as _};
use tokio::net::TcpStream;

use crate::harness::{Client, Home, Project, Reply, Server, Visitor};

/// Two servers with no worker, a client of one team at each, and one of another team.
async fn servers(home: &Home, quotas: Quotas) -> ([Platform; 2], [Client; 3]) {
    let open = || {
        home.open_with(move |config| {
            (config.deployment, config.workers, config.quotas) = (Deployment::Served, 0, quotas);
        })
    };
    let ((one, first), (other, second)) = (open().await, open().await);
    let rival = first.with_token(&home.member("eve", "rival"));
    ([one, other], [first, second, rival])
}

/// With no plan, which would be refused first.
async fn upload(client: &Client, text: &str) -> Reply {
    let project = Project::of(&[("a.py", text)]);
    let bundle = project.bundle(&[blake3::hash(text.as_bytes()).to_string()]);
    let parts = [
        ("manifest", &*project.manifest_json()),
        ("bundle", &*bundle),
    ];
    client.multipart("", &parts).await
}

#[track_caller]
fn wait_after(reply: &Reply, setting: &str) -> u32 {
    let error = reply.fails(429, RateLimited);
    assert!(
        error.retryable && error.message.contains(setting),
        "{error}"
    );
    let seconds = reply.header("retry-after").parse().unwrap();
    assert_eq!(error.retry_after_seconds, Some(seconds));
    seconds
}

#[tokio::test(flavor = "multi_thread")]
async fn of_many_uploads_at_once_only_those_with_a_place_get_in() {
    let home = Home::new();
    let quotas = Quotas {
        pending_scans: Some(3),
        ..Quotas::default()
    };
    let (_servers, clients) = servers(&home, quotas).await;
    let keyed = clients[0].with("idempotency-key", "k");
    let first: Scan = upload(&keyed, "x = 0").await.json();
    let uploads = (0..8).map(|n| upload(&clients[n % 2], "x = 1"));
    let replies = futures_util::future::join_all(uploads).await;
    let refused = Vec::from_iter(replies.iter().filter(|reply| reply.status != 202));
    assert_eq!(refused.len(), 6);
    assert_eq!(wait_after(refused[0], "GOOSY_TEAM_PENDING_SCANS"), 3);
    let manifest = Project::of(&[]).manifest_json();
    let plan = clients[1]
        .send("POST", "/api/v1/scans/plan", manifest)
        .await;
    wait_after(&plan, "GOOSY_TEAM_PENDING_SCANS");

    let repeated: Scan = upload(&keyed, "x = 0").await.json();
    assert_eq!(repeated.scan_id, first.scan_id);
    assert_eq!(upload(&clients[2], "x = 1").await.status, 202);
    keyed
        .post(&format!("/api/v1/scans/{}/cancel", first.scan_id))
        .await;
    assert_eq!(upload(&clients[1], "x = 2").await.status, 202);
}

#[tokio::test(flavor = "multi_thread")]
async fn scans_come_at_the_teams_rate() {
    let home = Home::new();
    let quotas = Quotas {
        scans_per_minute: Some(2),
        ..Quotas::default()
    };
    let (_servers, clients) = servers(&home, quotas).await;
    for client in &clients {
        assert_eq!(upload(client, "x = 1").await.status, 202);
    }
    let refused = upload(&clients[0], "x = 1").await;
    let wait = wait_after(&refused, "GOOSY_TEAM_SCANS_PER_MINUTE");
    assert!((1..=30).contains(&wait), "{wait}");
    home.sql(&format!(
        "UPDATE paces SET whole_at = whole_at - {wait}000000"
    ))
    .await;
    assert_eq!(upload(&clients[1], "x = 1").await.status, 202);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_store_takes_no_more_until_a_project_is_deleted() {
    let home = Home::new();
    let quotas = Quotas {
        storage_bytes: Some(25_000),
        ..Quotas::default()
    };
    let (_servers, [first, second, rival]) = servers(&home, quotas).await;
    let [a, b, c] = ["a", "b", "c"].map(|it| it.repeat(10_000));
    for text in [&a, &b, &a] {
        assert_eq!(upload(&first, text).await.status, 202);
    }
    let refused = upload(&second, &c).await;
    assert_eq!(wait_after(&refused, "GOOSY_TEAM_STORAGE_BYTES"), 3600);
    assert_eq!(upload(&rival, &c).await.status, 202);
    assert_eq!(first.delete_project("shop").await.status, 200);
    assert_eq!(upload(&second, &c.repeat(3)).await.status, 429);
    assert_eq!(upload(&second, &c.repeat(2)).await.status, 202);
}

#[tokio::test(flavor = "multi_thread")]
async fn manifests_and_findings_fill_the_store_too() {
    let home = Home::new();
    let (_platform, client) = home
        .open_with(|config| {
            (config.deployment, config.quotas.storage_bytes) = (Deployment::Served, Some(20_000));
        })
        .await;
    // Their texts are not read, and so not stored.
    let names = Vec::from_iter((0..1000).map(|it| format!("{it}.txt")));
    let listed = Project::of(&Vec::from_iter(names.iter().map(|it| (&**it, &**it))));
    wait_after(&client.upload(&listed).await, "GOOSY_TEAM_STORAGE_BYTES");

    client.scan(&crate::catalogs::project(20, &[])).await;
    wait_after(&upload(&client, "").await, "GOOSY_TEAM_STORAGE_BYTES");
    client.delete_project("shop").await;
    assert_eq!(home.count("teams WHERE scan_bytes = 0").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn requests_come_at_the_teams_rate() {
    let home = Home::new();
    let tokens = [home.member("ann", "acme"), home.member("eve", "rival")];
    let server = Server::start(&home, &["--team-requests-per-second", "1"]).await;
    let [ann, eve] = tokens.map(|token| server.client().with_token(&token));
    let flood = (0..40).map(|_| ann.get("/api/v1/whoami"));
    let replies = futures_util::future::join_all(flood).await;
    let refused = Vec::from_iter(replies.iter().filter(|reply| reply.status != 200));
    assert!((1..=30).contains(&refused.len()), "{}", refused.len());
    assert_eq!(wait_after(refused[0], "GOOSY_TEAM_REQUESTS_PER_SECOND"), 1);
    assert_eq!(eve.get("/api/v1/whoami").await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_dashboards_pages_count_as_requests() {
    let home = Home::new();
    home.member("ann", "acme");
    let server = Server::start(&home, &["--team-requests-per-second", "1"]).await;
    let ann = Visitor::signed_in(server.client(), "ann").await;
    let flood = (0..40).map(async |_| ann.clone().get("/projects").await);
    let replies = futures_util::future::join_all(flood).await;
    let refused = Vec::from_iter(replies.iter().filter(|reply| reply.status != 200));
    assert!((1..=30).contains(&refused.len()), "{}", refused.len());
    assert_eq!(
        (refused[0].status, refused[0].header("retry-after")),
        (429, "1")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_teams_slow_uploads_leave_room_for_another_team() {
    let home = Home::new();
    let (ann, eve) = (home.member("ann", "acme"), home.member("eve", "rival"));
    let server = Server::start(&home, &[]).await;
    let head = format!(
        "POST /api/v1/scans/plan HTTP/1.1\r\nHost: goosy\r\nAuthorization: Bearer {ann}\r\n\
         Content-Length: 9\r\nExpect: 100-continue\r\n\r\n"
    );
    let mut stalled = Vec::new();
    for has_turn in [[true; 4], [false; 4]].concat() {
        let address = server.base.strip_prefix("http://").unwrap();
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(head.as_bytes()).await.unwrap();
        // The server asks for a body when its turn has come.
        let patience = Duration::from_millis(if has_turn { 20_000 } else { 200 });
        let asked = tokio::time::timeout(patience, stream.read_u8()).await;
        assert_eq!(asked.is_ok(), has_turn);
        stalled.push(stream);
    }
    let rival = server.client().with_token(&eve);
    assert_eq!(upload(&rival, "x = 1").await.status, 202);
}
