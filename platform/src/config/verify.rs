//! What an operator says about running proofs of concept.

use std::path::{Path, PathBuf};
use std::time::Duration;

use goosy_protocol::{ApiError, ErrorCode};
use goosy_verify::{MAX_TIME, Runner};

/// A platform that has these runs proofs of concept.
#[derive(Debug, Clone)]
pub struct VerifySettings(Runner);

impl VerifySettings {
    /// `variable` gives the value of one that is set and not blank.
    pub fn read(variable: &dyn Fn(&str) -> Option<String>) -> Result<Self, ApiError> {
        let path = |name| std::path::absolute(variable(name)?).ok();
        let most = MAX_TIME.as_secs();
        let seconds = variable("GOOSY_VERIFY_SECONDS").map_or(Some(most), |it| it.parse().ok());
        let seconds = seconds
            .filter(|it| (1..=most).contains(it))
            .ok_or_else(|| {
                let message =
                    format!("GOOSY_VERIFY_SECONDS must be a whole number from 1 to {most}");
                ApiError::new(ErrorCode::InvalidArgument, message)
            })?;
        let homes = |home: PathBuf| [home.join(".config"), home.join(".local/share"), home];
        Ok(Self(Runner {
            python: path("GOOSY_VERIFY_PYTHON"),
            node: path("GOOSY_VERIFY_NODE"),
            node_modules: path("GOOSY_VERIFY_NODE_MODULES"),
            time: Duration::from_secs(seconds),
            private: std::env::home_dir().into_iter().flat_map(homes).collect(),
        }))
    }

    pub(crate) fn runner(&self, data_dir: &Path) -> Runner {
        let mut runner = self.0.clone();
        runner.private.push(data_dir.to_owned());
        runner
    }
}
