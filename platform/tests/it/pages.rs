//! The pages: their guards, and the making of CI tokens.

use crate::harness::{Home, PASSWORD, Server, Visitor};
use crate::login::ann_signed_in;

#[tokio::test(flavor = "multi_thread")]
async fn a_first_start_says_how_to_make_a_user() {
    let home = Home::new();
    let server = Server::start(&home, &[]).await;
    let remedy = "goosy-platform user add NAME";
    assert!(server.log().contains(remedy));
    assert!(server.client().get("/device").await.text.contains(remedy));
    home.output("user add ann");
    assert!(!server.client().get("/device").await.text.contains(remedy));
}

#[tokio::test(flavor = "multi_thread")]
async fn no_form_is_taken_without_its_visitors_token_or_from_another_site() {
    let (_home, server, mut ann) = ann_signed_in().await;
    let grant = server.client().start_login("").await;
    let mut stranger = Visitor::new(server.client());
    stranger.get("/tokens").await;
    let fields = [
        ("user_code", &*grant.user_code),
        ("decision", "approve"),
        ("name", "ann"),
        ("password", PASSWORD),
        ("days", "1"),
        ("scope", "scan:read"),
        ("id", "none"),
    ];
    let mut forgeries = [ann.clone(), ann.clone(), ann.clone(), ann.clone()];
    forgeries[0].csrf.clear();
    forgeries[1].csrf = stranger.csrf;
    forgeries[2].client = server.client().with("sec-fetch-site", "same-site");
    forgeries[3].cookies.clear();
    for mut forgery in forgeries {
        for path in [
            "/device",
            "/tokens",
            "/tokens/revoke",
            "/sign-in",
            "/sign-out",
        ] {
            let reply = forgery.post(path, &fields).await;
            assert_eq!(reply.status, 403, "{path}");
            assert!(reply.text.contains("came from another site"));
        }
    }
    let reply = server.client().poll(&grant).await;
    assert_eq!(reply.refusal(), "authorization_pending");
    assert_eq!(ann.post("/device", &fields).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn signing_in_replaces_the_cookie_and_signing_out_ends_it_on_the_server() {
    let (_home, server, _) = ann_signed_in().await;
    let mut ann = Visitor::new(server.client());
    ann.get("/tokens").await;
    let mut planted = ann.clone();
    ann.sign_in(" Ann ", PASSWORD).await;
    assert!(ann.is_signed_in().await && !planted.is_signed_in().await);
    let mut copy = ann.clone();
    ann.post("/sign-out", &[]).await;
    assert!(!copy.is_signed_in().await);
}

#[tokio::test(flavor = "multi_thread")]
async fn signing_in_leads_only_to_pages_of_this_site() {
    let (_home, _server, mut ann) = ann_signed_in().await;
    let own = "/device?user_code=WDJB-MJHT";
    for (next, expected) in [
        (own, own),
        ("//other.example", "/projects"),
        ("/\\other.example", "/projects"),
        ("https://other.example", "/projects"),
        ("/a\r\nSet-Cookie: x", "/projects"),
    ] {
        ann.get("/tokens").await;
        let fields = [("name", "ann"), ("password", PASSWORD), ("next", next)];
        let reply = ann.post("/sign-in", &fields).await;
        assert_eq!(reply.header("location"), expected);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn behind_tls_links_cookies_and_headers_follow_the_public_address() {
    let home = Home::new();
    home.output("user add ann");
    let public = "https://tools.example/goosy";
    let server = Server::start(&home, &["--public-url", public]).await;
    let client = server.client().with("host", "other.example");
    let grant = client.start_login("").await;
    assert_eq!(grant.verification_uri, format!("{public}/device"));

    let mut ann = Visitor::new(client);
    let (page, failure) = (ann.get("/device").await, ann.client.post("/device").await);
    assert_eq!(page.after("action=\""), Some("/goosy/sign-in"));
    let entered = ann.sign_in("ann", PASSWORD).await;
    assert_eq!(entered.header("location"), "/goosy/projects");
    for cookie in [page.header("set-cookie"), entered.header("set-cookie")] {
        assert!(cookie.starts_with("__Host-goosy_session="));
        assert!(cookie.contains("; HttpOnly; SameSite=Lax; Secure; Path=/;"));
    }
    for reply in [page, failure] {
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"));
        assert!(policy.contains("frame-ancestors 'none'"));
        assert_eq!(reply.header("referrer-policy"), "no-referrer");
        assert_eq!(reply.header("cache-control"), "no-store");
        assert!(reply.headers.contains_key("strict-transport-security"));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn guessing_a_password_is_stopped_for_that_network_and_reveals_no_name() {
    let home = Home::new();
    home.output("user add ann");
    let server = Server::start(&home, &["--proxy-hops", "1"]).await;
    let from = |address| Visitor::new(server.client().with("x-forwarded-for", address));
    let mut guesser = from("192.0.2.1");
    let unknown = guesser.sign_in("nobody", "a wrong guess").await;
    for _ in 0..10 {
        let reply = guesser.sign_in("ann", "a wrong guess").await;
        assert_eq!(reply.status, 403);
        assert_eq!(reply.text, unknown.text.replace("nobody", "ann"));
    }
    assert_eq!(guesser.sign_in("ANN", PASSWORD).await.status, 429);
    let mut disguised = from("192.0.2.9, 192.0.2.1");
    assert_eq!(disguised.sign_in("ann", PASSWORD).await.status, 429);
    assert_eq!(from("192.0.2.2").sign_in("ann", PASSWORD).await.status, 303);
    home.sql("UPDATE attempts SET expires_at = 1").await;
    assert_eq!(guesser.sign_in("ann", PASSWORD).await.status, 303);
}

#[tokio::test(flavor = "multi_thread")]
async fn guessing_user_codes_is_stopped_and_a_right_one_wipes_nothing_out() {
    let (_home, server, mut ann) = ann_signed_in().await;
    let grant = server.client().start_login("").await;
    let right = format!("/device?user_code={}", grant.user_code);
    assert_eq!(ann.get("/device?user_code=1234").await.status, 400);
    for _ in 0..5 {
        assert_eq!(ann.get(&right).await.status, 200);
        assert_eq!(ann.get("/device?user_code=BBBB-BBBB").await.status, 404);
    }
    let mut again = Visitor::signed_in(server.client(), "ann").await;
    assert_eq!(again.get(&right).await.status, 429);
    assert_eq!(again.decide(&grant.user_code, "approve").await.status, 429);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_approval_warns_of_unusual_scopes_and_of_another_address() {
    let home = Home::new();
    home.output("user add ann");
    let server = Server::start(&home, &["--proxy-hops", "1"]).await;
    let mut ann = Visitor::signed_in(server.client(), "ann").await;
    let remote = server.client().with("x-forwarded-for", "192.0.2.7");
    for (client, scope, warns) in [(server.client(), "", false), (remote, "verify:run", true)] {
        let code = client.start_login(scope).await.user_code;
        let page = ann.get(&format!("/device?user_code={code}")).await.text;
        assert_eq!(page.contains("More than a usual login"), warns);
        assert_eq!(page.contains("192.0.2.7, which is not"), warns);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_ci_token_is_shown_once_and_revoked_only_by_its_owner() {
    let (home, server, mut ann) = ann_signed_in().await;
    let draft = [
        ("name", "<b>nightly"),
        ("days", "30"),
        ("scope", "scan:read"),
    ];
    let unscoped = ann.post("/tokens", &draft[..2]).await;
    assert!(unscoped.status == 400 && unscoped.text.contains("at least one scope"));
    let forever = [draft[0], ("days", "4294967295"), draft[2]];
    assert_eq!(ann.post("/tokens", &forever).await.status, 400);

    let created = ann.post("/tokens", &draft).await;
    let token = created.after("id=\"token\">").unwrap();
    assert!(server.client().accepts(token).await);
    let list = ann.get("/tokens").await;
    assert!(list.text.contains("nightly") && !list.text.contains("<b>"));
    assert!(!list.text.contains(token));

    let id = [("id", list.after("name=\"id\" value=\"").unwrap())];
    home.output("user add bob --team acme");
    let mut bob = Visitor::signed_in(server.client(), "bob").await;
    assert!(!bob.get("/tokens").await.text.contains("nightly"));
    bob.post("/tokens/revoke", &id).await;
    assert!(server.client().accepts(token).await);
    ann.post("/tokens/revoke", &id).await;
    assert!(!server.client().accepts(token).await);
}
