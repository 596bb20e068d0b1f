//! Dependencies, checked against a local copy of advisories.

use std::io::Write as _;
use std::path::PathBuf;

use goosy_platform::Platform;
use goosy_protocol::ErrorCode::{InvalidArgument, Unavailable};
use goosy_protocol::{AdvisoryAnswer, Explanation, Kind, Outcome, RelPath, Scan, Severity, Target};
use serde_json::{Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::harness::{Client, Home, INJECTION, Project};

pub(crate) fn record(id: &str, ecosystem: &str, name: &str, [from, fixed]: [&str; 2]) -> Value {
    let mut events = vec![json!({ "introduced": from })];
    events.extend((!fixed.is_empty()).then(|| json!({ "fixed": fixed })));
    json!({
        "id": id, "modified": "2020-01-02T03:04:05Z", "summary": "A flaw",
        "affected": [{
            "package": { "ecosystem": ecosystem, "name": name },
            "ranges": [{ "type": "ECOSYSTEM", "events": events }],
        }],
    })
}

/// Two records of one flaw in Flask before 2.0.
pub(crate) fn flask_records() -> [Value; 2] {
    let mut records = ["GHSA-aaaa-bbbb-cccc", "PYSEC-2020-1"].map(|id| {
        let mut record = record(id, "PyPI", "flask", ["0", "2.0"]);
        record["aliases"] = json!(["CVE-2020-0001"]);
        record
    });
    records[0]["database_specific"] = json!({ "severity": "HIGH", "cwe_ids": ["CWE-20"] });
    records[1]["references"] = json!([{ "type": "FIX", "url": "https://flask.example/fix" }]);
    records
}

pub(crate) fn locking(files: &[(&str, &str)]) -> Project {
    Project::of(files).but(|manifest| manifest.kinds = Kind::ALL.to_vec())
}

pub(crate) fn gap(scan: &Scan) -> &str {
    let [gap] = &scan.coverage.as_ref().unwrap().gaps[..] else {
        panic!("{scan:?}")
    };
    &gap.reason
}

fn folder(home: &Home, records: &[Value]) -> PathBuf {
    let folder = home.path().join("osv");
    std::fs::create_dir_all(&folder).unwrap();
    for record in records {
        let name = format!("{}.json", record["id"].as_str().unwrap());
        std::fs::write(folder.join(name), format!("\u{feff}{record}")).unwrap();
    }
    folder
}

async fn open(home: &Home, records: &[Value]) -> (Platform, Client) {
    home.open_with(|config| config.advisories.folder = Some(folder(home, records)))
        .await
}

fn zipped(records: &[Value]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (index, record) in records.iter().enumerate() {
        zip.start_file(
            format!("{index}.json"),
            zip::write::SimpleFileOptions::default(),
        )
        .unwrap();
        write!(zip, "{record}").unwrap();
    }
    zip.finish().unwrap().into_inner()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_finding_points_at_its_line_and_says_all_that_is_known() {
    let home = Home::new();
    let (_platform, client) = open(&home, &flask_records()).await;
    let requirements = "safe==1\nFlask==1.1\nloose>=1\n";
    let scan = client
        .scan(&locking(&[
            ("requirements.txt", requirements),
            ("app.py", INJECTION),
        ]))
        .await;
    let page: Value = client.page(&scan, "kind=dependency").await.json();
    assert_eq!(page["total"], 1);
    let expected = json!({
        "title": "flask 1.1: A flaw", "path": "requirements.txt", "line": 2, "severity": "high",
        "cwe": [20, 1395], "package": "flask", "version": "1.1", "fixed_version": "2.0",
        "advisory_id": "GHSA-aaaa-bbbb-cccc", "aliases": ["CVE-2020-0001", "PYSEC-2020-1"],
        "direct": true, "development_only": false, "imported": true, "severity_basis": "database",
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&page["findings"][0][field], value, "{field}");
    }
    let checked = scan.coverage.unwrap().dependencies.unwrap();
    assert_eq!(
        (checked.packages, &*checked.unresolved[0].package),
        (2, "loose")
    );
    assert!(
        checked
            .source
            .unwrap()
            .ends_with("days old (the newest is of 2020-01-02)")
    );
    assert!(
        scan.warnings
            .iter()
            .any(|warning| warning.ends_with("update it"))
    );

    let id = page["findings"][0]["id"].as_str().unwrap();
    let prose: Explanation = client
        .post(&format!("/api/v1/findings/{id}/explain"))
        .await
        .json();
    assert!(prose.explanation.contains("is fixed in 2.0") && prose.references[0].ends_with("cccc"));
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_version_with_a_verdict_fixes_a_finding() {
    let home = Home::new();
    let (_platform, client) = open(&home, &flask_records()).await;
    for (text, expected) in [
        ("flask==1.0", [1, 0, 0]),
        ("\nflask==1.1", [0, 1, 0]),
        ("Flask>=1.1", [0, 0, 0]),
        ("flask=1.1", [0, 0, 0]),
        ("flask==2.0", [0, 0, 1]),
    ] {
        let summary = client
            .scan(&locking(&[("requirements.txt", text)]))
            .await
            .summary
            .unwrap();
        assert_eq!(
            [summary.new, summary.unchanged, summary.fixed],
            expected,
            "{text}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn without_advisories_dependencies_are_a_gap_and_code_is_still_reported() {
    let home = Home::new();
    let project = locking(&[("requirements.txt", "flask==1.0"), ("app.py", INJECTION)]);
    let (platform, client) = open(&home, &flask_records()).await;
    client.scan(&project).await;
    platform.shutdown().await;
    let (platform, offline) = home.open().await;
    let scan = offline.scan(&project).await;
    assert!(gap(&scan).contains("GOOSY_OFFLINE") && gap(&scan).contains("advisories sync"));
    assert_eq!(
        (offline.findings(&scan).await[0].kind, scan.fixed),
        (Kind::Code, vec![])
    );
    offline
        .get("/api/v1/advisories/CVE-2020-0001")
        .await
        .fails(503, Unavailable);

    let nothing_to_check = offline
        .scan(&locking(&[("requirements.txt", "flask")]))
        .await;
    assert_eq!(nothing_to_check.outcome, Some(Outcome::Clean));
    platform.shutdown().await;
    let (_platform, lost) = home
        .open_with(|c| c.advisories.folder = Some(home.path().join("none")))
        .await;
    assert!(gap(&lost.scan(&project).await).contains("GOOSY_ADVISORY_DIR"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_folder_speaks_only_for_its_ecosystems_and_is_read_again_when_it_changes() {
    let home = Home::new();
    let (_platform, client) = open(&home, &flask_records()).await;
    let project = locking(&[("package.json", r#"{ "dependencies": { "web": "1.0.0" } }"#)]);
    assert!(gap(&client.scan(&project).await).contains("no advisories for npm"));

    let folder = folder(&home, &[record("NEW-1", "npm", "web", ["0", ""])]);
    std::fs::write(folder.join("cut.json"), "{ \"id\":").unwrap();
    let scan = client.scan(&project).await;
    let gaps = &scan.coverage.as_ref().unwrap().gaps;
    assert!(gaps[0].reason.contains("cut.json"));
    let finding = client.findings(&scan).await.remove(0);
    assert_eq!(finding.severity, Severity::Medium);
    assert!(
        finding.message.contains("severity unknown")
            && finding.message.contains("no fixed version")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_manifest_whose_lockfile_is_outside_the_scanned_path_is_not_clean() {
    let home = Home::new();
    let (_platform, client) = open(&home, &flask_records()).await;
    let project = Project::of(&[
        ("requirements.txt", "flask"),
        ("requirements.lock", "flask==1.0"),
    ]);
    let project = project.but(|manifest| {
        manifest.kinds = vec![Kind::Dependency];
        manifest.target = Target::Path(RelPath::new("requirements.txt").unwrap());
    });
    assert!(gap(&client.scan(&project).await).contains("in requirements.lock"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_advisory_is_found_by_any_of_its_ids_in_any_case() {
    let home = Home::new();
    let (_platform, client) = open(&home, &flask_records()).await;
    let ask = async |id| client.get(&format!("/api/v1/advisories/{id}")).await;
    for (typed, id) in [
        ("cve-2020-0001", "GHSA-aaaa-bbbb-cccc"),
        ("GHSA-AAAA-BBBB-CCCC", "GHSA-aaaa-bbbb-cccc"),
        ("PYSEC-2020-1", "PYSEC-2020-1"),
    ] {
        let advisory = ask(typed).await.json::<AdvisoryAnswer>().advisory.unwrap();
        assert_eq!((&*advisory.id, advisory.severity), (id, Severity::High));
        assert_eq!(advisory.references, ["https://flask.example/fix"]);
    }
    let unknown: AdvisoryAnswer = ask("CVE-1999-0000").await.json();
    assert_eq!((unknown.found, unknown.advisory), (false, None));
    ask("PyPI%20flask").await.fails(400, InvalidArgument);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_synced_copy_is_used_until_it_is_removed_and_survives_a_failed_sync() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let project = locking(&[("requirements.txt", "flask==1.0")]);
    let total = async || client.scan(&project).await.summary.unwrap().total;
    let sync = |from: PathBuf| home.command("advisories sync --from").arg(from).assert();
    let (archive, whole) = (home.path().join("all.zip"), zipped(&flask_records()));
    std::fs::write(&archive, &whole).unwrap();
    sync(archive.clone()).success();
    assert_eq!(total().await, 1);

    std::fs::write(&archive, &whole[..whole.len() / 2]).unwrap();
    for bad in [archive, folder(&home, &[]), home.path().join("none")] {
        sync(bad).code(2);
    }
    assert_eq!(total().await, 1);
    home.output("advisories remove");
    assert_eq!(total().await, 0);

    let mirror = MockServer::start().await;
    let download = format!("advisories sync --mirror {}", mirror.uri());
    home.command(&download).assert().code(2);
    let answer = |records: &[Value]| ResponseTemplate::new(200).set_body_bytes(zipped(records));
    Mock::given(path("/PyPI/all.zip"))
        .respond_with(answer(&flask_records()))
        .mount(&mirror)
        .await;
    Mock::given(wiremock::matchers::any())
        .respond_with(answer(&[]))
        .mount(&mirror)
        .await;
    assert!(
        home.output(&download)
            .contains("made a local copy of 2 OSV records")
    );
    assert_eq!(total().await, 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_edit_is_offered_that_leaves_the_flaw_or_brings_another() {
    let home = Home::new();
    let records = [
        record("A-1", "PyPI", "unfixed", ["0", ""]),
        record("A-2", "PyPI", "unfixed", ["0", "2"]),
        record("B-1", "PyPI", "worse", ["0", "2"]),
        record("B-2", "PyPI", "worse", ["2", ""]),
    ];
    let (_platform, client) = open(&home, &records).await;
    let scan = client
        .scan(&locking(&[("requirements.txt", "unfixed==1\nworse==1\n")]))
        .await;
    let mut findings = client.findings(&scan).await;
    findings.sort_by_key(|finding| finding.message.clone());
    let expected = [
        (false, "states no version"),
        (true, "it has: A-1"),
        (false, "it has: B-2"),
    ];
    assert_eq!(findings.len(), expected.len());
    for (finding, (is_offered, words)) in findings.iter().zip(expected) {
        let fix: goosy_protocol::Fix = client
            .post(&format!("/api/v1/findings/{}/patch", finding.id))
            .await
            .json();
        assert_eq!(
            (fix.diff.is_some(), fix.verified),
            (is_offered, is_offered),
            "{fix:?}"
        );
        assert!(fix.guidance.contains(words), "{fix:?}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_advisory_is_accepted_by_disabling_any_of_its_ids_and_is_still_counted() {
    let home = Home::new();
    let (_platform, client) = open(&home, &flask_records()).await;
    for (id, hidden) in [
        ("CVE-2020-0001", 1),
        ("GHSA-aaaa-bbbb-cccc", 1),
        ("CVE-1999-0000", 0),
    ] {
        let project = locking(&[("requirements.txt", "flask==1.0")]);
        let scan = client
            .scan(&project.but(|it| it.disabled_rules = vec![id.into()]))
            .await;
        let summary = scan.summary.unwrap();
        assert_eq!((summary.suppressed, summary.total), (hidden, 1 - hidden));
        assert!(!scan.warnings.concat().contains("does not exist"));
    }
}
