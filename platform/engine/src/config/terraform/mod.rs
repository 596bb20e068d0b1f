//! Terraform and OpenTofu, for AWS, Google Cloud and Azure.

mod network;
mod policy;
mod storage;

use std::collections::{BTreeMap, HashMap};

use goosy_protocol::reading::Configuration;

use super::problem::{Problem, Report};
use super::tree::{Document, Node, Value};

/// Of variables and locals that name each other. A longer chain is an unknown value.
const MAX_REFERENCES: usize = 8;

pub(super) fn check<'f>(documents: &[Document<'f>], problems: &mut Vec<Problem<'f>>) {
    let mut folders = BTreeMap::<_, Vec<_>>::new();
    for document in documents
        .iter()
        .filter(|it| it.kind == Configuration::Terraform)
    {
        let folder = document.file.path.as_str().rsplit_once('/').map(|it| it.0);
        folders.entry(folder).or_default().push(document);
    }
    for documents in folders.values() {
        let module = Module::of(documents.iter().flat_map(|it| &it.roots));
        for document in documents {
            let report = &mut Report::new(document.file, problems);
            for resource in document.roots.iter().flat_map(resources) {
                report.enter(&format!("{}.{}", resource.kind, resource.name));
                network::check(&resource, &module, report);
                policy::check(&resource, &module, report);
                storage::check(&resource, &module, report);
            }
        }
    }
}

/// A `resource` or `data` block.
struct Resource<'n> {
    kind: &'n str,
    name: &'n str,
    body: &'n Node,
}

fn resources(root: &Node) -> impl Iterator<Item = Resource<'_>> {
    let kinds = root
        .all("resource")
        .chain(root.all("data"))
        .flat_map(Node::entries);
    let all = kinds.flat_map(|(kind, named)| {
        (named.entries()).map(move |(name, body)| Resource { kind, name, body })
    });
    all.filter(|it| !it.body.get("count").is("0"))
}

/// The files of one folder.
struct Module<'n> {
    /// By `var.NAME` and `local.NAME`. A variable has its default.
    values: HashMap<String, &'n Node>,
    opens_database_port: bool,
}

impl<'n> Module<'n> {
    fn of(roots: impl Iterator<Item = &'n Node> + Clone) -> Self {
        let blocks = |kind| {
            roots
                .clone()
                .flat_map(move |it| it.all(kind))
                .flat_map(Node::entries)
        };
        let variables =
            blocks("variable").map(|(name, it)| (format!("var.{name}"), it.get("default")));
        let locals = blocks("locals").map(|(name, it)| (format!("local.{name}"), it));
        let mut module = Self {
            values: variables.chain(locals).collect(),
            opens_database_port: false,
        };
        let mut all = roots.clone().flat_map(resources);
        module.opens_database_port = all.any(|it| network::opens_database_port(&it, &module));
        module
    }

    /// What `node` comes to, as far as the module says.
    fn value<'a>(&'a self, node: &'a Node) -> &'a Node {
        (0..MAX_REFERENCES).fold(node, |node, _| match &node.value {
            Value::Computed(name) => self.values.get(&**name).copied().unwrap_or(node),
            _ => node,
        })
    }

    /// The known texts of a value or a list.
    fn texts<'a>(&'a self, node: &'a Node) -> impl Iterator<Item = &'a str> {
        (self.value(node).items().iter()).map(|it| self.value(it).text())
    }

    fn has(&self, node: &Node, wanted: &[&str]) -> bool {
        (self.texts(node)).any(|text| wanted.iter().any(|it| it.eq_ignore_ascii_case(text)))
    }
}
