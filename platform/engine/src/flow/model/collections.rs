//! The flows of a library's methods of lists and maps.

use super::Modelled;
use crate::class::Classes;
use crate::domain::{Atom, Flags, Move, Obj, Taint, Value};
use crate::flow::member::constant_keys;
use crate::flow::{assign, sets};
use crate::ir::{Shape, Sym};
use crate::models::How;

impl Modelled<'_, '_> {
    pub(super) fn in_collection(&mut self, how: How) -> Value {
        let (subject, span) = (self.subject.clone(), self.args.span);
        let memory = &mut self.run.memory;
        match (how, self.rest) {
            (How::List, _) => return memory.tuple_of(span, std::mem::take(&mut self.inputs)),
            (How::Remove, []) | (How::Shift, _) => return memory.remove_at(&subject, 0, span),
            (How::Remove, [element])
                if element.is_tainted()
                    && let Some(at) = memory
                        .positions(&subject)
                        .and_then(|all| all.iter().position(|it| it == element)) =>
            {
                return memory.remove_at(&subject, at as i64, span);
            }
            (How::Remove, _) => return self.in_collection(How::Pop),
            // A box, such as an `AtomicReference`, is a list of one.
            (How::Set, [_])
                if subject.objects().any(Obj::is_list) || subject.inputs().next().is_some() =>
            {
                memory.clear(&subject);
                return self.in_collection(How::Push);
            }
            // `args.get("page", type=int)`
            (How::Get, _)
                if self
                    .args
                    .by_name(Sym::of("type"))
                    .is_some_and(|to| memory.instances(to, span).surely(Atom::is_scalar)) =>
            {
                return Value::scalar();
            }
            (How::Pop, [at])
                if subject.objects().any(Obj::is_list)
                    && let Some(&Atom::Int(at)) = at.only() =>
            {
                return memory.remove_at(&subject, at, span);
            }
            (How::Get | How::Pop, [key, fallback @ ..]) => {
                let mut found = memory.index(&subject, key, span);
                match constant_keys(key) {
                    keys if how == How::Pop => {
                        memory.remove_key(&subject, keys.map(|keys| keys[0]), span)
                    }
                    // `getattr(self, name)`
                    None if self.args.receiver.is_none() => {
                        found.join(&memory.any_method(&subject, key, true))
                    }
                    _ => {}
                }
                return fallback
                    .iter()
                    .chain(self.args.by_name(Sym::DEFAULT))
                    .fold(found, Value::or);
            }
            (How::Get | How::Element, _) => return memory.any_value(&subject, span),
            (How::Last, []) => return memory.last(&subject, span),
            (How::Last, _) => return memory.any_value(&subject, span),
            (How::Slice, _) => return memory.slice(&subject, None, span),
            (How::Size, _) => return sets::size(&subject),
            (How::Intersection, _) => return memory.intersection(&self.inputs),
            (How::Difference, [allowed]) => return memory.difference(&subject, allowed, span),
            (How::Pick, [allowed]) => {
                let (keys, values) = (
                    memory.any_key(allowed, span),
                    memory.any_value(&subject, span),
                );
                let map = memory.literal(span, Shape::Map);
                memory.store(map, Sym::KEYS, keys, true);
                memory.store(map, Sym::ANY, values, true);
                return map.into();
            }
            (How::Numbered, _) => {
                let pair = [Value::scalar(), memory.element(&subject, span)];
                let pair = memory.tuple_of(span, pair);
                return memory.list_of(span, pair);
            }
            (How::Pop, []) => return memory.remove_at(&subject, -1, span),
            (How::Set, [key, value, ..]) => {
                let (value, place) = (
                    memory.trails.move_all(value.clone(), Move::Store, span),
                    self.place(),
                );
                // A method that sets an entry sets no property, whatever its key.
                let is_entry = |it: &Taint| self.args.receiver.is_none() || !it.has(Flags::CHOSE);
                let map = subject
                    .clone()
                    .with_taints(subject.taints().iter().copied().filter(is_entry));
                let key = match self.args.receiver {
                    Some(_) => &key.clone().map_taints(|it| it.without(Classes::PROTOTYPE)),
                    None => key,
                };
                assign::set_index(self.run, &map, place, key, value, span);
            }
            (How::Push | How::Insert, _) => self.add(how),
            (How::Inherit, _) => {
                let map = memory.literal(span, Shape::Map);
                memory.store(map, Sym::BASES, subject.untainted(), true);
                return Value::from(map).or(&subject.data());
            }
            (How::Clear, _) => memory.clear(&subject),
            (How::Merge, _) => {
                let targets = assign::writable(self.run, &subject, self.place());
                targets
                    .iter()
                    .for_each(|&target| self.copy_entries(target, self.rest, targets.len() == 1));
                if targets.is_empty() {
                    return self.rest.iter().fold(subject, Value::or);
                }
            }
            (How::Map, _) => {
                let map = memory.literal(span, Shape::Map);
                self.copy_entries(map, &self.args.positional, true);
                // Its keys are then the sender's too.
                let given = self.args.positional.iter().flat_map(Value::taints);
                let whole = given.filter(|it| it.has(Flags::WHOLE) && it.path().is_none());
                return Value::from(map).or(&Value::carrying(whole.copied()));
            }
            // A set of a string's characters stands for them as the string does.
            (How::Values, _) if subject.only().is_some_and(|it| it.text().is_some()) => {
                return subject;
            }
            // Where iterating over a map gives its keys, only a method gives its values.
            (How::Values, _)
                if subject.objects().next().is_none()
                    && !(memory.file.traits().iterates_keys
                        && self.args.all().next().is_none()) => {}
            (How::Values | How::Keys | How::Items | How::Zip, _) => {
                let element = match how {
                    How::Values => memory.any_value(&subject, span),
                    How::Keys => memory.any_key(&subject, span),
                    How::Items => {
                        let pair = [
                            memory.any_key(&subject, span),
                            memory.any_value(&subject, span),
                        ];
                        memory.tuple_of(span, pair)
                    }
                    _ => {
                        let row: Vec<_> = self
                            .inputs
                            .iter()
                            .map(|list| memory.element(list, span))
                            .collect();
                        memory.tuple_of(span, row)
                    }
                };
                return memory.list_of(span, element);
            }
            _ => {}
        }
        subject
    }

