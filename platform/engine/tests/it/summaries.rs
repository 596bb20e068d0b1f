//! What a function's summary says, one mechanism to a test.

use goosy_engine::{Engine, Options};
use goosy_protocol::Mode;

use crate::file;

/// The lines of the summary of `f`, with single spaces.
fn summary(code: &str) -> Vec<String> {
    let files = [file(
        "a.py",
        &format!("import html, os, shlex, subprocess\nfrom flask import request\n{code}\n"),
    )];
    let options = Options {
        mode: Mode::Fast,
        repo_config: true,
        ..Options::default()
    };
    let text = Engine::default().summaries(&files, &options, "f");
    text.lines()
        .skip(1)
        .map(|line| Vec::from_iter(line.split_whitespace()).join(" "))
        .collect()
}

#[track_caller]
fn says(code: &str, line: &str) {
    let lines = summary(code);
    assert!(
        lines.iter().any(|it| it == line),
        "{line:?} is not among {lines:#?}"
    );
}

#[test]
fn only_the_returned_parameter_passes() {
    assert_eq!(summary("def f(a, b): return b"), ["passes b -> result"]);
}

#[test]
fn a_field_passes_apart_from_its_siblings() {
    assert_eq!(
        summary("def f(a): return {'x': a.name, 'y': 1}"),
        ["passes a.name -> result.x"]
    );
}

#[test]
fn a_store_in_a_parameter_is_listed() {
    assert_eq!(
        summary("def f(box, a): box.item = a"),
        ["passes a -> box.item"]
    );
}

#[test]
fn a_source_is_listed_where_it_leaves() {
    says(
        "def f(): return request.args['q']",
        "sources the query string -> result",
    );
}

#[test]
fn a_sink_is_listed_through_any_number_of_calls() {
    says(
        "def h(c): os.system(c)\ndef g(b): h(b)\ndef f(a): g(a.line)",
        "sinks a.line -> command",
    );
}

#[test]
fn a_sanitizer_takes_its_parameter_from_the_sink() {
    let lines = summary("def f(a, b): os.system('ls ' + shlex.quote(a) + b)");
    let sinks = Vec::from_iter(lines.iter().filter(|it| it.starts_with("sinks")));
    assert_eq!(sinks, ["sinks b.** (built) -> command"]);
}

#[test]
fn a_validator_guards_its_parameter() {
    let lines = summary("def f(a):\n    if a not in ('x', 'y'): raise ValueError()");
    assert!(
        lines
            .iter()
            .any(|it| it.starts_with("guards returning clears") && it.ends_with("of a")),
        "{lines:#?}"
    );
}

#[test]
fn a_call_of_a_parameter_is_left_to_the_caller() {
    says("def f(run, a): run(a)", "passes a -> argument 0 of run");
}

#[test]
fn a_parameter_that_chooses_a_branch_varies() {
    says(
        "def f(a, shell):\n    if shell: os.system(a)",
        "varies shell",
    );
}

#[test]
fn a_function_that_only_throws_never_returns() {
    says("def f(): raise ValueError()", "never returns");
}

#[test]
fn recursion_settles() {
    says(
        "def f(a, b, n): return a if n else f(b, a, n)",
        "passes b -> result",
    );
}
