//! Where a router is mounted, and what runs before the routes on it.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::code::{At, function_of};
use super::conduct::When;
use super::origins::{Origin, Origins};
use super::setup::{Setup, Step};
use crate::files::Language;
use crate::ir::ExprKind;
use crate::link::{FuncId, Site};
use crate::models::Parts;

/// How many routers and groups may lie above a route. Those further up are not seen.
const DEPTH: u8 = 16;

/// How many routes may be chained on one router.
const CHAIN: usize = 256;

/// At how many places a route is listed.
const PLACES: usize = 8;

/// The names of the arguments that give a router's prefix, and its middleware.
const PREFIX: &str = "prefix url_prefix";
pub(super) const MIDDLEWARE: &str =
    "dependencies middleware auth guards preHandler onRequest preValidation beforeHandle";

#[derive(Clone, Default)]
pub(super) struct Scope<'p> {
    pub(super) prefix: String,
    pub(super) guards: Vec<(At<'p>, When<'p>)>,
}

impl<'p> Scope<'p> {
    pub(super) fn below(mut self, path: &str, language: Language) -> Self {
        self.prefix = join(&self.prefix, path, language);
        self
    }

    fn guarded(mut self, guards: impl IntoIterator<Item = At<'p>>) -> Self {
        self.guards
            .extend(guards.into_iter().map(|it| (it, When::default())));
        self
    }
}

/// A path below a prefix. Only Python's frameworks tell `/a/` from `/a`.
pub(super) fn join(prefix: &str, path: &str, language: Language) -> String {
    let path = path.trim_start_matches('^').trim_end_matches('$');
    match path {
        "" => prefix.to_owned(),
        "/" if !prefix.is_empty() && language != Language::Python => prefix.to_owned(),
        _ => format!(
            "{}/{}",
            prefix.trim_end_matches('/'),
            path.trim_start_matches('/')
        ),
    }
}

/// Tells one router from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Router {
    Made(usize),
    Given(FuncId, usize),
}

pub(super) struct Scopes<'p> {
    origins: &'p Origins<'p>,
    setup: &'p Setup<'p>,
    /// The steps that mount each router, each with the path that a list gives it.
    mounts: FxHashMap<Router, Vec<(usize, String)>>,
    /// What is added to each, with the step that adds it.
    middleware: FxHashMap<Router, Vec<(usize, At<'p>)>>,
}

