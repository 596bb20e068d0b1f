//! Assignment: to variables, to the members of objects, modules and libraries, and through pointers.

use smallvec::SmallVec;

use super::args::Args;
use super::member::{Access, PROTOTYPE, constant_keys};
use super::memory::Memory;
use super::sink::{check_intrinsic, check_member_store, check_store};
use super::transfer::Transfer;
use crate::class::Classes;
use crate::domain::{Atom, Flags, Kind, Move, Obj, Root, Value, local_field};
use crate::ir::{Binding, Expr, ExprKind, Op, Span, Sym, Var};
use crate::link::Target;
use crate::models::{Argument, Effect, Selector};

/// Stores `value` in a place.
pub(super) fn assign<'p>(run: &mut Transfer<'p>, place: &'p Expr, value: Value) {
    let span = place.span;
    match &place.kind {
        ExprKind::Var(var) => store_variable(run, *var, value, span),
        ExprKind::Op(Op::Pointee, pointer) => {
            let current = run.eval(&pointer[0]);
            store_through(run, &current, Some(&pointer[0]), value, true, span);
        }
        ExprKind::Field(base, name) => {
            let object = run.eval(base);
            if !run_setters(run, &object, *name, &value, span) {
                set_member(run, &object, Some(base), Some(*name), value, span);
            }
        }
        ExprKind::Index(base, key) => {
            let (object, key) = (run.eval(base), run.eval(key));
            let object = own_array(run, object, base);
            set_index(run, &object, Some(base), &key, value, span);
        }
        _ => {}
    }
}

pub(super) fn store_variable(run: &mut Transfer<'_>, var: Var, value: Value, span: Span) {
    let file = run.memory.file;
    match file.module.bindings[var.0 as usize] {
        Binding::Local { function, index } => {
            if let Some(settings) = file.settings.filter(|_| function == 0) {
                check_member_store(
                    run,
                    settings,
                    Sym::of(span.text(file.text)),
                    &Value::default(),
                    &value,
                    span,
                );
            }
            let memory = &mut run.memory;
            match file.function_id(function) {
                id if id == memory.id => memory.write(index as usize, value, true),
                id => {
                    let frame = memory.frame_of(id);
                    memory.store(frame, local_field(index), value, true);
                }
            }
        }
        Binding::Global(name) => {
            let namespace = match file.in_scope.first() {
                Some(&Target::Space(own)) => run.memory.module_variable(&Atom::Space(own), name),
                _ => None,
            };
            match namespace {
                Some((frame, local)) => run.memory.store(frame, local, value, true),
                None => {
                    let globals = file
                        .builtins
                        .map(|name| Atom::Library(name, None))
                        .into_iter()
                        .collect();
                    set_member(run, &globals, None, Some(name), value, span);
                }
            }
        }
    }
}

/// Calls the methods that a store in this field runs, and says whether there are any.
fn run_setters(run: &mut Transfer<'_>, base: &Value, name: Sym, value: &Value, span: Span) -> bool {
    let is_instance = |it: Obj| it.path().is_some() || it.kind.class().is_some();
    if !base.containers().any(is_instance) || !run.memory.is_method_name(name.setter()) {
        return false;
    }
    let setters = run
        .memory
        .member(base, name.setter(), Access::Call, span)
        .value;
    let setters = setters.those(|atom| atom.closure().is_some_and(|it| it.id != run.memory.id));
    let args = Args {
        receiver: Some(base.clone()),
        ..Args::new(span, [value.clone()])
    };
    !setters.is_empty() && {
        run.call_value(&setters, &args);
        true
    }
}

/// Where arrays are values, a store in one that came from elsewhere changes only the variable.
fn own_array<'p>(run: &mut Transfer<'p>, array: Value, place: &'p Expr) -> Value {
    let memory = &mut run.memory;
    let is_element = |it: &&'p Expr| match &it.kind {
        ExprKind::Index(array, _) => Some(&**array),
        _ => None,
    };
    let outermost = std::iter::successors(Some(place), is_element)
        .last()
        .unwrap_or(place);
    let is_variable = match &outermost.kind {
        _ if !memory.file.traits().copies_arrays || memory.view.is_resolving() => false,
        ExprKind::Var(var) => match memory.file.module.bindings[var.0 as usize] {
            Binding::Local { index, .. } => {
                !memory.function.references.contains(&index) && memory.function.this != Some(index)
            }
            Binding::Global(_) => false,
        },
        ExprKind::Field(base, _) => matches!(base.kind, ExprKind::Op(Op::Globals, _)),
        _ => false,
    };
    let paths = &memory.inputs.paths;
    let is_borrowed = |atom: &Atom| match *atom {
        // A script's own variable is where it was read from.
        Atom::Input(path, _) => {
            matches!(outermost.kind, ExprKind::Var(_)) || paths.root_of(path) != Root::Globals
        }
        Atom::Object(object) => object.is_shared() && object.kind.is_plain(),
        _ => atom.is_library(),
    };
    if !is_variable || !array.may(is_borrowed) {
        return array;
    }
    let (borrowed, own) = (
        array.keeping(is_borrowed),
        array.those(|atom| !is_borrowed(atom)),
    );
    let copy = memory.literal(place.span, crate::ir::Shape::Map);
    memory.copy_fields(&borrowed, copy, true, Span::default());
    let array = own.or(&copy.into());
    assign(run, place, array.clone());
    array
}

