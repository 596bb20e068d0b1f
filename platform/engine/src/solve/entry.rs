//! Starting a run: what a function's parameters hold when no call to it is being followed.

use std::sync::Arc;

use goosy_protocol::Mode;

use super::args::Args;
use super::member::statics;
use super::run::{Phase, Run};
use super::taint::Taint;
use super::value::{Atom, Ctx, Obj, ObjKind, Value};
use super::world::{Cell, Key};
use crate::files::Language;
use crate::ir::{Function, FunctionKind, Param, ParamKind, Sym};
use crate::link::{FuncId, Site};
use crate::models::{Effect, Gives, Handler, HandlerId, How, Name, Source};

/// How a library calls a function, and the route that it was registered for.
type Role<'p> = (&'p Handler, Option<Arc<str>>);

impl<'p> Run<'p> {
    pub(super) fn root(&mut self, id: FuncId) {
        let function = self.program.function(id);
        self.activate(id, Ctx::SHARED);
        if let Some(local) = function.this {
            let this = self.default_receiver(id, local);
            self.store_var(id, local, this);
        }
        let roles = self.roles(id, function);
        self.is_exposed &= roles.is_empty();
        // Any script may be asked for, and reads what those that it includes have read.
        self.out.saw_source |= function.kind == FunctionKind::TopLevel
            && self.frame.file.module.language == Language::Php;
        self.frame.responds = roles.iter().find_map(|(handler, _)| handler.returns);
        for (position, param) in function.params.iter().enumerate() {
            let given: Value = roles
                .iter()
                .map(|role| self.given(role, position, param))
                .collect();
            let value = if given.is_empty() {
                self.as_declared(id, param, Value::unknown())
            } else {
                given
            };
            let named = self.frame.file.parameters.and_then(|all| {
                self.library_member(all, Sym::of(&param.name), self.site(param.span))
            });
            let marked =
                Value::default().with_taints(named.iter().flat_map(Value::taints).cloned());
            self.store_var(id, param.local, value.or(&marked));
        }
        let result = self.body(function);
        if self.phase == Phase::Trace && function.kind != FunctionKind::TopLevel {
            self.follow_leftovers();
        }
        self.publish(id, result);
    }

    /// Closures that nothing was seen to call are run last, while what they captured is known.
    fn follow_leftovers(&mut self) {
        let mut next = 0;
        while let Some(&closure) = self.closures.get(next) {
            next += 1;
            if self.program.reach(closure.id).near.meets(self.at_large)
                && self.followed.insert(closure.id)
            {
                let site = self.program.site_of(closure.id);
                let args = Args {
                    more: Value::unknown(),
                    more_named: Value::unknown(),
                    ..Args::new(site, [])
                };
                self.maybe(|run| run.nested(|run| run.call_function(closure, &args)));
            }
        }
    }

    pub(super) fn own_receiver(&self, id: FuncId) -> Atom {
        match (self.program.function(id).kind, self.program.owner(id)) {
            (FunctionKind::ClassMethod, Some(class)) => Atom::function(class, Ctx::SHARED),
            (_, Some(class)) => Atom::Object(Obj::shared(ObjKind::Instance(class))),
            (_, None) => Atom::Unknown,
        }
    }

    pub(super) fn default_receiver(&mut self, id: FuncId, local: u32) -> Value {
        let passed = self.read(Key::all(Cell::Param(id, local)));
        Value::from(self.own_receiver(id)).or(passed.unwrap_or(&Value::default()))
    }

