//! What one call may reach.

use smallvec::SmallVec;

use super::args::Args;
use super::member::Access;
use super::memory::Memory;
use crate::domain::{Atom, Closure, HOLE, Kind, NAMESAKES, Need, Obj, Value};
use crate::ir::{FunctionKind, ParamKind, Span, Sym, Var};
use crate::link::FuncId;
use crate::resolve::Cell;

/// What is called.
pub(crate) struct Callee {
    pub(crate) value: Value,
    /// The name under which it was read from the receiver.
    pub(crate) method: Option<Sym>,
    pub(crate) has_receiver: bool,
}

impl Callee {
    pub(crate) fn method(value: Value, name: Sym) -> Self {
        Self {
            value,
            method: Some(name),
            has_receiver: true,
        }
    }

    /// A value that is called as it is. It may name a function, or be an object that can be called.
    pub(crate) fn of_value(memory: &mut Memory<'_>, value: &Value, span: Span) -> Self {
        let mut callee = value.untainted().or(&memory.named_functions(value, span));
        for atom in value.atoms() {
            if let Atom::AnyMethod(class) = *atom {
                // It was most likely read from the current function's own receiver.
                let own = memory
                    .function
                    .this
                    .filter(|_| memory.view.owner(memory.id) == Some(class));
                let receiver = own.map_or(Obj::type_of(Kind::Declared(class)).into(), |it| {
                    memory.load_local(it)
                });
                callee.join(&memory.any_method(&receiver, &Value::unknown(), false));
            }
        }
        if memory.file.traits().calls_names {
            memory.inputs.decide(value, Need::Constant);
        }
        if let Some(name) = memory.file.traits().call_method
            && value.containers().next().is_some()
            && memory.is_method_name(name)
        {
            let methods = memory.member(value, name, Access::Call, span).value;
            callee.join(&methods.those(|atom| matches!(atom, Atom::Bound(..))));
        }
        Self {
            value: callee,
            method: None,
            has_receiver: false,
        }
    }

    /// `receiver.name`. `fallback` is what is meant if an implied receiver has no such member.
    pub(crate) fn of_member(
        memory: &mut Memory<'_>,
        receiver: &Value,
        name: Sym,
        fallback: Option<Var>,
        span: Span,
    ) -> Self {
        let value = memory.member(receiver, name, Access::Call, span).value;
        if value.is_empty() || value.may(|it| it.is_callable() || matches!(it, Atom::Input(..))) {
            return Self::method(value, name);
        }
        if let Some(global) =
            fallback.filter(|_| !value.may(Atom::is_reference) && !value.is_tainted())
        {
            let global = memory.variable(global, span);
            if global.may(Atom::is_callable) {
                return Self {
                    has_receiver: global.may(Atom::is_library),
                    value: global,
                    method: None,
                };
            }
        }
        if memory.file.traits().functional_interfaces {
            // The one method of a lambda has whatever name its interface gave it.
            let view = memory.view;
            let is_lambda = |atom: &Atom| atom.closure().is_some_and(|it| !view.is_class(it.id));
            let lambdas = receiver.those(is_lambda);
            let is_declared = memory.is_method_name(name) || memory.is_builtin_method(name);
            let may_be_lambda =
                |atom: &Atom| is_lambda(atom) || is_declared && matches!(atom, Atom::Many(Some(_)));
            let inputs: Value = receiver
                .inputs()
                .filter(|&it| memory.kinds(it).may(may_be_lambda))
                .map(|it| Atom::Input(it, false))
                .collect();
            if !(lambdas.is_empty() && inputs.is_empty()) {
                return Self {
                    value: lambdas.or(&inputs),
                    method: None,
                    has_receiver: false,
                };
            }
        }
        let named = memory.named_functions(&value, span);
        Self::method(value.or(&named), name)
    }

    /// `receiver[key]`, which for an instance may be any of its methods.
    pub(crate) fn of_unknown_key(
        memory: &mut Memory<'_>,
        receiver: &Value,
        key: &Value,
        span: Span,
    ) -> Self {
        let held = memory.index(receiver, key, span).untainted();
        let value = memory
            .named_functions(&held, span)
            .or(&held)
            .or(&memory.any_method(receiver, key, false));
        Self {
            value,
            method: None,
            has_receiver: true,
        }
    }

