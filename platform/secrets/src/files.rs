//! What a file's path says about the secrets in it.

use goosy_protocol::RelPath;
use goosy_protocol::reading::{Language, Script};

use crate::pattern::Pattern;

const CREDENTIAL_NAMES: &[&str] = &[
    ".boto",
    ".dev.vars",
    ".dockercfg",
    ".envrc",
    ".flaskenv",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".terraformrc",
    ".vault-token",
    ".yarnrc.yml",
    "_netrc",
    "application_default_credentials.json",
    "credentials",
    "credentials.json",
    "credentials.tfrc.json",
    "id_dsa",
    "id_ecdsa",
    "id_ecdsa_sk",
    "id_ed25519",
    "id_ed25519_sk",
    "id_rsa",
    "kubeconfig",
    "secring.gpg",
];
const CREDENTIAL_ENDINGS: &[&str] = &[
    ".env",
    ".jks",
    ".kdbx",
    ".key",
    ".keychain",
    ".keystore",
    ".keytab",
    ".kubeconfig",
    ".ovpn",
    ".p12",
    ".p8",
    ".pem",
    ".pfx",
    ".pkcs12",
    ".ppk",
    ".tfstate",
    ".tfstate.backup",
    ".tfvars",
    ".tfvars.json",
];
const CREDENTIAL_JSON_PARTS: &[&str] = &[
    "client_secret",
    "firebase-adminsdk",
    "service-account",
    "service_account",
    "serviceaccount",
];
const CREDENTIAL_FOLDERS: &[&str] = &[".aws", ".azure", ".gnupg", ".kube", ".ssh"];
/// Mark a copy of a settings file that is meant to be filled in.
const TEMPLATE_PARTS: &[&str] = &["dist", "example", "sample", "template", "tmpl", "tpl"];
const SAMPLE_FOLDERS: &[&str] = &[
    "__fixtures__",
    "__mocks__",
    "__snapshots__",
    "__tests__",
    "cypress",
    "doc",
    "docs",
    "docs_src",
    "e2e",
    "example",
    "examples",
    "fixtures",
    "mocks",
    "samples",
    "spec",
    "test",
    "testdata",
    "tests",
    "tutorial",
    "tutorials",
];
const TRANSLATION_FOLDERS: &[&str] = &["i18n", "l10n", "lang", "locale", "locales", "translations"];
/// A catalogue in a folder or file whose name says less, and so must be followed by a locale.
static CATALOGUE: Pattern = Pattern::new(
    r"(?x)
      (?:^|/)(?:langs|languages?|locali[sz]ations?|messages|strings|translation)
      [/._-][a-z]{2}(?:[_-][a-z\d]{2,4})?[/.]
    | \.(?:arb|pot?|xlf|xliff)$
    ",
);

/// Whether a file exists to hold credentials, and so is never uploaded.
pub fn is_credential_file(path: &RelPath) -> bool {
    let path = path.as_str().to_ascii_lowercase();
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", &path));
    // Withholding `.env.js` or `.aws/deploy.py` would hide code from the analysis.
    // Symfony's `.env.local.php` is only a dump of the environment.
    if Format::of(name).is_program() && !(name.starts_with(".env") && name.ends_with(".php")) {
        return false;
    }
    let is_env = name
        .strip_prefix(".env")
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '-', '_', '~']));
    if is_env || name.ends_with(".env") {
        return !is_template(name);
    }
    CREDENTIAL_NAMES.contains(&name)
        || CREDENTIAL_ENDINGS.iter().any(|end| name.ends_with(end))
        || (name.ends_with(".json") && CREDENTIAL_JSON_PARTS.iter().any(|part| name.contains(part)))
        || folders
            .split('/')
            .any(|folder| CREDENTIAL_FOLDERS.contains(&folder))
        || path.ends_with(".docker/config.json")
        || path.ends_with(".cargo/credentials.toml")
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Traits {
    pub(crate) syntax: Syntax,
    pub(crate) format: Format,
    /// A test, document or example, by its ecosystem's conventions.
    pub(crate) sample: bool,
    /// Holds the text of a user interface.
    pub(crate) translation: bool,
    /// Whether `a, b = c, d` gives `b` the value `d`. In JavaScript it gives it `c`.
    pub(crate) unpacks: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    /// Only quoted text is a value.
    Code,
    /// A value needs no quotes.
    Settings,
    Prose,
}

