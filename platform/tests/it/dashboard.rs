//! The dashboard of a served platform: who gets in, and what its pages count and say.

use goosy_protocol::{DashboardLink, Exclusion, Kind, RelPath, SkippedFile, Status, Target};

use crate::harness::{Client, Home, INJECTION, Project, Reply, Server, Visitor};

pub(crate) const MARKUP: &str = "<img src=x onerror=alert(1)>";
const EVERYTHING: &str = "scan:read,scan:write,patch:write,findings:write";

/// A platform, with `ann` of the team `acme`.
pub(crate) struct Shop {
    pub(crate) ann: Client,
    pub(crate) server: Server,
    pub(crate) home: Home,
}

impl Shop {
    pub(crate) async fn open() -> Self {
        let home = Home::new();
        home.output("user add ann --team acme");
        let server = Server::start(&home, &[]).await;
        let ann = server.client().with_token(&home.token("ann", EVERYTHING));
        Self { ann, server, home }
    }

    pub(crate) async fn link(&self, holder: &Client, query: &str) -> String {
        let reply = holder.post(&format!("/api/v1/dashboard/link{query}")).await;
        reply.json::<DashboardLink>().url
    }

    async fn follow(&self, link: &str) -> (Visitor, Reply) {
        let mut visitor = Visitor::new(self.server.client());
        let path = link.strip_prefix(&self.server.base).unwrap();
        let reply = visitor.get(path).await;
        (visitor, reply)
    }

    pub(crate) async fn guest(&self, holder: &Client) -> Visitor {
        self.follow(&self.link(holder, "").await).await.0
    }
}

impl Visitor {
    async fn may_read(&mut self) -> bool {
        self.get("/projects").await.text.contains("<h1>Projects")
    }

