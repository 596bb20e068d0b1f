//! Rebuilds the steps of a flow from the evidence of the functions on its way.

use crate::domain::{Flags, Taint};
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::record::Runs;
use crate::domain::{Evidence, Hop, Move, NO_STEP, Node, Origin, TRACE_STEPS};
use crate::link::{FuncId, Program, Site};

/// The way that some data has come.
#[derive(Clone)]
pub(crate) struct Trail {
    pub(crate) source: Origin,
    steps: Arc<[Step]>,
    /// Whether the data is a request's whole map.
    is_whole: bool,
    /// The last of its stores in shared state.
    store: Option<Store>,
}

#[derive(Clone, Copy)]
pub(crate) struct Step {
    pub(crate) kind: Move,
    pub(crate) site: Site,
    pub(crate) function: FuncId,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Store {
    /// How many steps lead up to it.
    steps: usize,
    is_whole: bool,
}

/// How the data in shared state came there.
pub(super) type SharedTrails = FxHashMap<Node, Trail>;

impl Trail {
    /// From the source on.
    pub(crate) fn steps(&self) -> std::slice::Iter<'_, Step> {
        self.steps.iter()
    }

    /// The functions that it goes through, each once.
    pub(crate) fn functions(&self) -> BTreeSet<FuncId> {
        self.steps().map(|it| it.function).collect()
    }

    /// The functions after it was read from a request that was kept whole, if it was.
    pub(crate) fn since_kept(&self) -> Option<BTreeSet<FuncId>> {
        let store = self.store.filter(|it| it.is_whole)?;
        Some(
            self.steps[store.steps..]
                .iter()
                .map(|it| it.function)
                .collect(),
        )
    }

    /// Where it was last left in shared state, unless it was a whole request then.
    pub(crate) fn stored_at(&self) -> Option<Site> {
        let store = self.store.filter(|it| !it.is_whole)?;
        self.steps[..store.steps].last().map(|it| it.site)
    }

    /// Where the source is read.
    pub(crate) fn origin(&self) -> Site {
        self.steps[0].site
    }
}

pub(super) struct Tracer<'a> {
    program: &'a Program<'a>,
    runs: &'a Runs,
    shared: &'a SharedTrails,
}

impl<'a> Tracer<'a> {
    pub(super) fn new(program: &'a Program<'a>, runs: &'a Runs, shared: &'a SharedTrails) -> Self {
        Self {
            program,
            runs,
            shared,
        }
    }

    pub(super) fn trail(&self, taint: &Taint, legs: &[Leg<'_>]) -> Trail {
        let (mut steps, mut store) = (Vec::new(), None);
        for leg in legs {
            store = store.max(self.add(leg.evidence, leg.hop.step, &mut Vec::new(), &mut steps));
        }
        if steps.is_empty() {
            steps.push(Step {
                kind: Move::Source,
                site: self.program.site_of(legs[0].evidence.function),
                function: legs[0].evidence.function,
            });
        }
        Trail {
            source: taint.origin,
            steps: steps.into(),
            is_whole: taint.has(Flags::WHOLE),
            store,
        }
    }

    /// Adds the steps up to `last`, with those that they take in callees. `open` has the callees'
    /// taints that this is within. Gives the last store in shared state among them.
    fn add(
        &self,
        evidence: &Evidence,
        last: u32,
        open: &mut Vec<Node>,
        steps: &mut Vec<Step>,
    ) -> Option<Store> {
        let mut store = None;
        let own = std::iter::successors(evidence.steps.get(last as usize), |it| {
            evidence.steps.get(it.2 as usize)
        });
        let (file, function) = (
            self.program.home(evidence.function),
            self.program.function(evidence.function),
        );
        for &(kind, span, before) in Vec::from_iter(own).into_iter().rev() {
            let site = Site {
                file,
                span: span.within(function.span),
            };
            let Move::Via(node) = kind else {
                steps.push(Step {
                    kind,
                    site,
                    function: evidence.function,
                });
                continue;
            };
            // Data that starts in the callee needs its steps there, for its source.
            let starts = before == NO_STEP && steps.is_empty();
            if !starts && site.span.end > 0 {
                steps.push(Step {
                    kind: Move::Call,
                    site,
                    function: evidence.function,
                });
            }
            if node.owner == FuncId::NONE {
                let shared = self.shared.get(&node);
                steps.extend(shared.into_iter().flat_map(Trail::steps));
                store = store.max(shared.map(|it| Store {
                    steps: steps.len(),
                    is_whole: it.is_whole,
                }));
            } else if (starts || steps.len() + open.len() < TRACE_STEPS) && !open.contains(&node) {
                // The earliest evidence cannot lead round a recursive group for ever.
                let found = self
                    .runs
                    .evidence(node)
                    .filter_map(|it| Some((it, it.trail(node.id)?)));
                if let Some((evidence, last)) = found.last() {
                    open.push(node);
                    store = store.max(self.add(evidence, last, open, steps));
                    open.pop();
                }
            }
        }
        store
    }
}

/// One function's part of a flow.
#[derive(Clone, Copy)]
pub(super) struct Leg<'a> {
    pub(super) evidence: &'a Evidence,
    pub(super) hop: &'a Hop,
}
