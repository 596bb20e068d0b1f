//! Access control, judged from how a route compares with its siblings and from the words in it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use goosy_protocol::{Confidence, Mode};
use regex::Regex;

use super::Hit;
use crate::files::Language;
use crate::ir::FunctionKind;
use crate::ir::Span;
use crate::link::{FuncId, Program, Site};
use crate::rules::RuleId;
use crate::syntax::compiled;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;

/// A call or decorator that hands a function to a framework.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Route {
    pub(super) site: Site,
    pub(super) handler: FuncId,
    /// The function that holds the site.
    pub(super) within: FuncId,
}

static AUTHENTICATES: LazyLock<Regex> = LazyLock::new(|| {
    compiled(concat!(
        r"(?i-u)logged_?in|auth(enticat|ori[sz]|_?required|_?middleware|_?token|_?user|\b)|(login|token|jwt|admin|roles?|staff|key)_?(required|only)",
        r"|(requires?|verify|check|validate|ensure)_?(auth|login|admin|user|role|perm|token|jwt|scope|session|api)|current_?(active_?)?user|is_?admin|admin_?user",
        r"|(req|request|\bg|ctx)\.(user|session)\b|in\ssession\b|[\s(!=]session(\[|\.get\()|permission|@Secured|RolesAllowed|guard|protect|principal|\bjwt\b|deny",
    ))
});
static CHANGES: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r#"(?i-u)^[\w.$@:>\\-]*(post|put|patch|delete)(mapping)?\b|methods?\s*=[\s\[({\w"'.,]*(post|put|patch|delete)\b"#,
    )
});
static WRITES: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r#"(?i-u)(\.|->|::)(save|commit|create|delete|destroy|remove|update|insert)\w*\(|["'`]\s*(insert\s+into|update\s|delete\s+from)"#,
    )
});
static IS_PUBLIC: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r"(?i-u)log_?(in|out)|sign_?(in|up|out)|regist|reset|forgot|recover|hook|callback|token|auth|contact|subscribe|verif|confirm|activat|public|feedback",
    )
});
static TIES_TO_USER: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r"(?i-u)current_?user|\.user\b|[\s(=]session(\[|\.get\()|\.session\.\w*(user|id)|owner|principal|permi|authori[sz]|identity|forbid|\b403\b|can_?[a-z]+\(",
    )
});
static IS_PRIVILEGED: LazyLock<Regex> =
    LazyLock::new(|| compiled(r"(?i-u)admin|staff|role|permission|superuser"));

/// The authentication that a route has from its router, or from the class of its handler.
struct Inherited<'a> {
    program: &'a Program<'a>,
    classes: OnceCell<FxHashMap<&'a str, FuncId>>,
}

impl<'a> Inherited<'a> {
    fn new(program: &'a Program<'a>) -> Self {
        Self {
            program,
            classes: OnceCell::new(),
        }
    }

    fn covers(&self, route: Route) -> bool {
        let (program, site) = (self.program, route.site);
        let router = program.text(site).split_once('.').map_or("", |it| it.0);
        let before = &program.files[site.file as usize].text[..site.span.start as usize];
        let sets_up = |line: &&str| {
            let rest = line
                .split_once(router)
                .filter(|it| !it.0.ends_with(|c: char| c.is_alphanumeric() || c == '_'));
            rest.is_some_and(|it| {
                [" = ", " := ", ".use(", ".Use("]
                    .iter()
                    .any(|start| it.1.starts_with(start))
            })
        };
        // Middleware that is mounted at a path guards only what is below that.
        let is_mounted = |line: &&str| [".use('", ".use(\""].iter().any(|it| line.contains(it));
        let setup = before
            .lines()
            .filter(|it| !router.is_empty() && sets_up(it) && !is_mounted(it));
        let head = |class| {
            program
                .text(program.site_of(class))
                .lines()
                .next()
                .unwrap_or_default()
        };
        let mut lines = setup.chain(program.owner(route.handler).map(head));
        lines.any(|line| self.names_a_check(line, route.handler))
    }

