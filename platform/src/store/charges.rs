//! What models were asked, what they answered and what that cost, by team.
//!
//! A request is charged at its worst case before it is sent. If its process dies, that stands.

use std::time::Duration;

use goosy_protocol::Usd;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::sea_query::{Expr, ExprTrait as _, OnConflict};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, Select,
};
use serde::{Deserialize, Serialize};

use super::tables::charge::{ActiveModel, Column, Entity};
use super::tables::model_answer;
use super::{Lock, Store, now, seconds};
use crate::error::Result;
use crate::identity::Identity;

const DAY: i64 = 24 * 3600;
const ANSWER_SECONDS: i64 = 90 * DAY;
pub(super) const CHARGE_SECONDS: i64 = 400 * DAY;
/// No charge counts for more than a million dollars, so that no sum of them overflows.
const MAX_NANOS: u64 = 1_000_000_000_000_000;

/// What came of a request.
#[derive(Serialize, Deserialize)]
pub(crate) struct Answer {
    /// The model's text, or why there is none.
    pub(crate) reply: Result<String, String>,
    pub(crate) reasoned: bool,
    /// The caller's request that it was asked for.
    pub(crate) request: String,
}

/// A request that is about to be sent.
pub(crate) struct Claim<'a> {
    pub(crate) caller: &'a Identity,
    pub(crate) model: &'a str,
    pub(crate) question: &'a str,
    pub(crate) worst: Usd,
    /// The caller's request, and the most that it may spend in all the processes that it reaches.
    pub(crate) request: &'a str,
    pub(crate) cap: Usd,
    pub(crate) runner: &'a str,
    /// After this, no request is still waiting for its answer.
    pub(crate) lasts: Duration,
}

#[derive(PartialEq, Eq)]
pub(crate) enum Reservation {
    /// The id of the charge.
    Made(i64),
    /// The same question is out already.
    BeingAsked,
    /// It may fit under the caps once other requests are settled.
    Crowded,
    /// Only this much of the caller's cap is left.
    OverOwnCap(Usd),
    /// Only this much of the daily cap is left.
    OverCap(Usd),
}

pub(crate) async fn reserve(
    store: &Store,
    claim: Claim<'_>,
    daily_cap: Option<Usd>,
) -> Result<Reservation> {
    let team_id = claim.caller.team_id;
    let txn = store.write_under(Lock::Charges(team_id)).await?;
    let since = |time: i64| {
        Entity::find()
            .filter(Column::TeamId.eq(team_id))
            .filter(Column::CreatedAt.gte(time))
    };
    let open = since(now() - seconds(claim.lasts)).filter(Column::Runner.is_not_null());
    let mut waiting = Vec::new();
    for row in open.all(&txn).await? {
        if !store
            .is_gone(row.runner.as_deref().unwrap_or_default())
            .await?
        {
            waiting.push(row);
        }
    }
    if waiting.iter().any(|row| row.question == claim.question) {
        return Ok(Reservation::BeingAsked);
    }
    let held = |of: Option<&str>| -> Usd {
        let rows = waiting
            .iter()
            .filter(|row| of.is_none() || row.request.as_deref() == of);
        rows.map(|row| Usd::from_nanos(row.nano_usd.unsigned_abs()))
            .sum()
    };
    // `None` where it fits.
    let judge = |cap: Usd, charged: Usd, held: Usd, over: fn(Usd) -> Reservation| {
        let settled = charged.minus(held);
        match settled + claim.worst > cap {
            true => Some(over(cap.minus(settled))),
            false => (charged + claim.worst > cap).then_some(Reservation::Crowded),
        }
    };
    let own = sum(&txn, of_request(team_id, claim.request)).await?;
    let mut refusal = judge(
        claim.cap,
        own,
        held(Some(claim.request)),
        Reservation::OverOwnCap,
    );
    if let Some(cap) = daily_cap.filter(|_| refusal.is_none()) {
        let today = sum(&txn, since(now() - now() % DAY)).await?;
        refusal = judge(cap, today, held(None), Reservation::OverCap);
    }
    if let Some(refusal) = refusal {
        return Ok(refusal);
    }
    let row = ActiveModel {
        id: NotSet,
        team_id: Set(team_id),
        user_id: Set(claim.caller.user_id),
        model: Set(claim.model.to_owned()),
        question: Set(claim.question.to_owned()),
        nano_usd: Set(nanos(claim.worst)),
        runner: Set(Some(claim.runner.to_owned())),
        request: Set(Some(claim.request.to_owned())),
        created_at: Set(now()),
    };
    let id = row.insert(&txn).await?.id;
    txn.commit().await?;
    Ok(Reservation::Made(id))
}

/// What a caller's request has been charged, by any process.
pub(crate) async fn spent(store: &Store, team_id: i64, request: &str) -> Result<Usd> {
    sum(&store.db, of_request(team_id, request)).await
}

fn of_request(team_id: i64, request: &str) -> Select<Entity> {
    let of_team = Entity::find().filter(Column::TeamId.eq(team_id));
    of_team.filter(Column::Request.eq(request))
}

async fn sum(db: &impl ConnectionTrait, charges: Select<Entity>) -> Result<Usd> {
    let sum = Expr::col(Column::NanoUsd).sum().cast_as("bigint");
    let nanos: Option<Option<i64>> = charges.select_only().expr(sum).into_tuple().one(db).await?;
    Ok(Usd::from_nanos(
        nanos.flatten().unwrap_or_default().unsigned_abs(),
    ))
}

pub(crate) async fn settle(store: &Store, id: i64, cost: Usd) -> Result<()> {
    Entity::update_many()
        .col_expr(Column::NanoUsd, Expr::value(nanos(cost)))
        .col_expr(Column::Runner, Expr::value(None::<String>))
        .filter(Column::Id.eq(id))
        .exec(&store.writer)
        .await?;
    Ok(())
}

pub(crate) async fn answer(store: &Store, team_id: i64, question: &str) -> Result<Option<Answer>> {
    let row = model_answer::Entity::find_by_id((team_id, question.to_owned()));
    let row = row
        .one(&store.db)
        .await?
        .filter(|row| row.expires_at > now());
    Ok(row
        .map(|row| serde_json::from_str(&row.value))
        .transpose()?)
}

pub(crate) async fn save(
    store: &Store,
    team_id: i64,
    question: &str,
    answer: &Answer,
) -> Result<()> {
    use model_answer::Column::{ExpiresAt, Question, TeamId, Value};
    let row = model_answer::ActiveModel {
        team_id: Set(team_id),
        question: Set(question.to_owned()),
        value: Set(serde_json::to_string(answer)?),
        expires_at: Set(now() + ANSWER_SECONDS),
    };
    let mut replace = OnConflict::columns([TeamId, Question]);
    replace.update_columns([Value, ExpiresAt]);
    let insert = model_answer::Entity::insert(row).on_conflict(replace);
    insert.exec_without_returning(&store.writer).await?;
    Ok(())
}

fn nanos(amount: Usd) -> i64 {
    Ord::min(amount.nanos(), MAX_NANOS) as i64
}
