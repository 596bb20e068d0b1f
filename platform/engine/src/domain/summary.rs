//! What a function does, in terms of its inputs.

use std::hash::{Hash, Hasher};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::cleared::Cleared;
use super::input::{Need, PathId, Paths};
use super::object::Obj;
use super::outline::Outline;
use super::taint::{Flags, Taint};
use super::value::Value;
use crate::class::Classes;
use crate::digest::digest;
use crate::ir::Sym;
use crate::link::FuncId;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// Where its evidence is.
    pub(crate) owner: FuncId,
    pub(crate) variant: u32,
    pub(crate) size: Size,
    /// Whether a library calls the function.
    pub(crate) is_entry: bool,
    /// Whether a call of it can return.
    pub(crate) returns: bool,
    /// Passes and sources: what comes out, and what its truth proves.
    pub(crate) result: Value,
    pub(crate) thrown: Value,
    /// By position; empty for a parameter that has none.
    pub(crate) defaults: Vec<Value>,
    /// The objects that it makes and that outlive it, with their fields.
    pub(crate) objects: Vec<(Obj, Vec<(Sym, Value)>)>,
    pub(crate) stores: Vec<Store>,
    /// Guards: what returning at all shows of its inputs.
    pub(crate) cleared: Cleared,
    pub(crate) sinks: Vec<SinkEntry>,
    pub(crate) callbacks: Vec<Callback>,
    /// The inputs for whose values it is worth making a variant.
    pub(crate) deciding: Vec<(PathId, Need)>,
    pub(crate) paths: Paths,
    #[serde(skip)]
    pub(crate) outline: OnceLock<Box<Outline>>,
}

/// How costly it is to analyse again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Size {
    Tiny,
    Small,
    Large,
    /// It was analysed with the limits of a costly run.
    Costly,
}

/// A store in an input, or of an input's objects in shared state.
#[derive(Clone, Hash, Serialize, Deserialize)]
pub(crate) struct Store {
    pub(crate) object: Obj,
    pub(crate) name: Sym,
    pub(crate) value: Value,
    pub(crate) replaces: bool,
}

/// Says that an input reaches some sinks of one class, or shared state. Which ones, and by which
/// calls, is in the evidence.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SinkEntry {
    /// What happens to the input on the way. Its trail names the entry.
    pub(crate) taint: Taint,
    pub(crate) goal: Goal,
}

/// A call of an input.
#[derive(Clone, Default, Hash, Serialize, Deserialize)]
pub(crate) struct Callback {
    /// Names its result.
    pub(crate) id: u32,
    pub(crate) callee: Value,
    pub(crate) receiver: Value,
    pub(crate) positional: Vec<Value>,
    pub(crate) named: Vec<(Sym, Value)>,
    /// Any further argument.
    pub(crate) more: Value,
}

impl SinkEntry {
    /// Leaves out of the taint all that cannot matter at the goal, so that like entries are one.
    pub(crate) fn new(mut taint: Taint, goal: Goal) -> Self {
        let class = goal.class();
        if !class.is_empty() {
            let confined = if class.meets(Classes::PATH) {
                Classes::NONE
            } else {
                Classes::UNCONFINED
            };
            taint.classes = (taint.classes & (class | Classes::UNCONFINED)) | confined;
            (taint.escaped, taint.restored) = (Classes::NONE, taint.restored & class);
            taint.shaped = taint.shaped & class;
            taint.flags -= Flags::SAME | Flags::NORMALIZED | Flags::NEEDS_QUOTES | Flags::NOT_UNDER;
            taint.flags.set(
                Flags::IN_TAG,
                taint.has(Flags::IN_TAG) && class.meets(Classes::XSS),
            );
            taint.flags.set(
                Flags::UNQUOTED,
                taint.has(Flags::UNQUOTED) && class.meets(Classes::SQL),
            );
        }
        taint.id = 1;
        taint.trail = digest(&(taint, goal)) as u32;
        Self { taint, goal }
    }

    pub(crate) fn id(&self) -> u32 {
        self.taint.trail
    }
}

impl Callback {
    /// Makes this stand for another call too.
    pub(crate) fn join(&mut self, other: &Self) {
        self.callee.join(&other.callee);
        self.receiver.join(&other.receiver);
        self.more.join(&other.more);
        self.positional.resize(
            self.positional.len().max(other.positional.len()),
            Value::default(),
        );
        self.positional
            .iter_mut()
            .zip(&other.positional)
            .for_each(|(own, other)| own.join(other));
        join_fields(&mut self.named, &other.named);
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Value> {
        let named = self.named.iter().map(|(_, value)| value);
        [&self.callee, &self.receiver, &self.more]
            .into_iter()
            .chain(&self.positional)
            .chain(named)
    }

    pub(crate) fn values(&mut self) -> impl Iterator<Item = &mut Value> {
        let named = self.named.iter_mut().map(|(_, value)| value);
        [&mut self.callee, &mut self.receiver, &mut self.more]
            .into_iter()
            .chain(&mut self.positional)
            .chain(named)
    }
}

pub(crate) fn join_fields(own: &mut Vec<(Sym, Value)>, others: &[(Sym, Value)]) {
    for (name, value) in others {
        match own.iter_mut().find(|(known, _)| known == name) {
            Some((_, known)) => grow(known, value),
            None => own.push((*name, value.clone())),
        }
    }
}

/// Joins so that a value which is joined again and again comes to rest.
fn grow(own: &mut Value, other: &Value) {
    if own.covers(other) {
        return own.weaken_proofs(other);
    }
    let was_set = !own.is_empty();
    own.join(other);
    if was_set {
        own.loosen();
    }
}

impl Summary {
    /// Whether applying it could move any data.
    pub(crate) fn moves_data(&self) -> bool {
        let fields = self
            .objects
            .iter()
            .flat_map(|(_, fields)| fields)
            .map(|(_, value)| value);
        let mut values = fields
            .chain(self.stores.iter().map(|it| &it.value))
            .chain([&self.result]);
        !self.sinks.is_empty()
            || !self.callbacks.is_empty()
            || !self.cleared.is_empty()
            || values.any(|value| value.is_tainted() || value.has_proofs())
    }

