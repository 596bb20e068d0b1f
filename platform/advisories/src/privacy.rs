//! Which packages a project marks as its own, so that their names are told to no public service.

use std::collections::HashSet;

use goosy_protocol::RelPath;
use regex::Regex;

use crate::lockfile::{Entry, Reader, Source, Wanted};
use crate::{Ecosystem, Release};

/// Whether a package's name may be told.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Privacy {
    Public,
    /// Its file names a private index, and does not say for which packages.
    Unknown,
    Private,
}

/// What all of a workspace's files say of that.
pub(crate) struct Marks<'a> {
    keys: HashSet<String>,
    npm_scopes: &'a [String],
    go_patterns: Vec<Regex>,
    maven_groups: Vec<String>,
    /// The files that are installed with a private index.
    indexed: HashSet<&'a RelPath>,
    /// The manifests that add a repository, which only a lockfile would tie to its packages.
    with_repositories: HashSet<&'a RelPath>,
}

impl<'a> Marks<'a> {
    pub(crate) fn of(files: &[Reader<'a>], scopes: &'a [String]) -> Self {
        let patterns = scopes.iter().filter(|it| !it.starts_with('@'));
        let groups = files.iter().flat_map(|it| it.private_groups.clone());
        let adds = regex!(r#""repositories"|tool\.(poetry|pdm)\.source|tool\.uv\.index|index-url"#);
        let adding = files
            .iter()
            .filter(|it| !it.format.is_lockfile() && adds.is_match(it.text));
        Self {
            with_repositories: adding.map(|it| it.path).collect(),
            keys: private_keys(files),
            npm_scopes: scopes,
            go_patterns: patterns.filter_map(|it| go_pattern(it)).collect(),
            maven_groups: groups.collect(),
            indexed: indexed(files),
        }
    }

    /// Of a package that the manifest at `path` gives no exact version.
    pub(crate) fn privacy_of_range(&self, release: &Release, path: &RelPath) -> Privacy {
        match self.privacy(release, path) {
            Privacy::Public if self.with_repositories.contains(path) => Privacy::Unknown,
            privacy => privacy,
        }
    }

    /// Of `release`, as the file at `path` lists it.
    pub(crate) fn privacy(&self, release: &Release, path: &RelPath) -> Privacy {
        let owner = release.name.split(['/', ':']).next().unwrap_or_default();
        let is_in_group = |group: &String| {
            (owner.strip_prefix(group)).is_some_and(|it| it.is_empty() || it.starts_with('.'))
        };
        let is_in_scope = match release.ecosystem {
            Ecosystem::Npm => self.npm_scopes.iter().any(|it| it == owner),
            Ecosystem::Go => self.go_patterns.iter().any(|it| it.is_match(&release.name)),
            Ecosystem::Maven => self.maven_groups.iter().any(is_in_group),
            _ => false,
        };
        if is_in_scope || self.keys.contains(&release.key()) {
            Privacy::Private
        } else if self.indexed.contains(path) {
            Privacy::Unknown
        } else {
            Privacy::Public
        }
    }
}

/// As Go matches `GOPRIVATE`: a glob for the first parts of a module's path.
fn go_pattern(glob: &str) -> Option<Regex> {
    let escaped = regex::escape(glob.trim_end_matches('/'));
    Regex::new(&format!("^{}(/|$)", escaped.replace(r"\*", "[^/]*"))).ok()
}

/// pip's options hold for all that is installed together, whichever file has them.
fn indexed<'a>(files: &[Reader<'a>]) -> HashSet<&'a RelPath> {
    let named = files.iter().filter(|it| it.has_private_index);
    let mut indexed = HashSet::from_iter(named.map(|it| it.path));
    loop {
        let count = indexed.len();
        for file in files {
            for pair in file.includes.iter().map(|it| [file.path, it.path]) {
                if pair.iter().any(|path| indexed.contains(path)) {
                    indexed.extend(pair);
                }
            }
        }
        if indexed.len() == count {
            return indexed;
        }
    }
}

/// The keys of the packages that any file takes from a private place. A registry that serves all
/// of a file's packages is a mirror of the public one.
fn private_keys(files: &[Reader<'_>]) -> HashSet<String> {
    let mut names = HashSet::new();
    for file in files {
        let is_public = |it: &Entry| it.source == Source::Public && it.wanted != Wanted::Local;
        let is_mixed = file.entries.iter().any(is_public);
        let is_private = |it: &&Entry| match it.source {
            Source::Public => false,
            Source::OtherRegistry => is_mixed,
            Source::Private => true,
        };
        let private = file.entries.iter().filter(is_private);
        names.extend(private.map(|it| file.format.ecosystem().key(&it.name)));
    }
    names
}
