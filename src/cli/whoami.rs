//! `whoami`: who the platform takes this client for.

use std::time::Duration;

use goosy_protocol::{ApiError, WhoAmI};
use indicatif::HumanDuration;
use serde::Serialize;

use super::output::{self, DataFormat};
use super::{Exit, with_api};
use crate::config::login;
use crate::settings::Settings;
use crate::untrusted;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

#[derive(Serialize)]
struct Identity {
    /// Null for the embedded platform.
    api_base: Option<String>,
    #[serde(flatten)]
    who: WhoAmI,
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    let asked = with_api(settings, async |api| {
        Ok(Identity {
            api_base: api.session().map(|session| session.http.base().to_string()),
            who: api.whoami().await?,
        })
    });
    let identity = asked.await?;
    output::print_data(args.format, &identity, || match &identity.api_base {
        Some(base) => format!(
            "{base}: {}\n",
            untrusted::line(&describe(&identity.who, settings))
        ),
        None => "No login: scans run on this machine, in the embedded platform.\n".into(),
    })?;
    Ok(Exit::Success)
}

pub(super) fn describe(who: &WhoAmI, settings: &Settings) -> String {
    let scopes: Vec<_> = who.scopes.iter().map(|scope| scope.as_str()).collect();
    let life = match (remaining(who), settings.token.is_some()) {
        (Some(left), true) => format!("GOOSY_TOKEN expires in {}", HumanDuration(left)),
        (None, true) => "GOOSY_TOKEN does not expire".into(),
        (Some(left), false) => format!("the token is next refreshed in {}", HumanDuration(left)),
        (None, false) => "the token does not expire".into(),
    };
    format!(
        "{} of team {}, with {}; {life}",
        who.user,
        who.team,
        scopes.join(" ")
    )
}

pub(super) fn remaining(who: &WhoAmI) -> Option<Duration> {
    who.expires_at
        .map(|at| Duration::from_secs(at.saturating_sub(login::now())))
}
