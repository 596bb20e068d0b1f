//! When a function runs.
//!
//! That depends only on the function itself and on when what it read changed, never on how much
//! else there is to do. So an edit moves no run that it does not affect.
//!
//! A stage is a row of epochs, and a function's n-th run waits for the n-th. One that many others
//! disturb then takes their changes in one run.

use serde::{Deserialize, Serialize};

use super::world::Change;

/// Runs of one function in one stage.
const MAX_RUNS: u32 = 12;
/// Those for which any change will do.
const FREE_RUNS: u32 = 2;
/// After its free runs, a function runs only for a major change, until it has taken these steps.
const RERUN_STEPS: u32 = 10_000;
const EPOCH: u32 = 1 << 26;
const STAGE: u32 = 16 * EPOCH;

/// A moment of a solution. The runs of one tick see the same world. The default is "never".
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct Tick(u32);

impl Tick {
    pub(super) fn next(self) -> Self {
        Self(self.0 + 1)
    }

    pub(super) fn stage(self) -> Stage {
        match self.0 / STAGE {
            0 => Stage::TopLevels,
            1 => Stage::Link,
            _ => Stage::Trace,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Stage {
    /// Linking top levels first has most functions find their imports resolved.
    TopLevels,
    Link,
    Trace,
}

impl Stage {
    pub(super) fn start(self) -> Tick {
        Tick(self as u32 * STAGE + 1)
    }
}

/// What a function has spent in a stage.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    pub(super) runs: u32,
    steps: u32,
}

impl Spent {
    pub(super) fn add(&mut self, steps: u32) {
        self.runs += 1;
        if self.runs >= FREE_RUNS {
            self.steps += steps;
        }
    }

    /// The least change that is worth another run.
    pub(super) fn threshold(self) -> Option<Change> {
        if self.runs < FREE_RUNS {
            Some(Change::Minor)
        } else {
            (self.runs < MAX_RUNS && self.steps < RERUN_STEPS).then_some(Change::Major)
        }
    }

    /// The function's first turn from this tick on.
    pub(super) fn turn(self, from: Tick) -> Tick {
        from.max(Tick(from.stage().start().0 + self.runs * EPOCH))
    }
}
