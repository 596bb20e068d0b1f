//! Calls of the project's own functions: their targets, and how arguments reach parameters.

use smallvec::SmallVec;

use super::args::Args;

use super::member::{constant_keys, statics};
use super::run::{Frame, Phase, Run};
use super::taint::Move;
use super::value::{Atom, Closure, Ctx, Obj, ObjKind, Value};
use super::world::Cell;
use crate::files::Language;
use crate::ir::{Call, ExprKind, Function, FunctionKind, Param, ParamKind, Sym};
use crate::link::{FuncId, Site};

impl<'p> Run<'p> {
    pub(super) fn call(&mut self, call: &'p Call, site: Site) -> Value {
        let mut args = Args {
            callee: Some(&call.callee),
            items: &call.args,
            constructs: call.constructs,
            ..Args::new(site, [])
        };
        let (callee, method) = self.callee(call, &mut args);
        self.eval_args(&call.args, &mut args);
        if self.frame.tries > 0 {
            self.may_throw(&Value::default());
        }
        let result = self.nested(|run| run.dispatch(&callee, method, &args));
        self.state.cleared.apply(result)
    }

    /// What a call calls and, for a method, its name. The receiver goes into `args`.
    fn callee(&mut self, call: &'p Call, args: &mut Args<'p>) -> (Value, Option<Sym>) {
        let (site, language) = (self.site(call.callee.span), self.frame.file.module.language);
        let (receiver, name) = match &call.callee.kind {
            ExprKind::Field(base, name) if matches!(base.kind, ExprKind::Super(_)) => {
                args.receiver = Some(self.eval(base));
                return (self.super_member(*name, site), Some(*name));
            }
            ExprKind::Field(base, name) => (self.eval(base), *name),
            ExprKind::Index(base, key) => {
                let (receiver, key) = (self.eval(base), self.eval(key));
                let callee = self.index(&receiver, &key, site);
                args.receiver = Some(receiver);
                return (callee, constant_keys(&key).map(|names| names[0]));
            }
            _ => {
                let callee = self.eval(&call.callee);
                self.check_intrinsic("<call>", &Args::new(args.site, [callee.clone()]));
                return (self.as_callable(&callee, site), None);
            }
        };
        let mut callee = if language.keeps_methods_apart() {
            self.method(&receiver, name, site)
        } else {
            Value::default()
        };
        if callee.is_empty() && self.is_collection_method(&receiver, name) {
            callee = Value::unknown();
        } else if callee.is_empty() {
            callee = self.member(&receiver, name, site).0;
        }
        if !callee.is_empty()
            && !callee
                .atoms()
                .iter()
                .any(|atom| matches!(atom, Atom::Func(_) | Atom::Library(..)))
        {
            if let Some(global) = call
                .fallback
                .filter(|_| callee.only() == Some(&Atom::Unknown))
            {
                let global = self.variable(global, site);
                args.receiver = global.libraries().next().map(|_| receiver);
                return (global, None);
            }
            // The one method of a Java lambda has whatever name its interface gave it.
            let is_lambda = |atom: &Atom| matches!(atom, Atom::Func(f) if self.program.function(f.id).kind != FunctionKind::Class);
            if language == Language::Java && receiver.atoms().iter().any(is_lambda) {
                return (receiver.those(is_lambda), None);
            }
        }
        args.receiver = Some(receiver);
        (callee, Some(name))
    }

    /// Whether `receiver.name` is the language's own method of a list or map, and not something
    /// that was stored in it under an unknown key.
    fn is_collection_method(&mut self, receiver: &Value, name: Sym) -> bool {
        let is_plain = |atom: &Atom| match atom {
            Atom::Object(object) => matches!(object.kind, ObjKind::Literal(..)),
            atom => !atom.is_reference(),
        };
        receiver.objects().next().is_some()
            && receiver.atoms().iter().all(is_plain)
            && self
                .frame
                .file
                .untyped
                .is_some_and(|any| self.program.models.has_member(any, name))
            && receiver.objects().all(|object| {
                [name, Sym::BASES]
                    .into_iter()
                    .all(|field| self.load_field(object, field).is_none())
            })
    }

    /// Calls a value with arguments that the solver made up.
    pub(super) fn invoke(
        &mut self,
        callee: &Value,
        site: Site,
        arguments: impl IntoIterator<Item = Value>,
    ) -> Value {
        self.nested(|run| run.dispatch(callee, None, &Args::new(site, arguments)))
    }

