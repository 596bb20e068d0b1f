//! Reading one environment variable as a path, a number or a word.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use goosy_protocol::{ApiError, ErrorCode};

use crate::system::System;

/// Environment variables. An empty one counts as unset, which is how CI passes a missing secret.
pub(super) struct Variables<'a>(pub(super) &'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    pub(super) fn path(&self, name: &str) -> Option<PathBuf> {
        let value = (self.0)(name).filter(|value| !value.is_empty())?;
        let path = System::CURRENT.host_path(value);
        // A host's JSON configuration passes through no shell that would expand `~`.
        match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => Some(home.join(rest)),
            _ => Some(path),
        }
    }

    pub(super) fn location(
        &self,
        name: &str,
        default: fn() -> Option<PathBuf>,
    ) -> Result<PathBuf, ApiError> {
        let path = self
            .path(name)
            .or_else(default)
            .ok_or_else(|| invalid(name, "it is unset and there is no home directory; set it"))?;
        std::path::absolute(path).map_err(|error| invalid(name, &error.to_string()))
    }

    pub(super) fn text(&self, name: &str) -> Result<Option<String>, ApiError> {
        let value = (self.0)(name).unwrap_or_default();
        let text = value.to_str().ok_or_else(|| invalid(name, "not UTF-8"))?;
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    pub(super) fn count(&self, name: &str, default: u64) -> Result<u64, ApiError> {
        let Some(text) = self.text(name)? else {
            return Ok(default);
        };
        text.parse().ok().filter(|&count| count > 0).ok_or_else(|| {
            let why = format!("{text:?} is not a whole number above 0, such as {default}");
            invalid(name, &why)
        })
    }

    pub(super) fn seconds(&self, name: &str, default: Duration) -> Result<Duration, ApiError> {
        const DAY: u64 = 24 * 3600;
        match self.count(name, default.as_secs())? {
            seconds @ ..=DAY => Ok(Duration::from_secs(seconds)),
            _ => Err(invalid(name, &format!("the most is {DAY}"))),
        }
    }

    pub(super) fn choice<T: Copy>(
        &self,
        name: &str,
        default: T,
        all: &[(&str, T)],
    ) -> Result<T, ApiError> {
        let Some(text) = self.text(name)? else {
            return Ok(default);
        };
        let found = all
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(&text));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let words: Vec<_> = all.iter().map(|&(word, _)| word).collect();
            invalid(
                name,
                &format!("{text:?} is not one of: {}", words.join(", ")),
            )
        })
    }
}

pub(super) fn invalid(name: &str, why: &str) -> ApiError {
    ApiError::new(ErrorCode::InvalidArgument, format!("{name}: {why}"))
}
