//! Signing in through a mock OpenID Connect provider.

use std::collections::HashMap;

use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use goosy_protocol::WhoAmI;
use openidconnect::PrivateSigningKey as _;
use openidconnect::core::{CoreEdDsaPrivateSigningKey, CoreJwsSigningAlgorithm};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::harness::{Home, Reply, Server, Visitor};

fn key(seed: u8) -> CoreEdDsaPrivateSigningKey {
    // How PKCS #8 begins an Ed25519 key.
    let der = [
        &b"0.\x02\x01\x000\x05\x06\x03+ep\x04\"\x04 "[..],
        &[seed; 32],
    ]
    .concat();
    let (label, body) = ("PRIVATE KEY-----", BASE64_STANDARD.encode(der));
    let pem = format!("-----BEGIN {label}\n{body}\n-----END {label}\n");
    CoreEdDsaPrivateSigningKey::from_ed25519_pem(&pem, None).unwrap()
}

fn signed(claims: &Value, seed: u8) -> String {
    let parts = [&json!({ "alg": "EdDSA" }), claims];
    let parts = parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()));
    let text = parts.join(".");
    let signature = key(seed).sign(&CoreJwsSigningAlgorithm::EdDsa, text.as_bytes());
    format!(
        "{text}.{}",
        BASE64_URL_SAFE_NO_PAD.encode(signature.unwrap())
    )
}

fn fields(form: &[u8]) -> HashMap<String, String> {
    url::form_urlencoded::parse(form).into_owned().collect()
}

fn change(object: &mut Value, changes: &Value) {
    for (name, value) in changes.as_object().unwrap() {
        object[name] = value.clone();
    }
}

/// How Apple's description of itself differs.
fn apple() -> Value {
    json!({
        "response_modes_supported": ["query", "fragment", "form_post"],
        "scopes_supported": ["openid", "email", "name"],
        "token_endpoint_auth_methods_supported": ["client_secret_post"],
        "userinfo_endpoint": null,
    })
}

struct Scene {
    home: Home,
    provider: MockServer,
    server: Server,
}

impl Scene {
    async fn new(more: &[&str]) -> Self {
        Self::of_provider(json!({}), more).await
    }

    /// The provider describes itself with these `changes`.
    async fn of_provider(changes: Value, more: &[&str]) -> Self {
        let (home, provider) = (Home::new(), MockServer::start().await);
        let issuer = provider.uri();
        let mut metadata = json!({
            "issuer": issuer,
            "authorization_endpoint": format!("{issuer}/authorize"),
            "token_endpoint": format!("{issuer}/token"),
            "userinfo_endpoint": format!("{issuer}/userinfo"),
            "jwks_uri": format!("{issuer}/keys"),
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["EdDSA"],
        });
        change(&mut metadata, &changes);
        let info = json!({ "sub": "terse", "email": "tom@work.example", "email_verified": true });
        for (route, body) in [
            ("/.well-known/openid-configuration", metadata),
            ("/keys", json!({ "keys": [key(1).as_verification_key()] })),
            ("/userinfo", info),
        ] {
            let answer = ResponseTemplate::new(200).set_body_json(body);
            let mock = Mock::given(path(route)).respond_with(answer);
            mock.mount(&provider).await;
        }
        let args = ["--oidc-issuer", &issuer, "--oidc-client-id", "goosy"];
        let args = [&args[..], &["--oidc-allow", "@work.example"], more].concat();
        let server = Server::start(&home, &args).await;
        Self {
            home,
            provider,
            server,
        }
    }

    /// Goes to the provider, which will vouch for Ann but for `changes`. Gives the way back.
    async fn authorize(&self, visitor: &mut Visitor, changes: Value, key: u8) -> String {
        let away = visitor.get("/sign-in/oidc?next=/device").await;
        self.vouch(away.header("location"), changes, key).await
    }

