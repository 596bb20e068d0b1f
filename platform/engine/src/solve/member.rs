//! Reading the members of values: objects, classes, modules and libraries.

use smallvec::SmallVec;

use super::args::Args;
use super::cleared::Cleared;
use super::run::Run;
use super::value::{Atom, Closure, Ctx, Obj, ObjKind, Value};
use crate::files::Language;
use crate::ir::{FunctionKind, Sym};
use crate::link::{FuncId, PackageId, Site, SpaceId, Target};
use crate::models::Classes;

/// How many classes, prototypes or modules one lookup visits.
pub(super) const MAX_ANCESTORS: usize = 64;
pub(super) const PROTOTYPE: Sym = Sym::of("prototype");
const NEW: Sym = Sym::of("new");
pub(super) const SUBCLASSES: Sym = Sym::of("<subclasses>");

impl Run<'_> {
    /// Reads `base.name`.
    pub(super) fn field(&mut self, base: &Value, name: Sym, site: Site) -> Value {
        let (mut value, overridden) = self.member(base, name, site);
        if name == Sym::of("length")
            && base.taints().iter().all(|taint| !taint.whole)
            && base.is_tainted()
        {
            return Value::scalar();
        }
        // A request body that was converted to a class holds numbers where the class says so.
        if !overridden && !value.has(&Atom::Scalar) {
            base.taints()
                .iter()
                .for_each(|taint| _ = value.add_taint(taint.part(site, name)));
        }
        self.state.cleared.apply(value)
    }

    /// What `base.name` is apart from the taint of `base`, and whether it was overwritten.
    pub(super) fn member(&mut self, base: &Value, name: Sym, site: Site) -> (Value, bool) {
        let mut value = Value::default();
        for object in base
            .objects()
            .filter(|object| matches!(object.kind, ObjKind::Overlay(_)))
        {
            match self.load_field(object, name) {
                Some(stored) if object.ctx != Ctx::SHARED => return (stored, true),
                stored => value.join(&stored.unwrap_or_default()),
            };
        }
        for atom in base.atoms() {
            let found = match atom {
                Atom::Null | Atom::Place(_) if base.atoms().len() > 1 => continue,
                Atom::Object(object) => self.lookup(*object, name, site),
                Atom::Func(_)
                    if name == NEW && self.frame.file.module.language == Language::Ruby =>
                {
                    Some(atom.clone().into())
                }
                Atom::Space(space) => self.space_member(*space, name, site),
                Atom::Func(class) if name == PROTOTYPE => {
                    Some(Atom::Object(statics(class.id)).into())
                }
                Atom::Func(class) => self.lookup(statics(class.id), name, site),
                Atom::Package(package) => self.package_member(*package, name, site),
                Atom::Library(library, _) => {
                    // `(await import("pug")).default` is the library itself.
                    let is_default = name == Sym::DEFAULT
                        && self.frame.file.module.language == Language::JavaScript
                        && !base.is_tainted();
                    self.library_member(*library, name, site)
                        .or_else(|| is_default.then(|| atom.clone().into()))
                }
                _ => None,
            };
            match found {
                Some(found) => value.join(&found),
                None => value.add(Atom::Unknown),
            };
        }
        let is_getter =
            |closure: &Closure| self.program.function(closure.id).kind == FunctionKind::Getter;
        let getters: SmallVec<[_; 1]> = value.closures().filter(is_getter).collect();
        if !getters.is_empty() {
            value = value
                .those(|atom| !matches!(atom, Atom::Func(closure) if getters.contains(closure)));
            let args = Args {
                receiver: Some(base.clone()),
                ..Args::new(site, [])
            };
            value.join(
                &self.maybe(|run| {
                    run.each(&getters, |run, getter| run.call_function(*getter, &args))
                }),
            );
        }
        (value, false)
    }

    /// Finds a member in an object or, failing that, in what the object inherits from.
    pub(super) fn lookup(&mut self, object: Obj, name: Sym, site: Site) -> Option<Value> {
        let own = self.load_field(object, name);
        let class = match object.kind {
            ObjKind::Instance(class) => class,
            ObjKind::Statics(_) | ObjKind::Library(_) => {
                return own.or_else(|| self.inherited(object, false, name, site));
            }
            ObjKind::Literal(..)
            | ObjKind::Overlay(_)
            | ObjKind::Globals
            | ObjKind::Exposed
            | ObjKind::Row
            | ObjKind::Relayed(..) => {
                return match (own, self.load_field(object, Sym::ANY)) {
                    (Some(own), any) => Some(own.or(&any.unwrap_or_default())),
                    (None, Some(any)) => Some(any.or(&Value::unknown())),
                    (None, None) => self.inherited(object, true, name, site),
                };
            }
        };
        // A library that fills an object in may have set any field.
        let filled = self
            .load_field(object, Sym::ANY)
            .map(|any| any.data().map_taints(|taint| taint.part(site, name)));
        let found = own
            .or_else(|| self.promoted(object, class, name, site))
            .or_else(|| self.class_member(object, class, name, site));
        let is_record =
            object.ctx == Ctx::SHARED && self.frame.file.module.language == Language::Python;
        let filled = filled.or_else(|| is_record.then(|| self.column(class, name, site)));
        match found {
            Some(found)
                if found
                    .atoms()
                    .iter()
                    .any(|atom| matches!(atom, Atom::Func(_) | Atom::Scalar)) =>
            {
                Some(found)
            }
            Some(found) => Some(found.or(&filled.unwrap_or_default())),
            None => self.load_field(object, Sym::ANY),
        }
    }

    fn package_member(&mut self, package: PackageId, name: Sym, site: Site) -> Option<Value> {
        let packages = self.program.packages;
        let submodule = packages
            .child(package, name)
            .map(|child| Value::from(Atom::Package(child)));
        match (
            packages
                .file(package)
                .and_then(|file| self.global_of(file, name, site)),
            submodule,
        ) {
            (Some(global), submodule) => Some(global.or(&submodule.unwrap_or_default())),
            (None, submodule) => submodule,
        }
    }

    fn space_member(&mut self, space: SpaceId, name: Sym, site: Site) -> Option<Value> {
        let space = self.program.space(space, name);
        if let Some(files) = space.members.get(&name) {
            let files = self
                .program
                .nearest(site.file, files)
                .into_iter()
                .map(|file| self.program.file(file));
            return Some(
                files
                    .map(|file| self.load_var(file.top_level, file.module.globals[&name]))
                    .collect(),
            );
        }
        let child = space
            .children
            .get(&name)
            .map(|&child| Atom::Space(child).into());
        child.or_else(|| self.library_member(space.library?, name, site))
    }

    /// A name at the top level of a file, or of one that the file imports whole.
    pub(super) fn global_of(&mut self, file: u32, name: Sym, site: Site) -> Option<Value> {
        let mut pending: SmallVec<[u32; 2]> = SmallVec::from_slice(&[file]);
        for _ in 0..MAX_ANCESTORS {
            let file = self.program.file(pending.pop()?);
            if let Some(&index) = file.module.globals.get(&name) {
                return Some(self.load_var(file.top_level, index));
            }
            for &target in &file.in_scope {
                match target {
                    Target::Space(space)
                        if let Some(found) = self.space_member(space, name, site) =>
                    {
                        return Some(found);
                    }
                    Target::Package(package) => pending.extend(self.program.packages.file(package)),
                    Target::Library(library) if self.program.models.has_member(library, name) => {
                        return self.library_member(library, name, site);
                    }
                    _ => {}
                }
            }
        }
        None
    }

    /// Reads `base[key]`.
    pub(super) fn index(&mut self, base: &Value, key: &Value, site: Site) -> Value {
        if let (Some(Atom::Str(text)), Some(Atom::Int(at))) = (base.only(), key.only())
            && let Some(letter) = usize::try_from(*at)
                .ok()
                .and_then(|at| text.chars().nth(at))
        {
            return Atom::Str(letter.to_string().into()).into();
        }
        if let Some(names) = constant_keys(key) {
            return names
                .into_iter()
                .map(|name| self.field(base, name, site))
                .collect();
        }
        let mut value = self.any_value(base, site).computed_from([key]);
        if self.frame.file.module.language == Language::JavaScript
            && chooses(key)
            && !base.is_tainted()
        {
            value.add(Atom::Chosen);
        }
        // Finding it in a table of the program's own shows that it is one of the table's keys.
        let is_table = base.surely(|atom| matches!(atom, Atom::Object(_)));
        if is_table {
            value.proving(true, &Cleared::of(key, Classes::ALL))
        } else {
            value
        }
    }
}

pub(super) fn statics(class: FuncId) -> Obj {
    Obj::shared(ObjKind::Statics(class))
}

/// Whether a key may be `__proto__`.
fn chooses(key: &Value) -> bool {
    key.taints()
        .iter()
        .any(|taint| taint.classes.meets(Classes::PROTOTYPE) && !taint.built)
}

/// The keys that `key` may be, where all are known.
pub(super) fn constant_keys(key: &Value) -> Option<SmallVec<[Sym; 1]>> {
    let name = |atom: &Atom| match atom {
        Atom::Str(text) => Some(Sym::of(text)),
        Atom::Int(index @ 0..) => Some(Sym::index(*index)),
        _ => None,
    };
    if key.is_tainted() || key.is_empty() {
        None
    } else {
        key.atoms().iter().map(name).collect()
    }
}
