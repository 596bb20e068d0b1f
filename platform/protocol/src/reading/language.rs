//! Which language a file is in: by its name, or else by its text.

use crate::RelPath;

/// Pages in which a server may be set to run PHP.
const MAY_HOLD_PHP: [&str; 5] = ["htm", "html", "shtml", "tpl", "xhtml"];
/// Images and style sheets whose scripts a browser runs.
const MAY_HOLD_SCRIPTS: [&str; 3] = ["svg", "xsl", "xslt"];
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
        let by_extension = || Self::of_extension(&path.extension()?.to_ascii_lowercase());
        by_extension().or_else(|| Self::of_name(path.file_name()))
    }

    /// Of the files that a tool knows by their whole names.
    fn of_name(name: &str) -> Option<Self> {
        // `Dockerfile.builder` is no view of Rails.
        const BUILDERS: [&str; 3] = [".xml.builder", ".atom.builder", ".rss.builder"];
        Some(match name {
            "Rakefile" | "rakefile" | "Gemfile" | "Appraisals" | "Thorfile" => Self::Ruby,
            "Capfile" | "Guardfile" | "Dangerfile" | "Steepfile" | "Brewfile" => Self::Ruby,
            "Vagrantfile" | "Berksfile" | "Cheffile" | "Puppetfile" | "Podfile" => Self::Ruby,
            "Fastfile" | "Appfile" | "Matchfile" | "Deliverfile" | "Pluginfile" => Self::Ruby,
            ".irbrc" | ".pryrc" | ".simplecov" => Self::Ruby,
            "SConstruct" | "Sconstruct" | "sconstruct" | "SConscript" | "SCsub" => Self::Python,
            "wscript" | "wscript_build" | ".pythonrc" => Self::Python,
            "Jakefile" | "jakefile" => Self::JavaScript,
            _ if BUILDERS.iter().any(|end| name.ends_with(end)) => Self::Ruby,
            _ => return None,
        })
    }

    /// `extension` is in lower case.
    pub fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "py" | "pyw" | "wsgi" | "tac" => Self::Python,
            "js" | "jsx" | "mjs" | "cjs" | "es6" | "jake" => Self::JavaScript,
            "ts" | "mts" | "cts" => Self::TypeScript,
            "tsx" => Self::Tsx,
            "java" => Self::Java,
            "go" => Self::Go,
            "php" | "phtml" | "inc" | "pht" | "ctp" => Self::Php,
            "php3" | "php4" | "php5" | "php7" | "php8" => Self::Php,
            // Drupal's.
            "module" | "install" | "theme" | "profile" => Self::Php,
            "rb" | "rake" | "ru" | "rbw" | "thor" | "jbuilder" => Self::Ruby,
            "gemspec" | "podspec" | "rabl" => Self::Ruby,
            "vue" | "svelte" | "astro" => Self::Component,
            "html" | "htm" | "xhtml" | "shtml" | "gohtml" | "liquid" => Self::Markup,
            "xht" | "hta" => Self::Markup,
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
    Script {
        Python = "py",
        JavaScript = "js",
        TypeScript = "ts",
        Php = "php",
        Ruby = "rb",
        /// An image or another document with scripts in it.
        Page = "html",
    }
}

impl Script {
    /// By a `#!` line, by PHP's tag, or by a document's scripts.
    pub fn of(path: &RelPath, text: &str) -> Option<Self> {
        let extension = path.extension();
        let is_among = |known: &[&str]| {
            extension.is_some_and(|end| known.iter().any(|it| it.eq_ignore_ascii_case(end)))
        };
        if Language::of(path).is_some() {
            return (is_among(&MAY_HOLD_PHP) && holds_php(text)).then_some(Self::Php);
        }
        // Rust's attributes start with `#![`.
        if let Some(line) = text.strip_prefix("#!").filter(|it| !it.starts_with('[')) {
            return Self::of_interpreter(line.lines().next()?);
        }
        // A Dockerfile or a README only quotes PHP's tag.
        let before_php = || text.split("<?").next().unwrap_or_default().trim();
        let is_markup = extension.is_none() && text.trim_start().starts_with('<');
        let follows_markup = || extension.is_none() && before_php().ends_with('>');
        if (is_markup || follows_markup()) && holds_php(text) {
            return Some(Self::Php);
        }
        ((is_markup || is_among(&MAY_HOLD_SCRIPTS)) && holds_script(text)).then_some(Self::Page)
    }

    fn of_interpreter(line: &str) -> Option<Self> {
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

/// Whether it has a script, an event handler or a `javascript:` link.
fn holds_script(document: &str) -> bool {
    let ends_in = |text: &str, end: &str| {
        let start = text.len().checked_sub(end.len());
        (start.and_then(|at| text.get(at..))).is_some_and(|it| it.eq_ignore_ascii_case(end))
    };
    let mut tags = (document.split('<').skip(1))
        .filter_map(|tag| tag.split(|c: char| c.is_whitespace() || c == '>').next());
    let mut attributes = (document.split('=').rev().skip(1))
        .filter_map(|before| before.trim_end().rsplit(char::is_whitespace).next());
    let is_handler = |name: &str| {
        name.len() >= "onend".len()
            && name.bytes().all(|it| it.is_ascii_alphabetic())
            && name[..2].eq_ignore_ascii_case("on")
    };
    tags.any(|name| name.eq_ignore_ascii_case("script") || ends_in(name, ":script"))
        || attributes.any(is_handler)
        || document
            .split(':')
            .any(|it| ends_in(it, "\"javascript") || ends_in(it, "'javascript"))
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
            ("index", "\n<h1>a</h1> b <?= $c ?>", Some(Script::Php)),
            ("index", "Hello<br>\n<?php f();", Some(Script::Php)),
            ("README", "Write this:\n<?php f();", None),
            ("Dockerfile", "RUN echo '<?php f();' > a.php", None),
            ("setup", "#!/bin/sh\ncat >\n<?php f();", None),
            ("index", "<p><script>f()</script>", Some(Script::Page)),
            ("a.SVG", "<svg\n onLoad = 'f()'/>", Some(Script::Page)),
            ("a.svg", "<s:script>f()</s:script>", Some(Script::Page)),
            ("a.svg", "<a href='javascript:f()'/>", Some(Script::Page)),
            ("a.svg", "<svg version='1'><desc>online</desc>", None),
        ] {
            let path = RelPath::new(path).unwrap();
            assert_eq!(Script::of(&path, text), expected, "{path}");
        }
    }
}
