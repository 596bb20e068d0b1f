//! `routes`: the ways into the program, and what guards each.

use std::path::PathBuf;

use goosy_protocol::{
    ApiError, Authentication, ErrorCode, Gap, Mode, Route, RoutesPage, RoutesQuery,
};
use serde::Serialize;

use super::output::{self, DataFormat};
use super::progress::ProgressBar;
use super::{Exit, named, signal, with_api};
use crate::api::Api;
use crate::bundle::Workspace;
use crate::report;
use crate::scan::{self, Scanner, Subject};
use crate::settings::Settings;

#[derive(Debug, clap::Args)]
#[command(after_help = "Exit codes:
  0  the routes are listed
  2  could not scan
  3  they are listed, but some code was not analysed")]
pub(super) struct Args {
    /// Only handlers in this file or folder [default: the current folder]
    path: Option<PathBuf>,
    /// Only routes that require a sign-in, that do not, or where that is unknown
    #[arg(long, value_parser = named::<Authentication>(Authentication::NAMES))]
    authentication: Option<Authentication>,
    /// The workspace [default: the git checkout around PATH]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Exit with 0, not 3, when some files could not be analysed
    #[arg(long)]
    allow_incomplete: bool,
    /// JSON adds where each check is
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

#[derive(Serialize)]
struct Listing<'a> {
    total: u32,
    routes: &'a [Route],
    gaps: &'a [Gap],
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    let page = with_api(settings, async |api| list(args, settings, api).await).await?;
    let listing = Listing {
        total: page.total,
        routes: &page.routes,
        gaps: &page.gaps,
    };
    output::print_data(args.format, &listing, || report::routes::table(&page))?;
    Ok(match page.gaps.is_empty() || args.allow_incomplete {
        true => Exit::Success,
        false => Exit::Incomplete,
    })
}

async fn list(args: &Args, settings: &Settings, api: &Api) -> Result<RoutesPage, ApiError> {
    let (workspace, target) = Workspace::for_command(args.path.as_deref(), args.root.as_deref())?;
    let bar = ProgressBar::start();
    let scanner = Scanner {
        api,
        settings,
        phase: bar.phase(),
    };
    let mut accepted = None;
    let work = async {
        let collecting = scanner.collect(Subject::Routes { workspace, target });
        let (bundle, ()) = tokio::try_join!(collecting, api.ready())?;
        let scan = scanner.submit(&bundle, Mode::Fast).await?;
        accepted = Some(scan.scan_id.clone());
        let scan = scanner.wait(scan, None).await?;
        scan::require_completed(&scan)?;
        scanner.learn_keys(&scan, bundle).await;
        let query = RoutesQuery {
            authentication: args.authentication,
            ..RoutesQuery::default()
        };
        scan::routes(api, &scan.scan_id, query).await
    };
    tokio::select! {
        page = work => return page,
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
