//! Engine processes that misbehave. A shell script stands before the real engine, and breaks down
//! when a request names certain files.

use std::time::Duration;

use goosy_platform::{Config, EngineCommand, Platform};
use goosy_protocol::ErrorCode::{ScanFailed, ScanPending};
use goosy_protocol::{Outcome, Progress, Scan, State};

use crate::harness::{Client, Home, INJECTION, PROGRAM, Project, eventually};

const SCRIPT: &str = r#"
exec 3>&1
echo launched >> "$2"
while IFS= read -r line; do
  printf '%s\n' "$line" >> "$2"
  case $line in
    *'"crash.py"'*) printf '%s\n' '{"started":"app.py"}' '{"started":"crash.py"}' >&3; kill -SEGV $$; exit;;
    *'"hang.py"'*) printf '%s\n' '{"finished":"app.py"}' '{"started":"hang.py"}' >&3;;
    *'"greedy.py"'*) echo 'memory allocation of 8 bytes failed' >&2; kill -ABRT $$; exit;;
    *'"left.py"'*'"right.py"'*) kill -SEGV $$; exit;;
    *) printf '%s\n' "$line";;
  esac
done | "$1" engine
"#;

fn substitute(home: &Home, config: &mut Config) {
    let log = home.path().join("orders");
    config.engine = EngineCommand {
        program: "sh".into(),
        args: vec![
            "-c".into(),
            SCRIPT.into(),
            "sh".into(),
            PROGRAM.into(),
            log.into(),
        ],
    };
}

async fn open(home: &Home) -> (Platform, Client) {
    home.open_with(|config| substitute(home, config)).await
}

/// How many lines that engines were sent hold `text`.
fn orders(home: &Home, text: &str) -> usize {
    let log = std::fs::read_to_string(home.path().join("orders")).unwrap();
    log.lines().filter(|line| line.contains(text)).count()
}

fn with(names: &[&str]) -> Project {
    let mut files = vec![("app.py", INJECTION)];
    files.extend(names.iter().map(|name| (*name, "x = 1\n")));
    Project::of(&files)
}

