//! `pom.xml`: the versions that it states, with its properties and those of parents in the workspace.

use std::collections::{HashMap, HashSet};

use goosy_protocol::RelPath;
use roxmltree::{Document, Node};

use super::repository::{is_private_repository, organisation};
use super::{Outcome, Reader, Wanted};
use crate::files::{folder, resolve};

const SPRING_BOOT: &str = "org.springframework.boot";
const MAX_PARENTS: usize = 16;
const MAX_EXPANSIONS: usize = 32;
const MAX_VALUE_BYTES: usize = 1000;

/// An element, and the file that it is in.
type Place<'a> = (&'a RelPath, Node<'a, 'a>);

pub(super) fn read(file: &mut Reader<'_>) -> Outcome {
    let mut poms = vec![(file.path, parse(file.text)?)];
    while poms.len() <= MAX_PARENTS
        && let Some(parent) = poms.last().and_then(|(path, pom)| parent(file, path, pom))
    {
        poms.push(parent);
    }
    let projects = Vec::from_iter(poms.iter().map(|(path, pom)| (*path, pom.root_element())));
    let properties = Properties::of(&projects);
    let project = projects[0].1;
    let stated = |node: &Node<'_, '_>| child(*node, "version").is_some();
    let names = |nodes: Vec<Node<'_, '_>>| {
        HashSet::<_>::from_iter(nodes.into_iter().map(|it| properties.name(it)))
    };
    let all_managed = projects
        .iter()
        .flat_map(|(_, project)| dependencies(*project, true));
    let managed = names(all_managed.filter(stated).collect());
    let used = names(
        dependencies(project, false)
            .filter(|it| !stated(it))
            .collect(),
    );
    let own_group = match properties.0.get("project.groupId") {
        Some((_, group)) => properties.expand(text(*group)),
        None => String::new(),
    };
    let is_private = |url| is_private_repository(&properties.expand(text(url)));
    if projects.iter().any(|it| repositories(it.1).any(is_private)) {
        file.private_groups.extend(organisation(&own_group));
    }
    let managers = projects.iter().flat_map(|(_, project)| {
        child(*project, "parent")
            .into_iter()
            .chain(dependencies(*project, true))
    });
    let is_boot = |it: &Node<'_, '_>| {
        let name = properties.name(*it);
        ["starter-parent", "dependencies"]
            .iter()
            .any(|it| name == format!("{SPRING_BOOT}:spring-boot-{it}"))
    };
    let boot = managers.filter(is_boot).find_map(|it| child(it, "version"));

    for is_managed in [false, true] {
        for node in dependencies(project, is_managed) {
            let name = properties.name(node);
            let written = child(node, "version");
            // It is reported where its version is stated.
            if written.is_none() && (is_managed || managed.contains(&name)) {
                continue;
            }
            let group = name.split(':').next().unwrap_or_default();
            // Spring Boot's own artifacts have the version of its parent or list.
            let inherited = boot.filter(|_| group == SPRING_BOOT);
            let spec = written.or(inherited).map_or("", text);
            if spec.is_empty() && child(node, "scope").is_none_or(|it| text(it) != "test") {
                file.problems.push(managed_elsewhere(&name));
            }
            let is_own = group.starts_with(&own_group) || own_group.starts_with(group);
            let version = properties.expand(spec);
            let wanted = match regex!(r"^\[?([0-9A-Za-z][^\[\](),$]*)\]?$").captures(&version) {
                _ if is_own && matches!(spec, "${project.version}" | "${revision}") => {
                    Wanted::Local
                }
                Some(exact)
                    if !matches!(&exact[1], "LATEST" | "RELEASE") && !name.contains('$') =>
                {
                    Wanted::Exact(exact[1].to_owned())
                }
                _ if version.contains('$') => Wanted::Open(spec.to_owned()),
                _ => Wanted::Open(version.clone()),
            };
            let source = written.map(|node| properties.source((file.path, node)));
            let pin = source.and_then(|(path, node)| {
                let (inner, Wanted::Exact(version)) = (node.first_child()?.range(), &wanted) else {
                    return None;
                };
                let start =
                    inner.start + node.document().input_text()[inner].find(version.as_str())?;
                Some((path.clone(), start..start + version.len()))
            });
            let line = file.line_at(child(node, "artifactId").unwrap_or(node).range().start);
            let entry = file.add(&name, wanted, line);
            entry.direct = (!is_managed || used.contains(&name)).then_some(true);
            let is_test = child(node, "scope").map(|scope| text(scope) == "test");
            entry.development = is_test.or((!is_managed).then_some(false));
            entry.pin = pin;
        }
    }
    Ok(())
}

