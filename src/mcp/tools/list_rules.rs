//! `goosy_list_rules`: what a scan looks for.

use goosy_protocol::ApiError;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::mcp::arguments::agree;
use crate::mcp::call::Call;
use crate::rules;
use crate::shape::{self, Cursor, Reply, RulesCursor};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListRules {
    /// Such as injection or secret.
    category: Option<String>,
    /// Such as python or javascript.
    language: Option<String>,
    /// next_cursor of the previous page.
    cursor: Option<String>,
}

impl Tool for ListRules {
    const NAME: &str = "goosy_list_rules";
    const TITLE: &str = "List rules";
    const DESCRIPTION: &str = "List the kinds of flaw that a scan looks for. A clean scan says \
        nothing about any other kind. A rule with no languages holds in every text file.";
    const USES_WORKSPACE: bool = true;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let cursor = match &self.cursor {
            Some(cursor) => RulesCursor::decode(cursor)?,
            None => RulesCursor {
                category: self.category.clone(),
                language: self.language.clone(),
                offset: 0,
            },
        };
        agree("category", &self.category, &cursor.category)?;
        agree("language", &self.language, &cursor.language)?;
        let mut all = call.api().await?.rules().await?;
        if let Ok(workspace) = call.workspace(None) {
            workspace.add_own_rules(&mut all);
        }
        let matching = rules::select(all, cursor.category.as_deref(), cursor.language.as_deref())?;
        shape::rules(&matching, &cursor)
    }
}
