//! `audit`.

use std::time::Duration;

use serde::Serialize;

use super::output::Format;
use crate::accounts::canonical;
use crate::error::Result;
use crate::store::tables::audit_entry::Model;
use crate::store::{Store, audit, now, seconds, time};

#[derive(clap::Args)]
pub(super) struct Args {
    /// Only this team's entries
    #[arg(long)]
    team: Option<String>,
    /// Only this user's entries
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Only entries that are at most this old, such as 12h or 30d
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    since: Option<Duration>,
    /// How many to print, of the newest
    #[arg(long, default_value_t = 1000, value_name = "N")]
    limit: u32,
    #[arg(long, default_value = "text")]
    format: Format,
}

#[derive(Serialize)]
struct Listed {
    id: i64,
    at: String,
    team: Option<String>,
    user: Option<String>,
    action: String,
    detail: String,
    request_id: Option<String>,
}

impl Args {
    pub(super) async fn run(self, store: &Store) -> Result<()> {
        let name = |name: &Option<String>| name.as_deref().map(canonical);
        let since = self.since.map(|age| now().saturating_sub(seconds(age)));
        let (team, user, most) = (
            name(&self.team),
            name(&self.user),
            u64::from(self.limit) + 1,
        );
        let mut rows = audit::newest(store, team, user, since, most).await?;
        if rows.len() > self.limit as usize {
            rows.pop();
            eprintln!("warning: there are older entries; --limit prints more");
        }
        let listed = Vec::from_iter(rows.into_iter().rev().map(Listed::from));
        let headings = ["TIME", "TEAM", "USER", "ACTION", "REQUEST", "DETAIL"];
        self.format.print(&listed, headings, Listed::row)
    }
}

impl From<Model> for Listed {
    fn from(row: Model) -> Self {
        Self {
            id: row.id,
            at: time(row.created_at),
            team: row.team,
            user: row.user_name,
            action: row.action,
            detail: row.detail,
            request_id: row.request_id,
        }
    }
}

impl Listed {
    fn row(&self) -> [String; 6] {
        let or = |text: &Option<String>, none: &str| text.as_deref().unwrap_or(none).to_owned();
        [
            self.at.clone(),
            or(&self.team, "-"),
            or(&self.user, "-"),
            self.action.clone(),
            or(&self.request_id, "(operator)"),
            // A project's name is a caller's text, and must not forge a line or drive a terminal.
            self.detail.escape_debug().to_string(),
        ]
    }
}
