//! The members of an instance of one of the project's classes.

use super::{Access, constant_keys};
use crate::domain::{Atom, Closure, Kind, Obj, Value};
use crate::flow::memory::Memory;
use crate::ir::{FunctionKind, Span, Sym};

impl Memory<'_> {
    pub(super) fn instance_member(
        &mut self,
        object: Obj,
        name: Sym,
        access: Access,
        span: Span,
    ) -> Option<Value> {
        let is_apart = self.file.traits().keeps_methods_apart;
        let of_class = |memory: &mut Self| memory.class_member_for(object.kind, name, span);
        if access == Access::Call
            && is_apart
            && let Some(methods) = of_class(self).filter(|it| it.may(Atom::is_function))
        {
            return Some(self.bound(&methods.those(Atom::is_function), object));
        }
        let own = self.load(object, name);
        let is_own =
            own.is_some() && object.is_fresh() && !matches!(object.kind, Kind::Declared(_));
        let mut value = own.unwrap_or_default();
        if !is_own {
            let found = self
                .promoted(object, name, access, span)
                .or_else(|| of_class(self));
            let found = found.unwrap_or_default();
            let is_method = |atom: &Atom| {
                let is_plain = |it: Closure| self.view.function(it.id).kind == FunctionKind::Method;
                is_apart && access == Access::Read && atom.closure().is_some_and(is_plain)
            };
            // What is stored may be of a safer class than the library's that the field declares.
            let is_refined = self.file.traits().enforces_types
                && value.may(Atom::is_library)
                && !value.has(&Atom::Unknown);
            let found = found.keeping(|atom| !(is_method(atom) || is_refined && atom.is_library()));
            if object.is_shared() || matches!(object.kind, Kind::Declared(_)) {
                value.join(&self.column(object.kind, name, &found, span));
            }
            value.join(&self.bound(&found, object));
            if object.is_fresh() && !value.may(Atom::is_function) {
                value.join(
                    &self
                        .shared_types(object.kind, name)
                        .those(Atom::is_reference),
                );
            }
        }
        if !value.may(|atom| atom.is_function() || *atom == Atom::Scalar) {
            // A library that fills an object in may have set any field.
            if let Some(any) = self.load(object, Sym::ANY) {
                let any = any.map_taints(|it| match it.path() {
                    Some(_) => it,
                    None => self.part(it, name, name.0, span),
                });
                value.join(&if value.is_empty() {
                    any
                } else {
                    any.keeping(|it| !it.is_function())
                });
            }
            if !is_own {
                value.join(
                    &self
                        .spread_member(object, name, access, span)
                        .unwrap_or_default(),
                );
            }
        }
        (!value.is_empty()).then_some(value)
    }

    /// A member of a struct that an instance embeds.
    fn promoted(&mut self, object: Obj, name: Sym, access: Access, span: Span) -> Option<Value> {
        let statics = Obj::statics(object.kind.class().filter(|_| object.is_fresh())?);
        let embedded = self.load(statics, Sym::EMBEDDED)?;
        if self.load(statics, name).is_some() {
            return None;
        }
        constant_keys(&embedded)?.into_iter().find_map(|field| {
            // It is hidden meanwhile, since a struct may hold itself through a pointer.
            let slot = self.slots.find(object, field)?;
            let inner = self.state.get(slot)?.clone();
            self.state.set(slot, None);
            let found = match access {
                _ if inner.containers().all(Obj::is_shared) => None,
                Access::Read => Some(self.field(&inner, name, span)),
                Access::Call => Some(self.member(&inner, name, access, span).value),
            };
            self.state.set(slot, Some(inner));
            found.filter(|found| found.only() != Some(&Atom::Unknown))
        })
    }
}
