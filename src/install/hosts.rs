//! Where each host keeps its servers and hooks, and in what form.

use std::path::{Path, PathBuf};

use super::json::{HookList, ServerMap};
use super::machine::{Machine, likeliest};
use super::shell::Shell;
use crate::hook::agents;
use crate::system::System;

pub(crate) struct Host {
    pub(crate) name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    /// Its command, by which it is found before it has any settings.
    program: &'static str,
    pub(super) server: Place,
    pub(super) hooks: Option<Place>,
    /// What the user does next.
    pub(crate) next_step: &'static str,
    /// And with hooks, before that.
    pub(crate) after_hooks: Option<&'static str>,
    /// Whether it tells its servers of no project.
    pub(crate) needs_root: bool,
}

/// A file of a host's, and what goes in it.
pub(super) struct Place {
    pub(super) layout: Layout,
    user: fn(&Machine) -> PathBuf,
    /// The names that a project's own may have.
    project: &'static [&'static str],
}

#[derive(Clone, Copy)]
pub(super) enum Layout {
    JsonServers(ServerMap),
    TomlServers,
    Hooks(HookList),
    PreCommit,
}

pub(crate) const HOSTS: &[Host] = &[
    CLAUDE_CODE,
    CLAUDE_DESKTOP,
    CLINE,
    CODEX,
    COPILOT,
    CURSOR,
    GEMINI,
    OPENCODE,
    VSCODE,
    WINDSURF,
    ZED,
];

const MCP_SERVERS: ServerMap = ServerMap {
    key: "mcpServers",
    transport: None,
    command_is_list: false,
    environment: "env",
    lists_tools: false,
};

const TYPED_SERVERS: ServerMap = ServerMap {
    transport: Some("stdio"),
    ..MCP_SERVERS
};

const CLAUDE_HOOKS: HookList = HookList {
    agent: &agents::CLAUDE_CODE,
    grouped: true,
    typed: true,
    ticks_per_second: 1,
    on_windows: Shell::Posix,
};

const COPILOT_HOOKS: Place = Place {
    layout: Layout::Hooks(HookList {
        agent: &agents::VSCODE,
        grouped: false,
        on_windows: Shell::PowerShell,
        ..CLAUDE_HOOKS
    }),
    user: |it| {
        it.folder("COPILOT_HOME", ".copilot")
            .join("hooks/goosy.json")
    },
    project: &[".github/hooks/goosy.json"],
};

const CLAUDE_CODE: Host = Host {
    name: "claude-code",
    aliases: agents::CLAUDE_CODE.aliases,
    program: "claude",
    server: Place {
        layout: Layout::JsonServers(TYPED_SERVERS),
        user: |it| it.folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
        project: &[".mcp.json"],
    },
    hooks: Some(Place {
        layout: Layout::Hooks(CLAUDE_HOOKS),
        user: |it| {
            it.folder("CLAUDE_CONFIG_DIR", ".claude")
                .join("settings.json")
        },
        // The file that is not shared, since the command holds a path of this machine.
        project: &[".claude/settings.local.json"],
    }),
    next_step: "Start a new Claude Code session; `claude mcp list` shows the server.",
    after_hooks: None,
    needs_root: false,
};

const CLAUDE_DESKTOP: Host = Host {
    name: "claude-desktop",
    aliases: &[],
    program: "claude-desktop",
    server: Place {
        layout: Layout::JsonServers(MCP_SERVERS),
        user: |it| (it.applications_of("Claude")).join("Claude/claude_desktop_config.json"),
        project: &[],
    },
    hooks: None,
    next_step: "Quit Claude Desktop and start it again.",
    after_hooks: None,
    needs_root: true,
};

const CLINE: Host = Host {
    name: "cline",
    aliases: &[],
    program: "cline",
    server: Place {
        layout: Layout::JsonServers(MCP_SERVERS),
        user: |it| {
            let usual = it.folder("CLINE_DIR", ".cline").join("data");
            let data = it.named("CLINE_DATA_DIR").unwrap_or(usual);
            let file = it.named("CLINE_MCP_SETTINGS_PATH");
            file.unwrap_or(data.join("settings/cline_mcp_settings.json"))
        },
        project: &[],
    },
    hooks: None,
    next_step: "Cline's MCP Servers panel shows the server. If a scan finds no project, add --root DIR.",
    after_hooks: None,
    needs_root: false,
};

