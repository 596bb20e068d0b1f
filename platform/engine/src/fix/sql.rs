//! Takes the values out of a SQL statement's text, where a driver can bind them.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::refusal::{Attempt, Refusal};
use super::site::Site;
use super::text::{self, Piece, Pieces, Value, pattern};
use crate::files::Dialect;

pub(super) const NOTE: &str = "The values are now bound as parameters, so each reaches the database as one value and never as SQL. Where one is text and is compared with a computed number, convert it first.";
pub(super) const NOT_A_VALUE: Refusal = "The untrusted part is not one value but a name, a list or a \
    piece of SQL, and those cannot be bound. Map a table, column or sort order through a fixed \
    list; for a list, write one placeholder for each item.";
pub(super) const UNKNOWN_DRIVER: Refusal = "Which placeholder this database driver takes cannot be \
    told from the imports, or this call takes no parameters.";
const UNBINDABLE: Refusal =
    "Only a single SELECT, INSERT, UPDATE or DELETE without comments is rewritten.";
pub(super) const COUNT: Refusal = "This driver does not take text for LIMIT or OFFSET. Convert that \
    value to a whole number first.";
pub(super) const MIXED: Refusal =
    "The statement has parameters already, in a form that cannot be added to.";

const NOT_PASSED_ON: Refusal = "The function that runs this statement passes no parameters on to the \
    driver. Give it a list of them first.";

/// Stands for a value while a statement is read. No source file holds one.
pub(super) const HOLE: char = '\0';

/// Code that puts SQL's own quotes or words into a string.
static SPELLS_SQL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i)["`]'|'["`]|\\'|["'`](null|true|false|default|current_\w+|\w+\(\))["'`]|\b(select|and|or) .*="#,
    )
});

/// How a driver marks a parameter.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Style {
    /// `?`
    Question,
    /// `%s`
    Percent,
    /// `$1`
    Dollar,
    /// `:p1`, by [`names`].
    Named,
    /// [`HOLE`], for a template whose tag binds what is put into it.
    Tagged,
}

pub(super) struct Statement<'a> {
    /// The new text. What stays a value in it is a table's or a column's name.
    pub(super) pieces: Vec<Piece<'a>>,
    /// In the order in which to pass them.
    pub(super) parameters: Vec<Parameter<'a>>,
}

