//! Turns the end of a run into a summary within the limits, and the evidence for it.

mod sinks;
mod stores;

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::ledger::Ledger;
use super::memory::Memory;
use crate::digest::digest;
use crate::domain::{
    Atom, Cleared, Closure, Ctx, Evidence, Flags, Kind, Limits, Move, NO_STEP, Need, Obj, Origin,
    PathId, Paths, Root, Size, Store, Summary, Taint, Value, derived_identity, holds_data,
    join_fields,
};
use crate::ir::{Span, Sym};
use crate::link::FuncId;

/// How a run ended, apart from its state.
pub(super) struct Ending {
    pub(super) returns: bool,
    pub(super) result: Value,
    pub(super) thrown: Value,
    pub(super) defaults: Vec<Value>,
    /// Stores of inputs' objects in shared state, which only a caller can follow.
    pub(super) deferred: Vec<Store>,
    pub(super) size: Size,
}

pub(super) struct Export<'m, 'p> {
    memory: &'m mut Memory<'p>,
    limits: Limits,
    /// Whether the summary will be joined with others, so that nothing in it may be new each time.
    must_settle: bool,
    paths: Paths,
    /// What the summary calls each object, which follows from where it is first met.
    names: FxHashMap<Obj, Obj>,
    pending: VecDeque<(Obj, Obj, u8)>,
    /// What is in each object that stands for several.
    collapsed: Vec<(Obj, Value)>,
    evidence: Evidence,
    /// Where each of the run's steps is in the evidence.
    steps: FxHashMap<u32, u32>,
}

impl<'m, 'p> Export<'m, 'p> {
    pub(super) fn new(
        memory: &'m mut Memory<'p>,
        variant: u32,
        limits: Limits,
        must_settle: bool,
    ) -> Self {
        let evidence = Evidence {
            function: memory.id,
            variant,
            steps: Vec::new(),
            trails: Vec::new(),
            hops: Vec::new(),
            hits: Vec::new(),
        };
        Self {
            memory,
            limits,
            must_settle,
            paths: Paths::default(),
            names: FxHashMap::default(),
            pending: VecDeque::new(),
            collapsed: Vec::new(),
            evidence,
            steps: FxHashMap::default(),
        }
    }

    /// The evidence of a run that has no callers.
    pub(super) fn hits(mut self, ledger: &mut Ledger) -> Evidence {
        self.add_hits(&mut ledger.reaches);
        self.evidence
    }

    /// The summary, joined with an earlier one if there is one. `owner` keeps the evidence.
    pub(super) fn summary(
        mut self,
        owner: FuncId,
        ending: Ending,
        ledger: &mut Ledger,
        earlier: Option<&Summary>,
    ) -> (Summary, Evidence) {
        let result = self.value(&ending.result, 1, 0);
        let thrown = self.value(&ending.thrown.data(), 2, 0);
        let default =
            |(value, position): (&Value, u64)| self.value(value, digest(&(3, position)), 0);
        let defaults = ending.defaults.iter().zip(0..).map(default).collect();
        let stores = self.stores(ending.deferred);
        let mut callbacks = std::mem::take(&mut ledger.callbacks);
        for callback in &mut callbacks {
            let id = callback.id;
            for (value, position) in callback.values().zip(0..) {
                *value = self.value(value, digest(&(4, id, position)), 0);
            }
        }
        let cleared = self.memory.state.cleared.clone();
        let mut summary = Summary {
            owner,
            variant: self.evidence.variant,
            size: ending.size,
            is_entry: false,
            returns: ending.returns,
            result,
            thrown,
            defaults,
            objects: self.objects(),
            stores,
            cleared: self.cleared(&cleared),
            sinks: Vec::new(),
            callbacks,
            deciding: self.deciding(ending.size),
            paths: Paths::default(),
            outline: Default::default(),
        };
        self.add_hits(&mut ledger.reaches);
        let known = earlier.map_or(&[][..], |it| &it.sinks);
        earlier.inspect(|it| self.memory.inputs.paths.extend(&it.paths));
        let sinks = self.sinks(std::mem::take(&mut ledger.reaches), known, owner);
        summary.paths = self.paths;
        if let Some(earlier) = earlier {
            let later = std::mem::replace(&mut summary, earlier.clone());
            summary.join(&later);
        }
        summary.sinks = sinks;
        self.evidence.trails.sort_by_key(|it| it.0);
        self.evidence.trails.dedup_by_key(|it| it.0);
        self.evidence.hops.sort_by_key(|it| it.0);
        (summary, self.evidence)
    }

