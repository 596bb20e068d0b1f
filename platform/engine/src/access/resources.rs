//! Routes that name their handlers by convention, as the routes file of Rails does.

use super::code::{At, function_of};
use super::origins::Origins;
use super::scopes::{Binding, Scope, join};
use super::words::verbs;
use crate::files::Language;
use crate::ir::{ExprKind, Item, Sym};
use crate::link::FuncId;
use crate::models::Parts;

/// The actions of a resource: each with its methods, whether it is of one record, and its suffix.
const ACTIONS: [(&str, &str, bool, &str); 7] = [
    ("index", "get", false, ""),
    ("create", "post", false, ""),
    ("new", "get", false, "new"),
    ("show", "get", true, ""),
    ("edit", "get", true, "edit"),
    ("update", "patch put", true, ""),
    ("destroy", "delete", true, ""),
];

/// What the blocks around a line have set.
#[derive(Clone, Default)]
struct Block<'p> {
    scope: Scope<'p>,
    folder: String,
    controller: String,
    /// Of the enclosing resource: its path, and that of one record.
    collection: String,
    member: String,
    /// The path without enclosing resources.
    shallow: String,
}

pub(super) fn bindings<'p>(origins: &Origins<'p>, draw: At<'p>) -> Vec<Binding<'p>> {
    let mut found = Vec::new();
    read(origins, draw, &Block::default(), &mut found);
    found
}

fn read<'p>(origins: &Origins<'p>, call: At<'p>, block: &Block<'p>, found: &mut Vec<Binding<'p>>) {
    let Some(function) = call.entry(Sym::BLOCK).and_then(function_of) else {
        return;
    };
    origins.body(function, &mut |at| {
        at.each(&mut |at| {
            if at.call().is_some() {
                line(origins, at, block, found);
            }
        });
    });
}

fn line<'p>(origins: &Origins<'p>, at: At<'p>, block: &Block<'p>, found: &mut Vec<Binding<'p>>) {
    let path = |prefix: &str, path: &str| join(prefix, path, Language::Ruby);
    let option = |name| at.option(name).and_then(At::string);
    let first = at.positional().next().and_then(At::string);
    let mut inner = block.clone();
    inner.folder += &option("module").map_or(String::new(), |it| format!("{it}/"));
    inner.controller = option("controller").map_or(inner.controller, str::to_owned);
    let mut bind = |block: &Block<'p>, route: String, methods, controller: &str, action: &str| {
        let handler = action_of(
            origins,
            at,
            &format!("{}{controller}", block.folder),
            action,
        );
        let scope = Scope {
            prefix: if route.is_empty() { "/".into() } else { route },
            ..block.scope.clone()
        };
        found.extend(handler.map(|(class, handler)| Binding {
            class: Some(class),
            methods,
            ..Binding::new(handler, scope)
        }));
    };
    match at.name() {
        kind @ ("resources" | "resource") => {
            for name in at.positional().filter_map(At::string) {
                let is_plural = kind == "resources";
                let plural = if is_plural || name.ends_with('s') {
                    name.to_owned()
                } else {
                    format!("{name}s")
                };
                inner.controller = option("controller").map_or(plural, str::to_owned);
                let (segment, key) = (
                    option("path").unwrap_or(name),
                    option("param").unwrap_or("id"),
                );
                inner.collection = path(&block.scope.prefix, segment);
                let base = if at.option("shallow").is_some() {
                    path(&block.shallow, segment)
                } else {
                    inner.collection.clone()
                };
                inner.member = if is_plural {
                    format!("{base}/:{key}")
                } else {
                    base.clone()
                };
                let [only, except] = ["only", "except"].map(|it| at.option(it).map(At::strings));
                for (action, methods, is_member, suffix) in ACTIONS {
                    if only.as_ref().is_none_or(|it| it.contains(&action))
                        && !except.as_ref().is_some_and(|it| it.contains(&action))
                    {
                        let start = if is_member {
                            &inner.member
                        } else {
                            &inner.collection
                        };
                        bind(
                            &inner,
                            path(start, suffix),
                            verbs(methods),
                            &inner.controller,
                            action,
                        );
                    }
                }
                inner.scope.prefix = if is_plural {
                    format!("{base}/:{}_{key}", singular(name))
                } else {
                    base
                };
            }
        }
        "namespace" | "scope" => {
            let segment = option("path").or(first).unwrap_or_default();
            (inner.scope.prefix, inner.shallow) = (
                path(&block.scope.prefix, segment),
                path(&block.shallow, segment),
            );
            inner.folder += &first
                .filter(|_| at.name() == "namespace")
                .map_or(String::new(), |it| format!("{it}/"));
        }
        "controller" => inner.controller = first.unwrap_or_default().to_owned(),
        "member" => inner.scope.prefix = block.member.clone(),
        "collection" => inner.scope.prefix = block.collection.clone(),
        name if origins.parts(at).contains(Parts::ROUTE) || name == "root" => {
            // `get "login" => "sessions#new"` keeps its path only in the source.
            let arrow = at
                .items()
                .iter()
                .find(|it| first.is_none() && !matches!(it, Item::Positional(_)))
                .map(|it| at.to(it.value()));
            let written = first
                .or(at.text().split(['"', '\'']).nth(1))
                .filter(|_| name != "root")
                .unwrap_or_default();
            let target = option("to")
                .or(arrow.and_then(At::string))
                .or(first.filter(|_| name == "root"));
            let implied = written
                .trim_matches('/')
                .rsplit_once('/')
                .filter(|_| inner.controller.is_empty());
            let (controller, action) = match (target.and_then(|it| it.split_once('#')), implied) {
                (Some(both), _) => both,
                (_, Some(both)) if option("action").is_none() => both,
                _ => (&*inner.controller, option("action").unwrap_or(written)),
            };
            let start = match option("on") {
                Some("member") => &block.member,
                Some("collection") => &block.collection,
                _ => &block.scope.prefix,
            };
            let methods = verbs(
                at.option("via")
                    .map_or(if name == "root" { "get" } else { name }, At::text),
            );
            bind(&inner, path(start, written), methods, controller, action);
        }
        "authenticate" | "authenticated" | "constraints" => {
            inner.scope.guards.push((at, Default::default()))
        }
        _ => {}
    }
    if matches!(at.expr.kind, ExprKind::Call(_)) {
        read(origins, at, &inner, found);
    }
}

fn singular(name: &str) -> String {
    match name.strip_suffix("ies") {
        Some(stem) => format!("{stem}y"),
        None if name.ends_with("sses") || name.ends_with("tuses") || name.ends_with("xes") => {
            name[..name.len() - 2].to_owned()
        }
        None => name.strip_suffix('s').unwrap_or(name).to_owned(),
    }
}

fn action_of<'p>(
    origins: &Origins<'p>,
    at: At<'p>,
    controller: &str,
    action: &str,
) -> Option<(FuncId, FuncId)> {
    let name = controller.rsplit('/').next()?.split('_').flat_map(|word| {
        let mut letters = word.chars();
        letters
            .next()
            .map(|it| it.to_ascii_uppercase())
            .into_iter()
            .chain(letters)
    });
    let end = format!(
        "controllers/{}_controller.rb",
        controller.rsplit("//").next()?.trim_start_matches('/')
    );
    let named = origins
        .named(&format!("{}Controller", String::from_iter(name)))
        .iter()
        .copied();
    let class = origins.nearest(
        at,
        named.filter(|&it| origins.program.file_of(it).path.as_str().ends_with(&end)),
    )?;
    Some((class, origins.method(class, action)?))
}
