//! Signing in through an OpenID Connect provider: the code flow, with PKCE.
//!
//! A flow keeps no row. Its state, nonce and verifier all derive from one secret in the browser's
//! cookie. The provider is discovered anew each time, so its keys are never stale.

use std::str::FromStr;

use futures_util::future::BoxFuture;
use goosy_protocol::ErrorCode;
use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
    CoreResponseMode, CoreUserInfoClaims,
};
use openidconnect::{
    AdditionalClaims, AsyncHttpClient, AuthType, AuthorizationCode, ClientId, ClientSecret,
    CsrfToken, EndpointMaybeSet, EndpointNotSet, EndpointSet, HttpRequest, HttpResponse, IdToken,
    IssuerUrl, Nonce, OAuth2TokenResponse as _, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    Scope, TokenResponse as _,
};
use secrecy::{ExposeSecret as _, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use crate::credential::Credential;
use crate::error::{Error, Result};
use crate::outbound::Http;

/// The configured provider, and this platform's registration with it.
pub(crate) struct Provider {
    pub(crate) http: Http,
    pub(crate) issuer: String,
    pub(crate) client_id: String,
    pub(crate) client_secret: Option<SecretString>,
    pub(crate) admission: Admission,
    pub(crate) team: Option<String>,
}

/// Someone whom the provider vouches for, and who is admitted.
pub(crate) struct Person {
    /// The issuer and subject.
    pub(super) identity: String,
    /// What to call them, best first.
    pub(super) names: Vec<String>,
}

/// Who may sign in: `*`, addresses and `@domain`s.
#[derive(Clone)]
pub(crate) struct Admission(Vec<String>);

/// Entra sends no `email_verified`. Its optional `xms_edov` says that the owner of the address's
/// domain is verified.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct EntraClaims {
    xms_edov: Option<Value>,
}

impl AdditionalClaims for EntraClaims {}

impl EntraClaims {
    fn email_verified(&self) -> Option<bool> {
        let is_true = |claim: &Value| *claim == true || *claim == "true" || *claim == "1";
        self.xms_edov.as_ref().map(is_true)
    }
}

type Token = IdToken<
    EntraClaims,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

type Client = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;

impl Provider {
    /// Where to send the browser that holds `flow`.
    pub(crate) async fn authorization(&self, flow: &Credential, callback: String) -> Result<Url> {
        let (state, nonce) = (CsrfToken::new(flow.derive(STATE)), nonce(flow));
        let metadata = self.discover().await?;
        let has_scope = |name| {
            let mut scopes = metadata.scopes_supported().into_iter().flatten();
            scopes.any(|it| it.as_str() == name)
        };
        let modes = metadata.response_modes_supported();
        let has_mode = |mode| modes.is_some_and(|all| all.contains(&mode));
        // Apple has `name` in place of `profile`, and answers a request for any scope only by a form.
        let has_profile = has_scope("profile") || !has_scope("name");
        let by_form = has_mode(CoreResponseMode::FormPost)
            && !(has_profile && has_mode(CoreResponseMode::Query));
        let scopes = ["email"]
            .into_iter()
            .chain(has_profile.then_some("profile"));
        let client = self.client(metadata, callback)?;
        let challenge = PkceCodeChallenge::from_code_verifier_sha256(&verifier(flow));
        let mut request = client
            .authorize_url(
                CoreAuthenticationFlow::AuthorizationCode,
                || state,
                || nonce,
            )
            .add_scopes(scopes.map(|scope| Scope::new(scope.to_owned())))
            .set_pkce_challenge(challenge);
        if by_form {
            request = request.add_extra_param("response_mode", "form_post");
        }
        Ok(request.url().0)
    }

    /// Redeems the code that the provider sent back to the browser that holds `flow`.
    pub(crate) async fn identify(
        &self,
        flow: &Credential,
        state: &str,
        code: String,
        callback: String,
    ) -> Result<Person> {
        if !flow.derives(STATE, state) {
            return Err(refused(
                "this sign-in was not started in this browser; start again",
            ));
        }
        let client = self.client(self.discover().await?, callback)?;
        let exchange = client.exchange_code(AuthorizationCode::new(code));
        let exchange = exchange.map_err(failed)?.set_pkce_verifier(verifier(flow));
        let tokens = exchange.request_async(&self.http).await.map_err(failed)?;
        let id_token = tokens
            .id_token()
            .ok_or_else(|| refused("the provider sent no ID token"))?;
        let id_token: Token = id_token.to_string().parse().map_err(failed)?;
        let claims = id_token.claims(&client.id_token_verifier(), &nonce(flow));
        let claims = claims.map_err(failed)?;

        let verified = claims
            .email_verified()
            .or(claims.additional_claims().email_verified());
        let mut email = claims.email().zip(verified);
        let mut username = claims.preferred_username();
        // In the code flow, a provider may keep these claims out of the ID token.
        let info: CoreUserInfoClaims;
        let subject = Some(claims.subject().clone());
        if email.is_none()
            && let Ok(request) = client.user_info(tokens.access_token().clone(), subject)
        {
            info = request.request_async(&self.http).await.map_err(failed)?;
            email = info.email().zip(info.email_verified());
            username = username.or(info.preferred_username());
        }
        let email = email.and_then(|(email, verified)| verified.then_some(email.as_str()));
        if !self.admission.admits(email) {
            return Err(refused(&match email {
                Some(email) => format!(
                    "the address {email} is not allowed here; ask whoever runs this platform"
                ),
                None => {
                    "the provider did not confirm an e-mail address for this account".to_owned()
                }
            }));
        }
        let names = [email, username.map(|name| name.as_str())];
        Ok(Person {
            identity: format!("{} {}", self.issuer, claims.subject().as_str()),
            names: names.into_iter().flatten().map(str::to_owned).collect(),
        })
    }