    /// Where some targets are known, they stand for the ones that are not.
    pub(super) fn dispatch(
        &mut self,
        callee: &Value,
        method: Option<Sym>,
        args: &Args<'p>,
    ) -> Value {
        let is_callable = |atom: &&Atom| match atom {
            Atom::Object(object) => matches!(object.kind, ObjKind::Instance(_)) && method.is_none(),
            Atom::Func(_) | Atom::Library(..) | Atom::Collector(_) => true,
            _ => false,
        };
        let language = self.frame.file.module.language;
        let is_invocable = matches!(language, Language::Python | Language::Php);
        let mut targets: SmallVec<[_; 2]> = callee.atoms().iter().filter(is_callable).collect();
        targets.retain(|target| is_invocable || !matches!(target, Atom::Object(_)));
        if language == Language::Java && targets.len() > 1 {
            let best = targets.iter().map(|target| self.fit(target, args)).max();
            targets.retain(|target| Some(self.fit(target, args)) == best);
        }
        if targets.is_empty() {
            let untyped = method
                .zip(self.frame.file.untyped)
                .and_then(|(name, any)| self.program.models.member(any, name));
            return match untyped {
                _ if callee.is_empty() && self.phase == Phase::Link => Value::default(),
                // Reading an attribute is a call in Ruby.
                _ if language == Language::Ruby
                    && args.all().next().is_none()
                    && callee.only() != Some(&Atom::Unknown)
                    && (untyped.is_none()
                        || args
                            .receiver
                            .iter()
                            .flat_map(Value::objects)
                            .any(|object| matches!(object.kind, ObjKind::Instance(_)))) =>
                {
                    callee
                        .clone()
                        .or(&args.receiver.as_ref().map(Value::data).unwrap_or_default())
                }
                Some(name) => self.call_library(name, None, args),
                None => self.call_unknown(args),
            };
        }
        self.each(&targets, |run, target| match target {
            Atom::Func(closure) => {
                run.targets = targets.len();
                let result = run.call_closure(*closure, args);
                run.targets = 0;
                result
            }
            Atom::Library(name, route) => run.call_library(*name, route.as_ref(), args),
            Atom::Collector(object) => {
                run.store_field(
                    *object,
                    Sym::ANY,
                    args.at(0).cloned().unwrap_or_default(),
                    false,
                );
                Value::unknown()
            }
            instance => {
                let receiver = Value::from((*instance).clone());
                let name = Sym::of(if language == Language::Php {
                    "__invoke"
                } else {
                    "__call__"
                });
                let method = run.member(&receiver, name, args.site).0;
                run.nested(|run| {
                    run.dispatch(
                        &method,
                        Some(name),
                        &Args {
                            receiver: Some(receiver),
                            ..args.clone()
                        },
                    )
                })
            }
        })
    }

    /// How well an overload suits these arguments: by their number, then by their types.
    fn fit(&self, target: &Atom, args: &Args<'_>) -> (bool, bool) {
        let Atom::Func(closure) = target else {
            return (true, true);
        };
        let (params, text) = (
            &self.program.function(closure.id).params,
            self.program.file_of(closure.id).text,
        );
        let suits = |(param, given): (&Param, &Value)| {
            let declared = param
                .annotations
                .first()
                .map_or("", |declared| declared.span.text(text));
            let is_text = |atom: &Atom| matches!(atom, Atom::Str(_) | Atom::Text(_));
            let is_made = given.atoms().iter().any(|atom| match atom {
                Atom::Library(name, _) => self.program.models.rows(*name).source.is_none(),
                atom => atom.is_reference(),
            });
            match declared {
                "String" | "CharSequence" => given.objects().next().is_none(),
                "Object" | "" => true,
                _ => is_made || !(given.is_tainted() || given.atoms().iter().any(is_text)),
            }
        };
        let is_open = params
            .last()
            .is_some_and(|last| last.kind == ParamKind::Rest);
        (
            is_open || params.len() == args.positional.len(),
            params.iter().zip(&args.positional).all(suits),
        )
    }

