//! The data directory: its privacy, its version and its losses.

use goosy_platform::{Config, Deployment, Platform};
use goosy_protocol::State;

use crate::harness::{Home, INJECTION, Project};

/// Gives a database the schema of version 0.1.0, which is that of the sixth migration.
pub(crate) const UNDO_SINCE_RELEASE: &str = "
    DELETE FROM seaql_migrations WHERE version >= '0007'; ALTER TABLE scans DROP has_clear_keys;
    ALTER TABLE decisions DROP seen; DROP TABLE route_tables";

/// Gives a database the schema of the fifth migration.
pub(crate) const UNDO_CATALOGS: &str = "
    DELETE FROM seaql_migrations WHERE version >= '0006'; ALTER TABLE scans DROP has_clear_keys;
    ALTER TABLE decisions DROP seen; DROP TABLE route_tables;
    DROP TABLE catalogs; DROP TABLE bucket_marks; DROP INDEX findings_by_finding_id_scan_id;
    ALTER TABLE scans DROP ended_at; ALTER TABLE scans DROP stored_bytes;
    ALTER TABLE teams DROP scan_bytes; ALTER TABLE findings ADD blob_hash text;
    DROP INDEX blobs_by_team_id_hash_used_at_size;
    CREATE INDEX blobs_by_team_id_hash_used_at ON blobs (team_id, hash, used_at);
    CREATE INDEX findings_by_finding_id ON findings (finding_id);
    CREATE INDEX findings_by_filters ON findings (scan_id)";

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
    home.sql(UNDO_CATALOGS).await;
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
async fn a_store_from_before_catalogs_is_filtered_and_has_its_scans_counted() {
    let home = Home::new();
    let served = |config: &mut Config| config.deployment = Deployment::Served;
    let (platform, client) = home.open_with(served).await;
    let scan = client.scan(&crate::catalogs::project(200, &[])).await;
    let page = client.page(&scan, "path=b&offset=150").await.text;
    platform.shutdown().await;
    // That version kept no routes.
    let routes = "SELECT sum(octet_length(data)) FROM route_tables";
    let without_routes = format!("SELECT scan_bytes - ({routes}) FROM teams");
    let bytes: i64 = home.value(&without_routes).await;
    assert!(bytes > page.len() as i64, "{bytes}");
    home.sql(UNDO_CATALOGS).await;
    let (_platform, client) = home.open().await;
    assert_eq!(client.page(&scan, "path=b&offset=150").await.text, page);
    let counted = format!("teams WHERE scan_bytes = {bytes}");
    assert_eq!(home.count(&counted).await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lost_file_fails_a_scan_that_needs_it_for_a_decision_or_an_import() {
    let home = Home::new();
    let served = |config: &mut Config| config.deployment = Deployment::Served;
    let (platform, client) = home.open_with(served).await;
    let dismissed = Project::of(&[("a.py", INJECTION)]);
    let scan = client.scan(&dismissed).await;
    let id = client.findings(&scan).await.remove(0).id;
    client.set_status(&id, "false_positive", "ours").await;
    let result = serde_json::json!({
        "source": "other", "source_rule_id": "r", "message": "", "severity": "high",
        "confidence": "high", "cwe": [], "is_secret": false, "path": "a.c", "line": 1,
        "end_line": 1, "column": 0, "end_column": 0, "trace": [],
    });
    let importing = Project::of(&[("a.c", "gets(line);")])
        .but(|it| it.imports.results = vec![serde_json::from_value(result).unwrap()]);
    assert_eq!(client.scan(&importing).await.state, State::Completed);
    platform.shutdown().await;

    let (_api, client) = home
        .open_with(|config| (config.deployment, config.workers) = (Deployment::Served, 0))
        .await;
    let queued = [
        client.start(&dismissed).await,
        client.start(&importing).await,
    ];
    home.sql("DELETE FROM blobs").await;
    let _worker = home.open_with(served).await;
    for scan in queued {
        assert_eq!(client.status(&scan, 50).await.state, State::Failed);
    }
    let lost = "scans WHERE failure LIKE 'the store lost some files%'";
    assert_eq!(home.count(lost).await, 2);
    assert_eq!(
        home.count("decisions WHERE status = 'false_positive'")
            .await,
        1
    );
    let shown = format!("/api/v1/findings/{id}?scan_id={}", scan.scan_id);
    assert_eq!(client.get(&shown).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_that_an_earlier_version_stored_is_masked_by_the_upgrade() {
    let (home, key) = (Home::local(), "openSesameNow");
    let code =
        |key: &str| format!("const {{ sign }} = require('jsonwebtoken');\nsign({{}}, '{key}');");
    let masked = "x".repeat(key.len());
    let (platform, client) = home.open().await;
    let scan = client.scan(&Project::of(&[("a.js", &code(&masked))])).await;
    let id = client.findings(&scan).await.remove(0).id;
    platform.shutdown().await;
    // As that version left it: the file in the clear, under the hash that its manifest has.
    let manifest = Project::of(&[("a.js", &code(key))]).manifest;
    let data = zstd::encode_all(&serde_json::to_vec(&manifest).unwrap()[..], 1).unwrap();
    let data = String::from_iter(data.iter().map(|byte| format!("{byte:02x}")));
    home.sql(&format!(
        "UPDATE blobs SET text = replace(text, '{masked}', '{key}'), hash = '{}';
        UPDATE manifests SET data = x'{data}'; ALTER TABLE scans DROP has_clear_keys;
        DELETE FROM seaql_migrations WHERE version = '0008_keys'",
        manifest.files[0].blake3
    ))
    .await;
    assert!(home.stores(key));

    let (platform, client) = home.open().await;
    let detail = client.get(&format!("/api/v1/findings/{id}")).await;
    let snippet = detail.json::<goosy_protocol::FindingDetail>().snippet;
    assert_eq!(snippet.unwrap().text.trim_end(), code(&masked));
    platform.shutdown().await;
    assert!(!home.stores(key));
}
