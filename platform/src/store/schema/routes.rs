//! The migration that keeps each scan's routes.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::blob;

use super::table;

pub(super) struct Routes;

impl MigrationName for Routes {
    fn name(&self) -> &str {
        "0009_routes"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Routes {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let tables = table("route_tables", &["scan_id"], &["scan"], [blob("data")]);
        manager.create_table(tables).await
    }
}
