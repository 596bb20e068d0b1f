//! How a file is read, and whether it is a test, told from its path alone.

use goosy_protocol::RelPath;
use goosy_protocol::reading::conventions::{EXAMPLE_FOLDERS, TEST_FOLDERS};
use goosy_protocol::reading::{Language as Written, Script};
use serde::{Deserialize, Serialize};

pub(crate) use crate::language::Language;

/// A Rails generator fills these in with ERB, and only the result is Ruby.
fn is_generator_template(path: &RelPath) -> bool {
    let mut folders = path.as_str().split('/');
    path.extension() == Some("rb")
        && folders.any(|it| it == "generators")
        && folders.any(|it| it == "templates")
}

/// Whether the conventions of test runners and project layouts mark this file as a test or an
/// example. A name that merely contains "test" does not.
pub(crate) fn is_test_or_example(path: &RelPath) -> bool {
    // A web framework maps the folders below these to addresses: `api/test/` is a live route.
    // Below `main`, Java's folders are the names of packages.
    const LIVE: &[&str] = &[
        "api",
        "pages",
        "routes",
        "controllers",
        "views",
        "public",
        "main",
    ];
    let is_aside =
        |folder: &str| TEST_FOLDERS.contains(&folder) || EXAMPLE_FOLDERS.contains(&folder);
    let name = path.file_name();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    // Next.js serves these from any folder below `app`.
    let mut below_app = path.as_str().split('/').take_while(|it| !is_aside(it));
    if matches!(stem, "route" | "page") && below_app.any(|it| it == "app") {
        return false;
    }
    let mut folders = path
        .as_str()
        .split('/')
        .take_while(|part| !LIVE.contains(part));
    folders.any(|part| is_aside(part) || (part == "spec" && extension == "rb"))
        || [
            "src/test/",
            "src/it/",
            "src/integrationTest/",
            "src/testFixtures/",
        ]
        .iter()
        .any(|root| {
            path.as_str().contains(root)
                && (matches!(extension, "java" | "properties") || *root == "src/test/")
        })
        || match extension {
            "py" => {
                matches!(stem, "conftest" | "tests")
                    || stem.starts_with("test_")
                    || stem.ends_with("_test")
            }
            "properties" => stem == "test" || stem.ends_with("-test"),
            "go" | "rb" => stem.ends_with("_test") || stem.ends_with("_spec"),
            _ => [".test", ".spec", ".cy", ".stories"]
                .iter()
                .any(|suffix| stem.ends_with(suffix)),
        }
}

/// A grammar.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Dialect {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
    Java,
    Go,
    Php,
    Ruby,
}

impl Dialect {
    pub(crate) fn of(path: &RelPath) -> Option<Self> {
        match Written::of(path)? {
            Written::Python => Some(Self::Python),
            Written::JavaScript => Some(Self::JavaScript),
            Written::TypeScript => Some(Self::TypeScript),
            Written::Tsx => Some(Self::Tsx),
            Written::Java => Some(Self::Java),
            Written::Go => Some(Self::Go),
            Written::Php if !path.as_str().ends_with(".blade.php") => Some(Self::Php),
            Written::Ruby if !is_generator_template(path) => Some(Self::Ruby),
            _ => None,
        }
    }

    pub(crate) fn language(self) -> Language {
        match self {
            Self::Python => Language::Python,
            Self::Java => Language::Java,
            Self::Go => Language::Go,
            Self::Php => Language::Php,
            Self::Ruby => Language::Ruby,
            Self::JavaScript | Self::TypeScript | Self::Tsx => Language::JavaScript,
        }
    }
}

/// A way to read a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Form {
    Code(Dialect),
    /// The code within a page.
    Embedded(Page),
    /// The tags of Jinja, Handlebars, Thymeleaf, Blade and their relatives.
    Markup,
    Pug,
    Smarty,
    /// FreeMarker or Velocity.
    Interpolated(Escaping),
    /// MyBatis's statements.
    Mapper,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Page {
    Html,
    /// Of Vue, Svelte or Astro: its scripts, and what its markup writes unescaped.
    Component,
    /// The PHP in it. What it writes of a view's data is [`Form::Markup`]'s.
    Blade,
    Ejs,
    Erb,
    Haml,
    Slim,
    Jsp,
}

