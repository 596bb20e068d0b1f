//! Models' verdicts on findings. One annotates and orders; no status depends on it.

use std::collections::HashMap;

use goosy_protocol::{Bill, Finding, Manifest, Triage};
use sea_orm::DatabaseTransaction;

use super::conclusion::{Conclusion, rank};
use super::history::Sighting;
use super::trace::{self, Digest};
use crate::error::Result;
use crate::store::events::{self, VERDICT};
use crate::store::tables::{record, scan};
use crate::store::{Lock, Store, catalog, findings};

/// Adds `triage` to the finding's history, unless that ends in it, and to the finding in its scan.
pub(crate) async fn keep(
    store: &Store,
    sighting: &Sighting<'_>,
    user_id: i64,
    triage: &Triage,
) -> Result<()> {
    let Sighting {
        scan,
        finding,
        digest,
    } = sighting;
    let txn = store.write_under(Lock::Project(scan.project_id)).await?;
    let last = sighting.records(&txn, VERDICT, Some(1)).await?.pop();
    let last = last.filter(|row| triage.bill.cached && digest.matches(&row.trace));
    if last.map(|row| unbilled(&row)).transpose()?.as_ref() != Some(triage) {
        sighting.record(&txn, user_id, VERDICT, triage).await?;
    }
    let body = Finding {
        triage: Some(Box::new(triage.clone())),
        ..(*finding).clone()
    };
    findings::set_verdict(&txn, scan.id, &body, triage.verdict).await?;
    Ok(txn.commit().await?)
}

/// Puts a scan's findings in the order that their verdicts now give them.
pub(crate) async fn reorder(store: &Store, scan: &scan::Model) -> Result<()> {
    let txn = store.write_under(Lock::Project(scan.project_id)).await?;
    let rows = findings::all(&txn, scan).await?.into_iter();
    let mut rows = rows
        .map(|row| Ok((row.view()?, row)))
        .collect::<Result<Vec<_>>>()?;
    if rows.is_sorted_by_key(|(finding, _)| rank(finding)) {
        return Ok(());
    }
    rows.sort_by_cached_key(|(finding, _)| rank(finding));
    let (ordered, rows): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
    catalog::keep(&txn, scan.id, &ordered).await?;
    findings::renumber(&txn, scan.id, rows).await?;
    Ok(txn.commit().await?)
}

/// Gives each finding of a new scan the latest verdict on the code that it still has.
pub(crate) async fn carry(
    store: &Store,
    txn: &DatabaseTransaction,
    scan: &scan::Model,
    manifest: &Manifest,
    conclusion: &mut Conclusion,
) -> Result<()> {
    let mut earlier = HashMap::<_, Vec<_>>::new();
    for row in events::verdicts(txn, scan.project_id, &conclusion.findings).await? {
        earlier.entry(row.finding_id.clone()).or_default().push(row);
    }
    if earlier.is_empty() {
        return Ok(());
    }
    let judged = Vec::from_iter(
        conclusion
            .findings
            .iter()
            .filter(|it| earlier.contains_key(it.id.as_str())),
    );
    let code = trace::code(store, scan.team_id, manifest, judged).await?;
    for finding in &mut conclusion.findings {
        if let Some(rows) = earlier.get(finding.id.as_str()) {
            let digest = Digest::of(finding, &code);
            let row = rows.iter().find(|row| digest.matches(&row.trace));
            finding.triage = row.map(unbilled).transpose()?.map(Box::new);
        }
    }
    conclusion.findings.sort_by_cached_key(rank);
    Ok(())
}

fn unbilled(row: &record::Model) -> Result<Triage> {
    Ok(Triage {
        bill: Bill::free(),
        ..serde_json::from_str(&row.body)?
    })
}
