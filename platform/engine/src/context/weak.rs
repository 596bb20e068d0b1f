//! Checks that stop less than they seem to, so that a finding can say why its check fails.

use serde::{Deserialize, Serialize};

use crate::class::Classes;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Weakness {
    Unanchored,
    HostPrefix,
    HostSuffix,
    HostWithin,
    NoHost,
    Slash,
    FolderPrefix,
    Unresolved,
    Resolved,
    DotsOnly,
    StrippedOnce,
}

impl Weakness {
    /// Of a test for whether data holds this text.
    pub(crate) fn of_substring(text: &str) -> Option<Self> {
        let is_domain = text.split('.').filter(|it| !it.is_empty()).count() > 1
            && text
                .bytes()
                .all(|it| it.is_ascii_alphanumeric() || b".-:/".contains(&it));
        match text {
            ".." | "../" => Some(Self::DotsOnly),
            _ => is_domain.then_some(Self::HostWithin),
        }
    }

    /// The classes that such a check is meant for.
    pub(crate) fn classes(self) -> Classes {
        match self {
            Self::Unanchored => Classes::ALL,
            Self::HostPrefix | Self::HostSuffix | Self::HostWithin => Classes::HOST,
            Self::NoHost | Self::Slash => Classes::REDIRECT,
            Self::FolderPrefix
            | Self::Unresolved
            | Self::Resolved
            | Self::DotsOnly
            | Self::StrippedOnce => Classes::PATH,
        }
    }

    pub(crate) fn why(self) -> &'static str {
        match self {
            Self::Unanchored => {
                "its pattern is not anchored at both ends, so any text may stand beside a match"
            }
            Self::HostPrefix => {
                "its prefix does not end the host, which may go on as `.evil.example` or `@evil.example`"
            }
            Self::HostSuffix => {
                "its suffix has no leading dot, so another domain may end the same way"
            }
            Self::HostWithin => "the name may stand anywhere in an address on another host",
            Self::NoHost => {
                "a parser finds no host in `///evil.example` or `/\\evil.example`, but a browser does"
            }
            Self::Slash => "`//evil.example` starts with a slash too",
            Self::FolderPrefix => {
                "its prefix has no closing separator, so a folder beside it whose name starts alike passes"
            }
            Self::Unresolved => "`..` in the path has not been resolved before it",
            Self::Resolved => "joining the path has already resolved its `..`",
            Self::DotsOnly => "an absolute path needs no `..`",
            Self::StrippedOnce => "taking `../` out of `....//` leaves `../`",
        }
    }
}
