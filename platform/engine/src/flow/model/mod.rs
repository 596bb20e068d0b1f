//! The ways that a model can say data passes through a call.

mod calls;
mod collections;

use super::args::Args;
use super::condition::{Certainty, all_hold, any_holds};
use super::pattern::{as_regex, harmless_matches};
use super::transfer::Transfer;
use super::{columns, compare, schema, text};
use crate::class::Classes;
use crate::domain::{Atom, Flags, Move, Obj, Value};
use crate::ir::{Expr, Op, Shape, Sym};
use crate::models::{Argument, Flow, How};

/// One call of a function whose model is a flow.
pub(super) struct Modelled<'a, 'p> {
    run: &'a mut Transfer<'p>,
    flow: &'a Flow,
    args: &'a Args<'p>,
    /// The values that the flow is from, and their join.
    inputs: Vec<Value>,
    subject: Value,
    /// The arguments after that.
    rest: &'a [Value],
}

impl<'a, 'p> Modelled<'a, 'p> {
    pub(super) fn new(run: &'a mut Transfer<'p>, flow: &'a Flow, args: &'a Args<'p>) -> Self {
        let inputs = args.select(&mut run.memory, &flow.from);
        let subject = inputs.iter().cloned().collect::<Value>().or_unknown();
        let skipped = match flow.from.0.first().map(|path| path.argument) {
            Some(Argument::At(position)) => position + 1,
            _ => 0,
        };
        Self {
            run,
            flow,
            args,
            inputs,
            subject,
            rest: args.positional.get(skipped..).unwrap_or_default(),
        }
    }

    pub(super) fn result(mut self) -> Value {
        let result = self
            .in_text()
            .or_else(|| self.in_calls())
            .unwrap_or_else(|| self.in_collection(self.flow.how));
        // Only parsing makes objects of text.
        let restores = self.flow.restores
            - if self.flow.how == How::Parse {
                Classes::NONE
            } else {
                Classes::STRUCTURAL
            };
        let mut clears = Classes::NONE;
        for it in self.flow.clears.iter().filter(|_| result.is_tainted()) {
            let memory = &mut self.run.memory;
            if all_hold(memory, &it.when, self.args, Certainty::Surely)
                && !any_holds(memory, &it.unless, self.args, Certainty::Possibly)
            {
                clears = clears | it.classes;
            }
        }
        if (restores | clears).is_empty() {
            result
        } else {
            let trails = &mut self.run.memory.trails;
            result.map_taints(|taint| match restores.meets(Classes::PATH) {
                true => trails.decoded(taint).restoring(restores).escaping(clears),
                false => taint.restoring(restores).escaping(clears),
            })
        }
    }

