//! What goes when a project is deleted or grows old, and what stays.

use goosy_protocol::ErrorCode::NotFound;
use goosy_protocol::{FindingDetail, Projects, Status};

use crate::harness::{Client, Home, INJECTION, Project};

const NAME: &str = "acme/shop & co";

async fn listed(client: &Client) -> Vec<(String, u64)> {
    let Projects { projects } = client.get("/api/v1/projects").await.json();
    Vec::from_iter(projects.into_iter().map(|it| (it.name, it.scans)))
}

#[tokio::test(flavor = "multi_thread")]
async fn deleting_a_project_leaves_nothing_of_it_and_all_of_the_others() {
    let home = Home::new();
    let (platform, client) = home.open().await;
    let rival = client.with_token(&home.member("eve", "rival"));
    let named = |project: Project| project.but(|manifest| manifest.project = NAME.into());
    let private = format!("{INJECTION}# a private remark\n");
    let doomed = named(Project::of(&[
        ("private_name.py", &private),
        ("lib.py", "shared = 1"),
    ]));
    let other = Project::of(&[("lib.py", "shared = 1")]);
    let theirs = rival
        .scan(&named(Project::of(&[("a.py", INJECTION)])))
        .await;
    let scan = client.scan(&doomed).await;
    client.scan(&other).await;
    let finding = client.findings(&scan).await.remove(0).id;
    client
        .set_status(&finding, "false_positive", "a private reason")
        .await;
    assert_eq!(
        listed(&client).await,
        [(NAME.into(), 1), ("shop".into(), 1)]
    );

    let deleted: goosy_protocol::Project = client.delete_project(NAME).await.json();
    assert_eq!((&*deleted.name, deleted.scans), (NAME, 1));
    client.delete_project(NAME).await.fails(404, NotFound);
    client.page(&scan, "").await.fails(404, NotFound);
    assert_eq!(listed(&client).await, [("shop".into(), 1)]);
    assert_eq!(rival.findings(&theirs).await.len(), 1);
    assert!(client.plan(&other).await.is_empty());
    platform.shutdown().await;
    assert!(home.stores("shared = 1"));
    for gone in ["a private remark", "private_name", "a private reason"] {
        assert!(!home.stores(gone), "{gone}");
    }

    let (_platform, client) = home.open().await;
    let again = client.scan(&doomed).await;
    assert_eq!(client.findings(&again).await[0].status, Status::New);
}

#[tokio::test(flavor = "multi_thread")]
async fn retention_removes_old_code_and_keeps_decisions() {
    let home = Home::new();
    let (platform, client) = home.open().await;
    let old = format!("{INJECTION}# an old remark\n");
    let scan = client.scan(&Project::of(&[("a.py", &old)])).await;
    let id = client.findings(&scan).await.remove(0).id;
    client
        .set_status(&id, "false_positive", "an admin's tool")
        .await;
    platform.shutdown().await;
    assert!(home.stores("an old remark"));
    home.sql("UPDATE scans SET created_at = 0; UPDATE blobs SET used_at = 0")
        .await;
    home.sweep().await;
    assert!(!home.stores("an old remark") && !home.stores("'ping ' + host"));
    assert_eq!(home.count("teams WHERE stored_bytes <> 0").await, 0);

    let (_platform, client) = home.open().await;
    assert_eq!(listed(&client).await, [("shop".into(), 0)]);
    client.scan(&Project::of(&[("a.py", INJECTION)])).await;
    let detail: FindingDetail = client.get(&format!("/api/v1/findings/{id}")).await.json();
    assert_eq!(detail.finding.status, Status::FalsePositive);
    assert_eq!(detail.history.events[0].reason, "an admin's tool");
}
