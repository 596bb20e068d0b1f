//! Files in an object store, which has no transactions.
//!
//! An object is written once, under a new name. From before it is written until it is deleted,
//! either a blob's row names it or a row of `strays` does. So no crash leaves code behind, and
//! nothing is ever deleted that this database did not put there. `mark` says which bucket that is.

use std::collections::HashMap;
use std::fmt::Debug;
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt as _, TryFutureExt as _, TryStreamExt as _, stream};
use sea_orm::ActiveValue::Set;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect};

use super::tables::stray::{ActiveModel, Column, Entity};
use super::{BATCH, Store, Texts, now, seconds};
use crate::credential::random_hex;
use crate::error::{Error, Result};

/// Requests at once, for one upload or one read.
const CONCURRENCY: usize = 32;
/// No upload takes as long.
const UPLOAD_GRACE: Duration = Duration::from_secs(6 * 3600);

/// The names of objects, by the hash of their text.
pub(crate) type Objects = HashMap<String, String>;

pub(crate) trait Bucket: Debug + Send + Sync {
    /// What the names of new objects start with.
    fn prefix(&self) -> &str;
    fn put(&self, name: String, data: Vec<u8>) -> BoxFuture<'_, Result<()>>;
    fn get(&self, name: String) -> BoxFuture<'_, Result<Option<Vec<u8>>>>;
    fn delete(&self, names: Vec<String>) -> BoxFuture<'_, Result<()>>;
}

/// Writes texts to the bucket, if there is one. They are strays until they are [`adopt`]ed.
pub(crate) async fn put(store: &Store, team_id: i64, texts: &[(&str, &str)]) -> Result<Objects> {
    let Some(bucket) = &store.bucket else {
        return Ok(Objects::new());
    };
    let (prefix, upload) = (bucket.prefix(), random_hex::<8>());
    let name = |hash: &str| format!("{prefix}v1/{team_id}/{upload}/{hash}");
    let objects = Objects::from_iter(texts.iter().map(|it| (it.0.to_owned(), name(it.0))));
    let names = Vec::from_iter(objects.values().cloned());
    disown(&store.writer, &names, UPLOAD_GRACE).await?;
    let puts = stream::iter(0..texts.len());
    let puts = puts.map(|index| bucket.put(name(texts[index].0), texts[index].1.into()));
    (puts.buffer_unordered(CONCURRENCY).try_collect::<()>()).await?;
    Ok(objects)
}

/// The texts of those `objects` that exist and still have their hash.
pub(super) async fn get(store: &Store, objects: Objects) -> Result<Texts> {
    if objects.is_empty() {
        return Ok(Texts::new());
    }
    let bucket = store.bucket.as_ref().ok_or_else(|| {
        Error::internal(
            "some files are in an object store; set GOOSY_BLOB_URL for every process of the platform",
        )
    })?;
    let gets = stream::iter(objects).map(|(hash, name)| bucket.get(name).map_ok(|it| (hash, it)));
    let (mut gets, mut texts) = (gets.buffer_unordered(CONCURRENCY), Texts::new());
    while let Some((hash, data)) = gets.try_next().await? {
        let data = data.filter(|data| *blake3::hash(data).to_hex() == hash);
        texts.extend(data.and_then(|data| Some((hash, String::from_utf8(data).ok()?))));
    }
    Ok(texts)
}

/// For the transaction in which rows come to name these objects.
pub(super) async fn adopt(db: &impl ConnectionTrait, names: &[String]) -> Result<()> {
    for batch in names.chunks(BATCH) {
        let adopted = Entity::delete_many().filter(Column::Object.is_in(batch));
        adopted.exec(db).await?;
    }
    Ok(())
}

/// Has these objects deleted, `after` some time.
pub(super) async fn disown(
    db: &impl ConnectionTrait,
    names: &[String],
    after: Duration,
) -> Result<()> {
    for batch in names.chunks(BATCH) {
        let rows = batch.iter().map(|name| ActiveModel {
            object: Set(name.clone()),
            due_at: Set(now() + seconds(after)),
        });
        Entity::insert_many(rows).exec_without_returning(db).await?;
    }
    Ok(())
}

/// Deletes the strays whose time has come.
pub(crate) async fn sweep(store: &Store) -> Result<()> {
    let Some(bucket) = &store.bucket else {
        return Ok(());
    };
    loop {
        let due = Entity::find().filter(Column::DueAt.lte(now()));
        let due = due.limit(BATCH as u64).all(&store.db).await?;
        let names = Vec::from_iter(due.into_iter().map(|row| row.object));
        if names.is_empty() {
            return Ok(());
        }
        bucket.delete(names.clone()).await?;
        adopt(&store.writer, &names).await?;
    }
}

impl Store {
    /// Fails unless an object can be written, read and deleted, so that no scan is the first to try.
    pub(crate) async fn check_bucket(&self) -> Result<()> {
        let Some(bucket) = &self.bucket else {
            return Ok(());
        };
        let name = format!("{}v1/probe-{}", bucket.prefix(), random_hex::<8>());
        let probe = async {
            bucket.put(name.clone(), b"goosy".into()).await?;
            bucket.get(name.clone()).await?;
            bucket.delete(vec![name]).await
        };
        let unusable = |why| format!("cannot use the bucket of GOOSY_BLOB_URL: {why}");
        probe.await.map_err(|why| Error::invalid(unusable(why)))
    }
}
