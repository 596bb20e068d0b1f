//! One reader for each kind of file. A reader knows its format, and nothing of advisories.
//!
//! They read the formats themselves, since the ecosystems' crates do not say where an entry stands.

mod bun;
mod bundler;
mod cargo;
mod composer;
mod conda;
mod go;
mod gradle;
mod maven;
mod npm;
mod package_json;
mod pipenv;
mod pnpm;
mod poetry;
mod pylock;
mod pyproject;
mod repository;
mod requirements;
mod setuptools;
mod uv;
mod yarn;

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use goosy_protocol::RelPath;

use crate::files::{Format, folder, resolve};

pub(crate) type Texts<'a> = BTreeMap<&'a RelPath, &'a str>;
/// An error leaves the rest of the file unread.
type Outcome = Result<(), String>;

/// A package as one file lists it.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) name: String,
    pub(crate) wanted: Wanted,
    pub(crate) source: Source,
    pub(crate) line: u32,
    pub(crate) direct: Option<bool>,
    pub(crate) development: Option<bool>,
    /// The file and bytes of the version, where a person may simply write another.
    pub(crate) pin: Option<(RelPath, Range<usize>)>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wanted {
    Exact(String),
    /// A range, branch or address, as it is written.
    Open(String),
    /// The workspace's own code.
    Local,
}

/// Where a package is installed from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Source {
    Public,
    /// A mirror, or a private one.
    OtherRegistry,
    /// A repository, a file, or an index that is named for this package.
    Private,
}

impl Source {
    /// By a registry's address. An empty one is the ecosystem's default.
    fn of_registry(address: &str) -> Self {
        let public = regex!(
            r"^$|[/.](pypi\.org|pypi\.python\.org|rubygems\.org|index\.crates\.io)(/|$)|/rust-lang/crates\.io-index"
        );
        if public.is_match(address) {
            Self::Public
        } else {
            Self::OtherRegistry
        }
    }

    /// By the place that npm or its like resolved a package to. Their lockfiles often mix mirrors,
    /// so a registry says nothing.
    fn of_npm(place: &str) -> Self {
        let own =
            regex!(r"^(git[+:@]|github:|gitlab:|bitbucket:|ssh:|file:)|\.git(#|$)|//codeload\.");
        if own.is_match(place) {
            Self::Private
        } else {
            Self::Public
        }
    }
}

/// One file, and what has been read from it.
pub(crate) struct Reader<'a> {
    pub(crate) path: &'a RelPath,
    pub(crate) format: Format,
    pub(crate) text: &'a str,
    texts: &'a Texts<'a>,
    line_starts: Vec<usize>,
    pub(crate) entries: Vec<Entry>,
    /// Each makes the file a gap.
    pub(crate) problems: Vec<String>,
    /// The other folders whose manifests this lockfile stands for.
    pub(crate) members: Vec<RelPath>,
    pub(crate) includes: Vec<Include<'a>>,
    /// Whether it gives pip an index that is not public.
    pub(crate) has_private_index: bool,
    /// The groups of Maven that it takes from a private repository, with those below them.
    pub(crate) private_groups: Vec<String>,
}

pub(crate) struct Include<'a> {
    pub(crate) path: &'a RelPath,
    /// It gives versions, and installs nothing.
    pub(crate) constrains: bool,
}

/// Which entries need which, by index.
#[derive(Default)]
struct Graph {
    needs: Vec<Vec<usize>>,
    /// What the project itself asks for, and whether only for development.
    roots: Vec<(usize, bool)>,
}

impl<'a> Reader<'a> {
    pub(crate) fn read(path: &'a RelPath, format: Format, texts: &'a Texts<'a>) -> Self {
        let text = texts.get(path).copied().unwrap_or_default();
        let breaks = text.match_indices('\n').map(|(at, _)| at + 1);
        let mut reader = Self {
            path,
            format,
            text,
            texts,
            line_starts: [0].into_iter().chain(breaks).collect(),
            entries: Vec::new(),
            problems: Vec::new(),
            members: Vec::new(),
            includes: Vec::new(),
            has_private_index: false,
            private_groups: Vec::new(),
        };
        let read = match format {
            Format::NpmShrinkwrap | Format::NpmLock => npm::read,
            Format::Pnpm => pnpm::read,
            Format::Yarn => yarn::read,
            Format::PackageJson => package_json::read,
            Format::Uv => uv::read,
            Format::Poetry => poetry::read,
            Format::Pipenv => pipenv::read,
            Format::Pyproject => pyproject::read,
            Format::Script => pyproject::read_script,
            Format::Requirements | Format::RequirementsLock => requirements::read,
            Format::RequirementsIn => requirements::read,
            Format::Constraints => requirements::read_constraints,
            Format::GoMod => go::read_mod,
            Format::GoSum => go::read_sum,
            Format::Cargo => cargo::read,
            Format::Bundler => bundler::read,
            Format::Composer => composer::read,
            Format::Gradle => gradle::read,
            Format::Pom => maven::read,
            Format::Bun => bun::read,
            Format::Pdm | Format::Pylock => pylock::read,
            Format::SetupCfg => setuptools::read_cfg,
            Format::SetupPy => setuptools::read_py,
            Format::Conda => conda::read,
            Format::GradleCatalog => gradle::read_catalog,
            Format::GradleBuild => gradle::read_build,
            Format::Pipfile => pipenv::read_manifest,
            Format::CargoToml => cargo::read_manifest,
            Format::Gemfile => bundler::read_manifest,
            Format::Gemspec => bundler::read_gemspec,
            Format::ComposerJson => composer::read_manifest,
        };
        // Only these two are left empty on purpose. Any other is what a failed write leaves.
        let needs_content = format.is_lockfile() && !matches!(format, Format::GoSum | Format::Yarn);
        if needs_content && text.trim().is_empty() {
            reader.problems.push("it is empty".to_owned());
        } else if let Err(why) = read(&mut reader) {
            reader.problems.push(why);
        }
        reader.refuse_invalid_names();
        reader
    }

