//! What a command is given besides its flags.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use crate::config::EngineCommand;
use crate::error::{Error, Result};
use crate::outbound::Network;
use crate::store::Location;

/// What a platform is given besides its flags.
pub struct Environment {
    pub data_dir: PathBuf,
    /// Without one, this program's own `engine` command.
    pub engine: Option<EngineCommand>,
    /// The settings that have no flag, such as those that hold a password: any user of the machine
    /// can read a flag. None is blank.
    pub variables: BTreeMap<String, String>,
}

impl Environment {
    pub(super) fn of_this_process(data_dir: PathBuf) -> Self {
        let text = |text: OsString| Some(text.to_str()?.trim().to_owned());
        let all = std::env::vars_os().filter_map(|(name, value)| text(name).zip(text(value)));
        Self {
            data_dir,
            engine: None,
            variables: all.filter(|(_, value)| !value.is_empty()).collect(),
        }
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).cloned()
    }

    pub(super) fn location(&self, network: &Network) -> Result<Location> {
        Location::read(&self.variables, network).map_err(Error)
    }

    pub(super) fn engine(&self) -> Result<EngineCommand> {
        match &self.engine {
            Some(engine) => Ok(engine.clone()),
            None => Ok(EngineCommand {
                program: std::env::current_exe()?,
                args: vec!["engine".into()],
            }),
        }
    }
}
