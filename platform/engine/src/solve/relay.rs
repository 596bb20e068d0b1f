//! Hands data to a callee that is not followed, for a run of its own.
//!
//! However many sources lead to a function, that costs only a few runs of it. The price is that the
//! callee sees each argument apart from the others, so its findings have medium confidence.

use super::args::Args;
use super::follow::could_harm;
use super::run::Run;
use super::taint::{Move, Taint};
use super::value::{Atom, Closure, Obj, ObjKind, Value};
use super::world::{Cell, Store};
use crate::link::Site;
use crate::models::Classes;

impl<'p> Run<'p> {
    /// Leaves the data that can do one of `harms` in the callee's parameters and receiver. What is
    /// within an object goes under the name of the field that leads to it.
    pub(super) fn relay(
        &mut self,
        closure: Closure,
        this: Option<Value>,
        args: &Args<'p>,
        shifted: bool,
        harms: Classes,
    ) {
        let (id, function) = (closure.id, self.program.function(closure.id));
        let params = function
            .params
            .iter()
            .map(|param| (param.local, param.span));
        let receiver = function
            .this
            .map(|local| ((local, Default::default()), this));
        for ((local, span), given) in params
            .zip(self.bind(function, args, shifted))
            .chain(receiver)
        {
            let (given, declared) = (
                given.unwrap_or_default(),
                Site {
                    file: self.program.home(id),
                    span,
                },
            );
            let passed = |taints: &[Taint]| {
                let harmful = taints.iter().filter(|taint| could_harm(taint, harms));
                Value::default().with_taints(harmful.map(|taint| {
                    Taint {
                        relayed: true,
                        ..taint
                            .moved(Move::Call, args.site)
                            .moved(Move::Enter, declared)
                    }
                }))
            };
            let (mut whole, within) = (passed(given.taints()), ObjKind::Relayed(id, local));
            let mut seen = given.objects().collect();
            for object in given.objects() {
                for name in self.tainted_fields(object, false) {
                    let field = self.load_field(object, name).unwrap_or_default();
                    let data = passed(&self.unseen_taints(&field, &mut seen));
                    if data.is_tainted() {
                        whole.add(Atom::Object(Obj::shared(within)));
                        self.hand_on(Cell::Field(within, name), data.or_unknown());
                    }
                }
            }
            if !whole.is_empty() {
                self.hand_on(Cell::Param(id, local), whole);
            }
        }
    }

    fn hand_on(&mut self, cell: Cell, value: Value) {
        self.relayed.push(Store {
            cell,
            value,
            foreign: false,
        });
    }
}
