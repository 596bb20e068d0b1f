//! What becomes of a scan when processes come and go.

use goosy_platform::Deployment;
use goosy_protocol::ErrorCode::ScanFailed;
use goosy_protocol::State;

use crate::harness::{Home, Project, Server};

#[tokio::test(flavor = "multi_thread")]
async fn a_served_scan_survives_a_kill_whether_queued_or_running() {
    let home = Home::new();
    let token = home.member("ann", "acme");
    let server = Server::start(&home, &["--workers", "0"]).await;
    let client = server.client().with_token(&token);
    let mut scans = Vec::new();
    for path in ["queued.py", "running.py", "deadly.py"] {
        scans.push(client.start(&Project::leaking(&[path])).await);
    }
    assert_eq!(client.status(&scans[0], 1).await.state, State::Queued);
    drop(server);
    home.sql(
        "UPDATE scans SET state = 'running', runner = 'killed', losses = 2 * (id - 2) WHERE id > 1",
    )
    .await;

    let server = Server::start(&home, &[]).await;
    let client = server.client().with_token(&token);
    for scan in &scans[..2] {
        assert_eq!(client.status(scan, 50).await.summary.unwrap().total, 1);
    }
    let failure = client.status(&scans[2], 50).await.failure.unwrap();
    assert!(failure.contains("went down each time"), "{failure}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_embedded_scan_is_run_by_no_other_process_and_fails_with_its_own() {
    for is_orderly in [true, false] {
        let home = Home::local();
        let (owner, owners_client) = home.open_with(|config| config.workers = 0).await;
        let (_embedded, client) = home.open().await;
        let (_served, _) = home.open_with(|c| c.deployment = Deployment::Served).await;
        let scan = owners_client.start(&Project::leaking(&["a.py"])).await;
        client.scan(&Project::leaking(&["b.py"])).await;
        assert_eq!(client.status(&scan, 0).await.state, State::Queued);

        if is_orderly {
            owner.shutdown().await;
        }
        drop((owner, owners_client));
        let failure = client.status(&scan, 50).await.failure.unwrap();
        assert!(failure.contains("ended before the scan did"), "{failure}");
        client.page(&scan, "").await.fails(409, ScanFailed);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_that_was_overtaken_does_not_move_the_baseline_back() {
    let home = Home::new();
    let served = |workers| {
        move |config: &mut goosy_platform::Config| {
            (config.deployment, config.workers) = (Deployment::Served, workers);
        }
    };
    let (_api, client) = home.open_with(served(0)).await;
    let older = client.start(&Project::of(&[("a.py", "")])).await;
    let newer = client.start(&Project::leaking(&["a.py"])).await;
    // Keeps it from every worker, whichever the queue.
    let (hold, release) = match home.is_shared() {
        true => (
            "apalis.jobs SET run_at = now() + interval '1 day' WHERE job = '1'",
            "apalis.jobs SET run_at = now()",
        ),
        false => (
            "scans SET state = 'held' WHERE id = 1",
            "scans SET state = 'queued' WHERE id = 1",
        ),
    };
    home.sql(&format!("UPDATE {hold}")).await;
    let _worker = home.open_with(served(1)).await;
    assert_eq!(client.status(&newer, 50).await.state, State::Completed);
    home.sql(&format!("UPDATE {release}")).await;
    let older = client.status(&older, 50).await;
    assert_eq!((older.state, older.fixed), (State::Completed, vec![]));
    let again = client.scan(&Project::leaking(&["a.py"])).await;
    assert_eq!(again.summary.unwrap().unchanged, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn many_platforms_can_start_and_scan_at_once_in_a_new_data_directory() {
    let home = Home::new();
    let scans = (0..6).map(async |_| {
        let (_platform, client) = home.open().await;
        client
            .scan(&Project::leaking(&["a.py"]))
            .await
            .summary
            .unwrap()
    });
    let summaries = futures_util::future::join_all(scans).await;
    assert!(summaries.iter().all(|summary| summary.total == 1));
    assert_eq!(summaries.iter().map(|summary| summary.new).sum::<u32>(), 1);
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn a_worker_runs_what_a_server_accepts_and_both_stop_when_asked() {
    let home = Home::new();
    let token = home.member("ann", "acme");
    let mut server = Server::start(&home, &["--workers", "0"]).await;
    let mut worker = home.program();
    let mut worker = worker
        .args(["worker", "--log-level", "warn"])
        .spawn()
        .unwrap();
    let client = server.client().with_token(&token);
    let scan = client.scan(&Project::leaking(&["a.py"])).await;
    let stopped = [&mut worker, &mut server.process].map(|process| {
        let mut kill = std::process::Command::new("sh");
        kill.args(["-c", "kill $0", &process.id().to_string()])
            .status()
            .unwrap();
        process.wait().unwrap().success()
    });
    assert_eq!((scan.state, stopped), (State::Completed, [true, true]));
}
