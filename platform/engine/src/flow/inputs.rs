//! What one run knows of its inputs, and which of them decide its course.

use rustc_hash::FxHashMap;

use crate::domain::{Atom, Need, PathId, Paths, Root, Taint, Value};

#[derive(Default)]
pub(crate) struct Inputs {
    pub(crate) paths: Paths,
    /// False for the run that stands for a function's unknown callers, which has no inputs.
    pub(crate) has_caller: bool,
    /// What the one call that a variant is for passes.
    pub(crate) given: Vec<(PathId, Value)>,
    /// The inputs whose values would settle something.
    pub(crate) deciding: Vec<(PathId, Need)>,
    /// Whether it is being worked out what an input may refer to.
    pub(crate) is_asking_kinds: bool,
    /// What declarations say of them.
    pub(super) declared: FxHashMap<PathId, Value>,
    pub(super) kinds: FxHashMap<PathId, Value>,
    pub(super) first_steps: FxHashMap<PathId, u32>,
}

impl Inputs {
    pub(crate) fn of_call(given: Vec<(PathId, Value)>) -> Self {
        Self {
            has_caller: true,
            given,
            ..Self::default()
        }
    }

    pub(crate) fn given(&self, path: PathId) -> Option<&Value> {
        self.given
            .iter()
            .find(|(known, _)| *known == path)
            .map(|(_, value)| value)
    }

    /// The constant that a variant has at this path. A text that is known only in part has data too.
    pub(crate) fn constant(&self, path: PathId) -> Option<&Value> {
        self.given(path)
            .filter(|value| value.surely(|it| it.is_constant() && !matches!(it, Atom::Text(_))))
    }

    pub(crate) fn declare(&mut self, path: PathId, instances: &Value) {
        if !instances.is_empty() && self.given(path).is_none() {
            self.declared.entry(path).or_default().join(instances);
            self.kinds.remove(&path);
        }
    }

    /// Notes that a key is not known for want of its inputs, or of those that it is built from.
    pub(crate) fn decide_key(&mut self, key: &Value) {
        self.decide(key, Need::Constant);
        if key.may(|it| matches!(it, Atom::Text(_))) {
            let parts = key
                .taints()
                .iter()
                .filter_map(Taint::path)
                .map(|it| self.paths.start_of(it));
            let parts = parts.map(|it| Atom::Input(it, false)).collect();
            self.decide(&parts, Need::Constant);
        }
    }

    /// Takes the parameters in `allowed` for the program's own values. Says whether that holds, as it
    /// does unless this is the variant for a call that gives untrusted data there.
    pub(crate) fn rely_on(&mut self, allowed: &Value) -> bool {
        let mut holds = true;
        for path in allowed.taints().iter().filter_map(Taint::path) {
            let need = (self.paths.start_of(path), Need::Trust);
            if matches!(self.paths.root_of(path), Root::Param(_)) {
                holds &= self.given(need.0) != Some(&Self::distrusted());
                self.deciding
                    .extend((!self.deciding.contains(&need)).then_some(need));
            }
        }
        holds
    }

    /// What such a variant is given.
    pub(crate) fn distrusted() -> Value {
        Value::unknown()
    }

    pub(crate) fn decide(&mut self, value: &Value, need: Need) {
        for path in value.inputs() {
            if !self.deciding.contains(&(path, need)) && !self.paths.is_within(path) {
                self.deciding.push((path, need));
            }
        }
    }
}
