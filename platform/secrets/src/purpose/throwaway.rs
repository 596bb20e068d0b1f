//! Values that only CI jobs, tests and local development use, whose services guard nothing.

use super::{Place, is_remote};
use crate::name;
use crate::pattern::Pattern;
use crate::value::{self, Shape};

/// As a word of a file's or script's name, these say which environment it is for.
const ENVIRONMENTS: &[&str] = &[
    "ci",
    "cypress",
    "dev",
    "development",
    "e2e",
    "mock",
    "test",
    "testing",
    "tests",
    "vagrant",
];
/// How many lines above and below a password may be settings of the same connection.
const SIBLINGS: usize = 4;

/// `path` is in lower case.
pub(super) fn is_file(path: &str) -> bool {
    static CONVENTION: Pattern = Pattern::new(
        r"(?x)
        # Pipelines, and a repository's own tools.
          ^(?:\.?ci|\.buildkite|\.circleci|\.devcontainer|\.github/(?:actions|workflows)|demo|dev)/
        | ^(?:\.drone|\.gitlab-ci|\.travis|\.?appveyor|azure-pipelines|bitbucket-pipelines)\.yml
        | (?:^|/)(?:noxfile\.py|phpunit\.xml|pytest\.ini|tox\.ini|vagrantfile)$
        | (?:^|/)(?:(?:e2e|functional|integration|unit)[_-]tests?|test[_-]?(?:helper|util)s?)/
        | (?:^|/)(?:local[_-]?(?:dev|development|env|environment)|dev[_-]?env(?:ironment)?)/
        # Local profiles. A `.env.local` is as often a deployment's.
        | (?:application|compose)[.-]local\.
        # Requests that are saved to try an API.
        | \.(?:bru|http|postman_collection\.json)$
        ",
    );
    let name = path.rsplit('/').next().unwrap_or(path);
    !is_for_deployment(name) && (CONVENTION.is_match(path.as_bytes()) || names_environment(name))
}

/// Whether a program is written for a test framework, whatever it is called.
pub(super) fn is_test_code(text: &str) -> bool {
    static FRAMEWORK: Pattern = Pattern::new(
        r"(?m)^(?:import (?:pytest\b|(?:static )?org\.(?:junit|testng)\.)|use PHPUnit\\|func \w+\(\w+ \*testing\.T\b)",
    );
    FRAMEWORK.is_match(text.as_bytes())
}

/// Whether it is in a script of `package.json` that is named for tests or development.
pub(super) fn is_in_script(place: &Place<'_>) -> bool {
    let name = place.lead().split('"').nth(1).unwrap_or_default();
    place.heads().any(|it| it.contains("\"scripts\""))
        && names_environment(name)
        && !is_for_deployment(name)
}

fn names_environment(name: &str) -> bool {
    (name.split(['.', '-', '_', ':'])).any(|part| ENVIRONMENTS.contains(&part))
}

fn is_for_deployment(name: &str) -> bool {
    name.contains("deploy") || name::words(name).any(|it| it == "prod" || it == "production")
}

/// Whether it holds only in a mode for development: it is set in such a branch or section, or is
/// replaced at once outside one.
pub(super) fn is_in_mode(place: &Place<'_>) -> bool {
    static WITHIN: Pattern = Pattern::new(
        r#"(?xi)^\s*if[\ (]+(?:
          [\w.]*\b(?:is_?)?(?:demo|dev|development|debug|testing)(?:_?mode)?\b\??
        | [\w.$]*(?:env|environment|mode)\ ?===?\ ?["'](?:dev|development|test|testing)["']
        )[\ ):{]*$"#,
    );
    static OUTSIDE: Pattern = Pattern::new(
        r#"(?xi)^\s*if[\ (]+(?:
          (?:!|not\ )[\w.]*\b(?:is_?)?(?:demo|dev|debug|testing)(?:_?mode)?\b
        | [\w.$]*(?:env|environment|mode)\ ?===?\ ?["']prod(?:uction)?["']
        )[\ ):{]*$"#,
    );
    let is_replaced = || {
        let mut below = place.below();
        below
            .next()
            .is_some_and(|it| OUTSIDE.is_match(it.as_bytes()))
            && below.next().is_some_and(|it| {
                let target = it.split([',', '=']).next().unwrap_or_default().trim();
                let mut own = place.lead().split([' ', '\t', ':', '=']);
                !target.is_empty() && own.any(|it| it == target)
            })
    };
    // Quarkus puts a profile before a property.
    let lead = place.lead().trim_start();
    lead.starts_with("%dev.")
        || lead.starts_with("%test.")
        || (place.heads()).any(|it| WITHIN.is_match(it.as_bytes()) || is_section(place, it))
        || is_replaced()
}

