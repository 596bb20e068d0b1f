//! Whether a scan's result fails a build.

use goosy_protocol::{Confidence, FailOn, Finding, GateResult, Scan};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Gate {
    pub(crate) fail_on: FailOn,
    pub(crate) min_confidence: Confidence,
    pub(crate) allow_incomplete: bool,
}

impl Gate {
    pub(crate) fn judge(self, scan: &Scan, findings: &[Finding]) -> GateResult {
        let has_gaps = scan.coverage.as_ref().is_none_or(|it| !it.gaps.is_empty());
        let count = findings.iter().filter(|it| self.stops(it)).count();
        GateResult::new(
            self.fail_on,
            count as u32,
            has_gaps && !self.allow_incomplete,
        )
    }

    pub(crate) fn stops(self, finding: &Finding) -> bool {
        self.fail_on.includes(finding.severity)
            && finding.confidence >= self.min_confidence
            && !finding.status.is_dismissed()
    }
}
