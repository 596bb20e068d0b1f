//! Expressions with their places, and what can be read off them.

use crate::files::Language;
use crate::ir::{Call, Const, Expr, ExprKind, Item, Stmt, Sym};
use crate::link::{File, FuncId, Site};

/// An expression in a function.
#[derive(Clone, Copy)]
pub(super) struct At<'p> {
    pub(super) file: &'p File<'p>,
    pub(super) function: FuncId,
    pub(super) expr: &'p Expr,
}

impl<'p> At<'p> {
    /// Another expression of the same function.
    pub(super) fn to(self, expr: &'p Expr) -> Self {
        Self { expr, ..self }
    }

    /// Tells it from every other.
    pub(super) fn key(self) -> usize {
        std::ptr::from_ref(self.expr).addr()
    }

    pub(super) fn site(self) -> Site {
        Site {
            file: self.file.index,
            span: self.expr.span,
        }
    }

    pub(super) fn language(self) -> Language {
        self.file.module.language
    }

    pub(super) fn text(self) -> &'p str {
        self.expr.span.text(self.file.text)
    }

    pub(super) fn call(self) -> Option<&'p Call> {
        match &self.expr.kind {
            ExprKind::Call(call) => Some(call),
            _ => None,
        }
    }

    pub(super) fn string(self) -> Option<&'p str> {
        match &self.expr.kind {
            ExprKind::Const(Const::Str(text)) => Some(text),
            ExprKind::Concat(parts) if parts.len() == 1 => self.to(&parts[0]).string(),
            _ => None,
        }
    }

    /// The last word of a name, or of what a call calls. Of a string, its first word.
    pub(super) fn name(self) -> &'p str {
        match (&self.expr.kind, self.string()) {
            (_, Some(text)) if text.contains(':') => text.split(':').next().unwrap_or(text),
            (_, Some(text)) => text.rsplit(['.', '\\']).next().unwrap_or(text),
            (ExprKind::Call(call), _) => self.to(&call.callee).name(),
            (ExprKind::Cast(value, _), _) => self.to(value).name(),
            (ExprKind::Import(index), _) => {
                let module = &self.file.module.imports[*index as usize];
                module.rsplit(['/', '.']).next().unwrap_or(module)
            }
            (ExprKind::Var(_) | ExprKind::Field(..) | ExprKind::Op(..), _) => {
                last_word(self.text())
            }
            _ => "",
        }
    }

    /// What a member is read from, or a method called on.
    pub(super) fn receiver(self) -> Option<Self> {
        match &self.expr.kind {
            ExprKind::Field(base, _) | ExprKind::Index(base, _) => Some(self.to(base)),
            ExprKind::Call(call) if call.callee_is_member() => self.to(&call.callee).receiver(),
            _ => None,
        }
    }

    /// The arguments of a call, or the entries of a list or map.
    pub(super) fn items(self) -> &'p [Item] {
        match &self.expr.kind {
            ExprKind::Call(call) => &call.args,
            ExprKind::Aggregate(_, items) => items,
            _ => &[],
        }
    }

    pub(super) fn values(self) -> impl DoubleEndedIterator<Item = Self> {
        self.items().iter().map(move |it| self.to(it.value()))
    }

    pub(super) fn positional(self) -> impl DoubleEndedIterator<Item = Self> {
        let items = self
            .items()
            .iter()
            .filter(|it| matches!(it, Item::Positional(_) | Item::Spread(_)));
        items.map(move |it| self.to(it.value()))
    }

    pub(super) fn entry(self, name: Sym) -> Option<Self> {
        let is_named = |item: &&Item| match item {
            Item::Named(own, _) => *own == name,
            Item::Keyed(key, _) => self.to(key).string().is_some_and(|it| Sym::of(it) == name),
            _ => false,
        };
        self.items()
            .iter()
            .find(is_named)
            .map(|it| self.to(it.value()))
    }

    /// The argument with one of these names, or that entry of a map of options.
    pub(super) fn option(self, names: &str) -> Option<Self> {
        let maps = self.positional().filter(|it| it.call().is_none());
        let mut holders = [self].into_iter().chain(maps);
        holders.find_map(|it| names.split(' ').find_map(|name| it.entry(Sym::of(name))))
    }

    /// A string, or those of a list.
    pub(super) fn strings(self) -> Vec<&'p str> {
        self.string().map_or_else(
            || self.positional().flat_map(Self::strings).collect(),
            |it| vec![it],
        )
    }

    /// Visits it and all that is in it, apart from the bodies of functions.
    pub(super) fn each(self, visit: &mut impl FnMut(Self)) {
        visit(self);
        parts(self.expr, &mut |it| self.to(it).each(visit));
    }
}

