//! Calls of code outside the project, with a model or without one.

use std::sync::Arc;

use goosy_protocol::{Confidence, Mode};

use super::access::Route;
use super::args::Args;
use super::digest;
use super::run::{Phase, Run};
use super::state::State;
use super::taint::{MAX_DOUBT, Move, Taint};
use super::value::{Atom, Ctx, Obj, ObjKind, Value};
use super::world::{Cell, Key};
use crate::ir::{ExprKind, Function, FunctionKind, Sym};
use crate::link::Site;
use crate::models::{Classes, Effect, Gives, HandlerId, Name};

/// An unknown function whose name holds one of these probably makes its argument harmless.
const REASSURING: [&str; 8] = [
    "escape", "sanitiz", "sanitis", "purif", "quote", "hash", "encrypt", "safe",
];

impl<'p> Run<'p> {
    pub(super) fn library_value(
        &mut self,
        name: Name,
        route: Option<Arc<str>>,
        site: Site,
    ) -> Value {
        let mut value = Value::from(Atom::Library(name, route));
        if let Some(source) = &self.program.models.rows(name).source
            && ((!source.local && source.confidence != Some(Confidence::Low))
                || self.mode == Mode::Deep)
        {
            self.out.saw_source = true;
            value.add_taint(Taint::new(source, Some(name), digest(&name), site));
        }
        value
    }

    /// A member that the models know, or that the project has stored on the library's object.
    pub(super) fn library_member(&mut self, library: Name, name: Sym, site: Site) -> Option<Value> {
        let object = Obj::shared(ObjKind::Library(library));
        let stored = self.load_field(object, name);
        let slot = self
            .slot_of
            .get(&(Key::all(Cell::Field(object.kind, name)), Ctx::SHARED));
        if slot.is_some_and(|&slot| self.state.get(slot).is_some()) {
            return stored;
        }
        match (self.program.models.member(library, name), stored) {
            (Some(member), stored) => Some(
                self.library_value(member, None, site)
                    .or(&stored.unwrap_or_default()),
            ),
            (None, stored) => stored.map(|stored| stored.or(&Value::unknown())),
        }
    }

    pub(super) fn call_library(
        &mut self,
        name: Name,
        route: Option<&Arc<str>>,
        args: &Args<'p>,
    ) -> Value {
        let models = self.program.models;
        let rows = models.rows(name);
        if !models.describes_call(name) {
            return self.call_unknown(args);
        }
        self.check_sinks(name, args);
        let own_route = match args.positional.first().and_then(Value::only) {
            Some(Atom::Str(text)) => Some(text),
            _ => None,
        };
        let registered: Value = rows
            .entries
            .iter()
            .map(|&entry| self.register(entry, route.or(own_route), args))
            .collect();
        let mut result = match &rows.effect {
            Some(Effect::Flow(flow)) => self.flow(flow, args),
            Some(Effect::Sanitizer(sanitizer)) => {
                let input = self.select_joined(&sanitizer.arg, args);
                let clears = sanitizer.clears | Classes::NOSQL;
                let escaped = |taint: &Taint| Taint {
                    needs_quotes: sanitizer.quoted,
                    ..taint.clone().escaping(clears)
                };
                self.derive(&input, args, Move::Through).map_taints(escaped)
            }
            Some(Effect::Neutral(Gives::Scalar)) => {
                Value::scalar().computed_from(args.all().chain(&args.receiver))
            }
            Some(Effect::Neutral(Gives::Present)) => self
                .derive(&args.all().cloned().collect(), args, Move::Through)
                .data()
                .or(&Atom::Present.into()),
            Some(Effect::Neutral(Gives::Never)) => {
                self.may_throw(&Value::default());
                self.state = State::default();
                Value::default()
            }
            Some(Effect::Neutral(Gives::Anything)) | None => {
                if registered.is_empty() {
                    self.call_back(args, &Value::unknown());
                }
                Value::unknown().computed_from(
                    args.all()
                        .chain(&args.receiver)
                        .filter(|_| rows.effect.is_some()),
                )
            }
        };
        let key = own_route.map(|key| Sym::of(key));
        let conditional = rows
            .types
            .iter()
            .filter(|(row, _)| row.when.iter().all(|when| self.holds(when, args, false)));
        for made in models
            .result(name)
            .into_iter()
            .chain(conditional.map(|(_, is)| *is).collect::<Vec<_>>())
        {
            let route = own_route
                .filter(|_| !models.rows(made).entries.is_empty())
                .cloned();
            // Two calls of one source give different data unless their arguments agree.
            let made = self
                .library_value(made, route, args.site)
                .map_taints(|taint| taint.renamed(digest(&(taint.id, self.derivation(args)))));
            let made =
                made.map_taints(|taint| key.map_or(taint.clone(), |key| taint.clone().under(key)));
            result = result
                .those(|atom| *atom != Atom::Unknown)
                .with_taints(result.taints().iter().cloned())
                .or(&made);
        }
        if let Some(fill) = &rows.fill {
            self.fill_in(&fill.arg, &result, args);
            result = Value::unknown();
        }
        rows.guards
            .iter()
            .fold(result, |result, guard| self.guard(guard, args, result))
    }

