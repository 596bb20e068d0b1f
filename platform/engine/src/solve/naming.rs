//! The rules that turn on what the code calls a value.

use std::sync::LazyLock;

use regex::Regex;

use super::args::Args;
use super::run::{Phase, Run};
use super::taint::{Move, Taint};
use super::value::{Atom, Value};
use crate::ir::{Const, Expr, ExprKind, Item, Op, Span, Sym};
use crate::link::Site;
use crate::models::Classes;
use crate::syntax::compiled;

/// The keys under which a request sends a password.
const PASSWORDS: [Sym; 8] = [
    Sym::of("password"),
    Sym::of("Password"),
    Sym::of("passwd"),
    Sym::of("pwd"),
    Sym::of("pass"),
    Sym::of("password1"),
    Sym::of("new_password"),
    Sym::of("newPassword"),
];

/// The keys under which a request sends an identity or card number.
const PERSONAL: [Sym; 9] = [
    Sym::of("ssn"),
    Sym::of("SSN"),
    Sym::of("social_security_number"),
    Sym::of("socialSecurityNumber"),
    Sym::of("card_number"),
    Sym::of("cardNumber"),
    Sym::of("credit_card_number"),
    Sym::of("cvv"),
    Sym::of("cvc"),
];

pub(super) fn mark_of(key: Sym) -> Classes {
    match key {
        _ if PASSWORDS.contains(&key) => Classes::PASSWORD,
        _ if PERSONAL.contains(&key) => Classes::PERSONAL,
        _ => Classes::NONE,
    }
}

impl<'p> Run<'p> {
    /// Reports a predictable value that goes by a name which says that it must be secret.
    pub(super) fn check_secrecy(&mut self, value: &Value, name: &str, site: Site) {
        static SECRET: LazyLock<Regex> = LazyLock::new(|| {
            compiled(
                r"(?i-u)token|secret|passw(or)?d|nonce|salt|otp|\b(iv|pin|sid)\b|(api|session|private|reset|auth|access|verification|confirmation|activation|encryption)_?(key|id|code|link)",
            )
        });
        if self.phase == Phase::Trace
            && value
                .taints()
                .iter()
                .any(|taint| taint.classes.meets(Classes::RANDOM))
            && SECRET.is_match(name)
        {
            self.check_intrinsic("<secret>", &Args::new(site, [value.clone()]));
        }
    }

    /// Reports a decision about rights that rests on a cookie or header, which the sender writes.
    pub(super) fn check_claim(&mut self, claim: &Value, expected: &Value, site: Site) {
        static RIGHTS: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r"(?i-u)admin|role|logged_?in|authenticated|privilege|superuser|access_?level")
        });
        if self.phase != Phase::Trace || !claim.is_tainted() {
            return;
        }
        let is_right = |atom: &Atom| matches!(atom, Atom::Str(text) if RIGHTS.is_match(text));
        let names_right = |taint: &Taint| {
            let mut reads = taint
                .trail
                .steps()
                .filter(|step| matches!(step.step, Move::Source | Move::Part));
            expected.atoms().iter().any(is_right)
                || reads.any(|step| RIGHTS.is_match(self.program.text(step.site)))
        };
        let claims = claim
            .taints()
            .iter()
            .filter(|taint| taint.trail.source.claimed && taint.doubt == 0 && names_right(taint));
        let claims = Value::default().with_taints(claims.cloned());
        if claims.is_tainted()
            && expected.surely(|atom| matches!(atom, Atom::Str(_) | Atom::Int(_) | Atom::Bool(_)))
        {
            self.check_intrinsic("<claim>", &Args::new(site, [claims]));
        }
    }

    /// The names of the variables, fields and keys whose values an expression shows.
    pub(super) fn names_in(&self, expr: &Expr) -> Vec<&'p str> {
        /// Calls that leave what they are given readable.
        const SHOWING: [&str; 12] = [
            "format", "Sprintf", "sprintf", "str", "String", "byte", "bytes", "encode", "getBytes",
            "toString", "strip", "trim",
        ];
        let text: &'p str = self.frame.file.text;
        let last_word = |span: Span| {
            span.text(text)
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                .find(|word| !word.is_empty())
        };
        let (mut names, mut pending) = (Vec::new(), vec![expr]);
        while let Some(expr) = pending.pop() {
            match &expr.kind {
                ExprKind::Var(_) | ExprKind::Field(..) | ExprKind::Op(Op::FirstKnown, _) => {
                    names.extend(last_word(expr.span))
                }
                ExprKind::Index(_, key) if key.as_text().is_some() => {
                    names.extend(last_word(key.span))
                }
                ExprKind::Cast(value, _) => pending.push(value),
                ExprKind::Concat(parts) | ExprKind::Op(Op::Add | Op::Mod | Op::Numeric, parts) => {
                    pending.extend(parts)
                }
                ExprKind::Aggregate(_, items) => pending.extend(items.iter().map(Item::value)),
                ExprKind::Call(call) => match (
                    last_word(call.callee.span),
                    &call.callee.kind,
                    call.args.first().map(Item::value),
                ) {
                    (Some(name), callee, _) if SHOWING.contains(&name) => {
                        pending.extend(call.args.iter().map(Item::value));
                        pending.extend(if let ExprKind::Field(receiver, _) = callee {
                            Some(&**receiver)
                        } else {
                            None
                        });
                    }
                    (Some(name), _, Some(key))
                        if name.starts_with("get") && key.as_text().is_some() =>
                    {
                        names.extend(last_word(key.span))
                    }
                    (Some(name), _, None) => names.push(name.trim_start_matches("get")),
                    _ => {}
                },
                _ => {}
            }
        }
        names
    }
}

impl Expr {
    fn as_text(&self) -> Option<&str> {
        match &self.kind {
            ExprKind::Const(Const::Str(text)) => Some(text),
            ExprKind::Concat(parts) if parts.len() == 1 => parts[0].as_text(),
            _ => None,
        }
    }
}