impl<'p> Scopes<'p> {
    pub(super) fn new(
        origins: &'p Origins<'p>,
        setup: &'p Setup<'p>,
        routers: impl Iterator<Item = At<'p>>,
    ) -> Self {
        let mut scopes = Self {
            origins,
            setup,
            mounts: FxHashMap::default(),
            middleware: FxHashMap::default(),
        };
        let steps = || {
            setup
                .those(Parts::MOUNT | Parts::MIDDLEWARE)
                .filter(|it| !it.1.is_setting)
        };
        let holders = steps().filter_map(|it| it.1.at.receiver().or(it.1.holder));
        let routers =
            FxHashSet::from_iter(routers.chain(holders).filter_map(|it| scopes.router(it)));
        for (index, step) in steps() {
            let receiver = step.at.receiver().and_then(|it| scopes.router(it));
            let mut given = Vec::from_iter(step.at.positional().filter(|it| !scopes.is_path(*it)));
            let mounted = |at: At<'p>| {
                scopes
                    .mounted(at)
                    .filter(|it| routers.contains(it) && Some(*it) != receiver)
            };
            if let Some(position) = given
                .iter()
                .position(|it| mounted(*it).is_some())
                .filter(|_| step.parts.contains(Parts::MOUNT))
            {
                let at = given.remove(position);
                let router = mounted(at);
                router.into_iter().for_each(|it| {
                    scopes
                        .mounts
                        .entry(it)
                        .or_default()
                        .push((index, String::new()))
                });
            } else if step.parts.contains(Parts::MOUNT) {
                let mut listed = scopes.listed(step.at);
                listed.retain(|it| routers.contains(&it.0) && Some(it.0) != receiver);
                given.retain(|_| listed.is_empty());
                for (router, path) in listed {
                    scopes.mounts.entry(router).or_default().push((index, path));
                }
            }
            if let Some(receiver) = receiver.filter(|_| {
                step.parts.contains(Parts::MIDDLEWARE) && !step.parts.contains(Parts::PREFIX)
            }) {
                given.retain(|it| {
                    !scopes.origins.parts(*it).contains(Parts::MOUNT)
                        && !matches!(it.name(), "routes" | "allowedMethods")
                });
                scopes
                    .middleware
                    .entry(receiver)
                    .or_default()
                    .extend(given.into_iter().map(|it| (index, it)));
            }
        }
        scopes
    }

    fn is_path(&self, at: At<'p>) -> bool {
        self.origins.expr(at).is_some_and(|it| {
            matches!(it.expr.kind, ExprKind::Const(_) | ExprKind::Concat(_))
                || it.strings().first().is_some_and(|it| it.starts_with('/'))
                    && it.items().len() == it.strings().len()
                    && it.call().is_none()
        })
    }

    fn router(&self, mut at: At<'p>) -> Option<Router> {
        for _ in 0..CHAIN {
            match self.origins.of(at) {
                Origin::Expr(made) if made.call().is_some() && self.is_same_router(made) => {
                    at = made.receiver()?
                }
                Origin::Expr(made) => return Some(Router::Made(made.key())),
                Origin::Param(function, position) => {
                    return Some(Router::Given(function, position));
                }
                _ => break,
            }
        }
        None
    }

    /// Whether a call gives back the router that it is made on.
    fn is_same_router(&self, call: At<'p>) -> bool {
        let parts = self.origins.parts(call);
        call.receiver()
            .is_some_and(|it| it.expr.span.end <= call.expr.span.end && it.call().is_some())
            && parts.intersects(Parts::ROUTE | Parts::MOUNT)
            && !parts.contains(Parts::PREFIX)
    }

    /// The router that an argument stands for: `router`, `router.routes()`, `include("app.urls")`, a
    /// function that gives one, or one that is given it.
    fn mounted(&self, at: At<'p>) -> Option<Router> {
        let origins = self.origins;
        let Some(made) = origins.expr(at) else {
            return self.router(at);
        };
        let inner = made.positional().next_back().filter(|_| {
            made.call().is_some() && matches!(made.name(), "include" | "StripPrefix" | "fp")
        });
        if let Some(module) = inner.and_then(At::string) {
            let end = format!("{}.py", module.replace('.', "/"));
            let is_named = |path: &str| {
                path.strip_suffix(&end)
                    .is_some_and(|it| it.is_empty() || it.ends_with('/'))
            };
            let file = origins
                .program
                .files
                .iter()
                .find(|it| is_named(it.path.as_str()))?;
            let Origin::Expr(list) = origins.export(file, "urlpatterns") else {
                return None;
            };
            return Some(Router::Made(list.key()));
        }
        let returned = || {
            let [id] = origins.callees(made)[..] else {
                return None;
            };
            match origins.program.function(id).body.last()? {
                crate::ir::Stmt::Return(expr) => self.router(At {
                    file: origins.program.file_of(id),
                    function: id,
                    expr,
                }),
                _ => None,
            }
        };
        match (inner, function_of(made)) {
            (Some(inner), _) if inner.name() == "urls" => self.router(inner.receiver()?),
            (Some(inner), _) => self
                .origins
                .expr(inner)
                .and_then(function_of)
                .map(|it| Router::Given(it, 0))
                .or(self.router(inner)),
            (_, Some(function)) => Some(Router::Given(function, 0)),
            _ if made.name() == "routes" => self.router(made.receiver()?),
            _ => returned().or(self.router(made)),
        }
    }

    /// What a call in a loop may mount, each with its own path: the elements of the list, or what
    /// maps have under the field that it reads.
    fn listed(&self, call: At<'p>) -> Vec<(Router, String)> {
        let origins = self.origins;
        let Some(given) = call.positional().next_back() else {
            return Vec::new();
        };
        let given = given
            .receiver()
            .filter(|_| given.call().is_some() && given.name() == "routes")
            .unwrap_or(given);
        match origins.of(given) {
            Origin::Expr(element) if let ExprKind::Iter(list) = &element.expr.kind => {
                let elements = origins
                    .expr(element.to(list))
                    .into_iter()
                    .flat_map(At::positional);
                Vec::from_iter(elements.filter_map(|it| Some((self.mounted(it)?, String::new()))))
            }
            Origin::Outside if let Some(field) = origins.field_read(given) => {
                let path = call
                    .positional()
                    .next()
                    .and_then(|it| origins.field_read(it));
                let entry = |map: At<'p>| {
                    let path = path
                        .filter(|it| *it != field)
                        .and_then(|it| origins.text(map.entry(it)?));
                    Some((self.router(map.entry(field)?)?, path.unwrap_or_default()))
                };
                let maps = self.setup.listed.iter().filter(|it| it.0 == field);
                maps.filter_map(|it| entry(it.1)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The scopes in which a step takes effect, without what it adds itself.
    pub(super) fn around(&self, step: &Step<'p>, depth: u8) -> Vec<Scope<'p>> {
        let outer = step.outer.map(|it| &self.setup.steps[it]);
        let within = outer
            .filter(|_| depth < DEPTH)
            .map(|it| self.inside(it, depth + 1));
        let router = step
            .at
            .receiver()
            .or(step.holder.filter(|_| outer.is_none()));
        match (router, within) {
            (Some(router), within) => self.of(router, step.at.site(), within, depth),
            (None, within) => within.unwrap_or(vec![Scope::default()]),
        }
    }

    /// The same for what a step groups or mounts.
    fn inside(&self, step: &Step<'p>, depth: u8) -> Vec<Scope<'p>> {
        let own = |scope: Scope<'p>| {
            let chained = step.chain.iter().filter(|it| {
                self.origins
                    .parts(**it)
                    .contains(Parts::MIDDLEWARE | Parts::PREFIX)
            });
            self.opened(scope, step.at).guarded(
                chained
                    .flat_map(|it| it.positional())
                    .filter(|it| !self.is_path(*it)),
            )
        };
        self.around(step, depth).into_iter().map(own).collect()
    }

    /// Adds the prefix and middleware that a call is given.
    fn opened(&self, scope: Scope<'p>, call: At<'p>) -> Scope<'p> {
        let parts = self.origins.parts(call);
        let takes_path = parts.intersects(Parts::PREFIX | Parts::MOUNT | Parts::GROUP)
            && call.name() != "middleware";
        let path = call
            .option(PREFIX)
            .or(call.positional().next().filter(|it| {
                takes_path && (self.is_path(*it) || it.call().is_none() && call.items().len() > 1)
            }));
        let path = path
            .and_then(|it| self.origins.text(it))
            .unwrap_or_default();
        scope
            .below(&path, call.language())
            .guarded(call.option(MIDDLEWARE))
    }

    /// The scopes of a router for what is put on it at `site`. `within` is the group whose function it is in.
    pub(super) fn of(
        &self,
        at: At<'p>,
        site: Site,
        within: Option<Vec<Scope<'p>>>,
        depth: u8,
    ) -> Vec<Scope<'p>> {
        let (origins, router) = (self.origins, self.router(at));
        let mounts = router
            .and_then(|it| self.mounts.get(&it))
            .filter(|_| depth < DEPTH);
        let mounted = mounts.map(|all| {
            all.iter()
                .flat_map(|(step, path)| {
                    let scopes = self.inside(&self.setup.steps[*step], depth + 1).into_iter();
                    scopes.map(|it| it.below(path, at.language()))
                })
                .collect()
        });
        let alone = || vec![Scope::default()];
        let mut scopes = match origins.of(at) {
            _ if depth >= DEPTH => alone(),
            Origin::Expr(made) if made.call().is_some() => {
                let parts = origins.parts(made);
                let is_derived = parts
                    .intersects(Parts::PREFIX | Parts::MIDDLEWARE | Parts::ROUTE | Parts::MOUNT);
                let above = match made
                    .receiver()
                    .filter(|it| is_derived || it.call().is_some())
                {
                    Some(parent) if mounted.is_none() || self.is_same_router(made) => {
                        self.of(parent, made.site(), within, depth + 1)
                    }
                    _ => mounted.or(within).unwrap_or_else(alone),
                };
                let guards = made.positional().filter(|it| {
                    parts.contains(Parts::MIDDLEWARE)
                        && (!self.is_path(*it) || made.name() == "middleware")
                });
                let guards =
                    Vec::from_iter(guards.chain(self.built_in(made)).chain(self.wrappers(made)));
                let own = |scope| match self.is_same_router(made) {
                    true => scope,
                    false => self.opened(scope, made).guarded(guards.iter().copied()),
                };
                above.into_iter().map(own).collect()
            }
            Origin::Param(function, position) if mounted.is_none() && within.is_none() => {
                let given = origins.arguments(function, position).into_iter();
                given
                    .flat_map(|it| self.of(it, it.site(), None, depth + 2))
                    .collect()
            }
            _ => mounted.or(within).unwrap_or_default(),
        };
        if scopes.is_empty() {
            scopes = alone();
        }
        scopes.truncate(PLACES);
        for &(index, guard) in router
            .and_then(|it| self.middleware.get(&it))
            .into_iter()
            .flatten()
        {
            let step = self.setup.steps[index].at;
            // Most frameworks run only the middleware that was added before a route.
            let is_ordered = matches!(step.language(), Language::JavaScript | Language::Go)
                && step.name() != "addHook";
            if is_ordered && step.file.index == site.file && step.expr.span.start > site.span.start
            {
                continue;
            }
            let paths = step
                .positional()
                .next()
                .and_then(|it| origins.expr(it))
                .map(At::strings)
                .unwrap_or_default();
            for scope in &mut scopes {
                let paths = paths
                    .iter()
                    .filter(|it| it.starts_with('/') && it.len() > 1);
                let only =
                    Rc::from_iter(paths.map(|it| join(&scope.prefix, it, step.language()).into()));
                let when = When {
                    only: Vec::from_iter((!only.is_empty()).then_some(only)),
                    ..When::default()
                };
                scope.guards.push((guard, when));
            }
        }
        scopes
    }

    /// The middleware that Go's own router is wrapped in where it is made: `logged(guarded(mux))`.
    fn wrappers(&self, made: At<'p>) -> Vec<At<'p>> {
        let (origins, mut found) = (self.origins, Vec::new());
        let is_wrapped = |call: At<'p>| {
            let only = |it: &At<'p>| {
                it.values()
                    .next()
                    .filter(|_| it.call().is_some() && it.items().len() == 1)
            };
            let innermost = std::iter::successors(only(&call), only).last();
            innermost
                .and_then(|it| origins.expr(it))
                .is_some_and(|it| it.key() == made.key())
        };
        if made.name() == "NewServeMux" {
            origins.body(made.function, &mut |at| {
                at.each(&mut |at| {
                    found.extend(
                        at.call()
                            .filter(|_| is_wrapped(at))
                            .map(|it| at.to(&it.callee)),
                    )
                })
            });
        }
        found
    }

    /// The middleware that the constructor of a project's own kind of router passes on.
    fn built_in(&self, made: At<'p>) -> Vec<At<'p>> {
        let (origins, mut guards) = (self.origins, Vec::new());
        let class = made
            .call()
            .and_then(|it| origins.class(made.to(&it.callee), None));
        if let Some(constructor) = class.and_then(|it| origins.method(it, "__init__")) {
            origins.body(constructor, &mut |at| guards.extend(at.option(MIDDLEWARE)));
        }
        guards
    }
}

/// A handler at a path.
#[derive(Clone)]
pub(super) struct Binding<'p> {
    pub(super) handler: FuncId,
    /// The class on which it is called, which may inherit it.
    pub(super) class: Option<FuncId>,
    pub(super) methods: Vec<String>,
    pub(super) scope: Scope<'p>,
    /// The call or decorator that registers it, and the function which that is in.
    pub(super) registration: Option<(Site, FuncId)>,
}

impl<'p> Binding<'p> {
    pub(super) fn new(handler: FuncId, scope: Scope<'p>) -> Self {
        Self {
            handler,
            class: None,
            methods: Vec::new(),
            scope,
            registration: None,
        }
    }
}