    fn call_closure(&mut self, closure: Closure, args: &Args<'p>) -> Value {
        let function = self.program.function(closure.id);
        if let Some(name) = self
            .program
            .model_of(closure.id)
            .filter(|&name| self.program.models.describes_call(name))
        {
            return self.call_library(name, None, args);
        }
        if function.kind != FunctionKind::Class && !args.constructs {
            return self.call_function(closure, args);
        }
        let ctx = self.context(
            args.site,
            Closure {
                env: Ctx::SHARED,
                this: Some((closure.id, Ctx::SHARED)),
                ..closure
            },
        );
        let instance = Value::from(Atom::Object(
            self.allocate(ObjKind::Instance(closure.id), ctx),
        ));
        let args = Args {
            receiver: Some(instance.clone()),
            constructs: false,
            ..args.clone()
        };
        if function.kind != FunctionKind::Class {
            return instance.or(&self.call_function(closure, &args).those(Atom::is_reference));
        }
        let language = self.program.language_of(closure.id);
        let name = language.constructor();
        let class = statics(closure.id);
        let constructor = self
            .load_field(class, name)
            .or_else(|| self.inherited(class, true, name, args.site));
        let made = constructor
            .as_ref()
            .map(|constructor| self.nested(|run| run.dispatch(constructor, Some(name), &args)));
        if constructor.is_none_or(|constructor| constructor.closures().next().is_none()) {
            self.fill_record(closure.id, &instance, &args);
        }
        match made {
            // A named type's value is also the value that it was converted from.
            Some(made) if language == Language::Go && made.only() != Some(&Atom::Null) => {
                instance.or(&made)
            }
            _ => instance,
        }
    }

    /// A class without a constructor of its own is a record: a dataclass, a model, an exception.
    fn fill_record(&mut self, class: FuncId, instance: &Value, args: &Args<'p>) {
        self.library_bases(class)
            .into_iter()
            .for_each(|base| self.check_sinks(base, args));
        let members = self.field_names(statics(class), false);
        let is_data = |name: &Sym| {
            self.load_field(statics(class), *name)
                .is_some_and(|value| value.closures().next().is_none())
        };
        let mut names = members
            .into_iter()
            .filter(is_data)
            .collect::<Vec<_>>()
            .into_iter();
        let positional = args.positional.iter().map(|value| (names.next(), value));
        let named = args.named.iter().map(|(name, value)| (Some(*name), value));
        for (name, value) in positional
            .chain(named)
            .chain([(None, &args.more), (None, &args.more_named)])
        {
            if !value.is_empty() {
                self.set_member(instance, None, name, value.clone(), args.site);
            }
        }
    }

    fn context(&mut self, site: Site, closure: Closure) -> Ctx {
        let key = (site, self.frame.ctx, closure);
        self.contexts.get(&key).copied().unwrap_or_else(|| {
            let ctx = self.activate(closure.id, closure.env);
            self.contexts.insert(key, ctx);
            ctx
        })
    }

    pub(super) fn call_function(&mut self, closure: Closure, args: &Args<'p>) -> Value {
        let function = self.program.function(closure.id);
        let (this, shifted) = self.receiver_for(closure, function, args);
        if self.phase == Phase::Link {
            let bound = self.bind(function, args, shifted);
            let locals = function.params.iter().map(|param| param.local).zip(bound);
            for (local, value) in locals.chain(function.this.map(|local| (local, this))) {
                let references = value.unwrap_or_default().those(Atom::is_reference);
                self.announce(Cell::Param(closure.id, local), references);
            }
            self.out.calls.push(closure.id);
            self.state.stale = true;
            return self.read_expected(Cell::Return(closure.id));
        }
        self.trace_call(closure, this, args, shifted)
    }

    /// The receiver, and whether it was passed as the first argument: `Base.method(self)`.
    fn receiver_for(
        &mut self,
        closure: Closure,
        function: &Function,
        args: &Args<'_>,
    ) -> (Option<Value>, bool) {
        let bound = closure.this.map(|(class, ctx)| {
            Value::from(Atom::Object(Obj {
                kind: ObjKind::Instance(class),
                ctx,
            }))
        });
        let is_python = self.program.language_of(closure.id) == Language::Python;
        let on_class = args
            .receiver
            .as_ref()
            .is_some_and(|receiver| receiver.surely(|atom| matches!(atom, Atom::Func(_))));
        match function.kind {
            _ if function.this.is_none() => (None, false),
            FunctionKind::ClassMethod if !on_class => {
                let class = closure
                    .this
                    .map(|(class, _)| class)
                    .or(self.program.owner(closure.id));
                (
                    class.map(|class| Atom::function(class, Ctx::SHARED).into()),
                    false,
                )
            }
            FunctionKind::Method if is_python && on_class && bound.is_none() => {
                (args.at(0).cloned(), true)
            }
            _ => match (bound, &args.receiver) {
                (Some(bound), Some(receiver)) => (
                    Some(bound.with_taints(receiver.taints().iter().cloned())),
                    false,
                ),
                (bound, receiver) => (bound.or_else(|| receiver.clone()), false),
            },
        }
    }

