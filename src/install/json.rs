//! Reads and edits JSON in place, so that comments, order and spacing stay.

use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::installed::Launch;
use super::shell::{HookCommand, Shell};
use super::{NAME, ROOT_VARIABLE, Setup, remote_server};
use crate::hook::agents::Agent;

/// Longer than a hook gives its own scan, so that it is the one to say that time ran out.
const HOOK_TIMEOUT_SECONDS: u32 = 120;

/// How a host lists its servers.
#[derive(Clone, Copy)]
pub(super) struct ServerMap {
    pub(crate) key: &'static str,
    /// An entry's `type`.
    pub(super) transport: Option<&'static str>,
    /// Whether `command` has the arguments too.
    pub(super) command_is_list: bool,
    pub(super) environment: &'static str,
    /// Whether an entry says which of its tools are offered.
    pub(super) lists_tools: bool,
}

/// How a host lists its hooks.
#[derive(Clone, Copy)]
pub(super) struct HookList {
    pub(super) agent: &'static Agent,
    /// Whether an event has groups of hooks, by matcher. A file of flat lists has a `version`.
    pub(super) grouped: bool,
    /// Whether a hook has a `type`.
    pub(super) typed: bool,
    /// The unit of `timeout`.
    pub(super) ticks_per_second: u32,
    pub(super) on_windows: Shell,
}

impl ServerMap {
    /// An entry that is there keeps its arguments and environment.
    pub(crate) fn add(self, text: &str, setup: &Setup) -> Result<String, String> {
        edit(text, |top| {
            let server = launcher(object(&object(top, self.key)?, NAME)?);
            let addresses = ["url", "httpUrl", "serverUrl"];
            if addresses.iter().any(|key| server.get(key).is_some()) {
                return Err(remote_server());
            }
            if let Some(transport) = self.transport {
                set(&server, "type", transport);
            }
            if self.command_is_list {
                let command = array(&server, "command")?;
                match command.elements().first().map(CstNode::as_string_lit) {
                    Some(Some(old)) if old.decoded_value().is_ok_and(|it| it == setup.program) => {}
                    Some(Some(old)) => drop(old.replace_with(setup.program.as_str().into())),
                    Some(None) => return Err("its `command` is not a list of strings".into()),
                    None => {
                        command.append(setup.program.as_str().into());
                        command.append("serve".into());
                    }
                }
            } else if server.get("command").is_some() && string(&server, "command").is_none() {
                return Err("its `command` is not a string".into());
            } else {
                set(&server, "command", &setup.program);
                if server.get("args").is_none() {
                    server.append("args", json!(["serve"]));
                }
            }
            if self.lists_tools && server.get("tools").is_none() {
                server.append("tools", json!(["*"]));
            }
            if let Some(root) = &setup.root {
                set(&object(&server, self.environment)?, ROOT_VARIABLE, root);
            }
            Ok(())
        })
    }

    /// How the host starts this server, unless it does not.
    pub(crate) fn read(self, text: &str) -> Result<Option<Launch>, String> {
        let root = parse(text)?;
        let launch = || {
            let entry = root.object_value()?.object_value(self.key)?;
            let entry = entry.object_value(NAME)?;
            let flag = |key| Some(entry.get(key)?.value()?.as_boolean_lit()?.value());
            if flag("disabled") == Some(true) || flag("enabled") == Some(false) {
                return None;
            }
            let server = launcher(entry.clone());
            let lists = ["command", "args"].map(|key| server.array_value(key));
            let listed = lists.into_iter().flatten().flat_map(|it| it.elements());
            let listed = listed.filter_map(|it| it.as_string_lit()?.decoded_value().ok());
            let mut words = string(&server, "command").into_iter().chain(listed);
            let variables = server.object_value(self.environment).into_iter();
            let variables = variables.flat_map(|it| it.properties()).filter_map(|it| {
                let value = it.value()?.as_string_lit()?.decoded_value().ok()?;
                Some((it.decoded_name()?, value))
            });
            Some(Launch {
                program: words.next()?,
                args: words.collect(),
                env: variables.collect(),
            })
        };
        Ok(launch())
    }
}

