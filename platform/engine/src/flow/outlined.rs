//! A call that applies the outlines of its targets, joined, and not each one's summary.
//!
//! It costs little more for many targets than for one, and sets off no callback. So it serves where
//! the targets are many, and in a run that has grown costly. What the targets do with the data
//! besides giving it back is left to them, as in a call by name.

use smallvec::{SmallVec, smallvec};

use super::args::Args;
use super::transfer::Transfer;
use super::{assign, library};
use crate::digest::digest;
use crate::domain::{
    Atom, Closure, Destination, Flags, Input, Move, Next, Node, Obj, Operand, Root, Summary, Taint,
    Value,
};
use crate::ir::{Span, Sym};
use crate::link::FuncId;

pub(super) struct OutlinedCall<'a, 'p> {
    args: &'a Args<'p>,
    parts: Vec<Part>,
    /// The join of the targets' moves.
    moves: Vec<Joined>,
    result: Value,
    /// A target that calls its inputs.
    calls_back: Option<FuncId>,
    called_back: Option<Value>,
}

/// One part of the call, or a variable of the caller's that a target uses.
struct Part {
    place: Place,
    value: Value,
    /// The data within it, once that is needed.
    data: Option<Value>,
    /// The targets that hand its data on, each with the input that it is there.
    takers: Vec<(FuncId, Input)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Operand(Operand),
    /// With no name, all of the frame or script.
    Variable(Obj, Option<Sym>),
}

impl Part {
    fn new(place: Place, value: Value) -> Self {
        Self {
            place,
            value,
            data: None,
            takers: Vec::new(),
        }
    }
}

struct Joined {
    from: Origin,
    taint: Taint,
    steps: Node,
    to: End,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Source,
    Part(usize),
    /// What the functions among the arguments give.
    Callback,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Result,
    Thrown,
    Part(usize),
}

impl<'a, 'p> OutlinedCall<'a, 'p> {
    pub(super) fn new(args: &'a Args<'p>) -> Self {
        let part =
            |(value, operand): (&Value, _)| Part::new(Place::Operand(operand), value.clone());
        let receiver = args.receiver.iter().map(|it| (it, Operand::Receiver));
        Self {
            args,
            parts: receiver.chain(Operand::of(args)).map(part).collect(),
            moves: Vec::new(),
            result: Value::default(),
            calls_back: None,
            called_back: None,
        }
    }

    pub(super) fn add(&mut self, run: &mut Transfer<'p>, target: Closure, summary: &Summary) {
        let outline = summary.outline();
        self.result.join(&outline.result);
        self.calls_back = self
            .calls_back
            .or((!summary.callbacks.is_empty()).then_some(summary.owner));
        for &input in &outline.handed_on {
            for at in self.parts_for(run, target, input, false) {
                self.parts[at].takers.push((target.id, input));
            }
        }
        for &(from, taint, to) in &outline.moves {
            let origins: SmallVec<[_; 2]> = match from {
                None if taint.has(Flags::GIVEN) => continue,
                None => [Origin::Source].into_iter().collect(),
                Some(Input {
                    root: Root::Result(_),
                    ..
                }) => [Origin::Callback].into_iter().collect(),
                Some(input) => self
                    .parts_for(run, target, input, false)
                    .into_iter()
                    .map(Origin::Part)
                    .collect(),
            };
            let ends: SmallVec<[_; 2]> = match to {
                Destination::Result => [End::Result].into_iter().collect(),
                Destination::Thrown => [End::Thrown].into_iter().collect(),
                Destination::Input(input) => self
                    .parts_for(run, target, input, true)
                    .into_iter()
                    .map(End::Part)
                    .collect(),
            };
            let steps = Node {
                owner: summary.owner,
                variant: summary.variant,
                id: taint.trail,
            };
            for (&from, &to) in origins
                .iter()
                .flat_map(|from| ends.iter().map(move |to| (from, to)))
            {
                let is_like = |it: &&mut Joined| {
                    (it.from, it.to) == (from, to) && it.taint.is_joinable(&taint)
                };
                match self.moves.iter_mut().find(is_like) {
                    Some(known) => {
                        let joined = known.taint.joined(&taint);
                        known.steps = if joined.trail == known.taint.trail {
                            known.steps
                        } else {
                            steps
                        };
                        known.taint = joined;
                    }
                    None => self.moves.push(Joined {
                        from,
                        taint,
                        steps,
                        to,
                    }),
                }
            }
        }
    }

    /// The positions of the parts that may be one of a target's inputs.
    fn parts_for(
        &mut self,
        run: &mut Transfer<'p>,
        target: Closure,
        input: Input,
        is_stored: bool,
    ) -> SmallVec<[usize; 2]> {
        let memory = &mut run.memory;
        let frame = match input.root {
            Root::Frame(function) => memory.frame_around(target, function),
            Root::Globals => memory
                .globals_for(target.id)
                .containers()
                .next()
                .expect("it is one object"),
            root => {
                let function = memory.view.function(target.id);
                let fits = |&at: &usize| matches!(self.parts[at].place, Place::Operand(it) if it.roots(function).any(|it| it == root));
                return (0..self.parts.len()).filter(fits).collect();
            }
        };
        let variables = self
            .parts
            .iter()
            .filter(|it| matches!(it.place, Place::Variable(..)));
        let is_known = |it: &Part| it.place == Place::Variable(frame, input.variable);
        let has_room = is_stored
            || variables.count() < memory.limits.variables
            || self.parts.iter().any(is_known);
        let input = Input {
            variable: input.variable.filter(|_| has_room),
            ..input
        };
        let place = Place::Variable(frame, input.variable);
        let known = self.parts.iter().position(|it| it.place == place);
        smallvec![known.unwrap_or_else(|| {
            let whole = match input.root {
                Root::Globals => memory.globals_for(target.id),
                _ => frame
                    .path()
                    .map_or(frame.into(), |path| memory.input_value(path)),
            };
            let value = match (input.root, input.variable) {
                (Root::Frame(_), Some(name)) => memory.load_variable(frame, name),
                (_, Some(name)) => memory.field(&whole, name, Span::default()),
                (_, None) => whole,
            };
            self.parts.push(Part::new(place, value));
            self.parts.len() - 1
        })]
    }

