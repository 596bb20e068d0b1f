//! Lists and maps: positions and keys are kept apart for as long as they are known.

use super::member::constant_keys;
use super::run::Run;
use super::value::{Atom, Ctx, Obj, ObjKind, Value};
use crate::files::Language;
use crate::ir::{Expr, Item, Shape, Sym};
use crate::link::Site;
use crate::models::Classes;

/// Later elements of a list share one slot.
const MAX_POSITIONS: i64 = 32;
/// MongoDB takes the operand of one of these as a value, whatever operators it holds.
const COMPARISONS: [Sym; 7] = [
    Sym::of("$eq"),
    Sym::of("$ne"),
    Sym::of("$gt"),
    Sym::of("$gte"),
    Sym::of("$lt"),
    Sym::of("$lte"),
    Sym::of("$in"),
];

impl<'p> Run<'p> {
    pub(super) fn aggregate(&mut self, shape: Shape, items: &'p [Item], site: Site) -> Value {
        let object = self.literal(site, shape);
        let value = Value::from(Atom::Object(object));
        if shape != Shape::Map {
            self.store_field(object, Sym::LEN, Atom::Int(0).into(), true);
        }
        for item in items {
            match item {
                Item::Positional(element) => {
                    let element = self.eval(element);
                    self.push(object, element, true);
                }
                Item::Named(name, entry) => {
                    let (before, entry) = (entry.span.start, self.eval(entry));
                    if entry.is_tainted() {
                        let key = self
                            .frame
                            .file
                            .text
                            .get(..before as usize)
                            .unwrap_or_default()
                            .trim_end()
                            .rsplit([' ', '{', '\n'])
                            .next();
                        self.check_secrecy(&entry, key.unwrap_or_default(), site);
                    }
                    self.store_field(object, *name, as_entry(&[*name], entry), true);
                }
                Item::Keyed(key, entry) => {
                    let (key, entry) = (self.eval(key), self.eval(entry));
                    let entry = as_entry(&constant_keys(&key).unwrap_or_default(), entry);
                    self.set_index(&value, None, &key, entry, site);
                }
                Item::Spread(list) => {
                    let list = self.eval(list);
                    self.append_all(object, &list, site);
                }
                Item::SpreadNamed(map) => {
                    let entries = self.eval(map);
                    self.copy_fields(&entries, object, true, map.span);
                }
            }
        }
        value
    }

    fn length(&mut self, list: Obj) -> Option<i64> {
        match self.load_field(list, Sym::LEN)?.only()? {
            Atom::Int(length) if list.ctx != Ctx::SHARED => Some(*length),
            _ => None,
        }
    }

    /// The elements of a value that is surely one list of known length.
    pub(super) fn positions(&mut self, list: &Value) -> Option<Vec<Value>> {
        let &Atom::Object(list) = list.only()? else {
            return None;
        };
        let length = self
            .length(list)
            .filter(|_| self.load_field(list, Sym::ANY).is_none())?;
        Some(
            (0..length)
                .map(|at| self.load_field(list, Sym::index(at)).unwrap_or_default())
                .collect(),
        )
    }

    /// Adds to the end of a list; `surely` says that it is this list and no other.
    pub(super) fn push(&mut self, list: Obj, element: Value, surely: bool) {
        match self.length(list) {
            Some(length @ ..MAX_POSITIONS) if surely => {
                self.store_field(list, Sym::index(length), element, true);
                self.store_field(list, Sym::LEN, Atom::Int(length + 1).into(), true);
            }
            _ => {
                self.store_field(list, Sym::ANY, element, false);
                self.store_field(list, Sym::LEN, Value::scalar(), true);
            }
        }
    }

    pub(super) fn append_all(&mut self, list: Obj, elements: &Value, site: Site) {
        match self.positions(elements) {
            Some(known) => known
                .into_iter()
                .for_each(|element| self.push(list, element, true)),
            None if elements.only() == Some(&Atom::Null) => {
                self.store_field(list, Sym::LEN, Value::scalar(), true)
            }
            None => {
                let element = self.element(elements, site);
                self.push(list, element, false);
            }
        }
    }

    /// A new list of the elements of these.
    pub(super) fn chain(&mut self, lists: &[Value], site: Site) -> Value {
        let known: Vec<_> = lists
            .iter()
            .map(|list| self.positions(list).ok_or_else(|| self.element(list, site)))
            .collect();
        let result = self.literal(site, Shape::List);
        self.store_field(result, Sym::LEN, Atom::Int(0).into(), true);
        for part in known {
            match part {
                Ok(elements) => elements
                    .into_iter()
                    .for_each(|element| self.push(result, element, true)),
                Err(element) => self.push(result, element, false),
            }
        }
        Atom::Object(result).into()
    }

    /// Removes and gives the element at a position, counted from the end where negative.
    pub(super) fn remove_at(&mut self, list: &Value, at: i64, site: Site) -> Value {
        let known = self.positions(list).zip(list.objects().next());
        let Some((mut elements, object)) =
            known.filter(|(all, _)| (-(all.len() as i64)..all.len() as i64).contains(&at))
        else {
            if at >= 0 {
                self.shuffle(list, site);
            }
            list.objects()
                .for_each(|object| self.store_field(object, Sym::LEN, Value::scalar(), true));
            return self.any_value(list, site);
        };
        let removed = elements.remove(at.rem_euclid(elements.len() as i64) as usize);
        self.clear(list);
        elements
            .into_iter()
            .for_each(|element| self.push(object, element, true));
        removed
    }

