//! The folders in which programs on this machine keep their settings.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use goosy_protocol::ApiError;

use crate::system::System;

type Variables = Box<dyn Fn(&str) -> Option<OsString>>;

pub(crate) struct Machine {
    pub(super) system: System,
    pub(super) home: PathBuf,
    pub(super) variables: Variables,
}

impl Machine {
    pub(crate) fn current() -> Result<Self, ApiError> {
        let no_home = || super::invalid("there is no home directory; set HOME");
        Ok(Self {
            system: System::CURRENT,
            home: env::home_dir().ok_or_else(no_home)?,
            variables: Box::new(|name| env::var_os(name)),
        })
    }

    /// The path in a variable, unless that is empty.
    pub(super) fn named(&self, variable: &str) -> Option<PathBuf> {
        let value = (self.variables)(variable);
        value.filter(|it| !it.is_empty()).map(PathBuf::from)
    }

    /// The folder that `variable` names, else `usual` in the home directory.
    pub(super) fn folder(&self, variable: &str, usual: &str) -> PathBuf {
        self.named(variable)
            .unwrap_or_else(|| self.home.join(usual))
    }

    /// XDG's folder, which some programs use on every system.
    pub(super) fn xdg_config(&self) -> PathBuf {
        let moved = self.named("XDG_CONFIG_HOME").filter(|it| it.is_absolute());
        moved.unwrap_or_else(|| self.home.join(".config"))
    }

    /// Where desktop applications keep their settings.
    pub(super) fn applications(&self) -> PathBuf {
        match self.system {
            System::Linux => self.xdg_config(),
            System::MacOs => self.home.join("Library/Application Support"),
            System::Windows => self.folder("APPDATA", "AppData/Roaming"),
        }
    }

    /// The same, for those that keep to `~/.config` on macOS.
    pub(super) fn dot_config(&self) -> PathBuf {
        match self.system {
            System::MacOs => self.home.join(".config"),
            System::Linux | System::Windows => self.applications(),
        }
    }

    /// [`Self::applications`] as `name` sees it. Windows gives an MSIX package a copy of its own.
    pub(super) fn applications_of(&self, name: &str) -> PathBuf {
        let packages = self
            .folder("LOCALAPPDATA", "AppData/Local")
            .join("Packages");
        let packages = (self.system == System::Windows).then(|| packages.read_dir().ok());
        let family = format!("{name}_");
        let copies = (packages.flatten().into_iter().flatten().flatten())
            .filter(|it| it.file_name().to_string_lossy().starts_with(&family))
            .map(|it| it.path().join("LocalCache/Roaming"))
            .filter(|it| it.join(name).is_dir());
        copies.min().unwrap_or_else(|| self.applications())
    }

    pub(super) fn has_program(&self, name: &str) -> bool {
        let endings: &[&str] = match self.system {
            System::Windows => &[".exe", ".cmd"],
            System::Linux | System::MacOs => &[""],
        };
        let holds = |folder: PathBuf| {
            let mut files = endings.iter().map(|it| folder.join(format!("{name}{it}")));
            files.any(|file| file.is_file())
        };
        env::split_paths(&self.named("PATH").unwrap_or_default()).any(holds)
    }
}

/// Of the places where a host may keep one file: the first that has it, else the last whose folder is
/// there, else the last.
pub(super) fn likeliest(files: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let files = Vec::from_iter(files);
    let has_folder = |file: &&PathBuf| file.parent().is_some_and(|it| it.is_dir());
    let present = files.iter().find(|file| file.exists());
    let prepared = || files.iter().rfind(has_folder);
    present.or_else(prepared).or(files.last()).cloned()
}
