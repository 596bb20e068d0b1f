//! What the platform and an engine process say to each other: one JSON value to a line.
//!
//! The platform sends [`Order::Analyze`]. The engine answers [`Reply::Need`], gets an
//! [`Order::Texts`] with those texts after it, reports on each source file that it has to parse, and ends with [`Reply::Done`].

use std::path::PathBuf;

use goosy_engine::{Analysis, Options, Proposal};
use goosy_protocol::{Edit, Finding, RelPath};
use serde::{Deserialize, Serialize};

/// Both ends are one executable, unless that was replaced while the platform ran.
pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What a pipe holds, on Linux.
pub(super) const PIPE_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Order {
    Analyze(Box<Request>),
    /// The hash and length of each text. Their bytes follow the line as they are.
    Texts(Vec<(String, usize)>),
}

#[derive(Serialize, Deserialize)]
pub(super) struct Request {
    pub(super) version: String,
    pub(crate) team_id: i64,
    pub(crate) project_id: i64,
    /// Where to keep what it knows of the project, if anywhere.
    pub(super) cache: Option<PathBuf>,
    pub(super) memory_bytes: u64,
    pub(super) options: Options,
    /// Each path with its hash.
    pub(crate) files: Vec<(RelPath, String)>,
    pub(super) fix: Option<FixOrder>,
}

/// A finding to fix, and the text that stands for its file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FixOrder {
    pub(crate) finding: Finding,
    pub(crate) text: String,
    /// A model's, to be checked in place of a built-in rewrite.
    pub(crate) edits: Option<Vec<Edit>>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Outcome {
    pub(super) analysis: Analysis,
    /// The answer to a [`FixOrder`].
    pub(super) proposal: Option<Proposal>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Reply {
    /// The hashes whose texts the engine does not have from an earlier scan.
    Need(Vec<String>),
    Started(RelPath),
    Finished(RelPath),
    Done(Box<Outcome>),
}

pub(super) fn line(message: &impl Serialize) -> serde_json::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
