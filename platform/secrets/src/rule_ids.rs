//! The rules that detectors name in code.

/// Stands for no rule: the value is masked, and is no finding.
pub(crate) const UNREPORTED: &str = "";

pub(crate) const SAMPLE: &str = "sample-credential";
