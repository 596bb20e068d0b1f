//! The data that a run leaves where other functions can read it.

use rustc_hash::FxHashSet;

use super::memory::Memory;
use super::transfer::Transfer;
use crate::domain::{Atom, Flags, Goal, Key, Kind, Next, Obj, Root, Store, Value, holds_data};
use crate::ir::{FunctionKind, Sym};
use crate::resolve::Cell;

impl Transfer<'_> {
    /// Sends what the run stored in shared state on its way there. Gives the stores of inputs whose
    /// fields only a caller can tell apart.
    pub(super) fn share_stores(&mut self) -> Vec<Store> {
        let mut pending = self.memory.visible_objects();
        let (globals, script) = (Obj::shared(Kind::Globals), Root::Globals.path());
        if self.memory.slots.inputs.contains(&script) && !pending.contains(&globals) {
            pending.push(globals);
        }
        let mut escaped = FxHashSet::from_iter(pending.iter().copied());
        let mut deferred = Vec::new();
        while let Some(object) = pending.pop() {
            if self
                .memory
                .leaks_from_test(Cell::Field(object.kind, Sym::ANY))
            {
                continue;
            }
            let stored = match object.kind {
                Kind::Globals => global_stores(&self.memory),
                _ => self.memory.slots.all_stored(object),
            };
            for (name, value) in stored.into_iter().filter(|it| holds_data(it.0)) {
                let mut field = Field {
                    run: self,
                    object,
                    name,
                    data: value.data(),
                    whole: Value::default(),
                };
                let held = value
                    .atoms()
                    .iter()
                    .filter_map(|atom| field.follow(atom, &value, &mut deferred));
                pending.extend(held.filter(|&it| escaped.insert(it)));
                field.send();
            }
        }
        deferred
    }
}

/// What the run has stored in the script's variables that functions use.
fn global_stores(memory: &Memory<'_>) -> Vec<(Sym, Value)> {
    let mut stored = memory.slots.all_stored(Obj::shared(Kind::Globals));
    if memory.function.kind == FunctionKind::TopLevel {
        // What a script has from the one that includes it is that one's to share.
        let is_own = |path| memory.inputs.paths.root_of(path) != Root::Globals;
        let own = |(name, value): (Sym, Value)| {
            let data = Vec::from_iter(
                value
                    .taints()
                    .iter()
                    .copied()
                    .filter(|it| it.path().is_none_or(is_own)),
            );
            (
                name,
                value
                    .keeping(|it| it.path().is_none_or(is_own))
                    .with_taints(data),
            )
        };
        stored.extend(
            memory
                .slots
                .all_stored(Obj::input(Root::Globals.path()))
                .into_iter()
                .map(own),
        );
    }
    stored.retain(|it| memory.view.read(Cell::IsGlobal(it.0)).is_some());
    stored
}

/// One field of shared state, and the data that goes there as a whole.
struct Field<'a, 'p> {
    run: &'a mut Transfer<'p>,
    object: Obj,
    name: Sym,
    data: Value,
    /// The objects and inputs whose data goes there too.
    whole: Value,
}

impl Field<'_, '_> {
    /// Gives the object that escapes with an atom. What readers could not find in its own fields
    /// is left in this one.
    fn follow(&mut self, atom: &Atom, value: &Value, deferred: &mut Vec<Store>) -> Option<Obj> {
        let (memory, name) = (&mut self.run.memory, self.name);
        let whole = match *atom {
            Atom::Func(closure) => return memory.captured_frame(closure),
            Atom::Bound(_, object) | Atom::Collector(object) => {
                return Some(object).filter(|it| it.is_fresh());
            }
            Atom::Object(object) if object.is_fresh() => {
                let name = if name == Sym::TAIL { Sym::ANY } else { name };
                let is_known = |kind| {
                    memory
                        .view
                        .read(Cell::Field(kind, name))
                        .is_some_and(|it| it.has(&Atom::Object(Obj::shared(object.kind))))
                };
                let kind = self
                    .object
                    .kind
                    .class()
                    .map_or(self.object.kind, |it| Kind::Instance(it, 0));
                if object.kind.class().is_some() || is_known(kind) {
                    return Some(object);
                }
                object.into()
            }
            Atom::Input(path, false) => {
                let has_room = deferred.len() < memory.view.limits.calls;
                let is_own = |it: Obj| it.kind.class().is_some();
                let object = Obj::shared(self.object.kind);
                let own = value
                    .taints()
                    .iter()
                    .filter(|it| it.exact_path() == Some(path));
                let input = Value::from(atom.clone()).with_taints(own.copied());
                if has_room && name == Sym::ENTRIES {
                    let others = self
                        .data
                        .taints()
                        .iter()
                        .filter(|it| it.exact_path() != Some(path));
                    self.data = Value::carrying(others.copied());
                    deferred.push(Store {
                        object,
                        name,
                        value: input,
                        replaces: false,
                    });
                    return None;
                }
                if has_room && memory.kinds(path).objects().any(is_own) {
                    deferred.push(Store {
                        object,
                        name,
                        value: input.untainted(),
                        replaces: false,
                    });
                    return None;
                }
                input
            }
            _ => return None,
        };
        self.whole.join(&whole);
        None
    }

    fn send(mut self) {
        let memory = &mut self.run.memory;
        self.data.join(&memory.data_within(&self.whole));
        if !self.data.is_tainted() {
            return;
        }
        let name = match self.name {
            Sym::TAIL => Sym::ANY,
            Sym::POINTEE => Sym::ENTRIES,
            name => name,
        };
        let mut keys = Vec::new();
        for kind in memory.writers(self.object.kind) {
            keys.push(Key::from(Cell::Field(kind, name)));
            if !matches!(kind, Kind::Frame(_) | Kind::Statics(_) | Kind::Globals) {
                keys.extend(
                    (!matches!(name, Sym::KEYS | Sym::ENTRIES))
                        .then(|| Key::from(Cell::Field(kind, Sym::EVERY))),
                );
                keys.push(Cell::Field(kind, Sym::WITHIN).into());
            }
        }
        let next = Next::Shared(Box::new((keys, self.object.kind)));
        // A limit has lost the key, so every reader of the object would meet it.
        let is_anywhere = name == Sym::ANY && !self.object.is_list();
        for &taint in self.data.taints() {
            let taint = if is_anywhere && taint.has(Flags::WIDENED) {
                taint.with(Flags::BLURRED)
            } else {
                taint
            };
            self.run
                .ledger
                .reach(taint, None, Goal::Shared, Default::default(), next.clone());
        }
    }
}
