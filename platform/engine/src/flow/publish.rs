//! Turns what a run passed, returned and stored where others can reach it into writes to the table.

use rustc_hash::{FxHashMap, FxHashSet};

use super::memory::Memory;
use crate::domain::{Atom, Key, Kind, Obj, Root, Value, holds_data};
use crate::ir::{Shape, Sym};
use crate::resolve::{Cell, Write};

/// `announced` is what the run gave to parameters, results and entries.
pub(crate) fn publish(memory: &mut Memory<'_>, announced: Vec<(Cell, Value)>) -> Vec<Write> {
    let mut publisher = Publisher {
        memory,
        writes: Vec::new(),
        positions: FxHashMap::default(),
        escaped: FxHashSet::default(),
        pending: Vec::new(),
    };
    announced
        .into_iter()
        .for_each(|(cell, value)| publisher.pass(cell, &value));
    publisher.pending.extend(publisher.memory.visible_objects());
    while let Some(object) = publisher.pending.pop() {
        publisher.object(object);
    }
    publisher.writes
}

struct Publisher<'m, 'p> {
    memory: &'m mut Memory<'p>,
    writes: Vec<Write>,
    /// Of each key in `writes`.
    positions: FxHashMap<Key, usize>,
    /// The run's own objects that others can reach.
    escaped: FxHashSet<Obj>,
    pending: Vec<Obj>,
}

impl Publisher<'_, '_> {
    fn write(&mut self, cell: Cell, atoms: &Value, is_exact: bool) {
        if atoms.is_empty() || self.memory.leaks_from_test(cell) {
            return;
        }
        let (key, memory) = (cell.into(), &self.memory);
        // What a file's top level writes out is as large as its text, and no larger.
        let is_limited = match cell {
            Cell::Field(Kind::Statics(_), Sym::BASES) => false,
            Cell::Field(kind, _) => {
                !(memory.is_module
                    && (kind.owner() == Some(memory.id) || matches!(kind, Kind::Statics(_))))
            }
            Cell::Return(_) => !memory.is_module,
            Cell::Param(..) | Cell::Assigned(..) => true,
            _ => false,
        };
        let at = *self.positions.entry(key).or_insert(self.writes.len());
        match self.writes.get_mut(at) {
            Some(write) => write.atoms.join(atoms),
            None => self.writes.push(Write {
                key,
                atoms: atoms.clone(),
                is_exact,
                is_limited,
            }),
        }
    }

    /// A parameter or a result keeps only what could resolve a call. A result that is just a
    /// parameter stays one, so that a utility does not mix what its callers give it.
    fn pass(&mut self, cell: Cell, value: &Value) {
        let is_result = matches!(cell, Cell::Return(_));
        let is_exports = is_result && self.memory.is_module;
        let paths = &self.memory.inputs.paths;
        let is_param = |atom: &Atom| {
            let is_root = |path| {
                paths.split(path).is_none()
                    && !matches!(
                        paths.root_of(path),
                        Root::Result(_) | Root::Globals | Root::Frame(_)
                    )
            };
            is_result && atom.path().is_some_and(is_root)
        };
        let (params, others) = (value.those(is_param), value.those(|atom| !is_param(atom)));
        let others = self.memory.with_named_functions(others);
        let telling = others.those(|atom| match atom {
            Atom::Object(object) if object.has_shape(Shape::Schema) => true,
            Atom::Object(object) if object.is_fresh() && object.kind.is_plain() => {
                is_exports
                    || self
                        .memory
                        .holds_references(*object, &mut FxHashSet::default())
            }
            Atom::Input(..) => true,
            _ => is_exports || atom.is_telling(),
        });
        let (view, models) = (self.memory.view, self.memory.view.models);
        let own = Vec::from_iter(
            telling
                .objects()
                .filter(|it| it.is_fresh())
                .map(|it| it.kind),
        );
        let shared = self.shareable(&telling).those(|atom| match atom {
            Atom::Library(name, _) => is_exports || !models.is_leaf(*name),
            Atom::Object(object)
                if object.kind.is_plain()
                    && !object.has_shape(Shape::Schema)
                    && !is_exports
                    && !own.contains(&object.kind) =>
            {
                let held = [Sym::EVERY, Sym::ENTRIES, Sym::BASES]
                    .map(|name| view.read(Cell::Field(object.kind, name)));
                held.into_iter()
                    .flatten()
                    .any(|it| it.may(Atom::is_definite))
            }
            _ => is_exports || atom.is_telling(),
        });
        self.write(cell, &anywhere(&shared).or(&params), is_exports);
    }

