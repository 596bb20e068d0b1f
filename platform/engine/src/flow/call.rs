//! Calls: what they reach, and what the project's own functions then do.

use goosy_protocol::Mode;
use smallvec::SmallVec;

use super::apply::{Application, Binding};
use super::args::Args;
use super::member::constant_keys;
use super::outlined::OutlinedCall;
use super::sink::check_intrinsic;
use super::targets::Callee;
use super::transfer::Transfer;
use super::{library, variant};
use crate::class::Classes;
use crate::domain::{Atom, Closure, Flags, Kind, Obj, Root, Summary, Value};
use crate::ir::{Call, ExprKind, FunctionKind, Item, Op, Span, Sym};
use crate::link::FuncId;
use crate::models::Name;
use crate::resolve::{Cell, Edge};

/// One function that a call may run, with the objects that it was read from.
type Target = (Closure, Value);

impl<'p> Transfer<'p> {
    pub(super) fn call(&mut self, call: &'p Call, span: Span) -> Value {
        let mut args = Args {
            callee: Some(&call.callee),
            items: &call.args,
            constructs: call.constructs,
            is_implied: call.fallback.is_some()
                && matches!(&call.callee.kind, ExprKind::Field(base, _) if !matches!(base.kind, ExprKind::Field(..) | ExprKind::Call(_))),
            ..Args::new(span, [])
        };
        let callee = self.callee(call, &mut args);
        args.first_step = self.memory.trails.next();
        for item in &call.args {
            let value = self.eval(item.value());
            match item {
                Item::Positional(_) => args.push(value),
                Item::Named(name, _) => args.named.push((*name, value)),
                Item::Keyed(..) => args.more_named.join(&value),
                Item::Spread(_) => args.spread_list(&mut self.memory, &value),
                Item::SpreadNamed(_) => args.spread_map(&mut self.memory, &value),
            }
        }
        if !self.memory.state.live {
            return Value::default();
        }
        self.control.may_throw(&mut self.memory, &Value::default());
        let result = self.dispatch(callee, &args);
        self.memory.checked(result)
    }

    /// What a call calls. The receiver goes into `args`.
    fn callee(&mut self, call: &'p Call, args: &mut Args<'p>) -> Callee {
        let span = call.callee.span;
        match &call.callee.kind {
            ExprKind::Field(base, name) if matches!(base.kind, ExprKind::Super(_)) => {
                args.receiver = Some(self.eval(base));
                Callee::method(Callee::of_super(&mut self.memory, *name, span), *name)
            }
            // A script's variables are fields of the globals, and no methods.
            ExprKind::Field(base, name) if !matches!(base.kind, ExprKind::Op(Op::Globals, _)) => {
                let receiver = self.eval(base);
                let callee =
                    Callee::of_member(&mut self.memory, &receiver, *name, call.fallback, span);
                args.receiver = callee.has_receiver.then_some(receiver);
                Callee {
                    value: self.run_getters(
                        callee.value,
                        args.receiver.as_ref().unwrap_or(&Value::default()),
                        span,
                    ),
                    ..callee
                }
            }
            ExprKind::Index(base, key) => {
                let (receiver, key) = (self.eval(base), self.eval(key));
                let callee = match constant_keys(&key).as_deref() {
                    Some(&[name]) if !key.may(Atom::is_scalar) => {
                        Callee::of_member(&mut self.memory, &receiver, name, None, span)
                    }
                    _ => Callee::of_unknown_key(&mut self.memory, &receiver, &key, span),
                };
                args.receiver = Some(receiver);
                callee
            }
            _ => {
                let callee = self.eval(&call.callee);
                if callee.is_tainted() {
                    check_intrinsic(self, "<call>", &Args::new(args.span, [callee.clone()]));
                }
                Callee::of_value(&mut self.memory, &callee, span)
            }
        }
    }

    /// Calls a value that the solver has at hand.
    pub(crate) fn call_value(&mut self, callee: &Value, args: &Args<'p>) -> Value {
        let callee = Callee::of_value(&mut self.memory, callee, args.span);
        if self.memory.state.live {
            self.dispatch(callee, args)
        } else {
            Value::default()
        }
    }