    /// What each parameter is given.
    pub(super) fn bind(
        &mut self,
        function: &Function,
        args: &Args<'p>,
        shifted: bool,
    ) -> Vec<Option<Value>> {
        let mut position = usize::from(shifted);
        let named = |param: &Param| {
            let by_name = (!args.named.is_empty())
                .then(|| args.by_name(Sym::of(&param.name)))
                .flatten();
            by_name
                .or(Some(&args.more_named).filter(|more| !more.is_empty()))
                .cloned()
        };
        // In Ruby, named arguments that no parameter takes arrive as one map.
        let is_loose = |name: Sym| {
            function
                .params
                .iter()
                .all(|param| Sym::of(&param.name) != name)
                && name != Sym::BLOCK
        };
        let has_options = self.frame.file.module.language == Language::Ruby
            && args.named.iter().any(|(name, _)| is_loose(*name));
        let mut options = has_options.then(|| self.context_of(&[], args));
        let give = |param: &Param| match param.kind {
            ParamKind::Plain => {
                position += 1;
                let given = args.positional.get(position - 1).cloned();
                let given = given
                    .or_else(|| named(param))
                    .or_else(|| args.at(position - 1).cloned());
                given.or_else(|| options.take())
            }
            ParamKind::KeywordOnly => named(param),
            // An array can be passed for Java's variable arguments.
            ParamKind::Rest
                if self.frame.file.module.language == Language::Java
                    && let Some([list]) = args.positional.get(position..)
                    && list.objects().any(Obj::is_list) =>
            {
                Some(list.clone())
            }
            ParamKind::Rest | ParamKind::All => {
                let skipped = if param.kind == ParamKind::All {
                    0
                } else {
                    position
                };
                let list = self.tuple_of(args.site, args.positional.iter().skip(skipped).cloned());
                list.objects()
                    .filter(|_| !args.more.is_empty())
                    .for_each(|list| self.push(list, args.more.clone(), false));
                Some(list)
            }
            ParamKind::KeywordRest => {
                let map = self.new_map(args.site);
                let is_taken = |name: Sym| {
                    function
                        .params
                        .iter()
                        .any(|param| Sym::of(&param.name) == name)
                };
                let rest = args.named.iter().filter(|(name, _)| !is_taken(*name));
                for (name, value) in rest.chain([&(Sym::ANY, args.more_named.clone())]) {
                    self.store_field(map, *name, value.clone(), true);
                }
                Some(Atom::Object(map).into())
            }
        };
        function.params.iter().map(give).collect()
    }

    pub(super) fn follow(
        &mut self,
        closure: Closure,
        this: Option<Value>,
        args: &Args<'p>,
        shifted: bool,
    ) -> Value {
        let function = self.program.function(closure.id);
        let bound = self.bind(function, args, shifted);
        let ctx = self.context(args.site, closure);
        let caller = std::mem::replace(&mut self.frame, Frame::new(self.program, closure.id, ctx));
        self.followed.insert(closure.id);
        if let Some(local) = function.this {
            let this = this.unwrap_or_else(|| self.default_receiver(closure.id, local));
            self.store_var(closure.id, local, this);
        }
        for (param, given) in function.params.iter().zip(bound) {
            let value = match (given, &param.default) {
                (Some(given), _) => {
                    self.check_secrecy(&given, &param.name, self.site(param.span));
                    let given = given.map_taints(|taint| taint.moved(Move::Call, args.site));
                    self.moved(given, Move::Enter, param.span).or_unknown()
                }
                (None, Some(default)) => self.eval(default),
                (None, None) => Atom::Null.into(),
            };
            let value = match value.has(&Atom::Unknown) && !value.is_tainted() {
                true => self.as_declared(closure.id, param, value),
                false => value,
            };
            self.store_var(closure.id, param.local, value);
        }
        let result = self.body(function);
        let result = self.outliving(result, ctx);
        for (slot, captured) in self.activations[ctx.0 as usize]
            .slots
            .clone()
            .zip(&function.captured)
        {
            if !captured && self.state.get(slot).is_some() {
                self.state.set(slot, None);
            }
        }
        self.frame = caller;
        result
    }

    /// A pointer to a local keeps that variable's last value once its function has returned.
    fn outliving(&self, result: Value, ctx: Ctx) -> Value {
        let is_local = |atom: &Atom| matches!(atom, Atom::Place(slot) if self.activations[ctx.0 as usize].slots.contains(slot));
        if result.atoms().iter().any(is_local) {
            self.pointee(result)
        } else {
            result
        }
    }

    /// Runs the current function's body, and goes on from where it returns.
    pub(super) fn body(&mut self, function: &'p Function) -> Value {
        self.block(&function.body);
        self.finish(Atom::Null.into());
        let (state, result) = std::mem::take(&mut self.frame.returned);
        self.state = state;
        self.frame
            .yielded
            .map_or(result, |list| Atom::Object(list).into())
    }
}
