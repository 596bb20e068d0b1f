//! What an object has from its class, and a class from its bases.

use smallvec::SmallVec;

use super::member::{MAX_ANCESTORS, SUBCLASSES, constant_keys, statics};
use super::run::Run;
use super::value::{Atom, Closure, Ctx, Obj, ObjKind, Value};
use crate::files::Language;
use crate::ir::{Expr, ExprKind, FunctionKind, Stmt, Sym};
use crate::link::{FuncId, Site};
use crate::models::{Holds, Name};

impl Run<'_> {
    /// A member of a struct that an instance embeds.
    pub(super) fn promoted(
        &mut self,
        object: Obj,
        class: FuncId,
        name: Sym,
        site: Site,
    ) -> Option<Value> {
        if self.program.language_of(class) != Language::Go
            || self.load_field(statics(class), name).is_some()
        {
            return None;
        }
        constant_keys(&self.load_field(statics(class), Sym::EMBEDDED)?)?
            .into_iter()
            .find_map(|field| {
                let inner = self
                    .load_field(object, field)?
                    .objects()
                    .find(|inner| inner.ctx != Ctx::SHARED)?;
                self.nested(|run| run.lookup(inner, name, site))
            })
    }

    /// The method that a call of `base.name` runs, where a field of that name would not hide it.
    pub(super) fn method(&mut self, base: &Value, name: Sym, site: Site) -> Value {
        let of_class = |object: Obj| match object.kind {
            ObjKind::Instance(class) => self.class_member(object, class, name, site),
            _ => None,
        };
        base.objects()
            .filter_map(of_class)
            .collect::<Value>()
            .those(|atom| matches!(atom, Atom::Func(_)))
    }

    /// The classes below a class.
    fn subclasses(&mut self, class: FuncId) -> Vec<FuncId> {
        let (mut all, mut next) = (vec![class], 0);
        while let Some(&above) = all.get(next).filter(|_| all.len() < MAX_ANCESTORS) {
            next += 1;
            let direct = self
                .load_field(statics(above), SUBCLASSES)
                .unwrap_or_default();
            all.extend(
                direct
                    .closures()
                    .map(|below| below.id)
                    .filter(|id| !all.contains(id))
                    .collect::<Vec<_>>(),
            );
        }
        all.split_off(1)
    }

    /// What an instance has from its class, with methods bound to it.
    pub(super) fn class_member(
        &mut self,
        object: Obj,
        class: FuncId,
        name: Sym,
        site: Site,
    ) -> Option<Value> {
        let mut found = self
            .load_field(statics(class), name)
            .or_else(|| self.inherited(statics(class), true, name, site));
        let is_abstract =
            |found: &Value| found.closures().any(|method| self.is_abstract(method.id));
        if object.ctx == Ctx::SHARED && found.as_ref().is_some_and(is_abstract) {
            for subclass in self.subclasses(class) {
                let own = self.load_field(statics(subclass), name).unwrap_or_default();
                found.get_or_insert_default().join(&own);
            }
        }
        let bind = |atom: &Atom| match atom {
            Atom::Func(method) => Atom::Func(Closure {
                this: Some((class, object.ctx)),
                ..*method
            }),
            other => other.clone(),
        };
        let found = found?;
        Some(
            found
                .atoms()
                .iter()
                .map(bind)
                .collect::<Value>()
                .with_taints(found.taints().iter().cloned()),
        )
    }

    /// What the database holds for a field that a model's class declares as a column.
    pub(super) fn column(&mut self, class: FuncId, name: Sym, site: Site) -> Value {
        let models = self.program.models;
        let is_column = |&column: &Name| {
            models
                .rows(column)
                .source
                .as_ref()
                .is_some_and(|source| source.holds == Holds::Stored)
        };
        let column = self
            .load_field(statics(class), name)
            .and_then(|declared| declared.libraries().find(is_column));
        column.map_or_else(Value::default, |column| {
            self.library_value(column, None, site)
                .data()
                .map_taints(|taint| taint.renamed(super::digest(&(class, name))))
        })
    }

    /// Whether a method only stands in for its overrides.
    pub(super) fn is_abstract(&self, id: FuncId) -> bool {
        let function = self.program.function(id);
        let is_setup =
            |stmt: &&Stmt| matches!(stmt, Stmt::Eval(Expr { span, .. }) if span.end == 0);
        function.kind == FunctionKind::Method
            && match function
                .body
                .iter()
                .filter(|stmt| !is_setup(stmt))
                .take(2)
                .collect::<SmallVec<[_; 2]>>()[..]
            {
                []
                | [
                    Stmt::Eval(Expr {
                        kind: ExprKind::Unknown(_),
                        ..
                    }),
                ] => true,
                [Stmt::Throw(thrown)] => thrown
                    .span
                    .text(self.program.file_of(id).text)
                    .to_lowercase()
                    .contains("implement"),
                _ => false,
            }
    }

    /// Finds a member in an object's bases, depth first.
    pub(super) fn inherited(
        &mut self,
        object: Obj,
        instance: bool,
        name: Sym,
        site: Site,
    ) -> Option<Value> {
        let mut pending: SmallVec<[Atom; 4]> = self
            .load_field(object, Sym::BASES)?
            .atoms()
            .iter()
            .rev()
            .cloned()
            .collect();
        for _ in 0..MAX_ANCESTORS {
            let base = match pending.pop()? {
                Atom::Func(class) => statics(class.id),
                Atom::Object(Obj {
                    kind: ObjKind::Instance(class),
                    ..
                }) => statics(class),
                Atom::Object(base) => base,
                Atom::Library(library, _) => {
                    let made = self.program.models.result(library).filter(|_| instance);
                    let found = made.and_then(|made| self.library_member(made, name, site));
                    match found.or_else(|| self.library_member(library, name, site)) {
                        Some(found) => return Some(found),
                        None => continue,
                    }
                }
                _ => continue,
            };
            if let Some(found) = self.load_field(base, name) {
                return Some(found);
            }
            pending.extend(
                self.load_field(base, Sym::BASES)
                    .unwrap_or_default()
                    .atoms()
                    .iter()
                    .rev()
                    .cloned(),
            );
        }
        None
    }

    /// `super.name`, as seen from the class around the current function.
    pub(super) fn super_member(&mut self, name: Sym, site: Site) -> Value {
        let around =
            std::iter::successors(Some(self.frame.function), |&id| self.program.parent(id));
        let Some(class) = around.filter_map(|id| self.program.owner(id)).next() else {
            return Value::unknown();
        };
        self.inherited(statics(class), true, name, site).unwrap_or_else(|| {
            // A base that is a plain function is its own constructor.
            let bases = self.load_field(statics(class), Sym::BASES).unwrap_or_default();
            let is_plain = |atom: &Atom| matches!(atom, Atom::Func(f) if self.program.function(f.id).kind == FunctionKind::Plain);
            bases.those(|atom| name == Sym::of("constructor") && is_plain(atom)).or_unknown()
        })
    }
}
