//! Migrations. A released one never changes, and none uses the entities in `tables`.
//!
//! The schema's version also stands for the JSON that rows hold: to change that, add a migration.

mod catalogs;
mod dashboard;
mod fleet;
mod history;
mod keys;
mod paths;
mod routes;
mod seen;

use sea_orm::DatabaseConnection;
use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{
    big_integer, big_integer_null, big_pk_auto, blob, boolean, text, text_null, text_uniq,
};

use crate::error::{Error, Result};

/// Applies the migrations that the database lacks. The caller holds the lock.
pub(super) async fn migrate(db: &DatabaseConnection) -> Result<()> {
    if applied(db).await? < Migrator::migrations().len() {
        Migrator::up(db, None).await?;
    }
    Ok(())
}

/// How many migrations the database has had. It fails if one is of a newer version.
pub(super) async fn applied(db: &DatabaseConnection) -> Result<usize> {
    let known = Migrator::migrations();
    let applied = Migrator::get_migration_models(db).await?;
    let is_known = |version: &str| known.iter().any(|migration| migration.name() == version);
    if let Some(newer) = applied.iter().find(|row| !is_known(&row.version)) {
        return Err(Error::internal(format!(
            "a newer version of goosy has changed its database (migration {}); upgrade this one, which is {}",
            newer.version,
            env!("CARGO_PKG_VERSION"),
        )));
    }
    Ok(applied.len())
}

/// The migrations of this version, in their order.
#[cfg(feature = "server")]
pub(super) fn names() -> Vec<String> {
    let known = Migrator::migrations();
    known.iter().map(|it| it.name().to_owned()).collect()
}

/// Applies the first `count` migrations. False if the database is past them.
#[cfg(feature = "server")]
pub(super) async fn migrate_to(db: &DatabaseConnection, count: usize) -> Result<bool> {
    let applied = Migrator::get_migration_models(db).await?.len();
    if applied < count {
        Migrator::up(db, (count - applied).try_into().ok()).await?;
    }
    Ok(applied <= count)
}

struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        vec![
            Box::new(First),
            Box::new(history::History),
            Box::new(dashboard::Dashboard),
            Box::new(fleet::Fleet),
            Box::new(paths::Paths),
            Box::new(catalogs::Catalogs),
            Box::new(seen::Seen),
            Box::new(keys::Keys),
            Box::new(routes::Routes),
        ]
    }
}

struct First;

impl MigrationName for First {
    fn name(&self) -> &str {
        "0001_first"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for First {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for table in account_tables().into_iter().chain(scan_tables()) {
            manager.create_table(table).await?;
        }
        create_indexes(manager, INDEXES).await
    }
}

/// A table, whether its entries are unique, and columns.
type IndexOn = (&'static str, bool, &'static [&'static str]);

async fn create_indexes(manager: &SchemaManager<'_>, indexes: &[IndexOn]) -> Result<(), DbErr> {
    for (table, unique, columns) in indexes {
        let mut index = Index::create();
        index.name(format!("{table}_by_{}", columns.join("_")));
        index.table(*table);
        for column in *columns {
            index.col(*column);
        }
        if *unique {
            index.unique();
        }
        manager.create_index(index).await?;
    }
    Ok(())
}

const INDEXES: &[IndexOn] = &[
    ("users", true, &["oidc_identity"]),
    ("tokens", false, &["family"]),
    ("tokens", false, &["user_id"]),
    ("projects", true, &["team_id", "name"]),
    (
        "streams",
        true,
        &["project_id", "checkout", "branch", "mode"],
    ),
    ("scans", true, &["team_id", "idempotency_key"]),
    ("scans", false, &["project_id"]),
    ("scans", false, &["stream_id"]),
    ("scans", false, &["state"]),
    // Lets a plan be answered without reading any text.
    ("blobs", false, &["team_id", "hash", "used_at"]),
    ("findings", false, &["finding_id"]),
];

#[rustfmt::skip]
fn account_tables() -> Vec<TableCreateStatement> {
    vec![
        table("teams", &[], &[], [text_uniq("name")]),
        table("users", &[], &["team"], [
            text_uniq("name"), text_null("password_hash"), text_null("oidc_identity"),
            boolean("disabled"), big_integer("created_at"),
        ]),
        table("tokens", &[], &["user"], [
            text_uniq("digest"), text("kind"), text("family"), text("name"), text("scopes"),
            big_integer("created_at"), big_integer("expires_at"), big_integer_null("used_at"),
        ]),
        table("device_grants", &[], &[], [
            text_uniq("device_digest"), text_uniq("user_code_digest"), text("scopes"),
            text("requester"), big_integer_null("approved_by"), boolean("denied"),
            big_integer("poll_interval"), big_integer_null("polled_at"), big_integer("expires_at"),
        ]),
        table("attempts", &["subject"], &[], [
            text("subject"), big_integer("tries"), big_integer("expires_at"),
        ]),
    ]
}

#[rustfmt::skip]
fn scan_tables() -> Vec<TableCreateStatement> {
    vec![
        table("projects", &[], &["team"], [text("name")]),
        table("streams", &[], &["project"], [text("checkout"), text("branch"), text("mode")]),
        table("baselines", &["stream_id"], &["stream"], [big_integer("scan_id"), text("entries")]),
        table("scans", &[], &["team", "user", "project", "stream"], [
            text_uniq("public_id"), text("mode"), boolean("aside"), text("state"),
            boolean("embedded"), text_null("runner"), big_integer("losses"),
            text_null("idempotency_key"), text("request_hash"), big_integer("files_done"),
            big_integer("files_total"), big_integer("created_at"), text_null("failure"),
            text_null("report"),
        ]),
        table("manifests", &["scan_id"], &["scan"], [blob("data")]),
        table("blobs", &["team_id", "hash"], &["team"], [
            text("hash"), big_integer("used_at"), text("text"),
        ]),
        table("findings", &["scan_id", "position"], &["scan", "project"], [
            big_integer("position"), text("finding_id"), text("kind"), text("rule_id"),
            text("severity"), text("change"), text("status"), text("path"),
            text_null("blob_hash"), text("body"),
        ]),
        table("osv_answers", &["team_id", "server", "key"], &["team"], [
            text("server"), text("key"), big_integer("expires_at"), text("value"),
        ]),
        table("decisions", &["project_id", "finding_id"], &["project"], [
            text("finding_id"), text("status"), text("reason"), big_integer_null("user_id"),
            big_integer("decided_at"),
        ]),
    ]
}

/// A table with a growing `id`, unless it has a `key`. For each owner `x`, a row has an `x_id`
/// and is deleted with that row of `xs`.
fn table(
    name: &'static str,
    key: &[&'static str],
    owners: &[&str],
    columns: impl IntoIterator<Item = ColumnDef>,
) -> TableCreateStatement {
    let mut table = Table::create();
    table.table(name);
    if key.is_empty() {
        table.col(big_pk_auto("id"));
    } else {
        let mut index = Index::create();
        for column in key {
            index.col(*column);
        }
        table.primary_key(&mut index);
    }
    for owner in owners {
        table.col(big_integer(format!("{owner}_id"))).foreign_key(
            ForeignKey::create()
                .from(name, format!("{owner}_id"))
                .to(format!("{owner}s"), "id")
                .on_delete(ForeignKeyAction::Cascade),
        );
    }
    for column in columns {
        table.col(column);
    }
    table
}