    /// What the button calls the provider.
    pub(crate) fn label(&self) -> String {
        let url = Url::parse(&self.issuer).ok();
        url.and_then(|url| url.host_str().map(str::to_owned))
            .unwrap_or_default()
    }

    async fn discover(&self) -> Result<CoreProviderMetadata> {
        let issuer = IssuerUrl::new(self.issuer.clone()).map_err(failed)?;
        let metadata = CoreProviderMetadata::discover_async(issuer, &self.http).await;
        metadata.map_err(failed)
    }

    fn client(&self, metadata: CoreProviderMetadata, callback: String) -> Result<Client> {
        let methods = metadata.token_endpoint_auth_methods_supported();
        let auth_type = match methods
            .is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic))
        {
            true => AuthType::BasicAuth,
            false => AuthType::RequestBody,
        };
        let secret = self.client_secret.as_ref();
        let secret = secret.map(|secret| ClientSecret::new(secret.expose_secret().to_owned()));
        let id = ClientId::new(self.client_id.clone());
        Ok(CoreClient::from_provider_metadata(metadata, id, secret)
            .set_auth_type(auth_type)
            .set_redirect_uri(RedirectUrl::new(callback).map_err(failed)?))
    }
}

const STATE: &str = "goosy OpenID Connect state";

fn nonce(flow: &Credential) -> Nonce {
    Nonce::new(flow.derive("goosy OpenID Connect nonce"))
}

fn verifier(flow: &Credential) -> PkceCodeVerifier {
    PkceCodeVerifier::new(flow.derive("goosy OpenID Connect verifier"))
}

fn refused(message: &str) -> Error {
    Error::new(ErrorCode::Forbidden, message)
}

/// The cause is for the operator: the visitor is not signed in, and can do nothing about it.
fn failed(error: impl std::error::Error) -> Error {
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |&it| it.source());
    let cause = Vec::from_iter(causes.map(ToString::to_string)).join(": ");
    tracing::warn!(cause, "a sign-in through OpenID Connect failed");
    refused("signing in through the provider failed; the platform's log has the cause")
}

impl Admission {
    fn admits(&self, verified_email: Option<&str>) -> bool {
        // Not Unicode's lower case, in which the Kelvin sign is a `k`.
        let email = verified_email.unwrap_or_default().to_ascii_lowercase();
        let domain = email.rfind('@').map(|at| &email[at..]);
        let mut entries = self.0.iter();
        entries.any(|entry| entry == "*" || *entry == email || Some(entry.as_str()) == domain)
    }
}

impl FromStr for Admission {
    type Err = &'static str;

    fn from_str(list: &str) -> Result<Self, Self::Err> {
        let entries = list
            .split([',', ' ', '\r'])
            .filter(|entry| !entry.is_empty());
        let entries = Vec::from_iter(entries.map(str::to_ascii_lowercase));
        let is_valid =
            |entry: &String| entry == "*" || (entry.contains('@') && !entry.contains('*'));
        match !entries.is_empty() && entries.iter().all(is_valid) {
            true => Ok(Self(entries)),
            false => {
                Err("list addresses like ann@example.com and domains like @example.com, or give *")
            }
        }
    }
}

impl<'c> AsyncHttpClient<'c> for Http {
    type Error = goosy_protocol::ApiError;
    type Future = BoxFuture<'c, Result<HttpResponse, Self::Error>>;

    fn call(&'c self, request: HttpRequest) -> Self::Future {
        Box::pin(async move { Ok(self.send(request).await?) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_domain_admits_only_its_own_addresses() {
        let admission: Admission = "@Work.example, bob@home.example,".parse().unwrap();
        for (email, expected) in [
            (Some("Ann@work.example"), true),
            (Some("bob@home.example"), true),
            (Some("eve@home.example"), false),
            (Some("eve@notwork.example"), false),
            (Some("eve@work.example.test"), false),
            (Some("eve@work.example@evil.test"), false),
            (Some("eve@wor\u{212a}.example"), false),
            (None, false),
        ] {
            assert_eq!(admission.admits(email), expected, "{email:?}");
        }
        assert!("*".parse::<Admission>().unwrap().admits(None));
        for list in [",", "work.example", "*@work.example"] {
            assert!(list.parse::<Admission>().is_err(), "{list}");
        }
    }
}