    fn path(&mut self, path: PathId) -> PathId {
        self.paths.adopt(&self.memory.inputs.paths, path);
        path
    }

    /// `position` is a digest of where in the summary the value is.
    fn value(&mut self, value: &Value, position: u64, depth: u8) -> Value {
        let is_plain =
            |atom: &Atom| !atom.is_reference() && !matches!(atom, Atom::Input(..) | Atom::Text(_));
        if !value.is_tainted() && !value.has_proofs() && value.atoms().iter().all(is_plain) {
            return value.clone();
        }
        let (mut value, limits) = (self.memory.pointee(value.clone()), self.limits);
        let fresh = value
            .clone()
            .containers_and_receivers()
            .filter(|it| it.is_fresh());
        let left_out: Value = fresh
            .filter(|&it| self.object(it, position, depth).is_none())
            .map(Atom::Object)
            .collect();
        if !left_out.is_empty() {
            value.add(Atom::Object(self.collapse(&left_out, position)));
        }
        if limits.path_depth < self.memory.view.limits.path_depth {
            value = self.memory.with_short_inputs(value, limits.path_depth);
            value = value.map_taints(|it| {
                self.memory
                    .inputs
                    .paths
                    .shortened_taint(it, limits.path_depth)
            });
        }
        if value
            .taints()
            .iter()
            .filter(|it| it.path().is_some())
            .nth(1)
            .is_some()
        {
            let (inputs, sources): (Vec<_>, Vec<_>) =
                value.taints().iter().partition(|it| it.path().is_some());
            let inputs = self
                .memory
                .with_joined_taints(Value::default().with_distinct_taints(inputs), false);
            value = value.with_distinct_taints(inputs.taints().iter().copied().chain(sources));
        }
        let value = self.memory.widened(value, limits.inputs, limits.taints);
        let atoms: Value = value.atoms().iter().map(|atom| self.atom(atom)).collect();
        let taints: Vec<_> = value
            .taints()
            .iter()
            .map(|&it| self.taint(it, position))
            .collect();
        let [falsy, truthy] = [false, true].map(|truth| self.cleared(&value.proves(truth)));
        atoms
            .with_taints(taints)
            .proving(false, &falsy)
            .proving(true, &truthy)
    }

    /// Names an object that outlives the run, unless there is no room for it.
    fn object(&mut self, object: Obj, position: u64, depth: u8) -> Option<Obj> {
        if let Some(&name) = self.names.get(&object) {
            return Some(name);
        }
        let is_frame = matches!(object.kind, Kind::Frame(_));
        if !is_frame
            && (depth >= self.limits.object_depth || self.names.len() >= self.limits.objects)
        {
            return None;
        }
        let ctx = Ctx::of(if is_frame {
            digest(&object.kind)
        } else {
            digest(&(position, object.kind))
        });
        let name = Obj { ctx, ..object };
        self.names.insert(object, name);
        self.pending.push_back((object, name, depth + 1));
        Some(name)
    }

    /// Puts all that is in some objects in one that stands for any number of them.
    fn collapse(&mut self, objects: &Value, position: u64) -> Obj {
        let all = self.memory.everything_in(objects);
        let all = all.touch_taints(|it| it.flags |= Flags::WIDENED);
        // Those that hold no data stay apart from those that do.
        let key =
            if all.is_tainted() && !self.must_settle && self.collapsed.len() < self.limits.inputs {
                position
            } else {
                all.is_tainted().into()
            };
        let collapsed = Obj {
            kind: Kind::Collapsed,
            ctx: Ctx::of(digest(&key)),
        };
        self.names.entry(collapsed).or_insert(collapsed);
        match self.collapsed.iter_mut().find(|it| it.0 == collapsed) {
            Some((_, known)) => *known = self.memory.bounded(known.clone().or(&all)),
            None => self.collapsed.push((collapsed, all)),
        }
        collapsed
    }

