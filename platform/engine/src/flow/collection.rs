//! Lists and maps: positions and keys are kept apart for as long as they are known.

use super::memory::Memory;
use super::text::SEPARATORS;
use crate::class::{Ascii, Removed};
use crate::domain::{Atom, Flags, Kind, Move, Obj, Value, holds_data};
use crate::ir::{Shape, Span, Sym};

impl Memory<'_> {
    fn length(&self, list: Obj) -> Option<i64> {
        match self.stored(list, Sym::LEN)?.only()? {
            Atom::Int(length) if list.is_fresh() => Some(*length),
            _ => None,
        }
    }

    /// The elements of a value that is surely one list of known length.
    pub(crate) fn positions(&mut self, list: &Value) -> Option<Vec<Value>> {
        let list = list.only()?.object()?;
        let length = self
            .length(list)
            .filter(|_| self.load(list, Sym::ANY).is_none())?;
        Some(
            (0..length)
                .map(|at| self.load(list, Sym::index(at)).unwrap_or_default())
                .collect(),
        )
    }

    pub(crate) fn new_list(&mut self, span: Span, shape: Shape) -> Obj {
        let list = self.literal(span, shape);
        self.store(list, Sym::LEN, Atom::Int(0).into(), true);
        list
    }

    /// A list of unknown length.
    pub(crate) fn list_of(&mut self, span: Span, element: Value) -> Value {
        let list = self.literal(span, Shape::List);
        self.store(list, Sym::ANY, element, true);
        list.into()
    }

    /// A list of known length, told apart from one that [`Self::list_of`] makes at the same place.
    pub(crate) fn tuple_of(
        &mut self,
        span: Span,
        elements: impl IntoIterator<Item = Value>,
    ) -> Value {
        let list = self.new_list(
            Span {
                start: span.end,
                end: span.start,
            },
            Shape::List,
        );
        elements
            .into_iter()
            .for_each(|element| self.push(list, element, true));
        list.into()
    }

    /// Adds to the end of a list; `surely` says that it is this list and no other.
    pub(crate) fn push(&mut self, list: Obj, element: Value, surely: bool) {
        let element = self.arguments.add(list, element);
        match self.length(list) {
            Some(length) if surely && length < self.limits.positions => {
                self.store(list, Sym::index(length), element, true);
                self.store(list, Sym::LEN, Atom::Int(length + 1).into(), true);
            }
            _ => {
                let is_headed = self.slots.headed.contains(&list);
                self.store(list, Sym::ANY, element, false);
                self.slots.headed.extend(is_headed.then_some(list));
                self.forget_length(list);
            }
        }
    }

    pub(crate) fn forget_length(&mut self, list: Obj) {
        if !list.is_shared() {
            self.store(list, Sym::LEN, Value::scalar(), true);
        }
    }

    pub(crate) fn append_all(&mut self, list: Obj, elements: &Value, span: Span) {
        match self.positions(elements) {
            Some(known) => known
                .into_iter()
                .for_each(|element| self.push(list, element, true)),
            None if elements.only() == Some(&Atom::Null) => self.forget_length(list),
            None => {
                let element = self.element(elements, span);
                self.push(list, element, false);
            }
        }
    }

    /// A new list of the elements of these.
    pub(crate) fn chain(&mut self, lists: &[Value], span: Span) -> Value {
        let known = |list| self.positions(list).ok_or_else(|| self.element(list, span));
        let known: Vec<_> = lists.iter().map(known).collect();
        let result = self.new_list(span, Shape::List);
        for part in known {
            match part {
                Ok(elements) => elements
                    .into_iter()
                    .for_each(|it| self.push(result, it, true)),
                Err(element) => self.push(result, element, false),
            }
        }
        result.into()
    }

    /// Removes and gives the element at a position, counted from the end where negative.
    pub(crate) fn remove_at(&mut self, list: &Value, at: i64, span: Span) -> Value {
        let known = self.positions(list).zip(list.objects().next());
        let has = |(all, _): &(Vec<_>, _)| (-(all.len() as i64)..all.len() as i64).contains(&at);
        let Some((mut elements, object)) = known.filter(has) else {
            if at >= 0 {
                self.shuffle(list, span);
            }
            list.objects().for_each(|object| self.forget_length(object));
            return match at {
                -1 => self.last(list, span),
                _ => self.any_value(list, span),
            };
        };
        let removed = elements.remove(at.rem_euclid(elements.len() as i64) as usize);
        self.clear(list);
        elements
            .into_iter()
            .for_each(|element| self.push(object, element, true));
        removed
    }

    pub(crate) fn clear(&mut self, collection: &Value) {
        if let Some(object) = collection
            .only()
            .and_then(Atom::object)
            .filter(|it| it.is_fresh())
        {
            self.allocate(object);
            self.store(object, Sym::LEN, Atom::Int(0).into(), true);
        }
    }

    /// Forgets where in a list each element is.
    pub(crate) fn shuffle(&mut self, list: &Value, span: Span) {
        for object in list.objects().filter(|object| object.is_list()) {
            let element = self.any_value(&object.into(), span);
            self.push(object, element, false);
            self.slots.headed.retain(|it| *it != object);
        }
    }

    pub(crate) fn remove_key(&mut self, base: &Value, key: Option<Sym>, span: Span) {
        match (base.only(), key) {
            (Some(&Atom::Object(map)), Some(key)) if !map.is_list() => {
                self.store(map, key, Atom::Null.into(), true);
            }
            _ => self.shuffle(
                &base.those(|it| it.object().is_some_and(Obj::is_fresh)),
                span,
            ),
        }
    }

    /// Any one element of a list or value of a map.
    pub(crate) fn any_value(&mut self, collection: &Value, span: Span) -> Value {
        self.any(collection, Sym::ANY, span, span)
    }

    /// The last element. That of a split string has no separator, and is not put together again.
    pub(crate) fn last(&mut self, list: &Value, span: Span) -> Value {
        if let Some(last) = self.positions(list).and_then(|mut all| all.pop()) {
            return last;
        }
        let last = self.any_value(list, span);
        let is_split = |how| {
            let mut ways = list
                .taints()
                .iter()
                .map(|it| self.trails.last_derivation(it));
            list.is_tainted() && list.objects().next().is_none() && ways.all(|it| it == how)
        };
        match SEPARATORS.iter().find(|it| is_split(it.1)) {
            Some((separator, _)) => {
                last.map_taints(|it| it.removing(Removed::of(Ascii::of(separator))))
            }
            None => last,
        }
    }

    /// What iterating gives.
    pub(crate) fn element(&mut self, collection: &Value, span: Span) -> Value {
        let field = if self.file.traits().iterates_keys {
            Sym::ELEMENT
        } else {
            Sym::ANY
        };
        self.any(collection, field, span, span)
    }

    /// One of those two, as the callee of this call reads it.
    pub(crate) fn any_for_callee(&mut self, collection: &Value, field: Sym, call: Span) -> Value {
        self.any(collection, field, Span::default(), call)
    }

    /// `field` is what the path of an input goes on with. Reads at different places may differ.
    fn any(&mut self, collection: &Value, field: Sym, span: Span, place: Span) -> Value {
        let is_map = |atom: &Atom| atom.object().is_some_and(|it| it.has_shape(Shape::Map));
        if field == Sym::ELEMENT && collection.surely(is_map) {
            return self.any_key(collection, span);
        }
        let collection = &*self.with_overflow(collection);
        let (mut value, mut rest) = (Value::default(), collection.clone());
        for object in collection.containers() {
            self.work += 1;
            self.add_fields(object, &mut value);
            if let Some((maps, others)) = self.spread_into(object) {
                maps.into_iter()
                    .for_each(|map| self.add_fields(map, &mut value));
                rest.join(&others);
            }
        }
        for atom in rest.atoms() {
            match *atom {
                Atom::Input(path, false) => {
                    let element = self.input_field(path, field);
                    value.join(&element.untainted());
                }
                Atom::Many(_) => _ = value.add(Atom::Many(None)),
                Atom::Library(library, _) => {
                    value.join(
                        &self
                            .library_member(library, Sym::ANY, span)
                            .unwrap_or_default(),
                    );
                    let every = self.load(Obj::shared(Kind::Library(library)), Sym::EVERY);
                    value.join(&every.unwrap_or_default());
                }
                _ => {}
            }
        }
        // What the solver saw stored need not be all: an unknown function may have added more.
        let is_whole = |atom: &Atom| atom.is_reference() || atom.path().is_some();
        if !collection.is_empty() && !value.untainted().surely(is_whole) {
            value.add(Atom::Unknown);
        }
        let (mut value, how) = (
            self.among_crowd(collection, value),
            self.place(place).into(),
        );
        for &taint in rest.taints() {
            let every = self
                .trails
                .renamed(taint, Move::Part, Span::default(), field.0);
            value.add_taint(self.part(every, field, how, span));
        }
        if collection.is_script_variables() {
            value = self.in_some_variable(&value);
        }
        let value = self.checked(value);
        self.bounded(value)
    }

    /// A value in a script's variable whose name is computed. Which that is, is a guess, and it
    /// must not make the objects of all variables one.
    pub(super) fn in_some_variable(&mut self, value: &Value) -> Value {
        let data = self
            .data_within(value)
            .map_taints(|it| it.with(Flags::BLURRED));
        data.or(&Value::unknown())
    }

    /// Adds what an object has in each of its own fields.
    fn add_fields(&mut self, object: Obj, value: &mut Value) {
        let is_value = |name: &Sym| holds_data(*name) && !matches!(*name, Sym::KEYS | Sym::ENTRIES);
        for name in self.slots.names(object).into_iter().filter(is_value) {
            value.join(&self.stored(object, name).unwrap_or_default());
            if value.taints().len() > 2 * self.view.limits.taints
                || value.atoms().len().is_multiple_of(64)
            {
                *value = self.bounded(std::mem::take(value));
            }
        }
        if let Kind::Statics(class) = object.kind {
            for name in self.member_names(class) {
                value.join(&self.load(object, name).unwrap_or_default());
            }
        } else if object.path().is_none() {
            value.join(&self.load(object, Sym::EVERY).unwrap_or_default());
        }
    }

    pub(crate) fn any_key(&mut self, map: &Value, span: Span) -> Value {
        if map.objects().any(|object| object.has_shape(Shape::Queue)) {
            return self.any_value(map, span);
        }
        let (mut keys, mut rest) = (Value::default(), map.clone());
        for object in map.containers() {
            let (maps, others) = self.spread_into(object).unwrap_or_default();
            for map in maps.into_iter().chain([object]) {
                keys.join(&self.load(map, Sym::KEYS).unwrap_or_default());
            }
            rest.join(&others);
        }
        for atom in rest.atoms() {
            keys.join(&match *atom {
                Atom::Input(path, false) => self.input_field(path, Sym::KEYS).untainted(),
                _ => Value::unknown(),
            });
        }
        rest.taints()
            .iter()
            .for_each(|&it| keys.add_taint(self.part(it, Sym::KEYS, Sym::KEYS.0, span)));
        keys.or_unknown()
    }

    /// A list without its first `skipped` elements, or with no count any part of a list or string.
    pub(crate) fn slice(&mut self, whole: &Value, skipped: Option<usize>, span: Span) -> Value {
        match (skipped, self.positions(whole)) {
            (Some(skipped), Some(elements)) => {
                self.tuple_of(span, elements.into_iter().skip(skipped))
            }
            _ if whole.objects().next().is_some() => {
                let element = self.any_value(whole, span);
                self.list_of(span, element)
            }
            _ => {
                let how = self.place(span).into();
                let part = Value::unknown().or(&self.data_within(whole));
                let part = part.map_taints(|it| self.trails.derived(it, Move::Through, span, how));
                // An input may be a list of objects.
                let kinds = self.shareable(&whole.those(|it| it.path().is_some()));
                part.or(&self.as_types(kinds))
            }
        }
    }

    /// Gives an object the entries of `from`, as a spread in a literal does.
    pub(crate) fn copy_fields(&mut self, from: &Value, object: Obj, replace: bool, span: Span) {
        let is_sure = replace && from.only().is_some();
        let mut rest = from.keeping(|atom| match atom {
            Atom::Object(source) => !source.is_fresh(),
            _ => !atom.is_constant(),
        });
        let mut copied = Vec::new();
        for source in from.objects().filter(|it| it.is_fresh() && *it != object) {
            for name in self
                .slots
                .names(source)
                .into_iter()
                .filter(|it| holds_data(*it))
            {
                match (name, self.stored(source, name)) {
                    (Sym::ENTRIES, Some(spread)) => rest.join(&spread),
                    (_, Some(value)) => copied.push((name, value)),
                    _ => {}
                }
            }
        }
        // The rest cannot be listed. Its entries keep their identities, so a check of `body.id`
        // holds for a copy's `id`.
        if !rest.is_empty() {
            let rest = self.trails.move_all(rest, Move::Store, span);
            let is_named = |name: &Sym| {
                holds_data(*name) && !matches!(*name, Sym::ANY | Sym::KEYS | Sym::ENTRIES)
            };
            for name in self.slots.names(object).into_iter().filter(is_named) {
                let value = self.field(&rest, name, span);
                self.store(object, name, value, false);
            }
            self.store(object, Sym::ENTRIES, rest, false);
        }
        for (name, value) in copied {
            self.store(
                object,
                name,
                value,
                is_sure && !matches!(name, Sym::ANY | Sym::KEYS),
            );
        }
    }
}
