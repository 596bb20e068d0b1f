//! Opening a page for the person at the terminal.

use std::io::IsTerminal;

use url::Url;

use crate::settings::ApiBase;

/// The server chose `page`, so it is opened only if it is that server's own.
pub(super) fn open_own(page: &str, base: &ApiBase) {
    if let Some(page) = Url::parse(page).ok().filter(|page| base.is_origin_of(page)) {
        open(page.as_str());
    }
}

/// Does nothing where there is no desktop, or no person.
pub(super) fn open(page: &str) {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_desktop =
        cfg!(any(windows, target_os = "macos")) || is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    if has_desktop
        && std::io::stdout().is_terminal()
        && let Err(error) = open::that_detached(page)
    {
        tracing::debug!(%error, "no browser opened");
    }
}
