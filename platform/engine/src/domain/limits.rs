//! Every limit of the solver, with what it bounds and how it widens.
//!
//! A limit may lose precision, never data: a flow that is found below it is found past it too,
//! though perhaps at a lower confidence. What cannot be widened is a gap.

use super::taint::Flags;

/// The solver's limits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Limits {
    /// Constants in one value. The rest become "one of several", which any condition may match.
    pub(crate) constants: usize,
    /// Objects and functions that one cell of the table hands on. The rest are kept aside, and a
    /// call on them is left to each caller or else reaches them all. The least is one, for the
    /// receiver that a closure captures.
    pub(crate) references: usize,
    /// Other functions' objects that a value may be. With more, it is a guess which of them a store
    /// goes to, or a read is of.
    pub(crate) aliases: usize,
    /// Objects kept aside whose members are looked up one by one. With more, a call reaches every
    /// method of its name, and a field has no declared type. The least is one, as above.
    pub(crate) overflow: usize,
    /// Functions kept aside whose outlines a call applies. With more, its data is joined with them
    /// afterwards, and it gives what an unknown function would.
    pub(crate) outlined_targets: usize,
    /// Pieces of data in one value. Past it, those of like origin are joined.
    pub(crate) taints: usize,
    /// Inputs that one value may be. Past it, they become "anything within" their parameter.
    pub(crate) inputs: usize,
    /// Variables of other functions that one value may be, or have the data of. Past it, they become
    /// "anything within" their frame.
    pub(crate) variables: usize,
    /// Fields in an access path. A longer one becomes "anything within" its start.
    pub(crate) path_depth: u8,
    /// Positions that a list keeps apart. Later elements share one. The least is a pair, which
    /// may be an entry of a map or name a method.
    pub(crate) positions: i64,
    /// Spellings of a built string. Past it, one stands for all, and is no longer a constant.
    pub(crate) spellings: usize,
    /// Bytes of a built string. A longer one keeps its two ends, and any condition may match it.
    pub(crate) text: usize,
    /// Checks that hold at one point. Later ones are not counted, so their data stays untrusted.
    pub(crate) guards: usize,
    /// Targets of a call that are each applied to a state of their own. More are applied as
    /// things that may happen, and data that passes them counts as widened.
    pub(crate) exact_targets: usize,
    /// Objects that a summary makes. The data in the rest is left in what holds them.
    pub(crate) objects: usize,
    /// How deeply those nest. Widens likewise.
    pub(crate) object_depth: u8,
    /// Fields of one such object. The rest share one.
    pub(crate) fields: usize,
    /// Stores in its inputs that a summary lists. Past it, their paths are shortened, and a script's
    /// variables without a source's data share one store.
    pub(crate) writes: usize,
    /// Ways from its inputs to sinks that a summary lists. Past it, their paths are shortened.
    pub(crate) sinks: usize,
    /// Calls of its inputs that a summary lists. Past it, their arguments are joined.
    pub(crate) calls: usize,
    /// Methods of one name whose summaries a call on many objects applies. With more, its data is
    /// joined with them afterwards, and it gives what an unknown function would.
    pub(crate) methods: usize,
    /// Methods that a value lists where their name is computed. More are "any method" of the class,
    /// and are looked up if that is called.
    pub(crate) listed_methods: usize,
    /// Values and taints that a run may handle for each of its own steps. Past it, the run applies
    /// the outlines of summaries, which tell no fields apart.
    pub(crate) work: u32,
    /// The steps of a function that gets a variant of its summary for a call's constants. A larger
    /// one has only its general summary, which covers every branch.
    pub(crate) variant_steps: u32,
    /// Variants within variants. Widens likewise.
    pub(crate) variant_depth: u8,
    /// Sources that do the same harm and that one key of shared state tells apart. They stand for the rest.
    pub(crate) shared_sources: usize,
    /// Runs of a function in a recursive group. Later ones use [`Self::coarse`] limits.
    pub(crate) reruns: u32,
    /// Whether these are the limits of a costly run, which widen far sooner than most code needs.
    is_tight: bool,
}

