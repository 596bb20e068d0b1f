//! `models`: what can be asked and at what price; and the flags by which a command names one.

use goosy_protocol::{ApiError, ModelChoice, Usd};

use super::findings::One;
use super::output::{self, DataFormat};
use super::{Exit, with_api};
use crate::settings::Settings;
use crate::{report, triage};

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A table, or JSON
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

#[derive(Debug, clap::Args)]
pub(super) struct Choice {
    /// Ask this model, one of `goosy-mcp models`; it is sent masked code, and may cost money
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The most that this command may spend, up to 5 [default: 1]
    #[arg(long, value_name = "USD")]
    max_cost: Option<Usd>,
}

/// One finding, for a command that a model can add to.
#[derive(Debug, clap::Args)]
pub(super) struct Assisted {
    #[command(flatten)]
    pub(super) finding: One,
    #[command(flatten)]
    pub(crate) choice: Choice,
}

impl Choice {
    pub(crate) fn get(&self) -> ModelChoice {
        triage::choice(self.model.clone(), self.max_cost)
    }
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    let list = with_api(settings, async |api| api.models().await).await?;
    output::print_data(args.format, &list, || report::triage::models(&list))?;
    Ok(Exit::Success)
}
