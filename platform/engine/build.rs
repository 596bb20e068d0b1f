//! Lists the files in `models/`, so that adding a library's model needs no code.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=models");
    let mut rows = String::new();
    for folder in sorted(&Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("models"))? {
        let mut files = sorted(&folder).unwrap_or_default();
        files.retain(|file| file.extension().is_some_and(|it| it == "toml"));
        // A later row replaces an earlier one, and a library may refine what the language says.
        files.sort_by_key(|file| stem(file) != "builtins");
        for file in files {
            let (language, name) = (stem(&folder), stem(&file));
            rows += &format!("({language:?}, {name:?}, include_str!({file:?})),\n");
        }
    }
    let list = Path::new(&env::var("OUT_DIR")?).join("models.rs");
    Ok(fs::write(list, format!("&[\n{rows}]"))?)
}

fn sorted(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = folder.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn stem(path: &Path) -> &str {
    path.file_stem().and_then(|it| it.to_str()).unwrap_or("")
}
