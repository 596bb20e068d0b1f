//! A platform to test, in this process or as a program, and clients for it.

#[cfg(unix)]
mod browser;
mod client;
mod cluster;
#[cfg(unix)]
mod gate;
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
use cluster::Cluster;
#[cfg(unix)]
pub(crate) use gate::Gate;
use goosy_platform::{Config, Deployment, EngineCommand, Location, Platform};
use goosy_protocol::Scope;
pub(crate) use oauth::Tokens;
pub(crate) use project::{INJECTION, Project, secret, tar};
use sea_orm::{ConnectionTrait as _, DatabaseConnection, Statement, TryGetable};
use secrecy::ExposeSecret as _;
pub(crate) use server::Server;
use tempfile::TempDir;
pub(crate) use visitor::Visitor;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_goosy-platform");
pub(crate) const PASSWORD: &str = "correct horse battery";

/// With this variable, [`Home::new`] is on PostgreSQL and S3.
pub(crate) const ON_CLUSTER: &str = "GOOSY_TEST_ON_CLUSTER";

/// A store, on which any number of platforms can be started.
pub(crate) struct Home(TempDir, Option<Cluster>);

impl Home {
    pub(crate) fn new() -> Self {
        std::env::var_os(ON_CLUSTER).map_or_else(Self::local, |_| Self::shared())
    }

    /// On SQLite, for what is particular to that or to an embedded platform.
    pub(crate) fn local() -> Self {
        Self(TempDir::new().unwrap(), None)
    }

    pub(crate) fn shared() -> Self {
        Self(TempDir::new().unwrap(), Some(Cluster::new()))
    }

    pub(crate) fn is_shared(&self) -> bool {
        self.1.is_some()
    }

    pub(crate) fn cluster(&self) -> &Cluster {
        self.1.as_ref().unwrap()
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
        if let Some(cluster) = &self.1 {
            let location = Location::read(&cluster.variables(), &config.advisories.network);
            (config.location, config.deployment) = (location.unwrap(), Deployment::Served);
        }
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
        command.envs(self.1.iter().flat_map(Cluster::variables));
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
        let db = self.database().await;
        db.execute_unprepared(statement).await.unwrap();
        db.close().await.unwrap();
    }

    /// The number of `rows`, which is a table and perhaps a condition.
    pub(crate) async fn count(&self, rows: &str) -> i64 {
        self.value(&format!("SELECT count(*) FROM {rows}")).await
    }

    pub(crate) async fn value<T: TryGetable>(&self, query: &str) -> T {
        let db = self.database().await;
        let query = Statement::from_string(db.get_database_backend(), query);
        let row = db.query_one_raw(query).await.unwrap().unwrap();
        db.close().await.unwrap();
        row.try_get_by_index(0).unwrap()
    }

    async fn database(&self) -> DatabaseConnection {
        let file = format!("sqlite://{}/platform/goosy.db", self.path().display());
        let url = self.1.as_ref().map_or(file, Cluster::database_url);
        sea_orm::Database::connect(url).await.unwrap()
    }

    /// Has retention do its round now.
    pub(crate) async fn sweep(&self) {
        let sweeping = |config: &mut Config| {
            (config.workers, config.retention.sweep_interval) = (0, Duration::ZERO);
        };
        self.open_with(sweeping).await.0.shutdown().await;
    }

    /// Whether any stored byte sequence is `needle`. Call it with no platform open in this process.
    pub(crate) fn stores(&self, needle: &str) -> bool {
        const ROWS: &str = "SELECT schema_to_xml('public', false, false, '')::text";
        if let Some(cluster) = &self.1 {
            let (rows, objects) =
                blocking(async { (self.value::<String>(ROWS).await, cluster.objects().await) });
            return objects
                .values()
                .chain([&rows])
                .any(|it| it.contains(needle));
        }
        let files = std::fs::read_dir(self.path().join("platform")).unwrap();
        let mut contents = files.filter_map(|file| std::fs::read(file.unwrap().path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(needle))
    }
}

/// Runs `work` to its end, whether or not this thread has a runtime.
fn blocking<T: Send>(work: impl Future<Output = T> + Send) -> T {
    let run = || tokio::runtime::Runtime::new().unwrap().block_on(work);
    std::thread::scope(|scope| scope.spawn(run).join().unwrap())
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
