//! What one step's script does with untrusted text.

use goosy_protocol::{Confidence, Severity};

use super::step::Step;
use super::untrusted::{Scope, Taint, worst};
use super::{expression, rewrite};
use crate::config::problem::{Problem, Report};
use crate::config::shell;
use crate::config::tree::{Node, Span};

/// Actions that run one of their inputs as code.
const SCRIPT_INPUTS: [(&str, &str); 5] = [
    ("actions/github-script@", "script"),
    ("appleboy/ssh-action@", "script"),
    ("azure/cli@", "inlineScript"),
    ("azure/powershell@", "inlineScript"),
    ("nick-fields/retry@", "command"),
];
/// The runner reads these files back after each step.
const RUNNER_FILES: [&str; 3] = ["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT"];

/// The variables and outputs that a step leaves to later ones.
type Left<'f> = Vec<(String, Option<Taint<'f>>)>;

impl Step<'_> {
    pub(super) fn check<'f>(&self, scope: Scope<'f>, report: &mut Report<'_, 'f>) -> Left<'f> {
        let (run, uses) = (self.node.get("run"), self.node.get("uses").text());
        let uses = uses.to_ascii_lowercase();
        let input = SCRIPT_INPUTS.iter().find(|it| uses.starts_with(it.0));
        let script = input.map_or(run, |it| self.node.get("with").get(it.1));
        let file = report.file;
        let mut inserted = Vec::new();
        for expression in expression::all(script.text()) {
            let Some(taint) = scope.of(&expression, script, file) else {
                continue;
            };
            let span = script.locate(&file.text, expression.span.clone());
            let how = "is written into the script before that is parsed";
            let mending = rewrite::through_environment(self, script, &expression, &file.text);
            let subject = expression.contexts.join(" ");
            injection(span, &subject, how, &taint, &scope, report).mended_by(mending);
            inserted.push((expression.span, taint));
        }
        shell::check_downloads(run, report);
        self.follow_variables(run, &inserted, scope, report)
    }

    fn follow_variables<'f>(
        &self,
        run: &Node,
        inserted: &[(Span, Taint<'f>)],
        mut scope: Scope<'f>,
        report: &mut Report<'_, 'f>,
    ) -> Left<'f> {
        let (file, mut left) = (report.file, Vec::new());
        let lines = Vec::from_iter(shell::lines(run.text()));
        // The documented way to write several lines, if the delimiter cannot be guessed.
        let has_random_delimiter = run.text().contains("<<$");
        for (&(start, line), target) in lines.iter().zip(targets(&lines)) {
            let place = |part: Span| run.locate(&file.text, start + part.start..start + part.end);
            for (span, name) in shell::evaluated(line) {
                if let Some(taint) = scope.variable(name) {
                    injection(
                        place(span),
                        name,
                        "is parsed as code",
                        taint,
                        &scope,
                        report,
                    );
                }
            }
            let read = shell::variables(line).filter_map(|it| scope.variable(it.1).cloned());
            let mut read = worst(read);
            if let Some(taint) = read.as_mut().filter(|_| drops_lines(line)) {
                taint.has_lines = false;
            }
            if let Some(name) = shell::assigned(line) {
                let name = format!("env.{}", name.to_ascii_lowercase());
                scope.define(vec![(name, read.clone())]);
            }
            let Some(target) = target else { continue };
            let name = written_name(line);
            let is_here = |it: &&(Span, _)| (start..start + line.len()).contains(&it.0.start);
            let here = inserted.iter().filter(is_here).map(|it| it.1.clone());
            let prefix = match target {
                "GITHUB_OUTPUT" => format!("steps.{}.outputs", self.node.get("id").text()),
                _ => "env".to_owned(),
            };
            if let Some(name) = name {
                let key = format!("{prefix}.{name}").to_ascii_lowercase();
                left.push((key, worst(here.chain(read.clone()))));
            }
            if target == "GITHUB_OUTPUT" || has_random_delimiter {
                continue;
            }
            let (rule, subject) = ("workflow-environment-injection", name.unwrap_or(target));
            let harm = "where it can set variables that make later steps run its author's code";
            if let Some(taint) = read {
                let message = format!("`{}` is written to {target}, {harm}.", taint.origin.name);
                let is_one_value = name.is_some() && !taint.has_lines;
                report
                    .add(rule, place(0..line.len()), subject, message)
                    .severity(scope.allowing_for_guards(taint.severity.min(Severity::High)))
                    .comes_from(&taint.origin)
                    .advice_if(is_one_value || taint.severity == Severity::Low);
            } else if self.has_strangers_files && reads_file(line) && !drops_lines(line) {
                let message = format!("A pull request's file is written to {target}, {harm}.");
                report
                    .add(rule, place(0..line.len()), subject, message)
                    .severity(scope.allowing_for_guards(Severity::High))
                    .confidence(Confidence::Medium);
            }
        }
        left
    }
}

