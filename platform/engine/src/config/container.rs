//! What is wrong with a container, whichever of Dockerfile, Compose and Kubernetes describes it.

use goosy_protocol::Severity;

use super::problem::{Problem, Report, short};
use super::tree::{Node, Span};

/// A password of this length that is in the repository is a secret's finding, and no default.
const GENERATED_CHARS: usize = 16;

/// A server that a well-known image starts.
struct Database {
    /// Parts of the image's name.
    images: &'static [&'static str],
    port: u16,
    /// Variables that give its password.
    passwords: &'static [&'static str],
    /// Variables that turn passwords off.
    openers: &'static [&'static str],
    /// Options that make it ask for a password. Where there are some, it asks for none otherwise.
    options: &'static [&'static str],
}

const DATABASES: [Database; 5] = [
    Database {
        images: &[
            "postgres",
            "postgresql",
            "postgis",
            "pgvector",
            "timescaledb",
        ],
        port: 5432,
        passwords: &["POSTGRES_PASSWORD", "POSTGRESQL_PASSWORD"],
        openers: &["POSTGRES_HOST_AUTH_METHOD", "ALLOW_EMPTY_PASSWORD"],
        options: &[],
    },
    Database {
        images: &["mysql", "mariadb", "mysql-server", "percona"],
        port: 3306,
        passwords: &[
            "MYSQL_ROOT_PASSWORD",
            "MARIADB_ROOT_PASSWORD",
            "MYSQL_PASSWORD",
            "MARIADB_PASSWORD",
        ],
        openers: &[
            "MYSQL_ALLOW_EMPTY_PASSWORD",
            "MARIADB_ALLOW_EMPTY_ROOT_PASSWORD",
            "ALLOW_EMPTY_PASSWORD",
        ],
        options: &[],
    },
    Database {
        images: &["mongo", "mongodb", "mongodb-community-server"],
        port: 27017,
        passwords: &["MONGO_INITDB_ROOT_PASSWORD", "MONGODB_ROOT_PASSWORD"],
        openers: &["ALLOW_EMPTY_PASSWORD"],
        options: &["--auth", "--keyFile", ".conf"],
    },
    Database {
        images: &["redis", "valkey", "redis-stack", "redis-stack-server"],
        port: 6379,
        passwords: &["REDIS_PASSWORD", "VALKEY_PASSWORD"],
        openers: &["ALLOW_EMPTY_PASSWORD"],
        options: &["--requirepass", "--aclfile", ".conf"],
    },
    Database {
        images: &["elasticsearch"],
        port: 9200,
        passwords: &["ELASTIC_PASSWORD"],
        openers: &["xpack.security.enabled"],
        options: &[],
    },
];

pub(super) struct Variable<'n> {
    pub(super) name: &'n str,
    /// None where it comes from elsewhere.
    pub(super) value: Option<&'n str>,
    pub(super) span: Span,
}

pub(super) struct Container<'n> {
    pub(super) image: &'n str,
    pub(super) command: String,
    pub(super) variables: Vec<Variable<'n>>,
    /// Whether a file or a Secret gives it more variables.
    pub(super) has_other_variables: bool,
    /// Whether it takes connections, so that a flaw in it is within an attacker's reach.
    pub(super) is_served: bool,
    pub(super) is_for_development: bool,
}

