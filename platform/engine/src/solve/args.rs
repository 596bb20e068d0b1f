//! The arguments of one call, and the parts of them that a model names.

use super::run::Run;
use super::value::{Atom, Value};
use crate::ir::{Expr, Item, Sym};
use crate::link::Site;
use crate::models::{Argument, Classes, Condition, Is, Path, Pattern, Selector, Step};

#[derive(Clone)]
pub(super) struct Args<'p> {
    /// The whole call.
    pub(super) site: Site,
    /// What is called, where the call is written out.
    pub(super) callee: Option<&'p Expr>,
    /// The arguments as they are written.
    pub(super) items: &'p [Item],
    pub(super) receiver: Option<Value>,
    pub(super) positional: Vec<Value>,
    pub(super) named: Vec<(Sym, Value)>,
    /// Any of the positional arguments that follow a spread of unknown length.
    pub(super) more: Value,
    /// Any of the named arguments whose names are not known.
    pub(super) more_named: Value,
    /// The maps that were spread into named arguments.
    pub(super) spread: Value,
    /// What is assigned, where the "call" is a store.
    pub(super) stored: Option<Value>,
    pub(super) constructs: bool,
}

impl<'p> Args<'p> {
    pub(super) fn new(site: Site, positional: impl IntoIterator<Item = Value>) -> Self {
        Self {
            site,
            callee: None,
            items: &[],
            receiver: None,
            positional: positional.into_iter().collect(),
            named: Vec::new(),
            more: Value::default(),
            more_named: Value::default(),
            spread: Value::default(),
            stored: None,
            constructs: false,
        }
    }

    /// Every argument but the receiver.
    pub(super) fn all(&self) -> impl Iterator<Item = &Value> {
        let spread = [&self.more, &self.more_named]
            .into_iter()
            .filter(|value| !value.is_empty());
        self.positional
            .iter()
            .chain(self.named.iter().map(|(_, value)| value))
            .chain(spread)
    }

    pub(super) fn at(&self, position: usize) -> Option<&Value> {
        self.positional
            .get(position)
            .or(Some(&self.more).filter(|more| !more.is_empty()))
    }

    pub(super) fn by_name(&self, name: Sym) -> Option<&Value> {
        self.named
            .iter()
            .rev()
            .find(|(key, _)| *key == name)
            .map(|(_, value)| value)
    }

    /// The expressions of the arguments that a selector names.
    pub(super) fn written(&self, selector: &Selector) -> impl Iterator<Item = &'p Expr> + use<'p> {
        let is_named = |position: usize, item: &Item, argument| match (argument, item) {
            (Argument::Every, _) => true,
            (Argument::Named(wanted), Item::Named(name, _)) => wanted == *name,
            (Argument::At(wanted), Item::Positional(_)) => wanted == position,
            (Argument::From(first), Item::Positional(_)) => first <= position,
            _ => false,
        };
        let items = self.items.iter().enumerate().filter(|(position, item)| {
            selector
                .0
                .iter()
                .any(|path| is_named(*position, item, path.argument))
        });
        let receiver = self.receiver_place().filter(|_| {
            selector
                .0
                .iter()
                .any(|path| path.argument == Argument::Receiver)
        });
        items
            .map(|(_, item)| item.value())
            .chain(receiver)
            .collect::<Vec<_>>()
            .into_iter()
    }

    /// The expression that the receiver was read from.
    pub(super) fn receiver_place(&self) -> Option<&'p Expr> {
        match &self.callee?.kind {
            crate::ir::ExprKind::Field(base, _) => Some(base),
            _ => None,
        }
    }
}

impl<'p> Run<'p> {
    pub(super) fn eval_args(&mut self, items: &'p [Item], args: &mut Args<'p>) {
        for item in items {
            match item {
                Item::Positional(value) => {
                    let value = self.eval(value);
                    if args.more.is_empty() {
                        args.positional.push(value)
                    } else {
                        _ = args.more.join(&value)
                    }
                }
                Item::Named(name, value) => args.named.push((*name, self.eval(value))),
                Item::Spread(list) => {
                    let list = self.eval(list);
                    self.spread(&list, args);
                }
                Item::Keyed(_, value) => _ = args.more_named.join(&self.eval(value)),
                Item::SpreadNamed(map) => {
                    let map = self.eval(map);
                    args.spread.join(&map);
                    for object in map.objects() {
                        for name in self.field_names(object, false) {
                            let value = self.load_field(object, name).unwrap_or_default();
                            match name {
                                Sym::ANY | Sym::KEYS => _ = args.more_named.join(&value),
                                _ => args.named.push((name, value)),
                            }
                        }
                    }
                    if !map.surely(|atom| matches!(atom, Atom::Object(_))) {
                        args.more_named.join(&self.any_value(&map, args.site));
                    }
                }
            }
        }
    }

    pub(super) fn spread(&mut self, list: &Value, args: &mut Args<'p>) {
        match self.positions(list) {
            Some(known) if args.more.is_empty() => args.positional.extend(known),
            _ => _ = args.more.join(&self.element(list, args.site)),
        }
    }

