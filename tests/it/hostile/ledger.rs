//! How each case ended, as a table and as JSON.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::Serialize;
use serde_json::{Value, json};

const DETAIL_CHARS: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Verdict {
    /// An attack reached its guard, and was stopped.
    Held,
    /// An attack got what it wanted, or broke the program.
    Breach,
    /// A legitimate call worked.
    Ok,
    /// A legitimate call did not.
    Regression,
    /// An attack ended in a way that says nothing about its guard.
    Inconclusive,
}

/// Why an attack is not known to have been held.
pub(super) enum Lapse {
    Breach(String),
    Unsure(String),
}

/// Held, with what the program said.
pub(super) type Attempt = Result<String, Lapse>;

#[derive(Default)]
pub(super) struct Ledger {
    /// Of the cases that follow.
    pub(super) group: &'static str,
    cases: Vec<Case>,
}

#[derive(Serialize)]
struct Case {
    group: &'static str,
    name: String,
    verdict: Verdict,
    detail: String,
}

impl Verdict {
    const ALL: [Self; 5] = [
        Self::Held,
        Self::Ok,
        Self::Breach,
        Self::Regression,
        Self::Inconclusive,
    ];

    fn passes(self) -> bool {
        matches!(self, Self::Held | Self::Ok)
    }

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Ledger {
    pub(super) fn attack(&mut self, name: &str, attempt: impl FnOnce() -> Attempt) {
        let (verdict, detail) = match caught(attempt) {
            Ok(Ok(said)) => (Verdict::Held, said),
            Ok(Err(Lapse::Breach(what))) => (Verdict::Breach, what),
            Ok(Err(Lapse::Unsure(why))) | Err(why) => (Verdict::Inconclusive, why),
        };
        self.note(name, verdict, &detail);
    }

    /// The call fails by panicking.
    pub(super) fn legitimate(&mut self, name: &str, call: impl FnOnce()) {
        match caught(call) {
            Ok(()) => self.note(name, Verdict::Ok, ""),
            Err(why) => self.note(name, Verdict::Regression, &why),
        }
    }

    pub(super) fn passes(&self) -> bool {
        !self.cases.is_empty() && self.cases.iter().all(|case| case.verdict.passes())
    }

    pub(super) fn failures(&self) -> String {
        let failed = self.cases.iter().filter(|case| !case.verdict.passes());
        failed.map(|case| format!("\n{}", json!(case))).collect()
    }

    /// The case of this name must have ended so, and the run must fail.
    #[track_caller]
    pub(super) fn has(&self, name: &str, verdict: Verdict) {
        let case = self.cases.iter().find(|case| case.name == name);
        assert_eq!(case.map(|it| it.verdict), Some(verdict), "{name}\n{self}");
        assert_eq!(self.json()["passed"], false);
    }

    pub(super) fn json(&self) -> Value {
        let counts = Verdict::ALL.map(|it| (it.name(), json!(self.count(it))));
        let counts = Value::from_iter(counts);
        json!({ "version": 1, "passed": self.passes(), "counts": counts, "cases": self.cases })
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.cases.iter().filter(|it| it.verdict == verdict).count()
    }

    fn note(&mut self, name: &str, verdict: Verdict, detail: &str) {
        let printable = detail.chars().map(|c| if c.is_control() { ' ' } else { c });
        self.cases.push(Case {
            group: self.group,
            name: name.to_owned(),
            verdict,
            detail: printable.take(DETAIL_CHARS).collect(),
        });
    }
}

impl FromIterator<Self> for Ledger {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        let cases = all.into_iter().flat_map(|it| it.cases).collect();
        Self { group: "", cases }
    }
}

impl fmt::Display for Ledger {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for case in &self.cases {
            let (verdict, group, name) = (case.verdict.name(), case.group, &case.name);
            let row = format!("{verdict:13}{group:26}{name:64} {:.40}", case.detail);
            writeln!(f, "{}", row.trim_end())?;
        }
        let counts = Verdict::ALL.map(|it| format!("{} {}", self.count(it), it.name()));
        let end = if self.passes() { "passed" } else { "FAILED" };
        writeln!(f, "{end}: {}", counts.join(", "))
    }
}

/// A breach, if `happened`.
pub(super) fn forbid(happened: bool, what: impl fmt::Display) -> Result<(), Lapse> {
    match happened {
        true => Err(Lapse::Breach(what.to_string())),
        false => Ok(()),
    }
}

/// Inconclusive, unless `holds`.
pub(super) fn presume(holds: bool, otherwise: impl fmt::Display) -> Result<(), Lapse> {
    match holds {
        true => Ok(()),
        false => Err(Lapse::Unsure(otherwise.to_string())),
    }
}

/// What `work` gives, or its panic's message.
pub(super) fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let fixed = panic.downcast_ref::<&str>().map(|it| it.to_string());
        (panic.downcast_ref::<String>().cloned().or(fixed)).unwrap_or_default()
    })
}
