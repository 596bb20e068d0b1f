//! The call graph, and the order that it gives: callees first, and only recursive groups iterate.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::domain::TANGLE;
use crate::link::{FuncId, Program, Target};

/// How one function depends on another.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Edge {
    Calls,
    /// It makes or hands on the other, and may apply its summary where a callee calls it back.
    Mentions,
    /// It calls the other through an input, which its own callers resolve.
    CallsBack,
}

/// A function's place in the call graph.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Standing {
    /// Whether code outside its recursive group, and outside tests, calls it.
    pub(crate) is_called: bool,
    /// Whether any code at all does.
    pub(crate) is_named: bool,
    pub(crate) is_recursive: bool,
    /// Whether its recursive group is a large one.
    pub(crate) is_tangled: bool,
}

pub(crate) struct CallGraph {
    /// By position among the program's functions.
    pub(crate) standings: Vec<Standing>,
    /// Each stage depends only on those before it and on itself. Within it, each batch can run in
    /// parallel, and depends on later batches only by recursion.
    pub(crate) stages: Vec<Vec<Vec<u32>>>,
}

impl CallGraph {
    /// `edges` has those of each function, by position; `is_test` tells which are in tests.
    pub(crate) fn new(edges: &[Vec<(u32, Edge)>], is_test: impl Fn(usize) -> bool) -> Self {
        let needs = |own: &Vec<(u32, Edge)>| {
            Vec::from_iter(
                own.iter()
                    .filter(|it| it.1 != Edge::CallsBack)
                    .map(|it| it.0),
            )
        };
        let order = Order::of(&Vec::from_iter(edges.iter().map(needs)));
        let mut standings = vec![Standing::default(); edges.len()];
        let mut is_entered = vec![false; edges.len()];
        for (caller, own) in edges.iter().enumerate() {
            for &(callee, edge) in own {
                let callee = callee as usize;
                let is_inner = order.group[caller] == order.group[callee];
                standings[caller].is_recursive |= is_inner && edge != Edge::CallsBack;
                if edge != Edge::Mentions {
                    standings[callee].is_named = true;
                    if is_test(callee) || !is_test(caller) {
                        is_entered[order.group[callee] as usize] |= !is_inner;
                        standings[callee].is_called = true;
                    }
                }
            }
        }
        let mut sizes = vec![0; edges.len()];
        order
            .group
            .iter()
            .for_each(|&group| sizes[group as usize] += 1);
        for (standing, &group) in standings.iter_mut().zip(&order.group) {
            standing.is_tangled = sizes[group as usize] > TANGLE;
            standing.is_called &= is_entered[group as usize];
        }
        Self {
            standings,
            stages: order.stages(),
        }
    }
}

/// The files' top levels in batches, each after those that it imports.
pub(crate) fn by_imports(program: &Program<'_>) -> Vec<Vec<FuncId>> {
    let file = |target: &Target| match *target {
        Target::Exports(file) => Some(file),
        Target::Package(package) => program.packages.file(package),
        _ => None,
    };
    let imports = program
        .files
        .iter()
        .map(|it| it.imports.iter().filter_map(file).collect());
    let batches = Order::of(&Vec::from_iter(imports))
        .stages()
        .into_iter()
        .flatten();
    let top_level = |file: u32| program.files[file as usize].top_level;
    batches
        .map(|files| files.into_iter().map(top_level).collect())
        .collect()
}

/// A graph's strongly connected components, by Tarjan's algorithm.
struct Order {
    /// By node.
    group: Vec<u32>,
    /// By node: the longest chain of groups below its own, and of nodes below it within its own.
    level: Vec<(u32, u32)>,
}

impl Order {
    const UNSEEN: u32 = u32::MAX;

    fn of(edges: &[Vec<u32>]) -> Self {
        let unseen = || vec![Self::UNSEEN; edges.len()];
        let (mut number, mut low, mut finished) = (unseen(), unseen(), unseen());
        let mut order = Self {
            group: unseen(),
            level: vec![(0, 0); edges.len()],
        };
        let (mut open, mut path, mut clock) = (Vec::new(), Vec::new(), 0);
        for start in 0..edges.len() {
            path.extend((number[start] == Self::UNSEEN).then_some((start, 0)));
            while let Some((node, next)) = path.pop() {
                clock += 1;
                if next == 0 {
                    (number[node], low[node]) = (clock, clock);
                    open.push(node);
                } else if order.group[edges[node][next - 1] as usize] == Self::UNSEEN {
                    low[node] = low[node].min(low[edges[node][next - 1] as usize]);
                }
                if let Some(&below) = edges[node].get(next) {
                    path.push((node, next + 1));
                    path.extend(
                        (number[below as usize] == Self::UNSEEN).then_some((below as usize, 0)),
                    );
                    continue;
                }
                finished[node] = clock;
                if low[node] == number[node] {
                    let first = open.iter().rposition(|&it| it == node).unwrap_or_default();
                    let mut members = open.split_off(first);
                    members.sort_unstable_by_key(|&member| finished[member]);
                    order.close(&members, edges);
                }
            }
        }
        order
    }

    /// Makes a group of nodes, which are in the order in which the search left them.
    fn close(&mut self, members: &[usize], edges: &[Vec<u32>]) {
        let below = |member: usize| edges[member].iter().map(|&node| node as usize);
        let outside = members
            .iter()
            .flat_map(|&it| below(it))
            .filter(|&it| self.group[it] != Self::UNSEEN);
        let stage = outside
            .map(|node| self.level[node].0 + 1)
            .max()
            .unwrap_or_default();
        let group = members[0] as u32;
        for &member in members {
            let inside = below(member).filter(|&node| self.group[node] == group);
            let batch = inside
                .map(|node| self.level[node].1 + 1)
                .max()
                .unwrap_or_default();
            (self.group[member], self.level[member]) = (group, (stage, batch));
        }
    }

    fn stages(&self) -> Vec<Vec<Vec<u32>>> {
        let mut batches = FxHashMap::<_, Vec<_>>::default();
        for (level, node) in self.level.iter().zip(0..) {
            batches.entry(*level).or_default().push(node);
        }
        let mut batches = Vec::from_iter(batches);
        batches.sort_unstable_by_key(|(level, _)| *level);
        let stages = batches.chunk_by_mut(|a, b| a.0.0 == b.0.0);
        stages
            .map(|stage| {
                stage
                    .iter_mut()
                    .map(|it| std::mem::take(&mut it.1))
                    .collect()
            })
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callees_come_first_and_a_recursive_group_is_one_stage() {
        let calls = [&[1, 3][..], &[2], &[1, 3], &[], &[4]];
        let edges = calls.map(|own| own.iter().map(|&callee| (callee, Edge::Calls)).collect());
        let graph = CallGraph::new(&edges, |_| false);
        assert_eq!(
            graph.stages,
            [vec![vec![3, 4]], vec![vec![2], vec![1]], vec![vec![0]]]
        );
        let all = |test: fn(&Standing) -> bool| Vec::from_iter(graph.standings.iter().map(test));
        assert_eq!(all(|it| it.is_recursive), [false, true, true, false, true]);
        assert_eq!(all(|it| it.is_called), [false, true, true, true, false]);
    }
}
