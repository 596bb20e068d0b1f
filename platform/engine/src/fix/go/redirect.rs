//! A check that a redirect stays on its own site.

use super::{imports, string};
use crate::fix::redirect;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;

pub(super) fn confine(site: &Site<'_>) -> Attempt<Rewrite> {
    redirect::confine(
        site,
        string::read,
        "localPath",
        |rewrite, name, address, _| {
            let strings = imports::package(site, rewrite, "strings")?;
            let starts = |prefix| format!(r#"{strings}.HasPrefix({name}, "{prefix}")"#);
            let is_odd = format!(r#"{strings}.ContainsAny({name}, "\\\t\r\n")"#);
            Ok(vec![
                format!("{name} := {}", address.text()),
                format!("if !{} || {} || {is_odd} {{", starts("/"), starts("//")),
                format!("\t{name} = \"/\""),
                "}".to_owned(),
            ])
        },
    )
}
