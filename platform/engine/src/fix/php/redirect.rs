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
        "$localPath",
        |_, name, address, unit| {
            let starts = |prefix| format!("str_starts_with({name}, '{prefix}')");
            let is_odd = format!(r#"strpbrk({name}, "\\\t\r\n") !== false"#);
            Ok(vec![
                format!("{name} = {};", string::code(site, address)),
                format!(
                    "if (!is_string({name}) || !{} || {} || {is_odd}) {{",
                    starts("/"),
                    starts("//")
                ),
                format!("{unit}{name} = '/';"),
                "}".to_owned(),
            ])
        },
    )
}
