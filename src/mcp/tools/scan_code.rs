//! `goosy_scan_code`: scans text that is in no file yet.

use goosy_protocol::{ApiError, Mode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tool;
use crate::mcp::arguments::WaitSeconds;
use crate::mcp::call::Call;
use crate::mcp::scanning;
use crate::scan::Subject;
use crate::shape::Reply;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ScanCode {
    /// The code, with its imports: they tell which library a call belongs to.
    code: String,
    /// A label such as app.py, whose extension gives the language. No file is read.
    filename: String,
    /// fast (default), or deep to also distrust local input and exported functions' parameters.
    #[schemars(with = "Option<String>", extend("enum" = Mode::NAMES))]
    mode: Option<Mode>,
    /// Default 20.
    wait_seconds: Option<WaitSeconds>,
}

impl Tool for ScanCode {
    const NAME: &str = "goosy_scan_code";
    const TITLE: &str = "Scan a piece of code";
    const DESCRIPTION: &str = "Scan code that is not in the workspace, such as a draft. It is \
        analysed alone, so flows through other files are missed: for saved files use \
        goosy_scan_local, whose result this one has the form of.";
    const OPEN_WORLD: bool = true;
    const USES_WORKSPACE: bool = false;

    async fn call(self, call: Call) -> Result<Reply, ApiError> {
        let subject = Subject::Snippet {
            filename: self.filename,
            code: self.code,
        };
        scanning::run(
            call,
            subject,
            (self.mode.unwrap_or_default(), None),
            self.wait_seconds,
        )
        .await
    }
}
