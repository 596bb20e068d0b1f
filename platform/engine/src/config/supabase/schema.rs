//! The tables and policies that a series of migrations leaves.

use std::collections::BTreeMap;

use super::tokens::{self, Kind, Token, Words};
use crate::SourceFile;
use crate::config::tree::Span;

/// The roles of Supabase's API, whose key every visitor has.
const API_ROLES: [&str; 2] = ["anon", "authenticated"];
const PRIVATE_COLUMNS: &str =
    "address api_key birth email iban password phone salary secret ssn token";

#[derive(Clone)]
pub(super) struct Place<'f> {
    pub(super) file: &'f SourceFile,
    pub(super) span: Span,
}

#[derive(Default)]
pub(super) struct Table<'f> {
    /// The statement that left it without row-level security.
    pub(super) unprotected_by: Option<Place<'f>>,
    /// Whether code that builds its statements may have protected it.
    pub(super) may_be_protected: bool,
    /// For each of [`API_ROLES`].
    is_revoked: [bool; 2],
    pub(super) private_column: Option<String>,
    pub(super) policies: BTreeMap<String, Policy<'f>>,
}

impl Table<'_> {
    pub(super) fn is_reachable(&self) -> bool {
        self.is_revoked.contains(&false)
    }
}

pub(super) struct Policy<'f> {
    pub(super) place: Place<'f>,
    /// `all`, `select`, `insert`, `update` or `delete`.
    pub(super) command: String,
    pub(super) roles: Vec<String>,
    /// On existing rows, or on new ones if it has no other.
    pub(super) condition: String,
    pub(super) is_restrictive: bool,
}

#[derive(Default)]
pub(super) struct Schema<'f> {
    /// By `schema.name`.
    pub(super) tables: BTreeMap<String, Table<'f>>,
    is_revoked_by_default: [bool; 2],
    has_protecting_code: bool,
    protects_new_tables: bool,
}

impl<'f> Schema<'f> {
    pub(super) fn migrate(&mut self, file: &'f SourceFile) {
        let all = tokens::read(&file.text, 0..file.text.len()).unwrap_or_default();
        for statement in statements(&all) {
            self.apply(statement, file);
            let mut words = Words(statement);
            let is_block = words.eat("do");
            let bodies = statement.iter().filter(|it| it.kind == Kind::Text);
            for body in bodies.filter(|_| is_block || words.eat("create")) {
                self.read_code(body, is_block, file);
            }
        }
    }

    /// The statements of a `DO` block are taken to run, whatever conditions stand before them.
    fn read_code(&mut self, body: &Token, is_run: bool, file: &'f SourceFile) {
        let inner = tokens::read(&file.text, body.span.clone()).unwrap_or_default();
        for statement in statements(&inner).filter(|_| is_run) {
            let starts = |it: &Token| {
                it.kind == Kind::Word && matches!(&*it.text, "create" | "alter" | "drop" | "revoke")
            };
            if let Some(start) = statement.iter().position(starts) {
                self.apply(&statement[start..], file);
            }
        }
        let mut built = inner.iter().filter(|it| it.kind == Kind::Text);
        if built.any(|it| it.text.to_lowercase().contains("enable row level security")) {
            self.has_protecting_code = true;
            (self.tables.values_mut()).for_each(|it| it.may_be_protected = true);
        }
    }

    fn apply(&mut self, statement: &[Token], file: &'f SourceFile) -> Option<()> {
        let span = statement.first()?.span.start..statement.last()?.span.end;
        let (mut words, place) = (Words(statement), Place { file, span });
        if words.eat("create table") || words.eat("create unlogged table") {
            let keeps = words.eat("if not exists");
            let name = words.table()?;
            if !(keeps && self.tables.contains_key(&name)) {
                let table = Table {
                    unprotected_by: Some(place),
                    may_be_protected: self.protects_new_tables,
                    is_revoked: self.is_revoked_by_default,
                    private_column: private_column(words),
                    policies: BTreeMap::new(),
                };
                self.tables.insert(name, table);
            }
        } else if words.eat("alter table") {
            self.alter_table(words, place);
        } else if words.eat("drop table") {
            words.eat("if exists");
            for name in words.list(Words::table) {
                self.tables.remove(&name);
            }
        } else if words.eat("create policy") || words.eat("alter policy") {
            self.set_policy(words, place);
        } else if words.eat("drop policy") {
            words.eat("if exists");
            let (name, table) = (words.word()?, words.after("on")?.table()?);
            self.tables.get_mut(&table)?.policies.remove(name);
        } else if words.eat("create event trigger") {
            self.protects_new_tables |= self.has_protecting_code;
        } else {
            self.set_privileges(words);
        }
        Some(())
    }

