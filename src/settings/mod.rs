//! The environment, read and checked once. Nothing in a scanned repository can change it.

mod api_base;
mod variables;

use std::path::PathBuf;
use std::time::Duration;

use etcetera::BaseStrategy;
use goosy_protocol::{ApiError, Scope};
use secrecy::SecretString;
use tracing::level_filters::LevelFilter;

pub(crate) use self::api_base::ApiBase;
use self::variables::{Variables, invalid};

/// What the `GOOSY_*` variables say, with defaults filled in.
#[derive(Debug, Clone)]
pub(crate) struct Settings {
    pub(crate) api_base: Option<ApiBase>,
    pub(crate) token: Option<SecretString>,
    pub(crate) project: Option<String>,
    pub(crate) workspace_root: Option<PathBuf>,
    /// `CLAUDE_PROJECT_DIR`, which names the main checkout even in a worktree.
    pub(crate) project_dir: Option<PathBuf>,
    pub(crate) config_file: PathBuf,
    pub(crate) credential_store: StoreChoice,
    pub(crate) data_dir: PathBuf,
    pub(crate) log: LogSettings,
    pub(crate) max_files: u64,
    pub(crate) max_total_bytes: u64,
    pub(crate) max_file_bytes: u64,
    pub(crate) ca_file: Option<PathBuf>,
    pub(crate) timeouts: Timeouts,
    pub(crate) offline: bool,
    /// What the command or its flags allow besides a login's scopes. The embedded platform's token
    /// gets these; a served platform's has only what it was issued with.
    pub(crate) granted: Vec<Scope>,
    /// `--require-scope`.
    pub(crate) require_scope: bool,
    #[cfg(feature = "embedded")]
    pub(crate) osv_url: Option<String>,
    #[cfg(feature = "embedded")]
    pub(crate) package_url: Option<String>,
    #[cfg(feature = "embedded")]
    pub(crate) advisory_dir: Option<PathBuf>,
}

/// How long a served platform is given.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Timeouts {
    pub(crate) connect: Duration,
    /// For each request of a login, or of its refresh.
    pub(crate) login: Duration,
    pub(crate) request: Duration,
    /// For a request that is large, or slow to answer.
    pub(crate) upload: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        Self {
            connect: Duration::from_secs(10),
            login: Duration::from_secs(10),
            request: Duration::from_secs(30),
            upload: Duration::from_secs(600),
        }
    }
}