    fn add(&mut self, how: How) {
        let (subject, span) = (&self.subject, self.args.span);
        // Where functions are overloaded, one of two arguments takes a position first.
        let is_at_end = how == How::Push
            && !(self.rest.len() == 2 && self.run.memory.file.traits().overloads_functions);
        if !is_at_end {
            self.run.memory.shuffle(subject, span);
        }
        // A library's own `add` or `append` keeps nothing that the project reads back.
        let place = self.place().filter(|_| !subject.may(Atom::is_library));
        let lists = assign::writable(self.run, &subject.keeping(|atom| !atom.is_library()), place);
        let memory = &mut self.run.memory;
        for value in self.rest.iter().chain(self.args.at(usize::MAX)) {
            let value = memory.trails.move_all(value.clone(), Move::Store, span);
            let is_sure = is_at_end && lists.len() == 1 && self.args.more.is_empty();
            lists
                .iter()
                .for_each(|&list| memory.push(list, value.clone(), is_sure));
        }
    }

    /// Copies maps, lists of pairs and named arguments into a map, or lists into a list.
    pub(super) fn copy_entries(&mut self, target: Obj, sources: &[Value], replace: bool) {
        let (args, span) = (self.args, self.args.span);
        for source in sources {
            let memory = &mut self.run.memory;
            let is_list = source.objects().any(Obj::is_list);
            if target.is_list() || (is_list && target.path().is_some()) {
                memory.append_all(target, source, span);
            } else if is_list {
                for pair in memory
                    .positions(source)
                    .unwrap_or_else(|| vec![memory.any_value(source, span)])
                {
                    let [key, value] =
                        [0, 1].map(|at| self.run.memory.field(&pair, Sym::index(at), span));
                    assign::set_index(self.run, &target.into(), None, &key, value, span);
                }
            } else {
                memory.copy_fields(source, target, replace, span);
            }
        }
        let memory = &mut self.run.memory;
        match args.spread.is_empty() {
            _ if args.more_named.is_empty() => {}
            true => memory.store(target, Sym::ANY, args.more_named.clone(), false),
            false => memory.copy_fields(&args.spread, target, false, span),
        }
        args.named
            .iter()
            .for_each(|(name, value)| memory.store(target, *name, value.clone(), replace));
    }
}
