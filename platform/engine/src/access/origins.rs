//! Where a name's value is written down.
//!
//! The solver knows what a value may be, but not which router it is. Routes are laid out by code that
//! assigns each name once, so following names back is enough.

use std::cell::{OnceCell, RefCell};

use rustc_hash::FxHashMap;

use super::code::{At, function_of, last_word, statements};
use super::index::Index;
use crate::files::Language;
use crate::ir::{Binding, ExprKind, FunctionKind, Op, Stmt, Sym};
use crate::link::{File, FuncId, PackageId, Program, Target};
use crate::models::Parts;
use crate::solve::Solved;

/// How many names are followed from one expression. Past that, its origin is not known.
const STEPS: u32 = 48;

/// A call with more possible targets is not followed.
const TARGETS: usize = 3;

#[derive(Clone, Copy)]
pub(super) enum Origin<'p> {
    Expr(At<'p>),
    /// A function's parameter, by position.
    Param(FuncId, usize),
    Package(PackageId),
    /// A namespace of the project's.
    Space,
    /// Something outside the project, or not understood.
    Outside,
}

pub(super) struct Origins<'p> {
    pub(super) program: &'p Program<'p>,
    pub(super) solved: &'p Solved<'p>,
    indices: Vec<OnceCell<Index<'p>>>,
    named: OnceCell<FxHashMap<&'p str, Vec<FuncId>>>,
    callers: OnceCell<FxHashMap<FuncId, Vec<FuncId>>>,
    pub(super) ancestors: RefCell<FxHashMap<FuncId, Vec<FuncId>>>,
}

impl<'p> Origins<'p> {
    pub(super) fn new(program: &'p Program<'p>, solved: &'p Solved<'p>) -> Self {
        Self {
            program,
            solved,
            indices: program.files.iter().map(|_| OnceCell::new()).collect(),
            named: OnceCell::new(),
            callers: OnceCell::new(),
            ancestors: RefCell::default(),
        }
    }

    /// Visits the outermost expressions of a function.
    pub(super) fn body(&self, function: FuncId, visit: &mut dyn FnMut(At<'p>)) {
        let file = self.program.file_of(function);
        statements(&self.program.function(function).body, &mut |expr| {
            visit(At {
                file,
                function,
                expr,
            })
        });
    }

    /// What the frameworks' vocabulary says of a name.
    pub(super) fn parts(&self, at: At<'p>) -> Parts {
        let (words, name) = (&self.program.models.vocabulary, at.name());
        let qualified = at
            .receiver()
            .map(|it| Sym::of(&format!("{}.{name}", it.name())));
        qualified
            .into_iter()
            .chain([Sym::of(name)])
            .map(|it| words.of(at.language(), it))
            .collect()
    }

    /// Whether a function is named as the vocabulary names this part.
    pub(super) fn plays(&self, id: FuncId, part: Parts) -> bool {
        let language = self.program.file_of(id).module.language;
        let words = &self.program.models.vocabulary;
        words.of(language, Sym::of(self.name(id))).contains(part)
    }

    /// A function's own name, without its receiver's.
    pub(super) fn name(&self, id: FuncId) -> &'p str {
        last_word(&self.program.function(id).name)
    }

    pub(super) fn is_class(&self, id: FuncId) -> bool {
        self.program.function(id).kind == FunctionKind::Class
    }

