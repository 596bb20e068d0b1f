//! The rules that a secret can be reported under, in words.

use std::sync::LazyLock;

use goosy_protocol::{Confidence, Kind, Rule, SecretRecord, Severity};
use serde::Deserialize;

use crate::rule_ids::SAMPLE;
use crate::signature::SIGNATURES;

pub(crate) const PRIVATE_KEY: &str = "private-key";
pub(crate) const URL: &str = "url-credentials";
pub(crate) const BEARER: &str = "authorization-header";
pub(crate) const PASSWORD: &str = "hardcoded-password";
pub(crate) const WEAK_PASSWORD: &str = "default-password";
pub(crate) const SIGNING_KEY: &str = "hardcoded-signing-key";
pub(crate) const PLACEHOLDER_KEY: &str = "placeholder-signing-key";
pub(crate) const TOKEN: &str = "hardcoded-token";

/// Every rule that [`redact`](crate::redact) can name.
pub fn rules() -> &'static [Rule] {
    static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
        let table: Table = toml::from_str(include_str!("../data/rules.toml"))
            .expect("the built-in rules are valid");
        assert_eq!(table.version, 1);
        let signatures = SIGNATURES.iter().map(|signature| Entry {
            id: signature.id.clone(),
            title: format!("Exposed {}", signature.title),
            severity: signature.severity,
            description: format!(
                "The file holds a value in the form of this credential: {}.",
                signature.title
            ),
            ..table.signature.clone()
        });
        table
            .rule
            .iter()
            .cloned()
            .chain(signatures)
            .map(Entry::into_rule)
            .collect()
    });
    &RULES
}

/// How likely it is that what `rule_id` reports is a real secret.
pub fn confidence(rule_id: &str) -> Confidence {
    match rule_id {
        SAMPLE => Confidence::Low,
        PASSWORD | WEAK_PASSWORD | SIGNING_KEY | PLACEHOLDER_KEY | TOKEN => Confidence::Medium,
        _ => Confidence::High,
    }
}

/// Whether its own form shows it to be a secret. In a library or a minifier's output, a telling
/// name is no evidence.
pub fn is_known_by_form(secret: &SecretRecord) -> bool {
    confidence(&secret.rule_id) == Confidence::High
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    version: u32,
    /// What the rules of all signatures share.
    signature: Entry,
    rule: Vec<Entry>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(default)]
    id: String,
    #[serde(default)]
    title: String,
    severity: Severity,
    cwe: Vec<u32>,
    #[serde(default)]
    description: String,
    impact: String,
    remediation: String,
}

impl Entry {
    fn into_rule(self) -> Rule {
        let weakness = |id| format!("https://cwe.mitre.org/data/definitions/{id}.html");
        let advice =
            "https://cheatsheetseries.owasp.org/cheatsheets/Secrets_Management_Cheat_Sheet.html";
        let owasp = match self.cwe.first() {
            Some(321) => "A02:2021 Cryptographic Failures",
            _ => "A07:2021 Identification and Authentication Failures",
        };
        Rule {
            id: self.id,
            kind: Kind::Secret,
            category: "secret".to_owned(),
            title: self.title,
            severity: self.severity,
            owasp: owasp.to_owned(),
            languages: Vec::new(),
            description: self.description,
            impact: self.impact,
            remediation: self.remediation,
            references: self
                .cwe
                .iter()
                .map(weakness)
                .chain([advice.to_owned()])
                .collect(),
            cwe: self.cwe,
        }
    }
}
