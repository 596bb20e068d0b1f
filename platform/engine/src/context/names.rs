//! What the names of functions and variables say of their data.

use std::sync::LazyLock;

use regex::Regex;

use crate::ir::{Const, Expr, ExprKind, Item, Op, Span};
use crate::syntax::compiled;

/// Whether an unknown function's name says that it looks records up. Their fields may still hold
/// what it was given, so that only lowers confidence.
pub(crate) fn looks_up(name: &str) -> bool {
    static LOOKUP: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"(?-u)^(?:[Ff]ind|[Ff]etch|[Qq]uery|[Ff]irst|[Ll]ookup|[Rr]etrieve|[Ss]earch|[Ss]elect|[Ww]here|[Ll]ist|filter|exclude)(?:$|[A-Z_!])",
            r"|^(?:[Gg]et|[Ll]oad|[Rr]ead)(?:_one|One|_or_|Or[A-Z]|\w*(?:_by_|By[A-Z]))",
        ))
    });
    LOOKUP.is_match(name)
}

/// Whether an unknown function's name says that it makes its argument harmless. That only lowers
/// confidence, and `unescape` says the opposite.
pub(crate) fn is_reassuring(name: &str) -> bool {
    const WORDS: [&str; 8] = [
        "escape", "sanitiz", "sanitis", "purif", "quote", "hash", "encrypt", "safe",
    ];
    let name = name.to_ascii_lowercase();
    let is_undone = |at: usize| {
        ["un", "de", "un_"]
            .iter()
            .any(|it| name[..at].ends_with(it))
    };
    WORDS
        .iter()
        .any(|word| name.match_indices(word).any(|(at, _)| !is_undone(at)))
}

/// The names of the variables, fields and keys whose values an expression shows.
pub(crate) fn names_in<'t>(expr: &Expr, text: &'t str) -> Vec<&'t str> {
    /// Calls that leave what they are given readable.
    const SHOWING: [&str; 12] = [
        "format", "Sprintf", "sprintf", "str", "String", "byte", "bytes", "encode", "getBytes",
        "toString", "strip", "trim",
    ];
    let last_word = |span: Span| {
        span.text(text)
            .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
            .find(|word| !word.is_empty())
    };
    let (mut names, mut pending) = (Vec::new(), vec![expr]);
    while let Some(expr) = pending.pop() {
        match &expr.kind {
            ExprKind::Var(_) | ExprKind::Field(..) | ExprKind::Op(Op::FirstKnown, _) => {
                names.extend(last_word(expr.span))
            }
            ExprKind::Index(_, key) if key.as_text().is_some() => names.extend(last_word(key.span)),
            ExprKind::Closure(_) => names.extend(
                expr.span
                    .text(text)
                    .split(|c: char| !c.is_alphanumeric() && c != '_'),
            ),
            ExprKind::Cast(value, _) => pending.push(value),
            ExprKind::Concat(parts)
            | ExprKind::Op(Op::Add | Op::Mod | Op::Numeric | Op::Both, parts) => {
                pending.extend(parts)
            }
            ExprKind::Aggregate(_, items) => pending.extend(items.iter().map(Item::value)),
            ExprKind::Call(call) => match (
                last_word(call.callee.span),
                &call.callee.kind,
                call.args.first().map(Item::value),
            ) {
                (Some(name), callee, _) if SHOWING.contains(&name) => {
                    pending.extend(call.args.iter().map(Item::value));
                    pending.extend(if let ExprKind::Field(receiver, _) = callee {
                        Some(&**receiver)
                    } else {
                        None
                    });
                }
                (Some(name), _, Some(key))
                    if name.starts_with("get") && key.as_text().is_some() =>
                {
                    names.extend(last_word(key.span))
                }
                (Some(name), _, None) => names.push(name.trim_start_matches("get")),
                _ => {}
            },
            _ => {}
        }
    }
    names
}

impl Expr {
    fn as_text(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Const(Const::Str(text)) => Some(text),
            ExprKind::Concat(parts) if parts.len() == 1 => parts[0].as_text(),
            _ => None,
        }
    }
}
