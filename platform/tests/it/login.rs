//! The device grant, refreshing and revoking.

use goosy_protocol::{Scope, WhoAmI};

use crate::harness::{Home, Server, Tokens, Visitor};

pub(crate) async fn ann_signed_in() -> (Home, Server, Visitor) {
    let home = Home::new();
    home.output("user add ann --team acme");
    let server = Server::start(&home, &[]).await;
    let ann = Visitor::signed_in(server.client(), "ann").await;
    (home, server, ann)
}

#[tokio::test(flavor = "multi_thread")]
async fn an_approved_login_is_collected_once_and_nothing_of_it_is_stored_or_logged() {
    let (home, server, mut ann) = ann_signed_in().await;
    let client = server.client();
    let grant = client.start_login("").await;
    assert_eq!(grant.verification_uri, format!("{}/device", server.base));
    let page = grant.verification_uri_complete.strip_prefix(&server.base);
    let page = ann.get(page.unwrap()).await.text;
    assert!(page.contains(&grant.user_code) && page.contains("Upload code and start scans"));
    assert_eq!(client.poll(&grant).await.refusal(), "authorization_pending");

    let typed = format!(" {} ", grant.user_code.to_lowercase().replace('-', " "));
    assert_eq!(ann.decide(&typed, "approve").await.status, 200);
    let reply = client.poll(&grant).await;
    assert_eq!(reply.header("cache-control"), "no-store");
    let tokens: Tokens = reply.json();
    assert_eq!(tokens.expires_in, 3600);
    let me = client.with_token(&tokens.access_token);
    let me: WhoAmI = me.get("/api/v1/whoami").await.json();
    assert_eq!((&*me.user, &*me.team), ("ann", "acme"));
    assert_eq!(me.scopes, Scope::LOGIN);
    assert_eq!(client.poll(&grant).await.refusal(), "invalid_grant");

    for secret in [
        &tokens.access_token,
        &tokens.refresh_token,
        &grant.device_code,
        &grant.user_code,
        &ann.cookies["goosy_session"],
    ] {
        assert!(!home.stores(secret) && !server.log().contains(secret));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_login_can_be_hurried_denied_or_left_to_expire() {
    let (home, server, mut ann) = ann_signed_in().await;
    let client = server.client();
    let [denied, expired] = [client.start_login("").await, client.start_login("").await];
    client.poll(&denied).await;
    // So that the next poll is early however slow this machine is.
    home.sql("UPDATE device_grants SET poll_interval = 500")
        .await;
    assert_eq!(client.poll(&denied).await.refusal(), "slow_down");

    assert_eq!(ann.decide(&denied.user_code, "deny").await.status, 200);
    assert_eq!(ann.decide(&denied.user_code, "approve").await.status, 404);
    assert_eq!(client.poll(&denied).await.refusal(), "access_denied");

    home.sql("UPDATE device_grants SET expires_at = 1").await;
    assert_eq!(ann.decide(&expired.user_code, "approve").await.status, 404);
    assert_eq!(client.poll(&expired).await.refusal(), "expired_token");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refresh_token_rotates_and_its_second_use_ends_that_login_alone() {
    let (_home, server, mut ann) = ann_signed_in().await;
    let client = server.client();
    let (first, other) = (ann.log_in_a_device().await, ann.log_in_a_device().await);
    let second: Tokens = client.refresh(&first.refresh_token, "").await.json();
    assert_ne!(second.refresh_token, first.refresh_token);
    assert!(client.accepts(&second.access_token).await);

    for token in [&first.refresh_token, &second.refresh_token] {
        assert_eq!(client.refresh(token, "").await.refusal(), "invalid_grant");
    }
    assert!(!client.accepts(&first.access_token).await);
    assert!(!client.accepts(&second.access_token).await);
    assert!(client.accepts(&other.access_token).await);

    let race = || client.refresh(&other.refresh_token, "");
    let (one, another) = tokio::join!(race(), race());
    assert_eq!(one.status + another.status, 200 + 400);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_refresh_can_narrow_the_scopes_but_not_widen_them_or_prolong_the_login() {
    let (home, server, mut ann) = ann_signed_in().await;
    let client = server.client();
    let token = ann.log_in_a_device().await.refresh_token;
    let widened = client.refresh(&token, "scan:read verify:run").await;
    assert_eq!(widened.refusal(), "invalid_scope");
    let narrow: Tokens = client.refresh(&token, "scan:read").await.json();
    assert_eq!(narrow.scope, "scan:read");

    home.sql("UPDATE tokens SET expires_at = created_at + 600")
        .await;
    let last: Tokens = client.refresh(&narrow.refresh_token, "").await.json();
    assert_eq!(last.scope, "scan:read scan:write patch:write model:use");
    assert!(last.expires_in <= 600);
}

#[tokio::test(flavor = "multi_thread")]
async fn one_kind_of_credential_never_passes_for_another() {
    let (_home, server, mut ann) = ann_signed_in().await;
    let client = server.client();
    let tokens = ann.log_in_a_device().await;
    let session = ann.cookies["goosy_session"].clone();
    for token in [&tokens.refresh_token, &session] {
        assert!(!client.accepts(token).await);
    }
    for token in [&tokens.access_token, &session] {
        assert_eq!(client.refresh(token, "").await.refusal(), "invalid_grant");
    }
    for token in [tokens.access_token, tokens.refresh_token] {
        ann.cookies.insert("goosy_session".into(), token);
        assert!(!ann.is_signed_in().await);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn revoking_either_token_ends_the_login() {
    let (_home, server, mut ann) = ann_signed_in().await;
    let client = server.client();
    for which in 0..2 {
        let tokens = ann.log_in_a_device().await;
        let token = [&tokens.access_token, &tokens.refresh_token][which];
        for _ in 0..2 {
            let reply = client.oauth("revoke", &[("token", token)]).await;
            assert_eq!(reply.status, 200);
        }
        assert!(!client.accepts(&tokens.access_token).await);
        let reply = client.refresh(&tokens.refresh_token, "").await;
        assert_eq!(reply.refusal(), "invalid_grant");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_password_ends_logins_and_disabling_ends_ci_tokens_too() {
    let (home, server, mut ann) = ann_signed_in().await;
    let client = server.client();
    let (login, ci) = (ann.log_in_a_device().await, home.token("ann", "scan:read"));
    let uncollected = client.start_login("").await;
    ann.decide(&uncollected.user_code, "approve").await;

    home.output("user password ann");
    assert!(!ann.is_signed_in().await && !client.accepts(&login.access_token).await);
    assert_eq!(client.poll(&uncollected).await.refusal(), "invalid_grant");
    home.output("user move ann --team other");
    let me: WhoAmI = client.with_token(&ci).get("/api/v1/whoami").await.json();
    assert_eq!(me.team, "other");

    home.output("user disable ann");
    home.sql("UPDATE users SET created_at = 86400").await;
    assert!(home.output("user list").contains("disabled  1970-01-02"));
    assert_eq!(
        ann.sign_in("ann", crate::harness::PASSWORD).await.status,
        403
    );
    home.output("user enable ann");
    assert!(!client.accepts(&ci).await);
    Visitor::signed_in(client, "ann").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn malformed_requests_fail_in_the_words_of_oauth() {
    let home = Home::new();
    let server = Server::start(&home, &[]).await;
    let client = server.client();
    let start = "/api/platform/auth/device/start";
    let password = [("grant_type", "password"), ("refresh_token", "x")];
    for (reply, expected) in [
        (client.post(start).await, "invalid_request"),
        (client.oauth("device/poll", &[]).await, "invalid_request"),
        (
            client.form(start, &[("client_id", "other")]).await,
            "invalid_client",
        ),
        (
            client.oauth("device/start", &[("scope", "admin")]).await,
            "invalid_scope",
        ),
        (
            client.oauth("refresh", &password).await,
            "unsupported_grant_type",
        ),
    ] {
        assert_eq!(reply.refusal(), expected);
    }
}
