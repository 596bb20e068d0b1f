//! What the solver computes with: values, the data that they carry, and summaries.
//!
//! A [`Value`] is a set of [`Atom`]s, which say what it may be, and of [`Taint`]s, which say whose
//! data it has. A [`Summary`] holds such values in terms of a function's inputs. Nothing here runs code.

mod atoms;
mod cleared;
mod every;
mod evidence;
mod fields;
mod input;
mod key;
mod limits;
mod object;
mod outline;
mod outlining;
mod proof;
mod summary;
mod taint;
mod trail;
mod value;

pub(crate) use atoms::{Atom, Closure, HOLE};
pub(crate) use cleared::Cleared;
pub(crate) use evidence::{Evidence, Hop, Next, Operand, SinkCall};
pub(crate) use fields::{is_folder, is_host, mark_of};
pub(crate) use input::{Input, Link, Need, PathId, Paths, Root, derived_identity};
pub(crate) use key::Key;
pub use limits::Limits;
pub(crate) use limits::{
    EXHAUSTION, FREE_RUNS, FREE_STEPS, MAX_NESTING, MAX_RUNS, MAX_STEPS, NAMESAKES, PAID_STEPS,
    TANGLE, TEXT_IN_PROGRESS, TINY_STEPS, TRACE_STEPS,
};
pub(crate) use object::{Ctx, Kind, Obj, holds_data, local_field};
pub(crate) use outline::Destination;
pub(crate) use summary::{Callback, Goal, SinkEntry, Size, Store, Summary, join_fields};
pub(crate) use taint::{Flags, Origin, Taint};
pub(crate) use trail::{Move, NO_STEP, Node, Trails};
pub(crate) use value::Value;