/// Where a login is kept.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StoreChoice {
    Auto,
    Keyring,
    File,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct LogSettings {
    pub(crate) format: LogFormat,
    pub(crate) level: LevelFilter,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum LogFormat {
    Text,
    Json,
}

impl Default for LogSettings {
    fn default() -> Self {
        Self {
            format: LogFormat::Text,
            level: LevelFilter::INFO,
        }
    }
}

impl Settings {
    pub(crate) fn from_env() -> Result<Self, ApiError> {
        Self::read(&Variables(&|name| std::env::var_os(name)))
    }

    pub(crate) fn granting(mut self, scopes: &[Scope]) -> Self {
        self.granted.extend(scopes);
        self
    }

    pub(crate) fn requiring_scope(self, require_scope: bool) -> Self {
        Self {
            require_scope,
            ..self
        }
    }

    fn read(env: &Variables<'_>) -> Result<Self, ApiError> {
        let api_base = env.text("GOOSY_API_BASE")?.map(|text| text.parse());
        let (log, timeouts) = (LogSettings::default(), Timeouts::default());
        Ok(Self {
            api_base: api_base
                .transpose()
                .map_err(|why: String| invalid("GOOSY_API_BASE", &why))?,
            token: env.text("GOOSY_TOKEN")?.map(SecretString::from),
            project: env.text("GOOSY_PROJECT")?,
            workspace_root: env.path("GOOSY_WORKSPACE_ROOT"),
            project_dir: env.path("CLAUDE_PROJECT_DIR"),
            config_file: env.location("GOOSY_CONFIG", default_config_file)?,
            credential_store: env.choice(
                "GOOSY_CREDENTIAL_STORE",
                StoreChoice::Auto,
                &[
                    ("auto", StoreChoice::Auto),
                    ("keyring", StoreChoice::Keyring),
                    ("file", StoreChoice::File),
                ],
            )?,
            data_dir: env.location("GOOSY_DATA_DIR", default_data_dir)?,
            log: LogSettings {
                format: env.choice(
                    "GOOSY_LOG",
                    log.format,
                    &[("text", LogFormat::Text), ("json", LogFormat::Json)],
                )?,
                level: env.choice(
                    "GOOSY_LOG_LEVEL",
                    log.level,
                    &[
                        ("debug", LevelFilter::DEBUG),
                        ("info", LevelFilter::INFO),
                        ("warn", LevelFilter::WARN),
                        ("error", LevelFilter::ERROR),
                        ("silent", LevelFilter::OFF),
                    ],
                )?,
            },
            max_files: env.count("GOOSY_MAX_FILES", 20_000)?,
            max_total_bytes: env.count("GOOSY_MAX_TOTAL_BYTES", 100 << 20)?,
            max_file_bytes: env.count("GOOSY_MAX_FILE_BYTES", 2 << 20)?,
            #[cfg(feature = "embedded")]
            osv_url: env.text("GOOSY_OSV_URL")?,
            #[cfg(feature = "embedded")]
            package_url: env.text("GOOSY_PACKAGE_URL")?,
            #[cfg(feature = "embedded")]
            advisory_dir: env.path("GOOSY_ADVISORY_DIR"),
            granted: Vec::new(),
            require_scope: false,
            ca_file: env.path("GOOSY_CA_FILE"),
            timeouts: Timeouts {
                connect: env.seconds("GOOSY_CONNECT_TIMEOUT", timeouts.connect)?,
                request: env.seconds("GOOSY_REQUEST_TIMEOUT", timeouts.request)?,
                login: env.seconds("GOOSY_REQUEST_TIMEOUT", timeouts.login)?,
                upload: env.seconds("GOOSY_UPLOAD_TIMEOUT", timeouts.upload)?,
            },
            offline: env.choice(
                "GOOSY_OFFLINE",
                false,
                &[("1", true), ("true", true), ("0", false), ("false", false)],
            )?,
        })
    }
}

/// A variable that only the embedded platform knows the meaning of.
#[cfg(feature = "embedded")]
pub(crate) fn of_platform(name: &str) -> Option<String> {
    let value = Variables(&|name| std::env::var_os(name)).path(name)?;
    Some(value.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty())
}

/// Some agent hosts withhold `XDG_CONFIG_HOME` from their servers, and a login made in a shell
/// must still be found there. So that variable is not consulted.
fn default_config_file() -> Option<PathBuf> {
    let dirs = etcetera::choose_base_strategy().ok()?;
    let config = if cfg!(windows) {
        dirs.config_dir()
    } else {
        dirs.home_dir().join(".config")
    };
    Some(config.join("goosy").join("config.json"))
}

fn default_data_dir() -> Option<PathBuf> {
    Some(
        etcetera::choose_base_strategy()
            .ok()?
            .data_dir()
            .join("goosy"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> Result<Settings, ApiError> {
        Settings::read(&Variables(&|asked| (asked == name).then(|| value.into())))
    }

    #[test]
    fn a_bad_value_names_its_variable_and_no_password() {
        for (name, value) in [
            ("GOOSY_API_BASE", "http://example.com"),
            ("GOOSY_API_BASE", "http://localhost.example.com"),
            ("GOOSY_API_BASE", "https://ann:hunter2@example.com"),
            ("GOOSY_API_BASE", "example.com:8780"),
            ("GOOSY_MAX_FILES", "20k"),
            ("GOOSY_MAX_FILE_BYTES", "0"),
            ("GOOSY_OFFLINE", "please"),
            ("GOOSY_LOG_LEVEL", "loud"),
        ] {
            let message = read(name, value).unwrap_err().message;
            assert!(message.starts_with(name), "{message}");
            assert!(!message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn an_empty_variable_is_unset() {
        assert!(read("GOOSY_TOKEN", "").unwrap().token.is_none());
        assert!(read("GOOSY_API_BASE", " ").unwrap().api_base.is_none());
    }
}
