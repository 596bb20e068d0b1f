//! The OSV API's client, against a mock that keeps to the API's published specification.

use goosy_platform::Platform;
use goosy_protocol::ErrorCode::Unavailable;
use goosy_protocol::{AdvisoryAnswer, Outcome};
use serde_json::{Value, json};
use wiremock::matchers::{any, method, path, path_regex};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::dependencies::{flask_records, gap, locking, record};
use crate::harness::{Client, Home};

const HOUR: u32 = 3600;

/// Flask 1.0 has three pages: a token alone, one record, and two more of which one is withdrawn.
fn query_batch(request: &Request) -> ResponseTemplate {
    let body: Value = request.body_json().unwrap();
    let queries = body["queries"].as_array().unwrap();
    if queries.len() > 1000 {
        return ResponseTemplate::new(400)
            .set_body_json(json!({ "code": 3, "message": "Too many queries." }));
    }
    let stub = |id| json!({ "id": id, "modified": "2020-01-02T03:04:05.678901Z" });
    let results = queries.iter().map(|query| {
        let is_flask = query["package"] == json!({ "ecosystem": "PyPI", "name": "flask" });
        match query["page_token"].as_str() {
            _ if !is_flask || query["version"] != "1.0" => json!({}),
            None => json!({ "next_page_token": "2" }),
            Some("2") => json!({ "vulns": [stub("PYSEC-2020-1")], "next_page_token": "3" }),
            Some(_) => json!({ "vulns": [stub("GHSA-aaaa-bbbb-cccc"), stub("GONE-1")] }),
        }
    });
    ResponseTemplate::new(200).set_body_json(json!({ "results": Vec::from_iter(results) }))
}

fn get_record(request: &Request) -> ResponseTemplate {
    let id = request.url.path().rsplit('/').next().unwrap();
    let mut withdrawn = record("GONE-1", "PyPI", "flask", ["0", ""]);
    withdrawn["withdrawn"] = json!("2021-01-01T00:00:00Z");
    let mut records = flask_records().into_iter().chain([withdrawn]);
    if let Some(record) = records.find(|record| record["id"] == id) {
        return ResponseTemplate::new(200).set_body_json(record);
    }
    let message = match id {
        "CVE-2020-0001" => {
            "Vulnerability not found, but the following aliases were: GHSA-aaaa-bbbb-cccc PYSEC-2020-1"
        }
        _ => "Vulnerability not found",
    };
    ResponseTemplate::new(404).set_body_json(json!({ "code": 5, "message": message }))
}

async fn open(home: &Home) -> (MockServer, Platform, Client) {
    let osv = MockServer::start().await;
    Mock::given(method("POST"))
        .and(path("/v1/querybatch"))
        .respond_with(query_batch)
        .mount(&osv)
        .await;
    Mock::given(method("GET"))
        .and(path_regex("^/v1/vulns/[^/]+$"))
        .respond_with(get_record)
        .mount(&osv)
        .await;
    let (platform, client) = home
        .open_with(|config| config.advisories.osv_url = Some(osv.uri()))
        .await;
    (osv, platform, client)
}

fn breakage(answer: ResponseTemplate) -> Mock {
    Mock::given(any()).respond_with(answer).with_priority(1)
}

async fn requests(osv: &MockServer) -> usize {
    osv.received_requests().await.unwrap().len()
}

