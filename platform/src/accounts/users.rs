//! Accounts: making them, and what an operator can do to them.

use goosy_protocol::ErrorCode;
use sea_orm::DatabaseTransaction;
use secrecy::SecretString;

use super::oidc::Person;
use super::{canonical, passwords};
use crate::error::{Error, Result};
use crate::store::tables::user;
use crate::store::tokens::{self, TokenKind};
use crate::store::users::NewUser;
use crate::store::{Store, audit, device_grants, users};

const MAX_NAME_CHARS: usize = 100;

/// Adds a user to `team`, or to a new team of one.
pub(crate) async fn add(
    store: &Store,
    name: &str,
    team: Option<&str>,
    password: SecretString,
) -> Result<user::Model> {
    let name = checked_name(name)?;
    let team = team.map(checked_name).transpose()?;
    let hash = passwords::hash(password).await?;
    let txn = store.write().await?;
    if users::named(&txn, &name).await?.is_some() {
        return Err(Error::invalid(format!("the user {name} exists already")));
    }
    // Otherwise a user who happened to share a team's name would see its code.
    if team.is_none() && users::team_named(&txn, &name).await?.is_some() {
        return Err(Error::invalid(format!(
            "a team named {name} exists; pass --team {name} to join it, or --team with another name"
        )));
    }
    let user = NewUser {
        name: name.clone(),
        password_hash: Some(hash),
        oidc_identity: None,
    };
    let user = users::insert(&txn, user, team.as_ref().unwrap_or(&name)).await?;
    audit::record(&txn, Some(user.id), "user.add", "with a password").await?;
    txn.commit().await?;
    Ok(user)
}

/// The account of someone whom an OpenID provider vouches for, made at their first sign-in.
///
/// It is found by issuer and subject alone. A name or an address is the person's own choice at
/// many providers, and so never leads to an existing account or team.
pub(crate) async fn of_provider(
    store: &Store,
    person: &Person,
    team: Option<&str>,
) -> Result<user::Model> {
    let txn = store.write().await?;
    if let Some(user) = users::with_identity(&txn, &person.identity).await? {
        let message = "this account is disabled; ask whoever runs this platform";
        return match user.disabled {
            true => Err(Error::new(ErrorCode::Forbidden, message)),
            false => Ok(user),
        };
    }
    let mut name = person.names.iter().find_map(|name| checked_name(name).ok());
    if let Some(wanted) = &name
        && users::named(&txn, wanted).await?.is_some()
    {
        name = None;
    }
    let tag = blake3::hash(person.identity.as_bytes()).to_hex();
    let name = name.unwrap_or_else(|| format!("user-{}", &tag[..12]));
    // No one can ask for a team with `~` in its name.
    let team = team.map_or_else(|| format!("~{name}"), str::to_owned);
    let user = NewUser {
        name,
        password_hash: None,
        oidc_identity: Some(person.identity.clone()),
    };
    let user = users::insert(&txn, user, &team).await?;
    audit::record(&txn, Some(user.id), "user.add", "through OpenID Connect").await?;
    txn.commit().await?;
    Ok(user)
}

/// Ends the user's logins and browser sessions. Their CI tokens stay.
pub(crate) async fn set_password(store: &Store, name: &str, password: SecretString) -> Result<()> {
    let user = get(store, name).await?;
    if user.oidc_identity.is_some() {
        let message = format!(
            "{} signs in through OpenID Connect, and has no password",
            user.name
        );
        return Err(Error::invalid(message));
    }
    let (id, hash) = (user.id, passwords::hash(password).await?);
    let txn = store.write().await?;
    users::set(&txn, id, user::Column::PasswordHash, hash).await?;
    revoke_all_but(&txn, id, &[TokenKind::Ci]).await?;
    audit::record(&txn, Some(id), "user.password", "").await?;
    Ok(txn.commit().await?)
}

/// Disabling revokes everything that the user holds. The team keeps their scans.
pub(crate) async fn set_disabled(store: &Store, name: &str, disabled: bool) -> Result<()> {
    let id = get(store, name).await?.id;
    let txn = store.write().await?;
    users::set(&txn, id, user::Column::Disabled, disabled).await?;
    if disabled {
        revoke_all_but(&txn, id, &[]).await?;
    }
    let action = if disabled {
        "user.disable"
    } else {
        "user.enable"
    };
    audit::record(&txn, Some(id), action, "").await?;
    Ok(txn.commit().await?)
}

/// The user's tokens act for the new team from now on. The old team keeps their scans.
pub(crate) async fn move_to(store: &Store, name: &str, team: &str) -> Result<()> {
    let (id, team) = (get(store, name).await?.id, checked_name(team)?);
    let txn = store.write().await?;
    // Once for the team that is left, and once for the one that is joined.
    audit::record(&txn, Some(id), "user.leave", format!("for {team}")).await?;
    let team_id = users::team(&txn, &team).await?.id;
    users::set(&txn, id, user::Column::TeamId, team_id).await?;
    audit::record(&txn, Some(id), "user.join", "").await?;
    Ok(txn.commit().await?)
}

async fn revoke_all_but(txn: &DatabaseTransaction, user_id: i64, kept: &[TokenKind]) -> Result<()> {
    tokens::delete_all_but(txn, user_id, kept).await?;
    device_grants::delete_approved_by(txn, user_id).await
}

pub(crate) async fn get(store: &Store, name: &str) -> Result<user::Model> {
    let user = users::named(&store.db, &canonical(name)).await?;
    user.filter(|user| user.name != users::LOCAL)
        .ok_or_else(|| {
            Error::not_found(format!(
                "there is no user {name:?}; `goosy-platform user add NAME` makes one"
            ))
        })
}

/// A user's or team's name, as it is stored.
pub(crate) fn checked_name(name: &str) -> Result<String> {
    let name = canonical(name);
    let is_allowed = |c: char| c.is_alphanumeric() || "._-@+".contains(c);
    if !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) || !name.chars().all(is_allowed) {
        return Err(Error::invalid(format!(
            "{name:?} is not a name: use 1 to {MAX_NAME_CHARS} letters, digits and . _ - @ +"
        )));
    }
    Ok(name)
}
