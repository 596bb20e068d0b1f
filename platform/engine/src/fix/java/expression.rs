//! A context in which Spring's expressions can only read data.

use super::names;
use crate::fix::NO_REWRITE;
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

const CONTEXT: &str = "org.springframework.expression.spel.support.SimpleEvaluationContext";
const OWN_CONTEXT: Refusal = "The expression is evaluated elsewhere, or in a context of the program's \
    own. Evaluate it in a `SimpleEvaluationContext`, which names no class and calls no constructor.";

pub(super) fn restrict<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let outer;
    let evaluation = match call.name().text() {
        "getValue" => call,
        "parseExpression" | "parseRaw" => {
            outer = site.parent(call.node).and_then(Call::of);
            outer
                .as_ref()
                .filter(|it| it.name().text() == "getValue")
                .ok_or(OWN_CONTEXT)?
        }
        _ => return Err(NO_REWRITE),
    };
    let is_context =
        |text: &str| text.ends_with("ontext") || text.contains("Context(") || text == "ctx";
    if !site.file.text.contains("org.springframework.expression") {
        return Err(NO_REWRITE);
    } else if evaluation.args.iter().any(|it| is_context(it.text())) {
        return Err(OWN_CONTEXT);
    }
    let mut rewrite = Rewrite::new(
        "The expression can now compute and read properties, and can no longer name a class, make \
         an object or call a method.",
    );
    let class = names::class(site, &mut rewrite, CONTEXT);
    let comma = if evaluation.args.is_empty() { "" } else { ", " };
    let context = format!("{class}.forReadOnlyDataBinding().build(){comma}");
    rewrite.insert(evaluation.list.span().start + 1, context);
    Ok(rewrite)
}
