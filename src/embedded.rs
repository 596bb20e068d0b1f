//! The platform inside this process, for use with no server. No other file names its crate.

use std::path::PathBuf;
use std::process::ExitCode;

use bytes::Bytes;
use goosy_platform::{
    Advisories, Config, Dashboard, EngineCommand, ModelSettings, Network, Platform, Semgrep,
    VerifySettings,
};
use goosy_protocol::{ApiError, ErrorCode, Scope};
use http::{Request, Response};
use secrecy::SecretString;
use tokio::sync::OnceCell;
use tower::ServiceExt;

use crate::settings::{self, Settings};
use crate::transport::{authorize, read_body};

/// The engine spends a tenth less time with it than with glibc's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The body of the hidden `engine` subcommand.
pub(crate) fn run_engine() -> ExitCode {
    goosy_platform::run_engine()
}

/// Whether the embedded platform would have an endpoint to ask.
pub(crate) fn has_models() -> bool {
    let endpoints = ["GOOSY_LLM_BASE_URL", "GMI_API_KEY"];
    endpoints
        .into_iter()
        .any(|name| settings::of_platform(name).is_some())
}

/// A platform that starts on first use and takes requests without a socket.
pub(crate) struct Embedded {
    data_dir: PathBuf,
    advisories: Advisories,
    scopes: Vec<Scope>,
    running: OnceCell<Running>,
}

struct Running {
    platform: Platform,
    router: axum::Router,
    token: SecretString,
}

impl Embedded {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            data_dir: settings.data_dir.clone(),
            advisories: Advisories {
                folder: settings.advisory_dir.clone(),
                osv_url: settings.osv_url.clone(),
                package_url: settings.package_url.clone(),
                network: Network {
                    offline: settings.offline,
                    ca_file: settings.ca_file.clone(),
                },
            },
            scopes: [Scope::LOGIN, &settings.granted].concat(),
            running: OnceCell::new(),
        }
    }

    pub(crate) async fn start(&self) -> Result<(), ApiError> {
        self.running().await.map(drop)
    }

    pub(crate) async fn send(
        &self,
        request: Request<reqwest::Body>,
    ) -> Result<Response<Bytes>, ApiError> {
        let running = self.running().await?;
        let request = authorize(request, &running.token)?;
        let Ok(response) = running.router.clone().oneshot(request).await;
        read_body(response).await.map_err(|error| {
            let message = format!("cannot read the embedded platform's answer: {error}");
            ApiError::new(ErrorCode::Internal, message)
        })
    }

    pub(crate) async fn dashboard(&self, port: u16) -> Result<Dashboard, ApiError> {
        let platform = &self.running().await?.platform;
        platform.dashboard(port, &self.scopes).await
    }

    pub(crate) async fn shutdown(&self) {
        if let Some(running) = self.running.get() {
            running.platform.shutdown().await;
        }
    }

    async fn running(&self) -> Result<&Running, ApiError> {
        self.running.get_or_try_init(|| self.open()).await
    }

    async fn open(&self) -> Result<Running, ApiError> {
        let program = std::env::current_exe().map_err(|error| {
            let message =
                format!("cannot find this program's own file, to run its engine: {error}");
            ApiError::new(ErrorCode::Internal, message)
        })?;
        let engine = EngineCommand {
            program,
            args: vec!["engine".into()],
        };
        let may_verify = self.scopes.contains(&Scope::VerifyRun);
        let verify = may_verify.then(|| VerifySettings::read(&settings::of_platform));
        let config = Config {
            advisories: self.advisories.clone(),
            models: ModelSettings::read(&settings::of_platform, self.advisories.network.clone())?,
            semgrep: Semgrep::read(&settings::of_platform),
            verify: verify.transpose()?,
            ..Config::embedded(&self.data_dir, engine)
        };
        let platform = Platform::open(config).await?;
        Ok(Running {
            router: platform.router(),
            token: platform.local_token(&self.scopes).await?,
            platform,
        })
    }
}