    /// Adds to a parameter's value what its callers pass, and what its annotations say.
    pub(super) fn as_declared(&mut self, id: FuncId, param: &'p Param, mut value: Value) -> Value {
        if let Some(passed) = self.read(Key::all(Cell::Param(id, param.local))) {
            // A call that is followed shows what data it passes.
            value.join(&if self.stack.is_empty() {
                passed.clone()
            } else {
                passed.those(|atom| !atom.is_relayed())
            });
        }
        let site = self.site(param.span);
        let declared: Value = param
            .annotations
            .iter()
            .map(|annotation| self.eval(annotation))
            .collect();
        // A decorator such as `@Query()` says that the parameter is input.
        let marked = Value::default().with_taints(declared.taints().iter().cloned());
        let instances = self.instances(&declared, site);
        let is_number = instances.has(&Atom::Scalar);
        if is_number && self.frame.file.module.language.enforces_types() {
            return Value::scalar();
        }
        if self.is_exposed && self.frame.ctx == Ctx::ROOT && !is_number && param.span.end > 0 {
            value.add_taint(Taint::new(
                &Source::unknown_caller(),
                None,
                super::digest(&site),
                site,
            ));
        }
        // A library's class may have a safer subclass, which callers show.
        let is_shown = value.libraries().next().is_some();
        value
            .or(&instances.those(|atom| {
                atom.is_reference() && !(is_shown && matches!(atom, Atom::Library(..)))
            }))
            .or(&marked)
    }

    /// The values that have these types.
    pub(super) fn instances(&mut self, types: &Value, site: Site) -> Value {
        let models = self.program.models;
        let instance = |atom: &Atom| match atom {
            Atom::Func(class) if self.program.function(class.id).kind == FunctionKind::Class => {
                Atom::Object(Obj::shared(ObjKind::Instance(class.id))).into()
            }
            Atom::Library(name, _) => match (&models.rows(*name).effect, models.result(*name)) {
                (Some(Effect::Neutral(Gives::Scalar)), _) => Value::scalar(),
                (_, Some(made)) => self.library_value(made, None, site),
                _ => Value::unknown(),
            },
            Atom::Null => Value::default(),
            Atom::Scalar => Value::scalar(),
            _ => Value::unknown(),
        };
        types.atoms().iter().map(instance).collect()
    }

