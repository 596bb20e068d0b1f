//! Checks the files that are not programs: workflows, containers, infrastructure, settings and
//! access policies.
//!
//! `read` turns a file into a [`Document`]. One module for each kind of configuration walks those
//! and adds [`Problem`]s to a [`Report`], which become flaws. Nothing here knows the IR.
//!
//! Only what an attacker can use is high or critical. Hardening advice is low, or is for `deep`.

mod actions;
mod agent;
mod browser;
mod compose;
mod container;
mod dockerfile;
mod firebase;
mod gitlab;
mod kubernetes;
mod problem;
mod read;
mod shell;
mod spring;
mod supabase;
mod terraform;
mod tree;

use goosy_protocol::reading::Configuration;
use goosy_protocol::{Edit, Gap, RelPath};
use rayon::prelude::*;

use crate::files::is_test_or_example;
use crate::{Analysis, Flaw, Options, SourceFile, Warning};
use problem::{Problem, Report};
use read::Unread;
use tree::Document;

/// Adds what is wrong with the configuration among `files`, which are in the order of their paths.
pub(crate) fn check(files: &[&SourceFile], options: &Options, analysis: &mut Analysis) {
    let (mut documents, mut templates) = (Vec::new(), Vec::new());
    for (file, read) in read_all(files) {
        match read {
            Ok(document) => documents.push(document),
            Err(Unread::Template) => templates.push(&file.path),
            Err(Unread::Invalid(reason)) if is_aside(&file.path) => {
                analysis.warnings.push(Warning {
                    path: file.path.clone(),
                    line: 1,
                    message: format!("this configuration was not analysed: {reason}"),
                });
            }
            Err(Unread::Invalid(reason)) => analysis.gaps.push(Gap {
                path: file.path.to_string(),
                reason,
            }),
        }
    }
    if let Some(&path) = templates.first() {
        analysis.warnings.push(Warning {
            path: path.clone(),
            line: 1,
            message: format!(
                "templates of configuration, such as this, are not analysed ({} in all); scan what they render",
                templates.len()
            ),
        });
    }
    let read = documents.iter().map(|it| it.file.path.clone());
    analysis.analyzed.extend(read);
    analysis.analyzed.sort();
    analysis.analyzed.dedup();
    problem::into_flaws(problems(files, &documents), options, analysis);
}

/// The edits that mend `flaw`, and what to say of them. None if it is no flaw of configuration.
pub(crate) fn rewrite(
    files: &[SourceFile],
    flaw: &Flaw,
) -> Option<Result<(Vec<Edit>, String), &'static str>> {
    Configuration::of(&flaw.path)?;
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|file| &file.path);
    let documents = Vec::from_iter(read_all(&files).into_iter().flat_map(|it| it.1));
    let mut problems = problems(&files, &documents).into_iter();
    Some(problems.find(|it| it.is(flaw))?.into_edits())
}

fn read_all<'f>(files: &[&'f SourceFile]) -> Vec<(&'f SourceFile, Result<Document<'f>, Unread>)> {
    let read = |&file: &&'f SourceFile| Some((file, read::read(file)?));
    files.par_iter().filter_map(read).collect()
}

fn problems<'f>(files: &[&'f SourceFile], documents: &[Document<'f>]) -> Vec<Problem<'f>> {
    let mut problems = Vec::new();
    for document in documents {
        let report = &mut Report::new(document.file, &mut problems);
        let (text, roots) = (&*document.file.text, &document.roots[..]);
        match document.kind {
            Configuration::GitlabCi => gitlab::check(roots, report),
            Configuration::Dockerfile => dockerfile::check(text, report),
            Configuration::Compose => compose::check(roots, report),
            Configuration::OtherYaml => {
                compose::check(roots, report);
                kubernetes::check(roots, report);
            }
            Configuration::Spring => spring::check(roots, files, report),
            Configuration::FirebaseRules => firebase::check_rules(text, report),
            Configuration::RealtimeRules => firebase::check_realtime(roots, report),
            Configuration::Agent => agent::check_settings(roots, report),
            Configuration::AgentScript => agent::check_script(text, report),
            Configuration::EnvironmentSample => browser::check_sample(text, report),
            // These refer to other files, and are checked together below.
            Configuration::Workflow
            | Configuration::Action
            | Configuration::Terraform
            | Configuration::Migration => {}
        }
    }
    actions::check(documents, &mut problems);
    terraform::check(documents, &mut problems);
    supabase::check(documents, &mut problems);
    browser::check_code(files, &mut problems);
    problems
}

/// Whether it is a test's or an example's. A workflow that runs the tests is neither.
fn is_aside(path: &RelPath) -> bool {
    let is_pipeline = [".github/", ".gitlab"].map(|it| path.as_str().starts_with(it));
    is_test_or_example(path) && !is_pipeline.contains(&true)
}

/// Whether a word of `name`, a path or a profile, says that it is for a developer's own machine.
fn is_for_development(name: &str) -> bool {
    const WORDS: [&str; 10] = [
        "ci",
        "debug",
        "dev",
        "devcontainer",
        "development",
        "e2e",
        "local",
        "override",
        "test",
        "testing",
    ];
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| WORDS.iter().any(|it| it.eq_ignore_ascii_case(word)))
}
