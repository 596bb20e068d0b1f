//! The languages, and the few ways in which they differ once lowered.

use serde::{Deserialize, Serialize};

use crate::ir::Sym;

/// A family of files that share lowering, module resolution and models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Language {
    Python,
    /// With TypeScript and JSX.
    JavaScript,
    Java,
    Go,
    Php,
    Ruby,
    /// Templates that embed none of the others.
    Template,
}

impl Language {
    pub(crate) fn constructor(self) -> Sym {
        Sym::of(match self {
            Self::Python => "__init__",
            Self::Php => "__construct",
            Self::Ruby => "initialize",
            Self::JavaScript | Self::Java | Self::Go | Self::Template => "constructor",
        })
    }

    /// Whether a value declared as a number is surely one.
    pub(crate) fn enforces_types(self) -> bool {
        matches!(self, Self::Java | Self::Go | Self::Php)
    }

    /// Whether files see each other's names through namespaces, not by importing a file.
    pub(crate) fn has_namespaces(self) -> bool {
        matches!(self, Self::Java | Self::Go | Self::Php | Self::Ruby)
    }

    /// Whether a field can have the name of a method without hiding it.
    pub(crate) fn keeps_methods_apart(self) -> bool {
        matches!(self, Self::Java | Self::Php | Self::Ruby)
    }

    /// Whether `+` joins lists, `%` formats, `*` repeats and `/` joins paths.
    pub(crate) fn overloads_arithmetic(self) -> bool {
        matches!(self, Self::Python | Self::Ruby)
    }
}
