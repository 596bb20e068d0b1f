//! Calls of a method on what may be any of many objects, which may reach every method of its name.
//!
//! Where those methods are many too, the caller does not wait for their summaries. It leaves its
//! data under the name, and the data is joined with each method afterwards, as shared state is.

use goosy_protocol::Mode;

use super::args::Args;
use super::library;
use super::memory::Memory;
use super::transfer::Transfer;
use crate::domain::{Atom, Flags, Goal, Key, Kind, Move, Need, Next, Obj, Operand, Root, Value};
use crate::ir::{Span, Sym};
use crate::resolve::Cell;

impl Operand {
    /// A call's arguments.
    pub(super) fn of<'a>(args: &'a Args<'_>) -> impl Iterator<Item = (&'a Value, Self)> {
        let positional = args.positional.iter().zip((0..).map(Self::At));
        let named = args.named.iter().map(|(name, it)| (it, Self::Named(*name)));
        let others = [(&args.more, Self::Any), (&args.more_named, Self::Any)];
        positional
            .chain(named)
            .chain(others)
            .filter(|it| !it.0.is_empty())
    }
}

impl<'p> Transfer<'p> {
    /// Gives what the project's methods of this name add to the result of the call.
    pub(super) fn call_on_many(&mut self, name: Sym, args: &Args<'p>) -> Value {
        let (view, language) = (self.memory.view, self.memory.file.module.language);
        let key = Key::from(Cell::Methods(language, name));
        let Some(methods) = view.read(key) else {
            return Value::default();
        };
        let receiver = args.receiver.clone().unwrap_or_default();
        let is_builtin = self.memory.is_builtin_method(name);
        if !is_builtin && methods.atoms().len() <= view.limits.methods {
            let is_method = |id| !view.is_class(id) && !view.is_abstract(id);
            let methods = methods.closures().filter(|it| is_method(it.id));
            let targets = Vec::from_iter(methods.map(|it| (it, Value::default())));
            return self.call_many(&targets, args);
        }
        if view.is_resolving() {
            return Value::default();
        }
        self.memory.inputs.decide(&receiver, Need::Class);
        let blurred =
            |data: Value| data.touch_taints(|it| it.flags |= Flags::WIDENED | Flags::BLURRED);
        let inside = blurred(self.memory.data_in_instances(&receiver));
        self.hand_on(&inside, &Next::Dispatch(key, Operand::Receiver), args.span);
        let mut given = Value::default();
        for (value, operand) in Operand::of(args) {
            let data = self.memory.data_within(value);
            self.hand_on(&data, &Next::Dispatch(key, operand), args.span);
            given.join(&data);
        }

        let memory = &mut self.memory;
        if !is_builtin && given.is_tainted() && view.read(Cell::Keeps(language, name)).is_some() {
            let objects =
                memory.writable(&receiver.those(|it| !it.object().is_some_and(Obj::is_shared)));
            memory.store_anywhere(&receiver, &objects, Sym::ANY, &blurred(given));
        }
        let sources = memory.shared_data(Cell::Results(language, name).into());
        let inside = if is_builtin { inside } else { Value::default() };
        sources.or(&inside).or(&Atom::Many(None).into())
    }

    /// A call of more functions than are worth listing. Its data is left for them under the keys
    /// where the table has them, and it gives what an unknown function would.
    pub(super) fn call_aside(&mut self, callee: &Value, args: &Args<'p>) -> Value {
        let receiver = args.receiver.iter().map(|it| (it, Operand::Receiver));
        for (value, operand) in receiver.chain(Operand::of(args)) {
            let data = self.memory.data_within(value);
            for atom in callee.atoms() {
                if let Atom::Many(Some(key)) = *atom {
                    self.hand_on(&data, &Next::Dispatch(key, operand), args.span);
                }
            }
        }
        let results = Cell::Results(self.memory.file.module.language, Sym::ANY);
        library::call_unknown(self, args).or(&self.memory.shared_data(results.into()))
    }

    /// Leaves the sources' data in a method's result for the calls that reach it by its name.
    pub(super) fn dispatch_result(&mut self, result: &Value) {
        let memory = &mut self.memory;
        let has_data = result.is_untrusted() || result.may(Atom::is_object);
        // A deep scan takes any function to be among those of a call that lists none.
        let own = memory
            .view
            .owner(memory.id)
            .map(|_| Sym::of(&memory.function.name));
        let any = (memory.view.mode == Mode::Deep).then_some(Sym::ANY);
        if !has_data || memory.file.is_test || own.or(any).is_none() {
            return;
        }
        let data = memory.data_within(result);
        let sources = data.taints().iter().copied();
        let sources = sources.filter(|it| it.path().is_none() && !it.has(Flags::GIVEN));
        let (sources, language) = (Value::carrying(sources), memory.file.module.language);
        for name in own.into_iter().chain(any) {
            let next = Next::Dispatch(Cell::Results(language, name).into(), Operand::Result);
            self.hand_on(&sources, &next, Span::default());
        }
    }

    /// Leaves data to be joined with functions whose summaries are not applied here.
    pub(super) fn hand_on(&mut self, data: &Value, next: &Next, span: Span) {
        let goal = if matches!(next, Next::Inputs(_)) {
            Goal::Call
        } else {
            Goal::Dispatch
        };
        for &taint in data.taints() {
            let taint = self.memory.trails.moved(taint, Move::Call, span);
            self.ledger
                .reach(taint, None, goal, [span; 2], next.clone());
        }
    }

    /// While resolving: notes whether the method stores an argument in its receiver.
    pub(super) fn announce_keeping(&mut self) {
        let memory = &self.memory;
        let (paths, slots) = (&memory.inputs.paths, &memory.slots);
        let is_param = |path| matches!(paths.root_of(path), Root::Param(_));
        let own = slots
            .inputs
            .iter()
            .filter(|&&it| paths.root_of(it) == Root::Receiver);
        let mut stored = own.flat_map(|&it| slots.all_stored(Obj::input(it)));
        if stored.any(|(_, value)| value.inputs().any(is_param)) {
            let cell = Cell::Keeps(memory.file.module.language, Sym::of(&memory.function.name));
            self.ledger
                .announced
                .push((cell, Atom::Member(Sym::ANY).into()));
        }
    }
}

impl Memory<'_> {
    /// The data in a value, as far as it is an instance of one of the project's classes.
    pub(super) fn data_in_instances(&mut self, value: &Value) -> Value {
        let is_instance = |atom: &Atom| match atom {
            Atom::Object(object) => object.kind.class().is_some() || object.kind == Kind::Collapsed,
            _ => atom.is_many(),
        };
        let mut data = self.data_within(&value.those(|it| is_instance(it) || it.path().is_some()));
        let is_whole = value.may(is_instance);
        for &taint in value.taints() {
            match taint.exact_path() {
                Some(path) if self.inputs.paths.is_within(path) => data.add_taint(taint),
                Some(path) if self.kinds(path).may(is_instance) => {
                    let inside = self.part(taint, Sym::INSTANCE, Sym::INSTANCE.0, Span::default());
                    data.add_taint(inside.lacking(Flags::EXACT));
                }
                None if is_whole => data.add_taint(taint),
                _ => {}
            }
        }
        data
    }
}
