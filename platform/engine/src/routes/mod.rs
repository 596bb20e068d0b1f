//! Entry points: the functions that a library calls, and what it gives them.

mod conventions;
mod params;
mod published;
mod roles;
mod typed;

use std::sync::Arc;

use goosy_protocol::RouteKind;

use crate::class::Classes;
use crate::domain::Value;
use crate::flow::{Args, Callers, Memory, Transfer};
use crate::ir::Function;
use crate::link::{File, FuncId};
use crate::models::HandlerId;
use crate::resolve::View;

/// The callers that the models and the project's manifests describe.
pub(crate) struct Frameworks;

impl Callers for Frameworks {
    fn enter(&self, run: &mut Transfer<'_>) -> Vec<Value> {
        params::enter(run)
    }

    fn register(
        &self,
        run: &mut Transfer<'_>,
        entry: HandlerId,
        route: Option<&Arc<str>>,
        args: &Args<'_>,
    ) -> bool {
        roles::register(run, entry, route, args)
    }

    fn register_exports(&self, run: &mut Transfer<'_>, exports: &Value) {
        roles::register_exports(run, exports);
    }

    fn is_entry(&self, memory: &mut Memory<'_>) -> bool {
        !roles::roles(memory).is_empty()
    }

    fn entry_point(&self, memory: &mut Memory<'_>) -> Option<RouteKind> {
        roles::entry_point(memory)
    }

    fn is_published(&self, view: &View<'_>, id: FuncId, sinks: Classes) -> bool {
        published::is_published(view, id, sinks)
    }

    fn constructors(&self, file: &File<'_>, method: &Function) -> Vec<FuncId> {
        published::constructors(file, method)
    }

    fn given_by_user(&self, memory: &mut Memory<'_>, id: FuncId, position: usize) -> Value {
        published::from_package_user(memory, id, position)
    }

    fn given_by_unknown(&self, memory: &mut Memory<'_>, position: usize) -> Value {
        params::from_unknown_caller(memory, position)
    }
}
