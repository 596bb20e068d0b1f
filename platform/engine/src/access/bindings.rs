//! Which function handles which path.

use std::collections::BTreeMap;

use goosy_protocol::RouteKind;
use rustc_hash::FxHashSet;

use super::code::At;
use super::conduct::When;
use super::origins::{Origin, Origins};
use super::resources;
use super::scopes::{Binding, MIDDLEWARE, Scope, Scopes};
use super::setup::{Setup, Step};
use super::words::{self, verbs};
use crate::files::Language;
use crate::ir::FunctionKind;
use crate::link::{FuncId, Site};
use crate::models::Parts;

/// How many wrappers are taken off a handler.
const WRAPPERS: usize = 8;

struct Binder<'p> {
    origins: &'p Origins<'p>,
    setup: &'p Setup<'p>,
    entries: &'p BTreeMap<FuncId, RouteKind>,
    scopes: Scopes<'p>,
    found: Vec<Binding<'p>>,
}

/// `entries` are the functions that the solver takes for ways into the program.
pub(super) fn all<'p>(
    origins: &'p Origins<'p>,
    setup: &'p Setup<'p>,
    entries: &'p BTreeMap<FuncId, RouteKind>,
) -> Vec<Binding<'p>> {
    let decorators = entries
        .keys()
        .flat_map(|&it| origins.decorators(it))
        .copied();
    let steps = setup
        .those(Parts::ROUTE)
        .filter_map(|it| it.1.at.receiver().or(it.1.holder));
    let is_near = |at: &At<'p>| at.language() != Language::Ruby;
    let scopes = Scopes::new(
        origins,
        setup,
        decorators
            .filter_map(At::receiver)
            .chain(steps)
            .filter(is_near),
    );
    let mut binder = Binder {
        origins,
        setup,
        entries,
        scopes,
        found: Vec::new(),
    };
    setup
        .those(Parts::ROUTE)
        .for_each(|it| binder.registered(it.1));
    for (_, step) in setup.those(Parts::RESOURCES) {
        binder.found.extend(resources::bindings(origins, step.at));
    }
    entries.keys().for_each(|&it| binder.decorated(it));
    binder.others();
    binder.found
}

impl<'p> Binder<'p> {
    fn registered(&mut self, step: &Step<'p>) {
        let (origins, at) = (self.origins, step.at);
        let given = Vec::from_iter(
            at.positional()
                .chain(at.option("view view_func endpoint handler block")),
        );
        let options = given
            .last()
            .and_then(|it| it.entry(crate::ir::Sym::of("handler")));
        let Some(&last) = options.as_ref().or(given.iter().rev().find(|it| {
            it.string().is_none_or(|it| it.contains('@'))
                && !matches!(
                    it.expr.kind,
                    crate::ir::ExprKind::Aggregate(crate::ir::Shape::Map, _)
                )
        })) else {
            return;
        };
        let path = at
            .option("url path")
            .or(given.first().copied())
            .and_then(|it| origins.text(it));
        let (handlers, wrappers) = self.handlers(last);
        let is_path = path.as_ref().is_some_and(|it| it.starts_with('/'))
            && at
                .receiver()
                .is_some_and(|it| words::ROUTER.is_match(it.name()));
        let is_entry = |it: &(Option<FuncId>, FuncId)| {
            self.entries.contains_key(&it.1)
                || is_path
                || at.receiver().is_none() && at.language() == Language::Python && path.is_some()
        };
        let handlers = Vec::from_iter(handlers.into_iter().filter(is_entry));
        // `slog.Any("key", value)`
        let is_key = at.language() == Language::Go
            && path
                .as_ref()
                .is_some_and(|it| !it.is_empty() && !it.contains(['/', ':', '*', '{']))
            && at.name() == "Any";
        if handlers.is_empty()
            || is_key
            || (step.parts.contains(Parts::MOUNT) && last.name() == "include")
        {
            return;
        }
        // Go's own router takes the method in the pattern.
        let path = path.unwrap_or_default();
        let (method, path) = path
            .split_once(" /")
            .map_or(("", path.clone()), |it| (it.0, format!("/{}", it.1)));
        let chained = |part| {
            step.chain
                .iter()
                .copied()
                .filter(move |it| origins.parts(*it).intersects(part))
        };
        let listed = at
            .option("methods method")
            .into_iter()
            .chain(chained(Parts::METHODS).flat_map(At::values));
        let methods = verbs(&String::from_iter(
            listed
                .flat_map(|it| [it.text(), " "])
                .chain([at.name(), " ", method]),
        ));
        let between = given.iter().copied().filter(|it| {
            it.key() != last.key()
                && origins.text(*it).is_none()
                && (it.call().is_some()
                    || it
                        .items()
                        .iter()
                        .all(|it| matches!(it, crate::ir::Item::Positional(_))))
        });
        let later = chained(Parts::MIDDLEWARE)
            .filter(|it| it.language() == Language::Php)
            .flat_map(At::positional);
        let guards = Vec::from_iter(
            between
                .chain(at.option(MIDDLEWARE))
                .chain(later)
                .chain(wrappers),
        );
        let base = self.file_prefix(at);
        for mut scope in self.scopes.around(step, 0) {
            scope = Scope {
                prefix: super::scopes::join(base, &scope.prefix, at.language()),
                ..scope
            }
            .below(&path, at.language());
            scope
                .guards
                .extend(guards.iter().map(|&it| (it, When::default())));
            for &(class, handler) in &handlers {
                let own = verbs(origins.name(handler))
                    .into_iter()
                    .filter(|_| class.is_some() && methods.is_empty());
                let methods = methods.iter().cloned().chain(own).collect();
                self.add(Binding {
                    class,
                    methods,
                    registration: Some((at.site(), at.function)),
                    ..Binding::new(handler, scope.clone())
                });
            }
        }
    }

