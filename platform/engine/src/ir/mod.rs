//! The one form that every language is lowered to, and that every analysis reads.
//!
//! Control flow is structured: branches, loops and blocks that [`Stmt::Exit`] leaves. A place is
//! an expression made of a variable, fields and keys. Nothing here borrows a syntax tree or
//! depends on another file, so a [`Module`] can be cached by its file's content.

mod dump;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::files::Language;

pub(crate) use crate::sym::Sym;

/// One source file.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Module {
    pub(crate) language: Language,
    /// The first is the file's top level.
    pub(crate) functions: Vec<Function>,
    /// What each [`Var`] means.
    pub(crate) bindings: Vec<Binding>,
    /// Module specifiers as written, indexed by [`ExprKind::Import`].
    pub(crate) imports: Vec<Box<str>>,
    /// The imports whose every name is in scope.
    pub(crate) wildcard_imports: Vec<u32>,
    /// The dotted names that Python and Java import, where [`Self::imports`] has only their start:
    /// `a.b` for `import a.b` and for `from a import b`.
    pub(crate) imported_names: Vec<Box<str>>,
    /// The locals of the top level, by name.
    pub(crate) globals: FxHashMap<Sym, u32>,
    /// The names that it adds to its namespace, in languages that have them.
    pub(crate) exports: Vec<Sym>,
    /// With dots between its parts.
    pub(crate) namespace: Box<str>,
    /// Whether its top level takes a context, as its receiver, in which free names are found.
    pub(crate) is_template: bool,
    /// In order, with Python's docstrings.
    pub(crate) comments: Vec<Span>,
    /// Comments that say `goosy:ignore` and give a reason.
    pub(crate) ignores: Vec<Span>,
    /// Where the parser first had to recover.
    pub(crate) syntax_error: Option<Span>,
    /// Where that first cost a function or class its head.
    pub(crate) lost_definition: Option<Span>,
}

/// A range of bytes in a file.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    pub(crate) fn text(self, source: &str) -> &str {
        source
            .get(self.start as usize..self.end as usize)
            .unwrap_or_default()
    }

    pub(crate) fn len(self) -> u32 {
        self.end.saturating_sub(self.start)
    }

    /// As offsets from the start of a function, which edits outside the function leave alone.
    pub(crate) fn relative_to(self, function: Self) -> Self {
        self.shifted(function.start.wrapping_neg())
    }

    /// Undoes [`Self::relative_to`].
    pub(crate) fn within(self, function: Self) -> Self {
        self.shifted(function.start)
    }

    /// A span that stands for no text stays so.
    fn shifted(self, by: u32) -> Self {
        match self == Self::default() {
            true => self,
            false => Self {
                start: self.start.wrapping_add(by),
                end: self.end.wrapping_add(by),
            },
        }
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }
}

/// A mention of a variable; an index into [`Module::bindings`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Var(pub(crate) u32);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Binding {
    /// A local of this function or of one around it.
    Local { function: u32, index: u32 },
    /// Declared nowhere in the file.
    Global(Sym),
}

