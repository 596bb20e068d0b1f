//! Expressions and operators.

use super::memory::Memory;
use std::mem::{replace, take};

use goosy_protocol::mask::holds_mask;
use smallvec::SmallVec;

use super::args::Args;
use super::member::constant_keys;
use super::pattern::harmless_matches;
use super::sink::{check_index, check_intrinsic};
use super::state::State;
use super::targets::Callee;
use super::transfer::Transfer;
use super::{assign, compare, guard, library, text};
use crate::domain::{Atom, Flags, Kind, Move, Need, Obj, Taint, Value};
use crate::ir::{Const, Expr, ExprKind, Item, Op, Shape, Span, Sym};

impl<'p> Transfer<'p> {
    pub(crate) fn eval(&mut self, expr: &'p Expr) -> Value {
        if !self.step() {
            return Value::default();
        }
        let span = expr.span;
        match &expr.kind {
            ExprKind::Const(constant) => constant_atom(constant).into(),
            ExprKind::Var(var) | ExprKind::Super(var) => self.memory.variable(*var, span),
            ExprKind::Field(base, name) if matches!(base.kind, ExprKind::Super(_)) => {
                Callee::of_super(&mut self.memory, *name, span)
            }
            ExprKind::Field(base, name) => {
                let base = self.eval(base);
                self.read_field(&base, *name, span)
            }
            ExprKind::Index(base, key) => self.read_index(base, key, span),
            ExprKind::Op(Op::Picked, element) => {
                let first_step = self.memory.trails.next();
                let element = element.iter().map(|it| self.eval(it)).collect();
                self.memory.trails.note_picked(first_step);
                element
            }
            ExprKind::Assign(place, written) => {
                let mut value = self.eval_for(place, written);
                if self.memory.file.traits().copies_arrays
                    && written.is_plain_place()
                    && !self.memory.view.is_resolving()
                {
                    value = assign::copied(&mut self.memory, value, span);
                }
                self.clients.watcher.named(
                    self,
                    &value,
                    place.span.text(self.memory.file.text),
                    span,
                );
                let stored = self
                    .memory
                    .trails
                    .move_all(value.clone(), Move::Store, place.span);
                assign::assign(self, place, stored);
                value
            }
            ExprKind::Op(op, operands) => self.operate(*op, operands, span),
            ExprKind::Concat(parts) => {
                let parts = self.eval_all(parts);
                text::concat(self, &parts, span)
            }
            ExprKind::Aggregate(shape, items) => self.aggregate(*shape, items, span),
            ExprKind::Call(call) => self.call(call, span),
            ExprKind::Closure(index) => self.make_closure(self.memory.file.function_id(*index)),
            ExprKind::Class(index, bases) => self.class(*index, bases),
            ExprKind::Iter(collection) => {
                let collection = self.eval(collection);
                self.memory.element(&collection, span)
            }
            ExprKind::Cast(value, declared) => {
                let (value, declared) = (self.eval(value), self.eval(declared));
                self.declared_as(value, &declared, span)
            }
            ExprKind::Import(index) => self
                .memory
                .import(self.memory.file.imports[*index as usize], span),
            ExprKind::Select(parts) => self.select(parts),
            ExprKind::Then(before, value) => {
                self.block(before);
                self.eval(value)
            }
            ExprKind::Yield(value) => {
                let value = self.eval(value);
                let list = Obj::own(Kind::Literal(self.memory.id, 0, Shape::List));
                self.control.yielded = Some(list);
                let value = self.memory.trails.move_all(value, Move::Return, span);
                self.memory.store(list, Sym::ANY, value, false);
                Value::unknown()
            }
            ExprKind::Unknown(parts) => {
                let parts: Value = self.eval_all(parts).into_iter().collect();
                self.memory.data_within(&parts).or_unknown()
            }
        }
    }

