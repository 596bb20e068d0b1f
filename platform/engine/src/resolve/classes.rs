//! What an object has from its class, and a class from its bases.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Cell;
use crate::flow::{Atom, Kind, Memory, Obj, Value};
use crate::ir::{Span, Sym};
use crate::link::FuncId;
use crate::models::Name;

/// The classes, prototypes and library types above each class that a run has asked about.
#[derive(Default)]
pub(crate) struct Hierarchy {
    ancestors: FxHashMap<Kind, Rc<[Atom]>>,
    /// Whether each kind of instance has a method for the fields that it lacks.
    fallbacks: FxHashMap<Kind, bool>,
}

impl Hierarchy {
    /// To be called when a class is given bases.
    pub(crate) fn forget(&mut self) {
        *self = Self::default();
    }

    /// Depth first, in the order in which the bases are written.
    pub(crate) fn ancestors(memory: &mut Memory<'_>, object: Obj) -> Rc<[Atom]> {
        if let Some(known) = memory.hierarchy.ancestors.get(&object.kind) {
            return known.clone();
        }
        let (mut all, mut pending) = (Vec::new(), vec![Atom::Object(object)]);
        while let Some(atom) = pending.pop() {
            if all.contains(&atom) {
                continue;
            }
            if let Some(bases) = members_of(&atom).and_then(|it| memory.load(it, Sym::BASES)) {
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
            memory.hierarchy.ancestors.insert(object.kind, all.clone());
        }
        all
    }

    /// The project's classes above a class.
    pub(crate) fn superclasses(memory: &mut Memory<'_>, class: FuncId) -> SmallVec<[FuncId; 4]> {
        let ancestors = Self::ancestors(memory, Obj::statics(class));
        ancestors
            .iter()
            .filter_map(Atom::closure)
            .map(|base| base.id)
            .collect()
    }

    pub(crate) fn library_bases(memory: &mut Memory<'_>, class: FuncId) -> Vec<Name> {
        let ancestors = Self::ancestors(memory, Obj::statics(class));
        let library = |atom: &Atom| match atom {
            Atom::Library(name, _) => Some(*name),
            _ => None,
        };
        ancestors.iter().filter_map(library).collect()
    }

    /// A class's own member or the nearest that it inherits, with the overloads further up.
    pub(crate) fn member(
        memory: &mut Memory<'_>,
        class: FuncId,
        of_instance: bool,
        name: Sym,
        span: Span,
    ) -> Option<Value> {
        let statics = Obj::statics(class);
        let Some(mut found) = memory.load(statics, name) else {
            return Self::inherited(memory, statics, of_instance, name, span);
        };
        let traits = memory.file.traits();
        if traits.overloads_functions && name != traits.constructor && found.may(Atom::is_function)
        {
            let view = memory.view;
            let signature = |id| {
                let positions = 0..view.function(id).params.len();
                Vec::from_iter(positions.map(|at| view.declared_type(id, at)))
            };
            for base in Self::superclasses(memory, class) {
                for method in memory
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
        memory: &mut Memory<'_>,
        object: Obj,
        of_instance: bool,
        name: Sym,
        span: Span,
    ) -> Option<Value> {
        Self::ancestors(memory, object)
            .iter()
            .find_map(|base| match *base {
                Atom::Library(library, _) => {
                    let made = memory.view.models.result(library).filter(|_| of_instance);
                    let found = made.and_then(|made| memory.library_member(made, name, span));
                    found.or_else(|| memory.library_member(library, name, span))
                }
                _ => memory.load(members_of(base)?, name),
            })
    }

    /// What an instance has from its class or, unless it is just of that class, from one below.
    pub(crate) fn of_instance(
        memory: &mut Memory<'_>,
        kind: Kind,
        name: Sym,
        span: Span,
    ) -> Option<Value> {
        let found = Self::member(memory, kind.class()?, true, name, span);
        match kind {
            Kind::Declared(class)
                if let Some(below) = memory.view.read(Cell::Overrides(class, name)) =>
            {
                Some(found.unwrap_or_default().or(below))
            }
            _ => found,
        }
    }

    /// `name` is the language's for a method that gives the fields which an instance lacks.
    pub(crate) fn has_fallback(memory: &mut Memory<'_>, kind: Kind, name: Sym) -> bool {
        if let Some(&known) = memory.hierarchy.fallbacks.get(&kind) {
            return known;
        }
        let found = Self::of_instance(memory, kind, name, Span::default());
        let has = found.is_some_and(|it| it.may(Atom::is_function));
        memory.hierarchy.fallbacks.insert(kind, has);
        has
    }

    /// Every method that an instance has, for a call by a name that is not known.
    pub(crate) fn methods(memory: &mut Memory<'_>, kind: Kind) -> Value {
        let mut methods = Value::default();
        let Some(class) = kind.class() else {
            return methods;
        };
        for class in std::iter::once(class).chain(Self::superclasses(memory, class)) {
            for name in Self::member_names(memory, class) {
                if name != memory.file.traits().constructor {
                    let found = Self::of_instance(memory, kind, name, Span::default());
                    methods.join(&found.unwrap_or_default().those(Atom::is_function));
                }
            }
        }
        methods
    }

    pub(crate) fn member_names(memory: &Memory<'_>, class: FuncId) -> Vec<Sym> {
        let names = memory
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
    pub(crate) fn writers(memory: &mut Memory<'_>, kind: Kind) -> SmallVec<[Kind; 4]> {
        let Some(class) = kind.class() else {
            return smallvec![kind];
        };
        let mut kinds: SmallVec<_> = match kind {
            Kind::Instance(_, 1..) if !memory.view.is_resolving() => {
                smallvec![kind, Kind::Declared(class)]
            }
            _ => smallvec![Kind::Instance(class, 0)],
        };
        kinds.extend(
            Self::superclasses(memory, class)
                .into_iter()
                .map(Kind::Declared),
        );
        kinds
    }

    pub(crate) fn readers(memory: &mut Memory<'_>, kind: Kind) -> SmallVec<[Kind; 4]> {
        let Some(class) = kind.class() else {
            return smallvec![kind];
        };
        let mut kinds: SmallVec<_> = smallvec![Kind::Instance(class, 0)];
        match kind {
            Kind::Instance(..) if memory.view.is_resolving() => {}
            Kind::Instance(_, 1..) => kinds.push(kind),
            _ => kinds.push(Kind::Declared(class)),
        }
        let above = Self::superclasses(memory, class).into_iter();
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
