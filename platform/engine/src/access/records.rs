//! What a project's models have in them: an owner, a password, a field that grants rights.

use goosy_protocol::CheckKind;
use std::cell::RefCell;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::code::At;
use super::origins::Origins;
use super::table::Entry;
use super::words;
use crate::files::Language;
use crate::ir::{ExprKind, Span};
use crate::link::Site;

pub(super) struct Records<'p> {
    origins: &'p Origins<'p>,
    /// Where the model that an expression names is defined.
    known: RefCell<FxHashMap<usize, Option<Site>>>,
}

impl<'p> Records<'p> {
    pub(super) fn new(origins: &'p Origins<'p>) -> Self {
        Self {
            origins,
            known: RefCell::default(),
        }
    }

    /// The definition of the first model that a query names.
    fn model(&self, query: At<'p>) -> Option<Site> {
        let find = || {
            let mut found = None;
            query.each(&mut |at| {
                if found.is_none() && matches!(at.expr.kind, ExprKind::Var(_) | ExprKind::Field(..))
                {
                    found = self.definition(at);
                }
            });
            found.or_else(|| self.returned(query))
        };
        *self
            .known
            .borrow_mut()
            .entry(query.key())
            .or_insert_with(find)
    }

    fn definition(&self, at: At<'p>) -> Option<Site> {
        let origins = self.origins;
        let class = origins
            .class(at, None)
            .filter(|_| at.name().starts_with(char::is_uppercase));
        class.map(|it| origins.program.site_of(it)).or_else(|| {
            // `pgTable("posts", {…})`, and `model("Post", schema)`
            let made = origins.expr(at).filter(|it| {
                it.call().is_some()
                    && (it.name().ends_with("Table") || matches!(it.name(), "model" | "define"))
            })?;
            let schema = made.positional().nth(1).and_then(|it| origins.expr(it));
            Some(schema.unwrap_or(made).site())
        })
    }

    /// The class that a Java handler says it returns, or names in a variable's type.
    fn returned(&self, query: At<'p>) -> Option<Site> {
        let program = self.origins.program;
        let (function, text) = (
            program.function(query.function),
            program.text(program.site_of(query.function)),
        );
        let head = text
            .split_once(&format!(" {}(", function.name))
            .filter(|_| query.language() == Language::Java)?
            .0;
        let names = head.rsplit(char::is_whitespace).next()?.split(['<', '>']);
        let classes = names
            .flat_map(|it| self.origins.named(it))
            .copied()
            .filter(|&it| self.origins.is_class(it));
        self.origins
            .nearest(query, classes)
            .map(|it| program.site_of(it))
    }

    /// Where in a definition a pattern is first met.
    fn find(&self, model: Site, pattern: &Regex) -> Option<Site> {
        let found = pattern.find(self.origins.program.text(model))?;
        let [start, end] = [found.start(), found.end()].map(|it| model.span.start + it as u32);
        Some(Site {
            span: Span { start, end },
            ..model
        })
    }

    pub(super) fn is_known(&self, mut queries: impl Iterator<Item = At<'p>>) -> bool {
        queries.any(|it| self.model(it).is_some())
    }

    /// The field that says whose the records of a query are.
    pub(super) fn owner_of(&self, query: At<'p>) -> Option<Site> {
        self.find(self.model(query)?, &words::OWNER)
    }

    /// A record that is sent whole though it holds a password or a token, and that field.
    pub(super) fn exposed(&self, entry: &Entry<'p>) -> Option<(At<'p>, Site)> {
        let (origins, program) = (self.origins, self.origins.program);
        // In these a record becomes JSON with all its fields. Elsewhere it takes a serializer.
        let is_plain = |it: &&At<'p>| {
            matches!(
                it.language(),
                Language::JavaScript | Language::Java | Language::Ruby
            )
        };
        entry
            .own
            .replies
            .iter()
            .filter(is_plain)
            .find_map(|&reply| {
                let is_lookup = |it: &At<'p>| {
                    it.call().is_some()
                        && std::iter::successors(Some(*it), |it| it.receiver())
                            .any(|it| it.name().starts_with("find") || it.name() == "all")
                };
                let is_sent = reply.language() == Language::Java
                    || program
                        .text(program.site_of(reply.function))
                        .contains("json");
                let query = origins.expr(reply).filter(|it| {
                    is_sent
                        && is_lookup(it)
                        && !words::PROJECTION.is_match(it.text())
                        && !it.text().contains("map")
                })?;
                let is_returned = reply.file.text[..reply.expr.span.start as usize]
                    .trim_end()
                    .trim_end_matches("await")
                    .trim_end()
                    .ends_with(['(', ':', ','])
                    == (reply.language() != Language::Java);
                let model = self.model(query).filter(|_| {
                    is_returned
                        && !words::PASSWORD.is_match(program.text(program.site_of(reply.function)))
                })?;
                // Callers may well be shown their own tokens.
                let is_of_others = !entry.all.has(CheckKind::Ownership)
                    && !entry.own.knows_caller
                    && !words::SIGN_IN.is_match(&entry.route.path);
                let token = || self.find(model, &words::TOKEN).filter(|_| is_of_others);
                let field = self.find(model, &words::PASSWORD).or_else(token)?;
                let lines = program.files[model.file as usize].text.lines();
                let mut code = lines.filter(|it| !it.starts_with("import "));
                (!code.any(|it| words::HIDDEN.is_match(it))).then_some((reply, field))
            })
    }

    /// A call that saves a request's body as a record, and a field of that which grants something.
    pub(super) fn overwritten(&self, entry: &Entry<'p>) -> Option<(At<'p>, Site)> {
        let (origins, program, handler) = (self.origins, self.origins.program, entry.route.handler);
        let (file, function) = (program.file_of(handler), program.function(handler));
        let is_body = |it: &&crate::ir::Param| {
            ["@RequestBody", "@ModelAttribute"].iter().any(|mark| {
                it.span.text(file.text).contains(mark)
                    || file.text[..it.span.start as usize]
                        .rsplit(['(', ','])
                        .next()
                        .is_some_and(|it| it.contains(mark))
            })
        };
        let body = function
            .params
            .iter()
            .find(is_body)
            .filter(|_| !entry.all.has(CheckKind::Role))?;
        let class = body.annotations.iter().find_map(|expr| {
            origins.class(
                At {
                    file,
                    function: handler,
                    expr,
                },
                None,
            )
        })?;
        let field = self.find(program.site_of(class), &words::PRIVILEGED)?;
        let is_set = program
            .text(program.site_of(handler))
            .contains(&format!("{}.set", body.name));
        let is_ignored = program.text(program.site_of(class)).contains("READ_ONLY");
        let mut saved = None;
        origins.body(handler, &mut |at| {
            at.each(&mut |at| {
                let is_saved = matches!(at.name(), "save" | "saveAndFlush" | "persist" | "merge")
                    && at.values().any(|it| it.text() == &*body.name);
                saved = saved.or(Some(at).filter(|_| is_saved && origins.callees(at).is_empty()));
            })
        });
        saved.filter(|_| !is_set && !is_ignored).zip(Some(field))
    }
}
