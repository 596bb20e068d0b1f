//! Whatever is edited, an engine that remembers answers as one that does not.

use std::sync::LazyLock;

use goosy_engine::{Engine, Options, SourceFile};
use goosy_protocol::Mode;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{analyze, analyze_as, cases, file, places};

/// The cases that have several files, since only those are solved from a record.
static PROJECTS: LazyLock<Vec<Vec<SourceFile>>> = LazyLock::new(|| {
    let projects = cases::all().map(|case| case.files);
    projects.filter(|files| files.len() > 1).collect()
});

#[derive(Debug, Clone)]
enum Edit {
    DropLine(Index),
    CopyLine(Index, Index),
    SwapWord(Index, Index),
    /// Moves every position in the file.
    PrependLine,
    Rename,
    Delete,
    /// Carries on with what the engine saved.
    Restart,
}

fn edit() -> impl Strategy<Value = (Index, Edit)> {
    let index = any::<Index>;
    let edit = prop_oneof![
        6 => index().prop_map(Edit::DropLine),
        4 => (index(), index()).prop_map(|(from, to)| Edit::CopyLine(from, to)),
        6 => (index(), index()).prop_map(|(from, to)| Edit::SwapWord(from, to)),
        2 => Just(Edit::PrependLine),
        1 => Just(Edit::Rename),
        1 => Just(Edit::Delete),
        2 => Just(Edit::Restart),
    ];
    (index(), edit)
}

fn edited(text: &str, edit: &Edit) -> String {
    let mut parts: Vec<_> = match edit {
        Edit::SwapWord(..) => text.split_inclusive([' ', '.', '(', ')', ',']).collect(),
        _ => text.split_inclusive('\n').collect(),
    };
    let count = parts.len();
    match edit {
        _ if count == 0 => {}
        Edit::DropLine(at) => _ = parts.remove(at.index(count)),
        Edit::CopyLine(from, to) => parts.insert(to.index(count), parts[from.index(count)]),
        Edit::SwapWord(from, to) => {
            let (word, at) = (parts[from.index(count)], to.index(count));
            let alike = parts[at..]
                .iter()
                .position(|it| it.chars().last() == word.chars().last());
            parts[at + alike.unwrap_or(0)] = word;
        }
        Edit::PrependLine => parts.insert(1, "\n"),
        Edit::Rename | Edit::Delete | Edit::Restart => {}
    }
    parts.concat()
}

fn restarted(engine: &mut Engine) -> Engine {
    let saved = engine.save();
    Engine::load(&Vec::from_iter(saved.iter().map(Vec::as_slice))).expect("it loads what it saved")
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6),
        failure_persistence: None,
        ..ProptestConfig::with_cases(ProptestConfig::default().cases / 2)
    })]

    #[test]
    fn random_edits_renames_and_deletions_give_the_cold_result(
        project in any::<Index>(),
        is_deep in any::<bool>(),
        edits in prop::collection::vec(edit(), 1..6),
    ) {
        let mut files = project.get(&PROJECTS).clone();
        let mode = if is_deep { Mode::Deep } else { Mode::Fast };
        let (options, mut engine) = (Options { mode, repo_config: true, ..Options::default() }, Engine::default());
        engine.analyze(&files, &options, &|_| {});
        for (step, (which, edit)) in edits.iter().enumerate() {
            let at = which.index(files.len());
            let SourceFile { path, text } = files[at].clone();
            match edit {
                Edit::Rename => files[at] = file(&format!("moved{step}/{path}"), &text),
                Edit::Delete if files.len() > 1 => _ = files.remove(at),
                Edit::Restart => engine = restarted(&mut engine),
                _ => files[at] = file(path.as_str(), &edited(&text, edit)),
            }
            prop_assert_eq!(engine.analyze(&files, &options, &|_| {}), analyze_as(mode, &files));
        }
    }
}

#[test]
fn an_edit_makes_and_mends_a_flaw_in_files_that_it_did_not_touch() {
    let project = |cleaned: &str| {
        [
            file(
                "view.py",
                "from flask import request\nimport text, shell\ndef view():\n    shell.run(text.clean(request.args['a']))\n",
            ),
            file(
                "text.py",
                &format!("import shlex\ndef clean(x):\n    return {cleaned}\n"),
            ),
            file("shell.py", "import os\ndef run(x):\n    os.system(x)\n"),
        ]
    };
    let (mut engine, options) = (Engine::default(), Options::default());
    assert_eq!(
        engine
            .analyze(&project("shlex.quote(x)"), &options, &|_| {})
            .flaws,
        []
    );
    let mut engine = restarted(&mut engine);

    let broken = engine.analyze(&project("x.strip()"), &options, &|_| {});
    assert_eq!(places(&broken), ["shell.py:3 command-injection"]);
    assert_eq!(broken, analyze(&project("x.strip()")));
    assert_eq!(
        engine.analyze(&project("int(x)"), &options, &|_| {}).flaws,
        []
    );
}
