//! The migration that marks the scans whose files hold a key that the engine reported.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::boolean;

pub(super) struct Keys;

impl MigrationName for Keys {
    fn name(&self) -> &str {
        "0008_keys"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Keys {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let mut addition = Table::alter();
        (addition.table("scans")).add_column(boolean("has_clear_keys").default(false).take());
        manager.alter_table(addition).await?;
        manager.get_connection().execute_unprepared(MARK).await?;
        Ok(())
    }
}

const MARK: &str = "UPDATE scans SET has_clear_keys = true
    WHERE id IN (SELECT scan_id FROM findings WHERE rule_id = 'hardcoded-key')";
