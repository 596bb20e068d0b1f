//! A scan's summary, and pages of its findings.

use std::borrow::Cow;
use std::collections::BTreeMap;

use goosy_protocol::{
    ApiError, Coverage, DependencyCoverage, Exclusion, FindingId, FindingsPage, FindingsQuery,
    GateResult, Kind, Mode, Outcome, Progress, Scan, ScanId, State, Summary,
};
use serde::Serialize;

use super::finding::Row;
use super::triage::{ScanTriage, ScanTriageView};
use super::{
    Allowance, Cursor, Cutter, FindingsCursor, RETRY_AFTER_SECONDS, Reply, UNTRUSTED, fullest,
};

const ALLOWANCE: Allowance = Allowance {
    chars: 400,
    items: 12,
};

/// A page as the platform sent it, with the query that asked for it.
pub(crate) struct Listing {
    pub(crate) query: FindingsQuery,
    pub(crate) page: FindingsPage,
}

#[derive(Serialize)]
struct Page<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    untrusted: Option<&'static str>,
    total: u32,
    findings: Vec<Row<'a>>,
    next_cursor: Option<String>,
}

impl Listing {
    fn first(&self, count: usize, cutter: &mut Cutter) -> Page<'_> {
        let findings = &self.page.findings[..count];
        let next = self.query.offset.unwrap_or(0).saturating_add(count as u32);
        let cursor = || FindingsCursor {
            scan_id: self.page.scan_id.clone(),
            query: FindingsQuery {
                offset: Some(next),
                ..self.query.clone()
            },
        };
        if count < self.page.findings.len() {
            cutter.note("the page is full before its limit".into());
        }
        Page {
            untrusted: (count > 0).then_some(UNTRUSTED),
            total: self.page.total,
            findings: findings.iter().map(|it| Row::new(it, 2, cutter)).collect(),
            next_cursor: (count > 0 && next < self.page.total).then(|| cursor().encode()),
        }
    }
}

const REST_OF_PAGE: &str =
    "goosy_get_finding has a finding in full; goosy_list_findings continues from next_cursor.";

/// One page of a completed scan. Its outcome comes along, so that an empty page of a scan with gaps
/// is not taken for a clean one.
pub(crate) fn page(scan: &Scan, listing: &Listing) -> Result<Reply, ApiError> {
    #[derive(Serialize)]
    struct View<'a> {
        scan_id: &'a ScanId,
        outcome: Option<Outcome>,
        #[serde(skip_serializing_if = "Option::is_none")]
        gate: Option<GateResult>,
        #[serde(flatten)]
        page: Page<'a>,
        #[serde(skip_serializing_if = "Option::is_none")]
        cut: Option<String>,
    }

    ALLOWANCE.fit(|allowance| {
        fullest(listing.page.findings.len(), |count| {
            let mut cutter = Cutter::new(allowance);
            Reply::new(&View {
                scan_id: &scan.scan_id,
                outcome: scan.outcome,
                gate: scan.gate,
                page: listing.first(count, &mut cutter),
                cut: cutter.finish(REST_OF_PAGE),
            })
        })
    })
}

#[derive(Serialize)]
struct ScanView<'a> {
    scan_id: &'a ScanId,
    #[serde(skip_serializing_if = "Option::is_none")]
    root: Option<Cow<'a, str>>,
    state: State,
    mode: Mode,
    findings_available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<GateResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<Cow<'a, str>>,
    #[serde(flatten)]
    pending: Option<Pending<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'a Summary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    coverage: Option<CoverageView<'a>>,
    warnings: Vec<Cow<'a, str>>,
    fixed: Vec<Fixed<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    triage: Option<ScanTriageView>,
    #[serde(flatten)]
    page: Option<Page<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cut: Option<String>,
}

#[derive(Serialize)]
struct Pending<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<&'a Progress>,
    retry_after_seconds: u32,
    next: &'static str,
}

