//! Private keys in PEM, OpenSSH, PGP and PuTTY form, bare or spread over string literals.
//!
//! Only the runs of Base64 are masked, so the quotes and operators between them survive.

use std::ops::Range;

use crate::files::Traits;
use crate::pattern::Pattern;
use crate::{Hit, rule_ids, rules, value};

static HEADER: Pattern =
    Pattern::new(r"-----BEGIN [A-Z0-9 ]{0,24}PRIVATE KEY(?: BLOCK)?-----|Private-Lines: \d");

/// Room for `Proc-Type`, `DEK-Info` and `Comment` lines before the body.
const FIRST_GAP: usize = 240;
/// Room for indentation, quotes and operators between two lines of the body.
const GAP: usize = 80;
/// No tool wraps a body narrower than this.
const FULL_LINE: usize = 40;

pub(crate) fn find(text: &str, file: Traits, hits: &mut Vec<Hit>) {
    let mut from = 0;
    while let Some(header) = HEADER.find_at(text.as_bytes(), from) {
        let pieces = body(text.as_bytes(), header.end());
        from = pieces.last().map_or(header.end(), |last| last.end);
        if !pieces.is_empty() {
            let rule = if file.sample {
                rule_ids::SAMPLE
            } else {
                rules::PRIVATE_KEY
            };
            hits.push(Hit {
                pieces,
                ..Hit::new(rule, header.start()..from)
            });
        }
    }
}

fn body(bytes: &[u8], start: usize) -> Vec<Range<usize>> {
    let mut lines = Vec::new();
    let mut tail = Vec::new();
    let mut at = start;
    let mut limit = start + FIRST_GAP;
    while at < limit.min(bytes.len()) {
        let rest = &bytes[at..];
        if rest.starts_with(b"-----END") || rest.starts_with(b"Private-MAC") {
            lines.append(&mut tail);
            break;
        }
        if rest.starts_with(b"-----BEGIN") {
            break;
        }
        let run = &rest[..base64_length(rest)];
        let range = at..at + run.len();
        if run.len() >= FULL_LINE && value::has_both_cases(run) {
            limit = range.end + GAP;
            lines.push(range);
            tail.clear();
        } else if !lines.is_empty() && is_last_line(run, &bytes[range.end..]) {
            tail.push(range);
        }
        at += if rest[0] == b'\\' {
            run.len().max(2)
        } else {
            run.len().max(1)
        };
    }
    lines
}

/// Tells the short last line of a body, or PGP's checksum, from a variable between two literals.
fn is_last_line(run: &[u8], after: &[u8]) -> bool {
    let ends = after
        .first()
        .is_some_and(|byte| b"\r\n\\\"'`-".contains(byte))
        || after.starts_with(b" -----END");
    run.len() >= 2 && run.iter().any(u8::is_ascii_alphanumeric) && (run.ends_with(b"=") || ends)
}

fn base64_length(bytes: &[u8]) -> usize {
    let mut length = 0;
    loop {
        match bytes[length..] {
            // Some JSON writers escape the slash.
            [b'\\', b'/', ..] => length += 2,
            [byte, ..] if byte.is_ascii_alphanumeric() || b"+/=".contains(&byte) => length += 1,
            _ => return length,
        }
    }
}
