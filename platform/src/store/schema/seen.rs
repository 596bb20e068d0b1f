//! The migration that lets a decision record what its author saw.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::text_null;

pub(super) struct Seen;

impl MigrationName for Seen {
    fn name(&self) -> &str {
        "0007_seen"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Seen {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let mut addition = Table::alter();
        addition.table("decisions").add_column(text_null("seen"));
        manager.alter_table(addition).await
    }
}
