use goosy_protocol::{Explanation, Finding, FindingDetail, FindingsPage, FindingsQuery, Scan};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, from_value, json};

use super::*;

fn finding(text: &str, steps: usize) -> Value {
    let path = format!("a{}", text.chars().take(900).collect::<String>());
    let step = |line| {
        json!({ "kind": "flow", "path": path, "line": line, "end_line": line,
                "column": 1, "end_column": 2, "note": text })
    };
    json!({ "id": "f1", "rule_id": "sql-injection", "kind": "code", "title": text, "message": text,
            "severity": "high", "confidence": "high", "cwe": [89], "change": "new", "status": "new",
            "path": path, "line": 50, "end_line": 50, "symbol": text,
            "triage": { "verdict": "real", "reason": text, "fix": text, "model": "m", "stage": 1,
                        "escalation_failed": false, "warnings": [text], "store_error": text },
            "trace": (1..=steps).map(step).collect::<Vec<_>>() })
}

fn detail_of(mut finding: Value, advice: &str, code: &str) -> FindingDetail {
    finding["scan_id"] = json!("s1");
    finding["owasp"] = json!(advice);
    finding["remediation"] = json!(advice);
    let mut past = finding["triage"].clone();
    (past["by"], past["at"], past["current"]) = (json!("ann"), json!("2027"), json!(true));
    (past["from"], past["to"]) = (json!("new"), json!("triaged"));
    (finding["verdicts"], finding["events"]) = (json!([past, past]), json!([past, past]));
    finding["references"] = json!([advice]);
    finding["snippet"] = json!({ "start_line": 1, "text": code });
    from_value(finding).unwrap()
}

#[track_caller]
fn parsed(reply: Reply) -> Value {
    let text = reply.into_text();
    assert!(text.len() <= 8000, "{} bytes", text.len());
    serde_json::from_str(&text).unwrap()
}

/// Text that swells most as JSON, at any length.
fn hostile() -> impl Strategy<Value = String> {
    let unit = prop::sample::select(vec!["a", "\"", "\x01", "中", "𝕏", "\u{202e}", "\u{9b}"]);
    (unit, 0..12_u32).prop_map(|(unit, power)| unit.repeat(1 << power))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_cursor_comes_back_whole_and_no_change_to_it_is_read(
        (scan_id, path, rule_id) in (".{0,40}", "[a-zé \n]{1,9}(/[a-z]{1,9}){0,3}", any::<Option<String>>()),
        (offset, limit) in any::<(Option<u32>, Option<u32>)>(),
        (at, other) in (any::<prop::sample::Index>(), "[A-Za-z0-9_=é-]{0,2}"),
    ) {
        let path = goosy_protocol::RelPath::new(path).ok();
        let query = FindingsQuery { path, rule_id, offset, limit, ..FindingsQuery::default() };
        let cursor = FindingsCursor { scan_id: scan_id.into(), query };
        let text = cursor.encode();
        prop_assert_eq!(FindingsCursor::decode(&text).unwrap(), cursor);
        let (at, mut changed) = (at.index(text.len()), text.clone());
        changed.replace_range(at..=at, &other);
        prop_assert_eq!(FindingsCursor::decode(&changed).is_ok(), changed == text);
    }

    #[test]
    fn every_reply_fits_and_every_page_advances(text in hostile(), count in 1..30_usize) {
        let one = finding(&text, count);
        let scanned: Scan = from_value(json!({
            "scan_id": "s1", "state": "completed", "mode": "fast", "findings_available": true,
            "coverage": { "files_analyzed": 1, "excluded": {}, "unsupported": {},
                          "gaps": vec![json!({ "path": text, "reason": text }); count] },
            "warnings": vec![&text; count], "fixed": vec![&one; count],
        })).unwrap();
        let findings = vec![from_value::<Finding>(one.clone()).unwrap(); count];
        let listing = Listing {
            query: FindingsQuery::default(),
            page: FindingsPage {
                scan_id: scanned.scan_id.clone(), findings, total: 99, next_offset: None,
            },
        };
        for reply in [scan(&scanned, Some(&text), Some(&listing), None), page(&scanned, &listing)] {
            let reply = parsed(reply.unwrap());
            let shown = reply["findings"].as_array().unwrap().len();
            let next = FindingsCursor::decode(reply["next_cursor"].as_str().unwrap()).unwrap();
            prop_assert!(shown > 0);
            prop_assert_eq!(next.query.offset, Some(shown as u32));
            prop_assert!(shown == count || reply["cut"].is_string());
        }

        let code = format!("{text}\n").repeat(60);
        let reply = parsed(detail(&detail_of(one, &text, &code)).unwrap());
        prop_assert_eq!(&reply["trace"].as_array().unwrap().last().unwrap()["line"], count);
        parsed(explanation(&Explanation {
            finding_id: "f1".to_owned().into(),
            title: text.clone(),
            explanation: text.repeat(9),
            remediation: text.clone(),
            references: vec![text.clone(); count],
            model_note: None,
        }).unwrap());
        let reply = parsed(error(&ApiError::new(ErrorCode::NotFound, text.repeat(9))));
        prop_assert_eq!(&reply["error"]["code"], "NOT_FOUND");
    }
}

#[test]
fn a_snippet_keeps_its_sink_in_view() {
    let mut finding = finding("plain", 0);
    finding["column"] = json!(50_001);
    let filler = "x".repeat(50_000);
    let code = format!("{}{filler}eval(input){filler}\n", "above\n".repeat(49));
    let reply = parsed(detail(&detail_of(finding, "advice", &code)).unwrap());
    let start = reply["snippet"]["start_line"].as_u64().unwrap() as usize;
    let mut lines = reply["snippet"]["text"].as_str().unwrap().lines();
    assert!(lines.nth(50 - start).unwrap().contains("eval(input)"));
    assert!(reply["cut"].as_str().unwrap().contains("findings show f1"));
}

#[test]
fn a_small_finding_is_whole() {
    let reply = parsed(detail(&detail_of(finding("plain", 9), "advice", "code\n")).unwrap());
    assert_eq!(reply["trace"].as_array().unwrap().len(), 9);
    assert_eq!(reply.get("cut"), None);
}

#[test]
fn a_miscopied_cursor_is_refused() {
    let cursor = RulesCursor {
        category: Some("injection".into()),
        language: None,
        offset: 40,
    };
    let text = cursor.encode();
    assert_eq!(RulesCursor::decode(&text).unwrap(), cursor);
    assert!(FindingsCursor::decode(&text).is_err());
    for index in 0..text.len() {
        let mut wrong = text.clone();
        let other = if &text[index..=index] == "A" {
            "Q"
        } else {
            "A"
        };
        wrong.replace_range(index..=index, other);
        assert!(RulesCursor::decode(&wrong).is_err(), "{wrong}");
    }
}
