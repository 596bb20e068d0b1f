//! All the packages of a workspace, each once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use goosy_protocol::reading::has_inline_metadata;
use goosy_protocol::{Gap, RelPath, Unresolved};

use crate::files::{Format, folder, resolve, unread_marker};
use crate::lockfile::{Entry, Reader, Texts, Wanted};
use crate::privacy::Marks;
use crate::{Privacy, Release};

/// No registry has a name or a version this long.
const MAX_CHARS: usize = 300;

/// What a workspace's files say that it installs.
#[derive(Debug, Default)]
pub struct Inventory {
    /// By file, name and version.
    pub packages: Vec<Package>,
    pub unresolved: Vec<Unresolved>,
    /// Those of `unresolved` that a manifest takes from a registry, each with the range as its version.
    pub ranges: Vec<Package>,
    pub gaps: Vec<Gap>,
    pub files: Vec<RelPath>,
    /// A file, and another that has versions for it.
    pub deferred: Vec<(RelPath, RelPath)>,
}

/// A release, where a file lists it.
#[derive(Debug, Clone)]
pub struct Package {
    pub release: Release,
    pub path: RelPath,
    pub line: u32,
    /// Of what the line holds, in characters from 1.
    pub columns: Range<u32>,
    /// These are unknown where the files do not say.
    pub direct: Option<bool>,
    pub development: Option<bool>,
    pub privacy: Privacy,
    pub(crate) format: Format,
    pub(crate) pin: Option<(RelPath, Range<usize>)>,
}

impl Inventory {
    /// `texts` has the files that a [`Selection`](crate::Selection) wants, and the scripts with
    /// inline metadata. `private_scopes` are npm's, such as `@acme`, and patterns of Go's modules.
    pub fn read(texts: &Texts<'_>, private_scopes: &[String]) -> Self {
        let mut files = read_all(texts);
        let marks = Marks::of(&files, private_scopes);
        let is_spoken_for = Vec::from_iter(files.iter().map(|it| is_spoken_for(it, &files)));
        let mut is_spoken_for = is_spoken_for.into_iter();
        files.retain(|_| is_spoken_for.next() == Some(false));
        let mut inventory = Self::default();
        // The packages of the lockfiles so far, by the folders that they stand for.
        let mut locked: HashMap<&str, Vec<usize>> = HashMap::new();
        let listed = Vec::from_iter(files.iter().map(merged));
        for (index, file) in files.iter().enumerate() {
            // A script has an environment of its own.
            let earlier = locked.get(folder(file.path));
            let earlier = earlier.filter(|_| file.format != Format::Script);
            let earlier = earlier.map_or(&[][..], Vec::as_slice);
            let has = |files: &[usize], name: &str, fits: &dyn Fn(&Wanted) -> bool| {
                let mut wanted = files.iter().filter_map(|file| listed[*file].get(name));
                wanted.any(|wanted| wanted.keys().any(fits))
            };
            let is_included =
                |other: &usize| file.includes.iter().any(|it| it.path == files[*other].path);
            let mut pinning = Vec::from_iter((0..files.len()).filter(is_included));
            pinning.extend(
                earlier
                    .iter()
                    .filter(|it| files[**it].format.ecosystem() == file.format.ecosystem()),
            );
            inventory.deferred.extend(
                pinning
                    .iter()
                    .map(|it| (file.path.clone(), files[*it].path.clone())),
            );
            for (name, entry) in listed[index]
                .iter()
                .flat_map(|(name, all)| all.values().map(move |it| (name, it)))
            {
                let is_settled = match &entry.wanted {
                    Wanted::Open(_) => {
                        has(&pinning, name, &|other| !matches!(other, Wanted::Open(_)))
                    }
                    exact => has(earlier, name, &|other| {
                        other == exact || *other == Wanted::Local
                    }),
                };
                if !is_settled {
                    inventory.add(file, entry);
                }
            }
            if file.format.is_lockfile() {
                for folder in file
                    .members
                    .iter()
                    .map(RelPath::as_str)
                    .chain([folder(file.path)])
                {
                    locked.entry(folder).or_default().push(index);
                }
            }
            inventory.files.push(file.path.clone());
            inventory.gaps.extend(gap(file));
        }
        inventory.packages.sort_by(|a, b| a.path.cmp(&b.path));
        inventory
            .unresolved
            .sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
        for package in &mut inventory.packages {
            package.privacy = marks.privacy(&package.release, &package.path);
        }
        for package in &mut inventory.ranges {
            package.privacy = marks.privacy_of_range(&package.release, &package.path);
        }
        let unread = texts.iter();
        let unread =
            unread.filter(|(path, text)| unread_marker(path).is_some_and(|it| text.contains(it)));
        inventory.gaps.extend(unread.map(|(path, _)| Gap {
            path: path.to_string(),
            reason:
                "its dependencies were not checked: goosy does not read this kind of file".into(),
        }));
        inventory
    }

