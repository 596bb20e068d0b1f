//! The settings of Spring Boot, and those that Quarkus and Micronaut keep in the same files.

use std::collections::BTreeMap;

use goosy_protocol::Severity;

use super::problem::Report;
use super::tree::{Node, Value};
use crate::SourceFile;

const MANAGEMENT: &str = "exposed-management-endpoint";
/// Actuator's endpoints that give away secrets or change the application.
const SENSITIVE: [&str; 9] = [
    "configprops",
    "env",
    "gateway",
    "heapdump",
    "httpexchanges",
    "httptrace",
    "jolokia",
    "logfile",
    "sessions",
];
/// A rule, a setting that breaks it when false, and what that does.
const SWITCHES: [(&str, &str, &str); 7] = [
    (
        "insecure-cookie",
        "server.servlet.session.cookie.httponly",
        SCRIPTS_READ,
    ),
    (
        "insecure-cookie",
        "server.reactive.session.cookie.httponly",
        SCRIPTS_READ,
    ),
    (
        "insecure-cookie",
        "server.servlet.session.cookie.secure",
        SENT_PLAIN,
    ),
    (
        "insecure-cookie",
        "server.reactive.session.cookie.secure",
        SENT_PLAIN,
    ),
    ("csrf-disabled", "security.enablecsrf", FORGEABLE),
    (
        "csrf-disabled",
        "micronaut.security.csrf.enabled",
        FORGEABLE,
    ),
    ("csrf-disabled", "quarkus.restcsrf.verifytoken", FORGEABLE),
];
const SCRIPTS_READ: &str = "Scripts can read the session's cookie.";
const SENT_PLAIN: &str = "The session's cookie is sent without TLS too.";
const FORGEABLE: &str = "Protection against cross-site request forgery is turned off.";

/// By their whole names, in lower case and without `-` and `_`, as Spring compares them.
struct Settings<'n>(BTreeMap<String, Vec<&'n Node>>);

pub(super) fn check(roots: &[Node], files: &[&SourceFile], report: &mut Report<'_, '_>) {
    for root in roots {
        let mut settings = Settings(BTreeMap::new());
        settings.add(String::new(), root);
        let profiles = ["spring.config.activate.onprofile", "spring.profiles"];
        let mut profiles = profiles.iter().flat_map(|it| settings.words(it)).peekable();
        let is_local = |it: &str| !it.starts_with('!') && super::is_for_development(it);
        if is_local(report.file.path.file_name())
            || (profiles.peek().is_some() && profiles.all(is_local))
        {
            continue;
        }
        check_actuator(&settings, files, report);
        check_debugging(&settings, report);
        check_origins(&settings, report);
        for (rule, key, message) in SWITCHES {
            if let Some(setting) = settings.get(key).filter(|it| it.is_false()) {
                let word = setting.locate(&report.file.text, 0..setting.text().len());
                let note =
                    "The protection is turned on. Check that no client relied on its absence.";
                let mending = (vec![(word, "true".to_owned())], note.to_owned());
                report
                    .add(rule, setting.place(), key, message)
                    .mended_by(Ok(mending));
            }
        }
    }
}

impl<'n> Settings<'n> {
    fn add(&mut self, name: String, node: &'n Node) {
        for (key, inner) in node.entries() {
            let key = key.replace(['-', '_'], "").to_ascii_lowercase();
            // `include[0]` is an item of `include`.
            let is_index = |it: &(&str, &str)| it.1.trim_end_matches(']').parse::<u32>().is_ok();
            let key = key
                .rsplit_once('[')
                .filter(is_index)
                .map_or(&*key, |it| it.0);
            let dot = if name.is_empty() { "" } else { "." };
            self.add(format!("{name}{dot}{key}"), inner);
        }
        if !matches!(node.value, Value::Map(_)) {
            self.0.entry(name).or_default().push(node);
        }
    }

    fn get(&self, key: &str) -> Option<&'n Node> {
        self.0.get(key)?.last().copied()
    }

    fn is_true(&self, key: &str) -> bool {
        self.words(key).any(|it| it.eq_ignore_ascii_case("true"))
    }

    /// The items of a list, however it is written. `${NAME:fallback}` gives its fallback.
    fn words(&self, key: &str) -> impl Iterator<Item = &'n str> + use<'_, 'n> {
        let items = self
            .0
            .get(key)
            .into_iter()
            .flatten()
            .flat_map(|it| it.items());
        let texts = items.map(Node::text).map(|text| {
            let inside = text.strip_prefix("${").and_then(|it| it.strip_suffix('}'));
            inside
                .and_then(|it| it.split_once(':'))
                .map_or(text, |it| it.1)
        });
        texts.flat_map(|it| it.split(',')).map(str::trim)
    }
}

