//! What each function can come to, through the calls that linking saw. Tracing spends its steps
//! by it.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::run::Facts;
use crate::link::{FuncId, Program};
use crate::models::Classes;

const NEAR_CALLS: usize = 2;
/// The steps of a function that is taken for an accessor, a constructor or a validator.
const SMALL: u32 = 120;
/// The steps of a function that would take a caller's whole allowance.
const HUGE: u32 = 1000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Reach {
    /// The classes of the sinks that it or a callee gives something other than a constant.
    pub(super) harms: Classes,
    /// Those of them that are at most [`NEAR_CALLS`] down.
    pub(super) near: Classes,
    /// Whether it, or a callee that near, reads a source.
    pub(super) reads: bool,
    /// Whether its own body takes more than [`SMALL`] steps.
    pub(super) is_large: bool,
    pub(super) is_huge: bool,
}

/// By function.
pub(super) fn reaches(program: &Program<'_>, linked: &[(FuncId, &Facts)]) -> Vec<Reach> {
    let mut reaches = vec![Reach::default(); program.id_count()];
    let mut edges = Vec::new();
    for &(id, facts) in linked {
        reaches[id.0 as usize] = Reach {
            harms: facts.harms,
            near: facts.harms,
            reads: facts.saw_source,
            is_large: facts.steps > SMALL,
            is_huge: facts.steps > HUGE,
        };
        edges.extend(
            facts
                .calls
                .iter()
                .chain(&facts.makes)
                .map(|&callee| (callee, id)),
        );
    }
    for _ in 0..NEAR_CALLS {
        let before = reaches.clone();
        for (callee, caller) in &edges {
            let (callee, reach) = (before[callee.0 as usize], &mut reaches[caller.0 as usize]);
            (reach.near, reach.reads) = (reach.near | callee.near, reach.reads || callee.reads);
        }
    }
    let callers = Callers::new(edges);
    let harmful = linked.iter().filter(|(_, facts)| !facts.harms.is_empty());
    let mut pending: Vec<_> = harmful.map(|&(id, _)| id).collect();
    while let Some(callee) = pending.pop() {
        let harms = reaches[callee.0 as usize].harms;
        for caller in callers.of(callee) {
            let reach = &mut reaches[caller.0 as usize];
            if !(harms - reach.harms).is_empty() {
                reach.harms = reach.harms | harms;
                pending.push(caller);
            }
        }
    }
    reaches
}

/// The named functions that nothing calls and that run an unknown statement, themselves or a few
/// calls down.
pub(super) fn uncalled(program: &Program<'_>, linked: &[(FuncId, &Facts)]) -> FxHashSet<FuncId> {
    let mut edges = Vec::new();
    for &(id, facts) in linked {
        edges.extend(facts.calls.iter().map(|&callee| (callee, id)));
    }
    let callers = Callers::new(edges);
    let running = linked.iter().filter(|(_, facts)| facts.runs_unknown);
    let mut level: FxHashSet<_> = running.map(|&(id, _)| id).collect();
    let mut uncalled = FxHashSet::default();
    for _ in 0..=NEAR_CALLS {
        for id in std::mem::take(&mut level) {
            level.extend(callers.of(id));
            if callers.of(id).next().is_none() && !program.function(id).name.is_empty() {
                uncalled.insert(id);
            }
        }
    }
    uncalled
}

/// Pairs of a callee and a caller, sorted by the first.
struct Callers(Vec<(FuncId, FuncId)>);

impl Callers {
    fn new(mut edges: Vec<(FuncId, FuncId)>) -> Self {
        edges.sort_unstable_by_key(|&(callee, _)| callee);
        Self(edges)
    }

    fn of(&self, callee: FuncId) -> impl Iterator<Item = FuncId> {
        let rest = &self.0[self.0.partition_point(|edge| edge.0 < callee)..];
        (rest.iter()).map_while(move |&(other, caller)| (other == callee).then_some(caller))
    }
}