    /// Reads a field, and runs the methods that reading it runs.
    pub(super) fn read_field(&mut self, base: &Value, name: Sym, span: Span) -> Value {
        let value = self.memory.field(base, name, span);
        let value = library::read_untyped(&mut self.memory, name, span).or(&value);
        let value = self.run_getters(value, base, span);
        match Callee::of_missing_field(&mut self.memory, base, name, span) {
            Some(fallback) => {
                let key = span
                    .text(self.memory.file.text)
                    .rsplit(['.', '>'])
                    .next()
                    .unwrap_or_default();
                let args = Args {
                    receiver: Some(base.clone()),
                    ..Args::new(span, [Value::text(key.trim())])
                };
                value.or(&self.maybe(|run| run.call_value(&fallback, &args)))
            }
            None => value,
        }
    }

    pub(super) fn run_getters(&mut self, value: Value, base: &Value, span: Span) -> Value {
        let (view, own) = (self.memory.view, self.memory.id);
        let is_getter = |atom: &Atom| {
            atom.closure()
                .is_some_and(|it| view.function(it.id).kind == FunctionKind::Getter)
        };
        if !value.may(is_getter) {
            return value;
        }
        // Within a getter, its name is the field behind it.
        let getters =
            value.those(|it| is_getter(it) && it.closure().is_some_and(|it| it.id != own));
        let args = Args {
            receiver: Some(base.clone()),
            ..Args::new(span, [])
        };
        let got = if getters.is_empty() {
            Value::unknown()
        } else {
            self.maybe(|run| run.call_value(&getters, &args))
        };
        value.keeping(|it| !is_getter(it)).or(&got)
    }

    pub(super) fn dispatch(&mut self, mut callee: Callee, args: &Args<'p>) -> Value {
        let mut result = self.defer_inputs(&mut callee.value, args);
        let mut is_many = false;
        if callee.value.may(Atom::is_many) {
            if !self.memory.view.is_resolving() {
                let view = self.memory.view;
                match view.overflow(&callee.value, view.limits.outlined_targets) {
                    Some(aside) => {
                        is_many = aside.may(Atom::is_many);
                        callee.value.join(&aside.those(Atom::is_function));
                    }
                    None => result.join(&self.call_aside(&callee.value, args)),
                }
            }
            if let Some(name) = callee
                .method
                .filter(|_| callee.value.has(&Atom::Many(None)))
            {
                let own = self.call_on_many(name, args);
                if own.has(&Atom::Many(None)) {
                    result.join(&library::call_untyped(self, &callee, args));
                }
                result.join(&own);
            }
        }
        let is_deferred = !result.is_empty();
        let targets = callee.targets(&mut self.memory, args);
        let others = callee
            .value
            .those(|it| matches!(it, Atom::Library(..) | Atom::Collector(_)));
        if targets.is_empty() && others.is_empty() {
            return if is_deferred {
                result.or_unknown()
            } else {
                self.call_unresolved(&callee, args)
            };
        }
        is_many |= targets.len() > self.memory.view.limits.exact_targets;
        if is_many {
            result.join(&self.call_many(&targets, args));
        }
        let own = targets.iter().filter(|_| !is_many).map(Ok);
        let options: SmallVec<[_; 2]> = own.chain(others.atoms().iter().map(Err)).collect();
        let all = |run: &mut Self| {
            run.each(&options, |run, option| match *option {
                Ok(target) => run.call_target(target, args, false),
                Err(Atom::Library(name, route)) => {
                    library::check_as_untyped(run, *name, &callee, args);
                    library::call(run, *name, route.as_ref(), args)
                }
                Err(Atom::Collector(object)) => {
                    run.memory.store(
                        *object,
                        Sym::ANY,
                        args.at(0).cloned().unwrap_or_default(),
                        false,
                    );
                    Value::unknown()
                }
                Err(_) => Value::default(),
            })
        };
        // A known target does not hide one that is not known.
        let is_open = callee.value.has(&Atom::Unmodelled);
        result.join(&if is_open || is_many || is_deferred {
            self.maybe(all)
        } else {
            all(self)
        });
        if is_open {
            result.join(&library::call_untyped(self, &callee, args));
        }
        result
    }

