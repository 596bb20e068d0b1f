//! Scans described as data, and what their results must say.

mod routes;

use goosy_engine::{Analysis, FileKind, Flaw, Sink, Warning, classify};
use goosy_protocol::{
    Confidence, Exclusion, FileEntry, Gap, RelPath, SecretRecord, Severity, SkippedFile, StepKind,
    Target, TraceStep,
};

use super::*;
use crate::findings::decision::{Reach, Seen};

fn path(text: &str) -> RelPath {
    RelPath::new(text).unwrap()
}

#[derive(Clone)]
struct Scan {
    manifest: Manifest,
    analysis: Analysis,
}

/// A scan of files parted by spaces. A `!` after one gives it a flaw.
fn scan(files: &str) -> Scan {
    let manifest = r#"{ "version": 1, "project": "shop", "kinds": ["code", "secret"], "files": [],
        "repo_config": true, "stream": { "checkout": "", "branch": "", "default_branch": true } }"#;
    let mut manifest: Manifest = serde_json::from_str(manifest).unwrap();
    let mut analysis = Analysis::default();
    for word in files.split_whitespace() {
        let file = path(word.trim_end_matches('!'));
        analysis
            .flaws
            .extend(word.ends_with('!').then(|| flaw(&file)));
        analysis
            .analyzed
            .extend((classify(&file) == FileKind::Source).then(|| file.clone()));
        manifest.files.push(FileEntry {
            path: file,
            size: 1,
            blake3: String::new(),
        });
    }
    Scan { manifest, analysis }
}

fn flaw(file: &RelPath) -> Flaw {
    Flaw {
        rule_id: "sql-injection".into(),
        path: file.clone(),
        symbol: "find".into(),
        sink_text: "db.execute(query)".into(),
        ordinal: 0,
        line: 5,
        end_line: 5,
        column: 1,
        end_column: 9,
        severity: Severity::High,
        confidence: Confidence::Medium,
        message: String::new(),
        trace: Vec::new(),
        sources: vec!["request.args".into()],
        suppressed: false,
        by_model: false,
        unauthenticated: false,
        sink: None,
    }
}

impl Scan {
    fn flaw(mut self, change: impl FnOnce(&mut Flaw)) -> Self {
        change(&mut self.analysis.flaws[0]);
        self
    }

    fn manifest(mut self, change: impl FnOnce(&mut Manifest)) -> Self {
        change(&mut self.manifest);
        self
    }

    fn only(self, target: &str) -> Self {
        self.manifest(|manifest| manifest.target = Target::Path(path(target)))
    }

    fn from(self, source: &str) -> Self {
        self.flaw(|flaw| {
            flaw.trace.push(TraceStep {
                kind: StepKind::Source,
                path: path(source),
                line: 1,
                end_line: 1,
                column: 1,
                end_column: 2,
                note: String::new(),
            });
        })
    }

    fn gap(mut self, file: &str) -> Self {
        self.analysis
            .analyzed
            .retain(|analyzed| *analyzed != path(file));
        self.analysis.gaps.push(Gap {
            path: file.into(),
            reason: "unparsable".into(),
        });
        self
    }

    fn skip(self, file: &str, reason: Exclusion) -> Self {
        let (path, size) = (path(file), 9);
        self.manifest(|manifest| manifest.skipped.push(SkippedFile::new(path, reason, size)))
    }

    fn secret(mut self, file: &str, digest: &str) -> Self {
        let line = self.manifest.secrets.len() as u32 + 1;
        self.manifest.secrets.push(SecretRecord {
            commit: None,
            rule_id: "of-a-newer-client".into(),
            path: path(file),
            line,
            end_line: line,
            column: 1,
            end_column: 9,
            name: Some("KEY".into()),
            digest: Some(digest.into()),
            suppressed: false,
        });
        self
    }

    fn after(&self, baseline: Vec<Entry>) -> Conclusion {
        RawResults::new(&self.manifest, self.analysis.clone(), None).conclude(baseline)
    }

    fn report(&self) -> Report {
        self.after(Vec::new()).report
    }
}

