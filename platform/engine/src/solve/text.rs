//! Building strings. The text around untrusted data decides what the data can do.

use std::sync::LazyLock;

use regex::Regex;

use super::args::Args;
use super::run::Run;
use super::taint::{Move, Taint};
use super::value::{Atom, Obj, Value};
use crate::ir::Sym;
use crate::link::Site;
use crate::models::Classes;
use crate::syntax::compiled;

/// Stands in an [`Atom::Text`] for a stretch that is not known.
pub(super) const HOLE: char = '\u{1}';
/// A longer string keeps its two ends.
const MAX_TEXT: usize = 400;
const MAX_VARIANTS: usize = 8;
const CONCAT: u64 = Sym::of("<concat>").0;

impl<'p> Run<'p> {
    pub(super) fn concat(&mut self, parts: &[Value], site: Site) -> Value {
        let mut texts = vec![String::new()];
        let mut is_complete = true;
        let (mut taints, mut hosts) = (Vec::new(), Vec::new());
        for part in parts {
            if part.is_empty() {
                return Value::default();
            }
            let part = &self.rendered(part, site);
            for taint in self.deep_taints(part) {
                self.check_refresh(&texts[0], &taint, site);
                hosts.extend(self.names_host(&texts[0], &taint).then(|| taint.clone()));
                let mut taint = taint
                    .derived(Move::Build, site, CONCAT)
                    .without(Classes::NOSQL);
                taint.built |= parts.len() > 1;
                if taint.needs_quotes && texts.iter().all(|text| expects_value(text)) {
                    taint.classes = taint.classes | (taint.escaped & Classes::SQL);
                }
                taint.prefixed |= texts.iter().all(|text| !text.is_empty());
                taints.push(if texts.iter().all(|text| fixes_host(text)) {
                    taint.without(Classes::HOST)
                } else {
                    taint
                });
            }
            let mut endings = spellings(part);
            if texts.len() * endings.len() > MAX_VARIANTS {
                is_complete = false;
                endings.truncate(1);
            }
            texts = match &endings[..] {
                [ending] => texts
                    .into_iter()
                    .map(|text| shortened(text + ending))
                    .collect(),
                _ => texts
                    .iter()
                    .flat_map(|text| {
                        endings
                            .iter()
                            .map(move |ending| shortened(format!("{text}{ending}")))
                    })
                    .collect(),
            };
        }
        for host in &hosts {
            self.check_link(&texts[0], host, site);
        }
        let shaped = if taints.is_empty() {
            Classes::NONE
        } else {
            texts
                .iter()
                .fold(Classes::NONE, |all, text| all | shape(text))
        };
        let is_exact = is_complete
            && parts.iter().all(|part| {
                !part
                    .atoms()
                    .iter()
                    .any(|atom| matches!(atom, Atom::Text(_)))
            });
        let atom = |text: String| match text.contains(HOLE) {
            true if text.chars().all(|c| c == HOLE) => Atom::Unknown,
            false if is_exact => Atom::Str(text.into()),
            _ => Atom::Text(text.into()),
        };
        let taints = taints.into_iter().map(|taint| Taint {
            shaped: taint.shaped | shaped,
            ..taint
        });
        texts
            .into_iter()
            .map(atom)
            .collect::<Value>()
            .with_taints(taints)
    }

    /// A value with its string builders turned into their strings.
    pub(super) fn rendered(&mut self, value: &Value, site: Site) -> Value {
        if !value.objects().any(Obj::is_buffer) {
            return value.clone();
        }
        let mut result = value
            .those(|atom| !matches!(atom, Atom::Object(_) | Atom::Place(_)))
            .or(&value.data());
        for buffer in value.objects() {
            let list = Value::from(Atom::Object(buffer));
            let parts = self.positions(&list).unwrap_or_else(|| {
                let names = self.field_names(buffer, false).into_iter();
                names
                    .filter_map(|name| Some(self.load_field(buffer, name)?.or(&Value::unknown())))
                    .collect()
            });
            result.join(&self.nested(|run| run.concat(&parts, site)));
        }
        result
    }

    /// Much the same string, and so the same data.
    pub(super) fn tidy(&mut self, text: &Value, site: Site) -> Value {
        let loosened = |atom: &Atom| match atom {
            Atom::Str(text) | Atom::Text(text) => Atom::Text(text.clone()),
            _ => Atom::Unknown,
        };
        let text = &self.rendered(text, site);
        let taints = self.deep_taints(text);
        let taints = taints.iter().map(|taint| Taint {
            whole: false,
            ..taint.moved(Move::Through, site).without(Classes::NOSQL)
        });
        text.atoms()
            .iter()
            .map(loosened)
            .collect::<Value>()
            .with_taints(taints)
    }

