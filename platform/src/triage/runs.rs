//! Triages under way. One goes on when its caller stops waiting, and the same request joins it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{FutureExt as _, StreamExt as _, stream};
use goosy_protocol::{Bill, ErrorCode, LeftOut, Triage, TriageRequest, TriageRun, Triaged};
use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, timeout};

use super::batch::{Batch, Item};
use super::judge::Panel;
use super::session::note_store_error;
use super::{LanguageModels, Session};
use crate::error::{Error, Result};
use crate::findings::history::Sighting;
use crate::findings::trace::Digest;
use crate::findings::verdicts;
use crate::identity::Identity;

/// Findings of one run that are asked about at once.
const CONCURRENCY: usize = 4;
/// Runs of one team, in one process.
const MAX_RUNNING: usize = 64;
/// How long a finished run can be fetched.
const KEPT: Duration = Duration::from_secs(600);

/// By team and request.
#[derive(Default)]
pub(super) struct Runs(Mutex<HashMap<(i64, blake3::Hash), watch::Receiver<State>>>);

struct State {
    run: Result<TriageRun, goosy_protocol::ApiError>,
    ended: Option<Instant>,
}

/// Starts the triage that `request` asks for or joins it, and gives it as it is after `wait`.
pub(crate) async fn join(
    llm: &Arc<LanguageModels>,
    caller: &Identity,
    request: TriageRequest,
    wait: Duration,
) -> Result<TriageRun> {
    let key = (caller.team_id, blake3::hash(&serde_json::to_vec(&request)?));
    let (runs, is_named) = (&llm.runs.0, request.order.choice.request_id.is_some());
    let known = runs.lock().await.get(&key).cloned();
    let mut state = match known {
        Some(state) => state,
        None => {
            let run = Run::prepare(llm, caller, request).await?;
            let mut runs = runs.lock().await;
            let is_running = |state: &watch::Receiver<State>| state.has_changed().is_ok();
            runs.retain(|_, state| {
                is_running(state) || state.borrow().ended.is_some_and(|at| at.elapsed() < KEPT)
            });
            let running = runs
                .iter()
                .filter(|(other, state)| other.0 == key.0 && is_running(state));
            if running.count() >= MAX_RUNNING {
                let message =
                    format!("the team has {MAX_RUNNING} triages under way; wait for one to end");
                return Err(Error::new(ErrorCode::RateLimited, message));
            }
            runs.entry(key).or_insert_with(|| run.start()).clone()
        }
    };
    let ended = timeout(
        wait,
        state.wait_for(|it| it.ended.is_some()).map(|it| it.is_ok()),
    )
    .await;
    if ended == Ok(false) {
        return Err(Error::internal("the triage hit a bug; please report it"));
    }
    let run = state.borrow().run.clone();
    // Without an id, the same request after the end is a new one.
    if !is_named && !run.as_ref().is_ok_and(|run| !run.finished) {
        runs.lock().await.remove(&key);
    }
    run.map_err(Error)
}

struct Run {
    session: Session,
    panel: Panel,
    batch: Batch,
}

impl Run {
    async fn prepare(
        llm: &Arc<LanguageModels>,
        caller: &Identity,
        request: TriageRequest,
    ) -> Result<Self> {
        let TriageRequest { subject, order } = request;
        let session = Session::open(llm, caller, &order.choice).await?;
        let second = match &order.escalation_model {
            Some(name) => Some(llm.priced(Some(name)).await?),
            None => None,
        };
        Ok(Self {
            panel: Panel::new(session.model.clone(), second, &order)?,
            batch: Batch::open(&llm.store, caller.team_id, subject).await?,
            session,
        })
    }

    fn start(self) -> watch::Receiver<State> {
        let run = TriageRun {
            finished: false,
            model: self.panel.first.name.clone(),
            total: (self.batch.items.len() + self.batch.dismissed.len()) as u32,
            done: 0,
            by_verdict: BTreeMap::new(),
            max_cost_usd: self.session.spend_limit.cap,
            bill: Bill::free(),
            left_out: Vec::new(),
            results: Vec::new(),
        };
        let (sender, receiver) = watch::channel(State {
            run: Ok(run.clone()),
            ended: None,
        });
        tokio::spawn(async move {
            let run = self.complete(run, &sender).await.map_err(Into::into);
            sender.send_replace(State {
                run,
                ended: Some(Instant::now()),
            });
        });
        receiver
    }

    async fn complete(
        &self,
        mut run: TriageRun,
        progress: &watch::Sender<State>,
    ) -> Result<TriageRun> {
        let (batch, started) = (&self.batch, Instant::now());
        let asking = stream::iter(0..batch.items.len());
        let asking = asking.map(|index| {
            self.judge(&batch.items[index])
                .map(move |it| (index, it))
                .boxed()
        });
        let (mut asking, mut answers) = (asking.buffer_unordered(CONCURRENCY), BTreeMap::new());
        while let Some((index, answer)) = asking.next().await {
            if let Ok(triage) = &answer {
                run.done += 1;
                run.bill.add(&triage.bill);
                *run.by_verdict.entry(triage.verdict).or_default() += 1;
                progress.send_modify(|state| state.run = Ok(run.clone()));
            }
            answers.insert(index, answer);
        }
        for (item, answer) in batch.items.iter().zip(answers.into_values()) {
            let finding_id = item.finding.id.clone();
            match answer {
                Ok(triage) => run.results.push(Triaged {
                    finding_id: Some(finding_id).filter(|id| !id.as_str().is_empty()),
                    expected: item.expected,
                    triage,
                }),
                Err(error) if batch.is_single => return Err(error),
                Err(error) => run.left_out.push(LeftOut {
                    finding_id,
                    reason: error.0.message,
                }),
            }
        }
        run.left_out.extend(batch.dismissed.iter().cloned());
        if let Some((scan, _)) = batch.scan.as_ref().filter(|_| !batch.is_single) {
            note_store_error(
                &mut run.bill,
                verdicts::reorder(&self.session.llm.store, scan).await,
            );
        }
        let spent = self.session.spent().await.unwrap_or_default();
        run.bill.cached &= spent <= run.bill.cost_usd;
        run.bill.cost_usd = run.bill.cost_usd.max(spent);
        (run.finished, run.bill.latency_ms) = (true, started.elapsed().as_millis() as u64);
        run.bill.cached &= run.done > 0;
        Ok(run)
    }

    async fn judge(&self, item: &Item) -> Result<Triage> {
        let Self {
            session,
            panel,
            batch,
        } = self;
        let mut triage = panel.judge(session, &item.case()).await?;
        if let Some((scan, code)) = &batch.scan {
            let (finding, digest) = (&item.finding, Digest::of(&item.finding, code));
            let sighting = Sighting {
                scan,
                finding,
                digest,
            };
            let kept = verdicts::keep(
                &session.llm.store,
                &sighting,
                session.caller.user_id,
                &triage,
            )
            .await;
            note_store_error(&mut triage.bill, kept);
        }
        Ok(triage)
    }
}