pub(super) enum Parameter<'a> {
    /// The call's own parameter with this index.
    Existing(usize),
    /// What stood alone between quotes.
    Value(Value<'a>),
    /// What stood without quotes, and so was meant to be a number.
    Bare(Value<'a>),
    /// Of `LIMIT` or `OFFSET`, which some databases do not take as a string.
    Count(Value<'a>),
    /// What stood between quotes, such as `%` and a value.
    Text(Vec<Piece<'a>>),
}

/// The one kind of driver that the site's file imports or, where it imports none, its project.
/// `imports` captures the names of imported modules.
pub(super) fn driver<D: Ord>(
    site: &Site<'_>,
    imports: &Regex,
    known: impl Fn(&str) -> Option<D>,
) -> Attempt<D> {
    let drivers = |text: &str| {
        let lists = imports.captures_iter(text).filter_map(|it| it.get(1));
        let names = lists.flat_map(|list| list.as_str().split([',', ' ']));
        BTreeSet::from_iter(names.filter_map(&known))
    };
    let mut found = drivers(&site.file.text);
    if found.is_empty() {
        let language = |path| Dialect::of(path).map(Dialect::language);
        let kin = site
            .files
            .iter()
            .filter(|file| language(&file.path) == language(&site.file.path));
        found.extend(kin.flat_map(|file| drivers(&file.text)));
    }
    found
        .pop_first()
        .filter(|_| found.is_empty())
        .ok_or(UNKNOWN_DRIVER)
}

/// For new parameters. A query builder has one set of names, to which each fix adds.
pub(super) fn names(site: &Site<'_>) -> impl Iterator<Item = String> + use<> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r":p([0-9]{1,4})\b"));
    let taken = NAME.captures_iter(site.scope(site.sink).text());
    let last = taken.filter_map(|it| it[1].parse::<u32>().ok()).max();
    (last.unwrap_or_default() + 1..).map(|number| format!("p{number}"))
}

/// `existing` is the number of parameters that the call passes already.
pub(super) fn bind<'a>(
    site: &Site<'a>,
    pieces: &[Piece<'a>],
    style: Style,
    existing: usize,
) -> Attempt<Statement<'a>> {
    static STATEMENT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\s*(select|insert|update|delete|replace|with|from)\b"));
    match pieces.first() {
        Some(Piece::Text(start)) if STATEMENT.is_match(start) => {
            bind_part(site, pieces, style, existing)
        }
        Some(Piece::Text(start)) if !start.trim().is_empty() => Err(UNBINDABLE),
        _ => Err(text::OPAQUE),
    }
}

/// Like [`bind`], for a condition or another part of a statement that a query builder completes.
pub(super) fn bind_part<'a>(
    site: &Site<'a>,
    pieces: &[Piece<'a>],
    style: Style,
    existing: usize,
) -> Attempt<Statement<'a>> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?s)'(?:[^'\\]|'')*'|"(?:[^"\\]|"")*"|`[^`]*`|--|/\*|%[%s(]|\$\d+|[<>!=]+|[\w\x00.]+|\s+|."#,
        )
    });
    static UTILITY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\s*(create|alter|drop|grant|set|pragma)\s+[\w\x00]"));
    static PASSES_ON: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i),[\s*.$]*\w*(params|parameters|args|values|bindings)\b"));
    let passes_on = || site.last_call().is_some_and(|it| PASSES_ON.is_match(it));
    if site.is_handed_on && !passes_on() {
        return Err(NOT_PASSED_ON);
    }
    let holed = String::from_iter(pieces.iter().map(|piece| match piece {
        Piece::Text(text) => text.as_str(),
        Piece::Value(_) => "\0",
    }));
    if UTILITY.is_match(&holed) {
        return Err(UNBINDABLE);
    }
    let tokens = Vec::from_iter(TOKEN.find_iter(&holed).map(|token| token.as_str()));
    let mut binder = Binder {
        site,
        style,
        values: Vec::from_iter(text::values(pieces)).into_iter(),
        doubles_percent: style == Style::Percent && existing == 0,
        statement: Statement {
            pieces: Vec::new(),
            parameters: Vec::new(),
        },
        passed: 0,
    };
    if style == Style::Dollar {
        binder
            .statement
            .parameters
            .extend((0..existing).map(Parameter::Existing));
        binder.passed = existing;
    }
    let mut before: Vec<String> = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        let next = tokens[index + 1..].iter().find(|it| !it.trim().is_empty());
        binder.take(token, &before, next.copied())?;
        before.extend((!token.trim().is_empty()).then(|| token.to_ascii_uppercase()));
    }
    match (
        binder.passed == existing,
        binder.statement.parameters.len() > existing,
    ) {
        (false, _) => Err(MIXED),
        (_, false) => Err(NOT_A_VALUE),
        _ => Ok(binder.statement),
    }
}

struct Binder<'s, 'a> {
    site: &'s Site<'a>,
    style: Style,
    values: std::vec::IntoIter<Value<'a>>,
    /// A driver that formats with `%` leaves a statement alone until it has parameters.
    doubles_percent: bool,
    statement: Statement<'a>,
    /// The existing placeholders that have been met.
    passed: usize,
}

