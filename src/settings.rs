//! The environment, read and checked once. Nothing in a scanned repository can change it.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use etcetera::BaseStrategy;
use goosy_protocol::{ApiError, ErrorCode, Scope};
use secrecy::SecretString;
use tracing::level_filters::LevelFilter;
use url::{Host, Url};

use crate::system::System;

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

/// Environment variables. An empty one counts as unset, which is how CI passes a missing secret.
struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    fn path(&self, name: &str) -> Option<PathBuf> {
        let value = (self.0)(name).filter(|value| !value.is_empty())?;
        let path = System::CURRENT.host_path(value);
        // A host's JSON configuration passes through no shell that would expand `~`.
        match (path.strip_prefix("~"), std::env::home_dir()) {
            (Ok(rest), Some(home)) => Some(home.join(rest)),
            _ => Some(path),
        }
    }

    fn location(&self, name: &str, default: fn() -> Option<PathBuf>) -> Result<PathBuf, ApiError> {
        let path = self
            .path(name)
            .or_else(default)
            .ok_or_else(|| invalid(name, "it is unset and there is no home directory; set it"))?;
        std::path::absolute(path).map_err(|error| invalid(name, &error.to_string()))
    }

    fn text(&self, name: &str) -> Result<Option<String>, ApiError> {
        let value = (self.0)(name).unwrap_or_default();
        let text = value.to_str().ok_or_else(|| invalid(name, "not UTF-8"))?;
        Ok(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }

    fn count(&self, name: &str, default: u64) -> Result<u64, ApiError> {
        let Some(text) = self.text(name)? else {
            return Ok(default);
        };
        text.parse().ok().filter(|&count| count > 0).ok_or_else(|| {
            let why = format!("{text:?} is not a whole number above 0, such as {default}");
            invalid(name, &why)
        })
    }

    fn seconds(&self, name: &str, default: Duration) -> Result<Duration, ApiError> {
        const DAY: u64 = 24 * 3600;
        match self.count(name, default.as_secs())? {
            seconds @ ..=DAY => Ok(Duration::from_secs(seconds)),
            _ => Err(invalid(name, &format!("the most is {DAY}"))),
        }
    }

    fn choice<T: Copy>(&self, name: &str, default: T, all: &[(&str, T)]) -> Result<T, ApiError> {
        let Some(text) = self.text(name)? else {
            return Ok(default);
        };
        let found = all
            .iter()
            .find(|(word, _)| word.eq_ignore_ascii_case(&text));
        found.map(|&(_, value)| value).ok_or_else(|| {
            let words: Vec<_> = all.iter().map(|&(word, _)| word).collect();
            invalid(
                name,
                &format!("{text:?} is not one of: {}", words.join(", ")),
            )
        })
    }
}

fn invalid(name: &str, why: &str) -> ApiError {
    ApiError::new(ErrorCode::InvalidArgument, format!("{name}: {why}"))
}

/// A platform's address in its one spelling: `https`, or `http` on loopback.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ApiBase(Url);

impl ApiBase {
    pub(crate) fn is_tls(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(crate) fn is_origin_of(&self, url: &Url) -> bool {
        self.0.origin() == url.origin()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        match self.0.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        }
    }
}

impl FromStr for ApiBase {
    type Err = String;

    // No message repeats the text, which may hold a password.
    fn from_str(text: &str) -> Result<Self, String> {
        const EXAMPLE: &str = "write it like https://goosy.example.com";
        let url = Url::parse(text).map_err(|error| format!("{error}; {EXAMPLE}"))?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("the address holds credentials; log in or set GOOSY_TOKEN".into());
        }
        if url.query().is_some() || url.fragment().is_some() {
            return Err(format!("the address has a query or fragment; {EXAMPLE}"));
        }
        let base = Self(url);
        match base.0.scheme() {
            "https" => Ok(base),
            "http" if base.is_loopback() => Ok(base),
            "http" => Err(
                "plain http would expose code and tokens, so it is only for loopback; use https"
                    .into(),
            ),
            _ => Err(format!("not an https address; {EXAMPLE}")),
        }
        .map(|Self(mut url)| {
            let path = url.path().trim_end_matches('/').to_owned();
            url.set_path(&path);
            Self(url)
        })
    }
}

impl fmt::Display for ApiBase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(name: &str, value: &str) -> Result<Settings, ApiError> {
        Settings::read(&Variables(&|asked| (asked == name).then(|| value.into())))
    }

    #[test]
    fn an_address_has_one_spelling() {
        for (text, expected) in [
            (
                "HTTPS://Goosy.Example.com:443/",
                "https://goosy.example.com",
            ),
            ("https://example.com/goosy/", "https://example.com/goosy"),
            ("http://localhost:8780", "http://localhost:8780"),
            ("http://[::1]:8780/", "http://[::1]:8780"),
        ] {
            assert_eq!(text.parse::<ApiBase>().unwrap().to_string(), expected);
        }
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
