//! A file that is named like a test or an example is the program's own if the program imports it.

use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::{File, Namespaces, Packages, Target};
use crate::files::Language;
use crate::models::Models;
use crate::syntax::compiled;

/// Clears `is_test` of each file that one which is no test imports, directly or not.
pub(super) fn mark(
    files: &mut [File<'_>],
    packages: &Packages,
    namespaces: &Namespaces,
    models: &Models,
) {
    let (tests, mut pending): (Vec<_>, Vec<_>) =
        (0..files.len()).partition(|&it| files[it].is_test);
    let mut linker = Linker {
        packages,
        namespaces,
        models,
        tests: FxHashMap::default(),
    };
    for index in tests {
        let path = files[index].path.as_str();
        let named = linker.tests.entry(module_name(path)).or_default();
        named.push((index, path));
    }
    while let Some(user) = pending.pop().filter(|_| !linker.tests.is_empty()) {
        let runs_tests = runs_tests(&files[user]);
        for index in linker.used_by(&files[user]) {
            let path = files[index].path.as_str();
            // Go never builds such a file into a program.
            let stays = path.ends_with("_test.go")
                || (runs_tests && path.split('/').any(|it| matches!(it, "test" | "tests")));
            if !stays && std::mem::take(&mut files[index].is_test) {
                pending.push(index);
            }
        }
    }
}

struct Linker<'a> {
    packages: &'a Packages,
    namespaces: &'a Namespaces,
    models: &'a Models,
    /// The tests and examples, each with its path, by [`module_name`].
    tests: FxHashMap<&'a str, Vec<(usize, &'a str)>>,
}

impl Linker<'_> {
    /// Among them are all the tests and examples that `file` imports or loads.
    fn used_by(&self, file: &File<'_>) -> Vec<usize> {
        let language = file.module.language;
        let mut targets = file.imports.clone();
        let mut paths = Vec::from_iter(loaded_paths(file));
        let names = file.module.imported_names.iter().map(|it| &**it);
        for name in names.chain(loaded_modules(file)) {
            if !name.split('.').any(|part| self.tests.contains_key(part)) {
                continue;
            }
            if language == Language::Python {
                targets.push(self.packages.resolve(file.path.as_str(), name, self.models));
            } else {
                // Java's may go on to a member of the class.
                let ends = name.match_indices('.').map(|it| it.0).chain([name.len()]);
                paths.extend(ends.map(|end| name[..end].replace('.', "/") + ".java"));
            }
        }
        let mut found = Vec::new();
        for target in targets {
            match target {
                Target::Exports(file) => found.push(file),
                Target::Package(package) => found.extend(self.packages.file(package)),
                // Other languages' tests share the namespaces of what they test.
                Target::Space(space) if language == Language::Go => {
                    found.extend(self.namespaces.get(space).members.values().flatten());
                }
                _ => {}
            }
        }
        let found = found.into_iter().map(|file| file as usize);
        let loaded = paths.iter().flat_map(|end| self.ending_in(end));
        found.chain(loaded).collect()
    }

    /// The tests and examples whose paths end in `end`, which may lack Ruby's extension. A name
    /// alone is one at the root.
    fn ending_in(&self, end: &str) -> impl Iterator<Item = usize> {
        let fits = move |path: &str| {
            (path.strip_suffix(end))
                .is_some_and(|it| it.is_empty() || (it.ends_with('/') && end.contains('/')))
        };
        let named = self.tests.get(module_name(end)).into_iter().flatten();
        named
            .filter(move |(_, path)| fits(path) || path.strip_suffix(".rb").is_some_and(fits))
            .map(|it| it.0)
    }
}

/// The last word by which an import names the file at `path`.
fn module_name(path: &str) -> &str {
    let path = path.strip_suffix("/__init__.py").unwrap_or(path);
    let name = path.rsplit('/').next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

/// A framework's `test` command or `testing` module imports its test runner, which no request runs.
fn runs_tests(file: &File<'_>) -> bool {
    matches!(module_name(file.path.as_str()), "test" | "testing")
}

/// The modules that Python code loads by a string, such as Django's `include("shop.urls")`.
fn loaded_modules<'a>(file: &File<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    static LOAD: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r#"(?:(?:include|import_module|__import__|uvicorn\.run)\([(\s]*|ROOT_URLCONF *= *)["']([A-Za-z0-9_.]+)["':]"#,
        )
    });
    let is_python = file.module.language == Language::Python;
    let loads = LOAD.captures_iter(if is_python { file.text } else { "" });
    loads.filter_map(|it| Some(it.get(1)?.as_str()))
}

/// The ends of the paths that PHP or Ruby code, or a page's `<script>`, loads. These are no
/// imports to the lowering, since they bind no name.
fn loaded_paths<'a>(file: &File<'a>) -> impl Iterator<Item = String> + use<'a> {
    let words: &[&str] = match file.module.language {
        Language::Php | Language::Ruby => &["require", "include", "<script"],
        _ if file.module.is_template => &["<script"],
        _ => &[],
    };
    let folder = (file.path.as_str().rsplit_once('/')).map_or("", |it| it.0);
    let lines = if words.is_empty() { "" } else { file.text }.lines();
    let lines = lines.filter(move |line| words.iter().any(|word| line.contains(word)));
    let strings = lines.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
    strings.map(move |path| {
        let path = path.split('?').next().unwrap_or(path);
        match path.trim_start_matches(['.', '/']) {
            name if !name.contains('/') && !folder.is_empty() => format!("{folder}/{name}"),
            path => path.to_owned(),
        }
    })
}