const CODEX: Host = Host {
    name: "codex",
    aliases: &[],
    program: "codex",
    server: Place {
        layout: Layout::TomlServers,
        user: |it| it.folder("CODEX_HOME", ".codex").join("config.toml"),
        project: &[".codex/config.toml"],
    },
    hooks: Some(Place {
        layout: Layout::Hooks(HookList {
            agent: &agents::CODEX,
            on_windows: Shell::PowerShell,
            ..CLAUDE_HOOKS
        }),
        user: |it| it.folder("CODEX_HOME", ".codex").join("hooks.json"),
        project: &[".codex/hooks.json"],
    }),
    next_step: "Start a new Codex session; `codex mcp list` shows the server.",
    after_hooks: Some("Codex skips a new or changed hook until you trust it in `/hooks`."),
    needs_root: false,
};

const COPILOT: Host = Host {
    name: "copilot",
    aliases: &["copilot-cli"],
    program: "copilot",
    server: Place {
        layout: Layout::JsonServers(ServerMap {
            lists_tools: true,
            ..TYPED_SERVERS
        }),
        user: |it| {
            it.folder("COPILOT_HOME", ".copilot")
                .join("mcp-config.json")
        },
        project: &[".mcp.json"],
    },
    hooks: Some(COPILOT_HOOKS),
    next_step: "Start a new Copilot session; `copilot mcp list` shows the server.",
    after_hooks: None,
    needs_root: false,
};

const CURSOR: Host = Host {
    name: "cursor",
    aliases: &[],
    program: "cursor",
    server: Place {
        layout: Layout::JsonServers(TYPED_SERVERS),
        user: |it| it.home.join(".cursor/mcp.json"),
        project: &[".cursor/mcp.json"],
    },
    hooks: Some(Place {
        layout: Layout::Hooks(HookList {
            agent: &agents::CURSOR,
            grouped: false,
            typed: false,
            ticks_per_second: 1,
            on_windows: Shell::PowerShell,
        }),
        user: |it| it.home.join(".cursor/hooks.json"),
        project: &[".cursor/hooks.json"],
    }),
    next_step: "Restart Cursor; its MCP settings show the server.",
    after_hooks: None,
    needs_root: false,
};

const GEMINI_SETTINGS: Place = Place {
    layout: Layout::JsonServers(MCP_SERVERS),
    user: |it| {
        it.folder("GEMINI_CLI_HOME", "")
            .join(".gemini/settings.json")
    },
    project: &[".gemini/settings.json"],
};

const GEMINI: Host = Host {
    name: "gemini",
    aliases: agents::GEMINI.aliases,
    program: "gemini",
    server: GEMINI_SETTINGS,
    hooks: Some(Place {
        layout: Layout::Hooks(HookList {
            agent: &agents::GEMINI,
            ticks_per_second: 1000,
            on_windows: Shell::PowerShell,
            ..CLAUDE_HOOKS
        }),
        ..GEMINI_SETTINGS
    }),
    next_step: "Start a new Gemini session; `gemini mcp list` shows the server.",
    after_hooks: None,
    needs_root: false,
};

const OPENCODE_FILES: &[&str] = &["opencode.jsonc", "opencode.json"];

const OPENCODE: Host = Host {
    name: "opencode",
    aliases: &[],
    program: "opencode",
    server: Place {
        layout: Layout::JsonServers(ServerMap {
            key: "mcp",
            transport: Some("local"),
            command_is_list: true,
            environment: "environment",
            lists_tools: false,
        }),
        user: |it| {
            let folder = it.xdg_config().join("opencode");
            likeliest(OPENCODE_FILES.iter().map(|name| folder.join(name))).unwrap_or_default()
        },
        project: OPENCODE_FILES,
    },
    hooks: None,
    next_step: "Start a new opencode session; `opencode mcp list` shows the server.",
    after_hooks: None,
    needs_root: false,
};