#[derive(Serialize)]
struct CoverageView<'a> {
    files_analyzed: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    entry_points: Option<u32>,
    kinds: &'a [Kind],
    gaps_total: usize,
    gaps: Vec<Gap<'a>>,
    excluded: &'a BTreeMap<Exclusion, u32>,
    unsupported: &'a BTreeMap<String, u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dependencies: Option<DependencyCoverage>,
}

#[derive(Serialize)]
pub(super) struct Gap<'a> {
    path: Cow<'a, str>,
    reason: Cow<'a, str>,
}

pub(super) fn gaps<'a>(all: &'a [goosy_protocol::Gap], cutter: &mut Cutter) -> Vec<Gap<'a>> {
    let shown = cutter.list("gaps", all).iter().map(|gap| Gap {
        path: cutter.text(&gap.path),
        reason: cutter.text(&gap.reason),
    });
    shown.collect()
}

#[derive(Serialize)]
struct Fixed<'a> {
    id: &'a FindingId,
    title: Cow<'a, str>,
    path: Cow<'a, str>,
}

/// A scan in any state, with the first page of a completed one.
pub(crate) fn scan(
    scan: &Scan,
    root: Option<&str>,
    listing: Option<&Listing>,
    triage: Option<&ScanTriage>,
) -> Result<Reply, ApiError> {
    let rest = format!(
        "{REST_OF_PAGE} For every gap and warning, scan a narrower path or run \
         `goosy-mcp scan --format json`."
    );
    let next = match (scan.state, triage) {
        (State::Queued | State::Running, _) => {
            Some("Nothing is known yet. Call goosy_scan_status with this scan_id.")
        }
        (_, Some(ScanTriage::Running)) => {
            Some("The model is still at work. Call goosy_scan_status with this scan_id.")
        }
        _ => None,
    };
    let reply = |allowance, count| {
        let mut cutter = Cutter::new(allowance);
        let fixed = cutter.list("fixed", &scan.fixed).iter().map(|fixed| Fixed {
            id: &fixed.id,
            title: cutter.text(&fixed.title),
            path: cutter.text(fixed.path.as_str()),
        });
        Reply::new(&ScanView {
            fixed: fixed.collect(),
            scan_id: &scan.scan_id,
            root: root.map(|root| cutter.text(root)),
            state: scan.state,
            mode: scan.mode,
            findings_available: scan.findings_available,
            outcome: scan.outcome,
            gate: scan.gate,
            failure: scan.failure.as_deref().map(|why| cutter.text(why)),
            pending: next.map(|next| Pending {
                progress: scan.progress.as_ref(),
                retry_after_seconds: RETRY_AFTER_SECONDS,
                next,
            }),
            triage: triage.map(|it| it.view(&mut cutter)),
            summary: scan.summary.as_ref(),
            coverage: scan.coverage.as_ref().map(|it| coverage(it, &mut cutter)),
            warnings: cutter.texts("warnings", &scan.warnings),
            page: listing.map(|listing| listing.first(count, &mut cutter)),
            cut: cutter.finish(&rest),
        })
    };
    ALLOWANCE.fit(|allowance| match listing {
        Some(listing) => fullest(listing.page.findings.len(), |count| reply(allowance, count)),
        None => reply(allowance, 0),
    })
}

fn coverage<'a>(coverage: &'a Coverage, cutter: &mut Cutter) -> CoverageView<'a> {
    CoverageView {
        files_analyzed: coverage.files_analyzed,
        entry_points: coverage.entry_points,
        kinds: &coverage.kinds,
        gaps_total: coverage.gaps.len(),
        gaps: gaps(&coverage.gaps, cutter),
        excluded: &coverage.excluded,
        unsupported: &coverage.unsupported,
        dependencies: coverage
            .dependencies
            .as_ref()
            .map(|it| super::advisory::coverage(it, cutter)),
    }
}
