//! Files whose purpose makes a value a secret, whatever it is called: Kubernetes Secrets, files
//! that hold nothing but a key, and `.pgpass`.

use std::ops::Range;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;

use crate::files::{Format, Syntax, Traits};
use crate::name::Role;
use crate::pair::judge::judge;
use crate::pattern::Pattern;
use crate::value::{self, Shape};
use crate::{Hit, literal, quote, rule_ids, rules, yaml};

static SECRET: Pattern = Pattern::new(r#"(?mR)kind"?: *["']?Secret["']?,? *$"#);
static ENTRY: Pattern = Pattern::new(r#"(?m)^ +"?([\w.-]+)"?: +"#);
static SEPARATOR: Pattern = Pattern::new(r"(?m)^---");

pub(crate) fn find(text: &str, file: Traits, hits: &mut Vec<Hit>) {
    match file.format {
        Format::Yaml | Format::Json if SECRET.is_match(text.as_bytes()) => {
            let mut start = 0;
            let ends = SEPARATOR.find_iter(text.as_bytes()).map(|it| it.start());
            for end in ends.chain([text.len()]) {
                kubernetes(text, start..end, file, hits);
                start = end;
            }
        }
        Format::Key if value::shape(text.trim()) == Shape::Random => {
            let start = text.len() - text.trim_start().len();
            let rule = if file.sample {
                rule_ids::SAMPLE
            } else {
                rules::SIGNING_KEY
            };
            hits.push(Hit::new(rule, start..text.trim_end().len()));
        }
        Format::Pgpass => {
            let mut end = 0;
            for line in text.split_inclusive('\n') {
                end += line.len();
                let password = line
                    .splitn(5, ':')
                    .nth(4)
                    .filter(|_| !line.starts_with('#'));
                let password = password.unwrap_or_default();
                let start = end - password.len();
                let rule = judge("password", Role::Password, password.trim_end(), false, file);
                hits.extend(rule.map(|it| Hit::new(it, start..start + password.trim_end().len())));
            }
        }
        _ => {}
    }
}

/// Whether the value at `at` is one that only a cluster can decrypt.
pub(crate) fn is_sealed(text: &str, at: usize) -> bool {
    yaml::parents(text, at).next() == Some("encryptedData")
}

/// Masks each value of a Secret, and reports those that are a secret when they are written out.
fn kubernetes(text: &str, document: Range<usize>, file: Traits, hits: &mut Vec<Hit>) {
    let bytes = &text.as_bytes()[document.clone()];
    let entries = SECRET.is_match(bytes).then(|| ENTRY.captures_iter(bytes));
    for groups in entries.into_iter().flatten() {
        let (Some(name), at) = (groups.get(1), document.start + groups.get_match().end()) else {
            continue;
        };
        let name = document.start + name.start()..document.start + name.end();
        let is_encoded = match yaml::parents(text, at).next() {
            Some("data") => true,
            Some("stringData") => false,
            _ => continue,
        };
        let pieces = yaml::scalar_below(text, at).or_else(|| {
            let range = match quote::is_quote(*text.as_bytes().get(at)?) {
                true => literal::inside(text, at, None),
                false => literal::rest_of_line(text, at),
            };
            Some(vec![range?])
        });
        let pieces = pieces.unwrap_or_default();
        let written = String::from_iter(pieces.iter().map(|it| &text[it.clone()]));
        let Some((first, last)) = pieces.first().zip(pieces.last()) else {
            continue;
        };
        if crate::mask::is_masked(&written) || value::is_interpolated(&written) {
            continue;
        }
        let decoded = BASE64_STANDARD.decode(&written).ok().filter(|_| is_encoded);
        let rule = decoded.and_then(|bytes| {
            let value = String::from_utf8_lossy(&bytes);
            let setting = format!("{}={}", &text[name.clone()], value.trim());
            let file = Traits {
                syntax: Syntax::Settings,
                format: Format::Lines,
                ..file
            };
            let rules = crate::detect(&setting, file)
                .into_iter()
                .map(|hit| hit.rule);
            rules.into_iter().find(|rule| *rule != rule_ids::UNREPORTED)
        });
        hits.push(Hit {
            name: Some(name),
            pieces: pieces.clone(),
            ..Hit::new(rule.unwrap_or(rule_ids::UNREPORTED), first.start..last.end)
        });
    }
}
