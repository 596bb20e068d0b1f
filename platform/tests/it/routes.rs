//! A scanned program's routes, through the API and on the dashboard.

use goosy_protocol::ErrorCode::{InvalidArgument, NotFound};
use goosy_protocol::{Authentication, Kind, RoutesPage};

use crate::dashboard::{MARKUP, Shop};
use crate::harness::{Home, Project};

/// Three routes, of which one asks for a sign-in and one has markup in its path; and a gap.
fn program() -> Project {
    let app = format!(
        "from flask import Flask
from flask_login import login_required
app = Flask(__name__)

@app.get('/health')
def health():
    return 'ok'

@app.get('/orders')
@login_required
def orders():
    return 'none'

@app.get('/{MARKUP}')
def odd():
    return 'odd'
"
    );
    Project::of(&[("web/app.py", &app), ("bad.py", "def (")])
}

#[tokio::test(flavor = "multi_thread")]
async fn routes_are_filtered_and_paged_and_come_with_their_gaps() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let id = client.scan(&program()).await.scan_id;
    let ask = async |query: &str| {
        client
            .get(&format!("/api/v1/scans/{id}/routes?{query}"))
            .await
    };
    let first: RoutesPage = ask("limit=2").await.json();
    assert_eq!(
        (first.total, first.routes.len(), first.next_offset),
        (3, 2, Some(2))
    );
    assert_eq!(first.gaps[0].path, "bad.py");
    let last: RoutesPage = ask("limit=2&offset=2&path=web").await.json();
    assert_eq!((&*last.routes[0].symbol, last.next_offset), ("odd", None));
    let guarded: RoutesPage = ask("authentication=required").await.json();
    assert_eq!((guarded.total, &*guarded.routes[0].route), (1, "/orders"));
    assert_eq!(guarded.routes[0].authentication, Authentication::Required);
    assert_eq!(ask("path=we").await.json::<RoutesPage>().total, 0);
    for bad in ["limit=0", "authentication=maybe", "path=../x"] {
        ask(bad).await.fails(400, InvalidArgument);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_that_left_code_out_has_no_list_of_routes_rather_than_an_empty_one() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let id = client
        .scan(&program().but(|it| it.kinds = vec![Kind::Secret]))
        .await
        .scan_id;
    let reply = client.get(&format!("/api/v1/scans/{id}/routes")).await;
    assert!(reply.fails(404, NotFound).message.contains("scan again"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_page_of_routes_filters_names_its_gaps_and_escapes() {
    let shop = Shop::open().await;
    shop.ann.scan(&program()).await;
    let mut guest = shop.guest(&shop.ann).await;
    let page = guest.get("/projects/1/routes").await.text;
    assert!(page.contains("1 to 3 of 3") && page.contains("This list is incomplete"));
    assert!(page.contains("&#60;img src=x") && !page.contains(MARKUP));
    for (query, shown) in [
        ("authentication=none", "1 to 2 of 2"),
        ("q=get+ORDERS", "1 to 1 of 1"),
        ("page=4000000000", "No route matches"),
    ] {
        let page = guest.get(&format!("/projects/1/routes?{query}")).await;
        assert!(page.text.contains(shown), "{query}: {page:?}");
    }
    let rival = shop
        .server
        .client()
        .with_token(&shop.home.member("eve", "rival"));
    assert_eq!(
        shop.guest(&rival)
            .await
            .get("/projects/1/routes")
            .await
            .status,
        404
    );
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs chromium and chromedriver"]
async fn routes_are_filtered_in_a_browser_and_markup_stays_text() {
    use crate::harness::{Browser, eventually};
    let shop = Shop::open().await;
    shop.ann.scan(&program()).await;
    let browser = Browser::start().await;
    let arrived = async |selector: &str| {
        browser.text(selector).await;
        let is_loaded = async || browser.evaluate("document.readyState").await == "complete";
        eventually("the page is loaded", is_loaded).await;
    };
    browser
        .open(&shop.link(&shop.ann, "?project=shop").await)
        .await;
    arrived("#findings").await;
    browser.press("r").await;
    arrived("#routes").await;
    assert!(browser.text("#results").await.contains(MARKUP));
    assert_eq!(browser.evaluate("document.images.length").await, 1);
    browser.photograph("routes").await;

    browser.click("option[value=none]").await;
    browser.type_in("[name=q]", "health").await;
    browser.shows("#shown", "1 to 1 of 1").await;
    let is_kept =
        async || browser.evaluate("location.search").await == "?q=health&authentication=none";
    eventually("the address has both filters", is_kept).await;
    let console = browser
        .post("/se/log", serde_json::json!({ "type": "browser" }))
        .await;
    assert_eq!(console, serde_json::json!([]));
}
