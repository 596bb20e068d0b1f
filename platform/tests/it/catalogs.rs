//! Filters, totals and order, which are the same whether a scan's catalog is stored or not.

use goosy_protocol::{Finding, FindingsPage, Scan, Severity, Status};

use crate::dashboard::Shop;
use crate::harness::{Client, INJECTION, Project, secret};

/// `keys` secrets in each of three files, and one flaw in each of `flawed`.
pub(crate) fn project(keys: usize, flawed: &[&str]) -> Project {
    let text = format!("key = '{}'\n", secret(1)).repeat(keys);
    let leaks = ["a/keys.py", "a_b/keys.py", "b/keys.py"].map(|path| (path, &*text));
    let flaws = flawed.iter().map(|path| (*path, INJECTION));
    Project::of(&Vec::from_iter(flaws.chain(leaks)))
}

async fn all(client: &Client, scan: &Scan) -> Vec<Finding> {
    let page = client.page(scan, "limit=1000").await;
    page.json::<FindingsPage>().findings
}

/// Holds each filter's total and second page to what the unfiltered list says.
async fn check_filters(client: &Client, scan: &Scan) {
    type Test = fn(&Finding) -> bool;
    let all = all(client, scan).await;
    let filters: [(&str, Test); 6] = [
        ("kind=secret", |it| it.kind.as_str() == "secret"),
        ("severity=critical", |it| it.severity >= Severity::Critical),
        ("change=unchanged", |it| it.change.as_str() == "unchanged"),
        ("status=suppressed", |it| it.status == Status::Suppressed),
        ("path=b/keys.py", |it| it.path.as_str() == "b/keys.py"),
        ("path=a&status=new", |it| {
            it.path.as_str().starts_with("a/") && it.status == Status::New
        }),
    ];
    for (query, test) in filters {
        let expected = Vec::from_iter(all.iter().filter(|it| test(it)).map(|it| &it.id));
        let page = client
            .page(scan, &format!("{query}&offset=1&limit=7"))
            .await;
        let page: FindingsPage = page.json();
        assert_eq!(page.total as usize, expected.len(), "{query}");
        let ids = page.findings.iter().map(|it| &it.id);
        assert!(ids.eq(expected.into_iter().skip(1).take(7)), "{query}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn filters_follow_decisions_and_fixes_in_every_stored_scan() {
    for (keys, stored) in [(5, 0), (200, 2)] {
        let shop = Shop::open().await;
        let first = shop.ann.scan(&project(keys, &["a/app.py"])).await;
        let second = shop.ann.scan(&project(keys, &[])).await;
        assert_eq!(shop.home.count("catalogs").await, stored);
        for finding in &all(&shop.ann, &second).await[2..5] {
            shop.ann.set_status(&finding.id, "suppressed", "ours").await;
        }
        for (scan, query, total) in [
            (&first, "status=fixed", 1),
            (&second, "status=fixed", 1),
            (&first, "status=suppressed", 3),
            (&second, "status=suppressed", 3),
        ] {
            let page: FindingsPage = shop.ann.page(scan, query).await.json();
            assert_eq!(page.total, total, "{query}");
            check_filters(&shop.ann, scan).await;
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_findings_page_knows_its_place_among_the_gravest_first() {
    for keys in [20, 200] {
        let shop = Shop::open().await;
        let mut ann = shop.guest(&shop.ann).await;
        // A new finding is stored before an unchanged one that is graver.
        let leaks = format!("key = '{}'\n", secret(1)).repeat(3 * keys);
        let lesser = "import requests\nrequests.get(url, verify=False)\n";
        let files = [
            ("app.py", INJECTION),
            ("keys.py", &leaks),
            ("new.py", lesser),
        ];
        shop.ann.scan(&Project::of(&files[..2])).await;
        let scan = shop.ann.scan(&Project::of(&files)).await;
        let mut all = all(&shop.ann, &scan).await;
        let stored = all.clone();
        all.sort_by_key(|it| std::cmp::Reverse(it.severity));
        assert_ne!(all[0].id, stored[0].id);

        let list = ann.get("/projects/1").await.text;
        assert!(list.contains(&format!("1 to 50 of {}<", all.len())));
        let shown = all[..50]
            .iter()
            .map(|it| list.find(it.id.as_str()).unwrap());
        assert!(shown.is_sorted());
        let id = &all[55].id;
        assert_eq!(ann.counts(&format!("?q={id}")).await.1, 1);

        // It keeps its place, though the list of open ones no longer has it.
        shop.ann.set_status(id, "suppressed", "ours").await;
        let page = ann.get(&format!("/projects/1/findings/{id}")).await.text;
        assert!(page.contains(&format!(">56 of {}<", all.len())));
        for (key, beside) in [("k", &all[54]), ("j", &all[56])] {
            let (before, _) = page.split_once(&format!("data-key=\"{key}\"")).unwrap();
            let link = before.rsplit_once("href=").unwrap().1;
            assert!(link.contains(beside.id.as_str()), "{link}");
        }
        let bar = ann.counts("").await.0;
        assert!(bar.starts_with(&format!("{} open", all.len() - 1)), "{bar}");
    }
}