impl HookList {
    /// The hooks of an earlier installation are pointed at `program`, which is quoted.
    pub(crate) fn add(self, text: &str, program: &str) -> Result<String, String> {
        let host = self.agent.name;
        edit(text, |top| {
            if !self.grouped && top.get("version").is_none() {
                top.insert(0, "version", json!(1));
            }
            let events = object(top, "hooks")?;
            for (event, matcher) in self.events() {
                let list = array(&events, event)?;
                let mut found = false;
                for (hook, command) in self.commands(&list) {
                    if let Some(ours) = HookCommand::parse(&command, host) {
                        set(&hook, "command", &ours.repointed(program));
                        found = true;
                    }
                }
                if !found {
                    list.append(self.entry(matcher, format!("{program} hook {host}")));
                }
            }
            Ok(())
        })
    }

    /// The programs that this host's hooks of ours run.
    pub(crate) fn read(self, text: &str) -> Result<Vec<String>, String> {
        let root = parse(text)?;
        let events = root.object_value().and_then(|it| it.object_value("hooks"));
        let lists = self
            .events()
            .map(|(it, _)| events.as_ref()?.array_value(it));
        let commands = lists.iter().flatten().flat_map(|it| self.commands(it));
        let program = |(_, it): (_, String)| HookCommand::parse(&it, self.agent.name)?.program;
        Ok(commands.filter_map(program).collect())
    }

    /// Each with its matcher.
    fn events(self) -> [(&'static str, Option<&'static str>); 3] {
        [
            (self.agent.start, None),
            (self.agent.edit, self.agent.edit_tools),
            (self.agent.stop, None),
        ]
    }

    fn commands(self, event: &CstArray) -> Vec<(CstObject, String)> {
        let lists = match self.grouped {
            true => Vec::from_iter(objects(event).filter_map(|it| it.array_value("hooks"))),
            false => vec![event.clone()],
        };
        let with_command = |hook: CstObject| string(&hook, "command").map(|it| (hook, it));
        let hooks = lists.iter().flat_map(objects);
        hooks.filter_map(with_command).collect()
    }

    fn entry(self, matcher: Option<&str>, command: String) -> CstInputValue {
        let field = |key: &str, value: CstInputValue| (key.to_owned(), value);
        let timeout = HOOK_TIMEOUT_SECONDS * self.ticks_per_second;
        let mut fields = Vec::from_iter(self.typed.then(|| field("type", "command".into())));
        fields.push(field("command", command.into()));
        fields.push(field("timeout", timeout.into()));
        if self.grouped {
            let hooks = vec![CstInputValue::Object(fields)];
            fields = vec![field("hooks", CstInputValue::Array(hooks))];
        }
        fields.splice(..0, matcher.map(|it| field("matcher", it.into())));
        CstInputValue::Object(fields)
    }
}

/// The part of a server's entry that has its command. Cline moves that into `transport`.
fn launcher(entry: CstObject) -> CstObject {
    entry.object_value("transport").unwrap_or(entry)
}

fn parse(text: &str) -> Result<CstRootNode, String> {
    // What no host reads is a slip that the user should hear of.
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_bare_decimal_point_numbers: false,
        allow_extended_string_escapes: false,
        allow_hexadecimal_numbers: false,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_non_finite_numbers: false,
        allow_single_quoted_strings: false,
        allow_unary_plus_numbers: false,
    };
    CstRootNode::parse(text, &options).map_err(|error| {
        format!(
            "it is not valid JSON at line {}: {}",
            error.line_display(),
            error.kind()
        )
    })
}

fn edit(
    text: &str,
    change: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    let root = parse(text)?;
    change(
        &root
            .object_value_or_create()
            .ok_or("it holds no JSON object")?,
    )?;
    Ok(root.to_string())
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
