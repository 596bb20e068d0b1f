//! The words in which frameworks lay out routes and guard them.
//!
//! They are matched as they are written, by a name's last part or its last two. Routers are often
//! passed around without a type, and a check is often only named in a string.

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::pattern::{Names, Pattern};
use crate::files::Language;
use crate::ir::Sym;

bitflags::bitflags! {
    /// What a word does. `docs/develop/contributing.md` describes each.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize)]
    #[serde(try_from = "String")]
    pub(crate) struct Parts: u32 {
        const AUTHENTICATION = 1;
        const ROLE = 1 << 1;
        const OWNERSHIP = 1 << 2;
        const SIGNATURE = 1 << 3;
        const PUBLIC = 1 << 4;
        const CALLER = 1 << 5;
        const ROUTE = 1 << 6;
        const METHODS = 1 << 7;
        const PREFIX = 1 << 8;
        const BASE = 1 << 9;
        const GROUP = 1 << 10;
        const MOUNT = 1 << 11;
        const MIDDLEWARE = 1 << 12;
        const DEPENDENCY = 1 << 13;
        const GLOBAL = 1 << 14;
        const INTERCEPTOR = 1 << 15;
        const FILTER = 1 << 16;
        const SKIP = 1 << 17;
        const HOOK = 1 << 18;
        const GUARD = 1 << 19;
        const MATCHER = 1 << 20;
        const RESOURCES = 1 << 21;
        const REPLY = 1 << 22;
        const STOP = 1 << 23;
const TOOLS = 1 << 24;
const DEFAULTS = 1 << 25;
        /// Set for the workspace's own words, which hold whatever the code so named does.
        const DECLARED = 1 << 26;
    }
}

impl TryFrom<String> for Parts {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let known = || Self::all().difference(Self::DECLARED).iter_names();
        let part = |word: &str| {
            let found = known().find(|it| it.0.eq_ignore_ascii_case(word));
            found.map(|it| it.1).ok_or_else(|| {
                let names = Vec::from_iter(known().map(|it| it.0.to_ascii_lowercase()));
                format!("`{word}` is not one of: {}", names.join(", "))
            })
        };
        text.split_whitespace().map(part).collect()
    }
}

/// What some names, files or routes are to access control.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Access {
    #[serde(default, rename = "match")]
    names: Names,
    /// Instead: of a file's path. Its first group is the route, for a file that is one.
    pub(crate) file: Option<Pattern>,
    /// With `file`: what comes before the routes in it.
    #[serde(default)]
    pub(crate) prefix: String,
    /// Instead, for `public`: a route, or with a final `*` all that start so.
    route: Option<String>,
    pub(crate) is: Parts,
}

#[derive(Default)]
pub(crate) struct Vocabulary {
    words: FxHashMap<(Language, Sym), Parts>,
    files: Vec<(Language, Access)>,
    public: Vec<String>,
}

impl Vocabulary {
    pub(super) fn add(&mut self, language: Language, mut row: Access) {
        for name in &row.names.0 {
            *self.words.entry((language, Sym::of(name))).or_default() |= row.is;
        }
        self.public
            .extend(row.route.take().filter(|_| row.is.contains(Parts::PUBLIC)));
        self.files
            .extend(row.file.is_some().then_some((language, row)));
    }

    pub(crate) fn of(&self, language: Language, word: Sym) -> Parts {
        self.words
            .get(&(language, word))
            .copied()
            .unwrap_or_default()
    }

    /// The first row of this kind for a file.
    pub(crate) fn of_file(&self, language: Language, path: &str, part: Parts) -> Option<&Access> {
        let rows = self
            .files
            .iter()
            .filter(|it| it.0 == language && it.1.is.intersects(part));
        rows.map(|it| &it.1)
            .find(|row| row.file.as_ref().is_some_and(|it| it.is_match(path)))
    }

    pub(crate) fn is_public(&self, route: &str) -> bool {
        self.public.iter().any(|it| {
            it.strip_suffix('*')
                .map_or(it == route, |start| route.starts_with(start))
        })
    }
}
