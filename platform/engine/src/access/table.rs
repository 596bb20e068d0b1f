//! The route table: each handler at each of its paths, with all that guards it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use goosy_protocol::{Authentication, CheckKind, RouteKind};
use rustc_hash::FxHashMap;

use super::code::At;
use super::conduct::{CALLS, Check, Conduct, When, kind_of};
use super::origins::{Origin, Origins};
use super::reader::{Call, Conducts};
use super::scopes::Binding;
use super::setup::{Setup, Step};
use super::words;
use crate::files::Language;
use crate::ir::{FunctionKind, Sym};
use crate::link::{FuncId, Site};
use crate::models::Parts;

/// One line of the table.
pub(crate) struct Route {
    pub(crate) kind: RouteKind,
    pub(crate) methods: Vec<String>,
    pub(crate) path: String,
    pub(crate) handler: FuncId,
    pub(crate) authentication: Authentication,
    pub(crate) checks: Vec<(CheckKind, Site)>,
    pub(crate) unread: Vec<String>,
    pub(crate) is_declared_public: bool,
    /// The call or decorator that registers it, and the function which that is in.
    pub(crate) registration: Option<(Site, FuncId)>,
    /// The rules whose sinks the request's data reaches.
    pub(crate) reaches: Vec<&'static str>,
}

/// A route, with what the findings need to know of it.
pub(super) struct Entry<'p> {
    pub(super) route: Route,
    /// Of the handler, and of all that runs for the route.
    pub(super) own: Rc<Conduct<'p>>,
    pub(super) all: Conduct<'p>,
    /// The rule by which a security configuration lets anyone in.
    pub(super) opened_by: Option<(Site, FuncId)>,
    /// Whether middleware gives its response a type that no browser runs.
    pub(super) is_no_page: bool,
}

pub(super) struct Table<'p> {
    conducts: &'p Conducts<'p>,
    origins: &'p Origins<'p>,
    setup: &'p Setup<'p>,
    entries: &'p BTreeMap<FuncId, RouteKind>,
    /// What runs before every route of a language, every remote procedure, or every view with defaults.
    global: RefCell<FxHashMap<(Language, Parts), Rc<Conduct<'p>>>>,
    guards: RefCell<FxHashMap<usize, Rc<Conduct<'p>>>>,
    /// The filters and skips of each class.
    filters: FxHashMap<FuncId, Vec<&'p Step<'p>>>,
}

impl<'p> Table<'p> {
    pub(super) fn new(
        conducts: &'p Conducts<'p>,
        setup: &'p Setup<'p>,
        entries: &'p BTreeMap<FuncId, RouteKind>,
    ) -> Self {
        let mut filters = FxHashMap::<_, Vec<_>>::default();
        for (_, step) in setup.those(Parts::FILTER | Parts::SKIP) {
            let classes = step.at.file.module.functions.iter().zip(0..).filter(|it| {
                it.0.kind == FunctionKind::Class && it.0.span.contains(step.at.expr.span)
            });
            if let Some((_, class)) = classes.min_by_key(|it| it.0.span.len()) {
                filters
                    .entry(step.at.file.function_id(class))
                    .or_default()
                    .push(step);
            }
        }
        Self {
            conducts,
            origins: conducts.origins,
            setup,
            entries,
            global: RefCell::default(),
            guards: RefCell::default(),
            filters,
        }
    }

