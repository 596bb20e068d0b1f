//! Where in a program's arguments a value can be taken for an option.

use smallvec::SmallVec;

use crate::class::Classes;
use crate::domain::{Atom, Obj, Value};

/// Options that take no value in the common tools. Any other is taken to use the next argument.
const SWITCHES: &str = "-a -A -q -r -R -s -v -L -sS -sL -fsSL -sSL -rf -av -avz --all --bare \
    --cached --force --graph --hard --heads --mirror --name-only --name-status --numstat --oneline \
    --patch --porcelain --prune --quiet --recursive --short --silent --staged --stat --symref \
    --tags --verbose --verify";

/// What a run has put in its lists, any of which may be a program's arguments.
#[derive(Default)]
pub(crate) struct Arguments {
    /// The list whose latest element is an option that takes a value.
    awaiting: Option<Obj>,
    /// The lists in which `--` has ended the options.
    ended: SmallVec<[Obj; 2]>,
}

impl Arguments {
    /// What an element can still do at the end of this list.
    pub(crate) fn add(&mut self, list: Obj, element: Value) -> Value {
        let is_value = self.awaiting == Some(list) || self.ended.contains(&list);
        self.awaiting = element.surely(takes_value).then_some(list);
        if element.may(ends_options) && !self.ended.contains(&list) {
            self.ended.push(list);
        }
        if is_value { as_value(element) } else { element }
    }
}

/// The same, for arguments that are given one by one.
pub(crate) fn in_order(arguments: Vec<Value>) -> Value {
    let (mut is_awaited, mut is_ended) = (false, false);
    let placed = |argument: Value| {
        let is_value = std::mem::replace(&mut is_awaited, argument.surely(takes_value)) || is_ended;
        is_ended |= argument.may(ends_options);
        if is_value {
            as_value(argument)
        } else {
            argument
        }
    };
    arguments.into_iter().map(placed).collect()
}

fn as_value(argument: Value) -> Value {
    argument.map_taints(|taint| taint.without(Classes::OPTION))
}

fn takes_value(atom: &Atom) -> bool {
    matches!(atom, Atom::Str(text) if text.starts_with('-')
        && text.len() > 1
        && !text.contains(['=', ' '])
        && !text.starts_with("--no-")
        && !SWITCHES.split_whitespace().any(|it| it == &**text))
}

fn ends_options(atom: &Atom) -> bool {
    matches!(atom, Atom::Str(text) if matches!(&**text, "--" | "--end-of-options"))
}
