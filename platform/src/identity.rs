//! Who a token stands for, and what it may do.

use goosy_protocol::{ApiError, ErrorCode, Scope};

use crate::error::{Error, Result};

/// The holder of a valid token.
#[derive(Debug, Clone)]
pub(crate) struct Identity {
    pub(crate) user_id: i64,
    pub(crate) team_id: i64,
    pub(crate) scopes: Vec<Scope>,
    pub(crate) expires_at: Option<i64>,
}

impl Identity {
    /// For a scope that only some requests to a route need.
    pub(crate) fn require(&self, scopes: &[Scope]) -> Result<()> {
        if scopes.iter().all(|scope| self.scopes.contains(scope)) {
            return Ok(());
        }
        let message = format!(
            "this needs the scope {}, and the token has {}; log in again or create a token with that scope",
            join_scopes(scopes),
            join_scopes(&self.scopes),
        );
        Err(Error(ApiError {
            required: Some(scopes.to_vec()),
            granted: Some(self.scopes.clone()),
            ..ApiError::new(ErrorCode::Forbidden, message)
        }))
    }
}

/// Scopes as OAuth writes them, which is also how they are stored.
pub(crate) fn join_scopes(scopes: &[Scope]) -> String {
    let held = Scope::ALL.iter().filter(|scope| scopes.contains(scope));
    let names: Vec<_> = held.map(|scope| scope.as_str()).collect();
    names.join(" ")
}

pub(crate) fn split_scopes(text: &str) -> Result<Vec<Scope>, goosy_protocol::UnknownName> {
    text.split_whitespace().map(str::parse).collect()
}
