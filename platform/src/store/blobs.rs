//! Masked file texts, by team and hash.
//!
//! Each has a row. Its text is in that row, so that thousands go in with one commit, together with
//! their scan; or, where the platform has a bucket, in an object that the row names.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use goosy_protocol::{FileEntry, RelPath};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::{Expr, ExprTrait as _, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, QuerySelect,
};

use super::bucket::{self, Objects};
use super::tables::blob::{ActiveModel, Column, Entity, Model};
use super::tables::team;
use super::{BATCH, Lock, Store, Texts, mark, now, seconds};
use crate::error::{Error, Result};

/// The new texts of the latest upload that this process is to scan itself, with their team. They
/// spare reading back what was just written.
#[derive(Clone, Default)]
pub(crate) struct Fresh(Arc<Mutex<(i64, Texts)>>);

impl Fresh {
    pub(crate) fn put(&self, team_id: i64, texts: Texts) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = (team_id, texts);
    }

    pub(crate) fn take(&self, team_id: i64) -> Texts {
        let mut fresh = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match fresh.0 == team_id {
            true => std::mem::take(&mut fresh.1),
            false => Texts::new(),
        }
    }
}

/// Those of `hashes` that the team lacks. The others are safe from pruning for half of `grace`.
pub(crate) async fn lacking(
    db: &impl ConnectionTrait,
    team_id: i64,
    mut hashes: BTreeSet<&str>,
    grace: Duration,
) -> Result<Vec<String>> {
    let held = hold(db, team_id, &hashes, grace).await?;
    hashes.retain(|hash| !held.contains_key(*hash));
    Ok(hashes.into_iter().map(str::to_owned).collect())
}

/// The sizes of those `hashes` that the team has, which are safe from pruning for half of `grace`.
pub(crate) async fn hold(
    db: &impl ConnectionTrait,
    team_id: i64,
    hashes: &BTreeSet<&str>,
    grace: Duration,
) -> Result<HashMap<String, u64>> {
    let held = describe(db, team_id, hashes).await?;
    let stale_before = now() - seconds(grace) / 2;
    let stale = held.iter().filter(|(.., used_at)| *used_at < stale_before);
    let stale = Vec::from_iter(stale.map(|(hash, ..)| hash.clone()));
    for batch in stale.chunks(BATCH) {
        Entity::update_many()
            .col_expr(Column::UsedAt, Expr::value(now()))
            .filter(Column::TeamId.eq(team_id))
            .filter(Column::Hash.is_in(batch))
            .exec(db)
            .await?;
    }
    Ok(sizes(held))
}

/// The hash, size and last use of each, which an index has without any text.
async fn describe(
    db: &impl ConnectionTrait,
    team_id: i64,
    hashes: &BTreeSet<&str>,
) -> Result<Vec<(String, i64, i64)>> {
    let mut held = Vec::new();
    for batch in Vec::from_iter(hashes.iter().copied()).chunks(BATCH) {
        let query = Entity::find()
            .select_only()
            .columns([Column::Hash, Column::Size, Column::UsedAt])
            .filter(Column::TeamId.eq(team_id))
            .filter(Column::Hash.is_in(batch.iter().copied()));
        held.extend(query.into_tuple::<(String, i64, i64)>().all(db).await?);
    }
    Ok(held)
}

fn sizes(held: Vec<(String, i64, i64)>) -> HashMap<String, u64> {
    let held = held.into_iter();
    (held.map(|(hash, size, _)| (hash, size.unsigned_abs()))).collect()
}

