//! The program as one run sees it. It notes what the run looks at, so that it is known which runs
//! an edit or a write can change. A run has no other way to what lies outside its own file.

use std::cell::RefCell;

use goosy_protocol::Mode;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Cell, Standing, Table};
use crate::domain::{Atom, Key, Limits, Summary, Value};
use crate::files::Language;
use crate::ir::{Function, FunctionKind, Sym};
use crate::language::Traits;
use crate::link::{Fact, File, FuncId, Namespace, PackageId, Program, SpaceId, import_name};
use crate::models::{Models, Name};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub(crate) enum Phase {
    /// What values refer to, without their data.
    Resolve,
    Summarize,
    /// Applying summaries for the callers that do not.
    Outside,
}

/// The latest summary of each function.
pub(crate) trait Summaries: Sync {
    fn summary(&self, id: FuncId) -> Option<&Summary>;
}

/// All that the runs of one round see.
#[derive(Clone, Copy)]
pub(crate) struct Context<'p> {
    pub(crate) program: &'p Program<'p>,
    pub(crate) table: &'p Table,
    pub(crate) summaries: &'p dyn Summaries,
    pub(crate) standings: &'p FxHashMap<FuncId, Standing>,
    pub(crate) phase: Phase,
    pub(crate) mode: Mode,
    pub(crate) limits: &'p Limits,
}

pub(crate) struct View<'p> {
    pub(crate) models: &'p Models,
    pub(crate) phase: Phase,
    pub(crate) mode: Mode,
    pub(crate) limits: &'p Limits,
    context: Context<'p>,
    reads: RefCell<Reads>,
}

struct Reads {
    keys: Vec<Key>,
    /// Some of them, so that most repeats are not noted.
    recent: [Key; 64],
}

impl<'p> View<'p> {
    pub(crate) fn new(context: Context<'p>) -> Self {
        Self {
            models: context.program.models,
            phase: context.phase,
            mode: context.mode,
            limits: context.limits,
            context,
            reads: RefCell::new(Reads {
                keys: Vec::new(),
                recent: [Key(0); 64],
            }),
        }
    }

    /// Sorted.
    pub(crate) fn reads(&self) -> Box<[Key]> {
        let keys = &mut self.reads.borrow_mut().keys;
        keys.sort_unstable();
        keys.dedup();
        keys[..].into()
    }

    pub(crate) fn note(&self, key: impl Into<Key>) {
        let (key, reads) = (key.into(), &mut *self.reads.borrow_mut());
        if std::mem::replace(&mut reads.recent[(key.0 >> 58) as usize], key) != key {
            reads.keys.push(key);
        }
    }

    pub(crate) fn is_resolving(&self) -> bool {
        self.phase == Phase::Resolve
    }

