//! The project's functions and constants that the code on a trace names. The validator that makes
//! a finding a false positive is among them, and is no step of the trace.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::fmt;
use std::ops::Range;

use goosy_protocol::{Finding, RelPath, SavedDecision};
use serde::{Deserialize, Serialize};

use super::definitions::{self, indent, names};
use super::passage::hash;
use crate::findings::trace::{self, Code};

/// How many calls away from the trace a check may be.
const MAX_DEPTH: usize = 3;
/// The nearest are kept.
const MAX_CHECKS: usize = 64;
/// A name that more files define, such as `get`, does not say which is meant.
const MAX_NAMESAKES: usize = 3;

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
                let lines = (*lines.start() as usize).saturating_sub(1)..*lines.end() as usize;
                let own = file.lines.get(lines.clone()).unwrap_or_default();
                let code = own.iter().chain(file.header_above(lines.start));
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
        checks
    }

    /// Whether `check` is no longer where it was, so that only the whole project can say more.
    pub(crate) fn has_left(&self, check: &Check) -> bool {
        let file = self.files.get(&check.path);
        file.is_none_or(|file| !file.definitions.contains_key(&*check.name))
    }

    /// Whether `check` is as it was, in its file or in one that it has moved to.
    pub(crate) fn has(&self, check: &Check) -> bool {
        let homes = self.homes.get(&*check.name).into_iter().flatten();
        let mut homes = homes.filter(|path| **path == check.path || self.has_left(check));
        homes.any(|path| self.files[path].hash(&check.name) == check.hash)
    }

    fn homes_of<'a>(&'a self, name: &str, user: &'a RelPath) -> Vec<&'a RelPath> {
        match self.homes.get(name) {
            Some(homes) if homes.len() <= MAX_NAMESAKES => homes.iter().collect(),
            Some(homes) if homes.contains(user) => vec![user],
            _ => Vec::new(),
        }
    }
}

impl File {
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
