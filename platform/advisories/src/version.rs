//! Each ecosystem's order of versions.
//!
//! Advisories name versions that their registries would refuse, so any text is a version. All but
//! PEP 440 become a list of ranked parts, which makes each order total by construction.

use std::cmp::Ordering;

use crate::Ecosystem;

/// Comparable with versions of the same ecosystem.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(Form);

/// PyPI's versions from before PEP 440 come before all others.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    Parts(Parts),
    Pep440(pep440_rs::Version),
}

/// The shorter of two lists goes on with [`END`].
#[derive(Debug, Clone)]
struct Parts(Vec<Part>);

/// A rank, and within it a number's length and digits, or a word.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Part(i8, usize, String);

/// What ranks below this makes a pre-release.
static END: Part = Part(0, 0, String::new());

impl Version {
    pub(crate) fn new(ecosystem: Ecosystem, text: &str) -> Self {
        let text = text.trim();
        Self(Form::Parts(Parts(match ecosystem {
            Ecosystem::Npm | Ecosystem::Go | Ecosystem::CratesIo => semantic(text),
            Ecosystem::RubyGems => gem(text),
            Ecosystem::Packagist => composer(text),
            Ecosystem::Maven => maven(text),
            Ecosystem::PyPi => match text.parse() {
                Ok(version) => return Self(Form::Pep440(version)),
                Err(_) => setuptools(text),
            },
        })))
    }
}

/// Semantic Versioning 2, with any count of numbers.
fn semantic(text: &str) -> Vec<Part> {
    let text = text.trim_start_matches(['v', '=']);
    let text = text.split('+').next().unwrap_or(text);
    let core_end = text.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (core, pre) = text.split_at(core_end.unwrap_or(text.len()));
    let mut parts = Vec::from_iter(core.split('.').filter_map(|it| number(3, it)));
    trim_zeros(&mut parts);
    if !pre.is_empty() {
        parts.push(word(-1, ""));
        let labels = pre.strip_prefix('-').unwrap_or(pre).split('.');
        parts.extend(labels.map(|it| number(1, it).unwrap_or_else(|| word(2, it))));
    }
    parts
}

/// `Gem::Version`: a word makes a pre-release, and a missing part is a zero.
fn gem(text: &str) -> Vec<Part> {
    let mut parts = Vec::new();
    let mut is_release = true;
    for run in runs(&text.replace('-', ".pre.")) {
        let part = number(0, run).unwrap_or_else(|| word(-1, run));
        if part.0 < 0 && std::mem::take(&mut is_release) {
            trim_zeros(&mut parts);
        }
        parts.push(part);
    }
    parts
}

/// PHP's `version_compare`, after Composer has padded the numbers: to it, `1.0` is `1.0.0`.
fn composer(text: &str) -> Vec<Part> {
    let text = text.to_lowercase();
    let rank = |word: &str| match word.as_bytes() {
        [b'a', ..] => -3,
        [b'b', ..] => -2,
        [b'r', b'c', ..] => -1,
        [b'p', ..] => 2,
        _ => -4,
    };
    let runs = runs(text.strip_prefix('v').unwrap_or(&text));
    let mut runs = runs.filter(|run| *run != "stable").peekable();
    let numbers = std::iter::from_fn(|| number(3, runs.next_if(|run| is_number(run))?));
    let mut parts = Vec::from_iter(numbers);
    trim_zeros(&mut parts);
    parts.extend(runs.map(|run| number(1, run).unwrap_or_else(|| word(rank(run), ""))));
    parts
}

/// The order of Maven's POM reference: qualifier < `-`number < `.`number.
fn maven(text: &str) -> Vec<Part> {
    // An empty part is a zero.
    let text = regex!("([.-])([.-])")
        .replace_all(text, "${1}0${2}")
        .to_lowercase();
    let mut parts = Vec::new();
    let tokens = regex!(r"([.-]?)([0-9]+|[^0-9.-]+)");
    for token in tokens.captures_iter(&text) {
        let (_, [separator, value]) = token.extract();
        let whole = token.get_match();
        let before_digit = text[whole.end()..].starts_with(|c: char| c.is_ascii_digit());
        let is_dotted = separator == "." || whole.start() == 0;
        let part = number(if is_dotted { 4 } else { 3 }, value).unwrap_or_else(|| {
            match (value, before_digit) {
                ("alpha", _) | ("a", true) => word(-5, ""),
                ("beta", _) | ("b", true) => word(-4, ""),
                ("milestone", _) | ("m", true) => word(-3, ""),
                ("rc" | "cr", _) => word(-2, ""),
                ("snapshot", _) => word(-1, ""),
                ("ga" | "final" | "release", _) => END.clone(),
                ("sp", _) => word(1, ""),
                _ => word(2, value),
            }
        });
        if part.0 != 4 {
            trim_zeros(&mut parts);
        }
        parts.push(part);
    }
    trim_zeros(&mut parts);
    parts
}

