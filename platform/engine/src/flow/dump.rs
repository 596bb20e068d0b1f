//! A summary as text, for those who work on the engine.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::class::Classes;
use crate::domain::{Atom, Cleared, Flags, Link, Obj, Origin, PathId, Root, Summary, Taint, Value};
use crate::ir::{Function, Sym};
use crate::link::Program;

impl Summary {
    /// One line for each thing that it says.
    pub(crate) fn dump(&self, program: &Program<'_>, function: &Function) -> Vec<String> {
        let texts = program.files.iter().map(|file| file.text);
        let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
        let special = [
            (Sym::ANY, "*"),
            (Sym::ELEMENT, "*"),
            (Sym::WITHIN, "**"),
            (Sym::MAP, "<map>"),
            (Sym::INSTANCE, "<instance>"),
            (Sym::KEYS, "<keys>"),
            (Sym::ENTRIES, "<entries>"),
            (Sym::TAIL, "<tail>"),
            (Sym::POINTEE, "<pointee>"),
        ];
        let names = words
            .map(|word| (Sym::of(word), word))
            .chain(special)
            .collect();
        let mut dump = Dump {
            summary: self,
            program,
            function,
            names,
            lines: Vec::new(),
        };
        dump.all();
        dump.lines
    }
}

struct Dump<'a> {
    summary: &'a Summary,
    program: &'a Program<'a>,
    function: &'a Function,
    /// A name is only a digest, so it is sought among the words of the program.
    names: FxHashMap<Sym, &'a str>,
    lines: Vec<String>,
}

impl Dump<'_> {
    fn all(&mut self) {
        let summary = self.summary;
        self.flows(&summary.result, "result", &mut Vec::new());
        self.flows(&summary.thrown, "throw", &mut Vec::new());
        for store in summary.stores.iter().filter(|it| it.name != Sym::LEN) {
            let object = store
                .object
                .path()
                .map_or("shared".into(), |path| self.path(path));
            self.flows(
                &store.value,
                &format!("{object}.{}", self.name(store.name)),
                &mut Vec::new(),
            );
        }
        for entry in &summary.sinks {
            let input = self.input(&Taint {
                classes: Classes::EVERY,
                ..entry.taint
            });
            self.lines.push(match entry.goal.class() {
                Classes::NONE => format!("shared  {input}"),
                class => format!("sinks   {input} -> {class}"),
            });
        }
        self.guards(&summary.cleared, "returning");
        for (truth, word) in [(true, "true"), (false, "false")] {
            let proves = summary.result.proves(truth);
            self.guards(
                &proves.those(|id, _| !summary.cleared.entries().iter().any(|it| it.0 == id)),
                word,
            );
        }
        for callback in &summary.callbacks {
            let callee =
                Vec::from_iter(callback.callee.inputs().map(|path| self.path(path))).join(" | ");
            self.lines.push(format!("calls   {callee}"));
            for (position, argument) in callback.positional.iter().enumerate() {
                self.flows(
                    argument,
                    &format!("argument {position} of {callee}"),
                    &mut Vec::new(),
                );
            }
        }
        let deciding = BTreeSet::from_iter(summary.deciding.iter().map(|it| self.path(it.0)));
        self.lines
            .extend(deciding.into_iter().map(|path| format!("varies  {path}")));
        self.lines
            .extend((!summary.returns).then(|| "never returns".into()));
    }

    /// The data in a value, and in the objects that it is.
    fn flows(&mut self, value: &Value, place: &str, seen: &mut Vec<Obj>) {
        for taint in value.taints() {
            self.lines.push(match taint.origin {
                Origin::Input(_) => format!("passes  {} -> {place}", self.input(taint)),
                origin => format!("sources {} -> {place}", origin.what(self.program.models)),
            });
        }
        for (object, fields) in self
            .summary
            .objects
            .iter()
            .filter(|it| value.has(&Atom::Object(it.0)))
        {
            if !seen.contains(object) {
                seen.push(*object);
                fields.iter().for_each(|(name, field)| {
                    self.flows(field, &format!("{place}.{}", self.name(*name)), seen)
                });
            }
        }
    }

    fn guards(&mut self, cleared: &Cleared, outcome: &str) {
        for &(id, classes, _) in cleared
            .entries()
            .iter()
            .filter(|it| it.0 & 1 == 1 && it.1.meets(Classes::ALL))
        {
            self.lines.push(format!(
                "guards  {outcome} clears {} of {}",
                classes & Classes::ALL,
                self.path(PathId::of_identity(id))
            ));
        }
    }

    /// An input, with what has been done to it.
    fn input(&self, taint: &Taint) -> String {
        let cleared = Classes::ALL - Classes::STRUCTURAL - taint.classes;
        let flags = [
            (Flags::BUILT, "built"),
            (Flags::GUESSED, "guessed"),
            (Flags::WIDENED, "widened"),
            (Flags::BLURRED, "blurred"),
        ];
        let mut notes = Vec::from_iter(
            flags
                .iter()
                .filter(|it| taint.has(it.0))
                .map(|it| it.1.to_owned()),
        );
        notes.extend((!cleared.is_empty()).then(|| format!("clears {cleared}")));
        notes.extend(
            taint
                .restored
                .meets(Classes::ALL)
                .then(|| "decoded".to_owned()),
        );
        let path = taint.path().map(|path| self.path(path)).unwrap_or_default();
        if notes.is_empty() {
            path
        } else {
            format!("{path} ({})", notes.join(", "))
        }
    }

    fn path(&self, path: PathId) -> String {
        match self.summary.paths.link(path) {
            Link::Root(Root::Param(position)) => {
                self.function.params[position as usize].name.to_string()
            }
            Link::Root(Root::Receiver) => "this".into(),
            Link::Root(Root::Frame(id)) => format!("<{}>", self.program.function(id).name),
            Link::Root(Root::Globals) => "<globals>".into(),
            Link::Root(Root::Result(_)) => "<callback>".into(),
            Link::Field(parent, name) => format!("{}.{}", self.path(parent), self.name(name)),
        }
    }

    fn name(&self, name: Sym) -> String {
        self.names.get(&name).map_or_else(
            || format!("#{:x}", name.0 as u16),
            |word| (*word).to_owned(),
        )
    }
}
