//! The operating system as a value, so that what differs on Windows can be tested anywhere.

use std::path::{Path, PathBuf};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum System {
    Linux,
    MacOs,
    Windows,
}

impl System {
    /// Other kinds of Unix keep their files where Linux does.
    pub(crate) const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };

    /// A path that a host has sent. Editors write a drive as an address does, `/c:/shop`, which
    /// Windows does not open.
    pub(crate) fn host_path(self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        let text = path.to_str().filter(|_| self == Self::Windows);
        let drive = text.and_then(|text| {
            let (letter, rest) = text.strip_prefix(['/', '\\'])?.split_at_checked(1)?;
            let rest = [":", "%3A", "%3a"]
                .iter()
                .find_map(|it| rest.strip_prefix(it))?;
            let is_drive = letter.starts_with(|c: char| c.is_ascii_alphabetic())
                && (rest.is_empty() || rest.starts_with(['/', '\\']));
            is_drive.then(|| format!("{letter}:/{}", rest.trim_start_matches(['/', '\\'])))
        });
        drive.map_or_else(|| path.to_owned(), PathBuf::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drive_loses_its_slash_on_windows_only() {
        for (sent, meant) in [
            ("/c:/Users/é/shop", "c:/Users/é/shop"),
            ("\\D:\\shop", "D:/shop"),
            ("/c%3A/shop", "c:/shop"),
            ("/c:", "c:/"),
            ("C:\\shop", "C:\\shop"),
            ("//server/share", "//server/share"),
            ("/c:d/shop", "/c:d/shop"),
            ("/é:/shop", "/é:/shop"),
            ("/", "/"),
        ] {
            assert_eq!(System::Windows.host_path(sent).to_str(), Some(meant));
            assert_eq!(System::Linux.host_path(sent).to_str(), Some(sent));
        }
    }
}
