//! What the OSV API has told a team. Teams share none of it, since a quick answer would tell one
//! team which packages another uses.

use std::collections::HashMap;

use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::tables::osv_answer::{ActiveModel, Column, Entity};
use super::{BATCH, Store, now};
use crate::error::Result;

pub(crate) struct Cache<'a> {
    store: &'a Store,
    team_id: i64,
    /// Tells one server's answers from another's.
    server: String,
    /// For how many seconds a value is kept.
    kept: i64,
}

impl<'a> Cache<'a> {
    pub(crate) fn new(store: &'a Store, team_id: i64, address: &str, kept: i64) -> Self {
        let server = blake3::hash(address.as_bytes()).to_hex()[..16].to_owned();
        Self {
            store,
            team_id,
            server,
            kept,
        }
    }

    /// Each value that there is, with when it was saved.
    pub(crate) async fn load<T: DeserializeOwned>(
        &self,
        keys: &[String],
    ) -> Result<HashMap<String, (i64, T)>> {
        let mut values = HashMap::new();
        for batch in keys.chunks(BATCH) {
            let query = Entity::find()
                .filter(Column::TeamId.eq(self.team_id))
                .filter(Column::Server.eq(&self.server))
                .filter(Column::Key.is_in(batch))
                .filter(Column::ExpiresAt.gt(now()));
            for row in query.all(&self.store.db).await? {
                values.insert(
                    row.key,
                    (
                        row.expires_at - self.kept,
                        serde_json::from_str(&row.value)?,
                    ),
                );
            }
        }
        Ok(values)
    }

    pub(crate) async fn save<T: Serialize>(
        &self,
        values: impl IntoIterator<Item = (String, T)>,
    ) -> Result<()> {
        let mut rows = Vec::new();
        for (key, value) in values {
            rows.push(ActiveModel {
                team_id: Set(self.team_id),
                server: Set(self.server.clone()),
                key: Set(key),
                value: Set(serde_json::to_string(&value)?),
                expires_at: Set(now() + self.kept),
            });
        }
        for batch in rows.chunks(BATCH) {
            let mut replace = OnConflict::columns([Column::TeamId, Column::Server, Column::Key]);
            replace.update_columns([Column::Value, Column::ExpiresAt]);
            let insert = Entity::insert_many(batch.to_vec()).on_conflict(replace);
            insert.exec_without_returning(&self.store.writer).await?;
        }
        Ok(())
    }
}
