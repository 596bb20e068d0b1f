//! A summary's sink entries, and the ways on from them in its evidence.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Export;
use crate::digest::digest;
use crate::domain::{Flags, Hop, NO_STEP, Next, Node, Paths, SinkEntry, Taint};
use crate::flow::ledger::Reach;
use crate::ir::Sym;
use crate::link::FuncId;

impl Export<'_, '_> {
    fn hop(&mut self, hop: Hop) -> Hop {
        let function = self.memory.function.span;
        let [call, site] = [hop.call, hop.site].map(|span| span.relative_to(function));
        Hop {
            step: self.step(hop.step),
            call,
            site,
            ..hop
        }
    }

    /// Takes the data of sources from `reaches`, and leaves that of inputs.
    pub(super) fn add_hits(&mut self, reaches: &mut Vec<Reach>) {
        let mut seen = FxHashSet::default();
        for reach in reaches.extract_if(.., |reach| reach.taint.path().is_none()) {
            if seen.insert(digest(&(
                Taint {
                    id: 0,
                    ..reach.taint
                },
                reach.hop.call,
                &reach.hop.next,
            ))) {
                let hop = self.hop(reach.hop);
                self.evidence.hits.push((reach.taint, hop));
            }
        }
    }

    pub(super) fn sinks(
        &mut self,
        reaches: Vec<Reach>,
        known: &[SinkEntry],
        owner: FuncId,
    ) -> Vec<SinkEntry> {
        let mut entries = Entries {
            all: known.to_vec(),
            aliases: Vec::new(),
        };
        let (mut ids, mut seen) = (
            FxHashSet::from_iter(known.iter().map(SinkEntry::id)),
            FxHashSet::default(),
        );
        let paths = &mut self.memory.inputs.paths;
        let mut hops = Vec::new();
        for reach in reaches {
            let entry = SinkEntry::new(
                paths.shortened_taint(reach.taint, self.limits.path_depth),
                reach.goal,
            );
            if seen.insert(digest(&(entry.id(), reach.hop.call, &reach.hop.next))) {
                hops.push((entry.id(), reach.hop));
            }
            if ids.insert(entry.id()) {
                entries.add(entry, known.len(), paths);
            }
        }
        for depth in (0..self.limits.path_depth).rev() {
            if entries.all.len() > self.limits.sinks.max(known.len()) {
                entries.widen(|it| paths.shortened_taint(it, depth), depth == 0);
            }
        }
        if entries.all.len() > (self.limits.sinks + 4 * self.limits.variables).max(known.len()) {
            entries.widen(|it| paths.in_all_variables(it), true);
        }
        for (entry, hop) in hops {
            let hop = self.hop(hop);
            self.evidence.hops.push((entry, hop));
        }
        for (wide, id) in entries.aliases {
            let next = Next::Entry(Node {
                owner,
                variant: self.evidence.variant,
                id,
            });
            let (call, site) = Default::default();
            self.evidence.hops.push((
                wide,
                Hop {
                    step: NO_STEP,
                    call,
                    site,
                    builds: false,
                    is_shared: false,
                    next,
                },
            ));
        }
        entries
            .all
            .iter()
            .filter_map(|it| it.taint.path())
            .for_each(|path| _ = self.path(path));
        entries.all
    }
}

/// A summary's sink entries as they are widened.
struct Entries {
    all: Vec<SinkEntry>,
    /// Each an entry, and one that it has taken the place of.
    aliases: Vec<(u32, u32)>,
}

impl Entries {
    /// Adds an entry, unless one of the first `known` was widened to cover it.
    fn add(&mut self, entry: SinkEntry, known: usize, paths: &Paths) {
        let covers = |wide: &&SinkEntry| {
            let start = wide
                .taint
                .path()
                .and_then(|it| paths.split(it))
                .filter(|it| it.1 == Sym::WITHIN);
            let is_below =
                |path| start.is_some_and(|it| paths.prefixes(path).any(|own| own == it.0));
            wide.goal == entry.goal
                && wide.taint.has(Flags::WIDENED)
                && (entry.taint.path().is_some_and(is_below)
                    || wide.taint.origin == entry.taint.origin)
                && wide.taint.covers(&entry.taint.with(Flags::WIDENED))
        };
        match self.all[..known].iter().find(covers) {
            Some(wide) => self.aliases.push((wide.id(), entry.id())),
            None => self.all.push(entry),
        }
    }

    /// Changes each entry's taint, and makes one of those that are then equal or, with `joins`, alike.
    fn widen(&mut self, mut change: impl FnMut(Taint) -> Taint, joins: bool) {
        let mut groups = Vec::<(SinkEntry, Vec<u32>)>::new();
        let mut positions = FxHashMap::default();
        for entry in std::mem::take(&mut self.all) {
            let wide = SinkEntry::new(change(entry.taint), entry.goal);
            let form = wide.taint.flags & (Flags::FORM | Flags::EXACT | Flags::DOUBTS);
            let key = if joins {
                digest(&(wide.taint.origin, wide.goal, form))
            } else {
                wide.id().into()
            };
            let at = *positions.entry(key).or_insert(groups.len());
            match groups.get_mut(at) {
                Some((known, members)) => {
                    *known = SinkEntry::new(known.taint.joined(&wide.taint), wide.goal);
                    members.push(entry.id());
                }
                None => groups.push((wide, vec![entry.id()])),
            }
        }
        for (wide, members) in groups {
            self.aliases.extend(
                members
                    .into_iter()
                    .filter(|&id| id != wide.id())
                    .map(|id| (wide.id(), id)),
            );
            self.all.push(wide);
        }
    }
}
