//! A copy of the whole store in one file, which either database can take.
//!
//! The file is lines of JSON in zstd: a header, each table's shape and rows, and a count that says
//! that nothing was cut off. Files' texts are in their rows, wherever they were kept.

pub(crate) mod restore;
mod shape;

use std::io::{BufWriter, Write};
use std::path::Path;

use sea_orm::sea_query::{Expr, Order, Query};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, EntityTrait,
    IsolationLevel, Statement, TransactionTrait,
};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub(crate) use self::restore::restore;
use self::shape::Shape;
use super::tables::{blob, team};
use super::{Location, Store, audit, bucket, mark, schema};
use crate::config::Deployment;
use crate::error::{Error, Result};

const VERSION: u32 = 1;
/// Rows that are in memory at once. One may hold a whole file.
const PAGE: u64 = 200;

/// One line.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Record {
    GoosyBackup {
        version: u32,
        #[serde(default)]
        migrations: Vec<String>,
    },
    Table(Shape),
    Row(Vec<Json>),
    End {
        rows: u64,
    },
}

/// What a backup holds.
pub(crate) struct Written {
    pub(crate) rows: u64,
    /// Files that the bucket has lost, and that it therefore lacks.
    pub(crate) lost: usize,
}

/// Copies the store as it is at one moment. `path` changes only once the copy is whole, and only its
/// owner can read it. Nothing is migrated: older servers may be running, and a backup is what one
/// makes before an upgrade.
pub(crate) async fn write(data_dir: &Path, location: &Location, path: &Path) -> Result<Written> {
    let unwritable =
        |error: std::io::Error| Error::invalid(format!("cannot write {}: {error}", path.display()));
    let mut applied = 0;
    let inspect = async |db: &DatabaseConnection| {
        applied = schema::applied(db).await?;
        Ok(())
    };
    let store = &Store::open_with(data_dir, location, Deployment::Served, inspect).await?;
    if (1..schema::names().len()).contains(&applied) {
        return Err(Error::invalid(
            "the database is of an older version of goosy; back it up with that version, whose backups this one restores",
        ));
    }
    if applied == 0 || team::Entity::find().one(&store.db).await?.is_none() {
        return Err(Error::invalid(
            "this platform has no team, and nothing to back up; check GOOSY_DATA_DIR and GOOSY_DATABASE_URL",
        ));
    }
    let absolute = std::path::absolute(path).map_err(unwritable)?;
    let file = tempfile::NamedTempFile::new_in(absolute.parent().unwrap_or(&absolute));
    let mut encoder = zstd::Encoder::new(file.map_err(unwritable)?, 3)?;
    encoder.include_checksum(true)?;
    let mut out = BufWriter::new(encoder);
    let mut emit = |record: &Record| {
        let written = serde_json::to_writer(&mut out, record).map_err(std::io::Error::from);
        written
            .and_then(|()| out.write_all(b"\n"))
            .map_err(unwritable)
    };

    // A transaction of SQLite's that only reads sees one moment already.
    let isolation = store.is_shared().then_some(IsolationLevel::RepeatableRead);
    let snapshot = store.db.begin_with_config(isolation, None).await?;
    emit(&Record::GoosyBackup {
        version: VERSION,
        migrations: schema::names(),
    })?;
    let (mut rows, mut lost) = (0, 0);
    for mut shape in shape::all() {
        shape.last_id = last_id(&snapshot, &shape).await?;
        emit(&Record::Table(shape.clone()))?;
        let mut page = read(&snapshot, &shape, None).await?;
        while let Some(last) = page.last().cloned() {
            if shape.is_of(blob::Entity) {
                lost += inline(store, &shape, &mut page).await?;
            }
            rows += page.len() as u64;
            page.into_iter()
                .try_for_each(|row| emit(&Record::Row(row)))?;
            page = read(&snapshot, &shape, Some(&last)).await?;
        }
    }
    emit(&Record::End { rows })?;
    snapshot.rollback().await?;

    let finish = || {
        let file = out.into_inner().map_err(|it| it.into_error())?.finish()?;
        file.as_file().sync_all()?;
        file.persist(path).map_err(|it| it.error)
    };
    finish().map_err(unwritable)?;
    // A backup is most needed when the store can no longer be written.
    let detail = format!("{rows} rows");
    if let Err(error) = audit::record(&store.writer, None, "backup.write", detail).await {
        tracing::warn!(%error, "could not note the backup in the audit log");
    }
    Ok(Written { rows, lost })
}

async fn last_id(snapshot: &DatabaseTransaction, shape: &Shape) -> Result<Option<i64>> {
    let backend = snapshot.get_database_backend();
    let query = match backend {
        _ if shape.key != ["id"] => return Ok(None),
        DbBackend::Postgres => {
            "SELECT pg_sequence_last_value(pg_get_serial_sequence($1, 'id')::regclass)"
        }
        _ => "SELECT max(seq) FROM sqlite_sequence WHERE name = ?",
    };
    let query = Statement::from_sql_and_values(backend, query, [(&shape.name).into()]);
    let row = snapshot.query_one_raw(query).await?;
    Ok(row
        .map(|row| row.try_get_by_index(0))
        .transpose()?
        .flatten())
}

/// The rows that follow `after`, in the order of their keys.
async fn read(
    snapshot: &DatabaseTransaction,
    shape: &Shape,
    after: Option<&[Json]>,
) -> Result<Vec<Vec<Json>>> {
    let mut query = Query::select();
    query
        .from(shape.name.clone())
        .columns(shape.names())
        .limit(PAGE);
    query.order_by_columns(shape.key.iter().map(|name| (name.clone(), Order::Asc)));
    if let Some(row) = after {
        let values = shape.values(row)?;
        let key = shape.key.iter().map(|name| Expr::col(name.clone()));
        let last = shape
            .key
            .iter()
            .map(|name| values[shape.index(name)].clone());
        let (key, last) = (Expr::tuple(key), Expr::tuple(last.map(Expr::val)));
        query.and_where(sea_orm::ExprTrait::gt(key, last));
    }
    let rows = snapshot.query_all(&query).await?;
    rows.iter().map(|row| shape.json(row)).collect()
}

/// Puts into blobs' rows the texts that the bucket holds, and drops the rows of those that it does
/// not. Gives how many of these are lost, rather than deleted since the snapshot was taken.
async fn inline(store: &Store, shape: &Shape, page: &mut Vec<Vec<Json>>) -> Result<usize> {
    let [team, hash, text, object] =
        ["team_id", "hash", "text", "object"].map(|it| shape.index(it));
    let key = |row: &[Json]| row[hash].as_str().unwrap_or_default().to_owned();
    let mut lost = 0;
    for rows in page.chunk_by_mut(|a, b| a[team] == b[team]) {
        let named = |row: &Vec<Json>| Some((key(row), row[object].as_str()?.to_owned()));
        let mut texts = bucket::get(store, rows.iter().filter_map(named).collect()).await?;
        for row in rows.iter_mut().filter(|row| !row[object].is_null()) {
            if let Some(found) = texts.remove(&key(row)) {
                (row[text], row[object]) = (found.into(), Json::Null);
                continue;
            }
            let id = (row[team].as_i64().unwrap_or_default(), key(row));
            let current = blob::Entity::find_by_id(id).one(&store.db).await?;
            lost +=
                usize::from(current.is_some_and(|it| it.object.as_deref() == row[object].as_str()));
        }
    }
    if lost > 0 {
        mark::confirm(store).await?;
    }
    page.retain(|row| row[object].is_null());
    Ok(lost)
}
