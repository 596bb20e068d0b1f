//! Reading a backup into an empty store: all of it, or nothing.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use sea_orm::sea_query::{Expr, Query};
use sea_orm::{
    ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, EntityTrait, QuerySelect,
    Statement, Value,
};

use super::shape::Shape;
use super::{PAGE, Record, VERSION};
use crate::config::Deployment;
use crate::error::{Error, Result};
use crate::store::tables::{audit_entry, team};
use crate::store::{Location, Store, audit, blobs, mark, queue, schema};

/// A file that was deleted while the backup was made is not in it.
const RECOUNT: &str = "UPDATE teams SET stored_bytes = (SELECT coalesce(sum(size), 0) FROM blobs WHERE team_id = teams.id)";

/// Gives the number of rows. An older backup is read into its own schema, which is then migrated.
pub(crate) async fn restore(data_dir: &Path, location: &Location, path: &Path) -> Result<u64> {
    let refused = |why: &str| Error::invalid(format!("cannot restore {}: {why}", path.display()));
    let file = File::open(path).map_err(|error| refused(&error.to_string()))?;
    let text = BufReader::new(zstd::Decoder::new(file)?);
    // The parser's own message may quote the code that the file holds.
    let records = serde_json::Deserializer::from_reader(text).into_iter();
    let mut records = records.map(Result::ok);
    let Some(Some(Record::GoosyBackup {
        version,
        migrations,
    })) = records.next()
    else {
        return Err(refused(
            "it is damaged, or not what `goosy-platform backup` writes",
        ));
    };
    if version != VERSION || migrations.is_empty() || !schema::names().starts_with(&migrations) {
        return Err(refused(
            "a newer version of goosy wrote it; upgrade this one",
        ));
    }

    let mut is_new = false;
    let prepare = async |db: &DatabaseConnection| {
        is_new = schema::migrate_to(db, migrations.len()).await?;
        Ok(())
    };
    let store = Store::open_with(data_dir, location, Deployment::Served, prepare).await?;
    store.check_bucket().await?;
    let txn = store.write().await?;
    let teams = team::Entity::find().select_only().column(team::Column::Id);
    if !is_new || teams.into_tuple::<i64>().one(&txn).await?.is_some() {
        return Err(refused(
            "this platform is not empty; set GOOSY_DATA_DIR or GOOSY_DATABASE_URL to a new one",
        ));
    }
    // Such as refused sign-ins, whose ids the backup's entries have too.
    audit_entry::Entity::delete_many().exec(&txn).await?;
    let rows = load(&txn, records).await?;
    let rows = rows.ok_or_else(|| refused("it is damaged or cut short; nothing was restored"))?;
    txn.execute_unprepared(RECOUNT).await?;
    queue::restart(&store, &txn).await?;
    txn.commit().await?;
    store.close().await;

    let store = Store::open(data_dir, location, Deployment::Served).await?;
    audit::record(
        &store.writer,
        None,
        "backup.restore",
        format!("{rows} rows"),
    )
    .await?;
    let offloading = async {
        mark::claim(&store).await?;
        blobs::offload(&store).await
    };
    offloading.await.map_err(|error| {
        Error::internal(format!(
            "all is restored, but some files stay in the database: {error}"
        ))
    })?;
    store.close().await;
    Ok(rows)
}

/// Gives the number of rows, if the records are whole.
async fn load(
    txn: &DatabaseTransaction,
    mut records: impl Iterator<Item = Option<Record>>,
) -> Result<Option<u64>> {
    let (mut count, mut next) = (0, records.next().flatten());
    while let Some(Record::Table(shape)) = next {
        let mut page = Vec::new();
        next = records.next().flatten();
        while let Some(Record::Row(row)) = &next {
            page.push(shape.values(row)?);
            count += 1;
            if page.len() as u64 == PAGE {
                insert(txn, &shape, std::mem::take(&mut page)).await?;
            }
            next = records.next().flatten();
        }
        insert(txn, &shape, page).await?;
        continue_ids(txn, &shape).await?;
    }
    // Reading on to the end has zstd check its sum.
    let is_whole = matches!(next, Some(Record::End { rows }) if rows == count);
    Ok((is_whole && records.next().is_none()).then_some(count))
}

async fn insert(txn: &DatabaseTransaction, shape: &Shape, rows: Vec<Vec<Value>>) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut insert = Query::insert();
    insert.into_table(shape.name.clone()).columns(shape.names());
    for row in rows {
        let added = insert.values(row.into_iter().map(Expr::val));
        added.map_err(|error| Error::internal(error.to_string()))?;
    }
    txn.execute(&insert).await?;
    Ok(())
}

async fn continue_ids(txn: &DatabaseTransaction, shape: &Shape) -> Result<()> {
    let Some(last_id) = shape.last_id else {
        return Ok(());
    };
    let backend = txn.get_database_backend();
    let statements: &[&str] = match backend {
        DbBackend::Postgres => &["SELECT setval(pg_get_serial_sequence($1, 'id'), $2)"],
        _ => &[
            "DELETE FROM sqlite_sequence WHERE name = ? AND seq <= ?",
            "INSERT INTO sqlite_sequence (name, seq) SELECT ?1, ?2
                WHERE ?1 NOT IN (SELECT name FROM sqlite_sequence)",
        ],
    };
    for statement in statements {
        let values = [(&shape.name).into(), last_id.into()];
        txn.execute_raw(Statement::from_sql_and_values(backend, *statement, values))
            .await?;
    }
    Ok(())
}
