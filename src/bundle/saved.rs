//! An earlier JSON report, read back as the baseline of a scan.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use goosy_protocol::{
    ApiError, Coverage, Entry, Manifest, Mode, RelPath, SavedDecision, State, Summary,
};
use serde::{Deserialize, Serialize};

use super::{RepoConfig, inspect, invalid};

/// The version of the report's form, which later scans may read back.
pub(crate) const JSON_VERSION: u32 = 1;

const MAX_BYTES: u64 = 256 << 20;

/// What a workspace has set for itself, other than in comments.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Configuration {
    /// `.goosy.toml`.
    pub(super) settings: RepoConfig,
    /// The hash of each file of `.goosy/models`.
    pub(super) models: BTreeMap<RelPath, String>,
    /// `.goosy/decisions.toml`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) decisions: Vec<SavedDecision>,
}

impl Configuration {
    pub(super) fn of(settings: RepoConfig, manifest: &Manifest) -> Self {
        let files = manifest.files.iter();
        let models = files.filter(|file| manifest.repo_config && file.path.is_model());
        let models = models.map(|file| (file.path.clone(), file.blake3.clone()));
        Self {
            settings,
            models: models.collect(),
            decisions: Vec::new(),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct SavedReport {
    #[serde(skip)]
    pub(super) name: String,
    mode: Mode,
    pub(super) coverage: Coverage,
    pub(super) configuration: Configuration,
    pub(super) findings: Vec<Entry>,
    pub(super) suppressed: Vec<Entry>,
}

impl SavedReport {
    /// The report at `path`, for a scan in `mode`.
    pub(crate) fn read(path: &Path, mode: Mode) -> Result<Self, ApiError> {
        let read = || {
            let mut bytes = Vec::new();
            let file =
                File::open(path).and_then(|it| it.take(MAX_BYTES + 1).read_to_end(&mut bytes));
            if file.map_err(|error| error.to_string())? as u64 > MAX_BYTES {
                return Err(format!("it is larger than {MAX_BYTES} bytes"));
            }
            Self::parse(&inspect::decode(&bytes), mode)
        };
        let mut report = read().map_err(|why| {
            invalid(format!(
                "cannot use {} as the baseline: {why}. Make one with `goosy-mcp scan --format json --output FILE`",
                path.display()
            ))
        })?;
        report.name = format!(
            "the report {}",
            path.file_name().unwrap_or_default().display()
        );
        Ok(report)
    }

    fn parse(text: &str, mode: Mode) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Head {
            version: u32,
            state: State,
            summary: Option<Summary>,
        }
        // The parser's own words quote the file, which could be any file.
        let at = |error: serde_json::Error| {
            let what = if error.is_data() {
                "a report of goosy-mcp"
            } else {
                "whole JSON"
            };
            format!(
                "it is not {what} (line {}, column {})",
                error.line(),
                error.column()
            )
        };
        let Head {
            version,
            state,
            summary,
        } = serde_json::from_str(text).map_err(at)?;
        if version != JSON_VERSION {
            return Err(format!(
                "it has version {version}, and this goosy-mcp reads version {JSON_VERSION}"
            ));
        }
        if state != State::Completed {
            return Err("the scan that it reports on failed".into());
        }
        if summary.is_some_and(|summary| summary.compared_with.is_some()) {
            return Err(
                "it lists only new findings, since it was made with --diff or --baseline".into(),
            );
        }
        let report: Self = serde_json::from_str(text).map_err(at)?;
        if report.mode != mode {
            return Err(format!(
                "it was made with --mode {}, and this scan is {mode}",
                report.mode
            ));
        }
        Ok(report)
    }
}