    /// Whether a line, or a class that it names other than the handler's own, shows a check.
    fn names_a_check(&self, line: &str, handler: FuncId) -> bool {
        let program = self.program;
        let classes = self.classes.get_or_init(|| {
            let all = program
                .functions()
                .filter(|&id| program.function(id).kind == FunctionKind::Class);
            all.map(|id| (&*program.function(id).name, id)).collect()
        });
        let named = line
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter_map(|word| classes.get(word));
        let mut others = named.filter(|&&class| Some(class) != program.owner(handler));
        AUTHENTICATES.is_match(line)
            || others.any(|&class| AUTHENTICATES.is_match(&program.code(program.site_of(class))))
    }
}

/// Adds the routes that lack their siblings' authentication, and keeps of the lookups by a
/// request's id only those that a signed-in user can aim at someone else's record.
pub(super) fn review(
    program: &Program<'_>,
    mode: Mode,
    mut routes: Vec<Route>,
    hits: &mut Vec<Hit>,
) {
    routes.sort_by_key(|route| (route.site, program.site_of(route.handler)));
    routes.dedup();
    let whole = |id: FuncId| {
        let function = program.function(id);
        program.code(Site {
            file: program.home(id),
            span: Span {
                start: function.lead,
                ..function.span
            },
        })
    };
    let inherited = Inherited::new(program);
    let mut guarded = BTreeMap::<FuncId, bool>::new();
    let sites: Vec<_> = routes.chunk_by(|a, b| a.site == b.site).collect();
    for siblings in sites.chunk_by(|a, b| a[0].site.file == b[0].site.file) {
        let texts = |site: &[Route]| {
            std::iter::once(program.code(site[0].site))
                .chain(site.iter().map(|route| whole(route.handler)))
                .collect::<Vec<_>>()
        };
        let (closed, open): (Vec<&[Route]>, Vec<_>) = siblings.iter().partition(|site| {
            texts(site).iter().any(|text| AUTHENTICATES.is_match(text)) || inherited.covers(site[0])
        });
        for route in closed.iter().copied().flatten() {
            let (handler, registration) = (whole(route.handler), program.code(route.site));
            let mut head = handler
                .lines()
                .take_while(|line| line.trim_start().starts_with('@'))
                .chain(registration.lines().take(1));
            guarded.insert(
                route.handler,
                !head.any(|line| IS_PRIVILEGED.is_match(line)),
            );
        }
        for site in &open {
            let texts = texts(site);
            let registration = texts[0].lines().next().unwrap_or_default();
            let is_public = IS_PUBLIC.is_match(registration)
                || site
                    .iter()
                    .any(|route| IS_PUBLIC.is_match(&program.function(route.handler).name));
            // The call that registers a route may itself be named `delete`.
            let lines = texts[1..].iter().flat_map(|text| text.lines());
            let writes = lines
                .filter(|it| !it.trim_start().starts_with('@'))
                .any(|it| WRITES.is_match(it));
            let is_sensitive =
                (CHANGES.is_match(&texts[0]) && writes) || registration.contains("/admin");
            // Spring's rules are usually in one place, far from its routes.
            let is_local = program.files[site[0].site.file as usize].module.language
                != Language::Java
                || closed.iter().any(|site| {
                    ["@PreAuthorize", "@Secured", "@RolesAllowed"]
                        .iter()
                        .any(|mark| whole(site[0].handler).contains(mark))
                });
            let confidence =
                if is_sensitive && is_local && closed.len() >= open.len().div_ceil(2).max(2) {
                    Confidence::Medium
                } else {
                    Confidence::Low
                };
            let is_shown = confidence > Confidence::Low
                || (mode == Mode::Deep && (is_sensitive || CHANGES.is_match(&texts[0])));
            if is_shown && !is_public && !closed.is_empty() {
                let rule = RuleId::known("missing-authentication");
                hits.push(Hit {
                    rule,
                    site: site[0].site,
                    call: site[0].site,
                    function: site[0].within,
                    severity: rule.definition().severity,
                    confidence,
                    trail: None,
                    builder: None,
                    weak_check: None,
                });
            }
        }
    }
    let unowned = RuleId::known("record-without-owner");
    hits.retain(|hit| {
        let rest = Site {
            span: Span {
                end: program.function(hit.function).span.end,
                ..hit.site.span
            },
            ..hit.site
        };
        hit.rule != unowned
            || (guarded.get(&hit.function) == Some(&true)
                && !TIES_TO_USER.is_match(&program.code(rest)))
    });
}