    pub(crate) fn read(&self, cell: impl Into<Key>) -> Option<&'p Value> {
        let key = cell.into();
        self.note(key);
        self.context.table.value(key)
    }

    /// The objects and functions that a value's cells had no room for, if there are at most so many.
    pub(crate) fn overflow(&self, value: &Value, most: usize) -> Option<Value> {
        let key = |atom: &Atom| match atom {
            Atom::Many(key) => *key,
            _ => None,
        };
        let (mut pending, mut all) = (
            Vec::from_iter(value.atoms().iter().filter_map(key)),
            Vec::new(),
        );
        let mut seen = FxHashSet::from_iter(pending.iter().copied());
        while let Some(next) = pending.pop() {
            let atoms = self.read(next).map_or(&[][..], Value::atoms);
            if all.len() + atoms.len() > most {
                return None;
            }
            pending.extend(atoms.iter().filter_map(key).filter(|&it| seen.insert(it)));
            all.extend(atoms.iter().filter(|it| key(it).is_none()));
        }
        Some(all.into_iter().cloned().collect())
    }

    /// Nothing for a function that has not been summarized yet.
    pub(crate) fn summary(&self, id: FuncId) -> Option<&'p Summary> {
        self.note(Cell::Summary(id));
        self.context.summaries.summary(id)
    }

    pub(crate) fn standing(&self, id: FuncId) -> Standing {
        self.note(Cell::Standing(id));
        self.context.standings.get(&id).copied().unwrap_or_default()
    }

    /// The program, for a question about a function's signature.
    fn about(&self, id: FuncId) -> &'p Program<'p> {
        self.note(Fact::Signature(id));
        self.context.program
    }

    /// The file of a function whose code is to be run.
    pub(crate) fn code(&self, id: FuncId) -> &'p File<'p> {
        let file = self.context.program.file_of(id);
        self.note(Fact::File(file.top_level));
        file
    }

    /// Only its signature may be used, unless its [`Self::code`] was asked for.
    pub(crate) fn function(&self, id: FuncId) -> &'p Function {
        self.about(id).function(id)
    }

    pub(crate) fn is_class(&self, id: FuncId) -> bool {
        self.function(id).kind == FunctionKind::Class
    }

    /// Whether it is a file's top level, whose variables outlive it.
    pub(crate) fn is_module(&self, id: FuncId) -> bool {
        self.function(id).kind == FunctionKind::TopLevel
            && !self.context.program.file_of(id).module.is_template
    }

    pub(crate) fn is_abstract(&self, id: FuncId) -> bool {
        let function = self.function(id);
        function.kind == FunctionKind::Method
            && function.is_abstract(self.context.program.file_of(id).text)
    }

    /// How a parameter's type is written.
    pub(crate) fn declared_type(&self, id: FuncId, position: usize) -> &'p str {
        let declared = self.function(id).params[position].annotations.first();
        declared.map_or("", |it| it.span.text(self.context.program.file_of(id).text))
    }

    pub(crate) fn parent(&self, id: FuncId) -> Option<FuncId> {
        self.about(id).parent(id)
    }

    pub(crate) fn owner(&self, id: FuncId) -> Option<FuncId> {
        self.about(id).owner(id)
    }

    pub(crate) fn model_of(&self, id: FuncId) -> Option<Name> {
        self.about(id).model_of(id)
    }

    pub(crate) fn traits_of(&self, id: FuncId) -> &'static Traits {
        self.about(id).file_of(id).traits()
    }

    pub(crate) fn is_in_test(&self, id: FuncId) -> bool {
        self.about(id).file_of(id).is_test
    }

    pub(crate) fn top_level(&self, file: u32) -> FuncId {
        self.context.program.files[file as usize].top_level
    }

    /// A file, to look for this name at its top level and in its scope.
    pub(crate) fn scope(&self, file: u32, name: Sym) -> &'p File<'p> {
        self.note(Fact::Name(name));
        &self.about(self.top_level(file)).files[file as usize]
    }

    /// A namespace, to look for this name in.
    pub(crate) fn space(&self, space: SpaceId, name: Sym) -> &'p Namespace {
        self.note(Fact::Name(name));
        self.context.program.namespaces.get(space)
    }

    pub(crate) fn package_file(&self, package: PackageId) -> Option<u32> {
        self.note(Fact::package(package));
        self.context.program.packages.file(package)
    }

    pub(crate) fn submodule(&self, package: PackageId, name: Sym) -> Option<PackageId> {
        self.note(Fact::Name(name));
        self.context.program.packages.child(package, name)
    }

    pub(crate) fn imports(&self, language: Language, package: &str) -> bool {
        let name = import_name(language, package);
        self.note(Fact::Name(name));
        self.context.program.imported.contains(&name)
    }

    pub(crate) fn is_snippet(&self) -> bool {
        self.context.program.files.len() == 1
    }

    pub(crate) fn is_operation(&self, path: &str, function: &str) -> bool {
        self.context.program.is_operation(path, function)
    }

    pub(crate) fn property(&self, key: &str) -> &'p [&'p str] {
        self.context.program.property(key)
    }

    /// The top levels of the templates or scripts that a name means.
    pub(crate) fn files_named(&self, from: u32, name: &str) -> SmallVec<[FuncId; 2]> {
        Program::stems_of(name)
            .into_iter()
            .for_each(|stem| self.note(Fact::Name(stem)));
        let files = self.context.program.files_named(from, name).into_iter();
        files.map(|file| self.top_level(file)).collect()
    }

    pub(crate) fn nearest(&self, from: u32, files: &[u32]) -> SmallVec<[u32; 2]> {
        self.context.program.nearest(from, files)
    }
}
