//! How a model writes names and regular expressions.

use std::sync::OnceLock;

use regex::Regex;
use serde::Deserialize;

/// Resolved names with spaces between, in which `{a,b}` stands for each of its parts.
#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Names(pub(crate) Vec<String>);

impl TryFrom<String> for Names {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        const MAX_NAMES: usize = 10_000;
        // A list in braces may go on over several lines.
        let joined = text.split(',').map(str::trim).collect::<Vec<_>>().join(",");
        let mut pending: Vec<String> = joined.split_whitespace().map(str::to_owned).collect();
        let mut names = Vec::new();
        while let Some(name) = pending.pop() {
            let braces = name
                .split_once('{')
                .and_then(|(head, rest)| Some((head, rest.split_once('}')?)));
            match braces {
                Some((head, (options, tail))) => {
                    pending.extend(options.split(',').map(|o| format!("{head}{o}{tail}")))
                }
                None if name.split('.').all(is_segment) => names.push(name),
                None => {
                    return Err(format!(
                        "`{name}` is not a name such as `package.Class().method`"
                    ));
                }
            }
            if names.len() + pending.len() > MAX_NAMES {
                return Err(format!("this stands for more than {MAX_NAMES} names"));
            }
        }
        names.reverse();
        Ok(Self(names))
    }
}

fn is_segment(segment: &str) -> bool {
    let name = segment.trim_end_matches("()");
    !name.is_empty() && !name.contains(['(', ')', '{', '}', ','])
}

/// Programs that have options with which to run a command, or to read or write any file.
pub(crate) const OPTION_PROGRAMS: &str = "git|gh|hg|svn|curl|wget|tar|zip|ssh|scp|sftp|rsync|find|sed|awk|rg|make|npm|pip|docker|podman|kubectl|helm|psql|mysql|sqlite3|nmap|tcpdump|pandoc|yt-dlp|sendmail|gpg";

/// A regular expression, checked on loading and compiled on first use. Common ones have names.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Pattern(String, OnceLock<Option<Regex>>);

impl Pattern {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    fn regex(&self) -> Option<&Regex> {
        self.1.get_or_init(|| Regex::new(&self.0).ok()).as_ref()
    }

    pub(crate) fn is_match(&self, text: &str) -> bool {
        self.regex().is_some_and(|regex| regex.is_match(text))
    }

    /// What its first group matches.
    pub(crate) fn group<'t>(&self, text: &'t str) -> Option<&'t str> {
        Some(self.regex()?.captures(text)?.get(1)?.as_str())
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let options = format!(r"(^|/)({OPTION_PROGRAMS})(\.exe)?$");
        let text = match text.as_str() {
            "#options" => &options,
            "#credential" => r"(?i)(passw(or)?d|passphrase|secret|(api|private|secret)_?key|(access|auth|refresh|session|bearer|jwt)_?token)$",
            "#password" => r"(?i)^(\w*(passw(or)?d|passphrase)|pwd|pass)(_?(new|plain|text|[12]))?$",
            "#personal" => r"(?i)^(ssn|social_?security_?(number|no)|(credit_?)?card_?number|cvv2?|cvc)$",
            "#policy" => r"(?i)^content-security-policy(:|$)",
            "#login" => r"(?i)\b(log(ged)?[ -]?in|sign[ -]?in|authenticat)",
            "#session" => r"(?i)sess|token|auth|jwt",
            "#shell" => r"(^|/)((ba|z|da|k)?sh|cmd(\.exe)?|powershell(\.exe)?|pwsh)$",
            "#interpreter" => r"(^|/)(python[0-9.]*|node|ruby|perl|php|osascript)(\.exe)?$",
            "#inert" => r"(?i)^(application/(json|octet|pdf|zip)|text/(plain|csv|event)|image/(png|jpeg|gif))",
            written => written,
        }
        .to_owned();
        regex_syntax::ast::parse::Parser::new()
            .parse(&text)
            .map_err(|error| error.to_string())?;
        Ok(Self(text, OnceLock::new()))
    }
}
