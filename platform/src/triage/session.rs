//! The only way to a model: through the cache, the call's cap and the team's.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use goosy_protocol::{Bill, ErrorCode, ModelChoice, Scope, Usd};
use goosy_triage::{Exchange, Model, Prompt};
use tokio::sync::Mutex;

use super::LanguageModels;
use super::reservation::{self, Reservation};
use super::spend_limit::SpendLimit;
use crate::config::TICK;
use crate::credential::random_hex;
use crate::error::{Error, Result};
use crate::identity::Identity;
use crate::store::charges::{self, Answer, Claim};
use crate::store::now;

/// How long an answer is kept, and given in place of asking again.
const ANSWER_SECONDS: i64 = 90 * 24 * 3600;

/// Besides the wait for its reply, a request may wait this long to be let through.
const QUEUE_TIME: Duration = Duration::from_secs(600);

/// After this many failures in a row, each perhaps billed, a model is asked no more in one call.
const PATIENCE: u32 = 4;

/// One call of one caller, with the model that it names.
pub(crate) struct Session {
    pub(super) llm: Arc<LanguageModels>,
    pub(super) caller: Identity,
    pub(super) model: Model,
    pub(super) spend_limit: SpendLimit,
    request: String,
    /// Of each model, how many requests in a row got no reply, and why the last did not.
    failures: Mutex<HashMap<String, (u32, String)>>,
}

/// A reply, read or not, and its bill.
pub(super) struct Asked<T> {
    pub(super) answer: Result<T, Miss>,
    pub(super) bill: Bill,
    pub(super) reasoned: bool,
    /// Whether a reply to this very request stopped at its limit.
    ran_out: bool,
}

/// Why a request gave nothing that can be used.
pub(super) struct Miss {
    pub(super) why: String,
    /// Whether there was a reply, which could not be read.
    pub(super) unparsed: bool,
}

impl Session {
    /// Fails, having spent nothing, unless the model can be asked.
    pub(crate) async fn open(
        llm: &Arc<LanguageModels>,
        caller: &Identity,
        choice: &ModelChoice,
    ) -> Result<Self> {
        caller.require(&[Scope::ModelUse])?;
        let request = choice.request_id.clone().unwrap_or_else(random_hex::<16>);
        Ok(Self {
            spend_limit: SpendLimit::new(choice.max_cost_usd)?,
            model: llm.priced(choice.model.as_deref()).await?,
            llm: llm.clone(),
            caller: caller.clone(),
            request: blake3::hash(request.as_bytes()).to_string(),
            failures: Mutex::default(),
        })
    }

    /// For a route on which a model is optional.
    pub(crate) async fn if_named(
        llm: &Arc<LanguageModels>,
        caller: &Identity,
        choice: &ModelChoice,
    ) -> Result<Option<Self>> {
        match choice.model {
            Some(_) => Self::open(llm, caller, choice).await.map(Some),
            None => Ok(None),
        }
    }

    pub(crate) fn model_name(&self) -> &str {
        &self.model.name
    }

    pub(crate) fn user_id(&self) -> i64 {
        self.caller.user_id
    }

    /// Puts `prompt` to `model`, unless it has answered before. An error means that nothing was
    /// sent; whatever happens after that is in the result.
    pub(super) async fn ask<T>(
        &self,
        model: &Model,
        prompt: &Prompt,
        read: impl Fn(&str) -> Result<T, &'static str>,
    ) -> Result<Asked<T>> {
        let client = self.llm.client().await?;
        let known = client.as_seen(model).await;
        let mut first = self.ask_once(&known, prompt, &read, false).await?;
        let had_small_limit = !known.reasoning && known.max_tokens.is_none();
        if first.answer.is_ok() || !(first.reasoned && first.ran_out && had_small_limit) {
            return Ok(first);
        }
        // It spent on thought the limit of a model that does not think, and now gets a thinker's.
        match self
            .ask_once(&client.as_seen(model).await, prompt, &read, true)
            .await
        {
            Ok(mut second) => {
                second.bill.add(&first.bill);
                Ok(second)
            }
            Err(error) => {
                first
                    .bill
                    .warnings
                    .push(format!("there was no retry: {error}"));
                Ok(first)
            }
        }
    }

