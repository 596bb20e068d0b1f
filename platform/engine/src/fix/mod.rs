//! Rewrites the code of one finding, and proves the rewrite by analysing the result.
//!
//! Each language has a folder, with a file for each kind of rewrite. They read a [`Site`] and give
//! a [`Rewrite`], or the reason why none is safe. What does not depend on the language (how SQL,
//! shell commands and HTML are put together) is beside them, and works on [`text::Piece`]s.
//! `shape` hides how the grammars differ. Templates have no tree, and are rewritten as text.

mod containment;
mod evaluation;
mod flag;
mod go;
mod html;
mod java;
mod javascript;
mod mybatis;
mod options;
mod php;
mod printf;
mod python;
mod redirect;
mod refusal;
mod rewrite;
mod ruby;
mod secret;
mod shape;
mod shell;
mod site;
mod sql;
mod template;
#[cfg(test)]
mod tests;
mod text;
mod variable;

use std::collections::{BTreeMap, BTreeSet};

use goosy_protocol::mask::holds_mask;
use goosy_protocol::{Edit, Finding, Kind, fix};
use serde::{Deserialize, Serialize};

use crate::files::{Dialect, Language};
use crate::syntax::Tree;
use crate::{Analysis, Engine, Event, Flaw, Options, SourceFile, in_pool};
use refusal::{Attempt, Refusal};
use site::Site;

/// What can be done about a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Proposal {
    /// With these edits the file parses, the finding is gone and no other has appeared.
    Verified { edits: Vec<Edit>, note: String },
    /// No rewrite is safe, for this reason.
    Refused(String),
    /// The code has no such finding.
    Gone,
}

impl Engine {
    /// Proposes a fix for `finding`. `before` is the analysis of `files` with `options`.
    /// Edits that are `given` are put to the same test, in place of a built-in rewrite.
    pub fn fix(
        &mut self,
        files: &[SourceFile],
        options: &Options,
        before: &Analysis,
        finding: &Finding,
        given: Option<Vec<Edit>>,
        observe: &(dyn Fn(Event<'_>) + Sync),
    ) -> Proposal {
        let is_meant = |flaw: &&Flaw| {
            (&flaw.rule_id, &flaw.path) == (&finding.rule_id, &finding.path)
                && (flaw.line, flaw.column) == (finding.line, finding.column)
                && (flaw.end_line, flaw.end_column) == (finding.end_line, finding.end_column)
        };
        let flaw = before.flaws.iter().find(is_meant);
        let file = files.iter().find(|file| file.path == finding.path);
        let is_others = finding.kind == Kind::Secret || finding.source.is_some();
        let Some(file) = file.filter(|_| flaw.is_some() || is_others) else {
            return Proposal::Gone;
        };
        let attempt = match given {
            Some(edits) => Ok((edits, String::new())),
            None => in_pool(|| rewrite(files, file, finding, flaw)),
        };
        let proposal = attempt.and_then(|(edits, mut note)| {
            let edited = SourceFile {
                path: file.path.clone(),
                text: fix::apply(&file.text, &edits).ok_or(UNUSUAL)?.into(),
            };
            if syntax_errors(&edited) > syntax_errors(file) {
                return Err("A rewrite was tried, and the result does not parse.");
            }
            let others = files.iter().filter(|other| other.path != file.path);
            let files = Vec::from_iter(others.cloned().chain([edited]));
            let after = self.analyze(&files, options, observe);
            compare(before, &after, flaw, &edits)?;
            let known: BTreeSet<_> = before.flaws.iter().map(|it| &it.sink_text).collect();
            for other in after
                .flaws
                .iter()
                .filter(|it| !known.contains(&it.sink_text))
            {
                note += &format!(
                    " The {} finding in the same code remains, and gets another id.",
                    other.rule_id
                );
            }
            Ok(Proposal::Verified { edits, note })
        });
        proposal.unwrap_or_else(|why| Proposal::Refused(why.to_owned()))
    }
}

const UNUSUAL: Refusal = "The code here has a form that no rewrite knows.";
const NO_SAFE_LOADER: Refusal =
    "This format has no safe loader, and its writers would have to change too.";
const NO_REWRITE: Refusal = "There is no automatic rewrite for this rule in this language.";

/// The edits, and what to say about them.
fn rewrite(
    files: &[SourceFile],
    file: &SourceFile,
    finding: &Finding,
    flaw: Option<&Flaw>,
) -> Attempt<(Vec<Edit>, String)> {
    if let Some(attempt) = flaw.and_then(|flaw| crate::config::rewrite(files, flaw)) {
        return attempt;
    }
    let trace = flaw.map_or(&[][..], |flaw| &flaw.trace);
    let Some(dialect) = Dialect::of(&file.path) else {
        return match &*finding.rule_id {
            "sql-injection" => mybatis::bind_in_xml(file, finding),
            _ => template::escape(files, file, finding, trace),
        };
    };
    let tree = Tree::parse(dialect, &file.text).ok_or(UNUSUAL)?;
    let site = Site::new(files, file, &tree, finding, flaw).ok_or(UNUSUAL)?;
    let rewrite = match dialect.language() {
        Language::Python => python::rewrite(&site),
        Language::JavaScript => javascript::rewrite(&site),
        Language::Java => java::rewrite(&site),
        Language::Go => go::rewrite(&site),
        Language::Php => php::rewrite(&site),
        Language::Ruby => ruby::rewrite(&site),
        Language::Template => Err(NO_REWRITE),
    };
    let (edits, note) = rewrite?.finish(&site)?;
    if edits.iter().any(|edit| holds_mask(&edit.text)) {
        return Err("The code to rewrite holds a secret. Move that to the environment first.");
    }
    Ok((edits, note))
}

fn syntax_errors(file: &SourceFile) -> usize {
    let tree = Dialect::of(&file.path).and_then(|dialect| Tree::parse(dialect, &file.text));
    tree.map_or(usize::MAX, |tree| tree.errors.len())
}

/// Flaws are counted by rule and function, since an edit changes the text of those around it.
fn compare(
    before: &Analysis,
    after: &Analysis,
    target: Option<&Flaw>,
    edits: &[Edit],
) -> Attempt<()> {
    let key = |flaw: &Flaw| (flaw.rule_id.clone(), flaw.path.clone(), flaw.symbol.clone());
    let mut growth = BTreeMap::<_, i32>::new();
    for (analysis, step) in [(before, -1), (after, 1)] {
        for flaw in &analysis.flaws {
            *growth.entry(key(flaw)).or_default() += step;
        }
    }
    if after.gaps.len() > before.gaps.len() || growth.values().any(|&count| count > 0) {
        return Err("A rewrite was tried, and the rescan found a new flaw or gap in it.");
    }
    let Some(target) = target else {
        return Ok(());
    };
    let above = edits
        .iter()
        .filter(|edit| (edit.end_line, edit.end_column) <= (target.line, target.column));
    let line = above.fold(target.line, |line, edit| {
        line + edit.text.matches('\n').count() as u32 - (edit.end_line - edit.line)
    });
    let on_line = |analysis: &Analysis, line| {
        let flaws = analysis.flaws.iter();
        flaws
            .filter(|flaw| flaw.line == line && key(flaw) == key(target))
            .count()
    };
    if growth[&key(target)] == 0 || on_line(after, line) >= on_line(before, target.line) {
        return Err("A rewrite was tried, and the rescan still found the flaw.");
    }
    Ok(())
}
