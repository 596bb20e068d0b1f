//! A check that a redirect stays on its own site.

use super::string;
use crate::fix::redirect;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;

pub(super) fn confine(site: &Site<'_>) -> Attempt<Rewrite> {
    redirect::confine(site, string::read, "localPath", |_, name, address, unit| {
        let is_odd = format!(r#"!{name}.matches("[^\\\\\t\r\n]*")"#);
        Ok(vec![
            format!("String {name} = String.valueOf({});", address.text()),
            format!(r#"if (!{name}.startsWith("/") || {name}.startsWith("//") || {is_odd}) {{"#),
            format!(r#"{unit}{name} = "/";"#),
            "}".to_owned(),
        ])
    })
}
