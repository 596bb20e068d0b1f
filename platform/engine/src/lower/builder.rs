//! Scopes, functions and loops: the part of lowering that no language changes.
//!
//! A mention of a name is resolved only when the whole file has been seen, so hoisting and
//! Python's function-wide locals need no pass of their own.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::files::Language;
use crate::ir::{
    Binding, Block, Expr, Function, FunctionKind, Label, Module, Span, Stmt, Sym, Var,
};

pub(super) const MAX_DEPTH: u32 = 512;

pub(super) struct Builder {
    functions: Vec<Function>,
    scopes: Vec<Scope>,
    scope: usize,
    mentions: Vec<Mention>,
    imports: Vec<Box<str>>,
    pub(super) wildcard_imports: Vec<u32>,
    pub(super) imported_names: Vec<Box<str>>,
    pub(super) namespace: Box<str>,
    pub(super) docstrings: Vec<Span>,
    /// The top level's names that were declared as global, and those that only this file sees.
    published: FxHashSet<Sym>,
    private: FxHashSet<Sym>,
    /// The statements that `break` and `continue` can name, innermost last.
    targets: Vec<Target>,
    labels: u32,
    depth: u32,
    too_deep: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    Function,
    Block,
    /// A block whose names the functions inside it cannot see.
    ClassBody,
    /// The rest of a block, which ends with that block.
    Rest,
    /// A function that sees no variable around it.
    Sealed,
}

struct Scope {
    kind: ScopeKind,
    parent: Option<usize>,
    function: u32,
    names: FxHashMap<Sym, Declared>,
}

#[derive(Clone, Copy)]
enum Declared {
    Local(u32),
    /// Belongs to the top level.
    Global,
    /// Belongs to a function around this one.
    Outer,
}

enum Mention {
    Name(usize, Sym),
    Known(Binding),
}

/// Where `break` and `continue` go.
#[derive(Clone, Copy)]
pub(super) struct Target {
    name: Option<Sym>,
    pub(super) end: Label,
    /// Absent where the statement is not a loop.
    next: Option<Label>,
    /// Whether a `break` without a label stops here.
    breakable: bool,
}

impl Builder {
    pub(super) fn new(span: Span) -> Self {
        let top = Scope {
            kind: ScopeKind::Function,
            parent: None,
            function: 0,
            names: FxHashMap::default(),
        };
        Self {
            functions: vec![Function {
                span,
                kind: FunctionKind::TopLevel,
                ..Function::default()
            }],
            scopes: vec![top],
            scope: 0,
            mentions: Vec::new(),
            imports: Vec::new(),
            wildcard_imports: Vec::new(),
            imported_names: Vec::new(),
            namespace: "".into(),
            docstrings: Vec::new(),
            published: FxHashSet::default(),
            private: FxHashSet::default(),
            targets: Vec::new(),
            labels: 0,
            depth: 0,
            too_deep: false,
        }
    }

    /// Gives `None` where the syntax was too deep to lower whole.
    pub(super) fn finish(mut self, language: Language, body: Block) -> Option<Module> {
        if self.too_deep {
            return None;
        }
        self.functions[0].body = body;
        let (mut globals, mut exports) = (FxHashMap::default(), Vec::new());
        for (&name, declared) in &self.scopes[0].names {
            if let Declared::Local(index) = *declared {
                globals.insert(name, index);
                let is_exported = match language {
                    Language::Python => true,
                    Language::Java | Language::Go => !self.private.contains(&name),
                    Language::Ruby if self.private.contains(&name) => false,
                    _ => self.published.contains(&name),
                };
                exports.extend(is_exported.then_some(name));
                self.functions[0].captured[index as usize] |= is_exported;
            }
        }
        let mentions = std::mem::take(&mut self.mentions);
        let bindings = mentions
            .into_iter()
            .map(|mention| self.resolve(mention))
            .collect();
        Some(Module {
            language,
            functions: self.functions,
            bindings,
            imports: self.imports,
            wildcard_imports: self.wildcard_imports,
            imported_names: self.imported_names,
            globals,
            exports,
            namespace: self.namespace,
            is_template: false,
            comments: self.docstrings,
            ignores: Vec::new(),
            syntax_error: None,
            lost_definition: None,
        })
    }

