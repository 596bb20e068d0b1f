//! What models were asked, what they answered and what that cost, by team.

use std::time::Duration;

use goosy_protocol::Usd;
use sea_orm::ActiveValue::{NotSet, Set};
use sea_orm::sea_query::{Expr, ExprTrait as _, OnConflict};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, Select,
};
use serde::{Deserialize, Serialize};

use super::tables::charge::{ActiveModel, Column, Entity, Model};
use super::tables::model_answer;
use super::{Store, now};
use crate::error::Result;
use crate::identity::Identity;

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

/// The charges from `since` on that are not settled.
pub(crate) async fn open(
    db: &impl ConnectionTrait,
    team_id: i64,
    since: i64,
) -> Result<Vec<Model>> {
    let query = of_team(team_id, since).filter(Column::Runner.is_not_null());
    Ok(query.all(db).await?)
}

/// Charges a request at its worst case, and gives the charge's id.
pub(crate) async fn insert(db: &impl ConnectionTrait, claim: &Claim<'_>) -> Result<i64> {
    let row = ActiveModel {
        id: NotSet,
        team_id: Set(claim.caller.team_id),
        user_id: Set(claim.caller.user_id),
        model: Set(claim.model.to_owned()),
        question: Set(claim.question.to_owned()),
        nano_usd: Set(nanos(claim.worst)),
        runner: Set(Some(claim.runner.to_owned())),
        request: Set(Some(claim.request.to_owned())),
        created_at: Set(now()),
    };
    Ok(row.insert(db).await?.id)
}

/// What a team has been charged from `time` on.
pub(crate) async fn since(db: &impl ConnectionTrait, team_id: i64, time: i64) -> Result<Usd> {
    sum(db, of_team(team_id, time)).await
}

/// What a caller's request has been charged, by any process.
pub(crate) async fn spent(db: &impl ConnectionTrait, team_id: i64, request: &str) -> Result<Usd> {
    let of_team = Entity::find().filter(Column::TeamId.eq(team_id));
    sum(db, of_team.filter(Column::Request.eq(request))).await
}

fn of_team(team_id: i64, since: i64) -> Select<Entity> {
    Entity::find()
        .filter(Column::TeamId.eq(team_id))
        .filter(Column::CreatedAt.gte(since))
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
    expires_at: i64,
) -> Result<()> {
    use model_answer::Column::{ExpiresAt, Question, TeamId, Value};
    let row = model_answer::ActiveModel {
        team_id: Set(team_id),
        question: Set(question.to_owned()),
        value: Set(serde_json::to_string(answer)?),
        expires_at: Set(expires_at),
    };
    let mut replace = OnConflict::columns([TeamId, Question]);
    replace.update_columns([Value, ExpiresAt]);
    let insert = model_answer::Entity::insert(row).on_conflict(replace);
    insert.exec_without_returning(&store.writer).await?;
    Ok(())
}

pub(crate) async fn delete_answers(db: &impl ConnectionTrait, team_id: i64) -> Result<()> {
    let of_team = model_answer::Column::TeamId.eq(team_id);
    let answers = model_answer::Entity::delete_many().filter(of_team);
    answers.exec(db).await?;
    Ok(())
}

fn nanos(amount: Usd) -> i64 {
    Ord::min(amount.nanos(), MAX_NANOS) as i64
}
