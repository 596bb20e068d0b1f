//! Terraform's language, whose parser bounds its nesting. A block's labels are keys, so a resource
//! is at `resource.TYPE.NAME`.

use std::sync::Arc;

use hcl_edit::Span as _;
use hcl_edit::expr::{Expression, ObjectKey};
use hcl_edit::structure::{Block, Body, Structure};

use super::Mistake;
use crate::config::tree::{Node, Span, Value};

/// Their result says what their argument does.
const TRANSPARENT: [&str; 3] = ["jsonencode", "tolist", "toset"];

pub(super) fn parse(text: &str) -> Result<Node, Mistake> {
    let parsed = hcl_edit::parser::parse_body(text);
    let root = parsed.map_err(|it| Mistake::at(text, it.location().offset(), it.message()))?;
    Ok(body(text, &root, 0..text.len()))
}

fn body(text: &str, body: &Body, span: Span) -> Node {
    let entries = body.iter().map(|structure| match structure {
        Structure::Attribute(it) => {
            let start = it.key.span().unwrap_or_default().start;
            let value = expression(text, &it.value);
            (it.key.as_str().into(), value.keyed_at(start))
        }
        Structure::Block(it) => block(text, it),
    });
    Node::new(Value::Map(entries.collect()), span)
}

fn block(text: &str, block: &Block) -> (Arc<str>, Node) {
    let span = block.span().unwrap_or_default();
    let inner = body(text, &block.body, span.clone());
    match (block.ident.as_str(), &block.labels[..]) {
        ("dynamic", [name]) => (name.as_str().into(), inner.get("content").clone()),
        (kind, labels) => {
            // Terraform has no block with more than two.
            let labelled = labels.iter().take(2).rev().fold(inner, |inner, label| {
                let entries = Arc::from([(label.as_str().into(), inner)]);
                Node::new(Value::Map(entries), span.clone())
            });
            (kind.into(), labelled)
        }
    }
}

fn expression(text: &str, written: &Expression) -> Node {
    let span = written.span().unwrap_or_default();
    let source = text.get(span.clone()).unwrap_or_default();
    let value = match written {
        Expression::Null(_) => Value::Absent,
        Expression::String(it) => Value::Text(it.as_str().into()),
        Expression::Bool(_) | Expression::Number(_) => Value::Text(source.into()),
        Expression::Array(it) => Value::List(it.iter().map(|it| expression(text, it)).collect()),
        Expression::Object(object) => {
            let entries = object.iter().map(|(key, value)| {
                let start = key.span().unwrap_or_default().start;
                let name = match key {
                    ObjectKey::Ident(it) => it.as_str(),
                    ObjectKey::Expression(it) => it.as_str().unwrap_or_default(),
                };
                (name.into(), expression(text, value.expr()).keyed_at(start))
            });
            Value::Map(entries.collect())
        }
        Expression::FuncCall(call) => match call.args.get(0) {
            Some(first) if TRANSPARENT.contains(&call.name.name.as_str()) => {
                return expression(text, first);
            }
            _ => Value::Computed(source.into()),
        },
        _ => Value::Computed(source.into()),
    };
    Node::new(value, span)
}
