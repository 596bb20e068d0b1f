//! The ways that a model can say data passes through a call.

use super::args::Args;
use super::member::constant_keys;
use super::pattern::as_regex;
use super::run::Run;
use super::taint::{Move, Taint};
use super::value::{Atom, Obj, ObjKind, Value};
use crate::files::Language;
use crate::ir::{Expr, Op, Shape, Sym};
use crate::link::Site;
use crate::models::{Argument, Classes, Flow, How};

impl<'p> Run<'p> {
    pub(super) fn flow(&mut self, flow: &Flow, args: &Args<'p>) -> Value {
        let inputs = self.select_args(&flow.from, args);
        let subject: Value = inputs.iter().cloned().collect::<Value>().or_unknown();
        let (place, skipped) = match flow.from.0.first().map(|path| path.argument) {
            Some(Argument::At(position)) => (args.written(&flow.from).next(), position + 1),
            _ => (args.receiver_place(), 0),
        };
        let rest = args.positional.get(skipped..).unwrap_or_default();
        let (site, language) = (args.site, self.frame.file.module.language);
        let next = |at: usize| rest.get(at).cloned().unwrap_or_default();
        let result = match flow.how {
            How::Text => self
                .derive(&subject, args, Move::Through)
                .map_taints(|t| t.clone().without(Classes::NOSQL)),
            How::Tidy => self.tidy(&subject, site),
            How::Parse => self
                .derive(&subject, args, Move::Through)
                .map_taints(|taint| Taint {
                    classes: if taint.classes.meets(Classes::SQL) {
                        taint.classes | flow.restores
                    } else {
                        taint.classes
                    },
                    whole: true,
                    ..taint.clone()
                }),
            How::Normalize => {
                let path = if inputs.len() > 1 {
                    self.join_path(&inputs, site)
                } else {
                    subject
                };
                self.tidy(&path, site).map_taints(|taint| Taint {
                    normalized: true,
                    ..taint.clone()
                })
            }
            How::Split => {
                let part = self.derive(&subject, args, Move::Through);
                part.map_taints(|taint| taint.clone().without(Classes::NOSQL))
            }
            How::Same => subject,
            How::Concat if subject.objects().any(|object| object.is_list()) => {
                self.chain(&inputs, site)
            }
            How::Concat => self.concat(&inputs, site),
            How::Path => self.join_path(&inputs, site),
            How::Format => self.format(&subject, args),
            How::Printf => self.printf(&subject, rest, site),
            How::Join if rest.len() > 1 => {
                let list = self.tuple_of(site, rest.iter().cloned());
                self.join_text(&subject, Some(&list), site)
            }
            How::Join => self.join_text(&subject, rest.first(), site),
            How::Equals => self.compare(Op::Eq, &subject, &next(0), site),
            How::ReplacePattern => {
                let [pattern, replacement] = match self.select_args(&flow.with, args).pop() {
                    Some(pattern) => [pattern, next(0)],
                    None => [0, 1].map(next),
                };
                self.replace(
                    &subject,
                    &as_regex(&pattern, language),
                    &replacement,
                    true,
                    args,
                )
            }
            How::Exchange => self.replace(&next(1), &subject, &next(0), true, args),
            How::Property => {
                let Some(Atom::Str(key)) = subject.only() else {
                    return Value::unknown();
                };
                let values: Value = self
                    .program
                    .property(key)
                    .iter()
                    .map(|&value| Atom::Str(value.into()))
                    .collect();
                if values.is_empty() {
                    next(0).or(&Value::unknown())
                } else {
                    values
                }
            }
            How::Render | How::Inline => {
                let maps = self.select_args(&flow.with, args);
                let context = self.context_of(&maps, args);
                if flow.how == How::Render {
                    return self.render(&subject, context, args);
                }
                self.render_inline(&subject, &context, args);
                Value::unknown()
            }
            How::Expose => {
                self.set_index(
                    &Atom::Object(Obj::shared(ObjKind::Exposed)).into(),
                    None,
                    &subject.untainted(),
                    next(0),
                    site,
                );
                args.receiver.clone().unwrap_or_else(Value::unknown)
            }
            How::Extract => {
                self.copy_fields(&subject, Obj::shared(ObjKind::Globals), false, site.span);
                Value::scalar()
            }
            How::Save => {
                self.save(&subject, args);
                subject.untainted().or(&Value::unknown())
            }
            How::Row => self.row(&subject, site),
            How::List => self.tuple_of(site, inputs),
            How::Buffer => {
                let buffer = self.literal(site, Shape::Buffer);
                self.store_field(buffer, Sym::LEN, Atom::Int(0).into(), true);
                let texts: Vec<_> = inputs
                    .into_iter()
                    .filter(|input| !input.surely(Atom::is_scalar))
                    .collect();
                self.append(&Atom::Object(buffer).into(), None, &texts, site)
            }
            How::Append => self.append(&subject, place, rest, site),
            How::Replace
                if language == Language::Java && subject.objects().any(|map| !map.is_list()) =>
            {
                self.flow_in_collection(How::Set, &subject, &inputs, rest, place, args)
            }
            How::Replace | How::ReplaceFirst => {
                let [pattern, replacement] = [0, 1].map(next);
                self.replace(
                    &subject,
                    &pattern,
                    &replacement,
                    flow.how == How::Replace
                        && rest
                            .get(2)
                            .is_none_or(|count| count.only() == Some(&Atom::Int(-1))),
                    args,
                )
            }
            How::Substitute => {
                let [replacement, text] = [0, 1].map(next);
                self.replace(
                    &text,
                    &as_regex(&subject, language),
                    &replacement,
                    true,
                    args,
                )
            }
            How::Any if rest.is_empty() => {
                Value::scalar().proving(true, &self.any_value(&subject, site).proves(true))
            }
            How::Any => Value::scalar().proving(
                true,
                &self.flow_by_callback(flow.how, &subject, args).proves(true),
            ),
            How::Each | How::Filter | How::Find | How::Reduce | How::Then | How::Promise => {
                self.flow_by_callback(flow.how, &subject, args)
            }
            How::Invoke | How::Call | How::Apply => self.forward(flow.how, &subject, rest, args),
            How::Inject => {
                let made = self.maybe(|run| run.inject(&subject, site));
                self.list_of(site, made)
            }
            _ => self.flow_in_collection(flow.how, &subject, &inputs, rest, place, args),
        };
        if flow.restores.is_empty() {
            return result;
        }
        result.map_taints(|taint| Taint {
            classes: taint.classes | (taint.escaped & flow.restores),
            ..taint.clone()
        })
    }

