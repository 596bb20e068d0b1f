//! What a host sends to a hook.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use goosy_protocol::{ApiError, ErrorCode};
use serde::Deserialize;
use serde_json::Value;

use super::agents::{Agent, Moment, Replies};
use crate::system::System;

/// Cursor counts the follow-ups of a whole conversation.
const MAX_FOLLOW_UPS: u32 = 3;

pub(super) struct Event {
    pub(super) name: String,
    pub(super) moment: Moment,
    pub(super) replies: Replies,
    /// False where the agent is already at work because of a hook.
    pub(super) may_hold: bool,
    pub(super) session: Option<String>,
    /// The folders that the host has open.
    pub(super) roots: Vec<PathBuf>,
    /// What an edit wrote to. Empty where the host does not say.
    pub(super) files: Vec<PathBuf>,
    /// When the session's transcript was begun.
    pub(super) began: Option<SystemTime>,
}

/// The fields of all hosts.
#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    session_id: Option<String>,
    conversation_id: Option<String>,
    cwd: Option<String>,
    workspace_roots: Option<Vec<String>>,
    file_path: Option<String>,
    transcript_path: Option<String>,
    tool_name: Option<String>,
    /// Each tool has its own form.
    #[serde(default)]
    tool_input: Value,
    stop_hook_active: Option<bool>,
    status: Option<String>,
    loop_count: Option<u32>,
}

impl Event {
    /// Nothing, where the event calls for no scan.
    pub(super) fn parse(
        agent: &'static Agent,
        text: &str,
        system: System,
    ) -> Result<Option<Self>, ApiError> {
        let invalid = |why: String| ApiError::new(ErrorCode::InvalidArgument, why);
        // On Windows, both Cursor and PowerShell's pipe put a byte order mark in front.
        let text = text.trim_start_matches('\u{feff}');
        // The parser's own words may quote the edited file.
        let payload: Payload = serde_json::from_str(text).map_err(|error| {
            invalid(format!(
                "stdin is not a hook's JSON payload (line {}, column {})",
                error.line(),
                error.column()
            ))
        })?;
        let name = payload.hook_event_name;
        let (sender, moment) = agent.sender(&name).ok_or_else(|| {
            invalid(format!(
                "this hook does not serve the event {name:.40?} of this host; `goosy-mcp install HOST --hooks` sets it up"
            ))
        })?;
        let is_idle = match moment {
            Moment::Start => false,
            Moment::Edit => payload.tool_name.is_some_and(|it| only_reads(&it)),
            // Someone who has stopped the agent does not want it started again.
            Moment::Stop => payload.status.is_some_and(|it| it != "completed"),
        };
        if is_idle {
            return Ok(None);
        }

        let path = |text: &str| (!text.is_empty()).then(|| system.host_path(text));
        let cwd = payload.cwd.as_deref().and_then(path);
        let roots = payload.workspace_roots.iter().flatten();
        let mut roots: Vec<_> = roots.filter_map(|it| path(it)).collect();
        if roots.is_empty() {
            roots.push(cwd.clone().unwrap_or_else(|| ".".into()));
        }
        let here: &Path = cwd.as_ref().unwrap_or(&roots[0]);
        let files = payload.file_path.as_deref().into_iter();
        let files = files.chain(edited(&payload.tool_input)).filter_map(path);
        let transcript = payload.transcript_path.as_deref().and_then(path);
        Ok(Some(Self {
            name,
            moment,
            replies: sender.replies,
            may_hold: payload.stop_hook_active != Some(true)
                && payload.loop_count.unwrap_or(0) < MAX_FOLLOW_UPS,
            began: transcript.and_then(|it| it.metadata().ok()?.created().ok()),
            session: payload.conversation_id.or(payload.session_id),
            files: files.map(|file| here.join(file)).collect(),
            roots,
        }))
    }
}

/// VS Code reports every tool, and extensions add their own. A mistake here only leaves a finding
/// for the stop.
fn only_reads(tool: &str) -> bool {
    const READS: &[&str] = &[
        "ask", "fetch", "find", "get", "glob", "grep", "list", "read", "search", "think", "todo",
        "view", "web",
    ];
    const WRITES: &[&str] = &["edit", "replace"];
    let tool = tool.to_ascii_lowercase();
    let has = |verbs: &[&str]| {
        let mut words = tool.split(['_', '-']);
        words.any(|word| verbs.iter().any(|verb| word.starts_with(verb)))
    };
    has(READS) && !has(WRITES)
}

/// The files that a tool's input names, itself or in a patch.
fn edited(input: &Value) -> Vec<&str> {
    const PATCH_HEADERS: &[&str] = &[
        "*** Add File: ",
        "*** Update File: ",
        "*** Delete File: ",
        "*** Move to: ",
    ];
    let list = |key| input[key].as_array().into_iter().flatten();
    let edits = std::iter::once(input).chain(list("replacements"));
    let named = edits.flat_map(|edit| ["file_path", "filePath", "path"].map(|key| &edit[key]));
    let patches = [input, &input["command"], &input["input"]].into_iter();
    let patched = patches
        .filter_map(Value::as_str)
        .flat_map(str::lines)
        .filter_map(|line| PATCH_HEADERS.iter().find_map(|it| line.strip_prefix(it)));
    let named = named.chain(list("files")).filter_map(Value::as_str);
    named.chain(patched.map(str::trim)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::hook::agents::CLAUDE_CODE;

    #[test]
    fn reads_what_cursor_sends_on_windows() {
        let payload = json!({
            "hook_event_name": "postToolUse", "cwd": "", "workspace_roots": ["/c:/Users/ann/shop"],
            "tool_name": "Write", "tool_input": { "file_path": "app.py" },
        });
        let text = format!("\u{feff}\u{feff}{payload}\r\n");
        let event = Event::parse(&CLAUDE_CODE, &text, System::Windows);
        let event = event.unwrap().unwrap();
        assert_eq!(event.replies, Replies::Cursor);
        assert_eq!(event.roots, [Path::new("c:/Users/ann/shop")]);
        assert_eq!(event.files, [Path::new("c:/Users/ann/shop/app.py")]);
    }

    #[test]
    fn finds_the_files_of_each_form_of_edit() {
        let patch = "*** Begin Patch\r\n*** Update File: a\r\n*** Move to: b\r\n\
                     +*** Add File: quoted\r\n*** End Patch";
        for input in [
            json!({ "command": patch }),
            json!({ "input": patch, "explanation": "" }),
            json!(patch),
            json!({ "files": ["a", "b"] }),
            json!({ "replacements": [{ "filePath": "a" }, { "filePath": "b" }] }),
        ] {
            assert_eq!(edited(&input), ["a", "b"], "{input}");
        }
    }

    #[test]
    fn a_tool_that_may_write_is_not_skipped() {
        for tool in ["read_file", "file_search", "Read", "TodoWrite", "WebFetch"] {
            assert!(only_reads(tool), "{tool}");
        }
        for tool in ["create_file", "search_replace", "run_in_terminal", "merge"] {
            assert!(!only_reads(tool), "{tool}");
        }
    }
}