/// Who escapes what a template writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Escaping {
    /// FreeMarker, unless an output says `?no_esc`.
    Automatic,
    /// Each output of FreeMarker's, or a block around it.
    FreeMarker,
    Velocity,
}

impl Form {
    pub(crate) fn of(path: &RelPath) -> Vec<Self> {
        match Dialect::of(path) {
            Some(Dialect::Php) => {
                // A page that holds PHP is still a template.
                let page = Script::behind(path).and_then(|it| Written::of(&it));
                let markup = (page == Some(Written::Markup)).then_some(Self::Markup);
                let forms = [Self::Code(Dialect::Php), Self::Embedded(Page::Html)];
                return forms.into_iter().chain(markup).collect();
            }
            Some(dialect) => return vec![Self::Code(dialect)],
            None => {}
        }
        let template = match Written::of(path) {
            Some(Written::Component) => return vec![Self::Embedded(Page::Component)],
            Some(Written::Pug) => return vec![Self::Pug],
            Some(Written::Php) => {
                return vec![
                    Self::Markup,
                    Self::Embedded(Page::Blade),
                    Self::Embedded(Page::Html),
                ];
            }
            // An image is no template, whatever name a program renders.
            Some(Written::Markup) if Script::behind(path).is_some() => {
                return vec![Self::Embedded(Page::Html)];
            }
            Some(Written::Markup) if path.extension() == Some("tpl") => {
                return vec![Self::Markup, Self::Smarty, Self::Embedded(Page::Html)];
            }
            Some(Written::Markup) => match path.extension() {
                Some("ftl") => Self::Interpolated(Escaping::FreeMarker),
                Some("ftlh") => Self::Interpolated(Escaping::Automatic),
                Some("vm") => Self::Interpolated(Escaping::Velocity),
                _ => Self::Markup,
            },
            Some(Written::Ejs) => Self::Embedded(Page::Ejs),
            Some(Written::Erb | Written::Ruby) => Self::Embedded(Page::Erb),
            Some(Written::Jsp) => Self::Embedded(Page::Jsp),
            _ => return Vec::from_iter(Self::of_other(path)),
        };
        vec![template, Self::Embedded(Page::Html)]
    }

    /// For the files that hold no scripts, and that only the engine reads as code.
    fn of_other(path: &RelPath) -> Option<Self> {
        match path.file_name().rsplit_once('.')? {
            (_, "haml") => Some(Self::Embedded(Page::Haml)),
            (_, "slim") => Some(Self::Embedded(Page::Slim)),
            (stem, "xml") if ["Mapper", "Dao", "DAO"].iter().any(|it| stem.ends_with(it)) => {
                Some(Self::Mapper)
            }
            _ => None,
        }
    }

    /// Whether its code stands as it was written, so that what does not parse is a gap. A
    /// template's code has holes.
    pub(crate) fn is_source(self) -> bool {
        matches!(self, Self::Code(_) | Self::Embedded(Page::Component))
    }

    pub(crate) fn dialect(self) -> Option<Dialect> {
        match self {
            Self::Code(dialect) => Some(dialect),
            Self::Embedded(Page::Html | Page::Ejs) => Some(Dialect::JavaScript),
            Self::Embedded(Page::Component) => Some(Dialect::TypeScript),
            Self::Embedded(Page::Blade) => Some(Dialect::Php),
            Self::Embedded(Page::Erb | Page::Haml | Page::Slim) => Some(Dialect::Ruby),
            Self::Embedded(Page::Jsp) => Some(Dialect::Java),
            Self::Markup | Self::Pug | Self::Smarty | Self::Interpolated(_) | Self::Mapper => None,
        }
    }

    pub(crate) fn language(self) -> Language {
        self.dialect().map_or(Language::Template, Dialect::language)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_told_by_convention() {
        let is_test = |path| is_test_or_example(&RelPath::new(path).unwrap());
        for path in [
            "tests/a.py",
            "pkg/test_a.py",
            "a/b.spec.ts",
            "src/__tests__/a.js",
        ] {
            assert!(is_test(path), "{path}");
        }
        for path in [
            "contest/a.py",
            "latest.js",
            "testimonials/a.js",
            "app/api/test/route.ts",
        ] {
            assert!(!is_test(path), "{path}");
        }
    }
}