/// A value with copies of the arrays that the run has made.
pub(super) fn copied(memory: &mut Memory<'_>, value: Value, span: Span) -> Value {
    let shape = |atom: &Atom| match atom.object()? {
        Obj {
            kind: Kind::Literal(.., shape),
            ..
        } if atom.object()?.is_fresh() => Some(shape),
        _ => None,
    };
    let Some(first) = value.atoms().iter().find_map(shape) else {
        return value;
    };
    let arrays = value.those(|atom| shape(atom).is_some());
    let length = arrays
        .only()
        .and_then(|it| memory.stored(it.object()?, Sym::LEN));
    let copy = Obj::own(Kind::Literal(memory.id, memory.place(span), first));
    if !arrays.has(&Atom::Object(copy)) {
        memory.allocate(copy);
    }
    memory.copy_fields(&arrays, copy, true, span);
    memory.store(copy, Sym::LEN, length.unwrap_or_else(Value::scalar), true);
    value.keeping(|atom| shape(atom).is_none()).or(&copy.into())
}

pub(super) fn set_index<'p>(
    run: &mut Transfer<'p>,
    base: &Value,
    place: Option<&'p Expr>,
    key: &Value,
    value: Value,
    span: Span,
) {
    let names = constant_keys(key).unwrap_or_default();
    if names.len() > 1 && !run.memory.view.is_resolving() {
        for name in names {
            run.maybe(|run| set_member(run, base, place, Some(name), value.clone(), span));
        }
        return;
    }
    let name = names.first().copied().filter(|_| names.len() == 1);
    if name.is_none()
        && let Some(source) = copied_entries(&mut run.memory, key, &value)
    {
        for object in writable(run, base, place) {
            run.memory.copy_fields(&source, object, false, span);
        }
        return;
    }
    run.memory.inputs.decide_key(key);
    if key
        .taints()
        .iter()
        .any(|it| it.classes.meets(Classes::PROTOTYPE))
        && value.is_tainted()
    {
        let chosen = base
            .taints()
            .iter()
            .filter(|it| it.has(Flags::CHOSE) || it.exact_path().is_some());
        check_intrinsic(
            run,
            "<chosen>",
            &Args::new(span, [Value::carrying(chosen.copied())]),
        );
    }
    let is_variable = name.is_none() && base.is_script_variables();
    let value = match key.is_senders_choice() {
        // Whoever sends the key chooses it, as with the entries of a request.
        true => {
            for object in run
                .memory
                .writable(base)
                .into_iter()
                .filter(|it| it.is_shared())
            {
                run.memory.store(object, Sym::ENTRIES, value.data(), false);
            }
            value
        }
        false if is_variable => run.memory.in_some_variable(&value),
        false => value,
    };
    set_member(run, base, place, name, value, span);
    if key.is_tainted() {
        base.containers()
            .for_each(|object| run.memory.store(object, Sym::KEYS, key.data(), false));
    }
}

/// The input whose entries a loop copies, where `key` is any of its keys and `value` any of its values.
fn copied_entries(memory: &mut Memory<'_>, key: &Value, value: &Value) -> Option<Value> {
    let split = |value: &Value| match (value.atoms(), value.taints()) {
        (&[Atom::Input(path, _)], taints) if taints.iter().all(|it| it.has(Flags::EXACT)) => {
            memory.inputs.paths.split(path)
        }
        _ => None,
    };
    match split(key).zip(split(value))? {
        ((map, Sym::KEYS | Sym::ELEMENT), (same, Sym::ANY))
            if map == same && !memory.file.traits().has_prototypes =>
        {
            let map = memory.input_value(map);
            Some(memory.checked(map))
        }
        _ => None,
    }
}

