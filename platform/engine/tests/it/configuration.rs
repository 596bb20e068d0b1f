//! What the cases cannot say of configuration: ratings, bad input, suppression and fixes.

use goosy_engine::{Engine, Options, Proposal};
use goosy_protocol::{Finding, Severity, fix};
use serde_json::json;

use crate::{analyze, file, places};

const WORKFLOW: &str = ".github/workflows/a.yml";

fn workflow(on: &str, job: &str, step: &str) -> String {
    format!(
        "on: {on}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    {job}\n    steps:\n      - {step}\n"
    )
}

#[test]
fn only_what_an_attacker_can_use_gates() {
    let step = "run: echo ${{ github.event.pull_request.title }}";
    let approved = "if: github.event.pull_request.author_association == 'OWNER'";
    let socket = "volumes: ['/var/run/docker.sock:/s']";
    let service = |keys: &str| format!("services:\n  a: {{ {keys} }}\n");
    let database = service("image: redis, ports: ['6379:6379']");
    for (path, text, expected) in [
        (
            WORKFLOW,
            workflow("pull_request_target", "", step),
            Severity::Critical,
        ),
        (
            WORKFLOW,
            workflow("pull_request_target", approved, step),
            Severity::Medium,
        ),
        (
            WORKFLOW,
            workflow("pull_request", "", step),
            Severity::Medium,
        ),
        (
            WORKFLOW,
            workflow("push", "", "run: curl http://a.example | sh"),
            Severity::High,
        ),
        (
            WORKFLOW,
            workflow("push", "", "run: curl https://a.example | sh"),
            Severity::Low,
        ),
        (
            "compose.yml",
            service(&format!("build: ., ports: [80], {socket}")),
            Severity::High,
        ),
        (
            "compose.yml",
            service(&format!("build: ., {socket}")),
            Severity::Medium,
        ),
        (
            "compose.yml",
            service(&format!("image: proxy, ports: [80], {socket}")),
            Severity::Medium,
        ),
        ("compose.yml", database.clone(), Severity::High),
        ("compose.dev.yml", database, Severity::Low),
    ] {
        let flaws = analyze(&[file(path, &text)]).flaws;
        let found = Vec::from_iter(flaws.iter().map(|it| it.severity));
        assert_eq!(found, [expected], "{path}\n{text}");
    }
}

#[test]
fn what_does_not_parse_is_a_gap_with_its_line() {
    let mut aliases = "a0: &a0 [x, x]\n".to_owned();
    for level in 1..40 {
        aliases += &format!("a{level}: &a{level} [*a{0}, *a{0}]\n", level - 1);
    }
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    for (path, text, expected) in [
        (
            WORKFLOW,
            "on: push\njobs: {{ a\n".to_owned(),
            "does not parse",
        ),
        ("compose.yml", "services:\n  a: b: c\n".to_owned(), "line 2"),
        ("compose.yml", aliases, "aliases stand for"),
        ("compose.yml", "a: &a [*a]".to_owned(), "line 1"),
        ("compose.yml", nested(100), "nested more than 64"),
        ("compose.yml", nested(100_000), "line 1"),
        (".mcp.json", nested(100_000), "line 1"),
        ("a.tf", format!("a = {}", nested(100_000)), "line 1"),
        ("a.tf", "\nresource {\n".to_owned(), "does not parse"),
        ("Dockerfile", "FROM a\nRNU b\n".to_owned(), "line 2"),
        ("supabase/a.sql", "\nselect 'a;".to_owned(), "line 2"),
        ("a.rules", "service cloud.firestore {".to_owned(), "braces"),
    ] {
        let analysis = analyze(&[file(path, &text)]);
        assert_eq!(analysis.gaps.len(), 1, "{path} {expected}");
        assert!(
            analysis.gaps[0].reason.contains(expected),
            "{:?}",
            analysis.gaps
        );
        assert!(analysis.analyzed.is_empty());
    }
}

#[test]
fn templates_are_counted_and_other_yaml_is_left_alone() {
    let chart = "apiVersion: v1\nkind: Pod\n{{- if .Values.a }}\nspec: {}\n{{- end }}\n";
    let analysis = analyze(&[
        file("chart/templates/a.yaml", chart),
        file("chart/templates/b.yaml", chart),
        file("data.yaml", "a: b: c"),
    ]);
    assert_eq!(analysis.gaps, []);
    assert_eq!(analysis.warnings.len(), 1);
    assert!(analysis.warnings[0].message.contains("2 in all"));
}

