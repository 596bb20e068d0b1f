//! Reads and edits Codex's TOML in place, so that comments, order and spacing stay.

use toml_edit::{Array, DocumentMut, Item, Table, TableLike, Value, value};

use super::{Launch, NAME, ROOT_VARIABLE, Setup, remote_server};
use crate::untrusted;

/// An entry that is there keeps its arguments and environment.
pub(super) fn add_server(text: &str, setup: &Setup) -> Result<String, String> {
    let mut document = parse(text)?;
    let server = table(table(document.as_table_mut(), "mcp_servers")?, NAME)?;
    if server.contains_key("url") {
        return Err(remote_server());
    }
    set(server, "command", &setup.program);
    if !server.contains_key("args") {
        server.insert("args", value(Array::from_iter(["serve"])));
    }
    if let Some(root) = &setup.root {
        set(table(server, "env")?, ROOT_VARIABLE, root);
    }
    Ok(document.to_string())
}

/// How Codex starts this server, unless it does not.
pub(super) fn read_server(text: &str) -> Result<Option<Launch>, String> {
    let document = parse(text)?;
    let launch = || {
        let server = document.get("mcp_servers")?.get(NAME)?;
        if server.get("enabled").and_then(Item::as_bool) == Some(false) {
            return None;
        }
        let args = server.get("args").and_then(Item::as_array);
        let args = args.into_iter().flatten().filter_map(Value::as_str);
        let env = server.get("env").and_then(Item::as_table_like);
        let env = env.into_iter().flat_map(TableLike::iter);
        let text = |(name, it): (&str, &Item)| Some((name.to_owned(), it.as_str()?.to_owned()));
        Some(Launch {
            program: server.get("command")?.as_str()?.to_owned(),
            args: args.map(str::to_owned).collect(),
            env: env.filter_map(text).collect(),
        })
    };
    Ok(launch())
}

fn parse(text: &str) -> Result<DocumentMut, String> {
    text.parse::<DocumentMut>().map_err(|error| {
        let mistake = untrusted::toml_mistake(text, error.span(), error.message());
        format!("it is not valid TOML at {mistake}")
    })
}

fn table<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    let found = parent.get_mut(key).and_then(Item::as_table_like_mut);
    found.ok_or_else(|| format!("its `{key}` is not a table"))
}

fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) if old.as_str() == Some(text) => {}
        Some(old) => {
            let comments = old.decor().clone();
            *old = Value::from(text);
            *old.decor_mut() = comments;
        }
        None => drop(table.insert(key, value(text))),
    }
}
