//! From where a source's data sets out, down the calls, to each sink that it reaches.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Solved;
use super::record::Runs;
use super::trace::{Leg, Tracer, Trail};
use crate::domain::{Flags, Next, Node, Taint};
use crate::ir::Span;
use crate::link::{FuncId, Program, Site};
use crate::models::Sink;

/// A source's data at a sink.
pub(crate) struct Flow<'a> {
    pub(crate) taint: Taint,
    pub(crate) sink: &'a Sink,
    pub(crate) place: Place,
    /// The call that hands on the built text, where the sink's own function only passes it along.
    pub(crate) builder: Option<Place>,
    tracer: &'a Tracer<'a>,
    legs: &'a [Leg<'a>],
}

/// A call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// The part of it to point at.
    pub(crate) site: Site,
    pub(crate) call: Site,
    pub(crate) function: FuncId,
}

impl Flow<'_> {
    pub(crate) fn trail(&self) -> Trail {
        self.tracer.trail(&self.taint, self.legs)
    }
}

impl Leg<'_> {
    fn place(self, program: &Program<'_>) -> Place {
        let function = self.evidence.function;
        let site = |span: Span| Site {
            file: program.home(function),
            span: span.within(program.function(function).span),
        };
        Place {
            site: site(self.hop.site),
            call: site(self.hop.call),
            function,
        }
    }
}

impl Solved<'_> {
    /// Visits each flow. `wanted` says how many calls down some data is to be followed, if at all.
    pub(crate) fn flows(
        &self,
        wanted: impl Fn(&Taint) -> Option<usize>,
        mut visit: impl FnMut(Flow<'_>),
    ) {
        let (program, mut ways) = (self.program, Ways::new(&self.runs));
        let tracer = Tracer::new(program, &self.runs, &self.shared.trails);
        for (taint, first) in hits(program, &self.runs, false) {
            let Some(calls) = wanted(taint) else {
                continue;
            };
            ways.each(first, calls, |legs| {
                let [before @ .., last] = legs else { return };
                let Next::Sink(call) = last.hop.next else {
                    return;
                };
                let builder = before
                    .iter()
                    .rfind(|leg| leg.hop.builds)
                    .filter(|_| !last.hop.builds);
                visit(Flow {
                    taint: *taint,
                    sink: &program.models.rows(call.name).sinks[call.row as usize],
                    place: last.place(program),
                    builder: builder
                        .filter(|leg| leg.hop.call.end != 0)
                        .map(|leg| leg.place(program)),
                    tracer: &tracer,
                    legs,
                });
            });
        }
    }
}

/// Where data sets out for shared state, or else for sinks.
pub(super) fn hits<'a>(
    program: &'a Program<'_>,
    runs: &'a Runs,
    is_shared: bool,
) -> impl Iterator<Item = (&'a Taint, Leg<'a>)> {
    let outcomes = program
        .functions()
        .flat_map(|id| runs.results(id))
        .filter(move |it| it.has_hits[usize::from(is_shared)]);
    outcomes.flat_map(move |outcome| {
        let evidence = outcome.evidence.iter().flat_map(|it| it.get());
        let all = evidence.flat_map(|evidence| {
            evidence
                .hits
                .iter()
                .map(move |(taint, hop)| (taint, Leg { evidence, hop }))
        });
        all.filter(move |(taint, leg)| {
            leg.hop.is_shared == is_shared && (!outcome.is_late || taint.has(Flags::LATE))
        })
    })
}

/// The shortest ways from sink entries to their ends.
pub(super) struct Ways<'a> {
    runs: &'a Runs,
    /// For an entry and a number of calls: the legs that were gone, each with the one before.
    trees: FxHashMap<(Node, usize), Vec<(Leg<'a>, usize)>>,
}

impl<'a> Ways<'a> {
    const START: usize = usize::MAX;

    pub(super) fn new(runs: &'a Runs) -> Self {
        Self {
            runs,
            trees: FxHashMap::default(),
        }
    }

    /// Visits one way from `first` to each end and builder, with at most so many calls.
    pub(super) fn each(&mut self, first: Leg<'a>, calls: usize, mut visit: impl FnMut(&[Leg<'a>])) {
        let Next::Entry(entry) = first.hop.next else {
            return visit(&[first]);
        };
        let tree = match self.trees.entry((entry, calls)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Self::search(self.runs, entry, calls)),
        };
        let mut legs = Vec::new();
        for end in (0..tree.len()).filter(|&at| !matches!(tree[at].0.hop.next, Next::Entry(_))) {
            legs.clear();
            legs.extend(
                std::iter::successors(tree.get(end), |(_, before)| tree.get(*before))
                    .map(|it| it.0),
            );
            legs.push(first);
            legs.reverse();
            visit(&legs);
        }
    }

    fn search(runs: &'a Runs, start: Node, calls: usize) -> Vec<(Leg<'a>, usize)> {
        let (mut tree, mut seen) = (Vec::new(), FxHashSet::from_iter([(start, None)]));
        let mut pending = std::collections::VecDeque::from([(start, None, Self::START, 0)]);
        while let Some((entry, builder, before, depth)) = pending.pop_front() {
            let found = runs
                .evidence(entry)
                .map(|it| (it, it.hops_of(entry.id)))
                .find(|it| !it.1.is_empty());
            for (evidence, (_, hop)) in found
                .into_iter()
                .flat_map(|(evidence, hops)| hops.iter().map(move |it| (evidence, it)))
            {
                if let Next::Entry(next) = hop.next {
                    let builder = if hop.builds && !hop.is_shared {
                        Some((evidence.function, hop.call))
                    } else {
                        builder
                    };
                    let depth = depth + usize::from(hop.call.end != 0);
                    if depth > calls || !seen.insert((next, builder)) {
                        continue;
                    }
                    pending.push_back((next, builder, tree.len(), depth));
                }
                tree.push((Leg { evidence, hop }, before));
            }
        }
        tree
    }
}
