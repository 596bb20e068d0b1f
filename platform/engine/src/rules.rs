//! The rules: their words, and the class of harm that each flow rule stands for.

use std::sync::LazyLock;

use goosy_protocol::{Kind, Rule, Severity};
use serde::{Deserialize, Serialize};

use crate::models::Classes;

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

/// Names a rule that exists.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct RuleId(usize);

impl RuleId {
    /// A rule that the engine's own code reports.
    pub(crate) fn known(id: &str) -> Self {
        Self::try_from(id.to_owned()).expect("rules.toml defines it")
    }

    pub(crate) fn definition(self) -> &'static Definition {
        &DEFINITIONS[self.0]
    }
}

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        let position = DEFINITIONS.iter().position(|rule| rule.id == id);
        position
            .map(Self)
            .ok_or_else(|| format!("there is no rule `{id}`; `goosy-mcp rules` lists them"))
    }
}

impl From<RuleId> for String {
    fn from(rule: RuleId) -> Self {
        rule.definition().id.clone()
    }
}