/// Stores in `base`, which was read from `place`, under a name or under one that is not known.
pub(super) fn set_member<'p>(
    run: &mut Transfer<'p>,
    base: &Value,
    place: Option<&'p Expr>,
    name: Option<Sym>,
    value: Value,
    span: Span,
) {
    if let Some(name) = name {
        check_store(run, base, name, &value, span);
    }
    let key = name.unwrap_or(Sym::ANY);
    let value = sanitized_by_store(&mut run.memory, base, key, value);
    let is_module = |atom: &&Atom| matches!(atom, Atom::Package(_) | Atom::Space(_));
    if let Some((frame, local)) = base
        .atoms()
        .iter()
        .filter(is_module)
        .find_map(|it| run.memory.module_variable(it, key))
    {
        return run.memory.store(frame, local, value, true);
    }
    let targets = writable(run, base, place);
    for &object in &targets {
        store_field(
            &mut run.memory,
            object,
            base,
            key,
            value.clone(),
            name.is_some() && targets.len() == 1,
        );
    }
}

/// What a library's value makes of data that is stored in a field, as an address does of its path.
fn sanitized_by_store(memory: &mut Memory<'_>, base: &Value, name: Sym, value: Value) -> Value {
    let models = memory.view.models;
    let field = (memory
        .file
        .untyped
        .filter(|_| value.is_tainted() && !base.taints().iter().any(|it| it.has(Flags::WHOLE))))
    .and_then(|any| models.member(any, name));
    match field.and_then(|it| models.rows(it).effect.as_ref()) {
        Some(Effect::Sanitizer(row))
            if row.arg.0.iter().any(|it| it.argument == Argument::Stored)
                && memory.shareable(base).objects().all(Obj::is_overlay) =>
        {
            value.map_taints(|it| it.escaping(row.clears))
        }
        _ => value,
    }
}

/// Stores in one of the objects that `base` may be.
pub(super) fn store_field(
    memory: &mut Memory<'_>,
    object: Obj,
    base: &Value,
    name: Sym,
    value: Value,
    mut replace: bool,
) {
    let is_named = !matches!(name, Sym::ANY | Sym::KEYS);
    let value = match object.is_shared() && memory.is_crowd(base) {
        true => {
            let data = memory
                .data_within(&value)
                .map_taints(|it| it.with(Flags::BLURRED));
            let kinds = if memory.view.is_resolving() {
                value
            } else {
                value.those(|it| !it.is_object() && it.path().is_none())
            };
            kinds.or(&data).or_unknown()
        }
        false => value,
    };
    match object.kind {
        Kind::Statics(_) if name == PROTOTYPE => {
            memory.store(object, Sym::BASES, value.clone(), false)
        }
        Kind::Overlay(..) if is_named && object.is_fresh() => {
            let before = memory.field(&base.data(), name, Span::default());
            memory.underlay(object, name, &before.or_unknown());
        }
        // One name stands for all of a library's objects, and only its own fields are sure to be one's.
        Kind::Library(library) => {
            let modelled = memory
                .view
                .models
                .member(library, name)
                .filter(|_| is_named);
            replace &= modelled.is_some();
            let span = memory.function.span;
            let before =
                modelled.map_or_else(Value::unknown, |it| memory.library_value(it, None, span));
            memory.underlay(object, name, &before);
        }
        _ => {}
    }
    memory.store(object, name, value, replace && is_named);
}

/// The objects that a store in `base` goes to. A value that has none is given one.
pub(super) fn writable<'p>(
    run: &mut Transfer<'p>,
    base: &Value,
    place: Option<&'p Expr>,
) -> SmallVec<[Obj; 2]> {
    let mut objects = run.memory.writable(base);
    let place = place.map(without_address).filter(|it| it.is_plain_place());
    if let Some(place) = place.filter(|_| objects.is_empty() && !base.is_empty()) {
        let memory = &mut run.memory;
        let overlay = memory.allocate(Obj::own(Kind::Overlay(memory.id, memory.place(place.span))));
        assign(run, place, base.clone().or(&overlay.into()));
        objects.push(overlay);
    }
    objects
}

fn without_address(written: &Expr) -> &Expr {
    match &written.kind {
        ExprKind::Op(Op::Address, operands) => &operands[0],
        _ => written,
    }
}

pub(super) fn delete<'p>(run: &mut Transfer<'p>, place: &'p Expr) {
    let (base, key) = match &place.kind {
        ExprKind::Field(base, name) => (run.eval(base), Some(*name)),
        ExprKind::Index(base, key) => (
            run.eval(base),
            constant_keys(&run.eval(key)).map(|keys| keys[0]),
        ),
        _ => return,
    };
    run.memory.remove_key(&base, key, place.span);
}

