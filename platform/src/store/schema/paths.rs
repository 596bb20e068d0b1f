//! The migration that lets SQLite filter findings by path from an index alone. PostgreSQL's index
//! would refuse the longest paths.

use sea_orm::DbBackend;
use sea_orm_migration::prelude::*;

pub(super) struct Paths;

impl MigrationName for Paths {
    fn name(&self) -> &str {
        "0005_paths"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Paths {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        if manager.get_database_backend() == DbBackend::Sqlite {
            manager.get_connection().execute_unprepared(WIDEN).await?;
        }
        Ok(())
    }
}

const WIDEN: &str = "
    DROP INDEX findings_by_filters;
    CREATE INDEX findings_by_filters
        ON findings (scan_id, position, severity, status, kind, change, verdict, rule_id, path)";
