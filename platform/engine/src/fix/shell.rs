//! Splits a shell command into the words that a program would be given, or finds where to quote.

use std::sync::LazyLock;

use regex::Regex;

use super::options;
use super::refusal::{Attempt, Refusal};
use super::site::Site;
use super::text::{self, Piece, Pieces, pattern};
use crate::syntax::Node;

pub(super) const NOTE: &str = "The program now runs without a shell, and each value is one argument, \
    spaces and all. Unless the options end before it, one that starts with `-` can still be \
    taken for an option: refuse such values, or put `--` before them. A missing program is now \
    an error, not exit code 127.";

pub(super) const QUOTED_NOTE: &str = "Each value is now quoted for the shell, and is one argument, \
    spaces and all. Unless the options end before it, one that starts with `-` can still be \
    taken for an option: refuse such values, or put `--` before them.";

pub(super) const HANDED_ON: Refusal = "The command line goes to a function of the project, which gives \
    it to a shell. Have that function take a program and a list of arguments.";

const INSIDE_QUOTES: Refusal = "A value shares the shell's quotes with other text, where quoting it \
    again would undo them. Put that argument together first, and quote it as a whole.";
const NEEDS_SHELL: Refusal = "The command uses the shell itself: a pipe, a redirection, a variable, \
    a wildcard or several commands. Run each program with its own list of arguments and connect \
    them in code, or keep the script constant and pass the values to it as arguments.";
pub(super) const RUNS_ARGUMENTS: Refusal = "The program is not fixed, is built into the shell, or runs its \
    arguments as code, so a list of arguments would not be safe either. Choose the command from a \
    fixed list, and check each value against a strict pattern.";
const SEVERAL: Refusal = "A value here is quoted already or may hold several words, so it is not one plain argument. Build a list of arguments from the start.";

/// Built-ins, which exist only in a shell, and programs that run what they are given.
const NO_PLAIN_PROGRAM: &[&str] = &[
    ".",
    "alias",
    "awk",
    "bash",
    "cd",
    "cmd",
    "command",
    "copy",
    "dash",
    "del",
    "dir",
    "docker",
    "env",
    "eval",
    "exec",
    "export",
    "ksh",
    "mysql",
    "nice",
    "node",
    "nohup",
    "osascript",
    "perl",
    "php",
    "powershell",
    "psql",
    "pwsh",
    "python",
    "ruby",
    "sed",
    "set",
    "sh",
    "source",
    "sqlite",
    "ssh",
    "su",
    "sudo",
    "time",
    "timeout",
    "type",
    "ulimit",
    "umask",
    "watch",
    "xargs",
    "zsh",
];

pub(super) fn words<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> Attempt<Vec<Vec<Piece<'a>>>> {
    let mut words = Vec::new();
    let (mut word, mut quote) = (None::<Vec<Piece<'a>>>, None);
    for piece in &options::end_in_line(site, pieces) {
        let Piece::Text(text) = piece else {
            word.get_or_insert_default().push(piece.clone());
            continue;
        };
        for c in text.chars() {
            match (quote, c) {
                (None, ' ' | '\t') => words.extend(word.take()),
                (None, '\'' | '"') => {
                    quote = Some(c);
                    word.get_or_insert_default();
                }
                (Some(open), _) if open == c => quote = None,
                (None, _) if "|&;<>()$`\\*?[]{}~#!\n\r".contains(c) => return Err(NEEDS_SHELL),
                (Some('"'), '$' | '`' | '\\') => return Err(NEEDS_SHELL),
                _ => word
                    .get_or_insert_default()
                    .push_text(c.encode_utf8(&mut [0; 4])),
            }
        }
    }
    words.extend(word);
    let Some([Piece::Text(program)]) = words.first().map(Vec::as_slice) else {
        return Err(RUNS_ARGUMENTS);
    };
    if quote.is_some() {
        return Err(NEEDS_SHELL);
    }
    is_plain_program(program)?;
    are_single(site, pieces).map(|()| words)
}

