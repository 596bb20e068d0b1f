//! Which versions a package has, and since when, from the API of deps.dev.

use std::time::{Duration, SystemTime};

use axum::http::{Request, StatusCode};
use goosy_advisories::{Ecosystem, Release};
use serde::Deserialize;
use tokio::sync::OnceCell;

use crate::config::Advisories;
use crate::outbound::{Http, Network};

const REQUEST_TIME: Duration = Duration::from_secs(15);

pub(super) struct Catalogue {
    base: String,
    network: Network,
    /// Made on first use, since loading the system's roots is slow.
    http: OnceCell<Http>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Version {
    version_key: VersionKey,
    published_at: Option<String>,
    /// Whether it is installed where no version is named.
    #[serde(default)]
    pub(super) is_default: bool,
}

#[derive(Deserialize)]
struct VersionKey {
    version: String,
}

impl Version {
    pub(super) fn name(&self) -> &str {
        &self.version_key.version
    }

    pub(super) fn published(&self) -> Option<SystemTime> {
        humantime::parse_rfc3339(self.published_at.as_ref()?).ok()
    }
}

impl Catalogue {
    pub(crate) fn new(config: &Advisories) -> Self {
        let url = config
            .package_url
            .as_deref()
            .unwrap_or("https://api.deps.dev");
        Self {
            base: url.trim_end_matches('/').trim_end_matches("/v3").to_owned(),
            network: config.network.clone(),
            http: OnceCell::new(),
        }
    }

    /// The versions of a package, of which an unknown one has none, or why they cannot be had.
    pub(super) async fn versions(&self, package: &Release) -> Result<Vec<Version>, String> {
        #[derive(Deserialize)]
        struct Package {
            versions: Vec<Version>,
        }
        let system = match package.ecosystem {
            Ecosystem::Npm => "npm",
            Ecosystem::PyPi => "pypi",
            Ecosystem::Go => "go",
            Ecosystem::CratesIo => "cargo",
            Ecosystem::RubyGems => "rubygems",
            Ecosystem::Maven => "maven",
            Ecosystem::Packagist => return Err("deps.dev does not cover Packagist".to_owned()),
        };
        let client =
            async || (self.network).client_with_timeout("deps.dev", &self.base, Some(REQUEST_TIME));
        let http = self
            .http
            .get_or_try_init(client)
            .await
            .map_err(|error| error.to_string())?;
        let name = String::from_iter(url::form_urlencoded::byte_serialize(
            package.name.as_bytes(),
        ));
        let request = Request::get(format!("{}/v3/systems/{system}/packages/{name}", self.base));
        let request = request
            .body(Vec::new())
            .map_err(|_| "GOOSY_PACKAGE_URL is no address")?;
        let answer = http
            .send_within(request, REQUEST_TIME)
            .await
            .map_err(|error| error.to_string())?;
        match answer.status() {
            StatusCode::NOT_FOUND => Ok(Vec::new()),
            StatusCode::OK => serde_json::from_slice(answer.body())
                .map(|Package { versions }| versions)
                .map_err(|_| "deps.dev sent something that is no package".to_owned()),
            status => Err(format!("deps.dev answered {status}")),
        }
    }
}
