//! The project's functions and constants that the code on a trace names. The validator that makes
//! a finding a false positive is among them, and is no step of the trace.
//!
//! They are found by name, so one more check, [`MEANINGS`], says which of them each name means.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::fmt;
use std::ops::{Range, RangeInclusive};

use goosy_protocol::{Finding, RelPath, SavedDecision};
use serde::{Deserialize, Serialize};

use super::definitions::{self, indent, names};
use super::imports::{self, Import};
use super::passage::hash;
use crate::findings::trace::{self, Code};

/// How many calls away from the trace a check may be.
const MAX_DEPTH: usize = 3;
/// The nearest are kept.
const MAX_CHECKS: usize = 64;
/// A name that more files define, such as `get`, does not say which is meant.
const MAX_NAMESAKES: usize = 3;
/// The name of the check whose hash is of what the names in the code stand for.
const MEANINGS: &str = "(imports)";

/// What one file defines under one name.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Check {
    pub(crate) path: RelPath,
    name: String,
    hash: String,
}

impl Check {
    pub(crate) fn all_of(decision: &SavedDecision) -> impl Iterator<Item = Self> {
        decision.parsed_checks().map(|(hash, name, path)| Self {
            path,
            name: name.to_owned(),
            hash: hash.to_owned(),
        })
    }
}

/// As a saved decision has it.
impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} {}", self.hash, self.name, self.path)
    }
}

/// The definitions of some files.
pub(crate) struct Index {
    files: BTreeMap<RelPath, File>,
    homes: HashMap<String, Vec<RelPath>>,
}

struct File {
    lines: Vec<String>,
    definitions: BTreeMap<String, Vec<Range<usize>>>,
    imports: Vec<Import>,
}

impl Index {
    pub(crate) fn of(code: &Code) -> Self {
        let (mut files, mut homes) = (BTreeMap::new(), HashMap::<_, Vec<_>>::new());
        for (path, text) in code {
            let lines = Vec::from_iter(text.lines());
            let definitions = definitions::of(&lines).into_iter();
            let file = File {
                definitions: definitions
                    .map(|(name, at)| (name.to_owned(), at))
                    .collect(),
                imports: imports::of(&lines),
                lines: lines.into_iter().map(str::to_owned).collect(),
            };
            for name in file.definitions.keys() {
                homes.entry(name.clone()).or_default().push(path.clone());
            }
            files.insert(path.clone(), file);
        }
        Self { files, homes }
    }

    pub(crate) fn checks_of(&self, finding: &Finding) -> Vec<Check> {
        let stretches = trace::stretches(finding);
        let mut pending = VecDeque::new();
        for (path, lines) in stretches.iter().filter(|_| !finding.trace.is_empty()) {
            if let Some((path, file)) = self.files.get_key_value(*path) {
                let (own, header) = file.stretch(lines);
                let code = own.iter().chain(header);
                pending.extend(
                    code.flat_map(|line| names(line))
                        .map(|name| (path, name, 1)),
                );
            }
        }
        let (mut checks, mut met) = (Vec::new(), BTreeSet::new());
        while let Some((user, name, depth)) = pending.pop_front() {
            for path in self.homes_of(name, user) {
                let file = &self.files[path];
                // The trace's own functions count by their lines on it.
                let is_traced = file.definitions[name].iter().any(|lines| {
                    let holds = |line: &u32| lines.contains(&(*line as usize).saturating_sub(1));
                    (stretches.iter()).any(|(it, stretch)| *it == path && holds(stretch.start()))
                });
                if is_traced || checks.len() == MAX_CHECKS || !met.insert((path, name)) {
                    continue;
                }
                checks.push(Check {
                    path: path.clone(),
                    name: name.to_owned(),
                    hash: file.hash(name),
                });
                let used = file
                    .code(name)
                    .flat_map(names)
                    .filter(|_| depth < MAX_DEPTH);
                pending.extend(used.map(|name| (path, name, depth + 1)));
            }
        }
        if !finding.trace.is_empty() {
            checks = self.carried_to(&checks, finding);
        }
        checks
    }

    /// Whether `checks` are as they were, and the code of `finding` still means them.
    pub(crate) fn holds(&self, checks: &[Check], finding: &Finding) -> bool {
        let mut meanings = checks.iter().filter(|it| it.name == MEANINGS);
        self.has_all(checks) && meanings.all(|it| it.hash == self.meanings(checks, finding))
    }

    /// Whether the functions and constants of `checks` are as they were.
    pub(crate) fn has_all(&self, checks: &[Check]) -> bool {
        (checks.iter()).all(|it| it.name == MEANINGS || self.home(it).is_some())
    }

    /// `checks`, with what the names in the code of `finding` mean now.
    pub(crate) fn carried_to(&self, checks: &[Check], finding: &Finding) -> Vec<Check> {
        let meanings = Check {
            path: finding.path.clone(),
            name: MEANINGS.to_owned(),
            hash: self.meanings(checks, finding),
        };
        let definitions = checks.iter().filter(|it| it.name != MEANINGS);
        definitions.cloned().chain([meanings]).collect()
    }

