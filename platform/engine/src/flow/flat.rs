//! The flat form of a summary, which tells no fields apart. It is cheap to apply, so it serves
//! where there are many to apply: at a call with many targets, and in a run that has grown costly.

use rustc_hash::FxHashSet;

use super::atoms::Atom;
use super::input::Paths;
use super::object::{Kind, Obj};
use super::summary::{SinkEntry, Store, Summary};
use super::taint::{Flags, Origin, Taint};
use super::value::Value;
use crate::ir::Sym;

impl Summary {
    pub(super) fn flat(&self) -> &Self {
        self.flat.get_or_init(|| {
            Box::new(
                Flattener {
                    summary: self,
                    paths: Paths::default(),
                }
                .summary(),
            )
        })
    }
}

struct Flattener<'s> {
    summary: &'s Summary,
    paths: Paths,
}

impl Flattener<'_> {
    fn summary(mut self) -> Summary {
        let summary = self.summary;
        let mut stores = Vec::<Store>::new();
        for store in summary.stores.iter().filter(|it| it.name != Sym::LEN) {
            let value = self.value(&store.value);
            let (object, name) = match store.object.path() {
                // A captured variable is stored in as a whole.
                Some(path) if summary.paths.is_frame(path) => {
                    self.paths.adopt(&summary.paths, path);
                    (store.object, store.name)
                }
                Some(path) => (Obj::input(self.start(path)), Sym::ANY),
                None => (store.object, store.name),
            };
            let value = if name == Sym::ANY {
                value.data().or(&Value::unknown())
            } else {
                value
            };
            match stores
                .iter_mut()
                .find(|it| (it.object, it.name) == (object, name))
            {
                Some(known) => known.value = joined(known.value.clone().or(&value)),
                None => stores.push(Store {
                    object,
                    name,
                    value,
                    replaces: false,
                }),
            }
        }
        let mut callbacks = summary.callbacks.clone();
        for callback in &mut callbacks {
            let [callee, receiver] =
                [&callback.callee, &callback.receiver].map(|it| it.those(|it| it.path().is_some()));
            callee
                .inputs()
                .chain(receiver.inputs())
                .for_each(|path| self.paths.adopt(&summary.paths, path));
            callback
                .values()
                .for_each(|value| *value = self.value(value));
            callback.callee = callee.or(&callback.callee.those(Atom::is_function));
            callback.receiver = callback.receiver.data().or(&receiver);
        }
        let entry = |entry: &SinkEntry| SinkEntry {
            taint: self.taint(entry.taint),
            ..*entry
        };
        Summary {
            sinks: summary.sinks.iter().map(entry).collect(),
            result: self.value(&summary.result),
            thrown: self.value(&summary.thrown),
            defaults: summary.defaults.iter().map(|it| self.value(it)).collect(),
            objects: Vec::new(),
            stores,
            cleared: Default::default(),
            callbacks,
            deciding: Vec::new(),
            paths: self.paths,
            flat: Default::default(),
            ..*summary
        }
    }

    /// The path of everything within the input that a path starts at.
    fn start(&mut self, path: super::input::PathId) -> super::input::PathId {
        let paths = &self.summary.paths;
        let start = paths
            .prefixes(path)
            .find(|&it| paths.depth(it) == 0)
            .unwrap_or(path);
        self.paths.adopt(paths, start);
        self.paths.within(start)
    }

    /// A parameter that is passed on as it is loses nothing.
    fn taint(&mut self, taint: Taint) -> Taint {
        match taint.path() {
            Some(path) if self.summary.paths.depth(path) == 0 => {
                self.paths.adopt(&self.summary.paths, path);
                taint
            }
            Some(path) => Taint {
                origin: Origin::Input(self.start(path)),
                ..taint
            }
            .with(Flags::WIDENED),
            None => taint,
        }
    }

    /// All the data in a value, and what the table knows it as.
    fn value(&mut self, value: &Value) -> Value {
        let shared = |atom: &Atom| match *atom {
            Atom::Object(object) if object.is_fresh() && object.kind.class().is_some() => {
                Atom::Object(Obj::shared(object.kind))
            }
            Atom::Object(object) if object.is_shared() => atom.clone(),
            Atom::Func(_) | Atom::Bound(..) => atom
                .closure()
                .map_or(Atom::Unknown, |it| Atom::function(it.id)),
            Atom::Object(_) | Atom::Input(..) | Atom::Collector(_) | Atom::Text(_) => Atom::Unknown,
            _ => atom.clone(),
        };
        let mut flat: Value = value.atoms().iter().map(shared).collect();
        let (mut pending, mut seen) = (vec![(value, Flags::empty())], FxHashSet::default());
        while let Some((part, flags)) = pending.pop() {
            for &taint in part.taints() {
                let mut taint = self.taint(taint).with(flags);
                if let Some(path) = taint.exact_path() {
                    taint.origin = Origin::Input(self.paths.within(path));
                }
                flat.add_taint(taint);
            }
            let is_held = |object: Obj| {
                let is_frame = |it: &Atom| matches!((it, object.kind), (Atom::Func(closure), Kind::Frame(_)) if closure.env == object.ctx);
                part.may(|it| it.object() == Some(object) || is_frame(it))
            };
            for (_, fields) in self
                .summary
                .objects
                .iter()
                .filter(|it| is_held(it.0) && seen.insert(it.0))
            {
                pending.extend(fields.iter().map(|(_, field)| (field, Flags::WIDENED)));
            }
        }
        joined(flat)
    }
}

/// A value with one taint for each origin.
fn joined(value: Value) -> Value {
    let mut taints = Vec::<Taint>::new();
    for taint in value.taints() {
        match taints
            .iter_mut()
            .find(|known| known.origin == taint.origin && known.is_joinable(taint))
        {
            Some(known) => *known = known.joined(taint).lacking(Flags::SAME),
            None => taints.push(*taint),
        }
    }
    value.with_distinct_taints(taints)
}
