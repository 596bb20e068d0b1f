//! Which calls tracing follows, and what it assumes of the others.
//!
//! Each call that a root makes has an allowance of steps, within which nearly everything is
//! followed. Past it, a call is followed only where its data could reach a sink, or where the
//! callee is small. In a long run even those calls are left to runs of their own.

use goosy_protocol::Mode;
use smallvec::SmallVec;

use super::args::Args;
use super::digest;
use super::run::{Budget, Run};
use super::taint::{MAX_DOUBT, Move, Taint};
use super::value::{Atom, Closure, Ctx, Value};
use super::world::{Cell, Key};
use crate::ir::FunctionKind;
use crate::models::Classes;

/// Calls deep that untrusted data is followed.
const MAX_CALL_DEPTH: usize = 400;
/// Calls deep that small functions, and those that read a source, are followed.
const NEAR_DEPTH: usize = 4;
/// The allowance of a call that is followed for its constants, guards and objects alone.
const QUIET_STEPS: u32 = 150;
/// Calls deep that data which rests on a guess is followed.
const DOUBTED_DEPTH: usize = 6;
/// The allowance of one of the root's calls, and of all of them.
const CALL_STEPS: u32 = 1500;
const RUN_STEPS: u32 = 4000;
/// Past this many steps no call is followed. Data that could reach a sink is relayed instead.
const LONG_RUN: u32 = 6000;
/// The targets of a call that is followed without good reason.
const MAX_TARGETS: usize = 3;
/// How often one function may be on the stack.
const MAX_RECURSION: usize = 3;

/// What a call is given.
struct Given {
    /// A digest of its untrusted data and its live closures; 0 if there are none.
    signature: u64,
    data: Value,
    /// Whether any of that could reach a sink.
    is_dangerous: bool,
    /// Whether any of the data is remote, and came here without a guess.
    is_sure: bool,
}

impl<'p> Run<'p> {
    pub(super) fn trace_call(
        &mut self,
        closure: Closure,
        this: Option<Value>,
        args: &Args<'p>,
        shifted: bool,
    ) -> Value {
        if self.stack.is_empty() {
            self.allowance = (self.steps + self.scaled(CALL_STEPS)).min(self.scaled(RUN_STEPS));
        }
        let is_eager = self.steps < self.allowance;
        let given = self.given_to(closure, this.iter().chain(args.all()), is_eager);

        let (key, reach) = (
            (closure.id, given.signature),
            self.program.reach(closure.id),
        );
        let visits = self.summaries.get(&key).map_or(0, |summary| summary.0);
        let is_script = self.program.function(closure.id).kind == FunctionKind::TopLevel;
        let is_wanted = self.wants(closure, &given, visits, this.iter().chain(args.all()));
        let active = self
            .stack
            .iter()
            .filter(|(id, _)| *id == closure.id)
            .count();
        let is_abstract = self.is_abstract(closure.id);
        if is_wanted && active < MAX_RECURSION && !self.stack.contains(&key) && !is_abstract {
            if self.stack.len() < MAX_CALL_DEPTH {
                self.summaries.entry(key).or_default().0 += 1;
                let is_included = is_script && self.stack.len() == self.includes;
                self.includes += usize::from(is_included);
                self.stack.push(key);
                self.targets = 0;
                let outer = self.quiet_until;
                self.quiet_until = outer
                    .or(Some(self.steps + self.scaled(QUIET_STEPS)))
                    .filter(|_| given.signature == 0 && !reach.reads && !is_script);
                let result = self.follow(closure, this, args, shifted);
                self.quiet_until = outer;
                self.stack.pop();
                self.includes -= usize::from(is_included);
                self.summaries.entry(key).or_default().1.join(&result);
                return result;
            }
            self.out.exhausted = Some(Budget::Depth);
        }
        let is_harmful = |taint: &Taint| could_harm(taint, reach.harms);
        // A long run has looked at only some of what it gives.
        if (self.is_long() && !reach.harms.is_empty())
            || ((visits == 0 || !is_wanted) && given.data.taints().iter().any(is_harmful))
        {
            self.relay(closure, this, args, shifted, reach.harms);
        }
        self.state.stale = true;
        self.out.is_abridged |=
            !is_wanted && !is_abstract && visits == 0 && given.data.taints().iter().any(is_remote);
        let general = self.read_expected(Cell::Return(closure.id));
        if general.surely(|atom| atom.is_scalar() || *atom == Atom::Null) && !is_abstract {
            return general;
        }
        // It is taken to give back what it did for like data or, failing that, some of what it got.
        let earlier = self
            .summaries
            .get(&key)
            .filter(|(_, result)| given.signature != 0 && !result.is_empty())
            .map(|(_, result)| result.clone());
        let kept = earlier
            .as_ref()
            .map_or(Classes::ALL | Classes::RANDOM, |result| {
                result
                    .taints()
                    .iter()
                    .fold(Classes::NONE, |all, taint| all | taint.classes)
            });
        let doubt = if self.is_reassuring(args) {
            MAX_DOUBT
        } else {
            1
        };
        let guessed = given.data.taints().iter().map(|taint| {
            taint
                .moved(Move::Guess, args.site)
                .doubted(doubt)
                .without(taint.classes - kept)
        });
        let guessed =
            Value::default().with_taints(guessed.filter(|taint| self.is_worth_following(taint)));
        general
            .or(&earlier.map_or_else(Value::default, |result| result.untainted()))
            .or(&guessed)
            .or_unknown()
    }

