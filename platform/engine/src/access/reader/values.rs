//! What each expression holds of the caller and the request.

use std::mem::take;

use super::{Reader, Way, refusal_in};
use crate::access::code::{At, parts};
use crate::access::conduct::Slip;
use crate::access::conduct::start_of;
use crate::access::holding::Holding;
use crate::access::words::Words;
use crate::files::Language;
use crate::ir::{Expr, ExprKind, Op};

impl<'p> Reader<'_, 'p> {
    pub(super) fn holding(&mut self, at: At<'p>) -> Holding {
        let lexicon = &self.all.lexicon;
        let holding = match &at.expr.kind {
            ExprKind::Const(_) | ExprKind::Import(_) | ExprKind::Class(..) => Holding::empty(),
            ExprKind::Var(var) => match self
                .variables
                .get(&self.file.module.bindings[var.0 as usize])
            {
                Some(&known) => known,
                None if at.name().starts_with(char::is_uppercase)
                    && !at.name().contains("SESSION") =>
                {
                    Holding::empty()
                }
                None => Holding::of_name(lexicon.of(at.name())),
            },
            ExprKind::Field(object, _)
                if at.name().starts_with(char::is_uppercase) && self.is_constant(at.to(object)) =>
            {
                Holding::empty()
            }
            ExprKind::Field(object, _) => {
                self.holding(at.to(object))
                    .of_member(lexicon, at.to(object), at.name(), false)
            }
            ExprKind::Index(object, key) => {
                let (holding, by) = (self.holding(at.to(object)), self.holding(at.to(key)));
                holding.of_member(
                    lexicon,
                    at.to(object),
                    at.to(key).string().unwrap_or(at.to(key).name()),
                    true,
                ) | (by & Holding::CALLER)
            }
            ExprKind::Assign(place, value) => self.assign(at, at.to(place), at.to(value)),
            ExprKind::Call(_) => self.invoke(at),
            ExprKind::Closure(index) => {
                let (before, outer) = (self.when.clone(), take(&mut self.ending));
                self.enter(self.file.function_id(*index), 0);
                let inner = std::mem::replace(&mut self.ending, outer);
                self.ending.refusal = self.ending.refusal.or(inner.refusal);
                self.when = before;
                Holding::empty()
            }
            ExprKind::Then(before, value) => {
                self.block(before);
                self.holding(at.to(value))
            }
            ExprKind::Select(parts) if self.chooses_effect(parts) => {
                self.branch(&[
                    (Some(&parts[0]), Way::Value(&parts[1])),
                    (None, Way::Value(&parts[2])),
                ]);
                Holding::DATA
            }
            ExprKind::Op(op @ (Op::Or | Op::And), all)
                if let [test, rest] = &all[..]
                    && matches!(rest.kind, ExprKind::Then(..)) =>
            {
                match op {
                    Op::Or => {
                        self.branch(&[(Some(test), Way::Block(&[])), (None, Way::Value(rest))])
                    }
                    _ => self.branch(&[(Some(test), Way::Value(rest))]),
                }
                Holding::DATA
            }
            // Either may be the value, and nothing is made of both.
            ExprKind::Select(_) | ExprKind::Op(Op::Or | Op::Coalesce, _) => match self.operands(at)
            {
                all if all.contains(Holding::CALLER) => Holding::CALLER,
                all => all,
            },
            _ => self.operands(at),
        };
        self.conduct.knows_caller |= holding.is_caller();
        holding
    }

    pub(super) fn is_constant(&self, at: At<'p>) -> bool {
        matches!(at.expr.kind, ExprKind::Var(var) if !self.variables.contains_key(&self.file.module.bindings[var.0 as usize]))
            && !self.all.lexicon.of(at.name()).contains(Words::CONTEXT)
    }

    pub(super) fn has_effect(&self, expr: &'p Expr) -> bool {
        match &expr.kind {
            ExprKind::Then(..) => true,
            ExprKind::Select(parts) => self.chooses_effect(parts),
            kind => {
                self.file.module.language == Language::Ruby && matches!(kind, ExprKind::Call(_))
            }
        }
    }

    /// Whether a conditional expression stands for a statement, as `user ? next() : deny(401)` does.
    fn chooses_effect(&self, [_, ways @ ..]: &'p [Expr; 3]) -> bool {
        let refuses = |way: &'p Expr| {
            let text = start_of(self.at(way).text());
            matches!(way.kind, ExprKind::Call(_)) && refusal_in(text).is_some()
        };
        ways.iter().any(|it| self.has_effect(it) || refuses(it))
    }

    pub(super) fn operands(&mut self, at: At<'p>) -> Holding {
        let mut all = Holding::empty();
        parts(at.expr, &mut |it| all |= self.holding(at.to(it)));
        all
    }

    pub(super) fn assign(&mut self, whole: At<'p>, place: At<'p>, value: At<'p>) -> Holding {
        let (lexicon, mut holding) = (&self.all.lexicon, self.holding(value));
        let ExprKind::Var(var) = place.expr.kind else {
            let is_identity = place.receiver().is_some_and(|it| {
                lexicon.of(it.name()).contains(Words::CONTEXT)
                    && !matches!(it.name(), "self" | "this")
            }) && lexicon
                .of(place.name())
                .intersects(Words::IDENTITY | Words::CALLER);
            let decoded = self
                .all
                .origins
                .expr(value)
                .filter(|it| it.language() == Language::JavaScript);
            match () {
                () if !is_identity => {}
                () if holding.contains(Holding::INPUT) => {
                    self.conduct.slips.push((Slip::Claimed, whole))
                }
                () => self.conduct.slips.extend(
                    decoded
                        .filter(|it| {
                            it.text().starts_with("jwt.decode(") || it.name() == "jwtDecode"
                        })
                        .map(|it| (Slip::Unverified, it)),
                ),
            }
            return holding;
        };
        let binding = self.file.module.bindings[var.0 as usize];
        let words = lexicon.of(place.name());
        let was_caller = self
            .variables
            .get(&binding)
            .is_some_and(|it| it.is_caller());
        // The record that a credential leads to is the caller, whatever else was needed to find it.
        let is_found = holding.contains(Holding::CALLER)
            && words.intersects(Words::IDENTITY | Words::CREDENTIAL)
            && !holding.contains(Holding::ID);
        if is_found
            || words.contains(Words::CALLER)
            || (was_caller && !holding.contains(Holding::DATA))
        {
            holding = Holding::CALLER;
        } else if words.contains(Words::INPUT)
            && !holding.contains(Holding::CALLER)
            && self.call.is_entry
        {
            holding |= Holding::DATA | Holding::INPUT;
        }
        self.variables.insert(binding, holding);
        holding
    }
}
