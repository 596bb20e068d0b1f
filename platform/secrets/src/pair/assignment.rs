//! `name = value`, with any language's operator, declared type and kind of literal.

use super::{Site, Value};
use crate::files::{Format, Syntax};
use crate::literal::{self, Quotes};
use crate::pattern::Pattern;
use crate::value::{self, Shape};
use crate::{name, yaml};

/// What may stand between a name and its value.
static OPERATOR: Pattern = Pattern::new(
    r#"(?x)^(?:
      (?<pair>   ["']?(?:\ |\r?\n\ {0,40})value(?:=|:\ +) )
    | (?<shell>  :- )
    | (?<element> > )
    | (?<block> ["']\)\ ?\{\ ? )
    | (?:\\?["'`])?[\])]?[\ \t]{0,40}(?:
        (?<compare> [=!]==? )
      | (?<fallback> \|\| | \?\? | or\  )
      | := | => | \?= | = | :
      )[\ \t]{0,40}
    )"#,
);

/// The type of a declaration: after a colon, after a space as in Go, or as C's brackets.
static TYPE: Pattern = Pattern::new(
    r"^(?:[?!]?: *[A-Za-z&][\w.&'\[\]<>|? ]{0,40}| +(?:\[\])?(?:string|byte) *|\[\d*\] *)= *",
);

/// What may stand between an operator and the quote of a literal: a line break from a
/// formatter, a conversion, and a string prefix.
static OPENING: Pattern = Pattern::new(
    r#"^(?:\(?\r?\n[ \t]{1,40})?(?:(?:Buffer\.from|SecretStr|\[\]byte)?\()?(?:[bfru@\\]|rb|br)?["'`]"#,
);

/// A shell's variable up to its default.
static DEFAULTED: Pattern = Pattern::new(r#"^"?\$\{\w+:?-"#);

/// An anchor or a standard tag, which the value follows.
static YAML_PROPERTY: Pattern = Pattern::new(r"^(?:&[\w-]+|!!str) +");

pub(super) fn may_follow(site: &Site<'_>) -> bool {
    OPERATOR.is_match(site.after()) || TYPE.is_match(site.after())
}

pub(super) fn value(site: &Site<'_>, quotes: &mut Quotes) -> Option<Value> {
    let Site { text, file, .. } = *site;
    let before = text[..site.name.start].strip_suffix(['"', '\'']);
    let before = before.unwrap_or(&text[..site.name.start]);
    if before.ends_with("? ") || before.ends_with("case ") {
        return None;
    }
    // A component's `:name="code"` or `[name]="code"` binds a value, and does not give one.
    let is_binding = [" :", "\t:", "v-bind:"]
        .iter()
        .any(|it| before.ends_with(it))
        && site.after().starts_with(b"=\"");
    if is_binding || (before.ends_with(" [") && site.after().starts_with(b"]=\"")) {
        return None;
    }
    let typed = TYPE.find(site.after()).map(|it| site.name.end + it.end());
    let is_literal = |at: &usize| file.syntax != Syntax::Settings && opens(site, *at);
    if let Some(at) = typed.filter(is_literal) {
        return quoted(site, at, file.syntax == Syntax::Prose, quotes);
    }
    let operator = OPERATOR.captures(site.after())?;
    let is = |group| operator.name(group).is_some();
    // In a file of settings, a second `=` is the first character of the value.
    if file.format == Format::Lines && site.after().starts_with(b"==") {
        return unquoted(site, site.name.end + 1, false);
    }
    let mut at = site.name.end + operator.get_match().end();
    // Spring's `${name:default}`.
    if site.before().ends_with("${") && &text[site.name.end..at] == ":" {
        let range = literal::bare(text, at, b"}")?;
        // A shell's `${name:+word}` and `${name:?message}` give no default.
        let written = &text[range.clone()];
        let is_test =
            written.starts_with(['+', '?']) && value::shape(&written[1..]) == Shape::Words;
        return (!is_test).then_some(Value::new(range, true));
    }
    if file.format == Format::Yaml {
        at += YAML_PROPERTY.find(site.window(at)).map_or(0, |it| it.end());
    }
    if is("element") {
        let range = literal::element_text(text, at)?;
        return (site.before().ends_with('<')).then_some(Value::new(range, true));
    }
    if is("shell") {
        let range = literal::bare(text, at, b"}")?;
        return before.ends_with("${").then_some(Value::new(range, true));
    }
    // A variable whose own name tells is paired with its default.
    if let Some(variable) = DEFAULTED.find(site.window(at))
        && name::role(&text[at..at + variable.end()]).is_none()
    {
        return Some(Value::new(
            literal::bare(text, at + variable.end(), b"}")?,
            true,
        ));
    }
    let loose = is("block") || is("compare") || file.syntax == Syntax::Prose;
    if opens(site, at) {
        return quoted(site, at, loose, quotes);
    }
    if file.syntax == Syntax::Code
        && quotes.open_at(at).is_none()
        && let Some(range) = literal::percent(text, at)
    {
        return Some(Value::new(range, loose));
    }
    if is("compare") || is("fallback") || is("block") {
        return None;
    }
    let tight = &text[site.name.end..at] == "=";
    if quotes.open_at(at).is_some() || (tight && before.ends_with(['?', '&', ';'])) {
        // A connection string, query or command line. Code may go on after its last value.
        let range = literal::bare(text, at, b";&\\,)<")?;
        let is_text = file.syntax != Syntax::Code || quotes.open_at(at).is_some();
        let written = &text[range.clone()];
        let is_whole = !written.contains(['{', '(', '$']) || value::is_scrambled(written);
        return (tight && is_text && is_whole).then_some(Value::new(range, true));
    }
    if file.syntax != Syntax::Code {
        return unquoted(site, at, loose);
    }
    // A comment is as often code that was set aside.
    let is_comment = site.lead().starts_with("# ") || site.lead().starts_with("// ");
    let noted = is_comment.then(|| unquoted(site, at, true))??;
    let written = &text[noted.range.clone()];
    (value::shape(written) == Shape::Random && !written.contains(['(', '[', '.'])).then_some(noted)
}

fn opens(site: &Site<'_>, at: usize) -> bool {
    OPENING.is_match(site.window(at))
}

fn quoted(site: &Site<'_>, at: usize, loose: bool, quotes: &mut Quotes) -> Option<Value> {
    let opening = OPENING.find(site.window(at))?;
    // In Python, what follows `if password:` on the next line is no value.
    let wraps = opening.as_bytes().contains(&b'\n');
    let quote = at + opening.end() - 1;
    let outer = quotes.open_at(quote);
    let range = literal::quoted(site.text, quote, outer)?;
    // A notebook's code is all within strings.
    let is_nested = outer.is_some() && site.file.format != Format::Notebook;
    Some(Value::new(range, loose || wraps || is_nested))
}

fn unquoted(site: &Site<'_>, at: usize, loose: bool) -> Option<Value> {
    let text = site.text;
    let operator = text[site.name.end..at].trim();
    let is_yaml = site.file.format == Format::Yaml && operator.ends_with(':');
    if let Some(pieces) = is_yaml.then(|| yaml::scalar_below(text, at)).flatten() {
        return Value::of_pieces(pieces, loose);
    }
    let starts_line = matches!(site.lead(), "" | "- " | "export ");
    let in_braces = is_yaml && site.lead().contains('{');
    let range = match starts_line && (is_yaml || site.file.format == Format::Lines) {
        true => literal::rest_of_line(text, at)?,
        false => literal::bare(text, at, if in_braces { b",}" } else { b"" })?,
    };
    let written = text[range.clone()].trim_end_matches([',', ';']);
    let mut rest = site.window(range.end).iter();
    let rest = rest.find(|byte| !b" \t".contains(byte));
    let ends = in_braces || rest.is_none_or(|byte| b"\r\n#\\".contains(byte));
    // YAML's tags, anchors and aliases, and the start of a call or collection.
    let is_syntax = written.starts_with(['!', '&', '*', '[', '{', '(']) && at > site.name.end + 1
        || written.ends_with(['(', '[', '{']);
    let value = Value::new(at..at + written.len(), loose || !ends);
    (!is_syntax || value::is_scrambled(written)).then_some(value)
}