    fn resolve(&mut self, mention: Mention) -> Binding {
        let (start, name) = match mention {
            Mention::Known(binding) => return binding,
            Mention::Name(scope, name) => (scope, name),
        };
        let from = self.scopes[start].function;
        let mut next = Some(start);
        while let Some(scope) = next.map(|index| &self.scopes[index]) {
            next = scope.parent;
            match scope.names.get(&name) {
                _ if scope.kind == ScopeKind::ClassBody && scope.function != from => {}
                Some(&Declared::Local(index)) => {
                    let function = scope.function;
                    self.functions[function as usize].captured[index as usize] |= function != from;
                    return Binding::Local { function, index };
                }
                Some(Declared::Global) => next = Some(0),
                Some(Declared::Outer) | None => {}
            }
        }
        Binding::Global(name)
    }

    /// Counts a level of nesting. Where it gives `true`, pair it with [`Self::ascend`].
    pub(super) fn descend(&mut self) -> bool {
        self.too_deep |= self.depth == MAX_DEPTH;
        self.depth += u32::from(!self.too_deep);
        !self.too_deep
    }

    pub(super) fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub(super) fn open_scope(&mut self, kind: ScopeKind) {
        let function = self.scopes[self.scope].function;
        self.scopes.push(Scope {
            kind,
            parent: Some(self.scope),
            function,
            names: FxHashMap::default(),
        });
        self.scope = self.scopes.len() - 1;
    }

    pub(super) fn close_scope(&mut self) {
        let opened = self
            .around()
            .find(|(_, scope)| scope.kind != ScopeKind::Rest);
        self.scope = opened
            .and_then(|(_, scope)| scope.parent)
            .unwrap_or_default();
    }

    /// Starts a scope that lasts as long as the current one.
    pub(super) fn extend_scope(&mut self) {
        self.open_scope(ScopeKind::Rest);
    }

    pub(super) fn seal_scope(&mut self) {
        self.scopes[self.scope].kind = ScopeKind::Sealed;
    }

    /// The current scope and those around it.
    fn around(&self) -> impl Iterator<Item = (usize, &Scope)> {
        std::iter::successors(Some(self.scope), |&index| self.scopes[index].parent)
            .map(|index| (index, &self.scopes[index]))
    }

    /// The scope in which a variable of this name has been declared so far.
    fn declaring(&self, name: &str) -> Option<usize> {
        let name = Sym::of(name);
        let has = |scope: &Scope| matches!(scope.names.get(&name), Some(Declared::Local(_)));
        let (index, scope) = self
            .around()
            .find(|(_, scope)| has(scope) || scope.kind == ScopeKind::Sealed)?;
        (has(scope) && (index != 0 || !self.published.contains(&name))).then_some(index)
    }

    pub(super) fn is_declared(&self, name: &str) -> bool {
        self.declaring(name).is_some()
    }

    /// Whether it has been declared within a function.
    pub(super) fn is_local(&self, name: &str) -> bool {
        self.declaring(name)
            .is_some_and(|scope| self.scopes[scope].function != 0)
    }

    pub(super) fn is_imported(&self, name: &str) -> bool {
        self.private.contains(&Sym::of(name))
    }

    /// Whether declaring it here would hide a variable of an enclosing block.
    pub(super) fn hides(&self, name: &str) -> bool {
        let block = self
            .around()
            .find(|(_, scope)| scope.kind != ScopeKind::Rest)
            .map_or(0, |(index, _)| index);
        self.declaring(name).is_some_and(|scope| scope < block)
    }

