//! The prompt `review_change`, which hosts offer as a slash command.

use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::untrusted;

const NAME: &str = "review_change";
const DESCRIPTION: &str = "Find the security flaws that my change introduces, and fix them";
const MAX_BASE_BYTES: usize = 255;

const STEPS: &str = "\
While `state` is queued or running, call goosy_scan_status. If the scan fails, tell me why and stop.
2. Read each finding with goosy_get_finding, and follow its trace through the code. If you think \
that it is wrong, say why and leave it.
3. Fix the real ones, one at a time. Try goosy_generate_fix first: apply its diff or edits, or \
follow its guidance. Do not hide a finding with a comment or with configuration.
4. If the change touches a route, a router, middleware or a permission, call goosy_list_routes. \
Compare each route that it affects with its siblings: it should ask for the same sign-in, role and \
ownership. Where `authentication` is unknown, read the code. No scan can tell what a route was meant to allow.
5. Scan again in the same way, until nothing real is left.
6. Tell me what you found, what you changed, and what remains. Include any `coverage.gaps`, any \
warnings, and any finding that is `newly_suppressed`.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    base: Option<String>,
}

pub(super) fn definition() -> Prompt {
    let base = PromptArgument::new("base")
        .with_description("A branch or commit, such as origin/main. Without it, only uncommitted work is reviewed.")
        .with_required(false);
    Prompt::new(NAME, Some(DESCRIPTION), Some(vec![base])).with_title("Review my change")
}

pub(super) fn prompt(request: GetPromptRequestParams) -> Result<GetPromptResult, ErrorData> {
    let invalid = |message: String| {
        ErrorData::invalid_params(untrusted::clip(&message, 300).into_owned(), None)
    };
    if request.name != NAME {
        return Err(invalid(format!(
            "There is no prompt {:?}; see prompts/list.",
            request.name
        )));
    }
    let arguments = Value::Object(request.arguments.unwrap_or_default());
    let Arguments { base } =
        serde_json::from_value(arguments).map_err(|error| invalid(error.to_string()))?;
    let call = match base.as_deref().map(str::trim).unwrap_or_default() {
        "" => json!({ "scope": "diff" }),
        base if base.len() <= MAX_BASE_BYTES => json!({ "scope": "diff", "base": base }),
        _ => {
            return Err(invalid(format!(
                "`base` may have at most {MAX_BASE_BYTES} bytes."
            )));
        }
    };
    let text = format!(
        "Review my change for security flaws.\n1. Call goosy_scan_local with {call}. {STEPS}"
    );
    Ok(
        GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)])
            .with_description(DESCRIPTION),
    )
}
