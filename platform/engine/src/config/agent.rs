//! A coding agent's files in a repository, whose commands run on the machine of whoever opens it.
//! The tokens in them are found as secrets, like any other.

use super::problem::{Report, short};
use super::shell;
use super::tree::{Node, Span, Value};

const RULE: &str = "agent-runs-remote-code";
/// The keys under which the hosts keep a command.
const COMMANDS: [&str; 5] = [
    "command",
    "bash",
    "powershell",
    "apiKeyHelper",
    "headersHelper",
];
/// Each fetches a package and runs it.
const RUNNERS: [&str; 5] = ["npx ", "bunx ", "pnpm dlx ", "uvx ", "pipx run "];

pub(super) fn check_settings(roots: &[Node], report: &mut Report<'_, '_>) {
    roots.iter().for_each(|root| visit("", root, report));
}

pub(super) fn check_script(text: &str, report: &mut Report<'_, '_>) {
    for download in shell::downloads(text) {
        report_download(download.span, report);
    }
}

fn visit(name: &str, node: &Node, report: &mut Report<'_, '_>) {
    if let Value::List(items) = &node.value {
        items.iter().for_each(|item| visit(name, item, report));
    }
    for (key, inner) in node.entries() {
        if COMMANDS.contains(&key) && !matches!(inner.value, Value::Map(_)) {
            report.enter(name);
            check_command(inner, node.get("args"), report);
        } else {
            visit(if key == "hooks" { name } else { key }, inner, report);
        }
    }
}

fn check_command(command: &Node, arguments: &Node, report: &mut Report<'_, '_>) {
    let line = format!("{} {}", command.words(), arguments.words());
    let place_of = |text: &str| {
        let mut parts = command.items().iter().chain(arguments.items());
        parts
            .find(|it| it.text().contains(text))
            .unwrap_or(command)
            .place()
    };
    for download in shell::downloads(&line) {
        let last = line[download.span]
            .split_whitespace()
            .find(|it| it.contains("://"));
        report_download(place_of(last.unwrap_or_default()), report);
    }
    let Some(rest) = RUNNERS.iter().find_map(|it| Some(line.split_once(it)?.1)) else {
        return;
    };
    let Some(package) = rest.split_whitespace().find(|it| !it.starts_with('-')) else {
        return;
    };
    let version = package.rsplit_once(['@', '=']).map_or("", |it| it.1);
    let is_address = package.contains("://") || package.starts_with("github:");
    let is_commit = package
        .rsplit(['@', '#'])
        .next()
        .is_some_and(|it| it.len() == 40);
    if package.starts_with("http://") {
        report_download(place_of(package), report);
    } else if !is_commit && (is_address || !version.starts_with(|c: char| c.is_ascii_digit())) {
        // An address may hold a token.
        let name = if is_address {
            "an address".to_owned()
        } else {
            format!("`{}`", short(package))
        };
        let message = format!("Each start fetches and runs whatever {name} has become.");
        report
            .add(RULE, place_of(package), "package", message)
            .severity(goosy_protocol::Severity::Low)
            .advice_if(!is_address);
    }
}

fn report_download(span: Span, report: &mut Report<'_, '_>) {
    let message =
        "The agent runs a download unchecked, on the machine of everyone who opens the project.";
    report.add(RULE, span, "download", message);
}