    /// Keeps a name of the top level, such as an import, out of the file's namespace.
    pub(super) fn keep_private(&mut self, name: &str) {
        self.private.insert(Sym::of(name));
    }

    /// Lets functions within the current one read a temporary.
    pub(super) fn share(&mut self, var: Var) {
        if let Mention::Known(Binding::Local { function, index }) = self.mentions[var.0 as usize] {
            self.functions[function as usize].captured[index as usize] = true;
        }
    }

    /// A name as the top level sees it.
    pub(super) fn global(&mut self, name: &str) -> Var {
        self.mention(Mention::Name(0, Sym::of(name)))
    }

    /// Says that a function's decorators start here.
    pub(super) fn lead_from(&mut self, function: &Expr, start: u32) {
        if let crate::ir::ExprKind::Closure(index) = function.kind {
            self.functions[index as usize].lead = start;
        }
    }

    /// The variables declared in the current scope, in order.
    pub(super) fn declared(&mut self) -> Vec<(Sym, Var)> {
        let scope = &self.scopes[self.scope];
        let mut locals: Vec<_> = (scope.names.iter())
            .filter_map(|(&name, declared)| match declared {
                Declared::Local(index) => Some((*index, name)),
                _ => None,
            })
            .collect();
        locals.sort_unstable();
        locals
            .into_iter()
            .map(|(index, name)| (name, self.local(index)))
            .collect()
    }

    /// Adds a function or class inside the current function, and gives its index.
    pub(super) fn add_function(
        &mut self,
        name: &str,
        span: Span,
        kind: FunctionKind,
        owner: Option<u32>,
    ) -> u32 {
        let parent = Some(self.scopes[self.scope].function);
        self.functions.push(Function {
            name: name.into(),
            span,
            lead: span.start,
            kind,
            parent,
            owner,
            ..Function::default()
        });
        self.functions.len() as u32 - 1
    }

    /// Makes `function` current until [`Self::close_function`].
    pub(super) fn open_function(&mut self, function: u32) {
        self.open_scope(ScopeKind::Function);
        self.scopes[self.scope].function = function;
    }

    pub(super) fn close_function(&mut self, body: Block) {
        self.function().body = body;
        self.close_scope();
    }

    pub(super) fn function(&mut self) -> &mut Function {
        &mut self.functions[self.scopes[self.scope].function as usize]
    }

    pub(super) fn new_local(&mut self) -> u32 {
        let captured = &mut self.function().captured;
        captured.push(false);
        captured.len() as u32 - 1
    }

    /// Declares `name` in the current scope, and gives its local unless it belongs to another.
    pub(super) fn declare(&mut self, name: &str) -> Option<u32> {
        self.declare_in(self.scope, Sym::of(name))
    }

    /// Makes `method` the setter of `name` among the variables of a class's body.
    pub(super) fn declare_setter(&mut self, name: &str, method: Var, out: &mut Block) {
        if let Some(index) = self.declare_in(self.scope, Sym::of(name).setter()) {
            let [place, method] =
                [self.local(index), method].map(|it| Expr::var(Span::default(), it));
            out.push(Stmt::assign(place, method));
        }
    }

    /// Declares `name` for the whole of the current function.
    pub(super) fn declare_hoisted(&mut self, name: &str) {
        let mut scope = self.scope;
        while self.scopes[scope].kind == ScopeKind::Block {
            scope = self.scopes[scope].parent.unwrap_or_default();
        }
        self.declare_in(scope, Sym::of(name));
    }

    fn declare_in(&mut self, scope: usize, name: Sym) -> Option<u32> {
        let Scope {
            names, function, ..
        } = &mut self.scopes[scope];
        let captured = &mut self.functions[*function as usize].captured;
        let declared = names.entry(name).or_insert_with(|| {
            captured.push(false);
            Declared::Local(captured.len() as u32 - 1)
        });
        match declared {
            Declared::Local(index) => Some(*index),
            _ => None,
        }
    }