/// Whether `head` opens the settings of a development environment, which no other inherits.
fn is_section(place: &Place<'_>, head: &str) -> bool {
    static KEY: Pattern =
        Pattern::new(r#"^(\s*)["']?(?:dev|development|test|testing)["']? ?(?::|=>) *[\[{]?$"#);
    static CLASS: Pattern =
        Pattern::new(r"^class ((?:Dev|Development|Test|Testing)(?:Config|Settings))\b");
    static PRODUCTION: Pattern = Pattern::new(r#"(?m)^\s*["']?prod(?:uction)?["']? ?(?::|=>)"#);
    if let Some(class) = CLASS.captures(head.as_bytes()) {
        let base = format!("({}", String::from_utf8_lossy(&class[1]));
        return !place.after.contains(&base);
    }
    // Within another map, `test` may be the name of a user.
    KEY.captures(head.as_bytes()).is_some_and(|key| {
        let mut sides = [place.before, place.after].into_iter();
        key[1].is_empty() || sides.any(|it| PRODUCTION.is_match(it.as_bytes()))
    })
}

/// Whether it is the password that a short-lived database container is started with.
pub(super) fn is_of_container(place: &Place<'_>, is_throwaway: bool) -> bool {
    static VARIABLE: Pattern = Pattern::new(
        r#"\b(?:(?:POSTGRES|(?:MYSQL|MARIADB)(?:_ROOT)?|MONGO_INITDB_ROOT|(?:MSSQL_)?SA)_PASSWORD|RABBITMQ_DEFAULT_PASS)["']?[:=] ?\\?["']?$"#,
    );
    static RUN: Pattern = Pattern::new(r"\b(?:docker|podman) run ");
    if !VARIABLE.is_match(place.lead().as_bytes()) {
        return false;
    }
    let continued = place.above().take_while(|line| line.ends_with('\\'));
    let command = continued.chain([place.lead()]);
    let is_run = command.clone().any(|it| RUN.is_match(it.as_bytes()));
    match is_throwaway {
        true => is_run || place.heads().any(|it| it.trim_start() == "services:"),
        // A volume keeps the database, and its password, when the container is removed.
        false => {
            let rest = place.after.split_inclusive('\n');
            let count = rest
                .clone()
                .take_while(|it| it.trim_end().ends_with('\\'))
                .count();
            let words = command
                .chain(rest.take(count + 1))
                .flat_map(str::split_whitespace);
            let has = |flags: &[&str]| {
                let mut names = words.clone().filter_map(|it| it.split('=').next());
                names.any(|it| flags.contains(&it))
            };
            is_run && has(&["--rm"]) && !has(&["-v", "--volume", "--mount"])
        }
    }
}

pub(super) fn is_beside_remote_host(place: &Place<'_>) -> bool {
    static HOST: Pattern = Pattern::new(
        r#"(?i)(?:(?:host|hostname|server)["']? ?(?::|=>?) *| -h ?)["']?((?:[a-z\d-]+\.)+[a-z\d]+)"#,
    );
    siblings(place).any(|line| {
        let hosts = HOST.captures_iter(line.as_bytes());
        let mut hosts = hosts.filter_map(|it| Some(&line[it.get(1)?.range()]));
        hosts.any(|it| is_remote(it) && value::shape(it) != Shape::Reference)
    })
}

/// Whether it follows the URL of a database that runs inside the program.
pub(super) fn is_of_embedded_database(place: &Place<'_>) -> bool {
    static EMBEDDED: Pattern = Pattern::new(r"dbc:(?:h2|hsqldb|derby):(?:file|mem|memory):");
    let above = place.above().take(SIBLINGS);
    let mut account = above.skip_while(|it| name::words(it).any(|word| word.starts_with("user")));
    account
        .next()
        .is_some_and(|it| EMBEDDED.is_match(it.as_bytes()))
}

/// The value's line on both its sides, and the lines around it up to an empty one.
fn siblings<'a>(place: &Place<'a>) -> impl Iterator<Item = &'a str> {
    let is_filled = |line: &&str| !line.trim().is_empty();
    let above = place.above().take(SIBLINGS).take_while(is_filled);
    let below = place.below().take(SIBLINGS).take_while(is_filled);
    let own = [place.lead()].into_iter().chain(place.after.lines().next());
    own.chain(above).chain(below)
}