    fn append(
        &mut self,
        subject: &Value,
        place: Option<&'p Expr>,
        parts: &[Value],
        site: Site,
    ) -> Value {
        let parts: Vec<_> = parts
            .iter()
            .map(|part| {
                self.rendered(part, site)
                    .map_taints(|taint| taint.moved(Move::Store, site))
            })
            .collect();
        let lists: Vec<_> = subject.objects().collect();
        for (&list, part) in lists
            .iter()
            .flat_map(|list| parts.iter().map(move |part| (list, part)))
        {
            self.push(list, part.clone(), lists.len() == 1);
        }
        if !lists.is_empty() || subject.libraries().next().is_some() && !subject.is_tainted() {
            return subject.clone();
        }
        let joined = self.concat(&[std::slice::from_ref(subject), &parts].concat(), site);
        place
            .into_iter()
            .filter(|place| place.is_plain_place())
            .for_each(|place| self.assign(place, joined.clone()));
        joined
    }

    /// What a dependency provides: its result, or for a generator what it yields.
    fn inject(&mut self, provider: &Value, site: Site) -> Value {
        let provide = |closure: super::value::Closure| match self.program.function(closure.id).kind
        {
            crate::ir::FunctionKind::Class => self.instances(&Atom::Func(closure).into(), site),
            _ => {
                self.out.calls.push(closure.id);
                self.read_expected(super::world::Cell::Return(closure.id))
            }
        };
        let result: Value = provider.closures().map(provide).collect();
        if result.surely(|atom| matches!(atom, Atom::Object(list) if list.is_list())) {
            self.any_value(&result, site)
        } else {
            result
        }
    }

