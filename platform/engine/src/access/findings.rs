//! The flaws that a route table shows.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use goosy_protocol::{Authentication, CheckKind, Confidence, Mode, RouteKind};
use regex::Regex;

use super::code::At;
use super::conduct::{Slip, start_of};
use super::origins::Origins;
use super::records::Records;
use super::table::Entry;
use super::words;
use crate::checks::Hit;
use crate::link::{FuncId, Site};
use crate::rules::RuleId;
use crate::syntax::compiled;

/// Whether some code runs a statement that changes data.
pub(super) fn is_change(code: &str) -> bool {
    static CHANGE: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#"(?i-u)["'`]\s*(insert\s+into|update\s|delete\s+from)"#));
    CHANGE.is_match(start_of(code))
}

pub(super) struct Review<'r, 'p> {
    pub(super) origins: &'p Origins<'p>,
    pub(super) entries: &'r [Entry<'p>],
    pub(super) mode: Mode,
    pub(super) hits: &'r mut Vec<Hit>,
}

impl<'p> Review<'_, 'p> {
    pub(super) fn run(&mut self) {
        let unowned = RuleId::known("record-without-owner");
        let by_models = Vec::from_iter(self.hits.extract_if(.., |it| it.rule == unowned));
        let (records, entries) = (Records::new(self.origins), self.entries);
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            files.entry(self.file_of(entry)).or_default().push(entry);
        }
        let start = self.hits.len();
        for siblings in files.values() {
            for &entry in siblings.iter().filter(|it| !it.route.is_declared_public) {
                self.open(entry, siblings);
                self.unowned(entry, siblings, &records, &by_models);
                self.slips(entry);
                if let Some((at, model)) = records.exposed(entry) {
                    self.add(
                        "password-in-reply",
                        place(at),
                        vec![(
                            model,
                            "this model has the credential, and nothing hides it".into(),
                        )],
                    );
                }
                if let Some((at, field)) = records.overwritten(entry) {
                    self.add(
                        "mass-assignment",
                        place(at),
                        vec![(field, "the request can set this field too".into())],
                    );
                }
            }
        }
        let (mut seen, new) = (BTreeSet::new(), self.hits.split_off(start));
        let is_known = |hit: &Hit, all: &[Hit]| {
            all.iter()
                .any(|it| it.rule == hit.rule && it.function == hit.function)
        };
        let new = Vec::from_iter(
            new.into_iter()
                .filter(|it| seen.insert((it.rule, it.site)) && !is_known(it, self.hits)),
        );
        self.hits.extend(new);
    }

    fn file_of(&self, entry: &Entry<'_>) -> u32 {
        entry
            .route
            .registration
            .map_or(self.origins.program.home(entry.route.handler), |it| {
                it.0.file
            })
    }

    fn add(
        &mut self,
        rule: &str,
        (site, function): (Site, FuncId),
        evidence: Vec<(Site, String)>,
    ) -> &mut Hit {
        let rule = RuleId::known(rule);
        self.hits.push(Hit {
            rule,
            site,
            call: site,
            function,
            severity: rule.definition().severity,
            confidence: Confidence::Medium,
            trail: None,
            builder: None,
            weak_check: None,
            evidence,
            is_unauthenticated: false,
        });
        self.hits.last_mut().expect("one was just added")
    }

    /// The first line of a handler.
    fn head(&self, handler: FuncId) -> Site {
        super::head(self.origins.program, handler)
    }

    /// A route that asks nobody who they are.
    fn open(&mut self, entry: &Entry<'p>, siblings: &[&Entry<'p>]) {
        let (route, program) = (&entry.route, self.origins.program);
        let is_http = matches!(route.kind, RouteKind::Http | RouteKind::Action);
        if route.authentication != Authentication::None || entry.all.is_public || !is_http {
            return;
        }
        let place = route
            .registration
            .unwrap_or((self.head(route.handler), route.handler));
        let names = format!("{} {}", route.path, self.origins.name(route.handler));
        let is_change = route
            .methods
            .iter()
            .any(|it| !matches!(it.as_str(), "GET" | "HEAD" | "OPTIONS"))
            || route.kind == RouteKind::Action;
        let code = program.code(program.site_of(route.handler));
        if names.to_ascii_lowercase().contains("webhook") && (is_change || route.methods.is_empty())
        {
            let is_verified = words::SIGNATURE.is_match(&code)
                || ["secret", "token", "verif"]
                    .iter()
                    .any(|it| code.to_ascii_lowercase().contains(it));
            if entry.own.writes
                && !is_verified
                && !entry.all.knows_caller
                && !route.path.contains([':', '{', '<', '['])
            {
                self.add("webhook-unverified", place, Vec::new());
            }
            return;
        }
        let text = program.file_of(route.handler).text;
        if entry.own.serves_tools && !text.contains("127.0.0.1") && !text.contains("localhost") {
            let evidence = vec![(
                self.head(route.handler),
                "this handler serves an agent's tools".into(),
            )];
            self.add("missing-authentication", place, evidence);
            return;
        }
        if words::SIGN_IN.is_match(&names)
            || words::PUBLIC.is_match(&names)
            || entry.all.knows_caller
        {
            return;
        }
        let is_dangerous = route
            .reaches
            .iter()
            .any(|it| matches!(*it, "command" | "code"));
        let is_admin = route.path.split('/').any(|it| it == "admin");
        let is_sensitive = (is_change && entry.own.writes) || is_admin || is_dangerous;
        // With few routes in its file, its like are those below the same folder of the site.
        let folder = |it: &Entry<'_>| {
            it.route
                .path
                .rsplit_once('/')
                .map(|it| it.0.to_owned())
                .filter(|it| it.len() > 1)
        };
        let near = Vec::from_iter(self.entries.iter().filter(|it| {
            folder(it).is_some() && (folder(it) == folder(entry) || it.route.path == route.path)
        }));
        let like = if siblings.len() > 2 {
            siblings
        } else {
            &near[..]
        };
        let (closed, open): (Vec<&&Entry<'p>>, Vec<_>) =
            like.iter().partition(|it| asks_sign_in(it));
        let is_guarded_elsewhere = self
            .entries
            .iter()
            .find(|it| it.route.authentication == Authentication::Required);
        let (place, example, is_rule) =
            match (entry.opened_by, closed.first(), is_guarded_elsewhere) {
                (Some(rule), _, Some(example)) if is_admin => (rule, example, true),
                (None, Some(example), _) => (
                    place,
                    **example,
                    closed.len() >= open.len().div_ceil(2).max(2),
                ),
                _ => return,
            };
        let is_sure = is_sensitive && is_rule;
        if is_sure || (self.mode == Mode::Deep && (is_sensitive || is_change)) {
            let check = example
                .route
                .checks
                .iter()
                .find(|it| it.0 == CheckKind::Authentication);
            let site = check.map_or(
                example
                    .route
                    .registration
                    .map_or(self.head(example.route.handler), |it| it.0),
                |it| it.1,
            );
            let mut evidence = vec![(site, format!("`{}` has this check", example.route.path))];
            evidence.push((
                self.head(route.handler),
                format!("`{}` has none", route.path),
            ));
            self.add("missing-authentication", place, evidence)
                .confidence = if is_sure {
                Confidence::Medium
            } else {
                Confidence::Low
            };
        }
    }

    /// A record that any user can have by its id.
    fn unowned(
        &mut self,
        entry: &Entry<'p>,
        siblings: &[&Entry<'p>],
        records: &Records<'p>,
        by_models: &[Hit],
    ) {
        let is_tied = |it: &Entry<'_>| it.all.has(CheckKind::Ownership);
        let is_for_users = asks_sign_in(entry) || entry.own.knows_caller;
        let is_guarded = is_tied(entry)
            || entry.all.has(CheckKind::Role)
            || entry.all.has(CheckKind::Signature)
            || entry.own.ties
            || entry
                .all
                .unread
                .iter()
                .any(|it| !words::SIGNED_IN.is_match(it));
        if !is_for_users
            || is_guarded
            || words::SIGN_IN.is_match(&entry.route.path)
            || words::RIGHTS.is_match(&entry.route.path)
        {
            return;
        }
        let modelled = by_models
            .iter()
            .find(|it| it.function == entry.route.handler);
        let lookups = || entry.own.lookups.iter().chain(&entry.all.lookups).copied();
        let Some(place) = modelled.map(|it| (it.site, it.function)).or(entry
            .own
            .lookups
            .last()
            .or(entry.all.lookups.last())
            .copied()
            .map(place))
        else {
            return;
        };
        let owned = lookups()
            .find_map(|it| records.owner_of(it))
            .map(|it| (it, "such a record has an owner".to_owned()));
        let is_alike = |it: &&&Entry<'p>| {
            let subject = |it: &Entry<'_>| {
                it.route
                    .path
                    .split(['?', '/'])
                    .find(|it| !it.is_empty() && *it != "api")
                    .map(str::to_owned)
            };
            is_tied(it)
                && subject(it) == subject(entry)
                && !(it.own.lookups.is_empty() && it.all.lookups.is_empty())
        };
        let scoped = siblings.iter().find(is_alike).and_then(|sibling| {
            let check = sibling
                .route
                .checks
                .iter()
                .find(|it| it.0 == CheckKind::Ownership)?;
            Some((
                check.1,
                "a route beside it ties the record to the caller".to_owned(),
            ))
        });
        let mut evidence = Vec::from_iter(owned.into_iter().chain(scoped));
        let is_sure = !evidence.is_empty()
            || (modelled.is_some()
                && asks_sign_in(entry)
                && (!records.is_known(lookups()) || entry.route.path.contains("user")));
        if is_sure || (self.mode == Mode::Deep && modelled.is_some()) {
            evidence.push((
                self.head(entry.route.handler),
                "this handler takes the id from the request".into(),
            ));
            let hit = self.add("record-without-owner", place, evidence);
            hit.call = modelled.map_or(hit.call, |it| it.call);
            hit.confidence = if is_sure {
                Confidence::Medium
            } else {
                Confidence::Low
            };
        }
    }

    fn slips(&mut self, entry: &Entry<'p>) {
        for &(slip, at) in entry
            .all
            .slips
            .iter()
            .filter(|_| !words::SIGN_IN.is_match(&entry.route.path))
        {
            let (rule, note) = match slip {
                Slip::Ignored => (
                    "check-without-effect",
                    "it only gives an answer, which nothing reads",
                ),
                Slip::NotAwaited => (
                    "check-without-effect",
                    "it is not awaited, so the handler goes on before it fails",
                ),
                Slip::RunsOn => (
                    "check-without-effect",
                    "nothing returns after this refusal, so the handler goes on",
                ),
                Slip::Claimed => (
                    "client-controlled-authorization",
                    "the sender writes this value",
                ),
                Slip::Unverified => (
                    "jwt-verification-disabled",
                    "the caller is taken from a token that anyone can write",
                ),
            };
            self.add(rule, place(at), vec![(at.site(), note.into())]);
        }
    }
}

/// Whether a route is for signed-in users, as far as its checks or the names of those unread say.
fn asks_sign_in(entry: &Entry<'_>) -> bool {
    entry.route.authentication == Authentication::Required
        || entry
            .all
            .unread
            .iter()
            .any(|it| words::SIGNED_IN.is_match(it))
}

fn place(at: At<'_>) -> (Site, FuncId) {
    (at.site(), at.function)
}
