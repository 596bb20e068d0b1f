//! PostgreSQL's statements as words. A full grammar would refuse the procedural code around them.

use crate::config::tree::Span;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A keyword, a name or a number, in lower case unless it was quoted.
    Word,
    /// In single quotes, or between dollar signs.
    Text,
    Sign,
}

pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) text: String,
    /// Without its quotes.
    pub(super) span: Span,
}

/// The tokens in `part` of `sql`. Fails with the start of a quote or comment that is not closed.
pub(super) fn read(sql: &str, part: Span) -> Result<Vec<Token>, usize> {
    let is_of_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut tokens, mut at) = (Vec::<Token>::new(), part.start);
    while let Some(first) = sql[at..part.end].chars().next() {
        let rest = &sql[at..part.end];
        let word = |from: usize| {
            rest[from..]
                .find(|c| !is_of_word(c))
                .map_or(rest.len(), |it| from + it)
        };
        let tag = (first == '$')
            .then(|| word(1))
            .filter(|&end| rest[end..].starts_with('$'));
        // `psql`'s commands take their line, as a comment does.
        let (kind, length, quote) = if rest.starts_with("--") || first == '\\' {
            (None, rest.find('\n').unwrap_or(rest.len()), 0)
        } else if rest.starts_with("/*") {
            (None, comment_length(rest).ok_or(at)?, 0)
        } else if let Some(end) = tag {
            let inside = rest[end + 1..].find(&rest[..=end]).ok_or(at)?;
            (Some(Kind::Text), inside + 2 * (end + 1), end + 1)
        } else if first == '\'' || first == '"' {
            let has_escapes = tokens
                .last()
                .is_some_and(|it| it.text == "e" && it.span.end == at);
            let kind = if first == '"' { Kind::Word } else { Kind::Text };
            (Some(kind), quoted_length(rest, has_escapes).ok_or(at)?, 1)
        } else if is_of_word(first) {
            (Some(Kind::Word), word(0), 0)
        } else {
            (
                (!first.is_whitespace()).then_some(Kind::Sign),
                first.len_utf8(),
                0,
            )
        };
        let span = at + quote..at + length - quote;
        let text = match quote {
            0 => sql[span.clone()].to_lowercase(),
            _ => sql[span.clone()].to_owned(),
        };
        tokens.extend(kind.map(|kind| Token { kind, text, span }));
        at += length;
    }
    Ok(tokens)
}

fn quoted_length(text: &str, has_escapes: bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        match *bytes.get(at)? {
            b'\\' if has_escapes => at += 2,
            it if it != bytes[0] => at += 1,
            _ if bytes.get(at + 1) == Some(&bytes[0]) => at += 2,
            _ => return Some(at + 1),
        }
    }
}

/// Comments nest.
fn comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth, at) = (depth + 1, at + 2),
            b"*/" => (depth, at) = (depth - 1, at + 2),
            _ => at += 1,
        }
    }
    Some(at)
}

/// What is left of a statement.
#[derive(Clone, Copy)]
pub(super) struct Words<'t>(pub(super) &'t [Token]);

impl<'t> Words<'t> {
    /// Takes these words, which have spaces between, if they come next.
    pub(super) fn eat(&mut self, words: &str) -> bool {
        let mut rest = self.0.iter();
        let mut is_next = |word| {
            rest.next()
                .is_some_and(|it| it.kind != Kind::Text && it.text == word)
        };
        let found = words.split(' ').all(&mut is_next);
        if found {
            self.0 = rest.as_slice();
        }
        found
    }

    /// What follows the first place that has these words.
    pub(super) fn after(self, words: &str) -> Option<Self> {
        let mut rests = (0..self.0.len()).map(|at| Self(&self.0[at..]));
        rests.find_map(|mut rest| rest.eat(words).then_some(rest))
    }

    pub(super) fn word(&mut self) -> Option<&'t str> {
        let (first, rest) = self.0.split_first().filter(|it| it.0.kind == Kind::Word)?;
        self.0 = rest;
        Some(&first.text)
    }

    /// A table's name, with its schema.
    pub(super) fn table(&mut self) -> Option<String> {
        let first = self.word()?;
        Some(match self.eat(".") {
            true => format!("{first}.{}", self.word()?),
            false => format!("public.{first}"),
        })
    }

    /// Items with commas between.
    pub(super) fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> Vec<T> {
        let mut items = Vec::from_iter(item(self));
        while self.eat(",") {
            items.extend(item(self));
        }
        items
    }

    /// What is within the brackets that come next, as words with spaces between and no brackets.
    pub(super) fn condition(self) -> String {
        let mut depth = 0;
        let within = self.0.iter().take_while(|it| {
            if it.kind == Kind::Sign {
                depth += i32::from(it.text == "(") - i32::from(it.text == ")");
            }
            depth > 0
        });
        let words = within
            .map(|it| &*it.text)
            .filter(|it| !matches!(*it, "(" | ")" | "select"));
        Vec::from_iter(words).join(" ")
    }
}