impl<'a> Binder<'_, 'a> {
    fn take(&mut self, token: &str, before: &[String], next: Option<&str>) -> Attempt<()> {
        let previous = before.last().map_or("", String::as_str);
        match (token, self.style) {
            ("--" | "/*" | "#" | "'" | "\"" | "`", _) => return Err(UNBINDABLE),
            (";", _) if next.is_some() => return Err(UNBINDABLE),
            ("%(", Style::Percent) => return Err(MIXED),
            ("?", Style::Question) | ("%s", Style::Percent) => {
                self.statement
                    .parameters
                    .push(Parameter::Existing(self.passed));
                self.passed += 1;
            }
            _ => {}
        }
        if !token.contains(HOLE) {
            // Some drivers replace placeholders without regard to quotes.
            if self.style == Style::Question && token.len() > 1 && token.contains('?') {
                return Err(MIXED);
            }
            let percent = if self.doubles_percent { "%%" } else { "%" };
            self.statement
                .pieces
                .push_text(&token.replace('%', percent));
            return Ok(());
        }
        let quote = token.chars().next().filter(|c| matches!(c, '\'' | '"'));
        let ends_value =
            next.is_none_or(|it| it.starts_with(|c: char| c.is_alphabetic() || "),;".contains(c)));
        if !(takes_value(before) && ends_value && (quote.is_some() || token.len() == 1)) {
            return self.keep_name(token, previous);
        }
        let content = match quote {
            // By the standard these quote a name. They are taken for a string only around text
            // from outside, where a name would be a stranger flaw.
            Some(quote) => {
                token[1..token.len() - 1].replace(&format!("{quote}{quote}"), &quote.to_string())
            }
            None => token.to_owned(),
        };
        let content = if self.doubles_percent || self.style != Style::Percent {
            content
        } else {
            content.replace("%%", "%")
        };
        let parts = self.fill(&content);
        let is_sql =
            |code: &str| text::makes_syntax(code) || quote.is_none() && SPELLS_SQL.is_match(code);
        if text::values(&parts)
            .flat_map(|value| self.site.origins(value.node))
            .any(is_sql)
        {
            return Err(NOT_A_VALUE);
        }
        self.statement.parameters.push(match parts[..] {
            [Piece::Value(value)] if matches!(previous, "LIMIT" | "OFFSET") => {
                Parameter::Count(value)
            }
            [Piece::Value(value)] if quote.is_none() => Parameter::Bare(value),
            [Piece::Value(value)] => Parameter::Value(value),
            _ => Parameter::Text(parts),
        });
        let number = self.statement.parameters.len();
        self.statement.pieces.push_text(&match self.style {
            Style::Question => "?".into(),
            Style::Percent => "%s".into(),
            Style::Dollar => format!("${number}"),
            Style::Named => format!(":{}", names(self.site).nth(number - 1).unwrap_or_default()),
            Style::Tagged => HOLE.into(),
        });
        Ok(())
    }

    /// A name stays in the text. The rescan tells whether that is harmless.
    fn keep_name(&mut self, token: &str, previous: &str) -> Attempt<()> {
        let parts = self.fill(token);
        let names_something = matches!(previous, "FROM" | "JOIN" | "INTO" | "UPDATE" | "BY");
        if !names_something
            || token.starts_with('\'')
            || text::values(&parts).any(|it| self.site.is_traced(it.node))
        {
            return Err(NOT_A_VALUE);
        }
        self.statement.pieces.push_all(parts);
        Ok(())
    }

    fn fill(&mut self, holed: &str) -> Vec<Piece<'a>> {
        let mut pieces = Vec::new();
        for (index, text) in holed.split(HOLE).enumerate() {
            pieces.extend(self.values.by_ref().take(index.min(1)).map(Piece::Value));
            pieces.push_text(text);
        }
        pieces
    }
}

/// Whether one value follows these tokens.
fn takes_value(before: &[String]) -> bool {
    let back = |count: usize| before.iter().rev().nth(count).map_or("", String::as_str);
    match back(0) {
        "=" | "==" | "<" | ">" | "<=" | ">=" | "<>" | "!=" => true,
        "LIKE" | "ILIKE" | "BETWEEN" | "LIMIT" | "OFFSET" => true,
        "AND" => back(2) == "BETWEEN",
        "(" | "," => {
            let mut depth = 0;
            let mut outward = before.iter().rev().skip_while(|token| {
                depth += i32::from(*token == ")") - i32::from(*token == "(");
                depth >= 0
            });
            matches!(
                outward.nth(1).map(String::as_str),
                Some("VALUES" | "LOWER" | "UPPER")
            )
        }
        _ => false,
    }
}