    /// Where the subject was read from.
    fn place(&self) -> Option<&'p Expr> {
        match self.flow.from.0.first().map(|path| path.argument) {
            Some(Argument::At(_)) => self.args.written(&self.flow.from).next(),
            _ => self.args.receiver_place(),
        }
    }

    fn next(&self, at: usize) -> Value {
        self.rest.get(at).cloned().unwrap_or_default()
    }

    fn in_text(&mut self) -> Option<Value> {
        let ([first, second], place) = (
            [0, 1].map(|at| self.next(at)),
            (self.flow.how == How::Append).then(|| self.place()),
        );
        let is_of_receiver = self
            .flow
            .from
            .0
            .iter()
            .all(|it| it.argument == Argument::Receiver);
        let (run, args, subject, span) = (&mut *self.run, self.args, &self.subject, self.args.span);
        let traits = run.memory.file.traits();
        Some(match self.flow.how {
            How::Text
                if !self.flow.host.is_empty()
                    && all_hold(&mut run.memory, &self.flow.host, args, Certainty::Surely) =>
            {
                run.memory
                    .field(&subject.data(), Sym::of("host"), span)
                    .or_unknown()
            }
            How::Strip => {
                let is_slash = first.surely(|it| it.text().is_some_and(|text| text.contains('/')));
                let stripped = if is_slash {
                    Classes::ABSOLUTE
                } else {
                    Classes::NONE
                };
                text::tidy(run, subject, span).map_taints(|it| it.escaping(stripped))
            }
            How::Pattern | How::Schema | How::Validate => {
                schema::apply(run, self.flow, subject, args)
            }
            how @ (How::Split | How::SplitEnd) => {
                let separator = args.joined(&mut run.memory, &self.flow.with);
                let has_limit = args.all().count() + usize::from(is_of_receiver) > 2;
                let is_halved = how == How::SplitEnd && second.only() == Some(&Atom::Int(1));
                let separator = separator.only().filter(|_| !has_limit || is_halved);
                let parts = text::split(run, subject, separator, args);
                if is_halved {
                    let before = args.derive(&mut run.memory, subject, Move::Through);
                    let halves = [
                        before.map_taints(|it| it.as_text()),
                        run.memory.last(&parts, span),
                    ];
                    return Some(run.memory.tuple_of(span, halves));
                }
                parts
            }
            How::Text => args
                .derive(&mut run.memory, subject, Move::Through)
                .map_taints(|it| it.as_text()),
            How::Tidy => text::tidy(run, subject, span),
            How::Parse => args
                .derive(&mut run.memory, subject, Move::Through)
                .map_taints(|it| it.with(Flags::WHOLE)),
            How::Normalize => {
                let path = if self.inputs.len() > 1 {
                    text::join_path(run, &self.inputs, self.flow.rooted, span)
                } else {
                    subject.clone()
                };
                text::normalize(run, &path, span)
            }
            How::Relative => {
                text::normalize(run, subject, span).map_taints(|it| it.lacking(Flags::PREFIXED))
            }
            How::Same => subject.clone(),
            How::Capture => {
                let pattern = args.joined(&mut run.memory, &self.flow.with);
                let pattern = run.memory.constants(&pattern);
                // Other things have a method of the same name.
                if !pattern.may(|it| matches!(it, Atom::Regex(..)) || it.text().is_some())
                    && !is_of_receiver
                    && !traits.enforces_types
                {
                    return Some(Value::unknown());
                }
                let harmless = harmless_matches(&pattern, traits) - Classes::STRUCTURAL;
                args.derive(&mut run.memory, subject, Move::Through)
                    .map_taints(|it| match traits.enforces_types {
                        true => it.escaping(harmless).as_text(),
                        false => it.without(harmless).as_text(),
                    })
            }
            How::Concat if subject.objects().any(Obj::is_list) => {
                run.memory.chain(&self.inputs, span)
            }
            How::Concat => text::concat(run, &self.inputs, span),
            How::Path => text::join_path(run, &self.inputs, self.flow.rooted, span),
            How::Query => {
                let added = args.joined(&mut run.memory, &self.flow.with);
                let added = run.memory.data_within(&added).or_unknown();
                text::concat(run, &[subject.clone(), Value::text("?"), added], span)
            }
            How::Format => text::format(run, subject, args),
            How::Printf => text::printf(run, subject, self.rest, span),
            How::Join if self.rest.len() > 1 => {
                let list = run.memory.tuple_of(span, self.rest.iter().cloned());
                text::join(run, subject, Some(&list), span)
            }
            How::Join => text::join(run, subject, self.rest.first(), span),
            How::Equals => compare::compare(run, Op::Eq, subject, &first, span),
            // A matcher's has no pattern, and gives the text between the matches.
            How::ReplacePattern | How::ReplaceFirst
                if self.inputs.len() == 1 && args.all().count() == 1 && traits.enforces_types =>
            {
                let rest = args.derive(&mut run.memory, subject, Move::Through);
                rest.map_taints(|it| it.restoring(Classes::ALL - Classes::STRUCTURAL).as_text())
            }
            How::ReplacePattern => {
                let (pattern, replacement) =
                    match args.select(&mut run.memory, &self.flow.with).pop() {
                        Some(pattern) => (pattern, first),
                        None => (first, second),
                    };
                let pattern = as_regex(&run.memory.constants(&pattern), traits);
                text::replace(run, subject, &pattern, &replacement, true, args)
            }
            How::Exchange => text::replace(run, &second, subject, &first, true, args),
            // A map has a method of this name too.
            How::Replace
                if traits.overloads_functions && subject.objects().any(|it| !it.is_list()) =>
            {
                self.in_collection(How::Set)
            }
            How::Replace | How::ReplaceFirst => {
                let is_unlimited = self
                    .rest
                    .get(2)
                    .is_none_or(|count| count.only() == Some(&Atom::Int(-1)));
                text::replace(
                    run,
                    subject,
                    &first,
                    &second,
                    self.flow.how == How::Replace && is_unlimited,
                    args,
                )
            }
            How::Substitute => {
                let pattern = as_regex(&run.memory.constants(subject), traits);
                text::replace(run, &second, &pattern, &first, true, args)
            }
            How::Property => {
                let values = match run.memory.constants(subject).only() {
                    Some(Atom::Str(key)) => run.memory.view.property(key),
                    _ => &[],
                };
                match values {
                    [] => first.or(&Value::unknown()),
                    _ => values
                        .iter()
                        .map(|&value| Atom::Str(value.into()))
                        .collect(),
                }
            }
            How::Buffer => {
                let buffer = run.memory.new_list(span, Shape::Buffer).into();
                let texts = self
                    .inputs
                    .iter()
                    .filter(|input| !input.surely(Atom::is_scalar));
                text::append(run, &buffer, None, &Vec::from_iter(texts.cloned()), span)
            }
            How::Append => text::append(run, subject, place.flatten(), self.rest, span),
            How::Save => {
                columns::save(run, subject, args);
                subject.untainted().or(&Value::unknown())
            }
            How::Row => columns::row(run, subject, span),
            _ => return None,
        })
    }
}
