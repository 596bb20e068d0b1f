//! `serve` and `worker`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args as _, FromArgMatches as _};
use tokio::net::TcpListener;

use super::{Environment, limits};
use crate::app::config::Config;
use crate::config::VerifySettings;
use crate::config::{Advisories, EngineLimits};
use crate::error::{Error, Result};
use crate::outbound::Network;
use crate::platform::Platform;
use crate::store::users;
use crate::{ModelSettings, Semgrep};

#[derive(clap::Args)]
pub(super) struct Serve {
    /// The address to listen on. Put a TLS proxy before any but a loopback one
    #[arg(long, default_value = "127.0.0.1:8780", value_name = "ADDR")]
    listen: String,
    #[command(flatten)]
    worker: Worker,
    #[command(flatten)]
    site: super::site::Args,
    /// Run proofs of concept in a sandbox, for tokens with verify:run
    #[arg(long, env = "GOOSY_ALLOW_VERIFY", value_parser = clap::builder::BoolishValueParser::new())]
    allow_verify: bool,
    #[command(flatten)]
    limits: limits::Scans,
    #[command(flatten)]
    teams: limits::Teams,
}

#[derive(clap::Args)]
pub(super) struct Worker {
    /// How many scans to run at once; with 0, none is run here
    #[arg(long, default_value_t = 2, value_name = "N", value_parser = clap::value_parser!(u8))]
    workers: u8,
    /// The memory cap of each engine process
    #[arg(long, value_name = "MIB", default_value_t = (EngineLimits::default().memory_bytes >> 20) as u32)]
    engine_memory: u32,
    /// How long requests and scans get to end after SIGTERM; scans then go back to the queue
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = humantime::parse_duration)]
    drain: Duration,
    /// An address for /metrics, which needs no token; keep it inside your network
    #[arg(long, env = "GOOSY_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,
    #[command(flatten)]
    retention: limits::Keeping,
    /// The OSV API [default: the public one]
    #[arg(
        long,
        env = "GOOSY_OSV_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    osv_url: Option<String>,
    /// The API that knows a package's versions, in deps.dev's form [default: deps.dev's own]
    #[arg(
        long,
        env = "GOOSY_PACKAGE_URL",
        value_name = "URL",
        hide_env_values = true
    )]
    package_url: Option<String>,
    /// A folder or ZIP of OSV records, to use in place of the API
    #[arg(long, env = "GOOSY_ADVISORY_DIR", value_name = "DIR")]
    advisory_dir: Option<PathBuf>,
    #[command(flatten)]
    outbound: Outbound,
}

#[derive(clap::Args)]
pub(super) struct Outbound {
    /// Contact nothing but loopback
    #[arg(long, env = "GOOSY_OFFLINE", value_parser = clap::builder::BoolishValueParser::new())]
    offline: bool,
    /// A PEM file of roots to trust besides the system's
    #[arg(long, env = "GOOSY_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

/// A platform that is open, and has yet to answer.
pub(super) struct Listening {
    pub(super) address: SocketAddr,
    pub(super) platform: Platform,
    listener: TcpListener,
    router: axum::Router,
    drain: Duration,
}

impl Serve {
    pub(super) async fn run(self, environment: &Environment) -> Result<()> {
        let stop = stop_signal()?;
        self.listen(environment).await?.serve_until(stop).await
    }

