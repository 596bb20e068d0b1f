//! The ways that a model can say data passes through a call.

use super::args::Args;
use super::atoms::Atom;
use super::library::{constants, derive};
use super::member::constant_keys;
use super::object::{Kind, Obj};
use super::pattern::as_regex;
use super::taint::Flags;
use super::trail::Move;
use super::transfer::Transfer;
use super::value::Value;
use super::{assign, columns, guard, template, text};
use crate::ir::{Expr, Op, Shape, Sym};
use crate::language::Callback;
use crate::models::{Argument, Classes, Flow, How};
use crate::resolve::{Cell, Edge};

/// One call of a function whose model is a flow.
pub(super) struct Modelled<'a, 'p> {
    run: &'a mut Transfer<'p>,
    flow: &'a Flow,
    args: &'a Args<'p>,
    /// The values that the flow is from, and their join.
    inputs: Vec<Value>,
    subject: Value,
    /// The arguments after that.
    rest: &'a [Value],
}

impl<'a, 'p> Modelled<'a, 'p> {
    pub(super) fn new(run: &'a mut Transfer<'p>, flow: &'a Flow, args: &'a Args<'p>) -> Self {
        let inputs = args.select(&mut run.memory, &flow.from);
        let subject = inputs.iter().cloned().collect::<Value>().or_unknown();
        let skipped = match flow.from.0.first().map(|path| path.argument) {
            Some(Argument::At(position)) => position + 1,
            _ => 0,
        };
        Self {
            run,
            flow,
            args,
            inputs,
            subject,
            rest: args.positional.get(skipped..).unwrap_or_default(),
        }
    }

    pub(super) fn result(mut self) -> Value {
        let result = self
            .in_text()
            .or_else(|| self.in_calls())
            .unwrap_or_else(|| self.in_collection(self.flow.how));
        // Only parsing makes objects of text.
        let restores = self.flow.restores
            - if self.flow.how == How::Parse {
                Classes::NONE
            } else {
                Classes::STRUCTURAL
            };
        if restores.is_empty() {
            result
        } else {
            result.map_taints(|taint| taint.restoring(restores))
        }
    }

