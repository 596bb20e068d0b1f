//! What client and platform must agree on about how a file is read.

use std::borrow::Cow;

use crate::RelPath;

/// Files that are only listed may come to this many times the limits on those that are uploaded.
pub const LISTED_FACTOR: u64 = 10;
/// A lockfile may be this many times as large as another file.
const LOCKFILE_FACTOR: u64 = 16;

named_enum! {
    /// The language of a file whose name does not give it, as that language's extension.
    Script { Python = "py", JavaScript = "js", TypeScript = "ts", Php = "php", Ruby = "rb", }
}

impl Script {
    /// By the first line of a file with no extension, or one that says nothing of a language.
    pub fn of(path: &RelPath, text: &str) -> Option<Self> {
        if text.starts_with("<?php") && matches!(path.extension(), None | Some("tpl")) {
            return Some(Self::Php);
        }
        let line = text.strip_prefix("#!")?.lines().next()?;
        if !matches!(path.extension(), None | Some("cgi" | "fcgi" | "sh")) {
            return None;
        }
        let programs = line
            .split_whitespace()
            .filter_map(|it| it.rsplit('/').next());
        let mut names = programs.map(|it| it.trim_end_matches(|c: char| !c.is_ascii_alphabetic()));
        names.find_map(|name| match name {
            "python" | "pypy" | "uv" => Some(Self::Python),
            "node" | "nodejs" | "zx" => Some(Self::JavaScript),
            "bun" | "deno" | "ts-node" | "tsx" => Some(Self::TypeScript),
            "php" | "php-cgi" => Some(Self::Php),
            "ruby" | "jruby" => Some(Self::Ruby),
            _ => None,
        })
    }

    /// A path that says this language of the file at `path`, and that no other file is likely to have.
    pub fn alias(self, path: &RelPath) -> RelPath {
        RelPath::new(format!("{path}#!.{self}")).unwrap_or_else(|_| path.clone())
    }
}

/// The most bytes that the file at `path` may have, where `limit` is that of most files.
pub fn size_limit(path: &RelPath, limit: u64) -> u64 {
    let name = path.file_name();
    let is_lockfile = [".lock", "-lock.json", "-lock.yaml", "-shrinkwrap.json"]
        .iter()
        .any(|end| name.ends_with(end))
        || name.starts_with("pylock.")
        || name == "go.sum";
    limit.saturating_mul(if is_lockfile { LOCKFILE_FACTOR } else { 1 })
}

/// Where lines end in a bare CR, `text` with LF in its place. No byte moves.
pub fn with_line_feeds(text: Cow<'_, str>) -> Cow<'_, str> {
    let returns = text.matches('\r').count();
    if returns == 0 || returns - text.matches("\r\n").count() <= text.matches('\n').count() {
        return text;
    }
    let lines = text.split("\r\n").map(|part| part.replace('\r', "\n"));
    Vec::from_iter(lines).join("\r\n").into()
}

/// Whether `text` only stands for a file that Git LFS keeps.
pub fn is_lfs_pointer(text: &str) -> bool {
    text.len() < 1024 && text.starts_with("version https://git-lfs.github.com/spec/")
}

/// The files that give npm's scopes their registries. They hold tokens too, and are never sent.
pub const REGISTRY_SETTINGS: [&str; 3] = [".npmrc", ".yarnrc", ".yarnrc.yml"];

/// The scopes to which `text`, of a file called `name`, gives a registry other than the public one.
pub fn private_scopes(name: &str, text: &str) -> Vec<String> {
    let is_own =
        |line: &str| !line.contains("//registry.npmjs.") && !line.contains("//registry.yarnpkg.");
    let (mut scopes, mut parents) = (Vec::new(), Vec::<(usize, &str)>::new());
    for line in text.lines().filter(|_| REGISTRY_SETTINGS.contains(&name)) {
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
