//! What a call gives, looks up and checks.

use goosy_protocol::CheckKind;

use super::{Call, NARROWING_CALLS, RIGHTS_CALLS, Reader};
use crate::access::code::At;
use crate::access::conduct::{CALLS, Check, Conduct, Slip, When, kind_of, start_of};
use crate::access::holding::Holding;
use crate::access::words::{self, Words};
use crate::files::Language;
use crate::ir::Item;
use crate::models::Parts;

impl<'p> Reader<'_, 'p> {
    pub(super) fn invoke(&mut self, at: At<'p>) -> Holding {
        let (all, name) = (self.all, at.name());
        // The rendering that Rails implies after a method.
        if at.language() == Language::Ruby
            && at
                .call()
                .is_some_and(|it| it.callee.span == at.expr.span && !it.args.is_empty())
        {
            return Holding::DATA;
        }
        let (words, parts) = (all.lexicon.of(name), all.origins.parts(at));
        let object = at.receiver().map(|it| (it, self.holding(it)));
        // A record that was found for the caller is not the caller.
        let mut argument = |it: At<'p>| match self.holding(it) {
            tied if tied.contains(Holding::TIED) && it.expr.is_plain_place() => {
                tied - Holding::CALLER
            }
            other => other,
        };
        let given = Vec::from_iter(at.values().map(&mut argument));
        let arguments: Holding = given.iter().copied().collect();
        let receiver = object.map_or(Holding::empty(), |it| it.1);
        if let Some(reply) = self.running_on.filter(|_| {
            words.contains(Words::WRITES) || matches!(name, "next" | "Next" | "ServeHTTP")
        }) {
            self.conduct.slips.push((Slip::RunsOn, reply));
            self.running_on = None;
        }
        // `request.args.get("id")` and `request.user()` read a member.
        let key = at
            .values()
            .next()
            .filter(|_| given.len() <= 2)
            .map(|it| it.string().unwrap_or(it.name()));
        let member = object.and_then(|(object, holding)| match key {
            None if given.is_empty() => Some(holding.of_member(&all.lexicon, object, name, false)),
            Some(key) if !arguments.contains(Holding::DATA) || name == "Value" => {
                Some(holding.of_member(&all.lexicon, object, key, true))
            }
            _ => None,
        });
        let is_reader = words.intersects(Words::READS | Words::INPUT)
            || matches!(
                name,
                "Value"
                    | "Locals"
                    | "MustGet"
                    | "getAttribute"
                    | "getHeaderString"
                    | "getHeader"
                    | "GetHeader"
                    | "Cookie"
                    | "Param"
                    | "PathValue"
            );
        let member = member.filter(|_| given.is_empty() || (is_reader && !receiver.is_caller()));
        let mut result = match member {
            _ if words.contains(Words::CALLER) || parts.contains(Parts::CALLER) => Holding::CALLER,
            // `UserID(request)`
            _ if words.contains(Words::IDENTITY)
                && key.is_some_and(|it| all.lexicon.of(it).contains(Words::CONTEXT))
                && given.len() == 1 =>
            {
                Holding::CALLER
            }
            Some(member) if member.intersects(Holding::CALLER | Holding::INPUT) => member,
            _ if arguments.is_caller()
                && !receiver.is_caller()
                && words.contains(Words::IDENTITY) =>
            {
                Holding::CALLER
            }
            _ if receiver.is_caller() || arguments.is_caller() => {
                Holding::CALLER | (arguments & Holding::DATA)
            }
            _ if words.intersects(Words::READS | Words::WRITES) => {
                Holding::DATA | ((arguments | receiver) & Holding::CALLER)
            }
            _ => Holding::DATA | ((arguments | receiver) & (Holding::CALLER | Holding::ID)),
        };
        self.conduct.writes |= words.contains(Words::WRITES)
            || (name.starts_with("exec") && crate::access::findings::is_change(at.text()));
        self.conduct.serves_tools |= parts.contains(Parts::TOOLS);
        self.conduct
            .replies
            .extend(at.values().filter(|_| parts.contains(Parts::REPLY)));
        let callees = all.origins.callees(at);
        let is_query = words.intersects(Words::READS | Words::WRITES)
            && member.is_none_or(|it| it == Holding::DATA);
        if arguments.contains(Holding::ID)
            && !words.contains(Words::LOGS)
            && !parts.contains(Parts::REPLY)
            && (is_query
                || (at.receiver().is_none()
                    && at.language() != Language::Ruby
                    && name.len() > 6
                    && !name.to_ascii_lowercase().contains("key")))
        {
            self.conduct.lookups.push(at);
        }
        let has_named = at.items().iter().any(|it| matches!(it, Item::Named(..)));
        let is_narrowed = (arguments | receiver).contains(Holding::TIED)
            && (arguments.contains(Holding::CALLER) || receiver.is_caller())
            || (arguments.is_caller() && has_named);
        let is_of_caller =
            words.contains(Words::IDENTITY) || name.to_ascii_lowercase().starts_with("create");
        if is_query && is_narrowed && !is_of_caller {
            let inner = |it: &Check<'p>| {
                it.narrows && it.site.file == at.file.index && at.expr.span.contains(it.site.span)
            };
            self.conduct.checks.retain(|it| !inner(it));
            self.conduct.add(Check {
                narrows: true,
                ..Check::new(CheckKind::Ownership, at.site(), self.when.clone())
            });
        }
        self.conduct.ties |= (arguments | receiver).contains(Holding::TIED)
            && !words.contains(Words::LOGS)
            && !parts.contains(Parts::REPLY);
        let is_read = !callees.is_empty();
        for id in callees
            .into_iter()
            .filter(|&it| !all.origins.is_class(it) && !words.contains(Words::LOGS))
        {
            let Some(calls) = self.call.calls.checked_sub(1) else {
                break;
            };
            let callers = given
                .iter()
                .zip(0..32)
                .filter(|it| it.0.is_caller())
                .fold(0, |all, it| all | 1 << it.1);
            let callee = all.of(
                id,
                Call {
                    calls,
                    callers,
                    is_entry: false,
                    is_guard: false,
                    is_filter: false,
                },
            );
            self.absorb(&callee, at);
            // Its result only says whether its own checks were passed.
            if !callee.gives_caller
                && callee.checks.iter().any(|it| it.halts && !it.narrows)
                && at.language() == Language::Go
            {
                result = Holding::DATA;
            }
            if callee.gives_caller
                && !arguments.contains(Holding::ID)
                && !result.contains(Holding::CALLER)
            {
                result = Holding::CALLER;
            }
        }
        let named = kind_of(parts, at).or(words
            .contains(Words::CHECKS)
            .then(|| {
                match words::RIGHTS.is_match(start_of(at.text())) || name.contains("uthoriz") {
                    true => CheckKind::Role,
                    false => CheckKind::Authentication,
                }
            })
            .filter(|_| self.call.calls == CALLS && arguments.contains(Holding::CALLER)));
        if let Some(kind) = named.filter(|_| !is_read || parts.contains(Parts::DECLARED)) {
            let kind = if kind == CheckKind::Role && arguments.contains(Holding::DATA) {
                CheckKind::Ownership
            } else {
                kind
            };
            self.check(kind, at, &When::default(), true);
            self.ending.is_checked |= kind == CheckKind::Authentication;
            result = if kind == CheckKind::Authentication {
                Holding::CALLER
            } else {
                result
            };
        } else if !is_read
            && parts.is_empty()
            && words.contains(Words::CHECKS)
            && self.call.is_entry
        {
            self.conduct.unread.push(name);
        }
        self.ending.leaves |= parts.contains(Parts::STOP)
            && (at.receiver().is_none()
                || at.language() != Language::JavaScript
                || name == "throw");
        self.ending.fails |= self.ending.leaves && words::FAILURE.is_match(start_of(at.text()));
        result
    }

    /// Takes over what a callee does.
    pub(super) fn absorb(&mut self, callee: &Conduct<'p>, call: At<'p>) {
        let is_near = |it: &Check<'p>| match it.kind {
            _ if it.narrows => it.depth < NARROWING_CALLS,
            CheckKind::Role | CheckKind::Ownership => it.depth < RIGHTS_CALLS,
            _ => true,
        };
        for check in callee.checks.iter().filter(|it| it.halts && is_near(it)) {
            self.ending.is_checked |= !check.narrows
                && (!check.when.is_unsure || check.kind != CheckKind::Authentication);
            let when = check.when.clone().and(&self.when);
            self.conduct.add(Check {
                when,
                site: call.site(),
                depth: check.depth + 1,
                ..check.clone()
            });
        }
        self.conduct.writes |= callee.writes;
        self.conduct.knows_caller |= callee.knows_caller;
        self.ending.refusal = self
            .ending
            .refusal
            .or(callee.refuses.filter(|_| callee.checks.is_empty()));
    }

    /// A call whose result is not used.
    pub(super) fn unused(&mut self, at: At<'p>) {
        self.conduct.may_stop = true;
        let (origins, words) = (self.all.origins, self.all.lexicon.of(at.name()));
        let is_reply = origins.parts(at).contains(Parts::REPLY);
        if !is_reply && !words.intersects(Words::CHECKS | Words::ASKS) {
            return;
        }
        let callees = origins.callees(at);
        self.ending.reply = Some(at).filter(|_| is_reply && callees.is_empty());
        let [callee] = callees[..] else { return };
        let conduct = self.all.of(
            callee,
            Call {
                calls: 0,
                is_entry: false,
                ..Call::entry(0)
            },
        );
        let halts = self
            .conduct
            .checks
            .iter()
            .any(|it| it.site == at.site() && !it.narrows);
        let head = origins.program.text(origins.program.site_of(callee));
        let before = self.file.text[..at.expr.span.start as usize].trim_end();
        let is_async = head.starts_with("async ") || head.starts_with("export async ");
        if halts
            && is_async
            && !["await", "(", "yield"]
                .iter()
                .any(|it| before.ends_with(it))
        {
            self.conduct.checks.retain(|it| it.site != at.site());
            self.conduct.slips.push((Slip::NotAwaited, at));
        }
        let is_question = words.contains(Words::ASKS)
            && words::RIGHTS.is_match(&words::snake_case(at.name()).replace('_', " "));
        if !halts
            && is_question
            && !conduct.writes
            && !conduct.may_stop
            && conduct.replies.iter().any(|it| it.expr.span.end != 0)
        {
            self.conduct.slips.push((Slip::Ignored, at));
        }
    }
}
