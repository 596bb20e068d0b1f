//! The arguments of one call, and the parts of them that a model names.

use super::member::Access;
use super::memory::Memory;
use crate::digest::digest;
use crate::domain::{Atom, Flags, Move, NO_STEP, Obj, Taint, Value, holds_data};
use crate::ir::{Expr, ExprKind, Function, Item, Param, ParamKind, Shape, Span, Sym};
use crate::models::{Argument, Selector, Step};

#[derive(Clone)]
pub(crate) struct Args<'p> {
    /// The whole call.
    pub(crate) span: Span,
    /// What is called, where the call is written out.
    pub(crate) callee: Option<&'p Expr>,
    /// The arguments as they are written.
    pub(crate) items: &'p [Item],
    pub(crate) receiver: Option<Value>,
    pub(crate) positional: Vec<Value>,
    pub(crate) named: Vec<(Sym, Value)>,
    /// Any of the positional arguments that follow a spread of unknown length.
    pub(crate) more: Value,
    /// The input that is that spread, where nothing follows it.
    pub(crate) forwarded: Value,
    /// Any of the named arguments whose names are not known.
    pub(crate) more_named: Value,
    /// The maps that were spread into named arguments.
    pub(crate) spread: Value,
    /// What is assigned, where the "call" is a store.
    pub(crate) stored: Option<Value>,
    pub(crate) constructs: bool,
    /// Whether the receiver is the calling function's own, and is not written.
    pub(crate) is_implied: bool,
    /// The first step that data took in its arguments, where they are written.
    pub(crate) first_step: u32,
}

impl<'p> Args<'p> {
    pub(crate) fn new(span: Span, positional: impl IntoIterator<Item = Value>) -> Self {
        Self {
            span,
            callee: None,
            items: &[],
            receiver: None,
            positional: positional.into_iter().collect(),
            named: Vec::new(),
            more: Value::default(),
            forwarded: Value::default(),
            more_named: Value::default(),
            spread: Value::default(),
            stored: None,
            constructs: false,
            is_implied: false,
            first_step: NO_STEP,
        }
    }

    /// The same call, with the data of its arguments marked.
    pub(super) fn with(&self, flags: Flags) -> Self {
        self.map_taints(|it| it.with(flags))
    }

    pub(super) fn map_taints(&self, change: impl Fn(Taint) -> Taint) -> Self {
        let mark = |value: &Value| value.clone().map_taints(&change);
        Self {
            positional: self.positional.iter().map(mark).collect(),
            named: Vec::from_iter(self.named.iter().map(|(name, it)| (*name, mark(it)))),
            more: mark(&self.more),
            forwarded: mark(&self.forwarded),
            more_named: mark(&self.more_named),
            spread: mark(&self.spread),
            ..self.clone()
        }
    }

    /// Every argument but the receiver.
    pub(crate) fn all(&self) -> impl Iterator<Item = &Value> {
        let spread = [&self.more, &self.more_named]
            .into_iter()
            .filter(|value| !value.is_empty());
        self.positional
            .iter()
            .chain(self.named.iter().map(|(_, value)| value))
            .chain(spread)
    }

    pub(crate) fn at(&self, position: usize) -> Option<&Value> {
        self.positional
            .get(position)
            .or(Some(&self.more).filter(|more| !more.is_empty()))
    }

    pub(crate) fn by_name(&self, name: Sym) -> Option<&Value> {
        self.named
            .iter()
            .rfind(|(key, _)| *key == name)
            .map(|(_, value)| value)
    }

    pub(crate) fn push(&mut self, value: Value) {
        match self.more.is_empty() {
            true => self.positional.push(value),
            false => (self.forwarded, _) = (Value::default(), self.more.join(&value)),
        }
    }

    /// Adds the elements of a list.
    pub(crate) fn spread_list(&mut self, memory: &mut Memory<'_>, list: &Value) {
        match memory.positions(list) {
            Some(known) if self.more.is_empty() => self.positional.extend(known),
            _ => {
                let is_forwarded =
                    self.more.is_empty() && matches!(list.atoms(), [Atom::Input(..)]);
                self.forwarded = if is_forwarded {
                    list.clone()
                } else {
                    Value::default()
                };
                self.more.join(&memory.element(list, self.span));
            }
        }
    }