    /// `deep` mode has twice the steps. Data in shared state wakes much of a program, so a run that
    /// it woke has a quarter.
    fn scaled(&self, steps: u32) -> u32 {
        let steps = if self.is_woken { steps / 4 } else { steps };
        if self.mode == Mode::Deep {
            2 * steps
        } else {
            steps
        }
    }

    /// Whether to follow a call that has been followed `visits` times with like data.
    fn wants<'v>(
        &self,
        closure: Closure,
        given: &Given,
        visits: u32,
        values: impl Iterator<Item = &'v Value>,
    ) -> bool {
        let (reach, depth) = (self.program.reach(closure.id), self.stack.len());
        let (is_eager, is_near) = (self.steps < self.allowance, depth < NEAR_DEPTH);
        let taints = given.data.taints();
        if self.program.function(closure.id).kind == FunctionKind::TopLevel {
            let budget = self.scaled(if given.is_sure { LONG_RUN } else { RUN_STEPS });
            return visits < 2 && (depth == 0 || self.steps < budget);
        }
        if !taints.is_empty() && taints.iter().all(|taint| taint.relayed) {
            return !reach.is_large && depth < 2;
        }
        // It would be run again from every root that leads to it, whatever the allowance.
        if reach.is_huge && (depth > 1 || self.is_woken || !given.is_sure) {
            return false;
        }
        // With many targets, most are not the one that is called.
        if self.targets > MAX_TARGETS && !given.is_sure {
            return given.is_dangerous && visits == 0 && depth == 0;
        }
        if given.signature == 0 {
            return is_eager
                && match reach.reads {
                    true => is_near && visits < 16,
                    false => {
                        !reach.is_large
                            && self.quiet_until.is_none_or(|until| self.steps < until)
                            && self.could_learn(closure, values)
                    }
                };
        }
        if is_eager && (given.is_sure || taints.is_empty() || depth < 2) {
            return visits < 64;
        }
        let may_harm =
            given.is_dangerous && visits == 0 && (given.is_sure || depth < DOUBTED_DEPTH);
        let is_cheap = !taints.is_empty() && !reach.is_large && is_near && visits < 8;
        // No other run can see what a closure has captured, or what a setter does to its object.
        let is_needed =
            (given.is_sure && is_cheap && depth < 2) || (may_harm && self.is_live(closure));
        is_needed || (!self.is_long() && (may_harm || is_cheap))
    }

    pub(super) fn is_long(&self) -> bool {
        self.steps > self.scaled(LONG_RUN)
    }

    /// Whether following a call with these values could show more than linking did.
    fn could_learn<'v>(
        &self,
        closure: Closure,
        mut values: impl Iterator<Item = &'v Value>,
    ) -> bool {
        let is_own = |value: &Value| value.objects().any(|object| object.ctx != Ctx::SHARED);
        let key = Key::all(Cell::Return(closure.id));
        self.program.consult(key);
        let Some(general) = self.world.value(key) else {
            // It never returns.
            return true;
        };
        let makes = |atom: &Atom| matches!(atom, Atom::Object(_) | Atom::Func(_));
        general.atoms().iter().any(makes)
            || closure.env != Ctx::SHARED
            || general.surely(Atom::is_constant)
            || values.any(|value| {
                is_own(value)
                    || value
                        .surely(|atom| *atom != Atom::Unknown && !matches!(atom, Atom::Object(_)))
            })
    }

    /// Whether a closure holds variables of this run.
    fn is_live(&self, closure: Closure) -> bool {
        let maker = &self.activations[closure.env.0 as usize];
        closure.env != Ctx::SHARED
            && self.program.function(maker.function).kind != FunctionKind::TopLevel
    }

    /// Once steps are short, data from different sources counts as alike.
    fn given_to<'v>(
        &mut self,
        closure: Closure,
        values: impl Iterator<Item = &'v Value>,
        is_eager: bool,
    ) -> Given {
        let program = self.program;
        let reach = |closure: &Closure| program.reach(closure.id);
        let values: SmallVec<[_; 4]> = values.collect();
        let closures: SmallVec<[_; 2]> = values
            .iter()
            .flat_map(|value| value.closures())
            .chain([closure])
            .collect();
        let (within_reach, near) = closures
            .iter()
            .map(reach)
            .fold((Classes::NONE, Classes::NONE), |all, reach| {
                (all.0 | reach.harms, all.1 | reach.near)
            });
        let live = || closures.iter().filter(|closure| self.is_live(**closure));
        let mut given = Given {
            signature: live().fold(0, |all, closure| digest(&(all, closure.id))),
            data: Value::default(),
            is_dangerous: live().any(|closure| reach(closure).near.meets(self.at_large)),
            is_sure: false,
        };
        for (position, value) in values.into_iter().enumerate() {
            let (mut classes, mut origins) = (Classes::NONE, 0);
            // A callee that reads what others have stored is traced for that on its own.
            let taints = self.guessed_taints(value, false);
            for taint in taints
                .into_iter()
                .filter(|taint| self.is_worth_following(taint))
            {
                let is_sure = is_remote(&taint) && !taint.relayed;
                given.is_sure |= is_sure;
                given.is_dangerous |= (taint.classes | taint.escaped).meets(if is_sure {
                    within_reach
                } else {
                    near
                });
                classes = classes | taint.classes | taint.escaped;
                origins = digest(&(origins, taint.trail.origin, taint.classes));
                given.data.add_taint(taint);
            }
            if !classes.is_empty() {
                given.signature = digest(&(
                    given.signature,
                    position,
                    classes,
                    if is_eager { origins } else { 0 },
                ));
            }
        }
        given
    }
}

/// Whether data is from a remote source, and came here without a guess.
pub(super) fn is_remote(taint: &Taint) -> bool {
    let source = &taint.trail.source;
    taint.doubt == 0 && !source.local && !source.is_unknown_caller()
}

/// Whether such data is text that nothing has made safe in any way.
pub(super) fn could_do_any_harm(taint: &Taint) -> bool {
    is_remote(taint) && (Classes::ALL - Classes::NOSQL - taint.classes).is_empty()
}

/// Whether such data could do one of these harms, if need be once it is decoded.
pub(super) fn could_harm(taint: &Taint, harms: Classes) -> bool {
    is_remote(taint) && (taint.classes | taint.escaped).meets(harms)
}
