//! Which script an order means: the caller's, a model's, or the one that was kept.

use goosy_protocol::{MAX_POC_BYTES, Manifest, ModelNote, VerifyOrder};
use goosy_triage::Case;
use goosy_verify::{Language, Oracle};

use super::stored::{self, ScriptKind};
use crate::error::{Error, Result};
use crate::findings::history::Sighting;
use crate::findings::unmasked::Unmasked;
use crate::findings::{rules, trace};
use crate::store::Store;
use crate::triage::Session;

pub(super) struct Script {
    pub(crate) text: String,
    /// Whether it is a model's, and has not reproduced the finding before.
    pub(super) is_draft: bool,
}

/// The script of an order that names no model.
pub(super) async fn given(
    store: &Store,
    sighting: &Sighting<'_>,
    order: &VerifyOrder,
) -> Result<Script> {
    let draft = stored::latest(store, sighting, ScriptKind::Draft).await?;
    let proof = stored::latest(store, sighting, ScriptKind::Proof).await?;
    let (draft, proof) = (draft.map(|it| it.text), proof.map(|it| it.text));
    let text = match &order.poc {
        Some(poc) => checked(poc, sighting)?,
        None => {
            let confirmed = draft.clone().filter(|_| order.confirm_generated_poc);
            confirmed.or(proof.clone()).or(draft.clone()).ok_or_else(|| {
                Error::invalid(
                    "no script has reproduced this finding yet; give one as `poc` (--poc FILE), or name a model to write one",
                )
            })?
        }
    };
    // A model's script stays one when it is handed back as the caller's own.
    let is = |kept: Option<String>| kept.is_some_and(|it| it.trim() == text.trim());
    let is_draft = is(draft) && !is(proof);
    Ok(Script { text, is_draft })
}

/// The model's script. It is kept, so that what runs is what was reviewed.
pub(super) async fn written(
    store: &Store,
    sighting: &Sighting<'_>,
    manifest: &Manifest,
    (oracle, language): (Oracle, Language),
    session: Session,
    is_reviewed: bool,
) -> Result<(Option<Script>, Option<Box<ModelNote>>)> {
    let Sighting { scan, finding, .. } = *sighting;
    let (model, user_id) = (session.model_name().to_owned(), session.user_id());
    let draft = |text| Script {
        text,
        is_draft: true,
    };
    let kept = stored::latest(store, sighting, ScriptKind::Draft).await?;
    if let Some(kept) =
        kept.filter(|it| (it.current || is_reviewed) && it.model.as_ref() == Some(&model))
    {
        return Ok((Some(draft(kept.text)), None));
    }
    let code = trace::code(store, scan.team_id, manifest, [finding]).await?;
    let case = Case {
        finding,
        rule: &rules::of(finding),
        code: &Unmasked::of(store, scan, manifest).await?.hide_in(code),
    };
    let (text, note) = session
        .script(case.proof(language.name(), oracle.goal()))
        .await?;
    let text = text.map(|text| checked(&text, sighting)).transpose()?;
    if let Some(text) = &text {
        stored::keep(
            store,
            sighting,
            user_id,
            ScriptKind::Draft,
            text,
            Some(model),
        )
        .await?;
    }
    Ok((text.map(draft), Some(note)))
}

fn checked(script: &str, sighting: &Sighting<'_>) -> Result<String> {
    if script.len() > MAX_POC_BYTES {
        return Err(Error::too_large(format!(
            "the script has {} bytes, and the limit is {MAX_POC_BYTES}",
            script.len()
        )));
    }
    if script.trim().is_empty() || script.contains('\0') {
        return Err(Error::invalid("the script is empty, or is not text"));
    }
    Ok(goosy_secrets::redact(&sighting.finding.path, script)
        .text
        .into_owned())
}
