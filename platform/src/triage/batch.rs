//! The findings that a triage is about, with their code.

use std::sync::Arc;

use goosy_protocol::{
    Finding, FindingId, Imported, LeftOut, Rule, Severity, Source, TriageSubject, Verdict,
};
use goosy_triage::{Case, Code, Example};

use crate::error::{Error, Result};
use crate::findings::unmasked::Unmasked;
use crate::findings::{rules, trace};
use crate::scans::ingest;
use crate::scans::results::imported;
use crate::store::tables::scan;
use crate::store::{Store, findings, scans};

#[derive(Default)]
pub(super) struct Batch {
    /// The weightiest first.
    pub(super) items: Vec<Item>,
    /// Where verdicts are to be kept, with the code as it is stored there.
    pub(super) scan: Option<(scan::Model, Code)>,
    /// Whether one finding was asked about, so that to leave it out is to fail.
    pub(super) is_single: bool,
    pub(super) dismissed: Vec<LeftOut>,
}

pub(super) struct Item {
    pub(crate) finding: Finding,
    rule: Rule,
    code: Arc<Code>,
    pub(super) expected: Option<Verdict>,
}

impl Batch {
    pub(super) async fn open(store: &Store, team_id: i64, subject: TriageSubject) -> Result<Self> {
        let of = |items, is_single| {
            Ok(Self {
                items,
                is_single,
                ..Self::default()
            })
        };
        match subject {
            TriageSubject::Scan {
                scan_id,
                finding_id,
            } => {
                let scan = scans::get(store, team_id, scan_id.as_str()).await?;
                Self::stored(store, scan.completed()?, finding_id).await
            }
            TriageSubject::Outside { result, files } => of(vec![outside(*result, files)?], true),
            TriageSubject::Examples => of(
                goosy_triage::examples()
                    .into_iter()
                    .filter_map(example)
                    .collect(),
                false,
            ),
            TriageSubject::Nothing => Ok(Self::default()),
            TriageSubject::Text { .. } => {
                Err(Error::invalid("a length of text can only be estimated"))
            }
        }
    }

    async fn stored(store: &Store, scan: scan::Model, id: Option<FindingId>) -> Result<Self> {
        let db = &store.db;
        let rows = match &id {
            Some(id) => vec![findings::get(db, &scan, id.as_str()).await?],
            None => findings::all(db, &scan).await?,
        };
        let mut all = rows
            .iter()
            .map(|row| row.view())
            .collect::<Result<Vec<_>>>()?;
        let dismissed = all.extract_if(.., |it| id.is_none() && it.status.is_dismissed());
        let dismissed = Vec::from_iter(dismissed.map(|it| LeftOut {
            reason: format!("it is marked {}", it.status),
            finding_id: it.id,
        }));
        let manifest = scans::manifest(store, scan.id).await?;
        let manifest =
            manifest.ok_or_else(|| crate::error::stale("its scan's files are no longer kept"))?;
        let scanned = trace::code(store, scan.team_id, &manifest, &all).await?;
        let unmasked = Unmasked::of(store, &scan, &manifest).await?;
        let code = Arc::new(unmasked.hide_in(scanned.clone()));
        Ok(Self {
            items: all
                .into_iter()
                .map(|it| Item::new(it, code.clone()))
                .collect(),
            scan: Some((scan, scanned)),
            is_single: id.is_some(),
            dismissed,
        })
    }
}

impl Item {
    fn new(finding: Finding, code: Arc<Code>) -> Self {
        let rule = rules::of(&finding).into_owned();
        Self {
            finding,
            rule,
            code,
            expected: None,
        }
    }

    pub(super) fn case(&self) -> Case<'_> {
        Case {
            finding: &self.finding,
            rule: &self.rule,
            code: &self.code,
        }
    }
}

/// The client is not trusted to have masked.
fn outside(mut result: Imported, mut files: Code) -> Result<Item> {
    ingest::check_imported(&mut result)?;
    files.retain(|path, _| {
        result.paths().any(|it| it == path) && !goosy_secrets::is_credential_file(path)
    });
    for (path, text) in &mut files {
        *text = goosy_secrets::redact(path, text).text.into_owned();
    }
    Ok(Item::new(imported::finding(&result), Arc::new(files)))
}

/// As the engine would report it.
fn example(
    Example {
        name,
        rule_id,
        expected,
        trace,
        code,
    }: Example,
) -> Option<Item> {
    let (rule, sink) = (
        rules::all().find(|rule| rule.id == rule_id)?,
        trace.last()?.clone(),
    );
    let result = Imported {
        source: Source {
            tool: String::new(),
            rule_id,
        },
        message: format!("The call {}.", sink.note),
        severity: Severity::High,
        confidence: goosy_protocol::Confidence::Medium,
        cwe: rule.cwe.clone(),
        is_secret: false,
        path: sink.path,
        line: sink.line,
        end_line: sink.end_line,
        column: sink.column,
        end_column: sink.end_column,
        trace,
    };
    let finding = Finding {
        id: name.into(),
        rule_id: rule.id.clone(),
        title: rule.title.clone(),
        severity: rule.severity,
        source: None,
        ..imported::finding(&result)
    };
    Some(Item {
        expected: Some(expected),
        ..Item::new(finding, Arc::new(code))
    })
}
