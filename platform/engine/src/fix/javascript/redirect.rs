//! A check that a redirect stays on its own site.

use super::{semicolon, string};
use crate::fix::redirect;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;

pub(super) fn confine(site: &Site<'_>) -> Attempt<Rewrite> {
    redirect::confine(site, string::read, "localPath", |_, name, address, unit| {
        let ([root, other], end) = (
            ["/", "//"].map(|it| string::quoted(site, it)),
            semicolon(site),
        );
        let is_odd = format!(r"/[\\\t\r\n]/.test({name})");
        Ok(vec![
            format!("let {name} = String({}){end}", address.text()),
            format!("if (!{name}.startsWith({root}) || {name}.startsWith({other}) || {is_odd}) {{"),
            format!("{unit}{name} = {root}{end}"),
            "}".to_owned(),
        ])
    })
}
