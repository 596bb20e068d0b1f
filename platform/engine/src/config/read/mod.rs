//! Parses a file of configuration, or says why it cannot be checked.

mod hcl;
pub(super) mod json;
mod properties;
mod toml;
mod yaml;

use std::sync::LazyLock;

use goosy_protocol::reading::Configuration;
use regex::{Captures, Regex};

use super::tree::{Document, MAX_DEPTH};
use crate::SourceFile;
use crate::syntax::compiled;

pub(super) enum Unread {
    /// It parses only once Helm, Jinja or the like has filled it in.
    Template,
    Invalid(String),
}

/// Why a text does not parse, and at which line if that is known.
pub(super) struct Mistake {
    line: usize,
    cause: String,
}

impl Mistake {
    fn at(text: &str, offset: usize, cause: impl ToString) -> Self {
        let before = text.bytes().take(offset);
        Self {
            line: before.filter(|&it| it == b'\n').count() + 1,
            cause: cause.to_string(),
        }
    }

    fn too_deep(text: &str, offset: usize) -> Self {
        let cause = format!("it is nested more than {MAX_DEPTH} deep");
        Self::at(text, offset, cause)
    }
}

/// None if `file` is no configuration.
pub(super) fn read(file: &SourceFile) -> Option<Result<Document<'_>, Unread>> {
    use Configuration::*;
    let (kind, text) = (Configuration::of(&file.path)?, &*file.text);
    let one = |root| vec![root];
    let roots = match (kind, file.path.extension()) {
        (OtherYaml, _) if !is_manifest(text) => return None,
        (FirebaseRules, _) if !super::firebase::is_rules(text) => return None,
        (Spring, Some("properties")) => Ok(properties::parse(text)),
        (Spring, _) => yaml::parse(&without_build_placeholders(text)),
        (Workflow | Action | GitlabCi | Compose | OtherYaml, _) => yaml::parse(text),
        (Terraform, _) => hcl::parse(text).map(one),
        (Agent, Some("toml")) => toml::parse(text).map(one),
        (Agent | RealtimeRules, _) => json::parse(text, 0..text.len()).map(one),
        (Dockerfile, _) => validate_dockerfile(text).map(|()| Vec::new()),
        (Migration, _) => match super::supabase::unclosed(text) {
            Some(at) => Err(Mistake::at(text, at, "a quote or comment is not closed")),
            None => Ok(Vec::new()),
        },
        (FirebaseRules, _) => match super::firebase::unbalanced(text) {
            Some(at) => Err(Mistake::at(
                text,
                at,
                "its braces do not match, or nest too deep",
            )),
            None => Ok(Vec::new()),
        },
        (AgentScript | EnvironmentSample, _) => Ok(Vec::new()),
    };
    Some(match roots {
        Ok(roots) => Ok(Document { file, kind, roots }),
        Err(_) if is_template(file, kind) => Err(Unread::Template),
        Err(Mistake { line, cause }) => Err(Unread::Invalid(format!(
            "it does not parse at line {line}: {}",
            super::problem::short(cause.lines().next().unwrap_or_default())
        ))),
    })
}

/// Whether YAML has the keys of Kubernetes or of Compose.
fn is_manifest(text: &str) -> bool {
    let has = |key: &str| {
        let mut after = text.match_indices(key).map(|it| &text[it.0 + key.len()..]);
        after.any(|it| it.trim_start_matches(['"', '\'', ' ']).starts_with(':'))
    };
    let has_services = || text.starts_with("services:") || text.contains("\nservices:");
    (has("apiVersion") && has("kind")) || (has_services() && (has("image") || has("build")))
}

/// A workflow is run as it stands, whatever its scripts quote.
fn is_template(file: &SourceFile, kind: Configuration) -> bool {
    let text = &*file.text;
    let mut tags = text.match_indices("{{");
    let has_tag = tags.any(|(at, _)| !text[..at].ends_with('$'))
        || ["{%", "<%", "%%"].iter().any(|it| text.contains(it));
    has_tag && !(kind == Configuration::Workflow && file.path.as_str().starts_with(".github/"))
}

/// Maven fills in `@project.version@`, with which no scalar of YAML may start. No byte moves.
fn without_build_placeholders(text: &str) -> std::borrow::Cow<'_, str> {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| compiled(r"@[A-Za-z0-9_.-]+@"));
    PLACEHOLDER.replace_all(text, |found: &Captures<'_>| found[0].replace('@', "_"))
}

fn validate_dockerfile(text: &str) -> Result<(), Mistake> {
    let mut lines = text.lines().map(str::trim);
    if lines.all(|line| line.is_empty() || line.starts_with('#')) {
        return Ok(());
    }
    let mistake = |error: parse_dockerfile::Error| Mistake {
        line: error.line().max(1),
        cause: error.to_string(),
    };
    parse_dockerfile::parse(text).map(drop).map_err(mistake)
}
