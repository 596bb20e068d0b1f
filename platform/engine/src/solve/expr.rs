//! Expressions and operators.

use std::mem::take;

use goosy_protocol::mask::holds_mask;

use super::args::Args;
use super::member::{SUBCLASSES, statics};
use super::run::Run;
use super::state::State;
use super::taint::Move;
use super::value::{Atom, Closure, Ctx, Obj, ObjKind, Value};
use super::world::Cell;
use crate::files::Language;
use crate::ir::{Binding, Const, Expr, ExprKind, Op, Shape, Sym, Var};
use crate::link::{Site, Target};

impl<'p> Run<'p> {
    pub(super) fn eval(&mut self, expr: &'p Expr) -> Value {
        self.nested(|run| run.eval_nested(expr))
    }

    fn eval_all(&mut self, exprs: &'p [Expr]) -> Vec<Value> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    fn eval_nested(&mut self, expr: &'p Expr) -> Value {
        let site = self.site(expr.span);
        match &expr.kind {
            ExprKind::Const(constant) => constant_atom(constant).into(),
            ExprKind::Var(var) | ExprKind::Super(var) => self.variable(*var, site),
            ExprKind::Field(base, name) if matches!(base.kind, ExprKind::Super(_)) => {
                self.super_member(*name, site)
            }
            ExprKind::Field(base, name) => {
                let base = self.eval(base);
                self.field(&base, *name, site)
            }
            ExprKind::Index(base, key) => {
                let (base, key) = (self.eval(base), self.eval(key));
                self.index(&base, &key, site)
            }
            ExprKind::Assign(place, value) => {
                let value = self.eval(value);
                self.check_secrecy(&value, place.span.text(self.frame.file.text), site);
                self.assign(place, self.moved(value.clone(), Move::Store, place.span));
                value
            }
            ExprKind::Op(op, operands) => self.operate(*op, operands, site),
            ExprKind::Concat(parts) => {
                let parts = self.eval_all(parts);
                self.concat(&parts, site)
            }
            ExprKind::Aggregate(shape, items) => self.aggregate(*shape, items, site),
            ExprKind::Call(call) => self.call(call, site),
            ExprKind::Closure(index) => {
                let closure = Closure {
                    id: self.frame.file.function_id(*index),
                    env: self.frame.ctx,
                    this: None,
                };
                self.closures.push(closure);
                Atom::Func(closure).into()
            }
            ExprKind::Class(index, bases) => self.class(*index, bases),
            ExprKind::Iter(collection) => {
                let collection = self.eval(collection);
                self.element(&collection, site)
            }
            ExprKind::Cast(value, declared) => {
                let (value, declared) = (self.eval(value), self.eval(declared));
                self.declared_as(value, &declared, site)
            }
            ExprKind::Import(index) => self.import(self.frame.file.imports[*index as usize], site),
            ExprKind::Select(parts) => self.select(parts),
            ExprKind::Then(before, value) => {
                self.block(before);
                self.eval(value)
            }
            ExprKind::Yield(value) => {
                let value = self.eval(value);
                let span = self.program.function(self.frame.function).span;
                let list = Obj {
                    kind: ObjKind::Literal(self.spot(self.site(span)), Shape::List),
                    ctx: self.frame.ctx,
                };
                self.frame.yielded = Some(list);
                self.store_field(
                    list,
                    Sym::ANY,
                    self.moved(value, Move::Return, expr.span),
                    false,
                );
                Value::unknown()
            }
            ExprKind::Unknown(parts) => {
                let parts: Value = self.eval_all(parts).into_iter().collect();
                Value::unknown().with_taints(self.deep_taints(&parts))
            }
        }
    }

    pub(super) fn variable(&mut self, var: Var, site: Site) -> Value {
        let file = self.frame.file;
        match file.module.bindings[var.0 as usize] {
            Binding::Local { function, index } => self.load_var(file.function_id(function), index),
            Binding::Global(name) => self.global(name, site),
        }
    }

    /// A name that the current file does not declare.
    pub(super) fn global(&mut self, name: Sym, site: Site) -> Value {
        let file = self.frame.file;
        let found = self
            .global_of(site.file, name, site)
            .or_else(|| self.library_member(file.builtins?, name, site));
        match found {
            Some(found) => found,
            None if file.module.is_template => self.template_variable(name, site),
            // A snippet uses `os` or `fs` without the line that imports it.
            None => file
                .libraries
                .and_then(|all| self.library_member(all, name, site))
                .unwrap_or_else(Value::unknown),
        }
    }

