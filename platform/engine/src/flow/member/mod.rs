//! Reading the members of values: objects, inputs, classes, modules and libraries.

mod keyed;
mod of_input;
mod of_instance;

use std::borrow::Cow;

use smallvec::SmallVec;

use super::memory::Memory;
use super::schema::{Constraint, is_schema};
use super::sets;
use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{Atom, Ctx, Flags, Kind, Move, Obj, Origin, PathId, Taint, Value, mark_of};
use crate::ir::{Span, Sym};
use crate::models::{Effect, Holds};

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
        if self.is_size(name) && base.surely(|it| it.object().is_some_and(Obj::is_list)) {
            return sets::size(base);
        }
        let Member {
            mut value,
            is_replaced,
            settled,
        } = self.member(base, name, Access::Read, span);
        let is_size = Some(name) == self.file.traits().size_field;
        // Data that was converted to a class, or checked by a schema, has the types of its fields.
        let declared = if base.is_tainted() {
            self.constraint(base, name, &value)
        } else {
            Constraint::default()
        };
        let is_number = declared.is_number;
        // So has a source that is itself such a field.
        if !base.is_untrusted() && value.is_untrusted() && base.may(is_schema) {
            let own = self.of_type(&value);
            value = match own.is_number {
                true => Value::scalar(),
                false => value.map_taints(|it| own.applied(it)),
            };
        }
        let harmless = self.sanitized_by_field(base, name);
        let mut is_counted = false;
        for &taint in base.taints().iter().filter(|_| !is_replaced && !is_number) {
            match taint.exact_path() {
                Some(path) if settled.contains(&path) => {}
                None if is_size && !taint.has(Flags::WHOLE) => is_counted = true,
                _ => value.add_taint(
                    declared
                        .applied(self.part(taint, name, name.0, span))
                        .escaping(harmless),
                ),
            }
        }
        let value = if is_counted && !value.is_tainted() {
            Value::scalar()
        } else {
            self.checked(value)
        };
        self.nearly_bounded(value)
    }

    /// Whether this field of a list is its size, and none of its elements.
    fn is_size(&self, name: Sym) -> bool {
        const SIZES: [Sym; 2] = [Sym::of("length"), Sym::of("size")];
        SIZES.contains(&name) && !self.file.traits().copies_arrays
    }

    /// What the models say that a field of a library's value is harmless for, as a path's `name` is.
    fn sanitized_by_field(&self, base: &Value, name: Sym) -> Classes {
        let models = self.view.models;
        let clears = |library| match &models.rows(models.member(library, name)?).effect {
            Some(Effect::Sanitizer(sanitizer)) => Some(sanitizer.clears),
            _ => None,
        };
        base.libraries().find_map(clears).unwrap_or_default()
    }

    /// The data in a field of some data. `how` tells this read from others.
    pub(crate) fn part(&mut self, taint: Taint, name: Sym, how: u64, span: Span) -> Taint {
        let Some(path) = taint.exact_path().filter(|_| !taint.has(Flags::CHOSE)) else {
            let is_element = matches!(name, Sym::ANY | Sym::ELEMENT) || name == Sym::index(0);
            let taint = if is_element {
                taint
            } else {
                taint.as_field().read_as(name)
            };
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
        self.work += base.atoms().len() as u32 / 2;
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
                Atom::Func(class) => self.class_member(class.id, false, name, span),
                Atom::Space(space) => self.space_member(space, name, span),
                Atom::Package(package) => self.package_member(package, name, span),
                Atom::Library(library, _) => {
                    // `(await import("pug")).default` is the library itself.
                    let is_default =
                        name == Sym::DEFAULT && traits.default_exports && !base.is_tainted();
                    let found = self.library_member(library, name, span);
                    let found = found.map(|it| self.among(base, it));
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
        member.value = self.among_crowd(base, member.value);
        member
    }

    /// What was read of `base`. If that may be many shared objects, it is a guess whose data it has.
    pub(super) fn among_crowd(&self, base: &Value, read: Value) -> Value {
        let doubt = |it: Taint| {
            if it.has(Flags::SHARED) {
                it.with(Flags::BLURRED)
            } else {
                it
            }
        };
        match read.is_untrusted() && self.is_crowd(base) {
            true => read.map_taints(doubt),
            false => read,
        }
    }

    /// A member of one of the library's values that `base` may be. Among many other things, that it
    /// is the one with a source in it is a guess.
    pub(crate) fn among(&self, base: &Value, member: Value) -> Value {
        let is_other =
            |it: &Atom| it.is_many() || it.object().is_some_and(|it| it.kind.class().is_some());
        match member.is_tainted() && base.may(is_other) {
            true => member.touch_taints(|it| it.flags |= Flags::BLURRED),
            false => member,
        }
    }

    /// A value with the objects that the table kept aside, if they are few.
    pub(crate) fn with_overflow<'v>(&self, value: &'v Value) -> Cow<'v, Value> {
        let is_aside = |atom: &Atom| matches!(atom, Atom::Many(Some(_)));
        let is_wanted =
            !self.view.is_resolving() && !self.inputs.is_asking_kinds && value.may(is_aside);
        match is_wanted
            .then(|| self.view.overflow(value, self.limits.overflow))
            .flatten()
        {
            Some(more) => Cow::Owned(value.keeping(|it| !is_aside(it)).or(&more)),
            None => Cow::Borrowed(value),
        }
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
                let any = self.load(object, Sym::ANY).unwrap_or_default();
                let any = any.touch_taints(|it| *it = it.read_as(name));
                return Some(own.unwrap_or_default().or(&any));
            }
            Kind::Statics(_) | Kind::Library(_) => {
                return own.or_else(|| self.inherited(object, false, name, span));
            }
            _ => {}
        }
        if own.is_none()
            && access == Access::Call
            && (self.is_builtin_method(name) || object.is_list())
        {
            return self.inherited(object, true, name, span);
        }
        if own.is_some() && name == Sym::index(0) && self.slots.headed.contains(&object) {
            return own;
        }
        if own.is_none() && object.is_list() && self.is_size(name) {
            return Some(Value::scalar());
        }
        let any = self.under_any_key(object);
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
            (None, None) => self.inherited(object, true, name, span),
        }
    }

    /// What was stored under keys that are not known, for a read of one that is. In shared
    /// state, that any of those was this one is a guess.
    fn under_any_key(&mut self, object: Obj) -> Option<Value> {
        let value = self.load(object, Sym::ANY)?;
        if !object.is_shared() || object.is_list() || self.view.is_resolving() {
            return Some(value);
        }
        let data = self
            .data_within(&value)
            .map_taints(|it| it.with(Flags::BLURRED));
        Some(self.as_types(value.untainted()).or(&data))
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
        for map in maps {
            value.join(&self.load(map, name).unwrap_or_default());
            value.join(&self.under_any_key(map).unwrap_or_default());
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
