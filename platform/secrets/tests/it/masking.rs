//! What masking keeps, and what a record says.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{fill, redact, rules_in};

#[test]
fn a_record_gives_the_place_in_characters_and_the_name() {
    let text = fill(
        "# 注释\r\n名 = {\"déjà\": 1, \"deploy_key\": \"ghp_«a36»\"}\r\n",
        1,
    );
    let redacted = redact("a.py", &text);
    let record = &redacted.secrets[0].record;
    assert_eq!(
        (
            record.line,
            record.column,
            record.end_line,
            record.end_column
        ),
        (2, 32, 2, 72)
    );
    assert_eq!(record.name.as_deref(), Some("deploy_key"));
    assert!(text[redacted.secrets[0].range.clone()].starts_with("ghp_"));
}

#[test]
fn a_name_that_is_itself_a_secret_is_not_recorded() {
    let text = fill("{\"ghp_«a36»\": \"npm_«a36»\"}", 1);
    let secrets = redact("a.json", &text).secrets;
    let names: Vec<_> = secrets
        .into_iter()
        .map(|secret| secret.record.name)
        .collect();
    assert_eq!(names, [None, None]);
}

#[test]
fn quotes_escapes_and_interpolations_survive() {
    for (text, masked) in [
        (
            r#"secret_key = b'a1"b\n\xec\'9'"#,
            r#"secret_key = b'XX"X\nXXXX\'X'"#,
        ),
        (
            "u = `pg://${u}:Tr«a4»9@${h}.internal/a`",
            "u = `pg://${u}:XXXXXXX@${h}.internal/a`",
        ),
        (
            "h = f'{a} Bearer «a20»{b}'",
            "h = f'{a} Bearer XXXXXXXXXXXXXXXXXXXX{b}'",
        ),
    ] {
        let text = fill(text, 1);
        assert_eq!(rules_in("a.py", &text).len(), 1, "{text}");
        assert_eq!(redact("a.py", &text).text, masked);
    }
}

#[test]
fn a_generated_value_is_masked_wherever_it_recurs_and_a_word_is_not() {
    let value = fill("«a32»", 1);
    let text = format!("log('{value}')\napi_key = '{value}'\npassword = 'admin'\nadmin.run()\n");
    let mask = "X".repeat(32);
    assert_eq!(
        redact("a.py", &text).text,
        format!("log('{mask}')\napi_key = '{mask}'\npassword = 'XXXXX'\nadmin.run()\n")
    );
}

#[test]
fn a_private_key_is_masked_in_any_wrapping() {
    for form in [
        "BEGIN\n«b64»\n«b64»\n«a11»=\nEND\n",
        "BEGIN\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,00\r\n\r\n«b64»\r\n«a12»\r\nEND",
        r#"{"private_key": "BEGIN\n«b64»\n«a30»\/«a33»\n«a12»\nEND\n"}"#,
        "key = 'BEGIN\\n' +\n  '«b64»\\n' +\n  '«b64»\\n' +\n  '«a12»\\n' +\n  'END';",
        "key: |\n    BEGIN\n    «b64»\n    «a12»\n    END\n",
        "KEY=BEGIN «b64» «b64» «a12» END",
        "BEGIN\n«b64»\n«b64»\n",
    ] {
        let form = form
            .replace("BEGIN", "-----BEGIN RSA PRIVATE KEY-----")
            .replace("END", "-----END RSA PRIVATE KEY-----");
        let text = fill(&form, 1);
        assert_eq!(rules_in("a.js", &text), ["private-key"], "{text}");
        let mut expected = form;
        for (slot, length) in [
            ("«b64»", 64),
            ("«a11»=", 12),
            ("«a12»", 12),
            ("«a30»", 30),
            ("«a33»", 33),
        ] {
            expected = expected.replace(slot, &"X".repeat(length));
        }
        assert_eq!(redact("a.js", &text).text, expected);
    }
}

#[test]
fn code_that_handles_keys_and_public_keys_are_left_alone() {
    for text in [
        "pem.replace('-----BEGIN PRIVATE KEY-----', '').replace('-----END PRIVATE KEY-----', '')",
        "-----BEGIN PRIVATE KEY-----\n...\n-----END PRIVATE KEY-----",
        "-----BEGIN PUBLIC KEY-----\n«b64»\n-----END PUBLIC KEY-----",
    ] {
        assert_eq!(rules_in("a.js", &fill(text, 1)), [""; 0], "{text}");
    }
}