    fn add(&mut self, file: &Reader<'_>, entry: &Entry) {
        let (path, line) = (file.path.clone(), entry.line);
        let is_sane = |text: &str| (1..=MAX_CHARS).contains(&text.len());
        let package = |version: &str| {
            let text = file.line(line);
            let column = |before: &str| before.chars().count() as u32 + 1;
            let indent = &text[..text.len() - text.trim_start().len()];
            Package {
                release: Release::new(file.format.ecosystem(), &entry.name, version),
                path: path.clone(),
                line,
                columns: column(indent)..column(text.trim_end()),
                direct: entry.direct,
                development: entry.development,
                privacy: Privacy::Public,
                format: file.format,
                pin: entry.pin.clone(),
            }
        };
        match &entry.wanted {
            Wanted::Local => {}
            Wanted::Exact(version) if is_sane(version) && is_sane(&entry.name) => {
                self.packages.push(package(version));
            }
            Wanted::Exact(spec) | Wanted::Open(spec) => {
                let range = if spec.is_empty() { "*" } else { spec };
                let is_range =
                    regex!(r"^(latest$|next$|v?[0-9]|[*^~<>=!\[(+])[^:/@#]*$").is_match(range);
                if is_range && is_sane(range) && is_sane(&entry.name) && !file.format.is_lockfile()
                {
                    self.ranges.push(package(range));
                }
                self.unresolved.push(Unresolved {
                    package: clipped(&entry.name),
                    requirement: clipped(spec),
                    path,
                    line,
                });
            }
        }
    }
}

/// Every file with a known name and all that those include, lockfiles first.
fn read_all<'a>(texts: &'a Texts<'a>) -> Vec<Reader<'a>> {
    let known = texts.iter().filter_map(|(path, text)| {
        let script = || has_inline_metadata(path, text).then_some(Format::Script);
        Some(Reader::read(path, Format::of(path).or_else(script)?, texts))
    });
    let mut files = Vec::from_iter(known);
    let mut seen = HashSet::<_>::from_iter(files.iter().map(|file| file.path));
    // Constraints that no file here uses are given on a command line, and may hold for anything.
    let includes = files.iter().flat_map(|file| &file.includes);
    let included = HashSet::<_>::from_iter(includes.map(|it| it.path));
    let is_installed = |file: &&Reader<'_>| {
        !matches!(file.format, Format::Constraints | Format::RequirementsIn)
            || !included.contains(file.path)
    };
    let mut installing =
        HashSet::<_>::from_iter(files.iter().filter(is_installed).map(|it| it.path));
    let mut next = 0;
    while let Some(file) = files.get(next) {
        let installed = file.includes.iter().filter(|include| !include.constrains);
        installing.extend(installed.map(|include| include.path));
        let new = Vec::from_iter(
            file.includes
                .iter()
                .map(|it| it.path)
                .filter(|path| seen.insert(path)),
        );
        files.extend(
            new.into_iter()
                .map(|path| Reader::read(path, Format::Requirements, texts)),
        );
        next += 1;
    }
    let key = |file: &Reader<'_>, entry: &Entry| file.format.ecosystem().key(&entry.name);
    let (mut files, mut constraints): (Vec<_>, Vec<_>) = files
        .into_iter()
        .partition(|file| installing.contains(file.path));
    for constraint in &mut constraints {
        let users = files
            .iter()
            .filter(|file| file.format.ecosystem() == constraint.format.ecosystem());
        let required =
            users.flat_map(|file| file.entries.iter().map(move |entry| key(file, entry)));
        let required = HashSet::<_>::from_iter(required);
        let entries = std::mem::take(&mut constraint.entries).into_iter();
        constraint.entries = entries
            .filter(|entry| required.contains(&key(constraint, entry)))
            .collect();
    }
    files.append(&mut constraints);
    files.sort_by_key(|file| (file.format, file.path));
    files
}

