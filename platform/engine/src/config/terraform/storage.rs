//! Buckets that anyone can read or write, other than by a policy of AWS.

use goosy_protocol::Severity;

use super::{Module, Resource};
use crate::config::problem::Report;
use crate::config::tree::Node;

pub(super) fn check(resource: &Resource<'_>, module: &Module<'_>, report: &mut Report<'_, '_>) {
    let body = resource.body;
    let (setting, is_writable) = match resource.kind {
        "aws_s3_bucket" | "aws_s3_bucket_acl" => {
            let acl = body.get("acl");
            let is_public = module.has(
                acl,
                &["public-read", "public-read-write", "authenticated-read"],
            );
            (
                is_public.then_some(acl),
                module.has(acl, &["public-read-write"]),
            )
        }
        kind if kind.starts_with("google_storage_") => {
            let who = body.first_of(&["member", "members", "entity"]);
            let is_public = module.has(who, &["allUsers", "allAuthenticatedUsers"]);
            let role = module.value(body.get("role")).text().to_ascii_lowercase();
            let writes =
                ["admin", "creator", "owner", "user", "writer"].map(|it| role.ends_with(it));
            (is_public.then_some(who), writes.contains(&true))
        }
        "azurerm_storage_container" => {
            let access = body.get("container_access_type");
            (
                module.has(access, &["blob", "container"]).then_some(access),
                false,
            )
        }
        _ => return,
    };
    if let Some(setting) = setting {
        report_public(setting, is_writable, report);
    }
}

/// A site's files are public on purpose, so reading alone does not gate.
pub(super) fn report_public(setting: &Node, is_writable: bool, report: &mut Report<'_, '_>) {
    let (severity, message) = match is_writable {
        true => (Severity::High, "Anyone can write to this bucket."),
        false => (Severity::Medium, "Anyone can read this bucket."),
    };
    (report.add("public-bucket", setting.place(), "access", message)).severity(severity);
}
