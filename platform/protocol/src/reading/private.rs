//! The settings by which a project says that some packages are its own.

use super::Language;
use crate::RelPath;

/// These count even where git ignores them. They may hold tokens too, and are not sent.
pub const REGISTRY_SETTINGS: [&str; 6] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    ".env",
    ".envrc",
    "go.env",
];
const GO_VARIABLES: [&str; 3] = ["GOPRIVATE", "GONOPROXY", "GONOSUMDB"];
/// A pattern for all of one of these only says how modules are fetched.
const PUBLIC_HOSTS: [&str; 6] = [
    "bitbucket.org",
    "github.com",
    "gitlab.com",
    "golang.org",
    "google.golang.org",
    "gopkg.in",
];

/// The scopes of npm and the patterns of Go's modules that the file at `path` marks as private.
pub fn private_scopes(path: &RelPath, text: &str) -> Vec<String> {
    let is_prose = matches!(
        path.extension(),
        Some("adoc" | "md" | "mdx" | "rst" | "txt")
    );
    match path.file_name() {
        ".npmrc" | ".yarnrc" | ".yarnrc.yml" => npm_scopes(text),
        _ if is_prose || Language::of(path).is_some() => Vec::new(),
        _ => go_patterns(text),
    }
}

/// As a shell, a Makefile, a Dockerfile or a pipeline sets them.
fn go_patterns(text: &str) -> Vec<String> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "-._~/*".contains(c);
    let is_own = |pattern: &&str| {
        let fixed = pattern.trim_end_matches(['/', '*']);
        pattern.chars().all(is_part) && fixed.contains('.') && !PUBLIC_HOSTS.contains(&fixed)
    };
    let variables = GO_VARIABLES.into_iter().filter(|it| text.contains(it));
    let mut patterns = Vec::new();
    for variable in variables {
        let lines = text.lines().filter(|it| !it.trim_start().starts_with('#'));
        for (_, rest) in lines.filter_map(|line| line.split_once(variable)) {
            let value = rest.trim_start_matches([' ', '\t', '=', ':', '?', '+', '"', '\'']);
            let list = value.split([' ', '\t', '"', '\'', ';']).next();
            let list = list
                .filter(|_| value.len() < rest.len())
                .unwrap_or_default();
            patterns.extend(list.split(',').filter(is_own).map(str::to_owned));
        }
    }
    patterns
}

/// Those that have a registry other than the public one.
fn npm_scopes(text: &str) -> Vec<String> {
    let is_own =
        |line: &str| !line.contains("//registry.npmjs.") && !line.contains("//registry.yarnpkg.");
    let (mut scopes, mut parents) = (Vec::new(), Vec::<(usize, &str)>::new());
    for line in text.lines() {
        let content = line.trim_start();
        let Some((key, rest)) = content
            .split_once(':')
            .filter(|_| !content.starts_with('#'))
        else {
            continue;
        };
        let (depth, key) = (line.len() - content.len(), key.trim_matches(['"', '\'']));
        parents.retain(|parent| parent.0 < depth);
        let scope = match parents[..] {
            [(_, "npmScopes"), (_, scope)] if key == "npmRegistryServer" => Some(scope),
            _ => Some(key).filter(|key| key.starts_with('@') && rest.starts_with("registry")),
        };
        let scope = scope.filter(|_| is_own(line));
        scopes.extend(scope.map(|it| format!("@{}", it.trim_start_matches('@'))));
        parents.push((depth, key));
    }
    scopes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gos_patterns_are_read_from_settings_unless_they_cover_everyones_modules() {
        for (path, text, expected) in [
            (
                "Makefile",
                "export GOPRIVATE ?= a.io/b,*.c.io",
                "a.io/b *.c.io",
            ),
            ("Dockerfile", "ENV GONOSUMDB=a.io CGO_ENABLED=0.0", "a.io"),
            ("ci.yml", "env:\r\n  GOPRIVATE: 'a.io/*'\r\n", "a.io/*"),
            ("a.sh", "go env -w GOPRIVATE=\"$GOPRIVATE,a.io\"", "a.io"),
            (
                ".env",
                "GOPRIVATE=*,none,github.com/*\n# GOPRIVATE=a.io",
                "",
            ),
            ("README.md", "GOPRIVATE=a.io", ""),
        ] {
            let found = private_scopes(&RelPath::new(path).unwrap(), text);
            assert_eq!(found.join(" "), expected, "{text}");
        }
    }
}
