//! The migration that puts catalogs in place of the index for filters, notes when a scan ended and
//! what it stores, and adds the mark of the bucket.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, blob, text};

use super::{IndexOn, create_indexes, table};

pub(super) struct Catalogs;

impl MigrationName for Catalogs {
    fn name(&self) -> &str {
        "0006_catalogs"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Catalogs {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        for table in [
            table("catalogs", &["scan_id"], &["scan"], [blob("data")]),
            table("bucket_marks", &["object"], &[], [text("object")]),
        ] {
            manager.create_table(table).await?;
        }
        for (table, column) in [
            ("scans", "ended_at"),
            ("scans", "stored_bytes"),
            ("teams", "scan_bytes"),
        ] {
            let mut addition = Table::alter();
            (addition.table(table)).add_column(big_integer(column).default(0).take());
            manager.alter_table(addition).await?;
        }
        manager.get_connection().execute_unprepared(CHANGE).await?;
        create_indexes(manager, INDEXES).await
    }
}

const INDEXES: &[IndexOn] = &[
    // With both columns, no planner looks for one finding among all of its scan's.
    ("findings", false, &["finding_id", "scan_id"]),
    // Lets a manifest's sizes be checked without reading any text.
    ("blobs", false, &["team_id", "hash", "used_at", "size"]),
];

const CHANGE: &str = "
    DROP INDEX blobs_by_team_id_hash_used_at;
    DROP INDEX findings_by_filters;
    DROP INDEX findings_by_finding_id;
    ALTER TABLE findings DROP COLUMN blob_hash;
    UPDATE scans SET stored_bytes = coalesce(octet_length(report), 0)
        + (SELECT coalesce(sum(octet_length(data)), 0) FROM manifests WHERE scan_id = scans.id)
        + (SELECT coalesce(sum(octet_length(body)), 0) FROM findings WHERE scan_id = scans.id)
        WHERE NOT embedded;
    UPDATE teams SET scan_bytes =
        (SELECT coalesce(sum(scans.stored_bytes), 0) FROM scans WHERE team_id = teams.id)";
