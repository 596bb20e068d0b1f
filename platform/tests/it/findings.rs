//! Listing, showing and explaining findings.

use std::collections::HashSet;

use goosy_protocol::ErrorCode::{InvalidArgument, NotFound};
use goosy_protocol::{Explanation, FindingDetail, FindingsPage, Kind, Outcome, Rule, StepKind};

use crate::harness::{Home, INJECTION, Project, secret};

#[tokio::test(flavor = "multi_thread")]
async fn a_flaw_comes_with_its_trace_code_advice_and_explanation() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let scan = client.scan(&Project::of(&[("app.py", INJECTION)])).await;
    assert_eq!(scan.outcome, Some(Outcome::Findings));
    let finding = client.findings(&scan).await.remove(0);
    assert_eq!(
        (finding.kind, finding.line, finding.cwe[0]),
        (Kind::Code, 10, 78)
    );
    assert_eq!(
        (finding.trace[0].kind, finding.trace[0].line),
        (StepKind::Source, 8)
    );

    let path = format!("/api/v1/findings/{}", finding.id);
    let detail: FindingDetail = client.get(&path).await.json();
    let snippet = detail.snippet.unwrap();
    let sink = snippet.text.lines().nth((10 - snippet.start_line) as usize);
    assert_eq!(sink, Some("    os.system(command)"));
    let mut rules: std::collections::HashMap<String, Vec<Rule>> =
        client.get("/api/v1/rules").await.json();
    let rules = rules.remove("rules").unwrap();
    let rule = rules
        .iter()
        .find(|rule| rule.id == finding.rule_id)
        .unwrap();
    assert_eq!(
        (&detail.owasp, &detail.remediation),
        (&rule.owasp, &rule.remediation)
    );

    let prose: Explanation = client.post(&format!("{path}/explain")).await.json();
    for expected in [
        "app.py:10, in `ping`",
        "- app.py:8: `request.args",
        "- line 10: it becomes",
        &rule.impact,
    ] {
        assert!(
            prose.explanation.contains(expected),
            "{}",
            prose.explanation
        );
    }
    assert_eq!(prose.references, rule.references);
}

#[tokio::test(flavor = "multi_thread")]
async fn two_thousand_findings_are_paged_without_loss() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let text = format!("key = '{}'\n", secret(1)).repeat(2000);
    let scan = client.scan(&Project::of(&[("keys.py", &text)])).await;
    let (mut ids, mut lines, mut offset) = (HashSet::new(), Vec::new(), Some(0));
    while let Some(at) = offset {
        let page: FindingsPage = client
            .page(&scan, &format!("offset={at}&limit=500"))
            .await
            .json();
        assert_eq!((page.total, page.findings.len()), (2000, 500));
        lines.extend(page.findings.iter().map(|finding| finding.line));
        ids.extend(page.findings.into_iter().map(|finding| finding.id));
        offset = page.next_offset;
    }
    assert_eq!((ids.len(), lines), (2000, Vec::from_iter(1..=2000)));
    for limit in ["limit=0", "limit=1001"] {
        client.page(&scan, limit).await.fails(400, InvalidArgument);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn filters_select_and_new_findings_come_first() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    client
        .scan(&Project::leaking(&["Src/c.py", "src/a.py", "src_old/b.py"]))
        .await;
    let scan = client
        .scan(&Project::leaking(&[
            "Src/c.py",
            "src/a.py",
            "src_old/b.py",
            "é/z.py",
        ]))
        .await;
    let all = "é/z.py Src/c.py src/a.py src_old/b.py";
    let rule = format!("rule_id={}", client.findings(&scan).await[0].rule_id);
    for (query, expected) in [
        ("", all),
        ("path=src", "src/a.py"),
        ("path=%C3%A9", "é/z.py"),
        ("path=src_old/b.py", "src_old/b.py"),
        ("change=new", "é/z.py"),
        ("kind=secret&severity=medium&status=new", all),
        (&rule, all),
        ("kind=code", ""),
        ("status=fixed", ""),
        ("rule_id=other", ""),
        ("offset=4294967295", ""),
    ] {
        let page: FindingsPage = client.page(&scan, query).await.json();
        let paths = Vec::from_iter(page.findings.iter().map(|finding| finding.path.as_str()));
        assert_eq!(paths.join(" "), expected, "{query}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_finding_is_taken_from_the_callers_own_checkout_first() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let mine = client.scan(&Project::leaking(&["a.py"])).await;
    let newer = Project::leaking(&["a.py"]).but(|manifest| manifest.stream.checkout = "ci".into());
    let newer = client.scan(&newer).await;
    let path = format!("/api/v1/findings/{}", client.findings(&mine).await[0].id);
    for (query, expected) in [
        ("", &newer),
        ("project=shop&checkout=laptop", &mine),
        ("project=shop&checkout=unknown", &newer),
        (&format!("scan_id={}", mine.scan_id), &mine),
    ] {
        let detail: FindingDetail = client.get(&format!("{path}?{query}")).await.json();
        assert_eq!(detail.scan_id, expected.scan_id, "{query}");
    }
    client
        .get(&format!("{path}?project=other"))
        .await
        .fails(404, NotFound);
}

#[tokio::test(flavor = "multi_thread")]
async fn flaws_in_tests_are_counted_in_fast_mode_and_listed_in_deep_mode() {
    let home = Home::new();
    let (_platform, client) = home.open().await;
    let mut project = Project::of(&[("tests/test_app.py", INJECTION)]);
    let fast = client.scan(&project).await;
    assert_eq!(fast.summary.unwrap().total, 0);
    assert!(fast.warnings[0].starts_with("not reported: 1 flaw in the workspace's tests"));
    project.mode = goosy_protocol::Mode::Deep;
    let deep = client.scan(&project).await;
    assert_eq!((deep.summary.unwrap().total, deep.warnings), (1, vec![]));
}
