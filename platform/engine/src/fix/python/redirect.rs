//! A check that a redirect stays on its own site.

use super::string;
use crate::fix::redirect;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;

pub(super) fn confine(site: &Site<'_>) -> Attempt<Rewrite> {
    redirect::confine(
        site,
        string::read,
        "local_path",
        |_, name, address, unit| {
            let is_odd = format!(r#"set({name}) & set("\\\t\r\n")"#);
            Ok(vec![
                format!("{name} = str({})", address.text()),
                format!(r#"if not {name}.startswith("/") or {name}.startswith("//") or {is_odd}:"#),
                format!(r#"{unit}{name} = "/""#),
            ])
        },
    )
}