async fn let_pass(home: &Home, seconds: u32) {
    home.sql(&format!(
        "UPDATE osv_answers SET expires_at = expires_at - {seconds}"
    ))
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn queries_are_batched_paged_and_cached_for_each_team() {
    let home = Home::new();
    let (osv, _platform, client) = open(&home).await;
    let many = String::from_iter((0..1500).map(|n| format!("a{n}==1\n"))) + "Flask==1.0\n";
    let project = locking(&[("requirements.txt", &many)]);
    let scan = client.scan(&project).await;
    let findings = client.findings(&scan).await;
    assert_eq!((findings.len(), findings[0].line), (1, 1501));
    assert_eq!(findings[0].dependency.as_ref().unwrap().aliases.len(), 2);
    assert_eq!(scan.coverage.unwrap().dependencies.unwrap().packages, 1501);
    // Two batches, two further pages and three records.
    assert_eq!(requests(&osv).await, 7);

    assert_eq!(client.scan(&project).await.summary.unwrap().unchanged, 1);
    assert_eq!(requests(&osv).await, 7);
    let_pass(&home, 7 * HOUR).await;
    client.scan(&project).await;
    assert_eq!(
        requests(&osv).await,
        7 + 4,
        "unchanged records are not fetched again"
    );
    client
        .with_token(&home.member("eve", "rival"))
        .scan(&project)
        .await;
    assert_eq!(requests(&osv).await, 11 + 7);
}

#[tokio::test(flavor = "multi_thread")]
async fn no_failure_of_the_api_reads_as_clean_or_as_an_unknown_id() {
    let project = locking(&[("requirements.txt", "flask==1.0")]);
    let ok = || ResponseTemplate::new(200);
    for (answer, expected) in [
        (ResponseTemplate::new(503), "503"),
        (ResponseTemplate::new(404).set_body_string("<html>"), "404"),
        (
            ResponseTemplate::new(302).insert_header("location", "/elsewhere"),
            "302",
        ),
        (ok().set_body_string("<html>"), "not OSV"),
        (ok().set_body_json(json!({})), "not OSV"),
        (ok().set_body_json(json!({ "results": [] })), "unanswered"),
        (
            ok().set_body_json(json!({ "results": [{ "vulns": [{ "id": "A-1" }] }] })),
            "without an id",
        ),
    ] {
        let home = Home::new();
        let (osv, _platform, client) = open(&home).await;
        breakage(answer).mount(&osv).await;
        let scan = client.scan(&project).await;
        assert_eq!(scan.outcome, Some(Outcome::Incomplete));
        assert!(gap(&scan).contains(expected), "{scan:?}");
        client
            .get("/api/v1/advisories/CVE-2020-0001")
            .await
            .fails(503, Unavailable);
    }
    let home = Home::new();
    let (osv, _platform, client) = open(&home).await;
    breakage(ResponseTemplate::new(502))
        .up_to_n_times(1)
        .mount(&osv)
        .await;
    assert_eq!(client.scan(&project).await.outcome, Some(Outcome::Findings));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_old_answer_stands_in_for_a_week_and_a_slow_failure_is_not_repeated() {
    let home = Home::new();
    let (osv, _platform, client) = open(&home).await;
    let project = locking(&[("requirements.txt", "flask==1.0")]);
    client.scan(&project).await;
    let slow = ResponseTemplate::new(429).set_delay(std::time::Duration::from_millis(2100));
    breakage(slow).mount(&osv).await;
    let_pass(&home, 30 * HOUR).await;
    let before = requests(&osv).await;
    for _ in 0..2 {
        let scan = client.scan(&project).await;
        assert_eq!(scan.summary.unwrap().unchanged, 1);
        assert!(
            scan.warnings[0].contains("up to 30 hours old"),
            "{:?}",
            scan.warnings
        );
        assert_eq!(requests(&osv).await, before + 1);
    }
    let_pass(&home, 6 * 24 * HOUR).await;
    assert!(gap(&client.scan(&project).await).contains("429"));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_id_that_is_only_an_alias_is_followed() {
    let home = Home::new();
    let (_osv, _platform, client) = open(&home).await;
    let ask = async |id| {
        client
            .get(&format!("/api/v1/advisories/{id}"))
            .await
            .json::<AdvisoryAnswer>()
    };
    let advisory = ask("CVE-2020-0001").await.advisory.unwrap();
    assert_eq!(
        (&*advisory.id, advisory.references.len()),
        ("GHSA-aaaa-bbbb-cccc", 1)
    );
    assert!(ask("GONE-1").await.advisory.unwrap().withdrawn.is_some());
    assert!(!ask("CVE-1999-0000").await.found);
}