    /// Calls one of so many targets that each is only something that may happen.
    pub(super) fn call_many(&mut self, targets: &[Target], args: &Args<'p>) -> Value {
        let (view, mut result) = (self.memory.view, Value::default());
        let mut call = (!view.is_resolving()).then(|| OutlinedCall::new(args));
        // The first few that have sinks are worth their cost.
        let mut room = view.limits.exact_targets;
        let mut is_exact = |summary: &Summary| {
            let is_chosen = room > 0
                && summary
                    .sinks
                    .iter()
                    .any(|it| it.goal.class().meets(Classes::ALL));
            room -= usize::from(is_chosen);
            is_chosen || (summary.is_slight() && summary.moves_data())
        };
        for target in targets {
            let id = target.0.id;
            let is_added = match call.as_mut().filter(|_| self.library_for(id).is_none()) {
                Some(call) if view.is_class(id) => {
                    call.add_instance(self, Obj::type_of(Kind::Instance(id, 0)));
                    let name = view.traits_of(id).constructor;
                    let found = self.memory.class_member(id, true, name, args.span);
                    let summary = |it: Closure| Some((it, view.summary(it.id)?));
                    for (constructor, summary) in
                        found.unwrap_or_default().closures().filter_map(summary)
                    {
                        call.add(self, constructor, summary);
                    }
                    true
                }
                Some(_) if !self.is_strained() && view.summary(id).is_some_and(&mut is_exact) => {
                    false
                }
                Some(call) => {
                    view.summary(id).inspect(|it| call.add(self, target.0, it));
                    true
                }
                None => false,
            };
            if !is_added {
                let value = self.call_target(target, args, true);
                result = self.memory.bounded(result.or(&value));
            }
        }
        result.or(&call.map(|it| it.finish(self)).unwrap_or_default())
    }

    /// Whether a call of one of the project's functions is taken as a library's, and by which model.
    fn library_for(&self, id: FuncId) -> Option<Option<Name>> {
        let view = self.memory.view;
        let model = view
            .model_of(id)
            .filter(|&name| view.models.describes_call(name));
        // A fast scan asks of a test only what its own code does.
        let is_unread = view.mode == Mode::Fast && self.memory.file.is_test && !view.is_in_test(id);
        (model.is_some() || is_unread).then_some(model)
    }

    /// A call that reaches nothing that is known.
    fn call_unresolved(&mut self, callee: &Callee, args: &Args<'p>) -> Value {
        let is_pending = self.memory.view.is_resolving() || self.closures.awaits_summary;
        if callee.value.is_empty()
            && is_pending
            && !args.receiver.as_ref().is_some_and(Value::is_tainted)
        {
            return Value::default();
        }
        if let Some((receiver, name)) = callee.attribute(&mut self.memory, args) {
            return self.memory.field(receiver, name, args.span);
        }
        let mut result = library::call_untyped(self, callee, args);
        let namesakes = callee.namesakes(&mut self.memory, args);
        if !namesakes.is_empty() {
            // Whether it is this method is a guess, and so is whatever the call's data does there.
            let guess = |value: &Value| value.clone().touch_taints(|it| it.flags |= Flags::BY_NAME);
            let args = Args {
                receiver: None,
                ..args.with(Flags::BY_NAME)
            };
            result.join(&guess(&self.maybe(|run| run.call_value(&namesakes, &args))));
        }
        result
    }

    fn call_target(
        &mut self,
        (closure, bound): &Target,
        args: &Args<'p>,
        is_one_of_many: bool,
    ) -> Value {
        let view = self.memory.view;
        match self.library_for(closure.id) {
            Some(Some(name)) => return library::call(self, name, None, args),
            Some(None) => return library::call_unknown(self, args),
            None => {}
        }
        match view.is_class(closure.id) || args.constructs {
            true if is_one_of_many => self.maybe(|run| run.construct(*closure, args)),
            true => self.construct(*closure, args),
            false => self.call_function(*closure, bound, args, is_one_of_many),
        }
    }

    /// Calls one of the project's functions. `bound` has the objects that it was read from.
    pub(super) fn call_function(
        &mut self,
        closure: Closure,
        bound: &Value,
        args: &Args<'p>,
        is_one_of_many: bool,
    ) -> Value {
        let function = self.memory.view.function(closure.id);
        let (receiver, shifted) = self.receiver_for(closure.id, bound, args);
        let params = args.bind(&mut self.memory, function, shifted);
        let call = Binding {
            closure,
            receiver,
            params,
            args,
            is_one_of_many,
        };
        self.memory.calls += 1;
        self.control.steps += 1;
        if self.memory.view.is_resolving() {
            return self.announce_call(call);
        }
        self.closures.note_applied(closure);
        let Some(general) = self.memory.view.summary(closure.id) else {
            self.closures.awaits_summary = true;
            return Value::default();
        };
        if self.is_strained() && !general.is_slight() {
            let args = Args {
                receiver: Some(call.receiver.clone()),
                positional: args.positional[usize::from(shifted).min(args.positional.len())..]
                    .to_vec(),
                ..args.clone()
            };
            let mut widened = OutlinedCall::new(&args);
            widened.add(self, closure, general);
            return widened.finish(self);
        }
        let variant = variant::choose(self, general, &call);
        let summary = variant.as_deref().unwrap_or(general);
        let result = Application::new(self, summary, &call).finish();
        // A summary leaves out what arithmetic keeps of its inputs.
        if result.has(&Atom::Scalar) && result.atoms().len() == 1 {
            result.computed_from(args.all())
        } else {
            result
        }
    }