    fn flow_in_collection(
        &mut self,
        how: How,
        subject: &Value,
        inputs: &[Value],
        rest: &[Value],
        place: Option<&'p Expr>,
        args: &Args<'p>,
    ) -> Value {
        let site = args.site;
        let stored = |value: &Value| {
            value
                .clone()
                .map_taints(|taint| taint.moved(Move::Store, site))
        };
        match (how, rest) {
            (How::Remove, []) => return self.remove_at(subject, 0, site),
            (How::Remove, [element])
                if element.is_tainted()
                    && let Some(at) = self
                        .positions(subject)
                        .and_then(|all| all.iter().position(|one| one == element)) =>
            {
                return self.remove_at(subject, at as i64, site);
            }
            (How::Remove, _) => {
                return self.flow_in_collection(How::Pop, subject, inputs, rest, place, args);
            }
            // A box, such as an `AtomicReference`, is a list of one.
            (How::Set, [_]) if subject.objects().any(Obj::is_list) => {
                self.clear(subject);
                return self.flow_in_collection(How::Push, subject, inputs, rest, place, args);
            }
            // `args.get("page", type=int)`
            (How::Get, _)
                if args
                    .by_name(Sym::of("type"))
                    .is_some_and(|to| self.instances(to, site).surely(Atom::is_scalar)) =>
            {
                return Value::scalar();
            }
            (How::Pop, [at])
                if subject.objects().any(|list| list.is_list())
                    && let Some(&Atom::Int(at)) = at.only() =>
            {
                return self.remove_at(subject, at, site);
            }
            (How::Get | How::Pop, [key, fallback @ ..]) => {
                let found = self.index(subject, key, site);
                if how == How::Pop {
                    self.remove_key(subject, constant_keys(key).map(|keys| keys[0]), site);
                }
                let fallback = fallback.iter().chain(args.by_name(Sym::of("default")));
                return fallback.fold(found, Value::or);
            }
            (How::Get | How::Element, _) => return self.any_value(subject, site),
            (How::Pop, []) => return self.remove_at(subject, -1, site),
            (How::Shift, _) => return self.remove_at(subject, 0, site),
            (How::Set, [key, value, ..]) => {
                self.set_index(subject, place, key, stored(value), site)
            }
            (How::Push | How::Insert, _) => {
                // Java's `add` takes a position first where it has two arguments.
                let how = if rest.len() == 2 && self.frame.file.module.language == Language::Java {
                    How::Insert
                } else {
                    how
                };
                if how == How::Insert {
                    self.shuffle(subject, site);
                }
                // A library's own `add` or `append` keeps nothing that the project reads back.
                let lists = self.writable(
                    &subject.those(|atom| !matches!(atom, Atom::Library(..))),
                    place.filter(|_| subject.libraries().next().is_none()),
                    site,
                );
                for (&list, value) in lists.iter().flat_map(|list| {
                    rest.iter()
                        .chain(args.at(usize::MAX))
                        .map(move |value| (list, value))
                }) {
                    self.push(
                        list,
                        stored(value),
                        how == How::Push && lists.len() == 1 && args.more.is_empty(),
                    );
                }
            }
            (How::Clear, _) => self.clear(subject),
            (How::Merge, _) => {
                let targets = self.writable(subject, place, site);
                for &target in &targets {
                    self.copy_entries(target, rest, args, targets.len() == 1);
                }
                if targets.is_empty() {
                    return rest.iter().fold(subject.clone(), Value::or);
                }
            }
            (How::Map, _) => {
                let map = self.new_map(site);
                self.copy_entries(map, &args.positional, args, true);
                return Atom::Object(map).into();
            }
            (How::Values, _) if subject.objects().next().is_none() => return subject.clone(),
            (How::Values | How::Keys | How::Items | How::Zip, _) => {
                let element = match how {
                    How::Values => self.any_value(subject, site),
                    How::Keys => self.any_key(subject, site),
                    How::Items => {
                        let pair = [self.any_key(subject, site), self.any_value(subject, site)];
                        self.tuple_of(site, pair)
                    }
                    _ => {
                        let row: Vec<_> =
                            inputs.iter().map(|list| self.element(list, site)).collect();
                        self.tuple_of(site, row)
                    }
                };
                return self.list_of(site, element);
            }
            _ => {}
        }
        subject.clone()
    }