    /// Adds the entries of a map.
    pub(crate) fn spread_map(&mut self, memory: &mut Memory<'_>, map: &Value) {
        self.spread.join(map);
        let is_listed = |atom: &Atom| atom.object().is_some_and(Obj::is_fresh);
        let mut rest = map.keeping(|atom| !is_listed(atom));
        for object in map.objects().filter(|it| it.is_fresh()) {
            for name in memory
                .slots
                .names(object)
                .into_iter()
                .filter(|it| holds_data(*it))
            {
                match (name, memory.stored(object, name)) {
                    (_, None) | (Sym::KEYS, _) => {}
                    (Sym::ANY, Some(value)) => self.more_named.join(&value),
                    (Sym::ENTRIES, Some(value)) => rest.join(&value),
                    (_, Some(value)) => self.named.push((name, value)),
                }
            }
        }
        if !rest.is_empty() {
            self.more_named.join(&memory.any_value(&rest, self.span));
        }
    }

    /// The expressions of the arguments that a selector names.
    pub(crate) fn written(&self, selector: &Selector) -> impl Iterator<Item = &'p Expr> + use<'p> {
        let is_named = |position: usize, item: &Item, argument| match (argument, item) {
            (Argument::Every, _) => true,
            (Argument::Named(wanted), Item::Named(name, _)) => wanted == *name,
            (Argument::At(wanted), Item::Positional(_)) => wanted == position,
            (Argument::From(first), Item::Positional(_)) => first <= position,
            _ => false,
        };
        let arguments = || selector.0.iter().map(|path| path.argument);
        let items = self.items.iter().enumerate();
        let items =
            items.filter(|(position, item)| arguments().any(|it| is_named(*position, item, it)));
        let receiver = self
            .receiver_place()
            .filter(|_| arguments().any(|it| it == Argument::Receiver));
        Vec::from_iter(items.map(|(_, item)| item.value()).chain(receiver)).into_iter()
    }

