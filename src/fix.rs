//! A fix, from the platform's answer to what may be offered for the file as it really is.
//!
//! The platform knows only masked, decoded text. Here its edits are held against the real bytes,
//! and the diff is made anew from those. Nothing is written.

use std::collections::HashSet;

use goosy_protocol::{
    ApiError, Edit, ErrorCode, Finding, FindingId, Fix, FixRequest, Kind, ModelChoice, RelPath,
    ScanId, Target, fix,
};

use crate::api::{Api, ScanSelector};
use crate::bundle::{Bundle, BundleOptions, Original, Workspace};
use crate::scan::blocking;
use crate::settings::Settings;
use crate::untrusted;

const BOM: &str = "\u{feff}";

/// A finding, and its file as it is now.
pub(crate) struct Draft {
    finding: Finding,
    scan_id: ScanId,
    /// Only a snippet's finding, or one that has no rewrite, can do without.
    file: Result<(Workspace, Original), ApiError>,
    options: BundleOptions,
}

impl Draft {
    pub(crate) async fn open(
        api: &Api,
        settings: &Settings,
        workspace: Result<Workspace, ApiError>,
        id: &FindingId,
        within: &ScanSelector,
    ) -> Result<Self, ApiError> {
        let detail = api.finding(id, within).await?;
        let (path, options) = (detail.finding.path.clone(), BundleOptions::new(settings));
        let read = move || {
            workspace.and_then(|it| Ok((it.clone(), Original::read(&it, &path, &options)?)))
        };
        Ok(Self {
            finding: detail.finding,
            scan_id: detail.scan_id,
            file: blocking(read).await?,
            options: BundleOptions::new(settings),
        })
    }

    /// Equal for drafts that have the same fix.
    pub(crate) fn digest(&self) -> blake3::Hash {
        let bytes = self.file.as_ref().map_or(&[][..], |(_, file)| &file.bytes);
        blake3::keyed_hash(
            blake3::hash(bytes).as_bytes(),
            format!("{} {}", self.scan_id, self.finding.id).as_bytes(),
        )
    }

    pub(crate) async fn complete(self, api: &Api, choice: &ModelChoice) -> Result<Fix, ApiError> {
        let Self {
            finding,
            file,
            options,
            ..
        } = self;
        let scan = ScanSelector::scan(self.scan_id);
        // No scanned file has the empty hash.
        let hash = file
            .as_ref()
            .map(|(_, it)| blake3::hash(it.masked.as_bytes()).to_string());
        let request = FixRequest {
            blake3: Some(hash.unwrap_or_default()),
            text: None,
        };
        let (answer, original) = match api.fix(&finding.id, &scan, choice, &request).await {
            Ok(answer) if answer.snippet || answer.edits.is_empty() => {
                return Ok(without_stray_diff(answer));
            }
            Err(stale) if stale.code == ErrorCode::StaleFinding => {
                let ((workspace, original), path) = (file?, finding.path.clone());
                if !blocking(move || is_scanned(&workspace, &path, &options)).await?? {
                    return Err(stale);
                }
                let request = FixRequest {
                    blake3: None,
                    text: Some(original.masked.clone()),
                };
                (
                    api.fix(&finding.id, &scan, choice, &request).await?,
                    original,
                )
            }
            answer => (answer?, file?.1),
        };
        blocking(move || hold_against(answer, &finding, &original)).await?
    }
}

/// A diff is offered only as the form of edits that have been checked, or for a snippet.
fn without_stray_diff(mut answer: Fix) -> Fix {
    answer
        .diff
        .take_if(|diff| answer.edits.is_empty() || !diff.split('\n').all(is_visible));
    answer
}

/// The platform names the file, and must not get one by that which a scan would not send.
fn is_scanned(
    workspace: &Workspace,
    path: &RelPath,
    options: &BundleOptions,
) -> Result<bool, ApiError> {
    let bundle = Bundle::collect(workspace, Target::Workspace, options)?;
    Ok(bundle
        .manifest()
        .files
        .iter()
        .any(|file| file.path == *path))
}

fn hold_against(mut answer: Fix, finding: &Finding, original: &Original) -> Result<Fix, ApiError> {
    (answer.path, answer.diff) = (finding.path.clone(), None);
    if answer.edits.is_empty() {
        return Ok(answer);
    }
    let Original { text, masked, .. } = original;
    let edited = fix::apply(text, &answer.edits).zip(fix::apply(masked, &answer.edits));
    let (edited, edited_masked) = edited.ok_or_else(|| {
        let message = format!(
            "The platform's edits do not fit {}. Scan again.",
            finding.path
        );
        ApiError::new(ErrorCode::StaleFinding, message)
    })?;

    let secrets = |text: &str| goosy_secrets::redact(&finding.path, text).secrets;
    let (before, removed) = (secrets(text), usize::from(finding.kind == Kind::Secret));
    let spans = Vec::from_iter(answer.edits.iter().filter_map(|edit| edit.bytes(text)));
    let touched = before.iter().filter(|secret| {
        spans
            .iter()
            .any(|span| span.start < secret.range.end && secret.range.start < span.end)
    });
    // One that only another scanner knows of is a mask where the file has none.
    let is_masked = |edit: &Edit| {
        let part = |file: &str| edit.bytes(file).map(|bytes| file[bytes].to_owned());
        part(text) != part(masked)
    };
    let loses_another = removed == 0 && answer.edits.iter().any(is_masked);
    if loses_another
        || touched.count() != removed
        || secrets(&edited).len() + removed > before.len()
    {
        (answer.edits, answer.verified) = (Vec::new(), false);
        answer.guidance = "The code to rewrite holds another secret, which the rewrite would lose. Move that to the environment first.".into();
        return Ok(answer);
    }

    // A line may be quoted only if the file has those very bytes: no mask, and no other encoding.
    let bom = if original.bytes.starts_with(BOM.as_bytes()) {
        BOM
    } else {
        ""
    };
    let (masked, edited_masked) = (format!("{bom}{masked}"), format!("{bom}{edited_masked}"));
    let lines = masked
        .split_inclusive('\n')
        .zip(original.bytes.split_inclusive(|&byte| byte == b'\n'));
    let unlike: HashSet<_> = lines
        .filter_map(|(line, real)| (line.as_bytes() != real).then_some(line))
        .collect();
    let quotable = |line: &str| !unlike.contains(line) && is_visible(line);
    if finding.kind == Kind::Secret {
        answer.guidance += " There is no diff, since it would quote the secret: make the edits.";
    } else {
        answer.diff = fix::diff(&finding.path, &masked, &edited_masked, quotable);
        if answer.diff.is_none() {
            answer.guidance += " There is no diff, since it would quote a secret, a control character or text that is not UTF-8: make the edits.";
        }
    }
    Ok(answer)
}

/// A diff cannot have its characters replaced, so it must have none that need that.
fn is_visible(line: &str) -> bool {
    let line = line.trim_start_matches(BOM).trim_end_matches(['\r', '\n']);
    line.split(['\t', '\x0c'])
        .all(|part| untrusted::line(part) == part)
}
