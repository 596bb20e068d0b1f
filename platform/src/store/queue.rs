//! A scan's moves from state to state. Each is one conditional update, so that of two processes
//! that race, one wins and the other learns that it lost.

use goosy_protocol::{Progress, State};
use sea_orm::sea_query::{Expr, ExprTrait as _};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder,
    QuerySelect, UpdateMany,
};

use super::tables::scan::{Column, Entity, Model};
use super::{Lock, Store, audit, now};
use crate::config::Deployment;
use crate::error::Result;
#[cfg(feature = "server")]
use crate::metrics::Backlog;

const ENDED: &str = "the process that ran this scan ended before the scan did; scan again";
pub(super) const PENDING: [&str; 2] = [State::Queued.as_str(), State::Running.as_str()];

/// Takes the oldest queued scan that `runner` may run, from a store on this machine.
pub(crate) async fn claim(
    store: &Store,
    runner: &str,
    deployment: Deployment,
) -> Result<Option<Model>> {
    let queued = || Column::State.eq(State::Queued.as_str());
    loop {
        let mine = match deployment {
            Deployment::Embedded => Column::Runner.eq(runner),
            Deployment::Served => Column::Runner.is_null(),
        };
        let oldest = Entity::find().filter(queued()).filter(mine);
        let Some(mut scan) = oldest.order_by_asc(Column::Id).one(&store.db).await? else {
            return Ok(None);
        };
        let claim = move_to(State::Running)
            .col_expr(Column::Runner, Expr::value(runner))
            .filter(Column::Id.eq(scan.id))
            .filter(queued());
        if changed(&store.writer, claim).await? {
            scan.runner = Some(runner.to_owned());
            return Ok(Some(scan));
        }
    }
}

/// Takes this scan if it is queued. `txn` holds the lock on it.
#[cfg(feature = "postgres")]
pub(crate) async fn take(
    txn: &DatabaseTransaction,
    scan_id: i64,
    runner: &str,
) -> Result<Option<Model>> {
    let taking = move_to(State::Running)
        .col_expr(Column::Runner, Expr::value(runner))
        .filter(Column::Id.eq(scan_id))
        .filter(Column::State.eq(State::Queued.as_str()));
    Ok(taking.exec_with_returning(txn).await?.pop())
}

/// The scan, if it is queued or running.
pub(crate) async fn pending(db: &impl ConnectionTrait, scan_id: i64) -> Result<Option<Model>> {
    let pending = Entity::find_by_id(scan_id).filter(Column::State.is_in(PENDING));
    Ok(pending.one(db).await?)
}

/// A team's scans that are queued or running.
pub(crate) async fn pending_ids(db: &impl ConnectionTrait, team_id: i64) -> Result<Vec<i64>> {
    let pending = super::scans::of_team(team_id).filter(Column::State.is_in(PENDING));
    let ids = pending.select_only().column(Column::Id).into_tuple();
    Ok(ids.all(db).await?)
}

#[cfg(feature = "server")]
pub(crate) async fn backlog(store: &Store) -> Result<Backlog> {
    let states: Vec<(String, i64, i64)> = Entity::find()
        .select_only()
        .column(Column::State)
        .expr(Column::Id.count())
        .expr(ColumnTrait::min(&Column::CreatedAt))
        .filter(Column::State.is_in(PENDING))
        .group_by(Column::State)
        .into_tuple()
        .all(&store.db)
        .await?;
    let mut backlog = Backlog::default();
    for (state, count, oldest) in states {
        match state.parse()? {
            State::Queued => (backlog.queued, backlog.longest_wait) = (count, now() - oldest),
            _ => backlog.running = count,
        }
    }
    Ok(backlog)
}

/// Records progress. False if the scan is no longer this runner's, as after a cancellation.
pub(crate) async fn advance(store: &Store, scan: &Model, progress: Progress) -> Result<bool> {
    let update = Entity::update_many()
        .col_expr(Column::FilesDone, Expr::value(i64::from(progress.done)))
        .col_expr(Column::FilesTotal, Expr::value(i64::from(progress.total)));
    changed(&store.writer, while_running(update, scan)).await
}

/// False if the scan is no longer this runner's.
pub(crate) async fn complete(
    db: &impl ConnectionTrait,
    scan: &Model,
    report: String,
) -> Result<bool> {
    let update = ending(State::Completed).col_expr(Column::Report, Expr::value(report));
    changed(db, while_running(update, scan)).await
}

/// Ends a scan without a result, if it is still this runner's.
pub(crate) async fn fail(store: &Store, scan: &Model, reason: &str) -> Result<()> {
    let_go(store, scan, failing(reason)).await
}

/// Queues a scan again, if it is still this runner's. That does not count against it.
pub(crate) async fn put_back(store: &Store, scan: &Model) -> Result<()> {
    let_go(store, scan, requeueing()).await
}

