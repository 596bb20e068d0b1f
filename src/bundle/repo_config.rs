//! `.goosy.toml`. It comes with the scanned repository, so it can narrow a scan and nothing else.

use cap_std::fs::Dir;
use goosy_protocol::{ApiError, FailOn, RelPath};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::listing::Listing;
use super::settings_file::SettingsFile;

const FILE: SettingsFile = SettingsFile {
    path: ".goosy.toml",
    max_bytes: 256 << 10,
};
const VERSION: u32 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct RepoConfig {
    #[serde(skip_serializing, rename = "version")]
    _version: Option<Version>,
    exclude: Excludes,
    pub(crate) disabled_rules: Vec<String>,
    pub(crate) fail_on: Option<FailOn>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "u32")]
pub(super) struct Version;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Vec<Pattern>", into = "Vec<Pattern>")]
struct Excludes {
    patterns: Vec<Pattern>,
    matcher: Option<Gitignore>,
}

/// A line of a `.gitignore`. Each is checked alone, so that a mistake has a line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
struct Pattern(String);

impl RepoConfig {
    /// The configuration at the workspace's root; empty where there is none.
    pub(super) fn on_disk(root: &Dir) -> Result<Self, ApiError> {
        FILE.parse(FILE.on_disk(root)?.as_deref())
    }

    /// The configuration among the files of a commit, or of the index.
    pub(super) fn listed(listing: &Listing, root: &Dir) -> Result<Self, ApiError> {
        FILE.parse(FILE.listed(listing, root)?.as_deref())
    }

    pub(super) fn excludes(&self, path: &str, is_folder: bool) -> bool {
        let matcher = self.exclude.matcher.as_ref();
        matcher.is_some_and(|matcher| matcher.matched(path, is_folder).is_ignore())
    }

    /// Whether the file at `path`, or a folder around it, is excluded.
    pub(super) fn hides(&self, path: &RelPath) -> bool {
        let path = path.as_str();
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.any(|folder| self.excludes(folder, true)) || self.excludes(path, false)
    }

    /// Whether a `!` pattern claims a folder that looks vendored or built as the project's own.
    pub(super) fn includes(&self, folder: &str) -> bool {
        let matcher = self.exclude.matcher.as_ref();
        matcher.is_some_and(|matcher| matcher.matched(folder, true).is_whitelist())
    }

    /// Each step from `old` to this that may let a finding pass, as the end of a sentence.
    pub(super) fn changes_since<'a>(&'a self, old: &'a Self) -> impl Iterator<Item = String> + 'a {
        let (now, then) = (&self.exclude.patterns, &old.exclude.patterns);
        let added = now
            .iter()
            .filter(|it| !it.0.starts_with('!') && !then.contains(it));
        let dropped = then
            .iter()
            .filter(|it| it.0.starts_with('!') && !now.contains(it));
        let rules = self
            .disabled_rules
            .iter()
            .filter(|it| !old.disabled_rules.contains(it));
        let gate = self.fail_on.unwrap_or_default();
        let gate =
            (gate != old.fail_on.unwrap_or_default()).then(|| format!("sets fail_on to {gate}"));
        (added.map(|it| format!("adds the exclude {:?}", it.0)))
            .chain(dropped.map(|it| format!("drops the pattern {:?}", it.0)))
            .chain(rules.map(|rule| format!("disables the rule {rule:?}")))
            .chain(gate)
    }
}

impl TryFrom<u32> for Version {
    type Error = String;

    fn try_from(version: u32) -> Result<Self, String> {
        match version {
            VERSION => Ok(Self),
            _ => Err(format!(
                "it has version {version}, and this goosy-mcp reads version {VERSION}"
            )),
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        // As an escape it would be valid, and match nothing.
        if text
            .split('\\')
            .skip(1)
            .any(|rest| rest.starts_with(char::is_alphanumeric))
        {
            return Err(format!("{text} has a backslash; part folders with /"));
        }
        let pattern = Self(text);
        Excludes::try_from(vec![pattern.clone()]).map_err(|error| error.to_string())?;
        Ok(pattern)
    }
}

impl TryFrom<Vec<Pattern>> for Excludes {
    type Error = ignore::Error;

    fn try_from(patterns: Vec<Pattern>) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(".");
        for Pattern(text) in &patterns {
            // `./docs` would match nothing in a .gitignore, but its meaning is plain.
            let line = text.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, line.unwrap_or(text))?;
        }
        Ok(Self {
            matcher: Some(builder.build()?),
            patterns,
        })
    }
}

impl From<Excludes> for Vec<Pattern> {
    fn from(excludes: Excludes) -> Self {
        excludes.patterns
    }
}
