//! Imports and exports.

use super::component::is_markup;
use super::{JavaScript, unquoted};
use crate::ir::{Block, Expr, ExprKind, Item, Op, Shape, Span, Stmt, Sym};
use crate::lower::walk::Walk;
use crate::syntax::Node;

const EXPORTS: Sym = Sym::of("exports");

impl JavaScript<'_> {
    pub(super) fn program(&mut self, root: Node<'_>) -> Block {
        let span = root.span();
        let mut out = Block::new();
        // An object is known by its span, so these two need spans that no literal has.
        let object = |start, items| {
            Expr::new(
                Span { start, end: 0 },
                ExprKind::Aggregate(Shape::Map, items),
            )
        };
        self.define("exports", span, object(1, Vec::new()), &mut out);
        let record = object(2, vec![Item::Named(EXPORTS, self.b.read(span, "exports"))]);
        self.define("module", span, record, &mut out);
        self.statements(root.children().filter(|it| !is_markup(it)), &mut out);
        self.scoped(|this| {
            root.children()
                .filter(is_markup)
                .for_each(|it| this.markup(it, &mut out))
        });
        let whole = std::mem::take(&mut self.exported_whole);
        if !whole.is_empty() {
            out.push(self.store_export(Sym::BASES, Expr::op(Span::default(), Op::Union, whole)));
        }
        out.append(&mut self.exports);
        out.push(Stmt::Return(
            self.b.read(span, "module").field(span, EXPORTS),
        ));
        out
    }

    pub(super) fn imported(&mut self, specifier: Node<'_>) -> Expr {
        Expr::new(
            specifier.span(),
            ExprKind::Import(self.b.import(unquoted(specifier))),
        )
    }

    /// A variable or, where the grammar was given a name in its place, `import("a")`.
    pub(super) fn name(&mut self, node: Node<'_>) -> Expr {
        let (text, span) = (node.text(), node.span());
        let call = text.strip_prefix("import(");
        match call.and_then(|call| call.split(['"', '\'']).nth(1)) {
            Some(specifier) => Expr::new(span, ExprKind::Import(self.b.import(specifier))),
            None => self.b.read(span, text),
        }
    }

    fn imported_name(&mut self, specifier: Node<'_>, name: &str) -> Expr {
        let (module, span) = (self.imported(specifier), specifier.span());
        match name {
            "default" => Expr::op(span, Op::DefaultExport, [module]),
            _ => module.field(span, Sym::of(name)),
        }
    }

    pub(super) fn import(&mut self, node: Node<'_>, out: &mut Block) {
        let required = node.find("import_require_clause");
        let Some(source) = required.unwrap_or(node).field("source") else {
            return;
        };
        for part in required
            .or(node.find("import_clause"))
            .into_iter()
            .flat_map(Node::children)
        {
            let mut define = |this: &mut Self, name: Node<'_>, value| {
                this.define(name.text(), name.span(), value, out)
            };
            match part.kind() {
                "identifier" => {
                    let value = self.imported_name(source, "default");
                    define(self, part, value);
                }
                "namespace_import" => {
                    let value = self.imported(source);
                    define(self, part.first().unwrap_or(part), value);
                }
                "named_imports" => {
                    for item in part.children() {
                        let Some(name) = item.field("name") else {
                            continue;
                        };
                        let value = self.imported_name(source, unquoted(name));
                        define(self, item.field("alias").unwrap_or(name), value);
                    }
                }
                _ => {}
            }
        }
    }

    fn store_export(&mut self, name: Sym, value: Expr) -> Stmt {
        Stmt::assign(
            self.b
                .read(value.span, "exports")
                .field(Span::default(), name),
            value,
        )
    }

    pub(super) fn export(&mut self, node: Node<'_>, out: &mut Block) {
        let span = node.span();
        let source = node.field("source");
        let mut exported = Vec::new();
        if let Some(declaration) = node.field("declaration") {
            self.stmt(declaration, out);
            // A Svelte component's property.
            if declaration.text().split([':', ';']).next() == Some("let data") {
                out.push(Stmt::assign(
                    self.b.read(span, "data"),
                    self.page_data(span),
                ));
            }
            for name in declared_names(declaration) {
                let key = node
                    .find("default")
                    .map_or(Sym::of(name.text()), |_| Sym::DEFAULT);
                let value = self.b.read(name.span(), name.text());
                // Decorators before `export` belong to this node, not to the class.
                self.decorate(node, |this| this.b.read(name.span(), name.text()), out);
                exported.push((key, value));
            }
        } else if let Some(value) = node.field("value") {
            let value = self.expr(value);
            return out.push(self.store_export(Sym::DEFAULT, value));
        } else if let Some(clause) = node.find("export_clause") {
            for item in clause.children() {
                let Some(name) = item.field("name") else {
                    continue;
                };
                let value = match source {
                    Some(source) => self.imported_name(source, unquoted(name)),
                    None => self.b.read(name.span(), name.text()),
                };
                exported.push((
                    Sym::of(unquoted(item.field("alias").unwrap_or(name))),
                    value,
                ));
            }
        } else if let Some(source) = source {
            let module = self.imported(source);
            match node.find("namespace_export").and_then(Node::first) {
                Some(name) => exported.push((Sym::of(unquoted(name)), module)),
                None => self.exported_whole.push(module),
            }
        } else if let Some(value) = node.first() {
            // TypeScript's `export = value`.
            let place = self.b.read(span, "module").field(span, EXPORTS);
            out.push(Stmt::assign(place, self.expr(value)));
        }
        for (key, value) in exported {
            let store = self.store_export(key, value);
            self.exports.push(store);
        }
    }

    /// A TypeScript namespace is a module within the file.
    pub(super) fn namespace(&mut self, node: Node<'_>, out: &mut Block) {
        let (span, name) = (node.span(), node.field_text("name"));
        self.define(
            name,
            span,
            Expr::new(span, ExprKind::Aggregate(Shape::Map, Vec::new())),
            out,
        );
        let namespace = self.b.read(span, name);
        let outer = std::mem::take(&mut self.exports);
        self.scoped(|this| {
            this.define("exports", span, namespace, out);
            this.statements(node.field("body").into_iter().flat_map(Node::children), out);
        });
        out.extend(std::mem::replace(&mut self.exports, outer));
    }
}

/// The variables that a declaration introduces.
fn declared_names(declaration: Node<'_>) -> Vec<Node<'_>> {
    let mut names = Vec::new();
    let mut pending = vec![declaration];
    while let Some(node) = pending.pop() {
        match node.kind() {
            "identifier" | "type_identifier" | "shorthand_property_identifier_pattern" => {
                names.push(node)
            }
            "lexical_declaration"
            | "variable_declaration"
            | "object_pattern"
            | "array_pattern"
            | "rest_pattern" => {
                pending.extend(node.children());
            }
            "pair_pattern" => pending.extend(node.field("value")),
            "assignment_pattern" | "object_assignment_pattern" => {
                pending.extend(node.field("left"))
            }
            "interface_declaration" | "type_alias_declaration" | "function_signature" => {}
            _ => pending.extend(node.field("name")),
        }
    }
    names
}
