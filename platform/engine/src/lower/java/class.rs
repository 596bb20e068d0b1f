//! Java's classes, records, enumerations and their members.

use std::collections::BTreeMap;

use super::definition::Definition;
use super::{CONSTRUCTOR, Class, Java, annotations, lombok};
use crate::ir::{Block, Expr, ExprKind, FunctionKind, Item, Op, Span, Stmt, Sym, Var};
use crate::lower::walk::Walk;
use crate::syntax::Node;

/// Overloads share a name, and a call picks among them by its arguments.
type Members = BTreeMap<String, Vec<Expr>>;

pub(super) fn is_class(node: &Node<'_>) -> bool {
    matches!(
        node.kind(),
        "class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration"
    )
}

impl Java<'_> {
    /// Lowers the contents of a file or the nested classes of `outer`. Every class exists before
    /// any is filled in, so that one can extend another that follows it.
    pub(super) fn declarations<'t>(
        &mut self,
        nodes: impl Iterator<Item = Node<'t>>,
        outer: Option<Var>,
        out: &mut Block,
    ) {
        let (classes, others): (Vec<_>, Vec<_>) = nodes.partition(is_class);
        let (imports, others): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|node| node.kind() == "import_declaration");
        imports
            .into_iter()
            .for_each(|import| self.import(import, out));
        let mut declare = |node: &Node<'_>| {
            let (name, span) = (node.field_text("name"), node.span());
            let class = self.b.add_function(name, span, FunctionKind::Class, None);
            let made = || Expr::new(span, ExprKind::Class(class, Vec::new()));
            self.define(name, span, made(), out);
            out.extend(outer.map(|outer| {
                Stmt::assign(Expr::var(span, outer).field(span, Sym::of(name)), made())
            }));
            class
        };
        let indices: Vec<_> = classes.iter().map(&mut declare).collect();
        for (node, class) in classes.into_iter().zip(indices) {
            let lists = node
                .children()
                .filter(|child| matches!(child.kind(), "super_interfaces" | "extends_interfaces"));
            let interfaces = lists.filter_map(Node::first).flat_map(Node::children);
            let bases = node
                .field("superclass")
                .and_then(Node::first)
                .into_iter()
                .chain(interfaces);
            let mut bases: Vec<_> = bases.map(|base| self.type_of(base)).collect();
            if node.kind() == "enum_declaration" {
                bases.push(self.qualified(node.span(), ["java", "lang", "Enum"]));
            }
            self.deeper(|this| this.class(node, node.field("body"), class, bases, out));
        }
        let (methods, others): (Vec<_>, Vec<_>) = others
            .into_iter()
            .partition(|node| node.kind() == "method_declaration");
        self.free_methods(methods, out);
        out.extend(self.stmts(others));
    }

    fn import(&mut self, node: Node<'_>, out: &mut Block) {
        let Some(path) = node.first() else { return };
        if node.find("module").is_some() {
            for package in packages_of_module(path.text()) {
                let import = self.b.import(package);
                self.b.wildcard_imports.push(import);
            }
            return;
        }
        if node.find("asterisk").is_some() {
            let import = self.b.import(path.text());
            return self.b.wildcard_imports.push(import);
        }
        self.b.imported_names.push(path.text().into());
        let name = path.field("name").unwrap_or(path).text();
        let value = self.qualified(path.span(), path.text().split('.'));
        self.define(name, path.span(), value, out);
        self.b.keep_private(name);
    }

    /// Fills in a class, and gives the variable that holds it.
    pub(super) fn class(
        &mut self,
        node: Node<'_>,
        body: Option<Node<'_>>,
        class: u32,
        bases: Vec<Expr>,
        out: &mut Block,
    ) -> Var {
        let span = node.span();
        let var = self
            .b
            .hold(Expr::new(span, ExprKind::Class(class, bases)), out);
        self.b.share(var);
        for annotation in annotations(node) {
            let class = Item::Positional(Expr::var(span, var));
            out.push(Stmt::Eval(
                self.expr(annotation).call(annotation.span(), vec![class]),
            ));
        }
        let class = Definition::new(node, body, class, var);
        let methods = class.members_of_kind("method_declaration");
        let inner = class.members_of_kind("class_declaration");
        let fields = class.fields.iter().map(|it| (it.name(), it.is_static));
        let logger = lombok::logger(node).map(|_| (lombok::LOGGER, true));
        self.classes.push(Class {
            name: node.field_text("name").into(),
            inner: (inner.filter(|inner| !class.is_static(*inner)))
                .map(|inner| inner.field_text("name").into())
                .collect(),
            var,
            fields: (logger.into_iter().chain(fields))
                .map(|(name, is_static)| (name.into(), is_static))
                .collect(),
            methods: methods
                .map(|method| (method.field_text("name").into(), class.is_static(method)))
                .collect(),
        });
        self.scoped(|this| {
            this.declarations(
                class.members.iter().copied().filter(is_class),
                Some(var),
                out,
            );
            this.instance_members(&class, out);
            this.static_members(&class, out);
        });
        self.classes.pop();
        var
    }

    /// Stores a class's methods and constructors on it, and the types of its instances' fields.
    fn instance_members(&mut self, class: &Definition<'_>, out: &mut Block) {
        let mut named = Members::new();
        for &member in &class.members {
            let name = match member.kind() {
                "method_declaration" => member.field_text("name"),
                "constructor_declaration" => CONSTRUCTOR,
                _ => continue,
            };
            let method = self.annotated_method(member, name, Some(class), out);
            named.entry(name.to_owned()).or_default().push(method);
        }
        let mut written = self.implied_members(class);
        written.extend(self.lombok_members(class, out));
        for field in class.instance_fields() {
            let declared = self.typed(Expr::opaque(field.span()), field.declared());
            written.push((field.name().to_owned(), declared));
            // The models say which annotations give a pattern that the field must match.
            for pattern in annotations(field.declaration).filter(|it| it.text().contains("regexp"))
            {
                written.push((field.name().to_owned(), self.expr(pattern)));
            }
        }
        for (name, value) in written {
            named.entry(name).or_default().push(value);
        }
        for (name, values) in named {
            let values = Expr::op(class.node.span(), Op::Union, values);
            out.push(Stmt::assign(class.member(&name), values));
        }
    }

    fn static_members(&mut self, class: &Definition<'_>, out: &mut Block) {
        for &member in &class.members {
            let span = member.span();
            match member.kind() {
                "static_initializer" => out.extend(self.stmts(member.first())),
                "enum_constant" => {
                    let mut var = class.var;
                    if let Some(body) = member.field("body") {
                        let own = self.b.add_function("", span, FunctionKind::Class, None);
                        let bases = vec![Expr::var(span, var)];
                        let made =
                            self.deeper(|this| this.class(body, Some(body), own, bases, out));
                        var = made.unwrap_or(var);
                    }
                    let made = Expr::var(span, var).call(span, self.arguments(member));
                    out.push(Stmt::assign(class.member(member.field_text("name")), made));
                }
                _ if class.is_static(member) => member.fields("declarator").for_each(|one| {
                    let value = self.part(one, "value");
                    let value = self.typed(value, member.field("type"));
                    out.push(Stmt::assign(class.member(one.field_text("name")), value));
                }),
                _ => {}
            }
        }
    }

    /// Methods outside any class, as a compact source file or a JSP page has them.
    fn free_methods(&mut self, methods: Vec<Node<'_>>, out: &mut Block) {
        let mut named = Members::new();
        for method in methods {
            let name = method.field_text("name");
            let value = self.annotated_method(method, name, None, out);
            named.entry(name.to_owned()).or_default().push(value);
        }
        for (name, values) in named {
            let values = Expr::op(Span::default(), Op::Union, values);
            self.define(&name, Span::default(), values, out);
            self.b.keep_private(&name);
        }
    }
}

/// What `import module` brings in, as far as a program's security depends on it.
fn packages_of_module(module: &str) -> Vec<&str> {
    const BASE: &str = "java.io java.lang.reflect java.net java.nio.file java.security java.text \
        java.util java.util.concurrent java.util.function java.util.regex java.util.stream \
        java.util.zip javax.crypto javax.crypto.spec javax.net.ssl";
    let packages = match module {
        "java.base" | "java.se" => BASE,
        "java.sql" => "java.sql javax.sql",
        "java.logging" => "java.util.logging",
        "java.naming" => "javax.naming javax.naming.directory javax.naming.ldap",
        "java.scripting" => "javax.script",
        "java.xml" => "javax.xml.parsers javax.xml.stream javax.xml.transform javax.xml.xpath",
        // By convention a module has the name of its main package.
        other => other,
    };
    packages.split_whitespace().collect()
}
