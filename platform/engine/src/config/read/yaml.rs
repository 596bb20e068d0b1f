//! YAML, with its aliases and merge keys.

use std::collections::HashMap;

use granit_parser::{Event, Marker, Parser};

use super::{MAX_DEPTH, Mistake};
use crate::config::tree::{Node, Value};

/// How much a file's aliases may stand for, in bytes of text and one more for each value.
const MAX_ALIASED: usize = 4 << 20;

/// What a value comes to with its aliases written out.
#[derive(Clone, Copy, Default)]
struct Extent {
    size: usize,
    depth: usize,
}

/// A list or map whose end has not come yet.
struct Open {
    start: usize,
    anchor: usize,
    children: Vec<Node>,
    extent: Extent,
}

pub(super) fn parse(text: &str) -> Result<Vec<Node>, Mistake> {
    let offset = |marker: &Marker| marker.byte_offset().unwrap_or_default();
    let (mut roots, mut open) = (Vec::new(), Vec::<Open>::new());
    let (mut anchors, mut aliased) = (HashMap::<usize, (Node, Extent)>::new(), 0);
    for event in Parser::new_from_str(text) {
        let (event, span) =
            event.map_err(|it| Mistake::at(text, offset(it.marker()), it.info()))?;
        let span = span.byte_range().unwrap_or_default();
        let (node, extent, anchor) = match event {
            Event::SequenceStart { anchor_id, .. } | Event::MappingStart { anchor_id, .. } => {
                open.push(Open {
                    start: span.start,
                    anchor: anchor_id,
                    children: Vec::new(),
                    extent: Extent::default(),
                });
                continue;
            }
            Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                let Some(done) = open.pop() else { continue };
                let value = match event {
                    Event::SequenceEnd { .. } => Value::List(done.children.into()),
                    _ => map_of(&done.children),
                };
                let extent = Extent {
                    size: done.extent.size + 1,
                    depth: done.extent.depth + 1,
                };
                (Node::new(value, done.start..span.end), extent, done.anchor)
            }
            Event::Scalar {
                value, anchor_id, ..
            } => {
                let size = value.len() + 1;
                let node = Node::new(Value::Text((*value).into()), span.clone());
                (node, Extent { size, depth: 0 }, anchor_id)
            }
            Event::Alias { anchor_id, .. } => {
                let within = || Mistake::at(text, span.start, "an alias is within its own anchor");
                let (node, extent) = anchors.get(&anchor_id).cloned().ok_or_else(within)?;
                aliased += extent.size;
                (node, extent, 0)
            }
            _ => continue,
        };
        if aliased > MAX_ALIASED {
            let cause = format!("its aliases stand for over {MAX_ALIASED} bytes");
            return Err(Mistake::at(text, span.start, cause));
        }
        if open.len() + extent.depth > MAX_DEPTH {
            return Err(Mistake::too_deep(text, span.start));
        }
        if anchor != 0 {
            anchors.insert(anchor, (node.clone(), extent));
        }
        match open.last_mut() {
            Some(parent) => {
                parent.extent.size += extent.size;
                parent.extent.depth = parent.extent.depth.max(extent.depth);
                parent.children.push(node);
            }
            None => roots.push(node),
        }
    }
    Ok(roots)
}

/// `children` are keys and values by turns. A map's own keys hide those that it merges in.
fn map_of(children: &[Node]) -> Value {
    let pairs = children.chunks_exact(2).map(|it| (&it[0], &it[1]));
    let (merges, own): (Vec<_>, Vec<_>) = pairs.partition(|(key, _)| key.text() == "<<");
    let own = (own.into_iter()).map(|(key, it)| (key.text(), it.clone().keyed_at(key.span.start)));
    let merged = merges.iter().flat_map(|(_, maps)| maps.items());
    let merged = merged.flat_map(Node::entries);
    let mut seen = std::collections::HashSet::new();
    // Of a key that is given twice, readers that allow it take the last.
    let mut entries = Vec::from_iter(own.rev().filter(|(key, _)| seen.insert(*key)));
    entries.reverse();
    let merged = merged.filter(|(key, _)| seen.insert(*key));
    entries.extend(merged.map(|(key, node)| (key, node.clone())));
    Value::Map(entries.into_iter().map(|it| (it.0.into(), it.1)).collect())
}
