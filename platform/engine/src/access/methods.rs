//! Which method is meant where one is handed on as a value, as in `router.get("/", notes.list)`.

use super::code::At;
use super::origins::{Origin, Origins};
use crate::ir::{ExprKind, Stmt};
use crate::link::FuncId;

/// How many constructors and parameters an object is followed through.
const DEPTH: u32 = 4;

impl<'p> Origins<'p> {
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