    fn alter_table(&mut self, mut words: Words<'_>, place: Place<'f>) -> Option<()> {
        words.eat("if exists");
        words.eat("only");
        let name = words.table()?;
        let (schema, bare) = name.split_once('.')?;
        let moved = if words.eat("rename to") {
            format!("{schema}.{}", words.word()?)
        } else if words.eat("set schema") {
            format!("{}.{bare}", words.word()?)
        } else {
            name.clone()
        };
        let mut table = self.tables.remove(&name).unwrap_or_default();
        if words.after("enable row level security").is_some() {
            table.unprotected_by = None;
        } else if words.after("disable row level security").is_some() {
            (table.unprotected_by, table.may_be_protected) = (Some(place), false);
        } else if words.eat("add") {
            table.private_column = table.private_column.or(private_column(words));
        }
        self.tables.insert(moved, table);
        Some(())
    }

    fn set_policy(&mut self, mut words: Words<'_>, place: Place<'f>) -> Option<()> {
        let name = words.word()?;
        words.eat("on");
        let policies = &mut self.tables.entry(words.table()?).or_default().policies;
        let mut policy = policies.remove(name).unwrap_or_else(|| Policy {
            place: place.clone(),
            command: "all".to_owned(),
            roles: vec!["public".to_owned()],
            condition: String::new(),
            is_restrictive: false,
        });
        let name = if words.eat("rename to") {
            words.word()?
        } else {
            name
        };
        policy.is_restrictive |= !words.eat("as permissive") && words.eat("as restrictive");
        if words.eat("for") {
            policy.command = words.word()?.to_owned();
        }
        if words.eat("to") {
            policy.roles = words.list(|it| it.word().map(str::to_owned));
        }
        let is_only_check = policy.condition.is_empty() || policy.command == "insert";
        if words.eat("using") || (is_only_check && words.eat("with check")) {
            (policy.condition, policy.place) = (words.condition(), place);
        }
        policies.insert(name.to_owned(), policy);
        Some(())
    }

    fn set_privileges(&mut self, mut words: Words<'_>) -> Option<()> {
        let is_default = words.eat("alter default privileges");
        let revoked = words
            .after("revoke")
            .filter(|_| is_default || words.eat("revoke"));
        let rest = revoked.or_else(|| words.after("grant"))?;
        // While reading is left, the table is still open.
        if revoked.is_some_and(|mut it| !it.eat("all") && it.after("select").is_none()) {
            return None;
        }
        let mut on = rest.after("on")?;
        let roles = on
            .after(if revoked.is_some() { "from" } else { "to" })?
            .list(Words::word);
        let set = |flags: &mut [bool; 2]| {
            let named = flags
                .iter_mut()
                .zip(API_ROLES)
                .filter(|it| roles.contains(&it.1));
            named.for_each(|it| *it.0 = revoked.is_some());
        };
        if is_default {
            on.eat("tables")
                .then(|| set(&mut self.is_revoked_by_default));
        } else if on.eat("all tables in schema public") {
            (self.tables.values_mut()).for_each(|it| set(&mut it.is_revoked));
        } else {
            on.eat("table");
            for name in on.list(Words::table) {
                self.tables
                    .entry(name)
                    .and_modify(|it| set(&mut it.is_revoked));
            }
        }
        Some(())
    }
}

fn statements(tokens: &[Token]) -> impl Iterator<Item = &[Token]> {
    tokens.split(|it| it.kind == Kind::Sign && it.text == ";")
}

fn private_column(words: Words<'_>) -> Option<String> {
    let is_private = |name: &str| {
        let is_part = |it| name == it || name.strip_suffix(it).is_some_and(|it| it.ends_with('_'));
        PRIVATE_COLUMNS.split(' ').any(is_part) || name.starts_with("password_")
    };
    let mut names = words.0.iter().filter(|it| it.kind == Kind::Word);
    names
        .find(|it| is_private(&it.text))
        .map(|it| it.text.clone())
}
