//! What a run keeps so that traces can be rebuilt: the steps within its own function, and for each
//! way to a sink the next call on it. No caller depends on it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::input::{Input, Root};
use super::key::Key;
use super::object::Kind;
use super::taint::Taint;
use super::trail::{Move, Node};
use crate::ir::{Function, Param, ParamKind, Span, Sym};
use crate::link::FuncId;
use crate::models::Name;

/// Spans are relative to the function.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Evidence {
    pub(crate) function: FuncId,
    /// 0 for the function's general summary.
    pub(crate) variant: u32,
    /// Each with the position of the one before.
    pub(crate) steps: Vec<(Move, Span, u32)>,
    /// The last step of each taint of the summary, by its name.
    pub(crate) trails: Vec<(u32, u32)>,
    /// By the sink entry of the summary that each belongs to.
    pub(crate) hops: Vec<(u32, Hop)>,
    /// Where a source's data sets out for a sink, each with what it is on arrival.
    pub(crate) hits: Vec<(Taint, Hop)>,
}

/// One function's part of the way to a sink.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Hop {
    /// The last step here.
    pub(crate) step: u32,
    /// The call that takes the data on, and the part of it to point at.
    pub(crate) call: Span,
    pub(crate) site: Span,
    /// Whether the text is built here, and nowhere further on.
    pub(crate) builds: bool,
    /// Whether the way ends in shared state, and not at a sink.
    pub(crate) is_shared: bool,
    pub(crate) next: Next,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Next {
    Sink(SinkCall),
    /// A callee's sink entry.
    Entry(Node),
    /// The methods under this key, by this part of a call. A result goes to the key itself.
    Dispatch(Key, Operand),
    /// These inputs of these functions.
    Inputs(Arc<[(FuncId, Input)]>),
    /// These keys of shared state, which are of this object.
    Shared(Box<(Vec<Key>, Kind)>),
}

/// A row of the models, by the name that has it and its position there.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SinkCall {
    pub(crate) name: Name,
    pub(crate) row: u32,
}

impl Evidence {
    pub(crate) fn is_empty(&self) -> bool {
        self.trails.is_empty() && self.hops.is_empty() && self.hits.is_empty()
    }

    pub(crate) fn trail(&self, id: u32) -> Option<u32> {
        let at = self.trails.binary_search_by_key(&id, |it| it.0).ok()?;
        Some(self.trails[at].1)
    }

    pub(crate) fn hops_of(&self, entry: u32) -> &[(u32, Hop)] {
        let rest = &self.hops[self.hops.partition_point(|it| it.0 < entry)..];
        &rest[..rest.partition_point(|it| it.0 == entry)]
    }
}

/// The part of a call that some data is in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Operand {
    Receiver,
    At(u32),
    Named(Sym),
    /// An argument whose position or name is not known.
    Any,
    Result,
}

impl Operand {
    /// The inputs of a function that it may become.
    pub(crate) fn roots(self, function: &Function) -> impl Iterator<Item = Root> {
        let fits = move |(param, at): &(&Param, u32)| match (self, param.kind) {
            (Self::Receiver | Self::Result, _) => false,
            (Self::Any, _) | (_, ParamKind::All) => true,
            (Self::At(given), ParamKind::Plain) => given == *at,
            (Self::At(given), ParamKind::Rest) => given >= *at,
            (Self::At(_), _) => false,
            (Self::Named(name), kind) => {
                kind == ParamKind::KeywordRest || name == Sym::of(&param.name)
            }
        };
        let params = function.params.iter().zip(0..).filter(fits);
        let receiver = (self == Self::Receiver).then_some(Root::Receiver);
        params.map(|(_, at)| Root::Param(at)).chain(receiver)
    }
}