    /// The values that a selector names; none for an argument that was not given.
    pub(super) fn select_args(&mut self, selector: &Selector, args: &Args<'_>) -> Vec<Value> {
        let mut selected = Vec::new();
        for path in &selector.0 {
            let mut values: Vec<Value> = match path.argument {
                Argument::Receiver => args.receiver.iter().cloned().collect(),
                Argument::Stored => args.stored.iter().cloned().collect(),
                Argument::At(position) => args.at(position).into_iter().cloned().collect(),
                Argument::From(position) => args
                    .positional
                    .iter()
                    .skip(position)
                    .chain(args.at(usize::MAX))
                    .cloned()
                    .collect(),
                Argument::Last => args.positional.last().into_iter().cloned().collect(),
                Argument::Every => args.all().cloned().collect(),
                Argument::Spread => vec![args.spread.clone()],
                Argument::Named(name) => args.by_name(name).into_iter().cloned().collect(),
            };
            for step in &path.steps {
                values = values
                    .iter()
                    .flat_map(|value| self.step_into(value, *step, args.site))
                    .collect();
            }
            selected.append(&mut values);
        }
        selected
    }

    fn step_into(&mut self, value: &Value, step: Step, site: Site) -> Vec<Value> {
        match step {
            // Text that was built here has no fields for its sender to choose.
            Step::Key(name) => {
                let open = value
                    .taints()
                    .iter()
                    .filter(|taint| taint.whole || taint.classes.meets(Classes::NOSQL));
                let chosen = Value::default().with_taints(open.map(|taint| taint.part(site, name)));
                let stored: Value = value
                    .objects()
                    .filter_map(|object| self.lookup(object, name, site))
                    .collect();
                Some(stored.or(&chosen))
                    .into_iter()
                    .filter(|value| !value.is_empty())
                    .collect()
            }
            Step::Position(name) => value
                .objects()
                .filter(|list| list.is_list())
                .filter_map(|list| self.lookup(list, name, site))
                .collect(),
            Step::Element if value.objects().next().is_some() || value.is_tainted() => {
                vec![self.any_value(value, site)]
            }
            Step::Element => Vec::new(),
            Step::Within => self.parts(value),
        }
    }

    pub(super) fn select_joined(&mut self, selector: &Selector, args: &Args<'_>) -> Value {
        self.select_args(selector, args).into_iter().collect()
    }

    /// Whether everything on the way to what a selector names is known in full, so that what was
    /// not found there is not there.
    fn is_written_out(&mut self, selector: &Selector, args: &Args<'_>) -> bool {
        let is_literal =
            |atom: &Atom| matches!(atom, Atom::Object(_) | Atom::Scalar) || atom.is_constant();
        let containers = selector.0.iter().flat_map(|path| {
            (0..path.steps.len()).map(|depth| Path {
                argument: path.argument,
                steps: path.steps[..depth].to_vec(),
            })
        });
        let containers = self.select_args(&Selector(containers.collect()), args);
        args.more_named.is_empty()
            && containers
                .iter()
                .all(|container| container.surely(is_literal))
    }

    /// Whether a condition holds of some value that the argument may have or, if `surely`, of all.
    pub(super) fn holds(&mut self, condition: &Condition, args: &Args<'_>, surely: bool) -> bool {
        let values = self.select_args(&condition.arg, args);
        if condition.is == Some(Is::Absent) {
            return values.is_empty() && (!surely || self.is_written_out(&condition.arg, args));
        }
        let is_untrusted = |value: &Value| {
            value
                .taints()
                .iter()
                .any(|taint| taint.classes.meets(Classes::ALL - Classes::STORED))
        };
        let is_shown = |pattern: &Pattern| {
            args.written(&condition.arg)
                .flat_map(|expr| self.names_in(expr))
                .any(|name| pattern.is_match(name))
        };
        match condition.is {
            _ if condition
                .mentions
                .as_ref()
                .is_some_and(|pattern| !is_shown(pattern)) =>
            {
                return false;
            }
            Some(Is::Untrusted) => return values.iter().any(is_untrusted),
            Some(Is::Requested) => {
                return values
                    .iter()
                    .any(|value| is_untrusted(value) || value.only() == Some(&Atom::Scalar));
            }
            None if condition.mentions.is_some() => return true,
            _ => {}
        }
        let (models, language) = (self.program.models, self.frame.file.module.language);
        let types: Vec<_> = condition
            .types
            .0
            .iter()
            .filter_map(|name| models.find(language, name))
            .collect();
        let fits = |atom: &Atom| {
            let text = || match atom {
                Atom::Str(text) | Atom::Text(text) => Some(text.to_string()),
                Atom::Int(number) => Some(number.to_string()),
                Atom::Bool(truth) => Some(truth.to_string()),
                _ => None,
            };
            let truth = |truth: bool| {
                if surely {
                    !Value::from(atom.clone()).may_be(!truth)
                } else {
                    Value::from(atom.clone()).may_be(truth)
                }
            };
            let is = match condition.is {
                Some(Is::True) => truth(true),
                Some(Is::False) => truth(false) && *atom != Atom::Null,
                Some(Is::List) => matches!(atom, Atom::Object(object) if object.is_list()),
                Some(Is::Constant) => matches!(atom, Atom::Str(text) if !text.is_empty()),
                Some(Is::Number) => *atom == Atom::Scalar,
                Some(Is::Catastrophic) => super::pattern::is_catastrophic(atom, language),
                Some(Is::Lax) => super::policy::is_lax(atom),
                Some(Is::Present | Is::Absent | Is::Untrusted | Is::Requested) | None => true,
            };
            is && condition
                .below
                .is_none_or(|limit| matches!(atom, Atom::Int(number) if *number < limit))
                && condition
                    .matches
                    .as_ref()
                    .is_none_or(|pattern| text().is_some_and(|text| pattern.is_match(&text)))
                && (types.is_empty()
                    || matches!(atom, Atom::Library(name, _) if types.iter().any(|&of| models.is(*name, of))))
        };
        values.iter().any(|value| match value.atoms() {
            [] => false,
            atoms if surely => atoms.iter().all(fits),
            atoms => atoms.iter().any(fits),
        })
    }
}