#[test]
fn a_comment_with_a_reason_suppresses() {
    for (text, expected) in [
        ("    privileged: true # goosy:ignore it mounts disks", true),
        (
            "    # goosy:ignore it mounts disks\n    privileged: true",
            true,
        ),
        ("    privileged: true # goosy:ignore", false),
        (
            "    image: a # goosy:ignore about the image\n    privileged: true",
            false,
        ),
    ] {
        let analysis = analyze(&[file("compose.yml", &format!("services:\n  a:\n{text}\n"))]);
        assert_eq!(analysis.flaws[0].suppressed, expected, "{text}");
    }
}

/// `text` with its first flaw fixed, or why that is refused.
fn fixed(path: &str, text: &str) -> Result<String, String> {
    let files = [file(path, text)];
    let before = analyze(&files);
    let flaw = before.flaws.first().expect("there is a flaw");
    let finding = json!({
        "id": "f_0000000000000000", "kind": "code", "rule_id": flaw.rule_id, "title": "", "message": "",
        "severity": "high", "confidence": "high", "cwe": [], "status": "new", "change": "new",
        "path": path, "line": flaw.line, "end_line": flaw.end_line,
        "column": flaw.column, "end_column": flaw.end_column,
    });
    let finding: Finding = serde_json::from_value(finding).expect("it is a finding");
    match Engine::default().fix(
        &files,
        &Options::default(),
        &before,
        &finding,
        None,
        &|_| {},
    ) {
        Proposal::Verified { edits, .. } => Ok(fix::apply(text, &edits).expect("the edits fit")),
        other => Err(format!("{other:?}")),
    }
}

#[test]
fn an_expression_is_moved_to_the_environment() {
    const TITLE: &str = "${{ github.event.issue.title }}";
    let step = |text: &str| {
        workflow(
            "issues",
            "",
            &text.replace("TEXT", TITLE).replace('\n', "\n        "),
        )
    };
    let script = "uses: actions/github-script@v7";
    for (before, after) in [
        (
            "run: a TEXT",
            "env:\n  ISSUE_TITLE: TEXT\nrun: a \"$ISSUE_TITLE\"",
        ),
        (
            "run: a 'b TEXT'",
            "env:\n  ISSUE_TITLE: TEXT\nrun: a 'b '\"$ISSUE_TITLE\"''",
        ),
        (
            "run: |\n  # it's\n  a \"$(b \"TEXT\")\"\nenv:\n  A: b",
            "run: |\n  # it's\n  a \"$(b \"${ISSUE_TITLE}\")\"\nenv:\n  ISSUE_TITLE: TEXT\n  A: b",
        ),
        (
            &format!("{script}\nwith:\n  script: f('TEXT')"),
            &format!(
                "{script}\nenv:\n  ISSUE_TITLE: TEXT\nwith:\n  script: f(process.env.ISSUE_TITLE)"
            ),
        ),
    ] {
        assert_eq!(fixed(WORKFLOW, &step(before)), Ok(step(after)));
        let windows = |text| step(text).replace('\n', "\r\n");
        assert_eq!(fixed(WORKFLOW, &windows(before)), Ok(windows(after)));
    }
    for (before, why) in [
        ("run: eval \"a TEXT\"", "still found"),
        ("run: a TEXT\nshell: pwsh", "bash, sh or Node"),
        ("run: |\n  cat <<'END'\n  TEXT\n  END", "quotes"),
        ("{ run: \"a TEXT\" }", "form of YAML"),
    ] {
        let refusal = fixed(WORKFLOW, &step(before)).expect_err(before);
        assert!(refusal.contains(why), "{before}: {refusal}");
    }
}

#[test]
fn a_port_is_bound_to_loopback_and_a_switch_is_turned_on() {
    let compose = |port| format!("services:\n  a:\n    image: redis\n    ports: [\"{port}\"]\n");
    let bound = compose("127.0.0.1:6379:6379");
    assert_eq!(
        fixed("compose.yml", &compose("6379:6379")),
        Ok(bound.clone())
    );
    assert!(places(&analyze(&[file("compose.yml", &bound)])).is_empty());
    let setting = |value| format!("server.servlet.session.cookie.secure={value}\n");
    assert_eq!(
        fixed("application.properties", &setting(false)),
        Ok(setting(true))
    );
}

#[test]
fn a_stack_that_runs_the_working_copy_is_for_development_unless_it_says_otherwise() {
    let gates = |app: &str| {
        let text = format!(
            "services:\n  app: {{ build: ., {app} }}\n  cache: {{ image: redis, ports: ['6379:6379'] }}\n"
        );
        let flaws = analyze(&[file("compose.yml", &text)]).flaws;
        flaws.iter().any(|it| it.severity >= Severity::High)
    };
    assert!(gates("volumes: ['./data:/data']"));
    assert!(!gates("volumes: ['.:/app']"));
    assert!(gates(
        "volumes: ['.:/app'], environment: [NODE_ENV=production]"
    ));
}
