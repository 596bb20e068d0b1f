//! Who is calling. A handler learns it only from [`Caller`], whose type names the scope it needs.

use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::AUTHORIZATION;
use axum::http::request::Parts;
use goosy_protocol::{ErrorCode, Scope};

use crate::accounts::tokens;
use crate::app::App;
use crate::credential::Credential;
use crate::error::{Error, Result};
use crate::identity::Identity;

/// An [`Identity`] that has the scopes of `P`.
pub(crate) struct Caller<P>(Identity, PhantomData<P>);

pub(crate) trait Permission {
    const SCOPES: &'static [Scope];
}

macro_rules! permissions {
    ($($(#[$meta:meta])* $name:ident = [$($scope:ident),*];)+) => {$(
        $(#[$meta])*
        pub(crate) enum $name {}

        impl Permission for $name {
            const SCOPES: &'static [Scope] = &[$(Scope::$scope),*];
        }
    )+};
}

permissions! {
    ScanRead = [ScanRead];
    ScanWrite = [ScanWrite];
    PatchWrite = [PatchWrite];
    FindingsWrite = [FindingsWrite];
    ProjectDelete = [ScanWrite, FindingsWrite];
    ModelUse = [ScanRead, ModelUse];
    VerifyRun = [ScanRead, VerifyRun];
    /// Only for what a token may learn about itself.
    AnyToken = [];
}

impl<P: Permission> FromRequestParts<Arc<App>> for Caller<P> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self> {
        let digest = bearer(parts)
            .ok_or_else(|| refused("this route needs a token in `Authorization: Bearer TOKEN`"))?
            .digest();
        let local = app.local_tokens.read().await.get(&digest).cloned();
        let identity = match local {
            Some(identity) => identity,
            None => tokens::identify(&app.store, digest)
                .await?
                .ok_or_else(|| refused("the token is unknown, expired or revoked"))?,
        };
        identity.require(P::SCOPES)?;
        app.throttle.admit(identity.team_id).await?;
        Ok(Self(identity, PhantomData))
    }
}

impl<P> Deref for Caller<P> {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.0
    }
}

pub(crate) fn bearer(parts: &Parts) -> Option<Credential> {
    let header = parts.headers.get(AUTHORIZATION)?.to_str().ok()?;
    let (scheme, token) = header.split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| token.trim().to_owned().into())
}

fn refused(cause: &str) -> Error {
    let message = format!("{cause}; run `goosy-mcp login`, or set GOOSY_TOKEN to a valid token");
    Error::new(ErrorCode::AuthRequired, message)
}