impl Container<'_> {
    /// The port of the database that it is, and what is wrong with that one's password.
    pub(super) fn weak_database(&self) -> Option<(u16, Severity, &'static str)> {
        let name = image_name(self.image);
        let database = DATABASES.iter().find(|it| it.images.contains(&name))?;
        let among = |names: &'static [&str]| {
            let all = self.variables.iter();
            all.filter(move |it| names.contains(&it.name.trim_end_matches("_FILE")))
        };
        let opens = |it: &Variable<'_>| match it.name.ends_with(".enabled") {
            true => it.value == Some("false"),
            false => matches!(it.value, Some("trust" | "yes" | "true" | "1")),
        };
        let values = self.variables.iter().filter_map(|it| it.value);
        let mut options = values.chain([&*self.command]);
        let is_asked = options.any(|text| database.options.iter().any(|it| text.contains(it)));
        let is_open_by_default = !database.options.is_empty()
            && !is_asked
            && !self.has_other_variables
            && among(database.passwords).next().is_none();
        let given = among(database.passwords).filter(|it| !it.name.ends_with("_FILE"));
        let mut words = self.command.split_whitespace();
        let option = words.find(|it| *it == "--requirepass").and(words.next());
        let passwords = Vec::from_iter(given.filter_map(|it| it.value).chain(option));
        let is_short = |it: &str| (1..GENERATED_CHARS).contains(&it.len()) && !it.contains('$');
        let has_fallback = |it: &str| {
            let fallback = it.strip_prefix("${").and_then(|it| it.split_once('-'));
            fallback.is_some_and(|it| !it.0.contains('?') && is_short(it.1.trim_end_matches('}')))
        };
        let (severity, fault) = if is_open_by_default || among(database.openers).any(opens) {
            (Severity::High, "no password")
        } else if passwords.iter().any(|it| is_short(it)) {
            (Severity::High, "a short password that is in this file")
        } else if passwords.iter().any(|it| has_fallback(it)) {
            (Severity::Medium, "a password that falls back to a default")
        } else {
            return None;
        };
        Some((database.port, self.rated(severity), fault))
    }

    pub(super) fn check_privileges(&self, settings: &Node, report: &mut Report<'_, '_>) {
        let privileged = settings.get("privileged");
        let added = settings.first_of(&["cap_add", "capabilities.add"]).items();
        let is_all =
            |it: &&Node| matches!(it.text().trim_start_matches("CAP_"), "ALL" | "SYS_ADMIN");
        let grants = added.iter().filter(is_all);
        for grant in grants.chain(privileged.is_true().then_some(privileged)) {
            let message = "The container has the kernel's privileges, so code that runs in it can take over the host.";
            report
                .add("privileged-container", grant.place(), grant.text(), message)
                .severity(self.of_escape());
        }
    }

    pub(super) fn report_host_processes(&self, setting: &Node, report: &mut Report<'_, '_>) {
        let message = "The container sees the host's processes and their environments.";
        report
            .add("privileged-container", setting.place(), "pid", message)
            .severity(self.rated(Severity::Medium));
    }

    /// `is_own` tells that the container runs the project's code, and no tool made for the job.
    pub(super) fn check_mount(
        &self,
        (source, span): (&str, Span),
        is_read_only: bool,
        is_own: bool,
        report: &mut Report<'_, '_>,
    ) {
        const SOCKETS: [&str; 4] = ["docker.sock", "containerd.sock", "crio.sock", "podman.sock"];
        const FOLDERS: [&str; 9] = [
            "/boot",
            "/etc",
            "/home",
            "/proc",
            "/root",
            "/run",
            "/var/lib/docker",
            "/var/lib/kubelet",
            "/var/run",
        ];
        let path = source.trim_end_matches('/');
        let is_keys = ["/.ssh", "/.aws", "/.kube"]
            .iter()
            .any(|it| path.ends_with(it));
        let (severity, harm) = if SOCKETS.iter().any(|it| path.contains(it)) {
            (
                self.of_escape(),
                "control the host, even if the mount is read-only",
            )
        } else if source != "/" && !FOLDERS.contains(&path) && !is_keys {
            return;
        } else if is_read_only {
            (self.rated(Severity::Medium), "read the host's secrets")
        } else {
            (self.of_escape(), "change the host's files")
        };
        let message = format!(
            "The host's `{}` is mounted, so code that runs in the container can {harm}.",
            short(source)
        );
        let ceiling = if is_own {
            Severity::High
        } else {
            Severity::Medium
        };
        (report.add("host-mount", span, source, message)).severity(severity.min(ceiling));
    }

    pub(super) fn check_debugging(&self, report: &mut Report<'_, '_>) {
        for variable in self.variables.iter().filter(|_| !self.is_for_development) {
            check_debug_variable(variable, report);
        }
    }

    fn of_escape(&self) -> Severity {
        self.rated(match self.is_served {
            true => Severity::High,
            false => Severity::Medium,
        })
    }

    fn rated(&self, severity: Severity) -> Severity {
        match self.is_for_development {
            true => Severity::Low,
            false => severity,
        }
    }
}

pub(super) fn check_debug_variable(variable: &Variable<'_>, report: &mut Report<'_, '_>) {
    const SWITCHES: [&str; 4] = ["APP_DEBUG", "DJANGO_DEBUG", "FLASK_DEBUG", "WP_DEBUG"];
    let (name, value) = (variable.name, variable.value.unwrap_or_default());
    let is_on = value == "1" || value.eq_ignore_ascii_case("true");
    let is_open = ["address=*:", "address=0.0.0.0:"].map(|it| value.contains(it));
    let harm = if SWITCHES.contains(&name) && is_on {
        "turns on the framework's debug pages"
    } else if value.contains("--inspect=0.0.0.0")
        || (value.contains("jdwp") && is_open.contains(&true))
    {
        "opens a debugger, which asks for no password, to the network"
    } else {
        return;
    };
    let message = format!("`{}` {harm}.", short(name));
    report.add("debug-in-deployment", variable.span.clone(), name, message);
}

pub(super) fn is_root(user: &str) -> bool {
    matches!(user.split(':').next(), Some("root" | "0"))
}

pub(super) fn report_root<'r, 'f>(span: Span, out: &'r mut Report<'_, 'f>) -> &'r mut Problem<'f> {
    out.add(
        "container-runs-as-root",
        span,
        "user",
        "The container runs as root.",
    )
}

/// `postgres` for `docker.io/library/postgres:17`.
pub(super) fn image_name(image: &str) -> &str {
    let name = image.rsplit('/').next().unwrap_or_default();
    name.split([':', '@']).next().unwrap_or_default()
}
