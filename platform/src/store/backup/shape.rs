//! The tables that a backup holds, and their values as JSON.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use sea_orm::sea_query::ColumnType;
use sea_orm::{ColumnTrait as _, EntityTrait, IdenStatic as _, Iterable as _, QueryResult, Value};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::error::{Error, Result};
use crate::store::tables::*;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Shape {
    pub(super) name: String,
    columns: Vec<(String, Kind)>,
    pub(super) key: Vec<String>,
    /// The last id that was given out. Other rows may still name it after its own is gone.
    pub(super) last_id: Option<i64>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Integer,
    Boolean,
    Text,
    /// In Base64.
    Bytes,
}

/// Each table comes after those that it refers to. Strays, paces and the bucket's mark mean nothing
/// elsewhere.
pub(super) fn all() -> Vec<Shape> {
    macro_rules! shapes {
        ($($table:ident)+) => { vec![$(Shape::of($table::Entity)),+] };
    }
    shapes! {
        team user token device_grant attempt project tally stream baseline scan manifest blob finding
        catalog route_table decision event record osv_answer model_answer charge audit_entry
    }
}

impl Shape {
    fn of<E: EntityTrait>(entity: E) -> Self {
        let column = |column: E::Column| {
            let kind = match column.def().get_column_type() {
                ColumnType::BigInteger => Kind::Integer,
                ColumnType::Boolean => Kind::Boolean,
                ColumnType::String(_) | ColumnType::Text => Kind::Text,
                _ => Kind::Bytes,
            };
            (column.as_str().to_owned(), kind)
        };
        Self {
            name: entity.table_name().to_owned(),
            last_id: None,
            columns: E::Column::iter().map(column).collect(),
            key: E::PrimaryKey::iter()
                .map(|it| it.as_str().to_owned())
                .collect(),
        }
    }

    pub(super) fn is_of(&self, entity: impl EntityTrait) -> bool {
        self.name == entity.table_name()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|(name, _)| name.clone())
    }

    pub(super) fn index(&self, name: &str) -> usize {
        self.columns.iter().take_while(|it| it.0 != name).count()
    }

    pub(super) fn json(&self, row: &QueryResult) -> Result<Vec<Json>> {
        let value = |(index, (_, kind)): (usize, &(String, Kind))| {
            Ok(match kind {
                Kind::Integer => row.try_get_by_index::<Option<i64>>(index)?.into(),
                Kind::Boolean => row.try_get_by_index::<Option<bool>>(index)?.into(),
                Kind::Text => row.try_get_by_index::<Option<String>>(index)?.into(),
                Kind::Bytes => (row.try_get_by_index::<Option<Vec<u8>>>(index)?)
                    .map(|bytes| BASE64_STANDARD.encode(bytes))
                    .into(),
            })
        };
        self.columns.iter().enumerate().map(value).collect()
    }

    pub(crate) fn values(&self, row: &[Json]) -> Result<Vec<Value>> {
        let value = |(json, (_, kind)): (&Json, &(String, Kind))| {
            let decode = |text| BASE64_STANDARD.decode(text).ok();
            let value: Value = match kind {
                Kind::Integer => json.as_i64().into(),
                Kind::Boolean => json.as_bool().into(),
                Kind::Text => json.as_str().map(str::to_owned).into(),
                Kind::Bytes => json.as_str().and_then(decode).into(),
            };
            (json.is_null() || value != value.as_null()).then_some(value)
        };
        let values: Option<_> = row.iter().zip(&self.columns).map(value).collect();
        let damaged = || Error::invalid(format!("a row of {:?} is damaged", self.name));
        values
            .filter(|_| row.len() == self.columns.len())
            .ok_or_else(damaged)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use sea_orm::{ConnectionTrait as _, DbBackend, Statement};

    use crate::config::Deployment;
    use crate::store::{Location, Store};

    #[tokio::test]
    async fn every_column_of_the_schema_is_backed_up() {
        let (folder, location) = (tempfile::tempdir().unwrap(), Location::default());
        let store = Store::open(folder.path(), &location, Deployment::Embedded);
        let columns = "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
            WHERE t.type = 'table' AND t.name NOT IN ('sqlite_sequence', 'seaql_migrations', 'strays', 'paces', 'bucket_marks')";
        let columns = Statement::from_string(DbBackend::Sqlite, columns);
        let rows = store
            .await
            .unwrap()
            .db
            .query_all_raw(columns)
            .await
            .unwrap();
        let stored = rows.iter().map(|row| row.try_get_by_index(0).unwrap());
        let shapes = super::all();
        let copied = shapes
            .iter()
            .flat_map(|shape| shape.names().map(|it| format!("{}.{it}", shape.name)));
        assert_eq!(BTreeSet::<String>::from_iter(stored), copied.collect());
    }
}
