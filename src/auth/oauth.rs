//! The OAuth routes: the device grant (RFC 8628), refresh (RFC 6749) and revocation (RFC 7009).

use std::time::Duration;

use futures_util::future::BoxFuture;
use goosy_protocol::{ApiError, ErrorCode, LoginPrompt, Scope};
use http::header::CONTENT_TYPE;
use oauth2::basic::{BasicClient, BasicErrorResponseType, BasicTokenResponse};
use oauth2::{
    AsyncHttpClient, ClientId, DeviceAuthorizationUrl, DeviceCodeErrorResponseType, ErrorResponse,
    HttpRequest, HttpResponse, RefreshToken, RequestTokenError,
    StandardDeviceAuthorizationResponse, TokenResponse, TokenUrl,
};
use tokio::time::Instant;
use url::Url;

use crate::config::login::{Login, now};
use crate::transport::client::Http;
use crate::transport::failure::from_response as failure;

const CLIENT_ID: &str = "goosy-mcp";
/// A server's clock may run slow, and each poll that it takes for early costs 5 s on all later ones.
const POLL_MARGIN: Duration = Duration::from_millis(250);
const LONGEST_GRANT: Duration = Duration::from_secs(3600);

/// A login that waits for a person's approval.
#[derive(Clone)]
pub(crate) struct Grant {
    details: StandardDeviceAuthorizationResponse,
    expires: Instant,
}

impl Grant {
    pub(crate) async fn start(http: &Http, scopes: &[Scope]) -> Result<Self, ApiError> {
        let address = DeviceAuthorizationUrl::from_url(route("device/start")?);
        let details: StandardDeviceAuthorizationResponse = client()
            .set_device_authorization_url(address)
            .exchange_device_code()
            .add_scopes(
                scopes
                    .iter()
                    .map(|scope| oauth2::Scope::new(scope.to_string())),
            )
            .request_async(&Adapter { http, retry: true })
            .await
            .map_err(refusal)?;
        Ok(Self {
            expires: Instant::now() + details.expires_in().min(LONGEST_GRANT),
            details,
        })
    }

    pub(crate) fn prompt(&self) -> LoginPrompt {
        LoginPrompt {
            verification_uri: self.details.verification_uri().to_string(),
            user_code: self.details.user_code().secret().clone(),
            expires_in: self.expires.duration_since(Instant::now()).as_secs(),
        }
    }

    /// The approval page, with the code filled in where the platform offers that.
    pub(crate) fn page(&self) -> &str {
        let complete = self.details.verification_uri_complete();
        complete.map_or(self.details.verification_uri(), |page| page.secret())
    }

    pub(super) fn interval(&self) -> Duration {
        self.details.interval().max(Duration::from_secs(1))
    }

    /// Polls until the person has decided or the code has expired.
    pub(super) async fn approval(&self, http: &Http) -> Result<Login, ApiError> {
        let ended = |how: &str| {
            let message = format!("{how}. Run `goosy-mcp login` to try again.");
            ApiError::new(ErrorCode::AuthRequired, message)
        };
        let expired = || ended("The code expired before the login was approved");
        let client = client().set_token_uri(TokenUrl::from_url(route("device/poll")?));
        let adapter = Adapter { http, retry: false };
        let pause = |interval: Duration| {
            tokio::time::sleep(interval.max(self.interval()).saturating_add(POLL_MARGIN))
        };
        let poll = async {
            pause(Duration::ZERO).await;
            client
                .exchange_device_access_token(&self.details)
                // The default of 10 s would undo a `slow_down` after one failed poll.
                .set_max_backoff_interval(Duration::from_secs(60))
                .request_async(&adapter, pause, Some(LONGEST_GRANT))
                .await
        };
        match tokio::time::timeout_at(self.expires, poll)
            .await
            .map_err(|_| expired())?
        {
            Ok(tokens) => Ok(login(&tokens)),
            Err(RequestTokenError::ServerResponse(answer)) => Err(match answer.error() {
                DeviceCodeErrorResponseType::AccessDenied => ended("The login was denied"),
                DeviceCodeErrorResponseType::ExpiredToken => expired(),
                _ => refusal(RequestTokenError::ServerResponse(answer)),
            }),
            Err(error) => Err(refusal(error)),
        }
    }
}

