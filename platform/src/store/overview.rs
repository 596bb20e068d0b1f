//! What the dashboard reads. A project is found only through its team, and the rest through it.

use std::collections::HashMap;

use goosy_protocol::{Change, Kind, Severity, Status, Usd, Verdict};
use sea_orm::sea_query::{CaseStatement, Expr, ExprTrait as _, Func, LikeExpr, SelectStatement};
use sea_orm::{
    ColumnTrait, Condition, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, Select,
};

use super::tables::{charge, finding, project, scan, stream, tally, user};
use super::{Store, scans, tallies};
use crate::error::{Error, Result};

/// Which findings of a scan are meant.
pub(crate) struct Criteria<'a> {
    /// Each must be in the path, the rule or the id, or be a package's or an advisory's name.
    pub(crate) words: &'a str,
    pub(crate) severity: Option<Severity>,
    pub(crate) kind: Option<Kind>,
    pub(crate) change: Option<Change>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) status: Option<Status>,
    pub(crate) only_open: bool,
}

/// What one person spent on one model in one day.
pub(crate) struct Spending {
    /// Since 1970, in UTC.
    pub(crate) day: i64,
    pub(crate) model: String,
    pub(crate) user: String,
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

/// How many findings match, and `limit` of them from `offset`.
pub(crate) async fn findings(
    store: &Store,
    scan: &scan::Model,
    criteria: &Criteria<'_>,
    [offset, limit]: [u64; 2],
) -> Result<(u64, Vec<finding::Model>)> {
    let matching = of_scan(scan).filter(criteria.condition());
    let total = matching.clone().count(&store.db).await?;
    let page = gravest_first(matching).offset(offset).limit(limit);
    Ok((total, page.all(&store.db).await?))
}

/// The ids of the findings that match, with `own` in its place even if it no longer does.
pub(crate) async fn finding_ids(
    store: &Store,
    scan: &scan::Model,
    criteria: &Criteria<'_>,
    own: &str,
) -> Result<Vec<String>> {
    let wanted = Condition::any()
        .add(criteria.condition())
        .add(finding::Column::FindingId.eq(own));
    let ids = of_scan(scan).filter(wanted).select_only();
    let ids = gravest_first(ids.column(finding::Column::FindingId));
    Ok(ids.into_tuple().all(&store.db).await?)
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
            user: names.get(&user_id).map_or("(removed)", |it| it).to_owned(),
            requests: requests.unsigned_abs(),
            cost: Usd::from_nanos(nanos.unsigned_abs()),
        };
    Ok(rows.into_iter().map(spending).collect())
}

impl Criteria<'_> {
    fn condition(&self) -> Condition {
        use finding::Column;
        let equalities = [
            (Column::Severity, self.severity.map(Severity::as_str)),
            (Column::Kind, self.kind.map(Kind::as_str)),
            (Column::Change, self.change.map(Change::as_str)),
            (Column::Verdict, self.verdict.map(Verdict::as_str)),
            (Column::Status, self.status.map(Status::as_str)),
        ];
        let mut all = Condition::all().add_option(self.only_open.then(tallies::is_open));
        for (column, value) in equalities {
            all = all.add_option(value.map(|value| column.eq(value)));
        }
        for word in self.words.split_whitespace() {
            let literal = (word.replace('!', "!!").replace('%', "!%")).replace('_', "!_");
            // SQLite lowers only ASCII, so other letters are also tried as they were typed.
            let has = |column: Column, before: &str| {
                let like = |text: String| LikeExpr::new(format!("%{before}{text}%")).escape('!');
                let lowered = Expr::from(Func::lower(Expr::col(column)));
                (lowered.like(like(literal.to_lowercase())))
                    .or(Expr::col(column).like(like(literal.clone())))
            };
            let is_dependency = Column::Kind.eq(Kind::Dependency.as_str());
            let any = Condition::any()
                .add(has(Column::Path, ""))
                .add(has(Column::RuleId, ""))
                .add(Column::FindingId.eq(word))
                .add(is_dependency.and(has(Column::Body, "\"")));
            all = all.add(any);
        }
        all
    }
}

fn gravest_first(findings: Select<finding::Entity>) -> Select<finding::Entity> {
    let rank = |case: CaseStatement, severity: &Severity| {
        let is = finding::Column::Severity.eq(severity.as_str());
        case.case(is, *severity as i32)
    };
    let rank = Severity::ALL.iter().fold(CaseStatement::new(), rank);
    let findings = findings.order_by_desc(Expr::Case(Box::new(rank)));
    findings.order_by_asc(finding::Column::Position)
}

fn of_scan(scan: &scan::Model) -> Select<finding::Entity> {
    finding::Entity::find().filter(finding::Column::ScanId.eq(scan.id))
}

fn of_team(team_id: i64) -> Select<project::Entity> {
    project::Entity::find().filter(project::Column::TeamId.eq(team_id))
}
