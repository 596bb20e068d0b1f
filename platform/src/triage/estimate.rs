//! What a triage would cost. No model is asked.

use goosy_protocol::{Estimate, Tokens, TriageRequest, TriageSubject, Usd};
use goosy_triage::Size;

use super::LanguageModels;
use super::batch::Batch;
use super::judge::Panel;
use super::spend_limit::SpendLimit;
use crate::error::{Error, Result};

const MAX_FINDINGS: u32 = 100_000;

pub(crate) async fn estimate(
    llm: &LanguageModels,
    team_id: i64,
    request: TriageRequest,
) -> Result<Estimate> {
    let TriageRequest { subject, order } = request;
    let cap = SpendLimit::new(order.choice.max_cost_usd)?.cap;
    let (first, unpriced) = llm.named(order.choice.model.as_deref()).await?;
    let (mut second, mut warnings) = (None, Vec::from_iter(unpriced));
    if let Some(name) = &order.escalation_model {
        let (model, unpriced) = llm.named(Some(name)).await?;
        second = Some(model);
        warnings.extend(unpriced);
    }
    let (panel, priced) = (Panel::new(first, second, &order)?, warnings.is_empty());

    // Of each finding that would be asked about, the first prompt and the retry's.
    let (mut sizes, mut cached) = (Vec::new(), 0);
    match subject {
        TriageSubject::Text {
            findings: MAX_FINDINGS..,
            ..
        } => {
            return Err(Error::invalid(format!(
                "an estimate is for fewer than {MAX_FINDINGS} findings"
            )));
        }
        TriageSubject::Text { chars, findings } => {
            sizes.resize(findings as usize, [Size::for_code(chars); 2])
        }
        subject => {
            for item in Batch::open(&llm.store, team_id, subject).await?.items {
                let prompts = [item.case().verdict(), item.case().short_verdict()];
                match panel.recall(llm, team_id, &prompts).await {
                    Some(_) => cached += 1,
                    None => sizes.push(prompts.map(|prompt| prompt.size())),
                }
            }
        }
    }
    let (mut tokens, mut likely, mut worst) = (Tokens::default(), Usd::ZERO, Usd::ZERO);
    let models = || [&panel.first].into_iter().chain(&panel.second);
    for pair in &sizes {
        tokens.add(panel.first.likely(pair[0]));
        likely += panel.first.cost(panel.first.likely(pair[0]));
        for model in models() {
            let requests = &pair[..if model.reasoning { 1 } else { 2 }];
            worst += requests
                .iter()
                .map(|size| model.cost(model.worst(*size)))
                .sum();
        }
    }
    warnings
        .extend(models().filter_map(|model| sizes.iter().find_map(|pair| model.warning(pair[0]))));
    if likely > cap {
        warnings.push(format!(
            "that is over the cap of {cap}, so findings would be left out"
        ));
    }
    Ok(Estimate {
        model: panel.first.name,
        priced,
        n_findings: sizes.len() as u32 + cached,
        cached,
        tokens,
        estimated_cost_usd: priced.then_some(likely),
        worst_case_usd: priced.then_some(worst),
        max_cost_usd: cap,
        warnings,
    })
}
