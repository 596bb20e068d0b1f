//! A run's inputs as values: what they may refer to, whoever the caller is.

use super::member::Access;
use super::memory::Memory;
use super::state::State;
use crate::domain::{Atom, Flags, Kind, Link, Move, Need, Obj, PathId, Root, Taint, Value};
use crate::ir::{FunctionKind, Span, Sym};
use crate::resolve::Cell;

impl Memory<'_> {
    /// Whatever the caller has at a path.
    pub(crate) fn input_value(&mut self, path: PathId) -> Value {
        if let Some(constant) = self.inputs.constant(path) {
            return constant.clone();
        }
        let mut value = Value::from(Atom::Input(path, false));
        if !self.view.is_resolving() {
            value.add_taint(self.input_taint(path));
        }
        value
    }

    /// The same, for a field of an input.
    pub(crate) fn input_field(&mut self, path: PathId, name: Sym) -> Value {
        let field = self.inputs.paths.field(path, name, self.limits.path_depth);
        let value = self.input_value(field);
        match self.inputs.paths.is_within(field) {
            true => value
                .touch_taints(|it| it.flags |= Flags::WIDENED)
                .or(&self.references(path, name)),
            false => value,
        }
    }

    /// What a field of an input refers to, for where the field has no path of its own.
    pub(crate) fn references(&mut self, path: PathId, name: Sym) -> Value {
        let kinds = self.kinds(path);
        let references = self.kinds_of_field(&kinds, name).those(Atom::is_telling);
        self.as_types(references)
    }

    pub(super) fn input_taint(&mut self, path: PathId) -> Taint {
        if let Some(&step) = self.inputs.first_steps.get(&path) {
            return Taint::from_input(path, step).in_mode(self.view.mode);
        }
        let step = match self.inputs.paths.link(path) {
            Link::Root(root) => {
                let span = match root {
                    Root::Param(position) => self.function.params[position as usize].span,
                    _ => Span::default(),
                };
                self.trails
                    .start(Taint::from_input(path, 0), Move::Enter, span)
                    .trail
            }
            Link::Field(parent, name) => {
                let parent = self.input_taint(parent);
                self.trails
                    .renamed(parent, Move::Part, Span::default(), name.0)
                    .trail
            }
        };
        self.inputs.first_steps.insert(path, step);
        Taint::from_input(path, step).in_mode(self.view.mode)
    }

    /// What an input may refer to, whoever the caller is.
    pub(crate) fn kinds(&mut self, path: PathId) -> Value {
        if let Some(known) = self.inputs.kinds.get(&path).or(self.inputs.given(path)) {
            return known.clone();
        }
        let passed = |local| {
            self.view
                .read(Cell::Param(self.id, local))
                .cloned()
                .unwrap_or_default()
        };
        let mut kinds = match self.inputs.paths.link(path) {
            Link::Root(Root::Param(position)) => {
                passed(self.function.params[position as usize].local).or(&Value::unknown())
            }
            Link::Root(Root::Receiver) => match (self.view.owner(self.id), self.function.kind) {
                (Some(class), FunctionKind::ClassMethod) => Value::from(Atom::function(class))
                    .or(&self.function.this.map(passed).unwrap_or_default()),
                (Some(class), _) => Obj::shared(Kind::Declared(class)).into(),
                _ => self
                    .function
                    .this
                    .map(passed)
                    .unwrap_or_default()
                    .or(&Value::unknown()),
            },
            Link::Root(Root::Frame(function)) => Obj::shared(Kind::Frame(function)).into(),
            Link::Root(Root::Globals) => Obj::shared(Kind::Globals).into(),
            Link::Root(Root::Result(_)) => Value::unknown(),
            Link::Field(parent, name) => {
                let parent = self.kinds(parent);
                self.kinds_of_field(&parent, name)
            }
        };
        if let Some(declared) = self.inputs.declared.get(&path) {
            // A library's class may have a safer subclass, which callers show.
            let is_refined = |name| {
                let mut passed = kinds.libraries().peekable();
                let is_subclass = || {
                    self.file.traits().enforces_types
                        && !kinds.has(&Atom::Unmodelled)
                        && !self.is_overloaded()
                };
                passed.peek().is_some()
                    && passed.all(|it| self.view.models.is(it, name) || is_subclass())
            };
            let is_class = |atom: &Atom| atom.object().is_some_and(|it| it.kind.class().is_some());
            let is_covered = declared.may(is_class) && self.file.traits().enforces_types;
            let added =
                declared.those(|atom| !matches!(atom, Atom::Library(name, _) if is_refined(*name)));
            kinds = kinds
                .those(|it| !is_covered || (!it.is_many() && !is_class(it)))
                .or(&added);
        }
        self.inputs.kinds.insert(path, kinds.clone());
        kinds
    }

    /// Whether the function may be given what was meant for another of its name.
    fn is_overloaded(&self) -> bool {
        let view = self.view;
        let namesakes = view.read(Cell::Methods(
            self.file.module.language,
            Sym::of(&self.function.name),
        ));
        let is_sibling = |id| id != self.id && view.owner(id) == view.owner(self.id);
        namesakes.is_none_or(|all| all.closures().any(|it| is_sibling(it.id)))
    }

    fn kinds_of_field(&mut self, kinds: &Value, name: Sym) -> Value {
        if !kinds.may(Atom::is_telling) || name == Sym::KEYS {
            return Value::unknown();
        }
        let found = self.as_for_any_caller(|memory| match name {
            Sym::WITHIN | Sym::INSTANCE => Value::unknown(),
            Sym::MAP => kinds.clone(),
            Sym::ANY | Sym::ELEMENT => memory.any_value(kinds, Span::default()),
            _ => {
                memory
                    .member(kinds, name, Access::Read, Span::default())
                    .value
            }
        });
        let is_crowd = found.objects().nth(self.view.limits.overflow).is_some();
        let found = if is_crowd {
            found
                .those(|it| !it.is_object())
                .or(&Atom::Many(None).into())
        } else {
            found
        };
        self.shareable(&found)
    }

    /// Reads the table alone, without what this run has stored.
    pub(crate) fn as_for_any_caller(&mut self, read: impl FnOnce(&mut Self) -> Value) -> Value {
        let state = std::mem::replace(&mut self.state, State::start());
        let was_asking = std::mem::replace(&mut self.inputs.is_asking_kinds, true);
        let found = read(self);
        (self.state, self.inputs.is_asking_kinds) = (state, was_asking);
        found
    }

    /// A value with the constants that its inputs are known to be.
    pub(super) fn constants(&mut self, value: &Value) -> Value {
        self.known(value, Need::Constant)
    }

    /// A value with its inputs replaced by what they may be, for a question about its text or type.
    pub(crate) fn known(&mut self, value: &Value, need: Need) -> Value {
        if value.inputs().next().is_none() {
            return value.clone();
        }
        self.inputs.decide(value, need);
        let mut atoms = Value::default();
        for atom in value.atoms() {
            atoms.join(&match *atom {
                Atom::Input(_, true) => Value::scalar(),
                Atom::Input(path, false) => self.kinds(path).or_unknown(),
                _ => atom.clone().into(),
            });
        }
        let is_fixed =
            atoms.surely(|atom| matches!(atom, Atom::Str(_) | Atom::Regex(..) | Atom::Null));
        match is_fixed && !value.is_untrusted() {
            true => atoms.those(|atom| *atom != Atom::Null).or_unknown(),
            false => value.clone().being(atoms),
        }
    }
}