/// The lock has this wait for a taking whose answer was lost, and that is still being committed.
async fn let_go(store: &Store, scan: &Model, update: UpdateMany<Entity>) -> Result<()> {
    let txn = store.write_under(Lock::Scan(scan.id)).await?;
    while_running(update, scan).exec(&txn).await?;
    Ok(txn.commit().await?)
}

/// Ends a scan without a result, unless it has ended.
pub(crate) async fn cancel(store: &Store, scan: &Model, user_id: i64) -> Result<()> {
    let txn = store.write_under(Lock::Project(scan.project_id)).await?;
    let update = failing("the scan was cancelled").filter(Column::Id.eq(scan.id));
    if changed(&txn, update).await? {
        audit::record(&txn, Some(user_id), "scan.cancel", &scan.public_id).await?;
    }
    Ok(txn.commit().await?)
}

/// Tells the workers of a new scan. On one machine they look at the rows themselves.
#[cfg_attr(not(feature = "postgres"), expect(unused_variables))]
pub(crate) async fn announce(store: &Store, txn: &DatabaseTransaction, scan_id: i64) -> Result<()> {
    #[cfg(feature = "postgres")]
    if store.is_shared() {
        super::jobs::add(store, txn, scan_id).await?;
    }
    Ok(())
}

/// Queues the pending scans of a restored store again.
#[cfg(feature = "server")]
pub(super) async fn restart(store: &Store, txn: &DatabaseTransaction) -> Result<()> {
    // Not `failing`: the schema is still the backup's, which may lack `ended_at`.
    let embedded = move_to(State::Failed).col_expr(Column::Failure, Expr::value(ENDED));
    let embedded = embedded.filter(Column::Embedded.eq(true));
    embedded.exec(txn).await?;
    requeueing().exec(txn).await?;
    let pending = Entity::find().filter(Column::State.is_in(PENDING));
    let pending = pending
        .select_only()
        .column(Column::Id)
        .order_by_asc(Column::Id);
    for scan_id in pending.into_tuple().all(txn).await? {
        announce(store, txn, scan_id).await?;
    }
    Ok(())
}

/// The processes that have a queued or running scan.
pub(crate) async fn runners(store: &Store) -> Result<Vec<String>> {
    let runners = Entity::find()
        .select_only()
        .column(Column::Runner)
        .distinct()
        .filter(Column::State.is_in(PENDING))
        .filter(Column::Runner.is_not_null());
    Ok(runners.into_tuple().all(&store.db).await?)
}

/// Fails the pending scans of `runner` that only it may run.
pub(crate) async fn fail_embedded(store: &Store, runner: &str) -> Result<()> {
    let update = failing(ENDED).filter(Column::Embedded.eq(true));
    of_runner(store, runner, update).await
}

/// Fails the pending scans of `runner` that have at least so many `losses`.
pub(crate) async fn fail_lost(
    store: &Store,
    runner: &str,
    losses: i64,
    reason: &str,
) -> Result<()> {
    of_runner(
        store,
        runner,
        failing(reason).filter(Column::Losses.gte(losses)),
    )
    .await
}

/// Queues the pending scans of `runner` again, with so many more `losses`.
pub(crate) async fn requeue(store: &Store, runner: &str, losses: i64) -> Result<()> {
    let update = requeueing().col_expr(Column::Losses, Expr::col(Column::Losses).add(losses));
    of_runner(store, runner, update).await
}

async fn of_runner(store: &Store, runner: &str, update: UpdateMany<Entity>) -> Result<()> {
    let update = update.filter(Column::Runner.eq(runner));
    changed(&store.writer, update).await.map(drop)
}

/// Only a pending scan ever changes its state.
fn move_to(state: State) -> UpdateMany<Entity> {
    Entity::update_many()
        .col_expr(Column::State, Expr::value(state.as_str()))
        .filter(Column::State.is_in(PENDING))
}

fn requeueing() -> UpdateMany<Entity> {
    move_to(State::Queued).col_expr(Column::Runner, Expr::value(None::<String>))
}

fn ending(state: State) -> UpdateMany<Entity> {
    move_to(state).col_expr(Column::EndedAt, Expr::value(now()))
}

fn failing(reason: &str) -> UpdateMany<Entity> {
    ending(State::Failed).col_expr(Column::Failure, Expr::value(reason.replace('\0', "")))
}

fn while_running(update: UpdateMany<Entity>, scan: &Model) -> UpdateMany<Entity> {
    update
        .filter(Column::Id.eq(scan.id))
        .filter(Column::State.eq(State::Running.as_str()))
        .filter(Column::Runner.eq(scan.runner.clone()))
}

async fn changed(db: &impl ConnectionTrait, update: UpdateMany<Entity>) -> Result<bool> {
    Ok(update.exec(db).await?.rows_affected > 0)
}
