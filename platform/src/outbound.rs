//! Every request that the platform itself makes goes through here.

use std::path::PathBuf;
use std::time::Duration;

use axum::http::{Request, Response};
use goosy_http::{Setup, SetupError, is_loopback, root_cause};
use goosy_protocol::ErrorCode;
use goosy_triage::{Transport, Unanswered};
use http_body_util::{BodyExt as _, Limited};
use url::Url;

use crate::error::{Error, Result};

const CONNECT_TIME: Duration = Duration::from_secs(3);
#[cfg(feature = "server")]
const REQUEST_TIME: Duration = Duration::from_secs(15);
const MAX_RESPONSE_BYTES: usize = 32 << 20;

/// What the platform may contact, and whom it trusts there.
#[derive(Debug, Clone, Default)]
pub struct Network {
    /// Nothing but loopback is contacted.
    pub offline: bool,
    /// Roots to trust besides the system's.
    pub ca_file: Option<PathBuf>,
}

/// A client for one service. It follows no redirect.
#[derive(Clone)]
pub(crate) struct Http {
    client: reqwest::Client,
    offline: bool,
}

impl Network {
    /// A client for the service at `address`, which `setting` names.
    #[cfg(feature = "server")]
    pub(crate) fn client(&self, setting: &str, address: &str) -> Result<Http> {
        self.client_with_timeout(setting, address, Some(REQUEST_TIME))
    }

    /// A client for a service that may be `silent` for so long, or for any time.
    pub(crate) fn client_with_timeout(
        &self,
        setting: &str,
        address: &str,
        silent: Option<Duration>,
    ) -> Result<Http> {
        let invalid = |why: String| Error::invalid(format!("{setting}: {why}"));
        let url = Url::parse(address).map_err(|why| invalid(why.to_string()))?;
        permit(&url, self.offline).map_err(invalid)?;
        let setup = Setup {
            user_agent: concat!("goosy-platform/", env!("CARGO_PKG_VERSION")),
            is_tls: url.scheme() == "https",
            is_loopback: is_loopback(&url),
            ca_file: self.ca_file.as_deref(),
            connect_timeout: CONNECT_TIME,
            read_timeout: silent,
        };
        let client = setup.build().map_err(|error| match error {
            SetupError::CaFile(message) => Error::invalid(message),
            SetupError::Tls(cause) => invalid(format!(
                "cannot set up TLS ({cause}); install the system's CA certificates"
            )),
        })?;
        Ok(Http {
            client,
            offline: self.offline,
        })
    }
}

impl Http {
    /// For a library that makes its own requests, to the address that was checked.
    #[cfg(feature = "s3")]
    pub(crate) fn into_client(self) -> reqwest::Client {
        self.client
    }

    #[cfg(feature = "server")]
    pub(crate) async fn send(&self, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>> {
        self.send_within(request, REQUEST_TIME).await
    }

    pub(crate) async fn send_within(
        &self,
        request: Request<Vec<u8>>,
        time: Duration,
    ) -> Result<Response<Vec<u8>>> {
        let failed = failure(&request);
        let (head, body) = Response::from(self.start(request, time).await?).into_parts();
        let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await;
        let body = body.map_err(|error| failed(error.to_string()))?;
        Ok(Response::from_parts(head, body.to_bytes().into()))
    }

    /// Saves a file of any size.
    #[cfg(feature = "server")]
    pub(crate) async fn download(&self, address: &str, path: &std::path::Path) -> Result<()> {
        use tokio::io::AsyncWriteExt as _;
        const DOWNLOAD_TIME: Duration = Duration::from_secs(3600);

        let request = Request::get(address).body(Vec::new());
        let request = request.map_err(|why| Error::invalid(format!("not an address: {why}")))?;
        let failed = failure(&request);
        let mut response = self.start(request, DOWNLOAD_TIME).await?;
        if !response.status().is_success() {
            return Err(failed(format!(
                "{} is {}",
                response.url().path(),
                response.status()
            )));
        }
        let mut file = tokio::fs::File::create(path).await?;
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| failed(cause(&error)))?
        {
            file.write_all(&chunk).await?;
        }
        Ok(file.flush().await?)
    }

    /// The address is checked each time, since one service's answer may name another.
    async fn start(&self, request: Request<Vec<u8>>, time: Duration) -> Result<reqwest::Response> {
        let failed = failure(&request);
        let mut request =
            reqwest::Request::try_from(request).map_err(|error| failed(cause(&error)))?;
        permit(request.url(), self.offline).map_err(&failed)?;
        *request.timeout_mut() = Some(time);
        let response = self.client.execute(request).await;
        response.map_err(|error| failed(cause(&error)))
    }
}

/// Tells a request that never left from one that may have been billed.
impl Transport for Http {
    async fn exchange(
        &self,
        request: Request<Vec<u8>>,
        time: Duration,
    ) -> Result<Response<Vec<u8>>, Unanswered> {
        let host = request.uri().host().unwrap_or_default().to_owned();
        let unsent = |why: String| Unanswered {
            sent: false,
            why: format!("cannot reach {host}: {why}"),
        };
        let lost = |why: String| Unanswered {
            sent: true,
            why: format!("no answer from {host}: {why}"),
        };
        let request = reqwest::Request::try_from(request).map_err(|error| unsent(cause(&error)))?;
        permit(request.url(), self.offline).map_err(unsent)?;
        let exchange =
            async {
                let response = self.client.execute(request).await.map_err(|error| {
                    match error.is_connect() {
                        true => unsent(cause(&error)),
                        false => lost(cause(&error)),
                    }
                })?;
                let (head, body) = Response::from(response).into_parts();
                let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await;
                let body = body.map_err(|error| lost(error.to_string()))?;
                Ok(Response::from_parts(head, body.to_bytes().into()))
            };
        let late = |_| {
            lost(format!(
                "it timed out after {time:?}, which GOOSY_LLM_TIMEOUT sets"
            ))
        };
        tokio::time::timeout(time, exchange).await.map_err(late)?
    }
}

fn failure(request: &Request<Vec<u8>>) -> impl Fn(String) -> Error + use<> {
    let host = request.uri().host().unwrap_or_default().to_owned();
    move |why| {
        Error::new(
            ErrorCode::Unavailable,
            format!("cannot reach {host}: {why}"),
        )
    }
}

/// Whether no one on the way can read what is sent to `url`.
pub(crate) fn is_private_channel(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

fn permit(url: &Url, offline: bool) -> Result<(), String> {
    if !is_private_channel(url) {
        return Err("the address must be https, or http on loopback".to_owned());
    }
    if offline && !is_loopback(url) {
        return Err("GOOSY_OFFLINE allows only loopback".to_owned());
    }
    Ok(())
}

fn cause(error: &reqwest::Error) -> String {
    root_cause(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_and_offline_each_allow_only_loopback() {
        for (address, online, offline) in [
            ("https://id.example", true, false),
            ("http://id.example", false, false),
            ("http://localhost.example", false, false),
            ("ftp://127.0.0.1", false, false),
            ("http://127.0.0.1:9", true, true),
            ("http://[::1]:9", true, true),
            ("https://localhost", true, true),
        ] {
            let url = Url::parse(address).unwrap();
            let permitted = [false, true].map(|offline| permit(&url, offline).is_ok());
            assert_eq!(permitted, [online, offline], "{address}");
        }
    }
}