/// Runs `scans` in order. The last must have these counts of new, unchanged and fixed.
#[track_caller]
fn check(scans: &[Scan], expected: [u32; 3]) {
    let (last, earlier) = scans.split_last().unwrap();
    let baseline = earlier
        .iter()
        .fold(Vec::new(), |baseline, scan| scan.after(baseline).baseline);
    let summary = last.after(baseline).report.summary;
    assert_eq!([summary.new, summary.unchanged, summary.fixed], expected);
}

#[test]
fn an_id_depends_on_what_a_finding_is_and_not_on_its_line() {
    let id = |scan: Scan| scan.after(Vec::new()).findings.remove(0).id;
    let base = || scan("a.py!");
    // Ids are kept in reports and decisions, so they must not drift between versions.
    assert_eq!(id(base()).as_str(), "24f20f8261639bea");
    assert_eq!(
        id(base().flaw(|f| (f.line, f.severity) = (90, Severity::Low))),
        id(base())
    );
    let ids = HashSet::from([
        id(base()),
        id(scan("b.py!")),
        id(base().manifest(|m| m.project = "other".into())),
        id(base().flaw(|f| f.rule_id = "xss".into())),
        id(base().flaw(|f| f.symbol = "other".into())),
        id(base().flaw(|f| f.sink_text = "other".into())),
        id(base().flaw(|f| f.ordinal = 1)),
        id(base().flaw(|f| (f.symbol, f.sink_text) = ("findd".into(), "b.execute(query)".into()))),
    ]);
    assert_eq!(ids.len(), 8);
}

#[test]
fn a_finding_that_got_worse_is_new_and_one_that_got_better_is_not() {
    let gains: [fn(&mut Flaw); 3] = [
        |flaw| flaw.severity = Severity::Critical,
        |flaw| flaw.confidence = Confidence::High,
        |flaw| flaw.sources.push("cookies".into()),
    ];
    for gain in gains {
        check(&[scan("a.py!"), scan("a.py!").flaw(gain)], [1, 0, 0]);
        check(&[scan("a.py!").flaw(gain), scan("a.py!")], [0, 1, 0]);
        check(&[scan("a.py!"), scan("b.py!").flaw(gain)], [1, 0, 0]);
    }
}

#[test]
fn a_changed_secret_is_new_only_where_the_keys_agree() {
    let with = |digest| scan("a.py").secret("a.py", digest);
    check(&[with("k:1"), with("k:1")], [0, 1, 0]);
    check(&[with("k:1"), with("k:2")], [1, 0, 0]);
    check(&[with("k:1"), with("other:2")], [0, 1, 0]);
    check(&[with("k:1"), with("k:1").secret("a.py", "k:1")], [1, 1, 0]);
}

#[test]
fn what_is_mended_or_deleted_is_fixed_once() {
    check(&[scan("a.py!"), scan("a.py")], [0, 0, 1]);
    check(&[scan("a.py!"), scan("")], [0, 0, 1]);
    check(
        &[scan("a.py!"), scan("").skip("a.py", Exclusion::Deleted)],
        [0, 0, 1],
    );
    check(&[scan("a.py!"), scan("a.py"), scan("a.py")], [0, 0, 0]);
    let withheld = || scan("").skip(".env", Exclusion::CredentialFile);
    check(&[withheld().secret(".env", "k:1"), withheld()], [0, 0, 1]);
}

#[test]
fn what_was_not_looked_at_is_not_fixed_and_is_not_new_afterwards() {
    let full = || scan("src/a.py! lib/b.py").from("lib/b.py");
    for blind in [
        scan("src/a.py lib/b.py").gap("src/a.py"),
        scan("src/a.py lib/b.py").gap("lib/b.py"),
        scan("lib/b.py").skip("src/a.py", Exclusion::TooLarge),
        scan("lib/b.py").skip("src", Exclusion::Configured),
        scan("src/a.py lib/b.py").only("lib"),
        scan("src/a.py").only("src"),
        scan("src/a.py lib/b.py").manifest(|m| m.kinds = vec![Kind::Secret]),
        full().flaw(|flaw| flaw.suppressed = true),
        full().manifest(|m| m.disabled_rules = vec!["sql-injection".into()]),
    ] {
        check(&[full(), blind.clone()], [0, 0, 0]);
        check(&[full(), blind, full()], [0, 1, 0]);
    }
}