    /// The newest bar of the chart, and how many findings are listed.
    pub(crate) async fn counts(&mut self, query: &str) -> (String, usize) {
        let page = self.get(&format!("/projects/1{query}")).await;
        assert_eq!(page.status, 200, "{page:?}");
        let bar = page.after("role=\"img\" aria-label=\"").unwrap_or_default();
        let bar = bar.split_once(": ").unwrap_or_default().1;
        (bar.to_owned(), page.text.matches("data-row").count())
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_lets_one_browser_in_once_and_soon_and_is_no_token() {
    let shop = Shop::open().await;
    shop.ann.scan(&Project::leaking(&["a.py"])).await;
    let link = shop.link(&shop.ann, "?project=shop&branch=a%26b").await;
    let code = link.split(['=', '&']).nth(1).unwrap();
    assert!(!shop.server.client().accepts(code).await);
    let (one, other) = tokio::join!(shop.follow(&link), shop.follow(&link));
    let mut both = [one, other];
    both.sort_by_key(|(_, reply)| reply.status);
    let [(mut first, entry), (mut second, refusal)] = both;
    assert_eq!(entry.header("location"), "/projects/1?branch=a%26b");
    assert_eq!(refusal.status, 403);
    assert!(first.may_read().await && !second.may_read().await);
    let cookie = &first.cookies["goosy_session"];
    assert!(!shop.server.client().accepts(cookie).await);
    assert!(!shop.server.log().contains(code));

    let late = shop.link(&shop.ann, "").await;
    let five_minutes = "UPDATE tokens SET expires_at = expires_at - 300 WHERE kind = 'link'";
    shop.home.sql(five_minutes).await;
    assert_eq!(shop.follow(&late).await.1.status, 403);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_link_gives_no_more_than_its_token_has_and_ends_with_it() {
    let shop = Shop::open().await;
    let scan = shop.ann.scan(&Project::of(&[("a.py", INJECTION)])).await;
    let page = format!(
        "/projects/1/findings/{}",
        shop.ann.findings(&scan).await[0].id
    );
    let token = shop.home.token("ann", "scan:read");
    let reader = shop.server.client().with_token(&token);
    let mut guest = shop.guest(&reader).await;
    let shown = guest.get(&format!("{page}?fix=true")).await.text;
    assert!(shown.contains("needs the scope patch:write") && !shown.contains("<textarea"));
    let dismissal = [("status", "suppressed"), ("reason", "mine")];
    assert_eq!(guest.post(&page, &dismissal).await.status, 403);
    let draft = [("name", "more"), ("days", "1"), ("scope", "findings:write")];
    assert_eq!(
        guest.post("/tokens", &draft).await.after("id=\"token\">"),
        None
    );
    let grant = reader.start_login("").await;
    guest.decide(&grant.user_code, "approve").await;
    assert_eq!(reader.poll(&grant).await.refusal(), "authorization_pending");

    guest.post("/sign-out", &[]).await;
    assert!(!guest.may_read().await && reader.accepts(&token).await);
    let (mut guest, unused) = (shop.guest(&reader).await, shop.link(&reader, "").await);
    reader.oauth("revoke", &[("token", &token)]).await;
    assert!(!guest.may_read().await);
    assert_eq!(shop.follow(&unused).await.1.status, 403);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_users_link_does_not_replace_a_session() {
    let shop = Shop::open().await;
    let eve = shop.ann.with_token(&shop.home.member("eve", "rival"));
    let member = Visitor::signed_in(shop.server.client(), "ann").await;
    for mut ann in [member, shop.guest(&shop.ann).await] {
        let (link, cookies) = (shop.link(&eve, "").await, ann.cookies.clone());
        let path = link.strip_prefix(&shop.server.base).unwrap();
        assert_eq!(ann.get(path).await.status, 403);
        assert!(ann.cookies == cookies && ann.may_read().await);
        ann.post("/sign-out", &[]).await;
        assert_eq!(ann.get(path).await.status, 303);
    }
    let ended = "audit_entries WHERE action = 'session.end' AND user_name = 'ann'";
    assert_eq!(shop.home.count(ended).await, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_team_sees_no_project_scan_finding_or_spend() {
    let shop = Shop::open().await;
    let scan = shop.ann.scan(&Project::leaking(&["private.py"])).await;
    let id = &shop.ann.findings(&scan).await[0].id;
    let charge = "INSERT INTO charges (team_id, user_id, model, question, nano_usd, created_at) \
                  SELECT team_id, user_id, 'dear', 'q', 1500000000, created_at FROM scans";
    shop.home.sql(charge).await;
    let spend = shop.guest(&shop.ann).await.get("/spend").await;
    assert_eq!(spend.after("Today<b>"), Some("$1.50"), "{spend:?}");

    let bob = shop
        .server
        .client()
        .with_token(&shop.home.member("bob", "rival"));
    bob.scan(&Project::leaking(&["own.py"])).await;
    let mut bob = Visitor::signed_in(shop.server.client(), "bob").await;
    let of_ann = format!("?scan={}", scan.scan_id);
    for path in [
        "/projects/1".to_owned(),
        format!("/projects/1/findings/{id}"),
        format!("/projects/2/findings/{id}"),
        format!("/projects/2/findings/{id}{of_ann}"),
        format!("/projects/2{of_ann}"),
    ] {
        assert_eq!(bob.get(&path).await.status, 404, "{path}");
    }
    let dismissal = [("status", "suppressed"), ("reason", "mine")];
    let reply = bob
        .post(&format!("/projects/1/findings/{id}"), &dismissal)
        .await;
    assert_eq!(reply.status, 404);
    assert_eq!(
        bob.get("/projects").await.text.matches("data-row").count(),
        1
    );
    assert!(!bob.get("/spend").await.text.contains("dear"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_counts_follow_whole_scans_and_decisions_and_outlast_their_scans() {
    let shop = Shop::open().await;
    let mut ann = shop.guest(&shop.ann).await;
    let two = Project::leaking(&["a.py", "b.py"]);
    let scan = shop.ann.scan(&two).await;
    let (bar, listed) = ann.counts("").await;
    assert!(bar.starts_with("2 open, 2 ") && listed == 2, "{bar}");

    let one = Project::leaking(&["a.py"]);
    let file = RelPath::new("a.py").unwrap();
    for partial in [
        one.clone().since(&two),
        one.clone().but(|it| it.target = Target::Path(file)),
        one.clone().but(|it| it.kinds = vec![Kind::Code]),
        one.clone()
            .but(|it| (it.stream.branch, it.stream.default_branch) = ("topic".into(), false)),
    ] {
        shop.ann.scan(&partial).await;
        assert_eq!(ann.counts("").await, (bar.clone(), 2));
    }
    assert_eq!(ann.counts("?branch=topic").await.1, 1);

    let page = format!(
        "/projects/1/findings/{}",
        shop.ann.findings(&scan).await[1].id
    );
    ann.get(&page).await;
    let refused = ann
        .post(&page, &[("status", "confirmed"), ("reason", "typed")])
        .await;
    assert!(refused.status == 400 && refused.text.contains(">typed</textarea>"));
    let dismissal = [("status", "suppressed"), ("reason", "a\u{202e}<b>")];
    assert_eq!(ann.post(&page, &dismissal).await.status, 303);
    assert!(ann.get(&page).await.text.contains("a\\u{202e}&#60;b&#62;"));
    let (bar, listed) = ann.counts("").await;
    assert!(bar.starts_with("1 open") && listed == 1, "{bar}");

    shop.home.sql("DELETE FROM scans").await;
    assert_eq!(ann.counts("").await, (bar, 0));
    assert!(
        ann.get("/projects/1")
            .await
            .text
            .contains("nothing is known")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn filters_and_pages_narrow_the_list_and_a_bad_one_is_refused() {
    let shop = Shop::open().await;
    let mut ann = shop.guest(&shop.ann).await;
    let names = Vec::from_iter((0..60).map(|it| format!("Keys/k_{it}.py")));
    let leak = format!("GITHUB = '{}'\n", crate::harness::secret(1));
    let files = names.iter().map(|name| (&**name, &*leak));
    let files = Vec::from_iter(files.chain([("Éa.py", INJECTION)]));
    shop.ann.scan(&Project::of(&files)).await;
    for (query, listed) in [
        ("", 50),
        ("?page=2", 11),
        ("?page=4294967295", 0),
        ("?kind=code&severity=&status=", 1),
        ("?q=keys+k_5", 11),
        ("?q=command+injection", 1),
        ("?q=%C3%89", 1),
        ("?q=%25", 0),
        ("?q=k_5_", 0),
        ("?q='+OR+1=1", 0),
        ("?severity=info", 0),
        ("?status=suppressed", 0),
        ("?status=any&page=2", 11),
        ("?verdict=real", 0),
    ] {
        assert_eq!(ann.counts(query).await.1, listed, "{query}");
    }
    let long = format!("?q={}", "a+".repeat(101));
    for query in ["?severity=dire", "?status=x", "?page=-1", "?q=%00", &long] {
        assert_eq!(ann.get(&format!("/projects/1{query}")).await.status, 400);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_scan_with_a_gap_or_a_failure_after_it_does_not_look_clean() {
    let shop = Shop::open().await;
    let mut ann = shop.guest(&shop.ann).await;
    let huge = SkippedFile {
        path: RelPath::new("huge.py").unwrap(),
        reason: Exclusion::TooLarge,
        size: 1 << 30,
        searched: false,
        unchanged: false,
    };
    let project = Project::of(&[("a.py", "a = 1\n")]).but(|it| it.skipped.push(huge));
    shop.ann.scan(&project).await;
    assert!(ann.get("/projects").await.text.contains(">Incomplete<"));
    let page = ann.get("/projects/1").await.text;
    assert!(page.contains("huge.py") && page.contains("did not look for dependency"));

    shop.ann.scan(&project.clone().since(&project)).await;
    let fail = "UPDATE scans SET state = 'failed', report = NULL, failure = 'it died' WHERE id = 2";
    shop.home.sql(fail).await;
    assert!(ann.get("/projects").await.text.contains("Last scan failed"));
    assert!(
        ann.get("/projects/1")
            .await
            .text
            .contains("about the code: it died")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_fix_on_the_default_branch_leaves_the_flaw_open_on_another() {
    let shop = Shop::open().await;
    let mut ann = shop.guest(&shop.ann).await;
    let flawed = Project::of(&[("a.py", INJECTION)]);
    let main = shop.ann.scan(&flawed).await;
    let topic = flawed.but(|it| (it.stream.branch, it.stream.default_branch) = ("t".into(), false));
    let topic = shop.ann.scan(&topic).await;
    // Being narrower, it leaves the earlier scan to stand for the branch.
    let fixed = Project::of(&[("a.py", "")]).but(|it| it.kinds = vec![Kind::Code]);
    shop.ann.scan(&fixed).await;
    for (query, open) in [("", 0), ("?branch=t", 1)] {
        let (bar, listed) = ann.counts(query).await;
        assert!(bar.starts_with(&format!("{open} open")), "{bar}");
        assert_eq!(listed, open);
    }
    let id = shop.ann.findings(&topic).await.remove(0).id;
    assert_eq!(
        shop.ann.set_status(&id, "triaged", "mine").await.status,
        200
    );
    for (scan, status) in [(main, Status::Fixed), (topic, Status::Triaged)] {
        assert_eq!(shop.ann.findings(&scan).await[0].status, status);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_narrower_scan_never_stands_for_a_wider_one_and_says_what_it_lacks() {
    use Kind::{Code, Dependency, Secret};
    let shop = Shop::open().await;
    let mut ann = shop.guest(&shop.ann).await;
    for (kinds, open, caveat) in [
        (&[Dependency][..], 0, Some("No code or secret scan")),
        (&[Code, Secret], 1, Some("No dependency scan")),
        (&[Dependency], 1, Some("No dependency scan")),
        (Kind::ALL, 1, None),
        (&[Secret], 1, None),
    ] {
        let project = Project::of(&[("a.py", INJECTION)]).but(|it| it.kinds = kinds.to_vec());
        shop.ann.scan(&project).await;
        assert_eq!(ann.counts("").await.1, open, "{kinds:?}");
        assert_eq!(ann.get("/projects").await.after("tag caution\">"), caveat);
        let a_month = "UPDATE tallies SET scanned_at = scanned_at - 30 * 86400";
        shop.home.sql(a_month).await;
    }
}
