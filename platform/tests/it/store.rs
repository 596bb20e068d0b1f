//! The data directory: its privacy, its version and its pruning.

use goosy_platform::Platform;
use goosy_protocol::Target;

use crate::harness::{Home, Project};

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn only_the_owner_can_read_the_data_directory() {
    use std::os::unix::fs::PermissionsExt as _;

    let home = Home::local();
    let data_dir = home.path().join("new/a b?c#%20é");
    let (_platform, client) = home
        .open_with(|config| config.data_dir = data_dir.clone())
        .await;
    client.scan(&Project::leaking(&["a.py"])).await;
    assert!(data_dir.join("platform/goosy.db-wal").exists());
    let mut paths = vec![data_dir];
    while let Some(path) = paths.pop() {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{path:?}");
        paths.extend(
            path.read_dir()
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path()),
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_newer_schema_is_refused() {
    let home = Home::new();
    home.open().await.0.shutdown().await;
    home.sql("INSERT INTO seaql_migrations VALUES ('0002_future', 0)")
        .await;
    let error = Platform::open(home.config()).await.err().unwrap();
    assert!(error.message.contains("a newer version") && error.message.contains("upgrade"));
    assert!(!error.retryable);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_from_before_teams_limits_has_its_files_counted() {
    let home = Home::local();
    let (platform, client) = home.open().await;
    let project = Project::of(&[("a.py", "é = 1"), ("b.py", "")]);
    let scan = client.scan(&project).await;
    platform.shutdown().await;
    home.sql(
        "DELETE FROM seaql_migrations WHERE version IN ('0004_fleet', '0005_paths');
        DROP TABLE strays; DROP TABLE paces; DROP TABLE audit_entries;
        DROP INDEX findings_by_filters; DROP INDEX charges_by_team_id_request;
        ALTER TABLE blobs DROP object; ALTER TABLE blobs DROP size;
        ALTER TABLE teams DROP stored_bytes; ALTER TABLE charges DROP request",
    )
    .await;
    let (_platform, client) = home.open().await;
    assert_eq!(home.count("teams WHERE stored_bytes = 6").await, 1);
    assert_eq!(client.status(&scan, 0).await, scan);
    assert!(client.plan(&project).await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_keeps_its_newest_scans_and_snippets_do_not_push_them_out() {
    let home = Home::new();
    let (_platform, client) = home
        .open_with(|config| config.retention.scans_per_stream = 2)
        .await;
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