/// Unlike a range, such a package has one exact version, and it is not checked.
pub(super) fn managed_elsewhere(name: &str) -> String {
    format!(
        "the version of {name} is set by a parent or BOM outside the workspace; state it, or commit a lockfile"
    )
}

fn parse(text: &str) -> Result<Document<'_>, String> {
    let pom = Document::parse(text).map_err(|error| error.to_string())?;
    match pom.root_element().tag_name().name() {
        "project" => Ok(pom),
        _ => Err("its root element is not `project`".to_owned()),
    }
}

fn parent<'a>(
    file: &Reader<'a>,
    path: &RelPath,
    pom: &Document<'_>,
) -> Option<(&'a RelPath, Document<'a>)> {
    let parent = child(pom.root_element(), "parent")?;
    let relative = child(parent, "relativePath")
        .map_or("..", text)
        .trim_end_matches("pom.xml");
    let found =
        resolve(folder(path), &format!("./{relative}/pom.xml")).filter(|found| found != path)?;
    let (path, source) = file.texts.get_key_value(&found)?;
    let pom = parse(source).ok()?;
    let is_it =
        child(pom.root_element(), "artifactId").map(text) == child(parent, "artifactId").map(text);
    is_it.then_some((*path, pom))
}

/// Those of the project and of its profiles, but not of plugins.
fn dependencies<'a>(project: Node<'a, 'a>, managed: bool) -> impl Iterator<Item = Node<'a, 'a>> {
    let lists = with_profiles(project).filter_map(move |owner| match managed {
        true => child(child(owner, "dependencyManagement")?, "dependencies"),
        false => child(owner, "dependencies"),
    });
    lists
        .flat_map(|list| list.children())
        .filter(Node::is_element)
}

/// The addresses that the project fetches from or publishes to.
fn repositories<'a>(project: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    let is_repository =
        |node: &Node<'_, '_>| matches!(node.tag_name().name(), "repository" | "snapshotRepository");
    let repositories = project.descendants().filter(is_repository);
    repositories.filter_map(|it| child(it, "url"))
}

fn with_profiles<'a>(project: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    let profiles = child(project, "profiles")
        .into_iter()
        .flat_map(|it| it.children());
    [project].into_iter().chain(profiles)
}

struct Properties<'a>(HashMap<String, Place<'a>>);

impl<'a> Properties<'a> {
    /// `projects` starts with the child, whose values win.
    fn of(projects: &[Place<'a>]) -> Self {
        let mut all = HashMap::new();
        for &(path, project) in projects {
            let lists = with_profiles(project).filter_map(|owner| child(owner, "properties"));
            for property in lists
                .flat_map(|list| list.children())
                .filter(Node::is_element)
            {
                all.entry(property.tag_name().name().to_owned())
                    .or_insert((path, property));
            }
            let parent = child(project, "parent");
            for (prefix, owner) in [
                ("project", Some(project)),
                ("project", parent),
                ("project.parent", parent),
            ] {
                for key in ["groupId", "artifactId", "version"] {
                    if let Some(node) = owner.and_then(|owner| child(owner, key)) {
                        all.entry(format!("{prefix}.{key}")).or_insert((path, node));
                    }
                }
            }
        }
        Self(all)
    }

    fn name(&self, dependency: Node<'_, '_>) -> String {
        let part = |key| self.expand(child(dependency, key).map_or("", text));
        format!("{}:{}", part("groupId"), part("artifactId"))
    }

    /// A property that is unknown or endless stays as it is written.
    fn expand(&self, written: &str) -> String {
        let mut value = written.to_owned();
        for _ in 0..MAX_EXPANSIONS {
            let found = regex!(r"\$\{([^}]*)\}").captures(&value);
            let found =
                found.and_then(|it| Some((it.get_match().range(), text(self.0.get(&it[1])?.1))));
            match found {
                Some((range, with)) if value.len() + with.len() <= MAX_VALUE_BYTES => {
                    value.replace_range(range, with)
                }
                _ => break,
            }
        }
        value
    }

    /// The element that finally holds the value of `place`.
    fn source(&self, place: Place<'a>) -> Place<'a> {
        let next = |(_, node): &Place<'a>| {
            self.0
                .get(text(*node).strip_prefix("${")?.strip_suffix('}')?)
                .copied()
        };
        std::iter::successors(Some(place), next)
            .take(MAX_EXPANSIONS)
            .last()
            .unwrap_or(place)
    }
}

fn child<'a, 'i>(node: Node<'a, 'i>, name: &str) -> Option<Node<'a, 'i>> {
    node.children()
        .find(|child| child.tag_name().name() == name)
}

fn text<'a>(node: Node<'a, '_>) -> &'a str {
    node.text().unwrap_or_default().trim()
}
