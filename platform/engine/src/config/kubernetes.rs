//! Kubernetes's manifests.

use super::container::{self, Container, Variable};
use super::problem::Report;
use super::shell;
use super::tree::Node;

pub(super) fn check(roots: &[Node], report: &mut Report<'_, '_>) {
    let listed = roots.iter().flat_map(|root| root.get("items").items());
    let objects = Vec::from_iter(
        roots
            .iter()
            .chain(listed)
            .filter(|it| it.get("kind").exists()),
    );
    let is_outward = |it: &&Node| {
        it.get("kind").is("Service")
            && matches!(it.at("spec.type").text(), "LoadBalancer" | "NodePort")
    };
    let services = Vec::from_iter(objects.iter().copied().filter(is_outward));
    for object in objects {
        let pod = match object.get("kind").text() {
            "Pod" => object,
            _ => object.first_of(&["spec.template", "spec.jobTemplate.spec.template"]),
        };
        let (kind, name) = (object.get("kind").text(), object.at("metadata.name").text());
        report.enter(&format!("{kind}/{name}"));
        let selects = |service: &&Node| {
            let (selector, labels) = (service.at("spec.selector"), pod.at("metadata.labels"));
            selector.exists()
                && selector
                    .entries()
                    .all(|(key, it)| labels.get(key).is(it.text()))
        };
        let service = services.iter().copied().find(selects);
        // An agent on each node is there to manage the host.
        check_pod(pod.get("spec"), kind == "DaemonSet", service, report);
    }
}

fn check_pod(pod: &Node, is_agent: bool, service: Option<&Node>, report: &mut Report<'_, '_>) {
    for node in pod.all("containers").chain(pod.all("initContainers")) {
        let container = Container {
            image: node.get("image").text(),
            command: [node.get("command").words(), node.get("args").words()].join(" "),
            variables: node.all("env").map(variable).collect(),
            has_other_variables: node.get("envFrom").exists(),
            is_served: !is_agent && node.get("ports").exists(),
            is_for_development: super::is_for_development(report.file.path.as_str()),
        };
        container.check_privileges(node.get("securityContext"), report);
        container.check_debugging(report);
        if pod.get("hostPID").is_true() {
            container.report_host_processes(pod.get("hostPID"), report);
        }
        let users = [node, pod].map(|it| it.at("securityContext.runAsUser"));
        if let Some(user) = users
            .into_iter()
            .find(|it| it.exists())
            .filter(|it| it.is("0"))
        {
            container::report_root(user.place(), report);
        }
        for mount in node.all("volumeMounts") {
            let mut volumes = pod.all("volumes");
            if let Some(volume) = volumes.find(|it| it.get("name").is(mount.get("name").text())) {
                let path = volume.at("hostPath.path");
                let is_read_only = mount.get("readOnly").is_true();
                container.check_mount((path.text(), path.place()), is_read_only, true, report);
            }
        }
        for script in node.all("command").chain(node.all("args")) {
            shell::check_downloads(script, report);
        }
        if let Some((port, severity, fault)) = container.weak_database() {
            let is_its = |it: &Node| it.first_of(&["targetPort", "port"]).is(&port.to_string());
            let service = service.filter(|it| it.at("spec.ports").items().iter().any(is_its));
            let on_host = node.all("ports").map(|it| it.get("hostPort"));
            let ways = on_host.chain(service.map(|it| it.at("spec.type")));
            for way in ways.filter(|it| it.exists()) {
                let message = format!("The database is open to outside the cluster, with {fault}.");
                (report.add("exposed-database", way.place(), "ports", message)).severity(severity);
            }
        }
    }
}

fn variable(entry: &Node) -> Variable<'_> {
    let value = entry.get("value");
    Variable {
        name: entry.get("name").text(),
        value: value.exists().then_some(value.text()),
        span: value.place(),
    }
}