    fn file_prefix(&self, at: At<'p>) -> &'p str {
        let row = self.origins.program.models.vocabulary.of_file(
            at.language(),
            at.file.path.as_str(),
            Parts::PREFIX,
        );
        row.map_or("", |it| &it.prefix)
    }

    /// The functions that an argument names. Where the class of `self.notes` in `self.notes.list` is
    /// not written down, it is the only entry point of that name, or that of a class named alike.
    fn handed(&self, at: At<'p>) -> Vec<FuncId> {
        let (origins, known) = (self.origins, self.origins.handed(at));
        let object = at.receiver().filter(|_| at.call().is_none());
        let Some(object) = object.filter(|_| known.len() != 1) else {
            return known;
        };
        let named = origins.named(at.name()).iter();
        let methods = Vec::from_iter(
            named
                .filter(|it| self.entries.contains_key(it))
                .filter_map(|&it| Some((it, origins.class_of_method(it)?))),
        );
        let word = object.name().to_lowercase();
        let is_alike = |class| {
            let class = origins.name(class).to_lowercase();
            class.contains(word.trim_end_matches('s'))
        };
        let mut alike = methods
            .iter()
            .filter(|it| methods.len() == 1 || is_alike(it.1));
        match (alike.next(), alike.next()) {
            (Some(only), None) => vec![only.0],
            _ => known,
        }
    }

    /// The functions that an argument stands for, each with its class, and what they are wrapped in.
    fn handlers(&self, written: At<'p>) -> (Vec<(Option<FuncId>, FuncId)>, Vec<At<'p>>) {
        let (origins, mut at, mut wrappers) = (self.origins, written, Vec::new());
        let mut named = self.handed(at);
        while let Some(call) = origins
            .expr(at)
            .filter(|it| it.call().is_some() && named.is_empty() && wrappers.len() < WRAPPERS)
        {
            let is_method = matches!(call.name(), "as_view" | "bind");
            let is_function = |it: &At<'p>| {
                !self.handed(*it).is_empty()
                    || origins
                        .expr(*it)
                        .is_some_and(|it| it.call().is_some() && !it.items().is_empty())
            };
            match call
                .receiver()
                .filter(|_| is_method)
                .or(call.positional().rev().find(is_function))
            {
                Some(inner) => at = inner,
                None => {
                    named = origins.callees(call);
                    break;
                }
            }
            wrappers.extend(
                call.call()
                    .map(|it| call.to(&it.callee))
                    .filter(|_| !is_method),
            );
            named = self.handed(at);
            if is_method && named.is_empty() {
                break;
            }
        }
        let of_class = |class| {
            let all = origins
                .ancestors(class)
                .into_iter()
                .flat_map(|it| origins.methods(it));
            let mut seen = FxHashSet::default();
            let is_handler = |&id: &FuncId| {
                let name = origins.name(id);
                let is_action = words::ACTION.is_match(name)
                    || (self.entries.contains_key(&id) && !origins.decorators(id).is_empty());
                is_action && seen.insert(name)
            };
            let own = Vec::from_iter(all.filter(is_handler).map(|it| (Some(class), it)));
            if own.is_empty() {
                vec![(Some(class), class)]
            } else {
                own
            }
        };
        let each = |id| {
            if origins.is_class(id) {
                of_class(id)
            } else {
                vec![(None, id)]
            }
        };
        (named.into_iter().flat_map(each).collect(), wrappers)
    }

