//! People and their credentials. Every credential is stored hashed.

#[cfg(feature = "server")]
pub(crate) mod attempts;
#[cfg(feature = "server")]
pub(crate) mod device;
#[cfg(feature = "server")]
pub(crate) mod logins;
#[cfg(feature = "server")]
pub(crate) mod oidc;
#[cfg(feature = "server")]
pub(crate) mod passwords;
pub(crate) mod tokens;
#[cfg(feature = "server")]
pub(crate) mod users;

/// Phones capitalise a first letter and add a space after a word.
pub(crate) fn canonical(name: &str) -> String {
    name.trim().to_lowercase()
}
