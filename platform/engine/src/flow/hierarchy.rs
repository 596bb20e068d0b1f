//! What an object has from its class, and a class from its bases.

use std::rc::Rc;

use smallvec::{SmallVec, smallvec};

use super::memory::Memory;
use crate::domain::{Atom, Kind, Obj, Value};
use crate::ir::{Span, Sym};
use crate::link::FuncId;
use crate::models::Name;
use crate::resolve::Cell;

impl Memory<'_> {
    /// Depth first, in the order in which the bases are written.
    pub(crate) fn ancestors(&mut self, object: Obj) -> Rc<[Atom]> {
        if let Some(known) = self.ancestry.ancestors.get(&object.kind) {
            return known.clone();
        }
        let (mut all, mut pending) = (Vec::new(), vec![Atom::Object(object)]);
        while let Some(atom) = pending.pop() {
            if all.contains(&atom) {
                continue;
            }
            if let Some(bases) = members_of(&atom).and_then(|it| self.load(it, Sym::BASES)) {
                pending.extend(
                    bases
                        .atoms()
                        .iter()
                        .rev()
                        .filter(|it| it.is_reference())
                        .cloned(),
                );
            }
            all.push(atom);
        }
        let all: Rc<[_]> = all.drain(1..).collect();
        if matches!(object.kind, Kind::Statics(_)) {
            self.ancestry.ancestors.insert(object.kind, all.clone());
        }
        all
    }

    /// The project's classes above a class.
    pub(crate) fn superclasses(&mut self, class: FuncId) -> SmallVec<[FuncId; 4]> {
        let ancestors = self.ancestors(Obj::statics(class));
        ancestors
            .iter()
            .filter_map(Atom::closure)
            .map(|base| base.id)
            .collect()
    }

    pub(crate) fn library_bases(&mut self, class: FuncId) -> Vec<Name> {
        let ancestors = self.ancestors(Obj::statics(class));
        let library = |atom: &Atom| match atom {
            Atom::Library(name, _) => Some(*name),
            _ => None,
        };
        ancestors.iter().filter_map(library).collect()
    }

    /// A class's own member or the nearest that it inherits, with the overloads further up.
    pub(crate) fn class_member(
        &mut self,
        class: FuncId,
        of_instance: bool,
        name: Sym,
        span: Span,
    ) -> Option<Value> {
        let statics = Obj::statics(class);
        let Some(mut found) = self.load(statics, name) else {
            return self.inherited(statics, of_instance, name, span);
        };
        let traits = self.file.traits();
        if traits.overloads_functions && name != traits.constructor && found.may(Atom::is_function)
        {
            let view = self.view;
            let signature = |id| {
                let positions = 0..view.function(id).params.len();
                Vec::from_iter(positions.map(|at| view.declared_type(id, at)))
            };
            for base in self.superclasses(class) {
                for method in self
                    .load(Obj::statics(base), name)
                    .unwrap_or_default()
                    .closures()
                {
                    if found
                        .closures()
                        .all(|own| signature(own.id) != signature(method.id))
                    {
                        found.add(Atom::Func(method));
                    }
                }
            }
        }
        Some(found)
    }

    /// Finds a member in an object's bases.
    pub(crate) fn inherited(
        &mut self,
        object: Obj,
        of_instance: bool,
        name: Sym,
        span: Span,
    ) -> Option<Value> {
        self.ancestors(object).iter().find_map(|base| match *base {
            Atom::Library(library, _) => {
                let made = self.view.models.result(library).filter(|_| of_instance);
                let found = made.and_then(|made| self.library_member(made, name, span));
                found.or_else(|| self.library_member(library, name, span))
            }
            _ => self.load(members_of(base)?, name),
        })
    }

    /// What an instance has from its class or, unless it is just of that class, from one below.
    pub(crate) fn class_member_for(&mut self, kind: Kind, name: Sym, span: Span) -> Option<Value> {
        let found = self.class_member(kind.class()?, true, name, span);
        match kind {
            Kind::Declared(class)
                if let Some(below) = self.view.read(Cell::Overrides(class, name)) =>
            {
                Some(found.unwrap_or_default().or(below))
            }
            _ => found,
        }
    }

    /// `name` is the language's for a method that gives the fields which an instance lacks.
    pub(crate) fn has_fallback(&mut self, kind: Kind, name: Sym) -> bool {
        if let Some(&known) = self.ancestry.fallbacks.get(&kind) {
            return known;
        }
        let found = self.class_member_for(kind, name, Span::default());
        let has = found.is_some_and(|it| it.may(Atom::is_function));
        self.ancestry.fallbacks.insert(kind, has);
        has
    }

    /// Every method that an instance has, for a call by a name that is not known.
    pub(crate) fn methods_of(&mut self, kind: Kind) -> Value {
        let mut methods = Value::default();
        let Some(class) = kind.class() else {
            return methods;
        };
        for class in std::iter::once(class).chain(self.superclasses(class)) {
            for name in self.member_names(class) {
                if name != self.file.traits().constructor {
                    let found = self.class_member_for(kind, name, Span::default());
                    methods.join(&found.unwrap_or_default().those(Atom::is_function));
                }
            }
        }
        methods
    }

    pub(crate) fn member_names(&self, class: FuncId) -> Vec<Sym> {
        let names = self
            .view
            .read(Cell::Members(class))
            .map_or(&[][..], Value::atoms);
        let name = |atom: &Atom| match atom {
            Atom::Member(name) => Some(*name),
            _ => None,
        };
        names.iter().filter_map(name).collect()
    }

    /// The kinds under which the table has what is stored in an object of this kind. With
    /// [`Self::readers`], a store meets just the reads that may be of the same object.
    pub(crate) fn writers(&mut self, kind: Kind) -> SmallVec<[Kind; 4]> {
        let Some(class) = kind.class() else {
            return smallvec![kind];
        };
        let mut kinds: SmallVec<_> = match kind {
            Kind::Instance(_, 1..) if !self.view.is_resolving() => {
                smallvec![kind, Kind::Declared(class)]
            }
            _ => smallvec![Kind::Instance(class, 0)],
        };
        kinds.extend(self.superclasses(class).into_iter().map(Kind::Declared));
        kinds
    }

    pub(crate) fn readers(&mut self, kind: Kind) -> SmallVec<[Kind; 4]> {
        let Some(class) = kind.class() else {
            return smallvec![kind];
        };
        let mut kinds: SmallVec<_> = smallvec![Kind::Instance(class, 0)];
        match kind {
            Kind::Instance(..) if self.view.is_resolving() => {}
            Kind::Instance(_, 1..) => kinds.push(kind),
            _ => kinds.push(Kind::Declared(class)),
        }
        let above = self.superclasses(class).into_iter();
        kinds.extend(above.map(|base| Kind::Instance(base, 0)));
        kinds
    }
}

/// The object in which a base has its members.
fn members_of(base: &Atom) -> Option<Obj> {
    match *base {
        Atom::Func(class) => Some(Obj::statics(class.id)),
        Atom::Object(object) => Some(object.kind.class().map_or(object, Obj::statics)),
        _ => None,
    }
}
