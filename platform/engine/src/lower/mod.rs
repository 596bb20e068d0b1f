//! Turns one file into IR, or says why it cannot be analysed. It knows of no other file.

mod builder;
mod go;
mod java;
mod javascript;
mod literal;
mod minified;
mod php;
mod python;
mod ruby;
mod template;
mod walk;

use serde::{Deserialize, Serialize};

use crate::files::{Dialect, Form, Language, Page};
use crate::ir::{Module, Span};
use crate::syntax::Tree;
use builder::{Builder, MAX_DEPTH};
use minified::is_minified;
pub(crate) use template::embedded::has_script;
pub(crate) use template::markup::unescaped_names;

/// Why a source file is a gap.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub(crate) enum Unreadable {
    #[error("minified code; scan its source instead, or exclude it")]
    Minified,
    #[error("most of the file does not parse")]
    Unparsable,
    #[error("parsing exceeded its budget")]
    ParseBudget,
    #[error("the syntax nests deeper than {MAX_DEPTH} levels")]
    TooDeep,
}

pub(crate) fn lower(form: Form, source: &str) -> Result<Module, Unreadable> {
    let mut builder = Builder::new(Span {
        start: 0,
        end: source.len() as u32,
    });
    let is_template =
        !form.is_source() && !matches!(form, Form::Embedded(Page::Html | Page::Blade));
    if is_template {
        builder.function().this = builder.declare("self");
    }
    let code = match form {
        Form::Embedded(page) => &template::embedded::code_of(page, source),
        _ => source,
    };
    if matches!(form, Form::Code(_)) && form.language() == Language::JavaScript && is_minified(code)
    {
        return Err(Unreadable::Minified);
    }
    let tree = form
        .dialect()
        .map(|dialect| parse(form, dialect, code).ok_or(Unreadable::ParseBudget))
        .transpose()?;
    let written = match form {
        Form::Embedded(Page::Component) => code.trim().len(),
        _ => code.len(),
    };
    let body = match (&tree, form.language()) {
        (Some(tree), _) if form.is_source() && tree.broken_bytes() * 2 > written => {
            return Err(Unreadable::Unparsable);
        }
        (Some(tree), Language::Python) => python::lower(&mut builder, tree.root()),
        (Some(tree), Language::JavaScript) => javascript::lower(&mut builder, tree.root()),
        (Some(tree), Language::Java) => java::lower(&mut builder, tree.root()),
        (Some(tree), Language::Go) => go::lower(&mut builder, tree.root()),
        (Some(tree), Language::Php) => php::lower(&mut builder, tree.root()),
        (Some(tree), Language::Ruby) => ruby::lower(&mut builder, tree.root()),
        _ if form == Form::Smarty => template::smarty::lower(&mut builder, source),
        _ if let Form::Interpolated(escaping) = form => {
            template::freemarker::lower(&mut builder, source, escaping)
        }
        _ if form == Form::Mapper => template::mapper::lower(&mut builder, source),
        _ => template::markup::lower(&mut builder, source, form == Form::Pug),
    };
    let mut module = builder
        .finish(form.language(), body)
        .ok_or(Unreadable::TooDeep)?;
    module.is_template = is_template;
    match tree.filter(|_| form.is_source()) {
        Some(tree) => {
            module.lost_definition = tree.lost_definition(form.language());
            (module.syntax_error, module.ignores) = (tree.errors.first().copied(), tree.comments)
        }
        None => module.ignores = template::comments(source),
    }
    module.comments.extend(&module.ignores);
    module.comments.sort_unstable();
    module
        .ignores
        .retain(|comment| is_ignore_comment(comment.text(source)));
    Ok(module)
}

/// `.js` files also hold Flow annotations, most of which the TSX grammar reads. A component's
/// script may hold JSX.
fn parse(form: Form, dialect: Dialect, source: &str) -> Option<Tree<'_>> {
    if !form.is_source() {
        return Tree::parse_embedded(dialect, source);
    }
    let tree = Tree::parse(dialect, source)?;
    if (dialect == Dialect::JavaScript || form == Form::Embedded(Page::Component))
        && !tree.errors.is_empty()
        && let Some(typed) = Tree::parse(Dialect::Tsx, source)
        && typed.broken_bytes() < tree.broken_bytes()
    {
        return Some(typed);
    }
    Some(tree)
}

pub(crate) fn is_ignore_comment(comment: &str) -> bool {
    comment
        .split_once("goosy:ignore")
        .is_some_and(|(_, reason)| {
            reason.starts_with([' ', '\t', ':']) && reason.contains(char::is_alphanumeric)
        })
}
