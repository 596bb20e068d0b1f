//! `advisories sync` and `advisories remove`.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use goosy_advisories::Ecosystem;

use super::output::print;
use super::serve::Outbound;
use crate::dependencies::index::{Listing, SYNCED};
use crate::error::{Error, Result};
use crate::store::data_dir::DataDir;

#[derive(clap::Subcommand)]
pub(super) enum Command {
    /// Make a local copy of OSV's advisories, which scans then use in place of the OSV API
    Sync {
        /// A folder or ZIP of OSV records to read instead of downloading; may be repeated
        #[arg(long, value_name = "DIR|ZIP")]
        from: Vec<PathBuf>,
        /// Where ECOSYSTEM/all.zip is downloaded from
        #[arg(long, value_name = "URL", conflicts_with = "from")]
        #[arg(default_value = "https://storage.googleapis.com/osv-vulnerabilities")]
        mirror: String,
        #[command(flatten)]
        outbound: Outbound,
    },
    /// Remove the local copy, so that scans ask the OSV API again
    Remove,
}

impl Command {
    pub(super) async fn run(self, data_dir: &Path) -> Result<()> {
        let path = DataDir::open(data_dir)?.advisories(SYNCED);
        let Self::Sync {
            mut from,
            mirror,
            outbound,
        } = self
        else {
            return match std::fs::remove_file(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    print("there is no local copy")
                }
                removed => removed
                    .map_err(Error::from)
                    .and_then(|()| print("removed the local copy")),
            };
        };
        let downloads = tempfile::tempdir_in(path.parent().unwrap_or(data_dir))?;
        if from.is_empty() {
            let http = outbound.network().client("--mirror", &mirror)?;
            for ecosystem in Ecosystem::ALL {
                tracing::info!("downloading the advisories of {ecosystem}");
                let file = downloads.path().join(format!("{ecosystem}.zip"));
                http.download(
                    &format!("{}/{ecosystem}/all.zip", mirror.trim_end_matches('/')),
                    &file,
                )
                .await?;
                from.push(file);
            }
        }
        let contents = Listing::of(from).await?.write_to(&path).await?.contents;
        print(&format!("made {contents}"))?;
        for ecosystem in Ecosystem::ALL {
            match contents.ecosystems.get(ecosystem.as_str()) {
                Some(count) => print(&format!("  {ecosystem:10} {count}"))?,
                None => print(&format!(
                    "  {ecosystem:10} none, so its packages will be gaps"
                ))?,
            }
        }
        for warning in contents.warnings() {
            eprintln!("warning: {warning}");
        }
        Ok(())
    }
}
