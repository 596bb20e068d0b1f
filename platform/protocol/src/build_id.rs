//! What a cache is keyed by, so that no build reads what another has worked out.

use std::io;
use std::path::Path;

/// Tells `program` from other builds, which may find other flaws and secrets whatever their version.
pub fn build_id(program: &Path) -> io::Result<String> {
    let (version, file) = (env!("CARGO_PKG_VERSION"), std::fs::metadata(program)?);
    Ok(format!("{version} {} {:?}", file.len(), file.modified()?))
}
