//! Bound parameters, for the toolkits that take them in a tagged template (Drizzle, Kysely, Prisma
//! and Postgres.js) or by name (TypeORM).

use super::{imports, string};
use crate::fix::UNUSUAL;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::sql::{self, HOLE, MIXED, NOT_A_VALUE, Parameter, Style};
use crate::fix::text::{self, Piece};

/// Whether the call is the unsafe twin of a tag.
pub(super) fn has_tag<'a>(site: &Site<'a>, call: &Call<'a>) -> bool {
    let receiver = call.receiver().map_or("", |it| it.text());
    let is_tag = |it: imports::Binding<'a>| it.name.text() == receiver && it.member == Some("sql");
    match call.name().text() {
        "raw" => matches!(receiver, "sql" | "Prisma") || imports::bindings(site).any(is_tag),
        name => matches!(name, "$queryRawUnsafe" | "$executeRawUnsafe" | "unsafe"),
    }
}

pub(super) fn into_tag<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let &[query] = &call.args[..] else {
        return Err(MIXED);
    };
    let mut rewrite = Rewrite::new(sql::NOTE);
    let pieces = string::read(site.take_definition(&mut rewrite, query)?)?;
    let statement = sql::bind_part(site, &pieces, Style::Tagged, 0)?;
    // The tag would bind a table's name too.
    let [Piece::Text(fixed)] = &statement.pieces[..] else {
        return Err(NOT_A_VALUE);
    };
    let (name, receiver) = (call.name(), call.receiver().ok_or(UNUSUAL)?);
    let prisma_tag =
        (name.text().strip_suffix("Unsafe")).or((receiver.text() == "Prisma").then_some("sql"));
    match prisma_tag {
        Some(tag) => rewrite.replace(name, tag),
        None => rewrite.splice(receiver.span().end, name.span().end, ""),
    }
    let mut values = statement
        .parameters
        .iter()
        .map(|parameter| match parameter {
            // Prisma tells the database that a string is text, which no number equals.
            Parameter::Bare(value) if prisma_tag.is_some() => {
                format!("Number({})", value.node.text())
            }
            other => code(site, other),
        });
    let mut template = String::new();
    for part in string::in_template(fixed).split(HOLE) {
        template += part;
        template.extend(values.next().map(|value| format!("${{{value}}}")));
    }
    rewrite.replace(call.list, format!("`{template}`"));
    Ok(rewrite)
}

pub(super) fn bind_by_name<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let (query, given) = match call.args[..] {
        [query] => (query, None),
        [query, given] if given.kind() == "object" => (query, Some(given)),
        _ => return Err(MIXED),
    };
    let (built, place) = site.rewritable(query)?;
    let pieces = string::read(built)?;
    if text::fixed(&pieces).contains('?') {
        return Err(MIXED);
    }
    let statement = sql::bind_part(site, &pieces, Style::Named, 0)?;
    let named = sql::names(site).zip(&statement.parameters);
    let named = named.map(|(name, it)| format!("{name}: {}", code(site, it)));
    let named = Vec::from_iter(named).join(", ");
    let mut rewrite = Rewrite::new(sql::NOTE);
    rewrite.replace(place, string::write(site, &statement.pieces));
    match given {
        Some(given) => rewrite.append(site, given, &named),
        None => rewrite.insert(query.span().end, format!(", {{ {named} }}")),
    }
    Ok(rewrite)
}

/// These toolkits, or MySQL's drivers below them, would expand an object or an array into SQL.
fn code<'a>(site: &Site<'a>, parameter: &Parameter<'a>) -> String {
    match parameter {
        Parameter::Count(value) => format!("Number({})", value.node.text()),
        Parameter::Value(value) | Parameter::Bare(value) => {
            format!("String({})", value.node.text())
        }
        Parameter::Text(pieces) => string::write(site, pieces),
        Parameter::Existing(_) => String::new(),
    }
}