    /// Makes the result an instance of a class, which holds whatever its constructor was given.
    pub(super) fn add_instance(&mut self, run: &mut Transfer<'p>, instance: Obj) {
        if !self.result.may(Atom::is_object) {
            let all = self
                .all_data(run)
                .touch_taints(|it| it.flags |= Flags::WIDENED | Flags::BLURRED);
            self.result.join(&all);
        }
        self.result.add(Atom::Object(instance));
    }

    pub(super) fn finish(mut self, run: &mut Transfer<'p>) -> Value {
        let span = self.args.span;
        for at in 0..self.parts.len() {
            let takers = std::mem::take(&mut self.parts[at].takers);
            if !takers.is_empty() {
                let next = Next::Inputs(takers.into());
                let data = self.data(run, at);
                run.hand_on(&data, &next, span);
            }
        }
        let is_callable = |it: &Atom| it.is_function() || matches!(it, Atom::Collector(_));
        if let Some(callee) = self
            .calls_back
            .filter(|_| self.parts.iter().any(|it| it.value.may(is_callable)))
        {
            self.called_back(run, callee);
        }
        let mut stored = vec![Value::default(); self.parts.len()];
        for Joined {
            from,
            taint,
            steps,
            to,
        } in std::mem::take(&mut self.moves)
        {
            let (via, done) = (Move::Via(steps), taint.with(Flags::WIDENED));
            let given = match from {
                Origin::Source => Value::carrying([run.memory.trails.start(done, via, span)]),
                Origin::Part(at) => self.data(run, at),
                Origin::Callback => self.called_back(run, steps.owner),
            };
            let how = digest(&run.memory.place(span));
            let passed = |it: Taint| {
                run.memory
                    .trails
                    .renamed(it.then(&done), via, span, how)
                    .lacking(Flags::SAME)
            };
            let data = if from == Origin::Source {
                given
            } else {
                given.map_taints(passed)
            };
            run.memory.work += data.taints().len() as u32;
            match to {
                _ if !data.is_tainted() => {}
                End::Result => {
                    self.result = run
                        .memory
                        .bounded(std::mem::take(&mut self.result).or(&data))
                }
                End::Thrown => run.control.may_pass_on(&mut run.memory, data),
                End::Part(at) => {
                    stored[at] = run
                        .memory
                        .bounded(std::mem::take(&mut stored[at]).or(&data))
                }
            }
        }
        for (at, data) in stored
            .into_iter()
            .enumerate()
            .filter(|it| it.1.is_tainted())
        {
            self.store(run, at, data);
        }
        run.memory.calls += 1;
        let mut result = run.memory.bounded(self.result);
        result.loosen();
        result.or_unknown()
    }

    /// The data that the functions among the parts give. One that is itself called so has its
    /// closures applied last, as those that nothing calls are.
    fn called_back(&mut self, run: &mut Transfer<'p>, callee: FuncId) -> Value {
        if let Some(known) = &self.called_back {
            return known.clone();
        }
        let mut data = self.all_data(run);
        for atom in self.parts.iter().flat_map(|it| it.value.atoms()) {
            if let Atom::Collector(object) = *atom {
                run.memory
                    .store(object, Sym::ANY, data.clone().or_unknown(), false);
            }
        }
        if run.closures.stack.is_empty() {
            let is_callable = |it: &Atom| it.is_function() || it.path().is_some();
            let functions = self.parts.iter().map(|it| it.value.those(is_callable));
            let given = Args::new(self.args.span, functions);
            run.closures.stack.push(callee);
            let called = library::call_back(run, &given, &data.clone().or_unknown());
            run.closures.stack.pop();
            data.join(&run.memory.data_within(&called));
        }
        self.called_back.insert(run.memory.bounded(data)).clone()
    }

    fn data(&mut self, run: &mut Transfer<'p>, at: usize) -> Value {
        let Part { value, data, .. } = &mut self.parts[at];
        let data = data.get_or_insert_with(|| {
            let all = run
                .memory
                .data_within(&run.memory.pointee(value.clone()))
                .past_limit();
            // A literal is made for its call. An instance or a frame holds much else.
            let is_broad = !value.containers().all(|it| it.kind.is_plain());
            let all = if is_broad {
                all.blurred_beside(value)
            } else {
                all
            };
            all.touch_taints(|it| it.flags |= Flags::WIDENED)
        });
        data.clone()
    }

    fn all_data(&mut self, run: &mut Transfer<'p>) -> Value {
        (0..self.parts.len()).map(|at| self.data(run, at)).collect()
    }

    fn store(&self, run: &mut Transfer<'p>, at: usize, data: Value) {
        let value = &self.parts[at].value;
        let place = match self.parts[at].place {
            Place::Operand(Operand::Receiver) => self.args.receiver_place(),
            Place::Operand(Operand::At(position)) => {
                self.args.items.get(position as usize).map(|it| it.value())
            }
            Place::Variable(frame, Some(name)) => {
                run.memory
                    .store(frame, name, data.clone().or_unknown(), false);
                None
            }
            _ => None,
        };
        let objects = assign::writable(run, value, place);
        let data = data.touch_taints(|it| it.flags |= Flags::BLURRED);
        run.memory.store_anywhere(value, &objects, Sym::ANY, &data);
    }
}