    /// The expression that the receiver was read from.
    pub(crate) fn receiver_place(&self) -> Option<&'p Expr> {
        match &self.callee?.kind {
            ExprKind::Field(base, _) => Some(base),
            _ => None,
        }
    }

    /// The last word of what is called.
    pub(crate) fn callee_name(&self, text: &'p str) -> &'p str {
        let written = self.callee.map_or("", |callee| callee.span.text(text));
        written.rsplit(['.', '>', ':']).next().unwrap_or_default()
    }

    /// The part of the call to point at. In a chain over several lines, it starts on the last.
    pub(crate) fn site(&self, text: &str) -> Span {
        let span = self.span;
        let Some(callee) = self
            .callee
            .filter(|it| it.span.start == span.start && it.span.end < span.end)
        else {
            return span;
        };
        let written = callee.span.text(text);
        let name = match written.rsplit_once('\n') {
            Some((_, last)) => &last[last.rfind('.').unwrap_or(0)..],
            None => written,
        };
        Span {
            start: callee.span.end - name.trim_start().len() as u32,
            ..span
        }
    }

    /// Tells calls apart by their name and arguments.
    pub(crate) fn derivation(&self, memory: &Memory<'p>) -> u64 {
        let name = match self.callee.map(|callee| &callee.kind) {
            Some(ExprKind::Field(_, name)) => *name,
            _ => Sym::of(self.callee_name(memory.file.text)),
        };
        self.all()
            .fold(name.0, |all, value| match (value.only(), value.taints()) {
                (Some(atom @ (Atom::Str(_) | Atom::Int(_) | Atom::Library(..))), _) => {
                    digest(&(all, atom))
                }
                (_, [taint]) => digest(&(all, taint.id)),
                _ => digest(&(all, memory.place(self.span))),
            })
    }

    /// An unknown value that the call made from everything in `input`.
    pub(super) fn derive(&self, memory: &mut Memory<'p>, input: &Value, step: Move) -> Value {
        let data = memory.data_within(input);
        if !data.is_tainted() {
            return Value::unknown();
        }
        let how = self.derivation(memory);
        data.map_taints(|taint| memory.trails.derived(taint, step, self.span, how))
            .or_unknown()
    }

    /// The values that a selector names; none for an argument that was not given.
    pub(crate) fn select(&self, memory: &mut Memory<'_>, selector: &Selector) -> Vec<Value> {
        let mut selected = Vec::new();
        for path in &selector.0 {
            let first = selected.len();
            match path.argument {
                Argument::Receiver => selected.extend(self.receiver.clone()),
                Argument::Stored => selected.extend(self.stored.clone()),
                Argument::At(position) => selected.extend(self.at(position).cloned()),
                Argument::From(position) => {
                    selected.extend(
                        self.positional
                            .iter()
                            .skip(position)
                            .chain(self.at(usize::MAX))
                            .cloned(),
                    );
                }
                Argument::Last => selected.extend(self.positional.last().cloned()),
                Argument::Every => selected.extend(self.all().cloned()),
                Argument::Spread => selected.push(self.spread.clone()),
                Argument::Named(name) => selected.extend(self.by_name(name).cloned()),
            }
            for step in &path.steps {
                let values = selected.split_off(first);
                values
                    .iter()
                    .for_each(|value| step_into(memory, value, *step, self.span, &mut selected));
            }
        }
        selected
    }

    pub(crate) fn joined(&self, memory: &mut Memory<'_>, selector: &Selector) -> Value {
        self.select(memory, selector).into_iter().collect()
    }

    /// What each of a function's parameters is given. With `shifted`, the first argument is not one.
    pub(super) fn bind(
        &self,
        memory: &mut Memory<'_>,
        function: &Function,
        shifted: bool,
    ) -> Vec<Option<Value>> {
        let (mut position, traits) = (usize::from(shifted), memory.file.traits());
        let is_taken = |name: Sym| {
            function
                .params
                .iter()
                .any(|param| Sym::of(&param.name) == name)
        };
        let is_loose = |(name, _): &&(Sym, Value)| !is_taken(*name) && *name != Sym::BLOCK;
        let has_options = traits.collects_named && self.named.iter().any(|it| is_loose(&it));
        let mut options = has_options.then(|| self.named_map(memory, is_loose));
        let give = |param: &Param| match param.kind {
            ParamKind::Plain => {
                position += 1;
                let given = self.positional.get(position - 1).cloned();
                given
                    .or_else(|| self.by_param(param))
                    .or_else(|| self.in_spreads(memory, param, Some(position - 1)))
                    .or_else(|| options.take())
            }
            ParamKind::KeywordOnly => self
                .by_param(param)
                .or_else(|| self.in_spreads(memory, param, None)),
            // An array can be passed for variable arguments.
            ParamKind::Rest
                if traits.overloads_functions
                    && let Some([list]) = self.positional.get(position..)
                    && list.objects().any(Obj::is_list) =>
            {
                Some(list.clone())
            }
            ParamKind::Rest if position == self.positional.len() && !self.forwarded.is_empty() => {
                Some(self.forwarded.clone())
            }
            ParamKind::Rest | ParamKind::All => {
                let skipped = if param.kind == ParamKind::All {
                    0
                } else {
                    position
                };
                let list =
                    memory.tuple_of(self.span, self.positional.iter().skip(skipped).cloned());
                list.objects()
                    .filter(|_| !self.more.is_empty())
                    .for_each(|it| memory.push(it, self.more.clone(), false));
                Some(list)
            }
            ParamKind::KeywordRest => Some(self.named_map(memory, |it| !is_taken(it.0))),
        };
        function.params.iter().map(give).collect()
    }

    fn by_param(&self, param: &Param) -> Option<Value> {
        (!self.named.is_empty())
            .then(|| self.by_name(Sym::of(&param.name)).cloned())
            .flatten()
    }

    /// What a spread whose contents are not known may give a parameter.
    fn in_spreads(
        &self,
        memory: &mut Memory<'_>,
        param: &Param,
        position: Option<usize>,
    ) -> Option<Value> {
        let mut value = match position.filter(|_| !self.more.is_empty()) {
            Some(_) if self.forwarded.is_empty() => self.more.clone(),
            Some(position) => {
                let at = position.saturating_sub(self.positional.len()) as i64;
                memory.field(&self.forwarded, Sym::index(at), Span::default())
            }
            None => Value::default(),
        };
        if !self.more_named.is_empty() {
            value.join(&match self.spread.is_empty() {
                true => self.more_named.clone(),
                false => memory.field(&self.spread, Sym::of(&param.name), Span::default()),
            });
        }
        (!value.is_empty()).then_some(value)
    }

    /// A map of the named arguments that pass a test, and of those that were spread.
    fn named_map(&self, memory: &mut Memory<'_>, test: impl Fn(&&(Sym, Value)) -> bool) -> Value {
        let map = memory.literal(self.span, Shape::Map);
        match self.spread.is_empty() {
            _ if self.more_named.is_empty() => {}
            true => memory.store(map, Sym::ANY, self.more_named.clone(), true),
            false => memory.copy_fields(&self.spread, map, true, self.span),
        }
        self.named
            .iter()
            .filter(test)
            .for_each(|(name, value)| memory.store(map, *name, value.clone(), true));
        map.into()
    }
}