    fn import(&mut self, target: Target, site: Site) -> Value {
        match target {
            Target::Exports(file) => self
                .read_expected(Cell::Return(self.program.file(file).top_level))
                .untainted(),
            Target::Package(package) => Atom::Package(package).into(),
            Target::Space(space) => Atom::Space(space).into(),
            Target::Library(name) => self.library_value(name, None, site),
            Target::Unknown => Value::unknown(),
        }
    }

    fn class(&mut self, index: u32, bases: &'p [Expr]) -> Value {
        let id = self.frame.file.function_id(index);
        let class = Value::from(Atom::function(id, Ctx::SHARED));
        let written = bases.first().map(|base| self.site(base.span));
        let bases = self
            .eval_all(bases)
            .into_iter()
            .collect::<Value>()
            .those(Atom::is_reference);
        if let Some(site) = written {
            self.check_intrinsic("<subclass>", &Args::new(site, [bases.clone()]));
        }
        bases
            .closures()
            .for_each(|base| self.store_field(statics(base.id), SUBCLASSES, class.clone(), false));
        self.store_field(statics(id), Sym::BASES, bases, false);
        class
    }

    /// Adds what a declared type says to a value about which less is known.
    pub(super) fn declared_as(&mut self, value: Value, declared: &Value, site: Site) -> Value {
        let instances = self.instances(declared, site);
        if instances.surely(Atom::is_scalar) && self.frame.file.module.language.enforces_types() {
            let is_exact =
                value.surely(|atom| atom.is_scalar() || *atom == Atom::Null) || value.is_empty();
            return if is_exact {
                value
            } else {
                instances
                    .computed_from([&value])
                    .proving(true, &value.proves(true))
                    .proving(false, &value.proves(false))
            };
        }
        if instances.surely(Atom::is_scalar) && !value.is_tainted() {
            return value.those(Atom::is_scalar).or(&instances);
        }
        let is_known = value.atoms().iter().any(Atom::is_reference);
        if is_known {
            value
        } else {
            value.or(&instances.those(Atom::is_reference))
        }
    }

