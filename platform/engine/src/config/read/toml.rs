//! TOML, whose parser bounds its nesting.

use toml::de::{DeTable, DeValue};

use super::Mistake;
use crate::config::tree::{Node, Value};

pub(super) fn parse(text: &str) -> Result<Node, Mistake> {
    let mistake =
        |it: toml::de::Error| Mistake::at(text, it.span().unwrap_or_default().start, it.message());
    let root = DeTable::parse(text).map_err(mistake)?;
    Ok(Node::new(table(root.get_ref()), 0..text.len()))
}

fn table(table: &DeTable<'_>) -> Value {
    let entries = table.iter().map(|(key, value)| {
        let node = convert(value).keyed_at(key.span().start);
        ((**key.get_ref()).into(), node)
    });
    Value::Map(entries.collect())
}

/// No check reads a number or a date of TOML.
fn convert(spanned: &toml::Spanned<DeValue<'_>>) -> Node {
    let value = match spanned.get_ref() {
        DeValue::String(text) => Value::Text((**text).into()),
        DeValue::Array(items) => Value::List(items.iter().map(convert).collect()),
        DeValue::Table(inner) => table(inner),
        _ => Value::Absent,
    };
    Node::new(value, spanned.span())
}
