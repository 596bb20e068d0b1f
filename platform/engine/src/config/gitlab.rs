//! GitLab CI. Its variables reach a script through the environment, so they do harm only where the
//! script has them parsed again.

use std::collections::BTreeMap;

use goosy_protocol::Severity;

use super::problem::{Origin, Report};
use super::shell;
use super::tree::{Node, Value};

/// Whoever writes a commit or a merge request chooses these freely.
const TEXTS: [&str; 6] = [
    "CI_COMMIT_AUTHOR",
    "CI_COMMIT_DESCRIPTION",
    "CI_COMMIT_MESSAGE",
    "CI_COMMIT_TITLE",
    "CI_MERGE_REQUEST_DESCRIPTION",
    "CI_MERGE_REQUEST_TITLE",
];
/// These mostly take the right to push, with which one can change the pipeline too.
const NAMES: [&str; 6] = [
    "CI_COMMIT_BRANCH",
    "CI_COMMIT_REF_NAME",
    "CI_COMMIT_TAG",
    "CI_COMMIT_TAG_MESSAGE",
    "CI_EXTERNAL_PULL_REQUEST_SOURCE_BRANCH_NAME",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
];
const SCRIPTS: [&str; 3] = ["before_script", "script", "after_script"];

/// For each variable that holds untrusted text, the predefined one that it came from.
type Untrusted<'n> = BTreeMap<&'n str, &'static str>;

pub(super) fn check(roots: &[Node], report: &mut Report<'_, '_>) {
    for root in roots {
        let mut global = Untrusted::from_iter(TEXTS.into_iter().chain(NAMES).map(|it| (it, it)));
        define(root, &mut global);
        for (name, job) in root.entries().chain([("default", root)]) {
            report.enter(name);
            let mut untrusted = global.clone();
            define(job, &mut untrusted);
            for key in SCRIPTS {
                check_script(job.get(key), &mut untrusted, report);
            }
        }
    }
}

fn define<'n>(job: &'n Node, untrusted: &mut Untrusted<'n>) {
    for (name, value) in job.get("variables").entries() {
        let text = [value.text(), value.get("value").text()].concat();
        match shell::variables(&text).find_map(|it| untrusted.get(it.1).copied()) {
            Some(source) => untrusted.insert(name, source),
            None => untrusted.remove(name),
        };
    }
}

fn check_script<'n>(script: &'n Node, untrusted: &mut Untrusted<'n>, report: &mut Report<'_, '_>) {
    if let Value::List(items) = &script.value {
        (items.iter()).for_each(|item| check_script(item, untrusted, report));
    }
    shell::check_downloads(script, report);
    let file = report.file;
    for (start, line) in shell::lines(script.text()) {
        for (span, name) in shell::evaluated(line) {
            let Some(&source) = untrusted.get(name) else {
                continue;
            };
            let span = script.locate(&file.text, start + span.start..start + span.end);
            let origin = Origin {
                file,
                span: span.clone(),
                name: source.to_owned(),
            };
            let message = format!("`{source}`, which a contributor chooses, is parsed as code.");
            let problem = report.add("workflow-injection", span, name, message);
            problem
                .comes_from(&origin)
                .severity(match TEXTS.contains(&source) {
                    true => Severity::High,
                    false => Severity::Medium,
                });
        }
        let source = shell::variables(line).find_map(|it| untrusted.get(it.1).copied());
        untrusted.extend(shell::assigned(line).zip(source));
    }
}