/// Of the arguments `sh`, `-c` and a script, the script.
pub(super) fn script<'a>(args: &[Node<'a>]) -> Attempt<Node<'a>> {
    let is_shell = |program: Node<'_>| {
        let name = program.text().trim_matches(['"', '\'']).rsplit('/').next();
        program.is_string() && matches!(name, Some("sh" | "bash" | "dash" | "zsh"))
    };
    match *args {
        [program, flag, script]
            if is_shell(program) && flag.text().trim_matches(['"', '\'']) == "-c" =>
        {
            Ok(script)
        }
        _ => Err(RUNS_ARGUMENTS),
    }
}

/// The same command without quotes around its values, if quoting each of them makes it safe.
pub(super) fn quotable<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> Attempt<Vec<Piece<'a>>> {
    let mut bare = Vec::new();
    // The open quote, and the text of the simple command so far.
    let (mut quote, mut command) = (None, String::new());
    let mut closes = None;
    for piece in &options::end_in_line(site, pieces) {
        let Piece::Text(text) = piece else {
            if let Some(open) = quote.take() {
                let Some(Piece::Text(before)) = bare.pop() else {
                    return Err(INSIDE_QUOTES);
                };
                bare.push_text(before.strip_suffix(open).ok_or(INSIDE_QUOTES)?);
                closes = Some(open);
            }
            let (program, _) = command
                .trim_start()
                .split_once([' ', '\t'])
                .ok_or(RUNS_ARGUMENTS)?;
            is_plain_program(program)?;
            if command
                .rsplit(['<', '>'])
                .next()
                .is_some_and(|last| last.len() < command.len() && !last.trim_start().contains(' '))
            {
                return Err(NEEDS_SHELL);
            }
            bare.push(piece.clone());
            continue;
        };
        let text = match closes.take() {
            Some(open) => text.strip_prefix(open).ok_or(INSIDE_QUOTES)?,
            None => text,
        };
        for c in text.chars() {
            match (quote, c) {
                (None | Some('"'), '`' | '$' | '\\') | (None, '(' | '{' | '#') => {
                    return Err(NEEDS_SHELL);
                }
                (None, '\'' | '"') => quote = Some(c),
                (Some(open), _) if open == c => quote = None,
                (None, '&') if command.ends_with('>') => command.push(c),
                (None, '|' | '&' | ';' | '\n') => {
                    command.clear();
                }
                _ => command.push(c),
            }
        }
        // What a value makes one program print, the next must not run.
        if text::values(&bare).next().is_some() {
            let later = text.split(['|', ';']).skip(1);
            later
                .filter_map(|it| it.split_whitespace().next())
                .try_for_each(is_plain_program)?;
        }
        bare.push_text(text);
    }
    if quote.or(closes).is_some() {
        return Err(INSIDE_QUOTES);
    }
    are_single(site, pieces).map(|()| bare)
}

fn is_plain_program(program: &str) -> Attempt<()> {
    let name = program
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_end_matches(".exe");
    let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    match [name, unversioned]
        .iter()
        .any(|it| NO_PLAIN_PROGRAM.contains(it))
    {
        _ if program.contains('=') => Err(NEEDS_SHELL),
        true => Err(RUNS_ARGUMENTS),
        false => Ok(()),
    }
}

/// Whether each value is meant to be one argument.
fn are_single<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> Attempt<()> {
    static SPELLS_WORDS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i)^[$@]?\w*(args|arguments|options|opts|flags|params|cmd|command)$|["'`]\s*(-|[\w./-]+ +[-"'`{$%])"#,
        )
    });
    let mut origins = text::values(pieces).flat_map(|value| site.origins(value.node));
    match origins.any(|code| text::makes_syntax(code) || SPELLS_WORDS.is_match(code)) {
        true => Err(SEVERAL),
        false => Ok(()),
    }
}
