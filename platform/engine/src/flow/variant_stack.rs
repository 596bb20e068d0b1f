//! What a run keeps of the variants that it makes.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::domain::Summary;
use crate::link::FuncId;

/// The variants that one function's analysis has made, and those that it is within.
#[derive(Default)]
pub(super) struct Variants {
    pub(super) made: FxHashMap<u32, Rc<Summary>>,
    /// The function being analysed, and then each whose variant is being made.
    pub(super) stack: SmallVec<[FuncId; 4]>,
    /// The steps that the outermost of those has taken.
    pub(super) steps: u32,
}
