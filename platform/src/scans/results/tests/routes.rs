//! Diffs described as two route tables, and what their results must say.

use goosy_protocol::{Authentication, Baseline, CheckKind, RouteCheck, RouteKind};

use super::*;
use crate::findings::rules::is_dropped_check;

const SIGN_IN: &[CheckKind] = &[CheckKind::Authentication];

/// A program with one route in `views.py`, whose `checks` are in `guard.py`.
fn program(checks: &[CheckKind]) -> Scan {
    let mut scan = scan("guard.py other.py views.py");
    let check = |kind: &CheckKind| RouteCheck {
        kind: *kind,
        path: path("guard.py"),
        line: 2,
        code: "abort(401)".into(),
    };
    scan.analysis.routes.push(Route {
        kind: RouteKind::Http,
        methods: vec!["POST".into()],
        route: "/orders".into(),
        path: path("views.py"),
        line: 4,
        symbol: "order".into(),
        authentication: match checks {
            [] => Authentication::None,
            _ => Authentication::Required,
        },
        checks: checks.iter().map(check).collect(),
        reaches: Vec::new(),
        unread: Vec::new(),
        declared_public: false,
    });
    scan
}

impl Scan {
    fn public(mut self) -> Self {
        self.analysis.routes[0].declared_public = true;
        self
    }

    /// As a diff that edits only `guard.py`.
    fn since(mut self, base: Self) -> Conclusion {
        self.manifest.files[0].blake3 = "edited".into();
        self.manifest.baseline = Some(Baseline {
            name: "base".into(),
            earlier: Earlier::Files {
                files: base.manifest.files.clone(),
                secrets: Vec::new(),
            },
            started: Default::default(),
            unread: base
                .manifest
                .skipped
                .iter()
                .map(|it| it.path.clone())
                .collect(),
            newly_excluded: Vec::new(),
            newly_disabled: Vec::new(),
            unattended: false,
        });
        let earlier = RawResults::new(&base.manifest, base.analysis, None);
        let mut now = RawResults::new(&self.manifest, self.analysis, None);
        now.note_checks_dropped_since(&earlier);
        now.forgive_gaps_of(&earlier);
        now.note_routes_unknown_to(&earlier);
        now.conclude(earlier.entries())
    }
}

#[test]
fn a_dropped_check_is_new_and_keeps_its_id_when_lines_move() {
    let finding = program(&[]).since(program(SIGN_IN)).findings.remove(0);
    assert_eq!(
        (&*finding.rule_id, finding.change),
        ("authentication-removed", Change::New)
    );
    assert!(finding.unauthenticated && is_dropped_check(&finding));
    let mut moved = program(&[]);
    moved.analysis.routes[0].line = 40;
    assert_eq!(moved.since(program(SIGN_IN)).findings[0].id, finding.id);
    assert_eq!(
        program(SIGN_IN).since(program(SIGN_IN)).report.outcome,
        Outcome::Clean
    );
}

#[test]
fn a_dismissal_of_one_lost_right_does_not_cover_another() {
    use CheckKind::{Authentication, Ownership, Role};
    let with = |kept| {
        let base = program(&[Authentication, Role, Ownership]);
        program(kept).since(base).findings.remove(0)
    };
    let (one, both) = (with(&[Authentication, Role]), with(SIGN_IN));
    assert_eq!(one.id, both.id);
    let seen = [Seen::of(&one.fingerprint)];
    assert_eq!(Seen::covering(&seen, &one, Reach::Own).len(), 1);
    assert_eq!(Seen::covering(&seen, &both, Reach::Own).len(), 0);
}

#[test]
fn only_the_base_can_declare_a_route_public() {
    let excused = program(&[]).public().since(program(SIGN_IN));
    assert!(excused.findings[0].newly_suppressed);
    let meant = program(&[]).public().since(program(SIGN_IN).public());
    assert_eq!(
        (meant.findings.len(), meant.report.summary.suppressed),
        (0, 1)
    );
    let disabled =
        program(&[]).manifest(|it| it.disabled_rules.push("authentication-removed".into()));
    assert_eq!(
        disabled.since(program(SIGN_IN)).report.summary.suppressed,
        1
    );
}

#[test]
fn a_scan_of_a_path_has_a_dropped_check_if_it_has_the_handler_or_had_the_check() {
    let of = |target| program(&[]).only(target).since(program(SIGN_IN));
    assert_eq!(of("views.py").findings.len(), 1);
    assert_eq!(of("guard.py").findings.len(), 1);
    let elsewhere = of("other.py");
    assert!(elsewhere.findings.is_empty());
    assert!(elsewhere.report.warnings[0].contains("takes a check from 1 route outside"));
}

#[test]
fn a_base_that_cannot_be_analysed_is_not_silently_clean() {
    let blind = || scan("guard.py other.py views.py");
    for base in [
        blind().gap("guard.py"),
        blind().skip("guard.py", Exclusion::TooLarge),
    ] {
        let report = program(&[]).since(base.clone()).report;
        assert_eq!(
            (report.outcome, &*report.coverage.gaps[0].path),
            (Outcome::Incomplete, "guard.py")
        );
        let report = program(SIGN_IN).since(base).report;
        assert_eq!(report.outcome, Outcome::Clean);
        assert!(report.warnings[0].contains("could not be analysed in the base"));
    }
}

#[test]
fn a_route_table_has_the_gaps_that_its_scan_leaves_out() {
    let broken = || program(SIGN_IN).gap("other.py");
    for conclusion in [
        broken().since(broken()),
        broken().only("views.py").after(Vec::new()),
    ] {
        assert!(conclusion.report.coverage.gaps.is_empty());
        let table = conclusion.routes.unwrap();
        assert_eq!((table.routes.len(), &*table.gaps[0].path), (1, "other.py"));
    }
}

#[test]
fn what_needs_no_sign_in_comes_first_among_its_severity() {
    let mut scan = scan("a.py! b.py! c.py!");
    scan.analysis.flaws[1].unauthenticated = true;
    scan.analysis.flaws[2].severity = Severity::Critical;
    let findings = scan.after(Vec::new()).findings;
    let paths = Vec::from_iter(findings.iter().map(|it| it.path.as_str()));
    assert_eq!(paths, ["c.py", "b.py", "a.py"]);
}