    /// Evaluates what is stored in a place. A variable keeps the type that it was declared with.
    fn eval_for(&mut self, place: &'p Expr, written: &'p Expr) -> Value {
        let variable = match place.kind {
            ExprKind::Var(var) if self.memory.file.traits().enforces_types => {
                Some(self.memory.file.module.bindings[var.0 as usize])
            }
            _ => None,
        };
        let (Some(variable), span) = (variable, written.span) else {
            return self.eval(written);
        };
        if let ExprKind::Cast(value, declared) = &written.kind {
            let (value, declared) = (self.eval(value), self.eval(declared));
            if declared.may(Atom::is_reference) {
                self.control.declared.insert(variable, declared.clone());
            }
            return self.declared_as(value, &declared, span);
        }
        let value = self.eval(written);
        match self.control.declared.get(&variable).cloned() {
            Some(declared) => self.declared_as(value, &declared, span),
            None => value,
        }
    }

    /// Reads `base[key]`, and notes an element that a loop may pick while it passes over others.
    fn read_index(&mut self, base: &'p Expr, key: &'p Expr, span: Span) -> Value {
        let is_one = |it: &Expr| matches!(it.kind, ExprKind::Const(Const::Int(1)));
        let is_from_end =
            matches!(&key.kind, ExprKind::Op(Op::Sub, all) if all.last().is_some_and(is_one));
        let is_counter = self.control.visits_all && matches!(key.kind, ExprKind::Var(_));
        let (base, key) = (self.eval(base), self.eval(key));
        let first_step = self.memory.trails.next();
        check_index(self, &base, &key, span);
        let value = match key.only() {
            // `parts[len(parts) - 1]`
            Some(Atom::Scalar) if is_from_end && base.is_tainted() => {
                self.memory.last(&base, span).computed_from([&key])
            }
            Some(Atom::Regex(..)) => {
                let harmless = harmless_matches(&key, self.memory.file.traits());
                let part = self.memory.slice(&base, None, span);
                part.map_taints(|it| it.without(harmless))
            }
            _ => self.memory.index(&base, &key, span),
        };
        if base.is_tainted() || base.may(Atom::is_object) {
            let trails = &mut self.memory.trails;
            let is_own = |key: &Taint| base.taints().iter().any(|it| trails.is_part_of(key, it.id));
            let is_position = key.surely(|it| matches!(it, Atom::Scalar | Atom::Int(_)));
            let is_covering = (is_counter && is_position) || key.taints().iter().any(is_own);
            if !is_covering {
                trails.note_picked(first_step);
            }
        }
        self.run_getters(value, &base, span)
    }

    fn eval_all(&mut self, exprs: &'p [Expr]) -> SmallVec<[Value; 3]> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn class(&mut self, index: u32, written: &'p [Expr]) -> Value {
        let id = self.memory.file.function_id(index);
        let bases: Value = self.eval_all(written).into_iter().collect();
        let bases = self
            .memory
            .shareable(&bases)
            .those(|it| it.is_reference() && *it != Atom::function(id));
        if let Some(first) = written.first() {
            check_intrinsic(self, "<subclass>", &Args::new(first.span, [bases.clone()]));
        }
        self.memory
            .store(Obj::statics(id), Sym::BASES, bases, false);
        Atom::function(id).into()
    }

    /// Adds what a declared type says to a value about which less is known.
    fn declared_as(&mut self, value: Value, declared: &Value, span: Span) -> Value {
        let memory = &mut self.memory;
        let instances = memory.declared_values(declared, span);
        if instances.surely(Atom::is_scalar) && memory.file.traits().enforces_types {
            let is_exact =
                value.surely(|atom| atom.is_scalar() || *atom == Atom::Null) || value.is_empty();
            return match value.atoms() {
                _ if is_exact => value,
                &[Atom::Input(path, _)] => {
                    Value::from(Atom::Input(path, true)).computed_from([&value])
                }
                _ => instances.computed_from([&value]).proving_like(&value),
            };
        }
        if instances.surely(Atom::is_scalar)
            && !value.is_tainted()
            && value.inputs().next().is_none()
        {
            return value.those(Atom::is_scalar).or(&instances);
        }
        let patterns = instances.those(|it| matches!(it, Atom::Regex(..)));
        let value = if value.is_tainted() {
            value
        } else {
            value.or(&patterns)
        };
        let instances = instances.those(Atom::is_reference);
        value
            .inputs()
            .for_each(|path| memory.inputs.declare(path, &instances));
        let is_known = value.may(|it| it.is_reference() || it.path().is_some());
        if is_known && !value.has(&Atom::Unknown)
            || value.may(Atom::is_reference)
            || instances.is_empty()
        {
            return value;
        }
        value.or(&memory.own_instances(&instances, span))
    }