    fn atom(&mut self, atom: &Atom) -> Atom {
        let named = |object: Obj| match object.is_fresh() {
            true => self
                .names
                .get(&object)
                .copied()
                .unwrap_or(Obj::type_of(object.kind)),
            false => object,
        };
        match *atom {
            Atom::Object(object)
                if object.is_fresh()
                    && object.kind.class().is_none()
                    && !self.names.contains_key(&object) =>
            {
                Atom::Unknown
            }
            Atom::Object(object) => Atom::Object(named(object)),
            Atom::Collector(object) => Atom::Collector(named(object)),
            Atom::Bound(id, object) => {
                let object = named(object);
                object.path().inspect(|&path| _ = self.path(path));
                Atom::Bound(id, object)
            }
            Atom::Func(closure) => match self
                .memory
                .captured_frame(closure)
                .and_then(|it| self.object(it, 0, 0))
            {
                Some(frame) => Atom::Func(Closure {
                    env: frame.ctx,
                    ..closure
                }),
                None => atom.clone(),
            },
            Atom::Input(path, is_number) => Atom::Input(self.path(path), is_number),
            Atom::Place(_) => Atom::Unknown,
            Atom::Text(_) if self.must_settle => Atom::Unknown,
            _ => atom.clone(),
        }
    }

    fn taint(&mut self, taint: Taint, position: u64) -> Taint {
        let id = match taint.origin {
            Origin::Input(path) if taint.has(Flags::SAME) => self.path(path).identity(),
            Origin::Input(path) => derived_identity(self.path(path).identity(), position),
            origin if self.must_settle => digest(&(origin, position)) & !1,
            _ => taint.id,
        };
        let trail = digest(&(position, taint.origin, taint.classes, id)) as u32;
        let step = self.step(taint.trail);
        self.evidence.trails.push((trail, step));
        Taint { id, trail, ..taint }
    }

    /// Copies a step, and those before it, to the evidence.
    fn step(&mut self, last: u32) -> u32 {
        let (mut new, mut at, mut parent) = (Vec::new(), last, NO_STEP);
        while at != NO_STEP {
            if let Some(&known) = self.steps.get(&at) {
                parent = known;
                break;
            }
            new.push(at);
            at = self.memory.trails.get(at).parent;
        }
        for at in new.into_iter().rev() {
            let step = self.memory.trails.get(at);
            if step.span != Span::default() || matches!(step.kind, Move::Via(_)) {
                self.evidence.steps.push((
                    step.kind,
                    step.span.relative_to(self.memory.function.span),
                    parent,
                ));
                parent = self.evidence.steps.len() as u32 - 1;
            }
            self.steps.insert(at, parent);
        }
        parent
    }

    /// What a caller can use of some checks: those of inputs, and of sources' data.
    fn cleared(&mut self, cleared: &Cleared) -> Cleared {
        let mut room = self.limits.guards.min(self.limits.fields);
        cleared.those(|id, classes| {
            let path = PathId::of_identity(id);
            let is_kept = room > 0
                && !classes.is_empty()
                && (id & 1 == 0 || self.memory.inputs.paths.has(path));
            room -= usize::from(is_kept);
            if is_kept && id & 1 == 1 {
                self.path(path);
            }
            is_kept
        })
    }

    fn deciding(&mut self, size: Size) -> Vec<(PathId, Need)> {
        let mut deciding = std::mem::take(&mut self.memory.inputs.deciding);
        let paths = &self.memory.inputs.paths;
        deciding.retain(|&(path, need)| {
            !matches!(paths.root_of(path), Root::Result(_))
                && (need == Need::Required && !matches!(paths.root_of(path), Root::Frame(_))
                    || (size < Size::Large && paths.depth(path) <= 1))
        });
        deciding.iter().for_each(|&(path, _)| _ = self.path(path));
        deciding
    }