    pub(super) fn entry(&self, binding: Binding<'p>) -> Entry<'p> {
        let Binding {
            handler,
            class,
            methods,
            scope,
            registration,
        } = binding;
        let program = self.origins.program;
        let (language, path) = (program.file_of(handler).module.language, scope.prefix);
        let kind = self
            .entries
            .get(&handler)
            .copied()
            .unwrap_or(RouteKind::Http);
        let (own, always) = (self.conducts.of_entry(handler), When::default());
        let mut all = Conduct::default();
        scope
            .guards
            .iter()
            .for_each(|(guard, when)| all.after(&self.guard(*guard), when));
        let is_no_page = (scope.guards.iter())
            .any(|(guard, when)| when.covers(&path) && self.guard(*guard).sets_inert_type)
            && !scope
                .guards
                .iter()
                .any(|it| self.guard(it.0).sets_page_type);
        let has_own_rules = class
            .or(program.owner(handler))
            .is_some_and(|it| self.add_class(it, handler, &mut all));
        let has_own_rules = has_own_rules
            || self
                .origins
                .decorators(handler)
                .iter()
                .any(|it| it.name() == "permission_classes");
        let is_public = all.is_public || own.is_public;
        if is_public {
            all.checks.clear();
        } else if kind != RouteKind::Tool {
            let part = if kind == RouteKind::Rpc {
                Parts::INTERCEPTOR
            } else {
                Parts::GLOBAL
            };
            all.after(&self.global(language, part), &always);
            if !has_own_rules && self.takes_defaults(class.or(program.owner(handler)), handler) {
                all.after(&self.global(language, Parts::DEFAULTS), &always);
            }
        }
        let opened_by = self
            .add_matcher(language, &path, &methods, &mut all)
            .filter(|_| kind == RouteKind::Http);
        let mut inner = Conduct::clone(&own);
        // What a sign-in checks is the password, and nobody is signed in yet.
        if words::SIGN_IN.is_match(&path) {
            let declared = self.conducts.of_decorators(handler, CALLS);
            inner
                .checks
                .retain(|check| declared.checks.iter().any(|it| it.site == check.site));
        }
        all.after(&inner, &always);
        all.checks.retain(|it| it.when.covers(&path));
        all.is_public = is_public;
        let is_sure = |it: &Check<'_>| {
            !it.when.is_unsure
                && matches!(it.kind, CheckKind::Authentication | CheckKind::Signature)
        };
        let authentication = match () {
            () if all.checks.iter().any(is_sure) => Authentication::Required,
            () if all.unread.is_empty() && all.checks.iter().all(|it| it.narrows) => {
                Authentication::None
            }
            () => Authentication::Unknown,
        };
        let mut unread = Vec::from_iter(all.unread.iter().map(|&it| it.to_owned()));
        unread.sort();
        unread.dedup();
        let route = Route {
            kind,
            is_declared_public: program.models.vocabulary.is_public(&path),
            methods,
            path,
            handler,
            authentication,
            checks: all.checks.iter().map(|it| (it.kind, it.site)).collect(),
            unread,
            registration,
            reaches: Vec::new(),
        };
        Entry {
            route,
            own,
            all,
            opened_by,
            is_no_page,
        }
    }

    fn guard(&self, at: At<'p>) -> Rc<Conduct<'p>> {
        let read = || {
            let mut conduct = Conduct::default();
            self.conducts.add_guard(at, CALLS, true, &mut conduct);
            Rc::new(conduct)
        };
        self.guards
            .borrow_mut()
            .entry(at.key())
            .or_insert_with(read)
            .clone()
    }

    fn takes_defaults(&self, class: Option<FuncId>, handler: FuncId) -> bool {
        let origins = self.origins;
        let ancestors = class.into_iter().flat_map(|it| origins.ancestors(it));
        let mut marks = ancestors
            .flat_map(|it| origins.bases(it))
            .chain(origins.decorators(handler));
        marks.any(|&it| origins.parts(it).contains(Parts::DEFAULTS))
    }

    fn global(&self, language: Language, part: Parts) -> Rc<Conduct<'p>> {
        let read = || Rc::new(self.read_global(language, part));
        self.global
            .borrow_mut()
            .entry((language, part))
            .or_insert_with(read)
            .clone()
    }

