//! What libraries do, as data, compiled into a tree of resolved names.
//!
//! Each [`Name`] is a node: `sqlite3`, its member `connect`, the result of calling that. A library
//! value in the solver is a node, so resolving a name is a walk and needs no strings.

mod builtin;
mod format;
mod how;
mod own;
mod pattern;
mod release;
mod selector;
mod user;
mod vocabulary;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::files::Language;
use crate::ir::Sym;
use format::{File, Type};
use pattern::Names;

pub(crate) use builtin::{Selection, folder};
pub(crate) use format::{
    Check, Condition, Entry, Fill, Flow, Gives, Guard, Holds, Is, Outcome, Sanitizer, Sink, Source,
    Test,
};
pub(crate) use how::How;
pub(crate) use own::Outlines;
pub(crate) use pattern::{OPTION_PROGRAMS, Pattern};
pub(crate) use release::states_versions;
pub(crate) use selector::{Argument, Path, Selector, Step};
pub(crate) use vocabulary::{Parts, Vocabulary};

const CALL: Sym = Sym::of("()");
const WILDCARD: Sym = Sym::of("*");

/// A node of [`Models`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Name(u32);

#[derive(Default)]
pub(crate) struct Models {
    nodes: Vec<Node>,
    roots: FxHashMap<Language, Name>,
    handlers: Vec<Handler>,
    /// The entries without `match`.
    conventions: Vec<HandlerId>,
    pub(crate) vocabulary: Vocabulary,
    /// For each node, whether code has come to it. Unset unless that is being noted.
    used: OnceLock<Vec<AtomicBool>>,
}

#[derive(Default)]
struct Node {
    children: FxHashMap<Sym, Name>,
    /// Nearest first, and transitive once the models are complete.
    supers: Vec<Name>,
    rows: Rows,
}

/// What the models say of one name, its supertypes' rows after its own.
#[derive(Default, Clone)]
pub(crate) struct Rows {
    pub(crate) source: Option<Arc<Source>>,
    pub(crate) entries: Vec<HandlerId>,
    pub(crate) sinks: Vec<Arc<Sink>>,
    pub(crate) checks: Vec<Arc<Check>>,
    pub(crate) guards: Vec<Arc<Guard>>,
    pub(crate) types: Vec<(Arc<Type>, Name)>,
    pub(crate) effect: Option<Effect>,
    pub(crate) fill: Option<Arc<Fill>>,
    /// Whether some condition asks for it.
    is_tested: bool,
}

/// What a call's result is made of.
#[derive(Clone)]
pub(crate) enum Effect {
    Flow(Arc<Flow>),
    Sanitizer(Arc<Sanitizer>),
    Neutral(Gives),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct HandlerId(u32);

/// An entry row with its names resolved.
pub(crate) struct Handler {
    pub(crate) language: Language,
    pub(crate) row: Entry,
    pub(crate) params: Vec<Name>,
    pub(crate) rest: Option<Name>,
    pub(crate) receiver: Option<Name>,
    pub(crate) returns: Option<Name>,
}

impl Models {
    fn compile(files: impl IntoIterator<Item = File>) -> Self {
        let mut models = Self::default();
        for file in files {
            models.add(file.with_own_rules());
        }
        models.inherit();
        models
    }

