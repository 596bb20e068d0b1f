//! Follows a name back to the literals that it stands for, through other names for the same value.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use goosy_protocol::RelPath;

use crate::argument_list;
use crate::pattern::Pattern;

/// How many names are followed for one call.
const MAX_NAMES: usize = 64;

/// A name as a file uses it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Use<'a, 't> {
    pub(crate) path: &'a RelPath,
    pub(crate) name: &'t str,
    /// Whether it is written after an object or a module.
    pub(crate) is_member: bool,
}

/// Where the literals stand that `uses` may hold. Other files are read only if `is_far`.
pub(crate) fn literals<'a, 't>(
    files: &BTreeMap<&'a RelPath, &'t str>,
    uses: &[Use<'a, 't>],
    is_far: bool,
) -> Vec<(&'a RelPath, Range<usize>)> {
    let (mut pending, mut met, mut found) = (uses.to_vec(), BTreeSet::new(), Vec::new());
    while let Some(used) = pending.pop().filter(|_| met.len() < MAX_NAMES) {
        if !met.insert(used) {
            continue;
        }
        let is_shared = is_far && used.is_shared(files[used.path]);
        for (&path, &text) in files.iter().filter(|it| is_shared || *it.0 == used.path) {
            let mut values = argument_list::assigned(text, used.name);
            values.extend(returned(text, used.name));
            let mut follow = |name, is_member| {
                pending.push(Use {
                    path,
                    name,
                    is_member,
                })
            };
            for start in values.into_iter().flat_map(|it| choices(text, it)) {
                if let Some(literal) = argument_list::literal_at(text, start) {
                    found.push((path, literal));
                } else if let Some((name, is_member)) = name_at(text, start) {
                    follow(name, is_member);
                }
            }
            for name in renamed(text, used.name) {
                follow(name, true);
            }
        }
    }
    found
}

impl Use<'_, '_> {
    /// A lower-case name that another file defines is most likely another variable.
    fn is_shared(&self, text: &str) -> bool {
        let is_import = |line: &&str| line.contains("import") || line.contains("require");
        self.is_member
            || self.name.contains(char::is_uppercase)
            || (text.lines().filter(is_import)).any(|line| line.contains(self.name))
    }
}

/// Where each value starts that the one at `start` may be, as in `a or b` and `c ? a : b`.
fn choices(text: &str, start: usize) -> Vec<usize> {
    static OTHERWISE: Pattern = Pattern::new(r" (?:or|else|\|\||\?\??|\??:) +");
    let rest = &text[start..];
    let end = rest
        .bytes()
        .take(argument_list::LONGEST_CALL)
        .position(|it| b",;#\n".contains(&it));
    let value = &rest.as_bytes()[..end.unwrap_or(rest.len().min(argument_list::LONGEST_CALL))];
    let mut starts = vec![start];
    for found in OTHERWISE.find_iter(value) {
        // What came before was the condition.
        if found.as_bytes().starts_with(b" ? ") {
            starts.pop();
        }
        starts.push(start + found.end());
    }
    starts
}

/// The last name of a value such as `key`, `self.key.encode()` or `key()`, and if it is a member.
fn name_at(text: &str, start: usize) -> Option<(&str, bool)> {
    static NAME: Pattern = Pattern::new(concat!(
        r"^(?:(?:Buffer\.from|\[\]byte|bytes)\( *)?((?:[$@]?\w+(?:\.|::|->))*?)[$@]?([A-Za-z_]\w*)",
        r"(?:\(\))?(?:\.(?:getBytes|toCharArray|encode)\([^()]*\))?(?:[\s,;)}]|$)",
    ));
    let found = NAME.captures(&text.as_bytes()[start..])?;
    Some((
        &text[start..][found.get(2)?.range()],
        !found.get(1)?.is_empty(),
    ))
}

/// Where the value starts that each function called `name` returns at once.
fn returned(text: &str, name: &str) -> Vec<usize> {
    static BODY: Pattern =
        Pattern::new(r"^(?: *= *)?\([^()]*\)(?:[ \w\[\]:>-]{0,40}[:{]\s*return +| *=> *)");
    let value = |(_, end): (usize, usize)| Some(end + BODY.find(&text.as_bytes()[end..])?.end());
    occurrences(text, name).filter_map(value).collect()
}

/// The names that `import key as name` or `{ key: name } =` gives as `name`.
fn renamed<'t>(text: &'t str, name: &str) -> Vec<&'t str> {
    static PATTERN_END: Pattern = Pattern::new(r"^[\w\s,:]{0,400}\}\s*=[^=>]");
    let original = |(start, end): (usize, usize)| {
        let before = text[..start].trim_end();
        let is_taken_apart = |_: &&str| PATTERN_END.is_match(&text.as_bytes()[end..]);
        let before =
            (before.strip_suffix(" as")).or(before.strip_suffix(':').filter(is_taken_apart))?;
        before
            .rsplit(|c| !is_in_name(c))
            .next()
            .filter(|it| !it.is_empty())
    };
    occurrences(text, name).filter_map(original).collect()
}

/// The start and end of each place where `name` stands whole.
fn occurrences(text: &str, name: &str) -> impl Iterator<Item = (usize, usize)> {
    let all = text.match_indices(name).map(|(at, it)| (at, at + it.len()));
    all.filter(|&(start, end)| {
        !text[..start].ends_with(is_in_name) && !text[end..].starts_with(is_in_name)
    })
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}
