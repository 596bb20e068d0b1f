//! Statuses: which changes are allowed, what is kept of them, and how long a decision holds.

use goosy_protocol::ErrorCode::{InvalidArgument, NotFound};
use goosy_protocol::Status::{Confirmed, FalsePositive, Fixed, New, Suppressed, Triaged, Verified};
use goosy_protocol::{Finding, FindingDetail, FindingId, Manifest, Status, StatusUpdate};

use crate::harness::{Client, Home, INJECTION, Project, secret};

async fn first(client: &Client, project: &Project) -> Finding {
    client.findings(&client.scan(project).await).await.remove(0)
}

async fn detail(client: &Client, id: &FindingId) -> FindingDetail {
    client.get(&format!("/api/v1/findings/{id}")).await.json()
}

async fn moves(client: &Client, id: &FindingId) -> Vec<(Status, Status)> {
    let events = detail(client, id).await.history.events;
    events.iter().rev().map(|it| (it.from, it.to)).collect()
}

async fn set(client: &Client, id: &FindingId, status: Status) -> StatusUpdate {
    client
        .set_status(id, status.as_str(), "checked")
        .await
        .json()
}

fn app(text: &str) -> Project {
    Project::of(&[("a.py", text)])
}

fn guarded() -> String {
    INJECTION.replace("    command =", "    audit(host)\n    command =")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_status_cannot_be_skipped_and_verified_needs_a_reproduction() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let scan = client.scan(&app(INJECTION)).await;
    let id = client.findings(&scan).await.remove(0).id;
    let refused = async |status: Status, why: &str| {
        let reply = client.set_status(&id, status.as_str(), "why not").await;
        let error = reply.fails(400, InvalidArgument);
        assert!(error.message.contains(why), "{error}");
    };
    for status in [New, Verified, Confirmed] {
        refused(status, "can go to triaged, false_positive, suppressed").await;
    }
    refused(Fixed, "only a full scan").await;
    set(&client, &id, Triaged).await;
    refused(Verified, "reproduced").await;
    refused(Confirmed, "can go to").await;
    assert_eq!(moves(&client, &id).await, [(New, Triaged)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_has_who_when_and_a_reason_without_secrets() {
    let home = Home::new();
    let (_platform, local) = home.open().await;
    home.member("ann", "acme");
    let ann = local.with_token(&home.token("ann", "scan:read,scan:write,findings:write"));
    let id = first(&ann, &app(INJECTION)).await.id;
    for reason in ["", " \n", &"x".repeat(2001), "a\0b"] {
        let reply = ann.set_status(&id, "triaged", reason).await;
        assert!(reply.fails(400, InvalidArgument).message.contains("reason"));
    }
    local
        .set_status(&id, "triaged", "not mine")
        .await
        .fails(404, NotFound);

    let reason = format!("only called with {}", secret(1));
    for _repeated in 0..2 {
        assert_eq!(ann.set_status(&id, "suppressed", &reason).await.status, 200);
    }
    let events = detail(&ann, &id).await.history.events;
    assert_eq!((events.len(), &*events[0].by), (1, "ann"));
    assert!(
        events[0].reason.starts_with("only called with") && !events[0].reason.contains(&secret(1))
    );
    let at = humantime::parse_rfc3339(&events[0].at).unwrap();
    assert!(at.elapsed().unwrap().as_secs() < 3600);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_false_positive_holds_until_the_code_on_its_trace_changes() {
    let code = guarded();
    let moved = format!("import sys\n\n{code}\ndef other():\n    pass\n");
    let reformatted = code
        .replace('\'', "\"")
        .replace("    audit", "\n    # why\n    audit");
    for (edited, expected) in [
        (moved, FalsePositive),
        (reformatted.replace('\n', "\r\n"), FalsePositive),
        (code.replace("'ping '", "'ping -c1 '"), New),
        (code.replace("request.args", "request.form"), New),
        (INJECTION.to_owned(), New),
    ] {
        let home = Home::new();
        let (_platform, client) = home.open().await;
        let id = first(&client, &app(&code)).await.id;
        set(&client, &id, FalsePositive).await;
        let again = first(&client, &app(&edited)).await;
        assert_eq!((&again.id, again.status), (&id, expected), "{edited}");
        assert_eq!(moves(&client, &id).await.last().unwrap().1, expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_branch_that_changes_the_trace_loses_the_excuse_for_itself_alone() {
    let topic = |m: &mut Manifest| (m.stream.branch, m.stream.default_branch) = ("t".into(), false);
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let (main, branch) = (app(&guarded()), app(INJECTION).but(topic));
    let id = first(&client, &main).await.id;
    set(&client, &id, FalsePositive).await;
    assert_eq!(first(&client, &branch).await.status, New);
    let memory = detail(&client, &id).await.history.memories.remove(0);
    assert_eq!((&*memory.reason, memory.applies), ("checked", false));

    set(&client, &id, FalsePositive).await;
    for project in [main, branch] {
        assert_eq!(first(&client, &project).await.status, FalsePositive);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_diff_that_removes_the_check_lists_the_false_positive_as_new() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let base = app(&guarded());
    let id = first(&client, &base).await.id;
    set(&client, &id, FalsePositive).await;
    for (code, new) in [
        (format!("import sys\n{}", guarded()), 0),
        (INJECTION.to_owned(), 1),
    ] {
        let scan = client.scan(&app(&code).since(&base)).await;
        let statuses = Vec::from_iter(client.findings(&scan).await.iter().map(|it| it.status));
        assert_eq!(statuses, [New].repeat(new as usize));
        let summary = scan.summary.unwrap();
        assert_eq!(
            [summary.total, summary.new, summary.unchanged],
            [new, new, 1 - new]
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn another_value_of_a_secret_is_not_the_false_positive() {
    let leaking = |digest: &str| {
        let record = serde_json::json!({ "rule_id": "generic-secret", "path": ".env", "line": 1,
            "end_line": 1, "column": 1, "end_column": 9, "name": "KEY", "digest": digest });
        Project::of(&[]).but(|m| m.secrets.push(serde_json::from_value(record).unwrap()))
    };
    let home = Home::new();
    let (_platform, client) = home.open().await;
    set(
        &client,
        &first(&client, &leaking("k1:a")).await.id,
        FalsePositive,
    )
    .await;
    for (digest, expected) in [
        ("k1:a", FalsePositive),
        ("k2:b", FalsePositive),
        ("k1:b", New),
    ] {
        assert_eq!(
            first(&client, &leaking(digest)).await.status,
            expected,
            "{digest}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fixed_finding_that_returns_is_reopened_and_a_suppressed_one_is_not() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let id = first(&client, &app(INJECTION)).await.id;
    set(&client, &id, Triaged).await;
    client.scan(&app("")).await;
    client
        .set_status(&id, "triaged", "again")
        .await
        .fails(400, InvalidArgument);
    assert_eq!(first(&client, &app(INJECTION)).await.status, New);
    assert_eq!(
        moves(&client, &id).await,
        [(New, Triaged), (Triaged, Fixed), (Fixed, New)]
    );
    assert_eq!(detail(&client, &id).await.history.events[0].by, "(scan)");

    set(&client, &id, Suppressed).await;
    client.scan(&app("")).await;
    assert_eq!(first(&client, &app(&guarded())).await.status, Suppressed);
}

#[tokio::test(flavor = "multi_thread")]
async fn history_follows_a_rename_and_a_like_finding_gets_only_a_hint() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    set(
        &client,
        &first(&client, &app(INJECTION)).await.id,
        FalsePositive,
    )
    .await;
    let renamed = first(&client, &Project::of(&[("b.py", INJECTION)])).await;
    assert_eq!(moves(&client, &renamed.id).await, [(New, FalsePositive)]);

    let copy = first(
        &client,
        &Project::of(&[("b.py", INJECTION), ("c.py", INJECTION)]),
    )
    .await;
    assert_eq!((copy.path.as_str(), copy.status), ("c.py", New));
    let memories = detail(&client, &copy.id).await.history.memories;
    assert!(memories.iter().any(|it| it.finding_id == renamed.id));
    assert!(memories.iter().all(|it| !it.applies));
}