    fn select(&mut self, [test, yes, no]: &'p [Expr; 3]) -> Value {
        let failed = self.test(test);
        let value = self.eval(yes);
        let value = self.proven_here(value);
        let passed = replace(&mut self.memory.state, failed);
        let other = self.eval(no);
        let value = value.or(&self.proven_here(other));
        self.memory.merge(passed);
        value
    }

    /// `and`, `or` and `??`, which give the operand that decides.
    fn short_circuit(&mut self, op: Op, operands: &'p [Expr]) -> Value {
        let (mut result, mut decided) = (Value::default(), State::default());
        for (position, operand) in operands.iter().enumerate() {
            let value = self.eval(operand);
            if position + 1 == operands.len() {
                result.join(&self.proven_here(value));
                break;
            }
            let (deciding, rest) = match op {
                Op::Coalesce => {
                    self.memory.inputs.decide(&value, Need::Constant);
                    let is_sure = value.surely(|atom| atom.is_constant() && *atom != Atom::Null)
                        && !self.memory.view.is_resolving();
                    let rest = if is_sure {
                        State::default()
                    } else {
                        self.memory.state.clone()
                    };
                    (value.keeping(|atom| *atom != Atom::Null), rest)
                }
                _ => (
                    value.narrowed(op == Op::Or),
                    self.split(&value, op == Op::Or),
                ),
            };
            result.join(&self.proven_here(deciding));
            let state = take(&mut self.memory.state);
            self.memory.join(&mut decided, state, false);
            self.memory.state = rest;
        }
        self.memory.merge(decided);
        result
    }