    fn add(&mut self, file: File) {
        let language = file.language;
        for condition in file.conditions() {
            for name in self.insert_all(language, &condition.types) {
                self.nodes[name.0 as usize].rows.is_tested = true;
            }
        }
        for row in file.types {
            let supers = self.insert_all(language, &row.is);
            let row = Arc::new(row);
            for name in self.insert_all(language, &row.names) {
                let node = &mut self.nodes[name.0 as usize];
                if row.when.is_empty() {
                    node.supers.extend(&supers);
                } else {
                    node.rows
                        .types
                        .extend(supers.iter().map(|&is| (row.clone(), is)));
                }
            }
        }
        for row in file.access {
            self.vocabulary.add(language, row);
        }
        for mut row in file.entry {
            row.kind = row.kind.or(file.kind);
            let id = HandlerId(self.handlers.len() as u32);
            self.each(language, &row.names, |rows| rows.entries.push(id));
            self.conventions
                .extend(row.names.0.is_empty().then_some(id));
            let params = self.insert_all(language, &row.params);
            let rest = self.insert_all(language, &row.rest).pop();
            let receiver = self.insert_all(language, &row.receiver).pop();
            let returns = self.insert_all(language, &row.returns).pop();
            self.handlers.push(Handler {
                language,
                row,
                params,
                rest,
                receiver,
                returns,
            });
        }
        for row in file.source.into_iter().map(Arc::new) {
            self.each(language, &row.names, |rows| rows.source = Some(row.clone()));
        }
        for row in file.sink.into_iter().map(Arc::new) {
            self.each(language, &row.names, |rows| rows.sinks.push(row.clone()));
        }
        for row in file.check.into_iter().map(Arc::new) {
            self.each(language, &row.names, |rows| rows.checks.push(row.clone()));
        }
        for row in file.guard.into_iter().map(Arc::new) {
            self.each(language, &row.names, |rows| rows.guards.push(row.clone()));
        }
        for row in file.fill.into_iter().map(Arc::new) {
            self.each(language, &row.names, |rows| rows.fill = Some(row.clone()));
        }
        for row in file.neutral {
            self.each(language, &row.names, |rows| {
                rows.effect = Some(Effect::Neutral(row.gives))
            });
        }
        for row in file.flow.into_iter().map(Arc::new) {
            self.each(language, &row.names, |rows| {
                rows.effect = Some(Effect::Flow(row.clone()))
            });
        }
        for row in file.sanitizer.into_iter().map(Arc::new) {
            self.each(language, &row.names, |rows| {
                rows.effect = Some(Effect::Sanitizer(row.clone()))
            });
        }
    }

    fn each(&mut self, language: Language, names: &Names, mut change: impl FnMut(&mut Rows)) {
        for name in self.insert_all(language, names) {
            change(&mut self.nodes[name.0 as usize].rows);
        }
    }

    fn insert_all(&mut self, language: Language, names: &Names) -> Vec<Name> {
        let nodes = &mut self.nodes;
        let root = *self.roots.entry(language).or_insert_with(|| {
            nodes.push(Node::default());
            Name(nodes.len() as u32 - 1)
        });
        let mut child = |parent: Name, key| {
            let fresh = Name(nodes.len() as u32);
            let child = *nodes[parent.0 as usize]
                .children
                .entry(key)
                .or_insert(fresh);
            if child == fresh {
                nodes.push(Node::default());
            }
            child
        };
        names
            .0
            .iter()
            .map(|name| keys(name).fold(root, &mut child))
            .collect()
    }

    /// Makes supertypes transitive, lets a member inherit from the member that it hides, and
    /// copies inherited rows down.
    fn inherit(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for index in 0..self.nodes.len() {
                let node = &self.nodes[index];
                let mut edges = Vec::new();
                for parent in node.supers.iter().map(|&name| self.node(name)) {
                    edges.extend(
                        parent
                            .supers
                            .iter()
                            .map(|&above| (Name(index as u32), above)),
                    );
                    edges.extend(
                        node.children
                            .iter()
                            .filter_map(|(key, &own)| Some((own, *parent.children.get(key)?))),
                    );
                }
                if let Some(&any) = node.children.get(&WILDCARD) {
                    edges.extend(
                        node.children
                            .iter()
                            .filter(|(key, _)| **key != CALL)
                            .map(|(_, &own)| (own, any)),
                    );
                }
                for (name, above) in edges {
                    let supers = &mut self.nodes[name.0 as usize].supers;
                    if name != above && !supers.contains(&above) {
                        supers.push(above);
                        changed = true;
                    }
                }
            }
        }
        let inherited = |node: &Node| {
            let mut rows = node.rows.clone();
            for above in node.supers.iter().map(|&name| &self.node(name).rows) {
                rows.source = rows.source.or_else(|| above.source.clone());
                rows.effect = rows.effect.or_else(|| above.effect.clone());
                rows.fill = rows.fill.or_else(|| above.fill.clone());
                rows.entries.extend(&above.entries);
                rows.sinks.extend_from_slice(&above.sinks);
                rows.checks.extend_from_slice(&above.checks);
                rows.guards.extend_from_slice(&above.guards);
                rows.types.extend_from_slice(&above.types);
            }
            rows
        };
        let all: Vec<_> = self.nodes.iter().map(inherited).collect();
        self.nodes
            .iter_mut()
            .zip(all)
            .for_each(|(node, rows)| node.rows = rows);
    }

    fn node(&self, name: Name) -> &Node {
        &self.nodes[name.0 as usize]
    }