fn gaps(scan: &Scan) -> Vec<String> {
    let gaps = scan.coverage.as_ref().unwrap().gaps.iter();
    gaps.map(|gap| format!("{}: {}", gap.path, gap.reason))
        .collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn files_that_crash_the_engine_become_gaps_and_the_rest_is_reported() {
    let home = Home::new();
    let (_platform, client) = open(&home).await;
    // `greedy.py` brings it down without being named, as a fault after parsing would.
    let scan = client
        .scan(&with(&["b.py", "crash.py", "c.py", "greedy.py", "d.py"]))
        .await;
    let gaps = gaps(&scan);
    assert_eq!(gaps.len(), 2, "{gaps:?}");
    assert!(gaps[0].starts_with("crash.py: the engine crashed") && gaps[0].contains("SIGSEGV"));
    assert_eq!(
        gaps[1],
        "greedy.py: the engine used up its 4096 MiB of memory on this file"
    );
    assert_eq!(scan.coverage.as_ref().unwrap().files_analyzed, 4);
    assert_eq!(client.findings(&scan).await[0].path.as_str(), "app.py");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_file_that_hangs_the_engine_becomes_a_gap_and_delays_one_scan_only() {
    let home = Home::new();
    let (_platform, client) = home
        .open_with(|config| {
            substitute(&home, config);
            config.engine_limits.file_time = Duration::from_secs(4);
        })
        .await;
    for _ in 0..2 {
        let scan = client.scan(&with(&["hang.py"])).await;
        assert_eq!(
            gaps(&scan),
            ["hang.py: the engine ran out of time on this file"]
        );
        assert_eq!(scan.summary.unwrap().total, 1);
    }
    assert_eq!(orders(&home, "hang.py"), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_breakdown_that_no_one_file_causes_fails_the_scan() {
    let home = Home::new();
    let (_platform, client) = open(&home).await;
    let scan = client
        .scan(&Project::of(&[("left.py", ""), ("right.py", "")]))
        .await;
    assert_eq!(
        (scan.state, scan.outcome),
        (State::Failed, Some(Outcome::Failed))
    );
    assert!(!scan.findings_available && scan.summary.is_none());
    let error = client.page(&scan, "").await.fails(409, ScanFailed);
    assert!(error.message.contains("no single file"), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn an_engine_that_cannot_run_fails_the_scan_and_blames_no_file() {
    for (program, expected) in [
        ("/no/such/engine", "could not start"),
        ("false", "at its start"),
    ] {
        let home = Home::new();
        let (_platform, client) = home.open_with(|c| c.engine.program = program.into()).await;
        let failure = client.scan(&with(&[])).await.failure.unwrap();
        assert!(failure.contains(expected), "{failure}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_that_passes_its_time_fails() {
    let home = Home::new();
    let (_platform, client) = home
        .open_with(|config| {
            substitute(&home, config);
            config.engine_limits.scan_time = Duration::from_millis(300);
        })
        .await;
    let failure = client.scan(&with(&["hang.py"])).await.failure.unwrap();
    assert!(failure.contains("more than 300ms"), "{failure}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_scan_shows_progress_and_cancelling_it_frees_its_worker() {
    let home = Home::new();
    let (_platform, client) = home
        .open_with(|config| {
            substitute(&home, config);
            config.workers = 1;
            config.engine_limits.file_time = Duration::from_secs(3600);
        })
        .await;
    let scan = client.start(&with(&["hang.py"])).await;
    let halfway = Some(Progress { done: 1, total: 2 });
    eventually("it shows progress", async || {
        client.status(&scan, 0).await.progress == halfway
    })
    .await;
    assert!(
        client
            .page(&scan, "")
            .await
            .fails(409, ScanPending)
            .retryable
    );

    let cancelled: Scan = client
        .post(&format!("/api/v1/scans/{}/cancel", scan.scan_id))
        .await
        .json();
    assert_eq!(cancelled.failure.as_deref(), Some("the scan was cancelled"));
    let next = client.scan(&with(&[])).await;
    let late: Scan = client
        .post(&format!("/api/v1/scans/{}/cancel", next.scan_id))
        .await
        .json();
    assert_eq!(late.state, State::Completed);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_warm_engine_is_sent_only_what_it_lacks_for_that_team() {
    let home = Home::new();
    let (_platform, client) = open(&home).await;
    client.scan(&with(&[])).await;
    assert_eq!(
        client
            .scan(&with(&["b.py"]))
            .await
            .summary
            .unwrap()
            .unchanged,
        1
    );
    assert_eq!(
        (orders(&home, "launched"), orders(&home, "os.system")),
        (1, 1)
    );
    client
        .with_token(&home.member("eve", "rival"))
        .scan(&with(&[]))
        .await;
    assert_eq!(
        (orders(&home, "launched"), orders(&home, "os.system")),
        (1, 2)
    );
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn the_engine_is_capped_knows_no_settings_and_dies_with_its_platform() {
    use std::fs::{read_dir, read_to_string};

    let home = Home::new();
    let token = home.member("ann", "acme");
    let server = crate::harness::Server::start(&home, &["--engine-memory", "512"]).await;
    server.client().with_token(&token).scan(&with(&[])).await;
    let parent = format!("PPid:\t{}\n", server.process.id());
    let mut processes = read_dir("/proc")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let status =
        |process: &std::path::Path| read_to_string(process.join("status")).unwrap_or_default();
    let engine = processes
        .find(|process| status(process).contains(&parent))
        .unwrap();

    let limits = read_to_string(engine.join("limits")).unwrap();
    let cap = limits
        .split("Max data size")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next();
    let stacks = 64 * (std::thread::available_parallelism().unwrap().get() + 2);
    assert_eq!(cap.unwrap(), ((512 + stacks) << 20).to_string());
    assert!(
        !read_to_string(engine.join("environ"))
            .unwrap()
            .contains("GOOSY")
    );

    drop(server);
    let is_dead = || status(&engine).is_empty() || status(&engine).contains("zombie");
    eventually("the engine ends", async || is_dead()).await;
}
