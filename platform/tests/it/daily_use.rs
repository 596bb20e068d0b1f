//! A team's daily use of the dashboard, in headless Chromium.

use goosy_protocol::{LinkRequest, Scope, Status};
use serde_json::json;

use crate::dashboard::Shop;
use crate::deciding::three;
use crate::harness::{Browser, Home, INJECTION, PASSWORD, Project, Tokens};

const ESCAPE: char = '\u{e00c}';

/// A browser at the list of the shop's three findings.
async fn at_the_list(shop: &Shop) -> Browser {
    let browser = Browser::start().await;
    browser
        .open(&shop.link(&shop.ann, "?project=shop").await)
        .await;
    browser.shows("#shown", "1 to 3 of 3").await;
    browser
}

fn save() -> String {
    format!("{}{}", Browser::CTRL, Browser::ENTER)
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_search_finds_each_way_and_keeps_what_was_selected_and_typed() {
    let shop = Shop::open().await;
    let scan = shop.ann.scan(&three()).await;
    let finding = shop.ann.findings(&scan).await.remove(0);
    let browser = at_the_list(&shop).await;
    browser
        .press(&format!("a3ours{ESCAPE}/b.py:{}{ESCAPE}", finding.line))
        .await;
    browser.shows("#shown", "1 to 1 of 1").await;
    browser.shows("tr:has(:checked) .place", "b.py").await;
    browser
        .shows("#bulk:has([value=suppressed]:checked) textarea", "ours")
        .await;
    let cwe = format!("CWE-{}", finding.cwe[0]);
    for words in [finding.title, cwe, finding.symbol.unwrap()] {
        browser.press(&format!("/nothing{ESCAPE}")).await;
        browser.shows("#results .empty", "No finding matches").await;
        browser.press(&format!("/{words}{ESCAPE}")).await;
        browser.shows("#shown", "1 to 3 of 3").await;
    }
    browser.press("a").await;
    browser.shows("#reason", "ours").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn findings_are_dismissed_by_key_and_mouse_and_every_count_follows() {
    let shop = Shop::open().await;
    let scan = shop.ann.scan(&three()).await;
    let browser = at_the_list(&shop).await;
    browser.press("aajx").await;
    browser.click("tbody tr:nth-child(2) [name=finding]").await;
    browser.photograph("selection").await;
    browser.press(&format!("3ours{}", save())).await;
    browser.shows("#shown", "1 to 1 of 1").await;
    let findings = shop.ann.findings(&scan).await;
    let statuses = Vec::from_iter(findings.iter().map(|it| it.status));
    assert_eq!(
        statuses,
        [Status::Suppressed, Status::Suppressed, Status::New]
    );

    let severity = findings[2].severity;
    assert_eq!(browser.text(&format!("#open-{severity} b")).await, "1");
    browser.shows("#scans", "1 still open").await;
    let chart = browser
        .evaluate("document.querySelector('.chart svg').ariaLabel")
        .await;
    assert!(chart.as_str().unwrap().contains(": 1 open"), "{chart}");
    browser.press("p").await;
    browser.shows(".counts", &format!("1 {severity}")).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_fixed_finding_is_listed_with_its_status_on_a_phone_and_leads_to_the_latest_scan() {
    let shop = Shop::open().await;
    shop.ann.scan(&three()).await;
    let browser = at_the_list(&shop).await;
    shop.ann.scan(&Project::of(&[("a.py", INJECTION)])).await;
    browser.type_in("select[name=status]", "Fi").await;
    browser.shows("#results .place", "gone since").await;
    browser.photograph("fixed").await;
    browser.resize(360).await;
    browser.shows("#results .status", "Fixed").await;
    browser.click("[data-row]").await;
    browser.shows("#outdated", "earlier scan").await;
    browser.photograph("outdated").await;
    browser.click("#outdated a").await;
    browser.shows("#shown", "1 to 1 of 1").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_reason_outlasts_a_refusal_and_the_end_of_the_session() {
    let shop = Shop::open().await;
    shop.ann.scan(&three()).await;
    let browser = at_the_list(&shop).await;
    shop.ann.scan(&Project::of(&[("a.py", INJECTION)])).await;
    browser.press(&format!("a3a long reason{}", save())).await;
    browser
        .shows("[role=alert]", "is fixed, and cannot become")
        .await;
    browser.shows("#reason", "a long reason").await;
    browser.photograph("refused").await;

    browser.click("[data-row]").await;
    browser.shows("#status", "New").await;
    shop.home
        .sql("DELETE FROM tokens WHERE kind = 'guest'")
        .await;
    browser.press(&format!("2another reason{}", save())).await;
    browser.shows("#unsaved", "another reason").await;
    browser.photograph("unsaved").await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_filtered_link_outlasts_signing_in_and_a_repeated_form_acts_once() {
    let shop = Shop::open().await;
    shop.ann.scan(&three()).await;
    let (browser, base) = (Browser::start().await, &shop.server.base);
    browser
        .open(&format!("{base}/projects/1?q=b.py:10&kind=code"))
        .await;
    browser.type_in("#name", "ann").await;
    browser.type_in("#password", &format!("{PASSWORD}\n")).await;
    browser.shows("#shown", "1 to 1 of 1").await;
    browser.shows("[name=q]", "b.py:10").await;
    browser.shows("[name=kind]", "code").await;

    let client = shop.server.client();
    let grant = client.start_login("").await;
    browser.resize(1000).await;
    browser.open(&grant.verification_uri_complete).await;
    browser.double_click("#approve").await;
    browser.shows("h1", "You are logged in").await;
    let login: Tokens = client.poll(&grant).await.json();
    assert!(client.accepts(&login.access_token).await);

    browser.open(&format!("{base}/tokens")).await;
    browser.type_in("#name", "nightly\n").await;
    browser.text("#token").await;
    browser.post("/refresh", json!({})).await;
    browser
        .shows("[role=alert]", "made its token already")
        .await;
    assert_eq!(shop.home.count("tokens WHERE name = 'nightly'").await, 1);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn a_bookmark_outlasts_a_restart_and_each_dead_end_says_how_to_get_in() {
    let (home, browser) = (Home::local(), Browser::start().await);
    let (platform, _) = home.open().await;
    let dashboard = platform.dashboard(0, Scope::LOGIN).await.unwrap();
    browser
        .open(&dashboard.link(&LinkRequest::default()).await.unwrap().url)
        .await;
    browser.shows("h2", "Nothing is scanned yet").await;
    browser.photograph("nothing-scanned").await;
    let bookmark = browser.evaluate("location.href").await;
    dashboard.close().await;
    platform.shutdown().await;

    let (platform, _) = home.open().await;
    let dashboard = platform.dashboard(0, Scope::LOGIN).await.unwrap();
    browser.open(bookmark.as_str().unwrap()).await;
    browser
        .shows("main", "Press Enter where goosy-mcp dashboard runs")
        .await;
    browser.photograph("needs-a-link").await;
    let origin = browser.evaluate("location.origin").await;
    browser.open(origin.as_str().unwrap()).await;
    browser
        .shows("main", "Press Enter where goosy-mcp dashboard runs")
        .await;
    browser.photograph("no-such-page").await;
    browser
        .open(&dashboard.link(&LinkRequest::default()).await.unwrap().url)
        .await;
    assert_eq!(browser.evaluate("location.href").await, bookmark);
}
