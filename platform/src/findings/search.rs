//! One scan's findings as the dashboard lists them: searched, filtered, and the gravest first.

use std::cmp::Reverse;
use std::collections::HashMap;

use goosy_protocol::{Change, Finding, Kind, Severity, Status, Verdict};

use super::tallies::{self, Counts};
use crate::error::Result;
use crate::store::catalog::{Catalog, Class};
use crate::store::tables::{finding, scan};
use crate::store::{Store, findings, fixed};

/// Which findings of a scan are meant.
pub(crate) struct Criteria<'a> {
    /// Each must be the id, a CWE or `PATH:LINE`, or be in the path, the title, the rule, the symbol,
    /// or a package's or an advisory's name.
    pub(crate) words: &'a str,
    pub(crate) severity: Option<Severity>,
    pub(crate) kind: Option<Kind>,
    pub(crate) change: Option<Change>,
    pub(crate) verdict: Option<Verdict>,
    pub(crate) status: Option<Status>,
    pub(crate) only_open: bool,
}

pub(crate) struct Found {
    pub(crate) findings: Vec<Finding>,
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
    let catalog = criteria.catalog(store, scan).await?;
    let shown = |list: &[usize]| {
        let rest = list.iter().skip(offset.try_into().unwrap_or(usize::MAX));
        Vec::from_iter(rest.take(limit as usize).copied())
    };
    let (total, findings) = if criteria.status == Some(Status::Fixed) {
        let fixed = fixed::up_to(store, scan).await?;
        let named = fixed.iter().map(|it| it.id.to_string()).zip(0..).collect();
        let list = list(&Catalog::of(&fixed), criteria, &named, None);
        (
            list.len(),
            shown(&list)
                .into_iter()
                .map(|at| fixed[at].clone())
                .collect(),
        )
    } else {
        let named = findings::positions_of(store, scan, criteria.words).await?;
        let list = list(&catalog, criteria, &named, None);
        let rows = findings::at(store, scan, &shown(&list)).await?;
        (
            list.len(),
            rows.iter()
                .map(finding::Model::view)
                .collect::<Result<_>>()?,
        )
    };
    Ok(Found {
        findings,
        total: total as u64,
        open: tallies::open_in(&catalog),
    })
}

/// How many findings of a completed scan are open now.
pub(crate) async fn count_open(store: &Store, scan: &scan::Model) -> Result<u64> {
    let catalog = Catalog::load(&store.db, scan.id).await?;
    Ok(tallies::open_in(&catalog).iter().sum())
}

/// Where the finding at `position` is among those that match, even if it no longer does.
pub(crate) async fn place(
    store: &Store,
    scan: &scan::Model,
    criteria: &Criteria<'_>,
    position: i64,
) -> Result<Place> {
    let (catalog, own) = (criteria.catalog(store, scan).await?, position as usize);
    let named = findings::positions_of(store, scan, criteria.words).await?;
    let list = list(&catalog, criteria, &named, Some(own));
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

/// The positions that match, and `also`. `named` has the positions of ids.
fn list(
    catalog: &Catalog,
    criteria: &Criteria<'_>,
    named: &HashMap<String, usize>,
    also: Option<usize>,
) -> Vec<usize> {
    let has_class = catalog.by_class(|class| criteria.admit(class));
    let positions = catalog.positions();
    let mut list = Vec::from_iter(positions.filter(|at| has_class(*at) || Some(*at) == also));
    for word in criteria.words.split_whitespace() {
        let (lowered, spared) = (word.to_lowercase(), [also, named.get(word).copied()]);
        let is_in = |text: &str| text.to_lowercase().contains(&lowered);
        // CWE-79 is not the start of CWE-798.
        let is_named = |name: &String| match name.starts_with("CWE-") {
            true => name.eq_ignore_ascii_case(word),
            false => is_in(name),
        };
        let place = lowered.rsplit_once(':');
        let place = place.and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
        let in_file =
            catalog.by_path(|path| place.is_some_and(|it| path.to_lowercase().ends_with(it.0)));
        let in_path = catalog.by_path(is_in);
        let in_class = catalog.by_class(|it| is_in(&it.rule_id) || it.names.iter().any(is_named));
        list.retain(|&at| {
            in_path(at)
                || in_class(at)
                || (in_file(at) && catalog.line(at) == place.map(|it| it.1))
                || catalog.symbol(at).is_some_and(is_in)
                || spared.contains(&Some(at))
        });
    }
    list.sort_by_key(|at| Reverse(catalog.class(*at).severity));
    list
}

impl Criteria<'_> {
    async fn catalog(&self, store: &Store, scan: &scan::Model) -> Result<Catalog> {
        match self.words.is_empty() {
            true => Catalog::load(&store.db, scan.id).await,
            false => Catalog::load_for_search(&store.db, scan.id).await,
        }
    }

    fn admit(&self, class: &Class) -> bool {
        self.severity.is_none_or(|it| it == class.severity)
            && self.kind.is_none_or(|it| it == class.kind)
            && self.change.is_none_or(|it| it == class.change)
            && self.verdict.is_none_or(|it| Some(it) == class.verdict)
            && self.status.is_none_or(|it| it == class.status)
            && (!self.only_open || tallies::is_open(class.status))
    }
}
