//! Passwords, kept as Argon2id hashes.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher as _, PasswordVerifier as _};
use goosy_protocol::ErrorCode;
use secrecy::{ExposeSecret as _, SecretString};
use tokio::sync::Semaphore;

use super::attempts::{self, Limit};
use super::canonical;
use crate::error::{Error, Result};
use crate::store::tables::user;
use crate::store::{Store, audit, users};

const CHARS: std::ops::RangeInclusive<usize> = 8..=1024;
/// Each hash takes 19 MiB and a core, and anyone can ask for one.
static HASHING: Semaphore = Semaphore::const_new(4);

/// A PHC string.
pub(super) async fn hash(password: SecretString) -> Result<String> {
    if !CHARS.contains(&password.expose_secret().chars().count()) {
        let (least, most) = CHARS.into_inner();
        let message = format!("a password has {least} to {most} characters");
        return Err(Error::invalid(message));
    }
    let hash = in_turn(move || Argon2::default().hash_password(bytes(&password))).await?;
    let hash = hash.map_err(|why| Error::internal(format!("cannot hash the password: {why}")))?;
    Ok(hash.to_string())
}

/// The user with this name and password. Neither the answer nor the work done for it tells
/// whether the name exists.
pub(crate) async fn verify(
    store: &Store,
    name: &str,
    password: SecretString,
    network: &str,
) -> Result<user::Model> {
    let name = canonical(name);
    let limits = Limit::passwords(&name, network);
    attempts::take(store, &limits).await?;
    let user = users::named(&store.db, &name).await?;
    let user = user.filter(|user| !user.disabled);
    let stored = user.as_ref().and_then(|user| user.password_hash.as_deref());
    let stored = stored.and_then(|hash| PasswordHash::new(hash).ok());
    let is_right = in_turn(move || match stored {
        Some(hash) => Argon2::default()
            .verify_password(bytes(&password), &hash)
            .is_ok(),
        None => {
            std::hint::black_box(Argon2::default().hash_password(bytes(&password))).ok();
            false
        }
    });
    match (is_right.await?, user) {
        (true, Some(user)) => attempts::give_back(store, &limits).await.map(|()| user),
        (_, user) => {
            tracing::info!(network, "a sign-in failed");
            // An unknown name is left out, since people type passwords into that field.
            let (user_id, detail) = (user.map(|user| user.id), format!("from {network}"));
            audit::record(&store.db, user_id, "session.refuse", detail).await?;
            Err(Error::new(
                ErrorCode::Forbidden,
                "the name or the password is wrong",
            ))
        }
    }
}

async fn in_turn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHING.acquire().await;
    // The turn goes with the work, which a caller who hangs up does not stop.
    let work = move || (work(), drop(turn)).0;
    Ok(tokio::task::spawn_blocking(work).await?)
}

fn bytes(password: &SecretString) -> &[u8] {
    password.expose_secret().as_bytes()
}