    fn select(&mut self, [test, yes, no]: &'p [Expr; 3]) -> Value {
        let failed = self.test(test);
        let value = self.eval(yes);
        let value = self.proven_here(value);
        let passed = std::mem::replace(&mut self.state, failed);
        let other = self.eval(no);
        let value = value.or(&self.proven_here(other));
        self.merge(passed);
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
                    let present = value
                        .those(|atom| *atom != Atom::Null)
                        .with_taints(value.taints().iter().cloned());
                    let is_sure = value.surely(|atom| atom.is_constant() && *atom != Atom::Null);
                    (
                        present,
                        if is_sure {
                            State::default()
                        } else {
                            self.state.clone()
                        },
                    )
                }
                _ => (
                    value.narrowed(op == Op::Or),
                    self.split(&value, op == Op::Or),
                ),
            };
            result.join(&self.proven_here(deciding));
            let state = take(&mut self.state);
            self.join(&mut decided, state, false);
            self.state = rest;
        }
        self.merge(decided);
        result
    }

    fn operate(&mut self, op: Op, operands: &'p [Expr], site: Site) -> Value {
        match (op, operands) {
            (Op::And | Op::Or | Op::Coalesce, _) => return self.short_circuit(op, operands),
            (Op::Address, [target]) => return self.address(target),
            (Op::Globals, _) => return Atom::Object(Obj::shared(ObjKind::Globals)).into(),
            (Op::Delete, [place]) => {
                self.delete(place);
                return Value::scalar();
            }
            (
                Op::Eq,
                [
                    Expr {
                        kind: ExprKind::Op(Op::TypeOf, subject),
                        ..
                    },
                    name,
                ],
            )
            | (
                Op::Eq,
                [
                    name,
                    Expr {
                        kind: ExprKind::Op(Op::TypeOf, subject),
                        ..
                    },
                ],
            ) => {
                let (subject, name) = (self.eval(&subject[0]), self.eval(name));
                return super::guard::has_type_name(&subject, &name);
            }
            _ => {}
        }
        let values = self.eval_all(operands);
        match (op, values.as_slice()) {
            (Op::Union, _) => values.into_iter().collect(),
            (Op::FirstKnown, _) => values
                .into_iter()
                .find(|value| value.only() != Some(&Atom::Unknown))
                .unwrap_or_else(Value::unknown),
            _ if values.iter().any(Value::is_empty) => Value::default(),
            (Op::Not, [value]) => value.as_boolean(false),
            (Op::Eq | Op::Less | Op::Greater, [left, right]) => self.compare(op, left, right, site),
            (Op::Pointee, [pointer]) => self.pointee(pointer.clone()),
            (Op::Nth | Op::Status, [results, position]) => match results
                .objects()
                .any(|object| object.has_shape(Shape::Tuple))
            {
                true => self.index(results, position, site),
                false if op == Op::Nth => results.clone(),
                false => Value::unknown()
                    .proving(true, &results.proves(true))
                    .proving(false, &results.proves(false)),
            },
            (Op::Sum, _) if values.iter().any(|value| value.objects().next().is_some()) => {
                values.into_iter().collect()
            }
            (Op::Sum, _) if values.iter().all(|value| value.surely(Atom::is_scalar)) => {
                self.arithmetic(Op::Add, values, site)
            }
            (Op::In, [part, whole]) => self.contains(whole, part),
            (Op::Key, [map]) => self.any_key(map, site),
            (Op::Slice, [whole, skipped @ ..]) => {
                let skipped = skipped
                    .first()
                    .and_then(Value::only)
                    .and_then(|atom| match atom {
                        Atom::Int(count) => usize::try_from(*count).ok(),
                        _ => None,
                    });
                self.slice(whole, skipped, site)
            }
            (Op::DefaultExport, [module]) => {
                let default = |atom: &Atom| match atom {
                    Atom::Object(exports) => self
                        .load_field(*exports, Sym::DEFAULT)
                        .unwrap_or_else(|| atom.clone().into()),
                    _ => atom.clone().into(),
                };
                module.atoms().iter().map(default).collect()
            }
            (Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Mod, _) => {
                self.arithmetic(op, values, site)
            }
            (Op::TypeOf, _) => Value::unknown(),
            _ => Value::scalar().computed_from(&values),
        }
    }

    fn arithmetic(&mut self, op: Op, values: Vec<Value>, site: Site) -> Value {
        let is_number = |value: &Value| value.surely(Atom::is_scalar);
        let language = self.frame.file.module.language;
        let is_overloaded = language.overloads_arithmetic();
        if values.iter().all(is_number) {
            return values
                .into_iter()
                .reduce(|left, right| fold(op, &left, &right, language))
                .unwrap_or_default();
        }
        match (op, values.as_slice()) {
            (Op::Add, _)
                if is_overloaded
                    && values.iter().any(|value| value.objects().any(Obj::is_list)) =>
            {
                self.chain(&values, site)
            }
            (Op::Add, _) if is_overloaded && values.iter().any(is_number) => Value::scalar(),
            (Op::Add, _) => self.concat(&values, site),
            (Op::Mod, [template, argument, ..]) if is_overloaded && !is_number(template) => {
                let arguments = self
                    .positions(argument)
                    .unwrap_or_else(|| vec![argument.clone()]);
                self.printf(template, &arguments, site)
            }
            (Op::Div, [folder, rest @ ..]) if is_overloaded && !rest.iter().any(is_number) => self
                .join_path(&values, site)
                .or(&folder.those(Atom::is_reference)),
            (Op::Mul, _) if is_overloaded => {
                values.into_iter().collect::<Value>().or(&Value::unknown())
            }
            _ => Value::scalar().computed_from(&values),
        }
    }
}

fn fold(op: Op, left: &Value, right: &Value, language: Language) -> Value {
    let (Some(&Atom::Int(a)), Some(&Atom::Int(b))) = (left.only(), right.only()) else {
        return Value::scalar();
    };
    let result = match op {
        Op::Add => a.checked_add(b),
        Op::Sub => a.checked_sub(b),
        Op::Mul => a.checked_mul(b),
        Op::Div if matches!(language, Language::Java | Language::Go) => a.checked_div(b),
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
