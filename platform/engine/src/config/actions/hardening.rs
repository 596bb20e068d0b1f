//! What makes another fault of a workflow worse: a token that can do much, and code that can change.

use goosy_protocol::Severity;

use crate::config::problem::{Report, short};
use crate::config::tree::Node;

const PERMISSIONS: &str = "workflow-broad-permissions";

/// A file that only others call has its callers' permissions.
pub(super) fn check(root: &Node, has_events: bool, is_privileged: bool, out: &mut Report<'_, '_>) {
    let (shared, jobs) = (root.get("permissions"), root.get("jobs"));
    let inherits = |(_, job): &(_, &Node)| !job.get("permissions").exists();
    let heirs = jobs.entries().filter(inherits).count();
    if has_events && heirs > 0 && !shared.exists() {
        let message = "No permissions are set, so the token has the repository's default ones.";
        (out.add(PERMISSIONS, root.get("on").place(), "default", message)).advice_if(true);
    }
    for (scope, level) in shared.entries().filter(|it| it.1.is("write") && heirs > 1) {
        let message = format!("Each of {heirs} jobs may write to `{}`.", short(scope));
        (out.add(PERMISSIONS, level.place(), scope, message)).advice_if(true);
    }
    for (name, holder) in [("", root), ("", root.get("runs"))]
        .into_iter()
        .chain(jobs.entries())
    {
        out.enter(name);
        let granted = holder.get("permissions");
        if granted.is("write-all") {
            let message = "The token may write to everything in the repository.";
            let problem = out.add(PERMISSIONS, granted.place(), "write-all", message);
            if is_privileged {
                problem.severity(Severity::Medium);
            }
        }
        for caller in holder.get("steps").items().iter().chain([holder]) {
            check_pin(caller.get("uses"), out);
        }
    }
}

fn check_pin(uses: &Node, report: &mut Report<'_, '_>) {
    let Some((action, version)) = uses.text().rsplit_once('@') else {
        return;
    };
    let is_commit = version.len() >= 40 && version.bytes().all(|it| it.is_ascii_hexdigit());
    let owner = action.split('/').next().unwrap_or_default();
    if is_commit || matches!(owner, "actions" | "github" | "docker:" | "." | "$") {
        return;
    }
    let is_release = version.contains(|c: char| c.is_ascii_digit());
    let kind = if is_release { "tag" } else { "branch" };
    let message = format!(
        "`{}` is taken from a {kind}, which its owner, or whoever takes their account, can move.",
        short(action)
    );
    (report.add("unpinned-action", uses.place(), action, message)).advice_if(is_release);
}