const VSCODE: Host = Host {
    name: "vscode",
    aliases: &["vs-code"],
    program: "code",
    server: Place {
        layout: Layout::JsonServers(ServerMap {
            key: "servers",
            ..TYPED_SERVERS
        }),
        user: |it| it.applications().join("Code/User/mcp.json"),
        project: &[".vscode/mcp.json"],
    },
    hooks: Some(Place {
        user: |it| it.home.join(".copilot/hooks/goosy.json"),
        ..COPILOT_HOOKS
    }),
    next_step: "In VS Code, run \"MCP: List Servers\" and start goosy.",
    after_hooks: None,
    needs_root: false,
};

const WINDSURF: Host = Host {
    name: "windsurf",
    aliases: &[],
    program: "windsurf",
    server: Place {
        layout: Layout::JsonServers(MCP_SERVERS),
        // Renamed to Devin Desktop, it has another folder.
        user: |it| {
            let folders = [
                it.dot_config().join("devin"),
                it.home.join(".codeium/windsurf"),
            ];
            likeliest(folders.map(|it| it.join("mcp_config.json"))).unwrap_or_default()
        },
        project: &[],
    },
    hooks: None,
    next_step: "Refresh the MCP servers in Cascade. If a scan finds no project, add --root DIR.",
    after_hooks: None,
    needs_root: false,
};

const ZED: Host = Host {
    name: "zed",
    aliases: &[],
    program: "zed",
    server: Place {
        layout: Layout::JsonServers(ServerMap {
            key: "context_servers",
            ..MCP_SERVERS
        }),
        user: |it| match it.system {
            System::Windows => it.dot_config().join("Zed/settings.json"),
            System::Linux | System::MacOs => it.dot_config().join("zed/settings.json"),
        },
        project: &[".zed/settings.json"],
    },
    hooks: None,
    next_step: "The settings of Zed's Agent Panel show the server.",
    after_hooks: None,
    needs_root: false,
};

impl Host {
    /// Whether the machine has its settings, a folder of its own for them, or its command.
    pub(crate) fn is_on(&self, machine: &Machine) -> bool {
        let file = self.user_file(machine);
        let is_own = |folder: &Path| folder != machine.home && folder.is_dir();
        file.exists() || file.parent().is_some_and(is_own) || machine.has_program(self.program)
    }

    pub(crate) fn user_file(&self, machine: &Machine) -> PathBuf {
        self.server.of_user(machine)
    }

    pub(crate) fn has_hooks(&self) -> bool {
        self.hooks.is_some()
    }
}

impl Place {
    pub(super) fn of_user(&self, machine: &Machine) -> PathBuf {
        (self.user)(machine)
    }

    /// None where the host reads no such file of a project's.
    pub(super) fn of_project(&self, root: &Path) -> Option<PathBuf> {
        likeliest(self.project.iter().map(|name| root.join(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_folders() {
        const PACKAGE: &str = "AppData/Local/Packages/Claude_x1/LocalCache/Roaming/Claude";
        for (system, host, present, folder) in [
            (System::Windows, CLAUDE_DESKTOP, PACKAGE, PACKAGE),
            (
                System::Windows,
                CLAUDE_DESKTOP,
                "AppData/Local/Packages/Claude_x1/LocalCache",
                "AppData/Roaming/Claude",
            ),
            (System::Linux, CLAUDE_DESKTOP, PACKAGE, ".config/Claude"),
            (
                System::MacOs,
                VSCODE,
                "",
                "Library/Application Support/Code/User",
            ),
            (System::Windows, ZED, "", "AppData/Roaming/Zed"),
            (System::MacOs, ZED, "", ".config/zed"),
            (System::Windows, OPENCODE, "", ".config/opencode"),
            (System::MacOs, WINDSURF, "", ".codeium/windsurf"),
            (System::MacOs, WINDSURF, ".config/devin", ".config/devin"),
        ] {
            let home = tempfile::tempdir().unwrap();
            std::fs::create_dir_all(home.path().join(present)).unwrap();
            let machine = Machine {
                system,
                home: home.path().to_owned(),
                variables: Box::new(|_| None),
            };
            let file = host.user_file(&machine);
            assert_eq!(file.parent().unwrap(), home.path().join(folder));
        }
    }
}