    /// Copies maps, lists of pairs and named arguments into a map, or lists into a list.
    pub(super) fn copy_entries(
        &mut self,
        target: Obj,
        sources: &[Value],
        args: &Args<'p>,
        replace: bool,
    ) {
        let site = args.site;
        for source in sources {
            if target.is_list() {
                self.append_all(target, source, site);
            } else if source.objects().any(|object| object.is_list()) {
                let pairs = self
                    .positions(source)
                    .unwrap_or_else(|| vec![self.any_value(source, site)]);
                for pair in pairs {
                    let [key, value] = [0, 1].map(|at| self.field(&pair, Sym::index(at), site));
                    self.set_index(&Atom::Object(target).into(), None, &key, value, site);
                }
            } else {
                self.copy_fields(source, target, replace, site.span);
            }
        }
        for (name, value) in args
            .named
            .iter()
            .chain([&(Sym::ANY, args.more_named.clone())])
        {
            self.store_field(target, *name, value.clone(), replace && *name != Sym::ANY);
        }
    }

    fn flow_by_callback(&mut self, how: How, subject: &Value, args: &Args<'p>) -> Value {
        let site = args.site;
        let is_function = |value: &&Value| {
            value
                .atoms()
                .iter()
                .any(|atom| matches!(atom, Atom::Func(_) | Atom::Library(..) | Atom::Collector(_)))
        };
        let mut given: Vec<_> = args
            .all()
            .map(|value| self.as_callable(value, site))
            .collect();
        // An observer: `subscribe({ next })`.
        let observers = args
            .all()
            .flat_map(Value::objects)
            .filter(|_| how == How::Then);
        given.extend(observers.filter_map(|observer| self.load_field(observer, Sym::of("next"))));
        let Some(callback) = given
            .iter()
            .filter(|value| *value != subject || how == How::Promise)
            .find(is_function)
        else {
            // The same names serve as queries: `users.find({ name })`, `rows.filter(id=1)`.
            return Value::unknown()
                .with_taints(subject.taints().iter().cloned())
                .or(&subject.those(|_| how != How::Find));
        };
        let element = match how {
            How::Then => return self.maybe(|run| run.invoke(callback, site, [subject.clone()])),
            How::Promise => {
                let resolved = self.literal(site, Shape::List);
                self.maybe(|run| {
                    run.invoke(
                        callback,
                        site,
                        [Atom::Collector(resolved).into(), Value::unknown()],
                    )
                });
                return self
                    .load_field(resolved, Sym::ANY)
                    .unwrap_or_default()
                    .or_unknown();
            }
            _ => self.any_value(subject, site),
        };
        if how == How::Reduce {
            let start = args
                .positional
                .last()
                .filter(|last| *last != callback)
                .unwrap_or(&element)
                .clone();
            let result = self
                .maybe(|run| run.invoke(callback, site, [start.clone(), element, Value::scalar()]));
            return start.or(&result).or(&Value::unknown());
        }
        let key = self.any_key(&subject.untainted(), site);
        let takes_pair = callback
            .closures()
            .any(|closure| self.program.function(closure.id).params.len() == 2);
        let given = match self.frame.file.module.language {
            Language::Java | Language::Ruby if takes_pair => {
                vec![self.any_key(subject, site).or(&element), element.clone()]
            }
            Language::JavaScript => vec![element.clone(), key, subject.clone()],
            _ => vec![element.clone()],
        };
        let result = self.maybe(|run| run.invoke(callback, site, given));
        let accepted = result.proves(true).apply(element);
        match how {
            How::Any => result,
            How::Each => self.list_of(site, result),
            How::Filter => self.list_of(site, accepted),
            _ => accepted.or(&Value::unknown()),
        }
    }

    /// `f.call(…)`, `f.apply(…)`, and functions that call their first argument with the others.
    fn forward(&mut self, how: How, callee: &Value, rest: &[Value], args: &Args<'p>) -> Value {
        let mut forwarded = Args {
            callee: None,
            items: &[],
            receiver: None,
            positional: rest.to_vec(),
            ..args.clone()
        };
        if how != How::Invoke && !rest.is_empty() {
            forwarded.receiver = Some(forwarded.positional.remove(0));
        }
        if how == How::Apply {
            for list in std::mem::take(&mut forwarded.positional) {
                self.spread(&list, &mut forwarded);
            }
        }
        let callee = self.as_callable(callee, args.site);
        self.nested(|run| run.dispatch(&callee, None, &forwarded))
    }
}
