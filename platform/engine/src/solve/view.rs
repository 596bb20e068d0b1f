//! The program as one run sees it. It notes what the run looks at, so that it is known which runs
//! an edit can change. A run has no other way to the program's code.
//!
//! What follows from paths alone is not noted: a record serves only for the same paths.

use std::cell::{Cell, RefCell};

use smallvec::SmallVec;

use super::reach::Reach;
use super::world::Key;
use crate::files::Language;
use crate::ir::{Function, Sym};
use crate::link::{File, FuncId, Namespace, Packages, Program, Site, SpaceId, import_name};
use crate::models::{Models, Name};

pub(super) struct View<'p> {
    pub(super) models: &'p Models,
    pub(super) packages: &'p Packages,
    program: &'p Program<'p>,
    reaches: &'p [Reach],
    consulted: RefCell<Vec<Key>>,
    /// Some of the files that are noted already.
    recent: [Cell<u32>; 16],
}

impl<'p> View<'p> {
    pub(super) fn new(program: &'p Program<'p>, reaches: &'p [Reach]) -> Self {
        Self {
            models: program.models,
            packages: &program.packages,
            program,
            reaches,
            consulted: RefCell::default(),
            recent: [const { Cell::new(u32::MAX) }; 16],
        }
    }

    pub(super) fn consult(&self, key: Key) {
        self.consulted.borrow_mut().push(key);
    }

    pub(super) fn consulted(&self) -> Vec<Key> {
        self.consulted.take()
    }

    fn note(&self, file: u32) {
        if self.recent[file as usize % self.recent.len()].replace(file) != file {
            self.consult(Key::file(file));
        }
    }

    /// The program, for a question about one of its files.
    fn about(&self, file: u32) -> &'p Program<'p> {
        self.note(file);
        self.program
    }

    pub(super) fn file(&self, file: u32) -> &'p File<'p> {
        &self.about(file).files[file as usize]
    }

    pub(super) fn file_of(&self, id: FuncId) -> &'p File<'p> {
        self.file(self.home(id))
    }

    pub(super) fn function(&self, id: FuncId) -> &'p Function {
        self.about(self.home(id)).function(id)
    }

    pub(super) fn parent(&self, id: FuncId) -> Option<FuncId> {
        self.about(self.home(id)).parent(id)
    }

    pub(super) fn owner(&self, id: FuncId) -> Option<FuncId> {
        self.about(self.home(id)).owner(id)
    }

    pub(super) fn model_of(&self, id: FuncId) -> Option<Name> {
        self.about(self.home(id)).model_of(id)
    }

    pub(super) fn site_of(&self, id: FuncId) -> Site {
        self.about(self.home(id)).site_of(id)
    }

    pub(super) fn text(&self, site: Site) -> &'p str {
        self.about(site.file).text(site)
    }

    pub(super) fn function_at(&self, site: Site) -> FuncId {
        self.about(site.file).function_at(site)
    }

    /// A namespace, to look for this name in.
    pub(super) fn space(&self, space: SpaceId, name: Sym) -> &'p Namespace {
        self.consult(Key::name(name));
        self.program.namespaces.get(space)
    }

    pub(super) fn imports(&self, language: Language, package: &str) -> bool {
        let name = import_name(language, package);
        self.consult(Key::name(name));
        self.program.imported.contains(&name)
    }

    pub(super) fn reach(&self, id: FuncId) -> Reach {
        self.consult(Key::reach(id));
        self.reaches[id.0 as usize]
    }

    pub(super) fn home(&self, id: FuncId) -> u32 {
        self.program.home(id)
    }

    pub(super) fn language_of(&self, id: FuncId) -> Language {
        self.program.file_of(id).module.language
    }

    pub(super) fn is_in_test(&self, id: FuncId) -> bool {
        self.program.file_of(id).is_test
    }

    pub(super) fn is_snippet(&self) -> bool {
        self.program.files.len() == 1
    }

    pub(super) fn property(&self, key: &str) -> &'p [&'p str] {
        self.program.property(key)
    }

    pub(super) fn files_named(&self, from: u32, name: &str) -> SmallVec<[u32; 2]> {
        self.program.files_named(from, name)
    }

    pub(super) fn nearest(&self, from: u32, files: &[u32]) -> SmallVec<[u32; 2]> {
        self.program.nearest(from, files)
    }
}
