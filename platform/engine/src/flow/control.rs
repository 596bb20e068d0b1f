//! Control flow. Dead branches are not followed, and a test's proof holds only on its own edge.

use std::mem::{replace, take};

use super::args::Args;
use super::assign;
use super::compare::note_test_for_host;
use super::sink::check_sinks;
use super::state::State;
use super::transfer::Transfer;
use crate::domain::{Atom, Cleared, Move, Need, Value};
use crate::ir::{Arm, Const, Expr, ExprKind, Op, Stmt, Try};

impl<'p> Transfer<'p> {
    pub(super) fn block(&mut self, block: &'p [Stmt]) {
        for stmt in block {
            if !self.step() {
                return;
            }
            self.stmt(stmt);
        }
    }

    fn stmt(&mut self, stmt: &'p Stmt) {
        match stmt {
            Stmt::Eval(expr) => _ = self.eval(expr),
            Stmt::Branch {
                arms,
                falls_through,
            } => self.branch(arms, *falls_through),
            Stmt::Loop(body) => self.repeat(body),
            Stmt::Block(label, body) => {
                self.control.exits.push((*label, State::default()));
                self.block(body);
                let exited = self.control.exits.pop().map(|(_, state)| state);
                self.memory.merge(exited.unwrap_or_default());
            }
            Stmt::Exit(label) => {
                if let Some((_, exited)) = self
                    .control
                    .exits
                    .iter_mut()
                    .rfind(|(open, _)| open == label)
                {
                    self.memory.merge(take(exited));
                    *exited = take(&mut self.memory.state);
                }
            }
            Stmt::Return(expr) => {
                let value = self.eval(expr);
                self.clients
                    .watcher
                    .named(self, &value, &self.memory.function.name, expr.span);
                if let Some(response) = self.responds {
                    check_sinks(self, response, &Args::new(expr.span, [value.clone()]));
                }
                let value = self.memory.trails.move_all(value, Move::Return, expr.span);
                self.finish(value);
            }
            Stmt::Throw(expr) => {
                let value = self.eval(expr);
                self.control.may_throw(&mut self.memory, &value);
                self.memory.state = State::default();
            }
            Stmt::Try(parts) => self.attempt(parts),
        }
    }

    /// Returns `value`. Its truth then tells the caller which checks were passed on the way.
    pub(super) fn finish(&mut self, value: Value) {
        if self.memory.state.live {
            let value = self.proven_here(self.memory.pointee(value));
            let (returned, result) = take(&mut self.control.returned);
            self.memory.merge(returned);
            self.control.returned = (
                take(&mut self.memory.state),
                self.memory.bounded(result.or(&value)),
            );
        }
    }

    /// Records that wherever this value turns up, the checks that hold here were passed.
    pub(super) fn proven_here(&self, value: Value) -> Value {
        let state = &self.memory.state;
        match state.live {
            true => value
                .proving(true, &state.cleared)
                .proving(false, &state.cleared),
            false => Value::default(),
        }
    }

    /// Goes on where `condition` holds, and gives the state where it does not.
    pub(super) fn test(&mut self, condition: &'p Expr) -> State {
        match &condition.kind {
            _ if !self.memory.state.live => State::default(),
            ExprKind::Then(before, condition) => {
                self.block(before);
                self.test(condition)
            }
            ExprKind::Op(Op::Not, operands) => {
                let failed = self.test(&operands[0]);
                replace(&mut self.memory.state, failed)
            }
            ExprKind::Op(op @ (Op::And | Op::Or), operands) => {
                let mut decided = State::default();
                for operand in operands {
                    let mut other = self.test(operand);
                    if *op == Op::Or {
                        std::mem::swap(&mut self.memory.state, &mut other);
                    }
                    self.memory.join(&mut decided, other, false);
                }
                if *op == Op::Or {
                    replace(&mut self.memory.state, decided)
                } else {
                    decided
                }
            }
            _ => {
                let value = self.eval(condition);
                note_test_for_host(self, &value, condition.span);
                self.split(&value, true)
            }
        }
    }

    /// Goes on where `value` has this truth, and gives the state where it has the other.
    pub(super) fn split(&mut self, value: &Value, truth: bool) -> State {
        let memory = &mut self.memory;
        // Resolving does not see what callees store, so no constant of its own decides a branch.
        if memory.view.is_resolving() {
            return memory.state.clone();
        }
        memory.inputs.decide(value, Need::Constant);
        let edge = |truth| {
            let mut state = if value.may_be(truth) {
                memory.state.clone()
            } else {
                State::default()
            };
            state.assume(&value.proves(truth), memory.view.limits.guards);
            if !truth && value.is_tainted() {
                state.assume(
                    &Cleared::of_empty(value, &memory.trails),
                    memory.view.limits.guards,
                );
            }
            state
        };
        let other = edge(!truth);
        memory.state = edge(truth);
        other
    }

