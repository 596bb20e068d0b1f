//! Passwords, signing keys and tokens that only the name they are given to marks as such.
//!
//! A search finds the telling names. Each reader knows one structure that binds a name to a value:
//! an `assignment`, an `unpacking`, a `call`, a `record` or a `directive`. [`judge`] then weighs
//! the pair.

mod assignment;
mod call;
mod directive;
pub(crate) mod judge;
mod record;
mod unpacking;

use std::ops::Range;

use crate::files::{Format, Syntax, Traits};
use crate::literal::Quotes;
use crate::name::{self, Role};
use crate::pattern::Pattern;
use crate::{Hit, rule_ids, value, yaml};

/// Spelled out, since folding case would make too many literals for a vectorised search.
static KEYWORD: Pattern = Pattern::new(
    "pass|Pass|PASS|pwd|Pwd|PWD|_pw|_PW|secret|Secret|SECRET|token|Token|TOKEN|key|Key|KEY|auth|AUTH|credential|Credential|CREDENTIAL",
);
static UUID: Pattern = Pattern::new("^[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$");

/// How far before a name the head of its block is sought.
const BLOCK: usize = 16 * 1024;

/// How far after a name its value may start.
const WINDOW: usize = 160;

/// A name that may have a value.
struct Site<'a> {
    text: &'a str,
    file: Traits,
    name: Range<usize>,
    /// Where it starts with its dotted qualifiers, as in `db.password`.
    qualified: usize,
}

struct Value {
    range: Range<usize>,
    /// The parts of `range` that are the value, where it runs over several lines.
    pieces: Vec<Range<usize>>,
    /// Whether the syntax leaves doubt that this is the name's value, so that a plain word is
    /// not enough.
    loose: bool,
}

pub(crate) fn find(text: &str, file: Traits, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    let mut quotes = Quotes::new(text);
    let mut from = 0;
    while let Some(keyword) = KEYWORD.find_at(bytes, from) {
        let rest = bytes[keyword.end()..].iter();
        let end = keyword.end() + rest.take_while(|&&byte| name::is_part(byte)).count();
        let start = name::start_before(text, keyword.start());
        from = end;
        if end - start > name::LONGEST {
            continue;
        }
        let site = Site {
            text,
            file,
            name: start..end,
            qualified: name::qualified_start(text, start),
        };
        if let Some(hit) = site.hit(&mut quotes) {
            from = from.max(hit.range.end);
            hits.push(hit);
        }
    }
}

impl<'a> Site<'a> {
    fn hit(&self, quotes: &mut Quotes) -> Option<Hit> {
        // Most keywords bind nothing; these tests are far cheaper than splitting the name.
        let is_bound = assignment::may_follow(self)
            || call::may_follow(self)
            || record::may_follow(self)
            || directive::may_follow(self)
            || unpacking::may_follow(self);
        let (name, role, is_inferred) = is_bound.then(|| self.role())??;
        let value = directive::value(self)
            .or_else(|| unpacking::value(self))
            .or_else(|| (!unpacking::is_certain(self)).then(|| assignment::value(self, quotes))?)
            .or_else(|| call::value(self))
            .or_else(|| record::value(self))?;
        let written = match value.pieces.as_slice() {
            [] => self.text[value.range.clone()].to_owned(),
            pieces => String::from_iter(pieces.iter().map(|it| &self.text[it.clone()])),
        };
        let loose = value.loose || is_inferred;
        let rule = match judge::judge(name, role, &written, loose, self.file)? {
            // Such a member names a product or a kind of thing.
            _ if UUID.is_match(written.as_bytes()) && self.is_in_enumeration() => {
                rule_ids::UNREPORTED
            }
            _ if self.is_label(&written) || self.is_prefix(&value.range) => rule_ids::UNREPORTED,
            rule => rule,
        };
        Some(Hit {
            name: Some(self.name.clone()),
            pieces: value.pieces,
            ..Hit::new(rule, value.range)
        })
    }

    /// Whether it gives a member of an enumeration its name in words: `[Brand.OnePassword]: "1Password"`.
    fn is_label(&self, value: &str) -> bool {
        let word = value.trim_matches(|c: char| c.is_ascii_digit());
        self.text[..self.qualified].ends_with('[')
            && self.after().starts_with(b"]:")
            && word.starts_with(char::is_uppercase)
            && self.name().contains(word)
    }

    /// Whether PHP joins the real value to this word or piece of syntax: `'v1:' . $key`.
    fn is_prefix(&self, value: &Range<usize>) -> bool {
        static JOINED: Pattern = Pattern::new(r#"^["'] ?\. ?[$\w]"#);
        let written = &self.text[value.clone()];
        let is_word = written.len() < 8 && written.bytes().all(|it| it.is_ascii_alphabetic());
        self.file.format == Format::Php
            && JOINED.is_match(self.window(value.end))
            && (is_word || written.ends_with(['=', ':', '[', '"']))
            && !value::is_scrambled(written)
    }

    /// The telling name, its role, and whether that is only inferred from what stands around it.
    fn role(&self) -> Option<(&'a str, Role, bool)> {
        let (own, qualified) = (self.name(), &self.text[self.qualified..self.name.end]);
        if let Some(role) = name::role(own) {
            let is_setting = self.file.syntax == Syntax::Settings;
            return Some((if is_setting { qualified } else { own }, role, false));
        }
        if qualified != own {
            let role = name::role(qualified)?;
            return Some((qualified, role, self.file.syntax != Syntax::Settings));
        }
        let is_nested = self.file.format == Format::Yaml && matches!(own, "key" | "pass");
        let parent = is_nested.then(|| yaml::parents(self.text, self.name.start).next())??;
        Some((own, name::role(&format!("{parent} {own}"))?, true))
    }

    fn is_in_enumeration(&self) -> bool {
        let start = self
            .text
            .floor_char_boundary(self.name.start.saturating_sub(BLOCK));
        let head = self.text[start..self.name.start]
            .rsplit_once('{')
            .filter(|it| !it.1.contains('}'));
        head.and_then(|it| it.0.lines().next_back())
            .is_some_and(|line| line.split(' ').any(|word| word == "enum"))
    }

    fn name(&self) -> &'a str {
        &self.text[self.name.clone()]
    }

    /// The text before the qualified name.
    fn before(&self) -> &'a str {
        let start = self.qualified.saturating_sub(WINDOW);
        &self.text[self.text.floor_char_boundary(start)..self.qualified]
    }

    /// What stands before the name on its line, without indentation.
    fn lead(&self) -> &'a str {
        let before = self.before();
        before.rsplit('\n').next().unwrap_or(before).trim_start()
    }

    fn window(&self, from: usize) -> &'a [u8] {
        let bytes = self.text.as_bytes();
        &bytes[from..bytes.len().min(from + WINDOW)]
    }

    fn after(&self) -> &'a [u8] {
        self.window(self.name.end)
    }
}

impl Value {
    fn new(range: Range<usize>, loose: bool) -> Self {
        Self {
            range,
            pieces: Vec::new(),
            loose,
        }
    }

    /// One that runs over several lines, as YAML's block scalars do.
    fn of_pieces(pieces: Vec<Range<usize>>, loose: bool) -> Option<Self> {
        Some(Self {
            range: pieces.first()?.start..pieces.last()?.end,
            pieces,
            loose,
        })
    }
}