#[test]
fn a_narrowed_scan_does_not_use_up_the_news_outside_its_target() {
    let both = || scan("src/a.py! src-old/b.py!");
    check(&[both().only("src")], [1, 0, 0]);
    check(&[both().only("src"), both()], [1, 1, 0]);
}

#[test]
fn a_rename_is_paired_unless_it_is_ambiguous_or_a_copy() {
    check(&[scan("a.py!"), scan("b.py!")], [0, 1, 0]);
    check(
        &[scan("old/a.py! old/b.py!"), scan("new/a.py! new/b.py!")],
        [0, 2, 0],
    );
    check(&[scan("a.py!"), scan("b.py! c.py!")], [2, 0, 1]);
    check(&[scan("a.py! b.py!"), scan("c.py!")], [1, 0, 2]);
    check(&[scan("a.py!"), scan("a.py! b.py!")], [1, 1, 0]);
    check(&[scan("a.py!"), scan("a.py b.py!")], [1, 0, 1]);
    check(
        &[
            scan("a.py!"),
            scan("b.py!").flaw(|f| f.symbol = "other".into()),
        ],
        [1, 0, 1],
    );
}

#[test]
fn only_a_scan_without_findings_or_gaps_is_clean() {
    use Outcome::{Clean, Findings, Incomplete};
    let secrets_only = |manifest: &mut Manifest| manifest.kinds = vec![Kind::Secret];
    for (index, (scan, expected)) in [
        (scan("a.py"), Clean),
        (scan("a.py! b.py").gap("b.py"), Findings),
        (scan("a.py b.py").gap("b.py"), Incomplete),
        (scan("a.py b.py").gap("b.py").only("a.py"), Clean),
        (scan("a.py").skip("b.py", Exclusion::TooLarge), Incomplete),
        (scan("a.py").skip("b.py", Exclusion::Binary), Incomplete),
        (
            scan("a.py").skip("folder", Exclusion::Unreadable),
            Incomplete,
        ),
        (scan("a.py").skip("data.csv", Exclusion::TooLarge), Clean),
        (scan("a.py").skip("b.py", Exclusion::Configured), Clean),
        (scan("a.py b.c"), Clean),
        (scan("a.py b.c c.c"), Incomplete),
        (scan("a.py b.py c/c.c").only("c"), Incomplete),
        (
            scan("b.c")
                .skip("b.py", Exclusion::TooLarge)
                .manifest(secrets_only),
            Clean,
        ),
        (
            scan("a.py")
                .skip("yarn.lock", Exclusion::TooLarge)
                .manifest(|m| m.kinds.push(Kind::Dependency)),
            Incomplete,
        ),
        (
            scan("a.py")
                .secret("a.py", "k:1")
                .manifest(|m| m.kinds = vec![Kind::Code]),
            Clean,
        ),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(scan.report().outcome, expected, "case {index}");
    }
}

#[test]
fn what_the_workspace_hides_is_counted_unless_its_configuration_is_ignored() {
    let hiding = scan("a.py!")
        .flaw(|flaw| flaw.suppressed = true)
        .secret("a.py", "k:1");
    let hiding = hiding.manifest(|manifest| manifest.secrets[0].suppressed = true);
    let summary = hiding.report().summary;
    assert_eq!((summary.total, summary.suppressed), (0, 2));
    let summary = hiding
        .manifest(|manifest| manifest.repo_config = false)
        .report()
        .summary;
    assert_eq!(summary.total, 1);
}

#[test]
fn entry_points_are_counted_within_the_target_where_code_is_scanned() {
    let mut scan = scan("routes.py other.py");
    scan.analysis.entry_points = ["routes.py", "routes.py", "other.py"].map(path).into();
    let count = |scan: Scan| scan.report().coverage.entry_points;
    assert_eq!(count(scan.clone()), Some(3));
    assert_eq!(count(scan.clone().only("routes.py")), Some(2));
    let secrets = scan.manifest(|manifest| manifest.kinds.retain(|it| *it == Kind::Secret));
    assert_eq!(count(secrets), None);
}

