//! What holds at one point of a run. Cloning is cheap, and joining costs what differs.

use std::rc::Rc;

use crate::domain::{Cleared, Trails, Value};

/// A node has 2 to the power of this many children.
const BITS: u32 = 3;
const WIDTH: usize = 1 << BITS;

type Tree = Option<Rc<Node>>;

#[derive(Clone)]
enum Node {
    Leaf([Option<Value>; WIDTH]),
    Inner([Tree; WIDTH]),
}

/// The default is the state of code that cannot be reached.
#[derive(Clone, Default)]
pub(crate) struct State {
    pub(crate) live: bool,
    pub(crate) cleared: Cleared,
    /// Variables and fields, by the slot that the run gave them.
    root: Tree,
    /// The levels of the tree above its leaves.
    height: u32,
}

impl State {
    pub(crate) fn start() -> Self {
        Self {
            live: true,
            ..Self::default()
        }
    }

    /// Adds what some checks show, unless `most` are known already.
    pub(crate) fn assume(&mut self, cleared: &Cleared, most: usize) {
        if self.cleared.entries().len() < most {
            self.cleared.extend(cleared);
        }
    }

    fn covers(&self, slot: usize) -> bool {
        slot >> (BITS * self.height) < WIDTH
    }

    fn heighten(&mut self) {
        self.height += 1;
        if self.root.is_some() {
            let mut children: [Tree; WIDTH] = Default::default();
            children[0] = self.root.take();
            self.root = Some(Rc::new(Node::Inner(children)));
        }
    }

    pub(crate) fn get(&self, slot: usize) -> Option<&Value> {
        let mut node = self.root.as_deref().filter(|_| self.covers(slot))?;
        let mut shift = BITS * self.height;
        loop {
            match node {
                Node::Leaf(values) => return values[slot % WIDTH].as_ref(),
                Node::Inner(children) => node = children[(slot >> shift) % WIDTH].as_deref()?,
            }
            shift -= BITS;
        }
    }

    pub(crate) fn set(&mut self, slot: usize, value: Option<Value>) {
        while !self.covers(slot) {
            self.heighten();
        }
        let (mut tree, mut level) = (&mut self.root, self.height);
        loop {
            match own(tree, level) {
                Node::Leaf(values) => return values[slot % WIDTH] = value,
                Node::Inner(children) => tree = &mut children[(slot >> (BITS * level)) % WIDTH],
            }
            level -= 1;
        }
    }

    /// Makes this stand for `other` too. `unset` gives the value of a slot that one side has not
    /// written. With `widen` it says whether it grew, and what grew stops being a constant.
    pub(crate) fn join(
        &mut self,
        mut other: Self,
        widen: bool,
        trails: &Trails,
        unset: &dyn Fn(usize) -> Value,
    ) -> bool {
        if !self.live || !other.live {
            let grew = other.live;
            if grew {
                *self = other;
            }
            return grew;
        }
        (self.height..other.height).for_each(|_| self.heighten());
        (other.height..self.height).for_each(|_| other.heighten());
        let cleared = match widen {
            true => self.cleared.common(&other.cleared),
            false => self.cleared.common_through(&other.cleared, trails),
        };
        let mut grew = cleared != self.cleared;
        let is_split = self.cleared != other.cleared;
        let mut join = |slot, own: &mut Option<Value>, others: Option<&Value>| {
            // Each side's checks still hold for its own value, though not for the result.
            let side = |cleared: &Cleared, value: Option<Value>| {
                cleared.apply(value.unwrap_or_else(|| unset(slot)), trails)
            };
            let mut value = side(&self.cleared, own.take());
            let mut others = side(&other.cleared, others.cloned());
            // A flag that only one side can have set, or unset, stands for that side's checks.
            for truth in [true, false].into_iter().filter(|_| is_split) {
                let stands = |other: &Value| {
                    !other.is_empty() && (!other.may_be(truth) || !other.proves(truth).is_empty())
                };
                let (own_stands, others_stand) = (stands(&others), stands(&value));
                if own_stands && value.may_be(truth) {
                    value = value.proving(truth, &self.cleared);
                }
                if others_stand && others.may_be(truth) {
                    others = others.proving(truth, &other.cleared);
                }
            }
            let grows = widen && !value.covers(&others);
            let was_set = !value.is_empty();
            value.join(&others);
            if grows && was_set {
                value.loosen();
            }
            grew |= grows;
            *own = Some(value);
        };
        differences(&mut self.root, &other.root, self.height, 0, &mut join);
        self.cleared = cleared;
        grew
    }
}

/// A tree's root, which no other state then shares.
fn own(tree: &mut Tree, level: u32) -> &mut Node {
    Rc::make_mut(tree.get_or_insert_with(|| {
        Rc::new(match level {
            0 => Node::Leaf(Default::default()),
            _ => Node::Inner(Default::default()),
        })
    }))
}

/// Visits the slots in which two trees differ. `place` is their position within their level.
fn differences(
    tree: &mut Tree,
    other: &Tree,
    level: u32,
    place: usize,
    visit: &mut impl FnMut(usize, &mut Option<Value>, Option<&Value>),
) {
    if tree.as_ref().map(Rc::as_ptr) == other.as_ref().map(Rc::as_ptr) {
        return;
    }
    match (own(tree, level), other.as_deref()) {
        (Node::Leaf(values), other) => {
            for (at, value) in values.iter_mut().enumerate() {
                let others = match other {
                    Some(Node::Leaf(others)) => others[at].as_ref(),
                    _ => None,
                };
                if value.as_ref() != others {
                    visit(place * WIDTH + at, value, others);
                }
            }
        }
        (Node::Inner(children), other) => {
            for (at, child) in children.iter_mut().enumerate() {
                let others = match other {
                    Some(Node::Inner(others)) => &others[at],
                    _ => &None,
                };
                differences(child, others, level - 1, place * WIDTH + at, visit);
            }
        }
    }
}
