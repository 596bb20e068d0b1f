//! Policies that allow everything, or allow everyone.

use goosy_protocol::Severity;

use super::{Module, Resource, storage};
use crate::config::problem::Report;
use crate::config::read::json;
use crate::config::tree::{Node, Value};

const RULE: &str = "wildcard-policy";

pub(super) fn check(resource: &Resource<'_>, module: &Module<'_>, report: &mut Report<'_, '_>) {
    let Resource { kind, body, .. } = *resource;
    if kind == "aws_iam_policy_document" {
        (body.all("statement")).for_each(|it| check_statement(it, module, report));
    }
    // These only narrow what other policies allow, or are about the key that they are on.
    let is_bound =
        ["aws_vpc_endpoint", "aws_organizations_", "aws_kms_"].map(|it| kind.starts_with(it));
    if kind.starts_with("aws_") && !is_bound.contains(&true) {
        let inline = body.all("inline_policy").map(|it| it.get("policy"));
        let own = ["policy", "assume_role_policy", "access_policies"].map(|it| body.get(it));
        for policy in own.into_iter().chain(inline) {
            let parsed = in_text(policy, &report.file.text);
            for statement in parsed.as_ref().unwrap_or(policy).all("Statement") {
                check_statement(statement, module, report);
            }
        }
    }
    let who = body.first_of(&["member", "members"]);
    let is_wide =
        ["google_project_iam_", "google_service_account_iam_"].map(|it| kind.starts_with(it));
    if is_wide.contains(&true) && module.has(who, &["allUsers", "allAuthenticatedUsers"]) {
        let message = "The role is given to everyone.";
        (report.add(RULE, who.place(), "principal", message)).severity(Severity::High);
    }
}

/// The JSON of a here-document.
fn in_text(policy: &Node, file: &str) -> Option<Node> {
    let Value::Computed(text) = &policy.value else {
        return None;
    };
    let (start, end) = (text.find('{')?, text.rfind('}')? + 1);
    let base = policy.span.start;
    let part = (text.starts_with("<<") && start < end).then_some(base + start..base + end)?;
    json::parse(file, part).ok()
}

/// A statement is spelled in AWS's way, or as the blocks of `aws_iam_policy_document`.
fn check_statement(statement: &Node, module: &Module<'_>, report: &mut Report<'_, '_>) {
    if module.has(statement.first_of(&["Effect", "effect"]), &["Deny"])
        || statement.first_of(&["Condition", "condition"]).exists()
    {
        return;
    }
    let actions = statement.first_of(&["Action", "actions"]);
    let named = [statement.get("Principal"), statement.at("Principal.AWS")];
    let in_blocks = statement.all("principals").map(|it| it.get("identifiers"));
    let mut principals = named.into_iter().chain(in_blocks);
    if let Some(everyone) = principals.find(|it| module.has(it, &["*"])) {
        let actions = Vec::from_iter(module.texts(actions));
        if !actions.is_empty() && actions.iter().all(|it| it.starts_with("s3:")) {
            let reads = |it: &&str| it.starts_with("s3:Get") || it.starts_with("s3:List");
            storage::report_public(everyone, !actions.iter().all(reads), report);
        } else {
            let message = "The statement allows every account of AWS, with no condition.";
            let problem = report.add(RULE, everyone.place(), "principal", message);
            if module.has(
                statement.first_of(&["Action", "actions"]),
                &["*", "sts:AssumeRole"],
            ) || actions.iter().any(|it| it.ends_with(":*"))
            {
                problem.severity(Severity::High);
            }
        }
    } else if module.has(statement.first_of(&["Resource", "resources"]), &["*"])
        && !statement.first_of(&["Principal", "principals"]).exists()
    {
        if module.has(actions, &["*", "*:*", "iam:*"]) {
            let message = "The statement makes its holder an administrator of the whole account.";
            report.add(RULE, actions.place(), "action", message);
        } else if module.texts(actions).any(|it| it.ends_with(":*")) {
            let message = "The statement allows all of a service's actions on every resource.";
            (report.add(RULE, actions.place(), "action", message)).severity(Severity::Low);
        }
    }
}
