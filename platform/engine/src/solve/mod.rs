//! Runs functions in an order that lets each be analysed once for all its callers.
//!
//! **Resolve** runs every function without data until the table stops growing, which gives the call
//! graph. **Summarize** then goes up that graph. Last, what summaries leave in shared state is joined
//! by key, and the functions that read those keys are summarized again.
//!
//! A run is a pure function of what it reads, and the runs of one round share nothing that changes,
//! so the result is the same at any thread count. After an edit the same rounds are gone through
//! again, and a run whose reads are as they were is taken from the [`Record`] instead of being made.

mod flows;
mod record;
mod schedule;
mod shared;
mod trace;

use goosy_protocol::Mode;

use crate::class::Classes;
use crate::domain::Limits;
use crate::flow::Facts;
use crate::link::{FuncId, Program};
use crate::resolve::{Cell, Summaries};
pub(crate) use flows::{Flow, Place};
use record::Runs;
pub(crate) use record::{History, Record};
use schedule::Solver;
use shared::SharedState;
pub(crate) use trace::{Step, Trail};

/// Every function's summary, with the evidence for it.
pub(crate) struct Solved<'p> {
    program: &'p Program<'p>,
    runs: Runs,
    shared: SharedState,
    /// How many runs were made, and how many were taken from the record.
    pub(crate) counts: [usize; 2],
}

pub(crate) fn solve<'p>(
    program: &'p Program<'p>,
    mode: Mode,
    limits: &Limits,
    earlier: Option<&Record>,
) -> Solved<'p> {
    let mut solver = Solver::new(program, mode, limits, earlier);
    let graph = solver.resolve();
    solver.summarize(&graph);
    solver.finish()
}

impl Solved<'_> {
    /// In the order of the program's functions.
    pub(crate) fn facts(&self) -> impl Iterator<Item = (FuncId, &Facts)> {
        self.program
            .functions()
            .flat_map(|id| self.runs.facts(id).map(move |facts| (id, facts)))
    }

    /// The functions that one calls, makes or hands on.
    pub(crate) fn callees(&self, id: FuncId) -> impl Iterator<Item = FuncId> {
        self.runs.callees(id).iter().map(|it| it.0)
    }

    /// Whether a function always leaves the response with a type that no browser runs.
    pub(crate) fn sets_inert_type(&self, id: FuncId) -> bool {
        let summary = self.runs.summary(id);
        summary.is_some_and(|it| it.cleared.for_response().meets(Classes::XSS))
    }

    /// Whether untrusted data was left in this part of shared state.
    pub(crate) fn is_written(&self, cell: Cell) -> bool {
        self.shared.written.contains(&cell.into())
    }

    /// The summaries of the functions of this name, as text.
    pub(crate) fn dump(&self, name: &str) -> Vec<(FuncId, Vec<String>)> {
        let named = self
            .program
            .functions()
            .filter(|&id| *self.program.function(id).name == *name);
        named
            .filter_map(|id| {
                Some((
                    id,
                    self.runs
                        .summary(id)?
                        .dump(self.program, self.program.function(id)),
                ))
            })
            .collect()
    }

    pub(crate) fn into_record(self) -> Record {
        self.runs.into_record()
    }
}
