//! Real workers that are killed, frozen, stopped or cut off in the middle of a scan.

use goosy_protocol::{Outcome, Scan, State};

use crate::harness::{Client, Gate, Home, Server, eventually};

async fn api(home: &Home, gate: &Gate<'_>) -> (Server, Client) {
    let token = home.member("ann", "acme");
    let server = Server::of(gate.program(), home, &["--workers", "0"]).await;
    let client = server.client().with_token(&token);
    (server, client)
}

/// A second commit would have found the first one's finding unchanged.
async fn assert_committed_once(client: &Client, scan: &Scan) {
    let ended = client.status(scan, 50).await;
    assert_eq!(ended.outcome, Some(Outcome::Findings), "{ended:?}");
    let summary = ended.summary.unwrap();
    assert_eq!((summary.total, summary.new), (1, 1));
    assert_eq!(client.findings(scan).await.len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_killed_workers_scan_is_taken_over() {
    let home = Home::new();
    let gate = Gate::new(&home);
    let (_server, client) = api(&home, &gate).await;
    let scan = client.start(&Gate::project("a.py")).await;
    let first = gate.worker(&[]);
    gate.reached(1).await;
    let _second = gate.worker(&[]);
    drop(first);
    gate.open();
    assert_committed_once(&client, &scan).await;
    assert_eq!(gate.runs(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_that_keeps_killing_workers_fails_and_takes_no_other_with_it() {
    let home = Home::new();
    let gate = Gate::new(&home);
    let (_server, client) = api(&home, &gate).await;
    let innocent = client.start(&Gate::project("a.py")).await;
    let deadly = client.start(&Gate::project("deadly.py")).await;
    // As after two deaths, which spares the test their leases.
    home.sql("UPDATE scans SET losses = 2").await;
    let mut first = gate.worker(&[]);
    gate.reached(1).await;
    assert_eq!(client.status(&deadly, 2).await.state, State::Queued);
    gate.open();
    assert!(!first.ends_well().await);
    assert_committed_once(&client, &innocent).await;

    let _second = gate.worker(&[]);
    let failure = client.status(&deadly, 50).await.failure.unwrap();
    assert!(failure.contains("went down each time"), "{failure}");
    assert_eq!(gate.runs(), 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stopping_worker_finishes_its_scan_or_gives_it_back() {
    let home = Home::new();
    let gate = Gate::new(&home);
    let (_server, client) = api(&home, &gate).await;
    let scan = client.start(&Gate::project("a.py")).await;
    let mut hasty = gate.worker(&["--drain", "100ms"]);
    gate.reached(1).await;
    hasty.signal("TERM");
    assert!(hasty.ends_well().await);
    assert_eq!(client.status(&scan, 0).await.state, State::Queued);
    assert_eq!(home.count("scans WHERE losses = 0").await, 1);

    let mut patient = gate.worker(&["--drain", "60s", "--workers", "1"]);
    gate.reached(2).await;
    let later = client.start(&Gate::project("b.py")).await;
    patient.signal("TERM");
    assert_eq!(client.status(&scan, 1).await.state, State::Running);
    gate.open();
    assert!(patient.ends_well().await);
    assert_committed_once(&client, &scan).await;
    assert_eq!(client.status(&later, 0).await.state, State::Queued);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn a_frozen_worker_that_wakes_up_commits_nothing() {
    let home = Home::shared();
    let gate = Gate::new(&home);
    let (_server, client) = api(&home, &gate).await;
    let scan = client.start(&Gate::project("a.py")).await;
    let mut frozen = gate.worker(&[]);
    gate.reached(1).await;
    frozen.signal("STOP");
    gate.open();
    let mut second = gate.worker(&[]);
    assert_committed_once(&client, &scan).await;
    second.signal("TERM");
    assert!(second.ends_well().await);

    frozen.signal("CONT");
    let next = client.start(&Gate::project("b.py")).await;
    assert_committed_once(&client, &next).await;
    frozen.signal("TERM");
    assert!(frozen.ends_well().await);
    assert_committed_once(&client, &scan).await;
    assert_eq!(home.count("scans WHERE losses = 1").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn an_outage_of_the_database_costs_a_scan_nothing() {
    let home = Home::shared();
    let gate = Gate::new(&home);
    let (server, client) = api(&home, &gate).await;
    let scan = client.start(&Gate::project("a.py")).await;
    let _workers = [gate.worker(&[]), gate.worker(&[])];
    gate.reached(1).await;
    home.cluster().set_open(false);
    let refused = client.get("/readyz").await;
    let refused = refused.fails(503, goosy_protocol::ErrorCode::Unavailable);
    assert!(refused.retryable, "{refused}");
    gate.open();
    // Six renewals take longer than the lease.
    let renewals = || server.log().matches("could not renew").count();
    eventually("every lease runs out", async || renewals() >= 6).await;
    home.cluster().set_open(true);
    assert_committed_once(&client, &scan).await;
    assert_eq!(home.count("scans WHERE losses = 0").await, 1);
    let jobs = async || home.count("apalis.jobs WHERE status <> 'Done'").await;
    eventually("the job is done", async || jobs().await == 0).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn a_scan_that_outlasts_its_workers_connection_is_run_once() {
    let home = Home::shared();
    let gate = Gate::new(&home);
    let (_server, client) = api(&home, &gate).await;
    let scan = client.start(&Gate::project("a.py")).await;
    let _workers = [gate.worker(&[]), gate.worker(&[])];
    gate.reached(1).await;
    // Unlike a cut connection, this fails a statement of the worker that has the job for certain.
    home.sql("ALTER TABLE apalis.jobs RENAME TO hidden").await;
    let silent = "apalis.hidden JOIN apalis.workers w ON w.id = lock_by
        WHERE last_seen < now() - interval '4 seconds'";
    eventually("its worker fails", async || home.count(silent).await == 1).await;
    home.sql("ALTER TABLE apalis.hidden RENAME TO jobs").await;
    let delivered = async || home.count("apalis.jobs WHERE status = 'Done'").await;
    eventually("the job is delivered again", async || {
        delivered().await >= 3
    })
    .await;
    gate.open();
    assert_committed_once(&client, &scan).await;
    assert_eq!(gate.runs(), 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn a_job_waits_for_its_scan_to_be_stored_and_ends_if_it_never_is() {
    let home = Home::shared();
    let gate = Gate::new(&home);
    let (_server, client) = api(&home, &gate).await;
    let _worker = gate.worker(&[]);
    gate.open();
    // Storing a scan ends with its audit entry. This holds that back until a worker has the job.
    home.sql(
        "CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            WHILE EXISTS (SELECT 1 FROM apalis.jobs WHERE status = 'Pending') LOOP
                PERFORM pg_sleep(0.05);
            END LOOP;
            PERFORM pg_sleep(0.5);
            IF NEW.detail LIKE '%refused.py' THEN RAISE 'refused'; END IF;
            RETURN NEW;
        END $$;
        CREATE TRIGGER stall BEFORE INSERT ON audit_entries FOR EACH ROW EXECUTE FUNCTION stall()",
    )
    .await;
    let scan = client.start(&Gate::project("a.py")).await;
    assert_committed_once(&client, &scan).await;

    let refused = Gate::project("refused.py");
    let bundle = refused.bundle(&client.plan(&refused).await);
    let parts = [
        ("manifest", &*refused.manifest_json()),
        ("bundle", &*bundle),
    ];
    assert_eq!(client.multipart("", &parts).await.status, 503);
    let done = async || home.count("apalis.jobs WHERE status = 'Done'").await;
    eventually("both jobs are done", async || done().await == 2).await;
    assert_eq!(home.count("scans").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and an S3 server"]
async fn the_scans_that_a_released_version_left_queued_or_running_survive_the_upgrade() {
    let home = Home::shared();
    let gate = Gate::new(&home);
    let (server, client) = api(&home, &gate).await;
    let scans = [
        client.start(&Gate::project("queued.py")).await,
        client.start(&Gate::project("running.py")).await,
    ];
    drop(server);
    home.sql(crate::store::UNDO_SINCE_RELEASE).await;
    // As version 0.1.0 wrote its jobs, and as one of its processes took the second.
    home.sql(
        "DELETE FROM apalis.jobs;
        INSERT INTO apalis.jobs (id, job_type, job) VALUES
            (apalis.generate_ulid(), 'goosy-scans-1', '1'),
            (apalis.generate_ulid(), 'goosy-scans-1', '2');
        INSERT INTO apalis.workers (id, worker_type, storage_name)
            VALUES ('released', 'goosy-scans-1', 'goosy');
        UPDATE apalis.jobs SET status = 'Queued', lock_by = 'released', lock_at = now()
            WHERE job = '2';
        UPDATE scans SET state = 'running', runner = 'released' WHERE id = 2",
    )
    .await;

    gate.open();
    let server = Server::of(gate.program(), &home, &[]).await;
    let client = (server.client()).with_token(&home.token("ann", "scan:read"));
    for scan in &scans {
        assert_committed_once(&client, scan).await;
    }
    assert_eq!(gate.runs(), 2);
    assert_eq!(home.count("scans WHERE losses = id - 1").await, 2);
}
