//! Which project a workspace is, and which of its lines of scans.

use goosy_protocol::Stream;
use url::Url;

use super::Workspace;
use super::git::{Checkout, Git};

const MAX_LABEL_CHARS: usize = 200;

pub(super) fn of(
    workspace: &Workspace,
    checkout: &Checkout,
    project: Option<&str>,
) -> (String, Stream) {
    let root = workspace.root();
    let place = hash("root", root.as_os_str().as_encoded_bytes());
    let mut stream = Stream {
        checkout: place.clone(),
        branch: String::new(),
        // A checkout that git refuses may be on any branch.
        default_branch: matches!(checkout, Checkout::None),
        label: root.file_name().map(|name| name.display().to_string()),
    };
    let mut origin = None;
    if let Checkout::Git(git) = checkout {
        let url = git.ask(&["config", "--get", "remote.origin.url"]);
        let head = git
            .ask(&["symbolic-ref", "--quiet", "HEAD"])
            .unwrap_or_default();
        if let Some(branch) = head.strip_prefix("refs/heads/") {
            stream.branch = branch.to_owned();
            stream.default_branch = is_default(git, branch, url.is_some());
        }
        // A folder scanned as a workspace has other paths than its repository, so is another project.
        let folders = root.strip_prefix(git.top()).into_iter().flatten();
        let folder: String = folders
            .map(|name| format!("\0{}", name.display()))
            .collect();
        if let Some(name) = url.map(|url| normalise(&url) + &folder) {
            origin = Some(hash("origin", name.as_bytes()));
            // An origin that is a local folder has no host, and seldom a better name.
            if !name.starts_with('/') && !name.starts_with("file/") {
                stream.label = name.rsplit('/').next().map(|it| it.replace('\0', "/"));
            }
        }
    }
    let is_needed = |label: &String| project.is_none() && !label.is_empty();
    let label = stream.label.take().filter(is_needed);
    stream.label = label.map(|label| label.chars().take(MAX_LABEL_CHARS).collect());
    (
        project.map(str::to_owned).or(origin).unwrap_or(place),
        stream,
    )
}

/// The stream of code that belongs to no workspace.
pub(super) fn of_nowhere() -> Stream {
    Stream {
        checkout: hash("root", b""),
        ..Stream::default()
    }
}

pub(super) fn hash(kind: &str, bytes: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    hasher
        .update(b"goosy identity 1\0")
        .update(kind.as_bytes())
        .update(b"\0")
        .update(bytes);
    hasher.finalize().to_hex()[..32].to_owned()
}

fn is_default(git: &Git, branch: &str, has_origin: bool) -> bool {
    let refs = git.ask(&[
        "for-each-ref",
        "--format=%(if)%(symref)%(then)%(symref)%(else)%(refname)%(end)",
        "refs/remotes/origin/HEAD",
        "refs/heads/main",
        "refs/heads/master",
    ]);
    let refs = refs.unwrap_or_default();
    let named = |prefix| refs.lines().find_map(|name| name.strip_prefix(prefix));
    match named("refs/remotes/origin/").or_else(|| named("refs/heads/")) {
        Some(default) => default == branch,
        None => !has_origin,
    }
}

/// `host/owner/name`, however the repository is reached and whoever reaches it.
fn normalise(origin: &str) -> String {
    let (host, path) = match Url::parse(origin) {
        Ok(url) if url.has_host() => (
            url.host_str().unwrap_or_default().to_owned(),
            url.path().to_owned(),
        ),
        // `user@host:path`, as scp writes it, or a local folder.
        _ => {
            let (host, path) = origin.split_once(':').unwrap_or(("", origin));
            (
                host.rsplit('@').next().unwrap_or_default().to_owned(),
                path.to_owned(),
            )
        }
    };
    let path = path.trim_matches('/');
    format!("{host}/{}", path.strip_suffix(".git").unwrap_or(path)).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_an_origin_is_one_project() {
        for origin in [
            "https://git.example/acme/shop",
            "https://Git.Example/Acme/Shop.git/",
            "https://ci:placeholder@git.example:8443/acme/shop.git",
            "git@git.example:acme/shop.git",
            "git.example:acme/shop",
            "ssh://git@git.example:2222/acme/shop.git",
        ] {
            assert_eq!(normalise(origin), "git.example/acme/shop", "{origin}");
        }
    }
}