fn step_into(
    memory: &mut Memory<'_>,
    value: &Value,
    step: Step,
    span: Span,
    found: &mut Vec<Value>,
) {
    let inputs = |memory: &mut Memory<'_>, name| {
        let exact = value.taints().iter().filter(|it| it.exact_path().is_some());
        let inputs = value
            .those(|it| matches!(it, Atom::Input(_, false)))
            .with_taints(exact.copied());
        memory.field(&inputs, name, span)
    };
    match step {
        // Text that was built here has no fields for its sender to choose.
        Step::Key(name) => {
            let traits = memory.file.traits();
            let maps = memory.as_map(&value.keeping(|it| it.path().is_some()));
            let mut part = if maps.is_empty() {
                maps
            } else {
                memory.field(&maps, name, span)
            };
            for object in value
                .objects()
                .filter(|it| !it.is_list() || traits.copies_arrays)
            {
                let found = memory
                    .lookup(object, name, Access::Read, span)
                    .filter(|it| *it != Value::unknown() && !it.is_empty());
                part.join(
                    &found
                        .or_else(|| memory.lookup(object, name, Access::Call, span))
                        .unwrap_or_default(),
                );
            }
            let classes =
                value.those(|it| it.closure().is_some_and(|it| memory.view.is_class(it.id)));
            if !classes.is_empty() {
                part.join(
                    &memory
                        .member(&classes, name, Access::Call, span)
                        .value
                        .those(Atom::is_function),
                );
            }
            found.extend((!part.is_empty()).then_some(part));
        }
        Step::Position(name) => {
            found.extend(Some(inputs(memory, name)).filter(|it| !it.is_empty()));
            let lists = value.objects().filter(|list| list.is_list());
            found.extend(lists.filter_map(|list| memory.lookup(list, name, Access::Read, span)));
        }
        Step::Element if value.containers().next().is_some() || value.is_tainted() => {
            found.push(memory.any_value(value, span));
        }
        Step::Element => {}
        Step::Within => {
            memory.walk(value, |_, part| found.push(part.untainted()));
            for object in value.objects().filter(|it| it.is_shared()) {
                found.extend(memory.load(object, Sym::EVERY));
            }
            // An input's own nesting is followed as far as a list of alternatives goes.
            let data = memory.data_within(value);
            let is_found = |it: &&Taint| it.exact_path().is_none() || it.has(Flags::WIDENED);
            found.push(Value::carrying(
                data.taints().iter().filter(is_found).copied(),
            ));
            let mut inputs = Value::default();
            memory.walk(value, |_, part| {
                inputs.join(
                    &part.those(|it| it.path().is_some()).with_taints(
                        part.taints()
                            .iter()
                            .copied()
                            .filter(|it| it.exact_path().is_some()),
                    ),
                )
            });
            if !inputs.is_empty() {
                let elements = memory.any_value(&inputs, span);
                found.extend([memory.any_value(&elements, span), inputs]);
            }
        }
    }
}
