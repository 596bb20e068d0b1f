//! Docker Compose.

use super::container::{self, Container, Variable};
use super::problem::Report;
use super::shell;
use super::tree::Node;

pub(super) fn check(roots: &[Node], report: &mut Report<'_, '_>) {
    let services = || roots.iter().flat_map(|it| it.get("services").entries());
    let is_for_development = super::is_for_development(report.file.path.as_str())
        || services().any(|it| runs_working_copy(it.1));
    for (name, service) in services() {
        report.enter(name);
        check_service(service, is_for_development, report);
    }
}

/// Whether the project's folder is mounted over the image that is built from it, with no sign
/// that this is production.
fn runs_working_copy(service: &Node) -> bool {
    let is_project = |it: &Node| matches!(it.text().split(':').next(), Some("." | "./"));
    let mut modes = variables(service.get("environment"))
        .into_iter()
        .filter_map(|it| it.value)
        .chain([service.get("build").get("target").text()]);
    service.get("build").exists()
        && service.get("volumes").items().iter().any(is_project)
        && !modes.any(|it| matches!(it, "prod" | "production"))
}

fn check_service(service: &Node, is_for_development: bool, report: &mut Report<'_, '_>) {
    let ports = service.get("ports").items().iter();
    let open = Vec::from_iter(ports.filter_map(|it| Some((it, open_port(it)?))));
    let profiles = service.get("profiles").words();
    let container = Container {
        image: service.get("image").text(),
        command: [
            service.get("entrypoint").words(),
            service.get("command").words(),
        ]
        .join(" "),
        variables: variables(service.get("environment")),
        has_other_variables: service.get("env_file").exists() || service.get("extends").exists(),
        is_served: !open.is_empty() || service.get("network_mode").is("host"),
        is_for_development: is_for_development || super::is_for_development(&profiles),
    };
    container.check_privileges(service, report);
    container.check_debugging(report);
    if service.get("pid").is("host") {
        container.report_host_processes(service.get("pid"), report);
    }
    if container::is_root(service.get("user").text()) {
        container::report_root(service.get("user").place(), report);
    }
    for volume in service.get("volumes").items() {
        let (source, is_read_only) = match volume.get("source") {
            long if long.exists() => (
                (long.text(), long.place()),
                volume.get("read_only").is_true(),
            ),
            _ => {
                // A variable's fallback, as in `${SOCKET:-/var/run/docker.sock}`, has a colon too.
                let text = volume
                    .text()
                    .split_once(":-")
                    .map_or(volume.text(), |it| it.1);
                let source = text
                    .split_once(':')
                    .map_or("", |it| it.0.trim_end_matches('}'));
                ((source, volume.place()), text.contains(":ro"))
            }
        };
        container.check_mount(source, is_read_only, service.get("build").exists(), report);
    }
    for script in service.all("command").chain(service.all("entrypoint")) {
        shell::check_downloads(script, report);
    }
    let Some((port, severity, fault)) = container.weak_database() else {
        return;
    };
    for (mapping, _) in open.iter().filter(|it| it.1 == port) {
        let message = format!("The database is published on every interface, with {fault}.");
        let text = &*report.file.text;
        let at = mapping.locate(text, 0..mapping.text().len()).start;
        let is_plain =
            mapping.text().matches(':').count() == 1 && text[at..].starts_with(mapping.text());
        let problem = report.add("exposed-database", mapping.place(), "ports", message);
        problem.severity(severity);
        if is_plain {
            let note = "The port is now published to this machine only. Other services still reach it by name.";
            problem.mended_by(Ok((
                vec![(at..at, "127.0.0.1:".to_owned())],
                note.to_owned(),
            )));
        }
    }
}

/// The container's port, if `mapping` publishes it on every interface.
fn open_port(mapping: &Node) -> Option<u16> {
    let (address, target) = match mapping.get("target") {
        long if long.exists() => (mapping.get("host_ip").text(), long.text()),
        _ => {
            let text = mapping.text();
            let (host, target) = text.rsplit_once(':').unwrap_or(("", text));
            // The colon of `${PORT:-5432}` ends no address.
            let ends_address = |&(at, _): &(usize, _)| !host[at + 1..].starts_with(['-', '?']);
            let end = host.rmatch_indices(':').find(ends_address);
            (end.map_or("", |it| &host[..it.0]), target)
        }
    };
    let is_open = matches!(address, "" | "0.0.0.0" | "::" | "[::]");
    is_open.then(|| target.trim_end_matches("/tcp").parse().unwrap_or_default())
}

/// They are a map, or a list of `NAME=value`.
fn variables(environment: &Node) -> Vec<Variable<'_>> {
    let listed = environment
        .items()
        .iter()
        .map(|it| match it.text().split_once('=') {
            Some((name, value)) => (name, Some(value), it),
            None => (it.text(), None, it),
        });
    let mapped = environment.entries().map(|(name, it)| {
        let is_passed_on = matches!(it.text(), "" | "~" | "null");
        (name, (!is_passed_on).then_some(it.text()), it)
    });
    let all = listed.chain(mapped).map(|(name, value, node)| Variable {
        name,
        value,
        span: node.place(),
    });
    all.collect()
}
