//! The rules: their words, and the class of harm that each flow rule stands for.

use std::sync::LazyLock;

use goosy_protocol::{Kind, Rule, Severity};
use serde::{Deserialize, Serialize};

use crate::class::Classes;

/// Every rule that a [`Flaw`](crate::Flaw) can name.
pub fn rules() -> &'static [Rule] {
    static RULES: LazyLock<Vec<Rule>> =
        LazyLock::new(|| DEFINITIONS.iter().map(Definition::describe).collect());
    &RULES
}

/// Those of [`rules`] that are not about configuration.
pub fn rules_of_programs() -> &'static [Rule] {
    let count = DEFINITIONS
        .iter()
        .take_while(|it| !it.phrase.is_empty())
        .count();
    &rules()[..count]
}

static DEFINITIONS: LazyLock<Vec<Definition>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        rule: Vec<Definition>,
    }
    let files = [
        include_str!("../rules.toml"),
        include_str!("config/rules.toml"),
    ];
    let parse = |text| {
        toml::from_str::<File>(text)
            .expect("rules.toml is valid")
            .rule
    };
    files.into_iter().flat_map(parse).collect()
});

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Definition {
    pub(crate) id: String,
    category: String,
    title: String,
    pub(crate) severity: Severity,
    cwe: Vec<u32>,
    owasp: String,
    /// None for a check.
    #[serde(default)]
    pub(crate) class: Classes,
    /// For a flow, what the data becomes; for a check, what the code does. None for configuration.
    #[serde(default)]
    phrase: String,
    /// The phrase for the other kind of finding, where the rule has both flows and checks.
    other_phrase: Option<String>,
    /// The rule that says more about the same place.
    pub(crate) yields_to: Option<String>,
    /// Whether it is a flaw of the whole project, which is reported at its first place only.
    #[serde(default)]
    pub(crate) once: bool,
    languages: Option<Vec<String>>,
    description: String,
    impact: String,
    remediation: String,
    /// The name of a page in the OWASP Cheat Sheet Series.
    cheat_sheet: Option<String>,
}

impl Definition {
    pub(crate) fn phrase(&self, is_flow: bool) -> &str {
        self.other_phrase
            .as_ref()
            .filter(|_| is_flow == self.class.is_empty())
            .unwrap_or(&self.phrase)
    }

    fn describe(&self) -> Rule {
        let cwe = self
            .cwe
            .iter()
            .map(|id| format!("https://cwe.mitre.org/data/definitions/{id}.html"));
        let sheet = (self.cheat_sheet.iter()).map(|page| {
            format!("https://cheatsheetseries.owasp.org/cheatsheets/{page}_Cheat_Sheet.html")
        });
        let every_language = || {
            [
                "python",
                "javascript",
                "typescript",
                "java",
                "go",
                "php",
                "ruby",
            ]
            .map(String::from)
            .into()
        };
        Rule {
            id: self.id.clone(),
            kind: Kind::Code,
            category: self.category.clone(),
            title: self.title.clone(),
            severity: self.severity,
            cwe: self.cwe.clone(),
            owasp: self.owasp.clone(),
            languages: self.languages.clone().unwrap_or_else(every_language),
            description: self.description.clone(),
            impact: self.impact.clone(),
            remediation: self.remediation.clone(),
            references: cwe.chain(sheet).collect(),
        }
    }
}

/// Names a built-in rule by its position, or a workspace's own by a hash of its id. The models that
/// define that one have its words.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct RuleId(u64);

impl RuleId {
    const OWN: u64 = 1 << 63;

    /// A rule that the engine's own code reports.
    pub(crate) fn known(id: &str) -> Self {
        let rule = Self::of(id);
        assert!(!rule.is_own(), "rules.toml defines {id}");
        rule
    }

    pub(crate) fn of(id: &str) -> Self {
        if let Some(position) = DEFINITIONS.iter().position(|rule| rule.id == id) {
            return Self(position as u64);
        }
        let hash = blake3::hash(id.as_bytes());
        let first = hash.as_bytes().first_chunk().copied();
        Self(Self::OWN | u64::from_le_bytes(first.unwrap_or_default()))
    }

    pub(crate) fn is_own(self) -> bool {
        self.0 >= Self::OWN
    }

    /// For a workspace's own rule, words that fit any.
    pub(crate) fn definition(self) -> &'static Definition {
        static OWN: LazyLock<Definition> = LazyLock::new(|| Definition {
            phrase: "breaks a rule of this workspace".to_owned(),
            other_phrase: Some("an argument".to_owned()),
            id: String::new(),
            category: String::new(),
            title: String::new(),
            severity: Severity::High,
            cwe: Vec::new(),
            owasp: String::new(),
            class: Classes::NONE,
            yields_to: None,
            once: false,
            languages: None,
            description: String::new(),
            impact: String::new(),
            remediation: String::new(),
            cheat_sheet: None,
        });
        match self.is_own() {
            true => &OWN,
            false => &DEFINITIONS[self.0 as usize],
        }
    }
}

/// Reads an id, or a hash as the conversion below writes it.
impl From<String> for RuleId {
    fn from(id: String) -> Self {
        let hash = id.parse().ok().map(Self).filter(|it| it.is_own());
        hash.unwrap_or_else(|| Self::of(&id))
    }
}

impl From<RuleId> for String {
    fn from(rule: RuleId) -> Self {
        match rule.is_own() {
            true => rule.0.to_string(),
            false => rule.definition().id.clone(),
        }
    }
}
