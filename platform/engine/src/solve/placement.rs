//! Data whose place in a built text is the flaw, wherever that text goes.

use std::sync::LazyLock;

use regex::Regex;

use super::args::Args;
use super::run::Run;
use super::taint::{Move, Taint};
use super::value::Value;
use crate::link::Site;
use crate::syntax::compiled;

impl Run<'_> {
    /// Reports data that, after this text, says where a refresh leads.
    pub(super) fn check_refresh(&mut self, before: &str, taint: &Taint, site: Site) {
        static REFRESH: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r#"(?i-u)refresh["':\s]+(content=["'])?[0-9\x01]+\s*;\s*url='?$"#)
        });
        if before.ends_with(['=', '\'']) && REFRESH.is_match(before) {
            self.check_placed("<refresh>", taint, site);
        }
    }

    /// Whether this is the request's `Host` header, and the host of an address after this text.
    pub(super) fn names_host(&self, before: &str, taint: &Taint) -> bool {
        let reads = (taint.trail.steps()).filter(|it| matches!(it.step, Move::Source | Move::Part));
        before.ends_with("://")
            && taint.trail.source.claimed
            && reads
                .map(|step| self.program.text(step.site))
                .any(|read| read.to_ascii_lowercase().contains("host"))
    }

    /// Reports such a host in a link that is sent to someone else with a secret in it.
    pub(super) fn check_link(&mut self, text: &str, host: &Taint, site: Site) {
        static RECOVERY: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r"(?i-u)://\x01[!-~\x01]*(reset|recover|forgot|magic)[!-~]*\x01")
        });
        if RECOVERY.is_match(text) {
            self.check_placed("<recovery>", host, site);
        }
    }

    /// Whether this is the page's own address with its host still in place.
    pub(super) fn is_own_address(&self, taint: &Taint) -> bool {
        static KEEPS: LazyLock<Regex> = LazyLock::new(|| {
            compiled(
                r"^(new\s+URL|String)\(|\.(toString\(\)|href|searchParams)$|\.(set|append|delete)\([^()]*\)$",
            )
        });
        taint.trail.source.is_address
            && taint.trail.steps().all(|step| match step.step {
                Move::Part | Move::Through | Move::Guess => {
                    KEEPS.is_match(self.program.text(step.site))
                }
                _ => true,
            })
    }

    fn check_placed(&mut self, intrinsic: &str, taint: &Taint, site: Site) {
        let value = Value::unknown().with_taints([taint.clone()]);
        self.check_intrinsic(intrinsic, &Args::new(site, [value]));
    }
}
