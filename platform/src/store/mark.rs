//! The tie between a database and its bucket: an empty object with a random name.
//!
//! In a wrong bucket every file looks lost, and to forget a lost file is to have it deleted from
//! the right one.

use sea_orm::ActiveValue::Set;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::Store;
use super::bucket::Bucket;
use super::tables::{blob, bucket_mark};
use crate::credential::random_hex;
use crate::error::{Error, Result};

/// How many files are sought in a bucket that has no mark.
const SAMPLE: u64 = 16;

/// Fails unless the bucket is this database's. The first one becomes so, as does one with its files.
pub(crate) async fn claim(store: &Store) -> Result<()> {
    let Some(bucket) = store.bucket.as_deref() else {
        return Ok(());
    };
    let name = match bucket_mark::Entity::find().one(&store.db).await? {
        Some(mark) => mark.object,
        None => choose(store, bucket).await?,
    };
    if bucket.get(name.clone()).await?.is_some() {
        return Ok(());
    }
    match has_files(store, bucket).await? {
        true => bucket.put(name, Vec::new()).await,
        false => Err(foreign(Some(&name))),
    }
}

/// Fails unless the bucket is this database's, and changes nothing.
pub(super) async fn confirm(store: &Store) -> Result<()> {
    let Some(bucket) = store.bucket.as_deref() else {
        return Ok(());
    };
    let mark = bucket_mark::Entity::find().one(&store.db).await?;
    let is_own = match &mark {
        Some(mark) => bucket.get(mark.object.clone()).await?.is_some(),
        None => has_files(store, bucket).await?,
    };
    (is_own.then_some(())).ok_or_else(|| foreign(mark.as_ref().map(|it| &*it.object)))
}

/// Names the mark, and writes it if no other bucket has been used. Of several processes that start
/// at once, one does.
async fn choose(store: &Store, bucket: &dyn Bucket) -> Result<String> {
    let txn = store.write().await?;
    if let Some(mark) = bucket_mark::Entity::find().one(&txn).await? {
        return Ok(mark.object);
    }
    let name = format!("{}v1/mark-{}", bucket.prefix(), random_hex::<8>());
    if sample(store).await?.is_empty() {
        bucket.put(name.clone(), Vec::new()).await?;
    }
    let row = bucket_mark::ActiveModel {
        object: Set(name.clone()),
    };
    let insert = bucket_mark::Entity::insert(row);
    insert.exec_without_returning(&txn).await?;
    txn.commit().await?;
    Ok(name)
}

async fn has_files(store: &Store, bucket: &dyn Bucket) -> Result<bool> {
    for name in sample(store).await? {
        if bucket.get(name).await?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

async fn sample(store: &Store) -> Result<Vec<String>> {
    let objects = blob::Entity::find()
        .select_only()
        .column(blob::Column::Object)
        .filter(blob::Column::Object.is_not_null())
        .limit(SAMPLE);
    Ok(objects.into_tuple().all(&store.db).await?)
}

fn foreign(mark: Option<&str>) -> Error {
    let remedy = mark.map(|name| {
        format!("; if that one is lost for good, put an empty object named {name} in this one")
    });
    Error::invalid(format!(
        "the bucket of GOOSY_BLOB_URL is not this database's; name the one that it has used{}",
        remedy.unwrap_or_default()
    ))
}
