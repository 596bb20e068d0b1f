//! Tokens, scopes, teams, and the shape of refusals.

use goosy_protocol::ErrorCode::{AuthRequired, Forbidden, InvalidArgument, NotFound};
use goosy_protocol::{FindingDetail, Health, Scan, Scope, State, WhoAmI};
use serde_json::Value;

use crate::harness::{Home, Project, Server};

/// Everything else in the document must name its scopes, and keep to them.
const OPEN_ROUTES: [&str; 6] = [
    "/api/platform/auth/device/poll",
    "/api/platform/auth/device/start",
    "/api/platform/auth/refresh",
    "/api/platform/auth/revoke",
    "/healthz",
    "/readyz",
];

#[tokio::test(flavor = "multi_thread")]
async fn every_route_demands_exactly_the_scopes_that_it_documents() {
    let home = Home::new();
    home.member("ann", "acme");
    let server = Server::start(&home, &[]).await;
    let anonymous = server.client();
    let document: Value = anonymous.get("/api/openapi.json").await.json();
    let holding = |scopes: &[Scope]| {
        let names = Vec::from_iter(scopes.iter().map(|scope| scope.as_str()));
        anonymous.with_token(&home.token("ann", &names.join(",")))
    };

    let (mut open, mut guarded) = (Vec::new(), 0);
    for (route, operations) in document["paths"].as_object().unwrap() {
        for (method, operation) in operations.as_object().unwrap() {
            let (method, path) = (method.to_uppercase(), route.replace("{id}", "none"));
            let Some(security) = operation.get("security") else {
                open.push(route.as_str());
                continue;
            };
            guarded += 1;
            let reply = anonymous.send(&method, &path, Vec::new()).await;
            reply.fails(401, AuthRequired);
            assert_eq!(reply.header("www-authenticate"), "Bearer");

            let required: Vec<Scope> =
                serde_json::from_value(security[0]["token"].clone()).unwrap();
            if required.is_empty() {
                assert_eq!(route, "/api/v1/whoami", "a route needs a scope");
                continue;
            }
            let others = Vec::from_iter(Scope::ALL.iter().copied().filter(|s| *s != required[0]));
            let reply = holding(&others).send(&method, &path, Vec::new()).await;
            let error = reply.fails(403, Forbidden);
            assert_eq!(error.required.as_ref(), Some(&required), "{route}");
            assert_eq!(error.granted, Some(others), "{route}");
            let reply = holding(&required).send(&method, &path, Vec::new()).await;
            assert!(
                matches!(reply.status, 200 | 400 | 404),
                "{route}: {reply:?}"
            );
        }
    }
    open.sort_unstable();
    assert_eq!(open, OPEN_ROUTES);
    assert!(guarded >= 10);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_openapi_document_defines_all_that_it_refers_to() {
    let home = Home::new();
    let reply = Server::start(&home, &[])
        .await
        .client()
        .get("/api/openapi.json")
        .await;
    let schemas = &reply.json::<Value>()["components"]["schemas"];
    let references = reply.text.split("#/components/schemas/").skip(1);
    let names = Vec::from_iter(references.map(|rest| rest.split('"').next().unwrap()));
    assert!(names.contains(&"ErrorEnvelope"));
    for name in names {
        assert!(schemas.get(name).is_some(), "{name}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_team_shares_its_scans_and_no_other_team_sees_them() {
    let home = Home::new();
    let (_platform, local) = home.open().await;
    let ci = local.with_token(&home.member("ci", "acme"));
    let colleague = local.with_token(&home.member("ann", "acme"));
    let stranger = local.with_token(&home.member("eve", "rival"));
    let project = Project::leaking(&["a.py"]);
    let plain = Project::of(&[("b.py", "x = 1\n")]).but(|m| m.project = "plain".into());
    ci.scan(&plain).await;
    let scan = ci.with("idempotency-key", "k").scan(&project).await;
    let (id, finding) = (&scan.scan_id, ci.findings(&scan).await.remove(0).id);

    for (method, path) in [
        ("GET", format!("/api/v1/scans/{id}")),
        ("GET", format!("/api/v1/scans/{id}/findings")),
        ("GET", format!("/api/v1/scans/{id}/routes")),
        ("POST", format!("/api/v1/scans/{id}/cancel")),
        ("GET", "/api/v1/scans/latest?project=shop".to_owned()),
        ("GET", format!("/api/v1/findings/{finding}")),
        ("GET", format!("/api/v1/findings/{finding}?scan_id={id}")),
        (
            "GET",
            format!("/api/v1/findings/{finding}?project=shop&checkout=other"),
        ),
        ("POST", format!("/api/v1/findings/{finding}/explain")),
    ] {
        assert_eq!(
            colleague.send(method, &path, Vec::new()).await.status,
            200,
            "{path}"
        );
        for outsider in [&stranger, &local] {
            outsider
                .send(method, &path, Vec::new())
                .await
                .fails(404, NotFound);
        }
    }

    // Knowing a file's hash neither confirms that another team has it nor lets one use it.
    assert!(colleague.plan(&plain).await.is_empty());
    assert_eq!(stranger.plan(&plain).await.len(), 1);
    let parts = [
        ("manifest", &*plain.manifest_json()),
        ("bundle", &*plain.bundle(&[])),
    ];
    stranger
        .multipart("", &parts)
        .await
        .fails(400, InvalidArgument);

    // The same project name and key make a scan with a baseline of its own.
    let own = stranger.with("idempotency-key", "k").scan(&project).await;
    assert_ne!(&own.scan_id, id);
    assert_eq!(own.summary.unwrap().new, 1);
    let detail: FindingDetail = colleague
        .get(&format!("/api/v1/findings/{finding}"))
        .await
        .json();
    assert_eq!(&detail.scan_id, id);
    let latest: Scan = colleague
        .get("/api/v1/scans/latest?project=shop")
        .await
        .json();
    assert_eq!((&latest.scan_id, latest.state), (id, State::Completed));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_works_until_it_expires_and_is_stored_only_as_a_hash() {
    let home = Home::new();
    let token = home.member("Ann", "acme");
    let server = Server::start(&home, &[]).await;
    let client = server.client().with_token(&token);
    let me: WhoAmI = client.get("/api/v1/whoami").await.json();
    assert_eq!((&*me.user, &*me.team), ("ann", "acme"));
    assert_eq!(me.scopes, [Scope::ScanRead, Scope::ScanWrite]);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert_eq!((me.expires_at.unwrap() - now).div_ceil(86_400), 90);

    home.sql("UPDATE tokens SET expires_at = created_at").await;
    client.get("/api/v1/whoami").await.fails(401, AuthRequired);
    let random_part = token.strip_prefix("goosy_mcp_").unwrap();
    assert!(home.stores("acme") && !home.stores(random_part));
    assert!(!server.log().contains(random_part));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_embedded_token_is_worth_nothing_to_another_process() {
    let home = Home::new();
    let (platform, client) = home.open().await;
    let (_other, elsewhere) = home.open().await;
    let token = platform.local_token(&[Scope::ScanRead]).await.unwrap();
    let token = secrecy::ExposeSecret::expose_secret(&token);
    assert_eq!(
        client.with_token(token).get("/api/v1/rules").await.status,
        200
    );
    client
        .with_token(token)
        .post("/api/v1/scans/plan")
        .await
        .fails(403, Forbidden);
    elsewhere
        .with_token(token)
        .get("/api/v1/rules")
        .await
        .fails(401, AuthRequired);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_the_framework_refuses_is_in_the_envelope_too() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    client.get("/api/v1/nothing").await.fails(404, NotFound);
    let reply = client.post("/api/v1/rules").await;
    reply.fails(405, InvalidArgument);
    assert_eq!(reply.header("allow"), "GET,HEAD");
    for (method, path, names) in [
        ("GET", "/api/v1/scans/a?wait=soon", "wait"),
        ("GET", "/api/v1/scans/a/findings?severity=dire", "critical"),
        ("GET", "/api/v1/scans/a/findings?path=../x", "relative"),
        ("GET", "/api/v1/scans/latest", "project"),
        ("GET", "/api/v1/scans/%FF", "UTF-8"),
        ("POST", "/api/v1/scans/local", "multipart"),
        ("POST", "/api/v1/scans/local?mode=slow", "deep"),
    ] {
        let error = client
            .send(method, path, Vec::new())
            .await
            .fails(400, InvalidArgument);
        assert!(error.message.contains(names), "{path}: {error}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stopped_platform_is_alive_but_not_ready() {
    let home = Home::new();
    let (platform, client) = home.open().await;
    assert_eq!(client.get("/readyz").await.status, 200);
    platform.shutdown().await;
    assert_eq!(client.get("/readyz").await.status, 503);
    let health: Health = client.get("/healthz").await.json();
    assert_eq!(health.version, env!("CARGO_PKG_VERSION"));
}
