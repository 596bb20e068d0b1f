//! A workspace's scope policy. It is a copy in the user's configuration file, so that nothing in
//! the workspace can change it, and no MCP tool writes it.

use std::path::Path;

use goosy_protocol::{ApiError, ErrorCode};

use crate::config::policy::Policy;
use crate::config::{self, Config};
use crate::named_file;
use crate::settings::Settings;

pub(crate) const REMINDER: &str = "A scope policy is not permission to test anyone's system. \
    Test only what you own, or are authorised in writing to test.";
const MAX_FILE_BYTES: usize = 1 << 20;

/// The policy of the workspace at `root` or of the nearest folder above it, with that folder.
pub(crate) fn of(settings: &Settings, root: &Path) -> Result<Option<(String, Policy)>, ApiError> {
    let mut scopes = Config::read(&settings.config_file)?.scopes;
    let found = root
        .ancestors()
        .find_map(|it| scopes.remove_entry(&key(it)));
    if found.is_some() {
        kept_outside(settings, root)?;
    }
    Ok(found)
}

pub(crate) async fn enable(settings: &Settings, root: &Path, file: &Path) -> Result<(), ApiError> {
    let text = named_file::read(file, MAX_FILE_BYTES)?;
    let policy = match text.trim_start().starts_with('{') {
        true => serde_json::from_str(&text).map_err(|error| error.to_string()),
        false => Err("a policy is a JSON object with the lists in_scope and out_of_scope".into()),
    };
    let policy: Policy = policy.map_err(|why| {
        let message = format!("{}: {why}. The policy was not changed.", file.display());
        ApiError::new(ErrorCode::InvalidArgument, message)
    })?;
    kept_outside(settings, root)?;
    let insert = |config: &mut Config| drop(config.scopes.insert(key(root), policy));
    config::with_lock(
        &settings.config_file,
        |lock| async move { lock.update(insert) },
    )
    .await
}

pub(crate) async fn disable(settings: &Settings, root: &Path) -> Result<(), ApiError> {
    let remove = |config: &mut Config| drop(config.scopes.remove(&key(root)));
    config::with_lock(
        &settings.config_file,
        |lock| async move { lock.update(remove) },
    )
    .await
}

pub(crate) fn check_scan(settings: &Settings, root: &Path) -> Result<(), ApiError> {
    match settings.require_scope && of(settings, root)?.is_none() {
        true => Err(missing(root)),
        false => Ok(()),
    }
}

/// A script reaches only the sandbox's own loopback, so that is what must be in scope.
pub(crate) fn check_verification(settings: &Settings, root: &Path) -> Result<(), ApiError> {
    match of(settings, root)? {
        Some((folder, policy)) if !policy.allows_loopback() => {
            let message = format!(
                "The scope policy of {folder} does not allow loopback, which verification needs. A \
                 person can list localhost in it, and run `goosy-mcp scope enable FILE`. {REMINDER}"
            );
            Err(ApiError::new(ErrorCode::ScopeRequired, message))
        }
        _ => check_scan(settings, root),
    }
}

pub(crate) fn missing(root: &Path) -> ApiError {
    let message = format!(
        "{} has no scope policy. A person can run `goosy-mcp scope enable FILE` there. {REMINDER}",
        root.display()
    );
    ApiError::new(ErrorCode::ScopeRequired, message)
}

fn kept_outside(settings: &Settings, root: &Path) -> Result<(), ApiError> {
    let file = std::path::absolute(&settings.config_file).unwrap_or_default();
    let real = file.ancestors().find_map(|it| dunce::canonicalize(it).ok());
    if real.is_some_and(|real| real.starts_with(root)) {
        let message = format!(
            "{} is inside the workspace, which could then change its own scope policy. Set \
             GOOSY_CONFIG to a file outside it.",
            file.display()
        );
        return Err(ApiError::new(ErrorCode::InvalidArgument, message));
    }
    Ok(())
}

fn key(root: &Path) -> String {
    root.to_string_lossy().into_owned()
}
