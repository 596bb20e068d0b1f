//! A program's routes, as a table for a terminal.

use std::collections::BTreeSet;
use std::fmt::Write;

use anstyle::Style;
use goosy_protocol::{Authentication, CheckKind, Route, RoutesPage, counted};

use super::style::{BOLD, WARNING};
use crate::untrusted::line;

const HEADINGS: [&str; 6] = ["METHOD", "ROUTE", "SIGN-IN", "CHECKS", "REACHES", "HANDLER"];
/// A longer cell moves the rest of its own row, and of no other.
const MAX_COLUMN_CHARS: usize = 60;

pub(crate) fn table(page: &RoutesPage) -> String {
    let mut rows = Vec::from_iter(page.routes.iter().map(|it| (style(it), cells(it))));
    if !rows.is_empty() {
        rows.insert(0, (BOLD, HEADINGS.map(String::from)));
    }
    let widths: [usize; 6] = std::array::from_fn(|column| {
        let lengths = rows.iter().map(|(_, cells)| cells[column].chars().count());
        lengths
            .filter(|it| *it <= MAX_COLUMN_CHARS)
            .max()
            .unwrap_or(0)
    });
    let mut text = String::new();
    for (style, cells) in &rows {
        let padded = cells.iter().zip(widths);
        let row = String::from_iter(padded.map(|(cell, width)| format!("{cell:width$}  ")));
        let _ = writeln!(text, "{style}{}{style:#}", row.trim_end());
    }
    if !rows.is_empty() {
        text.push('\n');
    }
    for gap in &page.gaps {
        let gap = line(&format!("{}: {}", gap.path, gap.reason));
        let _ = writeln!(text, "{WARNING}gap{WARNING:#}: {gap}");
    }
    let _ = writeln!(text, "{BOLD}{}{BOLD:#}", headline(page));
    text
}

fn style(route: &Route) -> Style {
    match route.authentication == Authentication::None && !route.declared_public {
        true => WARNING,
        false => Style::new(),
    }
}

fn cells(route: &Route) -> [String; 6] {
    let kinds = BTreeSet::from_iter(route.checks.iter().map(|it| it.kind));
    let others = kinds
        .into_iter()
        .filter(|it| *it != CheckKind::Authentication);
    let checks = Vec::from_iter(others.map(CheckKind::as_str));
    let sign_in = match route.authentication {
        Authentication::None if route.declared_public => "none (declared)",
        other => other.as_str(),
    };
    [
        route.called_by(),
        route.route.clone(),
        sign_in.to_owned(),
        checks.join(","),
        route.reaches.join(","),
        format!("{}:{} {}", route.path, route.line, route.symbol),
    ]
    .map(|cell| line(if cell.is_empty() { "-" } else { &cell }))
}

/// It never reads as whole when there are gaps.
fn headline(page: &RoutesPage) -> String {
    let count = |asked| (page.routes.iter().filter(|it| it.authentication == asked)).count();
    let mut text = match page.routes.len() {
        0 => "No routes".to_owned(),
        total => format!(
            "{}: {} with a sign-in, {} without, {} unknown",
            counted(total, "route"),
            count(Authentication::Required),
            count(Authentication::None),
            count(Authentication::Unknown),
        ),
    };
    if !page.gaps.is_empty() {
        let gaps = counted(page.gaps.len(), "gap");
        let _ = write!(
            text,
            "; incomplete, with {gaps} where routes and checks may be missing"
        );
    }
    text
}
