//! Ends a program's options before an untrusted argument, where an option could run code or write
//! a file.

use super::refusal::{Attempt, Refusal};
use super::rewrite::Rewrite;
use super::site::Site;
use super::text::{self, Piece, Pieces, Reader};
use crate::syntax::Node;

const NOTE: &str = "The program's options now end before the value, so one that starts with `-` is \
    no option. `--end-of-options` needs git 2.24.";
const NO_PLACE: Refusal = "It cannot be told where this program's options end. Refuse a value that \
    starts with `-`, or hold it to a strict pattern.";

/// In a command's words, these stand for the untrusted value and for any other.
const UNTRUSTED: char = '\0';
const OTHER: char = '\u{1}';

struct Program {
    name: &'static str,
    /// Those that heed `end`, if the program has subcommands.
    subcommands: &'static str,
    end: &'static str,
    /// The short and the long options that take no value.
    letters: &'static str,
    switches: &'static str,
}

const PROGRAMS: [Program; 5] = [
    Program {
        name: "git",
        subcommands: "archive clone diff fetch log ls-remote ls-tree merge pull push rev-list shortlog show",
        // After `--`, a revision would be taken for a path.
        end: "--end-of-options",
        letters: "pqv0123456789",
        switches: "all bare cached decorate graph name-only name-status no-color no-merges numstat \
            oneline patch quiet shortstat staged stat tags",
    },
    Program {
        name: "curl",
        subcommands: "",
        end: "--",
        letters: "fiIkLOsSv",
        switches: "compressed fail head include location show-error silent",
    },
    Program {
        name: "wget",
        subcommands: "",
        end: "--",
        letters: "cq-",
        switches: "continue no-verbose quiet spider",
    },
    Program {
        name: "rsync",
        subcommands: "",
        end: "--",
        letters: "ahPqrvz",
        switches: "archive compress delete progress recursive",
    },
    Program {
        name: "scp",
        subcommands: "",
        end: "--",
        letters: "Cpqr",
        switches: "",
    },
];

/// Whether the finding is about an argument that may be taken for an option.
pub(super) fn is_about_one(site: &Site<'_>, reader: Reader) -> bool {
    match site.rule() {
        "command-injection" => end_in_list(site, reader).is_ok(),
        _ => site.finding.cwe.contains(&88),
    }
}

/// For a call that is given a program and its arguments one by one.
pub(super) fn end_in_list(site: &Site<'_>, reader: Reader) -> Attempt<Rewrite> {
    let mut items = Vec::new();
    // Go's context comes before the program, and a call's own options after a list.
    for argument in site.call()?.args {
        let list = site.sole_definition(argument).ok().and_then(items_of);
        match list {
            Some(list) => {
                items.extend(list);
                break;
            }
            None if items.is_empty() && !argument.is_string() => {}
            None => items.push(argument),
        }
    }
    let words = items.iter().map(|item| Ok(spelled(site, &reader(*item)?)));
    let words = words.collect::<Attempt<Vec<_>>>()?;
    let (index, end) = place(&Vec::from_iter(words.iter().map(String::as_str))).ok_or(NO_PLACE)?;
    let mut rewrite = Rewrite::new(NOTE);
    let end = text::quoted(end, text::quote_of(items[0]));
    rewrite.insert(items[index].span().start, format!("{end}, "));
    Ok(rewrite)
}

/// The same command line, with the options of its first program ended where that can be done.
pub(super) fn end_in_line<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> Vec<Piece<'a>> {
    let mut line = spelled(site, pieces);
    let command = line
        .split(['|', '&', ';', '<', '>'])
        .next()
        .unwrap_or_default();
    let words = Vec::from_iter(command.split_whitespace());
    let bare = Vec::from_iter(words.iter().map(|it| it.trim_matches(['"', '\''])));
    let found =
        place(&bare).map(|(index, end)| (words[index].as_ptr().addr() - line.as_ptr().addr(), end));
    let is_unquoted = |before: &str| ['"', '\''].map(|it| before.matches(it).count() % 2) == [0, 0];
    let Some((at, end)) = found.filter(|(at, _)| is_unquoted(&line[..*at])) else {
        return pieces.to_vec();
    };
    line.insert_str(at, &format!("{end} "));
    let (mut ended, mut values) = (Vec::new(), text::values(pieces));
    for part in line.split([UNTRUSTED, OTHER]) {
        ended.push_text(part);
        ended.extend(values.next().map(Piece::Value));
    }
    ended
}

fn items_of(node: Node<'_>) -> Option<Vec<Node<'_>>> {
    let list = node.field("value").unwrap_or(node);
    (list.kind() == "list" || list.kind().starts_with("array")).then(|| {
        let bare = |item: Node<'_>| item.kind() != "array_element_initializer";
        let items = list.children();
        items
            .filter_map(|it| if bare(it) { Some(it) } else { it.only() })
            .collect()
    })
}

fn spelled<'a>(site: &Site<'a>, pieces: &[Piece<'a>]) -> String {
    // A trace need not show the value, as where a parameter is taken apart.
    let is_known = text::values(pieces).any(|it| site.is_traced(it.node));
    let mark = |node| {
        if site.is_traced(node) || !is_known {
            UNTRUSTED
        } else {
            OTHER
        }
    };
    text::joined(
        pieces,
        "",
        |it| it.replace([UNTRUSTED, OTHER], " "),
        |it| mark(it.node).into(),
    )
}

/// The index of the word before which to end the options, and the word that ends them.
fn place(words: &[&str]) -> Option<(usize, &'static str)> {
    let name = words.first()?.rsplit('/').next()?;
    let program = PROGRAMS.iter().find(|it| it.name == name)?;
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
    if !program.subcommands.is_empty() && !is_among(program.subcommands, words.get(1)?) {
        return None;
    }
    let takes_value = |word: &str| match word.strip_prefix("--") {
        Some(long) => !long.contains('=') && !is_among(program.switches, long),
        None => word.starts_with('-') && !word.ends_with(|c| program.letters.contains(c)),
    };
    let is_operand = |&at: &usize| words[at].starts_with(UNTRUSTED) && !takes_value(words[at - 1]);
    let index = (1..words.len()).find(is_operand)?;
    let is_ended = words[..index]
        .iter()
        .any(|it| ["--", program.end].contains(it));
    let has_later_option = words[index..]
        .iter()
        .any(|it| it.starts_with('-') && *it != "--");
    (!is_ended && !has_later_option).then_some((index, program.end))
}

#[cfg(test)]
mod tests {
    #[test]
    fn options_end_before_an_operand_and_never_before_an_options_value() {
        for (line, expected) in [
            ("git log --oneline \0", Some(3)),
            ("git log -n \0 \0 -- a", Some(4)),
            ("git log --author \0", None),
            ("git log \0 --stat", None),
            ("git log -- a \0", None),
            ("git commit \0", None),
            ("/usr/bin/curl -sSL \0", Some(2)),
            ("curl -so \0 https://\0", None),
            ("ping \0", None),
        ] {
            let words = Vec::from_iter(line.split(' '));
            assert_eq!(super::place(&words).map(|it| it.0), expected, "{line}");
        }
    }
}
