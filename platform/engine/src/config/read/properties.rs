//! Java's properties, which `#---` splits into documents for Spring.

use crate::config::shell;
use crate::config::tree::{Node, Value};

pub(super) fn parse(text: &str) -> Vec<Node> {
    let mut documents = vec![Vec::new()];
    for (start, line) in shell::lines_and_comments(text) {
        if matches!(line, "#---" | "!---") {
            documents.push(Vec::new());
        }
        if line.starts_with(['#', '!']) {
            continue;
        }
        let (key, rest) = line.split_at(line.find(['=', ':', ' ', '\t']).unwrap_or(line.len()));
        let rest = rest.trim_start();
        let written = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
        let value = String::from_iter(written.lines().map(|it| it.trim().trim_end_matches('\\')));
        let end = start + line.len();
        let node = Node::new(Value::Text(value.into()), end - written.len()..end);
        if let Some(entries) = documents.last_mut() {
            entries.push((key.into(), node.keyed_at(start)));
        }
    }
    let root = |entries: Vec<_>| Node::new(Value::Map(entries.into()), 0..text.len());
    documents.into_iter().map(root).collect()
}
