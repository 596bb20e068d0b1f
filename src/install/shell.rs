//! A hook's command, as the shell that runs it reads it.

use super::NAME;
use crate::system::System;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Shell {
    Posix,
    PowerShell,
}

/// PowerShell takes each of these for a single quote.
const QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];

/// `program` as the start of a command. `on_windows` is the shell that the host has there.
pub(super) fn quote(program: &str, system: System, on_windows: Shell) -> Result<String, String> {
    let posix = |word: &str| match shlex::try_quote(word) {
        Ok(quoted) => Ok(quoted.into_owned()),
        Err(error) => Err(error.to_string()),
    };
    if system != System::Windows {
        return posix(program);
    }
    // Bare and with these slashes, it is the same to every shell, should a host choose another.
    let program = program.replace('\\', "/");
    let is_plain = |c: char| c.is_alphanumeric() || "/:._-".contains(c);
    match on_windows {
        _ if program.chars().all(is_plain) => Ok(program),
        Shell::Posix => posix(&program),
        // Without `&`, a quoted path is only a string.
        Shell::PowerShell => {
            let doubled = |c| std::iter::repeat_n(c, 1 + usize::from(QUOTES.contains(&c)));
            let escaped: String = program.chars().flat_map(doubled).collect();
            Ok(format!("& '{escaped}'"))
        }
    }
}

/// A command that runs this program's `hook HOST`.
pub(super) struct HookCommand<'a> {
    /// None where the user has wrapped it in something.
    pub(super) program: Option<String>,
    /// From `hook` on.
    arguments: &'a str,
    whole: &'a str,
}

impl<'a> HookCommand<'a> {
    pub(super) fn parse(whole: &'a str, host: &str) -> Option<Self> {
        let (before, arguments) = whole.split_at(whole.rfind(&format!(" hook {host}"))?);
        let mut words = match called_by_powershell(before) {
            Some(program) => vec![program],
            None => shlex::split(before)?,
        };
        let last = words.pop().filter(|last| last.contains(NAME))?;
        Some(Self {
            program: words.is_empty().then_some(last),
            arguments,
            whole,
        })
    }

    /// With `quoted` in the place of an earlier installation.
    pub(super) fn repointed(&self, quoted: &str) -> String {
        match self.program {
            Some(_) => format!("{quoted}{}", self.arguments),
            None => self.whole.to_owned(),
        }
    }
}

/// The program of `& 'PROGRAM'`.
fn called_by_powershell(text: &str) -> Option<String> {
    let mut inside = text.strip_prefix("& '")?.strip_suffix('\'')?.chars();
    let mut program = String::new();
    while let Some(c) = inside.next() {
        if QUOTES.contains(&c) && inside.next() != Some(c) {
            return None;
        }
        program.push(c);
    }
    Some(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    const AWKWARD: &str = "Ann O'Neil’s $HOME `x` (1)";

    #[test]
    fn a_windows_path_is_quoted_for_its_shell_and_read_back() {
        let awkward = format!(r"C:\{AWKWARD}\goosy-mcp.exe");
        for (program, shell, expected) in [
            (r"C:\é\goosy-mcp.exe", Shell::Posix, "C:/é/goosy-mcp.exe"),
            (r"C:\é\goosy.exe", Shell::PowerShell, "C:/é/goosy.exe"),
            (r"C:\a b\goosy.exe", Shell::Posix, "'C:/a b/goosy.exe'"),
            (
                &awkward,
                Shell::PowerShell,
                "& 'C:/Ann O''Neil’’s $HOME `x` (1)/goosy-mcp.exe'",
            ),
        ] {
            assert_eq!(quote(program, System::Windows, shell).unwrap(), expected);
            let command = format!("{expected} hook gemini --fail-on low");
            let parsed = HookCommand::parse(&command, "gemini").unwrap();
            assert_eq!(parsed.program, Some(program.replace('\\', "/")));
            assert_eq!(parsed.repointed("new"), "new hook gemini --fail-on low");
        }
    }

    #[test]
    fn a_wrapped_command_is_ours_and_stays() {
        for command in ["nice goosy-mcp hook codex", "& 'time' 'goosy' hook codex"] {
            let parsed = HookCommand::parse(command, "codex").unwrap();
            assert_eq!(parsed.repointed("new"), command);
        }
        assert!(HookCommand::parse("other hook codex", "codex").is_none());
    }

    #[cfg(unix)]
    #[test]
    #[ignore = "needs PowerShell"]
    fn powershell_runs_what_is_quoted_for_it() {
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join(AWKWARD);
        std::fs::create_dir(&program).unwrap();
        let program = program.join("echo");
        std::os::unix::fs::symlink("/bin/echo", &program).unwrap();
        let quoted = quote(
            program.to_str().unwrap(),
            System::Windows,
            Shell::PowerShell,
        );
        let output = std::process::Command::new("pwsh")
            .args([
                "-NoProfile",
                "-Command",
                &(quoted.unwrap() + " hook gemini"),
            ])
            .env("HOME", folder.path())
            .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
            .env("POWERSHELL_UPDATECHECK", "Off")
            .output();
        assert_eq!(output.unwrap().stdout, b"hook gemini\n");
    }
}
