//! What must not change a result: threads, line endings and the order of files.

use crate::{analyze, cases, file, places};

#[test]
fn the_thread_count_and_the_order_of_files_change_nothing() {
    let pool = |threads| {
        rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(64 << 20)
            .build()
            .unwrap()
    };
    let (one, many) = (pool(1), pool(5));
    for mut case in cases::all() {
        let expected = one.install(|| analyze(&case.files));
        case.files.reverse();
        assert_eq!(many.install(|| analyze(&case.files)), expected);
    }
}

#[test]
fn windows_line_endings_change_neither_places_nor_identities() {
    for case in cases::all() {
        let saved: Vec<_> = case
            .files
            .iter()
            .map(|f| file(f.path.as_str(), &f.text.replace('\n', "\r\n")))
            .collect();
        let (plain, saved) = (analyze(&case.files), analyze(&saved));
        assert_eq!(places(&saved), places(&plain));
        assert!(
            saved
                .flaws
                .iter()
                .map(|flaw| &flaw.sink_text)
                .eq(plain.flaws.iter().map(|flaw| &flaw.sink_text))
        );
    }
}

#[test]
fn wrapping_a_chain_of_calls_keeps_its_identity() {
    let identity = |gap: &str| {
        let code = format!(
            "require('express')().get('/', (req) => require('child_process'){gap}.exec(req.query.a))"
        );
        analyze(&[file("a.js", &code)]).flaws.remove(0).sink_text
    };
    assert_eq!(identity("\n  "), identity(""));
}

#[test]
fn a_lone_carriage_return_ends_a_comment() {
    let code = "from flask import request\n# harmless\reval(request.args['a'])\n";
    assert_eq!(
        places(&analyze(&[file("a.py", code)])),
        ["a.py:2 code-injection"]
    );
}
