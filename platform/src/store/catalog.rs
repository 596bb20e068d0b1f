//! All that a scan's findings are filtered, counted and ordered by, in one small value.
//!
//! A database takes tens of milliseconds to count the matches among 100,000 rows, even from an
//! index, and each index slows every scan. So that is done in memory. A large scan's catalog is
//! stored; that of any other is made from its rows when it is needed.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::ops::Range;

use goosy_protocol::{Change, Finding, Kind, Severity, Status, Verdict};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::{OnConflict, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseTransaction, EntityTrait, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, UpdateMany,
};
use serde::{Deserialize, Serialize};

use super::BATCH;
use super::tables::catalog::{ActiveModel, Column, Entity};
use super::tables::finding;
use crate::error::Result;

/// The rows of fewer findings are read about as fast as a catalog.
const STORED_FROM: usize = 500;

#[derive(Serialize, Deserialize)]
pub(crate) struct Catalog {
    classes: Coded<Class>,
    paths: Coded<String>,
    /// Each finding's line and symbol. Only a search reads them, and an older catalog has none.
    #[serde(default)]
    spots: Vec<(u32, Option<String>)>,
}

/// What many findings have in common.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Class {
    pub(crate) kind: Kind,
    pub(crate) rule_id: String,
    pub(crate) severity: Severity,
    pub(crate) change: Change,
    pub(crate) status: Status,
    pub(crate) verdict: Option<Verdict>,
    /// What a search finds it by: its title and CWEs, and a dependency's package and advisory.
    pub(crate) names: Vec<String>,
}

/// A value for each position. Those that repeat are held once.
#[derive(Serialize, Deserialize)]
struct Coded<T> {
    values: Vec<T>,
    codes: Vec<u32>,
}

impl Catalog {
    pub(crate) async fn load(db: &impl ConnectionTrait, scan_id: i64) -> Result<Self> {
        match Self::stored(db, scan_id).await? {
            Some(catalog) => Ok(catalog),
            None => Self::of_rows(db, scan_id).await,
        }
    }

    /// With the names and spots, for which a scan without a stored catalog is read whole.
    pub(crate) async fn load_for_search(db: &impl ConnectionTrait, scan_id: i64) -> Result<Self> {
        if let Some(catalog) = Self::stored(db, scan_id).await? {
            return Ok(catalog);
        }
        let rows = finding::Entity::find()
            .filter(finding::Column::ScanId.eq(scan_id))
            .order_by_asc(finding::Column::Position);
        let rows = rows.all(db).await?;
        let findings = rows.iter().map(finding::Model::view);
        Ok(Self::of(&findings.collect::<Result<Vec<_>>>()?))
    }

    pub(crate) fn of(findings: &[Finding]) -> Self {
        Self {
            classes: Coded::of(findings.iter().map(|finding| Class {
                kind: finding.kind,
                rule_id: finding.rule_id.clone(),
                severity: finding.severity,
                change: finding.change,
                status: finding.status,
                verdict: finding.triage.as_ref().map(|it| it.verdict),
                names: names(finding),
            })),
            paths: Coded::of(findings.iter().map(|finding| finding.path.to_string())),
            spots: Vec::from_iter(findings.iter().map(|it| (it.line, it.symbol.clone()))),
        }
    }

    pub(crate) fn line(&self, position: usize) -> Option<u32> {
        Some(self.spots.get(position)?.0)
    }

    pub(crate) fn symbol(&self, position: usize) -> Option<&str> {
        self.spots.get(position)?.1.as_deref()
    }

    pub(crate) fn positions(&self) -> Range<usize> {
        0..self.classes.codes.len()
    }

    pub(crate) fn class(&self, position: usize) -> &Class {
        &self.classes.values[self.classes.codes[position] as usize]
    }

    /// Says of a position whether its class passes `test`.
    pub(crate) fn by_class(&self, test: impl Fn(&Class) -> bool) -> impl Fn(usize) -> bool {
        self.classes.passing(test)
    }

    /// Says of a position whether its path passes `test`.
    pub(crate) fn by_path(&self, test: impl Fn(&str) -> bool) -> impl Fn(usize) -> bool {
        self.paths.passing(move |path| test(path))
    }

    async fn stored(db: &impl ConnectionTrait, scan_id: i64) -> Result<Option<Self>> {
        let Some(row) = Entity::find_by_id(scan_id).one(db).await? else {
            return Ok(None);
        };
        super::unpack(&row.data).map(Some)
    }

