//! What is said of a vulnerable dependency.

use std::sync::LazyLock;

use goosy_protocol::{Dependency, Kind, Rule, Severity};

pub(crate) static RULE: LazyLock<Rule> = LazyLock::new(|| {
    Rule {
    id: "vulnerable-dependency".to_owned(),
    kind: Kind::Dependency,
    category: "dependency".to_owned(),
    title: "Dependency with a known vulnerability".to_owned(),
    severity: Severity::High,
    cwe: vec![1395],
    owasp: "A06:2021 Vulnerable and Outdated Components".to_owned(),
    languages: Vec::new(),
    description: "A lockfile or manifest installs a version of a package that a published advisory names as affected.".to_owned(),
    impact: "The flaw is public, and so may be a way to exploit it.".to_owned(),
    remediation: "Upgrade to a fixed version; if there is none, replace the package.".to_owned(),
    references: vec!["https://owasp.org/Top10/A06_2021-Vulnerable_and_Outdated_Components/".to_owned()],
}
});

pub(crate) fn title(dependency: &Dependency, summary: &str) -> String {
    let Dependency {
        package,
        version,
        advisory_id,
        ..
    } = dependency;
    format!(
        "{package} {version}: {}",
        if summary.is_empty() {
            advisory_id
        } else {
            summary
        }
    )
}

/// The package that a [`title`] is about.
pub(super) fn package_in(title: &str) -> &str {
    title.split(' ').next().unwrap_or(title)
}

pub(crate) fn message(dependency: &Dependency) -> String {
    let Dependency {
        package,
        version,
        advisory_id,
        rating,
        ..
    } = dependency;
    let cve = dependency
        .aliases
        .iter()
        .find(|alias| alias.starts_with("CVE-"));
    let cve = cve.map(|cve| format!("{cve}, ")).unwrap_or_default();
    let fix = match &dependency.fixed_version {
        Some(fixed) => format!("is fixed in {fixed}"),
        None => "states no fixed version".to_owned(),
    };
    let traits = [
        dependency
            .direct
            .map(|it| if it { "direct" } else { "transitive" }),
        dependency
            .development_only
            .filter(|it| *it)
            .map(|_| "development only"),
        dependency
            .imported
            .map(|it| if it { "imported" } else { "not imported" }),
    ];
    let traits = Vec::from_iter(traits.into_iter().flatten()).join(", ");
    let traits = if traits.is_empty() {
        traits
    } else {
        format!(" ({traits})")
    };
    format!(
        "{advisory_id} ({cve}{}) affects {package} {version}{traits}, and {fix}.",
        rating.ground()
    )
}

/// How far the finding goes, and where to read on.
pub(crate) fn standing(dependency: &Dependency) -> String {
    let usage = match dependency.imported {
        Some(true) => "The scanned code imports the package.",
        Some(false) => {
            "The scanned code does not import the package, though another package or a tool may."
        }
        None => "Whether the code imports the package was not analysed.",
    };
    format!(
        "{usage} The match is by version alone, and does not show that the flawed code is ever run. `goosy-mcp explain {}` or the tool goosy_explain_advisory gives the advisory itself.",
        dependency.advisory_id
    )
}

pub(crate) fn reference(dependency: &Dependency) -> String {
    format!("https://osv.dev/vulnerability/{}", dependency.advisory_id)
}
