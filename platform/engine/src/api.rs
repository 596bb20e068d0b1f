//! What goes into an analysis and what comes out. All of it can cross a process boundary.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use goosy_protocol::{
    Confidence, Gap, Mode, RelPath, Route, Rule, Severity, TraceStep, UnmatchedRow,
};
use serde::{Deserialize, Serialize};

/// A file's text, with its secrets masked.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SourceFile {
    pub path: RelPath,
    pub text: Arc<str>,
}

/// How to analyse.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Options {
    pub mode: Mode,
    /// Whether `goosy:ignore` comments and the models in `.goosy/models` count.
    pub repo_config: bool,
    /// Whether to find the rows of those models that match nothing.
    #[serde(default)]
    pub checks_models: bool,
    /// The files that a command starts, which are no examples or tests whatever their names.
    pub started: BTreeSet<RelPath>,
}

/// What the engine is doing, so that a supervisor can tell which file brought it down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event<'a> {
    /// A source file that the engine does not know yet is about to be parsed.
    Started(&'a RelPath),
    Finished(&'a RelPath),
}

/// The result of analysing one program.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Analysis {
    /// By path and position.
    pub flaws: Vec<Flaw>,
    /// The source files that were analysed.
    pub analyzed: Vec<RelPath>,
    /// The file of each function that is a way into the program, such as a route's handler.
    pub entry_points: Vec<RelPath>,
    /// By path and line.
    pub routes: Vec<Route>,
    pub gaps: Vec<Gap>,
    pub warnings: Vec<Warning>,
    /// How many flaws were left out because they are in tests or examples.
    pub in_tests: u32,
    /// Those that the workspace's models define.
    #[serde(default)]
    pub own_rules: Vec<Rule>,
    /// Empty unless [`Options::checks_models`] is set.
    #[serde(default)]
    pub unmatched_rows: Vec<UnmatchedRow>,
    /// The modules that each analysed file imports, as it writes them.
    pub imports: Vec<(RelPath, Vec<Box<str>>)>,
}

/// A finding before it belongs to a project.
///
/// `rule_id`, `path`, `symbol`, `sink_text` and `ordinal` together identify it across edits.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flaw {
    pub rule_id: String,
    pub path: RelPath,
    /// The enclosing function; empty at the top of a file.
    pub symbol: String,
    /// The sink's code, with the differences that formatting makes removed.
    pub sink_text: String,
    /// Tells apart flaws that agree in the four fields above, in source order from 0.
    pub ordinal: u32,
    pub line: u32,
    pub end_line: u32,
    /// In characters, from 1.
    pub column: u32,
    pub end_column: u32,
    pub severity: Severity,
    pub confidence: Confidence,
    /// One sentence about this flaw in particular.
    pub message: String,
    pub trace: Vec<TraceStep>,
    /// The normalised code of each source that reaches the sink, sorted. Two may read the same.
    pub sources: Vec<String>,
    /// Whether a `goosy:ignore` comment or one of the workspace's own models hides it.
    pub suppressed: bool,
    /// Whether it is a model that does.
    pub by_model: bool,
    /// Whether a route that asks for no sign-in leads to it, in a program whose others do ask.
    pub unauthenticated: bool,
    /// Set where the flaw is located at a caller that builds the text for another function's sink.
    pub sink: Option<Sink>,
}

/// The sink that a flaw at a caller reaches. With the flaw's `rule_id`, these fields are the
/// identity that a flaw located at that sink has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sink {
    pub path: RelPath,
    pub symbol: String,
    pub sink_text: String,
    pub ordinal: u32,
}

/// Something odd about a file that did not stop its analysis.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Warning {
    pub path: RelPath,
    pub line: u32,
    pub message: String,
}

/// Tells like flaws apart by their order.
pub(crate) fn number<'f>(flaws: impl IntoIterator<Item = &'f mut Flaw>) {
    let mut counts = BTreeMap::new();
    for flaw in flaws {
        let count = counts
            .entry((&flaw.rule_id, &flaw.path, &flaw.symbol, &flaw.sink_text))
            .or_insert(0);
        flaw.ordinal = *count;
        *count += 1;
    }
}
