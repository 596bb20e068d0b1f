//! Tests of the crate's public face. Every secret in them is generated when they run.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod assignments;
mod edits;
mod files;
mod masking;
mod providers;
mod purposes;
mod structures;

use goosy_protocol::RelPath;
use goosy_secrets::Redacted;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// Replaces each `«a36»` with 36 seeded random characters of the alphabet `a`.
fn fill(template: &str, seed: u8) -> String {
    const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
    let mut rng = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut parts = template.split(['«', '»']);
    let mut text = parts.next().unwrap().to_owned();
    while let (Some(slot), Some(after)) = (parts.next(), parts.next()) {
        let alphabet = match &slot[..1] {
            "a" => LETTERS.to_owned(),
            "b" => format!("{LETTERS}+/"),
            "u" => format!("{LETTERS}_-"),
            // Django's generator.
            "j" => "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)".to_owned(),
            "d" => "0123456789".to_owned(),
            "h" => "0123456789abcdef".to_owned(),
            "l" => "0123456789abcdefghijklmnopqrstuvwxyz".to_owned(),
            "U" => "234567ACDEFGHJKLMNPQRSTUVWXYZ".to_owned(),
            other => panic!("no alphabet {other}"),
        };
        for _ in 0..slot[1..].parse().unwrap() {
            text.push(alphabet.as_bytes()[rng.next_u32() as usize % alphabet.len()].into());
        }
        text.push_str(after);
    }
    text
}

fn redact<'a>(path: &str, text: &'a str) -> Redacted<'a> {
    goosy_secrets::redact(&RelPath::new(path).unwrap(), text)
}

/// The rules reported for `text`, after checking what must hold of every masking.
#[track_caller]
fn rules_in(path: &str, text: &str) -> Vec<String> {
    let redacted = redact(path, text);
    assert_eq!(
        text.chars().count(),
        redacted.text.chars().count(),
        "{text}"
    );
    for (before, after) in text.chars().zip(redacted.text.chars()) {
        assert!(
            before == after || (matches!(after, 'X' | 'x') && !"\r\n\"'`".contains(before)),
            "{text}"
        );
    }
    let again = redact(path, &redacted.text);
    assert_eq!(again.text, redacted.text, "{text}");
    assert_eq!(again.secrets, [], "{}", redacted.text);
    let rules = redacted.secrets.into_iter().map(|secret| {
        let value = &text[secret.range];
        assert!(
            value.len() < 16 || !redacted.text.contains(value),
            "{}",
            redacted.text
        );
        assert!(
            goosy_secrets::rules()
                .iter()
                .any(|rule| rule.id == secret.record.rule_id)
        );
        secret.record.rule_id
    });
    rules.collect()
}
