//! Deciding on several findings of a project's list, with one reason.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Path, RawQuery};
use axum::response::IntoResponse;
use goosy_protocol::{Scope, StatusRequest};

use super::filter::Filter;
use super::project::{self, PAGE_ROWS};
use super::selection::{STATUSES, Selection};
use super::{Reader, with_query};
use crate::app::App;
use crate::error::{Error, Result};
use crate::findings::history::Sighting;
use crate::site::HOME;
use crate::site::page::Page;
use crate::site::visitor::Posted;
use crate::store::findings;

pub(super) async fn decide(
    Extension(app): Extension<Arc<App>>,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
    Posted(visitor, selection): Posted<Selection>,
) -> Page {
    let (path, typed) = (format!("{HOME}/{id}"), visitor.typed.clone());
    let reader = match Reader::admit(visitor, app, &with_query(&path, query.as_deref())).await {
        Ok(reader) => reader,
        Err(way_in) => return way_in.map_err(|failure| failure.keeping(typed)),
    };
    let answer = async {
        reader.member.identity.require(&[Scope::FindingsWrite])?;
        let filter = Filter::parse(query.as_deref())?;
        match selection.apply(&reader, &id).await {
            Ok(()) => {
                let list = format!("{path}{}#findings", filter.but(|_| {}).query());
                Ok(reader.visitor.redirect(&list).into_response())
            }
            Err(error) => project::page(&reader, &id, &filter, &selection, Some(error)).await,
        }
    };
    answer.await.map_err(|failure| failure.keeping(typed))
}

impl Selection {
    /// Checks every finding before it changes one. Those that have the status are left as they are.
    async fn apply(&self, reader: &Reader, project_id: &str) -> Result<()> {
        let ids = BTreeSet::from_iter(&self.ids);
        if !(1..=PAGE_ROWS as usize).contains(&ids.len()) {
            return Err(Error::invalid(format!(
                "select from 1 to {PAGE_ROWS} findings"
            )));
        }
        if self
            .ids
            .iter()
            .chain([&self.scan])
            .any(|it| it.contains('\0'))
        {
            return Err(Error::not_found("this project has no such finding"));
        }
        let status = self.status.filter(|it| STATUSES.contains(it));
        let status = status.ok_or_else(|| Error::invalid("choose one of the statuses"))?;
        let (store, project) = (&reader.app.store, project::find(reader, project_id).await?);
        let (scan, mut chosen) = (
            project::scan_of(reader, &project, &self.scan).await?,
            Vec::new(),
        );
        for id in ids {
            let finding = findings::get(&store.db, &scan, id).await?.view()?;
            if finding.status.next().contains(&status) {
                chosen.push(finding);
            } else if finding.status != status {
                return Err(Error::invalid(format!(
                    "the finding at {}:{} is {}, and cannot become {status}; nothing was changed",
                    finding.path, finding.line, finding.status
                )));
            }
        }
        let reason = self.reason.replace("\r\n", "\n");
        let request = StatusRequest { status, reason };
        for finding in &chosen {
            let sighting = Sighting::of(store, &scan, finding).await?;
            sighting
                .update(store, reader.member.id, request.clone())
                .await?;
        }
        Ok(())
    }
}
