//! `package`: whether a package is safe to add.

use goosy_protocol::{ApiError, PackageAnswer, PackageQuery, PackageVerdict};

use super::output::{self, DataFormat};
use super::{Exit, with_api};
use crate::settings::Settings;
use crate::untrusted;

#[derive(Debug, clap::Args)]
#[command(after_help = "Exit codes:
  0  ok
  1  vulnerable, malicious, not_found or suspicious
  2  could not check
  3  unknown: something could not be asked")]
pub(super) struct Args {
    /// npm, PyPI, Go, crates.io, RubyGems, Packagist or Maven, in any letter case
    ecosystem: String,
    /// The package's name; for Maven, GROUP:ARTIFACT
    name: String,
    /// An exact version [default: the latest]
    version: Option<String>,
    /// How to print the answer
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

pub(super) async fn run(args: Args, settings: &Settings) -> Result<Exit, ApiError> {
    let query = PackageQuery {
        ecosystem: args.ecosystem,
        name: args.name,
        version: args.version,
    };
    let answer = with_api(settings, async |api| api.package(&query).await).await?;
    output::print_data(args.format, &answer, || describe(&query.name, &answer))?;
    Ok(match answer.verdict {
        PackageVerdict::Ok => Exit::Success,
        PackageVerdict::Unknown => Exit::Incomplete,
        _ => Exit::Findings,
    })
}

fn describe(name: &str, answer: &PackageAnswer) -> String {
    let version = answer.version.as_ref().map(|it| format!(" {it}"));
    let heading = format!("{name}{}: {}", version.unwrap_or_default(), answer.verdict);
    let advisories = answer.advisories.iter().map(|it| {
        let fixed = it
            .fixed_version
            .as_ref()
            .map(|it| format!(", fixed in {it}"));
        format!(
            "{} ({}{}) {}",
            it.id,
            it.severity,
            fixed.unwrap_or_default(),
            it.summary
        )
    });
    let latest = answer
        .latest_version
        .iter()
        .map(|it| format!("Latest version: {it}"));
    let first = answer
        .first_published
        .iter()
        .map(|it| format!("First published: {it:.10}"));
    let facts = answer
        .reasons
        .iter()
        .cloned()
        .chain(advisories)
        .chain(latest)
        .chain(first);
    let facts = String::from_iter(facts.map(|it| format!("  {}\n", untrusted::line(&it))));
    format!("{}\n{facts}", untrusted::line(&heading))
}
