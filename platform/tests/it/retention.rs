//! Which scans and files are kept, and for how long.

use std::time::Duration;

use goosy_platform::{Config, Deployment};
use goosy_protocol::{Kind, RelPath, Target};

use crate::harness::{Home, Project};

fn keeping_two(config: &mut Config) {
    (
        config.retention.scans_per_stream,
        config.retention.scan_grace,
    ) = (2, Duration::ZERO);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_keeps_its_newest_scans_and_snippets_do_not_push_them_out() {
    let home = Home::new();
    let (_platform, client) = home.open_with(keeping_two).await;
    let workspace = Project::leaking(&["a.py"]);
    let snippet = workspace
        .clone()
        .but(|manifest| manifest.target = Target::Snippet);
    let mut scans = Vec::new();
    for project in [
        &workspace, &workspace, &workspace, &snippet, &snippet, &snippet,
    ] {
        scans.push(client.scan(project).await);
    }
    for (scan, status) in scans.iter().zip([404, 200, 200, 404, 200, 200]) {
        assert_eq!(client.page(scan, "").await.status, status);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn old_scans_go_and_so_do_the_files_that_only_they_held() {
    let home = Home::new();
    let (platform, client) = home.open().await;
    let bulky = "# a comment\n".repeat(100_000);
    let old = Project::of(&[("a.py", &bulky), ("shared.py", "s = 1")]);
    let recent = Project::of(&[("shared.py", "s = 1")]);
    let planned = Project::of(&[("planned.py", "p = 1")]);
    let scans = [
        client.scan(&old).await,
        client.scan(&planned).await,
        client.scan(&recent).await,
    ];
    home.sql("UPDATE scans SET created_at = 0 WHERE id < 3; UPDATE blobs SET used_at = 0")
        .await;
    // An upload may be relying on this answer.
    assert!(client.plan(&planned).await.is_empty());
    platform.shutdown().await;

    // PostgreSQL's own vacuum frees its space.
    let file = home.path().join("platform/goosy.db");
    let size = || (!home.is_shared()).then(|| file.metadata().unwrap().len());
    let before = size();
    home.sweep().await;
    assert!(size() <= before.map(|it| it - 1_000_000), "{before:?}");
    assert!(!home.stores(&bulky[..1000]));
    let (_platform, client) = home.open().await;
    for (scan, status) in scans.iter().zip([404, 404, 200]) {
        assert_eq!(client.page(scan, "").await.status, status);
    }
    assert_eq!(
        client.plan(&old).await,
        [blake3::hash(bulky.as_bytes()).to_string()]
    );
    assert!(client.plan(&planned).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn lesser_scans_do_not_push_out_the_one_that_stands_for_the_branch() {
    let home = Home::new();
    let (_platform, client) = home.open_with(keeping_two).await;
    let whole = Project::leaking(&["a.py"]);
    let file = Target::Path(RelPath::new("a.py").unwrap());
    let mut scans = Vec::new();
    for project in [
        whole.clone(),
        whole.clone().but(|it| it.target = file),
        whole.clone().since(&whole),
        whole.clone().but(|it| it.kinds = vec![Kind::Code]),
    ] {
        scans.push(client.scan(&project).await);
    }
    for (scan, status) in scans.iter().zip([200, 404, 200, 200]) {
        assert_eq!(client.page(scan, "").await.status, status);
    }
    client.scan(&whole).await;
    assert_eq!(client.page(&scans[0], "").await.status, 404);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_that_has_just_ended_waits_for_its_client_but_not_without_bound() {
    let home = Home::new();
    let keeping_one = |config: &mut Config| {
        (config.deployment, config.retention.scans_per_stream) = (Deployment::Served, 1);
    };
    let (platform, client) = home.open_with(keeping_one).await;
    let project = Project::leaking(&["a.py"]);
    let first = client.scan(&project).await;
    // However long it was in the queue.
    home.sql("UPDATE scans SET created_at = created_at - 3600")
        .await;
    client.scan(&project).await;
    assert_eq!(client.page(&first, "").await.status, 200);

    home.sql(
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)
        INSERT INTO scans (team_id, user_id, project_id, stream_id, public_id, mode, aside, state,
            embedded, losses, request_hash, files_done, files_total, created_at, ended_at)
        SELECT team_id, user_id, project_id, stream_id, 'scan_' || i, mode, aside, 'failed',
            embedded, 0, '', 0, 0, created_at, ended_at FROM scans, n WHERE id = 2",
    )
    .await;
    client.scan(&project).await;
    assert_eq!(home.count("scans").await, 1001);
    platform.shutdown().await;

    home.sql("UPDATE scans SET ended_at = ended_at - 600").await;
    let sweeping = |config: &mut Config| {
        keeping_one(config);
        config.retention.sweep_interval = Duration::ZERO;
    };
    home.open_with(sweeping).await.0.shutdown().await;
    assert_eq!(home.count("scans").await, 1);
    let counted = "teams WHERE scan_bytes = (SELECT stored_bytes FROM scans)";
    assert_eq!(home.count(counted).await, 1);
}
