//! Runs the operator's Semgrep on a copy of a scan's masked source. Its failure is a gap.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use goosy_import::{Report, Site};
use goosy_protocol::{Gap, Imports, Manifest, RelPath};
use tokio::io::AsyncReadExt as _;
use tokio::process::Command;
use tokio::task::spawn_blocking;

use crate::config::Semgrep;
use crate::findings::trace::Code;

const TIME: Duration = Duration::from_secs(600);
/// It gets none of the platform's settings, some of which are secrets.
const INHERITED: [&str; 2] = ["PATH", "SYSTEMROOT"];

/// What `semgrep` finds in `code`.
pub(crate) async fn run(semgrep: Option<&Semgrep>, manifest: &Manifest, code: &Code) -> Imports {
    let results = async {
        semgrep
            .ok_or("it is not set up on this worker")?
            .results(manifest, code)
            .await
    };
    results.await.unwrap_or_else(|why| Imports {
        gaps: vec![Gap {
            path: ".".to_owned(),
            reason: format!("Semgrep could not run: {why}"),
        }],
        ..Imports::default()
    })
}

impl Semgrep {
    async fn results(&self, manifest: &Manifest, code: &Code) -> Result<Imports, String> {
        // A name that is no file would be fetched from Semgrep's registry.
        if self.rules.is_empty() || !self.rules.iter().all(|path| path.exists()) {
            return Err(
                "GOOSY_SEMGREP_RULES must name files or folders of rules that exist".to_owned(),
            );
        }
        let copy = code.clone();
        let home = spawn_blocking(move || lay_out(&copy))
            .await
            .map_err(|it| it.to_string())?;
        let home =
            home.map_err(|error| format!("its copy of the files cannot be written: {error}"))?;
        let (root, output) = (home.path().join("code"), home.path().join("report.json"));
        let mut command = self.command(home.path(), &output);
        command
            .args((!manifest.repo_config).then_some("--disable-nosem"))
            .arg(".");
        let status = tokio::time::timeout(TIME, command.current_dir(&root).status()).await;
        let status = status.map_err(|_| format!("it took more than {TIME:?}"))?;
        let status = status.map_err(|error| format!("{error}; GOOSY_SEMGREP names the program"))?;

        let mut bytes = Vec::new();
        let read = async {
            let file = tokio::fs::File::open(&output).await?;
            file.take(goosy_import::MAX_BYTES + 1)
                .read_to_end(&mut bytes)
                .await
        };
        read.await
            .map_err(|_| format!("it wrote no report ({status})"))?;
        let report =
            Report::parse(&bytes).map_err(|why| format!("its report cannot be read: {why}"))?;
        let mut imports = report.place(&Site {
            manifest,
            root: &root.to_string_lossy(),
            folders: &[],
            read: &|path| code.get(path).cloned(),
            exists: &|_| false,
        });
        // It was given all the source, so its rules are only for other languages.
        (imports.gaps).retain(|gap| !gap.reason.ends_with(goosy_import::NO_FILE));
        match status.success() || !imports.gaps.is_empty() {
            true => Ok(imports),
            false => Err(format!("it failed ({status})")),
        }
    }

    fn command(&self, home: &Path, output: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["scan", "--json", "--metrics=off", "--disable-version-check"]);
        command.args([
            "--no-git-ignore",
            "--no-rewrite-rule-ids",
            "--max-target-bytes=0",
        ]);
        for rules in &self.rules {
            command.arg("--config").arg(rules);
        }
        let inherited = INHERITED.map(|name| Some((name, std::env::var_os(name)?)));
        command.arg("--output").arg(output).kill_on_drop(true);
        command.env_clear().envs(inherited.into_iter().flatten());
        command
            .env("HOME", home)
            .env("TMPDIR", home)
            .env("PYTHONSAFEPATH", "1");
        // A Semgrep from `pip install --user` finds itself through the real home.
        command.envs(std::env::home_dir().map(|real| ("PYTHONUSERBASE", real.join(".local"))));
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command
    }
}

/// A private folder with the files below `code`.
fn lay_out(code: &Code) -> std::io::Result<tempfile::TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let home = builder.prefix("goosy-semgrep").tempdir()?;
    let root = home.path().join("code");
    std::fs::create_dir(&root)?;
    // Without one, Semgrep passes over folders by a list of its own.
    std::fs::write(root.join(".semgrepignore"), "")?;
    for (path, text) in code.iter().filter(|(path, _)| is_plain(path)) {
        let path = root.join(path.as_str());
        std::fs::create_dir_all(path.parent().unwrap_or(&root))?;
        std::fs::write(path, text)?;
    }
    Ok(home)
}

/// Whether a path stays below a folder on this system, and gives git no repository to obey.
fn is_plain(path: &RelPath) -> bool {
    let leaves = cfg!(windows) && path.as_str().contains(['\\', ':']);
    !leaves
        && !path
            .as_str()
            .split('/')
            .any(|part| part.eq_ignore_ascii_case(".git"))
}
