//! A verdict on one finding, in up to two stages of up to two requests.

use goosy_protocol::{Bill, Fraction, Triage, TriageOrder, Verdict};
use goosy_triage::{Case, Model, Opinion, Prompt};

use super::session::Asked;
use super::{LanguageModels, Session};
use crate::error::{Error, Result};
use crate::store::charges;

const MAX_REPLY_TOKENS: u32 = 100_000;

/// Who is asked, and when.
pub(super) struct Panel {
    pub(super) first: Model,
    pub(super) second: Option<Model>,
    threshold: Fraction,
}

impl Panel {
    pub(crate) fn new(
        mut first: Model,
        mut second: Option<Model>,
        order: &TriageOrder,
    ) -> Result<Self> {
        if order
            .max_tokens
            .is_some_and(|it| !(1..=MAX_REPLY_TOKENS).contains(&it))
        {
            return Err(Error::invalid(format!(
                "max_tokens must be from 1 to {MAX_REPLY_TOKENS}"
            )));
        }
        if second
            .as_ref()
            .is_some_and(|second| second.name == first.name)
        {
            return Err(Error::invalid(
                "the escalation model is the first model; name another, or none",
            ));
        }
        for model in second.iter_mut().chain([&mut first]) {
            model.max_tokens = order.max_tokens;
        }
        let threshold = order.confidence_threshold.unwrap_or(Fraction::SURE);
        Ok(Self {
            first,
            second,
            threshold,
        })
    }

    /// An error means that nothing was sent.
    pub(super) async fn judge(&self, session: &Session, case: &Case<'_>) -> Result<Triage> {
        let prompts = [case.verdict(), case.short_verdict()];
        let (llm, team_id) = (&*session.llm, session.caller.team_id);
        if let Some(triage) = self.recall(llm, team_id, &prompts).await {
            return Ok(triage);
        }
        let first = stage(session, &self.first, 1, &prompts).await;
        let is_enough = first.as_ref().is_ok_and(|it| self.is_sure(it));
        let Some(second) = self.second.as_ref().filter(|_| !is_enough) else {
            return first;
        };
        let second = stage(session, second, 2, &prompts).await;
        let (mut standing, other) = match (first, second) {
            (Ok(first), Ok(second)) if second.verdict != Verdict::NoVerdict => (second, Ok(first)),
            (Ok(first), second) => (
                Triage {
                    escalation_failed: true,
                    ..first
                },
                second,
            ),
            (Err(_), Ok(second)) => return Ok(second),
            (Err(error), Err(_)) => return Err(error),
        };
        if let Ok(other) = &other {
            standing.bill.add(&other.bill);
        }
        if standing.escalation_failed {
            let why = other.map_or_else(|error| error.to_string(), |other| other.reason);
            standing
                .bill
                .warnings
                .push(format!("the escalation failed: {why}"));
        }
        Ok(standing)
    }

    /// The verdict that earlier answers give, if no request is needed.
    pub(super) async fn recall(
        &self,
        llm: &LanguageModels,
        team_id: i64,
        prompts: &[Prompt; 2],
    ) -> Option<Triage> {
        let first = recall(llm, team_id, &self.first, 1, prompts).await;
        match &self.second {
            Some(second) if !first.as_ref().is_some_and(|it| self.is_sure(it)) => {
                recall(llm, team_id, second, 2, prompts).await
            }
            _ => first,
        }
    }

    fn is_sure(&self, triage: &Triage) -> bool {
        triage.confidence >= Some(self.threshold)
    }
}

async fn stage(
    session: &Session,
    model: &Model,
    number: u8,
    prompts: &[Prompt; 2],
) -> Result<Triage> {
    if let Some(triage) = recall(&session.llm, session.caller.team_id, model, number, prompts).await
    {
        return Ok(triage);
    }
    let [full, short] = prompts;
    let Asked {
        mut answer,
        mut bill,
        reasoned,
        ..
    } = session
        .ask(model, full, |reply| Opinion::parse(reply, full))
        .await?;
    // A model that reasons would think, and bill, all over again.
    if answer.as_ref().is_err_and(|miss| miss.unparsed) && !model.reasoning && !reasoned {
        match session
            .ask(model, short, |reply| Opinion::parse(reply, full))
            .await
        {
            Ok(retry) => {
                bill.add(&retry.bill);
                answer = retry.answer;
            }
            Err(error) => bill.warnings.push(format!("there was no retry: {error}")),
        }
    }
    Ok(triage(answer.map_err(|miss| miss.why), model, number, bill))
}

async fn recall(
    llm: &LanguageModels,
    team_id: i64,
    model: &Model,
    stage: u8,
    prompts: &[Prompt; 2],
) -> Option<Triage> {
    let base = llm.client().await.ok()?.base();
    for prompt in prompts {
        let answer = charges::answer(&llm.store, team_id, &prompt.key(base, &model.name)).await;
        let reply = answer.ok().flatten().and_then(|answer| answer.reply.ok());
        if let Some(opinion) = reply.and_then(|reply| Opinion::parse(&reply, &prompts[0]).ok()) {
            return Some(triage(Ok(opinion), model, stage, Bill::free()));
        }
    }
    None
}

fn triage(answer: Result<Opinion, String>, model: &Model, stage: u8, bill: Bill) -> Triage {
    let (verdict, severity, confidence, reason, fix) = match answer {
        Ok(it) => (
            it.verdict,
            it.severity,
            Some(it.confidence),
            it.reason,
            it.fix,
        ),
        Err(why) => (Verdict::NoVerdict, None, None, why, None),
    };
    let model = model.name.clone();
    Triage {
        verdict,
        severity,
        confidence,
        reason,
        fix,
        model,
        stage,
        escalation_failed: false,
        bill,
    }
}
