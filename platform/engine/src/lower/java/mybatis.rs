//! The bodies that MyBatis gives the methods of a mapper's interface.

use super::definition::Definition;
use super::{Java, annotations};
use crate::ir::{Block, Expr, ExprKind, Item, Op, Shape, Stmt, Sym};
use crate::lower::walk::Walk;
use crate::syntax::Node;

impl Java<'_> {
    /// Runs the statement in a method's annotation, or in the XML file of its interface's name.
    pub(super) fn mapped_body(
        &mut self,
        class: &Definition<'_>,
        method: Node<'_>,
        out: &mut Block,
    ) {
        let (name, head) = (class.node.field_text("name"), class.node.before());
        if class.node.kind() != "interface_declaration" {
            return;
        }
        let is_sure = head.contains("org.apache.ibatis")
            || (head.contains("mybatis") && name.ends_with("Dao"));
        if !is_sure && (!name.ends_with("Mapper") || head.contains("org.mapstruct")) {
            return;
        }
        let span = method.field("name").unwrap_or(method).span();
        let parameters = self.parameters_by_name(method);
        let parameters = self.b.hold(parameters, out);
        let is_statement = |it: &Node<'_>| {
            matches!(
                it.field_text("name"),
                "Select" | "Insert" | "Update" | "Delete"
            )
        };
        for statement in annotations(method).filter(is_statement) {
            for hole in statement.text().split("${").skip(1) {
                let (at, path) = (
                    statement.span(),
                    hole.split(['}', ',']).next().unwrap_or(""),
                );
                let value = Expr::var(at, parameters).path(at, path.split('.'));
                out.push(Stmt::Eval(self.intrinsic("<sql>", at, [value])));
            }
        }
        let own = Item::Named(
            Sym::of(method.field_text("name")),
            Expr::var(span, parameters),
        );
        let context = Expr::new(method.span(), ExprKind::Aggregate(Shape::Map, vec![own]));
        let file = Expr::string(span, &format!("{name}.xml"));
        out.push(Stmt::Eval(self.intrinsic(
            "<mapper>",
            span,
            [file, context],
        )));
        // An interface that only has the name of one stays a function of which nothing is known.
        let given = (!is_sure).then(|| Expr::var(span, parameters));
        out.push(Stmt::Return(self.intrinsic("<mapped>", span, given)));
    }

    /// A lone parameter without `@Param` also gives its own properties.
    fn parameters_by_name(&mut self, method: Node<'_>) -> Expr {
        let list = method.field("parameters").unwrap_or(method);
        let (mut entries, mut lone) = (Vec::new(), None);
        for (parameter, position) in list.children().zip(1..) {
            let variable = parameter.field("name").unwrap_or(parameter);
            let given = annotations(parameter).find(|it| it.field_text("name") == "Param");
            let given = given.and_then(|it| it.text().split('"').nth(1));
            for name in [
                given.unwrap_or(variable.text()),
                &format!("param{position}"),
            ] {
                let value = self.b.read(variable.span(), variable.text());
                entries.push(Item::Named(Sym::of(name), value));
            }
            lone = (position == 1 && given.is_none()).then_some(variable);
        }
        let lone = lone.map(|it| self.b.read(it.span(), it.text()));
        let map = Expr::new(list.span(), ExprKind::Aggregate(Shape::Map, entries));
        Expr::op(
            list.span(),
            Op::Union,
            Vec::from_iter(lone.into_iter().chain([map])),
        )
    }
}