fn check_actuator(settings: &Settings<'_>, files: &[&SourceFile], report: &mut Report<'_, '_>) {
    const INCLUDE: &str = "management.endpoints.web.exposure.include";
    let is_in = |key: &str, name: &str| settings.words(key).any(|it| it == "*" || it == name);
    let is_off = |key: &str| {
        settings
            .get(key)
            .is_some_and(|it| it.is_false() || it.is("none"))
    };
    let is_exposed = |name: &&str| {
        let own = ["enabled", "access"].map(|it| format!("management.endpoint.{name}.{it}"));
        let general =
            ["enabledbydefault", "access.default"].map(|it| format!("management.endpoints.{it}"));
        let deciding = own
            .iter()
            .chain(&general)
            .find(|it| settings.get(it).is_some());
        is_in(INCLUDE, name)
            && !is_in("management.endpoints.web.exposure.exclude", name)
            && !deciding.is_some_and(|it| is_off(it))
    };
    let mut addresses = settings.words("management.server.address");
    let is_local = addresses.any(|it| matches!(it, "127.0.0.1" | "localhost" | "::1"));
    let exposed = SENSITIVE.into_iter().find(is_exposed).filter(|_| !is_local);
    let Some((name, setting)) = exposed.zip(settings.get(INCLUDE)) else {
        return;
    };
    let port = settings.get("management.server.port").map(Node::text);
    let is_apart = port.is_some() && port != settings.get("server.port").map(Node::text);
    let (severity, to) = match is_apart || asks_for_login(files) {
        true => (Severity::Medium, "whoever reaches them"),
        false => (Severity::High, "anyone, with no sign-in"),
    };
    if port != Some("-1") {
        let message = format!(
            "Actuator's endpoints, such as `{name}`, show the application's insides to {to}."
        );
        (report.add(MANAGEMENT, setting.place(), "actuator", message)).severity(severity);
    }
}

/// Whether the project has Spring Security, and makes no exception for all of Actuator.
fn asks_for_login(files: &[&SourceFile]) -> bool {
    let has_security = |it: &&SourceFile| {
        it.text.contains("springframework.security") || it.text.contains("starter-security")
    };
    let admits_all = |it: &&SourceFile| {
        let text = &*it.text;
        let mut places = text
            .match_indices("/actuator/**")
            .chain(text.match_indices("toAnyEndpoint"));
        places.any(|(at, _)| {
            let mut calls = text[at..].split(')').skip(1).map(str::trim_start);
            calls
                .find(|it| it.starts_with('.'))
                .is_some_and(|it| it.starts_with(".permitAll"))
        })
    };
    files.iter().any(has_security) && !files.iter().any(admits_all)
}

fn check_debugging(settings: &Settings<'_>, report: &mut Report<'_, '_>) {
    if let Some(console) = settings
        .get("spring.h2.console.enabled")
        .filter(|it| it.is_true())
    {
        let others = "spring.h2.console.settings.weballowothers";
        let (setting, severity, to) = match settings.get(others).filter(|it| it.is_true()) {
            Some(setting) => (setting, Severity::High, "any machine"),
            None => (
                console,
                Severity::Low,
                "this machine, and so to a proxy on it",
            ),
        };
        let message = format!("H2's console, which can run code, is open to {to}.");
        (report.add(MANAGEMENT, setting.place(), "h2", message)).severity(severity);
    }
    if let Some(secret) = settings.get("spring.devtools.remote.secret") {
        let message =
            "Remote DevTools let whoever has this secret replace the application's classes.";
        (report.add(MANAGEMENT, secret.place(), "devtools", message)).severity(Severity::Medium);
    }
    for key in [
        "server.error.includestacktrace",
        "spring.web.error.includestacktrace",
    ] {
        if let Some(setting) = settings
            .get(key)
            .filter(|it| it.is("always") || it.is("on_param"))
        {
            let message = "Error pages show their stack traces.";
            report.add("error-detail-exposure", setting.place(), key, message);
        }
    }
}

fn check_origins(settings: &Settings<'_>, report: &mut Report<'_, '_>) {
    const PAIRS: [(&str, &str); 3] = [
        (".allowedorigins", ".allowcredentials"),
        (".allowedoriginpatterns", ".allowcredentials"),
        (".cors.origins", ".cors.accesscontrolallowcredentials"),
    ];
    // Quarkus puts a profile before a name, as in `%dev.`.
    for key in settings
        .0
        .keys()
        .filter(|it| !it.starts_with("%dev") && !it.starts_with("%test"))
    {
        let has_credentials = PAIRS.iter().any(|(origins, credentials)| {
            let group = key.strip_suffix(origins);
            group.is_some_and(|it| settings.is_true(&format!("{it}{credentials}")))
        });
        let is_any = settings
            .words(key)
            .any(|it| matches!(it, "*" | "/.*/" | "https://*"));
        if let Some(setting) = settings.get(key).filter(|_| has_credentials && is_any) {
            let message = "Any site may read responses, with its visitor's cookies.";
            report.add("permissive-cors", setting.place(), key, message);
        }
    }
}
