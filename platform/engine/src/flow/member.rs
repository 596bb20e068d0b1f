//! Reading the members of values: objects, inputs, classes, modules and libraries.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::atoms::Atom;
use super::cleared::Cleared;
use super::input::PathId;
use super::memory::Memory;
use super::object::{Ctx, Kind, Obj};
use super::symbols::Need;
use super::taint::{Flags, Origin, Taint};
use super::trail::Move;
use super::value::Value;
use crate::checks::mark_of;
use crate::digest::digest;
use crate::ir::{FunctionKind, Span, Sym};
use crate::models::{Classes, Holds};
use crate::resolve::Hierarchy;

pub(crate) const PROTOTYPE: Sym = Sym::of("prototype");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    /// The member is about to be called.
    Call,
}

/// A member, apart from the data of the value that it was read from.
#[derive(Default)]
pub(crate) struct Member {
    pub(crate) value: Value,
    /// Whether it was overwritten, so that it has none of that data.
    is_replaced: bool,
    /// The inputs of which it has none.
    settled: SmallVec<[PathId; 1]>,
}

impl Memory<'_> {
    /// Reads `base.name`. Without a span it reads no source: a callee's own read has done that.
    pub(crate) fn field(&mut self, base: &Value, name: Sym, span: Span) -> Value {
        let Member {
            mut value,
            is_replaced,
            settled,
        } = self.member(base, name, Access::Read, span);
        let is_size = Some(name) == self.file.traits().size_field;
        // A request body that was converted to a class holds numbers where the class says so.
        let is_number =
            value.has(&Atom::Scalar) && base.objects().any(|it| it.kind.class().is_some());
        let mut is_counted = false;
        for &taint in base.taints().iter().filter(|_| !is_replaced && !is_number) {
            match taint.exact_path() {
                Some(path) if settled.contains(&path) => {}
                None if is_size && !taint.has(Flags::WHOLE) => is_counted = true,
                _ => value.add_taint(self.part(taint, name, name.0, span)),
            }
        }
        let value = if is_counted && !value.is_tainted() {
            Value::scalar()
        } else {
            self.checked(value)
        };
        self.nearly_bounded(value)
    }

    /// The data in a field of some data. `how` tells this read from others.
    pub(crate) fn part(&mut self, taint: Taint, name: Sym, how: u64, span: Span) -> Taint {
        let Some(path) = taint.exact_path().filter(|_| !taint.has(Flags::CHOSE)) else {
            return self
                .trails
                .derived(taint, Move::Part, span, how)
                .restoring(mark_of(name));
        };
        let field = self.inputs.paths.field(path, name, self.limits.path_depth);
        let part = Taint {
            origin: Origin::Input(field),
            ..self.trails.renamed(taint, Move::Part, span, how)
        };
        if self.inputs.paths.is_within(field) {
            part.with(Flags::WIDENED)
        } else {
            part
        }
    }

    pub(crate) fn member(&mut self, base: &Value, name: Sym, access: Access, span: Span) -> Member {
        let mut member = Member::default();
        let base = &*self.with_overflow(base);
        for overlay in base.objects().filter(|it| it.is_overlay() && it.is_fresh()) {
            if let Some(value) = self.stored(overlay, name) {
                let value = value.or(&self.stored(overlay, Sym::ANY).unwrap_or_default());
                return Member {
                    value,
                    is_replaced: true,
                    ..member
                };
            }
        }
        let traits = self.file.traits();
        for atom in base.atoms() {
            let found = match *atom {
                Atom::Null | Atom::Place(_) if base.atoms().len() > 1 => continue,
                Atom::Input(path, false) => {
                    self.input_member(path, name, access, span, &mut member);
                    continue;
                }
                Atom::Object(object) => self.lookup(object, name, access, span),
                Atom::Func(_) if Some(name) == traits.factory => Some(atom.clone().into()),
                Atom::Func(class) if name == PROTOTYPE => Some(Obj::statics(class.id).into()),
                Atom::Func(class) => Hierarchy::member(self, class.id, false, name, span),
                Atom::Space(space) => self.space_member(space, name, span),
                Atom::Package(package) => self.package_member(package, name, span),
                Atom::Library(library, _) => {
                    // `(await import("pug")).default` is the library itself.
                    let is_default =
                        name == Sym::DEFAULT && traits.default_exports && !base.is_tainted();
                    let found = self.library_member(library, name, span);
                    found.or_else(|| is_default.then(|| atom.clone().into()))
                }
                Atom::Unmodelled => Some(Atom::Unmodelled.into()),
                Atom::Many(_) => Some(Value::unknown().or(&Atom::Many(None).into())),
                _ => None,
            };
            match found {
                Some(found) => member.value.join(&found),
                None => _ = member.value.add(Atom::Unknown),
            }
        }
        member
    }

    /// A value with the objects that the table kept aside, if they are few.
    pub(crate) fn with_overflow<'v>(&self, value: &'v Value) -> Cow<'v, Value> {
        let is_aside = |atom: &Atom| matches!(atom, Atom::Many(Some(_)));
        let is_wanted =
            !self.view.is_resolving() && !self.inputs.is_asking_kinds && value.may(is_aside);
        match is_wanted
            .then(|| self.view.overflow(value, self.view.limits.overflow))
            .flatten()
        {
            Some(more) => Cow::Owned(value.keeping(|it| !is_aside(it)).or(&more)),
            None => Cow::Borrowed(value),
        }
    }

    fn input_member(
        &mut self,
        path: PathId,
        name: Sym,
        access: Access,
        span: Span,
        member: &mut Member,
    ) {
        let object = Obj::input(path);
        let is_apart = self.file.traits().keeps_methods_apart;
        let is_written = self.slots.inputs.contains(&path);
        let stored = self.stored(object, name).filter(|_| is_written);
        if access == Access::Read || !self.is_builtin_method(name) {
            let others = self.stored_elsewhere(path, name, span);
            member.value.join(&others);
        }
        if let Some(stored) = stored
            .as_ref()
            .filter(|_| access == Access::Read || !is_apart)
        {
            member.settled.push(path);
            return member.value.join(stored);
        }
        if self.inputs.paths.is_within(path) {
            member.value.add(Atom::Input(path, false));
            return;
        }
        let mut kinds = self.kinds(path);
        if access == Access::Call && kinds.may(Atom::is_many) && !self.view.is_resolving() {
            // The caller knows which it is.
            kinds = kinds.those(|it| it.is_library() || !it.is_reference());
        }
        let (mut is_open, mut is_found, mut is_number) = (kinds.may(Atom::is_many), false, false);
        let mut methods = Value::default();
        for kind in kinds.atoms().iter().filter(|kind| kind.is_reference()) {
            match *kind {
                Atom::Object(instance) if instance.kind.class().is_some() => {
                    let found =
                        Hierarchy::of_instance(self, instance.kind, name, span).unwrap_or_default();
                    let is_run = |id| {
                        access == Access::Call
                            || self.view.function(id).kind == FunctionKind::Getter
                    };
                    let functions =
                        found.those(|it| it.closure().is_some_and(|it| !is_apart || is_run(it.id)));
                    let libraries = found.keeping(Atom::is_library);
                    if !functions.is_empty() {
                        methods.join(&functions);
                    } else if access == Access::Call && libraries.may(Atom::is_library) {
                        member.value.join(&libraries.untainted());
                        is_found = true;
                    } else {
                        is_number |= found.surely(Atom::is_scalar)
                            && self.file.traits().enforces_types
                            && found.has(&Atom::Scalar);
                        member.value.join(&libraries.data());
                        member
                            .value
                            .join(&self.column(instance.kind, name, &found, span));
                        is_open = true;
                    }
                }
                Atom::Library(library, _) if self.is_source_member(library, name) => {
                    member
                        .value
                        .join(&self.library_member(library, name, span).unwrap_or_default());
                    is_found = true;
                }
                _ => is_open = true,
            }
        }
        if methods.closures().nth(1).is_some() && !self.view.is_resolving() {
            self.inputs
                .decide(&Atom::Input(path, false).into(), Need::Class);
        }
        is_found |= !methods.is_empty();
        member.value.join(&self.bound(&methods, object));
        if is_found && !is_open {
            return member.settled.push(path);
        }
        if access == Access::Call {
            let held = self.as_for_any_caller(|memory| {
                memory.member(&kinds, name, access, Span::default()).value
            });
            let held = held.those(|atom| !matches!(atom, Atom::Bound(..)) && atom.path().is_none());
            let held = self.shareable(&held);
            member.value.join(&stored.unwrap_or_default());
            // A function in a field is the caller's to choose.
            if kinds.may(Atom::is_many) || !self.is_callers_choice(path, &held, false) {
                return member.value.join(&held.or_unknown());
            }
        }
        let field = self.inputs.paths.field(path, name, self.limits.path_depth);
        if let Some(constant) = self.inputs.constant(field) {
            member.settled.push(path);
            member.value.join(constant);
        } else if self.inputs.paths.is_within(field) {
            member.value.add(Atom::Input(field, false));
            member.value.join(&self.references(path, name));
        } else {
            member.settled.extend(is_number.then_some(path));
            member.value.add(Atom::Input(field, is_number));
        }
    }

    /// What the run has stored in an input in ways that may or may not have set this field.
    fn stored_elsewhere(&mut self, path: PathId, name: Sym, span: Span) -> Value {
        let mut value = Value::default();
        let is_wide = self.slots.has_wide_store || self.inputs.paths.is_within(path);
        for at in 0..self.slots.inputs.len() {
            let (other, paths) = (self.slots.inputs[at], &self.inputs.paths);
            let covers = |wide: PathId, narrow| matches!(paths.split(wide), Some((start, Sym::WITHIN)) if paths.prefixes(narrow).any(|it| it == start));
            let object = Obj::input(other);
            if other == path || is_wide && (covers(other, path) || covers(path, other)) {
                value.join(&self.stored(object, Sym::ANY).unwrap_or_default());
                if let Some(spread) = self.stored(object, Sym::ENTRIES) {
                    let spread = spread.keeping(|it| it.path() != Some(other));
                    value.join(
                        &self.through_spread(object, |memory| memory.field(&spread, name, span)),
                    );
                }
                if other != path {
                    value.join(&self.stored(object, name).unwrap_or_default());
                }
            }
        }
        value
    }

    /// Reads what was spread into an object. Objects may have been spread into each other.
    fn through_spread(&mut self, object: Obj, read: impl FnOnce(&mut Self) -> Value) -> Value {
        if self.slots.spreading.contains(&object) {
            return Value::default();
        }
        self.slots.spreading.push(object);
        let value = read(self);
        self.slots.spreading.pop();
        value
    }

    /// Whether `name` is the language's own method of a list or map.
    pub(crate) fn is_builtin_method(&self, name: Sym) -> bool {
        self.file
            .untyped
            .is_some_and(|any| self.view.models.has_member(any, name))
    }

    /// Finds a member in an object or, failing that, in what the object inherits from.
    pub(crate) fn lookup(
        &mut self,
        object: Obj,
        name: Sym,
        access: Access,
        span: Span,
    ) -> Option<Value> {
        if object.kind.class().is_some() {
            return self.instance_member(object, name, access, span);
        }
        let own = self.load(object, name);
        match object.kind {
            Kind::Frame(_) | Kind::Globals => return own,
            Kind::Collapsed => {
                return Some(
                    own.unwrap_or_default()
                        .or(&self.load(object, Sym::ANY).unwrap_or_default()),
                );
            }
            Kind::Statics(_) | Kind::Library(_) => {
                return own.or_else(|| Hierarchy::inherited(self, object, false, name, span));
            }
            _ => {}
        }
        if own.is_none() && access == Access::Call && self.is_builtin_method(name) {
            return Hierarchy::inherited(self, object, true, name, span);
        }
        let any = self.load(object, Sym::ANY);
        // The table does not know which came first, a field or a spread.
        let spread = (own.is_none() || object.is_shared())
            .then(|| self.spread_member(object, name, access, span));
        match (
            own.into_iter()
                .chain(spread.flatten())
                .reduce(|a, b| a.or(&b)),
            any,
        ) {
            (Some(own), any) => Some(own.or(&any.unwrap_or_default())),
            (None, Some(any)) => Some(any.or(&Value::unknown())),
            (None, None) => Hierarchy::inherited(self, object, true, name, span),
        }
    }

    /// A member of the maps that were spread into an object, or into those.
    fn spread_member(
        &mut self,
        object: Obj,
        name: Sym,
        access: Access,
        span: Span,
    ) -> Option<Value> {
        let (maps, rest) = self.spread_into(object)?;
        let mut value = match access {
            _ if rest.is_empty() => Value::default(),
            Access::Read => self.through_spread(object, |memory| memory.field(&rest, name, span)),
            Access::Call => self.through_spread(object, |memory| {
                memory.member(&rest, name, access, span).value
            }),
        };
        for (map, name) in maps
            .into_iter()
            .flat_map(|map| [(map, name), (map, Sym::ANY)])
        {
            value.join(&self.load(map, name).unwrap_or_default());
        }
        (!value.is_empty()).then_some(value)
    }

    /// The objects whose entries an object has, at any remove, and all else that it does.
    pub(crate) fn spread_into(&mut self, object: Obj) -> Option<(Vec<Obj>, Value)> {
        let mut pending = vec![self.load(object, Sym::ENTRIES)?];
        let (mut maps, mut rest) = (vec![object], Value::default());
        let is_map = Atom::is_object;
        while let Some(spread) = pending.pop() {
            let spread = self.with_overflow(&spread);
            rest.join(&spread.keeping(|atom| !is_map(atom) && !atom.is_many()));
            if spread.may(Atom::is_many) {
                rest.add(Atom::Many(None));
            }
            for map in spread.those(is_map).objects() {
                if !maps.contains(&map) {
                    maps.push(map);
                    pending.extend(self.load(map, Sym::ENTRIES));
                }
            }
        }
        Some((maps.split_off(1), rest))
    }

    fn instance_member(
        &mut self,
        object: Obj,
        name: Sym,
        access: Access,
        span: Span,
    ) -> Option<Value> {
        let is_apart = self.file.traits().keeps_methods_apart;
        let of_class = |memory: &mut Self| Hierarchy::of_instance(memory, object.kind, name, span);
        if access == Access::Call
            && is_apart
            && let Some(methods) = of_class(self).filter(|it| it.may(Atom::is_function))
        {
            return Some(self.bound(&methods.those(Atom::is_function), object));
        }
        let own = self.load(object, name);
        let is_own =
            own.is_some() && object.is_fresh() && !matches!(object.kind, Kind::Declared(_));
        let mut value = own.unwrap_or_default();
        if !is_own {
            let found = self
                .promoted(object, name, access, span)
                .or_else(|| of_class(self));
            let found = found.unwrap_or_default();
            let is_method = |atom: &Atom| {
                let is_plain = |it: super::atoms::Closure| {
                    self.view.function(it.id).kind == FunctionKind::Method
                };
                is_apart && access == Access::Read && atom.closure().is_some_and(is_plain)
            };
            let found = found.keeping(|atom| !is_method(atom));
            if object.is_shared() || matches!(object.kind, Kind::Declared(_)) {
                value.join(&self.column(object.kind, name, &found, span));
            }
            value.join(&self.bound(&found, object));
            if object.is_fresh() && !value.may(Atom::is_function) {
                value.join(&self.shared(object.kind, name).those(Atom::is_reference));
            }
        }
        if !value.may(|atom| atom.is_function() || *atom == Atom::Scalar) {
            // A library that fills an object in may have set any field.
            if let Some(any) = self.load(object, Sym::ANY) {
                let any = any.map_taints(|it| match it.path() {
                    Some(_) => it,
                    None => self.part(it, name, name.0, span),
                });
                value.join(&if value.is_empty() {
                    any
                } else {
                    any.keeping(|it| !it.is_function())
                });
            }
            if !is_own {
                value.join(
                    &self
                        .spread_member(object, name, access, span)
                        .unwrap_or_default(),
                );
            }
        }
        (!value.is_empty()).then_some(value)
    }

    /// Binds the methods among these members to an object.
    fn bound(&self, members: &Value, object: Obj) -> Value {
        if !members.may(Atom::is_function) {
            return members.clone();
        }
        let bind = |atom: &Atom| match *atom {
            Atom::Func(method)
                if method.env == Ctx::SHARED && self.view.function(method.id).this.is_some() =>
            {
                Atom::Bound(method.id, object)
            }
            _ => atom.clone(),
        };
        members
            .clone()
            .being(members.atoms().iter().map(bind).collect())
    }

    /// A member of a struct that an instance embeds.
    fn promoted(&mut self, object: Obj, name: Sym, access: Access, span: Span) -> Option<Value> {
        let statics = Obj::statics(object.kind.class().filter(|_| object.is_fresh())?);
        let embedded = self.load(statics, Sym::EMBEDDED)?;
        if self.load(statics, name).is_some() {
            return None;
        }
        constant_keys(&embedded)?.into_iter().find_map(|field| {
            // It is hidden meanwhile, since a struct may hold itself through a pointer.
            let slot = self.slots.find(object, field)?;
            let inner = self.state.get(slot)?.clone();
            self.state.set(slot, None);
            let found = match access {
                _ if inner.containers().all(Obj::is_shared) => None,
                Access::Read => Some(self.field(&inner, name, span)),
                Access::Call => Some(self.member(&inner, name, access, span).value),
            };
            self.state.set(slot, Some(inner));
            found.filter(|found| found.only() != Some(&Atom::Unknown))
        })
    }

    /// What the database holds for a field that a model's class declares as a column.
    fn column(&mut self, kind: Kind, name: Sym, declared: &Value, span: Span) -> Value {
        let is_stored = |source: &crate::models::Source| source.holds == Holds::Stored;
        let models = self.view.models;
        let is_column = |&column: &_| models.rows(column).source.as_deref().is_some_and(is_stored);
        match declared.libraries().find(is_column) {
            Some(column) => self
                .source_value(column, None, span, digest(&(kind.class(), name)))
                .data(),
            None => Value::default(),
        }
    }

    /// A field that is read as a map's entry. A library's value may be used as a map too.
    fn entry(&mut self, base: &Value, name: Sym, span: Span) -> Value {
        let mut value = self.field(base, name, span);
        for map in base.libraries().map(|it| Obj::shared(Kind::Library(it))) {
            value.join(&self.load(map, Sym::ANY).unwrap_or_default());
            if self.stored(map, name).is_none() {
                value.join(
                    &self
                        .spread_member(map, name, Access::Read, span)
                        .unwrap_or_default(),
                );
            }
        }
        value
    }

    /// Reads `base[key]`.
    pub(crate) fn index(&mut self, base: &Value, key: &Value, span: Span) -> Value {
        if let (Some(Atom::Str(text)), Some(Atom::Int(at))) = (base.only(), key.only())
            && let Some(letter) = usize::try_from(*at)
                .ok()
                .and_then(|at| text.chars().nth(at))
        {
            return Atom::Str(letter.to_string().into()).into();
        }
        if let Some(names) = constant_keys(key) {
            return names
                .into_iter()
                .map(|name| self.entry(base, name, span))
                .collect();
        }
        self.inputs.decide(key, Need::Constant);
        let mut value = self.any_value(base, span).computed_from([key]);
        if self.file.traits().has_prototypes && !base.is_untrusted() {
            // The member that such a key picks may be a prototype.
            let is_free = |it: &&Taint| {
                it.classes.meets(Classes::PROTOTYPE) && !it.has(Flags::BUILT | Flags::CHOSE)
            };
            for &taint in key.taints().iter().filter(is_free) {
                let chose = self
                    .trails
                    .derived(taint, Move::Part, Span::default(), 0)
                    .with(Flags::CHOSE);
                value.add_taint(chose.without(Classes::EVERY - Classes::PROTOTYPE));
            }
        }
        // Finding it in a table of the program's own shows that it is one of the table's keys.
        let is_table = !base.is_untrusted()
            && key.is_tainted()
            && self
                .known(&base.untainted(), Need::Class)
                .surely(Atom::is_object);
        match is_table {
            true => value.proving(true, &Cleared::of(key, Classes::ALL, &self.trails)),
            false => value,
        }
    }
}

/// The keys that `key` may be, where all are known.
pub(crate) fn constant_keys(key: &Value) -> Option<SmallVec<[Sym; 1]>> {
    let name = |atom: &Atom| match atom {
        Atom::Str(text) => Some(Sym::of(text)),
        Atom::Int(index @ 0..) => Some(Sym::index(*index)),
        _ => None,
    };
    if key.is_tainted() || key.is_empty() {
        None
    } else {
        key.atoms().iter().map(name).collect()
    }
}
