//! The routes that name a model: scopes, teams, repeated requests, and a store that fails.

use goosy_platform::{ModelSettings, Network, Platform};
use goosy_protocol::ErrorCode::{CostCapExceeded, Forbidden, NotFound, Unavailable};
use goosy_protocol::{FindingsPage, Scope, TriageRun, Verdict};
use serde_json::{Value, json};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers};

use crate::harness::{Client, Home, INJECTION, Project, Reply};

const REAL: &str = r#"{"verdict": "real", "confidence": 0.9, "reason": "It is."}"#;

struct Rig {
    home: Home,
    endpoint: MockServer,
    client: Client,
    models: ModelSettings,
    _platform: Platform,
}

impl Rig {
    /// A reply costs $0.01, and could cost $0.1024.
    async fn new(content: &str, daily_cap: Option<&str>) -> Self {
        let (home, endpoint) = (Home::new(), MockServer::builder().start().await);
        let reply = json!({ "choices": [{ "message": { "content": content } }],
                            "usage": { "prompt_tokens": 1, "completion_tokens": 100 } });
        let reply = ResponseTemplate::new(200).set_body_json(reply);
        Mock::given(matchers::any())
            .respond_with(reply)
            .mount(&endpoint)
            .await;
        let prices = home.path().join("prices.json");
        std::fs::write(
            &prices,
            r#"{"m": {"input_per_million": 0, "output_per_million": 100}}"#,
        )
        .unwrap();
        let variable = |name: &str| match name {
            "GOOSY_LLM_BASE_URL" => Some(endpoint.uri()),
            "GOOSY_LLM_PRICES" => Some(prices.display().to_string()),
            "GOOSY_LLM_DAILY_CAP_USD" => daily_cap.map(str::to_owned),
            _ => None,
        };
        let models = ModelSettings::read(&variable, Network::default()).unwrap();
        let (_platform, client) = home
            .open_with(|config| config.models = models.clone())
            .await;
        Self {
            home,
            endpoint,
            client,
            models,
            _platform,
        }
    }

    async fn requests(&self) -> usize {
        self.endpoint.received_requests().await.unwrap().len()
    }
}

/// A request for a verdict on the one finding of a new scan.
async fn request(client: &Client) -> Value {
    let scan = client.scan(&Project::of(&[("a.py", INJECTION)])).await;
    let id = client.findings(&scan).await.remove(0).id;
    json!({ "subject": { "scan": { "scan_id": scan.scan_id, "finding_id": id } }, "model": "m" })
}

