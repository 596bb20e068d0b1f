//! The package registries, and how each spells a name and a version.

use std::fmt;

use crate::Version;

/// A registry whose packages can be checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Ecosystem {
    Npm,
    PyPi,
    Go,
    CratesIo,
    RubyGems,
    Packagist,
    Maven,
}

/// One version of one package, spelled as OSV is asked about it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub ecosystem: Ecosystem,
    pub name: String,
    pub version: String,
}

impl Ecosystem {
    pub const ALL: [Self; 7] = [
        Self::Npm,
        Self::PyPi,
        Self::Go,
        Self::CratesIo,
        Self::RubyGems,
        Self::Packagist,
        Self::Maven,
    ];

    /// Its name in OSV.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::PyPi => "PyPI",
            Self::Go => "Go",
            Self::CratesIo => "crates.io",
            Self::RubyGems => "RubyGems",
            Self::Packagist => "Packagist",
            Self::Maven => "Maven",
        }
    }

    /// A colon and a registry's address may follow the name, as for Drupal's packages.
    pub(crate) fn named(name: &str) -> Option<Self> {
        let name = name.split(':').next()?;
        Self::ALL.into_iter().find(|it| it.as_str() == name)
    }

    /// The same for all spellings that the registry takes for one package.
    pub fn canonical(self, name: &str) -> String {
        match self {
            Self::PyPi => regex!(r"[-_.]+").replace_all(name, "-").to_lowercase(),
            Self::CratesIo => name.replace('_', "-").to_lowercase(),
            Self::Packagist => name.to_lowercase(),
            Self::Npm | Self::Go | Self::RubyGems | Self::Maven => name.to_owned(),
        }
    }

    /// Names a package among those of all registries.
    pub(crate) fn key(self, name: &str) -> String {
        format!("{self} {}", self.canonical(name))
    }
}

impl Release {
    pub fn new(ecosystem: Ecosystem, name: &str, version: &str) -> Self {
        let (name, public) = match ecosystem {
            // A local build, such as `2.1.0+cpu`, has the flaws of its public version.
            Ecosystem::PyPi => (ecosystem.canonical(name), version.split('+').next()),
            Ecosystem::Go => (name.to_owned(), version.strip_prefix('v')),
            _ => (name.to_owned(), None),
        };
        Self {
            ecosystem,
            name,
            version: public.unwrap_or(version).to_owned(),
        }
    }

    /// A package at no version in particular. Only records of malware are looked up for it.
    pub fn any(ecosystem: Ecosystem, name: &str) -> Self {
        Self::new(ecosystem, name, "")
    }

    pub fn is_any(&self) -> bool {
        self.version.is_empty()
    }

    /// Whether `version` is its version, however that is spelled.
    pub fn has_version(&self, version: &str) -> bool {
        let other = Self::new(self.ecosystem, &self.name, version).version;
        Version::new(self.ecosystem, &other) == Version::new(self.ecosystem, &self.version)
    }

    /// One of the [`keys`](crate::Record::keys) of each record about this package.
    pub fn key(&self) -> String {
        self.ecosystem.key(&self.name)
    }
}

impl fmt::Display for Ecosystem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
