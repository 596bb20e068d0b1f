//! The `${{ }}` expressions of a text, and the contexts whose text each can give.

use crate::config::shell::is_of_name;
use crate::config::tree::Span;

/// Of brackets. Deeper ones are taken to give every context that they name.
const MAX_DEPTH: usize = 32;
/// The other functions give a boolean or a hash.
const PASSING: [&str; 5] = ["case", "format", "fromjson", "join", "tojson"];

pub(super) struct Expression {
    pub(super) span: Span,
    /// In lower case with dots, and `*` for an index: `github.event.commits.*.message`.
    pub(super) contexts: Vec<String>,
}

pub(super) fn all(text: &str) -> Vec<Expression> {
    let (mut found, mut from) = (Vec::new(), 0);
    while let Some(start) = text[from..].find("${{").map(|it| from + it) {
        let mut reader = Reader {
            rest: &text[start + 3..],
        };
        let contexts = reader.alternatives(0);
        let end = reader
            .rest
            .find("}}")
            .map_or(reader.rest.len(), |it| it + 2);
        from = text.len() - reader.rest.len() + end;
        let span = start..from;
        found.push(Expression { span, contexts });
    }
    found
}

struct Reader<'t> {
    rest: &'t str,
}

impl<'t> Reader<'t> {
    fn alternatives(&mut self, depth: usize) -> Vec<String> {
        let mut contexts = Vec::new();
        loop {
            // `a && b` gives `a` only where that is empty.
            let mut last = self.comparison(depth);
            while self.eat("&&") {
                last = self.comparison(depth);
            }
            contexts.append(&mut last);
            if !self.eat("||") && !self.eat(",") {
                return contexts;
            }
        }
    }

    fn comparison(&mut self, depth: usize) -> Vec<String> {
        let mut contexts = self.operand(depth);
        while ["==", "!=", "<=", ">=", "<", ">"]
            .iter()
            .any(|it| self.eat(it))
        {
            self.operand(depth);
            contexts.clear();
        }
        contexts
    }

    fn operand(&mut self, depth: usize) -> Vec<String> {
        let mut is_negated = false;
        while self.eat("!") {
            is_negated = true;
        }
        if self.string().is_some() {
            return Vec::new();
        }
        let name = self.name().to_ascii_lowercase();
        let mut contexts = if self.eat("(") {
            let inner = self.within(")", depth);
            let passes = name.is_empty() || PASSING.contains(&&*name);
            if passes { inner } else { Vec::new() }
        } else {
            vec![name.clone()]
        };
        loop {
            let member = if self.eat(".") {
                self.name()
            } else if self.eat("[") {
                let key = self.string();
                self.within("]", depth);
                key.unwrap_or("*")
            } else {
                break;
            };
            // A member of parsed text is as untrusted as that text.
            for context in contexts.iter_mut().filter(|_| name != "fromjson") {
                context.push('.');
                context.push_str(&member.to_ascii_lowercase());
            }
        }
        contexts.retain(|it| !is_negated && !it.is_empty());
        contexts
    }

    fn within(&mut self, close: &str, depth: usize) -> Vec<String> {
        if depth >= MAX_DEPTH {
            let (inside, rest) = (self.rest).split_at(self.rest.find("}}").unwrap_or(0));
            self.rest = rest;
            let words = inside.split(|c| !is_of_name(c) && c != '.' && c != '-');
            return words.map(str::to_ascii_lowercase).collect();
        }
        let contexts = self.alternatives(depth + 1);
        self.eat(close);
        contexts
    }

    fn name(&mut self) -> &'t str {
        let rest = self.rest.trim_start();
        let end = rest.find(|c| !is_of_name(c) && c != '-' && c != '*');
        let name;
        (name, self.rest) = rest.split_at(end.unwrap_or(rest.len()));
        name
    }

    /// A quote within a string is doubled, which reads as two strings in a row.
    fn string(&mut self) -> Option<&'t str> {
        let mut last = None;
        while self.eat("'") {
            let inside;
            (inside, self.rest) = self.rest.split_once('\'').unwrap_or((self.rest, ""));
            last = Some(inside);
        }
        last
    }

    fn eat(&mut self, token: &str) -> bool {
        let rest = self.rest.trim_start().strip_prefix(token);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_can_be_the_result_is_given() {
        for (expression, expected) in [
            ("GitHub['Head_Ref']", "github.head_ref"),
            ("a.b[0].c || d", "a.b.*.c d"),
            ("a && b || c", "b c"),
            ("a == 'x}}' && 'y' || 'it''s'", ""),
            ("!a", ""),
            ("contains(a, b)", ""),
            ("format('{0}}}', a, toJSON(b))", "a b"),
            ("fromJSON(a.b).c", "a.b"),
        ] {
            let text = format!("x ${{{{ {expression} }}}} y");
            let found = all(&text);
            assert_eq!(found[0].contexts.join(" "), expected, "{expression}");
            assert_eq!(found[0].span, 2..text.len() - 2, "{expression}");
        }
    }

    #[test]
    fn deep_brackets_hide_no_context() {
        let text = format!("${{{{ {}a.b{} }}}}", "(".repeat(9999), ")".repeat(9999));
        assert!(all(&text)[0].contexts.contains(&"a.b".to_owned()));
    }
}
