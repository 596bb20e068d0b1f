//! Edits JSON in place, so that comments, order and spacing stay.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::{NAME, ROOT_VARIABLE, Setup, repointed};

/// Longer than a hook gives its own scan, so that it is the one to say that time ran out.
const HOOK_TIMEOUT_SECONDS: u32 = 120;

/// An entry that is there keeps its arguments and environment.
pub(super) fn add_server(
    text: &str,
    key: &str,
    typed: bool,
    setup: &Setup,
) -> Result<String, String> {
    edit(text, |top| {
        let server = object(&object(top, key)?, NAME)?;
        if ["url", "httpUrl"]
            .iter()
            .any(|key| server.get(key).is_some())
        {
            return Err(format!(
                "its server `{NAME}` is a remote one; rename or remove that"
            ));
        }
        if typed {
            set(&server, "type", "stdio");
        }
        set(&server, "command", &setup.program);
        if server.get("args").is_none() {
            server.append("args", json!(["serve"]));
        }
        if let Some(root) = &setup.root {
            set(&object(&server, "env")?, ROOT_VARIABLE, root);
        }
        Ok(())
    })
}

pub(super) fn add_claude_hooks(text: &str, program: &str) -> Result<String, String> {
    const HOST: &str = "claude-code";
    edit(text, |top| {
        let events = object(top, "hooks")?;
        for (event, matcher) in [
            ("SessionStart", None),
            ("PostToolUse", Some("Edit|MultiEdit|Write")),
            ("Stop", None),
        ] {
            let groups = array(&events, event)?;
            let lists = objects(&groups).filter_map(|group| group.array_value("hooks"));
            if !repoint(lists.flat_map(|list| objects(&list)), program, HOST) {
                let command = format!("{program} hook {HOST}");
                let hook = json!({ "type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS });
                groups.append(matching(
                    matcher,
                    [("hooks", CstInputValue::Array(vec![hook]))],
                ));
            }
        }
        Ok(())
    })
}

pub(super) fn add_cursor_hooks(text: &str, program: &str) -> Result<String, String> {
    const HOST: &str = "cursor";
    edit(text, |top| {
        if top.get("version").is_none() {
            top.insert(0, "version", json!(1));
        }
        let events = object(top, "hooks")?;
        // Not `afterFileEdit`, whose output never reaches the agent.
        for (event, matcher) in [
            ("sessionStart", None),
            ("postToolUse", Some("Write")),
            ("stop", None),
        ] {
            let hooks = array(&events, event)?;
            if !repoint(objects(&hooks), program, HOST) {
                let command = format!("{program} hook {HOST}").into();
                hooks.append(matching(
                    matcher,
                    [
                        ("command", command),
                        ("timeout", HOOK_TIMEOUT_SECONDS.into()),
                    ],
                ));
            }
        }
        Ok(())
    })
}

fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    // What no host reads is a slip that the user should hear of.
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let root = CstRootNode::parse(text, &options).map_err(|error| {
        format!(
            "it is not valid JSON at line {}: {}",
            error.line_display(),
            error.kind()
        )
    })?;
    change(
        &root
            .object_value_or_create()
            .ok_or("it holds no JSON object")?,
    )?;
    Ok(root.to_string())
}

/// Points the hooks of an earlier installation at `program`, and says whether there are any.
fn repoint(hooks: impl Iterator<Item = CstObject>, program: &str, host: &str) -> bool {
    let mut found = false;
    for hook in hooks {
        if let Some(command) = string(&hook, "command").and_then(|it| repointed(&it, program, host))
        {
            set(&hook, "command", &command);
            found = true;
        }
    }
    found
}

fn matching<const N: usize>(
    matcher: Option<&str>,
    fields: [(&str, CstInputValue); N],
) -> CstInputValue {
    let matcher = matcher.map(|pattern| ("matcher", pattern.into()));
    let fields = matcher.into_iter().chain(fields);
    CstInputValue::Object(fields.map(|(key, value)| (key.to_owned(), value)).collect())
}

fn object(parent: &CstObject, key: &str) -> Result<CstObject, String> {
    require_single(parent, key)?;
    parent
        .object_value_or_create(key)
        .ok_or_else(|| format!("its `{key}` is not an object"))
}

fn array(parent: &CstObject, key: &str) -> Result<CstArray, String> {
    require_single(parent, key)?;
    parent
        .array_value_or_create(key)
        .ok_or_else(|| format!("its `{key}` is not a list"))
}

/// A host reads the last of two like keys, and the first would be edited.
fn require_single(parent: &CstObject, key: &str) -> Result<(), String> {
    let names = parent
        .properties()
        .into_iter()
        .filter_map(|it| it.decoded_name());
    match names.filter(|name| name == key).count() {
        0 | 1 => Ok(()),
        _ => Err(format!("it has `{key}` twice; merge the two")),
    }
}

fn objects(list: &CstArray) -> impl Iterator<Item = CstObject> + use<> {
    list.elements()
        .into_iter()
        .filter_map(|element: CstNode| element.as_object())
}

fn string(object: &CstObject, key: &str) -> Option<String> {
    object
        .get(key)?
        .value()?
        .as_string_lit()?
        .decoded_value()
        .ok()
}

fn set(object: &CstObject, key: &str, value: &str) {
    match object.get(key) {
        Some(_) if string(object, key).as_deref() == Some(value) => {}
        Some(property) => property.set_value(value.into()),
        None => drop(object.append(key, value.into())),
    }
}
