//! `user add`, and the commands that list and change accounts.

use std::io::{self, IsTerminal as _};

use secrecy::SecretString;
use serde::Serialize;

use super::output::{Format, print};
use crate::accounts::{tokens, users};
use crate::error::{Error, Result};
use crate::store::{self, Store};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Add a user, whose password is the first line of stdin
    Add {
        name: String,
        /// The team to join or create [default: a team of one]
        #[arg(long)]
        team: Option<String>,
    },
    /// List the users
    List {
        #[arg(long, default_value = "text")]
        format: Format,
    },
    /// Set a user's password from stdin, and end their logins
    Password { name: String },
    /// Move a user, with their tokens, to another team
    Move {
        name: String,
        /// The team to join or create
        #[arg(long)]
        team: String,
    },
    /// Stop a user from signing in, and revoke all their tokens
    Disable { name: String },
    /// Let a disabled user sign in again
    Enable { name: String },
}

#[derive(Serialize)]
struct Listed {
    name: String,
    team: String,
    /// `password` or `oidc`.
    sign_in: &'static str,
    disabled: bool,
    created_at: i64,
}

impl Command {
    pub(super) async fn run(self, store: &Store) -> Result<()> {
        match self {
            Self::Add { name, team } => {
                let user = users::add(store, &name, team.as_deref(), read_password()?).await?;
                let (user, team) = store::users::with_team(store, user.id).await?;
                print(&format!("added {} to the team {}", user.name, team.name))
            }
            Self::List { format } => format.print(
                &list(store).await?,
                ["NAME", "TEAM", "SIGN-IN", "CREATED"],
                |user| {
                    let sign_in = if user.disabled {
                        "disabled"
                    } else {
                        user.sign_in
                    };
                    [
                        user.name.clone(),
                        user.team.clone(),
                        sign_in.to_owned(),
                        tokens::day(user.created_at),
                    ]
                },
            ),
            Self::Password { name } => {
                users::set_password(store, &name, read_password()?).await?;
                print(&format!(
                    "set the password of {name}, and ended their logins"
                ))
            }
            Self::Move { name, team } => {
                users::move_to(store, &name, &team).await?;
                print(&format!("moved {name} to the team {team}"))
            }
            Self::Disable { name } => {
                users::set_disabled(store, &name, true).await?;
                print(&format!("disabled {name}, and revoked their tokens"))
            }
            Self::Enable { name } => {
                users::set_disabled(store, &name, false).await?;
                print(&format!("enabled {name}"))
            }
        }
    }
}

async fn list(store: &Store) -> Result<Vec<Listed>> {
    let mut listed = Vec::new();
    for user in store::users::all(store).await? {
        listed.push(Listed {
            team: store::users::with_team(store, user.id).await?.1.name,
            sign_in: user.oidc_identity.map_or("password", |_| "oidc"),
            name: user.name,
            disabled: user.disabled,
            created_at: user.created_at,
        });
    }
    Ok(listed)
}

fn read_password() -> Result<SecretString> {
    if io::stdin().is_terminal() {
        return Ok(rpassword::prompt_password("Password: ")?.into());
    }
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut io::stdin(), &mut bytes)?;
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    match text.lines().next() {
        Some(line) if !malformed => Ok(line.into()),
        _ => Err(Error::invalid(
            "give the password on stdin, as a line of UTF-8",
        )),
    }
}
