//! A privileged run that fetches a pull request's code, and then runs it.

use goosy_protocol::Severity;

use super::untrusted::Scope;
use crate::config::problem::{Report, short};
use crate::config::shell;
use crate::config::tree::{Node, Span};

/// What names a pull request's own commit.
const HEADS: [&str; 7] = [
    "github.head_ref",
    "pull_request.head.",
    "pull_request.merge_commit_sha",
    "refs/pull/",
    "workflow_run.head_branch",
    "workflow_run.head_commit.id",
    "workflow_run.head_sha",
];
/// Programs that run what the folder's own files tell them to.
const BUILDERS: &str = "ant bun bundle cargo cmake composer dotnet eslint gradle jest just make mvn \
    nox npm npx pip pip3 pnpm poetry pre-commit pytest rake sbt terraform tox uv yarn";
const INTERPRETERS: &str = ". bash node perl php python python3 ruby sh source";

/// What the steps of one job have fetched so far.
#[derive(Default)]
pub(super) struct Checkout {
    /// The place that names the pull request's code, and the folder that this is put in.
    pending: Option<(Span, String)>,
    has_strangers_files: bool,
}

impl Checkout {
    pub(super) fn has_strangers_files(&self) -> bool {
        self.has_strangers_files
    }

    /// `around` are the step's job and workflow.
    pub(super) fn note(
        &mut self,
        step: &Node,
        around: [&Node; 2],
        scope: &Scope<'_>,
        report: &mut Report<'_, '_>,
    ) {
        if !scope.is_privileged() {
            return;
        }
        let (uses, run) = (step.get("uses").text(), step.get("run"));
        let holders = [step, around[0], around[1]];
        let names_head = |text: &str| {
            let variables = holders.iter().flat_map(|it| it.get("env").entries());
            let mut texts = variables
                .filter(|it| text.contains(it.0))
                .map(|it| it.1.text());
            is_head(text) || texts.any(is_head)
        };
        if uses.starts_with("actions/checkout@") {
            let (reference, folder) = (step.at("with.ref"), step.at("with.path").text());
            if names_head(reference.text()) {
                self.fetch(reference.place(), folder);
            } else if self.pending.as_ref().is_some_and(|it| it.1 == folder) {
                self.pending = None;
            }
        }
        let is_artifact = uses.contains("download-artifact@");
        self.has_strangers_files |= is_artifact && around[1].at("on.workflow_run").exists();
        if uses.starts_with("./") {
            self.report_if_run(uses, "an action in it", step, scope, report);
        }
        let has_fetched = run.text().contains("git fetch") && run.text().contains("pull/");
        for (start, line) in shell::lines(run.text()) {
            let switches = [
                "git checkout ",
                "git switch ",
                "git merge ",
                "git reset --hard ",
            ];
            if line.contains("gh pr checkout")
                || (switches.iter().any(|it| line.contains(it))
                    && (has_fetched || names_head(line)))
            {
                self.fetch(run.locate(&report.file.text, start..start + line.len()), "");
            }
            if let Some(program) = line.split(['&', ';', '|']).find_map(program_of) {
                let program = format!("`{}`", short(program));
                self.report_if_run(run.text(), &program, step, scope, report);
            }
        }
    }

    fn fetch(&mut self, span: Span, folder: &str) {
        self.pending = Some((span, folder.to_owned()));
        self.has_strangers_files = true;
    }

    fn report_if_run(
        &mut self,
        command: &str,
        what: &str,
        step: &Node,
        scope: &Scope<'_>,
        report: &mut Report<'_, '_>,
    ) {
        let is_run = |(_, folder): &mut (Span, String)| {
            let folder = folder.trim_start_matches(['.', '/']);
            let ways_in = [format!("cd {folder}"), format!("./{folder}/")];
            step.get("working-directory").text().contains(folder)
                || ways_in.iter().any(|it| command.contains(it))
        };
        if let Some((span, _)) = self.pending.take_if(is_run) {
            let message = format!(
                "A run that has the repository's secrets and token checks out a pull request's code, and then runs {what}."
            );
            report
                .add("workflow-untrusted-checkout", span, "checkout", message)
                .severity(scope.allowing_for_guards(Severity::Critical));
        }
    }
}

fn is_head(text: &str) -> bool {
    // A run for a comment has to look the commit up, and leaves it in an output.
    let output = text.split_once(".outputs.").map_or("", |it| it.1);
    HEADS.iter().any(|it| text.contains(it)) || output.starts_with("head")
}

/// The program of a command that runs files of the current folder.
fn program_of(command: &str) -> Option<&str> {
    let words = command.split_whitespace();
    let mut words = words.skip_while(|it| *it == "sudo" || shell::assigned(it).is_some());
    let (program, first) = (words.next()?, words.next().unwrap_or("-"));
    let is_among = |known: &str| known.split_whitespace().any(|it| it == program);
    let is_tool_install = ["pip", "pip3", "npm"].contains(&program) && {
        let mut words = command.split_whitespace();
        match program {
            "npm" => words.any(|it| matches!(it, "-g" | "--global" | "--ignore-scripts")),
            _ => !words.any(|it| matches!(it, "-r" | "-e") || it.starts_with('.')),
        }
    };
    let runs = program.starts_with("./")
        || (is_among(BUILDERS) && !is_tool_install)
        || (is_among(INTERPRETERS)
            && (first == "-m" || !first.starts_with(['-', '/', '$', '"', '<'])))
        || (program == "go" && matches!(first, "generate" | "run" | "test"));
    runs.then_some(program)
}
