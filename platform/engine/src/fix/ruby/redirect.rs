//! A check that a redirect stays on its own site.

use super::string;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;
use crate::fix::{redirect, text};

pub(super) fn confine(site: &Site<'_>) -> Attempt<Rewrite> {
    redirect::confine(
        site,
        string::read,
        "local_path",
        |_, name, address, unit| {
            let is_odd = format!(r"{name}.match?(/[\\\t\r\n]/)");
            Ok(vec![
                format!("{name} = {}.to_s", text::operand(address)),
                format!(r#"if !{name}.start_with?("/") || {name}.start_with?("//") || {is_odd}"#),
                format!(r#"{unit}{name} = "/""#),
                "end".to_owned(),
            ])
        },
    )
}
