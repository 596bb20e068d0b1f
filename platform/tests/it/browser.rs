//! The login and the dashboard in headless Chromium.

use serde_json::json;

use crate::dashboard::{MARKUP, Shop};
use crate::harness::{Browser, Home, INJECTION, PASSWORD, Project, Server, Tokens, eventually};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_person_signs_in_approves_a_login_and_manages_tokens() {
    let home = Home::new();
    home.output("user add ann --team acme");
    let server = Server::start(&home, &[]).await;
    let client = server.client();
    let grant = client
        .start_login("scan:read scan:write findings:write")
        .await;
    let browser = Browser::start().await;

    browser.open(&grant.verification_uri_complete).await;
    browser.type_in("#name", "ann").await;
    browser.type_in("#password", "a wrong guess\n").await;
    assert_eq!(
        browser.text("[role=alert]").await,
        "The name or the password is wrong."
    );
    browser.photograph("sign-in").await;
    browser.type_in("#password", &format!("{PASSWORD}\n")).await;
    assert_eq!(browser.text("p.code").await, grant.user_code);
    browser.photograph("approval").await;
    browser.click("#approve").await;
    assert_eq!(browser.text(".centred h1").await, "You are logged in");
    browser.photograph("approved").await;
    let login: Tokens = client.poll(&grant).await.json();
    assert!(client.accepts(&login.access_token).await);

    let unwanted = client.start_login("").await;
    browser.open(&unwanted.verification_uri).await;
    browser
        .type_in("#user_code", &unwanted.user_code.to_lowercase())
        .await;
    browser.photograph("code").await;
    browser.click("#continue").await;
    browser.click("#deny").await;
    assert_eq!(browser.text(".centred h1").await, "Login denied");
    assert_eq!(client.poll(&unwanted).await.refusal(), "access_denied");

    browser.open(&server.base).await;
    browser.click("nav [href='/tokens']").await;
    browser.type_in("#name", "shop, GitHub Actions\n").await;
    let token = browser.text("#token").await;
    assert!(client.accepts(&token).await);
    browser.photograph("tokens").await;
    for (section, token) in [("#ci", &token), ("#logins", &login.access_token)] {
        browser.click(&format!("{section} button")).await;
        browser.text(&format!("{section} p.quiet")).await;
        assert!(!client.accepts(token).await);
    }

    assert_eq!(browser.evaluate("document.cookie").await, "");
    let console = browser.post("/se/log", json!({ "type": "browser" })).await;
    assert!(
        !console.to_string().contains("Content Security"),
        "{console}"
    );
    browser.click("#sign-out").await;
    assert_eq!(browser.text("#sign-in").await, "Sign in");
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_finding_is_found_fixed_and_dismissed_from_the_keyboard_and_markup_stays_text() {
    let shop = Shop::open().await;
    let (name, code) = (
        format!("{MARKUP}.py"),
        INJECTION.replace("ping '", &format!("{MARKUP}'")),
    );
    let files = [
        ("app.py", INJECTION),
        (&name, &code),
        ("other.py", INJECTION),
    ];
    shop.ann.scan(&Project::of(&files)).await;
    let browser = Browser::start().await;
    let (ctrl, enter) = (Browser::CTRL, Browser::ENTER);
    // Keys work once the page's script has run.
    let arrived = async |selector: &str| {
        let text = browser.text(selector).await;
        let is_loaded = async || browser.evaluate("document.readyState").await == "complete";
        eventually("the page is loaded", is_loaded).await;
        assert_eq!(browser.evaluate("document.images.length").await, 1);
        text
    };

    browser.open(&shop.link(&shop.ann, "").await).await;
    assert_eq!(arrived("[data-row]").await, "shop");
    browser.photograph("projects").await;
    browser.press(&format!("j{enter}")).await;
    assert_eq!(arrived("#shown").await, "1 to 3 of 3");
    browser.photograph("project").await;

    browser.press("/app.py").await;
    let shown = "document.querySelector('#shown').textContent + location.search";
    let is_filtered = async || browser.evaluate(shown).await == "1 to 1 of 1?q=app.py";
    eventually("the list follows the search", is_filtered).await;
    browser.press(&format!("\u{e015}{enter}")).await;
    assert_eq!(arrived("#status").await, "New");
    let marked = "[...document.querySelectorAll('.line.source mark')].map(it => it.textContent)";
    let marked = browser.evaluate(&format!("{marked}.join('')")).await;
    assert!(
        marked.as_str().unwrap().starts_with("request.args"),
        "{marked}"
    );
    browser.press("f").await;
    assert!(arrived("#fix .added").await.starts_with('+'));

    browser.press(&format!("2{MARKUP}{ctrl}{enter}")).await;
    assert_eq!(arrived("#history .said").await, MARKUP);
    assert_eq!(browser.text("#status").await, "False positive");
    browser.press("u").await;
    assert!(
        arrived("#results .empty")
            .await
            .starts_with("No finding matches")
    );
    browser.click("#results a").await;
    assert_eq!(arrived("#shown").await, "1 to 2 of 2");

    browser.press(&format!("j{enter}")).await;
    assert!(arrived("#trace .file").await.starts_with(&name));
    assert!(
        browser
            .text("#trace")
            .await
            .contains(&format!("'{MARKUP}'"))
    );
    browser.photograph("finding").await;
    browser.press("?").await;
    assert_eq!(browser.text("#keys:popover-open h2").await, "Keys");
    browser.press("m").await;
    assert_eq!(arrived(".card.empty h2").await, "No model was asked");
    browser.photograph("spend").await;
    let console = browser.post("/se/log", json!({ "type": "browser" })).await;
    assert_eq!(console, json!([]));
}
