//! Names that lead outside the current file: to other modules, to namespaces and to libraries.

use std::sync::Arc;

use goosy_protocol::{Confidence, Mode};
use smallvec::SmallVec;

use super::member::Access;
use super::memory::Memory;
use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{Atom, Ctx, Kind, Move, Obj, Origin, Root, Taint, Value, local_field};
use crate::ir::{Binding, FunctionKind, Shape, Span, Sym, Var};
use crate::link::{FuncId, PackageId, SpaceId, Target};
use crate::models::{Effect, Gives, Holds, Name};
use crate::resolve::Cell;

/// A variable: the frame that holds it, and its name there.
pub(crate) type Variable = (Obj, Sym);

impl Memory<'_> {
    pub(crate) fn variable(&mut self, var: Var, span: Span) -> Value {
        match self.file.module.bindings[var.0 as usize] {
            Binding::Local { function, index } => match self.file.function_id(function) {
                id if id == self.id => self.load_local(index),
                id => {
                    let frame = self.frame_of(id);
                    self.load_variable(frame, local_field(index))
                }
            },
            Binding::Global(name) => self.global(name, span),
        }
    }

    /// A name that the current file does not declare.
    pub(crate) fn global(&mut self, name: Sym, span: Span) -> Value {
        let file = self.file;
        let mut found = self.global_of(file.index, name, span);
        if found.is_none() || file.traits().reopens_classes {
            let builtin = file
                .builtins
                .and_then(|all| self.library_member(all, name, span));
            let is_class = |found: &Value| found.closures().all(|it| self.view.is_class(it.id));
            found = match (found, builtin) {
                (Some(found), Some(builtin)) if is_class(&found) => Some(found.or(&builtin)),
                (found, builtin) => found.or(builtin),
            };
        }
        match found {
            Some(found) => found,
            None if file.module.is_template => self.template_variable(name, span),
            // A snippet uses `os` or `fs` without the line that imports it.
            None => (file
                .libraries
                .and_then(|all| self.library_member(all, name, span)))
            .unwrap_or_else(Value::unknown),
        }
    }

    /// A name that a template does not define.
    fn template_variable(&mut self, name: Sym, span: Span) -> Value {
        let frame = self.frame_of(self.file.top_level);
        let this = self.file.module.functions[0].this;
        let context = this.map(|local| self.load_variable(frame, local_field(local)));
        let exposed = self
            .load(Obj::shared(Kind::Exposed), name)
            .unwrap_or_default();
        self.field(&context.unwrap_or_default(), name, span)
            .or(&exposed)
            .or_unknown()
    }

    /// The object that holds the running script's variables.
    pub(crate) fn script_variables(&mut self) -> Value {
        match self.inputs.has_caller {
            true => {
                let path = self.inputs.paths.root(Root::Globals);
                self.input_value(path)
            }
            false => Obj::shared(Kind::Globals).into(),
        }
    }

    /// What holds the script's variables that a callee uses. A script gives its own, and so does
    /// whatever includes one. Between functions they are shared state, or every summary would list
    /// those of all the functions below it.
    pub(crate) fn globals_for(&mut self, callee: FuncId) -> Value {
        let is_script = |id| self.view.function(id).kind == FunctionKind::TopLevel;
        match (self.inputs.has_caller, is_script(self.id)) {
            // Unrelated scripts use the same names.
            (false, true) => Obj::type_of(Kind::Globals).into(),
            (true, is_own) if is_own || is_script(callee) => self.script_variables(),
            _ => Obj::shared(Kind::Globals).into(),
        }
    }

    /// The script's variables that the function itself uses.
    pub(crate) fn globals_used(&self) -> Vec<Sym> {
        let (paths, all) = (&self.inputs.paths, Root::Globals.path());
        if !paths.has(all) || self.function.kind == FunctionKind::TopLevel {
            return Vec::new();
        }
        let variables = paths
            .all()
            .filter_map(|it| paths.split(it))
            .filter(|it| it.0 == all);
        let mut names = Vec::from_iter(variables.map(|it| it.1));
        names.sort_unstable_by_key(|it| it.0);
        names
    }

    pub(crate) fn import(&mut self, target: Target, span: Span) -> Value {
        match target {
            Target::Exports(file) => {
                let exports = self.view.read(Cell::Return(self.view.top_level(file)));
                let exports = exports.cloned().unwrap_or_default();
                if self.view.is_resolving() {
                    exports
                } else {
                    exports.or_unknown()
                }
            }
            Target::Package(package) => Atom::Package(package).into(),
            Target::Space(space) => Atom::Space(space).into(),
            Target::Library(name) => self.library_value(name, None, span),
            Target::Unknown => Atom::Unmodelled.into(),
        }
    }

    /// The variable of this name at the top level of a file.
    pub(crate) fn top_variable(&mut self, file: u32, name: Sym) -> Option<Variable> {
        let file = self.view.scope(file, name);
        let local = *file.module.globals.get(&name)?;
        Some((self.frame_of(file.top_level), local_field(local)))
    }

    /// The variable that a store in a module or a namespace goes to.
    pub(crate) fn module_variable(&mut self, module: &Atom, name: Sym) -> Option<Variable> {
        let file = match *module {
            Atom::Package(package) => self.view.package_file(package)?,
            Atom::Space(space) => *self.view.space(space, name).members.get(&name)?.first()?,
            _ => return None,
        };
        self.top_variable(file, name)
    }

    pub(crate) fn package_member(
        &mut self,
        package: PackageId,
        name: Sym,
        span: Span,
    ) -> Option<Value> {
        let submodule = self
            .view
            .submodule(package, name)
            .map(|it| Value::from(Atom::Package(it)));
        let file = self.view.package_file(package);
        let global = file.and_then(|file| self.global_of(file, name, span));
        global
            .into_iter()
            .chain(submodule)
            .reduce(|global, submodule| global.or(&submodule))
    }

    pub(crate) fn space_member(&mut self, space: SpaceId, name: Sym, span: Span) -> Option<Value> {
        let space = self.view.space(space, name);
        let Some(files) = space.members.get(&name) else {
            let child = space
                .children
                .get(&name)
                .map(|&child| Atom::Space(child).into());
            return child.or_else(|| self.library_member(space.library?, name, span));
        };
        let mut value = Value::default();
        for file in self.view.nearest(self.file.index, files) {
            let (frame, local) = self.top_variable(file, name)?;
            value.join(&self.load_variable(frame, local));
        }
        if self.file.traits().reopens_classes {
            value.join(&self.reopened(files, name));
            let library = space
                .library
                .and_then(|all| self.library_member(all, name, span));
            value.join(&library.unwrap_or_default());
        }
        Some(value)
    }

    /// The classes of one name in these files, which may all be parts of one.
    fn reopened(&mut self, files: &[u32], name: Sym) -> Value {
        let mut classes = Value::default();
        for &file in files.iter().filter(|_| files.len() > 1) {
            if let Some((frame, local)) = self.top_variable(file, name)
                && (self.file.is_test || !self.view.scope(file, name).is_test)
            {
                let value = self.load_variable(frame, local);
                classes.join(
                    &value.those(|it| it.closure().is_some_and(|it| self.view.is_class(it.id))),
                );
            }
        }
        classes
    }

    /// A name at the top level of a file, or of one that the file imports whole.
    pub(crate) fn global_of(&mut self, file: u32, name: Sym, span: Span) -> Option<Value> {
        let (mut files, mut next): (SmallVec<[u32; 2]>, _) = (SmallVec::from_slice(&[file]), 0);
        while let Some(&file) = files.get(next) {
            next += 1;
            if let Some((frame, local)) = self.top_variable(file, name) {
                return Some(self.load_variable(frame, local));
            }
            for &target in &self.view.scope(file, name).in_scope {
                match target {
                    Target::Space(space)
                        if let Some(found) = self.space_member(space, name, span) =>
                    {
                        return Some(found);
                    }
                    Target::Package(package) => {
                        files.extend(
                            self.view
                                .package_file(package)
                                .filter(|it| !files.contains(it)),
                        );
                    }
                    Target::Library(library) if self.view.models.has_member(library, name) => {
                        return self.library_member(library, name, span);
                    }
                    _ => {}
                }
            }
        }
        None
    }

    pub(crate) fn library_value(
        &mut self,
        name: Name,
        route: Option<Arc<str>>,
        span: Span,
    ) -> Value {
        self.source_value(name, route, span, 0)
    }

    /// A library's value. If that is a source, `which` tells this data from other data of it.
    pub(crate) fn source_value(
        &mut self,
        name: Name,
        route: Option<Arc<str>>,
        span: Span,
        which: u64,
    ) -> Value {
        let mut value = Value::from(Atom::Library(name, route));
        if let Some(source) = &self.view.models.rows(name).source
            && !self.view.is_resolving()
            && span.end > 0
            && (self.view.mode == Mode::Deep
                || (!source.local && source.confidence != Some(Confidence::Low)))
        {
            let mut taint = Taint::from_source(
                source,
                Origin::Source(name, self.place(span)),
                digest(&(name, which)),
            );
            if source.holds == Holds::Stored && self.view.mode == Mode::Deep {
                taint.classes = taint.classes | (Classes::INDIRECT - source.safe);
            }
            value.add_taint(
                self.trails
                    .start(taint.in_mode(self.view.mode), Move::Source, span),
            );
        }
        value
    }

    /// Whether reading this member of a library's value is what brings data in.
    pub(crate) fn is_source_member(&self, library: Name, name: Sym) -> bool {
        let is_source = |name| self.view.models.rows(name).source.is_some();
        self.view
            .models
            .member(library, name)
            .is_some_and(is_source)
            && !is_source(library)
    }

    /// A member that the models know, or that the project has stored on the library's object.
    pub(crate) fn library_member(&mut self, library: Name, name: Sym, span: Span) -> Option<Value> {
        let object = Obj::shared(Kind::Library(library));
        let stored = self.load(object, name);
        if !self.view.is_resolving() && self.stored(object, name).is_some() {
            return stored;
        }
        let Some(member) = self.view.models.member(library, name) else {
            return stored.map(|stored| stored.or(&Value::unknown()));
        };
        Some(
            self.library_value(member, None, span)
                .or(&stored.unwrap_or_default()),
        )
    }

    /// The values that have these types.
    pub(crate) fn instances(&mut self, types: &Value, span: Span) -> Value {
        let models = self.view.models;
        let instance = |atom: &Atom| match *atom {
            Atom::Func(class) if self.view.function(class.id).kind == FunctionKind::Class => {
                Obj::shared(Kind::Declared(class.id)).into()
            }
            Atom::Library(name, _) => match (&models.rows(name).effect, models.result(name)) {
                (Some(Effect::Neutral(Gives::Scalar)), _) => Value::scalar(),
                (_, Some(made)) => self.library_value(made, None, span),
                _ => Value::unknown(),
            },
            Atom::Null => Value::default(),
            Atom::Scalar | Atom::Regex(..) => atom.clone().into(),
            _ => Value::unknown(),
        };
        types.atoms().iter().map(instance).collect()
    }

    /// Gives a place that is handed instances of declared classes its own, so that they do not
    /// share their fields with those of other places.
    pub(crate) fn own_instances(&self, instances: &Value, span: Span) -> Value {
        let ctx = Ctx::of(self.place(span).into());
        let own = |atom: &Atom| match atom
            .object()
            .filter(|_| !self.view.is_resolving() && !self.is_module)
        {
            Some(object) => Atom::Object(Obj { ctx, ..object }),
            None => atom.clone(),
        };
        instances.atoms().iter().map(own).collect()
    }

    /// The functions that `'name'` or `[$object, 'name']` stands for, where a language calls those.
    pub(crate) fn named_functions(&mut self, value: &Value, span: Span) -> Value {
        let mut named = Value::default();
        for atom in value
            .atoms()
            .iter()
            .filter(|_| self.file.traits().calls_names)
        {
            match atom {
                Atom::Str(name)
                    if !name.is_empty()
                        && name
                            .bytes()
                            .all(|it| it == b'_' || it.is_ascii_alphanumeric()) =>
                {
                    named.join(&self.global(Sym::of(&name.to_ascii_lowercase()), span));
                }
                Atom::Object(list) if list.has_shape(Shape::List) && list.is_fresh() => {
                    let stored = |at| {
                        Some(self.slots.ever_stored(*list, Sym::index(at)))
                            .filter(|it| !it.is_empty())
                    };
                    if let (Some(owner), Some(method), None) = (stored(0), stored(1), stored(2))
                        && let Some(Atom::Str(name)) = method.only()
                    {
                        named.join(&self.member(&owner, Sym::of(name), Access::Call, span).value);
                    }
                }
                _ => {}
            }
        }
        named.those(Atom::is_callable)
    }

    /// Adds the project's functions that a value names, for those who will be given it.
    pub(crate) fn with_named_functions(&mut self, value: Value) -> Value {
        let named = self.named_functions(&value, Span::default());
        value.or(&named.those(|it| it.closure().is_some_and(|it| !self.view.is_class(it.id))))
    }
}