    /// What an object holds at the end. A field that is set only on the way to a throw, or in a
    /// loop that never ends, may hold what was stored there.
    fn fields(&mut self, object: Obj) -> Vec<(Sym, Value, bool)> {
        let memory = &*self.memory;
        let field = |name| match memory.stored(object, name) {
            Some(value) => Some((name, value, true)),
            None if object.path().is_none() && memory.state.live => None,
            None => Some((name, memory.slots.ever_stored(object, name), false))
                .filter(|it| !it.1.is_empty()),
        };
        let is_seen = |name: &Sym| {
            object != memory.slots.frame
                || memory.function.captured.get(name.0 as usize) != Some(&false)
        };
        memory
            .slots
            .names(object)
            .into_iter()
            .filter(is_seen)
            .filter_map(field)
            .collect()
    }

    fn objects(&mut self) -> Vec<(Obj, Vec<(Sym, Value)>)> {
        let mut objects = Vec::<(Obj, Vec<_>)>::new();
        loop {
            let (object, name, depth, mut fields) =
                if let Some((object, name, depth)) = self.pending.pop_front() {
                    (
                        object,
                        name,
                        depth,
                        Vec::from_iter(self.fields(object).into_iter().map(|it| (it.0, it.1))),
                    )
                } else if let Some((object, all)) = self.collapsed.pop() {
                    (object, object, 0, vec![(Sym::ANY, all.or(&object.into()))])
                } else {
                    return objects;
                };
            if matches!(object.kind, Kind::Frame(_)) {
                // The table has the rest.
                fields.retain(|(name, value)| *name == Sym::OUTER || is_particular(value));
            } else if fields.len() > self.limits.fields.max(1) {
                fields = self.with_few_fields(fields);
            }
            for (field, value) in &mut fields {
                *value = self.value(value, digest(&(name.ctx, *field)), depth);
            }
            match objects.iter_mut().find(|(known, _)| *known == name) {
                Some((_, known)) => join_fields(known, &fields),
                None => objects.push((name, fields)),
            }
        }
    }

    /// Keeps apart the fields that matter most, and has the rest share one.
    fn with_few_fields(&mut self, mut fields: Vec<(Sym, Value)>) -> Vec<(Sym, Value)> {
        let is_special = |name: Sym| !holds_data(name) || matches!(name, Sym::ENTRIES | Sym::KEYS);
        fields.retain(|(name, _)| *name != Sym::LEN);
        fields.sort_by_key(|(name, value)| {
            (
                !is_special(*name),
                !value.is_tainted(),
                !is_particular(value),
            )
        });
        let kept = self
            .limits
            .fields
            .max(fields.iter().filter(|it| is_special(it.0)).count());
        let mut rest = Value::unknown();
        for (_, value) in fields.split_off(kept.min(fields.len())) {
            let value = value.keeping(|atom| !atom.is_constant());
            rest.join(&value.touch_taints(|it| it.flags |= Flags::WIDENED));
            rest = self.memory.bounded(rest);
        }
        join_fields(&mut fields, &[(Sym::ANY, rest)]);
        fields
    }
}

/// Whether a value has anything that the table does not know.
fn is_particular(value: &Value) -> bool {
    let is_own = |atom: &Atom| match atom {
        Atom::Object(object) | Atom::Bound(_, object) | Atom::Collector(object) => {
            !object.is_shared()
        }
        Atom::Input(..) | Atom::Func(_) => true,
        _ => false,
    };
    value.is_tainted() || value.may(is_own)
}

impl Value {
    fn containers_and_receivers(self) -> impl Iterator<Item = Obj> {
        (0..self.atoms().len()).filter_map(move |at| match self.atoms()[at] {
            Atom::Object(object) | Atom::Bound(_, object) | Atom::Collector(object) => Some(object),
            _ => None,
        })
    }
}