/// A file's entries by name. One release that is installed in several places is one entry.
fn merged(file: &Reader<'_>) -> BTreeMap<String, BTreeMap<Wanted, Entry>> {
    let mut all: BTreeMap<_, BTreeMap<_, Entry>> = BTreeMap::new();
    for entry in &file.entries {
        let versions = all
            .entry(file.format.ecosystem().key(&entry.name))
            .or_default();
        let known = versions
            .entry(entry.wanted.clone())
            .or_insert_with(|| entry.clone());
        let development = [known.development, entry.development]
            .into_iter()
            .flatten()
            .min();
        if entry.direct > known.direct {
            *known = entry.clone();
        }
        known.development = development;
    }
    all
}

fn gap(file: &Reader<'_>) -> Option<Gap> {
    let (first, others) = file.problems.split_first()?;
    let more = match others.len() {
        0 => String::new(),
        count => format!(" (and {count} more)"),
    };
    Some(Gap {
        path: file.path.to_string(),
        reason: format!(
            "not all of its dependencies could be read: {}{more}",
            clipped(first)
        ),
    })
}

fn is_spoken_for(file: &Reader<'_>, files: &[Reader<'_>]) -> bool {
    if file.format == Format::RequirementsIn {
        return files.iter().any(|other| is_compiled_from(other, file));
    }
    let speaks = |other: &Reader<'_>| {
        // `setup.py` is a program, which any list of the same packages says more surely.
        let is_surer = file.format == Format::SetupPy && other.format < Format::SetupPy;
        let is_whole = other.format.is_lockfile() || (is_surer && !file.problems.is_empty());
        let above = RelPath::new(folder(other.path));
        is_whole
            && other.format.ecosystem() == file.format.ecosystem()
            && !other.entries.is_empty()
            && above.map_or(true, |it| file.path.is_within(&it))
    };
    file.format.yields_to_lockfile() && files.iter().any(speaks)
}

/// By their names, or by the header that the tool wrote.
fn is_compiled_from(output: &Reader<'_>, input: &Reader<'_>) -> bool {
    let stem = |path: &'_ RelPath| {
        let stem = path.as_str().trim_end_matches(".in");
        (stem.trim_end_matches(".txt").trim_end_matches(".lock")).to_owned()
    };
    let is_noted = || {
        let notes = output.text.lines().filter(|line| line.starts_with('#'));
        let mut words = notes.flat_map(str::split_whitespace);
        words.any(|word| {
            word == input.path.as_str() && word.contains('/')
                || resolve(folder(output.path), word).as_ref() == Some(input.path)
        })
    };
    matches!(
        output.format,
        Format::Requirements | Format::RequirementsLock
    ) && !output.entries.is_empty()
        && output.includes.iter().all(|it| it.path != input.path)
        && (stem(output.path) == stem(input.path) || is_noted())
}

fn clipped(text: &str) -> String {
    text.chars().take(MAX_CHARS).collect()
}
