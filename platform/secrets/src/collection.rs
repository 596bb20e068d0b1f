//! The literals of a list or map with a telling name: `PASSWORDS = {"admin": "…"}`.

use crate::files::{Syntax, Traits};
use crate::pair::judge::judge;
use crate::pattern::Pattern;
use crate::value::{self, Shape};
use crate::{Hit, argument_list, name, rule_ids};

static OPENING: Pattern = Pattern::new(
    r#"(?:[Pp]assword|[Ss]ecret|[Tt]oken|[Kk]ey|PASSWORD|SECRET|TOKEN|KEY)([sS]?)["']? *(?:=>|:?=|:) *(?:array)?[\[{(]"#,
);
/// An entry's key, up to its value.
static KEY: Pattern = Pattern::new(r#"^(?:"[^"\n]*"|'[^'\n]*'|:?\w+) *(?:=>|:)\s*"#);

pub(crate) fn find(text: &str, file: Traits, hits: &mut Vec<Hit>) {
    if file.syntax == Syntax::Prose {
        return;
    }
    for groups in OPENING.captures_iter(text.as_bytes()) {
        let plural = groups.get(1).map_or(0..0, |it| it.range());
        // Under a name in the singular, a map describes the value.
        if plural.is_empty() && !groups.get_match().as_bytes().ends_with(b"[") {
            continue;
        }
        let end = plural.start;
        let singular = &text[name::start_before(text, end)..end];
        let Some(role) = name::role(singular) else {
            continue;
        };
        for mut entry in argument_list::split(text, groups.get_match().end()) {
            let key = KEY.find(text[entry.clone()].as_bytes());
            entry.start += key.map_or(0, |it| it.end());
            let Some(range) = argument_list::literal(text, entry) else {
                continue;
            };
            let written = &text[range.clone()];
            // Such a list is as often one of passwords to refuse, so only what is generated is reported.
            let is_generated = value::shape(written) == Shape::Random;
            let rule = judge(singular, role, written, true, file);
            let rule = rule.filter(|_| is_generated || value::is_mixed(written));
            let rule = rule.map(|rule| {
                if is_generated {
                    rule
                } else {
                    rule_ids::UNREPORTED
                }
            });
            hits.extend(rule.map(|rule| Hit::new(rule, range)));
        }
    }
}
