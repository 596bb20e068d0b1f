//! How data moves through one function, and the summary that tells its callers so.
//!
//! A [`Transfer`] runs a function's code with its inputs as symbols. [`Memory`] holds its values,
//! and calls nothing. At a call it applies the callee's summary (`apply`) or a library's model
//! (`library`). What it has seen becomes its own summary (`export`), and the evidence from which
//! traces are rebuilt.
//!
//! Nothing here knows a language, a framework or a rule. Languages are `language::Traits`, and the
//! others come in as [`Clients`].

mod ancestry;
mod apply;
mod args;
mod assign;
mod call;
mod callback;
mod closures;
mod collection;
mod columns;
mod compare;
mod condition;
mod construct;
mod control;
mod dispatch;
mod dump;
mod exits;
mod export;
mod expr;
mod guard;
mod hierarchy;
mod inputs;
mod ledger;
mod library;
mod member;
mod memory;
mod model;
mod names;
mod outlined;
mod outside;
mod pattern;
mod publish;
mod schema;
mod sets;
mod share;
mod sink;
mod slots;
mod state;
mod symbols;
mod targets;
mod template;
mod text;
mod transfer;
mod variant;
mod variant_stack;
mod widening;
mod within;

pub(crate) use args::Args;
pub(crate) use columns::table_field;
pub(crate) use ledger::Facts;
pub(crate) use memory::Memory;
pub(crate) use outside::call_from_outside;
pub(crate) use sink::check_intrinsic;
pub(crate) use transfer::{Summarized, Transfer, resolve, summarize};

use std::sync::Arc;

use goosy_protocol::RouteKind;

use crate::class::Classes;
use crate::domain::Value;
use crate::ir::{Function, Span, Sym};
use crate::link::{File, FuncId};
use crate::models::HandlerId;
use crate::resolve::View;

/// All that a run asks of, and tells to, the code above the solver.
#[derive(Clone, Copy)]
pub(crate) struct Clients {
    pub(crate) callers: &'static dyn Callers,
    pub(crate) watcher: &'static dyn Watcher,
}

/// Those who call a function from outside the project: frameworks, and the users of a package.
pub(crate) trait Callers: Sync {
    /// Gives the receiver and the parameters their values, and gives the parameters' defaults.
    fn enter(&self, run: &mut Transfer<'_>) -> Vec<Value>;
    /// Records the functions that a call hands to a library, and says whether there are any.
    fn register(
        &self,
        run: &mut Transfer<'_>,
        entry: HandlerId,
        route: Option<&Arc<str>>,
        args: &Args<'_>,
    ) -> bool;
    /// Records the entries among what a file's top level exports.
    fn register_exports(&self, run: &mut Transfer<'_>, exports: &Value);
    /// Whether a library calls the function.
    fn is_entry(&self, memory: &mut Memory<'_>) -> bool;
    /// How the function is called, if it is a way into the program.
    fn entry_point(&self, memory: &mut Memory<'_>) -> Option<RouteKind>;
    /// Whether a package's users can call a function, and come to harm at these sinks.
    fn is_published(&self, view: &View<'_>, id: FuncId, sinks: Classes) -> bool;
    /// The functions that fill in the receiver of a published method.
    fn constructors(&self, file: &File<'_>, method: &Function) -> Vec<FuncId>;
    /// What a package's user may give for a parameter.
    fn given_by_user(&self, memory: &mut Memory<'_>, id: FuncId, position: usize) -> Value;
    /// What a caller outside the workspace may.
    fn given_by_unknown(&self, memory: &mut Memory<'_>, position: usize) -> Value;
}

/// Is told of things that are not calls, and that a rule may still take for flaws.
pub(crate) trait Watcher: Sync {
    /// A value is given a name.
    fn named(&self, run: &mut Transfer<'_>, value: &Value, name: &str, span: Span);
    /// A value, written at `written`, is put in a map under one of these keys. Gives what is stored.
    fn entry(
        &self,
        run: &mut Transfer<'_>,
        keys: &[Sym],
        value: Value,
        written: Span,
        map: Span,
    ) -> Value;
    /// Data is compared with something else.
    fn compared(&self, run: &mut Transfer<'_>, data: &Value, expected: &Value, span: Span);
    /// Data is put into a string after `before`. Where that makes it a host, it is added to `hosts`.
    fn placed(
        &self,
        run: &mut Transfer<'_>,
        before: &str,
        data: &Value,
        hosts: &mut Value,
        span: Span,
    );
    /// Data is the host of this address.
    fn linked(&self, run: &mut Transfer<'_>, address: &str, hosts: Value, span: Span);
}