    /// Where the subject was read from.
    fn place(&self) -> Option<&'p Expr> {
        match self.flow.from.0.first().map(|path| path.argument) {
            Some(Argument::At(_)) => self.args.written(&self.flow.from).next(),
            _ => self.args.receiver_place(),
        }
    }

    fn next(&self, at: usize) -> Value {
        self.rest.get(at).cloned().unwrap_or_default()
    }

    fn in_text(&mut self) -> Option<Value> {
        let ([first, second], place) = (
            [0, 1].map(|at| self.next(at)),
            (self.flow.how == How::Append).then(|| self.place()),
        );
        let (run, args, subject, span) = (&mut *self.run, self.args, &self.subject, self.args.span);
        let traits = run.memory.file.traits();
        Some(match self.flow.how {
            How::Text | How::Split => {
                derive(run, subject, args, Move::Through).map_taints(|it| it.as_text())
            }
            How::Tidy => text::tidy(run, subject, span),
            How::Parse => {
                derive(run, subject, args, Move::Through).map_taints(|it| it.with(Flags::WHOLE))
            }
            How::Normalize => {
                let path = if self.inputs.len() > 1 {
                    text::join_path(run, &self.inputs, span)
                } else {
                    subject.clone()
                };
                text::tidy(run, &path, span).touch_taints(|it| it.flags |= Flags::NORMALIZED)
            }
            How::Same => subject.clone(),
            How::Concat if subject.objects().any(Obj::is_list) => {
                run.memory.chain(&self.inputs, span)
            }
            How::Concat => text::concat(run, &self.inputs, span),
            How::Path => text::join_path(run, &self.inputs, span),
            How::Format => text::format(run, subject, args),
            How::Printf => text::printf(run, subject, self.rest, span),
            How::Join if self.rest.len() > 1 => {
                let list = run.memory.tuple_of(span, self.rest.iter().cloned());
                text::join(run, subject, Some(&list), span)
            }
            How::Join => text::join(run, subject, self.rest.first(), span),
            How::Equals => guard::compare(run, Op::Eq, subject, &first, span),
            How::ReplacePattern => {
                let (pattern, replacement) =
                    match args.select(&mut run.memory, &self.flow.with).pop() {
                        Some(pattern) => (pattern, first),
                        None => (first, second),
                    };
                let pattern = as_regex(&constants(run, &pattern), traits);
                text::replace(run, subject, &pattern, &replacement, true, args)
            }
            How::Exchange => text::replace(run, &second, subject, &first, true, args),
            // A map has a method of this name too.
            How::Replace
                if traits.overloads_functions && subject.objects().any(|it| !it.is_list()) =>
            {
                self.in_collection(How::Set)
            }
            How::Replace | How::ReplaceFirst => {
                let is_unlimited = self
                    .rest
                    .get(2)
                    .is_none_or(|count| count.only() == Some(&Atom::Int(-1)));
                text::replace(
                    run,
                    subject,
                    &first,
                    &second,
                    self.flow.how == How::Replace && is_unlimited,
                    args,
                )
            }
            How::Substitute => {
                let pattern = as_regex(&constants(run, subject), traits);
                text::replace(run, &second, &pattern, &first, true, args)
            }
            How::Property => {
                let values = match constants(run, subject).only() {
                    Some(Atom::Str(key)) => run.memory.view.property(key),
                    _ => &[],
                };
                match values {
                    [] => first.or(&Value::unknown()),
                    _ => values
                        .iter()
                        .map(|&value| Atom::Str(value.into()))
                        .collect(),
                }
            }
            How::Buffer => {
                let buffer = run.memory.new_list(span, Shape::Buffer).into();
                let texts = self
                    .inputs
                    .iter()
                    .filter(|input| !input.surely(Atom::is_scalar));
                text::append(run, &buffer, None, &Vec::from_iter(texts.cloned()), span)
            }
            How::Append => text::append(run, subject, place.flatten(), self.rest, span),
            How::Save => {
                columns::save(run, subject, args);
                subject.untainted().or(&Value::unknown())
            }
            How::Row => columns::row(run, subject, span),
            _ => return None,
        })
    }

    /// The flows that run other code, or leave data for it.
    fn in_calls(&mut self) -> Option<Value> {
        let first = self.next(0);
        let (run, args, subject, span) = (&mut *self.run, self.args, &self.subject, self.args.span);
        Some(match self.flow.how {
            how @ (How::Render | How::Inline) => {
                let maps = args.select(&mut run.memory, &self.flow.with);
                let context = self.context(&maps);
                match how {
                    How::Render => template::render(self.run, &self.subject, context, span),
                    _ => template::render_inline(self.run, &self.subject, &context, args),
                }
            }
            How::Expose => {
                assign::set_index(
                    run,
                    &Obj::shared(Kind::Exposed).into(),
                    None,
                    &subject.untainted(),
                    first,
                    span,
                );
                args.receiver.clone().unwrap_or_else(Value::unknown)
            }
            How::Extract => {
                template::extract(&mut run.memory, subject, false, span);
                Value::scalar()
            }
            How::Any if self.rest.is_empty() => {
                Value::scalar().proving(true, &run.memory.any_value(subject, span).proves(true))
            }
            How::Any => Value::scalar().proving(true, &self.by_callback().proves(true)),
            How::Each | How::Filter | How::Find | How::Reduce | How::Then | How::Promise => {
                self.by_callback()
            }
            How::Invoke | How::Call | How::Apply => self.forward(),
            How::Inject => {
                let made = self.inject();
                self.run.memory.list_of(span, made)
            }
            _ => return None,
        })
    }

    /// A template's variables: the entries of these maps, and the named arguments.
    fn context(&mut self, maps: &[Value]) -> Value {
        match maps {
            [only] if self.args.named.is_empty() && self.args.more_named.is_empty() => only.clone(),
            [] if self.args.named.is_empty() && self.args.more_named.is_empty() => Value::default(),
            _ => {
                let map = self.run.memory.literal(self.args.span, Shape::Map);
                self.copy_entries(map, maps, true);
                map.into()
            }
        }
    }

    /// What a dependency provides: its result, or for a generator what it yields.
    fn inject(&mut self) -> Value {
        let (view, span) = (self.run.memory.view, self.args.span);
        let mut result = Value::default();
        for provider in self.subject.closures() {
            if view.is_class(provider.id) {
                result.join(
                    &self
                        .run
                        .memory
                        .instances(&Atom::Func(provider).into(), span),
                );
                continue;
            }
            self.run.ledger.edges.push((provider.id, Edge::Mentions));
            let args = Args {
                more: Value::unknown(),
                more_named: Value::unknown(),
                ..Args::new(span, [])
            };
            result.join(&match view.is_resolving() {
                true => view
                    .read(Cell::Return(provider.id))
                    .map(|it| it.those(Atom::is_reference))
                    .unwrap_or_default(),
                false => self
                    .run
                    .maybe(|run| run.call_value(&Atom::Func(provider).into(), &args)),
            });
        }
        let is_list = |atom: &Atom| atom.object().is_some_and(Obj::is_list);
        if result.surely(is_list) {
            self.run.memory.any_value(&result, span)
        } else {
            result
        }
    }

    fn in_collection(&mut self, how: How) -> Value {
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
                        found.join(&memory.any_method(&subject, key))
                    }
                    _ => {}
                }
                return fallback
                    .iter()
                    .chain(self.args.by_name(Sym::DEFAULT))
                    .fold(found, Value::or);
            }
            (How::Get | How::Element, _) => return memory.any_value(&subject, span),
            (How::Pop, []) => return memory.remove_at(&subject, -1, span),
            (How::Set, [key, value, ..]) => {
                let (value, place) = (
                    memory.trails.move_all(value.clone(), Move::Store, span),
                    self.place(),
                );
                assign::set_index(self.run, &subject, place, key, value, span);
            }
            (How::Push | How::Insert, _) => self.add(how),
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
                return map.into();
            }
            (How::Values, _) if subject.objects().next().is_none() => {}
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
    fn copy_entries(&mut self, target: Obj, sources: &[Value], replace: bool) {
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

    /// The argument that the call calls.
    fn callback(&mut self) -> Option<Value> {
        let (memory, how, span) = (&mut self.run.memory, self.flow.how, self.args.span);
        let others = self
            .args
            .all()
            .filter(|value| **value != self.subject || how == How::Promise);
        let mut given: Vec<_> = others
            .map(|value| memory.named_functions(value, span).or(value))
            .collect();
        // An observer: `subscribe({ next })`.
        let observers = self
            .args
            .all()
            .flat_map(Value::objects)
            .filter(|_| how == How::Then);
        given.extend(observers.filter_map(|observer| memory.load(observer, Sym::of("next"))));
        let at = given.iter().position(|it| it.may(Atom::is_function));
        let at = at.or_else(|| {
            given.iter().position(|it| {
                it.may(Atom::is_callable) && !it.is_tainted()
                    || memory.shareable(it).may(Atom::is_function)
            })
        });
        Some(given.swap_remove(at?))
    }

    fn invoke(&mut self, callback: &Value, given: impl IntoIterator<Item = Value>) -> Value {
        let args = Args::new(self.args.span, given);
        self.run.maybe(|run| run.call_value(callback, &args))
    }

    fn by_callback(&mut self) -> Value {
        let (subject, how, span) = (self.subject.clone(), self.flow.how, self.args.span);
        let Some(callback) = self.callback() else {
            // The same names serve as queries: `users.find({ name })`, `rows.filter(id=1)`.
            return subject.keeping(|_| how != How::Find).or(&Value::unknown());
        };
        let element = match how {
            How::Then => return self.invoke(&callback, [subject]),
            How::Promise => {
                let resolved = self.run.memory.literal(span, Shape::List);
                self.invoke(
                    &callback,
                    [Atom::Collector(resolved).into(), Value::unknown()],
                );
                return self
                    .run
                    .memory
                    .load(resolved, Sym::ANY)
                    .unwrap_or_default()
                    .or_unknown();
            }
            _ => self.run.memory.any_value(&subject, span),
        };
        if how == How::Reduce {
            let start = self
                .args
                .positional
                .last()
                .filter(|last| !last.may(Atom::is_function))
                .unwrap_or(&element)
                .clone();
            let result = self.invoke(&callback, [start.clone(), element, Value::scalar()]);
            return start.or(&result).or(&Value::unknown());
        }
        let (view, memory) = (self.run.memory.view, &mut self.run.memory);
        let takes = |count| {
            callback
                .closures()
                .any(|it| view.function(it.id).params.len() >= count)
        };
        let given = match memory.file.traits().callback {
            Callback::KeyFirst if takes(2) => {
                vec![memory.any_key(&subject, span).or(&element), element.clone()]
            }
            Callback::ElementFirst if takes(2) => vec![
                element.clone(),
                memory.any_key(&subject.untainted(), span),
                subject,
            ],
            _ => vec![element.clone()],
        };
        let result = self.invoke(&callback, given);
        let memory = &mut self.run.memory;
        let accepted = result.proves(true).apply(element, &memory.trails);
        match how {
            How::Any => result,
            How::Each => memory.list_of(span, result),
            How::Filter => memory.list_of(span, accepted),
            _ => accepted.or(&Value::unknown()),
        }
    }

    /// `f.call(…)`, `f.apply(…)`, and functions that call their first argument with the others.
    fn forward(&mut self) -> Value {
        let mut forwarded = Args {
            callee: None,
            items: &[],
            receiver: None,
            positional: self.rest.to_vec(),
            ..self.args.clone()
        };
        let takes_receiver = self.flow.how == How::Call
            || (self.flow.how == How::Apply && self.flow.with.0.is_empty());
        if takes_receiver && !self.rest.is_empty() {
            forwarded.receiver = Some(forwarded.positional.remove(0));
        }
        if self.flow.how == How::Apply {
            for list in std::mem::take(&mut forwarded.positional) {
                forwarded.spread_list(&mut self.run.memory, &list);
            }
        }
        self.run.call_value(&self.subject, &forwarded)
    }
}
