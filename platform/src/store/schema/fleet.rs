//! The migration that adds objects in a bucket, teams' limits and the audit log.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, text, text_null};

use super::{IndexOn, create_indexes, table};

pub(super) struct Fleet;

impl MigrationName for Fleet {
    fn name(&self) -> &str {
        "0004_fleet"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Fleet {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for table in tables() {
            manager.create_table(table).await?;
        }
        for (table, column) in [
            ("blobs", text_null("object")),
            ("blobs", big_integer("size").default(0).take()),
            ("teams", big_integer("stored_bytes").default(0).take()),
            ("charges", text_null("request")),
        ] {
            let mut addition = Table::alter();
            addition.table(table).add_column(column);
            manager.alter_table(addition).await?;
        }
        manager.get_connection().execute_unprepared(FILL).await?;
        create_indexes(manager, INDEXES).await
    }
}

/// The index lets a page of findings be filtered and counted without reading any other's text.
const FILL: &str = r#"
    UPDATE blobs SET size = octet_length("text");
    UPDATE teams SET stored_bytes = (SELECT coalesce(sum(size), 0) FROM blobs WHERE team_id = teams.id);
    CREATE INDEX findings_by_filters
        ON findings (scan_id, "position", severity, status, kind, change, verdict, rule_id)"#;

const INDEXES: &[IndexOn] = &[
    ("audit_entries", false, &["created_at"]),
    ("charges", false, &["team_id", "request"]),
];

#[rustfmt::skip]
fn tables() -> Vec<TableCreateStatement> {
    vec![
        table("strays", &["object"], &[], [text("object"), big_integer("due_at")]),
        table("paces", &["subject"], &[], [text("subject"), big_integer("whole_at")]),
        table("audit_entries", &[], &[], [
            big_integer("created_at"), text_null("team"), text_null("user_name"), text("action"),
            text("detail"), text_null("request_id"),
        ]),
    ]
}