/// A function, a class, or a file's top level.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Function {
    /// Empty where it has none.
    pub(crate) name: Box<str>,
    pub(crate) span: Span,
    /// Where its decorators start, if they stand before its span.
    pub(crate) lead: u32,
    pub(crate) kind: FunctionKind,
    pub(crate) parent: Option<u32>,
    /// The class that it is a member of.
    pub(crate) owner: Option<u32>,
    /// The local that holds the receiver.
    pub(crate) this: Option<u32>,
    pub(crate) params: Vec<Param>,
    /// The locals of the parameters that are passed by reference, where that is not the rule.
    pub(crate) references: Vec<u32>,
    /// For each local, whether code outside the function can see it.
    pub(crate) captured: Vec<bool>,
    pub(crate) body: Block,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum FunctionKind {
    #[default]
    Plain,
    TopLevel,
    /// Has no body: its members are stored on it by the code around it.
    Class,
    Method,
    /// A method whose receiver is the class.
    ClassMethod,
    /// A method that runs when its name is read.
    Getter,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Param {
    pub(crate) name: Box<str>,
    pub(crate) span: Span,
    pub(crate) local: u32,
    pub(crate) kind: ParamKind,
    pub(crate) default: Option<Expr>,
    /// The declared type, and any decorators or annotations.
    pub(crate) annotations: Vec<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum ParamKind {
    Plain,
    KeywordOnly,
    /// The remaining positional arguments, as a list.
    Rest,
    /// The remaining named arguments, as a map.
    KeywordRest,
    /// Every positional argument, as a list.
    All,
}

pub(crate) type Block = Vec<Stmt>;

/// Names a [`Stmt::Block`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Label(pub(crate) u32);

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Stmt {
    Eval(Expr),
    /// Runs the first arm whose test holds, else the one without a test.
    Branch {
        arms: Vec<Arm>,
        falls_through: bool,
    },
    /// Repeats until something exits.
    Loop(Block),
    Block(Label, Block),
    /// Goes on after the block with this label.
    Exit(Label),
    Return(Expr),
    Throw(Expr),
    Try(Box<Try>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Arm {
    pub(crate) test: Option<Expr>,
    pub(crate) body: Block,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Try {
    pub(crate) body: Block,
    /// Runs after a body that did not throw, outside the handler's reach.
    pub(crate) success: Block,
    /// The variable that receives what was thrown, and the code that handles it.
    pub(crate) handler: Option<(Var, Block)>,
    pub(crate) finally: Block,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Expr {
    pub(crate) span: Span,
    pub(crate) kind: ExprKind,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum ExprKind {
    Const(Const),
    Var(Var),
    Field(Box<Expr>, Sym),
    Index(Box<Expr>, Box<Expr>),
    /// Stores the second in the first, which is a place.
    Assign(Box<Expr>, Box<Expr>),
    /// Applied from the left where there are more than two operands.
    Op(Op, Vec<Expr>),
    /// Builds a string.
    Concat(Vec<Expr>),
    Aggregate(Shape, Vec<Item>),
    Call(Box<Call>),
    /// Makes a function, by its index in the module.
    Closure(u32),
    /// Makes a class with these bases.
    Class(u32, Vec<Expr>),
    /// Any one element of a collection.
    Iter(Box<Expr>),
    /// A value, and the type that it is declared to have.
    Cast(Box<Expr>, Box<Expr>),
    Import(u32),
    /// The bases of the enclosing class, seen from this receiver.
    Super(Var),
    /// A condition, and the values if it holds and if not.
    Select(Box<[Expr; 3]>),
    /// Runs statements, then gives a value.
    Then(Block, Box<Expr>),
    Yield(Box<Expr>),
    /// Something not understood, which passes on the taint of its parts.
    Unknown(Vec<Expr>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Const {
    Null,
    Bool(bool),
    Int(i64),
    /// Any number.
    Number,
    Str(Arc<str>),
    /// A pattern, and whether it replaces every match.
    Regex(Arc<str>, bool),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Op {
    /// Addition, or the joining of strings or lists.
    Add,
    Sub,
    Mul,
    /// Division, or the joining of paths.
    Div,
    /// The remainder, or `printf`-style formatting.
    Mod,
    /// Bitwise or, or the union of collections or types.
    Union,
    /// `&` that may be of sets, and otherwise gives any of its operands.
    Common,
    /// Bitwise and, which is true only if all its operands are.
    Both,
    /// Any other operator that gives a number.
    Numeric,
    Eq,
    Less,
    Greater,
    /// Whether the first is an element of the second.
    In,
    /// Any other operator that gives a boolean.
    Test,
    Not,
    And,
    Or,
    /// The first operand that is not null.
    Coalesce,
    TypeOf,
    /// Any one key of an object.
    Key,
    /// Part of a list or string.
    Slice,
    /// An element that a filter may pass over.
    Picked,
    /// A module's default export, or the module where it has none.
    DefaultExport,
    /// Removes what is at a place.
    Delete,
    /// Addition or the union of collections, where strings are never joined.
    Sum,
    /// One of a call's several results, by position.
    Nth,
    /// Like `Nth`, for a result that says whether the call succeeded.
    Status,
    Address,
    Pointee,
    /// The object that holds a PHP script's variables.
    Globals,
    /// The first operand that names something.
    FirstKnown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Shape {
    List,
    Map,
    /// A call's several results.
    Tuple,
    /// A list that stands for its elements joined, as a string builder does.
    Buffer,
    /// A map of types, which describes other maps.
    Schema,
    /// A channel.
    Queue,
}

/// An argument of a call, or an entry of an aggregate.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Item {
    Positional(Expr),
    Named(Sym, Expr),
    Keyed(Expr, Expr),
    /// The elements of a list.
    Spread(Expr),
    /// The entries of a map.
    SpreadNamed(Expr),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Call {
    /// A field as callee makes a method call.
    pub(crate) callee: Expr,
    pub(crate) args: Vec<Item>,
    /// Whether the call says `new`.
    pub(crate) constructs: bool,
    /// What is called instead where the receiver is implied and has no such method.
    pub(crate) fallback: Option<Var>,
}

impl Function {
    pub(crate) fn has_branch(&self) -> bool {
        let is_choice = |it: &Expr| matches!(it.kind, ExprKind::Select(_) | ExprKind::Then(..));
        self.body.iter().any(|stmt| match stmt {
            Stmt::Eval(expr) | Stmt::Return(expr) | Stmt::Throw(expr) => {
                is_choice(expr)
                    || matches!(&expr.kind, ExprKind::Assign(_, value) if is_choice(value))
            }
            _ => true,
        })
    }

    /// Whether it is a method that only stands in for its overrides. `text` is its file's.
    pub(crate) fn is_abstract(&self, text: &str) -> bool {
        let is_setup = |stmt: &&Stmt| matches!(stmt, Stmt::Eval(expr) if expr.span.end == 0);
        let mut written = self.body.iter().filter(|stmt| !is_setup(stmt));
        self.kind == FunctionKind::Method
            && match (written.next(), written.next()) {
                (None, _) => true,
                (Some(Stmt::Eval(only)), None) => matches!(only.kind, ExprKind::Unknown(_)),
                (Some(Stmt::Throw(thrown)), None) => {
                    thrown.span.text(text).to_lowercase().contains("implement")
                }
                _ => false,
            }
    }
}

impl Item {
    pub(crate) fn value(&self) -> &Expr {
        let (Self::Positional(value)
        | Self::Named(_, value)
        | Self::Keyed(_, value)
        | Self::Spread(value)
        | Self::SpreadNamed(value)) = self;
        value
    }
}

impl Expr {
    pub(crate) fn new(span: Span, kind: ExprKind) -> Self {
        Self { span, kind }
    }

    pub(crate) fn constant(span: Span, value: Const) -> Self {
        Self::new(span, ExprKind::Const(value))
    }

    pub(crate) fn string(span: Span, text: &str) -> Self {
        Self::constant(span, Const::Str(text.into()))
    }

    pub(crate) fn var(span: Span, var: Var) -> Self {
        Self::new(span, ExprKind::Var(var))
    }

    /// A value about which nothing is known.
    pub(crate) fn opaque(span: Span) -> Self {
        Self::new(span, ExprKind::Unknown(Vec::new()))
    }

    pub(crate) fn op(span: Span, op: Op, operands: impl Into<Vec<Self>>) -> Self {
        Self::new(span, ExprKind::Op(op, operands.into()))
    }

    pub(crate) fn select(span: Span, test: Self, yes: Self, no: Self) -> Self {
        Self::new(span, ExprKind::Select(Box::new([test, yes, no])))
    }

    pub(crate) fn then(span: Span, before: Block, value: Self) -> Self {
        Self::new(span, ExprKind::Then(before, Box::new(value)))
    }

    pub(crate) fn negated(self) -> Self {
        Self::op(self.span, Op::Not, [self])
    }

    pub(crate) fn element(self) -> Self {
        Self::new(self.span, ExprKind::Iter(Box::new(self)))
    }

    pub(crate) fn field(self, span: Span, name: Sym) -> Self {
        Self::new(span, ExprKind::Field(Box::new(self), name))
    }

    /// Follows fields. So that a hostile name cannot nest without end, a long path gives an unknown
    /// part of what its start leads to.
    pub(crate) fn path<'n>(self, span: Span, names: impl IntoIterator<Item = &'n str>) -> Self {
        const MAX_FIELDS: usize = 32;
        let mut names = names.into_iter();
        let start = (names.by_ref().take(MAX_FIELDS))
            .fold(self, |base, name| base.field(span, Sym::of(name.trim())));
        match names.next() {
            Some(_) => Self::new(span, ExprKind::Unknown(vec![start])),
            None => start,
        }
    }

    /// Whether it is a variable or a field, so that evaluating it again has no effect.
    pub(crate) fn is_plain_place(&self) -> bool {
        match &self.kind {
            ExprKind::Var(_) | ExprKind::Op(Op::Globals, _) => true,
            ExprKind::Field(base, _) => base.is_plain_place(),
            _ => false,
        }
    }

    pub(crate) fn index(self, span: Span, key: Self) -> Self {
        Self::new(span, ExprKind::Index(Box::new(self), Box::new(key)))
    }

    pub(crate) fn cast(self, declared: Self) -> Self {
        Self::new(
            self.span,
            ExprKind::Cast(Box::new(self), Box::new(declared)),
        )
    }

    pub(crate) fn call(self, span: Span, args: Vec<Item>) -> Self {
        Self::new(
            span,
            ExprKind::Call(Box::new(Call {
                callee: self,
                args,
                constructs: false,
                fallback: None,
            })),
        )
    }

    /// Stores `value` in this place.
    pub(crate) fn assign(self, value: Self) -> Self {
        Self::new(self.span, ExprKind::Assign(Box::new(self), Box::new(value)))
    }
}

impl Stmt {
    pub(crate) fn assign(place: Expr, value: Expr) -> Self {
        Self::Eval(place.assign(value))
    }

    pub(crate) fn when(test: Expr, body: Block) -> Self {
        Self::Branch {
            arms: vec![Arm {
                test: Some(test),
                body,
            }],
            falls_through: false,
        }
    }
}
