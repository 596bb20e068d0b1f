//! What each file assigns and declares, by name.

use rustc_hash::FxHashMap;

use super::code::{At, function_of};
use crate::files::Language;
use crate::ir::{Binding, ExprKind, FunctionKind, Sym};
use crate::link::{FuncId, Program};

/// What a file assigns and declares.
#[derive(Default)]
pub(super) struct Index<'p> {
    pub(super) variables: FxHashMap<Binding, Vec<At<'p>>>,
    /// By name: the object, and the value.
    pub(super) fields: FxHashMap<Sym, Vec<[At<'p>; 2]>>,
    pub(super) decorators: FxHashMap<FuncId, Vec<At<'p>>>,
    pub(super) bases: FxHashMap<FuncId, Vec<At<'p>>>,
}

impl<'p> Index<'p> {
    pub(super) fn add(&mut self, program: &Program<'_>, at: At<'p>) {
        let binding = |at: At<'p>| match at.expr.kind {
            ExprKind::Var(var) => Some(at.file.module.bindings[var.0 as usize]),
            _ => None,
        };
        match &at.expr.kind {
            ExprKind::Assign(place, value) => match (&place.kind, binding(at.to(place))) {
                (_, Some(binding)) => self
                    .variables
                    .entry(binding)
                    .or_default()
                    .push(at.to(value)),
                (ExprKind::Field(object, name), _) => self
                    .fields
                    .entry(*name)
                    .or_default()
                    .push([at.to(object), at.to(value)]),
                _ => {}
            },
            ExprKind::Class(class, bases) => {
                let known = self.bases.entry(at.file.function_id(*class)).or_default();
                known.extend(bases.iter().map(|it| at.to(it)));
            }
            ExprKind::Call(call) if call.args.len() == 1 => {
                let held = |at: &At<'p>| match &at.expr.kind {
                    ExprKind::Then(_, value) => Some(at.to(value)),
                    _ => self.variables.get(&binding(*at)?)?.last().copied(),
                };
                let values = |first| {
                    std::iter::successors(first, held)
                        .take(4)
                        .find_map(function_of)
                };
                let before = &at.file.text[..(at.expr.span.start as usize).min(at.file.text.len())];
                let is_marked = at.text().starts_with('@')
                    || before.ends_with('@')
                    || before.trim_end().ends_with("#[");
                match is_marked {
                    true => {
                        if let Some(id) = values(at.values().next()) {
                            self.decorators
                                .entry(id)
                                .or_default()
                                .push(at.to(&call.callee));
                        }
                    }
                    // Ruby's mixins.
                    false if at.language() == Language::Ruby && at.name() == "include" => {
                        let class = values(at.receiver())
                            .filter(|&it| program.function(it).kind == FunctionKind::Class);
                        if let Some(class) = class {
                            self.bases.entry(class).or_default().extend(at.values());
                        }
                    }
                    false => {}
                }
            }
            _ => {}
        }
    }
}
