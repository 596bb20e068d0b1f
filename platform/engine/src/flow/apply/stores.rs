//! Makes a callee's stores in what its caller gave it.

use smallvec::SmallVec;

use super::Application;
use crate::digest::digest;
use crate::domain::{Atom, Kind, Link, Obj, PathId, Root, Store, Value};
use crate::flow::{assign, text};
use crate::ir::{Expr, Item, Sym};

impl<'p> Application<'_, 'p> {
    pub(super) fn store_all(&mut self, may_replace: bool) {
        let summary = self.summary;
        let prepared = |store: &Store| {
            (
                store
                    .object
                    .path()
                    .map(|it| self.actual(summary.paths.start_of(it))),
                self.value(&store.value),
            )
        };
        let values: SmallVec<[_; 4]> = summary.stores.iter().map(prepared).collect();
        for (store, (base, value)) in summary.stores.iter().zip(values) {
            let replaces = may_replace && store.replaces && !self.call.is_one_of_many;
            match store.object.path().zip(base) {
                _ if value.is_empty() => {}
                Some((path, base)) => self.store(path, &base, store.name, value, replaces),
                None => self.store_in(&[store.object], &Value::default(), store.name, value, false),
            }
        }
    }

    pub(super) fn store(
        &mut self,
        path: PathId,
        base: &Value,
        name: Sym,
        value: Value,
        replaces: bool,
    ) {
        let (place, span) = (self.place(path), self.span());
        match name {
            _ if self.summary.paths.is_within(path) => self.store_within(path, name, &value),
            Sym::POINTEE => assign::store_through(self.run, base, place, value, replaces, span),
            Sym::TAIL => _ = text::append(self.run, base, place, &[value], span),
            _ => {
                let is_data = value.is_tainted() || value.may(Atom::is_object);
                let objects = if is_data {
                    self.writable(path)
                } else {
                    self.run.memory.writable(base)
                };
                self.store_in(&objects, base, name, value, replaces && objects.len() == 1);
            }
        }
    }

    fn store_within(&mut self, path: PathId, name: Sym, value: &Value) {
        let start = self.summary.paths.start_of(path);
        let (base, data) = (self.actual(start), self.run.memory.data_within(value));
        let objects = match data.is_tainted() {
            true => self.writable(start),
            false => self.run.memory.writable(&base),
        };
        let data = data.or(&value.those(Atom::is_function));
        self.run.memory.store_anywhere(&base, &objects, name, &data);
    }

    fn store_in(&mut self, objects: &[Obj], base: &Value, name: Sym, value: Value, replaces: bool) {
        let (span, memory) = (self.span(), &mut self.run.memory);
        for &object in objects {
            match name {
                Sym::ENTRIES => memory.copy_fields(&value, object, false, span),
                Sym::LEN => memory.forget_length(object),
                _ => assign::store_field(memory, object, base, name, value.clone(), replaces),
            }
        }
    }

    /// The objects that a store at a path goes to. A value that has none is given one.
    fn writable(&mut self, path: PathId) -> SmallVec<[Obj; 2]> {
        let (base, place) = (self.actual(path), self.place(path));
        if let Link::Root(Root::Frame(function)) = self.summary.paths.link(path) {
            return SmallVec::from_slice(&[self.frame(function)]);
        }
        let mut objects = assign::writable(self.run, &base, place);
        if let Some((parent, name)) = self
            .summary
            .paths
            .split(path)
            .filter(|_| objects.is_empty())
        {
            let holders = self.writable(parent);
            let place = digest(&(self.run.memory.place(self.span()), path)) as u32;
            let overlay = Obj::own(Kind::Overlay(self.run.memory.id, place));
            let name = if name == Sym::ELEMENT { Sym::ANY } else { name };
            let holder = self.actual(parent);
            self.store_in(
                &holders,
                &holder,
                name,
                base.clone().or(&overlay.into()),
                false,
            );
            objects.push(overlay);
        }
        if base.containers().next().is_none() {
            self.actuals.insert(
                path,
                base.or(&objects.iter().map(|&it| Atom::Object(it)).collect()),
            );
        }
        objects
    }

    /// The expression that the caller gave for a parameter or the receiver.
    pub(super) fn place(&self, path: PathId) -> Option<&'p Expr> {
        match self.summary.paths.link(path) {
            Link::Root(Root::Receiver) => self.call.args.receiver_place(),
            Link::Root(Root::Param(position)) => {
                match self.call.args.items.get(position as usize) {
                    Some(Item::Positional(written)) => Some(written),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