    fn decorated(&mut self, handler: FuncId) {
        let origins = self.origins;
        let with = |id, part| {
            origins
                .decorators(id)
                .iter()
                .copied()
                .filter(move |it| origins.parts(*it).intersects(part))
        };
        let path_in = |at: At<'p>| {
            at.option("value path")
                .or(at.positional().next())
                .and_then(|it| origins.text(it))
        };
        let prefix_of = |id| with(id, Parts::PREFIX).find_map(path_in);
        let owner = origins.program.owner(handler);
        // A class that has no prefix of its own lends its routes to those below it that have.
        let heirs = self.setup.heirs.iter().map(|it| it.0).filter(|&it| {
            let is_lent = owner.is_some_and(|owner| {
                origins.program.file_of(owner).module.language == Language::Java
                    && prefix_of(owner).is_none()
                    && it != owner
                    && origins.ancestors(it).contains(&owner)
            });
            is_lent
                && prefix_of(it).is_some()
                && origins.method(it, origins.name(handler)) == Some(handler)
        });
        let mut classes = Vec::from_iter(heirs.map(Some));
        classes.dedup();
        classes.extend(classes.is_empty().then_some(owner));
        for at in with(handler, Parts::ROUTE).filter(|it| it.call().is_some()) {
            let path = path_in(at).or(prefix_of(handler)).unwrap_or_default();
            let mut methods = verbs(at.option("methods method").map_or(at.name(), At::text));
            methods.extend((methods.is_empty() && at.name() == "route").then(|| "GET".into()));
            let scopes = match at.receiver() {
                Some(router) if at.language() == Language::Python => {
                    self.scopes.of(router, at.site(), None, 0)
                }
                _ => vec![Scope::default().below(&self.base(at.language()), at.language())],
            };
            let before = &at.file.text[..at.expr.span.start as usize];
            let site = Site {
                span: crate::ir::Span {
                    start: at.expr.span.start - u32::from(before.ends_with('@')),
                    ..at.expr.span
                },
                ..at.site()
            };
            for (scope, &class) in scopes
                .iter()
                .flat_map(|scope| classes.iter().map(move |it| (scope, it)))
            {
                let prefix = class.and_then(prefix_of).unwrap_or_default();
                let scope = scope
                    .clone()
                    .below(&prefix, at.language())
                    .below(&path, at.language());
                self.add(Binding {
                    class,
                    methods: methods.clone(),
                    registration: Some((site, at.function)),
                    ..Binding::new(handler, scope)
                });
            }
        }
    }

    /// What comes before every annotated route.
    fn base(&self, language: Language) -> String {
        let steps = self
            .setup
            .those(Parts::BASE)
            .map(|it| it.1)
            .filter(|it| it.at.language() == language);
        // A servlet's path is given where the servlet is added.
        let mut texts = steps
            .flat_map(|step| [Some(step.at), step.parent])
            .flatten()
            .flat_map(At::positional)
            .filter_map(At::string);
        let base = texts.next().unwrap_or_default();
        base.trim_end_matches(['*', '/']).to_owned()
    }

    fn add(&mut self, mut binding: Binding<'p>) {
        if binding.scope.prefix.is_empty()
            && self
                .entries
                .get(&binding.handler)
                .is_none_or(|it| *it == RouteKind::Http)
        {
            binding.scope.prefix.push('/');
        }
        if binding.methods.is_empty() {
            let listing = self
                .origins
                .decorators(binding.handler)
                .iter()
                .filter(|it| self.origins.parts(**it).contains(Parts::METHODS));
            binding.methods = listing.flat_map(|it| verbs(it.text())).collect();
        }
        self.found.push(binding);
    }

    /// The entries that no call or decorator gives a path.
    fn others(&mut self) {
        let (origins, program) = (self.origins, self.origins.program);
        let bound = FxHashSet::from_iter(self.found.iter().map(|it| it.handler));
        let has_routes = Vec::from_iter(
            self.found
                .iter()
                .map(|it| program.file_of(it.handler).module.language)
                .collect::<std::collections::BTreeSet<_>>(),
        );
        for (&id, &kind) in self.entries.iter().filter(|it| !bound.contains(it.0)) {
            let (file, function) = (program.file_of(id), program.function(id));
            let (language, name) = (file.module.language, origins.name(id));
            let row = program.models.vocabulary.of_file(
                language,
                file.path.as_str(),
                Parts::ROUTE | Parts::GLOBAL,
            );
            let folder = row.and_then(|it| {
                Some((
                    it,
                    it.file
                        .as_ref()?
                        .group(file.path.as_str())
                        .unwrap_or_default(),
                ))
            });
            let mut binding = Binding::new(id, Scope::default());
            match (kind, folder) {
                _ if origins.is_hook(id) => continue,
                _ if file.text[..file.text.floor_char_boundary(400)].contains("DO NOT EDIT") => {
                    continue;
                }
                (_, Some((row, _))) if row.is.contains(Parts::GLOBAL) => continue,
                _ if function.kind == FunctionKind::TopLevel
                    && file
                        .module
                        .functions
                        .iter()
                        .any(|it| it.kind == FunctionKind::Class)
                    && function.body.len() < 8 =>
                {
                    continue;
                }
                (RouteKind::Rpc, _)
                    if !self.setup.procedures.is_empty() && self.title(id, kind) == name =>
                {
                    continue;
                }
                (RouteKind::Http, Some((row, folder))) => {
                    self.by_file(&mut binding, &row.prefix, folder)
                }
                (RouteKind::Http, None) if function.kind == FunctionKind::TopLevel => {
                    binding.scope.prefix = format!("/{}", file.path)
                }
                // The others are middleware and helpers, which take a request too.
                (RouteKind::Http, None) if has_routes.contains(&language) => continue,
                (RouteKind::Http, None) => {
                    binding.methods = verbs(name)
                        .into_iter()
                        .filter(|_| words::ACTION.is_match(name))
                        .collect()
                }
                _ => binding.scope.prefix = self.title(id, kind),
            }
            self.found.push(binding);
        }
    }

    fn by_file(&self, binding: &mut Binding<'p>, prefix: &str, folder: &str) {
        let (origins, id) = (self.origins, binding.handler);
        let (file, name) = (origins.program.file_of(id), origins.name(id));
        let is_shown = |it: &&str| {
            !it.is_empty()
                && (*it != "index" || file.module.language == Language::Php)
                && !it.starts_with(['(', '@'])
        };
        let (folder, verb) = folder
            .rsplit_once('.')
            .filter(|it| verbs(it.1).len() == 1)
            .unwrap_or((folder, ""));
        let action = name
            .strip_suffix("Action")
            .or(name.strip_prefix("action"))
            .filter(|_| file.module.language == Language::Php);
        let segments = Vec::from_iter(
            prefix
                .split('/')
                .chain(folder.split('/'))
                .chain(action)
                .filter(is_shown),
        );
        binding.scope.prefix = format!("/{}", segments.join("/"));
        binding.methods = verbs(verb);
        for method in [
            "GET", "POST", "PUT", "PATCH", "DELETE", "default", "load", "loader", "action",
        ] {
            let Origin::Expr(export) = origins.export(file, method) else {
                continue;
            };
            let (handlers, wrappers) = self.handlers(export);
            if handlers.iter().any(|it| it.1 == id) {
                binding.methods.extend(verbs(match method {
                    "load" | "loader" => "GET",
                    "action" => "POST",
                    _ => method,
                }));
                binding
                    .scope
                    .guards
                    .extend(wrappers.into_iter().map(|it| (it, When::default())));
                return;
            }
        }
        if matches!(origins.export(file, "actions"), Origin::Expr(_)) {
            binding.methods = verbs("POST");
            binding.scope.prefix += &format!("?/{name}");
        }
    }

    /// The name by which a tool, a procedure or an action is called.
    fn title(&self, id: FuncId, kind: RouteKind) -> String {
        let (program, name) = (self.origins.program, self.origins.name(id));
        let mut full = self
            .setup
            .procedures
            .iter()
            .filter(|it| kind == RouteKind::Rpc && it.rsplit('/').next() == Some(name));
        let mut given = None;
        if let Some(parent) = program.parent(id).filter(|_| name.is_empty()) {
            self.origins.body(parent, &mut |at| {
                at.each(&mut |at| {
                    if at.call().is_some() && at.expr.span.contains(program.function(id).span) {
                        given = at
                            .option("name")
                            .or(at.positional().next())
                            .and_then(At::string)
                            .or(given);
                    }
                })
            });
        }
        full.next().copied().or(given).unwrap_or(name).to_owned()
    }
}
