//! How data moves through one function, and the summary that tells its callers so.
//!
//! `docs/develop/engine.md` defines the terms. A [`Transfer`] runs a function's code with its inputs as
//! symbols. [`Memory`] holds its values, and calls nothing. At a call it applies the callee's
//! [`Summary`] (`apply`) or a library's model (`library`). What it has seen becomes its own summary
//! (`export`), and the [`Evidence`] from which traces are rebuilt.
//!
//! Nothing here knows a language, a framework or a rule. Languages are `language::Traits`,
//! frameworks are models, and rules are in `checks`.

mod apply;
mod args;
mod assign;
mod atoms;
mod call;
mod callback;
mod cleared;
mod collection;
mod columns;
mod compare;
mod condition;
mod construct;
mod control;
mod dispatch;
mod dump;
mod evidence;
mod export;
mod expr;
mod guard;
mod input;
mod ledger;
mod library;
mod limits;
mod member;
mod memory;
mod model;
mod names;
mod object;
mod outline;
mod outlined;
mod outside;
mod pattern;
mod schema;
mod share;
mod sink;
mod slots;
mod state;
mod summary;
mod symbols;
mod taint;
mod template;
mod text;
mod trail;
mod transfer;
mod value;
mod variant;
mod widening;
mod within;

pub(crate) use args::Args;
pub(crate) use atoms::{Atom, Closure};
pub(crate) use cleared::Cleared;
pub(crate) use columns::table_field;
pub(crate) use dispatch::Operand;
pub(crate) use evidence::{Evidence, Hop, Next, Node};
pub(crate) use input::{Input, Root};
pub(crate) use ledger::Facts;
pub use limits::Limits;
pub(crate) use limits::{FREE_RUNS, MAX_RUNS, NAMESAKES, TANGLE, TRACE_STEPS};
pub(crate) use member::Access;
pub(crate) use memory::Memory;
pub(crate) use object::{Kind, Obj, holds_data};
pub(crate) use outside::call_from_outside;
pub(crate) use sink::check_intrinsic;
pub(crate) use summary::Summary;
pub(crate) use symbols::Need;
pub(crate) use taint::{Flags, Origin, Taint};
pub(crate) use text::HOLE;
pub(crate) use trail::{Move, NO_STEP};
pub(crate) use transfer::{Summarized, Transfer, resolve, summarize};
pub(crate) use value::Value;
