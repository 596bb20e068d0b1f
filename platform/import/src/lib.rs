//! Reads other scanners' reports: SARIF 2.1 and Semgrep's JSON.
//!
//! A [`Report`] has results as their scanner wrote them, with its paths and its quotations of
//! code. [`Report::place`] finds their files in a [`Site`], and keeps only what may leave the
//! machine. The client does that for `--import`, and the platform for its own run of Semgrep.
//!
//! Scanners keep to the formats loosely, so a field that is odd counts as absent.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

mod paths;
mod place;
mod sarif;
mod semgrep;

use goosy_protocol::{Confidence, Severity};
pub use place::Site;
use serde_json::Value;

/// The most bytes in a report.
pub const MAX_BYTES: u64 = 64 << 20;
/// The most results in a scan.
pub const MAX_RESULTS: usize = 20_000;

/// Ends the gap of a report whose scanner looked at nothing.
pub const NO_FILE: &str = "it scanned no file";

/// One file's results.
#[derive(Debug, Clone, Default)]
pub struct Report {
    /// Those that ran to their end.
    tools: Vec<String>,
    /// The files that the only scanner looked at whole, where it lists them.
    scanned: Option<Vec<String>>,
    results: Vec<Raw>,
    /// What a scanner says went wrong: its name, and its words.
    failures: Vec<(String, String)>,
    /// Results that their scanner's own comments or baseline hide.
    suppressed: usize,
}

#[derive(Debug, Clone)]
struct Raw {
    tool: String,
    rule_id: String,
    message: String,
    severity: Severity,
    confidence: Confidence,
    cwe: Vec<u32>,
    span: Span,
    /// From the source to the sink, each with its note.
    trace: Vec<(Span, String)>,
    /// The code, where the report quotes it.
    quoted: Option<String>,
}

/// A place, by the scanner's path. A number that it does not give is 0.
#[derive(Debug, Clone, Default)]
struct Span {
    path: String,
    line: u32,
    end_line: u32,
    column: u32,
    end_column: u32,
}

impl Report {
    /// Reads a whole report, or says what is wrong with it.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        Self::of(&json(bytes)?)
    }

    /// Reads one result, alone or in a report that has no other.
    pub fn parse_one(text: &str) -> Result<Self, String> {
        let value = json(text.as_bytes())?;
        let mut report = Self::default();
        if value["check_id"].is_string() {
            report.results.push(semgrep::result(&value));
        } else if value["locations"].is_array() {
            report
                .results
                .push(sarif::Run::new(&Value::Null).result(&value));
        } else {
            report = Self::of(&value)?;
        }
        match report.results.len() {
            1 => Ok(report),
            count => Err(format!(
                "it has {count} results; give one, or use `goosy-mcp scan --import`"
            )),
        }
    }

    fn of(value: &Value) -> Result<Self, String> {
        let report = match (value["runs"].as_array(), value["results"].as_array()) {
            (Some(_), _) if !text(&value["version"]).starts_with("2.1") => {
                return Err("it is SARIF of another version than 2.1".to_owned());
            }
            (Some(runs), _) if runs.is_empty() => {
                return Err("it has no run of any scanner".to_owned());
            }
            (Some(runs), _) => sarif::report(runs),
            (None, Some(results)) if semgrep::wrote(value, results) => semgrep::report(value),
            _ => {
                return Err("it is neither SARIF nor Semgrep's JSON; have the scanner write SARIF, as `bandit -f sarif` does".to_owned());
            }
        };
        match report.results.len() {
            count if count > MAX_RESULTS => Err(format!(
                "it has {count} results, and the limit is {MAX_RESULTS}"
            )),
            _ => Ok(report),
        }
    }
}

/// The parser's own words may quote the file, and with it a secret.
fn json(bytes: &[u8]) -> Result<Value, String> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("it is larger than {MAX_BYTES} bytes"));
    }
    serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|error| {
        format!(
            "it is not whole JSON (line {}, column {})",
            error.line(),
            error.column()
        )
    })
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A whole number, however it is spelled.
fn number(value: &Value) -> u32 {
    let number = value.as_f64().or_else(|| text(value).parse().ok());
    number.map_or(0, |number| number as u32)
}

/// The CWE ids in a text or a list of texts, such as `CWE-89: …` or `external/cwe/cwe-089`.
fn cwe_in(value: &Value) -> Vec<u32> {
    let texts = list(value)
        .iter()
        .chain([value])
        .map(|it| text(it).to_ascii_lowercase());
    let ids = |text: String| {
        let digits = text
            .split("cwe-")
            .skip(1)
            .map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
        Vec::from_iter(digits.filter_map(|digits| digits?.parse::<u32>().ok()))
    };
    texts.flat_map(ids).collect()
}

/// A word for a severity, in any scanner's scale.
fn severity(word: &Value) -> Option<Severity> {
    match &*text(word).to_ascii_lowercase() {
        "error" => Some(Severity::High),
        "warning" => Some(Severity::Medium),
        "note" | "info" => Some(Severity::Low),
        "none" | "inventory" | "experiment" => Some(Severity::Info),
        word => word.parse().ok(),
    }
}

fn confidence(word: &str) -> Option<Confidence> {
    word.to_ascii_lowercase()
        .trim_start_matches("very-")
        .parse()
        .ok()
}

/// Semgrep puts the path of its rules' file, and so often a user's name, before a rule's name.
fn rule_name<'a>(tool: &str, id: &'a str) -> &'a str {
    let name = id
        .rsplit('.')
        .next()
        .filter(|_| matches!(tool, "semgrep" | "opengrep"));
    name.unwrap_or(id)
}
