//! Server frameworks that have no model. A project on one has requests that no scan sees.

use std::collections::BTreeSet;

use goosy_protocol::Gap;

use crate::files::Language;
use crate::link::{File, Program, Target};
use crate::{SourceFile, models};

/// A line for each: its language's folder, what code imports, and its name.
const LIST: &str = include_str!("../../unmodelled.txt");

/// How far into a PHP or Ruby file its `use` and `require` lines are sought.
const HEAD_LINES: usize = 80;

/// A gap for each that the program imports, unless one of the workspace's `own` models names it.
pub(crate) fn unmodelled(program: &Program<'_>, own: &[&SourceFile]) -> Vec<Gap> {
    let mut imported = BTreeSet::new();
    for file in program.files.iter().filter(|it| !it.is_test) {
        let language = models::folder(file.module.language);
        imported.extend(imports(file).map(|it| (language, it)));
    }
    let gap = |line: &str| {
        let mut words = line.splitn(3, ' ');
        let (language, package, name) = (words.next()?, words.next()?, words.next()?);
        let later = imported.range((language, package)..);
        let rests = later.map_while(|it| it.1.strip_prefix(package).filter(|_| it.0 == language));
        let mut uses = rests.filter(|it| it.is_empty() || it.starts_with(['.', '/', '\\']));
        let is_modelled = |it: &&SourceFile| it.text.contains(&package.replace('\\', "."));
        (uses.next().is_some() && !own.iter().any(is_modelled)).then(|| Gap {
            path: ".".to_owned(),
            reason: format!(
                "{name} has no model, so its requests are not followed; describe `{package}` in .goosy/models"
            ),
        })
    };
    LIST.lines()
        .filter(|it| !it.starts_with('#'))
        .filter_map(gap)
        .collect()
}

/// What a file imports from outside the workspace.
fn imports<'a>(file: &'a File<'_>) -> impl Iterator<Item = &'a str> {
    let module = file.module;
    let is_outside = |target: &Target| matches!(target, Target::Unknown | Target::Library(_));
    let written = module.imports.iter().zip(&file.imports);
    let written = written.filter(move |it| is_outside(it.1)).map(|it| &**it.0);
    let classes = (module.imported_names.iter()).filter(|_| module.language == Language::Java);
    let (keyword, lines) = match module.language {
        Language::Php => ("use ", HEAD_LINES),
        Language::Ruby => ("require ", HEAD_LINES),
        _ => ("", 0),
    };
    let lines = file.text.lines().take(lines);
    let named = lines.filter_map(move |it| it.strip_prefix(keyword));
    let named = named.map(|it| it.trim_matches([' ', '"', '\'', ';', '\\']));
    written.chain(classes.map(|it| &**it)).chain(named)
}