fn injection<'r, 'f>(
    span: Span,
    subject: &str,
    how: &str,
    taint: &Taint<'f>,
    scope: &Scope<'f>,
    report: &'r mut Report<'_, 'f>,
) -> &'r mut Problem<'f> {
    let severity = scope.allowing_for_guards(taint.severity);
    let who = match severity {
        Severity::Critical | Severity::High => "anyone can run code with the workflow's rights",
        Severity::Medium => "a contributor can run code in this job",
        _ => "whoever sets it can run code in this job",
    };
    let message = format!("`{}` {how}, so {who}.", taint.origin.name);
    report
        .add("workflow-injection", span, subject, message)
        .severity(severity)
        .comes_from(&taint.origin)
        .advice_if(severity == Severity::Low)
}

/// The runner's file that each line writes to, by itself, in a `{ }` group or as a here-document.
fn targets(lines: &[(usize, &str)]) -> Vec<Option<&'static str>> {
    let (mut targets, mut group, mut document) = (Vec::new(), None, None);
    for (index, &(_, line)) in lines.iter().enumerate() {
        let redirect = [">", "tee ", "Out-File"].map(|it| line.find(it));
        let after = redirect.into_iter().flatten().min().map(|at| &line[at..]);
        let own = after.and_then(|after| RUNNER_FILES.into_iter().find(|it| after.contains(it)));
        document.take_if(|(end, _)| *end == line);
        targets.push(own.or(document.map(|(_, target)| target)));
        if line == "{" {
            group = Some(index);
        } else if let Some(first) = group.take_if(|_| line.starts_with('}')) {
            targets[first..].fill(own);
        } else if let Some((_, rest)) = line.split_once("<<").filter(|_| line.starts_with("cat")) {
            // A quoted delimiter turns expansion off.
            let end = rest.trim_start_matches(['-', ' ']).split([' ', '>']).next();
            document = end.filter(|it| !it.starts_with(['\'', '"'])).zip(own);
        }
    }
    targets
}

/// The `NAME` of `echo "NAME=…"`.
fn written_name(line: &str) -> Option<&str> {
    let before = line.split_once('=')?.0;
    let rest = before.trim_end_matches(|c| shell::is_of_name(c) || c == '-');
    Some(&before[rest.len()..]).filter(|name| !name.is_empty() && !rest.ends_with('$'))
}

fn reads_file(line: &str) -> bool {
    let is_cat = line.starts_with("cat ") && !line.contains("<<");
    is_cat || line.contains("$(cat ") || line.contains("$(<")
}

/// Whether the line passes its text through a filter that leaves one line of it.
fn drops_lines(line: &str) -> bool {
    const FILTERS: [&str; 7] = [
        "tr ",
        "head -1",
        "head -n1",
        "head -n 1",
        "sha",
        "md5",
        "wc ",
    ];
    let mut commands = line.split('|').skip(1).map(str::trim_start);
    commands.any(|command| FILTERS.iter().any(|it| command.starts_with(it)))
}
