//! Finds what a file imports by the form of its lines, and which file an import means.

use goosy_protocol::RelPath;

use super::definitions::names;

/// A list of imports that does not close within so many lines is cut there.
const MAX_LINES: usize = 200;
/// A file with such a name is imported by its folder's.
const FOLDER_FILES: [&str; 2] = ["index", "__init__"];
const SCRIPT_EXTENSIONS: [&str; 4] = [".js", ".mjs", ".cjs", ".ts"];

/// One name that a file takes from elsewhere.
#[derive(Debug)]
pub(super) struct Import {
    /// What the file calls it. `*` stands for any name.
    pub(super) name: String,
    /// What it is called where it comes from.
    pub(super) original: String,
    /// Parted by `/`, and starting with `.` if it is relative to the file.
    pub(super) module: String,
}

pub(super) fn of(lines: &[&str]) -> Vec<Import> {
    let mut all = Vec::new();
    for (start, line) in lines.iter().map(|it| it.trim()).enumerate() {
        let starts = |words: &[&str]| words.iter().any(|it| line.starts_with(it));
        let is_declaration = starts(&["const ", "let ", "var "]);
        if starts(&["import ", "from ", "use "])
            || (is_declaration
                && (line.contains("require(") || line.ends_with('{') && !line.contains('=')))
        {
            all.extend(parse(&statement(&lines[start..])).unwrap_or_default());
        }
    }
    all
}

/// The first of `lines`, and those up to the end of a bracket that it opens, without comments.
fn statement(lines: &[&str]) -> String {
    let mut text = String::new();
    for line in lines.iter().take(MAX_LINES) {
        let end = [" #", " //", "\t//"]
            .iter()
            .filter_map(|it| line.find(it))
            .min();
        text += line[..end.unwrap_or(line.len())].trim();
        text.push('\n');
        let is_closed = text.matches(['(', '{']).count() <= text.matches([')', '}']).count();
        if is_closed && !text.ends_with("\\\n") {
            break;
        }
    }
    text.replace('\'', "\"")
}

fn parse(statement: &str) -> Option<Vec<Import>> {
    let (keyword, rest) = statement.split_once(' ')?;
    let mut quoted = rest.split('"');
    Some(match (keyword, quoted.next()?, quoted.next()) {
        ("from", ..) => {
            let (module, list) = rest.split_once(" import ")?;
            let above = module.len() - module.trim_start_matches('.').len();
            let folder = "./".repeat(above.min(1)) + &"../".repeat(above.saturating_sub(1));
            listed(&(folder + &module[above..].replace('.', "/")), list)
        }
        ("import" | "use", _, None) => {
            let (prefix, list) = rest.split_once('{').unwrap_or(("", rest));
            let mut all = listed(&prefix.replace('\\', "/"), list);
            // In Java, only a static one brings functions.
            all.retain(|it| it.name != "*" || rest.starts_with("static "));
            all
        }
        (_, before, module) => {
            let ends = ["from", "require("].map(|it| before.trim_end().strip_suffix(it));
            match ends.into_iter().flatten().next() {
                Some(list) => listed(module?, list.trim_end_matches([' ', '='])),
                None if keyword == "import" => rest.lines().filter_map(package).collect(),
                None => Vec::new(),
            }
        }
    })
}

/// The items of a `list` such as `a, b.c as d` or `{ a: b }`, which are in `module`.
fn listed(module: &str, list: &str) -> Vec<Import> {
    let import = |item: &str| {
        let (path, alias) =
            (item.split_once(" as ").or(item.split_once(':'))).unwrap_or((item, ""));
        let path = path
            .split_whitespace()
            .rfind(|it| *it != "\\")?
            .replace(['.', '\\'], "/");
        let (within, original) = path.rsplit_once('/').unwrap_or(("", &path));
        let parts = [module.trim_end_matches('/'), within.trim_matches('/')];
        Some(Import {
            name: names(alias).next().unwrap_or(original).to_owned(),
            original: original.to_owned(),
            module: Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join("/"),
        })
    };
    let items = list.split([',', ';', '{', '}', '(', ')']);
    items.filter_map(import).collect()
}

/// A line of Go's imports.
fn package(line: &str) -> Option<Import> {
    let mut parts = line.split('"');
    let (alias, path) = (parts.next()?, parts.next()?);
    let (module, original) = path.rsplit_once('/').unwrap_or(("", path));
    Some(Import {
        name: names(alias).next().unwrap_or(original).to_owned(),
        original: original.to_owned(),
        module: module.to_owned(),
    })
}

impl Import {
    /// Whether in the file `user`, it means the file `path` or something in that.
    pub(super) fn leads_to(&self, user: &RelPath, path: &RelPath) -> bool {
        let stem = path
            .as_str()
            .rsplit_once('.')
            .map_or(path.as_str(), |it| it.0);
        let mut file = Vec::from_iter(stem.split('/'));
        file.pop_if(|it| FOLDER_FILES.contains(it));

        let is_relative = self.module.starts_with('.');
        let mut module = Vec::from_iter(user.as_str().split('/').filter(|_| is_relative));
        module.pop();
        let written = SCRIPT_EXTENSIONS
            .iter()
            .find_map(|it| self.module.strip_suffix(it));
        for part in written.unwrap_or(&self.module).split('/') {
            match part {
                "" | "." | "@" | "~" => {}
                ".." => drop(module.pop()),
                _ => module.push(part),
            }
        }
        module.pop_if(|it| FOLDER_FILES.contains(it));
        let is_file = |parts: &[&str]| match is_relative {
            true => file == parts,
            false => !parts.is_empty() && file.ends_with(parts),
        };
        is_file(&module) || is_file(&[&module[..], &[&self.original]].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_file_that_a_name_comes_from_in_each_language() {
        let path = |text| RelPath::new(text).expect("it is relative");
        for (code, file) in [
            ("from lib.rules import other, check", "src/lib/rules.py"),
            (
                "from .rules import (\n  other,  # why\n  audit as check,\n)",
                "app/rules.py",
            ),
            ("from .. import check", "check/__init__.py"),
            ("import os, lib.rules as check", "lib/rules.py"),
            (
                "import other, { audit as check } from '../rules.js';",
                "rules.ts",
            ),
            ("import * as check from \"./rules\"", "app/rules/index.js"),
            (
                "const {\n  audit: check,\n} = require('./rules');",
                "app/rules.js",
            ),
            (
                "import static com.shop.Rules.check;",
                "java/com/shop/Rules.java",
            ),
            (
                "use Shop\\Rules\\{Other, Strict as check};",
                "Shop/Rules/Strict.php",
            ),
            (
                "import (\n\t\"os\"\n\tcheck \"shop/rules\"\n)",
                "shop/rules.go",
            ),
        ] {
            let all = of(&Vec::from_iter(code.lines()));
            let own = Vec::from_iter(all.iter().filter(|it| it.name == "check"));
            let leads_to = |file| own[0].leads_to(&path("app/view.x"), &path(file));
            assert!(own.len() == 1 && leads_to(file), "{code}: {all:?}");
            assert!(!leads_to("other/rules.py"), "{code}");
        }
    }
}
