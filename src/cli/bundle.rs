//! `bundle`: shows what a scan could send and what it withholds. It contacts no platform.

use std::fmt::Write;
use std::io::BufWriter;
use std::path::{Path, PathBuf};

use goosy_protocol::{ApiError, ErrorCode, Exclusion, Manifest, RelPath, counted};
use serde::Serialize;

use super::Exit;
use super::output::{self, DataFormat};
use crate::bundle::{Bundle, BundleOptions, Workspace};
use crate::settings::Settings;
use crate::untrusted;

#[derive(Debug, clap::Args)]
pub(super) struct Args {
    /// A file or folder, as given to `scan` [default: the current folder]
    path: Option<PathBuf>,
    /// The workspace [default: the git checkout around PATH]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// Write every file that could be sent, masked, to this tar.zst
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Ignore .goosy.toml and goosy:ignore comments
    #[arg(long)]
    no_repo_config: bool,
    /// How to print the list
    #[arg(long, value_enum, default_value_t)]
    format: DataFormat,
}

/// The manifest exactly as it would be sent, with two fields that stay here.
#[derive(Serialize)]
struct Listing<'a> {
    root: String,
    #[serde(flatten)]
    manifest: &'a Manifest,
    left_out: Vec<LeftOut<'a>>,
}

#[derive(Serialize)]
struct LeftOut<'a> {
    path: &'a RelPath,
    reason: Exclusion,
    files: u32,
}

pub(super) fn run(args: &Args, settings: &Settings) -> Result<Exit, ApiError> {
    let (workspace, target) = Workspace::for_command(args.path.as_deref(), args.root.as_deref())?;
    let options = BundleOptions {
        repo_config: !args.no_repo_config,
        ..BundleOptions::new(settings)
    };
    let bundle = Bundle::collect(&workspace, target, &options)?;
    if let Some(file) = &args.output {
        write_archive(&bundle, file)?;
    }
    let left_out = bundle.left_out().map(|(path, reason, files)| LeftOut {
        path,
        reason,
        files,
    });
    let mut listing = Listing {
        root: workspace.root().display().to_string(),
        manifest: bundle.manifest(),
        left_out: left_out.collect(),
    };
    listing
        .left_out
        .sort_by_key(|entry| (entry.reason, entry.path));
    match (args.format, &args.output) {
        (DataFormat::Json, _) => output::print_json(&listing)?,
        (DataFormat::Text, None) => output::print(&(listing.details() + &listing.summary()))?,
        (DataFormat::Text, Some(file)) => {
            output::print(&format!("{}Wrote {}\n", listing.summary(), file.display()))?;
        }
    }
    Ok(Exit::Success)
}

/// Leaves either the whole archive at `file` or what was there before.
fn write_archive(bundle: &Bundle, file: &Path) -> Result<(), ApiError> {
    let failed = |error: std::io::Error| {
        let message = format!("cannot write {}: {}", file.display(), error.kind());
        ApiError::new(ErrorCode::InvalidArgument, message)
    };
    let draft = tempfile::NamedTempFile::new_in(file.with_file_name(".")).map_err(failed)?;
    bundle.write_whole_archive(BufWriter::new(&draft))?;
    draft.persist(file).map_err(|error| failed(error.error))?;
    Ok(())
}

impl Listing<'_> {
    fn details(&self) -> String {
        let mut text = String::new();
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                let _ = writeln!(text, "{title}");
                for line in lines {
                    let _ = writeln!(text, "  {}", untrusted::line(&line));
                }
                text.push('\n');
            }
        };
        let files = self
            .manifest
            .files
            .iter()
            .map(|file| format!("{:>9}  {}", file.size, file.path));
        section("Could be sent (bytes, path):", files.collect());
        let left_out = self.left_out.iter().map(
            |LeftOut {
                 path,
                 reason,
                 files,
             }| match files {
                1 => format!("{reason:<15}  {path}"),
                _ => format!("{reason:<15}  {path}/ ({files} files)"),
            },
        );
        section("Withheld:", left_out.collect());
        let secrets = self.manifest.secrets.iter().map(|secret| {
            let note = if secret.suppressed {
                " (suppressed)"
            } else {
                ""
            };
            format!("{}:{}  {}{note}", secret.path, secret.line, secret.rule_id)
        });
        section("Secrets, whose values stay here:", secrets.collect());
        text
    }

    fn summary(&self) -> String {
        let Manifest {
            files,
            excluded,
            secrets,
            warnings,
            ..
        } = self.manifest;
        let warnings = warnings
            .iter()
            .map(|warning| format!("warning: {}\n", untrusted::line(warning)));
        format!(
            "{}{}: {} could be sent ({} bytes), {} withheld, {} masked or withheld\n",
            warnings.collect::<String>(),
            untrusted::line(&self.root),
            counted(files.len(), "file"),
            files.iter().map(|file| file.size).sum::<u64>(),
            excluded.values().sum::<u32>(),
            counted(secrets.len(), "secret"),
        )
    }
}
