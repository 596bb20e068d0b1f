//! `escapeshellarg` around the values of a command line.

use super::string;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::site::Site;
use crate::fix::{UNUSUAL, shell};

pub(super) fn quote_arguments(site: &Site<'_>) -> Attempt<Rewrite> {
    let is_backticks = site.sink.kind() == "shell_command_expression";
    let (built, place) = match is_backticks {
        true => (site.sink, site.sink),
        false => site.rewritable(site.traced_among(&site.call()?.args).ok_or(UNUSUAL)?)?,
    };
    let pieces = shell::quotable(site, &string::read(built)?)?;
    let command = string::write(site, &pieces, built, Some("escapeshellarg"));
    let mut rewrite = Rewrite::new(shell::QUOTED_NOTE);
    rewrite.replace(
        place,
        if is_backticks {
            format!("shell_exec({command})")
        } else {
            command
        },
    );
    Ok(rewrite)
}
