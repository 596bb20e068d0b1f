//! Streams and baselines across stored scans. The rules of comparing have unit tests.

use goosy_protocol::{ErrorCode, FindingDetail, Manifest, Mode, RelPath, Scan, Status, Target};

use crate::harness::{Client, Home, INJECTION, Project, secret};

/// New, unchanged and fixed.
async fn counts(client: &Client, project: &Project) -> [u32; 3] {
    let summary = client.scan(project).await.summary.unwrap();
    [summary.new, summary.unchanged, summary.fixed]
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flaw_keeps_its_id_as_lines_move_and_is_followed_through_a_rename() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let first = client.scan(&Project::of(&[("app.py", INJECTION)])).await;
    let before = client.findings(&first).await.remove(0);

    let moved = format!("\n\n# a note\n{INJECTION}");
    let second = client.scan(&Project::of(&[("app.py", &moved)])).await;
    let after = client.findings(&second).await.remove(0);
    assert_eq!((&after.id, after.line), (&before.id, before.line + 3));
    assert_eq!(second.summary.unwrap().unchanged, 1);

    assert_eq!(
        counts(&client, &Project::of(&[("web/main.py", &moved)])).await,
        [0, 1, 0]
    );
    let safe = moved.replace("+ host", "+ 'localhost'");
    assert_eq!(
        counts(&client, &Project::of(&[("web/main.py", &safe)])).await,
        [0, 0, 1]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn each_project_checkout_branch_and_mode_has_its_own_baseline() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let project = Project::leaking(&["a.py"]);
    assert_eq!(counts(&client, &project).await, [1, 0, 0]);
    let changes: [fn(&mut Manifest); 3] = [
        |manifest| manifest.project = "other".into(),
        |manifest| manifest.stream.checkout = "ci".into(),
        |manifest| manifest.stream.branch = "topic".into(),
    ];
    for change in changes {
        assert_eq!(
            counts(&client, &project.clone().but(change)).await,
            [1, 0, 0]
        );
    }
    let mut deep = project.clone();
    deep.mode = Mode::Deep;
    assert_eq!(counts(&client, &deep).await, [1, 0, 0]);
    assert_eq!(counts(&client, &project).await, [0, 1, 0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_snippet_has_no_baseline_moves_none_and_is_never_the_latest() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let workspace = client.scan(&Project::leaking(&["a.py"])).await;
    let snippet = Project::leaking(&["b.py"]).but(|manifest| manifest.target = Target::Snippet);
    for _ in 0..2 {
        assert_eq!(counts(&client, &snippet).await, [1, 0, 0]);
    }
    let latest: Scan = client
        .get("/api/v1/scans/latest?project=shop&checkout=laptop")
        .await
        .json();
    assert_eq!(latest.scan_id, workspace.scan_id);
    assert_eq!(
        counts(&client, &Project::leaking(&["a.py"])).await,
        [0, 1, 0]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_full_scan_of_the_default_branch_sets_the_status_fixed() {
    let topic: fn(&mut Manifest) = |manifest| manifest.stream.default_branch = false;
    let narrowed: fn(&mut Manifest) = |m| m.target = Target::Path(RelPath::new("a.py").unwrap());
    let home = Home::new();
    let (_platform, client) = home.open().await;
    for (change, expected) in [
        (topic, Status::New),
        (narrowed, Status::New),
        (|_| {}, Status::Fixed),
    ] {
        let scan = client.scan(&Project::leaking(&["a.py"])).await;
        let id = client.findings(&scan).await.remove(0).id;
        let mended = client.scan(&Project::of(&[("a.py", "")]).but(change)).await;
        assert_eq!(mended.fixed[0].id, id);
        let detail: FindingDetail = client.get(&format!("/api/v1/findings/{id}")).await.json();
        assert_eq!(detail.finding.status, expected);
    }
    let again = client.scan(&Project::leaking(&["a.py"])).await;
    assert_eq!(client.findings(&again).await[0].status, Status::New);
}

/// Scans, and marks the first finding a false positive.
async fn dismiss(client: &crate::harness::Client, project: &Project) {
    let id = client
        .findings(&client.scan(project).await)
        .await
        .remove(0)
        .id;
    let reply = client.set_status(&id, "false_positive", "a test").await;
    assert_eq!(reply.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_decision_follows_its_finding_to_other_checkouts_and_through_a_rename() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    dismiss(&client, &Project::leaking(&["a.py"])).await;
    let elsewhere = Project::leaking(&["a.py"]).but(|m| m.stream.checkout = "ci".into());
    for project in [elsewhere, Project::leaking(&["b.py"])] {
        let scan = client.scan(&project).await;
        assert_eq!(
            client.findings(&scan).await[0].status,
            Status::FalsePositive
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sink_added_above_a_like_one_does_not_get_its_decision() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let base = Project::of(&[("a.py", INJECTION)]);
    dismiss(&client, &base).await;
    let sink = INJECTION
        .lines()
        .find(|line| line.contains("os.system"))
        .unwrap();
    let above = format!("def ping():\n    command = request.args['other']\n{sink}");
    let change = Project::of(&[("a.py", &INJECTION.replace("def ping():", &above))]);
    let findings = client
        .findings(&client.scan(&change.since(&base)).await)
        .await;
    assert_eq!(
        Vec::from_iter(findings.iter().map(|it| (it.line, it.status))),
        [(9, Status::New)]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_diffs_base_is_trusted_no_more_than_its_workspace() {
    let home = Home::new();
    let (platform, client) = home.open_with(|config| config.limits.max_files = 1).await;
    let mended = Project::of(&[("a.py", "")]);
    assert_eq!(
        counts(&client, &mended.clone().since(&Project::leaking(&["a.py"]))).await,
        [0, 0, 1]
    );
    let large = mended
        .since(&Project::leaking(&["a.py", "b.py"]))
        .manifest_json();
    client
        .send("POST", "/api/v1/scans/plan", large)
        .await
        .fails(413, ErrorCode::TooLarge);
    platform.shutdown().await;
    assert!(home.stores("# settings") && !home.stores(&secret(1)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_diffs_base_is_analysed_once() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let base = Project::of(&[("a.py", INJECTION)]);
    let mut diff = base.clone().since(&base);
    assert_eq!(counts(&client, &diff).await, [0, 1, 0]);
    home.sql("UPDATE blobs SET text = '[[], [], []]' WHERE hash LIKE 'flaws%'")
        .await;
    assert_eq!(counts(&client, &diff).await, [1, 0, 0]);
    diff.mode = Mode::Deep;
    assert_eq!(counts(&client, &diff).await, [0, 1, 0]);
}
