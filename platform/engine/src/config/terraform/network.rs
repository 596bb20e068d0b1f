//! Firewalls and databases that admit the whole internet.

use std::ops::RangeInclusive;

use goosy_protocol::Severity;

use super::{Module, Resource};
use crate::config::problem::Report;
use crate::config::tree::Node;

const ANYWHERE: [&str; 5] = ["0.0.0.0/0", "::/0", "*", "Internet", "Any"];
const ADMINISTRATIVE: [(u16, &str); 7] = [
    (22, "SSH"),
    (23, "Telnet"),
    (2375, "Docker"),
    (2379, "etcd"),
    (3389, "Remote Desktop"),
    (5900, "VNC"),
    (5985, "WinRM"),
];
const DATABASES: [(u16, &str); 8] = [
    (1433, "SQL Server"),
    (1521, "Oracle"),
    (3306, "MySQL"),
    (5432, "PostgreSQL"),
    (5439, "Redshift"),
    (6379, "Redis"),
    (9200, "Elasticsearch"),
    (27017, "MongoDB"),
];
const EVERY_PORT: RangeInclusive<u16> = 0..=u16::MAX;

/// TCP ports that are open to all, and the setting that says to whom.
struct Opening<'n> {
    source: &'n Node,
    ports: RangeInclusive<u16>,
}

pub(super) fn check(resource: &Resource<'_>, module: &Module<'_>, report: &mut Report<'_, '_>) {
    for Opening { source, ports } in openings(resource, module) {
        let mut known = ADMINISTRATIVE.iter().chain(&DATABASES);
        if let Some((port, service)) = known.find(|it| ports.contains(&it.0)) {
            let message = match ports == EVERY_PORT {
                true => "Every port is open to the whole internet.".to_owned(),
                false => format!("Port {port} ({service}) is open to the whole internet."),
            };
            report.add("open-administrative-port", source.place(), service, message);
        }
    }
    let body = resource.body;
    let public = body.get("publicly_accessible");
    if resource.kind.starts_with("aws_") && module.value(public).is_true() {
        let message =
            "The database has a public address, so only its security group stands before it.";
        let problem = report.add("exposed-database", public.place(), "public", message);
        if !module.opens_database_port {
            problem.severity(Severity::Medium);
        }
    }
    let networks = body
        .at("settings.ip_configuration")
        .all("authorized_networks");
    let networks = networks
        .map(|it| it.get("value"))
        .filter(|it| module.has(it, &ANYWHERE));
    let (first, last) = (body.get("start_ip_address"), body.get("end_ip_address"));
    let is_all = module.has(first, &["0.0.0.0"]) && module.has(last, &["255.255.255.255"]);
    for setting in networks.chain(is_all.then_some(first)) {
        let message = "The database takes connections from the whole internet.";
        report.add("exposed-database", setting.place(), "network", message);
    }
}

pub(super) fn opens_database_port(resource: &Resource<'_>, module: &Module<'_>) -> bool {
    let is_database = |it: &Opening<'_>| DATABASES.iter().any(|(port, _)| it.ports.contains(port));
    openings(resource, module).iter().any(is_database)
}

fn openings<'n>(resource: &Resource<'n>, module: &Module<'_>) -> Vec<Opening<'n>> {
    let body = resource.body;
    let rules = match resource.kind {
        "aws_security_group" | "aws_default_security_group" => body.all("ingress").collect(),
        "aws_security_group_rule" if module.has(body.get("type"), &["ingress"]) => vec![body],
        "azurerm_network_security_group" => body.all("security_rule").collect(),
        "aws_vpc_security_group_ingress_rule"
        | "azurerm_network_security_rule"
        | "google_compute_firewall" => vec![body],
        _ => Vec::new(),
    };
    let mut openings = Vec::new();
    for rule in rules {
        const SOURCES: &str = "cidr_blocks ipv6_cidr_blocks cidr_ipv4 cidr_ipv6 source_ranges \
            source_address_prefix source_address_prefixes";
        let mut sources = SOURCES.split_whitespace().map(|it| rule.get(it));
        let is_other = module.has(rule.get("direction"), &["egress", "outbound"])
            || module.has(rule.get("access"), &["deny"])
            || module.has(rule.get("disabled"), &["true"]);
        let Some(source) = sources.find(|it| !is_other && module.has(it, &ANYWHERE)) else {
            continue;
        };
        let allowed = rule.all("allow").chain([rule]);
        let ports = allowed.flat_map(|it| tcp_ports(it, resource.kind, module));
        openings.extend(ports.map(|ports| Opening { source, ports }));
    }
    openings
}

fn tcp_ports(rule: &Node, kind: &str, module: &Module<'_>) -> Vec<RangeInclusive<u16>> {
    let protocol = rule.first_of(&["protocol", "ip_protocol"]);
    if module.has(protocol, &["-1", "all"]) {
        return vec![EVERY_PORT];
    }
    if !module.has(protocol, &["tcp", "6", "*"]) {
        return Vec::new();
    }
    let range = |first: &str, last: &str| Some(first.parse().ok()?..=last.parse().ok()?);
    if kind.starts_with("aws_") {
        let [first, last] = ["from_port", "to_port"].map(|it| module.value(rule.get(it)).text());
        return Vec::from_iter(range(first, last));
    }
    let listed = rule.first_of(&["ports", "destination_port_range", "destination_port_ranges"]);
    if !listed.exists() || module.has(listed, &["*"]) {
        return vec![EVERY_PORT];
    }
    let ends = module
        .texts(listed)
        .map(|it| it.split_once('-').unwrap_or((it, it)));
    ends.filter_map(|(first, last)| range(first, last))
        .collect()
}