    /// A digest of the data from shared state that comes out of it, and of where.
    pub(crate) fn sources(&self) -> u64 {
        let fields = self.objects.iter().flat_map(|it| &it.1).map(|it| &it.1);
        let values = fields
            .chain(self.stores.iter().map(|it| &it.value))
            .chain(self.callbacks.iter().flat_map(Callback::all))
            .chain(&self.defaults)
            .chain([&self.result, &self.thrown]);
        let late = values
            .flat_map(Value::taints)
            .filter(|it| it.has(Flags::LATE));
        late.fold(0, |all, it| all.wrapping_add(digest(&(it, it.trail))))
    }

    /// Whether a call of it does anything besides giving a result.
    pub(crate) fn has_effects(&self) -> bool {
        !(self.sinks.is_empty() && self.stores.is_empty() && self.callbacks.is_empty())
    }

    /// Whether it is no more costly to apply than its outline.
    pub(crate) fn is_slight(&self) -> bool {
        self.callbacks.is_empty()
            && self.objects.len() + self.stores.len() + self.sinks.len() / 2 <= 2
    }

    /// Whether data comes out of it whatever goes in.
    pub(crate) fn has_source(&self) -> bool {
        self.result.is_untrusted()
    }

    /// Makes this stand for a later summary of the same function too. Sink entries are left to the
    /// caller, which has their evidence.
    pub(crate) fn join(&mut self, later: &Self) {
        self.outline.take();
        self.paths.extend(&later.paths);
        self.size = self.size.max(later.size);
        self.cleared = match (self.returns, later.returns) {
            (true, true) => self.cleared.common(&later.cleared),
            (true, false) => self.cleared.clone(),
            (false, _) => later.cleared.clone(),
        };
        self.returns |= later.returns;
        grow(&mut self.result, &later.result);
        grow(&mut self.thrown, &later.thrown);
        self.defaults
            .iter_mut()
            .zip(&later.defaults)
            .for_each(|(own, other)| grow(own, other));
        for (object, fields) in &later.objects {
            match self.objects.iter_mut().find(|(known, _)| known == object) {
                Some((_, known)) => join_fields(known, fields),
                None => self.objects.push((*object, fields.clone())),
            }
        }
        let is_same = |a: &Store, b: &Store| (a.object, a.name) == (b.object, b.name);
        for own in &mut self.stores {
            own.replaces &= later
                .stores
                .iter()
                .any(|it| it.replaces && is_same(own, it));
        }
        for store in &later.stores {
            match self.stores.iter_mut().find(|known| is_same(known, store)) {
                Some(known) => grow(&mut known.value, &store.value),
                None => self.stores.push(Store {
                    replaces: false,
                    ..store.clone()
                }),
            }
        }
        for callback in &later.callbacks {
            match self
                .callbacks
                .iter_mut()
                .find(|known| known.id == callback.id)
            {
                Some(known) => known.join(callback),
                None => self.callbacks.push(callback.clone()),
            }
        }
        let required = later.deciding.iter().filter(|it| it.1 >= Need::Trust);
        let required: Vec<_> = required.filter(|it| !self.deciding.contains(it)).collect();
        self.deciding.extend(required);
    }
}

/// The table of paths follows from the rest.
impl Hash for Summary {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (
            (self.size, self.is_entry),
            self.returns,
            &self.result,
            &self.thrown,
            &self.defaults,
            &self.objects,
        )
            .hash(state);
        (
            &self.stores,
            &self.cleared,
            &self.sinks,
            &self.callbacks,
            &self.deciding,
        )
            .hash(state);
    }
}

/// What kind of place data goes to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Goal {
    Sink(Classes),
    /// A sink that only makes a name, so that a later check of the data excuses it.
    EarlySink(Classes),
    Shared,
    /// Functions whose summaries the call does not apply.
    Call,
    /// Every method of some name.
    Dispatch,
}

impl Goal {
    /// None unless it is a sink.
    pub(crate) fn class(self) -> Classes {
        match self {
            Self::Sink(class) | Self::EarlySink(class) => class,
            Self::Shared | Self::Call | Self::Dispatch => Classes::NONE,
        }
    }

    /// Whether data that arrives so could matter there.
    pub(crate) fn admits(self, taint: &Taint) -> bool {
        match self {
            Self::Sink(class) | Self::EarlySink(class) => {
                taint.classes.meets(class) && taint.is_followed()
            }
            _ if taint.is_spent() || taint.has(Flags::CHOSE) => false,
            Self::Call => {
                !taint.flags.contains(Flags::BLURRED | Flags::SPREAD) || taint.has(Flags::AUDITED)
            }
            // Which read or method it meets is a guess of its own.
            Self::Shared | Self::Dispatch => taint.admits_guess(),
        }
    }
}