    fn operate(&mut self, op: Op, operands: &'p [Expr], span: Span) -> Value {
        let type_of = |expr: &'p Expr| match &expr.kind {
            ExprKind::Op(Op::TypeOf, subject) => subject.first(),
            _ => None,
        };
        match (op, operands) {
            (Op::And | Op::Or | Op::Coalesce, _) => return self.short_circuit(op, operands),
            (Op::Address, [target]) => return assign::address(self, target),
            (Op::Globals, _) => return self.memory.script_variables(),
            (Op::Delete, [place]) => {
                assign::delete(self, place);
                return Value::scalar();
            }
            (Op::Eq, [left, right])
                if let Some((subject, name)) = type_of(left)
                    .zip(Some(right))
                    .or(type_of(right).zip(Some(left))) =>
            {
                let (subject, name) = (self.eval(subject), self.eval(name));
                return compare::has_type_name(&self.memory, &subject, &name);
            }
            _ => {}
        }
        let values = self.eval_all(operands);
        let memory = &mut self.memory;
        match (op, values.as_slice()) {
            (Op::Union, _) => values.into_iter().collect(),
            (Op::Common, _) => memory.intersection(&values),
            (Op::FirstKnown, _) => {
                let is_known = |value: &Value| {
                    !value.surely(|it| matches!(it, Atom::Unknown | Atom::Unmodelled))
                };
                values
                    .into_iter()
                    .find(is_known)
                    .unwrap_or_else(Value::unknown)
            }
            _ if values.iter().all(Value::is_empty) => Value::default(),
            (Op::Not, [value]) => {
                memory.inputs.decide(value, Need::Constant);
                compare::as_boolean(memory, value, false)
            }
            (Op::Eq, [left, right])
                if let Some((call, verdict)) = self.control.if_zero.take()
                    && operands.iter().any(|it| it.span == call)
                    && [left, right]
                        .iter()
                        .any(|it| it.only() == Some(&Atom::Int(0))) =>
            {
                verdict
            }
            (Op::Both, _) => values.iter().fold(
                with_flags(memory, Value::scalar().computed_from(&values), &values),
                |all, it| all.proving(true, &it.proves(true)),
            ),
            (Op::Eq | Op::Less | Op::Greater, [left, right]) => {
                compare::compare(self, op, left, right, span)
            }
            (Op::Pointee, [pointer]) => memory.pointee(pointer.clone()),
            (Op::Nth | Op::Status, [results, position]) => self.nth(op, results, position, span),
            (Op::Sum, _) if values.iter().all(|value| value.surely(Atom::is_scalar)) => {
                self.arithmetic(Op::Add, &values, span)
            }
            (Op::Sum, _) if values.iter().any(|it| it.objects().next().is_some()) => {
                values.into_iter().collect()
            }
            (Op::In, [part, whole]) => guard::contains(self, whole, part, span),
            (Op::Key, [map]) => memory.any_key(map, span),
            (Op::Slice, [whole, skipped @ ..]) => {
                let skipped = match skipped.first().and_then(Value::only) {
                    Some(&Atom::Int(count)) => usize::try_from(count).ok(),
                    _ => None,
                };
                memory.slice(whole, skipped, span)
            }
            (Op::DefaultExport, [module]) => {
                let default = |atom: &Atom| {
                    atom.object()
                        .and_then(|it| memory.load(it, Sym::DEFAULT))
                        .unwrap_or_else(|| atom.clone().into())
                };
                module.atoms().iter().map(default).collect()
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod, _) => {
                self.arithmetic(op, &values, span)
            }
            (Op::TypeOf, _) => Value::unknown(),
            _ => with_flags(memory, Value::scalar().computed_from(&values), &values),
        }
    }

    /// One of a call's several results.
    fn nth(&mut self, op: Op, results: &Value, position: &Value, span: Span) -> Value {
        let is_tuple = |atom: &Atom| {
            atom.object()
                .is_some_and(|it| it.has_shape(Shape::Tuple) || it.kind == Kind::Collapsed)
        };
        let (tuples, other) = (results.those(is_tuple), results.keeping(|it| !is_tuple(it)));
        let value = self.memory.index(&tuples, position, span);
        match op {
            _ if !tuples.is_empty() && !other.is_tainted() && !other.may(Atom::is_reference) => {
                value
            }
            // A callback's results may be a tuple, or a library's.
            Op::Nth if other.inputs().next().is_some() => value
                .or(&self.memory.index(&other, position, span))
                .or(&other),
            Op::Nth => value.or(&other),
            // A limit may have left the results' data in one piece.
            _ => {
                let widened = other.taints().iter().filter(|it| it.has(Flags::WIDENED));
                let data = Value::carrying(widened.map(|it| it.with(Flags::BLURRED)));
                value.or(&data).or(&Value::unknown().proving_like(results))
            }
        }
    }

    fn arithmetic(&mut self, op: Op, values: &[Value], span: Span) -> Value {
        let is_number = |value: &Value| value.surely(Atom::is_scalar);
        let traits = self.memory.file.traits();
        let is_overloaded = traits.overloads_arithmetic;
        if values.iter().all(is_number) {
            values
                .iter()
                .for_each(|value| self.memory.inputs.decide(value, Need::Constant));
            let fold = |left, right| fold(op, &left, &right, traits.divides_integers);
            return values.iter().cloned().reduce(fold).unwrap_or_default();
        }
        match (op, values) {
            (Op::Add, _)
                if is_overloaded && values.iter().any(|it| it.objects().any(Obj::is_list)) =>
            {
                self.memory.chain(values, span)
            }
            (Op::Add, _) if is_overloaded && values.iter().any(is_number) => Value::scalar(),
            (Op::Add, _) => text::concat(self, values, span),
            (Op::Mod, [template, argument, ..]) if is_overloaded && !is_number(template) => {
                let arguments = self
                    .memory
                    .positions(argument)
                    .unwrap_or_else(|| vec![argument.clone()]);
                text::printf(self, template, &arguments, span)
            }
            (Op::Div, [folder, rest @ ..]) if is_overloaded && !rest.iter().any(is_number) => {
                let kinds = self.memory.shareable(folder).those(Atom::is_library);
                text::join_path(self, values, true, span).or(&kinds)
            }
            (Op::Sub, [given, allowed]) if is_overloaded && allowed.objects().any(Obj::is_list) => {
                self.memory.difference(given, allowed, span)
            }
            (Op::Mul, _) if is_overloaded => values
                .iter()
                .cloned()
                .collect::<Value>()
                .or(&Value::unknown()),
            _ => Value::scalar().computed_from(values),
        }
    }

    fn aggregate(&mut self, shape: Shape, items: &'p [Item], span: Span) -> Value {
        let object = match shape {
            Shape::Map => self.memory.literal(span, shape),
            _ => self.memory.new_list(span, shape),
        };
        let value = Value::from(object);
        for item in items {
            match item {
                Item::Positional(element) => {
                    let element = self.eval(element);
                    self.memory.push(object, element, true);
                }
                Item::Named(name, written) => {
                    let entry = self.eval(written);
                    let entry =
                        self.clients
                            .watcher
                            .entry(self, &[*name], entry, written.span, span);
                    library::register_under_key(self, *name, &entry, span);
                    self.memory.store(object, *name, entry, true);
                }
                Item::Keyed(key, written) => {
                    let (key, entry) = (self.eval(key), self.eval(written));
                    let entry = self.clients.watcher.entry(
                        self,
                        &constant_keys(&key).unwrap_or_default(),
                        entry,
                        Span::default(),
                        span,
                    );
                    assign::set_index(self, &value, None, &key, entry, span);
                }
                Item::Spread(list) => {
                    let list = self.eval(list);
                    self.memory.append_all(object, &list, span);
                }
                Item::SpreadNamed(map) => {
                    let entries = self.eval(map);
                    self.memory.copy_fields(&entries, object, true, map.span);
                }
            }
        }
        if matches!(items.first(), Some(Item::Positional(_)))
            && !self.memory.slots.headed.contains(&object)
        {
            self.memory.slots.headed.push(object);
        }
        value
    }
}

