//! Firebase's security rules, which are all that stands between a visitor and the data.

use std::sync::LazyLock;

use goosy_protocol::Severity;
use regex::Regex;

use super::problem::{Report, short};
use super::tree::{Node, Span};
use crate::syntax::compiled;

/// Comments and strings come first, so that nothing within them is taken for a rule.
static PART: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r#"//.*|/\*(?s:.*?)\*/|'[^'\n]*'|"[^"\n]*""#,
        r"|match\s+(?<path>(?:/(?:\{[^}\s]*\}|[^\s/{]+))+)\s*\{",
        r"|allow\s+(?<methods>[a-z]+(?:\s*,\s*[a-z]+)*)\s*",
        r#"(?::\s*if\s*(?<condition>(?:(?:&&|\|\|)\s*|\n\s*(?:&&|\|\|)|\{[^{}]*\}|[^;{}\n])*))?"#,
        r"|[{}]",
    ))
});

pub(super) fn is_rules(text: &str) -> bool {
    text.contains("cloud.firestore") || text.contains("firebase.storage")
}

/// Where a brace lacks its partner, or is too deep.
pub(super) fn unbalanced(text: &str) -> Option<usize> {
    let mut open = Vec::new();
    for part in PART
        .find_iter(text)
        .filter(|it| !it.as_str().starts_with(['/', 'a']))
    {
        if part.as_str().ends_with('{') {
            open.push(part.start());
            if open.len() > super::tree::MAX_DEPTH {
                break;
            }
        } else if part.as_str() == "}" && open.pop().is_none() {
            return Some(part.start());
        }
    }
    open.pop()
}

/// Of Firestore and Cloud Storage.
pub(super) fn check_rules(text: &str, report: &mut Report<'_, '_>) {
    let mut paths = Vec::new();
    for part in PART.captures_iter(text) {
        match (&part[0], part.name("path"), part.name("methods")) {
            ("{", ..) => paths.push(""),
            ("}", ..) => _ = paths.pop(),
            (_, Some(path), _) => paths.push(path.as_str()),
            (.., Some(methods)) => {
                let condition = part.name("condition").map_or("true", |it| it.as_str());
                let Some(who) = Admitted::by(condition) else {
                    continue;
                };
                // The first three segments name the database or the bucket.
                let whole = paths.concat();
                let path = whole.splitn(5, '/').nth(4).unwrap_or_default();
                let has = |wanted| methods.as_str().contains(wanted);
                let grant = Grant {
                    who,
                    path: &format!("/{path}"),
                    is_everything: path.starts_with('{'),
                    changes: has("write") || has("update") || has("delete"),
                    reads: has("read") || has("list") || has("get"),
                };
                grant.report(part.get_match().range(), report);
            }
            _ => {}
        }
    }
}

pub(super) fn check_realtime(roots: &[Node], report: &mut Report<'_, '_>) {
    (roots.iter()).for_each(|root| check_location("", root.get("rules"), report));
}

fn check_location(path: &str, rules: &Node, report: &mut Report<'_, '_>) {
    for (key, rule) in rules.entries() {
        match (key, Admitted::by(rule.text())) {
            (".read" | ".write", Some(who)) => {
                let grant = Grant {
                    who,
                    path: if path.is_empty() { "/" } else { path },
                    is_everything: path.is_empty(),
                    changes: key == ".write",
                    reads: key == ".read",
                };
                grant.report(rule.place(), report);
            }
            _ => check_location(&format!("{path}/{}", short(key)), rule, report),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Admitted {
    AnyAccount,
    /// Firebase's test mode. The engine has no clock to tell whether the day has passed.
    AnyoneUntil,
    Anyone,
}

impl Admitted {
    fn by(condition: &str) -> Option<Self> {
        let lines = condition.lines().filter_map(|it| it.split("//").next());
        let kept = lines
            .flat_map(str::chars)
            .filter(|c| !c.is_whitespace() && !"()".contains(*c));
        let condition = String::from_iter(kept)
            .replace("request.", "")
            .replace("!==", "!=");
        if condition.contains("&&") {
            return None;
        }
        let alternatives = condition.split("||").filter_map(|it| match it {
            "true" => Some(Self::Anyone),
            "auth!=null" | "auth.uid!=null" => Some(Self::AnyAccount),
            _ => {
                let date = it
                    .strip_prefix("time<timestamp.date")
                    .or(it.strip_prefix("now<"));
                date.filter(|it| it.starts_with(|c: char| c.is_ascii_digit()))
                    .map(|_| Self::AnyoneUntil)
            }
        });
        alternatives.max()
    }
}

struct Grant<'p> {
    who: Admitted,
    path: &'p str,
    is_everything: bool,
    changes: bool,
    reads: bool,
}

impl Grant<'_> {
    fn report(&self, span: Span, report: &mut Report<'_, '_>) {
        let (who, severity) = match self.who {
            Admitted::Anyone => ("anyone", Severity::High),
            Admitted::AnyoneUntil => ("anyone, until a set day,", Severity::High),
            Admitted::AnyAccount => ("any signed-in user", Severity::Medium),
        };
        let does = match (self.reads, self.changes) {
            (true, true) => "read and change",
            (false, true) => "change",
            (true, false) => "read",
            (false, false) => "add to",
        };
        let what = match self.is_everything {
            true => "all the data".to_owned(),
            false => format!("`{}`", short(self.path)),
        };
        report.enter(self.path);
        let message = format!("The rule lets {who} {does} {what}.");
        let problem = report.add("permissive-access-rule", span, does, message);
        // One collection that all may read or add to is usual.
        problem
            .severity(severity)
            .advice_if(!self.changes && !self.is_everything);
    }
}
