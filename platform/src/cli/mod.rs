//! The command line of `goosy-platform`. Only this module reads the environment.

mod advisories;
mod audit;
mod environment;
mod limits;
mod monitor;
mod output;
mod serve;
mod server;
mod site;
mod token;
mod user;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory as _, FromArgMatches as _, Parser, Subcommand, ValueEnum};
use etcetera::BaseStrategy as _;
use goosy_protocol::counted;
use tracing::Dispatch;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::layer::SubscriberExt as _;
use tracing_subscriber::util::SubscriberInitExt as _;

pub use self::environment::Environment;
pub use self::server::Server;
use crate::config::Deployment;
use crate::error::{Error, Result};
use crate::store::Store;
use crate::store::backup::{self, Written};

/// A team's goosy platform: checks tokens, runs scans and keeps their findings.
#[derive(Parser)]
#[command(name = "goosy-platform", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Where SQLite's database and local copies are kept [default: goosy in the user's data directory]
    #[arg(long, env = "GOOSY_DATA_DIR", global = true, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The form of the log, which goes to stderr
    #[arg(long, env = "GOOSY_LOG", global = true, default_value = "text")]
    log: LogFormat,
    #[arg(long, env = "GOOSY_LOG_LEVEL", global = true, default_value = "info")]
    log_level: LogLevel,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the API and the pages, and run scans
    Serve(Box<serve::Serve>),
    /// Run the scans that servers on the same database accept
    Worker(Box<serve::Worker>),
    /// Manage accounts
    #[command(subcommand)]
    User(user::Command),
    /// Manage tokens for CI
    #[command(subcommand)]
    Token(token::Command),
    /// Manage the local copy of advisories
    #[command(subcommand)]
    Advisories(advisories::Command),
    /// Print the audit log
    Audit(audit::Args),
    /// Write the database and the files to one file, while the platform runs
    Backup { file: PathBuf },
    /// Fill an empty platform from a backup, on either database
    Restore { file: PathBuf },
    #[command(hide = true)]
    Engine,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogLevel {
    Debug,
    Info,
    Warn,
    Error,
    Silent,
}

/// Runs the program with this process's arguments.
pub fn run() -> ExitCode {
    let matches = without_blank_variables(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if matches!(cli.command, Command::Engine) {
        return crate::run_engine();
    }
    logger(cli.log, cli.log_level, io::stderr).init();
    let runtime = tokio::runtime::Runtime::new().map_err(Error::from);
    match runtime.and_then(|runtime| runtime.block_on(dispatch(cli))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// An env file lists variables that it leaves blank, and clap would take those for values.
fn without_blank_variables(command: clap::Command) -> clap::Command {
    let command = command.mut_args(|arg| match arg.get_env() {
        Some(name) if std::env::var_os(name).is_some() && !is_set(name) => arg.env(None::<&str>),
        _ => arg,
    });
    command.mut_subcommands(without_blank_variables)
}

fn is_set(variable: impl AsRef<std::ffi::OsStr>) -> bool {
    std::env::var_os(variable).is_some_and(|value| !value.to_string_lossy().trim().is_empty())
}

async fn dispatch(cli: Cli) -> Result<()> {
    let data_dir = cli.data_dir.map_or_else(default_data_dir, Ok)?;
    let environment = Environment::of_this_process(data_dir.clone());
    let located = || environment.location(&serve::Outbound::of_environment()?.network());
    let store = async || Store::open(&data_dir, &located()?, Deployment::Served).await;
    match cli.command {
        Command::Serve(serve) => serve.run(&environment).await,
        Command::Worker(worker) => worker.run(&environment).await,
        Command::User(command) => command.run(&store().await?).await,
        Command::Token(command) => command.run(&store().await?).await,
        Command::Advisories(command) => command.run(&data_dir).await,
        Command::Audit(args) => args.run(&store().await?).await,
        Command::Backup { file } => {
            let Written { rows, lost } = backup::write(&data_dir, &located()?, &file).await?;
            if lost > 0 {
                eprintln!(
                    "warning: the backup lacks {} that the bucket has lost; a scan uploads again what it needs",
                    counted(lost, "file")
                );
            }
            output::print(&format!("wrote {rows} rows to {}", file.display()))
        }
        Command::Restore { file } => {
            let rows = backup::restore(&data_dir, &located()?, &file).await?;
            output::print(&format!("restored {rows} rows"))
        }
        Command::Engine => Ok(()),
    }
}

fn default_data_dir() -> Result<PathBuf> {
    let base = etcetera::choose_base_strategy()
        .map_err(|_| Error::invalid("there is no home directory; set GOOSY_DATA_DIR"))?;
    Ok(base.data_dir().join("goosy"))
}

fn logger(
    format: LogFormat,
    level: LogLevel,
    writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static,
) -> Dispatch {
    let level = match level {
        LogLevel::Debug => LevelFilter::DEBUG,
        LogLevel::Info => LevelFilter::INFO,
        LogLevel::Warn => LevelFilter::WARN,
        LogLevel::Error => LevelFilter::ERROR,
        LogLevel::Silent => LevelFilter::OFF,
    };
    // Libraries stay silent: they log statements and requests with their values.
    let log =
        tracing_subscriber::registry().with(Targets::new().with_target("goosy_platform", level));
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(writer)
        .with_ansi(false)
        .with_target(false);
    match format {
        LogFormat::Text => log.with(layer).into(),
        LogFormat::Json => log.with(layer.json()).into(),
    }
}
