//! The lines on which only another scanner has found a secret. No detector here knows what to mask
//! in them, so none of their characters is shown or sent to a model, whichever finding it is about.

use std::collections::HashSet;

use goosy_protocol::mask::MASK;
use goosy_protocol::{Finding, Kind, Manifest};
use goosy_triage::Code;

use super::trace;
use crate::error::Result;
use crate::store::tables::scan;
use crate::store::{Store, findings};

/// By their text, so that they are told in a file that has changed since.
pub(crate) struct Unmasked(HashSet<String>);

impl Unmasked {
    pub(crate) async fn of(store: &Store, scan: &scan::Model, manifest: &Manifest) -> Result<Self> {
        if manifest.imports.is_empty() && !manifest.all_source {
            return Ok(Self(HashSet::new()));
        }
        let rows = findings::of_kind(&store.db, scan, Kind::Secret).await?;
        let mut secrets = rows
            .iter()
            .map(|row| row.view())
            .collect::<Result<Vec<_>>>()?;
        secrets.retain(Finding::may_be_unmasked);
        let code = trace::code(store, scan.team_id, manifest, &secrets).await?;
        let mut lines = HashSet::new();
        for Finding {
            path,
            line,
            end_line,
            ..
        } in &secrets
        {
            let numbered = (1..=*end_line).zip(code.get(path).map_or("", String::as_str).lines());
            let own = numbered.filter(|(number, _)| number >= line);
            lines.extend(own.map(|(_, text)| text.trim().to_owned()));
        }
        Ok(Self(lines))
    }

    pub(crate) fn has(&self, line: &str) -> bool {
        self.0.contains(line.trim())
    }

    /// Keeps every line and column. It also masks what an earlier version stored and did not know.
    pub(crate) fn hide_in(&self, mut code: Code) -> Code {
        let hide = |line: &str| match self.has(line) {
            true => line.replace(|c: char| !c.is_whitespace(), MASK.encode_utf8(&mut [0; 4])),
            false => line.to_owned(),
        };
        for (path, text) in &mut code {
            let hidden = String::from_iter(text.split_inclusive('\n').map(hide));
            *text = goosy_secrets::redact(path, &hidden).text.into_owned();
        }
        code
    }
}
