//! One scan's findings as the dashboard lists them: searched, filtered, and the gravest first.

use std::cmp::Reverse;
use std::collections::HashMap;

use goosy_protocol::{Change, Kind, Severity, Status, Verdict};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::catalog::{Catalog, Class};
use super::tables::{finding, scan};
use super::tallies::{self, Counts};
use super::{Store, findings};
use crate::error::Result;

/// Which findings of a scan are meant.
pub(crate) struct Criteria<'a> {
    /// Each must be the id, or be in the path, the rule, or a package's or an advisory's name.
    pub(crate) words: &'a str,
    pub(crate) severity: Option<Severity>,
    pub(crate) kind: Option<Kind>,
    pub(crate) change: Option<Change>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) status: Option<Status>,
    pub(crate) only_open: bool,
}

pub(crate) struct Found {
    pub(crate) rows: Vec<finding::Model>,
    /// How many match, on all pages.
    pub(crate) total: u64,
    /// Of the whole scan.
    pub(crate) open: Counts,
}

/// Where a finding is in a list.
pub(crate) struct Place {
    pub(crate) index: usize,
    pub(crate) total: usize,
    /// The ids of its neighbours.
    pub(crate) previous: Option<String>,
    pub(crate) next: Option<String>,
}

/// `limit` of the findings that match, from `offset`.
pub(crate) async fn page(
    store: &Store,
    scan: &scan::Model,
    criteria: &Criteria<'_>,
    [offset, limit]: [u64; 2],
) -> Result<Found> {
    let catalog = Catalog::load(&store.db, scan.id).await?;
    let list = list(store, scan, &catalog, criteria, None).await?;
    let rest = list.iter().skip(offset.try_into().unwrap_or(usize::MAX));
    let positions = Vec::from_iter(rest.take(limit as usize).copied());
    Ok(Found {
        rows: findings::at(store, scan, &positions).await?,
        total: list.len() as u64,
        open: tallies::open_in(&catalog),
    })
}

/// Where the finding at `position` is among those that match, even if it no longer does.
pub(crate) async fn place(
    store: &Store,
    scan: &scan::Model,
    criteria: &Criteria<'_>,
    position: i64,
) -> Result<Place> {
    let (catalog, own) = (Catalog::load(&store.db, scan.id).await?, position as usize);
    let list = list(store, scan, &catalog, criteria, Some(own)).await?;
    let index = list.iter().position(|at| *at == own).unwrap_or_default();
    let beside = [index.checked_sub(1), Some(index + 1)].map(|index| list.get(index?).copied());
    let rows = findings::at(store, scan, &Vec::from_iter(beside.into_iter().flatten())).await?;
    let [previous, next] = beside.map(|at| {
        let row = rows.iter().find(|row| Some(row.position as usize) == at);
        row.map(|row| row.finding_id.clone())
    });
    Ok(Place {
        index,
        total: list.len(),
        previous,
        next,
    })
}

/// The positions that match, and `also`.
async fn list(
    store: &Store,
    scan: &scan::Model,
    catalog: &Catalog,
    criteria: &Criteria<'_>,
    also: Option<usize>,
) -> Result<Vec<usize>> {
    let words = Vec::from_iter(criteria.words.split_whitespace());
    let named = positions_of(store, scan, &words).await?;
    let has_class = catalog.by_class(|class| criteria.admit(class));
    let positions = catalog.positions();
    let mut list = Vec::from_iter(positions.filter(|at| has_class(*at) || Some(*at) == also));
    for word in words {
        let (lowered, spared) = (word.to_lowercase(), [also, named.get(word).copied()]);
        let is_in = |text: &str| text.to_lowercase().contains(&lowered);
        let in_path = catalog.by_path(is_in);
        let in_class =
            catalog.by_class(|it| is_in(&it.rule_id) || it.names.iter().any(|name| is_in(name)));
        list.retain(|at| in_path(*at) || in_class(*at) || spared.contains(&Some(*at)));
    }
    list.sort_by_key(|at| Reverse(catalog.class(*at).severity));
    Ok(list)
}

/// The position of each of `words` that is a finding's id.
async fn positions_of(
    store: &Store,
    scan: &scan::Model,
    words: &[&str],
) -> Result<HashMap<String, usize>> {
    use finding::Column::{FindingId, Position, ScanId};
    if words.is_empty() {
        return Ok(HashMap::new());
    }
    let rows: Vec<(String, i64)> = finding::Entity::find()
        .select_only()
        .columns([FindingId, Position])
        .filter(ScanId.eq(scan.id))
        .filter(FindingId.is_in(words.iter().copied()))
        .into_tuple()
        .all(&store.db)
        .await?;
    Ok(rows.into_iter().map(|(id, at)| (id, at as usize)).collect())
}

impl Criteria<'_> {
    fn admit(&self, class: &Class) -> bool {
        self.severity.is_none_or(|it| it == class.severity)
            && self.kind.is_none_or(|it| it == class.kind)
            && self.change.is_none_or(|it| it == class.change)
            && self.verdict.is_none_or(|it| Some(it) == class.verdict)
            && self.status.is_none_or(|it| it == class.status)
            && (!self.only_open || tallies::is_open(class.status))
    }
}
