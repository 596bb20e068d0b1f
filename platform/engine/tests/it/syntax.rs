//! Valid code of each language's current release parses, and broken code does not.
//!
//! The files in `tests/syntax` have the form of a case. What the constructs mean is in the cases.

use std::path::Path;

use crate::cases::files_in;
use crate::{analyze, file, places};

fn samples(name: &str) -> Vec<goosy_engine::SourceFile> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/syntax");
    files_in(&folder.join(name).with_extension("txt"))
}

#[test]
fn valid_code_has_no_warning_or_gap() {
    for language in ["go", "java", "php", "python", "ruby", "typescript"] {
        let analysis = analyze(&samples(language));
        let warned = analysis
            .warnings
            .iter()
            .map(|it| format!("{}:{}", it.path, it.line));
        let gaps = analysis
            .gaps
            .iter()
            .map(|it| format!("{}: {}", it.path, it.reason));
        assert_eq!(Vec::from_iter(warned.chain(gaps)), [""; 0]);
    }
}

#[test]
fn broken_code_is_not_respelled_into_silence() {
    for sample in samples("broken") {
        let analysis = analyze(std::slice::from_ref(&sample));
        let told = analysis.warnings.len() + analysis.gaps.len();
        assert_eq!(told, 1, "{}", sample.path);
    }
}

#[test]
fn an_error_after_a_respelling_has_its_own_line() {
    let code = "class A\n  def a = puts 1\n  def b = puts 2\nend\nf(1))\n";
    assert_eq!(analyze(&[file("a.rb", code)]).warnings[0].line, 5);
}

/// Each would take minutes if every construct were followed to the end of the file.
#[test]
fn respelling_reads_a_file_only_a_few_times() {
    for (path, piece) in [
        ("a.rb", "def a = b c, "),
        ("a.go", "new("),
        ("a.php", "<?= ($a, "),
        ("a.py", "def f[\n"),
        ("a.ts", "a > b >`c`;"),
    ] {
        analyze(&[file(path, &piece.repeat(5000))]);
    }
}

#[test]
fn minified_code_in_a_page_hides_no_other() {
    let (dense, own) = ("var a=f(b);".repeat(500), "document.write(location.hash);");
    for between in ["</script><script>", ""] {
        let page = format!("<script>{dense}{between}\n{own}</script>");
        assert_eq!(places(&analyze(&[file("a.html", &page)])), ["a.html:2 xss"]);
    }
}

#[test]
fn a_name_in_many_files_means_them_all() {
    let script = |n| file(&format!("v{n}/run.php"), "<?php system($line);");
    let mut files = Vec::from_iter((0..9).map(script));
    files.push(file(
        "a.php",
        "<?php $line = $_GET['a']; include 'run.php';",
    ));
    assert_eq!(analyze(&files).flaws.len(), 9);
}