    fn branch(&mut self, arms: &'p [Arm], falls_through: bool) {
        let entry = |arm: &'p Arm| {
            let failed = self.test(arm.test.as_ref()?);
            Some(replace(&mut self.memory.state, failed))
        };
        let entries: smallvec::SmallVec<[_; 2]> = arms.iter().map(entry).collect();
        let (mut unmatched, mut after) = (take(&mut self.memory.state), State::default());
        for (arm, entry) in arms.iter().zip(entries) {
            self.memory
                .merge(entry.unwrap_or_else(|| take(&mut unmatched)));
            self.block(&arm.body);
            if !falls_through {
                let state = take(&mut self.memory.state);
                self.memory.join(&mut after, state, false);
            }
        }
        self.memory.merge(after);
        self.memory.merge(unmatched);
    }

    /// Runs a loop's body until it brings nothing new. From the second visit on, whatever it changes
    /// is no longer a constant. An inner loop starts from what it has already learnt, so that the
    /// cost of a nest does not multiply.
    fn repeat(&mut self, body: &'p [Stmt]) {
        let address = body.as_ptr() as usize;
        let (ending, body) = split_loop(body);
        let visits_all = ending.is_some_and(|(is_over, _)| self.visits_all(is_over, body));
        let outer = replace(&mut self.control.visits_all, visits_all);
        if let Some(learnt) = self.control.heads.remove(&address) {
            self.memory.merge(learnt);
        }
        self.control.loops += 1;
        let mut head = self.memory.state.clone();
        let mut ended = State::default();
        let checked = loop {
            if let Some((is_over, _)) = ending {
                let goes_on = self.test(is_over);
                let over = replace(&mut self.memory.state, goes_on);
                self.memory.join(&mut ended, over, false);
            }
            let (first, known) = (self.memory.trails.next(), self.memory.state.cleared.clone());
            self.block(body);
            let again = take(&mut self.memory.state);
            let cleared = again.cleared.clone();
            if !self.memory.join(&mut head, again, true) {
                break cleared.since(&known).for_every(&self.memory.trails, first);
            }
            self.memory.state = head.clone();
        };
        self.control.visits_all = outer;
        // What each turn has checked holds for all the elements that the turns go through.
        if let Some((_, exit)) = ending.filter(|_| ended.live) {
            self.memory.state = ended;
            self.assume(&checked);
            self.stmt(exit);
        }
        self.control.loops -= 1;
        match self.control.loops {
            0 => self.control.heads.clear(),
            _ => _ = self.control.heads.insert(address, head),
        }
    }

    /// Whether a loop goes through a collection, or counts from 0 to a size in steps of 1.
    fn visits_all(&mut self, is_over: &'p Expr, turn: &[Stmt]) -> bool {
        let ExprKind::Op(Op::Not, tests) = &is_over.kind else {
            return false;
        };
        let is_stride =
            |it: &Expr| !matches!(it.kind, ExprKind::Var(_) | ExprKind::Const(Const::Int(1)));
        let skips = matches!(turn.last(), Some(Stmt::Eval(Expr { kind: ExprKind::Assign(_, next), .. }))
            if matches!(&next.kind, ExprKind::Op(_, terms) if terms.iter().any(is_stride)));
        match tests.first().map(|it| &it.kind) {
            Some(ExprKind::Unknown(_)) => true,
            Some(ExprKind::Op(Op::Less, sides)) if let [counter, size] = &sides[..] => {
                matches!(counter.kind, ExprKind::Var(_))
                    && !matches!(size.kind, ExprKind::Const(_) | ExprKind::Op(..))
                    && !skips
                    && self.eval(counter).only() == Some(&Atom::Int(0))
            }
            _ => false,
        }
    }

    fn attempt(&mut self, parts: &'p Try) {
        self.control
            .handlers
            .push((self.memory.state.clone(), Value::unknown()));
        self.block(&parts.body);
        let (mut abrupt, thrown) = self.control.handlers.pop().unwrap_or_default();
        self.block(&parts.success);
        if let Some((caught, handler)) = &parts.handler {
            let completed = replace(&mut self.memory.state, abrupt.clone());
            assign::store_variable(self, *caught, thrown.clone(), Default::default());
            self.block(handler);
            self.memory.merge(completed);
        }
        if !parts.finally.is_empty() {
            // It also runs on the way out of a throw or a return, and nothing follows it there.
            self.memory
                .join(&mut abrupt, self.control.returned.0.clone(), false);
            let completed = replace(&mut self.memory.state, abrupt);
            self.block(&parts.finally);
            self.control.may_throw(&mut self.memory, &thrown);
            self.memory.state = completed;
            self.block(&parts.finally);
        }
    }
}

/// The test that ends a loop before a turn, with the exit that is then taken; and the turn itself.
fn split_loop(body: &[Stmt]) -> (Option<(&Expr, &Stmt)>, &[Stmt]) {
    match body {
        [Stmt::Branch { arms, .. }, turn @ ..]
            if let [only] = &arms[..]
                && let (Some(test), [exit @ Stmt::Exit(_)]) = (&only.test, &only.body[..]) =>
        {
            (Some((test, exit)), turn)
        }
        _ => (None, body),
    }
}