    pub(super) fn join_path(&mut self, parts: &[Value], site: Site) -> Value {
        let joined = self.separated(parts, &Atom::Str("/".into()).into(), site);
        // An absolute part replaces those before it, so the result is no constant.
        self.tidy(
            &joined,
            Site {
                span: Default::default(),
                ..site
            },
        )
    }

    fn separated(&mut self, parts: &[Value], separator: &Value, site: Site) -> Value {
        let all: Vec<_> = parts
            .iter()
            .flat_map(|part| [separator.clone(), part.clone()])
            .skip(1)
            .collect();
        self.concat(&all, site)
    }

    /// `separator.join(list)` or `list.join(separator)`.
    pub(super) fn join_text(
        &mut self,
        subject: &Value,
        other: Option<&Value>,
        site: Site,
    ) -> Value {
        let other = other
            .cloned()
            .unwrap_or_else(|| Atom::Str(",".into()).into());
        let is_text = |value: &Value| value.surely(Atom::is_constant);
        let (list, separator) = if is_text(subject) || other.objects().next().is_some() {
            (&other, subject)
        } else {
            (subject, &other)
        };
        if let Some(parts) = self.positions(list) {
            return self.separated(&parts, separator, site);
        }
        let element = self.element(list, site).or_unknown();
        self.concat(&[element, separator.clone(), Value::unknown()], site)
    }

    pub(super) fn printf(&mut self, template: &Value, arguments: &[Value], site: Site) -> Value {
        static HOLES: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r"%(?:\(([^)]*)\))?(?:[0-9]+\$|\[[0-9]+\])?[-#0 +]*[0-9.]*([a-zA-Z%])")
        });
        let mut positions = 0..;
        self.fill(template, &HOLES, arguments, site, |run, hole| {
            let value = match (hole.get(1), &hole[2]) {
                (_, "n") => return Some(Atom::Str("\n".into()).into()),
                (None, _)
                    if let Some((digits, _)) = hole[0]
                        .trim_start_matches(['%', '['])
                        .split_once(['$', ']']) =>
                {
                    arguments
                        .get(digits.parse::<usize>().ok()?.checked_sub(1)?)?
                        .clone()
                }
                (_, "%") => return Some(Atom::Str("%".into()).into()),
                (Some(key), _) => run.field(arguments.first()?, Sym::of(key.as_str()), site),
                (None, _) => arguments.get(positions.next()?)?.clone(),
            };
            Some(if "diouxXeEfFgG".contains(&hole[2]) {
                Value::scalar().computed_from([&value])
            } else {
                value
            })
        })
    }

    pub(super) fn format(&mut self, template: &Value, args: &Args<'p>) -> Value {
        static HOLES: LazyLock<Regex> =
            LazyLock::new(|| compiled(r"\{\{|\}\}|\{([0-9A-Za-z_]*)[^{}]*\}"));
        let mut positions = 0..;
        let all: Vec<_> = args.all().cloned().collect();
        self.fill(template, &HOLES, &all, args.site, |_, hole| {
            match hole.get(1).map(|name| name.as_str()) {
                None => Some(Atom::Str(hole[0][1..].into()).into()),
                Some("") => args.at(positions.next()?).cloned(),
                Some(name) => name
                    .parse()
                    .map_or_else(|_| args.by_name(Sym::of(name)), |at| args.at(at))
                    .cloned(),
            }
        })
    }

    /// Fills a template's holes. Where it or they are not known, every argument may be anywhere.
    fn fill(
        &mut self,
        template: &Value,
        holes: &Regex,
        arguments: &[Value],
        site: Site,
        mut filling: impl FnMut(&mut Self, &regex::Captures<'_>) -> Option<Value>,
    ) -> Value {
        let mut exact = || {
            let Some(Atom::Str(text)) = template.only() else {
                return None;
            };
            let (mut parts, mut done) = (Vec::new(), 0);
            for hole in holes.captures_iter(text) {
                let range = hole.get(0)?.range();
                parts.push(Atom::Str(text[done..range.start].into()).into());
                parts.push(filling(self, &hole)?);
                done = range.end;
            }
            parts.push(Atom::Str(text[done..].into()).into());
            Some(parts)
        };
        let parts = exact().unwrap_or_else(|| {
            [template, &Value::unknown()]
                .into_iter()
                .chain(arguments)
                .cloned()
                .collect()
        });
        self.concat(&parts, site)
    }

    /// Replaces `pattern` in `text`; a plain string only once unless `every`.
    pub(super) fn replace(
        &mut self,
        text: &Value,
        pattern: &Value,
        replacement: &Value,
        every: bool,
        args: &Args<'p>,
    ) -> Value {
        let site = args.site;
        let text = &self.rendered(text, site);
        let derived = self.derive(text, args, Move::Through);
        let patterns = self
            .positions(pattern)
            .unwrap_or_else(|| vec![pattern.clone()]);
        let removed = crate::models::Ascii(patterns.iter().fold(0, |all, pattern| {
            all | super::pattern::removed_by(pattern, every).0
        }));
        let mut result =
            self.tidy(&text.untainted(), site)
                .with_taints(derived.taints().iter().map(|taint| {
                    let removed = crate::models::Ascii(taint.removed.0 | removed.0);
                    Taint {
                        removed,
                        ..taint
                            .clone()
                            .escaping(super::pattern::harmless_without(removed))
                    }
                }));
        let inserted = match replacement.closures().next() {
            Some(_) => self.maybe(|run| run.invoke(replacement, site, [result.clone()])),
            None => replacement.clone(),
        };
        if inserted.is_tainted() {
            let built = self.concat(&[result.untainted(), inserted], site);
            built
                .taints()
                .iter()
                .for_each(|taint| _ = result.add_taint(taint.clone()));
        }
        result
    }
}

