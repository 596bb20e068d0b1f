//! Which contexts of a workflow hold text that someone else wrote, and who can have it run.

use std::collections::BTreeMap;

use goosy_protocol::Severity;

use super::expression::{self, Expression};
use crate::SourceFile;
use crate::config::problem::{Origin, short};
use crate::config::tree::Node;

/// Anyone can cause these events, and their runs have the repository's secrets and token.
pub(super) const PRIVILEGED: [&str; 6] = [
    "discussion",
    "discussion_comment",
    "issue_comment",
    "issues",
    "pull_request_target",
    "workflow_run",
];

const COMMIT: &str = "message author.name author.email committer.name committer.email";
/// An object of `github`, its fields that a stranger writes, and the privileged events that have it.
const FIELDS: [(&str, &str, &str); 12] = [
    ("", "head_ref", "pull_request_target"),
    ("event.issue.", "body title", "issues issue_comment"),
    (
        "event.pull_request.",
        "body title head.ref head.label head.repo.default_branch head.repo.description head.repo.homepage",
        "pull_request_target",
    ),
    ("event.comment.", "body", "issue_comment discussion_comment"),
    (
        "event.discussion.",
        "body title",
        "discussion discussion_comment",
    ),
    (
        "event.changes.",
        "body.from title.from",
        "issues issue_comment pull_request_target",
    ),
    ("event.workflow_run.head_commit.", COMMIT, "workflow_run"),
    (
        "event.workflow_run.",
        "head_branch display_title head_repository.description pull_requests.*.head.ref",
        "workflow_run",
    ),
    ("event.review.", "body", ""),
    ("event.head_commit.", COMMIT, ""),
    ("event.commits.*.", COMMIT, ""),
    ("event.pages.*.", "page_name title", ""),
];
/// It takes the right to write to the repository, or to be the caller, to choose these.
const INSIDERS: [&str; 7] = [
    "github.event.client_payload",
    "github.event.inputs",
    "github.event.release.body",
    "github.event.release.name",
    "github.event.release.tag_name",
    "github.ref_name",
    "inputs",
];

/// Text that the workflow's author did not write.
#[derive(Clone)]
pub(super) struct Taint<'f> {
    pub(super) origin: Origin<'f>,
    /// Of running it as code. Low is an insider's text.
    pub(super) severity: Severity,
    pub(super) has_lines: bool,
}

/// What is known at one point of a run.
#[derive(Clone, Default)]
pub(super) struct Scope<'f> {
    /// None where no caller tells them.
    pub(super) triggers: Option<Vec<String>>,
    /// By context, such as `env.title` or `steps.read.outputs.title`.
    pub(super) tainted: BTreeMap<String, Taint<'f>>,
    /// Whether a condition or an approval keeps strangers from this point.
    pub(super) is_guarded: bool,
}

impl<'f> Scope<'f> {
    pub(super) fn is_privileged(&self) -> bool {
        (self.triggers.iter().flatten()).any(|it| PRIVILEGED.contains(&it.as_str()))
    }

    /// Notes whether a job or step runs only for people who are trusted, or once one agrees.
    pub(super) fn guard_by(&mut self, holder: &Node) {
        const SIGNS: [&str; 9] = [
            "author_association",
            "actor==",
            "user.login==",
            "full_name==",
            ".fork==false",
            "!github.event.pull_request.head.repo.fork",
            "label.name==",
            "labels.*.name",
            "pull_request.merged",
        ];
        let condition = String::from_iter(holder.get("if").text().split_whitespace());
        self.is_guarded |= holder.get("environment").exists()
            || condition.contains("workflow_run.event=='push'")
            || SIGNS.iter().any(|it| condition.contains(it));
    }

    /// The severity of running a stranger's code here, given what it would be with no guard.
    pub(super) fn allowing_for_guards(&self, severity: Severity) -> Severity {
        match self.is_guarded {
            true => severity.min(Severity::Medium),
            false => severity,
        }
    }

    /// What the values of the map `values` hold, under the names `prefix.KEY`.
    pub(super) fn named(
        &self,
        prefix: &str,
        values: &Node,
        file: &'f SourceFile,
    ) -> Vec<(String, Option<Taint<'f>>)> {
        let name = |key: &str| format!("{prefix}.{key}").to_ascii_lowercase();
        let entries = values.entries();
        Vec::from_iter(entries.map(|(key, value)| (name(key), self.of_value(value, file))))
    }

    pub(super) fn define(&mut self, values: Vec<(String, Option<Taint<'f>>)>) {
        for (name, taint) in values {
            match taint {
                Some(taint) => self.tainted.insert(name, taint),
                None => self.tainted.remove(&name),
            };
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<&Taint<'f>> {
        (self.tainted).get(&format!("env.{}", name.to_ascii_lowercase()))
    }

    fn of_value(&self, value: &Node, file: &'f SourceFile) -> Option<Taint<'f>> {
        let all = expression::all(value.text());
        worst(all.iter().filter_map(|it| self.of(it, value, file)))
    }

    /// The worst that an expression within `value` can give.
    pub(super) fn of(
        &self,
        expression: &Expression,
        value: &Node,
        file: &'f SourceFile,
    ) -> Option<Taint<'f>> {
        worst(expression.contexts.iter().filter_map(|context| {
            if let Some(known) = self.tainted.get(context) {
                return Some(known.clone());
            }
            let (severity, has_lines) = self.of_event(context)?;
            let origin = Origin {
                file,
                span: value.locate(&file.text, expression.span.clone()),
                name: short(context).to_owned(),
            };
            Some(Taint {
                origin,
                severity,
                has_lines,
            })
        }))
    }

    fn of_event(&self, context: &str) -> Option<(Severity, bool)> {
        let is_within = |inner: &str, outer: &str| {
            (inner.strip_prefix(outer)).is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        if INSIDERS.iter().any(|it| is_within(context, it)) {
            return Some((Severity::Low, false));
        }
        if !is_within(context, "github") {
            return None;
        }
        let found = FIELDS.iter().filter_map(|(object, fields, events)| {
            // `toJSON` writes out an object with all that is in it.
            let is_given = |it: &&str| is_within(&format!("github.{object}{it}"), context);
            let field = fields.split(' ').find(is_given)?;
            let is_open = |event: &String| events.split(' ').any(|it| it == event);
            let severity = match &self.triggers {
                Some(triggers) if triggers.iter().any(is_open) => Severity::Critical,
                None if !events.is_empty() => Severity::High,
                _ => Severity::Medium,
            };
            Some((severity, field.starts_with("body") || field == "message"))
        });
        found.max()
    }
}

pub(super) fn worst<'f>(taints: impl Iterator<Item = Taint<'f>>) -> Option<Taint<'f>> {
    taints.max_by_key(|it| (it.severity, it.has_lines))
}
