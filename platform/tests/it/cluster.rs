//! PostgreSQL and a bucket: every other test again, and what only they can get wrong.

use goosy_protocol::State;
use object_store::path::Path;

use crate::harness::{Home, INJECTION, ON_CLUSTER, Project, eventually};

#[test]
#[ignore = "needs PostgreSQL and an S3 server"]
fn every_test_that_is_not_ignored_passes_there_too() {
    let mut suite = std::process::Command::new(std::env::current_exe().unwrap());
    let output = suite.env(ON_CLUSTER, "1").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{report}");
    assert!(report.contains("projects::deleting"), "{report}");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn code_is_in_the_bucket_and_a_lost_or_changed_object_is_never_a_clean_scan() {
    let home = Home::shared();
    let project = Project::of(&[("a.py", INJECTION)]);
    let (_api, client) = home.open_with(|config| config.workers = 0).await;
    for damage in [None, Some("pass\n")] {
        let scan = client.start(&project).await;
        let (name, text) = home
            .cluster()
            .objects()
            .await
            .into_iter()
            .find(|it| it.1 == INJECTION)
            .unwrap();
        assert_eq!(home.count("blobs WHERE text <> ''").await, 0, "{text}");
        home.cluster().damage(&name, damage).await;
        let (worker, _) = home.open().await;
        assert_eq!(client.status(&scan, 50).await.state, State::Failed);
        let is_asked_for = async || !client.plan(&project).await.is_empty();
        eventually("the file is asked for again", is_asked_for).await;
        worker.shutdown().await;
    }
    let _worker = home.open().await;
    assert_eq!(client.scan(&project).await.summary.unwrap().total, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn the_objects_of_an_upload_that_was_never_accepted_are_swept() {
    let home = Home::shared();
    let (_platform, client) = home.open().await;
    client.scan(&Project::of(&[("kept.py", "k = 1")])).await;
    let halved = Project::of(&[("a.py", "a = 1"), ("b.py", "b = 1")]);
    let bundle = halved.bundle(&client.plan(&halved).await[..1]);
    let parts = [("manifest", &*halved.manifest_json()), ("bundle", &*bundle)];
    assert_eq!(client.multipart("", &parts).await.status, 400);
    home.sweep().await;
    assert_eq!(home.cluster().objects().await.len(), 2);
    home.sql("UPDATE strays SET due_at = 0").await;
    home.sweep().await;
    let left = Vec::from_iter(home.cluster().objects().await.into_values());
    assert_eq!(left, ["k = 1"]);
}

#[test]
#[ignore = "needs PostgreSQL and an S3 server"]
fn a_store_that_cannot_be_used_is_named_at_the_start() {
    let home = Home::shared();
    let absent = std::env::var("GOOSY_TEST_DATABASE_URL").unwrap() + "_absent";
    for (name, value, expected) in [
        ("GOOSY_DATABASE_URL", &*absent, "does not exist"),
        ("AWS_SECRET_ACCESS_KEY", "wrong", "refuses its credentials"),
    ] {
        let mut worker = home.command("worker");
        let worker = worker.timeout(std::time::Duration::from_secs(60));
        let assert = worker.env(name, value).assert().code(2);
        let stderr = String::from_utf8_lossy(&assert.get_output().stderr);
        assert!(stderr.contains(expected), "{stderr}");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn a_bucket_without_the_databases_mark_or_files_is_refused_and_nothing_is_forgotten() {
    let home = Home::shared();
    let project = Project::of(&[("a.py", INJECTION)]);
    let (_platform, client) = home.open().await;
    let scan = client.scan(&project).await;
    let mark = async || {
        Path::from(
            home.value::<String>("SELECT object FROM bucket_marks")
                .await,
        )
    };
    let cluster = home.cluster();

    // A database from before marks knows its bucket by its files.
    home.sql("DELETE FROM bucket_marks").await;
    home.sweep().await;
    let (file, _) = cluster.objects().await.pop_first().unwrap();
    cluster.damage(&file, None).await;
    home.sweep().await;

    // Now it is as good as another bucket.
    cluster.damage(&mark().await, None).await;
    let id = client.findings(&scan).await.remove(0).id;
    client.get(&format!("/api/v1/findings/{id}")).await;
    let backup = format!("backup {}", home.path().join("backup").display());
    for (line, before) in [
        (&*backup, "SELECT 1"),
        ("worker", "SELECT 1"),
        ("worker", "DELETE FROM bucket_marks"),
    ] {
        home.sql(before).await;
        let mut command = home.command(line);
        let command = command.timeout(std::time::Duration::from_secs(60));
        let assert = command.assert().code(2);
        let stderr = String::from_utf8_lossy(&assert.get_output().stderr);
        let remedy = format!("an empty object named {} in", mark().await);
        assert!(stderr.contains(&remedy), "{stderr}");
    }
    assert_eq!(home.count("blobs").await, 1);
    assert_eq!(home.count("strays").await, 0);

    cluster.damage(&mark().await, Some("")).await;
    home.sweep().await;
}