/// The texts that a value may print as.
fn spellings(value: &Value) -> Vec<String> {
    let spell = |atom: &Atom| match atom {
        Atom::Str(text) | Atom::Text(text) => shortened(text.to_string()),
        Atom::Int(number) => number.to_string(),
        _ => HOLE.to_string(),
    };
    let mut texts: Vec<_> = value.atoms().iter().map(spell).collect();
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    texts.dedup();
    if texts.is_empty() {
        vec![HOLE.to_string()]
    } else {
        texts
    }
}

fn shortened(mut text: String) -> String {
    if text.len() > MAX_TEXT {
        let middle = text.floor_char_boundary(MAX_TEXT / 2)
            ..text.ceil_char_boundary(text.len() - MAX_TEXT / 4);
        text.replace_range(middle, HOLE.encode_utf8(&mut [0; 4]));
    }
    text
}

/// Whether an address that starts so leads to the same host whatever follows.
pub(super) fn fixes_host(start: &str) -> bool {
    let authority = start
        .split_once("://")
        .map(|(_, rest)| rest)
        .or(start.strip_prefix("//"));
    match (authority, start.strip_prefix('/')) {
        (Some(rest), _) => rest.trim_start_matches('/').contains(['/', '?', '#']),
        (None, Some(path)) => {
            path.starts_with(|c| c != '\\' && c != HOLE) || path.contains(['/', '?', '#'])
        }
        (None, None) => start.contains(['/', '?', '#']) && !start.ends_with(":/"),
    }
}

/// Whether SQL that starts so goes on with a value outside quotes.
fn expects_value(start: &str) -> bool {
    static ENDING: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?i-u)([=<>(,]|\b(by|limit|offset))\s*$"));
    start.matches(['\'', '"']).count().is_multiple_of(2)
        && shape(start).meets(Classes::SQL)
        && ENDING.is_match(start)
}

/// The classes in whose language a text reads.
pub(super) fn shape(text: &str) -> Classes {
    static SQL: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r"(?is-u)\b(select\s[[:ascii:]]*\sfrom\s|insert\s+(or\s+\w+\s+)?into\s|update\s+[!-~\x01]+\s+set\s|delete\s+from\s",
            r"|(drop|create|alter|truncate)\s+table\s|order\s+by\s|(where|and|or)\s+[\w.\x01]+\s*(=|<|>|like\s|in\s*\())",
        ))
    });
    static HTML: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?-u)</?[a-zA-Z][a-zA-Z0-9]*[\s/>]"));
    let when = |pattern: &Regex, class| {
        if pattern.is_match(text) {
            class
        } else {
            Classes::NONE
        }
    };
    when(&SQL, Classes::SQL) | when(&HTML, Classes::XSS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_is_fixed_only_once_it_has_ended() {
        for start in [
            "https://a.example/",
            "https://a.example?q=",
            "/users/",
            "/go?to=",
            "\u{1}/v1/",
            "docs/",
        ] {
            assert!(fixes_host(start), "{start}");
        }
        for start in [
            "",
            "/",
            "//",
            "https://",
            "https://a.example",
            "https://\u{1}",
            "/\\",
            "\u{1}",
            "https:/",
        ] {
            assert!(!fixes_host(start), "{start}");
        }
    }
}
