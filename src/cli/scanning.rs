//! A scan that a person waits for: it shows its progress, and a signal cancels it.

use std::sync::Arc;

use goosy_protocol::{ApiError, ErrorCode, Mode, Scan};

use super::progress::ProgressBar;
use super::signal;
use crate::api::Api;
use crate::bundle::Bundle;
use crate::scan::{self, Scanner, Subject};
use crate::settings::Settings;

/// Scans `subject`, and has `read` fetch what is wanted of the completed scan.
pub(super) async fn run<T>(
    api: &Api,
    settings: &Settings,
    subject: Subject,
    mode: Mode,
    read: impl AsyncFnOnce(&Scanner<'_>, Arc<Bundle>, Scan) -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let bar = ProgressBar::start();
    let scanner = Scanner {
        api,
        settings,
        phase: bar.phase(),
    };
    let mut accepted = None;
    let work = async {
        let (bundle, ()) = tokio::try_join!(scanner.collect(subject), api.ready())?;
        let scan = scanner.submit(&bundle, mode).await?;
        accepted = Some(scan.scan_id.clone());
        let scan = scanner.wait(scan, None).await?;
        scan::require_completed(&scan)?;
        read(&scanner, bundle, scan).await
    };
    tokio::select! {
        finished = work => return finished,
        () = signal::stop() => {}
    }
    if let Some(scan_id) = accepted {
        scan::abandon(api, &scan_id).await;
    }
    Err(ApiError::new(
        ErrorCode::ScanFailed,
        "The scan was interrupted.",
    ))
}