async fn triage(client: &Client, request: &Value) -> Reply {
    client
        .send("POST", "/api/v1/triage?wait=50", request.to_string().into())
        .await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_verdict_that_cannot_be_stored_comes_back_with_the_error() {
    for table in ["records", "model_answers", "charges"] {
        let rig = Rig::new(REAL, None).await;
        let request = request(&rig.client).await;
        let full = match rig.home.is_shared() {
            true => format!(r#"ALTER TABLE {table} ADD CONSTRAINT "disk full" CHECK (false)"#),
            false => format!(
                "CREATE TRIGGER t BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'disk full'); END"
            ),
        };
        rig.home.sql(&full).await;
        let result = triage(&rig.client, &request)
            .await
            .json::<TriageRun>()
            .results
            .remove(0)
            .triage;
        assert_eq!(
            (result.verdict, &*result.bill.cost_usd.to_string()),
            (Verdict::Real, "$0.01")
        );
        assert!(
            result.bill.store_error.unwrap().contains("disk full"),
            "{table}"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_scan_is_filtered_by_verdict_also_in_the_next_scan() {
    let Rig { client, .. } = &Rig::new(REAL, None).await;
    let project = crate::catalogs::project(200, &["a.py", "b.py"]);
    let scan = client.scan(&project).await;
    let page = async |query| client.page(&scan, query).await.json::<FindingsPage>();
    let id = page("path=b.py").await.findings.remove(0).id;
    let subject = json!({ "scan": { "scan_id": scan.scan_id, "finding_id": id } });
    triage(client, &json!({ "subject": subject, "model": "m" })).await;
    let real = page("verdict=real").await;
    assert_eq!((real.total, &real.findings[0].id), (1, &id));

    // The next scan has the verdict from the start, and so has that finding first.
    let next = client.scan(&project).await;
    for query in ["verdict=real", "kind=code", "path=b.py"] {
        let page: FindingsPage = client.page(&next, query).await.json();
        assert_eq!(page.findings[0].id, id, "{query}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_is_spent_when_the_daily_cap_cannot_be_read() {
    let rig = Rig::new(REAL, Some("9")).await;
    let request = request(&rig.client).await;
    rig.home.sql("DROP TABLE charges").await;
    triage(&rig.client, &request).await.fails(503, Unavailable);
    assert_eq!(rig.requests().await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_team_has_its_own_findings_cache_and_day() {
    let rig = Rig::new(REAL, Some("0.11")).await;
    rig.home.member("eve", "rival");
    let rival = rig
        .client
        .with_token(&rig.home.token("eve", "scan:read,scan:write,model:use"));
    let ours = request(&rig.client).await;
    triage(&rival, &ours).await.fails(404, NotFound);
    for (client, request) in [(&rig.client, &ours), (&rival, &request(&rival).await)] {
        assert!(
            !triage(client, request)
                .await
                .json::<TriageRun>()
                .bill
                .cached
        );
    }
    rig.home.sql("DELETE FROM model_answers").await;
    triage(&rig.client, &ours).await.fails(400, CostCapExceeded);
    rig.home
        .sql("UPDATE charges SET created_at = created_at - 86400")
        .await;
    assert_eq!(triage(&rig.client, &ours).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_repeated_request_asks_nothing_again_even_where_there_was_no_answer() {
    let rig = Rig::new("", None).await;
    let mut request = request(&rig.client).await;
    request["request_id"] = json!("r1");
    let id = request["subject"]["scan"]["finding_id"].as_str().unwrap();
    let explain = format!("/api/v1/findings/{id}/explain?model=m&request_id=r2");
    for _ in 0..2 {
        let run: TriageRun = triage(&rig.client, &request).await.json();
        assert_eq!(run.bill.cost_usd.to_string(), "$0.01");
        assert!(
            rig.client
                .post(&explain)
                .await
                .text
                .contains("the reply is empty")
        );
    }
    assert_eq!(rig.requests().await, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_reaches_two_servers_has_one_cap_one_bill_and_one_rate() {
    let rig = Rig::new(REAL, None).await;
    let (_other, second) = rig
        .home
        .open_with(|it| it.models = rig.models.clone())
        .await;
    let texts = [1, 2, 3, 4, 5].map(|n| {
        (
            format!("{n}.py"),
            INJECTION.replace("host", &format!("h{n}")),
        )
    });
    let files = Vec::from_iter(texts.iter().map(|(path, text)| (&**path, &**text)));
    let scan = rig.client.scan(&Project::of(&files)).await;
    // Room for a worst case after two replies, and not after three.
    let request = json!({ "subject": { "scan": { "scan_id": scan.scan_id } }, "model": "m",
                          "max_cost_usd": 0.125, "request_id": "r1" });
    for client in [&rig.client, &second] {
        let run: TriageRun = triage(client, &request).await.json();
        assert_eq!((run.results.len(), run.left_out.len()), (3, 2));
        assert_eq!(run.bill.cost_usd.to_string(), "$0.03");
    }
    assert_eq!(rig.requests().await, 3);

    // As if the first server had booked every turn of the next two seconds.
    let until = std::time::UNIX_EPOCH.elapsed().unwrap() + std::time::Duration::from_secs(2);
    let booked = format!("UPDATE paces SET whole_at = {}", until.as_micros());
    rig.home.sql(&booked).await;
    triage(&second, &self::request(&second).await).await;
    assert_eq!(rig.requests().await, 4);
    assert!(std::time::UNIX_EPOCH.elapsed().unwrap() >= until);
}

#[tokio::test(flavor = "multi_thread")]
async fn naming_a_model_needs_its_scope_on_any_route() {
    let rig = Rig::new(REAL, None).await;
    rig.home.member("ann", "acme");
    let ann = rig
        .client
        .with_token(&rig.home.token("ann", "scan:read,scan:write,patch:write"));
    let request = request(&ann).await;
    let id = request["subject"]["scan"]["finding_id"].as_str().unwrap();
    for route in ["explain", "patch"] {
        let reply = ann
            .post(&format!("/api/v1/findings/{id}/{route}?model=m"))
            .await;
        assert_eq!(
            reply.fails(403, Forbidden).required.unwrap(),
            [Scope::ModelUse]
        );
    }
    assert_eq!(rig.requests().await, 0);
}