/// A number that is made of a library's flags still shows which, for the models' conditions.
fn with_flags(memory: &Memory<'_>, number: Value, operands: &[Value]) -> Value {
    let is_flag =
        |it: &Atom| matches!(it, Atom::Library(name, _) if memory.view.models.is_flag(*name));
    operands
        .iter()
        .fold(number, |all, it| all.or(&it.those(is_flag)))
}

fn fold(op: Op, left: &Value, right: &Value, divides: bool) -> Value {
    let (Some(&Atom::Int(a)), Some(&Atom::Int(b))) = (left.only(), right.only()) else {
        return Value::scalar();
    };
    let result = match op {
        Op::Add => a.checked_add(b),
        Op::Sub => a.checked_sub(b),
        Op::Mul => a.checked_mul(b),
        Op::Div if divides => a.checked_div(b),
        Op::Mod if a >= 0 && b > 0 => Some(a % b),
        _ => None,
    };
    result.map_or(Atom::Scalar, Atom::Int).into()
}

fn constant_atom(constant: &Const) -> Atom {
    match constant {
        Const::Null => Atom::Null,
        Const::Bool(truth) => Atom::Bool(*truth),
        Const::Int(number) => Atom::Int(*number),
        Const::Number => Atom::Scalar,
        Const::Str(text) if holds_mask(text) => Atom::Text(text.clone()),
        Const::Str(text) => Atom::Str(text.clone()),
        Const::Regex(pattern, global) => Atom::Regex(pattern.clone(), *global),
    }
}