    /// `super.name`, as seen from the class around the current function.
    pub(crate) fn of_super(memory: &mut Memory<'_>, name: Sym, span: Span) -> Value {
        let view = memory.view;
        let around = std::iter::successors(Some(memory.id), |&id| view.parent(id));
        let Some(class) = around.filter_map(|id| view.owner(id)).next() else {
            return Value::unknown();
        };
        memory
            .inherited(Obj::statics(class), true, name, span)
            .unwrap_or_else(|| {
                // A base that is a plain function is its own constructor.
                let bases = memory
                    .load(Obj::statics(class), Sym::BASES)
                    .unwrap_or_default();
                let is_plain = |atom: &Atom| {
                    atom.closure()
                        .is_some_and(|it| view.function(it.id).kind == FunctionKind::Plain)
                };
                bases
                    .those(|atom| name == memory.file.traits().constructor && is_plain(atom))
                    .or_unknown()
            })
    }

    /// The method that gives the fields which an instance lacks, if this is one of those.
    pub(crate) fn of_missing_field(
        memory: &mut Memory<'_>,
        base: &Value,
        name: Sym,
        span: Span,
    ) -> Option<Value> {
        let fallback = memory.file.traits().missing_field?;
        if base.containers().next().is_none()
            || !memory.is_method_name(fallback)
            || fallback == Sym::of(&memory.function.name)
        {
            return None;
        }
        let kinds = memory.shareable(base);
        if !kinds
            .objects()
            .any(|it| memory.has_fallback(it.kind, fallback))
        {
            return None;
        }
        let methods = memory
            .member(base, fallback, Access::Call, span)
            .value
            .those(|it| matches!(it, Atom::Bound(..)));
        let instances = if methods.is_empty() {
            return None;
        } else {
            kinds
        };
        let lacks = |it: Obj| {
            it.kind.class().is_some() && memory.lookup(it, name, Access::Read, span).is_none()
        };
        instances.objects().any(lacks).then_some(methods)
    }

    /// The project's functions that it may be, each once, with the objects that it was read from.
    pub(crate) fn targets(
        &self,
        memory: &mut Memory<'_>,
        args: &Args<'_>,
    ) -> SmallVec<[(Closure, Value); 1]> {
        let mut targets = SmallVec::<[(Closure, Value); 1]>::new();
        for atom in self.value.atoms() {
            let Some(closure) = atom.closure() else {
                continue;
            };
            let at = targets
                .iter()
                .position(|it| it.0 == closure)
                .unwrap_or(targets.len());
            targets.extend((at == targets.len()).then(|| (closure, Value::default())));
            if let Atom::Bound(_, object) = *atom {
                targets[at].1.add(
                    object
                        .path()
                        .map_or(Atom::Object(object), |path| Atom::Input(path, false)),
                );
            }
        }
        let view = memory.view;
        if targets.len() > 1 && memory.file.traits().overloads_functions {
            let fits: SmallVec<[_; 4]> = targets
                .iter()
                .map(|it| fit(memory, it.0.id, args))
                .collect();
            let (best, mut fits) = (fits.iter().max().copied(), fits.iter());
            targets.retain(|_| fits.next().copied() == best);
        }
        targets.retain(|(closure, _)| {
            !view.is_abstract(closure.id) || view.model_of(closure.id).is_some()
        });
        targets
    }

    /// The receiver and field, where this call only reads an attribute.
    pub(crate) fn attribute<'a>(
        &self,
        memory: &mut Memory<'_>,
        args: &'a Args<'_>,
    ) -> Option<(&'a Value, Sym)> {
        let (receiver, name) = args.receiver.as_ref().zip(self.method)?;
        if !memory.file.traits().reads_by_call || args.all().next().is_some() {
            return None;
        }
        let is_modelled = memory
            .file
            .untyped
            .is_some_and(|any| memory.view.models.member(any, name).is_some());
        let is_set = !self.value.surely(|it| *it == Atom::Unknown);
        let is_instance = |memory: &mut Memory<'_>| {
            memory
                .shareable(receiver)
                .objects()
                .any(|it| it.kind.class().is_some())
        };
        let is_object = receiver.containers().next().is_some() || is_set;
        (if is_modelled {
            is_set && is_instance(memory)
        } else {
            is_object && !memory.is_method_name(name) || is_set
        })
        .then_some((receiver, name))
    }

    /// The project's methods of this name, where nothing tells which class the receiver has.
    pub(crate) fn namesakes(&self, memory: &mut Memory<'_>, args: &Args<'_>) -> Value {
        let (view, file) = (memory.view, memory.file);
        let Some((receiver, name)) = args
            .receiver
            .as_ref()
            .zip(self.method)
            .filter(|_| file.traits().duck_typed)
        else {
            return Value::default();
        };
        let is_builtin = file
            .untyped
            .is_some_and(|any| view.models.has_member(any, name));
        let is_text = receiver.may(|it| it.text().is_some()) || receiver.has(&Atom::Unmodelled);
        if is_builtin || is_text || name == file.traits().constructor {
            return Value::default();
        }
        let Some(methods) = view
            .read(Cell::Methods(file.module.language, name))
            .filter(|it| it.atoms().len() <= NAMESAKES)
        else {
            return Value::default();
        };
        let takes = |id| {
            let params = &view.function(id).params;
            params.len() >= args.positional.len()
                || params.iter().any(|it| it.kind != ParamKind::Plain)
        };
        let is_known = memory.shareable(receiver).may(|it| {
            it.object().is_some_and(|it| !it.is_overlay())
                || it.closure().is_some_and(|it| view.is_class(it.id))
                || matches!(it, Atom::Package(_) | Atom::Space(_))
        });
        methods.those(|it| {
            !is_known
                && it
                    .closure()
                    .is_some_and(|it| it.id != memory.id && !view.is_class(it.id) && takes(it.id))
        })
    }
}

