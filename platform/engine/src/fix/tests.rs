//! Rewrites by their text alone, where no rescan can show them yet: the built-in models do not tell
//! these forms from the flawed ones. The others are cases in the client's `tests/fixes`.

use goosy_protocol::{Finding, RelPath, fix};
use serde_json::json;

use crate::SourceFile;

/// `code` after the rewrite for a finding at `place`, or why there is none.
fn rewritten(rule: &str, path: &str, code: &str, place: &str) -> Result<String, &'static str> {
    let column = code.find(place).unwrap() + 1;
    let finding: Finding = serde_json::from_value(json!({
        "id": "1", "kind": "code", "rule_id": rule, "title": "", "message": "", "cwe": [],
        "severity": "high", "confidence": "high", "status": "new", "change": "new", "path": path,
        "line": 1, "end_line": 1, "column": column, "end_column": column + place.len(),
    }))
    .unwrap();
    let file = SourceFile {
        path: RelPath::new(path).unwrap(),
        text: code.into(),
    };
    let (edits, _) = super::rewrite(std::slice::from_ref(&file), &file, &finding, None)?;
    Ok(fix::apply(code, &edits).unwrap())
}

#[test]
fn mybatis_binds_values_and_no_sort_order() {
    for (statement, expected) in [
        (
            "a = '${a}' AND b = ${q.b} ",
            Some("a = #{a} AND b = #{q.b} "),
        ),
        ("a LIKE '%${a}%'", Some("a LIKE CONCAT('%', #{a}, '%')")),
        ("a = 1 ORDER BY ${a}", None),
    ] {
        let annotated = |it| format!("interface M {{ @Select(\"SELECT 1 WHERE {it}\") int f(); }}");
        let mapped = |it| format!("<select id=\"f\">SELECT 1 WHERE {it}</select>");
        let java = rewritten("sql-injection", "M.java", &annotated(statement), "${a}");
        assert_eq!(java.ok(), expected.map(annotated));
        let xml = rewritten("sql-injection", "m.xml", &mapped(statement), "${a}");
        assert_eq!(xml.ok(), expected.map(mapped));
    }
}

#[test]
fn a_components_raw_output_becomes_text_unless_it_is_meant_as_markup() {
    for (path, code, expected) in [
        ("a.svelte", "<p>{@html a.q}</p>", Some("<p>{a.q}</p>")),
        (
            "a.svelte",
            "{@html `$1 <b>${a.q}</b>`}",
            Some("$1 <b>{a.q}</b>"),
        ),
        ("a.svelte", "{@html `<a href=\"${a.q}\">b</a>`}", None),
        ("a.svelte", "{@html a.q.html}", None),
        ("a.vue", "<p v-html=\"a.q\"/>", Some("<p v-text=\"a.q\"/>")),
        (
            "a.astro",
            "<p set:html={a.q}/>",
            Some("<p set:text={a.q}/>"),
        ),
    ] {
        assert_eq!(
            rewritten("xss", path, code, "a.q").ok().as_deref(),
            expected
        );
    }
}

#[test]
fn springs_expression_gets_a_context_that_only_reads() {
    let class = |args: &str| {
        format!(
            "import org.springframework.expression.spel.support.*; \
             class A {{ Object f() {{ return p.parseExpression(a).getValue({args}); }} }}"
        )
    };
    let fixed = |args| {
        rewritten(
            "code-injection",
            "A.java",
            &class(args),
            "p.parseExpression(a)",
        )
    };
    let context = "SimpleEvaluationContext.forReadOnlyDataBinding().build()";
    assert_eq!(fixed(""), Ok(class(context)));
    assert_eq!(fixed("order"), Ok(class(&format!("{context}, order"))));
    assert!(
        fixed("context")
            .unwrap_err()
            .contains("context of the program's")
    );
}
