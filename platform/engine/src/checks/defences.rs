//! The project's defences that lie beside a flow and not on it: those that stop it, and those that
//! only seem to.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Hit;
use crate::context::Weakness;
use crate::flow::Facts;
use crate::ir::Span;
use crate::link::{FuncId, Program, Site};
use crate::rules::RuleId;
use crate::solve::Solved;

/// How many calls away from a flow a defence may be.
const CALLS: usize = 3;

pub(super) struct Defences<'a> {
    program: &'a Program<'a>,
    solved: &'a Solved<'a>,
    /// The functions that apply a rule's remedy, and the classes that have one which does.
    remedies: FxHashSet<(RuleId, FuncId)>,
    /// The functions that have a sink of a rule, in which a remedy is for that sink alone.
    sinks: FxHashSet<(RuleId, FuncId)>,
    weak: FxHashMap<FuncId, Vec<(Span, Weakness)>>,
}

impl<'a> Defences<'a> {
    pub(super) fn new(program: &'a Program<'a>, solved: &'a Solved<'a>) -> Self {
        Self {
            program,
            solved,
            remedies: FxHashSet::default(),
            sinks: FxHashSet::default(),
            weak: FxHashMap::default(),
        }
    }

    pub(super) fn add(&mut self, function: FuncId, facts: &Facts) {
        for &(function, span, weakness) in &facts.weak_checks {
            self.weak
                .entry(function)
                .or_default()
                .push((span, weakness));
        }
        let owner = self.program.owner(function);
        for &rule in facts
            .excused
            .iter()
            .filter(|_| !self.program.file_of(function).is_test)
        {
            self.remedies.extend(
                [Some(function), owner]
                    .into_iter()
                    .flatten()
                    .map(|it| (rule, it)),
            );
        }
    }

    pub(super) fn add_sinks(&mut self, hits: &[Hit]) {
        for hit in hits {
            let around = std::iter::successors(Some(hit.function), |&it| self.program.parent(it));
            self.sinks.extend(around.map(|it| (hit.rule, it)));
        }
    }

    /// Whether the sink is used through the rule's remedy, as a request is that goes by a transport
    /// which refuses private addresses. A method may have been given that by others in its file.
    pub(super) fn stand_before(&self, hit: &Hit) -> bool {
        let program = self.program;
        let mut remedies = self
            .remedies
            .iter()
            .filter(|it| it.0 == hit.rule)
            .peekable();
        if remedies.peek().is_none() {
            return false;
        }
        let around = std::iter::successors(Some(hit.function), |&it| program.parent(it));
        let around = around.filter(|&it| it == hit.function || program.parent(it).is_some());
        let is_method = program.function(hit.function).this.is_some();
        let applies = |id| {
            [Some(id), program.owner(id)]
                .into_iter()
                .flatten()
                .any(|it| self.remedies.contains(&(hit.rule, it)))
        };
        (is_method && remedies.any(|it| program.home(it.1) == hit.site.file))
            || self
                .near(around, CALLS, |it| !self.sinks.contains(&(hit.rule, it)))
                .into_iter()
                .any(applies)
    }

    /// A check on the flow's way that was meant for its harm.
    pub(super) fn weak_check(&self, hit: &Hit) -> Option<(Site, Weakness)> {
        let functions = hit
            .trail
            .as_ref()
            .filter(|_| !self.weak.is_empty())?
            .functions();
        let (class, is_short) = (hit.rule.definition().class, functions.len() <= CALLS);
        let own = |id: FuncId| {
            let &(span, weakness) = self
                .weak
                .get(&id)?
                .iter()
                .find(|it| it.1.classes().meets(class))?;
            let span = span.within(self.program.function(id).span);
            let site = Site {
                file: self.program.home(id),
                span,
            };
            // Far from the sink, a pattern is as likely about something else.
            let is_meant =
                weakness != Weakness::Unanchored || is_short || site.file == hit.site.file;
            (is_meant && (id != hit.function || site < hit.site)).then_some((site, weakness))
        };
        self.near([hit.function].into_iter().chain(functions), 1, |_| true)
            .into_iter()
            .find_map(own)
    }

    /// These functions, and those that they reach in so many calls, nearest first.
    fn near(
        &self,
        functions: impl IntoIterator<Item = FuncId>,
        calls: usize,
        enters: impl Fn(FuncId) -> bool,
    ) -> Vec<FuncId> {
        let mut all = Vec::from_iter(functions);
        let (mut seen, mut done) = (FxHashSet::from_iter(all.iter().copied()), 0);
        for _ in 0..calls {
            let callees = all[done..].iter().flat_map(|&it| self.solved.callees(it));
            let new = Vec::from_iter(callees.filter(|&it| enters(it) && seen.insert(it)));
            done = all.len();
            all.extend(new);
        }
        all
    }
}