impl Memory<'_> {
    /// Whether any of the project's classes has a method of this name.
    pub(crate) fn is_method_name(&self, name: Sym) -> bool {
        self.view
            .read(Cell::IsMethod(self.file.module.language, name))
            .is_some()
    }

    /// The methods of an instance that a name which is not a constant may pick. `is_kept` says that
    /// they are not called at once.
    pub(crate) fn any_method(&mut self, receiver: &Value, key: &Value, is_kept: bool) -> Value {
        let mut methods = Value::default();
        // The known start of the name rules most of them out.
        let starts: Option<Vec<_>> = key
            .atoms()
            .iter()
            .map(|it| it.text()?.split(HOLE).next())
            .collect();
        let view = self.view;
        let fits = |id: FuncId| {
            starts
                .as_ref()
                .is_none_or(|all| all.iter().any(|it| view.function(id).name.starts_with(it)))
        };
        for object in receiver
            .containers()
            .filter(|_| !key.surely(Atom::is_scalar))
        {
            let kinds = object
                .path()
                .map_or_else(|| object.into(), |path| self.kinds(path));
            for instance in kinds.objects() {
                let all = self.methods_of(instance.kind);
                let others = all.closures().filter(|it| {
                    it.id != self.id
                        && fits(it.id)
                        && view.function(it.id).kind == FunctionKind::Method
                });
                let bound: Value = others.map(|it| Atom::Bound(it.id, object)).collect();
                match instance
                    .kind
                    .class()
                    .filter(|_| is_kept && bound.atoms().len() > view.limits.listed_methods)
                {
                    Some(class) => _ = methods.add(Atom::AnyMethod(class)),
                    None => methods.join(&bound),
                }
            }
        }
        methods
    }
}

/// How well an overload suits these arguments: by their number, then by their types, then by how
/// many of a library's objects it takes as such.
fn fit(memory: &mut Memory<'_>, id: FuncId, args: &Args<'_>) -> (bool, bool, usize) {
    let (view, params) = (memory.view, &memory.view.function(id).params);
    let given = args.positional.iter().take(params.len());
    let given = Vec::from_iter(given.map(|it| memory.shareable(it)).enumerate());
    let suits = |&(position, ref given): &(usize, Value)| {
        let is_data = args.positional[position].is_untrusted();
        let is_made = given.may(|atom| match atom {
            Atom::Library(name, _) => view.models.rows(*name).source.is_none(),
            atom => atom.is_reference(),
        });
        match view.declared_type(id, position) {
            "String" | "CharSequence" => {
                given.objects().next().is_none() && !given.surely(Atom::is_scalar)
            }
            "Object" | "" => true,
            _ => is_made || !(is_data || given.may(|it| it.text().is_some())),
        }
    };
    let is_typed = |(position, given): &(usize, Value)| {
        let has_members = |it: &Atom| matches!(*it, Atom::Library(name, _) if !view.models.is_leaf(name) && view.models.rows(name).source.is_none());
        !matches!(
            view.declared_type(id, *position),
            "String" | "CharSequence" | "Object" | ""
        ) && given.may(has_members)
    };
    let is_open = params
        .last()
        .is_some_and(|last| last.kind == ParamKind::Rest);
    (
        is_open || params.len() == args.positional.len(),
        given.iter().all(suits),
        given.iter().filter(|it| is_typed(it)).count(),
    )
}