    async fn of_rows(db: &impl ConnectionTrait, scan_id: i64) -> Result<Self> {
        use finding::Column as Of;
        type Text = Option<String>;
        let rows = finding::Entity::find()
            .select_only()
            .columns([Of::Path, Of::Kind, Of::RuleId, Of::Severity, Of::Change])
            .columns([Of::Status, Of::Verdict])
            .filter(Of::ScanId.eq(scan_id))
            .order_by_asc(Of::Position)
            .into_tuple::<(String, String, String, String, String, String, Text)>();
        let (mut classes, mut paths) = (Vec::new(), Vec::new());
        for (path, kind, rule_id, severity, change, status, verdict) in rows.all(db).await? {
            paths.push(path);
            classes.push(Class {
                kind: kind.parse()?,
                rule_id,
                severity: severity.parse()?,
                change: change.parse()?,
                status: status.parse()?,
                verdict: verdict.map(|it| it.parse()).transpose()?,
                names: Vec::new(),
            });
        }
        Ok(Self {
            classes: Coded::of(classes),
            paths: Coded::of(paths),
            spots: Vec::new(),
        })
    }

    async fn save(&self, txn: &DatabaseTransaction, scan_id: i64) -> Result<()> {
        let row = ActiveModel {
            scan_id: Set(scan_id),
            data: Set(super::pack(self)?),
        };
        let mut replace = OnConflict::column(Column::ScanId);
        replace.update_column(Column::Data);
        let insert = Entity::insert(row).on_conflict(replace);
        insert.exec_without_returning(txn).await?;
        Ok(())
    }
}

/// For the transaction that stores a scan's `findings`, or puts them in a new order.
pub(crate) async fn keep(
    txn: &DatabaseTransaction,
    scan_id: i64,
    findings: &[Finding],
) -> Result<()> {
    if findings.len() < STORED_FROM {
        return Ok(());
    }
    Catalog::of(findings).save(txn, scan_id).await
}

/// The one way to change the status or verdict of stored findings, since catalogs must follow.
/// Gives the scans that `updates` changed. `txn` holds the lock on their project.
pub(crate) async fn revise(
    txn: &DatabaseTransaction,
    updates: Vec<UpdateMany<finding::Entity>>,
) -> Result<Vec<i64>> {
    use finding::Column as Of;
    let mut changes = BTreeMap::<i64, Vec<(u32, Status, Option<Verdict>)>>::new();
    for update in updates {
        let mut update = update.into_query();
        let columns = [Of::ScanId, Of::Position, Of::Status, Of::Verdict];
        update.returning(Query::returning().columns(columns));
        for row in txn.query_all(&update).await? {
            let (scan_id, position, status, verdict): (i64, i64, String, Option<String>) =
                row.try_get_many_by_index()?;
            let verdict = verdict.map(|it| it.parse()).transpose()?;
            let change = (position as u32, status.parse()?, verdict);
            changes.entry(scan_id).or_default().push(change);
        }
    }
    let scan_ids = Vec::from_iter(changes.keys().copied());
    for batch in scan_ids.chunks(BATCH) {
        let large = Entity::find().select_only().column(Column::ScanId);
        let large = large.filter(Column::ScanId.is_in(batch.iter().copied()));
        for scan_id in large.into_tuple::<i64>().all(txn).await? {
            // Retention takes no lock, and may just have removed the scan.
            let Some(mut catalog) = Catalog::stored(txn, scan_id).await? else {
                continue;
            };
            let revised = changes[&scan_id].iter().map(|&(at, status, verdict)| {
                let mut class = catalog.class(at as usize).clone();
                (class.status, class.verdict) = (status, verdict);
                (at as usize, class)
            });
            let revised = Vec::from_iter(revised);
            catalog.classes.replace(revised);
            catalog.save(txn, scan_id).await?;
        }
    }
    Ok(scan_ids)
}

fn names(finding: &Finding) -> Vec<String> {
    let names = finding.dependency.iter();
    let names = names.flat_map(|it| it.aliases.iter().chain([&it.advisory_id, &it.package]));
    let cwes = finding.cwe.iter().map(|cwe| format!("CWE-{cwe}"));
    names.chain([&finding.title]).cloned().chain(cwes).collect()
}

impl<T: Clone + Eq + Hash> Coded<T> {
    fn of(all: impl IntoIterator<Item = T>) -> Self {
        let (mut values, mut known) = (Vec::new(), HashMap::new());
        let codes = all.into_iter();
        let codes = codes.map(|value| Self::code(value, &mut values, &mut known));
        Self {
            codes: codes.collect(),
            values,
        }
    }

    fn replace(&mut self, changes: Vec<(usize, T)>) {
        let mut known = self.values.iter().cloned().zip(0..).collect();
        for (position, value) in changes {
            self.codes[position] = Self::code(value, &mut self.values, &mut known);
        }
    }

    fn code(value: T, values: &mut Vec<T>, known: &mut HashMap<T, u32>) -> u32 {
        *known.entry(value).or_insert_with_key(|value| {
            values.push(value.clone());
            values.len() as u32 - 1
        })
    }

    fn passing(&self, test: impl Fn(&T) -> bool) -> impl Fn(usize) -> bool {
        let passes = Vec::from_iter(self.values.iter().map(test));
        move |position| passes[self.codes[position] as usize]
    }
}