/// Adds texts that the team lacks. Those that `objects` has are in the bucket already. `txn` holds
/// the lock on the team's uploads.
pub(crate) async fn insert(
    txn: &DatabaseTransaction,
    team_id: i64,
    texts: &Texts,
    mut objects: Objects,
) -> Result<()> {
    objects.retain(|hash, _| texts.contains_key(hash));
    bucket::adopt(txn, &Vec::from_iter(objects.values().cloned())).await?;
    count(txn, team_id, texts.values().map(|it| it.len() as i64).sum()).await?;
    let used_at = now();
    let mut rows = texts.iter().peekable();
    while rows.peek().is_some() {
        let batch = rows.by_ref().take(BATCH).map(|(hash, text)| {
            let object = objects.remove(hash);
            ActiveModel {
                team_id: Set(team_id),
                hash: Set(hash.clone()),
                used_at: Set(used_at),
                size: Set(text.len() as i64),
                text: Set(if object.is_some() {
                    String::new()
                } else {
                    text.clone()
                }),
                object: Set(object),
            }
        });
        Entity::insert_many(batch)
            .exec_without_returning(txn)
            .await?;
    }
    Ok(())
}

/// Keeps in the database what the platform has worked out itself, under a `key` that is no hash.
pub(crate) async fn keep(store: &Store, team_id: i64, key: String, text: String) -> Result<()> {
    let txn = store.write_under(Lock::Uploads(team_id)).await?;
    let known = Entity::find_by_id((team_id, key.clone())).one(&txn).await?;
    if known.is_none() {
        insert(&txn, team_id, &[(key, text)].into(), Objects::new()).await?;
    }
    Ok(txn.commit().await?)
}

/// The texts of those `files` that the team has at their declared size. Limits count that size, so
/// no file is read or copied under a smaller one.
pub(crate) async fn load_files(
    store: &Store,
    team_id: i64,
    mut files: Vec<&FileEntry>,
) -> Result<BTreeMap<RelPath, String>> {
    let hashes = files.iter().map(|file| file.blake3.as_str()).collect();
    let sizes = sizes(describe(&store.db, team_id, &hashes).await?);
    files.retain(|file| sizes.get(&file.blake3) == Some(&file.size));
    let hashes = BTreeSet::from_iter(files.iter().map(|file| file.blake3.clone()));
    let texts = load(store, team_id, &Vec::from_iter(hashes)).await?;
    let text_of = |file: &FileEntry| Some((file.path.clone(), texts.get(&file.blake3)?.clone()));
    Ok(files.into_iter().filter_map(text_of).collect())
}

/// The texts that the team has, of those asked for.
pub(crate) async fn load(store: &Store, team_id: i64, hashes: &[String]) -> Result<Texts> {
    let mut texts = Texts::with_capacity(hashes.len());
    for batch in hashes.chunks(BATCH) {
        let rows = Entity::find()
            .filter(Column::TeamId.eq(team_id))
            .filter(Column::Hash.is_in(batch))
            .all(&store.db)
            .await?;
        let (outside, inside): (Vec<_>, Vec<_>) =
            rows.into_iter().partition(|row| row.object.is_some());
        texts.extend(inside.into_iter().map(|row| (row.hash, row.text)));
        let named = outside
            .iter()
            .filter_map(|row| Some((row.hash.clone(), row.object.clone()?)));
        let (fetched, mut lost) = (bucket::get(store, named.collect()).await?, outside);
        lost.retain(|row| !fetched.contains_key(&row.hash));
        texts.extend(fetched);
        if !lost.is_empty() {
            // In a task, since the caller may hold the lock that this needs.
            tokio::spawn(forget(store.clone(), team_id, lost));
        }
    }
    Ok(texts)
}

/// Drops blobs whose objects are missing or damaged, so that the next plan asks for them again.
async fn forget(store: Store, team_id: i64, lost: Vec<Model>) {
    tracing::error!(
        object = lost[0].object,
        count = lost.len(),
        "objects are missing or damaged"
    );
    let objects = Vec::from_iter(lost.iter().map(|row| row.object.clone()));
    let hashes = Vec::from_iter(lost.into_iter().map(|row| row.hash));
    let forgetting = async {
        mark::confirm(&store).await?;
        let txn = store.write_under(Lock::Uploads(team_id)).await?;
        remove(&txn, team_id, &hashes, Column::Object.is_in(objects)).await?;
        Ok::<_, crate::error::Error>(txn.commit().await?)
    };
    if let Err(error) = forgetting.await {
        tracing::warn!(%error, "could not forget the lost objects");
    }
}