    fn child(&self, name: Name, key: Sym) -> Option<Name> {
        let node = self.node(name);
        let inherited = || {
            node.supers
                .iter()
                .find_map(|&above| self.node(above).children.get(&key))
        };
        let child = node.children.get(&key).or_else(inherited);
        child.copied().inspect(|&it| self.note_use(it))
    }

    /// From now on, notes each name that is looked up.
    pub(crate) fn note_uses(&self) {
        (self.used).get_or_init(|| self.nodes.iter().map(|_| false.into()).collect());
    }

    fn note_use(&self, name: Name) {
        if let Some(used) = self.used.get() {
            for name in self.node(name).supers.iter().chain([&name]) {
                used[name.0 as usize].store(true, Ordering::Relaxed);
            }
        }
    }

    /// Whether a name, as a row writes it, has been looked up.
    fn was_used(&self, language: Language, name: &str) -> bool {
        let own_child = |name, key| self.node(name).children.get(&key).copied();
        let node = (self.root(language)).and_then(|root| keys(name).try_fold(root, own_child));
        let used = node.and_then(|it| self.used.get()?.get(it.0 as usize));
        used.is_some_and(|it| it.load(Ordering::Relaxed))
    }

    pub(crate) fn root(&self, language: Language) -> Option<Name> {
        self.roots.get(&language).copied()
    }

    /// The node of a dotted name.
    pub(crate) fn find(&self, language: Language, name: &str) -> Option<Name> {
        keys(name).try_fold(self.root(language)?, |name, key| match key {
            CALL => self.result(name),
            _ => self.member(name, key),
        })
    }

    pub(crate) fn member(&self, name: Name, key: Sym) -> Option<Name> {
        self.child(name, key).or_else(|| self.child(name, WILDCARD))
    }

    /// Whether it has this member by name, not through a wildcard.
    pub(crate) fn has_member(&self, name: Name, key: Sym) -> bool {
        self.child(name, key).is_some()
    }

    /// Whether the models say nothing of it, as with `_`.
    pub(crate) fn is_blank(&self, name: Name) -> bool {
        let node = self.node(name);
        node.children.is_empty() && node.supers.is_empty() && node.rows.source.is_none()
    }

    /// Whether the models know nothing that could be done with it.
    pub(crate) fn is_leaf(&self, name: Name) -> bool {
        let node = self.node(name);
        node.children.is_empty() && node.supers.is_empty() && !self.describes_call(name)
    }

    /// Whether it is a constant that some condition asks for.
    pub(crate) fn is_flag(&self, name: Name) -> bool {
        self.rows(name).is_tested && self.is_leaf(name)
    }

    /// Whether the models say what calling it does.
    pub(crate) fn describes_call(&self, name: Name) -> bool {
        let rows = self.rows(name);
        rows.effect.is_some()
            || self.result(name).is_some()
            || rows.entries.len()
                + rows.sinks.len()
                + rows.checks.len()
                + rows.guards.len()
                + rows.types.len()
                > 0
    }

    /// What calling it gives.
    pub(crate) fn result(&self, name: Name) -> Option<Name> {
        self.child(name, CALL)
    }

    pub(crate) fn rows(&self, name: Name) -> &Rows {
        self.note_use(name);
        &self.node(name).rows
    }

    pub(crate) fn is(&self, name: Name, other: Name) -> bool {
        name == other || self.node(name).supers.contains(&other)
    }

    pub(crate) fn handler(&self, id: HandlerId) -> &Handler {
        &self.handlers[id.0 as usize]
    }

    /// The entries that go by what a function is like.
    pub(crate) fn conventions(&self) -> impl Iterator<Item = &Handler> {
        let all = self.conventions.iter().map(|&id| self.handler(id));
        all.filter(|it| it.row.handler.is_none())
    }

    /// The entries that go by what a file exports.
    pub(crate) fn exported(&self) -> impl Iterator<Item = HandlerId> {
        let all = self.conventions.iter().copied();
        all.filter(|&id| self.handler(id).row.handler.is_some())
    }
}

fn keys(name: &str) -> impl Iterator<Item = Sym> {
    name.split('.').flat_map(|segment| {
        let member = segment.trim_end_matches("()");
        let calls = (segment.len() - member.len()) / 2;
        std::iter::once(Sym::of(member)).chain(std::iter::repeat_n(CALL, calls))
    })
}
