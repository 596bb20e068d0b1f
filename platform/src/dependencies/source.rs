//! Where advisories come from: a folder, else a synced copy, else the OSV API.
//!
//! Whoever keeps a local copy may do so to keep names private, so the API never fills in for one.

use std::collections::BTreeSet;

use goosy_advisories::{Ecosystem, Record, Release, canonical_id, describe};
use goosy_protocol::{AdvisoryAnswer, ErrorCode};
use tokio::sync::{Mutex, OnceCell};

use super::api::{Api, REQUEST_TIME};
use super::catalogue::Catalogue;
use super::copy::LocalCopy;
use super::{REMEDY, Verdicts, index};
use crate::config::Advisories;
use crate::error::{Error, Result};
use crate::outbound::Http;
use crate::store::Store;

const MAX_ID_BYTES: usize = 100;
/// How many of an advisory's aliases are read with it.
const MAX_ALIASES: usize = 8;

/// What a platform keeps between its uses of a [`Source`].
pub(crate) struct Sources {
    config: Advisories,
    pub(crate) store: Store,
    /// Made on first use, since loading the system's roots is slow.
    http: OnceCell<Http>,
    pub(super) catalogue: Catalogue,
    indexing: Mutex<()>,
}

pub(crate) enum Source<'a> {
    Local(LocalCopy),
    Api(Api<'a>),
    /// Why there is none.
    Missing(String),
}

impl Sources {
    pub(crate) fn new(config: Advisories, store: Store) -> Self {
        Self {
            catalogue: Catalogue::new(&config),
            config,
            store,
            http: OnceCell::new(),
            indexing: Mutex::new(()),
        }
    }

    pub(crate) async fn open(&self, team_id: i64) -> Source<'_> {
        let store = &self.store;
        let source = async {
            let synced = store.dir.advisories(index::SYNCED);
            if let Some(folder) = &self.config.folder {
                let _turn = self.indexing.lock().await;
                let copy = index::of_folder(&store.dir, folder).await;
                let named = |error| Error::invalid(format!("GOOSY_ADVISORY_DIR: {error}"));
                copy.map(Source::Local).map_err(named)
            } else if synced.exists() {
                LocalCopy::open(&synced).await.map(Source::Local)
            } else {
                let (network, url) = (&self.config.network, self.config.osv_url.as_deref());
                let url = url.unwrap_or("https://api.osv.dev");
                let http = self.http.get_or_try_init(async || {
                    network.client_with_timeout("the OSV API", url, Some(REQUEST_TIME))
                });
                let http = http
                    .await
                    .map_err(|error| Error::invalid(format!("{error}; {REMEDY}")))?;
                Ok(Source::Api(Api::new(http, url, store, team_id)))
            }
        };
        source
            .await
            .unwrap_or_else(|error| Source::Missing(error.to_string()))
    }
}

impl Source<'_> {
    pub(crate) async fn affecting(&mut self, releases: &[&Release]) -> Result<Verdicts> {
        match self {
            Self::Local(copy) => copy.affecting(releases).await,
            Self::Api(api) => api.affecting(releases).await,
            Self::Missing(_) => Ok(Verdicts::new()),
        }
    }

    /// Whether asking it tells no one else a package's name.
    pub(super) fn is_local(&self) -> bool {
        matches!(self, Self::Local(_))
    }

    pub(super) fn damage(&self) -> Option<String> {
        match self {
            Self::Local(copy) => copy.contents.damage(),
            Self::Api(_) | Self::Missing(_) => None,
        }
    }

    /// Why a release of `ecosystem` got no verdict.
    pub(crate) fn excuse(&self, ecosystem: Ecosystem) -> String {
        match self {
            Self::Local(_) => {
                format!("the local copy has no advisories for {ecosystem}; add them to it")
            }
            Self::Api(api) => api.excuse(),
            Self::Missing(why) => why.clone(),
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::Local(copy) => copy.contents.to_string(),
            Self::Api(api) => api.name(),
            Self::Missing(why) => why.clone(),
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        match self {
            Self::Local(copy) => copy.contents.staleness().into_iter().collect(),
            Self::Api(api) => api.warning().into_iter().collect(),
            Self::Missing(_) => Vec::new(),
        }
    }

    /// What is known of the advisory with this id or alias. Not being able to look is an error.
    pub(crate) async fn explain(&mut self, typed: &str) -> Result<AdvisoryAnswer> {
        let id = canonical_id(typed);
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.:".contains(c);
        if !id.contains('-') || id.len() > MAX_ID_BYTES || !id.chars().all(is_plain) {
            return Err(Error::invalid(
                "an advisory's id is like CVE-2021-44228 or GHSA-jfh8-c2jp-5v3q",
            ));
        }
        let mut records = self.called(std::slice::from_ref(&id)).await?;
        let mut aliases = BTreeSet::from_iter(records.iter().flat_map(|it| it.aliases.clone()));
        aliases.retain(|alias| *alias != id && records.iter().all(|it| it.id != *alias));
        let aliases = Vec::from_iter(aliases.into_iter().take(MAX_ALIASES));
        records.extend(self.called(&aliases).await?);
        Ok(AdvisoryAnswer {
            found: !records.is_empty(),
            advisory: describe(&id, &records),
            source: self.name(),
            query: id,
            model_note: None,
        })
    }

    async fn called(&mut self, ids: &[String]) -> Result<Vec<Record>> {
        match self {
            Self::Local(copy) => copy.records(ids).await,
            Self::Api(api) => api.called(ids).await,
            Self::Missing(why) => {
                let mut error = Error::new(
                    ErrorCode::Unavailable,
                    format!("no advisory can be looked up: {why}"),
                );
                error.0.retryable = false;
                Err(error)
            }
        }
    }
}
