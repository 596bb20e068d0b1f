//! GitHub Actions. Each workflow is gone through step by step, into the actions and workflows of
//! the project that it calls, to see where a stranger's text or code is run.

mod checkout;
mod expression;
mod hardening;
mod rewrite;
mod script;
mod step;
mod untrusted;

use std::collections::BTreeSet;

use goosy_protocol::reading::Configuration;

use super::problem::{Problem, Report};
use super::tree::{Document, Node};
use checkout::Checkout;
use step::Step;
use untrusted::Scope;

/// Calls that are followed from one workflow. Past them, what is called is checked as if alone.
const MAX_CALLS: usize = 256;
/// An output is followed through this many jobs that are written before the job that they need.
const MAX_PASSES: usize = 4;

pub(super) fn check<'f>(documents: &[Document<'f>], problems: &mut Vec<Problem<'f>>) {
    let of_kind = |kind| documents.iter().filter(move |it| it.kind == kind);
    let all = of_kind(Configuration::Workflow).chain(of_kind(Configuration::Action));
    let all = Vec::from_iter(all.filter_map(|it| Some((it, it.roots.first()?))));
    let mut run = Run {
        all: &all,
        callers: Vec::new(),
        calls: 0,
        called: BTreeSet::new(),
    };
    let mut callable = Vec::new();
    for (index, &(document, root)) in all.iter().enumerate() {
        let report = &mut Report::new(document.file, problems);
        let is_call = |event: &str| event == "workflow_call";
        let has_events = events(root).any(|it| !is_call(it));
        if !has_events || events(root).any(is_call) {
            callable.push(index);
        }
        let is_strangers = |it: &&str| *it != "workflow_run" || follows_strangers(root, &all);
        let scope = Scope {
            triggers: Some(
                events(root)
                    .filter(is_strangers)
                    .map(str::to_owned)
                    .collect(),
            ),
            // A fork's branch can have any name, so this filter keeps few out.
            is_guarded: root.at("on.workflow_run.branches").exists(),
            ..Scope::default()
        };
        hardening::check(root, has_events, scope.is_privileged(), report);
        if has_events {
            run.start(index, scope, report);
        }
    }
    for index in callable {
        if !run.called.contains(&index) {
            let report = &mut Report::new(all[index].0.file, problems);
            run.start(index, Scope::default(), report);
        }
    }
}

fn events(workflow: &Node) -> impl Iterator<Item = &str> {
    let on = workflow.get("on");
    let listed = on
        .items()
        .iter()
        .map(Node::text)
        .filter(|it| !it.is_empty());
    listed.chain(on.entries().map(|it| it.0))
}

/// Whether one of the workflows whose runs `workflow` follows may be run for a pull request.
fn follows_strangers(workflow: &Node, all: &[(&Document<'_>, &Node)]) -> bool {
    let is_open = |event: &str| event.starts_with("pull_request") || event == "workflow_run";
    let is_closed = |name: &Node| {
        let followed = all.iter().find(|it| it.1.get("name").is(name.text()));
        followed.is_some_and(|it| !events(it.1).any(is_open))
    };
    let names = workflow.at("on.workflow_run.workflows").items();
    names.is_empty() || !names.iter().all(is_closed)
}

struct Run<'d, 'f> {
    all: &'d [(&'d Document<'f>, &'d Node)],
    /// The files that are being gone through, by their places in `all`.
    callers: Vec<usize>,
    calls: usize,
    called: BTreeSet<usize>,
}

impl<'f> Run<'_, 'f> {
    fn start(&mut self, index: usize, scope: Scope<'f>, report: &mut Report<'_, 'f>) {
        self.calls = 0;
        self.enter(index, scope, report);
    }

    fn enter(&mut self, index: usize, mut scope: Scope<'f>, report: &mut Report<'_, 'f>) {
        let (document, root) = self.all[index];
        let report = &mut report.in_file(document.file);
        self.callers.push(index);
        scope.define(scope.named("env", root.get("env"), document.file));
        self.steps(root, root.get("runs"), &mut scope.clone(), report);
        for _ in 0..MAX_PASSES {
            let known = scope.tainted.len();
            for (name, job) in root.get("jobs").entries() {
                report.enter(name);
                let mut inner = scope.clone();
                inner.guard_by(job);
                for needed in job.get("needs").items() {
                    inner.guard_by(root.get("jobs").get(needed.text()));
                }
                inner.define(inner.named("env", job.get("env"), document.file));
                self.call(job, &inner, report);
                self.steps(root, job, &mut inner, report);
                let outputs = format!("needs.{name}.outputs");
                scope.define(inner.named(&outputs, job.get("outputs"), document.file));
            }
            if scope.tainted.len() == known {
                break;
            }
        }
        self.callers.pop();
    }

    fn steps(&mut self, root: &Node, job: &Node, scope: &mut Scope<'f>, out: &mut Report<'_, 'f>) {
        let mut checkout = Checkout::default();
        for node in job.get("steps").items() {
            let mut inner = scope.clone();
            inner.guard_by(node);
            inner.define(inner.named("env", node.get("env"), out.file));
            checkout.note(node, [job, root], &inner, out);
            self.call(node, &inner, out);
            let step = Step {
                node,
                is_posix: is_posix(node, job, root),
                has_strangers_files: checkout.has_strangers_files(),
            };
            scope.define(step.check(inner, out));
        }
    }

    /// Goes into what a job or step `uses`, if that is the project's own.
    fn call(&mut self, caller: &Node, scope: &Scope<'f>, report: &mut Report<'_, 'f>) {
        let uses = caller.get("uses").text();
        let Some(target) = uses.strip_prefix("./").or(uses.strip_prefix("$/")) else {
            return;
        };
        let is_meant = |(document, _): &(&Document<'_>, _)| {
            let path = document.file.path.as_str();
            let folder = path.rsplit_once('/').map_or("", |it| it.0);
            path == target
                || (document.kind == Configuration::Action
                    && folder == target.trim_end_matches('/'))
        };
        let callee = self.all.iter().position(is_meant);
        let is_followed = |it: &usize| self.calls < MAX_CALLS && !self.callers.contains(it);
        let Some(callee) = callee.filter(is_followed) else {
            return;
        };
        self.calls += 1;
        self.called.insert(callee);
        let mut inner = scope.clone();
        // An action has its step's environment. A workflow has none of its caller's.
        let is_action = self.all[callee].0.kind == Configuration::Action;
        (inner.tainted).retain(|name, _| is_action && name.starts_with("env."));
        inner.define(scope.named("inputs", caller.get("with"), report.file));
        self.enter(callee, inner, report);
    }
}

/// Whether a step's script is sure to be run by `bash` or `sh`.
fn is_posix(step: &Node, job: &Node, root: &Node) -> bool {
    let defaults = [job, root].map(|it| it.at("defaults.run.shell"));
    let mut shells = [step.get("shell")].into_iter().chain(defaults);
    match shells.find(|it| it.exists()) {
        Some(shell) => matches!(shell.text().split(' ').next(), Some("bash" | "sh")),
        None => {
            let runner = job.get("runs-on").words().to_ascii_lowercase();
            (["ubuntu", "linux", "macos"].iter()).any(|it| runner.contains(it))
        }
    }
}
