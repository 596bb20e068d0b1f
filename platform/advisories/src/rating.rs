//! How severe an advisory is: by CVSS, else by its database's word, else unknown.

use goosy_protocol::{Rating, RatingBasis, Severity};

use crate::record::{Affected, Extras, Record, tells_of_malware};

const BASE_METRICS: [&str; 8] = ["AV", "AC", "PR", "UI", "S", "C", "I", "A"];

/// The highest rating that `records` give, for the packages that `affected` picks of each.
pub(crate) fn rate<'a, I: Iterator<Item = &'a Affected>>(
    records: &[&'a Record],
    affected: impl Fn(&'a Record) -> I,
) -> (Severity, Rating) {
    let unscored = |basis| Rating {
        severity_basis: basis,
        cvss_score: None,
        cvss_vector: None,
    };
    let scores = records.iter().flat_map(|record| {
        let own = affected(record).flat_map(|it| &it.severity);
        record.severity.iter().chain(own)
    });
    let scores = scores.filter_map(|it| Some((tenths(&it.score)?, &it.score)));
    if let Some((tenths, vector)) = scores.max() {
        let severity = match tenths {
            0 => Severity::Info,
            1..40 => Severity::Low,
            40..70 => Severity::Medium,
            70..90 => Severity::High,
            90.. => Severity::Critical,
        };
        let rating = Rating {
            severity_basis: RatingBasis::Cvss,
            cvss_score: Some(format!("{}.{}", tenths / 10, tenths % 10)),
            cvss_vector: Some(vector.clone()),
        };
        return (severity, rating);
    }
    let words = records.iter().flat_map(|record| {
        let own = affected(record).flat_map(|it| [&it.database_specific, &it.ecosystem_specific]);
        let words = own.chain([&record.database_specific]).filter_map(worded);
        // OpenSSF's database of malicious packages rates none of them.
        words.chain(tells_of_malware(&record.id).then_some(Severity::Critical))
    });
    match words.max() {
        Some(severity) => (severity, unscored(RatingBasis::Database)),
        None => (Severity::Medium, unscored(RatingBasis::Unknown)),
    }
}

/// A vector's score, in tenths. For CVSS 3 it is the base score.
fn tenths(vector: &str) -> Option<u8> {
    let score = if vector.starts_with("CVSS:4") {
        vector.parse::<cvss::v4::Vector>().ok()?.score().value()
    } else {
        // The library would score an incomplete vector as harmless.
        let has = |metric: &&str| vector.contains(&format!("/{metric}:"));
        let vector = BASE_METRICS.iter().all(has).then_some(vector)?;
        vector
            .parse::<cvss::v3::Vector>()
            .ok()?
            .base_score()
            .value()
    };
    Some((score * 10.0).round() as u8)
}

fn worded(extras: &Extras) -> Option<Severity> {
    let word = extras.severity.as_str().or(extras.informational.as_str())?;
    match &*word.to_lowercase() {
        "moderate" => Some(Severity::Medium),
        "unmaintained" | "notice" => Some(Severity::Info),
        "unsound" => Some(Severity::Low),
        word => word.parse().ok(),
    }
}
