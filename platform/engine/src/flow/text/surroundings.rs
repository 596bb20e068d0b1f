//! What the text around a place in a string makes of the data that is put there.

use super::spellings::Spellings;
use crate::class::{Ascii, Classes, Removed};
use crate::context;
use crate::domain::{Atom, Flags, Taint, Value};
use crate::models::Models;

pub(super) struct Surroundings {
    /// What no data can do there.
    ruled_out: Classes,
    is_prefixed: bool,
    /// Whether only a slash comes before.
    is_at_root: bool,
    /// Whether SQL goes on with a value outside quotes.
    is_unquoted: bool,
    /// The quote that opens just before.
    quote: Option<&'static str>,
    is_in_tag: bool,
    /// Whether a blank would start another attribute.
    is_bare_attribute: bool,
    is_folder: bool,
    /// Whether the string only adds a slash to the data, as is done for any path that lacks one.
    adds_slash: bool,
}

impl Surroundings {
    /// With `is_rooted` the string is a path, in which an absolute part replaces all before it.
    pub(super) fn new(before: &Spellings<'_>, after: &[Value], is_rooted: bool) -> Self {
        let surely = |test: fn(&str) -> bool| !before.is_sample && before.all(test);
        let (is_prefixed, is_at_root) = (surely(|it| !it.is_empty()), surely(|it| it == "/"));
        let mut ruled_out = Classes::NONE;
        if surely(context::fixes_host) {
            ruled_out = Classes::HOST;
        }
        if is_prefixed && !is_rooted && !is_at_root {
            ruled_out = ruled_out | Classes::ABSOLUTE;
        }
        let opens = |quote: &&str| before.all(|it| quoted_end(it) == Some(quote));
        Self {
            ruled_out,
            is_prefixed,
            is_at_root,
            is_unquoted: before.all(context::expects_value),
            quote: ["'", "\"", "`"].into_iter().find(opens),
            is_in_tag: before.all(context::is_in_attribute),
            is_bare_attribute: surely(context::lacks_attribute_quotes),
            is_folder: is_untrusted_folder(after),
            adds_slash: surely(str::is_empty) && after.first() == Some(&Value::text("/")),
        }
    }

    pub(super) fn apply(&self, mut taint: Taint, models: &Models) -> Taint {
        let is_bare = !taint.has(Flags::PREFIXED);
        let mut restored = Classes::NONE;
        if self.is_unquoted && taint.needs_quotes() {
            restored = Classes::SQL;
        }
        // What was quoted for a shell, or as JSON, is no longer so within other quotes.
        if matches!(self.quote, Some("'" | "\""))
            && is_bare
            && taint.removed == Removed::default()
            && taint.classes.meets(Classes::SQL)
        {
            restored = match taint.classes.meets(Classes::XSS) {
                true => Classes::COMMAND | Classes::CODE,
                false => Classes::COMMAND,
            };
        }
        // Escaping for a page leaves blanks, as it does braces. Encoding for an address leaves neither.
        if self.is_bare_attribute && taint.classes.meets(Classes::TEMPLATE) {
            restored = restored | Classes::XSS;
        }
        taint.classes = taint.classes | (taint.escaped & restored);
        let lacks = |quote: &&str| taint.removed.has(Removed::of(Ascii::of(quote)));
        match self.quote.filter(lacks) {
            Some("'") => taint = taint.escaping(Classes::COMMAND),
            Some(_) => taint = taint.escaping(Classes::SQL),
            None => {}
        }
        if self.is_at_root && !taint.classes.meets(Classes::ABSOLUTE) {
            taint = taint.without(Classes::HOST);
        }
        if self.is_folder && taint.path().is_none() && taint.classes.meets(Classes::PARENT) {
            taint.classes = taint.classes | Classes::TRAVERSAL;
        }
        if self.adds_slash
            && is_bare
            && taint.classes.meets(Classes::ABSOLUTE)
            && taint.origin.source(models).is_some_and(|it| it.rooted)
        {
            taint.classes = taint.classes | Classes::REDIRECT;
        }
        taint = taint.without(self.ruled_out);
        if self.is_prefixed {
            taint.flags |= Flags::PREFIXED;
        }
        if self.is_unquoted && is_bare && taint.path().is_some() {
            taint.flags |= Flags::UNQUOTED;
        }
        if self.is_in_tag {
            taint.in_tag()
        } else {
            taint
        }
    }
}

/// The end of a text from the quote that it leaves open. Other quotes within that are plain text.
fn quoted_end(text: &str) -> Option<&str> {
    let mut open = None;
    let mut letters = text.char_indices();
    while let Some((at, letter)) = letters.next() {
        match (letter, open) {
            ('\\', _) => _ = letters.next(),
            ('\'' | '"' | '`', None) => open = Some((at, letter)),
            (_, Some((_, quote))) if letter == quote => open = None,
            _ => {}
        }
    }
    open.map(|(at, _)| &text[at..])
}

/// Whether what comes before these parts of a path is a folder in which untrusted data picks a file.
fn is_untrusted_folder(after: &[Value]) -> bool {
    let starts_name = |it: &Atom| it.text().is_some_and(|text| text.starts_with('/'));
    let picks = |it: &Taint| it.path().is_none() && it.classes.meets(Classes::PARENT);
    after.first().is_some_and(|it| it.may(starts_name))
        && after.iter().flat_map(Value::taints).any(picks)
}
