//! Classes and their methods, and which is meant where one is handed on as a value, as in
//! `router.get("/", notes.list)`.

use super::code::At;
use super::origins::{Origin, Origins};
use crate::files::Language;
use crate::ir::{ExprKind, Stmt};
use crate::link::FuncId;

/// How many constructors and parameters an object is followed through.
const DEPTH: u32 = 4;

/// How many classes above one are searched.
const ANCESTORS: usize = 24;

impl<'p> Origins<'p> {
    /// A class, and then those that it inherits from.
    pub(super) fn ancestors(&self, class: FuncId) -> Vec<FuncId> {
        if let Some(known) = self.ancestors.borrow().get(&class) {
            return known.clone();
        }
        let (mut all, mut done) = (vec![class], 0);
        while let Some(&next) = all.get(done).filter(|_| done < ANCESTORS) {
            for base in self
                .bases(next)
                .iter()
                .filter_map(|&it| self.class(it, Some(next)))
            {
                all.extend((!all.contains(&base)).then_some(base));
            }
            done += 1;
        }
        self.ancestors.borrow_mut().insert(class, all.clone());
        all
    }

    pub(super) fn methods(&self, class: FuncId) -> impl Iterator<Item = FuncId> + use<'p> {
        let file = self.program.file_of(class);
        let all = (0..file.module.functions.len()).map(|it| file.function_id(it as u32));
        let own = all.filter(|&id| self.class_of_method(id) == Some(class));
        Vec::from_iter(own).into_iter()
    }

    pub(super) fn method(&self, class: FuncId, name: &str) -> Option<FuncId> {
        let of = |class| {
            self.named(name)
                .iter()
                .copied()
                .find(|&it| self.program.owner(it) == Some(class))
        };
        self.ancestors(class).into_iter().find_map(of)
    }

    /// The class that an expression names, other than `except`. Of namesakes, the nearest.
    pub(super) fn class(&self, at: At<'p>, except: Option<FuncId>) -> Option<FuncId> {
        let is_wanted = |id: &FuncId| self.is_class(*id) && Some(*id) != except;
        let at = match &at.expr.kind {
            ExprKind::Index(generic, _) => at.to(generic),
            _ => at,
        };
        self.defined(at).filter(is_wanted).or_else(|| {
            let by_path = !matches!(at.language(), Language::Python | Language::JavaScript)
                || at.string().is_some();
            let named = self.named(at.name()).iter().copied().filter(is_wanted);
            self.nearest(at, named.filter(|_| by_path))
        })
    }

    pub(super) fn nearest(&self, at: At<'p>, all: impl Iterator<Item = FuncId>) -> Option<FuncId> {
        let qualifier = at
            .receiver()
            .map(|it| format!("/{}/", it.name().to_ascii_lowercase()));
        let all = all.filter(|&it| self.program.file_of(it).module.language == at.language());
        all.max_by_key(|&id| {
            let path = self.program.file_of(id).path.as_str();
            let shared = path
                .split('/')
                .zip(at.file.path.as_str().split('/'))
                .take_while(|it| it.0 == it.1);
            let is_named = qualifier
                .as_ref()
                .is_some_and(|it| path.to_ascii_lowercase().contains(it));
            (is_named, shared.count(), std::cmp::Reverse(path.len()))
        })
    }

    /// Whether a method fills in one that a base class leaves empty, for the code around its handlers to call.
    pub(super) fn is_hook(&self, id: FuncId) -> bool {
        let program = self.program;
        let is_empty = |it: FuncId| {
            program.function(it).body.is_empty() && program.text(program.site_of(it)).ends_with('}')
        };
        let namesakes = self
            .named(self.name(id))
            .iter()
            .copied()
            .filter(|&it| is_empty(it));
        let mut owners = namesakes.filter_map(|it| program.owner(it));
        program.file_of(id).module.language == Language::Php
            && program
                .owner(id)
                .is_some_and(|class| owners.any(|it| self.ancestors(class).contains(&it)))
    }

    /// The functions that an argument may stand for.
    pub(super) fn handed(&self, at: At<'p>) -> Vec<FuncId> {
        self.method_value(at)
            .map_or_else(|| self.functions(at), |it| vec![it])
    }

    fn method_value(&self, at: At<'p>) -> Option<FuncId> {
        let ExprKind::Field(object, _) = &at.expr.kind else {
            return None;
        };
        let class = self.class_of(at.to(object), DEPTH)?;
        let is_its = |id: &FuncId| self.class_of_method(*id) == Some(class);
        self.method(class, at.name())
            .or_else(|| self.named(at.name()).iter().copied().find(is_its))
    }

    /// Go declares a method outside its type, in any file of the same folder.
    pub(super) fn class_of_method(&self, id: FuncId) -> Option<FuncId> {
        let program = self.program;
        let folder = |id| {
            program
                .file_of(id)
                .path
                .as_str()
                .rsplit_once('/')
                .map(|it| it.0)
        };
        program.owner(id).or_else(|| {
            let (class, _) = program.function(id).name.split_once('.')?;
            let mut named = self.named(class).iter().copied();
            named.find(|&it| self.is_class(it) && folder(it) == folder(id))
        })
    }

    fn class_of(&self, object: At<'p>, depth: u32) -> Option<FuncId> {
        let (program, depth) = (self.program, depth.checked_sub(1)?);
        let within = |function, expr| At {
            file: program.file_of(function),
            function,
            expr,
        };
        match self.of(object) {
            Origin::Expr(made) => {
                let &maker = self.callees(made).first()?;
                if self.is_class(maker) {
                    return Some(maker);
                }
                let mut body = program.function(maker).body.iter().rev();
                body.find_map(|it| match it {
                    Stmt::Return(value) => self.class_of(within(maker, value), depth),
                    _ => None,
                })
            }
            Origin::Param(function, position) => {
                let mut types = program.function(function).params[position]
                    .annotations
                    .iter();
                types
                    .find_map(|it| self.class(within(function, it), None))
                    .or_else(|| self.class_of(*self.arguments(function, position).first()?, depth))
            }
            // The receiver of the method that this is written in.
            _ if object.receiver().is_none() => {
                let mut around =
                    std::iter::successors(Some(object.function), |&it| program.parent(it));
                let is_receiver = |it: &FuncId| {
                    let head = program.text(program.site_of(*it));
                    head.starts_with(&format!("func ({} ", object.name()))
                };
                self.class_of_method(around.find(is_receiver)?)
            }
            _ => None,
        }
    }
}
