//! A page of a scan's findings, as the API filters them.

use goosy_protocol::{FindingsPage, FindingsQuery, Status};

use crate::error::{Error, Result};
use crate::store::catalog::Catalog;
use crate::store::findings::{at, count};
use crate::store::tables::finding::Model;
use crate::store::tables::scan;
use crate::store::{Store, fixed};

const DEFAULT_PAGE: u32 = 100;
const MAX_PAGE: u32 = 1000;

/// The matching findings of a completed scan, in their stored order.
pub(crate) async fn page(
    store: &Store,
    scan: &scan::Model,
    query: FindingsQuery,
) -> Result<FindingsPage> {
    let limit = page_size(query.limit)?;
    let offset = query.offset.unwrap_or_default();
    let unfiltered = FindingsQuery {
        offset: query.offset,
        limit: query.limit,
        ..FindingsQuery::default()
    };
    let (skipped, wanted) = (offset as usize, limit as usize);
    let select = |catalog: &Catalog| {
        if let Some(id) = &query.rule_id {
            let of_scan = catalog.positions().map(|at| &*catalog.class(at).rule_id);
            super::rules::require_known(id, of_scan)?;
        }
        let all = matching(catalog, &query);
        let shown = Vec::from_iter(all.iter().copied().skip(skipped).take(wanted));
        Ok::<_, Error>((all.len(), shown))
    };
    let (total, findings) = if query.status == Some(Status::Fixed) {
        let fixed = fixed::up_to(store, scan).await?;
        let (total, positions) = select(&Catalog::of(&fixed))?;
        (
            total,
            positions.into_iter().map(|at| fixed[at].clone()).collect(),
        )
    } else {
        let (total, positions) = if query == unfiltered {
            let total = count(store, scan).await?;
            (total, (skipped..total).take(wanted).collect())
        } else {
            select(&Catalog::load(&store.db, scan.id).await?)?
        };
        let rows = at(store, scan, &positions).await?;
        (total, rows.iter().map(Model::view).collect::<Result<_>>()?)
    };
    let total = u32::try_from(total).unwrap_or(u32::MAX);
    Ok(FindingsPage {
        scan_id: scan.public_id.clone().into(),
        findings,
        total,
        next_offset: offset.checked_add(limit).filter(|next| *next < total),
    })
}

pub(crate) fn page_size(asked: Option<u32>) -> Result<u32> {
    let limit = asked.unwrap_or(DEFAULT_PAGE);
    if !(1..=MAX_PAGE).contains(&limit) {
        let message = format!("limit is {limit}, and must be from 1 to {MAX_PAGE}");
        return Err(Error::invalid(message));
    }
    Ok(limit)
}

fn matching(catalog: &Catalog, query: &FindingsQuery) -> Vec<usize> {
    let has_class = catalog.by_class(|class| {
        query.severity.is_none_or(|least| class.severity >= least)
            && query.kind.is_none_or(|it| it == class.kind)
            && query.rule_id.as_ref().is_none_or(|it| *it == class.rule_id)
            && query.change.is_none_or(|it| it == class.change)
            && query.status.is_none_or(|it| it == class.status)
            && query.verdict.is_none_or(|it| Some(it) == class.verdict)
    });
    let has_path = catalog.by_path(|path| {
        query.path.as_ref().is_none_or(|within| {
            let rest = path.strip_prefix(within.as_str());
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        })
    });
    let positions = catalog.positions();
    Vec::from_iter(positions.filter(|at| has_class(*at) && has_path(*at)))
}
