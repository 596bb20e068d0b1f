//! Neither a limit nor the code around a flow decides whether the flow is found.

use std::collections::BTreeSet;
use std::fmt::Write;

use goosy_engine::{Engine, Limits, Options, SourceFile};
use goosy_protocol::Mode;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{analyze, cases, file};

/// Something that a value goes through on its way, and comes out of unchanged.
#[derive(Debug, Clone, Copy)]
enum Padding {
    /// So many functions, each of which calls the next.
    Wrappers(usize),
    /// A map with so many other keys.
    Keys(usize),
    /// An object, while so many others of its class hold the request.
    Instances(usize),
    /// A method that so many classes of one base have.
    Siblings(usize),
    /// A list, at this position.
    Position(usize),
    /// So many statements about something else.
    Statements(usize),
    Callback,
}

fn padding() -> impl Strategy<Value = (Padding, bool)> {
    let kind = prop_oneof![
        (1..40_usize).prop_map(Padding::Wrappers),
        (0..40_usize).prop_map(Padding::Keys),
        (0..10_usize).prop_map(Padding::Instances),
        (1..30_usize).prop_map(Padding::Siblings),
        (0..30_usize).prop_map(Padding::Position),
        (0..300_usize).prop_map(Padding::Statements),
        Just(Padding::Callback),
    ];
    (kind, any::<bool>())
}

fn repeated(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

impl Padding {
    /// Its definitions, and the statements that take `v` through it. Their names end in `n`.
    fn code(self, n: usize) -> (String, String) {
        match self {
            Self::Wrappers(count) => (
                repeated(count, |i| {
                    format!("def w{i}_{n}(x):\n    return w{}_{n}(x)\n", i + 1)
                }) + &format!("def w{count}_{n}(x):\n    return x\n"),
                format!("    v = w0_{n}(v)\n"),
            ),
            Self::Keys(count) => (
                format!(
                    "def pack{n}(x):\n    return {{{}'it': x}}\n",
                    repeated(count, |i| format!("'k{i}': {i}, "))
                ),
                format!("    v = pack{n}(v)['it']\n"),
            ),
            Self::Instances(count) => (
                format!("class Box{n}:\n    def __init__(self, x):\n        self.x = x\n"),
                format!(
                    "    box = Box{n}(v)\n{}    v = box.x\n",
                    repeated(count, |i| format!("    other{i} = Box{n}(raw)\n"))
                ),
            ),
            Self::Siblings(count) => (
                format!("class Base{n}:\n    def go(self, x):\n        return self.step(x)\n")
                    + &repeated(count, |i| {
                        format!(
                            "class C{i}_{n}(Base{n}):\n    def step(self, x):\n        return x\n"
                        )
                    }),
                format!("    v = C0_{n}().go(v)\n"),
            ),
            Self::Position(at) => (
                String::new(),
                format!("    v = [{}v][{at}]\n", "0, ".repeat(at)),
            ),
            Self::Statements(count) => (
                String::new(),
                repeated(count, |i| format!("    s{i} = unrelated({i}, 'x')\n")),
            ),
            Self::Callback => (
                format!("def apply{n}(f, x):\n    return f(x)\n"),
                format!("    v = apply{n}(lambda x: x, v)\n"),
            ),
        }
    }
}

/// A handler in which `start` goes through these paddings to a shell. Those marked are in a file of
/// their own.
fn program(start: &str, paddings: &[(Padding, bool)]) -> Vec<SourceFile> {
    let (mut head, mut body, mut files) = (
        String::from("import os, shlex\nfrom flask import request\n"),
        String::new(),
        Vec::new(),
    );
    for (n, &(padding, is_moved)) in paddings.iter().enumerate() {
        let (definitions, statements) = padding.code(n);
        if is_moved {
            files.push(file(&format!("part{n}.py"), &definitions));
            writeln!(head, "from part{n} import *").expect("a string takes any text");
        } else {
            head += &definitions;
        }
        body += &statements;
    }
    files.push(file("app.py", &format!("{head}def view():\n    raw = request.args['q']\n    v = {start}\n{body}    os.system(v)\n")));
    files
}

/// Each sink that is reported, at any confidence and whoever builds its text.
fn sinks(limits: Limits, files: &[SourceFile]) -> BTreeSet<String> {
    let options = Options {
        mode: Mode::Deep,
        repo_config: true,
        ..Options::default()
    };
    let flaws = Engine::with_limits(limits)
        .analyze(files, &options, &|_| {})
        .flaws;
    let flows = flaws.iter().filter(|flaw| !flaw.trace.is_empty());
    flows
        .filter_map(|flaw| {
            // Once a list's positions are lost, an argument may be the program, which is worse.
            let rule = flaw.rule_id.replace("argument-", "command-");
            let sink = flaw.trace.last()?;
            Some(format!("{}:{} {rule}", sink.path, sink.line))
        })
        .collect()
}

#[test]
fn the_least_limits_lose_no_sink_of_any_case() {
    let mut lost = Vec::new();
    for case in cases::all() {
        let least = sinks(Limits::LEAST, &case.files);
        lost.extend(
            sinks(Limits::default(), &case.files)
                .difference(&least)
                .map(|it| format!("{}: {it}", case.name)),
        );
    }
    assert!(lost.is_empty(), "\n{}", lost.join("\n"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_least_limits_lose_no_sink(paddings in prop::collection::vec(padding(), 0..5)) {
        let files = program("raw", &paddings);
        let expected = sinks(Limits::default(), &files);
        prop_assert_eq!(expected.len(), 1);
        prop_assert!(expected.is_subset(&sinks(Limits::LEAST, &files)));
    }

    #[test]
    fn padding_changes_neither_a_flaw_nor_its_safe_twin(paddings in prop::collection::vec(padding(), 0..5)) {
        let [flawed, safe] = ["raw", "shlex.quote(raw)"].map(|start| analyze(&program(start, &paddings)));
        let found = Vec::from_iter(flawed.flaws.iter().map(|flaw| (flaw.rule_id.as_str(), flaw.confidence)));
        prop_assert_eq!(found, [("command-injection", goosy_protocol::Confidence::High)]);
        prop_assert_eq!(safe.flaws, []);
        prop_assert_eq!((flawed.gaps, safe.gaps), (vec![], vec![]));
    }
}
