//! What one process leaves for the next saves it work, and never changes its answer.

use std::fs;
use std::path::PathBuf;

use crate::harness::{Sandbox, each, files_in};

const VIEW: &str = "from flask import request\nimport os, text\ndef view():\n    os.system(text.clean(request.args['a']))\n";
const SAFE: &str = "import shlex\ndef clean(x):\n    return shlex.quote(x)\n";
const UNSAFE: &str = "def clean(x):\n    return x.strip()\n";

/// A clean project that is large enough for a cache, and that cache.
fn scanned() -> (Sandbox, PathBuf) {
    let sandbox = Sandbox::new();
    for number in 0..100 {
        sandbox.write(format!("part{number}.py"), format!("size = {number}\n"));
    }
    sandbox.write("view.py", VIEW).write("text.py", SAFE);
    sandbox.run(&["scan"]).exits(0);
    let folder = sandbox.outside("data").join("platform/engine");
    let cache = fs::read_dir(folder).unwrap().next().unwrap().unwrap();
    (sandbox, cache.path())
}

#[track_caller]
fn assert_flawed(sandbox: &Sandbox) {
    let report = sandbox.run(&["scan", "--format", "json"]).exits(1).json();
    assert_eq!(each(&report["findings"], "/path"), ["view.py"]);
}

#[test]
fn an_edit_is_solved_from_the_cache_and_shows_in_another_file() {
    let (sandbox, cache) = scanned();
    let saved = fs::read(&cache).unwrap();
    assert_flawed(sandbox.write("text.py", UNSAFE));
    sandbox.write("text.py", SAFE).run(&["scan"]).exits(0);
    // Solving it all again would have left the record of the edited project, and then another.
    assert_flawed(sandbox.write("text.py", UNSAFE));
    assert!(fs::read(&cache).unwrap() == saved);
}

#[test]
fn a_damaged_cache_is_replaced() {
    let (sandbox, cache) = scanned();
    let saved = fs::read(&cache).unwrap();
    let mut flipped = saved.clone();
    flipped[saved.len() - 100] ^= 1;
    sandbox.write("text.py", UNSAFE);
    for damaged in [&flipped[..], &saved[..saved.len() / 2], b""] {
        fs::write(&cache, damaged).unwrap();
        assert_flawed(&sandbox);
        assert!(fs::read(&cache).unwrap() != damaged);
    }
}

#[test]
fn deleting_a_project_leaves_none_of_its_code() {
    let (sandbox, _) = scanned();
    let holders = || {
        let files = files_in(&sandbox.outside("data")).into_values();
        let holds = |bytes: &Vec<u8>| bytes.windows(SAFE.len()).any(|it| it == SAFE.as_bytes());
        files.filter(holds).count()
    };
    assert!(holders() > 1);
    sandbox.run(&["projects", "delete", "--yes"]).exits(0);
    assert_eq!(holders(), 0);
}
