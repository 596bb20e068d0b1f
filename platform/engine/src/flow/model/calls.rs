//! The flows of library functions that run the project's code, or leave data for it.

use super::Modelled;
use crate::domain::{Atom, Cleared, Kind, Obj, Value};
use crate::flow::args::Args;
use crate::flow::member::{Access, constant_keys};
use crate::flow::{assign, template};
use crate::ir::ExprKind;
use crate::ir::{Shape, Sym};
use crate::language::Callback;
use crate::models::How;
use crate::resolve::{Cell, Edge};

impl Modelled<'_, '_> {
    /// The flows that run other code, or leave data for it.
    pub(super) fn in_calls(&mut self) -> Option<Value> {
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
            How::Exposed => run
                .memory
                .index(
                    &Obj::shared(Kind::Exposed).into(),
                    &subject.untainted(),
                    span,
                )
                .or_unknown(),
            How::Listen => {
                let listener = run
                    .memory
                    .with_named_functions(first)
                    .those(Atom::is_function);
                let listener = run.memory.shareable(&listener);
                for event in events(subject) {
                    run.memory
                        .store(Obj::shared(Kind::Exposed), event, listener.clone(), false);
                }
                Value::unknown()
            }
            How::Emit => {
                let load = |event| run.memory.load(Obj::shared(Kind::Exposed), event);
                let listeners: Value = events(subject).filter_map(load).collect();
                let results = (!listeners.is_empty())
                    .then(|| self.invoke(&listeners, self.rest.iter().cloned()));
                first.or(&results.unwrap_or_default()).or_unknown()
            }
            How::Extract => {
                template::extract(&mut run.memory, subject, false, span);
                Value::scalar()
            }
            how @ (How::Any | How::All) => {
                let first_step = args.first_step.min(run.memory.trails.next());
                let verdict = match args.all().any(|it| it != subject) {
                    true => self.by_callback(),
                    false => run.memory.any_value(subject, span),
                };
                // One outcome is that of every element.
                let truth = how == How::All;
                let every = (verdict.proves(truth)).for_every(&self.run.memory.trails, first_step);
                Value::scalar()
                    .proving(true, &verdict.proves(true))
                    .proving(truth, &every)
            }
            How::Each
            | How::Indexed
            | How::Filter
            | How::Find
            | How::Reduce
            | How::Then
            | How::Promise => self.by_callback(),
            How::Invoke | How::Call | How::Apply => self.forward(),
            How::Partial | How::Bind => {
                let ahead = self
                    .rest
                    .iter()
                    .skip(usize::from(self.flow.how == How::Bind));
                let ahead = Args {
                    named: self.args.named.clone(),
                    ..Args::new(span, ahead.cloned())
                };
                if ahead.all().any(Value::is_tainted) {
                    run.maybe(|run| run.call_value(subject, &ahead));
                }
                subject.clone()
            }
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
        // An instance of a class that implements a function's interface.
        let is_instance = |it: &&Value| it.objects().any(|it| it.kind.class().is_some());
        for instance in self.args.all().filter(is_instance) {
            for &name in memory.file.traits().function_methods {
                let method = memory.member(instance, name, Access::Call, span).value;
                given.push(method.those(Atom::is_function));
            }
        }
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
        let first_step = self.run.memory.trails.next();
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
        let element = self.run.memory.trails.revisit(element);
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
            _ if how == How::Indexed => vec![element.clone(), Value::scalar()],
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
        let (args, known) = (
            Args::new(span, given),
            self.run.memory.state.cleared.clone(),
        );
        let (result, passed) = self.run.maybe(|run| {
            let result = run.call_value(&callback, &args);
            (result, run.memory.state.cleared.since(&known))
        });
        // An asynchronous function gives a promise, which is true, and what it throws stops nothing.
        let text = self.run.memory.file.text;
        let is_async = (self.args.items.iter()).any(|it| {
            matches!(it.value().kind, ExprKind::Closure(_))
                && it.value().span.text(text).starts_with("async")
        });
        let (result, passed) = match is_async {
            true if matches!(how, How::Each | How::Indexed) => (result, Cleared::default()),
            true => (Value::scalar(), Cleared::default()),
            false => (result, passed),
        };
        let every = |cleared: Cleared| cleared.for_every(&self.run.memory.trails, first_step);
        let (passed, all_refused) = (every(passed), every(result.proves(false)));
        if matches!(how, How::Each | How::Indexed) {
            self.run.assume(&passed);
        }
        let memory = &mut self.run.memory;
        let accepted = result.proves(true).apply(element, &memory.trails);
        match how {
            How::Any | How::All => result,
            How::Each | How::Indexed => memory.list_of(span, result),
            How::Filter => memory.list_of(span, accepted).proving(false, &all_refused),
            _ => accepted.or(&Value::unknown()).proving(false, &all_refused),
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
            if !takes_receiver {
                forwarded.positional = self.args.select(&mut self.run.memory, &self.flow.with);
            }
            for list in std::mem::take(&mut forwarded.positional) {
                forwarded.spread_list(&mut self.run.memory, &list);
            }
        }
        // A library that calls a plain function as a method gives it a receiver of its own.
        let view = self.run.memory.view;
        let takes_self = |id| {
            view.function(id)
                .params
                .first()
                .is_some_and(|it| &*it.name == "self")
        };
        if self.args.receiver.is_some()
            && self.subject.closures().any(|it| takes_self(it.id))
            && view.traits_of(self.run.memory.id).explicit_receiver
        {
            forwarded.positional.insert(0, Value::unknown());
        }
        self.run.call_value(&self.subject, &forwarded)
    }
}

/// The keys under which the listeners for an event are kept, apart from the variables of templates.
fn events(name: &Value) -> impl Iterator<Item = Sym> + use<> {
    let names = constant_keys(name).unwrap_or_default().into_iter();
    names.map(|it| it.and(Sym::of("<listeners>").0))
}
