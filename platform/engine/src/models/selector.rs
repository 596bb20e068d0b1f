//! How a model names a call's arguments, and parts of them.

use serde::Deserialize;

use crate::ir::Sym;

/// Alternatives with `|` between, such as `0|query` or `this|1.headers.host`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Selector(pub(crate) Vec<Path>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Path {
    pub(crate) argument: Argument,
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Argument {
    /// `this`
    Receiver,
    /// `2`
    At(usize),
    /// `2+`: that one and those after it.
    From(usize),
    /// `last`
    Last,
    /// `*`: positional and named alike.
    Every,
    /// `**`: a map that is spread into named arguments.
    Spread,
    Named(Sym),
    /// `=`: what is stored in the matched member.
    Stored,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Key(Sym),
    /// `0`: an element of a list that the code wrote out.
    Position(Sym),
    /// `*`: any element.
    Element,
    /// `**`: the value, and everything within it.
    Within,
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_$-".contains(c))
        };
        let invalid = || {
            format!(
                "`{text}` is not an argument; write, say, `0`, `1+`, `this`, `*`, `name` or `0.field`"
            )
        };
        let path = |path: &str| {
            let mut parts = path.split('.');
            let head = parts.next().unwrap_or_default();
            let argument = match (head, head.trim_end_matches('+').parse()) {
                ("this", _) => Argument::Receiver,
                ("last", _) => Argument::Last,
                ("*", _) => Argument::Every,
                ("**", _) => Argument::Spread,
                ("=", _) => Argument::Stored,
                (_, Ok(position)) if head.ends_with('+') => Argument::From(position),
                (_, Ok(position)) => Argument::At(position),
                _ if is_name(head) => Argument::Named(Sym::of(head)),
                _ => return Err(invalid()),
            };
            let step = |step: &str| match step {
                "*" => Ok(Step::Element),
                "**" => Ok(Step::Within),
                "<keys>" => Ok(Step::Key(Sym::KEYS)),
                _ if step.parse::<usize>().is_ok() => Ok(Step::Position(Sym::of(step))),
                _ if is_name(step) => Ok(Step::Key(Sym::of(step))),
                _ => Err(invalid()),
            };
            Ok(Path {
                argument,
                steps: parts.map(step).collect::<Result<_, _>>()?,
            })
        };
        text.split('|')
            .map(path)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl Selector {
    pub(crate) fn of(argument: Argument) -> Self {
        Self(vec![Path {
            argument,
            steps: Vec::new(),
        }])
    }
}