/// Bytes of a string while one expression builds it, if that is more than [`Limits::text`].
pub(crate) const TEXT_IN_PROGRESS: usize = 1024;
/// Steps of one function. Past it, its file is a gap.
pub(crate) const MAX_STEPS: u32 = 20_000_000;
/// Steps that every run is taken to have, so that a short function may still do some work.
pub(crate) const FREE_STEPS: u32 = 150;
/// Steps of one run that earn it [`Limits::work`].
pub(crate) const PAID_STEPS: u32 = 8_000;
/// A run that does this many times its share of [`Limits::work`] starts again, with
/// [`Limits::strained`] limits throughout.
pub(crate) const EXHAUSTION: u32 = 3;
/// Callbacks that are applied within each other. Past it, the file is a gap.
pub(crate) const MAX_NESTING: usize = 64;
/// A function this small gets a variant even where no data is at stake, for its constant result.
pub(crate) const TINY_STEPS: u32 = 28;
/// Runs of a function after which its summary only grows, so that every cycle ends.
pub(crate) const FREE_RUNS: u32 = 3;
/// The functions of a recursive group larger than this have [`Limits::coarse`] limits from the start.
pub(crate) const TANGLE: usize = 8;
/// Runs of a function whose summary still grows. Past it, its file is a gap.
pub(crate) const MAX_RUNS: u32 = 200;
/// Steps among which checked data is sought where two ways meet. A check of older data counts
/// only if both ways have it.
pub(crate) const RECENT_STEPS: usize = 64;
/// Steps of a trace that are rebuilt. Past it, a call is one step, whatever happens within it.
pub(crate) const TRACE_STEPS: usize = 96;
/// A method that this many of the project's classes define, or fewer, is sought by its name when
/// the receiver's class is not known. With more, the call is one of an unknown function.
pub(crate) const NAMESAKES: usize = 2;

impl Default for Limits {
    fn default() -> Self {
        Self {
            constants: 16,
            references: 6,
            aliases: 3,
            overflow: 24,
            outlined_targets: 80,
            taints: 8,
            inputs: 4,
            variables: 16,
            path_depth: 4,
            positions: 32,
            spellings: 8,
            text: 400,
            guards: 128,
            exact_targets: 6,
            objects: 16,
            object_depth: 12,
            fields: 48,
            writes: 24,
            sinks: 32,
            calls: 8,
            methods: 2,
            listed_methods: 8,
            work: 8,
            variant_steps: 400,
            variant_depth: 4,
            shared_sources: 1,
            reruns: 1,
            is_tight: false,
        }
    }
}

impl Limits {
    /// Every limit at its least.
    pub const LEAST: Self = Self {
        constants: 1,
        references: 1,
        aliases: 0,
        overflow: 1,
        outlined_targets: 0,
        taints: 1,
        inputs: 1,
        variables: 1,
        path_depth: 1,
        positions: 2,
        spellings: 1,
        text: 16,
        guards: 0,
        exact_targets: 1,
        objects: 0,
        object_depth: 0,
        fields: 0,
        writes: 1,
        sinks: 1,
        calls: 1,
        methods: 0,
        listed_methods: 0,
        work: 0,
        variant_steps: 0,
        variant_depth: 0,
        shared_sources: 1,
        reruns: 0,
        is_tight: false,
    };

    /// What marks the data of a store whose place is widened.
    pub(crate) fn scattering(&self) -> Flags {
        if self.is_tight {
            Flags::WIDENED | Flags::BLURRED
        } else {
            Flags::WIDENED
        }
    }

    /// The limits of the values of a run that has done more than its share of [`Self::work`].
    pub(crate) fn strained(&self) -> Self {
        Self {
            taints: self.taints.min(2),
            inputs: 1,
            path_depth: 1,
            overflow: 0,
            positions: self.positions.min(4),
            writes: self.writes.min(4),
            spellings: self.spellings.min(2),
            variables: self.variables.min(8),
            is_tight: true,
            ..*self
        }
    }

    /// The limits of a summary that is slow to settle.
    pub(crate) fn coarse(&self) -> Self {
        Self {
            taints: self.taints.min(4),
            inputs: self.inputs.min(2),
            path_depth: self.path_depth.min(2),
            objects: self.objects.min(2),
            object_depth: self.object_depth.min(1),
            fields: self.fields.min(8),
            writes: self.writes.min(8),
            sinks: self.sinks.min(16),
            calls: self.calls.min(2),
            is_tight: true,
            ..*self
        }
    }
}