/// New tokens, or none if the platform no longer honours `token`.
pub(super) async fn refresh(http: &Http, token: &RefreshToken) -> Result<Option<Login>, ApiError> {
    let client = client().set_token_uri(TokenUrl::from_url(route("refresh")?));
    let adapter = Adapter { http, retry: true };
    match client
        .exchange_refresh_token(token)
        .request_async(&adapter)
        .await
    {
        Ok(tokens) => {
            let mut login = login(&tokens);
            login.refresh_token.get_or_insert_with(|| token.clone());
            Ok(Some(login))
        }
        Err(RequestTokenError::ServerResponse(answer))
            if *answer.error() == BasicErrorResponseType::InvalidGrant =>
        {
            Ok(None)
        }
        Err(error) => Err(refusal(error)),
    }
}

/// Revoking a refresh token ends its access tokens too. The oauth2 crate is not used for this, as
/// it refuses plain HTTP even on loopback.
pub(super) async fn revoke(http: &Http, login: &Login) -> Result<(), ApiError> {
    let token = login
        .refresh_token
        .as_ref()
        .map_or(login.access_token.secret(), |it| it.secret());
    let form = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs([("client_id", CLIENT_ID), ("token", token)])
        .finish();
    let request = http::Request::post(route("revoke")?.as_str())
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(form)
        .map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))?;
    let response = http
        .send(http.timeouts.login, &|| Ok(request.clone().map(Into::into)))
        .await?;
    match response.status().is_success() {
        true => Ok(()),
        false => Err(failure(&response)),
    }
}

fn client() -> BasicClient {
    BasicClient::new(ClientId::new(CLIENT_ID.into()))
}

/// The oauth2 crate wants whole addresses, of which [`Http`] uses only the path.
fn route(name: &str) -> Result<Url, ApiError> {
    Url::parse(&format!("http://localhost/api/platform/auth/{name}"))
        .map_err(|error| ApiError::new(ErrorCode::Internal, error.to_string()))
}

fn login(tokens: &BasicTokenResponse) -> Login {
    Login {
        access_token: tokens.access_token().clone(),
        refresh_token: tokens.refresh_token().cloned(),
        expires_at: tokens
            .expires_in()
            .map(|life| now().saturating_add(life.as_secs())),
    }
}

fn refusal<E: ErrorResponse>(error: RequestTokenError<ApiError, E>) -> ApiError {
    match error {
        RequestTokenError::Request(error) => error,
        RequestTokenError::ServerResponse(answer) => {
            let message = format!("The platform refused the login: {answer}");
            ApiError::new(ErrorCode::AuthRequired, message)
        }
        // The body is not repeated: it may hold a token.
        RequestTokenError::Parse(..) | RequestTokenError::Other(_) => ApiError::new(
            ErrorCode::InvalidArgument,
            "The server's answer is not OAuth. Check that the API base is the address of a goosy \
             platform.",
        ),
    }
}

/// Lets the oauth2 crate send through [`Http`].
struct Adapter<'a> {
    http: &'a Http,
    /// Polling has a pace of its own, which retries would break.
    retry: bool,
}

impl<'c> AsyncHttpClient<'c> for Adapter<'_> {
    type Error = ApiError;
    type Future = BoxFuture<'c, Result<HttpResponse, ApiError>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move {
            let request = || request.clone().map(Into::into);
            let timeout = self.http.timeouts.login;
            let response = match self.retry {
                true => self.http.send(timeout, &|| Ok(request())).await?,
                false => self.http.send_once(timeout, request()).await?,
            };
            // OAuth answers with these. The crate would end its polling at any other status, but
            // carries on after what it takes for a failure to connect.
            match response.status().as_u16() {
                200 | 400 | 401 => Ok(response.map(Vec::from)),
                _ => Err(failure(&response)),
            }
        })
    }
}
