//! As much of a shell script as the checks need: its lines, quotes, variables and downloads.

use std::sync::LazyLock;

use goosy_protocol::Severity;
use regex::Regex;

use super::problem::Report;
use super::tree::{Node, Span};
use crate::syntax::compiled;

/// The lines with their offsets, trimmed. One that ends in `\` takes in the next.
pub(super) fn lines_and_comments(script: &str) -> Vec<(usize, &str)> {
    let (mut lines, mut start, mut end) = (Vec::new(), 0, 0);
    for line in script.split_inclusive('\n') {
        let is_comment = line.trim_start().starts_with('#');
        // A Dockerfile may have comments between the parts of a line.
        let goes_on = match is_comment {
            true => start < end,
            false => line.trim_end().ends_with('\\'),
        };
        end += line.len();
        if !goes_on || end == script.len() {
            let whole = script[start..end].trim_start();
            lines.push((end - whole.len(), whole.trim_end()));
            start = end;
        }
    }
    lines.retain(|(_, line)| !line.is_empty());
    lines
}

pub(super) fn lines(script: &str) -> impl Iterator<Item = (usize, &str)> {
    let all = lines_and_comments(script).into_iter();
    all.filter(|(_, line)| !line.starts_with('#'))
}

/// The characters that are not escaped, each with its offset and the quote that it is within.
/// `$(` starts afresh, as it does within double quotes.
pub(super) fn quoting(script: &str) -> impl Iterator<Item = (usize, char, Option<char>)> {
    let (mut quote, mut outer, mut previous) = (None, Vec::new(), ' ');
    let (mut is_escaped, mut is_comment) = (false, false);
    script.char_indices().filter_map(move |(at, c)| {
        let (within, before) = (quote, std::mem::replace(&mut previous, c));
        is_comment =
            (is_comment && c != '\n') || (c == '#' && quote.is_none() && before.is_whitespace());
        if std::mem::take(&mut is_escaped) || is_comment {
            return None;
        }
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '\\') => is_escaped = true,
            (None, '\'' | '"') => quote = Some(c),
            (_, '(') if before == '$' || quote.is_none() => outer.push(quote.take()),
            (None, ')') => quote = outer.pop().flatten(),
            _ => {}
        }
        Some((at, c, within))
    })
}

/// The variables that the shell expands in `line`, with their places.
pub(super) fn variables(line: &str) -> impl Iterator<Item = (Span, &str)> {
    let dollars = quoting(line).filter(|&(_, c, quote)| c == '$' && quote != Some('\''));
    dollars.filter_map(|(at, ..)| {
        let rest = &line[at + 1..];
        let rest = rest.strip_prefix('{').unwrap_or(rest);
        // PowerShell's spelling.
        let rest = rest.strip_prefix("env:").unwrap_or(rest);
        let name = rest.split(|c| !is_of_name(c)).next()?;
        let end = line.len() - rest.len() + name.len();
        (!name.is_empty()).then_some((at..end, name))
    })
}

/// The variable that `line` sets, if it starts by setting one.
pub(super) fn assigned(line: &str) -> Option<&str> {
    let line = line.strip_prefix("export ").unwrap_or(line);
    let name = line.split_once('=')?.0;
    (!name.is_empty() && name.chars().all(is_of_name)).then_some(name)
}

pub(super) fn is_of_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// The variables of `line` whose values are parsed as code, as in `eval "$A"` or `ssh host "b $A"`.
pub(super) fn evaluated(line: &str) -> Vec<(Span, &str)> {
    static EVALUATES: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r#"(?:^|[\s;&|(])(?:(?:eval|ssh)\s((?:"[^"]*"|'[^']*'|[A-Za-z0-9_\s$@{}=:/.,~*+\\-])*)"#,
            r#"|(?:(?:ba|z|da)?sh|python3?|node|ruby|perl|php)\s+-l?[cer]\s+("(?:\\[ -~]|[^"\\])*"|\$[A-Za-z0-9_{}]+))"#,
            r#"|echo\s([^|;&]*)\|\s*(?:ba|z|da)?sh(?:\s|$)"#,
        ))
    });
    if !line.contains('$') {
        return Vec::new();
    }
    let quoted = Vec::from_iter(quoting(line).filter_map(|(at, _, quote)| quote.and(Some(at))));
    let commands = EVALUATES.captures_iter(line);
    let commands = commands.filter(|it| quoted.binary_search(&it.get_match().start()).is_err());
    let code = Vec::from_iter(commands.filter_map(|it| it.iter().skip(1).flatten().next()));
    let is_code = |span: &Span| code.iter().any(|it| it.range().contains(&span.start));
    variables(line).filter(|it| is_code(&it.0)).collect()
}

/// A command that runs what it has just fetched.
pub(super) struct Download {
    pub(super) span: Span,
    /// Whether anyone on the network's path can change what comes.
    pub(super) is_unprotected: bool,
}

pub(super) fn downloads(script: &str) -> Vec<Download> {
    static RUNS: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r#"(?m)(?:curl|wget|iwr|irm|Invoke-WebRequest|Invoke-RestMethod)\s(?:"[^"]*"|'[^']*'|[^|;&"'])*"#,
            r#"\|[\s\\]*(?:sudo\s+(?:-[A-Za-z]+\s+)*)?(?:env\s+)?(?:[A-Za-z_]+=\S*\s+)*(?:[a-z/]*/)?"#,
            r#"(?:(?:ba|z|da|a)?sh(?:\s|$|[;&)"'])|iex|Invoke-Expression|(?:python3?|node|ruby|perl|php)(?:\s+--?(?:\s|$)|\s*(?:$|[;&)"'])))"#,
            r#"|(?:sh\s+-c|eval)\s+["']?(?:\$\(|`)\s*(?:curl|wget)\s[^)`]*"#,
            r#"|(?:sh|source|\.)\s+<\(\s*(?:curl|wget)\s[^)]*"#,
        ))
    });
    const PROGRAMS: [&str; 5] = ["curl", "wget", "iwr", "irm ", "Invoke-"];
    let mut found = Vec::new();
    for (start, line) in lines(script).filter(|it| PROGRAMS.iter().any(|p| it.1.contains(p))) {
        for command in RUNS.find_iter(line) {
            let text = command.as_str();
            let skips_check = |word: &str| {
                let letters = word.strip_prefix('-').filter(|it| !it.starts_with('-'));
                matches!(word, "--insecure" | "--no-check-certificate")
                    || (text.contains("curl") && letters.is_some_and(|it| it.contains('k')))
            };
            let is_local = ["//localhost", "//127.0.0.1"].map(|it| text.contains(it));
            if !is_local.contains(&true) {
                found.push(Download {
                    span: start + command.start()..start + command.end(),
                    is_unprotected: text.contains("http://")
                        || text.split_whitespace().any(skips_check),
                });
            }
        }
    }
    found
}

impl Download {
    pub(super) fn report(&self, span: Span, report: &mut Report<'_, '_>) {
        let (severity, who) = match self.is_unprotected {
            true => (Severity::High, "anyone on the network's path"),
            false => (Severity::Low, "whoever controls that address"),
        };
        let message = format!("A download is run unchecked, so {who} chooses the code.");
        report
            .add("unverified-download", span, "download", message)
            .severity(severity);
    }
}

/// Reports the downloads that a script in a tree runs.
pub(super) fn check_downloads(script: &Node, report: &mut Report<'_, '_>) {
    for download in downloads(script.text()) {
        let span = script.locate(&report.file.text, download.span.clone());
        download.report(span, report);
    }
}
