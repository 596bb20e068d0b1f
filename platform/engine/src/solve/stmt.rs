//! Control flow. Dead branches are not followed, and a test's proof holds only on its own edge.

use std::mem::take;

use super::args::Args;
use super::cleared::Cleared;
use super::run::{Phase, Run};
use super::state::State;
use super::taint::Move;
use super::value::Value;
use crate::ir::{Arm, Binding, Expr, ExprKind, Op, Stmt, Try};
use crate::models::Classes;

impl<'p> Run<'p> {
    pub(super) fn block(&mut self, block: &'p [Stmt]) {
        for stmt in block {
            self.nested(|run| run.stmt(stmt));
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
                self.frame.exits.push((*label, State::default()));
                self.block(body);
                let exited = self.frame.exits.pop().map(|(_, state)| state);
                self.merge(exited.unwrap_or_default());
            }
            Stmt::Exit(label) => {
                if let Some(at) = self.frame.exits.iter().rposition(|(open, _)| open == label) {
                    let exited = take(&mut self.frame.exits[at].1);
                    self.merge(exited);
                    self.frame.exits[at].1 = take(&mut self.state);
                }
            }
            Stmt::Return(expr) => {
                let value = self.eval(expr);
                self.check_secrecy(
                    &value,
                    &self.program.function(self.frame.function).name,
                    self.site(expr.span),
                );
                if let Some(response) = self.frame.responds {
                    self.check_sinks(response, &Args::new(self.site(expr.span), [value.clone()]));
                }
                let value = self.moved(value, Move::Return, expr.span);
                self.finish(value);
            }
            Stmt::Throw(expr) => {
                let value = self.eval(expr);
                self.may_throw(&value);
                self.state = State::default();
            }
            Stmt::Try(parts) => self.attempt(parts),
        }
    }

    /// Returns `value`. Its truth then tells the caller which checks were passed on the way.
    pub(super) fn finish(&mut self, value: Value) {
        if self.state.live {
            let value = self.proven_here(value);
            let returned = take(&mut self.frame.returned.0);
            self.frame.returned.1.join(&value);
            self.merge(returned);
            self.frame.returned.0 = take(&mut self.state);
        }
    }

    /// Records that wherever this value turns up, the checks that hold here were passed.
    pub(super) fn proven_here(&self, value: Value) -> Value {
        if !self.state.live {
            return Value::default();
        }
        value
            .proving(true, &self.state.cleared)
            .proving(false, &self.state.cleared)
    }

    pub(super) fn may_throw(&mut self, thrown: &Value) {
        if let Some((mut state, mut value)) = self.handlers.pop() {
            self.join(&mut state, self.state.clone(), false);
            value.join(thrown);
            self.handlers.push((state, value));
        }
    }

    /// Goes on where `condition` holds, and gives the state where it does not.
    pub(super) fn test(&mut self, condition: &'p Expr) -> State {
        match &condition.kind {
            ExprKind::Then(before, condition) => {
                self.block(before);
                self.nested(|run| run.test(condition))
            }
            ExprKind::Op(Op::Not, operands) => {
                let failed = self.nested(|run| run.test(&operands[0]));
                std::mem::replace(&mut self.state, failed)
            }
            ExprKind::Op(op @ (Op::And | Op::Or), operands) => {
                let mut decided = State::default();
                for operand in operands {
                    let mut other = self.nested(|run| run.test(operand));
                    if *op == Op::Or {
                        std::mem::swap(&mut self.state, &mut other);
                    }
                    self.join(&mut decided, other, false);
                }
                if *op == Op::Or {
                    std::mem::replace(&mut self.state, decided)
                } else {
                    decided
                }
            }
            _ => {
                let value = self.eval(condition);
                self.split(&value, true)
            }
        }
    }

    /// Goes on where `value` has this truth, and gives the state where it has the other.
    pub(super) fn split(&mut self, value: &Value, truth: bool) -> State {
        let edge = |truth| {
            let mut state = if value.may_be(truth) {
                self.state.clone()
            } else {
                State::default()
            };
            state.cleared.extend(&value.proves(truth));
            if !truth {
                // What is empty or null carries no attack.
                state.cleared.extend(&Cleared::of(value, Classes::ALL));
            }
            state
        };
        let other = edge(!truth);
        self.state = edge(truth);
        other
    }

    fn branch(&mut self, arms: &'p [Arm], falls_through: bool) {
        let mut entries = Vec::with_capacity(arms.len());
        for arm in arms {
            entries.push(arm.test.as_ref().map(|test| {
                let failed = self.test(test);
                std::mem::replace(&mut self.state, failed)
            }));
        }
        let mut unmatched = take(&mut self.state);
        let mut after = State::default();
        for (arm, entry) in arms.iter().zip(entries) {
            self.merge(entry.unwrap_or_else(|| take(&mut unmatched)));
            self.block(&arm.body);
            if !falls_through {
                let state = take(&mut self.state);
                self.join(&mut after, state, false);
            }
        }
        self.merge(after);
        self.merge(unmatched);
    }

    /// From the second visit on, whatever the loop changes is no longer a constant.
    fn repeat(&mut self, body: &'p [Stmt]) {
        let visits = if self.phase == Phase::Trace
            && self.frame.loops < if self.is_long() { 1 } else { 3 }
        {
            4
        } else {
            2
        };
        self.frame.loops += 1;
        let mut head = self.state.clone();
        for _ in 0..visits {
            self.block(body);
            let again = take(&mut self.state);
            if !self.join(&mut head, again, true) {
                break;
            }
            self.state = head.clone();
        }
        self.frame.loops -= 1;
        self.state = State::default();
    }

    fn attempt(&mut self, parts: &'p Try) {
        self.handlers.push((self.state.clone(), Value::unknown()));
        self.frame.tries += 1;
        self.block(&parts.body);
        self.frame.tries -= 1;
        let (mut abrupt, thrown) = self.handlers.pop().unwrap_or_default();
        self.block(&parts.success);
        if let Some((caught, handler)) = &parts.handler {
            let completed = std::mem::replace(&mut self.state, abrupt.clone());
            if let Binding::Local { function, index } =
                self.frame.file.module.bindings[caught.0 as usize]
            {
                self.store_var(self.frame.file.function_id(function), index, thrown.clone());
            }
            self.block(handler);
            self.merge(completed);
        }
        if !parts.finally.is_empty() {
            // It also runs on the way out of a throw or a return, and nothing follows it there.
            self.join(&mut abrupt, self.frame.returned.0.clone(), false);
            let completed = std::mem::replace(&mut self.state, abrupt);
            self.block(&parts.finally);
            self.may_throw(&thrown);
            self.state = completed;
            self.block(&parts.finally);
        }
    }
}
