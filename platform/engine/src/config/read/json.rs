//! JSON, with the comments and trailing commas that editors allow.

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;

use super::{MAX_DEPTH, Mistake};
use crate::config::tree::{Node, Span, Value};

/// Parses `part` of `text`.
pub(in crate::config) fn parse(text: &str, part: Span) -> Result<Node, Mistake> {
    let base = part.start;
    let parsed = jsonc_parser::parse_to_ast(&text[part], &Default::default(), &Default::default());
    let parsed = parsed.map_err(|it| Mistake::at(text, base + it.range().start, it.kind()))?;
    match parsed.value {
        Some(root) => convert(&root, base, 0).map_err(|at| Mistake::too_deep(text, at)),
        None => Ok(Node::new(Value::Absent, base..base)),
    }
}

/// Fails with the place that is too deep.
fn convert(json: &ast::Value<'_>, base: usize, depth: usize) -> Result<Node, usize> {
    let span = base + json.start()..base + json.end();
    if depth > MAX_DEPTH {
        return Err(span.start);
    }
    let inner = |it| convert(it, base, depth + 1);
    let value = match json {
        ast::Value::StringLit(it) => Value::Text((*it.value).into()),
        ast::Value::NumberLit(it) => Value::Text(it.value.into()),
        ast::Value::BooleanLit(it) => Value::Text(it.value.to_string().into()),
        ast::Value::NullKeyword(_) => Value::Absent,
        ast::Value::Array(it) => {
            Value::List(it.elements.iter().map(inner).collect::<Result<_, _>>()?)
        }
        ast::Value::Object(it) => {
            let entries = it.properties.iter().map(|it| {
                let node = inner(&it.value)?.keyed_at(base + it.start());
                Ok((it.name.as_str().into(), node))
            });
            Value::Map(entries.collect::<Result<_, usize>>()?)
        }
    };
    Ok(Node::new(value, span))
}
