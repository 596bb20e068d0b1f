//! The migration that adds projects' labels, and their counts of open findings over time.

use sea_orm_migration::prelude::*;
use sea_orm_migration::schema::{big_integer, boolean, text, text_null};

use super::{create_indexes, table};

pub(super) struct Dashboard;

impl MigrationName for Dashboard {
    fn name(&self) -> &str {
        "0003_dashboard"
    }
}

#[async_trait::async_trait]
impl MigrationTrait for Dashboard {
    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }

    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        #[rustfmt::skip]
        let tallies = table("tallies", &[], &["project"], [
            text("branch"), boolean("default_branch"), big_integer("scan_id"), text("kinds"),
            text("counts"), boolean("has_gaps"), big_integer("scanned_at"), big_integer("created_at"),
        ]);
        manager.create_table(tallies).await?;
        let mut label = Table::alter();
        label.table("projects").add_column(text_null("label"));
        manager.alter_table(label).await?;
        create_indexes(manager, &[("tallies", false, &["project_id", "branch"])]).await
    }
}
