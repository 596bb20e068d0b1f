//! Types and schemas as checks: what data can still do once it is known to have a declared type.
//!
//! A type is a value. A number stands for anything that can carry no attack, such as a UUID or one
//! of a list of words; a pattern for the strings that it matches; and an instance or a
//! [`Shape::Schema`] for a map, with the types of its fields.

use super::args::Args;
use super::library::call_unknown;
use super::memory::Memory;
use super::pattern::{as_regex, verdicts};
use super::transfer::Transfer;
use crate::class::Classes;
use crate::domain::{Atom, Flags, Move, Obj, Taint, Value, holds_data};
use crate::ir::{Shape, Span, Sym};
use crate::models::{Effect, Flow, Gives, How, Test};

/// What a type rules out.
#[derive(Default)]
pub(crate) struct Constraint {
    pub(crate) is_number: bool,
    harmless: Classes,
}

impl Constraint {
    pub(crate) fn applied(&self, taint: Taint) -> Taint {
        match self.harmless.is_empty() || taint.has(Flags::UNVALIDATED) {
            true => taint,
            false => taint.without(self.harmless),
        }
    }
}

/// The flows of a library of schemas.
pub(super) fn apply<'p>(
    run: &mut Transfer<'p>,
    flow: &Flow,
    subject: &Value,
    args: &Args<'p>,
) -> Value {
    match (flow.how, &flow.pattern) {
        (How::Pattern, Some(pattern)) => Atom::Regex(pattern.as_str().into(), true).into(),
        (How::Pattern, None) => {
            as_regex(&run.memory.constants(subject), run.memory.file.traits()).or_unknown()
        }
        (How::Schema, rules) => {
            let memory = &mut run.memory;
            let schema = memory.schema_of(subject, args.span);
            for name in memory
                .slots
                .names(schema)
                .into_iter()
                .filter(|it| holds_data(*it))
            {
                let written = memory.stored(schema, name).unwrap_or_default();
                let written = memory.positions(&written).map_or(written, Value::from_iter);
                let is_closed = |it: &Atom| {
                    it.text()
                        .zip(rules.as_ref())
                        .is_some_and(|(text, rules)| rules.is_match(text))
                };
                if written.may(is_closed) {
                    memory.store(schema, name, Value::scalar(), true);
                }
            }
            schema.into()
        }
        _ => validate(run, flow, subject, args),
    }
}

fn validate<'p>(run: &mut Transfer<'p>, flow: &Flow, schema: &Value, args: &Args<'p>) -> Value {
    let schema = run
        .memory
        .shareable(&schema.those(|it| it.path().is_some()))
        .or(schema);
    let is_type = |it: &Atom| matches!(it, Atom::Scalar | Atom::Regex(..)) || is_schema(it);
    if !schema.may(is_type) {
        return call_unknown(run, args);
    }
    let given = args.joined(&mut run.memory, &flow.with);
    let data = args.derive(&mut run.memory, &given, Move::Through);
    let memory = &mut run.memory;
    let data = match memory.of_type(&schema) {
        constraint if constraint.is_number => Value::scalar(),
        constraint => memory.with_schema(data.map_taints(|it| constraint.applied(it)), &schema),
    };
    let Some(field) = &flow.into else {
        return data;
    };
    let result = memory.literal(args.span, Shape::Map);
    memory.store(result, Sym::of(field), data, true);
    result.into()
}

pub(super) fn is_schema(atom: &Atom) -> bool {
    atom.object().is_some_and(|it| it.has_shape(Shape::Schema))
}

impl Memory<'_> {
    /// A schema with the entries of these maps and schemas.
    pub(crate) fn schema_of(&mut self, maps: &Value, span: Span) -> Obj {
        let schema = self.literal(span, Shape::Schema);
        self.copy_fields(&maps.untainted(), schema, true, span);
        schema
    }

    /// Data that these schemas have passed, and of which they have left only the fields that they list.
    pub(crate) fn with_schema(&self, data: Value, schemas: &Value) -> Value {
        let schemas = self.as_types(schemas.those(is_schema));
        match schemas.is_empty() {
            true => data,
            false => data
                .map_taints(|it| it.without(Classes::FIELDS))
                .or(&schemas),
        }
    }

    /// What is ruled out for the data in a field of `base`, which has `declared` there.
    pub(super) fn constraint(&mut self, base: &Value, name: Sym, declared: &Value) -> Constraint {
        if base.may(is_schema) || base.objects().any(|it| it.kind.class().is_some()) {
            return self.of_type(declared);
        }
        let mut written = base
            .objects()
            .filter(|it| it.is_type() && it.has_shape(Shape::Map));
        match (written.next(), written.next()) {
            (Some(schema), None) if base.may(Atom::is_library) => self.of_property(schema, name),
            _ => Constraint::default(),
        }
    }

    /// What a JSON Schema rules out for one of its properties.
    fn of_property(&mut self, schema: Obj, name: Sym) -> Constraint {
        let mut read = |maps: &Value, key| -> Value {
            maps.objects().filter_map(|it| self.load(it, key)).collect()
        };
        let properties = read(&schema.into(), Sym::of("properties"));
        let property = read(&properties, name);
        let [kind, format, pattern, listed] =
            ["type", "format", "pattern", "enum"].map(|key| read(&property, Sym::of(key)));
        let is = |value: &Value, words: &[&str]| {
            value.may(|it| it.text().is_some_and(|text| words.contains(&&**text)))
        };
        let is_closed = is(&kind, &["integer", "number", "boolean"])
            || is(&format, &["uuid", "date", "date-time"])
            || !listed.is_empty();
        let pattern = as_regex(&pattern.those(Atom::is_constant), self.file.traits());
        self.of_type(&if is_closed { Value::scalar() } else { pattern })
    }

    pub(crate) fn of_type(&mut self, declared: &Value) -> Constraint {
        let traits = self.file.traits();
        let patterns = declared
            .atoms()
            .iter()
            .filter(|it| matches!(it, Atom::Regex(..)));
        // Most libraries seek a pattern anywhere in a string. Those with declared types match all of it.
        let test = if traits.enforces_types {
            Test::Fullmatch
        } else {
            Test::Search
        };
        let harmless =
            patterns.map(|it| verdicts(&it.clone().into(), test, traits)[1] | Classes::STRUCTURAL);
        Constraint {
            harmless: harmless.reduce(|a, b| a & b).unwrap_or_default(),
            is_number: declared.has(&Atom::Scalar)
                || declared.objects().any(|it| self.is_enumeration(it)),
        }
    }

    /// The values that a declaration allows. Beside a number, what is not a type of text only annotates it.
    pub(crate) fn declared_values(&mut self, types: &Value, span: Span) -> Value {
        let (models, instances) = (self.view.models, self.instances(types, span));
        if !instances.has(&Atom::Scalar)
            || instances.atoms().len() == 1
            || self.file.traits().enforces_types
        {
            return instances;
        }
        let text = models.find(self.file.module.language, "#Text");
        match types
            .libraries()
            .any(|it| text.is_some_and(|text| models.is(it, text)))
        {
            true => instances.those(|it| *it != Atom::Scalar),
            false => instances.those(|it| *it != Atom::Unknown),
        }
    }

    fn is_enumeration(&mut self, instance: Obj) -> bool {
        let models = self.view.models;
        let is_scalar = |base| {
            matches!(
                models.rows(base).effect,
                Some(Effect::Neutral(Gives::Scalar))
            )
        };
        let class = instance.kind.class();
        class.is_some_and(|class| self.library_bases(class).into_iter().any(is_scalar))
    }
}
