//! What each host calls the events of its hooks, and how it wants to be answered.

pub(crate) struct Agent {
    /// The HOST of `hook HOST`.
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    pub(crate) start: &'static str,
    pub(crate) edit: &'static str,
    /// The matcher of its tools that edit files, where it heeds one.
    pub(crate) edit_tools: Option<&'static str>,
    pub(crate) stop: &'static str,
    /// Events that are served too, and that `install` does not ask for.
    pub(super) others: &'static [(&'static str, Moment)],
    pub(super) replies: Replies,
    /// Another host that runs this one's hooks, with its own names for the events.
    pub(super) also_run_by: Option<&'static Agent>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Moment {
    Start,
    Edit,
    Stop,
}

/// Where a host looks for each part of an answer. Codex refuses a field that it does not know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Replies {
    /// Context in `hookSpecificOutput`, and a decision at the top.
    Claude,
    /// VS Code reads both in `hookSpecificOutput`, and Copilot CLI both at the top.
    Copilot,
    Cursor,
}

pub(crate) const AGENTS: &[&Agent] = &[&CLAUDE_CODE, &CODEX, &CURSOR, &GEMINI, &VSCODE];

pub(crate) const CLAUDE_CODE: Agent = Agent {
    name: "claude-code",
    aliases: &["claude"],
    start: "SessionStart",
    edit: "PostToolUse",
    edit_tools: Some("Edit|MultiEdit|Write"),
    stop: "Stop",
    others: &[("SubagentStop", Moment::Stop)],
    replies: Replies::Claude,
    also_run_by: Some(&CURSOR),
};

pub(crate) const CODEX: Agent = Agent {
    name: "codex",
    aliases: &[],
    edit_tools: Some("apply_patch"),
    also_run_by: None,
    ..CLAUDE_CODE
};

pub(crate) const CURSOR: Agent = Agent {
    name: "cursor",
    aliases: &[],
    start: "sessionStart",
    edit: "postToolUse",
    edit_tools: Some("Write"),
    stop: "stop",
    // No answer to `afterFileEdit` reaches the agent.
    others: &[
        ("afterFileEdit", Moment::Edit),
        ("subagentStop", Moment::Stop),
    ],
    replies: Replies::Cursor,
    also_run_by: None,
};

pub(crate) const GEMINI: Agent = Agent {
    name: "gemini",
    aliases: &["gemini-cli"],
    start: "SessionStart",
    edit: "AfterTool",
    edit_tools: Some("write_file|replace"),
    stop: "AfterAgent",
    others: &[],
    replies: Replies::Claude,
    also_run_by: None,
};

pub(crate) const VSCODE: Agent = Agent {
    name: "vscode",
    aliases: &["vs-code", "copilot"],
    edit_tools: None,
    replies: Replies::Copilot,
    also_run_by: None,
    ..CLAUDE_CODE
};

impl Agent {
    /// The host that sends `event` to this one's hook, and what it means by it.
    pub(super) fn sender(&'static self, event: &str) -> Option<(&'static Self, Moment)> {
        let usual = [
            (self.start, Moment::Start),
            (self.edit, Moment::Edit),
            (self.stop, Moment::Stop),
        ];
        let mut events = usual.iter().chain(self.others);
        match events.find(|(name, _)| *name == event) {
            Some(&(_, moment)) => Some((self, moment)),
            None => self.also_run_by?.sender(event),
        }
    }
}
