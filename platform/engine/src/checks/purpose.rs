//! What code is for. A digest that is a cache key protects nothing, and debugging is harmless on a
//! developer's machine.

use crate::ir::{Expr, Stmt};
use std::sync::LazyLock;

use regex::Regex;

use super::Hit;
use crate::ir::Span;
use crate::link::{Program, Site};
use crate::syntax::compiled;

/// How many bytes of code on each side of a digest's statement can say what it is for.
const NEAR: u32 = 1200;

pub(super) fn protects(program: &Program<'_>, hit: &Hit) -> bool {
    static PROTECTING: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"(?i-u)passw|pwd|secret|token|(\b|_)sign|signature|hmac|(\b|_)auth(\b|_|entic)|credential|salt|verif|integrity|session|nonce|api_?key|encrypt|tamper",
        )
    });
    static NAMING: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r"(?i-u)etag|cache|avatar|dedup|colou?r|bucket|shard|throttl|rate_?limit|file_?name|content-md5|websocket",
        )
    });
    let function = program.function(hit.function);
    let text = program.files[hit.site.file as usize].text;
    let Span { start, end } = hit.call.span;
    let around = |reach: u32| {
        let start =
            text.ceil_char_boundary(start.saturating_sub(reach).max(function.span.start) as usize);
        let end = text.floor_char_boundary((end + reach).min(function.span.end) as usize);
        program.code(Site {
            span: Span {
                start: start as u32,
                end: end as u32,
            },
            ..hit.site
        })
    };
    let first = text[..start as usize].rfind('\n').map_or(0, |at| at + 1);
    let line = text[first..].lines().next().unwrap_or_default();
    let owner = program
        .owner(hit.function)
        .map_or("", |it| &program.function(it).name);
    // The nearest words decide.
    let verdict = |words: &str| match (NAMING.is_match(words), PROTECTING.is_match(words)) {
        (false, false) => None,
        (is_name, is_protected) => Some(is_protected && !is_name),
    };
    [line, &function.name, &around(NEAR), owner]
        .into_iter()
        .find_map(verdict)
        .unwrap_or(false)
}

/// Whether a setting is made only in a branch that tests for a developer's machine.
pub(super) fn is_for_development(program: &Program<'_>, hit: &Hit) -> bool {
    static TEST: LazyLock<Regex> = LazyLock::new(|| {
        compiled(
            r#"(?i-u)[\w\s]===?\s*["'](dev(elopment)?|local|test)["']|!==?\s*["']prod(uction)?["']|(^|[\s(.])(is_?dev\w*|development\?)"#,
        )
    });
    fn is_within(block: &[Stmt], span: Span, is_test: &dyn Fn(&Expr) -> bool) -> bool {
        block.iter().any(|stmt| match stmt {
            Stmt::Branch { arms, .. } => arms.iter().any(|arm| {
                let has = |it: &Stmt| matches!(it, Stmt::Eval(it) if it.span.contains(span));
                (arm.test.as_ref().is_some_and(is_test) && arm.body.iter().any(has))
                    || is_within(&arm.body, span, is_test)
            }),
            Stmt::Block(_, body) => is_within(body, span, is_test),
            _ => false,
        })
    }
    let text = program.files[hit.site.file as usize].text;
    is_within(&program.function(hit.function).body, hit.call.span, &|it| {
        TEST.is_match(it.span.text(text))
    })
}
