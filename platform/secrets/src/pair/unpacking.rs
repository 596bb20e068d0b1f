//! Several names that are given their values at once: `user, password = "app", "…"`.

use super::{Site, Value};
use crate::files::Syntax;
use crate::pattern::Pattern;
use crate::{literal, quote};

/// The names before this one, from the start of its line.
static EARLIER: Pattern = Pattern::new(r"^(?:var )?(?:[\w.$@]+, ?)*[$@]?$");
/// The names after it, and the operator.
static LATER: Pattern = Pattern::new(r#"^(?:, ?[\w.$@]+)* ?:?= ?"#);
/// One value that is a literal or a name, up to the next.
static EARLIER_VALUE: Pattern = Pattern::new(r#"^(?:"[^"\n]*"|'[^'\n]*'|[\w.$@]+), ?"#);

pub(super) fn may_follow(site: &Site<'_>) -> bool {
    site.file.syntax == Syntax::Code
        && (site.after().starts_with(b",") || site.before().trim_end().ends_with(','))
        && LATER.is_match(site.after())
        && EARLIER.is_match(site.lead().as_bytes())
}

pub(super) fn value(site: &Site<'_>) -> Option<Value> {
    let later = LATER.find(site.after()).filter(|_| may_follow(site))?;
    let mut at = site.name.end + later.end();
    for _ in site.lead().matches(',') {
        at += EARLIER_VALUE.find(site.window(at))?.end();
    }
    let first = *site.window(at).first()?;
    let range = quote::is_quote(first).then(|| literal::quoted(site.text, at, None))??;
    Some(Value::new(range, true))
}

/// Whether the value after the operator is surely an earlier name's. In a list of arguments that
/// is wrapped, as `host, password="…", port=1` may be, it is this one's.
pub(super) fn is_certain(site: &Site<'_>) -> bool {
    let above = site.before().rsplit_once('\n').unwrap_or_default().0;
    site.file.unpacks
        && site.lead().contains(',')
        && site.after().starts_with(b" ")
        && !above.trim_end().ends_with(['(', ','])
        && may_follow(site)
        && (LATER.find(site.after()))
            .is_some_and(|it| EARLIER_VALUE.is_match(site.window(site.name.end + it.end())))
}