    /// The same, for a browser that was sent to `address`.
    async fn vouch(&self, address: &str, changes: Value, key: u8) -> String {
        let address = url::Url::parse(address).unwrap();
        let mut asked = fields(address.query().unwrap().as_bytes());
        let mut claims = json!({
            "iss": self.provider.uri(), "aud": "goosy", "sub": "1", "nonce": asked["nonce"],
            "iat": 1, "exp": u32::MAX, "email": "ann@work.example", "email_verified": true,
        });
        change(&mut claims, &changes);
        let challenge = asked.remove("code_challenge").unwrap();
        let holds_verifier = move |request: &Request| {
            let verifier = &fields(&request.body)["code_verifier"];
            BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)) == challenge
        };
        let id_token = signed(&claims, key);
        let tokens = json!({ "access_token": "a", "token_type": "Bearer", "id_token": id_token });
        let mock = Mock::given(path("/token")).and(holds_verifier);
        let mock = mock.respond_with(ResponseTemplate::new(200).set_body_json(tokens));
        mock.mount(&self.provider).await;
        let back = asked["redirect_uri"].strip_prefix(&self.server.base);
        format!("{}?code=c&state={}", back.unwrap(), asked["state"])
    }

    async fn sign_in(&self, changes: Value, key: u8) -> (Visitor, Reply) {
        let mut visitor = Visitor::new(self.server.client());
        let back = self.authorize(&mut visitor, changes, key).await;
        let reply = visitor.get(&back).await;
        (visitor, reply)
    }

    /// The user and team of a login that this person approves.
    async fn identity(&self, changes: Value) -> [String; 2] {
        let (mut visitor, reply) = self.sign_in(changes, 1).await;
        assert_eq!(reply.header("location"), "/device", "{}", self.server.log());
        visitor.get("/device").await;
        let token = visitor.log_in_a_device().await.access_token;
        let client = self.server.client().with_token(&token);
        let me: WhoAmI = client.get("/api/v1/whoami").await.json();
        [me.user, me.team]
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_account_is_made_at_the_first_sign_in_and_found_again_by_its_subject() {
    let scene = Scene::new(&["--oidc-team", "acme"]).await;
    let ann = ["ann@work.example", "acme"];
    assert_eq!(scene.identity(json!({})).await, ann);
    assert_eq!(
        scene.identity(json!({ "email": "new@work.example" })).await,
        ann
    );
    let terse = json!({ "sub": "terse", "email": null, "email_verified": null });
    assert_eq!(scene.identity(terse).await[0], "tom@work.example");

    scene.home.output("user disable ann@work.example");
    assert_eq!(scene.sign_in(json!({}), 1).await.1.status, 403);
}

#[tokio::test(flavor = "multi_thread")]
async fn each_providers_way_of_vouching_for_an_address_is_read() {
    let scene = Scene::new(&[]).await;
    for (changes, is_admitted) in [
        // Auth0.
        (json!({ "updated_at": "2026-03-01T09:30:00.000Z" }), true),
        // Apple.
        (
            json!({ "email_verified": "true", "is_private_email": "false" }),
            true,
        ),
        (json!({ "email_verified": "false" }), false),
        // Entra.
        (json!({ "email_verified": null, "xms_edov": true }), true),
        (json!({ "email_verified": null, "xms_edov": "1" }), true),
        (json!({ "email_verified": null, "xms_edov": false }), false),
        (json!({ "email_verified": false, "xms_edov": true }), false),
    ] {
        let (mut visitor, _) = scene.sign_in(changes.clone(), 1).await;
        assert_eq!(visitor.is_signed_in().await, is_admitted, "{changes}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_address_never_leads_into_an_existing_account_or_team() {
    let scene = Scene::new(&[]).await;
    scene
        .home
        .output("user add ann@work.example --team bob@work.example");
    let [user, team] = scene.identity(json!({})).await;
    assert!(user.starts_with("user-") && team == format!("~{user}"));
    let bob = json!({ "sub": "2", "email": "bob@work.example" });
    assert_eq!(scene.identity(bob).await[1], "~bob@work.example");
}

#[tokio::test(flavor = "multi_thread")]
async fn no_one_gets_in_on_a_token_that_is_wrong_in_any_way() {
    let scene = Scene::new(&[]).await;
    for (changes, key) in [
        (json!({}), 2),
        (json!({ "iss": "https://other.example" }), 1),
        (json!({ "aud": "other" }), 1),
        (json!({ "nonce": "other" }), 1),
        (json!({ "exp": 2 }), 1),
        (json!({ "email_verified": false }), 1),
        (json!({ "email": "eve@home.example" }), 1),
    ] {
        let (mut visitor, reply) = scene.sign_in(changes.clone(), key).await;
        assert_eq!(reply.status, 403, "{changes}");
        assert!(!visitor.is_signed_in().await);
    }
    assert_eq!(scene.home.output("user list --format json"), "[]\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn the_way_back_works_only_in_the_browser_that_set_out() {
    let scene = Scene::new(&[]).await;
    let [mut ann, mut idle, mut busy] = [(); 3].map(|()| Visitor::new(scene.server.client()));
    let back = scene.authorize(&mut ann, json!({}), 1).await;
    scene.authorize(&mut busy, json!({}), 1).await;
    assert_eq!(idle.get(&back).await.status, 403);
    assert_eq!(busy.get(&back).await.status, 403);
    assert_eq!(ann.get(&back).await.status, 303);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_form_is_asked_for_only_where_the_provider_needs_it() {
    let auth0 = json!({
        "response_modes_supported": ["query", "fragment", "form_post"],
        "scopes_supported": ["openid", "profile", "name", "email"],
    });
    let only_forms = json!({ "response_modes_supported": ["form_post"] });
    for (provider, scope, mode) in [
        (json!({}), "openid email profile", None),
        (auth0, "openid email profile", None),
        (only_forms, "openid email profile", Some("form_post")),
        (apple(), "openid email", Some("form_post")),
    ] {
        let scene = Scene::of_provider(provider, &[]).await;
        let away = scene.server.client().get("/sign-in/oidc").await;
        let asked = fields(
            away.header("location")
                .split_once('?')
                .unwrap()
                .1
                .as_bytes(),
        );
        assert_eq!(asked["scope"], scope);
        assert_eq!(asked.get("response_mode").map(String::as_str), mode);
    }
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_form_from_apples_site_signs_in_though_it_comes_without_cookies() {
    let scene = Scene::of_provider(apple(), &[]).await;
    let page = ResponseTemplate::new(200).set_body_raw("<h1>Apple</h1>", "text/html");
    let mock = Mock::given(path("/authorize")).respond_with(page);
    mock.mount(&scene.provider).await;
    let (browser, base) = (crate::harness::Browser::start().await, &scene.server.base);
    browser.open(&format!("{base}/device")).await;
    browser.photograph("provider").await;
    browser.click("#provider").await;
    browser.shows("h1", "Apple").await;
    let address = browser.evaluate("location.href").await;
    let claims = json!({ "email_verified": "true" });
    let back = scene.vouch(address.as_str().unwrap(), claims, 1).await;
    let (route, query) = back.split_once('?').unwrap();
    let mut answer = fields(query.as_bytes());
    answer.insert(
        "user".into(),
        json!({ "email": "eve@work.example" }).to_string(),
    );
    let inputs = answer
        .iter()
        .map(|(name, value)| format!("<input name={name} value='{value}'>"));
    // Two ports of one host are one site, and a `data:` page is another.
    let inputs = String::from_iter(inputs);
    let form = format!("<form method=post action={base}{route}>{inputs}<button>Continue");
    browser.open(&format!("data:text/html,{form}")).await;
    browser.click("button").await;
    browser.shows("header form", "ann@work.example").await;
    assert_eq!(browser.evaluate("location.pathname").await, "/device");
}