    /// No advisory would match a name that no registry allows, and it would pass for safe.
    fn refuse_invalid_names(&mut self) {
        let is_invalid = |entry: &mut Entry| {
            let is_plain = entry.name.bytes().all(|byte| byte.is_ascii_graphic());
            matches!(entry.wanted, Wanted::Exact(_)) && (entry.name.is_empty() || !is_plain)
        };
        for Entry { line, .. } in self.entries.extract_if(.., is_invalid) {
            (self.problems).push(format!("line {line} has no valid name of a package"));
        }
    }

    /// The text of a line, without its ending.
    pub(crate) fn line(&self, line: u32) -> &'a str {
        let start = self.line_starts.get((line as usize).wrapping_sub(1));
        let rest = &self.text[start.copied().unwrap_or_default()..];
        // A file on one line has many entries, and each is not worth a walk along all of it.
        let rest = &rest[..rest.floor_char_boundary(1000)];
        rest.lines().next().unwrap_or_default()
    }

    fn add(&mut self, name: &str, wanted: Wanted, line: u32) -> &mut Entry {
        self.entries.push_mut(Entry {
            name: name.to_owned(),
            wanted,
            source: Source::Public,
            line,
            direct: None,
            development: None,
            pin: None,
        })
    }

    /// Adds a package that a person has listed.
    fn add_direct(
        &mut self,
        name: &str,
        wanted: Wanted,
        at: usize,
        development: bool,
    ) -> &mut Entry {
        let entry = self.add(name, wanted, self.line_at(at));
        (entry.direct, entry.development) = (Some(true), Some(development));
        entry
    }

    /// Where `part`, which is a slice of this file's text, starts.
    fn offset(&self, part: &str) -> usize {
        part.as_ptr().addr() - self.text.as_ptr().addr()
    }

    fn line_at(&self, offset: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= offset) as u32
    }

    fn line_of(&self, part: &str) -> u32 {
        self.line_at(self.offset(part))
    }

    /// The lines that are not blank, whatever ends them.
    fn lines(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let lines = self.text.split(['\n', '\r']).map(str::trim_end);
        lines.filter(|line| !line.is_empty())
    }

    /// The version as the last entry's pin, if it stands in `bytes` as it is.
    fn pin_within(&mut self, bytes: Range<usize>) {
        if let Some(entry) = self.entries.last_mut()
            && let Wanted::Exact(version) = &entry.wanted
            && let Some(at) = self.text[bytes.clone()].rfind(version.as_str())
        {
            let start = bytes.start + at;
            entry.pin = Some((self.path.clone(), start..start + version.len()));
        }
    }

    fn stray(&mut self, line: &str) {
        self.problems
            .push(format!("line {} is not valid", self.line_of(line)));
    }

    fn beside(&self, relative: &str) -> Option<(&'a RelPath, &'a str)> {
        let path = resolve(folder(self.path), relative)?;
        self.texts
            .get_key_value(&path)
            .map(|(path, text)| (*path, *text))
    }

    fn member(&mut self, relative: &str) {
        self.members.extend(resolve(folder(self.path), relative));
    }

    /// Says of each entry whether it is direct, and whether only development leads to it.
    fn follow(&mut self, graph: &Graph) {
        if graph.roots.is_empty() {
            return;
        }
        for entry in &mut self.entries {
            entry.direct = Some(false);
        }
        for development in [false, true] {
            let roots = graph.roots.iter().filter(|root| root.1 == development);
            let mut pending = Vec::from_iter(roots.map(|root| root.0));
            for root in &pending {
                self.entries[*root].direct = Some(true);
            }
            while let Some(index) = pending.pop() {
                if self.entries[index].development.is_none() {
                    self.entries[index].development = Some(development);
                    pending.extend(graph.needs.get(index).into_iter().flatten());
                }
            }
        }
    }
}

fn newer(version: impl Display) -> String {
    format!("its format, {version}, is newer than this goosy knows; upgrade goosy")
}
