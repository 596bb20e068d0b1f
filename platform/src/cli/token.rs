//! `token create`, `token list` and `token revoke`.

use std::time::Duration;

use goosy_protocol::Scope;
use serde::Serialize;

use super::output::{Format, print};
use crate::accounts::{tokens, users};
use crate::error::{Error, Result};
use crate::identity::{join_scopes, split_scopes};
use crate::store::{self, Store};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Create a token and print it. It is never shown again
    Create {
        /// Whose token it is; it acts for that user's team
        #[arg(long, value_name = "NAME")]
        user: String,
        /// What it may do, such as scan:read,scan:write
        #[arg(long, required = true, value_delimiter = ',', value_parser = scope)]
        scopes: Vec<Scope>,
        /// How long it lasts, such as 12h or 90d
        #[arg(long, default_value = "90d", value_parser = humantime::parse_duration)]
        expires: Duration,
        /// What it is for, as lists show it
        #[arg(long, default_value = "ci")]
        name: String,
    },
    /// List the live tokens and logins
    List {
        /// Only this user's
        #[arg(long, value_name = "NAME")]
        user: Option<String>,
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Revoke a token or a login
    Revoke {
        /// As `token list` shows it
        id: String,
    },
}

#[derive(Serialize)]
struct Listed {
    id: String,
    user: String,
    name: String,
    scopes: Vec<Scope>,
    expires_at: i64,
    used_at: Option<i64>,
}

impl Command {
    pub(super) async fn run(self, store: &Store) -> Result<()> {
        match self {
            Self::Create {
                user,
                scopes,
                expires,
                name,
            } => {
                let user = users::get(store, &user).await?;
                if user.disabled {
                    let name = user.name;
                    return Err(Error::invalid(format!(
                        "{name} is disabled; `goosy-platform user enable {name}` undoes that"
                    )));
                }
                print(
                    tokens::create(store, user.id, &name, &scopes, expires, None)
                        .await?
                        .expose(),
                )
            }
            Self::List { user, format } => {
                let listed = list(store, user).await?;
                format.print(
                    &listed,
                    ["ID", "USER", "NAME", "EXPIRES", "USED", "SCOPES"],
                    row,
                )
            }
            Self::Revoke { id } if tokens::revoke(&store.db, &id, None).await? => {
                print(&format!("revoked {id}"))
            }
            // Not echoed, since it may be the token itself.
            Self::Revoke { .. } => Err(Error::not_found(
                "no token has that id; `goosy-platform token list` shows the ids",
            )),
        }
    }
}

fn scope(text: &str) -> Result<Scope, goosy_protocol::UnknownName> {
    text.trim().parse()
}

async fn list(store: &Store, user: Option<String>) -> Result<Vec<Listed>> {
    let user_id = match user {
        Some(name) => Some(users::get(store, &name).await?.id),
        None => None,
    };
    let mut listed = Vec::new();
    for token in store::tokens::list(store, user_id).await? {
        listed.push(Listed {
            used_at: tokens::last_use(&token),
            id: token.family,
            user: store::users::with_team(store, token.user_id).await?.0.name,
            name: token.name,
            scopes: split_scopes(&token.scopes)?,
            expires_at: token.expires_at,
        });
    }
    Ok(listed)
}

fn row(token: &Listed) -> [String; 6] {
    [
        token.id.clone(),
        token.user.clone(),
        token.name.clone(),
        tokens::day(token.expires_at),
        token.used_at.map_or("-".to_owned(), tokens::day),
        join_scopes(&token.scopes),
    ]
}
