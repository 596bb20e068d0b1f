//! What Claude Code and Cursor send to a hook, and what they understand in reply.

use std::path::PathBuf;
use std::time::SystemTime;

use goosy_protocol::{ApiError, ErrorCode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Cursor counts the follow-ups of a whole conversation.
const MAX_FOLLOW_UPS: u32 = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Agent {
    ClaudeCode,
    Cursor,
}

pub(super) struct Event {
    pub(super) name: String,
    pub(super) moment: Moment,
    pub(super) session: Option<String>,
    /// The folders that the host has open.
    pub(super) roots: Vec<PathBuf>,
    pub(super) file: Option<PathBuf>,
    /// When the session's transcript was begun.
    pub(super) began: Option<SystemTime>,
}

#[derive(Clone, Copy)]
pub(super) enum Moment {
    Start,
    Edit,
    Stop {
        /// False where the agent is already at work because of a hook.
        may_hold: bool,
    },
}

/// The fields of both hosts.
#[derive(Deserialize)]
struct Payload {
    hook_event_name: String,
    session_id: Option<String>,
    conversation_id: Option<String>,
    cwd: Option<PathBuf>,
    workspace_roots: Option<Vec<PathBuf>>,
    file_path: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    /// Each tool has its own form.
    #[serde(default)]
    tool_input: Value,
    stop_hook_active: Option<bool>,
    status: Option<String>,
    loop_count: Option<u32>,
}

impl Event {
    /// Nothing, where the event calls for no scan.
    pub(super) fn parse(agent: Agent, text: &str) -> Result<Option<Self>, ApiError> {
        let invalid = |why: String| ApiError::new(ErrorCode::InvalidArgument, why);
        // The parser's own words may quote the edited file.
        let payload: Payload = serde_json::from_str(text).map_err(|error| {
            invalid(format!(
                "stdin is not a hook's JSON payload (line {}, column {})",
                error.line(),
                error.column()
            ))
        })?;
        let may_hold = payload.stop_hook_active != Some(true)
            && payload.loop_count.unwrap_or(0) < MAX_FOLLOW_UPS;
        let moment = match (agent, payload.hook_event_name.as_str()) {
            (Agent::ClaudeCode, "SessionStart") | (Agent::Cursor, "sessionStart") => Moment::Start,
            (Agent::ClaudeCode, "PostToolUse")
            | (Agent::Cursor, "postToolUse" | "afterFileEdit") => Moment::Edit,
            // Someone who has stopped the agent does not want it started again.
            (Agent::Cursor, "stop") if payload.status.is_some_and(|it| it != "completed") => {
                return Ok(None);
            }
            (Agent::ClaudeCode, "Stop" | "SubagentStop") | (Agent::Cursor, "stop") => {
                Moment::Stop { may_hold }
            }
            (_, other) => {
                return Err(invalid(format!(
                    "this hook does not serve the event {other:.40?} of this host; `goosy-mcp install HOST --hooks` sets it up"
                )));
            }
        };
        let mut roots = payload.workspace_roots.unwrap_or_default();
        if roots.is_empty() {
            roots.push(payload.cwd.unwrap_or_else(|| ".".into()));
        }
        let edited = payload.tool_input["file_path"].as_str().map(PathBuf::from);
        Ok(Some(Self {
            name: payload.hook_event_name,
            moment,
            began: (payload.transcript_path).and_then(|it| it.metadata().ok()?.created().ok()),
            session: payload.conversation_id.or(payload.session_id),
            file: payload.file_path.or(edited).map(|file| roots[0].join(file)),
            roots,
        }))
    }
}

/// A reply. Empty, it lets the agent go on and says nothing.
#[derive(Default, Serialize)]
pub(crate) struct Answer {
    #[serde(flatten)]
    said: Option<Said>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Said {
    ClaudeContext {
        hook_specific_output: ClaudeContext,
    },
    ClaudeBlock {
        decision: &'static str,
        reason: String,
    },
    ClaudeWarning {
        system_message: String,
    },
    #[serde(rename_all = "snake_case")]
    CursorContext {
        additional_context: String,
    },
    #[serde(rename_all = "snake_case")]
    CursorFollowUp {
        followup_message: String,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ClaudeContext {
    hook_event_name: &'static str,
    additional_context: String,
}

impl Agent {
    /// Tells the agent, after its edit.
    pub(super) fn inform(self, additional_context: String) -> Answer {
        let said = Some(match self {
            Self::ClaudeCode => Said::ClaudeContext {
                hook_specific_output: ClaudeContext {
                    hook_event_name: "PostToolUse",
                    additional_context,
                },
            },
            Self::Cursor => Said::CursorContext { additional_context },
        });
        Answer { said }
    }

    /// Has the agent go on, in place of stopping.
    pub(super) fn hold(self, reason: String) -> Answer {
        let said = Some(match self {
            Self::ClaudeCode => Said::ClaudeBlock {
                decision: "block",
                reason,
            },
            Self::Cursor => Said::CursorFollowUp {
                followup_message: reason,
            },
        });
        Answer { said }
    }

    /// Lets the agent stop, and tells the user. Cursor shows a user only what its agent says, so
    /// there it takes another turn, which is spent only if the news is `urgent`.
    pub(super) fn release(self, news: String, urgent: bool) -> Answer {
        match self {
            Self::ClaudeCode => Answer {
                said: Some(Said::ClaudeWarning {
                    system_message: news,
                }),
            },
            Self::Cursor if urgent => {
                self.hold(format!("{news}Tell the user this, and change nothing."))
            }
            Self::Cursor => Answer::default(),
        }
    }
}