/// The order that setuptools had before PEP 440: words by the alphabet, with a release as `final`.
fn setuptools(text: &str) -> Vec<Part> {
    let text = format!("{}.final", text.to_lowercase());
    let mut parts = Vec::new();
    for token in regex!(r"[0-9]+|[a-z]+|-|[^0-9a-z.-]+").find_iter(&text) {
        if let Some(number) = number(2, token.as_str()) {
            parts.push(number);
            continue;
        }
        let label = match token.as_str() {
            "pre" | "preview" | "rc" => "c",
            "dev" => "@",
            "-" => "final-",
            other => other,
        };
        while label < "final" && parts.pop_if(|last: &mut Part| last.2 == "final-").is_some() {}
        trim_zeros(&mut parts);
        parts.push(word(1, label));
    }
    parts
}

/// The runs of digits and of letters.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    regex!("[0-9]+|[A-Za-z]+")
        .find_iter(text)
        .map(|run| run.as_str())
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn number(rank: i8, text: &str) -> Option<Part> {
    let digits = text.trim_start_matches('0');
    is_number(text).then(|| Part(rank, digits.len(), digits.to_owned()))
}

fn word(rank: i8, text: &str) -> Part {
    Part(rank, usize::MAX, text.to_owned())
}

fn trim_zeros(parts: &mut Vec<Part>) {
    while parts.pop_if(|last| last.1 == 0).is_some() {}
}

impl Ord for Parts {
    fn cmp(&self, other: &Self) -> Ordering {
        let length = self.0.len().max(other.0.len());
        let [ours, theirs] = [self, other].map(|it| it.0.iter().chain([&END].into_iter().cycle()));
        ours.take(length).cmp(theirs.take(length))
    }
}

impl PartialOrd for Parts {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Parts {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Parts {}

#[cfg(test)]
mod tests {
    use super::*;

    /// `ladder` rises at each space, and stays level at each `=`.
    #[track_caller]
    fn check(ecosystem: Ecosystem, ladder: &str) {
        let rungs = ladder.split_whitespace().enumerate();
        let versions = rungs.flat_map(|(rung, texts)| texts.split('=').map(move |it| (rung, it)));
        for (rung, text) in versions.clone() {
            for (other_rung, other) in versions.clone() {
                let order = Version::new(ecosystem, text).cmp(&Version::new(ecosystem, other));
                assert_eq!(order, rung.cmp(&other_rung), "{text} and {other}");
            }
        }
    }

    #[test]
    fn each_ecosystem_has_its_own_order() {
        check(
            Ecosystem::Npm,
            "0.0.0-0 0.0.0-20210101000000-abc 0=0.0.0 0.9.0 0.10.0 1.0.0-2 1.0.0-10 1.0.0-RC \
             1.0.0-alpha 1.0.0-alpha.0 1.0.0-alpha.beta 1=1.0.0=v1.0.0=1.0.0+incompatible 1.0.1 \
             99999999999999999999999.0.0",
        );
        check(
            Ecosystem::PyPi,
            "0.9-old 2013x 0.1 1.0.dev1 1.0a1=1.0-alpha.1 1.0rc1=1.0c1 1.0=1.0.0 1.0+local \
             1.0.post1=1.0-1 1.10 2024.1 1!0.1",
        );
        check(
            Ecosystem::RubyGems,
            "1.0.a=1.a 1.0.b1=1.0.b.1 1.0.b10 1.0-1=1.0.pre.1 1.0.rc1 1=1.0.0 1.0.0.1 1.2 1.10",
        );
        check(
            Ecosystem::Packagist,
            "1.0-dev 1.0-alpha1=1.0.0a1 1.0-beta 1.0-beta2 1.0-RC1=1.0rc1 1.0=v1.0.0=1.0-stable \
             1.0.0-p1=1.0-patch1 1.0.0-p10 1.0.0.1 1.0.1",
        );
        check(
            Ecosystem::Maven,
            "1-alpha-1=1.0a1 1-b2 1.0.0.M1 1.0.RC1=1-cr1 1-SNAPSHOT 1=1.0.0=1.0.Final=1.RELEASE \
             1-sp1 1-android 1-jre 1-1 1.0.0.1 1.0.1 1.9 1.10",
        );
    }
}