/// A pointer is the value that it points to, and for a variable also that variable's place.
pub(super) fn address<'p>(run: &mut Transfer<'p>, target: &'p Expr) -> Value {
    let mut value = run.eval(target);
    let memory = &mut run.memory;
    if let ExprKind::Var(var) = target.kind
        && let Binding::Local { function, index } = memory.file.module.bindings[var.0 as usize]
    {
        let frame = memory.frame_of(memory.file.function_id(function));
        value.add(Atom::Place(memory.slot(frame, local_field(index)) as u32));
    }
    value
}

/// `*pointer = value`, where the pointer was read from `place`.
pub(super) fn store_through<'p>(
    run: &mut Transfer<'p>,
    pointer: &Value,
    place: Option<&'p Expr>,
    value: Value,
    replace: bool,
    span: Span,
) {
    let (memory, count) = (&mut run.memory, places(pointer).count());
    places(pointer).for_each(|slot| memory.write(slot, value.clone(), replace && count == 1));
    if count > 0 {
        return;
    }
    pointer
        .objects()
        .for_each(|object| memory.copy_fields(&value, object, false, span));
    for path in pointer.inputs() {
        memory.store(
            Obj::input(path),
            Sym::POINTEE,
            value.clone(),
            replace && pointer.atoms().len() == 1,
        );
    }
    if let Some(place) = place.map(without_address) {
        let is_kept = !replace || pointer.containers().next().is_some();
        let value = if is_kept {
            pointer.untainted().or(&value)
        } else {
            value
        };
        assign(run, place, if replace { value } else { value.or(pointer) });
    }
}

/// Adds the data in `value` to the arguments that `selector` names.
pub(super) fn fill_in<'p>(
    run: &mut Transfer<'p>,
    selector: &Selector,
    value: &Value,
    args: &Args<'p>,
) {
    let memory = &mut run.memory;
    let data = memory
        .trails
        .move_all(value.data(), Move::Store, args.span)
        .or_unknown();
    let target = args.joined(memory, selector);
    places(&target).for_each(|slot| memory.write(slot, data.clone(), false));
    for object in target.containers() {
        match object.path() {
            Some(_) => memory.store(object, Sym::POINTEE, data.clone(), false),
            None if object.is_buffer() => memory.push(object, value.clone(), true),
            None => memory.store(object, Sym::ANY, data.clone(), false),
        }
    }
    if !target.objects().any(Obj::is_buffer) {
        for place in args
            .written(selector)
            .map(without_address)
            .filter(|it| it.is_plain_place())
        {
            let current = run.eval(place);
            assign(run, place, current.or(&data));
        }
    }
}

fn places(pointer: &Value) -> impl Iterator<Item = usize> {
    pointer.atoms().iter().filter_map(|atom| match atom {
        Atom::Place(slot) => Some(*slot as usize),
        _ => None,
    })
}

impl Memory<'_> {
    /// Stores somewhere within `base`, whose objects these are, so that whatever is read from it has
    /// the data. Data that is surely untrusted also goes to each object in it, which may be held by
    /// another name.
    pub(super) fn store_anywhere(
        &mut self,
        base: &Value,
        objects: &[Obj],
        name: Sym,
        data: &Value,
    ) {
        let mut objects = SmallVec::<[Obj; 4]>::from_slice(objects);
        if data.is_untrusted() {
            self.walk(base, |_, part| {
                objects.extend(part.objects().filter(|it| it.is_fresh()))
            });
        }
        let data = data
            .clone()
            .touch_taints(|it| it.flags |= Flags::WIDENED)
            .or(&Value::unknown());
        for object in objects {
            let object = object
                .path()
                .map_or(object, |it| Obj::input(self.inputs.paths.within(it)));
            self.work += 1;
            match name {
                Sym::LEN => self.forget_length(object),
                _ => store_field(self, object, base, Sym::ANY, data.clone(), false),
            }
        }
    }

    /// What a pointer points to now.
    pub(super) fn pointee(&self, pointer: Value) -> Value {
        let current: Value = places(&pointer)
            .filter_map(|slot| self.state.get(slot).cloned())
            .collect();
        if current.is_empty() {
            pointer
        } else {
            self.checked(current)
        }
    }

    /// The same, still as a pointer.
    pub(super) fn pointee_and_places(&self, pointer: Value) -> Value {
        let places = pointer.those(|it| matches!(it, Atom::Place(_)));
        if places.is_empty() {
            pointer
        } else {
            places.or(&self.pointee(pointer))
        }
    }
}
