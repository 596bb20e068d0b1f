//! A file that is named like a test or an example is the program's own if the program imports it.

use super::{File, Namespaces, Packages, Target};
use crate::files::Language;
use crate::ir::Sym;

/// Clears `is_test` of each file that one which is no test imports, directly or not.
pub(super) fn mark(files: &mut [File<'_>], packages: &Packages, namespaces: &Namespaces) {
    let (tests, mut pending): (Vec<_>, Vec<_>) =
        (0..files.len()).partition(|&it| files[it].is_test);
    while let Some(user) = pending.pop().filter(|_| !tests.is_empty()) {
        let mut used = imported(&files[user], packages, namespaces);
        for path in required(&files[user]) {
            let names = |test: &usize| {
                let own = files[*test].path.as_str();
                own.strip_suffix(".rb").unwrap_or(own).ends_with(path)
            };
            used.extend(tests.iter().copied().filter(names));
        }
        for index in used {
            // Go never builds such a file into a program.
            let is_built = !files[index].path.as_str().ends_with("_test.go");
            if is_built && std::mem::take(&mut files[index].is_test) {
                pending.push(index);
            }
        }
    }
}

fn imported(file: &File<'_>, packages: &Packages, namespaces: &Namespaces) -> Vec<usize> {
    // In `from package import name`, the name may be a module.
    let statements = file.text.lines().filter(|line| line.starts_with("from "));
    let names = statements.flat_map(|line| line.split([' ', ',', '(', ')']).skip(3));
    let names = (file.module.language == Language::Python).then(|| names.map(Sym::of));
    let names = Vec::from_iter(names.into_iter().flatten());
    let mut found = Vec::new();
    for target in &file.imports {
        match *target {
            Target::Exports(file) => found.push(file),
            Target::Package(package) => {
                let modules = names.iter().filter_map(|it| packages.child(package, *it));
                found.extend(modules.chain([package]).filter_map(|it| packages.file(it)));
            }
            // Other languages' tests share the namespaces of what they test.
            Target::Space(space) if file.module.language == Language::Go => {
                found.extend(namespaces.get(space).members.values().flatten());
            }
            _ => {}
        }
    }
    found.into_iter().map(|file| file as usize).collect()
}

/// The ends of the paths that PHP or Ruby code loads from another folder.
fn required<'a>(file: &File<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let loads = matches!(file.module.language, Language::Php | Language::Ruby);
    let lines = if loads { file.text } else { "" }.lines();
    let lines = lines.filter(|line| line.contains("require") || line.contains("include"));
    let strings = lines.flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
    let paths = strings.map(|path| path.trim_start_matches(['.', '/']));
    paths.filter(|path| path.contains('/'))
}
