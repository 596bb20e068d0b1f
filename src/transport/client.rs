//! HTTP to one platform: trust, proxies, time-outs and retries. No request can go anywhere else.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use goosy_http::{Setup, SetupError, root_cause};
use goosy_protocol::{ApiError, ErrorCode, Health};
use http::{Request, Response};
use reqwest::{Body, Client};

use super::{failure, read_body};
use crate::settings::{ApiBase, Settings, Timeouts};

const ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(400);
/// A longer `Retry-After` is passed on to the caller, since a tool call cannot wait it out.
const LONGEST_WAIT: Duration = Duration::from_secs(15);

/// Makes a request anew for each attempt. Not generic, so that the retries are compiled only once.
pub(crate) type Prepare<'a> = &'a (dyn Fn() -> Result<Request<Body>, ApiError> + Sync);

pub(crate) struct Http {
    base: ApiBase,
    client: Client,
    pub(crate) timeouts: Timeouts,
}

impl Http {
    pub(crate) fn new(settings: &Settings, base: ApiBase) -> Result<Self, ApiError> {
        let invalid = |message| ApiError::new(ErrorCode::InvalidArgument, message);
        if settings.offline && !base.is_loopback() {
            return Err(invalid(format!(
                "GOOSY_OFFLINE allows only loopback, and the platform is {base}. Unset it to \
                 reach that platform."
            )));
        }
        let setup = Setup {
            user_agent: concat!("goosy-mcp/", env!("CARGO_PKG_VERSION")),
            is_tls: base.is_tls(),
            is_loopback: base.is_loopback(),
            ca_file: settings.ca_file.as_deref(),
            connect_timeout: settings.timeouts.connect,
            read_timeout: None,
        };
        let client = setup.build().map_err(|error| match error {
            SetupError::CaFile(message) => invalid(message),
            SetupError::Tls(cause) => invalid(format!(
                "Cannot set up TLS: {cause}. Install the system's CA certificates, or set GOOSY_CA_FILE."
            )),
        })?;
        Ok(Self {
            base,
            client,
            timeouts: settings.timeouts,
        })
    }

    pub(crate) fn base(&self) -> &ApiBase {
        &self.base
    }

    /// Asks once, and without a token.
    pub(crate) async fn health(&self) -> Result<Health, ApiError> {
        let request = Request::get("/healthz")
            .body(Body::default())
            .map_err(super::unsendable)?;
        super::decode(&self.send_once(self.timeouts.request, request).await?)
    }

    /// Who issued the certificate that the platform's address shows, if it shows one.
    pub(crate) async fn certificate_issuer(&self) -> Option<String> {
        super::issuer::at(&self.base, self.timeouts.connect).await
    }

    /// Sends `request`, and again after a failure that may pass. It must be safe to repeat.
    pub(crate) async fn send(
        &self,
        timeout: Duration,
        request: Prepare<'_>,
    ) -> Result<Response<Bytes>, ApiError> {
        let mut attempt = 1;
        loop {
            let started = tokio::time::Instant::now();
            let result = self.send_once(timeout, request()?).await;
            let asked = match &result {
                Ok(response) if failure::is_passing(response.status()) => {
                    failure::retry_after(response).unwrap_or_default()
                }
                // A server that used up the whole time-out would only do so again.
                Err(error) if error.retryable && started.elapsed() < timeout => Duration::ZERO,
                _ => return result,
            };
            if attempt == ATTEMPTS || asked > LONGEST_WAIT {
                return result;
            }
            // The jitter keeps clients that failed together from returning together.
            let backoff = FIRST_BACKOFF * (1 << (attempt - 1));
            let wait = asked + backoff.mul_f64(rand::random_range(0.5..1.0));
            tracing::debug!(attempt, ?wait, "the request will be retried");
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    /// Sends `request`, whose address is a path and query below the API base.
    pub(crate) async fn send_once(
        &self,
        timeout: Duration,
        mut request: Request<Body>,
    ) -> Result<Response<Bytes>, ApiError> {
        let (method, path) = (request.method().clone(), request.uri().path().to_owned());
        let route = request.uri().path_and_query().map_or("/", |it| it.as_str());
        let address = format!("{}{route}", self.base);
        *request.uri_mut() = address.parse().map_err(super::unsendable)?;
        let request = reqwest::Request::try_from(request).map_err(super::unsendable)?;
        let exchange = async { read_body(self.client.execute(request).await?.into()).await };
        let response = tokio::time::timeout(timeout, exchange)
            .await
            .map_err(|_| failure::timed_out(&format!("The platform at {}", self.base), timeout))?
            .map_err(|error| self.unreachable(&*error))?;
        tracing::debug!(%method, path, status = response.status().as_u16(), "request");
        Ok(response)
    }

    fn unreachable(&self, error: &(dyn Error + 'static)) -> ApiError {
        let (base, cause) = (&self.base, root_cause(error));
        let remedy = match cause.downcast_ref::<rustls::Error>() {
            None => {
                let message = format!(
                    "Cannot reach the platform at {base}: {cause}. Check that it is running, and \
                     the address, network and proxy; `goosy-mcp doctor` tests them."
                );
                return ApiError::new(ErrorCode::Unavailable, message);
            }
            Some(rustls::Error::InvalidCertificate(_)) => {
                "If a private CA signs it, or inspects your traffic, add that CA to the system's \
                 trust store or name its PEM file in GOOSY_CA_FILE."
            }
            Some(_) => "Check that this address and port speak HTTPS.",
        };
        ApiError {
            retryable: false,
            ..ApiError::new(
                ErrorCode::Unavailable,
                format!("TLS with the platform at {base} failed: {cause}. {remedy}"),
            )
        }
    }
}