    pub(super) fn clear(&mut self, collection: &Value) {
        if let Some(&Atom::Object(object)) = collection
            .only()
            .filter(|_| collection.objects().all(|o| o.ctx != Ctx::SHARED))
        {
            self.allocate(object.kind, object.ctx);
            self.store_field(object, Sym::LEN, Atom::Int(0).into(), true);
        }
    }

    /// Forgets where in a list each element is.
    pub(super) fn shuffle(&mut self, list: &Value, site: Site) {
        for object in list.objects().filter(|object| object.is_list()) {
            let element = self.any_value(&Atom::Object(object).into(), site);
            self.push(object, element, false);
        }
    }

    /// Any one element of a list or value of a map.
    pub(super) fn any_value(&mut self, collection: &Value, site: Site) -> Value {
        let mut value = Value::default();
        for atom in collection.atoms() {
            match atom {
                Atom::Object(object) => {
                    // A value holds only so many atoms, so of a large table only taint matters.
                    let mut names = self.own_names(*object, MAX_POSITIONS as usize);
                    names.extend(self.tainted_fields(*object, !object.kind.is_summed()));
                    match object.kind.is_summed() {
                        true => names.push(Sym::EVERY),
                        false => names.extend(self.others_names(*object, false)),
                    }
                    self.steps += names.len() as u32;
                    for name in names.into_iter().filter(|name| *name != Sym::KEYS) {
                        value.join(&self.load_field(*object, name).unwrap_or_default());
                    }
                }
                Atom::Library(library, _) => {
                    _ = value.join(
                        &self
                            .library_member(*library, Sym::ANY, site)
                            .unwrap_or_default(),
                    )
                }
                _ => {}
            }
        }
        // What the solver saw stored need not be all: an unknown function may have added more.
        if !collection.is_empty() && !value.surely(Atom::is_reference) {
            value.add(Atom::Unknown);
        }
        let key = Sym(super::digest(&site));
        collection
            .taints()
            .iter()
            .for_each(|taint| _ = value.add_taint(taint.part(site, key)));
        self.state.cleared.apply(value)
    }

    pub(super) fn any_key(&mut self, map: &Value, site: Site) -> Value {
        if map.objects().any(|object| object.has_shape(Shape::Queue)) {
            return self.any_value(map, site);
        }
        let own = Value::unknown()
            .with_taints(map.taints().iter().map(|taint| taint.part(site, Sym::KEYS)));
        map.objects()
            .filter_map(|object| self.load_field(object, Sym::KEYS))
            .chain([own])
            .collect()
    }

    /// What iterating gives.
    pub(super) fn element(&mut self, collection: &Value, site: Site) -> Value {
        let is_map = |atom: &Atom| {
            matches!(
                atom,
                Atom::Object(Obj {
                    kind: ObjKind::Literal(_, Shape::Map),
                    ..
                })
            )
        };
        match self.frame.file.module.language {
            Language::Python if collection.surely(is_map) => self.any_key(collection, site),
            _ => self.any_value(collection, site),
        }
    }

    /// A list without its first `skipped` elements, or with no count any part of a list or string.
    pub(super) fn slice(&mut self, whole: &Value, skipped: Option<usize>, site: Site) -> Value {
        match (skipped, self.positions(whole)) {
            (Some(skipped), Some(elements)) => {
                self.tuple_of(site, elements.into_iter().skip(skipped))
            }
            _ if whole.objects().next().is_some() => {
                let element = self.any_value(whole, site);
                self.list_of(site, element)
            }
            _ => {
                let key = Sym(super::digest(&site));
                Value::unknown()
                    .with_taints(whole.taints().iter().map(|taint| taint.part(site, key)))
            }
        }
    }

    pub(super) fn delete(&mut self, place: &'p Expr) {
        let (base, key) = match &place.kind {
            crate::ir::ExprKind::Field(base, name) => (self.eval(base), Some(*name)),
            crate::ir::ExprKind::Index(base, key) => (
                self.eval(base),
                constant_keys(&self.eval(key)).map(|keys| keys[0]),
            ),
            _ => return,
        };
        self.remove_key(&base, key, self.site(place.span));
    }

    pub(super) fn remove_key(&mut self, base: &Value, key: Option<Sym>, site: Site) {
        match (base.only(), key) {
            (Some(&Atom::Object(map)), Some(key)) if !map.is_list() => {
                self.store_field(map, key, Atom::Null.into(), true)
            }
            _ => self.shuffle(base, site),
        }
    }
}

/// What a value can still do once it is written out under one of these keys.
fn as_entry(keys: &[Sym], value: Value) -> Value {
    match keys {
        [key] if COMPARISONS.contains(key) => {
            value.map_taints(|taint| taint.clone().without(Classes::NOSQL))
        }
        _ => value,
    }
}