    fn read_global(&self, language: Language, part: Parts) -> Conduct<'p> {
        let (origins, program, mut all) = (self.origins, self.origins.program, Conduct::default());
        let always = When::default();
        for (_, step) in self
            .setup
            .those(part)
            .filter(|it| it.1.at.language() == language)
        {
            let given = if step.is_setting {
                vec![step.at]
            } else {
                step.at.positional().collect()
            };
            given
                .into_iter()
                .for_each(|it| self.conducts.add_guard(it, CALLS, false, &mut all));
        }
        let is_guard = |id: &FuncId| origins.plays(*id, Parts::GUARD);
        let heirs = self
            .setup
            .heirs
            .iter()
            .filter(|it| it.1.language() == language && origins.parts(it.1).contains(part));
        for (method, base) in
            heirs.flat_map(|it| origins.methods(it.0).filter(is_guard).map(|id| (id, it.1)))
        {
            all.after(
                &self
                    .conducts
                    .of(method, Call::entry(CALLS).guarding(true))
                    .as_guard(base),
                &always,
            );
        }
        for &id in self
            .entries
            .keys()
            .filter(|&&it| program.file_of(it).module.language == language)
        {
            let file = program.file_of(id);
            if program
                .models
                .vocabulary
                .of_file(language, file.path.as_str(), part)
                .is_some()
            {
                let matcher = match origins.export(file, "config") {
                    Origin::Expr(config) => config.option("matcher").map(At::strings),
                    _ => None,
                };
                all.after(
                    &self.conducts.of_entry(id),
                    &matcher.map_or(When::default(), matched),
                );
            }
        }
        // Functions that are decorated to run before every request.
        for (_, step) in self.setup.those(Parts::FILTER).filter(|it| {
            part == Parts::GLOBAL && it.1.at.language() == language && language == Language::Python
        }) {
            let own = step
                .at
                .receiver()
                .and_then(|it| origins.expr(it))
                .is_some_and(|it| it.name() != "Blueprint")
                || step.at.name().contains("app_");
            step.at
                .positional()
                .filter(|_| own)
                .for_each(|it| self.conducts.add_guard(it, CALLS, false, &mut all));
        }
        all.checks.retain(|it| !it.narrows);
        all.is_public = false;
        all
    }

    /// Adds what a class does before one of its methods. Says whether that replaces the defaults.
    fn add_class(&self, class: FuncId, handler: FuncId, all: &mut Conduct<'p>) -> bool {
        let (origins, program, always) = (self.origins, self.origins.program, When::default());
        let (language, action) = (
            program.file_of(class).module.language,
            origins.name(handler),
        );
        let (ancestors, mut has_own_rules) = (origins.ancestors(class), false);
        let mut filters: Vec<(At<'p>, bool)> = Vec::new();
        for &ancestor in ancestors.iter().rev() {
            for step in self.filters.get(&ancestor).into_iter().flatten() {
                let listed = |name| {
                    step.at
                        .option(name)
                        .or(step.chain.iter().copied().find(|it| it.name() == name))
                        .map(|it| it.strings().contains(&action))
                };
                if listed("only") == Some(false) || listed("except") == Some(true) {
                    continue;
                }
                let is_unsure = step.at.option("if unless").is_some();
                for named in step
                    .at
                    .positional()
                    .chain(step.at.entry(Sym::BLOCK))
                    .flat_map(|it| {
                        if it.items().is_empty() {
                            vec![it]
                        } else {
                            it.positional().collect()
                        }
                    })
                {
                    let was_set = filters
                        .iter()
                        .any(|it| it.0.string().is_some() && it.0.string() == named.string());
                    filters.retain(|it| it.0.string().is_none() || it.0.string() != named.string());
                    filters.extend(
                        (!step.parts.contains(Parts::SKIP) || (is_unsure && was_set))
                            .then_some((named, is_unsure)),
                    );
                }
            }
        }
        for (filter, is_unsure) in filters {
            let conduct = match filter.string().and_then(|it| origins.method(class, it)) {
                Some(method) => Rc::new(
                    self.conducts
                        .of(method, Call::entry(CALLS).filtering())
                        .as_guard(filter),
                ),
                None if language == Language::Ruby => {
                    let mut conduct = Conduct::default();
                    self.conducts.add_guard(filter, CALLS, false, &mut conduct);
                    Rc::new(conduct)
                }
                None => self.guard(filter),
            };
            all.after(
                &conduct,
                &When {
                    is_unsure,
                    ..When::default()
                },
            );
            all.lookups.extend(&conduct.lookups);
        }
        for &ancestor in &ancestors {
            all.after(&self.conducts.of_decorators(ancestor, CALLS), &always);
            for &base in origins
                .bases(ancestor)
                .iter()
                .filter(|&&it| kind_of(origins.parts(it), it).is_some())
            {
                all.after(&self.guard(base), &always);
            }
            for (name, value) in origins
                .fields(ancestor)
                .into_iter()
                .filter(|_| language == Language::Python)
            {
                let is_rules = program
                    .models
                    .vocabulary
                    .of(language, name)
                    .contains(Parts::MIDDLEWARE);
                if origins.parts(value).contains(Parts::DEPENDENCY)
                    || (is_rules && !std::mem::replace(&mut has_own_rules, true))
                {
                    self.conducts.add_guard(value, CALLS + 1, false, all);
                }
            }
        }
        for method in self
            .hooks(&ancestors)
            .into_iter()
            .filter(|&it| it != handler)
        {
            all.after(
                &self.conducts.of(method, Call::entry(CALLS).filtering()),
                &always,
            );
        }
        has_own_rules
    }

    /// The methods that run before each of a class's handlers.
    fn hooks(&self, ancestors: &[FuncId]) -> Vec<FuncId> {
        let origins = self.origins;
        let all = ancestors.iter().flat_map(|&it| origins.methods(it));
        let is_hook = |&id: &FuncId| origins.plays(id, Parts::HOOK) || origins.is_hook(id);
        all.filter(is_hook).collect()
    }

    /// Applies the first rule of a security configuration that matches. Gives it if it lets anyone in.
    fn add_matcher(
        &self,
        language: Language,
        path: &str,
        methods: &[String],
        all: &mut Conduct<'p>,
    ) -> Option<(Site, FuncId)> {
        let is_rule = |it: &At<'p>| {
            self.origins
                .parts(*it)
                .intersects(Parts::AUTHENTICATION | Parts::ROLE | Parts::PUBLIC)
        };
        let rules = self
            .setup
            .those(Parts::MATCHER)
            .filter(|it| it.1.at.language() == language);
        let rules = rules
            .filter_map(|(_, step)| Some((step.at, step.chain.first().copied().filter(is_rule)?)));
        let matches = |at: At<'p>| {
            let patterns = Vec::from_iter(
                at.positional()
                    .filter_map(|it| self.origins.expr(it))
                    .flat_map(At::strings),
            );
            let named = at
                .positional()
                .next()
                .filter(|it| it.string().is_none())
                .map_or(Vec::new(), |it| words::verbs(it.name()));
            let is_for_all = at.items().len() == named.len();
            (named.is_empty() || named.iter().any(|it| methods.contains(it)))
                && (is_for_all || patterns.iter().any(|it| fits(it, path)))
        };
        let (matcher, rule) = rules
            .filter(|it| matches(it.0))
            .min_by_key(|it| (it.0.file.index, it.0.expr.span.end))?;
        let mut site = rule.site();
        site.span.start = matcher
            .receiver()
            .map_or(site.span.start, |it| it.expr.span.end);
        site.span.start += rule.file.text[site.span.start as usize..]
            .find(matcher.name())
            .unwrap_or(0) as u32;
        let Some(kind) = kind_of(self.origins.parts(rule), rule.to(&rule.call()?.callee))
            .filter(|_| !self.origins.parts(rule).contains(Parts::PUBLIC))
        else {
            all.checks.clear();
            return Some((site, matcher.function));
        };
        for kind in [CheckKind::Authentication, kind] {
            all.add(Check::new(kind, site, When::default()));
        }
        None
    }
}

/// The paths of a middleware's `matcher`, of which `/((?!api|static).*)` lists those left out.
fn matched(patterns: Vec<&str>) -> When<'_> {
    let excluded = patterns
        .iter()
        .filter_map(|it| it.split_once("(?!")?.1.split(')').next());
    When {
        is_unsure: false,
        except: excluded
            .flat_map(|it| it.split('|'))
            .filter(|it| !it.starts_with('.'))
            .collect(),
        only: vec![patterns.iter().map(|&it| it.into()).collect()],
    }
}

/// Whether a route fits a pattern in which `*` and `{name}` are one segment, and `**` any number.
fn fits(pattern: &str, route: &str) -> bool {
    let mut segments = route.split('/').filter(|it| !it.is_empty());
    for wanted in pattern.split('/').filter(|it| !it.is_empty()) {
        match (wanted, segments.next()) {
            ("**", _) => return true,
            (_, Some(own)) if wanted == own || wanted.starts_with(['*', '{']) => {}
            _ => return false,
        }
    }
    segments.next().is_none()
}
