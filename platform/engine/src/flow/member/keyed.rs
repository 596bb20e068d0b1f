//! Reading `base[key]`.

use smallvec::SmallVec;

use super::{Access, constant_keys};
use crate::class::Classes;
use crate::domain::{Atom, Cleared, Flags, Kind, Move, Need, Obj, Taint, Value};
use crate::flow::compare::is_trusted;
use crate::flow::memory::Memory;
use crate::ir::{Span, Sym};

impl Memory<'_> {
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
        if key.only() == Some(&Atom::Int(-1)) {
            return self.last(base, span);
        }
        self.inputs.decide_key(key);
        let value = self.any_value(base, span);
        let mut value = match key.is_senders_choice() {
            true => value,
            false => self.doubting_keys(base, value),
        }
        .computed_from([key]);
        if self.file.traits().has_prototypes
            && (!base.is_untrusted() || base.objects().next().is_some())
            && key.is_tainted()
            && !self.lacks_prototype(base)
        {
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
        let is_table = !base.is_untrusted() && key.is_tainted();
        let is_listed = is_table
            && self
                .known(&base.untainted(), Need::Class)
                .surely(Atom::is_object);
        // Any object has the members of its prototype.
        let classes = if is_listed {
            Classes::ALL
        } else {
            Classes::ALL - Classes::PROTOTYPE
        };
        let is_table = is_listed || (is_table && is_trusted(self, base));
        match is_table {
            true => value.proving(true, &Cleared::of(key, classes, &self.trails)),
            false => value,
        }
    }

    fn lacks_prototype(&mut self, base: &Value) -> bool {
        let object = base.only().and_then(Atom::object);
        let bases = object.and_then(|it| self.load(it, Sym::BASES));
        bases.is_some_and(|it| it.only() == Some(&Atom::Null))
    }

    /// A field that is read as a map's entry. A library's value may be used as a map too.
    fn entry(&mut self, base: &Value, name: Sym, span: Span) -> Value {
        let mut value = self.field(base, name, span);
        for map in base.libraries().map(|it| Obj::shared(Kind::Library(it))) {
            value.join(&self.under_any_key(map).unwrap_or_default());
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

    /// The same guess, for a read under a key that is not known of what was stored under one that is.
    fn doubting_keys(&mut self, base: &Value, value: Value) -> Value {
        let maps = base
            .libraries()
            .map(|it| Obj::shared(Kind::Library(it)))
            .chain(base.objects());
        let mut keyed = SmallVec::<[u64; 4]>::new();
        for map in maps.filter(|it| it.is_shared() && !it.is_list() && value.is_untrusted()) {
            let [every, any] =
                [Sym::EVERY, Sym::ANY].map(|it| self.load(map, it).unwrap_or_default());
            let ids = every.taints().iter().map(|it| it.id);
            keyed.extend(ids.filter(|&id| any.taints().iter().all(|it| it.id != id)));
        }
        match keyed.is_empty() {
            true => value,
            false => value.map_taints(|it| {
                if keyed.contains(&it.id) {
                    it.with(Flags::BLURRED)
                } else {
                    it
                }
            }),
        }
    }
}
