//! What a hook says to its host.

use serde::Serialize;

use super::agents::Replies;
use super::event::Event;

/// Empty, it lets the agent go on and says nothing.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Answer {
    #[serde(flatten)]
    top: Option<Said>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Nested>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Nested {
    hook_event_name: String,
    #[serde(flatten)]
    said: Said,
}

#[derive(Clone, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Said {
    Context {
        additional_context: String,
    },
    Block {
        decision: &'static str,
        reason: String,
    },
    Warning {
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

impl Answer {
    /// Tells the agent, after its edit.
    pub(super) fn inform(event: &Event, additional_context: String) -> Self {
        match event.replies {
            Replies::Claude => Self::nested(event, Said::Context { additional_context }),
            Replies::Copilot => Self::twice(event, Said::Context { additional_context }),
            Replies::Cursor => Self::top(Said::CursorContext { additional_context }),
        }
    }

    /// Has the agent go on, in place of stopping.
    pub(super) fn hold(event: &Event, reason: String) -> Self {
        let decision = "block";
        match event.replies {
            Replies::Claude => Self::top(Said::Block { decision, reason }),
            Replies::Copilot => Self::twice(event, Said::Block { decision, reason }),
            Replies::Cursor => Self::top(Said::CursorFollowUp {
                followup_message: reason,
            }),
        }
    }

    /// Lets the agent stop, and tells the user. Cursor shows a user only what its agent says, so
    /// there it takes another turn, which is spent only if the news is `urgent`.
    pub(super) fn release(event: &Event, news: String, urgent: bool) -> Self {
        match event.replies {
            Replies::Claude | Replies::Copilot => Self::top(Said::Warning {
                system_message: news,
            }),
            Replies::Cursor if urgent => Self::hold(
                event,
                format!("{news}Tell the user this, and change nothing."),
            ),
            Replies::Cursor => Self::default(),
        }
    }

    fn top(said: Said) -> Self {
        Self {
            top: Some(said),
            hook_specific_output: None,
        }
    }

    fn nested(event: &Event, said: Said) -> Self {
        let hook_event_name = event.name.clone();
        Self {
            top: None,
            hook_specific_output: Some(Nested {
                hook_event_name,
                said,
            }),
        }
    }

    fn twice(event: &Event, said: Said) -> Self {
        Self {
            top: Some(said.clone()),
            ..Self::nested(event, said)
        }
    }
}
