//! Parsers of XML and YAML that read only data.

use super::names;
use crate::fix::NO_SAFE_LOADER;
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

const NO_FACTORY: Refusal = "The parser's factory is not a variable of this method. Where it is made, \
    turn on the feature `http://apache.org/xml/features/disallow-doctype-decl`.";

pub(super) fn no_doctype<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let mut rewrite = Rewrite::new(
        "The parser no longer reads a document type, so a document that declares entities is refused.",
    );
    let receiver = call.receiver().ok_or(NO_FACTORY)?;
    let is_streaming = call.name().text().starts_with("createXML");
    // The factory is set where it is used: what its setter throws, that call throws too.
    let user = match is_streaming {
        true => call.node,
        false => site.definition(receiver).map_err(|_| NO_FACTORY)?,
    };
    let factory = user
        .object()
        .filter(|it| it.is_variable())
        .ok_or(NO_FACTORY)?
        .text();
    let line = match user.field_text("name") {
        "newDocumentBuilder" | "newSAXParser" => {
            format!(
                r#"{factory}.setFeature("http://apache.org/xml/features/disallow-doctype-decl", true);"#
            )
        }
        _ if is_streaming => {
            let class = names::class(site, &mut rewrite, "javax.xml.stream.XMLInputFactory");
            format!("{factory}.setProperty({class}.SUPPORT_DTD, false);")
        }
        _ => return Err(NO_FACTORY),
    };
    rewrite.lines_before(site, site.leading_statement(user)?, &[line]);
    Ok(rewrite)
}

pub(super) fn safe_yaml<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let receiver = call.receiver().ok_or(NO_SAFE_LOADER)?;
    let made = names::values(site, receiver);
    let creation = match made[..] {
        [only] => {
            Call::of(only).filter(|it| it.callee.text().ends_with("Yaml") && it.args.is_empty())
        }
        _ => None,
    };
    let creation = creation.ok_or(NO_SAFE_LOADER)?;
    let mut rewrite = Rewrite::new(
        "The safe constructor builds only plain data. A document that names a class is now an error.",
    );
    let options = names::class(site, &mut rewrite, "org.yaml.snakeyaml.LoaderOptions");
    let safe = names::class(
        site,
        &mut rewrite,
        "org.yaml.snakeyaml.constructor.SafeConstructor",
    );
    rewrite.replace(creation.list, format!("(new {safe}(new {options}()))"));
    Ok(rewrite)
}
