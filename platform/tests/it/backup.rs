//! `backup` and `restore`.

use goosy_protocol::{Scan, State, Status};
use serde_json::Value;

use crate::harness::{Home, INJECTION, Project, Server, Visitor};

fn run(home: &Home, command: &str, file: &std::path::Path) -> Result<(), String> {
    let output = home.command(command).arg(file).output().unwrap();
    let failure = String::from_utf8_lossy(&output.stderr).into_owned();
    output.status.success().then_some(()).ok_or(failure)
}

/// Backs a platform up while it runs, and uses the copy as its users would.
async fn moves(from: Home, to: Home) {
    from.output("user add ann --team acme");
    let token = from.token("ann", "scan:read,scan:write,findings:write");
    let (worker, _) = from
        .open_with(|c| c.deployment = goosy_platform::Deployment::Served)
        .await;
    let server = Server::start(&from, &["--workers", "0"]).await;
    let client = server.client().with_token(&token);
    // More files than are copied at once.
    let more = Vec::from_iter((0..210).map(|n| (format!("m{n}.py"), format!("é = '\\\\{n}'\r\n"))));
    let mut files = Vec::from_iter(more.iter().map(|(path, text)| (&**path, &**text)));
    files.push(("a.py", INJECTION));
    let project = Project::of(&files);
    let scan = client.scan(&project).await;
    let id = client.findings(&scan).await.remove(0).id;
    client
        .set_status(&id, "false_positive", "an admin's tool")
        .await;
    worker.shutdown().await;
    let queued = client.start(&project).await;
    client
        .start(&Project::of(&[]).but(|it| it.project = "gone".into()))
        .await;
    client.delete_project("gone").await;
    let route = format!("/api/v1/findings/{id}?scan_id={}", scan.scan_id);
    let detail = client.get(&route).await.text;
    assert!(detail.contains("os.system(command)") && detail.contains("an admin's tool"));
    let file = to.path().join("goosy backup");
    run(&from, "backup", &file).unwrap();
    let audit = from.output("audit --team acme");
    drop((server, from));

    run(&to, "restore", &file).unwrap();
    assert_eq!(to.output("audit --team acme"), audit);
    let outside = to.count("blobs WHERE object IS NOT NULL").await;
    assert_eq!(outside, if to.is_shared() { 211 } else { 0 });
    let server = Server::start(&to, &[]).await;
    let client = server.client().with_token(&token);
    assert_eq!(client.get(&route).await.text, detail);
    assert!(client.plan(&project).await.is_empty());
    let taken_up: Scan = client.status(&queued, 50).await;
    assert_eq!(taken_up.state, State::Completed);
    assert_eq!(taken_up.summary.unwrap().new, 0);
    let new = client.scan(&project).await;
    assert_eq!(client.findings(&new).await[0].status, Status::FalsePositive);
    // The deleted scan's id is not given out again.
    assert_eq!(to.count("scans WHERE id > 3").await, 1);
    Visitor::signed_in(server.client(), "ann").await;
    to.member("bob", "another");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_restored_platform_goes_on_where_the_backup_was_made() {
    moves(Home::new(), Home::new()).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn a_backup_moves_a_platform_from_either_database_to_the_other() {
    moves(Home::local(), Home::shared()).await;
    moves(Home::shared(), Home::local()).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_backup_or_a_used_platform_is_refused_and_nothing_changes() {
    let (from, to) = (Home::new(), Home::new());
    let (file, bad) = (from.path().join("good"), from.path().join("bad"));
    assert!(
        run(&from, "backup", &file)
            .unwrap_err()
            .contains("nothing to back up")
    );
    from.member("ann", "acme");
    let nowhere = from.path().join("no/such/folder");
    assert!(
        run(&from, "backup", &nowhere)
            .unwrap_err()
            .contains("cannot write")
    );
    run(&from, "backup", &file).unwrap();
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777,
        0o600
    );

    let good = std::fs::read(&file).unwrap();
    let text = String::from_utf8(zstd::decode_all(&*good).unwrap()).unwrap();
    let packed = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    let mut wrong_sum = good.clone();
    *wrong_sum.last_mut().unwrap() ^= 1;
    for (bytes, expected) in [
        (Vec::new(), "not what"),
        (b"SQLite format 3\0".to_vec(), "not what"),
        (good[..good.len() / 2].to_vec(), "damaged"),
        (wrong_sum, "damaged"),
        (packed(text.split("{\"end\"").next().unwrap()), "cut short"),
        (packed(&text.replace("\"acme\"", "7")), "damaged"),
        (
            packed(&text.replace("\"version\":1", "\"version\":2")),
            "newer",
        ),
        (
            packed(&text.replace("0002_history", "0002_future")),
            "newer",
        ),
    ] {
        std::fs::write(&bad, bytes).unwrap();
        let failure = run(&to, "restore", &bad).unwrap_err();
        assert!(failure.contains(expected), "{expected}: {failure}");
    }
    assert!(
        run(&from, "restore", &file)
            .unwrap_err()
            .contains("not empty")
    );
    run(&to, "restore", &file).unwrap();
    assert_eq!(to.output("token list"), from.output("token list"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_from_before_catalogs_is_migrated() {
    let (from, to) = (Home::new(), Home::new());
    let (_platform, client) = from.open().await;
    let secrets =
        Project::leaking(&["a.py"]).but(|it| it.kinds = vec![goosy_protocol::Kind::Secret]);
    let scan = client.scan(&secrets).await;
    let file = to.path().join("backup");
    run(&from, "backup", &file).unwrap();

    let text = zstd::decode_all(&*std::fs::read(&file).unwrap()).unwrap();
    let (mut older, mut added) = (String::new(), 0);
    for record in serde_json::Deserializer::from_slice(&text).into_iter::<Value>() {
        let mut record = record.unwrap();
        match record["table"]["name"].as_str() {
            Some("catalogs" | "route_tables") => continue,
            Some("teams" | "decisions") => added = 1,
            Some("scans") => added = 3,
            Some(_) => added = 0,
            None => {}
        }
        for list in ["/table/columns", "/row"] {
            if let Some(Value::Array(list)) = record.pointer_mut(list) {
                list.truncate(list.len() - added);
            }
        }
        if let Some(Value::Array(names)) = record.pointer_mut("/goosy_backup/migrations") {
            names.truncate(5);
        }
        older += &format!("{record}\n");
    }
    std::fs::write(&file, zstd::encode_all(older.as_bytes(), 1).unwrap()).unwrap();
    run(&to, "restore", &file).unwrap();
    let (_platform, restored) = to.open().await;
    assert_eq!(restored.findings(&scan).await, client.findings(&scan).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backup_leaves_an_older_database_as_it_is() {
    let home = Home::new();
    home.member("ann", "acme");
    home.sql(crate::store::UNDO_CATALOGS).await;
    let failure = run(&home, "backup", &home.path().join("backup")).unwrap_err();
    assert!(
        failure.contains("back it up with that version"),
        "{failure}"
    );
    assert_eq!(home.count("seaql_migrations").await, 5);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn a_backup_goes_on_without_a_lost_object_and_says_so() {
    let (from, to) = (Home::shared(), Home::local());
    let (_platform, client) = from.open().await;
    let project = Project::of(&[("a.py", "a = 1"), ("b.py", "b = 1")]);
    client.scan(&project).await;
    let (name, text) = from.cluster().objects().await.pop_first().unwrap();
    from.cluster().damage(&name, None).await;
    let file = to.path().join("backup");
    let assert = from.command("backup").arg(&file).assert().success();
    let stderr = String::from_utf8_lossy(&assert.get_output().stderr);
    assert!(stderr.contains("lacks 1 file that"), "{stderr}");
    assert_eq!(from.count("blobs").await, 2);

    run(&to, "restore", &file).unwrap();
    let (_platform, restored) = to.open().await;
    let lost = blake3::hash(text.as_bytes()).to_string();
    assert_eq!(restored.plan(&project).await, [lost]);
}

/// Version 0.1.0 made this backup, after a scan of `app.py` and two decisions.
#[tokio::test(flavor = "multi_thread")]
async fn the_decisions_in_a_released_backup_cover_what_they_did_and_no_more() {
    use goosy_protocol::Status::{FalsePositive, New, Suppressed};

    let released = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
    let code = std::fs::read_to_string(released.join("app.py")).unwrap();
    let wider = code.replace("['customer']}", "['customer'] + request.args['other']}");
    let home = Home::new();
    run(&home, "restore", &released.join("backup.zst")).unwrap();
    let (_platform, client) = home.open().await;
    for (code, expected) in [(&code, Suppressed), (&wider, New)] {
        let scan = client.scan(&Project::of(&[("app.py", code)])).await;
        let mut findings = client.findings(&scan).await;
        findings.sort_by_key(|it| it.line);
        let statuses = Vec::from_iter(findings.iter().map(|it| it.status));
        assert_eq!(statuses, [expected, FalsePositive, New]);
    }
}