    /// A value as other functions know it. Its objects escape.
    fn shareable(&mut self, value: &Value) -> Value {
        for object in value.objects().filter(|it| it.is_fresh()) {
            self.pending
                .extend(self.escaped.insert(object).then_some(object));
        }
        self.memory.shareable(value)
    }

    fn object(&mut self, object: Obj) {
        let kinds = match object.path() {
            Some(path) => {
                let kinds = self.memory.kinds(path);
                Vec::from_iter(self.memory.writable(&kinds).iter().map(|it| it.kind))
            }
            None => vec![object.kind],
        };
        if kinds.is_empty() {
            return;
        }
        for (name, stored) in self.memory.slots.all_stored(object) {
            if name == Sym::LEN {
                continue;
            }
            let stored = match object.kind {
                Kind::Frame(_) | Kind::Statics(_) => stored,
                _ if object.is_fresh() => stored,
                _ => self.memory.with_named_functions(stored),
            };
            let value = self.shareable(&stored);
            kinds
                .iter()
                .for_each(|&kind| self.field(object, kind, name, &value));
        }
    }

    fn field(&mut self, object: Obj, kind: Kind, name: Sym, value: &Value) {
        let is_exact = kind.class().is_none() && !matches!(kind, Kind::Library(_) | Kind::Globals);
        // Unrelated scripts use the same names, so only what gives a variable a type is shared.
        let typed = (kind == Kind::Globals).then(|| match name {
            Sym::ANY | Sym::KEYS | Sym::ENTRIES => Value::default(),
            _ => value.those(|atom| match atom {
                Atom::Object(held) if held.kind.is_plain() => self
                    .memory
                    .holds_references(Obj::own(held.kind), &mut FxHashSet::default()),
                _ => atom.is_telling(),
            }),
        });
        let mut value = typed.unwrap_or_else(|| value.clone());
        // Only the tables that a top level writes out are worth waiting for each constant of.
        if kind.is_plain() && !self.memory.is_module && !object.has_shape(Shape::Schema) {
            value.loosen();
        }
        let value = &value;
        let (name, placeless) = (
            if name == Sym::TAIL { Sym::ANY } else { name },
            &anywhere(value),
        );
        for kind in self.memory.writers(kind) {
            self.write(
                Cell::Field(kind, name),
                if is_exact { value } else { placeless },
                is_exact,
            );
        }
        match kind {
            Kind::Frame(function) if object.is_shared() => {
                self.write(Cell::Assigned(function, name), value, false);
            }
            Kind::Statics(class) if holds_data(name) => {
                self.write(Cell::Members(class), &Atom::Member(name).into(), false);
                let (members, language) = (
                    value.those(Atom::is_function),
                    self.memory.file.module.language,
                );
                if members.is_empty() {
                    return;
                }
                for base in self.memory.superclasses(class) {
                    self.write(Cell::Overrides(base, name), &members, false);
                }
                if !self.memory.file.is_test {
                    self.write(Cell::Methods(language, name), &members, false);
                    self.write(
                        Cell::IsMethod(language, name),
                        &Atom::Member(name).into(),
                        false,
                    );
                }
            }
            _ if kind.is_plain()
                && holds_data(name)
                && !matches!(name, Sym::KEYS | Sym::ENTRIES) =>
            {
                self.write(Cell::Field(kind, Sym::EVERY), placeless, false);
            }
            _ => {}
        }
        if !matches!(kind, Kind::Frame(_) | Kind::Statics(_) | Kind::Globals) {
            for held in value.objects().filter(|held| held.kind.is_plain()) {
                self.write(Cell::Holders(held.kind), &Obj::shared(kind).into(), false);
            }
        }
    }
}

/// Forgets where instances were made, so that a cell that many reach holds each class once.
fn anywhere(value: &Value) -> Value {
    let is_placed = |atom: &Atom| {
        matches!(
            atom,
            Atom::Object(Obj {
                kind: Kind::Instance(_, 1..),
                ..
            })
        )
    };
    match value.may(is_placed) {
        true => value.atoms().iter().map(Atom::anywhere).collect(),
        false => value.clone(),
    }
}
