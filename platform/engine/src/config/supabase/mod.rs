//! Supabase, whose API serves the schema `public` to anyone with the key that is in every page.

mod schema;
mod tokens;

use std::collections::BTreeMap;

use goosy_protocol::reading::Configuration;
use goosy_protocol::{Confidence, Severity};

use super::problem::{Problem, Report, short};
use super::tree::Document;
use schema::{Policy, Schema, Table};

/// Conditions that hold for every row and caller, as [`tokens::Words::condition`] spells them.
const ALWAYS: [&str; 2] = ["true", "1 = 1"];
/// Those that only ask for an account, which anyone can open.
const SIGNED_IN: [&str; 3] = [
    "auth . uid is not null",
    "auth . role = authenticated",
    "auth . role = authenticated : : text",
];

/// Where a quote or comment starts that is not closed.
pub(super) fn unclosed(sql: &str) -> Option<usize> {
    tokens::read(sql, 0..sql.len()).err()
}

/// Migrations run in the order of their names, which is that of `documents`.
pub(super) fn check<'f>(documents: &[Document<'f>], problems: &mut Vec<Problem<'f>>) {
    let mut projects = BTreeMap::<_, Schema<'f>>::new();
    let mut files = Vec::from_iter(
        documents
            .iter()
            .filter(|it| it.kind == Configuration::Migration),
    );
    // A file that states a whole schema is where the migrations start from.
    files.sort_by_key(|it| it.file.path.as_str().contains("/migrations/"));
    for document in files {
        let project = document.file.path.as_str().split("supabase/").next();
        projects.entry(project).or_default().migrate(document.file);
    }
    for (name, table) in projects.values().flat_map(|it| &it.tables) {
        let is_served = name.starts_with("public.") || name == "storage.objects";
        if !is_served || !table.is_reachable() {
            continue;
        }
        if let Some(place) = &table.unprotected_by {
            let report = &mut Report::new(place.file, problems);
            report.enter(name);
            let message = format!(
                "`{}` has no row-level security after the last migration, so anyone with the project's public key can read and change it.",
                short(name)
            );
            let problem = report.add(
                "row-level-security-disabled",
                place.span.clone(),
                name,
                message,
            );
            if table.may_be_protected {
                problem.confidence(Confidence::Low);
            }
        }
        for (policy_name, policy) in table.policies.iter().filter(|it| !it.1.is_restrictive) {
            let report = &mut Report::new(policy.place.file, problems);
            report.enter(name);
            check_policy(policy_name, policy, (name, table), report);
        }
    }
}

fn check_policy(
    name: &str,
    policy: &Policy<'_>,
    (table_name, table): (&str, &Table<'_>),
    report: &mut Report<'_, '_>,
) {
    let has_role = |wanted: &[&str]| policy.roles.iter().any(|it| wanted.contains(&it.as_str()));
    let is_always = ALWAYS.contains(&policy.condition.as_str());
    let is_for_all = is_always && has_role(&["public", "anon"]);
    let is_for_users = is_always || SIGNED_IN.contains(&policy.condition.as_str());
    if !(is_for_all || (is_for_users && has_role(&["public", "authenticated"]))) {
        return;
    }
    let (who, worst) = match is_for_all {
        true => ("anyone", Severity::High),
        false => ("any signed-in user", Severity::Medium),
    };
    // Public posts and contact forms are what many tables are for.
    let (does, is_usual) = match (policy.command.as_str(), &table.private_column) {
        ("select", Some(column)) => (format!("read every `{}` in", short(column)), false),
        ("select", None) => ("read every row of".to_owned(), true),
        ("insert", _) => ("add any row to".to_owned(), true),
        ("all", _) => ("read and change every row of".to_owned(), false),
        (command, _) => (format!("{} every row of", short(command)), false),
    };
    let message = format!("The policy lets {who} {does} `{}`.", short(table_name));
    let problem = report.add(
        "permissive-access-rule",
        policy.place.span.clone(),
        name,
        message,
    );
    problem.severity(worst).advice_if(is_usual);
    if table.policies.values().any(|it| it.is_restrictive) {
        problem.confidence(Confidence::Low);
    }
}
