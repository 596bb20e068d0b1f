//! `dashboard`: opens the platform's pages in a browser, by a one-time link.

use std::path::PathBuf;

use anstyle::Style;
use goosy_protocol::{ApiError, DashboardLink, LinkRequest, Scope};

use super::{Exit, browser, output, with_api};
use crate::api::Api;
use crate::bundle::Workspace;
use crate::settings::Settings;
use crate::{scan, untrusted};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A folder of the project to open at
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Only print the link
    #[arg(long)]
    no_browser: bool,
    /// The port of 127.0.0.1 on which the embedded platform serves it [default: a free one]
    #[cfg(feature = "embedded")]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub(super) async fn run(args: &Args, mut settings: Settings) -> Result<Exit, ApiError> {
    settings.granted.push(Scope::FindingsWrite);
    let (path, project) = (args.path.clone(), settings.project.clone());
    let request = scan::blocking(move || match Workspace::around(&path) {
        Ok((workspace, _)) => {
            let (project, stream) = workspace.identity(project.as_deref());
            Ok(LinkRequest {
                project: Some(project),
                branch: Some(stream.branch).filter(|branch| !branch.is_empty()),
            })
        }
        // The home directory is no project, and a fine place to ask for all of them.
        Err(_) if path.is_dir() => Ok(LinkRequest::default()),
        Err(error) => Err(error),
    });
    let request = request.await??;
    let opened = with_api(&settings, async |api| match api {
        #[cfg(feature = "embedded")]
        Api::Embedded(embedded) => serve(args, embedded, &request).await,
        Api::Remote(session) => {
            let link = api.dashboard_link(&request).await?;
            print(&link)?;
            if !args.no_browser {
                browser::open_own(&link.url, session.http.base());
            }
            Ok(())
        }
    });
    opened.await.map(|()| Exit::Success)
}

/// Until it is told to stop. Each line on stdin asks for another link.
#[cfg(feature = "embedded")]
async fn serve(
    args: &Args,
    embedded: &crate::embedded::Embedded,
    request: &LinkRequest,
) -> Result<(), ApiError> {
    use tokio::io::{AsyncBufReadExt as _, BufReader, stdin};

    let dashboard = embedded.dashboard(args.port.unwrap_or_default()).await?;
    let links = async {
        let link = dashboard.link(request).await?;
        print(&link)?;
        output::print("Press Enter for another link, or Ctrl-C to stop.\n")?;
        if !args.no_browser {
            browser::open(&link.url);
        }
        let mut lines = BufReader::new(stdin()).lines();
        while let Ok(Some(_)) = lines.next_line().await {
            print(&dashboard.link(request).await?)?;
        }
        std::future::pending().await
    };
    let ended = tokio::select! {
        biased;
        () = super::signal::stop() => Ok(()),
        failed = links => failed,
    };
    dashboard.close().await;
    ended
}

fn print(link: &DashboardLink) -> Result<(), ApiError> {
    let bold = Style::new().bold();
    output::print(&format!(
        "This link opens the dashboard once, within {} min:\n{bold}{}{bold:#}\n",
        link.expires_in.div_ceil(60),
        untrusted::line(&link.url),
    ))
}