    /// Tells the table what a function is given, and gives what it may return.
    fn announce_call(&mut self, call: Binding<'_, 'p>) -> Value {
        let (view, id) = (self.memory.view, call.closure.id);
        let function = view.function(id);
        self.ledger.edges.push((
            id,
            if self.closures.is_calling_input {
                Edge::CallsBack
            } else {
                Edge::Calls
            },
        ));
        let takes_receiver = function.kind == FunctionKind::ClassMethod || view.owner(id).is_none();
        let receiver = function
            .this
            .filter(|_| takes_receiver)
            .map(|local| (local, &call.receiver));
        let params = function
            .params
            .iter()
            .zip(&call.params)
            .filter_map(|(param, given)| Some((param.local, given.as_ref()?)));
        let calls_names = self.memory.file.traits().calls_names;
        for (local, value) in params.chain(receiver) {
            let is_telling = |it: &Atom| {
                it.is_reference()
                    || matches!(it, Atom::Input(_, false) | Atom::Unmodelled | Atom::Many(_))
                    || (calls_names && matches!(it, Atom::Str(_)))
            };
            if value.may(is_telling) {
                self.ledger
                    .edges
                    .extend(value.closures().map(|it| (it.id, Edge::Mentions)));
                let passed = if call.is_one_of_many {
                    self.memory.without_objects(value)
                } else {
                    value.clone()
                };
                self.ledger.announced.push((Cell::Param(id, local), passed));
            }
        }
        let mut result = Value::unknown();
        for atom in view.read(Cell::Return(id)).map_or(&[][..], Value::atoms) {
            let Some(path) = atom.path() else {
                result.add(atom.clone());
                continue;
            };
            let position = (0..call.params.len()).find(|&at| Root::Param(at as u32).path() == path);
            result.join(
                &position
                    .map_or(Some(&call.receiver), |at| call.params[at].as_ref())
                    .cloned()
                    .unwrap_or_default(),
            );
        }
        result
    }

    /// The receiver, and whether it was passed as the first argument: `Base.method(self)`.
    fn receiver_for(&mut self, id: FuncId, bound: &Value, args: &Args<'_>) -> (Value, bool) {
        let (view, memory) = (self.memory.view, &mut self.memory);
        let function = view.function(id);
        let given = args.receiver.clone().unwrap_or_default();
        let is_class = |atom: &Atom| matches!(atom, Atom::Func(_));
        let mut is_on_class = || {
            bound.is_empty()
                && (given.may(is_class) || given.inputs().any(|it| memory.kinds(it).may(is_class)))
        };
        let receiver = match function.kind {
            _ if function.this.is_none() => return (Value::default(), false),
            FunctionKind::ClassMethod if is_on_class() => given,
            FunctionKind::ClassMethod => {
                let classes: Value = bound
                    .objects()
                    .filter_map(|it| it.kind.class())
                    .map(Atom::function)
                    .collect();
                if classes.is_empty() {
                    view.owner(id).map(Atom::function).into_iter().collect()
                } else {
                    classes
                }
            }
            FunctionKind::Method if view.traits_of(id).explicit_receiver && is_on_class() => {
                return (args.at(0).cloned().unwrap_or_default().or_unknown(), true);
            }
            _ if bound.is_empty() || bound.objects().any(Obj::is_type) => given,
            // The data of the value that it was read from is the receiver's too.
            _ if bound.atoms().iter().all(|it| given.has(it)) => given.being(bound.untainted()),
            _ => bound
                .inputs()
                .fold(bound.clone(), |all, path| all.or(&memory.input_value(path))),
        };
        let any = || {
            view.owner(id).map_or_else(Value::unknown, |class| {
                Obj::type_of(Kind::Declared(class)).into()
            })
        };
        (if receiver.is_empty() { any() } else { receiver }, false)
    }
}
