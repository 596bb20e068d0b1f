//! MyBatis's XML, as far as it writes a method's parameters into a statement.
//!
//! The context holds, under a statement's id, the parameters of the method that runs it.

use std::sync::LazyLock;

use regex::Regex;

use crate::ir::{Block, Expr, Item, Span, Stmt, Sym};
use crate::lower::Builder;
use crate::syntax::compiled;

static TAG: LazyLock<Regex> = LazyLock::new(|| {
    compiled(
        r#"(?s)<!--.*?-->|<(select|insert|update|delete|sql|include|foreach)\s([^>]*)>|\$\{\s*([A-Za-z0-9_.]+)"#,
    )
});

/// A statement, or a fragment that statements include.
#[derive(Default)]
struct Statement<'s> {
    id: &'s str,
    includes: Vec<&'s str>,
    /// Each `${…}`, as a path from the parameters.
    holes: Vec<(Span, Vec<&'s str>)>,
}

pub(crate) fn lower(builder: &mut Builder, source: &str) -> Block {
    let (all, mut out) = (statements(source), Block::new());
    for statement in &all {
        let included = all.iter().filter(|it| statement.includes.contains(&it.id));
        for (span, path) in included.chain([statement]).flat_map(|it| &it.holes) {
            let given = builder
                .read(*span, "self")
                .field(*span, Sym::of(statement.id));
            let step = |base: Expr, name: &&str| match *name {
                "*" => base.element(),
                name => base.field(*span, Sym::of(name)),
            };
            let value = Item::Positional(path.iter().take(8).fold(given, step));
            out.push(Stmt::Eval(
                builder.read(*span, "<sql>").call(*span, vec![value]),
            ));
        }
    }
    out
}

fn statements(source: &str) -> Vec<Statement<'_>> {
    let (mut all, mut loops) = (Vec::<Statement<'_>>::new(), Vec::new());
    for tag in TAG.captures_iter(source) {
        let part = |group| tag.get(group).map_or("", |it| it.as_str());
        let value = |name| attribute(part(2), name);
        match (part(1), all.last_mut()) {
            ("include", Some(open)) => open.includes.extend(value("refid").rsplit('.').next()),
            ("foreach", _) => loops.push((value("item"), value("collection"))),
            ("", Some(open)) if !part(3).is_empty() => {
                let mut path = Vec::from_iter(part(3).split('.'));
                if let Some((_, list)) = loops.iter().rfind(|it| it.0 == path[0]) {
                    path.splice(..1, list.split('.').chain(["*"]));
                }
                let (start, end) = (tag.get_match().start() as u32, tag.get_match().end() as u32);
                open.holes.push((Span { start, end }, path));
            }
            ("" | "include", _) => {}
            _ => {
                loops.clear();
                all.push(Statement {
                    id: value("id"),
                    ..Statement::default()
                });
            }
        }
    }
    all
}

fn attribute<'s>(attributes: &'s str, name: &str) -> &'s str {
    let mut parts = attributes.split(['"', '\'']);
    let is_name = |it: &&str| it.trim().trim_end_matches(['=', ' ']) == name;
    parts.find(is_name).and_then(|_| parts.next()).unwrap_or("")
}
