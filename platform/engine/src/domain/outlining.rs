//! Works out the outline of a summary.

use rustc_hash::FxHashSet;

use super::atoms::Atom;
use super::input::Input;
use super::object::{Kind, Obj};
use super::outline::{Destination, Outline};
use super::summary::Summary;
use super::taint::{Flags, Taint};
use super::value::Value;
use crate::ir::Sym;

impl Summary {
    pub(crate) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Box::new(Outline::of(self)))
    }

    /// Whether data in this input may reach a sink, shared state or a callback.
    pub(crate) fn hands_on(&self, input: Input) -> bool {
        self.outline().handed_on.contains(&input)
    }
}

impl Outline {
    fn of(summary: &Summary) -> Self {
        let (mut outline, paths) = (Self::default(), &summary.paths);
        outline.result = summary.result.atoms().iter().map(as_type).collect();
        let mut handed_on = Vec::from_iter(summary.sinks.iter().map(|it| it.taint));
        outline.add(summary, &summary.result, Destination::Result);
        outline.add(summary, &summary.thrown, Destination::Thrown);
        for store in summary.stores.iter().filter(|it| it.name != Sym::LEN) {
            match store.object.path() {
                Some(path) => {
                    let mut input = paths.input_of(path);
                    input.variable = input
                        .variable
                        .or(paths.is_frame(path).then_some(store.name));
                    outline.add(summary, &store.value, Destination::Input(input));
                }
                None => handed_on.extend(data_within(summary, &store.value)),
            }
        }
        for callback in &summary.callbacks {
            callback
                .all()
                .for_each(|it| handed_on.extend(data_within(summary, it)));
        }
        for input in handed_on
            .iter()
            .filter_map(Taint::path)
            .map(|it| paths.input_of(it))
        {
            outline
                .handed_on
                .extend((!outline.handed_on.contains(&input)).then_some(input));
        }
        outline
    }

    fn add(&mut self, summary: &Summary, value: &Value, to: Destination) {
        for taint in data_within(summary, value) {
            let from = taint.path().map(|it| summary.paths.input_of(it));
            let is_like = |it: &&mut (_, Taint, _)| {
                (it.0, it.2) == (from, to)
                    && it.1.is_joinable(&taint)
                    && (from.is_some() || it.1.origin == taint.origin)
            };
            match self.moves.iter_mut().find(is_like) {
                Some((_, known, _)) => *known = known.joined(&taint),
                None if from.map(Destination::Input) == Some(to) => {}
                None => self.moves.push((from, taint, to)),
            }
        }
    }
}

fn as_type(atom: &Atom) -> Atom {
    match *atom {
        Atom::Object(object) if object.is_shared() => atom.clone(),
        Atom::Object(object) if object.kind.class().is_some() => {
            Atom::Object(Obj::type_of(object.kind))
        }
        Atom::Func(closure) => Atom::function(closure.id),
        Atom::Bound(id, _) => Atom::function(id),
        Atom::Object(_) | Atom::Input(..) | Atom::Collector(_) | Atom::Text(_) => Atom::Unknown,
        _ => atom.clone(),
    }
}

/// The data in a value of a summary, and in the objects that it holds.
fn data_within(summary: &Summary, value: &Value) -> Vec<Taint> {
    let (mut data, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![(value, Flags::empty())];
    while let Some((part, flags)) = pending.pop() {
        data.extend(part.taints().iter().map(|it| it.with(flags)));
        let is_held = |object: Obj| {
            part.may(|atom| match (atom, object.kind) {
                (Atom::Func(closure), Kind::Frame(_)) => closure.env == object.ctx,
                _ => atom.object() == Some(object),
            })
        };
        for (_, fields) in summary
            .objects
            .iter()
            .filter(|it| is_held(it.0) && seen.insert(it.0))
        {
            pending.extend(fields.iter().map(|(_, field)| (field, Flags::WIDENED)));
        }
    }
    data
}
