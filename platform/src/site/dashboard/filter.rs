//! Which findings or routes a page is about. All of it is in the address, so that a view can be shared.

use goosy_protocol::{Authentication, Change, Kind, Severity, Status, Verdict};
use serde::{Deserialize, Serialize};

use super::words::label;
use crate::error::{Error, Result};
use crate::findings::search::Criteria;
use crate::store::tables::scan;

const ANY_STATUS: &str = "any";
const MAX_SEARCH_CHARS: usize = 200;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    pub(crate) branch: Option<String>,
    pub(super) scan: Option<String>,
    pub(super) q: Option<String>,
    pub(crate) severity: Option<Severity>,
    kind: Option<Kind>,
    /// Without it, the open ones.
    status: Option<String>,
    change: Option<Change>,
    verdict: Option<Verdict>,
    /// Of routes.
    pub(super) authentication: Option<Authentication>,
    /// From 1.
    pub(super) page: Option<u32>,
    /// Whether a finding's fix is to be made, which takes a rescan.
    pub(super) fix: Option<bool>,
}

/// A `<select>` of the form.
pub(super) struct Menu {
    pub(super) name: &'static str,
    /// A value, its words, and whether it is chosen.
    pub(super) options: Vec<(&'static str, String, bool)>,
}

impl Filter {
    pub(crate) fn parse(query: Option<&str>) -> Result<Self> {
        let filter: Self = serde_html_form::from_str(query.unwrap_or_default())
            .map_err(|why| Error::invalid(format!("the address is not valid: {why}")))?;
        let texts = [&filter.q, &filter.branch, &filter.scan];
        if texts.into_iter().flatten().any(|text| text.contains('\0')) {
            return Err(Error::invalid("the address holds a NUL character"));
        }
        if filter.words().chars().count() > MAX_SEARCH_CHARS {
            let message = format!("a search has at most {MAX_SEARCH_CHARS} characters");
            return Err(Error::invalid(message));
        }
        Ok(filter)
    }

    pub(super) fn words(&self) -> &str {
        self.q.as_deref().unwrap_or_default()
    }

    pub(super) fn criteria(&self) -> Result<Criteria<'_>> {
        let status = self.status.as_deref().filter(|it| *it != ANY_STATUS);
        let status = status.map(str::parse).transpose();
        Ok(Criteria {
            words: self.words(),
            severity: self.severity,
            kind: self.kind,
            change: self.change,
            verdict: self.verdict,
            status: status.map_err(|why| Error::invalid(format!("the status {why}")))?,
            only_open: self.status.is_none(),
        })
    }

    /// The same scan, with nothing narrowed.
    pub(super) fn cleared(&self) -> Self {
        Self {
            branch: self.branch.clone(),
            scan: self.scan.clone(),
            ..Self::default()
        }
    }

    /// For this very scan, whatever is scanned later.
    pub(super) fn pinned(mut self, scan: &scan::Model) -> Self {
        (self.scan, self.branch) = (Some(scan.public_id.clone()), None);
        self
    }

    /// On its first page, and changed.
    pub(super) fn but(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut other = Self {
            page: None,
            fix: None,
            ..self.clone()
        };
        change(&mut other);
        other
    }

    /// With its `?`, unless it is empty.
    pub(super) fn query(&self) -> String {
        let query = serde_html_form::to_string(self).unwrap_or_default();
        format!("{}{query}", if query.is_empty() { "" } else { "?" })
    }

    pub(super) fn menus(&self) -> [Menu; 5] {
        let gravest_first = Vec::from_iter(Severity::NAMES.iter().rev().copied());
        let statuses = [&[ANY_STATUS], Status::NAMES].concat();
        let severity = self.severity.map(Severity::as_str);
        let (kind, change) = (self.kind.map(Kind::as_str), self.change.map(Change::as_str));
        let verdict = self.verdict.map(Verdict::as_str);
        [
            Menu::new("severity", "Any severity", &gravest_first, severity),
            Menu::new("kind", "Any kind", Kind::NAMES, kind),
            Menu::new("status", "Open", &statuses, self.status.as_deref()),
            Menu::new("change", "New or not", Change::NAMES, change),
            Menu::new("verdict", "Any verdict", Verdict::NAMES, verdict),
        ]
    }
}

impl Menu {
    fn new(name: &'static str, unset: &str, values: &[&'static str], chosen: Option<&str>) -> Self {
        let option = |value: &&'static str| (*value, label(value), chosen == Some(*value));
        let first = ("", unset.to_owned(), chosen.is_none());
        Self {
            name,
            options: std::iter::once(first)
                .chain(values.iter().map(option))
                .collect(),
        }
    }
}
