//! Things that are not calls and can still be flaws. Each is checked as a call of a built-in name,
//! which the models make a sink of some rule.

use std::sync::LazyLock;

use regex::Regex;

use crate::class::Classes;
use crate::domain::{Atom, Taint, Value};
use crate::flow::{Args, Transfer, Watcher, check_intrinsic};
use crate::ir::{Span, Sym};
use crate::syntax::compiled;

/// Words for a user's rights.
pub(crate) static RIGHTS: LazyLock<Regex> = LazyLock::new(|| {
    compiled(r"(?i-u)admin|role|logged_?in|authenticated|privilege|superuser|access_?level")
});

/// MongoDB takes the operand of one of these as a value, whatever operators it holds.
const COMPARISONS: [Sym; 7] = [
    Sym::of("$eq"),
    Sym::of("$ne"),
    Sym::of("$gt"),
    Sym::of("$gte"),
    Sym::of("$lt"),
    Sym::of("$lte"),
    Sym::of("$in"),
];

pub(crate) struct Rules;

impl Watcher for Rules {
    /// Its name may say that it must not be predictable.
    fn named(&self, run: &mut Transfer<'_>, value: &Value, name: &str, span: Span) {
        static SECRET: LazyLock<Regex> = LazyLock::new(|| {
            compiled(
                r"(?i-u)token|secret|passw(or)?d|nonce|salt|otp|\b(iv|pin|sid)\b|(api|session|private|reset|auth|access|verification|confirmation|activation|encryption)_?(key|id|code|link)",
            )
        });
        if value
            .taints()
            .iter()
            .any(|taint| taint.classes.meets(Classes::RANDOM))
            && SECRET.is_match(name)
        {
            check_intrinsic(run, "<secret>", &Args::new(span, [value.clone()]));
        }
    }

    fn entry(
        &self,
        run: &mut Transfer<'_>,
        keys: &[Sym],
        value: Value,
        written: Span,
        map: Span,
    ) -> Value {
        if value.is_untrusted() {
            let before = run
                .memory
                .file
                .text
                .get(..written.start as usize)
                .unwrap_or_default();
            self.named(
                run,
                &value,
                before
                    .trim_end()
                    .rsplit([' ', '{', '\n'])
                    .next()
                    .unwrap_or_default(),
                map,
            );
        }
        match keys {
            [key] if COMPARISONS.contains(key) => {
                value.map_taints(|taint| taint.without(Classes::NOSQL))
            }
            _ => value,
        }
    }

    /// The data may be a cookie or a header that decides about rights.
    fn compared(&self, run: &mut Transfer<'_>, data: &Value, expected: &Value, span: Span) {
        if !expected.surely(|atom| matches!(atom, Atom::Str(_) | Atom::Int(_) | Atom::Bool(_))) {
            return;
        }
        let (models, code) = (run.memory.view.models, span.text(run.memory.file.text));
        let is_claim = |taint: &&Taint| match taint.origin.source(models) {
            Some(source) => source.claimed,
            None => RIGHTS.is_match(code),
        };
        let claims = Value::carrying(data.taints().iter().filter(is_claim).copied());
        if claims.is_tainted() {
            check_intrinsic(run, "<claim>", &Args::new(span, [claims]));
        }
    }

    fn placed(
        &self,
        run: &mut Transfer<'_>,
        before: &str,
        data: &Value,
        hosts: &mut Value,
        span: Span,
    ) {
        static REFRESH: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r#"(?i-u)refresh["':\s]+(content=["'])?[0-9\x01]+\s*;\s*url='?$"#)
        });
        if before.ends_with(['=', '\'']) && REFRESH.is_match(before) {
            check_intrinsic(run, "<refresh>", &Args::new(span, [data.clone()]));
        } else if before.ends_with("://") {
            hosts.join(data);
        }
    }

    /// The address may be a link that is sent with a secret in it.
    fn linked(&self, run: &mut Transfer<'_>, address: &str, hosts: Value, span: Span) {
        static RECOVERY: LazyLock<Regex> = LazyLock::new(|| {
            compiled(r"(?i-u)://\x01[!-~\x01]*(reset|recover|forgot|magic)[!-~]*\x01")
        });
        if RECOVERY.is_match(address) {
            check_intrinsic(run, "<recovery>", &Args::new(span, [hosts]));
        }
    }
}
