//! Which language a file is in: by its extension, or else by its text.

use crate::RelPath;

/// Pages in which a server may be set to run PHP.
const MAY_HOLD_PHP: [&str; 5] = ["htm", "html", "shtml", "tpl", "xhtml"];
/// Stands between a script's path and its language's extension.
const ALIAS_MARK: &str = "#!.";

/// What the engine reads a file as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Java,
    Go,
    Php,
    Ruby,
    /// Of Vue, Svelte or Astro.
    Component,
    /// HTML, with or without the tags of Jinja, Handlebars and their relatives.
    Markup,
    Pug,
    Ejs,
    Erb,
    Jsp,
}

impl Language {
    pub fn of(path: &RelPath) -> Option<Self> {
        Self::of_extension(&path.extension()?.to_ascii_lowercase())
    }

    /// `extension` is in lower case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "py" | "pyw" | "wsgi" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "es6" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "java" => Self::Java,
            "go" => Self::Go,
            "php" | "phtml" | "inc" | "pht" | "ctp" => Self::Php,
            "php3" | "php4" | "php5" | "php7" | "php8" => Self::Php,
            // Drupal's.
            "module" | "install" | "theme" | "profile" => Self::Php,
            "rb" | "rake" | "ru" | "rbw" | "thor" | "jbuilder" => Self::Ruby,
            "vue" | "svelte" | "astro" => Self::Component,
            "html" | "htm" | "xhtml" | "shtml" | "gohtml" | "liquid" => Self::Markup,
            "jinja" | "jinja2" | "j2" | "njk" | "twig" => Self::Markup,
            "hbs" | "handlebars" | "mustache" => Self::Markup,
            "ftl" | "ftlh" | "tmpl" | "tpl" | "vm" => Self::Markup,
            "pug" | "jade" => Self::Pug,
            "ejs" => Self::Ejs,
            "erb" | "rhtml" => Self::Erb,
            "jsp" | "jspf" | "jspx" | "tag" | "tagf" => Self::Jsp,
            _ => return None,
        })
    }

    /// Whether it is a page or a template, and no program.
    pub fn is_page(self) -> bool {
        use Language::*;
        matches!(self, Markup | Pug | Ejs | Erb | Jsp)
    }

    /// Whether it is JavaScript, or is built into JavaScript.
    pub fn is_javascript(self) -> bool {
        use Language::*;
        matches!(self, JavaScript | TypeScript | Tsx | Component)
    }
}

named_enum! {
    /// The language of a file whose name does not give it, as that language's extension.
    Script { Python = "py", JavaScript = "js", TypeScript = "ts", Php = "php", Ruby = "rb", }
}

impl Script {
    /// By a `#!` line, or by PHP's tag.
    pub fn of(path: &RelPath, text: &str) -> Option<Self> {
        let is_php = match path.extension() {
            None => text.starts_with("<?php"),
            Some(end) => {
                MAY_HOLD_PHP.iter().any(|it| it.eq_ignore_ascii_case(end)) && holds_php(text)
            }
        };
        if is_php {
            return Some(Self::Php);
        }
        let line = text.strip_prefix("#!")?.lines().next()?;
        // Rust's attributes start with `#![`.
        if line.starts_with('[') || Language::of(path).is_some() {
            return None;
        }
        let programs = line
            .split_whitespace()
            .filter_map(|it| it.rsplit('/').next());
        let mut names = programs.map(|it| it.trim_end_matches(|c: char| !c.is_ascii_alphabetic()));
        names.find_map(|name| match name {
            "python" | "pypy" | "uv" => Some(Self::Python),
            "node" | "nodejs" | "zx" => Some(Self::JavaScript),
            "bun" | "deno" | "ts-node" | "tsx" => Some(Self::TypeScript),
            "php" | "php-cgi" => Some(Self::Php),
            "ruby" | "jruby" => Some(Self::Ruby),
            _ => None,
        })
    }

    /// A path that says this language of the file at `path`, and that no other file is likely to have.
    pub fn alias(self, path: &RelPath) -> RelPath {
        RelPath::new(format!("{path}{ALIAS_MARK}{self}")).unwrap_or_else(|_| path.clone())
    }

    /// The path of which `alias` is the alias, if it is one.
    pub fn behind(alias: &RelPath) -> Option<RelPath> {
        let stem = alias.as_str().strip_suffix(alias.extension()?)?;
        RelPath::new(stem.strip_suffix(ALIAS_MARK)?).ok()
    }
}

fn holds_php(page: &str) -> bool {
    // Google's Apps Script has `<?=` too, around JavaScript.
    let has_variable = |tag: &str| tag.split("?>").next().is_some_and(|it| it.contains('$'));
    let mut tags = page.split("<?").skip(1);
    tags.any(|tag| {
        let name = tag.get(..3).unwrap_or_default();
        name.eq_ignore_ascii_case("php") || (tag.starts_with('=') && has_variable(tag))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_gives_the_language_that_a_name_does_not() {
        for (path, text, expected) in [
            ("deploy.prod", "#!/usr/bin/python3", Some(Script::Python)),
            ("a.js", "#!/usr/bin/env ts-node", None),
            ("a.py.j2", "#!/usr/bin/python3", None),
            ("a.rs", "#![doc = \"for python\"]", None),
            ("a.HTML", "<p><?PHP f() ?>", Some(Script::Php)),
            ("a.tpl", "<p><?= f($a) ?>", Some(Script::Php)),
            ("a.html", "<p><?= price ?>$", None),
            ("a.xhtml", "<?xml version='1.0'?>", None),
            ("a.md", "<?php f();", None),
        ] {
            let path = RelPath::new(path).unwrap();
            assert_eq!(Script::of(&path, text), expected, "{path}");
        }
    }
}
