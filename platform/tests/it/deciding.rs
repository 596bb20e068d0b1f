//! A team's daily use of the pages: searching, deciding in bulk, and forms that are sent twice.

use crate::dashboard::{MARKUP, Shop};
use crate::harness::{Home, INJECTION, PASSWORD, Project, Server, Tokens, Visitor};

pub(crate) fn three() -> Project {
    Project::of(&[
        ("a.py", INJECTION),
        ("b.py", INJECTION),
        ("c.py", INJECTION),
    ])
}

#[tokio::test(flavor = "multi_thread")]
async fn a_search_finds_by_title_cwe_place_and_function() {
    let shop = Shop::open().await;
    let scan = shop.ann.scan(&three()).await;
    let finding = shop.ann.findings(&scan).await.remove(0);
    let mut ann = shop.guest(&shop.ann).await;
    for (words, count) in [
        (finding.title.replace(' ', "+"), 3),
        (format!("cwe-{}", finding.cwe[0]), 3),
        ("CWE-7".to_owned(), 0),
        (format!("b.py:{}", finding.line), 1),
        ("b.py:9999".to_owned(), 0),
        (finding.symbol.unwrap(), 3),
    ] {
        assert_eq!(ann.counts(&format!("?q={words}")).await.1, count, "{words}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_selection_changes_whole_and_a_refused_reason_comes_back_as_text() {
    let shop = Shop::open().await;
    let scan = shop.ann.scan(&three()).await;
    let findings = shop.ann.findings(&scan).await;
    let [a, b] = [0, 1].map(|index| findings[index].id.as_str());
    let form = |other, status| {
        [
            ("scan", scan.scan_id.as_str()),
            ("finding", a),
            ("finding", other),
            ("status", status),
            ("reason", MARKUP),
        ]
    };
    let reader = shop.ann.with_token(&shop.home.token("ann", "scan:read"));
    let (mut ann, mut reader) = (shop.guest(&shop.ann).await, shop.guest(&reader).await);
    let mut expired = shop.guest(&shop.ann).await;
    ann.get("/projects/1").await;
    reader.get("/projects/1").await;
    for (reply, status) in [
        (
            ann.post("/projects/1", &form("none", "suppressed")).await,
            404,
        ),
        (ann.post("/projects/1", &form(b, "verified")).await, 400),
        (
            reader.post("/projects/1", &form(b, "suppressed")).await,
            403,
        ),
        (
            expired.post("/projects/1", &form(b, "suppressed")).await,
            403,
        ),
    ] {
        assert_eq!(reply.status, status);
        assert!(reply.text.contains("onerror=alert") && !reply.text.contains(MARKUP));
    }
    assert_eq!(ann.counts("").await.1, 3);

    let saved = ann
        .post("/projects/1?kind=code", &form(b, "suppressed"))
        .await;
    assert_eq!(saved.header("location"), "/projects/1?kind=code#findings");
    assert_eq!(ann.counts("").await.1, 1);
    assert!(ann.get("/projects/1").await.text.contains("1 still open"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_filtered_link_and_a_repeated_form_do_what_was_meant() {
    let home = Home::new();
    home.output("user add ann --team acme");
    let server = Server::start(&home, &[]).await;
    let (client, mut ann) = (server.client(), Visitor::new(server.client()));
    let link = "/projects/1?q=app.py%3A12+sql&severity=high";
    let form = ann.get(link).await;
    let next = form
        .after("name=\"next\" value=\"")
        .unwrap()
        .replace("&#38;", "&");
    let fields = [("name", "ann"), ("password", PASSWORD), ("next", &next)];
    assert_eq!(ann.post("/sign-in", &fields).await.header("location"), link);

    let page = ann.get("/tokens").await;
    let nonce = page.after("name=\"nonce\" value=\"").unwrap();
    let draft = [
        ("name", "ci"),
        ("days", "1"),
        ("scope", "scan:read"),
        ("nonce", nonce),
    ];
    assert_eq!(ann.post("/tokens", &draft).await.status, 200);
    assert!(
        ann.post("/tokens", &draft)
            .await
            .text
            .contains("made its token already")
    );
    assert_eq!(home.count("tokens WHERE name = 'ci'").await, 1);

    let grant = client.start_login("").await;
    let page = ann
        .get(&format!("/device?user_code={}", grant.user_code))
        .await;
    let receipt = page.after("name=\"receipt\" value=\"").unwrap();
    let approval = [
        ("user_code", &*grant.user_code),
        ("decision", "approve"),
        ("receipt", receipt),
    ];
    for _ in 0..2 {
        assert_eq!(ann.post("/device", &approval).await.status, 200);
    }
    let login: Tokens = client.poll(&grant).await.json();
    assert!(client.accepts(&login.access_token).await);
    assert_eq!(ann.post("/device", &approval).await.status, 200);
    assert_eq!(ann.decide(&grant.user_code, "approve").await.status, 404);
    assert_eq!(ann.decide(&grant.user_code, "deny").await.status, 404);
    assert_eq!(client.poll(&grant).await.refusal(), "invalid_grant");
}
