//! What the dashboard reads. A project is found only through its team, and the rest through it.

use std::collections::HashMap;

use goosy_protocol::Usd;
use sea_orm::sea_query::{Expr, ExprTrait as _, SelectStatement};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};

use super::tables::{charge, project, scan, stream, tally, user};
use super::{Store, scans, tallies};
use crate::error::{Error, Result};

/// What one person spent on one model in one day.
pub(crate) struct Spending {
    /// Since 1970, in UTC.
    pub(crate) day: i64,
    pub(crate) model: String,
    /// None once the account is gone.
    pub(crate) user: Option<String>,
    pub(crate) requests: u64,
    pub(crate) cost: Usd,
}

pub(crate) async fn projects(store: &Store, team_id: i64) -> Result<Vec<project::Model>> {
    Ok(of_team(team_id).all(&store.db).await?)
}

pub(crate) async fn project(store: &Store, team_id: i64, id: i64) -> Result<project::Model> {
    let project = of_team(team_id).filter(project::Column::Id.eq(id));
    let project = project.one(&store.db).await?;
    project.ok_or_else(|| Error::not_found("your team has no such project"))
}

pub(crate) async fn project_named(store: &Store, team_id: i64, name: &str) -> Result<Option<i64>> {
    let project = of_team(team_id).filter(project::Column::Name.eq(name));
    Ok(project.one(&store.db).await?.map(|project| project.id))
}

/// The newest tally of each branch of one project or of all: the default branch's, then by age.
pub(crate) async fn branches(
    store: &Store,
    team_id: i64,
    only: Option<i64>,
) -> Result<Vec<tally::Model>> {
    let ids = of_team(team_id)
        .select_only()
        .column(project::Column::Id)
        .apply_if(only, |all, id| all.filter(project::Column::Id.eq(id)));
    let newest = tallies::newest(tally::Column::ProjectId.in_subquery(ids.into_query()))
        .order_by_desc(tally::Column::DefaultBranch)
        .order_by_desc(tally::Column::ScanId);
    Ok(newest.all(&store.db).await?)
}

/// The state and time of each project's newest scan, snippets and hooks' scans aside.
pub(crate) async fn activity(store: &Store, team_id: i64) -> Result<HashMap<i64, (String, i64)>> {
    use scan::Column::{Aside, CreatedAt, Id, ProjectId, State};
    let newest: SelectStatement = scans::of_team(team_id)
        .select_only()
        .expr(Expr::col(Id).max())
        .filter(Aside.eq(false))
        .group_by(ProjectId)
        .into_query();
    let rows: Vec<(i64, String, i64)> = scan::Entity::find()
        .select_only()
        .columns([ProjectId, State, CreatedAt])
        .filter(Id.in_subquery(newest))
        .into_tuple()
        .all(&store.db)
        .await?;
    let rows = rows.into_iter();
    Ok(rows.map(|(id, state, at)| (id, (state, at))).collect())
}

pub(crate) async fn scan(store: &Store, tally: &tally::Model) -> Result<Option<scan::Model>> {
    let scan = scan::Entity::find_by_id(tally.scan_id);
    let scan = scan.filter(scan::Column::ProjectId.eq(tally.project_id));
    Ok(scan.one(&store.db).await?)
}

/// A project's newest scans, each with its branch.
pub(crate) async fn recent_scans(
    store: &Store,
    project: &project::Model,
    limit: u64,
) -> Result<Vec<(scan::Model, String)>> {
    let scans = scans::of_team(project.team_id)
        .filter(scan::Column::ProjectId.eq(project.id))
        .filter(scan::Column::Aside.eq(false))
        .order_by_desc(scan::Column::Id)
        .limit(limit);
    let mut recent = Vec::new();
    for scan in scans.all(&store.db).await? {
        let branch = branch_of(store, &scan).await?;
        recent.push((scan, branch));
    }
    Ok(recent)
}

pub(crate) async fn branch_of(store: &Store, scan: &scan::Model) -> Result<String> {
    let stream = stream::Entity::find_by_id(scan.stream_id);
    let stream = stream.one(&store.db).await?;
    Ok(stream.map(|stream| stream.branch).unwrap_or_default())
}

/// A request that is still out counts at its worst case.
pub(crate) async fn spending(store: &Store, team_id: i64, since: i64) -> Result<Vec<Spending>> {
    use charge::Column::{CreatedAt, Id, Model, NanoUsd, TeamId, UserId};
    // With a bound divisor, PostgreSQL would not see that the two expressions are one.
    let day = || Expr::cust("created_at / 86400");
    let rows: Vec<(i64, String, i64, i64, i64)> = charge::Entity::find()
        .select_only()
        .expr_as(day(), "day")
        .columns([Model, UserId])
        .expr_as(Expr::col(Id).count(), "requests")
        .expr_as(Expr::col(NanoUsd).sum().cast_as("bigint"), "cost")
        .filter(TeamId.eq(team_id))
        .filter(CreatedAt.gte(since))
        .group_by(day())
        .group_by(Model)
        .group_by(UserId)
        .into_tuple()
        .all(&store.db)
        .await?;
    let spenders = charge::Entity::find().select_only().column(UserId);
    let spenders = spenders.filter(TeamId.eq(team_id)).into_query();
    let users = user::Entity::find().filter(user::Column::Id.in_subquery(spenders));
    let users = users.all(&store.db).await?.into_iter();
    let names: HashMap<_, _> = users.map(|user| (user.id, user.name)).collect();
    let spending =
        |(day, model, user_id, requests, nanos): (i64, String, i64, i64, i64)| Spending {
            day,
            model,
            user: names.get(&user_id).cloned(),
            requests: requests.unsigned_abs(),
            cost: Usd::from_nanos(nanos.unsigned_abs()),
        };
    Ok(rows.into_iter().map(spending).collect())
}

fn of_team(team_id: i64) -> Select<project::Entity> {
    project::Entity::find().filter(project::Column::TeamId.eq(team_id))
}
