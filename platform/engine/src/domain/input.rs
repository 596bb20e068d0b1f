//! A function's inputs, as symbols: each parameter, the receiver and each captured variable, with
//! a path of fields.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::digest::digest;
use crate::ir::Sym;
use crate::link::FuncId;

/// An access path, as a digest, so that it is the same in every summary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[repr(C, packed(4))]
pub(crate) struct PathId(#[serde(with = "postcard::fixint::le")] u64);

/// Where an access path starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Root {
    /// By position.
    Param(u32),
    Receiver,
    /// The variables of a function around this one.
    Frame(FuncId),
    /// The variables of the script that is running.
    Globals,
    /// What a call of an input gives.
    Result(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Link {
    Root(Root),
    /// Besides a name, [`Sym::ANY`] is any element, [`Sym::KEYS`] any key, and [`Sym::WITHIN`] the
    /// value and everything in it.
    Field(PathId, Sym),
}

/// An input as a whole: a parameter, the receiver, or one variable of a frame or a script.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) root: Root,
    pub(crate) variable: Option<Sym>,
}

impl From<Root> for Input {
    fn from(root: Root) -> Self {
        Self {
            root,
            variable: None,
        }
    }
}

impl Root {
    pub(crate) fn path(self) -> PathId {
        PathId(digest(&self) | 1)
    }
}

impl PathId {
    /// The identity of the data there.
    pub(crate) fn identity(self) -> u64 {
        self.0
    }

    pub(crate) fn of_identity(id: u64) -> Self {
        Self(id)
    }
}

/// The identity of data that is derived from other data.
pub(crate) fn derived_identity(id: u64, derivation: u64) -> u64 {
    digest(&(id, derivation)) & !1 | id & 1
}

/// What each access path that a function mentions is made of.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Paths(FxHashMap<PathId, Known>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Known {
    link: Link,
    root: Root,
    depth: u8,
}

impl Paths {
    pub(crate) fn root(&mut self, root: Root) -> PathId {
        let path = root.path();
        self.0.insert(
            path,
            Known {
                link: Link::Root(root),
                root,
                depth: 0,
            },
        );
        path
    }

    pub(crate) fn has(&self, path: PathId) -> bool {
        self.0.contains_key(&path)
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = PathId> {
        self.0.keys().copied()
    }

    pub(crate) fn link(&self, path: PathId) -> Link {
        self.0[&path].link
    }

    /// The last field of a path, and the path before it.
    pub(crate) fn split(&self, path: PathId) -> Option<(PathId, Sym)> {
        match self.link(path) {
            Link::Field(parent, name) => Some((parent, name)),
            Link::Root(_) => None,
        }
    }

    /// A path and those that it extends, longest first.
    pub(crate) fn prefixes(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| Some(self.split(path)?.0))
    }

    pub(crate) fn root_of(&self, path: PathId) -> Root {
        self.0[&path].root
    }

    /// The input that a path is in.
    pub(crate) fn input_of(&self, path: PathId) -> Input {
        let root = self.root_of(path);
        let fields = self.prefixes(path).map_while(|it| self.split(it));
        let variable = match root {
            Root::Frame(_) | Root::Globals => fields.last().map(|it| it.1),
            _ => None,
        };
        Input {
            root,
            variable: variable.filter(|&it| it != Sym::WITHIN),
        }
    }

    /// The path that one stands for everything within, or else itself.
    pub(crate) fn start_of(&self, path: PathId) -> PathId {
        match self.link(path) {
            Link::Field(start, Sym::WITHIN) => start,
            _ => path,
        }
    }

    pub(crate) fn is_frame(&self, path: PathId) -> bool {
        matches!(self.link(path), Link::Root(Root::Frame(_) | Root::Globals))
    }

    pub(crate) fn is_within(&self, path: PathId) -> bool {
        matches!(self.link(path), Link::Field(_, Sym::WITHIN))
    }

    /// How many fields it has. A variable of a frame or a script counts as a root.
    pub(crate) fn depth(&self, path: PathId) -> u8 {
        self.0[&path].depth
    }

    fn child(&mut self, parent: PathId, above: Known, name: Sym) -> PathId {
        let path = PathId(derived_identity(parent.0, name.0));
        let is_free =
            name == Sym::WITHIN || matches!(above.link, Link::Root(Root::Frame(_) | Root::Globals));
        self.0.insert(
            path,
            Known {
                link: Link::Field(parent, name),
                depth: above.depth + u8::from(!is_free),
                ..above
            },
        );
        path
    }

    pub(crate) fn within(&mut self, path: PathId) -> PathId {
        match self.0[&path] {
            Known {
                link: Link::Field(_, Sym::WITHIN),
                ..
            } => path,
            known => self.child(path, known, Sym::WITHIN),
        }
    }

    /// The path of a field. One that is too long, or that repeats a field as a walk along a linked
    /// structure does, becomes everything within `path`.
    pub(crate) fn field(&mut self, path: PathId, name: Sym, most: u8) -> PathId {
        let field = PathId(derived_identity(path.0, name.0));
        if self.has(field) {
            return field;
        }
        let is_name = |it| self.split(it).is_some_and(|(_, known)| known == name);
        let repeats = name != Sym::ANY && self.prefixes(path).filter(|&it| is_name(it)).count() > 1;
        match self.is_within(path) || self.depth(path) >= most || repeats {
            true => self.within(path),
            false => self.child(path, self.0[&path], name),
        }
    }

    /// A path of at most `depth` fields that covers this one.
    pub(crate) fn shortened(&mut self, path: PathId, depth: u8) -> PathId {
        let (mut start, mut known) = (path, self.0[&path]);
        while let (Link::Field(parent, _), true) = (known.link, known.depth > depth) {
            (start, known) = (parent, self.0[&parent]);
        }
        if start == path {
            path
        } else {
            self.child(start, known, Sym::WITHIN)
        }
    }

    /// For a path in a variable, that of everything in its frame or script.
    pub(crate) fn all_variables(&mut self, path: PathId) -> PathId {
        match self.root_of(path) {
            root @ (Root::Frame(_) | Root::Globals) => self.within(root.path()),
            _ => path,
        }
    }

    /// Copies a path from another table.
    pub(crate) fn adopt(&mut self, from: &Self, path: PathId) {
        for prefix in from.prefixes(path) {
            if self.0.insert(prefix, from.0[&prefix]).is_some() {
                break;
            }
        }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.0.extend(&other.0);
    }
}

/// What it would help a function's summary to know of an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Need {
    /// Its class, which chooses among overrides.
    Class,
    /// Its constant value, which chooses a branch or a key.
    Constant,
    /// Whether it is untrusted, since other data is cleared by being found in it.
    Trust,
    /// Its constant value, without which a sink or a template is not seen.
    Required,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_grows_too_long_covers_all_that_is_within_it() {
        let mut paths = Paths::default();
        let root = paths.root(Root::Receiver);
        let [a, b, c] = ["a", "b", "c"].map(Sym::of);
        let two = [a, b]
            .into_iter()
            .fold(root, |path, name| paths.field(path, name, 2));
        let three = paths.field(two, c, 2);
        assert_eq!(paths.link(three), Link::Field(two, Sym::WITHIN));
        assert_eq!(paths.field(three, a, 2), three);
        assert_eq!(paths.shortened(three, 0), paths.within(root));
    }

    #[test]
    fn a_walk_along_a_list_ends() {
        let mut paths = Paths::default();
        let root = paths.root(Root::Param(0));
        let far = (0..3).fold(root, |path, _| paths.field(path, Sym::of("next"), 9));
        assert!(paths.is_within(far));
    }
}