    fn roles(&mut self, id: FuncId, function: &'p Function) -> Vec<Role<'p>> {
        let models = self.program.models;
        let mut roles: Vec<(HandlerId, _)> = Vec::new();
        for atom in self
            .read(Key::all(Cell::Entry(id)))
            .map_or(&[][..], Value::atoms)
        {
            if let Atom::Entry(handler, route) = atom {
                roles.push((*handler, route.clone()));
            }
        }
        if let Some(class) = self.program.owner(id) {
            let name = Sym::of(&function.name);
            for base in self.library_bases(class) {
                let overridden = models
                    .result(base)
                    .and_then(|made| models.member(made, name));
                let entries = overridden
                    .iter()
                    .flat_map(|&method| &models.rows(method).entries);
                roles.extend(
                    entries
                        .filter(|&&entry| models.handler(entry).row.handler.is_none())
                        .map(|&entry| (entry, None)),
                );
            }
        }
        if roles.is_empty() && !function.params.is_empty() {
            let conventional = models
                .conventions()
                .find(|(_, handler)| self.follows_convention(function, handler));
            roles.extend(conventional.map(|(handler, _)| (handler, None)));
        }
        roles
            .into_iter()
            .map(|(handler, route)| (models.handler(handler), route))
            .collect()
    }

    pub(super) fn library_bases(&mut self, class: FuncId) -> Vec<Name> {
        let (mut classes, mut bases) = (vec![class], Vec::new());
        let mut next = 0;
        while let Some(&class) = classes.get(next) {
            next += 1;
            let direct = self
                .load_field(statics(class), Sym::BASES)
                .unwrap_or_default();
            bases.extend(direct.libraries());
            for base in direct.closures() {
                if !classes.contains(&base.id) {
                    classes.push(base.id);
                }
            }
        }
        bases
    }

    fn follows_convention(&self, function: &Function, handler: &Handler) -> bool {
        let (row, language) = (&handler.row, self.frame.file.module.language);
        let is_named = |(names, param): (&String, &Param)| {
            names
                .split('|')
                .any(|name| name == "_" || *name == *param.name)
        };
        let is_snippet = self.program.is_snippet();
        handler.language == language
            && (row.called.0.is_empty() || row.called.0.iter().any(|name| **name == *function.name))
            && function.params.len() >= row.named.len()
            && row.named.iter().zip(&function.params).all(is_named)
            && (row.needs.0.is_empty()
                || (is_snippet
                    && row
                        .named
                        .first()
                        .is_some_and(|names| names.contains("request")))
                || row
                    .needs
                    .0
                    .iter()
                    .any(|package| self.program.imports(language, package)))
    }

    /// What the library passes for a parameter.
    fn given(&mut self, (handler, route): &Role<'p>, position: usize, param: &'p Param) -> Value {
        let site = self.site(param.span);
        let Some(name) = handler.params.get(position).copied().or(handler.rest) else {
            return Value::default();
        };
        if param.kind == ParamKind::All || self.program.models.is_blank(name) {
            return Value::default();
        }
        if route
            .as_ref()
            .is_some_and(|route| converts_to_scalar(route, &param.name))
        {
            return Value::scalar();
        }
        let value = self
            .library_value(name, None, site)
            .map_taints(|taint| taint.renamed(super::digest(&site)));
        if position < handler.params.len() {
            return value;
        }
        if !handler.row.typed {
            // A decorator may supply what the route does not.
            let is_named = route
                .as_ref()
                .is_none_or(|route| route.contains(&*param.name) || param.kind != ParamKind::Plain);
            return if is_named || self.mode == Mode::Deep {
                value
            } else {
                Value::default()
            };
        }
        let text = self.frame.file.text;
        if param
            .annotations
            .iter()
            .any(|annotation| names_the_user(annotation.span.text(text)))
        {
            return Value::default();
        }
        let declared: Value = param
            .annotations
            .iter()
            .chain(&param.default)
            .map(|part| self.eval(part))
            .collect();
        let is_injection = |name| matches!(&self.program.models.rows(name).effect, Some(Effect::Flow(flow)) if flow.how == How::Inject);
        let types: Value = param
            .annotations
            .iter()
            .map(|annotation| self.eval(annotation))
            .collect();
        let instances = self.instances(&types.those(|atom| !matches!(atom, Atom::Object(_))), site);
        if declared.libraries().any(is_injection) {
            // An injected value travels in a list, so that its atoms are not taken for types.
            let injected = self.any_value(
                &declared.those(|atom| matches!(atom, Atom::Object(_))),
                site,
            );
            return injected
                .or(&instances.those(Atom::is_reference))
                .or_unknown();
        }
        if instances.has(&Atom::Scalar) {
            return Value::scalar();
        }
        if instances.libraries().next().is_some() {
            return instances;
        }
        if instances.closures().next().is_none()
            && instances.objects().any(|made| self.is_enumeration(made))
        {
            return Value::unknown();
        }
        value.or(&instances)
    }

    fn is_enumeration(&mut self, instance: Obj) -> bool {
        let ObjKind::Instance(class) = instance.kind else {
            return false;
        };
        let is_scalar = |base| {
            matches!(
                self.program.models.rows(base).effect,
                Some(Effect::Neutral(Gives::Scalar))
            )
        };
        self.library_bases(class).into_iter().any(is_scalar)
    }
}

/// Whether a route such as `/users/<int:id>` lets only a number or UUID through for `name`.
fn converts_to_scalar(route: &str, name: &str) -> bool {
    let marks = [
        format!("<int:{name}>"),
        format!("<float:{name}>"),
        format!("<uuid:{name}>"),
        format!("<slug:{name}>"),
    ];
    let patterns = [
        format!(r"(?P<{name}>\d+)"),
        format!("(?P<{name}>[0-9]+)"),
        format!("{{{name}:int}}"),
    ];
    marks
        .iter()
        .chain(&patterns)
        .any(|mark| route.contains(mark))
}

/// Whether an annotation such as `@CurrentUser` has the framework supply who is signed in.
fn names_the_user(annotation: &str) -> bool {
    let name = annotation.trim_start_matches('@');
    [
        "Current",
        "Authenticat",
        "AuthUser",
        "LoggedIn",
        "SessionAttribute",
    ]
    .iter()
    .any(|start| name.starts_with(start))
}
