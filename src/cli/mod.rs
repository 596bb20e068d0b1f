//! The command line. Each subcommand is one file with its `Args` and its `run`.

mod browser;
mod bundle;
mod completions;
mod dashboard;
mod disclose;
mod doctor;
mod explain;
mod findings;
mod fix;
mod hook;
mod install;
mod login;
mod logout;
mod models;
mod output;
mod package;
mod progress;
mod projects;
mod routes;
mod rules;
mod rules_check;
mod scan;
mod scanning;
mod scope;
mod serve;
mod signal;
mod tools;
mod triage;
mod verify;
mod whoami;

use std::process::ExitCode;
use std::str::FromStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use goosy_protocol::{ApiError, ErrorCode, UnknownName};

use crate::api::Api;
use crate::auth::WithoutLogin;
use crate::logging;
use crate::settings::Settings;

/// A security scan for coding agents, developers and CI.
///
/// With no command, serves MCP on stdin and stdout.
#[derive(Debug, Parser)]
#[command(name = "goosy-mcp", version, max_term_width = 100)]
#[command(args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    serve: serve::Args,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Serve MCP on stdin and stdout
    Serve(serve::Args),
    /// Scan a project, and report its flaws and secrets
    Scan(Box<scan::Args>),
    /// Read the findings of an earlier scan, or change a status
    #[command(subcommand)]
    Findings(findings::Command),
    /// List the ways into the program, and what guards each
    Routes(routes::Args),
    /// Open projects, findings and model spend in a browser
    Dashboard(dashboard::Args),
    /// List the projects that the platform keeps, or delete one
    #[command(subcommand)]
    Projects(projects::Command),
    /// Explain a finding, or an advisory by its CVE, GHSA or other OSV id
    Explain(models::Assisted),
    /// Say whether a package is safe to add
    Package(package::Args),
    /// Print a diff that fixes a finding, for `git apply`; exits with 1 if there is none
    Fix(models::Assisted),
    /// Ask a model whether a finding is real, with the cost shown first
    Triage(triage::Args),
    /// List the models that can be asked, and their prices
    Models(models::Args),
    /// Reproduce a finding with a proof of concept, in a sandbox
    Verify(verify::Args),
    /// Set or read the hosts that this workspace may be tested against
    Scope(scope::Args),
    /// Print a draft of a private report on a finding; nothing is sent
    Disclose(disclose::Args),
    /// List what could leave this machine, and what is withheld
    Bundle(bundle::Args),
    /// List what a scan looks for, or check the workspace's own rules
    Rules(rules::Args),
    /// List the MCP tools
    Tools(tools::Args),
    /// Log in to a team's platform
    Login(login::Args),
    /// Revoke and forget the login
    Logout,
    /// Say which platform is used, and as whom
    Whoami(whoami::Args),
    /// Test all that a scan depends on
    Doctor(doctor::Args),
    /// Add this server to an agent host's configuration, or the hook to git
    Install(install::Args),
    /// Scan a change, as the hook of an agent host or of git
    Hook(hook::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    #[cfg(feature = "embedded")]
    #[command(hide = true)]
    Engine,
}

/// How a command ends. An error is always [`Exit::Failed`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    /// Findings at or above `--fail-on`, or one that has no diff.
    Findings = 1,
    Failed = 2,
    /// No such findings, but the scan has gaps.
    Incomplete = 3,
}

pub(crate) fn run() -> ExitCode {
    let cli = Cli::parse();
    let command = cli.command.unwrap_or(Command::Serve(cli.serve));
    #[cfg(feature = "embedded")]
    if matches!(command, Command::Engine) {
        return crate::embedded::run_engine();
    }
    let settings = Settings::from_env();
    logging::init(settings.as_ref().map(|it| it.log).unwrap_or_default());
    let exit = block_on(dispatch(command, settings)).unwrap_or_else(|error| {
        output::print_error(&error);
        Exit::Failed
    });
    ExitCode::from(exit as u8)
}

/// A command that reports bad settings in its own way takes them unchecked.
async fn dispatch(
    command: Command,
    settings: Result<Settings, ApiError>,
) -> Result<Exit, ApiError> {
    match command {
        Command::Serve(args) => serve::run(args, settings).await,
        Command::Scan(args) => scan::run(&args, settings).await,
        Command::Findings(command) => findings::run(command, &settings?).await,
        Command::Routes(args) => routes::run(&args, &settings?).await,
        Command::Dashboard(args) => dashboard::run(&args, settings?).await,
        Command::Projects(command) => projects::run(command, &settings?).await,
        Command::Explain(args) => explain::run(&args, &settings?).await,
        Command::Package(args) => package::run(args, &settings?).await,
        Command::Fix(args) => fix::run(&args, &settings?).await,
        Command::Triage(args) => triage::run(&args, &settings?).await,
        Command::Models(args) => models::run(&args, &settings?).await,
        Command::Verify(args) => verify::run(&args, settings?).await,
        Command::Scope(args) => scope::run(&args, &settings?).await,
        Command::Disclose(args) => disclose::run(&args, &settings?).await,
        Command::Bundle(args) => bundle::run(&args, &settings?),
        Command::Rules(args) => rules::run(&args, &settings?).await,
        Command::Tools(args) => tools::run(&args, settings.as_ref().ok()),
        Command::Login(args) => login::run(&args, &settings?).await,
        Command::Logout => logout::run(&settings?).await,
        Command::Whoami(args) => whoami::run(&args, &settings?).await,
        Command::Doctor(args) => doctor::run(&args, settings).await,
        Command::Install(args) => install::run(&args),
        Command::Hook(args) => hook::run(&args, settings).await,
        Command::Completions(args) => completions::run(&args),
        #[cfg(feature = "embedded")]
        Command::Engine => unreachable!("the engine runs without a runtime"),
    }
}

/// Runs `work` against the platform, and lets go of it in good order however `work` ends.
async fn with_api<T>(
    settings: &Settings,
    work: impl AsyncFnOnce(&Api) -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let api = Api::new(settings, WithoutLogin::Fail)?;
    let result = work(&api).await;
    api.close().await;
    result
}

/// Parses one of a wire enum's `names`, which help and completions then list.
fn named<T>(names: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = UnknownName> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

/// The HOST of `install` and of `hook`.
#[derive(Debug, Clone, Copy)]
enum HostOrGit {
    /// Its place in the list that the command offered.
    Host(usize),
    Git,
}

fn host_or_git(hosts: Vec<PossibleValue>) -> impl TypedValueParser<Value = HostOrGit> {
    let git = PossibleValue::new("git").alias("pre-commit");
    PossibleValuesParser::new(hosts.iter().cloned().chain([git])).map(move |name| {
        let index = hosts.iter().position(|host| host.matches(&name, false));
        index.map_or(HostOrGit::Git, HostOrGit::Host)
    })
}

fn block_on(work: impl Future<Output = Result<Exit, ApiError>>) -> Result<Exit, ApiError> {
    // Heavy work runs on blocking threads or in the engine's process, so two workers suffice.
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .map_err(|error| ApiError::new(ErrorCode::Internal, format!("cannot start: {error}")))?;
    // A panic would exit with 101, which no script that knows the four codes expects.
    let result = runtime.block_on(crate::scan::survive_panic(work));
    // A thread blocked on stdin would otherwise hold the process open.
    runtime.shutdown_background();
    result
}