    fn index(&self, file: &'p File<'p>) -> &Index<'p> {
        self.indices[file.index as usize].get_or_init(|| {
            let mut index = Index::default();
            for function in (0..file.module.functions.len()).map(|it| file.function_id(it as u32)) {
                self.body(function, &mut |at| {
                    at.each(&mut |at| index.add(self.program, at))
                });
            }
            index
        })
    }

    /// Its decorators, annotations or attributes, as they are written.
    pub(super) fn decorators(&self, id: FuncId) -> &[At<'p>] {
        self.index(self.program.file_of(id))
            .decorators
            .get(&id)
            .map_or(&[], |it| it)
    }

    pub(super) fn bases(&self, class: FuncId) -> &[At<'p>] {
        self.index(self.program.file_of(class))
            .bases
            .get(&class)
            .map_or(&[], |it| it)
    }

    /// What is stored on a class, other than its methods.
    pub(super) fn fields(&self, class: FuncId) -> Vec<(Sym, At<'p>)> {
        let all = self.index(self.program.file_of(class)).fields.iter();
        let all = all.flat_map(|(&name, stores)| stores.iter().map(move |it| (name, it)));
        let own = all.filter(|(_, [object, _])| {
            object.function == object.file.top_level && self.defined(*object) == Some(class)
        });
        let mut fields =
            Vec::from_iter(own.filter_map(|(name, [_, value])| Some((name, self.expr(*value)?))));
        fields.retain(|it| function_of(it.1).is_none());
        fields.sort_by_key(|it| (it.1.site(), it.0));
        fields
    }

    /// The functions and classes of this name, outside tests.
    pub(super) fn named(&self, name: &str) -> &[FuncId] {
        let all = self.named.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for id in self
                .program
                .functions()
                .filter(|&it| !self.program.file_of(it).is_test)
            {
                all.entry(self.name(id)).or_default().push(id);
            }
            all.remove("");
            all
        });
        all.get(name).map_or(&[], |it| it)
    }

    /// The functions outside tests that call one or hand it on.
    pub(super) fn callers(&self, id: FuncId) -> &[FuncId] {
        let all = self.callers.get_or_init(|| {
            let mut all = FxHashMap::<_, Vec<_>>::default();
            for caller in self
                .program
                .functions()
                .filter(|&it| !self.program.file_of(it).is_test)
            {
                self.solved
                    .callees(caller)
                    .for_each(|it| all.entry(it).or_default().push(caller));
            }
            all
        });
        all.get(&id).map_or(&[], |it| it)
    }

    /// The function or class that an expression is, by names alone.
    pub(super) fn defined(&self, at: At<'p>) -> Option<FuncId> {
        function_of(self.expr(at)?)
    }

    /// The project's functions and classes that a name may stand for.
    pub(super) fn functions(&self, at: At<'p>) -> Vec<FuncId> {
        if let Some(id) = self.defined(at) {
            return vec![id];
        }
        let name = at.name();
        // `[Notes::class, "show"]` and `"Notes@show"`
        let pair = match (at.string(), &Vec::from_iter(at.positional())[..]) {
            (Some(text), _) => text.split_once('@').and_then(|(class, method)| {
                Some((
                    self.nearest(at, self.named(last_word(class)).iter().copied())?,
                    method,
                ))
            }),
            (_, &[class, method]) if at.call().is_none() => {
                self.class(class, None).zip(method.string())
            }
            _ => None,
        };
        if let Some((class, method)) = pair {
            return Vec::from_iter(self.method(class, method));
        }
        let is_own = at.receiver().is_some_and(|it| {
            matches!(it.text(), "" | "self" | "this" | "$this") || it.expr.span == at.expr.span
        });
        let around = std::iter::successors(Some(at.function), |&it| self.program.parent(it));
        let class = around
            .filter(|_| is_own && at.call().is_none())
            .find_map(|it| self.program.owner(it));
        if let Some(method) = class
            .and_then(|it| self.method(it, name))
            .filter(|_| at.language() != Language::Java)
        {
            return vec![method];
        }
        let is_named =
            |id: &FuncId| !name.is_empty() && at.call().is_none() && self.name(*id) == name;
        let mut known = Vec::from_iter(self.solved.callees(at.function).filter(is_named));
        known.sort_by_key(|&it| self.program.site_of(it));
        known.dedup();
        match known.len() {
            1..=TARGETS => known,
            0 if at.call().is_none() => Vec::from_iter(self.class(at, None)),
            _ => Vec::new(),
        }
    }

    /// What a call calls, or the scripts that it includes.
    pub(super) fn callees(&self, at: At<'p>) -> Vec<FuncId> {
        if at.language() == Language::Php
            && ["require", "include"]
                .iter()
                .any(|it| at.text().starts_with(it))
        {
            let is_named = |&id: &FuncId| {
                let file = self.program.file_of(id);
                id == file.top_level && at.text().contains(file.path.file_name())
            };
            return self
                .solved
                .callees(at.function)
                .filter(is_named)
                .take(TARGETS)
                .collect();
        }
        at.call()
            .map_or(Vec::new(), |call| self.functions(at.to(&call.callee)))
    }

    /// What callers give for a parameter.
    pub(super) fn arguments(&self, function: FuncId, position: usize) -> Vec<At<'p>> {
        let (mut given, name) = (Vec::new(), self.name(function));
        for &caller in self.callers(function) {
            let is_call = |at: At<'p>| {
                at.call().is_some_and(|it| {
                    at.name() == name || self.defined(at.to(&it.callee)) == Some(function)
                })
            };
            self.body(caller, &mut |at| {
                at.each(&mut |at| {
                    given.extend(at.positional().nth(position).filter(|_| is_call(at)))
                });
            });
        }
        given
    }

    /// The text that an expression builds, without the parts that are not known.
    pub(super) fn text(&self, at: At<'p>) -> Option<String> {
        self.text_within(at, &mut { STEPS })
    }

    fn text_within(&self, at: At<'p>, steps: &mut u32) -> Option<String> {
        *steps = steps.checked_sub(1)?;
        let at = match &at.expr.kind {
            ExprKind::Op(Op::Add, _) => at,
            _ => self.expr(at)?,
        };
        match (&at.expr.kind, at.string()) {
            (_, Some(text)) => Some(text.to_owned()),
            (ExprKind::Concat(parts) | ExprKind::Op(Op::Add, parts), _) => {
                let known = parts
                    .iter()
                    .filter_map(|it| self.text_within(at.to(it), steps));
                known.reduce(|all, it| all + &it)
            }
            (ExprKind::Aggregate(..), _) => self.text_within(at.positional().next()?, steps),
            _ => None,
        }
    }

    pub(super) fn expr(&self, at: At<'p>) -> Option<At<'p>> {
        match self.of(at) {
            Origin::Expr(at) => Some(at),
            _ => None,
        }
    }

    pub(super) fn of(&self, at: At<'p>) -> Origin<'p> {
        self.follow(at, &mut { STEPS })
    }

    /// The field that an expression reads, itself or through a variable.
    pub(super) fn field_read(&self, at: At<'p>) -> Option<Sym> {
        let held = |at: &At<'p>| match &at.expr.kind {
            ExprKind::Var(var) => self
                .index(at.file)
                .variables
                .get(&at.file.module.bindings[var.0 as usize])?
                .last()
                .copied(),
            ExprKind::Cast(value, _) | ExprKind::Then(_, value) => Some(at.to(value)),
            _ => None,
        };
        let mut chain = std::iter::successors(Some(at), held).take(STEPS as usize);
        chain.find_map(|it| match it.expr.kind {
            ExprKind::Field(_, name) => Some(name),
            _ => None,
        })
    }

    /// What a module has under a name.
    pub(super) fn export(&self, file: &'p File<'p>, name: &str) -> Origin<'p> {
        let steps = &mut { STEPS };
        match file.module.language {
            Language::JavaScript => self.member(self.exports(file, steps), Sym::of(name), steps),
            _ => self.global(file, Sym::of(name), steps),
        }
    }

    fn follow(&self, at: At<'p>, steps: &mut u32) -> Origin<'p> {
        let Some(left) = steps.checked_sub(1) else {
            return Origin::Outside;
        };
        *steps = left;
        match &at.expr.kind {
            ExprKind::Var(var) => self.variable(at, at.file.module.bindings[var.0 as usize], steps),
            ExprKind::Field(base, name) => match self.follow(at.to(base), steps) {
                Origin::Space => self.shared(at, *name, steps),
                // A field of the receiver, or of some other object that this file fills in.
                Origin::Param(..) | Origin::Outside => {
                    let stores = self.index(at.file).fields.get(name).into_iter().flatten();
                    let mut stores = stores.filter(|it| it[0].name() == at.to(base).name());
                    stores
                        .next_back()
                        .map_or(Origin::Outside, |it| self.follow(it[1], steps))
                }
                object => self.member(object, *name, steps),
            },
            ExprKind::Cast(value, _) | ExprKind::Then(_, value) | ExprKind::Assign(_, value) => {
                self.follow(at.to(value), steps)
            }
            ExprKind::Op(Op::DefaultExport, module) if module.len() == 1 => {
                let module = self.follow(at.to(&module[0]), steps);
                match self.member(module, Sym::DEFAULT, steps) {
                    Origin::Outside => module,
                    default => default,
                }
            }
            ExprKind::Op(Op::Add | Op::Union | Op::Address | Op::Nth | Op::FirstKnown, all)
                if !all.is_empty() =>
            {
                self.follow(at.to(&all[0]), steps)
            }
            ExprKind::Import(import) => match at.file.imports[*import as usize] {
                Target::Exports(file) => self.exports(&self.program.files[file as usize], steps),
                Target::Package(package) => Origin::Package(package),
                Target::Space(_) => Origin::Space,
                Target::Library(_) | Target::Unknown => Origin::Outside,
            },
            _ => Origin::Expr(at),
        }
    }

    fn variable(&self, at: At<'p>, binding: Binding, steps: &mut u32) -> Origin<'p> {
        let values = self
            .index(at.file)
            .variables
            .get(&binding)
            .map_or(&[][..], |it| it);
        // `list = list + more` does not say what `list` was.
        let is_other = |it: &&At<'p>| match it.expr.kind {
            ExprKind::Var(_) | ExprKind::Then(..) | ExprKind::Closure(_) | ExprKind::Class(..) => {
                it.key() != at.key()
            }
            _ => {
                !it.expr.span.contains(at.expr.span)
                    || (it.expr.span == at.expr.span && it.key() != at.key())
            }
        };
        let mut others = values.iter().filter(is_other);
        let before = others
            .clone()
            .rfind(|it| it.function != at.function || it.expr.span.start <= at.expr.span.start);
        let param = match binding {
            Binding::Local { function, index } => {
                let params = &at.file.module.functions[function as usize].params;
                params
                    .iter()
                    .position(|it| it.local == index)
                    .map(|it| Origin::Param(at.file.function_id(function), it))
            }
            Binding::Global(_) => None,
        };
        match (param, before.or(others.next()), binding) {
            (Some(param), ..) => param,
            (_, Some(&value), _) => self.follow(value, steps),
            (.., Binding::Global(name)) => self.shared(at, name, steps),
            _ => Origin::Outside,
        }
    }

    /// A name that another file of the project gives to its namespace.
    fn shared(&self, at: At<'p>, name: Sym, steps: &mut u32) -> Origin<'p> {
        let spaces = at
            .file
            .in_scope
            .iter()
            .chain(&at.file.imports)
            .filter_map(|it| match it {
                Target::Space(space) => self
                    .program
                    .namespaces
                    .get(*space)
                    .members
                    .get(&name)?
                    .first(),
                _ => None,
            });
        let mut files = spaces.map(|&it| &self.program.files[it as usize]);
        let file = files.next().unwrap_or(at.file);
        self.global(file, name, steps)
    }

    fn global(&self, file: &'p File<'p>, name: Sym, steps: &mut u32) -> Origin<'p> {
        let value = file.module.globals.get(&name).and_then(|&index| {
            self.index(file)
                .variables
                .get(&Binding::Local { function: 0, index })?
                .last()
        });
        match value {
            Some(&value) => self.follow(value, steps),
            None => self.starred(file, name, steps),
        }
    }

    /// A name that a Python module has from `import *`.
    fn starred(&self, file: &'p File<'p>, name: Sym, steps: &mut u32) -> Origin<'p> {
        *steps = steps.saturating_sub(4);
        let mut found = file.in_scope.iter().map(|it| match it {
            Target::Package(package) if *steps > 0 => {
                self.member(Origin::Package(*package), name, steps)
            }
            _ => Origin::Outside,
        });
        found
            .find(|it| !matches!(it, Origin::Outside))
            .unwrap_or(Origin::Outside)
    }

    fn exports(&self, file: &'p File<'p>, steps: &mut u32) -> Origin<'p> {
        match file.module.functions[0].body.last() {
            Some(Stmt::Return(expr)) => self.follow(
                At {
                    file,
                    function: file.top_level,
                    expr,
                },
                steps,
            ),
            _ => Origin::Outside,
        }
    }

    fn member(&self, object: Origin<'p>, name: Sym, steps: &mut u32) -> Origin<'p> {
        let object = match object {
            Origin::Package(package) => {
                let packages = &self.program.packages;
                let child = packages.child(package, name).map(Origin::Package);
                let file = packages
                    .file(package)
                    .map(|it| &self.program.files[it as usize]);
                // `from . import views` in a package names the module, however often it is followed.
                return match file.map(|it| self.global(it, name, &mut (*steps / 2))) {
                    None | Some(Origin::Outside) => child.unwrap_or(Origin::Outside),
                    Some(own) => own,
                };
            }
            Origin::Expr(object) => object,
            _ => return Origin::Outside,
        };
        let stored = |name| {
            let is_same = |it: At<'p>| {
                it.key() == object.key()
                    || function_of(it).is_some_and(|it| Some(it) == function_of(object))
            };
            let stores = self
                .index(object.file)
                .fields
                .get(&name)
                .into_iter()
                .flatten();
            let mut own = stores.filter(|it| matches!(self.follow(it[0], &mut (*steps / 4)), Origin::Expr(it) if is_same(it)));
            own.next_back()
                .map(|it| it[1])
                .or(object.entry(name).filter(|_| object.call().is_none()))
        };
        match (stored(name), stored(Sym::BASES)) {
            (Some(value), _) => self.follow(value, steps),
            (_, Some(bases)) => {
                let mut found = Origin::Outside;
                super::code::parts(bases.expr, &mut |base| {
                    let steps = &mut (*steps / 2);
                    if matches!(found, Origin::Outside) {
                        found = self.member(self.follow(bases.to(base), steps), name, steps);
                    }
                });
                found
            }
            _ => Origin::Outside,
        }
    }
}
