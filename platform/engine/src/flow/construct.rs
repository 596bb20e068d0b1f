//! Calls that make an instance.

use super::args::Args;
use super::assign;
use super::sink::check_sinks;
use super::targets::Callee;
use super::transfer::Transfer;
use crate::domain::{Atom, Closure, Ctx, Kind, Obj, Value};
use crate::ir::Sym;
use crate::link::FuncId;

impl<'p> Transfer<'p> {
    pub(super) fn construct(&mut self, class: Closure, args: &Args<'p>) -> Value {
        let (view, memory) = (self.memory.view, &mut self.memory);
        let place = memory.place(args.span);
        let kind = Kind::Instance(class.id, if memory.is_module { place } else { 0 });
        let instance = Value::from(match view.is_resolving() {
            true => Obj::shared(kind),
            false => memory.allocate(Obj {
                kind,
                ctx: Ctx::of(place.into()),
            }),
        });
        let args = Args {
            receiver: Some(instance.clone()),
            constructs: false,
            callee: None,
            ..args.clone()
        };
        if !view.is_class(class.id) {
            let made = self.call_function(class, &instance, &args, false);
            return instance.or(&made.those(Atom::is_reference));
        }
        let traits = view.traits_of(class.id);
        let constructor = self
            .memory
            .class_member(class.id, true, traits.constructor, args.span);
        let constructor = constructor.unwrap_or_default();
        let is_own = constructor.may(Atom::is_function);
        let made = constructor
            .may(Atom::is_callable)
            .then(|| self.dispatch(Callee::method(constructor, traits.constructor), &args));
        if !is_own {
            self.fill_record(class.id, &instance, &args);
        }
        match made {
            // A named type's value is also the value that it was converted from.
            Some(made)
                if traits.converts
                    && !made.surely(|it| matches!(it, Atom::Null | Atom::Unknown)) =>
            {
                instance.or(&made)
            }
            _ => instance,
        }
    }

    /// A class without a constructor of its own is a record: a model, a message, an exception.
    fn fill_record(&mut self, class: FuncId, instance: &Value, args: &Args<'p>) {
        for base in self.memory.library_bases(class) {
            check_sinks(self, base, args);
        }
        let memory = &mut self.memory;
        let members = if args.positional.is_empty() {
            Vec::new()
        } else {
            memory.member_names(class)
        };
        let is_data = |name: &Sym| {
            memory
                .load(Obj::statics(class), *name)
                .is_some_and(|it| !it.may(Atom::is_function))
        };
        let mut names = Vec::from_iter(
            members
                .into_iter()
                .filter(is_data)
                .take(args.positional.len()),
        )
        .into_iter();
        let positional = args.positional.iter().map(|value| (names.next(), value));
        let named = args.named.iter().map(|(name, value)| (Some(*name), value));
        for (name, value) in positional
            .chain(named)
            .chain([(None, &args.more), (None, &args.more_named)])
        {
            if !value.is_empty() {
                assign::set_member(self, instance, None, name, value.clone(), args.span);
            }
        }
    }
}
