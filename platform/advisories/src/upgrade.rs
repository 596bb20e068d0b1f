//! Moving a package past its flaws.

use std::ops::Range;

use goosy_protocol::RelPath;

use crate::files::Format;
use crate::{Package, Release, Version, Vulnerability};

/// How to install another version.
#[derive(Debug, PartialEq, Eq)]
pub enum Upgrade {
    /// Write it in place of these bytes.
    Edit(RelPath, Range<usize>),
    /// Run this, in the folder of the package's file.
    Command(String),
}

/// The lowest version past all the `flaws` of `release` that have a fix. It may have flaws of its
/// own, so the smallest upgrade is the first candidate that has no next.
pub fn next_candidate(release: &Release, flaws: &[Vulnerability]) -> Option<Release> {
    let order = |text: &str| Version::new(release.ecosystem, text);
    let fixes = flaws.iter().filter_map(|flaw| flaw.fixed.as_deref());
    let version = fixes.max_by_key(|fix| order(fix))?;
    Some(Release::new(release.ecosystem, &release.name, version))
}

impl Upgrade {
    /// `text` is the package's file. There is none for a name or version that is not plain, since
    /// those come from strangers and end up in a shell or a file.
    pub fn new(package: &Package, text: &str, to: &str) -> Option<Self> {
        let Release { name, version, .. } = &package.release;
        let file = package.path.file_name();
        let plain = regex!(r"^[A-Za-z0-9@][A-Za-z0-9@/._:+~-]*$");
        if ![name, version, to, file]
            .iter()
            .all(|word| plain.is_match(word))
        {
            return None;
        }
        if let Some((path, bytes)) = &package.pin {
            return Some(Self::Edit(path.clone(), bytes.clone()));
        }
        let direct = package.direct == Some(true);
        let dev = if package.development == Some(true) {
            " --dev"
        } else {
            ""
        };
        Some(Self::Command(match package.format {
            Format::NpmLock | Format::NpmShrinkwrap if !direct => format!("npm update {name}"),
            Format::NpmLock | Format::NpmShrinkwrap | Format::PackageJson => {
                format!("npm install {name}@{to}")
            }
            Format::Pnpm if direct => format!("pnpm update --recursive {name}@{to}"),
            Format::Pnpm => format!("pnpm update --recursive --depth Infinity {name}"),
            Format::Yarn => match (text.contains("__metadata"), direct) {
                (true, true) => format!("yarn up {name}@{to}"),
                (true, false) => format!("yarn up --recursive {name}"),
                (false, true) => format!("yarn upgrade {name}@{to}"),
                (false, false) => format!("npm pkg set 'resolutions[{name}]={to}' && yarn install"),
            },
            Format::Bun if direct => format!("bun add {name}@{to}"),
            Format::Bun => format!("bun update {name}"),
            Format::Pdm => format!("pdm update {name}"),
            Format::Uv => format!("uv lock --upgrade-package {name}=={to}"),
            Format::Poetry if direct && dev.is_empty() => format!("poetry add {name}@^{to}"),
            Format::Poetry => format!("poetry update {name}"),
            Format::Pipenv => format!("pipenv install{dev} {name}=={to}"),
            Format::Requirements | Format::RequirementsLock => recompile(text, file, name, to)?,
            Format::GoMod if name == "stdlib" => format!("go get toolchain@go{to}"),
            Format::GoMod if text.lines().nth(package.line as usize - 1)?.contains("=>") => {
                return None;
            }
            Format::GoMod | Format::GoSum => format!("go get {name}@v{to} && go mod tidy"),
            Format::Cargo => format!("cargo update {name}@{version} --precise {to}"),
            Format::Bundler => format!("bundle update --conservative {name}"),
            Format::Composer if direct => {
                format!("composer require{dev} --with-all-dependencies {name}:^{to}")
            }
            Format::Composer => format!("composer update --with-all-dependencies {name}"),
            Format::Gradle => format!("gradle dependencies --update-locks {name}"),
            _ => return None,
        }))
    }
}

/// By the tool that the file's header names. The header's own command is a stranger's.
fn recompile(text: &str, file: &str, name: &str, to: &str) -> Option<String> {
    let header = regex!(r"^(?:#.*\n)*").find(text)?.as_str();
    let upgrade = format!("--upgrade-package {name}=={to}");
    if header.contains("by rye") {
        return Some(format!("rye lock --update {name}"));
    }
    let hashes = text.contains("--hash");
    if header.contains("uv export") {
        let hashes = if hashes { "" } else { " --no-hashes" };
        return Some(format!(
            "uv lock {upgrade} && uv export{hashes} --output-file {file}"
        ));
    }
    let tool = regex!("uv pip compile|pip-compile").find(header)?.as_str();
    let inputs = regex!(r"[ /](\w[\w.-]*\.in|pyproject\.toml|setup\.py)\b").captures_iter(header);
    let inputs = String::from_iter(inputs.map(|input| format!(" {}", &input[1])));
    let hashes = if hashes { " --generate-hashes" } else { "" };
    Some(format!(
        "{tool}{hashes} {upgrade} --output-file {file}{inputs}"
    ))
}
