//! Writing through an argument: Go's pointers, and parameters that a library fills in.

use super::args::Args;
use super::run::Run;
use super::taint::Move;
use super::value::{Atom, Value};
use crate::ir::{Binding, Expr, ExprKind, Op, Sym};
use crate::link::Site;
use crate::models::Selector;

impl<'p> Run<'p> {
    /// A pointer is the value that it points to, and for a variable also that variable's place.
    pub(super) fn address(&mut self, target: &'p Expr) -> Value {
        let mut value = self.eval(target);
        if let ExprKind::Var(var) = target.kind
            && let Binding::Local { function, index } =
                self.frame.file.module.bindings[var.0 as usize]
        {
            value.add(Atom::Place(
                self.var_slot(self.frame.file.function_id(function), index),
            ));
        }
        value
    }

    pub(super) fn pointee(&self, pointer: Value) -> Value {
        let current: Value = places(&pointer)
            .filter_map(|slot| self.state.get(slot).cloned())
            .collect();
        if current.is_empty() {
            pointer
        } else {
            self.state.cleared.apply(current)
        }
    }

    /// `*pointer = value`
    pub(super) fn store_through(&mut self, pointer: &'p Expr, value: Value, site: Site) {
        let current = self.eval(pointer);
        let slots: Vec<_> = places(&current).collect();
        slots
            .iter()
            .for_each(|&slot| self.write(slot, value.clone(), slots.len() == 1));
        if slots.is_empty() {
            current
                .objects()
                .for_each(|object| self.copy_fields(&value, object, false, site.span));
            self.assign(
                pointer,
                if current.objects().next().is_some() {
                    current.or(&value)
                } else {
                    value
                },
            );
        }
    }

    /// Adds the data in `value` to the arguments that `selector` names.
    pub(super) fn fill_in(&mut self, selector: &Selector, value: &Value, args: &Args<'p>) {
        let data = Value::unknown().with_taints(
            value
                .taints()
                .iter()
                .map(|taint| taint.moved(Move::Store, args.site)),
        );
        let target = self.select_joined(selector, args);
        places(&target).for_each(|slot| self.write(slot, data.clone(), false));
        for object in target.objects() {
            match object.is_buffer() {
                true => self.push(object, value.clone(), true),
                false => self.store_field(object, Sym::ANY, data.clone(), false),
            }
        }
        for written in args
            .written(selector)
            .filter(|_| !target.objects().any(|object| object.is_buffer()))
        {
            let place = match &written.kind {
                ExprKind::Op(Op::Address, operands) => &operands[0],
                _ => written,
            };
            if place.is_plain_place() {
                let current = self.eval(place);
                self.assign(place, current.or(&data));
            }
        }
    }
}

fn places(pointer: &Value) -> impl Iterator<Item = usize> {
    pointer.atoms().iter().filter_map(|atom| match atom {
        Atom::Place(slot) => Some(*slot),
        _ => None,
    })
}
