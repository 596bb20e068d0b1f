//! `routes`: the ways into the program, and what guards each.

use std::path::PathBuf;

use goosy_protocol::{ApiError, Authentication, Gap, Mode, Route, RoutesPage, RoutesQuery};
use serde::Serialize;

use super::output::{self, DataFormat};
use super::{Exit, named, scanning, with_api};
use crate::api::Api;
use crate::bundle::Workspace;
use crate::report;
use crate::scan::{self, Subject};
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
    let query = RoutesQuery {
        authentication: args.authentication,
        ..RoutesQuery::default()
    };
    let subject = Subject::Routes { workspace, target };
    scanning::run(
        api,
        settings,
        subject,
        Mode::Fast,
        async |scanner, bundle, scan| {
            scanner.learn_keys(&scan, bundle).await;
            scan::routes(api, &scan.scan_id, query).await
        },
    )
    .await
}
