//! `rules`: what a scan looks for.

use std::fmt::Write;

use goosy_protocol::{ApiError, Rule};
use serde_json::json;

use super::output::{self, DataFormat};
use super::{Exit, rules_check, with_api};
use crate::bundle::Workspace;
use crate::report::text::style;
use crate::settings::Settings;
use crate::{rules, untrusted};

#[derive(Debug, clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub(super) struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Only rules of this category, such as injection or secret
    #[arg(long)]
    category: Option<String>,
    /// Only rules that hold in this language, such as python
    #[arg(long)]
    language: Option<String>,
    /// JSON adds each rule's description, remedy and references
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Validate .goosy/models, and name each row that matches nothing
    Check(rules_check::Args),
}

pub(super) async fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    if let Some(Command::Check(args)) = &args.command {
        return rules_check::run(args, settings).await;
    }
    let mut all = with_api(settings, async |api| api.rules().await).await?;
    if let Ok((workspace, _)) = Workspace::around(".") {
        workspace.add_own_rules(&mut all);
    }
    let rules = rules::select(all, args.category.as_deref(), args.language.as_deref())?;
    output::print_data(args.format, &json!({ "rules": rules }), || table(&rules))?;
    Ok(Exit::Success)
}

fn table(rules: &[Rule]) -> String {
    let width = rules
        .iter()
        .map(|rule| rule.id.len())
        .max()
        .unwrap_or(0)
        .min(60);
    let mut text = String::new();
    for rule in rules {
        let cwe = rule
            .cwe
            .first()
            .map(|cwe| format!("CWE-{cwe}"))
            .unwrap_or_default();
        let (id, title) = (untrusted::line(&rule.id), untrusted::line(&rule.title));
        let (severity, style) = (rule.severity, style(rule.severity));
        let _ = writeln!(
            text,
            "{id:width$}  {style}{severity:8}{style:#}  {cwe:8}  {title}"
        );
    }
    text
}
