//! The calls by which a program lays out its routes, gathered in one pass over it.

use rayon::prelude::*;

use super::code::{At, parts, statements};
use crate::files::Language;
use crate::ir::{ExprKind, Item, Sym};
use crate::link::{File, FuncId, Program};
use crate::models::{Parts, Vocabulary};

/// A call, or a setting, whose name is in the vocabulary.
#[derive(Clone)]
pub(super) struct Step<'p> {
    pub(super) at: At<'p>,
    pub(super) parts: Parts,
    /// The nearest call around it that groups or mounts routes, through any function between.
    pub(super) outer: Option<usize>,
    /// The outermost call among whose arguments it is.
    pub(super) parent: Option<At<'p>>,
    /// The calls that are made on its result, in order.
    pub(super) chain: Vec<At<'p>>,
    /// What is assigned in the statement that it is in.
    pub(super) holder: Option<At<'p>>,
    /// Whether it is the value of a setting, and no call.
    pub(super) is_setting: bool,
}

#[derive(Default)]
pub(super) struct Setup<'p> {
    pub(super) steps: Vec<Step<'p>>,
    /// The classes that have bases.
    pub(super) heirs: Vec<(FuncId, At<'p>)>,
    /// The entries of maps whose values are variables, each with its map. Routers are listed so.
    pub(super) listed: Vec<(Sym, At<'p>)>,
    /// The full names of remote procedures, as `/shop.Orders/Get`.
    pub(super) procedures: Vec<&'p str>,
}

/// Where an expression stands.
#[derive(Clone, Copy, Default)]
struct Around<'p> {
    outer: Option<usize>,
    parent: Option<At<'p>>,
    holder: Option<At<'p>>,
}

struct Gatherer<'p> {
    vocabulary: &'p Vocabulary,
    setup: Setup<'p>,
}

impl<'p> Setup<'p> {
    const WANTED: Parts = Parts::ROUTE
        .union(Parts::BASE)
        .union(Parts::GROUP)
        .union(Parts::MOUNT)
        .union(Parts::MIDDLEWARE)
        .union(Parts::GLOBAL)
        .union(Parts::INTERCEPTOR)
        .union(Parts::FILTER)
        .union(Parts::SKIP)
        .union(Parts::MATCHER)
        .union(Parts::RESOURCES);

    pub(super) fn of(program: &'p Program<'p>, languages: &[Language]) -> Self {
        let gather = |file: &'p File<'p>| {
            let mut gatherer = Gatherer {
                vocabulary: &program.models.vocabulary,
                setup: Self::default(),
            };
            gatherer.function(file, 0, Around::default());
            gatherer.setup
        };
        let files = program
            .files
            .par_iter()
            .filter(|it| !it.is_test && languages.contains(&it.module.language));
        let mut all = Self::default();
        for own in files.map(gather).collect::<Vec<_>>() {
            let start = all.steps.len();
            all.steps.extend(own.steps.into_iter().map(|it| Step {
                outer: it.outer.map(|it| it + start),
                ..it
            }));
            all.heirs.extend(own.heirs);
            all.listed.extend(own.listed);
            all.procedures.extend(own.procedures);
        }
        all
    }

    pub(super) fn those(&self, parts: Parts) -> impl Iterator<Item = (usize, &Step<'p>)> {
        self.steps
            .iter()
            .enumerate()
            .filter(move |it| it.1.parts.intersects(parts))
    }
}

impl<'p> Gatherer<'p> {
    fn function(&mut self, file: &'p File<'p>, index: u32, around: Around<'p>) {
        let (function, around) = (
            file.function_id(index),
            Around {
                outer: around.outer,
                ..Around::default()
            },
        );
        statements(&file.module.functions[index as usize].body, &mut |expr| {
            self.expr(
                At {
                    file,
                    function,
                    expr,
                },
                around,
                &[],
            )
        });
    }

    fn setting(&mut self, name: Sym, value: At<'p>) {
        let parts = self.vocabulary.of(value.language(), name)
            & (Parts::GLOBAL | Parts::INTERCEPTOR | Parts::DEFAULTS);
        if !parts.is_empty() {
            self.setup.steps.push(Step {
                at: value,
                parts,
                outer: None,
                parent: None,
                chain: Vec::new(),
                holder: None,
                is_setting: true,
            });
        }
    }

    fn expr(&mut self, at: At<'p>, mut around: Around<'p>, chain: &[At<'p>]) {
        for item in at.items() {
            match item {
                Item::Named(name, value) => {
                    self.setting(*name, at.to(value));
                    if at.call().is_none() && matches!(value.kind, ExprKind::Var(_)) {
                        self.setup.listed.push((*name, at));
                    }
                }
                Item::Keyed(key, value) if let Some(key) = at.to(key).string() => {
                    self.setting(Sym::of(key), at.to(value));
                }
                _ => {}
            }
        }
        match &at.expr.kind {
            ExprKind::Closure(index) => return self.function(at.file, *index, around),
            ExprKind::Class(index, bases) => self.setup.heirs.extend(
                bases
                    .iter()
                    .map(|it| (at.file.function_id(*index), at.to(it))),
            ),
            ExprKind::Const(_) if let Some(text) = at.string().filter(|it| is_procedure(it)) => {
                self.setup.procedures.push(text)
            }
            ExprKind::Assign(place, value) if matches!(place.kind, ExprKind::Var(_)) => {
                around.holder = Some(at.to(value));
                if at.function == at.file.top_level {
                    self.setting(Sym::of(at.to(place).name()), at.to(value));
                }
            }
            ExprKind::Call(call) => {
                let name = match call.callee.kind {
                    ExprKind::Field(_, name) => Some(name),
                    ExprKind::Var(_) => Some(Sym::of(at.name())),
                    _ => None,
                };
                let known = name.map_or(Parts::empty(), |it| self.vocabulary.of(at.language(), it))
                    & Setup::WANTED;
                let mut inner = Around {
                    parent: around.parent.or(Some(at)),
                    ..around
                };
                // Most calls of `get` read a map.
                if !known.is_empty()
                    && (known != Parts::ROUTE
                        || call.args.len() > 1
                        || !chain.is_empty()
                        || at.receiver().is_some_and(|it| it.call().is_some()))
                {
                    let Around {
                        outer,
                        parent,
                        holder,
                    } = around;
                    if known.intersects(Parts::GROUP | Parts::MOUNT) {
                        inner.outer = Some(self.setup.steps.len());
                    }
                    let chain = chain.iter().rev().copied().collect();
                    self.setup.steps.push(Step {
                        at,
                        parts: known,
                        outer,
                        parent,
                        chain,
                        holder,
                        is_setting: false,
                    });
                }
                match at.receiver() {
                    Some(before) if before.call().is_some() => self.expr(
                        before,
                        around,
                        &[&chain[chain.len().saturating_sub(8)..], &[at]].concat(),
                    ),
                    _ => self.expr(at.to(&call.callee), around, &[]),
                }
                return at.values().for_each(|it| self.expr(it, inner, &[]));
            }
            _ => {}
        }
        parts(at.expr, &mut |it| self.expr(at.to(it), around, &[]));
    }
}

fn is_procedure(text: &str) -> bool {
    let parts = text.strip_prefix('/').and_then(|it| it.split_once('/'));
    parts.is_some_and(|(service, method)| {
        service.contains('.')
            && method.starts_with(char::is_uppercase)
            && method.chars().all(char::is_alphanumeric)
    })
}