    /// A hash of what each name on the trace and in `checks` stands for: a check by its code, so
    /// that it may move, and anything else by its import. It reads no file but theirs.
    fn meanings(&self, checks: &[Check], finding: &Finding) -> String {
        let homes = Vec::from_iter(checks.iter().filter_map(|it| Some((self.home(it)?, it))));
        let is_check = |name: &&str| checks.iter().any(|it| it.name == *name);
        let (stretches, mut uses) = (trace::stretches(finding), BTreeSet::new());
        for (nth, (path, lines)) in stretches.iter().enumerate() {
            if let Some(file) = self.files.get(*path) {
                let (own, header) = file.stretch(lines);
                let own = names_in(own.iter().map(String::as_str));
                // A header may change, and so counts only by the checks that it names.
                let header = names_in(header.iter().map(String::as_str)).filter(is_check);
                uses.extend(
                    own.chain(header)
                        .chain(["*"])
                        .map(|name| (format!("{nth} {name}"), *path, name)),
                );
            }
        }
        for &(path, check) in &homes {
            let used = names_in(self.files[path].code(&check.name)).chain(["*"]);
            uses.extend(used.map(|name| (format!("{} {name}", check.hash), path, name)));
        }
        // Each goes by its place, since one name may mean two things in two files.
        let mut meanings = BTreeSet::new();
        for (place, user, name) in uses {
            let imports = self.files[user].imports.iter().filter(|it| it.name == name);
            let imports = Vec::from_iter(imports);
            let namesakes = homes
                .iter()
                .filter(|it| it.1.name == name && imports.is_empty());
            let is_own = namesakes.clone().any(|it| it.0 == user);
            let meant = namesakes.filter(|it| !is_own || it.0 == user);
            meanings.extend(meant.map(|it| format!("{place} {}", it.1.hash)));
            for import in imports {
                let there = homes.iter().filter(|it| import.leads_to(user, it.0));
                let is_one = there.clone().any(|it| it.1.name == import.original);
                let meant = there.filter(|it| !is_one || it.1.name == import.original);
                let meant = Vec::from_iter(meant.map(|it| format!("{place} {}", it.1.hash)));
                // What the trace passes through counts by its lines on it.
                let is_traced = stretches.iter().any(|it| import.leads_to(user, it.0));
                if meant.is_empty() && !is_traced {
                    meanings.insert(format!("{place} {}/{}", import.module, import.original));
                }
                meanings.extend(meant);
            }
        }
        hash(Vec::from_iter(meanings).join("\n").as_bytes())
    }

    /// Whether `check` is no longer where it was, so that only the whole project can say more.
    pub(crate) fn has_left(&self, check: &Check) -> bool {
        let file = self.files.get(&check.path);
        check.name != MEANINGS
            && file.is_none_or(|file| !file.definitions.contains_key(&*check.name))
    }

    /// Where `check` is as it was: its file, or one that it has moved to.
    fn home(&self, check: &Check) -> Option<&RelPath> {
        let homes = self.homes.get(&*check.name).into_iter().flatten();
        let mut homes = homes.filter(|path| **path == check.path || self.has_left(check));
        homes.find(|path| self.files[*path].hash(&check.name) == check.hash)
    }

    fn homes_of<'a>(&'a self, name: &str, user: &'a RelPath) -> Vec<&'a RelPath> {
        match self.homes.get(name) {
            Some(homes) if homes.len() <= MAX_NAMESAKES => homes.iter().collect(),
            Some(homes) if homes.contains(user) => vec![user],
            _ => Vec::new(),
        }
    }
}

/// Those in comments are left out.
fn names_in<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    lines
        .filter(|it| !trace::normalised(it).is_empty())
        .flat_map(names)
}

impl File {
    /// These `lines`, which count from 1, and their header.
    fn stretch(&self, lines: &RangeInclusive<u32>) -> (&[String], &[String]) {
        let lines = (*lines.start() as usize).saturating_sub(1)..*lines.end() as usize;
        let header = self.header_above(lines.start);
        (self.lines.get(lines).unwrap_or_default(), header)
    }

    fn code(&self, name: &str) -> impl Iterator<Item = &str> {
        let lines = self.definitions[name].iter().cloned().flatten();
        lines.map(|line| &*self.lines[line])
    }

    /// Without the punctuation that formatters add and remove.
    fn hash(&self, name: &str) -> String {
        let mut code = String::from_iter(self.code(name).map(trace::normalised));
        code.retain(|c| !"(){},;".contains(c));
        hash(code.as_bytes())
    }

    /// The line that opens the block around `line`, with its decorators. Middleware is named there.
    fn header_above(&self, line: usize) -> &[String] {
        let depth = self.lines.get(line).map_or(0, |it| indent(it));
        let above = self.lines.get(..line).unwrap_or_default();
        let opens = |it: &String| indent(it) < depth && !it.trim().is_empty();
        let Some(header) = above.iter().rposition(opens) else {
            return &[];
        };
        let decorators = above[..header].iter().rev();
        let decorators = decorators.take_while(|it| it.trim_start().starts_with('@'));
        &above[header - decorators.count()..=header]
    }
}