/// Deletes `hashes`, and all that [`keep`] has kept. `txn` holds the lock on the team's uploads.
pub(crate) async fn remove_with_derived(
    txn: &DatabaseTransaction,
    team_id: i64,
    mut hashes: Vec<String>,
) -> Result<()> {
    let derived = Entity::find()
        .select_only()
        .column(Column::Hash)
        .filter(Column::TeamId.eq(team_id))
        .filter(Column::Hash.like("%:%"));
    hashes.extend(derived.into_tuple::<String>().all(txn).await?);
    remove(txn, team_id, &hashes, Expr::value(true)).await
}

/// Deletes those of `hashes` that meet `condition`. `txn` holds the lock on the team's uploads.
pub(super) async fn remove(
    txn: &DatabaseTransaction,
    team_id: i64,
    hashes: &[String],
    condition: Expr,
) -> Result<()> {
    for batch in hashes.chunks(BATCH) {
        let mut delete = Query::delete();
        delete
            .from_table(Entity)
            .and_where(Column::TeamId.eq(team_id))
            .and_where(Column::Hash.is_in(batch))
            .and_where(condition.clone())
            .returning(Query::returning().columns([Column::Size, Column::Object]));
        let (mut bytes, mut objects) = (0, Vec::new());
        for row in txn.query_all(&delete).await? {
            bytes += row.try_get_by_index::<i64>(0)?;
            objects.extend(row.try_get_by_index::<Option<String>>(1)?);
        }
        bucket::disown(txn, &objects, Duration::ZERO).await?;
        count(txn, team_id, -bytes).await?;
    }
    Ok(())
}

/// Moves the files that rows hold to the bucket, if there is one.
#[cfg(feature = "server")]
pub(super) async fn offload(store: &Store) -> Result<()> {
    const AT_ONCE: u64 = 64;

    for team in team::Entity::find().all(&store.db).await? {
        let mut after = String::new();
        while store.bucket.is_some() {
            let inside = Entity::find()
                .filter(Column::TeamId.eq(team.id))
                .filter(Column::Hash.gt(&after).and(Column::Hash.not_like("%:%")))
                .filter(Column::Object.is_null());
            let inside = sea_orm::QueryOrder::order_by_asc(inside, Column::Hash);
            let rows = inside.limit(AT_ONCE).all(&store.db).await?;
            let Some(last) = rows.last() else { break };
            after.clone_from(&last.hash);
            let texts = Vec::from_iter(rows.iter().map(|row| (&*row.hash, &*row.text)));
            let objects = bucket::put(store, team.id, &texts).await?;
            let txn = store.write_under(Lock::Uploads(team.id)).await?;
            for (hash, object) in objects {
                let moved = Entity::update_many()
                    .col_expr(Column::Text, Expr::value(""))
                    .col_expr(Column::Object, Expr::value(&object))
                    .filter(Column::TeamId.eq(team.id).and(Column::Hash.eq(hash)))
                    .filter(Column::Object.is_null());
                if moved.exec(&txn).await?.rows_affected > 0 {
                    bucket::adopt(&txn, &[object]).await?;
                }
            }
            txn.commit().await?;
        }
    }
    Ok(())
}

async fn count(txn: &DatabaseTransaction, team_id: i64, bytes: i64) -> Result<()> {
    use team::Column::{Id, StoredBytes};
    if bytes != 0 {
        let sum = Expr::col(StoredBytes).add(bytes);
        let update = team::Entity::update_many().col_expr(StoredBytes, sum);
        update.filter(Id.eq(team_id)).exec(txn).await?;
    }
    Ok(())
}

/// The texts of `files`, all of which a scan stored.
pub(crate) async fn load_all(
    store: &Store,
    team_id: i64,
    files: Vec<&FileEntry>,
) -> Result<BTreeMap<RelPath, String>> {
    let count = files.len();
    let code = load_files(store, team_id, files).await?;
    (code.len() == count).then_some(code).ok_or_else(lost)
}

pub(crate) fn lost() -> Error {
    Error::internal("the store lost some files; scan again")
}
