//! The user's configuration file: the default platform, logins, and scope policies.
//!
//! It can hold tokens, so it is private to the user. It is replaced whole, and only under its lock.

pub(crate) mod login;
pub(crate) mod policy;

use std::collections::BTreeMap;
use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use goosy_protocol::{ApiError, ErrorCode};
use serde::{Deserialize, Serialize};

use self::login::StoredLogin;
use self::policy::Policy;
use crate::settings::{ApiBase, Settings};

const VERSION: u32 = 1;
/// Longer than a refresh can take with all its retries.
const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Config {
    #[serde(default)]
    version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    api_base: Option<String>,
    /// By API base.
    #[serde(default)]
    pub(crate) logins: BTreeMap<String, StoredLogin>,
    /// By workspace root.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) scopes: BTreeMap<String, Policy>,
    /// What a later release has added is kept.
    #[serde(flatten)]
    unknown: serde_json::Map<String, serde_json::Value>,
}

/// The platform that `GOOSY_API_BASE` names, else the one that `login` made the default.
pub(crate) fn api_base(settings: &Settings) -> Result<Option<ApiBase>, ApiError> {
    if settings.api_base.is_some() {
        return Ok(settings.api_base.clone());
    }
    default_api_base(settings)
}

pub(crate) fn default_api_base(settings: &Settings) -> Result<Option<ApiBase>, ApiError> {
    let path = &settings.config_file;
    let base = Config::read(path)?.api_base.map(|text| text.parse());
    base.transpose()
        .map_err(|why: String| invalid(path, &format!("api_base: {why}")))
}

pub(crate) async fn set_default_api_base(
    settings: &Settings,
    base: Option<&ApiBase>,
) -> Result<(), ApiError> {
    let change = |config: &mut Config| config.api_base = base.map(ApiBase::to_string);
    with_lock(
        &settings.config_file,
        |lock| async move { lock.update(change) },
    )
    .await
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self, ApiError> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| inaccessible(path, &error))?,
        };
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        // Only the position is repeated: the parser's own message may quote a token.
        let malformed = |error: serde_json::Error| {
            let (line, column) = (error.line(), error.column());
            invalid(path, &format!("not valid at line {line}, column {column}"))
        };
        #[derive(Deserialize)]
        struct Versioned {
            #[serde(default)]
            version: u32,
        }
        let Versioned { version } = serde_json::from_str(&text).map_err(malformed)?;
        if version > VERSION {
            let why = format!("it has version {version}, from a newer goosy-mcp, so upgrade");
            return Err(invalid(path, &why));
        }
        serde_json::from_str(&text).map_err(malformed)
    }
}

/// The right to change the file, which one process has at a time.
pub(crate) struct Locked(PathBuf);

impl Locked {
    pub(crate) fn update(&self, change: impl FnOnce(&mut Config)) -> Result<(), ApiError> {
        let mut config = Config::read(&self.0)?;
        change(&mut config);
        config.version = VERSION;
        self.replace(&config)
            .map_err(|error| inaccessible(&self.0, &error))
    }

    fn replace(&self, config: &Config) -> io::Result<()> {
        // A temporary file is created with mode 0600.
        let mut file = tempfile::NamedTempFile::new_in(folder(&self.0))?;
        serde_json::to_writer_pretty(&mut file, config)?;
        file.write_all(b"\n")?;
        file.as_file().sync_all()?;
        file.persist(&self.0)?;
        Ok(())
    }
}

/// Runs `work` while no other process can change the file.
pub(crate) async fn with_lock<T, F: Future<Output = Result<T, ApiError>>>(
    path: &Path,
    work: impl FnOnce(Locked) -> F,
) -> Result<T, ApiError> {
    // A file that is a link, as dotfile managers make them, stays one.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let file = open_lock(&path).map_err(|error| inaccessible(&path, &error))?;
    let mut lock = fd_lock::RwLock::new(file);
    let deadline = tokio::time::Instant::now() + LOCK_TIMEOUT;
    loop {
        match lock.try_write() {
            Ok(_held) => return work(Locked(path)).await,
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => {
                return Err(inaccessible(&path, &error));
            }
            Err(_) if tokio::time::Instant::now() > deadline => {
                let path = path.display();
                let message = format!("Another goosy-mcp keeps {path} locked. Stop it and retry.");
                return Err(ApiError::new(ErrorCode::Unavailable, message));
            }
            Err(_) => tokio::time::sleep(Duration::from_millis(25)).await,
        }
    }
}

/// The lock is a file of its own, since replacing a file would leave its lock behind.
fn open_lock(path: &Path) -> io::Result<File> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder(path))?;
    File::options()
        .create(true)
        .append(true)
        .read(true)
        .open(path.with_added_extension("lock"))
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

fn invalid(path: &Path, why: &str) -> ApiError {
    let path = path.display();
    let message = format!("{path}: {why}. Correct the file, or delete it and log in again.");
    ApiError::new(ErrorCode::InvalidArgument, message)
}

fn inaccessible(path: &Path, error: &io::Error) -> ApiError {
    let path = path.display();
    let message = format!("{path}: {error}. Set GOOSY_CONFIG to a file that you can write.");
    ApiError::new(ErrorCode::InvalidArgument, message)
}
