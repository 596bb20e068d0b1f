//! The members of an input, of which only the caller knows the value.

use super::{Access, Member};
use crate::domain::{Atom, Need, Obj, PathId, Value};
use crate::flow::memory::Memory;
use crate::ir::{FunctionKind, Span, Sym};

impl Memory<'_> {
    pub(super) fn input_member(
        &mut self,
        path: PathId,
        name: Sym,
        access: Access,
        span: Span,
        member: &mut Member,
    ) {
        let object = Obj::input(path);
        let is_apart = self.file.traits().keeps_methods_apart;
        let is_written = self.slots.inputs.contains(&path);
        let stored = self.stored(object, name).filter(|_| is_written);
        if (access == Access::Read || !self.is_builtin_method(name)) && !self.is_size(name) {
            let others = self.stored_elsewhere(path, name, span);
            member.value.join(&others);
        }
        if let Some(stored) = stored
            .as_ref()
            .filter(|_| access == Access::Read || !is_apart)
        {
            member.settled.push(path);
            return member.value.join(stored);
        }
        if self.inputs.paths.is_within(path) {
            member.value.add(Atom::Input(path, false));
            return;
        }
        let mut kinds = self.kinds(path);
        if access == Access::Call && kinds.may(Atom::is_many) && !self.view.is_resolving() {
            // The caller knows which it is.
            kinds = kinds.those(|it| it.is_library() || !it.is_reference());
        }
        let (mut is_open, mut is_found, mut is_number) = (kinds.may(Atom::is_many), false, false);
        let mut methods = Value::default();
        for kind in kinds.atoms().iter().filter(|kind| kind.is_reference()) {
            match *kind {
                Atom::Object(instance) if instance.kind.class().is_some() => {
                    let found = self
                        .class_member_for(instance.kind, name, span)
                        .unwrap_or_default();
                    let is_run = |id| {
                        access == Access::Call
                            || self.view.function(id).kind == FunctionKind::Getter
                    };
                    let functions =
                        found.those(|it| it.closure().is_some_and(|it| !is_apart || is_run(it.id)));
                    let libraries = found.keeping(Atom::is_library);
                    if !functions.is_empty() {
                        methods.join(&functions);
                    } else if access == Access::Call && libraries.may(Atom::is_library) {
                        member.value.join(&libraries.untainted());
                        is_found = true;
                    } else {
                        is_number |= found.surely(Atom::is_scalar)
                            && self.file.traits().enforces_types
                            && found.has(&Atom::Scalar);
                        member.value.join(&libraries.data());
                        member
                            .value
                            .join(&self.column(instance.kind, name, &found, span));
                        is_open = true;
                    }
                }
                Atom::Library(library, _) if self.is_source_member(library, name) => {
                    let found = self.library_member(library, name, span).unwrap_or_default();
                    member.value.join(&self.among(&kinds, found));
                    is_found = true;
                }
                _ => is_open = true,
            }
        }
        if methods.closures().nth(1).is_some() && !self.view.is_resolving() {
            self.inputs
                .decide(&Atom::Input(path, false).into(), Need::Class);
        }
        is_found |= !methods.is_empty();
        member.value.join(&self.bound(&methods, object));
        if is_found && !is_open {
            return member.settled.push(path);
        }
        if access == Access::Call {
            let held = self.as_for_any_caller(|memory| {
                memory.member(&kinds, name, access, Span::default()).value
            });
            let held = held.those(|atom| !matches!(atom, Atom::Bound(..)) && atom.path().is_none());
            let held = self.shareable(&held);
            member.value.join(&stored.unwrap_or_default());
            // A function in a field is the caller's to choose.
            if kinds.may(Atom::is_many) || !self.is_callers_choice(path, &held, false) {
                return member.value.join(&held.or_unknown());
            }
        }
        let field = self.inputs.paths.field(path, name, self.limits.path_depth);
        if let Some(constant) = self.inputs.constant(field) {
            member.settled.push(path);
            member.value.join(constant);
        } else if self.inputs.paths.is_within(field) {
            member.value.add(Atom::Input(field, false));
            member.value.join(&self.references(path, name));
        } else {
            member.settled.extend(is_number.then_some(path));
            member.value.add(Atom::Input(field, is_number));
        }
    }

    /// What the run has stored in an input in ways that may or may not have set this field.
    fn stored_elsewhere(&mut self, path: PathId, name: Sym, span: Span) -> Value {
        let mut value = Value::default();
        let is_wide = self.slots.has_wide_store || self.inputs.paths.is_within(path);
        for at in 0..self.slots.inputs.len() {
            let (other, paths) = (self.slots.inputs[at], &self.inputs.paths);
            let covers = |wide: PathId, narrow| matches!(paths.split(wide), Some((start, Sym::WITHIN)) if paths.prefixes(narrow).any(|it| it == start));
            let object = Obj::input(other);
            if other == path || is_wide && (covers(other, path) || covers(path, other)) {
                value.join(&self.stored(object, Sym::ANY).unwrap_or_default());
                if let Some(spread) = self.stored(object, Sym::ENTRIES) {
                    let spread = spread.keeping(|it| it.path() != Some(other));
                    value.join(
                        &self.through_spread(object, |memory| memory.field(&spread, name, span)),
                    );
                }
                if other != path {
                    value.join(&self.stored(object, name).unwrap_or_default());
                }
            }
        }
        value
    }
}