    /// Records the functions that a call hands to a library as entries, and gives them.
    fn register(&mut self, entry: HandlerId, route: Option<&Arc<str>>, args: &Args<'p>) -> Value {
        let handler = self.program.models.handler(entry);
        let Some(selector) = &handler.row.handler else {
            return Value::default();
        };
        let given = self.select_args(selector, args);
        let functions = given
            .iter()
            .map(|value| self.as_callable(value, args.site))
            .collect::<Value>()
            .those(|atom| matches!(atom, Atom::Func(_)));
        let fits = |function: &Function| {
            function.kind != FunctionKind::Class
                && handler
                    .row
                    .arity
                    .is_none_or(|most| function.params.len() <= most)
        };
        for closure in functions
            .closures()
            .filter(|closure| fits(self.program.function(closure.id)))
        {
            self.announce(
                Cell::Entry(closure.id),
                Atom::Entry(entry, route.cloned()).into(),
            );
            self.out.routes.push(Route {
                site: args.site,
                handler: closure.id,
                within: self.frame.function,
            });
            // Run here, it also sees what it captured; on its own it sees its declared types.
            let is_nested = self
                .program
                .parent(closure.id)
                .and_then(|parent| self.program.parent(parent))
                .is_some();
            if self.phase == Phase::Trace && closure.env != Ctx::SHARED && is_nested {
                let params = &self.program.function(closure.id).params;
                let mut given = Args {
                    more: Value::unknown(),
                    ..Args::new(args.site, [])
                };
                for (&name, param) in handler.params.iter().zip(params) {
                    let site = Site {
                        file: self.program.home(closure.id),
                        span: param.span,
                    };
                    let value = self
                        .library_value(name, None, site)
                        .map_taints(|taint| taint.renamed(digest(&site)));
                    given
                        .positional
                        .push(if self.program.models.is_blank(name) {
                            Value::unknown()
                        } else {
                            value
                        });
                }
                self.maybe(|run| run.call_function(closure, &given));
            }
        }
        self.state.stale |= self.phase == Phase::Link && !functions.is_empty();
        functions
    }

    /// Calls the functions among a call's arguments, as the callee may.
    fn call_back(&mut self, args: &Args<'p>, argument: &Value) {
        let given = Args {
            more: argument.clone(),
            ..Args::new(args.site, [])
        };
        let is_function = |id| self.program.function(id).kind != FunctionKind::Class;
        let callbacks: Vec<_> = args
            .all()
            .flat_map(Value::closures)
            .filter(|closure| is_function(closure.id))
            .collect();
        for closure in callbacks {
            self.maybe(|run| run.call_function(closure, &given));
        }
    }

    /// Takes a call's result to be made from its receiver and, less surely, from its arguments.
    pub(super) fn call_unknown(&mut self, args: &Args<'p>) -> Value {
        let receiver = args.receiver.clone().unwrap_or_default();
        let mut result = self.derive(&receiver.data(), args, Move::Through);
        let given: Value = args
            .all()
            .map(|value| Value::default().with_taints(self.guessed_taints(value, true)))
            .collect();
        let is_own =
            |atom: &Atom| matches!(atom, Atom::Object(object) if object.ctx != Ctx::SHARED);
        let guessed = self.derive(&given.or(&receiver.those(is_own)), args, Move::Guess);
        if guessed.is_tainted() {
            let doubt = if self.is_reassuring(args) {
                MAX_DOUBT
            } else {
                1
            };
            let doubted = guessed.taints().iter().map(|taint| {
                taint
                    .clone()
                    .doubted(doubt)
                    .without(Classes::PASSWORD | Classes::PERSONAL)
            });
            result.join(
                &Value::default()
                    .with_taints(doubted.filter(|taint| self.is_worth_following(taint))),
            );
        }
        self.call_back(
            args,
            &result
                .clone()
                .map_taints(|taint| taint.clone().doubted(u8::from(taint.doubt > 0))),
        );
        // A wrapper such as `debounce(f)` gives a function that calls `f`.
        if let (None, [wrapped]) = (&args.receiver, &args.positional[..]) {
            result.join(&wrapped.those(|atom| matches!(atom, Atom::Func(_))));
        }
        result
    }

    pub(super) fn is_reassuring(&self, args: &Args<'_>) -> bool {
        let name = self.callee_name(args).to_ascii_lowercase();
        REASSURING.iter().any(|word| name.contains(word))
    }

    fn callee_name(&self, args: &Args<'_>) -> &'p str {
        let text = args.callee.map_or("", |callee| {
            self.program.text(Site {
                span: callee.span,
                ..args.site
            })
        });
        text.rsplit(['.', '>', ':']).next().unwrap_or_default()
    }

    /// An unknown value that a call made from everything in `input`.
    pub(super) fn derive(&mut self, input: &Value, args: &Args<'_>, step: Move) -> Value {
        let taints = self.deep_taints(input);
        if taints.is_empty() {
            return Value::unknown();
        }
        let derivation = self.derivation(args);
        Value::unknown().with_taints(
            taints
                .iter()
                .map(|taint| taint.derived(step, args.site, derivation)),
        )
    }

    /// Tells calls apart by their name and constant arguments.
    pub(super) fn derivation(&self, args: &Args<'_>) -> u64 {
        let name = match args.callee.map(|callee| &callee.kind) {
            Some(ExprKind::Field(_, name)) => *name,
            _ => Sym::of(self.callee_name(args)),
        };
        args.all().fold(name.0, |all, value| match value.only() {
            Some(Atom::Str(text)) => digest(&(all, text)),
            Some(Atom::Int(number)) => digest(&(all, number)),
            Some(Atom::Library(name, _)) => digest(&(all, name)),
            _ if value.is_tainted() => all,
            _ => digest(&(all, args.site)),
        })
    }
}
