//! `login`: the device flow, with a person at a browser.

use anstyle::Style;
use goosy_protocol::{ApiError, ErrorCode, Scope};

use super::{Exit, browser, named, output};
use crate::auth::{Session, WithoutLogin};
use crate::config;
use crate::settings::{ApiBase, Settings};
use crate::untrusted::line;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// The platform. It becomes the default, until `logout`
    #[arg(long, value_name = "URL")]
    api_base: Option<String>,
    /// Ask for exactly these [default: scan:read,scan:write,patch:write,model:use]
    #[arg(long, value_delimiter = ',', num_args = 1.., value_parser = named::<Scope>(Scope::NAMES))]
    scopes: Option<Vec<Scope>>,
    /// Only print the address
    #[arg(long)]
    no_browser: bool,
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    let invalid = |message: &str| ApiError::new(ErrorCode::InvalidArgument, message);
    if settings.token.is_some() {
        return Err(invalid(
            "GOOSY_TOKEN is set, and is used in place of a login. Unset it first.",
        ));
    }
    let base: ApiBase = match &args.api_base {
        // Parsed here, since clap would repeat a password in a bad address.
        Some(text) => text
            .parse()
            .map_err(|why| invalid(&format!("--api-base: {why}")))?,
        None => config::api_base(settings)?.ok_or_else(|| {
            invalid("No platform is named. Run `goosy-mcp login --api-base URL` with your team's.")
        })?,
    };
    let session = Session::new(settings, base.clone(), WithoutLogin::Fail)?;
    let grant = session
        .start_login(args.scopes.as_deref().unwrap_or(Scope::LOGIN))
        .await?;
    let (prompt, bold) = (grant.prompt(), Style::new().bold());
    output::print(&format!(
        "Open {bold}{}{bold:#} and enter the code {bold}{}{bold:#}\n\
         Waiting for your approval, for up to {} min.\n",
        line(&prompt.verification_uri),
        line(&prompt.user_code),
        prompt.expires_in.div_ceil(60),
    ))?;
    if !args.no_browser {
        browser::open_own(grant.page(), &base);
    }
    session.finish_login(&grant).await?;

    let place = session.store.place()?.unwrap_or_default();
    let mut text = format!("Logged in to {base}. The login is kept in {place}.\n");
    if args.api_base.is_some() {
        config::set_default_api_base(settings, Some(&base)).await?;
        text += &match settings.api_base.as_ref().filter(|other| **other != base) {
            Some(other) => {
                format!("GOOSY_API_BASE names {other}, which is used while it is set.\n")
            }
            None => "Scans now go to that platform, until `goosy-mcp logout`.\n".into(),
        };
    }
    output::print(&text)?;
    Ok(Exit::Success)
}