    pub(super) async fn listen(self, environment: &Environment) -> Result<Listening> {
        let listener = listen(&self.listen, "--listen").await?;
        let address = listener.local_addr()?;
        let variable = |name: &str| environment.variable(name);
        let verify = self.allow_verify.then(|| VerifySettings::read(&variable));
        let config = Config {
            verify: verify.transpose().map_err(Error)?,
            limits: self.limits.resolve(),
            quotas: self.teams.resolve(),
            ..self.worker.config(environment)?
        };
        let site = self
            .site
            .resolve(address, self.worker.outbound.network(), environment)?;
        let platform = self.worker.open(config).await?;
        if site.provider.is_none() && !users::any_has_password(&platform.app.store).await? {
            tracing::warn!(
                "no one can sign in yet; make a user with `goosy-platform user add NAME --team TEAM`"
            );
        }
        let router = site.router(platform.app.clone());
        tracing::info!("listening on http://{address}");
        Ok(Listening {
            address,
            platform,
            listener,
            router,
            drain: self.worker.drain,
        })
    }
}

impl Listening {
    pub(super) async fn serve_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        let platform = self.platform;
        let stopping = platform.app.stopping.clone();
        let service = self
            .router
            .into_make_service_with_connect_info::<SocketAddr>();
        let server = axum::serve(self.listener, service);
        let server = server.with_graceful_shutdown(stopping.cancelled_owned());
        let mut server = std::pin::pin!(server.into_future());
        tokio::select! {
            served = &mut server => served?,
            () = stop => {
                let answering = tokio::time::timeout(self.drain, server);
                if tokio::join!(platform.drain(), answering).1.is_err() {
                    tracing::warn!("stopping with requests unanswered");
                }
            }
        }
        platform.shutdown().await;
        Ok(())
    }
}

impl Worker {
    pub(super) async fn run(self, environment: &Environment) -> Result<()> {
        let stop = stop_signal()?;
        let platform = self.open(self.config(environment)?).await?;
        tracing::info!("waiting for scans");
        stop.await;
        platform.shutdown().await;
        Ok(())
    }

    async fn open(&self, config: Config) -> Result<Platform> {
        let monitor = match &self.metrics_listen {
            Some(address) => Some(listen(address, "--metrics-listen").await?),
            None => None,
        };
        let platform = Platform::open(config).await.map_err(Error)?;
        if let Some(listener) = monitor {
            tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
            let router = super::monitor::router(platform.app.clone());
            tokio::spawn(axum::serve(listener, router).into_future());
        }
        Ok(platform)
    }

    fn config(&self, environment: &Environment) -> Result<Config> {
        let variable = |name: &str| environment.variable(name);
        let mut config = Config::served(&environment.data_dir, environment.engine()?);
        config.location = environment.location(&self.outbound.network())?;
        (config.workers, config.drain) = (self.workers.into(), self.drain);
        config.retention = self.retention.resolve();
        config.engine_limits.memory_bytes = u64::from(self.engine_memory) << 20;
        config.advisories = Advisories {
            folder: self.advisory_dir.clone(),
            osv_url: self.osv_url.clone(),
            package_url: self.package_url.clone(),
            network: self.outbound.network(),
        };
        config.models = ModelSettings::read(&variable, self.outbound.network()).map_err(Error)?;
        config.semgrep = Semgrep::read(&variable);
        Ok(config)
    }
}

async fn listen(address: &str, flag: &str) -> Result<TcpListener> {
    let refused = |error| format!("cannot listen on {address}: {error}; {flag} takes HOST:PORT");
    (TcpListener::bind(address).await).map_err(|error| Error::invalid(refused(error)))
}

impl Outbound {
    /// For a command that has no flags for it.
    pub(super) fn of_environment() -> Result<Self> {
        let command = super::without_blank_variables(Self::augment_args(clap::Command::new("")));
        let matches = command.try_get_matches_from([""]);
        let read = matches.and_then(|matches| Self::from_arg_matches(&matches));
        read.map_err(|_| Error::invalid("GOOSY_OFFLINE must be 1 or 0"))
    }

    pub(super) fn network(&self) -> Network {
        Network {
            offline: self.offline,
            ca_file: self.ca_file.clone(),
        }
    }
}

/// Ends on Ctrl-C, or when a service manager asks the process to stop.
fn stop_signal() -> Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut terminate = tokio::signal::windows::ctrl_shutdown()?;
    Ok(async move {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = terminate.recv() => {}
        }
    })
}