    /// Says that `name` in this function is the top level's, or else an enclosing function's.
    pub(super) fn declare_outer(&mut self, name: &str, top_level: bool) {
        let name = Sym::of(name);
        if self.scope != 0 {
            let declared = if top_level {
                Declared::Global
            } else {
                Declared::Outer
            };
            self.scopes[self.scope].names.insert(name, declared);
        }
        if top_level {
            self.published.insert(name);
            self.declare_in(0, name);
        }
    }

    fn mention(&mut self, mention: Mention) -> Var {
        self.mentions.push(mention);
        Var(self.mentions.len() as u32 - 1)
    }

    pub(super) fn name(&mut self, name: &str) -> Var {
        self.mention(Mention::Name(self.scope, Sym::of(name)))
    }

    pub(super) fn read(&mut self, span: Span, name: &str) -> Expr {
        Expr::var(span, self.name(name))
    }

    /// A local of the current function.
    pub(super) fn local(&mut self, index: u32) -> Var {
        let function = self.scopes[self.scope].function;
        self.mention(Mention::Known(Binding::Local { function, index }))
    }

    pub(super) fn temporary(&mut self) -> Var {
        let index = self.new_local();
        self.local(index)
    }

    /// Evaluates `value` once, into a variable that can be read many times.
    pub(super) fn hold(&mut self, value: Expr, out: &mut Block) -> Var {
        let held = self.temporary();
        // An empty span keeps this store out of traces.
        out.push(Stmt::assign(Expr::var(Span::default(), held), value));
        held
    }

    pub(super) fn import(&mut self, specifier: &str) -> u32 {
        self.imports.push(specifier.into());
        self.imports.len() as u32 - 1
    }

    fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// Opens a statement that `break` leaves: a switch, or with a `name` any statement.
    pub(super) fn open_breakable(&mut self, name: Option<Sym>) {
        let end = self.label();
        self.targets.push(Target {
            name,
            end,
            next: None,
            breakable: name.is_none(),
        });
    }

    pub(super) fn close_breakable(&mut self, body: Block) -> Stmt {
        let end = self.targets.pop().map_or(Label(0), |target| target.end);
        Stmt::Block(end, body)
    }

    pub(super) fn open_loop(&mut self) -> Target {
        let (end, next) = (self.label(), Some(self.label()));
        let target = Target {
            name: None,
            end,
            next,
            breakable: true,
        };
        self.targets.push(target);
        target
    }

    /// Closes a loop in which each round runs `before`, `body` and `after`. `continue` goes to `after`.
    pub(super) fn close_loop(&mut self, mut before: Block, body: Block, after: Block) -> Stmt {
        let next = self
            .targets
            .last()
            .and_then(|target| target.next)
            .unwrap_or(Label(0));
        before.push(Stmt::Block(next, body));
        before.extend(after);
        self.close_breakable(vec![Stmt::Loop(before)])
    }

    pub(super) fn break_to(&self, name: Option<Sym>) -> Option<Stmt> {
        let wanted = |target: &&Target| {
            if name.is_some() {
                target.name == name
            } else {
                target.breakable
            }
        };
        self.targets
            .iter()
            .rev()
            .find(wanted)
            .map(|target| Stmt::Exit(target.end))
    }

    pub(super) fn continue_to(&self, name: Option<Sym>) -> Option<Stmt> {
        let next = match name {
            None => self.targets.iter().rev().find_map(|target| target.next),
            Some(_) => self
                .targets
                .iter()
                .skip_while(|t| t.name != name)
                .find_map(|t| t.next),
        };
        next.map(Stmt::Exit)
    }
}

impl Target {
    /// Leaves the loop unless `test` holds.
    pub(super) fn exit_unless(self, test: Expr) -> Stmt {
        Stmt::when(test.negated(), vec![Stmt::Exit(self.end)])
    }
}
