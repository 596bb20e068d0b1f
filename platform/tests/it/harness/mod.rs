//! A platform to test, in this process or as a program, and clients for it.

#[cfg(unix)]
mod browser;
mod client;
mod oauth;
mod project;
mod server;
mod visitor;

use std::path::Path;
use std::time::Duration;

use assert_cmd::Command;
#[cfg(unix)]
pub(crate) use browser::Browser;
pub(crate) use client::{Client, Reply};
use goosy_platform::{Config, EngineCommand, Platform};
use goosy_protocol::Scope;
pub(crate) use oauth::Tokens;
pub(crate) use project::{INJECTION, Project, secret, tar};
use secrecy::ExposeSecret as _;
pub(crate) use server::Server;
use tempfile::TempDir;
pub(crate) use visitor::Visitor;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_goosy-platform");
pub(crate) const PASSWORD: &str = "correct horse battery";

/// A data directory, on which any number of platforms can be started.
pub(crate) struct Home(TempDir);

impl Home {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn config(&self) -> Config {
        let engine = EngineCommand {
            program: PROGRAM.into(),
            args: vec!["engine".into()],
        };
        let mut config = Config::embedded(self.path(), engine);
        config.limits = goosy_platform::Limits::default();
        config.advisories.network.offline = true;
        config
    }

    pub(crate) async fn open(&self) -> (Platform, Client) {
        self.open_with(|_| {}).await
    }

    pub(crate) async fn open_with(&self, adjust: impl FnOnce(&mut Config)) -> (Platform, Client) {
        let mut config = self.config();
        adjust(&mut config);
        let platform = Platform::open(config).await.unwrap();
        let scopes = [Scope::LOGIN, &[Scope::FindingsWrite]].concat();
        let token = platform.local_token(&scopes).await.unwrap();
        let client = Client::in_process(platform.router()).with_token(token.expose_secret());
        (platform, client)
    }

    pub(crate) fn program(&self) -> std::process::Command {
        let mut command = std::process::Command::new(PROGRAM);
        command.env_clear().env("GOOSY_DATA_DIR", self.path());
        command.env("GOOSY_OFFLINE", "1");
        command
    }

    /// The program, with `line` split at its spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::from_std(self.program());
        command.args(line.split(' '));
        command
    }

    pub(crate) fn output(&self, line: &str) -> String {
        let assert = self.command(line).write_stdin(PASSWORD).assert().success();
        String::from_utf8(assert.get_output().stdout.clone()).unwrap()
    }

    /// Adds a user, and gives a token of theirs that can scan and read.
    pub(crate) fn member(&self, name: &str, team: &str) -> String {
        self.output(&format!("user add {name} --team {team}"));
        self.token(name, "scan:read,scan:write")
    }

    pub(crate) fn token(&self, user: &str, scopes: &str) -> String {
        let line = format!("token create --user {user} --scopes {scopes}");
        self.output(&line).trim_end().to_owned()
    }

    /// Runs a statement on the database, to stand for the passing of time or another version.
    pub(crate) async fn sql(&self, statement: &str) {
        use sea_orm::ConnectionTrait as _;
        let file = self.path().join("platform/goosy.db");
        let db = sea_orm::Database::connect(format!("sqlite://{}", file.display()))
            .await
            .unwrap();
        db.execute_unprepared(statement).await.unwrap();
        db.close().await.unwrap();
    }

    /// Whether any stored byte sequence is `needle`. Call it with no platform open in this process.
    pub(crate) fn stores(&self, needle: &str) -> bool {
        let files = std::fs::read_dir(self.path().join("platform")).unwrap();
        let mut contents = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(needle))
    }
}

/// Waits for something that another task or process brings about.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..2400 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    panic!("it never came about that {what}");
}
