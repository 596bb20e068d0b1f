//! Which files configure how a project is built, deployed and opened to others, by their paths.

use super::Language;
use super::conventions::TEST_FOLDERS;
use crate::RelPath;

/// The folders in which coding agents keep a project's settings.
const AGENT_FOLDERS: &[&str] = &[
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".kiro",
    ".roo",
    ".windsurf",
];
/// YAML in these is data, and there can be a great deal of it.
const DATA_FOLDERS: &[&str] = &[
    "ISSUE_TEMPLATE",
    "_data",
    "cassettes",
    "fixtures",
    "i18n",
    "l10n",
    "lang",
    "languages",
    "locale",
    "locales",
    "translations",
    "vcr_cassettes",
];
/// YAML with one of these in its name is no manifest, or is better not sent.
const OTHER_YAML: &[&str] = &[
    "-lock.",
    ".lock.",
    "credential",
    "openapi",
    "secret",
    "swagger",
];

/// A kind of configuration that the engine checks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Configuration {
    /// Of GitHub Actions.
    Workflow,
    Action,
    GitlabCi,
    Dockerfile,
    Compose,
    /// Only its text can tell whether it is for Kubernetes or Compose.
    OtherYaml,
    Terraform,
    /// Of Spring Boot, or of a framework that names its settings alike.
    Spring,
    /// SQL that sets up a Supabase database.
    Migration,
    /// Of Firestore or Cloud Storage, if its text says so.
    FirebaseRules,
    /// Of Firebase's Realtime Database.
    RealtimeRules,
    /// A coding agent's servers, settings or hooks.
    Agent,
    /// A shell script that such a hook runs.
    AgentScript,
    /// `.env.example` and the like.
    EnvironmentSample,
}

impl Configuration {
    pub fn of(path: &RelPath) -> Option<Self> {
        let name = path.file_name();
        let mut folders = path.as_str().rsplit('/').skip(1);
        let is_below = |known: &[&str]| folders.clone().any(|it| known.contains(&it));
        let is_spring = || {
            let stem = name.split(['-', '.']).next().unwrap_or_default();
            matches!(stem, "application" | "bootstrap")
        };
        let is_hook = || is_below(&["hooks"]) && is_below(&[".github"]);
        match path.extension().unwrap_or_default() {
            "yml" | "yaml" => match (folders.clone().next(), folders.clone().nth(1)) {
                (Some("workflows"), Some(".github" | ".gitea" | ".forgejo")) => {
                    Some(Self::Workflow)
                }
                _ if matches!(name, "action.yml" | "action.yaml") => Some(Self::Action),
                _ if name.contains("gitlab-ci") || is_below(&[".gitlab", ".gitlab-ci"]) => {
                    Some(Self::GitlabCi)
                }
                _ if is_below(DATA_FOLDERS) => None,
                _ if name.split(['-', '.', '_']).any(|it| it == "compose") => Some(Self::Compose),
                _ if is_spring() && is_below(&["resources", "config"]) => Some(Self::Spring),
                _ => {
                    let is_other = name.starts_with('.')
                        || name == "database.yml"
                        || is_below(TEST_FOLDERS)
                        || OTHER_YAML.iter().any(|it| name.contains(it));
                    (!is_other).then_some(Self::OtherYaml)
                }
            },
            "properties" => is_spring().then_some(Self::Spring),
            "tf" | "tofu" => Some(Self::Terraform),
            "sql" => {
                let mut inner = folders.clone().take_while(|it| *it != "supabase");
                let is_aside = inner.any(|it| matches!(it, "tests" | "seeds" | "snippets"));
                let is_schema = !is_aside && !name.starts_with("seed");
                (is_schema && folders.any(|it| it == "supabase")).then_some(Self::Migration)
            }
            "rules" => Some(Self::FirebaseRules),
            "json" if name.ends_with("database.rules.json") => Some(Self::RealtimeRules),
            "json" | "jsonc" | "toml" => {
                let stem = name.rsplit_once('.').map_or(name, |it| it.0);
                let is_agents = match stem {
                    ".mcp" | "mcp" | "mcp_config" | "opencode" => true,
                    "settings" | "settings.local" | "config" | "hooks" => is_below(AGENT_FOLDERS),
                    _ => false,
                };
                (is_agents || is_hook()).then_some(Self::Agent)
            }
            "sh" | "bash" => (is_below(AGENT_FOLDERS) || is_hook()).then_some(Self::AgentScript),
            "example" | "sample" | "template" if name.starts_with(".env.") => {
                Some(Self::EnvironmentSample)
            }
            _ => is_dockerfile(path).then_some(Self::Dockerfile),
        }
    }
}

/// `Dockerfile`, `Dockerfile.prod` and `api.dockerfile`, but not `dockerfile.go`.
fn is_dockerfile(path: &RelPath) -> bool {
    const NAMES: [&str; 2] = ["Dockerfile", "Containerfile"];
    const ABOUT_ONE: [&str; 6] = ["dockerignore", "md", "orig", "patch", "snap", "txt"];
    let (name, extension) = (path.file_name(), path.extension().unwrap_or_default());
    let is_named = |known: &&str| {
        let rest = name.strip_prefix(known);
        name.eq_ignore_ascii_case(known)
            || extension.eq_ignore_ascii_case(known)
            || rest.is_some_and(|it| it.starts_with(['.', '-', '_']))
    };
    NAMES.iter().any(is_named) && !ABOUT_ONE.contains(&extension) && Language::of(path).is_none()
}

#[cfg(test)]
mod tests {
    use super::Configuration::{self, *};
    use crate::RelPath;

    #[test]
    fn a_path_tells_the_kind() {
        for (path, expected) in [
            (".github/workflows/secrets.yml", Some(Workflow)),
            ("a/.github/actions/b/action.yaml", Some(Action)),
            (".gitlab/ci/test.yml", Some(GitlabCi)),
            ("docker/Dockerfile-alpine", Some(Dockerfile)),
            ("api.dockerfile", Some(Dockerfile)),
            ("Dockerfile.dockerignore", None),
            ("Dockerfile.j2", None),
            ("DockerfileParser.kt", None),
            ("docker-compose.prod.yml", Some(Compose)),
            ("deploy/web.yaml", Some(OtherYaml)),
            ("argo/application.yaml", Some(OtherYaml)),
            ("src/main/resources/application-prod.yml", Some(Spring)),
            ("config/locales/en.yml", None),
            ("config/secrets.yml", None),
            ("pnpm-lock.yaml", None),
            ("supabase/migrations/1_a.sql", Some(Migration)),
            ("supabase/tests/a.sql", None),
            ("db/migrations/1_a.sql", None),
            (".claude/settings.local.json", Some(Agent)),
            (".vscode/settings.json", None),
            (".env.example", Some(EnvironmentSample)),
            (".env.local", None),
        ] {
            let path = RelPath::new(path).unwrap();
            assert_eq!(Configuration::of(&path), expected, "{path}");
        }
    }
}