/// A structure that the detectors know.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Python,
    Php,
    Ruby,
    /// JavaScript, Java, Go and their relatives.
    Braces,
    Yaml,
    Json,
    Notebook,
    /// A setting to a line, whose value runs to its end.
    Lines,
    /// A setting to a line, whose value may follow a space.
    Directives,
    Dockerfile,
    Netrc,
    Pgpass,
    /// Nothing but a key.
    Key,
    Other,
}

impl Format {
    fn of(name: &str) -> Self {
        let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
        // These have an extension of Drupal's by chance.
        let is_shells = name == ".profile" || (name.starts_with(".env") && extension == "profile");
        match Language::of_extension(extension).filter(|_| !is_shells) {
            Some(Language::Python) => return Self::Python,
            Some(Language::Php) => return Self::Php,
            Some(Language::Ruby) => return Self::Ruby,
            Some(it) if !it.is_page() && it != Language::Component => return Self::Braces,
            _ => {}
        }
        match extension {
            "yaml" | "yml" => Self::Yaml,
            "json" => Self::Json,
            "ipynb" => Self::Notebook,
            "cfg" | "cnf" | "env" | "ini" | "properties" => Self::Lines,
            "conf" | "htaccess" => Self::Directives,
            "pgpass" => Self::Pgpass,
            "key" | "vault-token" => Self::Key,
            _ if name.ends_with("netrc") => Self::Netrc,
            _ if name.contains("dockerfile") || name.contains("containerfile") => Self::Dockerfile,
            _ if name.starts_with(".env") && name != ".envrc" => Self::Lines,
            _ => Self::Other,
        }
    }

    /// Whether the engine reads it.
    pub(crate) fn is_program(self) -> bool {
        matches!(self, Self::Python | Self::Php | Self::Ruby | Self::Braces)
    }
}

impl Traits {
    pub(crate) const PROSE: Self = Self {
        syntax: Syntax::Prose,
        format: Format::Other,
        sample: false,
        translation: false,
        unpacks: false,
    };

    /// As [`Self::of`], and by its `#!` line.
    pub(crate) fn of_text(path: &RelPath, text: &str) -> Self {
        let alias = Script::of(path, text).map(|script| script.alias(path));
        Self::of(alias.as_ref().unwrap_or(path))
    }

    pub(crate) fn of(path: &RelPath) -> Self {
        let lower = path.as_str().to_ascii_lowercase();
        let (folders, name) = lower.rsplit_once('/').unwrap_or(("", &lower));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        let format = Format::of(name);
        let syntax = match extension {
            _ if format.is_program() => Syntax::Code,
            _ if matches!(format, Format::Netrc | Format::Dockerfile) => Syntax::Settings,
            "adoc" | "markdown" | "md" | "mdx" | "rst" | "txt" => Syntax::Prose,
            "" | "bash" | "bat" | "cfg" | "cnf" | "conf" | "config" | "dockerfile" | "env"
            | "ini" | "properties" | "service" | "sh" | "yaml" | "yml" | "zsh" => Syntax::Settings,
            _ if name.starts_with('.') || name.starts_with("dockerfile") || is_template(name) => {
                Syntax::Settings
            }
            _ => Syntax::Code,
        };
        // In `com/example/`, the word is part of a package's name.
        let folders = folders
            .replace("com/example", "")
            .replace("org/example", "");
        let is_in = |names: &[&str]| folders.split('/').any(|folder| names.contains(&folder));
        let is_test = [".test", ".spec", ".cy", ".stories", "_test", "_spec"]
            .iter()
            .any(|end| stem.ends_with(end) && syntax == Syntax::Code)
            || (extension == "py"
                && (stem.starts_with("test_") || matches!(stem, "conftest" | "tests")));
        let is_document = syntax == Syntax::Prose && extension != "txt";
        Self {
            syntax,
            format,
            sample: is_in(SAMPLE_FOLDERS) || is_test || is_document || is_template(name),
            translation: is_in(TRANSLATION_FOLDERS) || CATALOGUE.is_match(lower.as_bytes()),
            unpacks: matches!(
                Language::of(path),
                Some(Language::Python | Language::Ruby | Language::Go)
            ),
        }
    }
}

/// `.env.example`, `config.sample.yml` and `example.env`, but not `template.yaml` or `sample.py`.
fn is_template(name: &str) -> bool {
    let is_env = name.starts_with(".env") || name.ends_with(".env");
    let parts = name.split(|c| c == '.' || (is_env && matches!(c, '-' | '_')));
    parts
        .skip(usize::from(!is_env))
        .any(|part| TEMPLATE_PARTS.contains(&part))
}
