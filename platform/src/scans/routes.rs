//! A page of a scan's routes, as the API filters them.

use goosy_protocol::{Route, RoutesPage, RoutesQuery};

use crate::error::Result;
use crate::findings::list::page_size;
use crate::store::Store;
use crate::store::routes::{RouteTable, table};
use crate::store::tables::scan;

/// The matching routes of a completed scan.
pub(crate) async fn page(
    store: &Store,
    scan: &scan::Model,
    query: RoutesQuery,
) -> Result<RoutesPage> {
    let (offset, limit) = (query.offset.unwrap_or_default(), page_size(query.limit)?);
    let RouteTable { mut routes, gaps } = table(store, scan).await?;
    routes.retain(|it: &Route| {
        (query.path.as_ref()).is_none_or(|path| it.path.is_within(path))
            && query
                .authentication
                .is_none_or(|asked| asked == it.authentication)
    });
    let total = u32::try_from(routes.len()).unwrap_or(u32::MAX);
    let rest = routes.into_iter().skip(offset as usize);
    Ok(RoutesPage {
        scan_id: scan.public_id.clone().into(),
        routes: rest.take(limit as usize).collect(),
        total,
        next_offset: offset.checked_add(limit).filter(|next| *next < total),
        gaps,
    })
}
