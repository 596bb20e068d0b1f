//! Which packages a workspace installs, and which OSV advisories hold for them.
//!
//! A [`Selection`] picks the files to read, and [`Inventory::read`] turns them into [`Package`]s.
//! Given the [`Record`]s that affect a [`Release`], [`vulnerabilities`] merges their aliases, and
//! an [`Upgrade`] says how to move on. Nothing here touches a disk or a network.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

/// A pattern that is compiled once.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*REGEX
    }};
}

mod ecosystem;
mod files;
mod imports;
mod inventory;
mod lockfile;
mod popular;
mod privacy;
mod rating;
mod record;
mod syntax;
mod upgrade;
mod version;
mod vulnerability;

pub use ecosystem::{Ecosystem, Release};
pub use files::{Selection, is_dependency_file};
pub use imports::Imports;
pub use inventory::{Inventory, Package};
pub use popular::popular_lookalike;
pub use privacy::Privacy;
pub use record::{Record, canonical_id, tells_of_malware};
pub use upgrade::{Upgrade, next_candidate};
use version::Version;
pub use vulnerability::{Vulnerability, describe, vulnerabilities};
