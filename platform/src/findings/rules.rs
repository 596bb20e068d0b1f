//! The rules of all analysers, as one list.

use std::borrow::Cow;
use std::collections::BTreeSet;

use goosy_protocol::{Finding, Kind, Rule, Severity, shortened};

use crate::error::{Error, Result};

/// The rule of another scanner's result whose CWE no rule here has.
pub(crate) const OTHER: &str = "other";
/// No more of an unknown id is compared, or repeated.
const MAX_ID_CHARS: usize = 100;

pub(crate) fn all() -> impl Iterator<Item = &'static Rule> {
    goosy_engine::rules()
        .iter()
        .chain(goosy_secrets::rules())
        .chain([&*crate::dependencies::words::RULE])
}

/// Refuses an id that neither this build nor a scan's findings have, so that a misspelt filter does
/// not read as "nothing was found".
pub(crate) fn require_known<'a>(id: &str, of_scan: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut known = BTreeSet::from_iter(of_scan.chain([OTHER]));
    for rule in all() {
        known.insert(&rule.id);
    }
    if known.contains(id) {
        return Ok(());
    }
    let given = shortened(id, MAX_ID_CHARS);
    let lowered = given.to_lowercase();
    // Part of a name, as `sql` is, says more than a short name that few edits lead to.
    let nearest = known.into_iter().min_by_key(|name| {
        (
            !name.contains(&lowered),
            strsim::levenshtein(&lowered, name),
        )
    });
    Err(Error::invalid(format!(
        "there is no rule {given:?}; the nearest is {:?}, and `goosy-mcp rules` or goosy_list_rules lists all",
        nearest.unwrap_or(OTHER)
    )))
}

/// The rule of `finding`. A workspace's own rule is known only by what its findings say.
pub(crate) fn of(finding: &Finding) -> Cow<'static, Rule> {
    let Finding { rule_id, title, .. } = finding;
    match get(rule_id, finding.kind) {
        Cow::Owned(_) if finding.kind == Kind::Code && rule_id != OTHER => Cow::Owned(
            Rule::of_own(rule_id, title, "", finding.severity, &finding.cwe),
        ),
        known => known,
    }
}

/// The rule `id`. A client or a stored scan of another version may name one that this build
/// lacks; its finding is still a finding, and gets general words.
pub(crate) fn get(id: &str, kind: Kind) -> Cow<'static, Rule> {
    if let Some(rule) = all().find(|rule| rule.id == id && rule.kind == kind) {
        return Cow::Borrowed(rule);
    }
    let (title, cwe, remediation) = match kind {
        Kind::Secret => (
            "Hard-coded secret",
            vec![798],
            "Revoke the secret, and read its replacement from the environment or a secret store.",
        ),
        _ if id == OTHER => (
            "Another scanner's finding",
            vec![],
            "Follow the message, and that scanner's documentation of its rule.",
        ),
        _ => (id, vec![], "Scan again to get this version's advice."),
    };
    Cow::Owned(Rule {
        id: id.to_owned(),
        kind,
        category: kind.to_string(),
        title: title.to_owned(),
        severity: Severity::High,
        cwe,
        owasp: String::new(),
        languages: Vec::new(),
        description: match id {
            OTHER => {
                "Another scanner reported this, and no rule of goosy's has its CWE.".to_owned()
            }
            _ => format!("This version of the platform does not know the rule {id}."),
        },
        impact: String::new(),
        remediation: remediation.to_owned(),
        references: Vec::new(),
    })
}

/// Whether `finding` comes from comparing two route tables, so that only a diff can have it.
pub(crate) fn is_dropped_check(finding: &Finding) -> bool {
    ["authentication-removed", "authorization-removed"].contains(&&*finding.rule_id)
}
