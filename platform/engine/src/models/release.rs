//! Which releases of its libraries a project uses, as its manifests and lockfiles say.

use std::sync::LazyLock;

use goosy_protocol::RelPath;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::SourceFile;
use crate::syntax::compiled;

/// A package and a version, as `rails 6.1`. After a `!` may follow, with commas between, the
/// phrases by which code turns that release's default off again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Release {
    package: String,
    version: Vec<u32>,
    undone_by: Option<String>,
}

impl TryFrom<String> for Release {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (head, undone_by) = text
            .split_once(" !")
            .map_or((&*text, None), |it| (it.0, Some(it.1)));
        let parts = head
            .split_once(' ')
            .map(|(package, version)| (package, numbers(version)));
        let (package, version) = parts.filter(|it| !it.1.is_empty()).ok_or_else(|| {
            format!("`{text}` is not a package and a version, such as `rails 6.1`")
        })?;
        Ok(Self {
            package: package.to_owned(),
            version,
            undone_by: undone_by.map(str::to_owned),
        })
    }
}

/// Whether the file may say which versions a project uses.
pub(crate) fn states_versions(path: &RelPath) -> bool {
    const NAMES: &[&str] = &[
        "Gemfile.lock",
        "package.json",
        "pom.xml",
        "poetry.lock",
        "pyproject.toml",
        "uv.lock",
    ];
    let name = path.file_name();
    NAMES.contains(&name) || (name.starts_with("requirements") && name.ends_with(".txt"))
}

impl Release {
    /// The releases that a model's rows name, read without parsing it.
    pub(super) fn named_in(model: &str) -> impl Iterator<Item = Self> {
        let values = ["since = \"", "until = \""]
            .into_iter()
            .flat_map(|key| model.split(key).skip(1));
        values.filter_map(|rest| rest.split('"').next()?.to_owned().try_into().ok())
    }

    /// Whether the project states the package's version, and never an earlier one than this.
    pub(super) fn is_used(&self, files: &[&SourceFile]) -> bool {
        let stating = files
            .iter()
            .filter(|it| states_versions(&it.path) || it.path.file_name() == "Gemfile");
        let least = stating.flat_map(|it| self.stated_in(&it.text)).min();
        // An application cannot load the defaults of a later Rails than it has.
        let defaults = files
            .iter()
            .filter(|it| self.package == "rails" && it.path.file_name() == "application.rb");
        let least = least.or(defaults
            .filter_map(|it| {
                it.text
                    .split_once("config.load_defaults ")?
                    .1
                    .split_whitespace()
                    .next()
                    .map(numbers)
            })
            .min());
        least.is_some_and(|it| it >= self.version)
            && !self
                .undone_by
                .iter()
                .flat_map(|it| it.split(','))
                .any(|words| files.iter().any(|it| it.text.contains(words)))
    }

    /// The versions, or the least of the ranges, that follow the package's name.
    fn stated_in(&self, text: &str) -> Vec<Vec<u32>> {
        static VERSION: LazyLock<Regex> = LazyLock::new(|| {
            compiled(
                r#"(?-u)^(?:["'][:,]? *["']|"\s+version = "|</artifactId>\s*<version>| \(| *= *")? *(?:==|>=|~=|~>|[\^~])? *(\d+(?:\.\d+)*)"#,
            )
        });
        // In Bundler's lockfile, a deeper line is only what another gem asks for.
        let is_name = |before: &str| {
            before
                .chars()
                .next_back()
                .is_none_or(|c| c.is_whitespace() || "\"'>".contains(c))
                && !before.ends_with("\n      ")
        };
        let places = text
            .match_indices(&self.package)
            .filter(|it| is_name(&text[..it.0]));
        let version = |(at, name): (usize, &str)| {
            let rest = &text[at + name.len()..];
            let found = VERSION
                .captures(rest)
                .filter(|_| !rest.starts_with(|c: char| c.is_ascii_digit()))?;
            Some(numbers(&found[1]))
        };
        places.filter_map(version).collect()
    }
}

/// Without zeros at the end, so that `5` and `5.0` are equal.
fn numbers(version: &str) -> Vec<u32> {
    let mut numbers: Vec<_> = version.split('.').map_while(|it| it.parse().ok()).collect();
    while numbers.pop_if(|it| *it == 0).is_some() {}
    numbers
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_used(release: &str, files: &[(&str, &str)]) -> bool {
        let file = |&(path, text): &(&str, &str)| SourceFile {
            path: RelPath::new(path).expect("the path is relative"),
            text: text.into(),
        };
        let files = Vec::from_iter(files.iter().map(file));
        let release = Release::try_from(release.to_owned()).expect("it names a release");
        release.is_used(&Vec::from_iter(&files))
    }

    #[test]
    fn each_kind_of_file_gives_a_version() {
        for (path, text) in [
            ("package.json", r#"{"dependencies": {"kit": "^2.6.0"}}"#),
            ("Gemfile", "gem 'kit', '~> 2.6'"),
            (
                "Gemfile.lock",
                "    kit (2.6.1)\n    other (1.0)\n      kit (>= 1.0)\n",
            ),
            (
                "requirements-prod.txt",
                "kit==2.6.0\nkit2==1.0\nmy-kit==1.0",
            ),
            ("pyproject.toml", r#"dependencies = ["kit>=2.6"]"#),
            ("pyproject.toml", r#"kit = "^2.6""#),
            ("uv.lock", "name = \"kit\"\nversion = \"2.6.0\""),
            (
                "pom.xml",
                "<artifactId>kit</artifactId>\n  <version>2.6</version>",
            ),
        ] {
            assert!(is_used("kit 2.6", &[(path, text)]), "{text}");
            assert!(!is_used("kit 2.10", &[(path, text)]), "{text}");
        }
    }

    #[test]
    fn a_release_is_not_used_if_its_version_is_unknown_or_mixed_or_its_default_is_undone() {
        let new = ("a/package.json", r#""kit": "5.1.0""#);
        assert!(!is_used("kit 5", &[("package.json", r#""kit": "*""#)]));
        assert!(!is_used(
            "kit 5",
            &[new, ("b/package.json", r#""kit": "4.9.0""#)]
        ));
        assert!(is_used("kit 5 !old way", &[new]));
        assert!(!is_used(
            "kit 5 !old way",
            &[new, ("a.js", "set('old way')")]
        ));
    }
}