impl Call {
    fn callee_is_member(&self) -> bool {
        matches!(self.callee.kind, ExprKind::Field(..))
    }
}

pub(super) fn last_word(text: &str) -> &str {
    let is_letter = |c: char| c.is_alphanumeric() || "_?!".contains(c);
    let text = text
        .strip_suffix("::class")
        .or(text.strip_suffix(".class"))
        .unwrap_or(text);
    let text = text
        .split_once('<')
        .filter(|_| text.ends_with('>'))
        .map_or(text, |it| it.0);
    let text = text.trim_end_matches(|c| !is_letter(c));
    text[text.trim_end_matches(is_letter).len()..].trim_start_matches(['?', '!'])
}

/// Visits the expressions directly in one.
pub(super) fn parts<'p>(expr: &'p Expr, visit: &mut dyn FnMut(&'p Expr)) {
    match &expr.kind {
        ExprKind::Const(_)
        | ExprKind::Var(_)
        | ExprKind::Closure(_)
        | ExprKind::Import(_)
        | ExprKind::Super(_) => {}
        ExprKind::Field(one, _)
        | ExprKind::Iter(one)
        | ExprKind::Yield(one)
        | ExprKind::Cast(one, _) => visit(one),
        ExprKind::Index(first, second) | ExprKind::Assign(first, second) => {
            visit(first);
            visit(second);
        }
        ExprKind::Op(_, all)
        | ExprKind::Concat(all)
        | ExprKind::Class(_, all)
        | ExprKind::Unknown(all) => all.iter().for_each(visit),
        ExprKind::Select(all) => all.iter().for_each(visit),
        ExprKind::Aggregate(_, all) => items(all, visit),
        ExprKind::Call(call) => {
            visit(&call.callee);
            items(&call.args, visit);
        }
        ExprKind::Then(before, value) => {
            statements(before, visit);
            visit(value);
        }
    }
}

fn items<'p>(items: &'p [Item], visit: &mut dyn FnMut(&'p Expr)) {
    for item in items {
        if let Item::Keyed(key, _) = item {
            visit(key);
        }
        visit(item.value());
    }
}

/// Visits the outermost expressions of a block, in order.
pub(super) fn statements<'p>(block: &'p [Stmt], visit: &mut dyn FnMut(&'p Expr)) {
    for stmt in block {
        match stmt {
            Stmt::Eval(expr) | Stmt::Return(expr) | Stmt::Throw(expr) => visit(expr),
            Stmt::Branch { arms, .. } => {
                for arm in arms {
                    arm.test.iter().for_each(&mut *visit);
                    statements(&arm.body, visit);
                }
            }
            Stmt::Loop(body) | Stmt::Block(_, body) => statements(body, visit),
            Stmt::Exit(_) => {}
            Stmt::Try(parts) => {
                let handler = parts.handler.iter().map(|it| &it.1);
                let blocks = [&parts.body, &parts.success]
                    .into_iter()
                    .chain(handler)
                    .chain([&parts.finally]);
                blocks.for_each(|it| statements(it, visit));
            }
        }
    }
}

/// The function or class that an expression makes.
pub(super) fn function_of(at: At<'_>) -> Option<FuncId> {
    match at.expr.kind {
        ExprKind::Closure(index) | ExprKind::Class(index, _) => Some(at.file.function_id(index)),
        _ => None,
    }
}
