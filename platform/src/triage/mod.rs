//! Everything that calls a model. With none configured, nothing else is any different.
//!
//! A [`Session`] is one caller's cap, and the only way to ask: it looks in the cache, reserves the
//! worst case and settles. `judge` asks for a verdict in two stages, `batch` says what about, and
//! `runs` keeps a triage going between polls. `notes` asks for paragraphs and rewrites.

mod batch;
pub(crate) mod estimate;
mod judge;
mod notes;
mod rate_limited;
mod reservation;
pub(crate) mod runs;
mod session;
mod spend_limit;

use std::time::Duration;

use goosy_protocol::{ErrorCode, ModelList};
use goosy_triage::{Catalog, Client, Model};
use tokio::sync::{Mutex, OnceCell};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub(crate) use self::estimate::estimate;
use self::rate_limited::RateLimited;
pub(crate) use self::session::Session;
use crate::config::ModelSettings;
use crate::error::{Error, Result};
use crate::store::Store;

/// How long the endpoint's list of models and prices is believed.
const LIST_AGE: Duration = Duration::from_secs(300);
const MAX_PRICE_FILE_BYTES: u64 = 4 << 20;
const MAX_NAME_BYTES: usize = 200;

/// A platform's endpoint and prices.
pub(crate) struct LanguageModels {
    settings: ModelSettings,
    store: Store,
    /// This process's name, under which its requests are reserved.
    runner: String,
    stopping: CancellationToken,
    client: OnceCell<Client<RateLimited>>,
    listed: Mutex<Option<(Instant, Catalog)>>,
    runs: runs::Runs,
}

impl LanguageModels {
    pub(crate) fn new(
        settings: ModelSettings,
        store: Store,
        runner: String,
        stopping: CancellationToken,
    ) -> Self {
        Self {
            settings,
            store,
            runner,
            stopping,
            client: OnceCell::new(),
            listed: Mutex::default(),
            runs: runs::Runs::default(),
        }
    }

    pub(crate) async fn list(&self) -> Result<ModelList> {
        let (listed, warning) = match self.listed().await {
            Ok(listed) => (listed, None),
            Err(error) => (Catalog::default(), Some(error.to_string())),
        };
        let base = self.settings.base_url.as_ref();
        Ok(ModelList {
            endpoint: base.and_then(|url| Some(url.host_str()?.to_owned())),
            models: self.price_file().await?.over(listed),
            warnings: warning.into_iter().collect(),
        })
    }

    /// The model that a caller names, and why it has no price if it has none.
    async fn named(&self, name: Option<&str>) -> Result<(Model, Option<String>)> {
        let name = name.map(str::trim).filter(|name| !name.is_empty());
        let name = name.ok_or_else(|| {
            let message =
                "name a model: none is ever chosen for you. `goosy-mcp models` lists them";
            Error::new(ErrorCode::ModelRequired, message)
        })?;
        if name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
            return Err(Error::invalid(format!(
                "a model's name has at most {MAX_NAME_BYTES} bytes, and no control character"
            )));
        }
        if let Some(model) = self.price_file().await?.get(name) {
            return Ok((model, None));
        }
        let (model, cause) = match self.listed().await.map(|listed| listed.get(name)) {
            Ok(Some(model)) if model.is_priced() => return Ok((model, None)),
            Ok(Some(model)) => (model, "the endpoint states none".to_owned()),
            Ok(None) => (
                Model::unpriced(name),
                "the endpoint does not list it".to_owned(),
            ),
            Err(error) => (Model::unpriced(name), error.to_string()),
        };
        let why = format!(
            "the model {name:?} has no price ({cause}), so no cap can be held and it is not asked; give it a price, which may be 0, in the file that GOOSY_LLM_PRICES names"
        );
        Ok((model, Some(why)))
    }

    /// The model that a caller names, if it can be asked.
    async fn priced(&self, name: Option<&str>) -> Result<Model> {
        let (model, unpriced) = self.named(name).await?;
        self.client().await?;
        unpriced.map_or(Ok(model), |why| Err(Error::invalid(why)))
    }

    async fn client(&self) -> Result<&Client<RateLimited>> {
        let ModelSettings {
            key,
            timeout,
            interval,
            network,
            ..
        } = &self.settings;
        let connect = async || {
            let base = self.settings.base_url.as_ref().ok_or_else(|| {
                let message = "no model endpoint is configured; set GOOSY_LLM_BASE_URL or GMI_API_KEY where the platform runs";
                Error::new(ErrorCode::ModelRequired, message)
            })?;
            let http = network.client_with_timeout("GOOSY_LLM_BASE_URL", base.as_str(), None)?;
            let limited = RateLimited {
                http,
                store: self.store.clone(),
                interval: *interval,
            };
            Ok(Client::new(
                limited,
                base.as_str(),
                key.clone(),
                *timeout,
                *interval,
            ))
        };
        self.client.get_or_try_init(connect).await
    }

    async fn listed(&self) -> Result<Catalog> {
        let mut listed = self.listed.lock().await;
        if let Some((_, catalog)) = listed.as_ref().filter(|(at, _)| at.elapsed() < LIST_AGE) {
            return Ok(catalog.clone());
        }
        let catalog = self.client().await?.models().await.map_err(|why| {
            let message = format!("the endpoint's list of models cannot be had: {why}");
            Error::new(ErrorCode::Unavailable, message)
        })?;
        *listed = Some((Instant::now(), catalog.clone()));
        Ok(catalog)
    }

    /// Read each time, so that a new price needs no restart.
    async fn price_file(&self) -> Result<Catalog> {
        let Some(path) = &self.settings.prices else {
            return Ok(Catalog::default());
        };
        let read = async {
            let metadata = tokio::fs::metadata(path)
                .await
                .map_err(|it| it.to_string())?;
            if !metadata.is_file() || metadata.len() > MAX_PRICE_FILE_BYTES {
                return Err(format!(
                    "it must be a file of at most {MAX_PRICE_FILE_BYTES} bytes"
                ));
            }
            Catalog::from_file(&tokio::fs::read(path).await.map_err(|it| it.to_string())?)
        };
        let invalid = |why| Error::invalid(format!("GOOSY_LLM_PRICES: {}: {why}", path.display()));
        read.await.map_err(invalid)
    }
}