    /// With `is_retry`, only an answer that can be used is taken from the cache.
    async fn ask_once<T>(
        &self,
        model: &Model,
        prompt: &Prompt,
        read: &impl Fn(&str) -> Result<T, &'static str>,
        is_retry: bool,
    ) -> Result<Asked<T>> {
        let (llm, team_id) = (&self.llm, self.caller.team_id);
        let client = llm.client().await?;
        let question = prompt.key(client.base(), &model.name);
        let worst = model.cost(model.worst(prompt.size()));
        let mut has_waited = false;
        // What could not be used is asked for again only by a later request.
        let recall = async |has_waited: bool| {
            let answer = charges::answer(&llm.store, team_id, &question)
                .await
                .ok()??;
            let asked = Asked::of(&answer, Bill::free(), read);
            let is_final = !is_retry && (has_waited || answer.request == self.request);
            (asked.answer.is_ok() || is_final).then_some(asked)
        };
        let (mut hold, charge) = loop {
            if let Some(asked) = recall(has_waited).await {
                return Ok(asked);
            }
            let hold = self.spend_limit.hold(worst).await;
            let hold = hold.map_err(|left| self.over_own_cap(worst, left))?;
            self.check_willing(model).await?;
            match self.reserve(model, &question, worst).await? {
                Ok(Reservation::Made(id)) => break (hold, Ok(id)),
                Ok(reservation) => has_waited |= reservation == Reservation::BeingAsked,
                Err(error) => break (hold, Err(error)),
            }
            drop(hold);
            tokio::time::sleep(TICK).await;
        };
        // Another process may have finished between the look and the reservation.
        let mut asked = match recall(has_waited).await {
            Some(asked) => asked,
            None => {
                self.keep(model, &question, client.ask(model, prompt).await, read)
                    .await
            }
        };
        hold.spent = asked.bill.cost_usd;
        let settled = async { charges::settle(&llm.store, charge?, hold.spent).await };
        note_store_error(&mut asked.bill, settled.await);
        Ok(asked)
    }

    /// What this call has cost. One that reached several servers was paid for at each.
    pub(super) async fn spent(&self) -> Result<Usd> {
        charges::spent(&self.llm.store.db, self.caller.team_id, &self.request).await
    }

    fn over_own_cap(&self, worst: Usd, left: Usd) -> Error {
        let cap = self.spend_limit.cap;
        let whose = format!("this call's cap of {cap}; raise max_cost_usd (--max-cost)");
        over_cap(worst, left, &whose)
    }

    async fn check_willing(&self, model: &Model) -> Result<()> {
        let why = match self.failures.lock().await.get(&model.name) {
            Some((PATIENCE.., why)) => format!("not sent, after an earlier request failed: {why}"),
            _ if self.llm.stopping.is_cancelled() => "the platform is stopping".to_owned(),
            _ => return Ok(()),
        };
        Err(Error::new(ErrorCode::Unavailable, why))
    }

    /// The inner error is a failure of the store that need not stop the request.
    async fn reserve(
        &self,
        model: &Model,
        question: &str,
        worst: Usd,
    ) -> Result<Result<Reservation>> {
        let settings = &self.llm.settings;
        let claim = Claim {
            caller: &self.caller,
            model: &model.name,
            question,
            worst,
            request: &self.request,
            cap: self.spend_limit.cap,
            runner: &self.llm.runner,
            lasts: settings.timeout + QUEUE_TIME,
        };
        match (
            reservation::reserve(&self.llm.store, claim, settings.daily_cap).await,
            settings.daily_cap,
        ) {
            (Ok(Reservation::OverCap(left)), Some(cap)) => Err(over_cap(
                worst,
                left,
                &format!("the team's daily cap of {cap}, until 00:00 UTC"),
            )),
            (Ok(Reservation::OverOwnCap(left)), _) => Err(self.over_own_cap(worst, left)),
            // Without the store, the team's cap cannot be held.
            (Err(error), Some(_)) => Err(error),
            (reservation, _) => Ok(reservation),
        }
    }

    async fn keep<T>(
        &self,
        model: &Model,
        question: &str,
        Exchange {
            reply,
            mut bill,
            reasoned,
            ran_out,
        }: Exchange,
        read: &impl Fn(&str) -> Result<T, &'static str>,
    ) -> Asked<T> {
        let mut failures = self.failures.lock().await;
        let streak = failures.remove(&model.name).map_or(0, |(count, _)| count);
        if let Err(failure) = &reply {
            let streak = streak + if failure.is_lasting { PATIENCE } else { 1 };
            failures.insert(model.name.clone(), (streak, failure.why.clone()));
        }
        drop(failures);
        let answer = Answer {
            reply: reply.map_err(|failure| failure.why),
            reasoned,
            request: self.request.clone(),
        };
        let (team_id, until) = (self.caller.team_id, now() + ANSWER_SECONDS);
        let saved = charges::save(&self.llm.store, team_id, question, &answer, until).await;
        note_store_error(&mut bill, saved);
        Asked {
            ran_out,
            ..Asked::of(&answer, bill, read)
        }
    }
}

impl<T> Asked<T> {
    fn of(answer: &Answer, bill: Bill, read: &impl Fn(&str) -> Result<T, &'static str>) -> Self {
        let read = match &answer.reply {
            Ok(text) => read(text).map_err(|why| Miss {
                why: format!("the reply cannot be used: {why}"),
                unparsed: true,
            }),
            Err(why) => Err(Miss {
                why: why.clone(),
                unparsed: false,
            }),
        };
        Self {
            answer: read,
            bill,
            reasoned: answer.reasoned,
            ran_out: false,
        }
    }
}

/// What was paid for is returned, whatever became of the copy.
pub(super) fn note_store_error(bill: &mut Bill, stored: Result<()>) {
    if let Err(error) = stored {
        tracing::warn!(%error, "could not store a model's answer or its cost");
        bill.store_error.get_or_insert(error.0.message);
    }
}

fn over_cap(worst: Usd, left: Usd, cap: &str) -> Error {
    let message = format!("the request could cost up to {worst}, and {left} is left of {cap}");
    Error::new(ErrorCode::CostCapExceeded, message)
}
