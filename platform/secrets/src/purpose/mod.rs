//! What a secret is for: one that is only an [`example`], or is [`throwaway`], fails no build.
//!
//! This chooses only the rule that is reported, after masking is settled, so a mistake here cannot
//! send a secret anywhere. A provider's token and a private key keep their rules.

mod example;
mod throwaway;

use std::cell::LazyCell;
use std::ops::Range;

use goosy_protocol::RelPath;

use crate::regions::Regions;
use crate::rule_ids::SAMPLE;
use crate::rules::{BEARER, PASSWORD, SIGNING_KEY, TOKEN, URL, WEAK_PASSWORD};
use crate::{Hit, connection, value};

/// How much text on either side of a value is read.
const REACH: usize = 4 * 1024;

/// Gives, for each hit in one file, the rule to report it under.
pub(crate) fn judge<'a>(
    path: &RelPath,
    text: &'a str,
    regions: &'a Regions,
) -> impl Fn(&Hit) -> &'static str {
    let path = path.as_str().to_ascii_lowercase();
    let (is_manual, is_throwaway) = (example::is_manual(&path), throwaway::is_file(&path));
    let is_package = path.rsplit('/').next() == Some("package.json");
    let describes_api = LazyCell::new(|| example::describes_api(text));
    let is_test_code = LazyCell::new(|| throwaway::is_test_code(text));
    move |hit| {
        if ![BEARER, PASSWORD, SIGNING_KEY, TOKEN, URL, WEAK_PASSWORD].contains(&hit.rule) {
            return hit.rule;
        }
        let place = Place::new(text, hit.range.clone());
        let is_generated = value::is_random(&text[hit.range.clone()]);
        let is_remote_url = hit.rule == URL && place.url_host().is_none_or(is_remote);
        // A generated password for a real host works from an example as well.
        if is_remote_url && is_generated {
            return hit.rule;
        }
        if is_manual
            || example::is_shown(&place, regions)
            || (example::is_of_schema(&place) && *describes_api)
        {
            return SAMPLE;
        }
        let is_throwaway = is_throwaway
            || *is_test_code
            || throwaway::is_in_mode(&place)
            || (is_package && throwaway::is_in_script(&place));
        match hit.rule {
            SIGNING_KEY | WEAK_PASSWORD if is_throwaway => SAMPLE,
            // Laravel's key, which signs and encrypts cookies.
            TOKEN if is_throwaway && text[hit.range.clone()].starts_with("base64:") => SAMPLE,
            URL if is_throwaway && !is_remote_url => SAMPLE,
            // Such a password opens a shared service.
            PASSWORD if throwaway::is_beside_remote_host(&place) => PASSWORD,
            PASSWORD if is_throwaway && !is_generated => SAMPLE,
            PASSWORD | WEAK_PASSWORD if throwaway::is_of_container(&place, is_throwaway) => SAMPLE,
            PASSWORD if !is_generated && throwaway::is_of_embedded_database(&place) => {
                WEAK_PASSWORD
            }
            rule => rule,
        }
    }
}

fn is_remote(host: &str) -> bool {
    !connection::is_local(host) && !connection::is_reserved(host)
}

/// A value, and the text within reach of it.
struct Place<'a> {
    range: Range<usize>,
    before: &'a str,
    after: &'a str,
}

impl<'a> Place<'a> {
    fn new(text: &'a str, range: Range<usize>) -> Self {
        let start = text.floor_char_boundary(range.start.saturating_sub(REACH));
        Self {
            before: &text[start..range.start],
            after: &text[range.end..text.floor_char_boundary(range.end + REACH)],
            range,
        }
    }

    /// What stands before the value on its line.
    fn lead(&self) -> &'a str {
        last_line(self.before)
    }

    /// The lines above, the nearest first.
    fn above(&self) -> impl Iterator<Item = &'a str> + Clone {
        self.before.rsplit('\n').skip(1).map(str::trim_end)
    }

    fn below(&self) -> impl Iterator<Item = &'a str> {
        self.after.lines().skip(1)
    }

    /// The lines that open the blocks around the value, told from indentation, the innermost first.
    fn heads(&self) -> impl Iterator<Item = &'a str> {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let mut depth = indent(self.lead());
        self.above().filter(move |line| {
            let is_head = indent(line) < depth
                && !line.is_empty()
                && !line.trim_start().starts_with(['#', '/']);
            depth = if is_head { indent(line) } else { depth };
            is_head
        })
    }

    /// The host of the URL whose password this is, unless it is filled in later.
    fn url_host(&self) -> Option<&'a str> {
        let rest = self.after.strip_prefix('@')?;
        let rest = rest.strip_prefix("tcp(").unwrap_or(rest);
        let mut parts = rest.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c));
        parts.next().filter(|host| !host.is_empty())
    }
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text)
}