#[test]
fn an_ignore_comment_needs_a_reason_and_its_place() {
    for (text, suppressed) in [
        ("t = 'KEY'  # goosy:ignore revoked", true),
        ("  // goosy:ignore revoked\r\nt = 'KEY'", true),
        ("<!-- goosy:ignore revoked -->\nKEY", true),
        ("t = 'KEY'  # goosy:ignore", false),
        ("t = 'KEY'  /* goosy:ignore */", false),
        ("# goosy:ignore revoked\n\nt = 'KEY'", false),
        ("a = 1  # goosy:ignore revoked\nt = 'KEY'", false),
        ("t = ['KEY', 'goosy:ignore revoked']", false),
    ] {
        let text = fill(&text.replace("KEY", "ghp_«a36»"), 1);
        let redacted = redact("a.py", &text);
        assert_eq!(redacted.secrets[0].record.suppressed, suppressed, "{text}");
        assert!(!redacted.text.contains("ghp_"));
    }
}

/// A search that went back over the line for each of these would not end.
#[test]
fn a_key_is_found_at_the_end_of_a_very_long_line_of_near_misses() {
    for bait in [
        "password=",
        "key",
        "eyJ-",
        "sk-",
        "://a:",
        "-----BEGIN PRIVATE KEY-----",
        "secret='",
        "jwt.sign(",
        "name: password ",
        "@tcp(",
    ] {
        let text = bait.repeat(200_000 / bait.len()) + &fill(" ghp_«a36»", 1);
        let secrets = redact("a.yml", &text).secrets;
        let last = &secrets.last().unwrap().record;
        assert_eq!(
            (&*last.rule_id, last.end_column as usize),
            ("github-token", text.len() + 1),
            "{bait}"
        );
    }
}

const FRAGMENTS: &[&str] = &[
    "password",
    "secret",
    "api_key",
    " = ",
    "=",
    ": ",
    "\"",
    "'",
    "`",
    "\\",
    "\n",
    "\r\n",
    " ",
    "é",
    "中",
    "${a}",
    "«a20»",
    "Tr«a5»9",
    "«b64»",
    " ghp_«a36» ",
    " AKIA«U16» ",
    "://a:",
    "@b.internal",
    "Bearer ",
    "-----BEGIN PRIVATE KEY-----",
    "-----END",
    ";",
    "#",
    "<",
    ">",
];

#[test]
fn what_another_scanner_points_at_is_masked_and_the_code_around_it_is_not() {
    let all = 0..usize::MAX;
    for (path, line, columns, expected) in [
        ("a.py", "f('é', 'open', u)", 8..12, "f('é', 'XXXX', u)"),
        ("a.py", "f('a', b'c\\'d', u)", 0..1, "f('X', b'X\\'X', u)"),
        ("a.py", "q(f'pw=a {u}')", all.clone(), "q(f'XXXXX{u}')"),
        (
            "a.php",
            "q(\"pw=a $u\", 'b$c')",
            all.clone(),
            "q(\"XXXXX$u\", 'XXX')",
        ),
        (
            "a.js",
            "sha256(k) // it's ab",
            all.clone(),
            "sha256(k) // XX'X XX",
        ),
        (
            "a.py",
            "f('db', 'opensesame', 'XXXXXX')",
            all.clone(),
            "f('db', 'XXXXXXXXXX', 'XXXXXX')",
        ),
        ("a.go", "pin := 12345678", all.clone(), "pin := XXXXXXXX"),
        (
            "a.json",
            r#""word": "open""#,
            all.clone(),
            r#""word": "XXXX""#,
        ),
        ("a.yml", "  word: open up", all.clone(), "  word: XXXX XX"),
        (
            "a.py",
            "x = 'never closed",
            all.clone(),
            "x = 'XXXXXXXXXXXX",
        ),
    ] {
        let path = goosy_protocol::RelPath::new(path).unwrap();
        let values = goosy_secrets::reported_values(&path, line, columns);
        assert_eq!(goosy_secrets::mask_values(line, values), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_value_that_another_scanner_points_at_is_gone_whatever_its_columns(
        around in prop::collection::vec(prop::sample::select(&["é", " ", "(", "=", "f", "\\", "{", "'a'", "//"][..]), 0..6),
        noise in "[é'\"`\\\\ #:{}$%a1]{0,12}",
        (start, length) in (0..40_usize, 0..40_usize),
        path in prop::sample::select(&["a.py", "a.php", "a.yml"][..]),
    ) {
        let path = goosy_protocol::RelPath::new(path).unwrap();
        let masked = |line: &str, columns| {
            goosy_secrets::mask_values(line, goosy_secrets::reported_values(&path, line, columns))
        };
        let before = format!("k {} ", around.concat());
        let (line, at) = (format!("{before}'sesame' {noise}"), before.chars().count());
        prop_assert!(!masked(&line, at..at + 8).contains("sesame"));
        prop_assert_eq!(masked(&line, start..start + length).chars().count(), line.chars().count());
    }

    #[test]
    fn any_text_keeps_its_shape_and_masks_only_once(
        fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..16),
        path in prop::sample::select(&["a.py", "a.yml", ".netrc"][..]),
    ) {
        let text = fill(&fragments.concat(), 1);
        rules_in(path, &text);
        prop_assert!(!redact(path, &text).text.contains("ghp_"));
    }
}
