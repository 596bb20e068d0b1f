//! The rules that a workspace defines in `.goosy/models`, and what `rules check` says of those files.

use serde::{Deserialize, Serialize};

use crate::{Kind, RelPath, Rule, Severity};

const MAX_ID_CHARS: usize = 64;
const MAX_TITLE_CHARS: usize = 200;
const MAX_MESSAGE_CHARS: usize = 1000;
const MAX_CWES: usize = 10;

/// A `rule` row, as it is written.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OwnRule {
    pub id: String,
    pub title: String,
    /// What is wrong, and what to do instead.
    pub message: String,
    pub severity: Severity,
    #[serde(default)]
    pub cwe: Vec<u32>,
    /// The harm that its sinks do, which tells the sanitizers that count. A check needs none.
    pub class: Option<String>,
}

impl OwnRule {
    /// What is wrong with its words, if anything.
    pub fn mistake(&self) -> Option<String> {
        let is_of_id = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        let fits = |text: &str, most| (1..=most).contains(&text.trim().chars().count());
        if !self.id.starts_with(|c: char| c.is_ascii_lowercase())
            || !self.id.chars().all(is_of_id)
            || !fits(&self.id, MAX_ID_CHARS)
        {
            Some(format!(
                "a rule's id starts with a small letter, and is at most {MAX_ID_CHARS} small letters, digits and hyphens"
            ))
        } else if !fits(&self.title, MAX_TITLE_CHARS) || !fits(&self.message, MAX_MESSAGE_CHARS) {
            Some(format!(
                "a rule needs a title of 1 to {MAX_TITLE_CHARS} characters, and a message of 1 to {MAX_MESSAGE_CHARS}"
            ))
        } else {
            (self.cwe.len() > MAX_CWES).then(|| format!("a rule has at most {MAX_CWES} CWEs"))
        }
    }

    /// As it is listed. `language` is its file's.
    pub fn describe(&self, language: &str) -> Rule {
        let also = (language == "javascript").then_some("typescript");
        Rule {
            languages: [language].into_iter().chain(also).map(From::from).collect(),
            ..Rule::of_own(
                &self.id,
                &self.title,
                &self.message,
                self.severity,
                &self.cwe,
            )
        }
    }
}

impl Rule {
    /// A rule of which no more is known than one of its findings says.
    pub fn of_own(id: &str, title: &str, message: &str, severity: Severity, cwe: &[u32]) -> Self {
        let page = |id| format!("https://cwe.mitre.org/data/definitions/{id}.html");
        Self {
            id: id.to_owned(),
            kind: Kind::Code,
            category: "workspace".to_owned(),
            title: title.trim().to_owned(),
            severity,
            cwe: cwe.to_vec(),
            owasp: String::new(),
            languages: Vec::new(),
            description: message.trim().to_owned(),
            impact: String::new(),
            remediation: "Do as the finding's message says.".to_owned(),
            references: cwe.iter().map(page).collect(),
        }
    }
}

/// A row of a workspace's model, some of whose names match nothing in its code.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct UnmatchedRow {
    pub path: RelPath,
    pub line: u32,
    /// `sink`, `source` and so on.
    pub row: String,
    /// The first few that match nothing.
    pub names: Vec<String>,
    /// Whether another of its names does match.
    pub partly_matches: bool,
}
