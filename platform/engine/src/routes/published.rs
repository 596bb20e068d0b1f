//! The functions of a published package that its users call, with whatever they have.

use goosy_protocol::Mode;

use crate::class::Classes;
use crate::digest::digest;
use crate::domain::{Atom, Move, Obj, Origin, Taint, Value};
use crate::flow::{Memory, Transfer};
use crate::ir::{Function, FunctionKind, Span, Sym};
use crate::language::Language;
use crate::link::{File, FuncId};
use crate::models::Source;
use crate::resolve::{Cell, View};

/// How many objects deep a package's exports are sought.
const EXPORT_DEPTH: usize = 3;

/// Stands among a function's entries for its being exported.
const EXPORTED: Atom = Atom::Member(Sym::ANY);

/// While resolving a package's entry file: notes the functions and methods in what it exports.
pub(super) fn note_exports(run: &mut Transfer<'_>, exports: &Value) {
    let (memory, mut level) = (&mut run.memory, exports.clone());
    for _ in 0..=EXPORT_DEPTH {
        let functions = memory.shareable(&level).those(Atom::is_function);
        let cells = functions.closures().map(|it| Cell::Entry(it.id));
        (run.ledger.announced).extend(cells.map(|cell| (cell, EXPORTED.into())));
        let classes = (functions.closures().map(|it| it.id))
            .chain(level.objects().filter_map(|it| it.kind.class()));
        let mut holders = level.those(|it| it.object().is_some_and(|it| it.kind.is_plain()));
        holders.join(&classes.map(|it| Atom::Object(Obj::statics(it))).collect());
        let bases = holders
            .objects()
            .filter_map(|it| memory.load(it, Sym::BASES));
        let bases: Value = bases.collect();
        level = members(memory, &holders).or(&bases);
    }
}

/// One holder at a time, so that no limit on a value's size leaves any out.
fn members(memory: &mut Memory<'_>, holders: &Value) -> Value {
    let of = |holder: Obj| memory.any_value(&holder.into(), Span::default());
    holders.objects().map(of).collect()
}

/// The harms for which what a package's users pass is followed.
fn harms(mode: Mode) -> Classes {
    match mode {
        Mode::Fast => Classes::LIBRARY,
        Mode::Deep => Classes::INDIRECT,
    }
}

/// What a package's user passes to the current function, or to a constructor of its receiver.
pub(crate) fn from_package_user(memory: &mut Memory<'_>, id: FuncId, position: usize) -> Value {
    let (view, span) = (memory.view, memory.view.function(id).params[position].span);
    let declared = view.declared_type(id, position);
    if span.end == 0
        || matches!(
            declared,
            "int" | "float" | "bool" | ": number" | ": boolean"
        )
    {
        return Value::default();
    }
    let origin = Origin::PackageUser {
        place: memory.place(span),
        is_field: id != memory.id,
    };
    let taint = Taint::from_source(
        &Source::package_user(harms(view.mode)),
        origin,
        digest(&origin),
    );
    Value::carrying([memory
        .trails
        .start(taint.in_mode(view.mode), Move::Source, span)])
}

/// Whether a function is part of a published package's interface, and has `sinks` that matter there.
pub(crate) fn is_published(view: &View<'_>, id: FuncId, sinks: Classes) -> bool {
    if !sinks.meets(harms(view.mode)) {
        return false;
    }
    let (file, function) = (view.code(id), view.function(id));
    if file.package.is_none() || file.is_test || function.kind == FunctionKind::TopLevel {
        return false;
    }
    match file.module.language {
        Language::JavaScript => {
            (view.read(Cell::Entry(id))).is_some_and(|it| it.has(&EXPORTED))
                && is_visible(file, function)
        }
        _ => is_visible(file, function),
    }
}

/// Whether the language's rules and customs let other packages call a function.
pub(super) fn is_visible(file: &File<'_>, function: &Function) -> bool {
    let (functions, name) = (&file.module.functions, &*function.name);
    let code = function.span.text(file.text);
    let head = code
        .find(&format!("{name}("))
        .map_or("", |end| &code[..end]);
    let says = |word| head.split_whitespace().any(|it| it == word);
    let owner = function.owner.map(|it| &functions[it as usize]);
    let is_outer = owner.is_some() || function.parent == Some(0);
    let is_underscored = |name: &str| name.starts_with(['_', '#']) && !name.ends_with("__");
    match file.module.language {
        Language::JavaScript => !is_underscored(name) && !says("private") && !says("protected"),
        _ if name.is_empty() || !is_outer => false,
        Language::Python => {
            !is_underscored(name) && owner.is_none_or(|it| !is_underscored(&it.name))
        }
        Language::Java => says("public"),
        Language::Go => {
            (name.rsplit('.').next()).is_some_and(|it| it.starts_with(char::is_uppercase))
        }
        Language::Php => !says("private") && !says("protected"),
        Language::Ruby => {
            let before = Span {
                start: owner.map_or(0, |it| it.span.start),
                end: function.span.start,
            };
            let mut lines = before.text(file.text).lines().rev().map(str::trim);
            let section = lines.find(|it| matches!(*it, "private" | "protected" | "public"));
            section.is_none_or(|it| it == "public")
        }
        Language::Template => false,
    }
}

/// The constructors, in a method's own file, of the objects that it is called on.
pub(crate) fn constructors(file: &File<'_>, method: &Function) -> Vec<FuncId> {
    let before = file.text.get(..method.span.start as usize);
    let line = before.and_then(|it| it.lines().next_back()).unwrap_or("");
    let prototype = line.split_once(".prototype.").map(|it| it.0.trim());
    let is_constructor = |function: &Function| match method.owner {
        _ if method.this.is_none() || std::ptr::eq(function, method) => false,
        Some(_) => {
            function.owner == method.owner && Sym::of(&function.name) == file.traits().constructor
        }
        None => prototype == Some(&*function.name),
    };
    let functions = file.module.functions.iter().zip(0..);
    let found = functions.filter(|(function, _)| is_constructor(function));
    found.map(|(_, index)| file.function_id(index)).collect()
}