#[test]
fn a_narrowed_scan_says_what_lies_beyond_it() {
    let scan = scan("db.py! routes.py other.py x.c")
        .from("routes.py")
        .gap("other.py");
    let report = scan.only("routes.py").report();
    assert_eq!(
        (
            report.coverage.files_analyzed,
            report.coverage.unsupported.len()
        ),
        (1, 0)
    );
    assert!(report.warnings[0].contains("reaches 1 finding elsewhere"));
    assert!(report.warnings[1].starts_with("1 file outside the scanned path"));
}

#[test]
fn warnings_are_bounded_and_the_rest_is_counted() {
    let mut scan = scan("a.py").manifest(|manifest| manifest.warnings = vec!["é".repeat(5000)]);
    scan.analysis.warnings.extend((1..100).map(|line| Warning {
        path: path("a.py"),
        line,
        message: "a syntax error".into(),
    }));
    let warnings = scan.report().warnings;
    assert_eq!((warnings.len(), warnings[0].chars().count()), (50, 1001));
    assert_eq!(warnings[1], "a.py:1: a syntax error");
    assert_eq!(warnings[49], "51 more warnings are not shown");
}

/// The flaw of `a.py!`, located at a caller in `b.py` for each source's code and line.
fn at_callers(sources: &[(&str, u32)]) -> Scan {
    let mut scan = scan("a.py! b.py").from("b.py");
    let former = scan.analysis.flaws.remove(0);
    for (index, (source, line)) in sources.iter().enumerate() {
        let mut flaw = Flaw {
            path: path("b.py"),
            symbol: format!("caller{index}"),
            sink_text: "find(text)".into(),
            line: 10 + index as u32,
            sources: vec![(*source).into()],
            sink: Some(Sink {
                path: former.path.clone(),
                symbol: former.symbol.clone(),
                sink_text: former.sink_text.clone(),
                ordinal: former.ordinal,
            }),
            ..former.clone()
        };
        flaw.trace[0].line = *line;
        scan.analysis.flaws.push(flaw);
    }
    scan
}

#[test]
fn a_finding_that_moves_from_a_sink_to_its_callers_is_not_fixed_and_its_decision_covers_no_more() {
    let former = || scan("a.py! b.py").flaw(|it| it.sources = vec!["args".into(), "form".into()]);
    let decided = former().after(Vec::new()).findings.remove(0);
    let seen = [Seen::of(&decided.fingerprint)];
    for (sources, covered) in [
        (&[("args", 1), ("form", 2)][..], &[true, true][..]),
        (&[("args", 1), ("cookies", 2)], &[true, false]),
        // One source that two calls pass on, and then two sources that read the same.
        (&[("args", 1), ("args", 1)], &[true, true]),
        (
            &[("args", 1), ("args", 2), ("form", 3)],
            &[false, false, true],
        ),
    ] {
        let moved = at_callers(sources);
        let new = covered.iter().filter(|it| !**it).count() as u32;
        let unchanged = covered.len() as u32 - new;
        check(&[former(), moved.clone()], [new, unchanged, 0]);
        check(
            &[former(), moved.clone(), moved.clone()],
            [0, new + unchanged, 0],
        );

        let mut conclusion = moved.after(former().after(Vec::new()).baseline);
        assert_eq!(conclusion.renamed, []);
        conclusion.findings.sort_by_key(|it| it.line);
        for (finding, covered) in conclusion.findings.iter().zip(covered) {
            assert_eq!(finding.fingerprint.sink.as_ref().unwrap().id, decided.id);
            let covering = Seen::covering(&seen, finding, Reach::Sink);
            assert_eq!(!covering.is_empty(), *covered, "{sources:?}");
        }
    }
    let one = || at_callers(&[("args", 1)]);
    check(&[former(), one(), scan("a.py b.py")], [0, 0, 1]);
}
