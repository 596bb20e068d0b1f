//! The proofs of concept that are kept with a finding.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::findings::history::Sighting;
use crate::store::Store;

#[derive(Clone, Copy)]
pub(crate) enum ScriptKind {
    /// Written by a model, and given out for review.
    Draft,
    /// Has reproduced the finding.
    Proof,
}

impl ScriptKind {
    /// The number is the version of [`Kept`].
    fn kind(self) -> &'static str {
        match self {
            Self::Draft => "draft/1",
            Self::Proof => "proof/1",
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) text: String,
    pub(crate) model: Option<String>,
    /// Whether the code on the finding's trace is still what it was then.
    #[serde(skip)]
    pub(crate) current: bool,
}

pub(crate) async fn latest(
    store: &Store,
    sighting: &Sighting<'_>,
    script_kind: ScriptKind,
) -> Result<Option<Kept>> {
    let newest = sighting.records(&store.db, script_kind.kind(), Some(1));
    let Some(row) = newest.await?.pop() else {
        return Ok(None);
    };
    Ok(Some(Kept {
        current: sighting.digest.matches(&row.trace),
        ..serde_json::from_str(&row.body)?
    }))
}

pub(crate) async fn keep(
    store: &Store,
    sighting: &Sighting<'_>,
    user_id: i64,
    script_kind: ScriptKind,
    text: &str,
    model: Option<String>,
) -> Result<()> {
    let kept = Kept {
        text: text.to_owned(),
        model,
        current: true,
    };
    sighting
        .record(&store.writer, user_id, script_kind.kind(), &kept)
        .await
}
