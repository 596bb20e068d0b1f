//! Readers of data in place of those that can run code.

use super::imports;
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::{NO_SAFE_LOADER, evaluation};

pub(super) fn safe_yaml<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let safe = match &*imports::resolve(site, call.callee) {
        "yaml.load" | "yaml.unsafe_load" => "safe_load",
        "yaml.load_all" | "yaml.unsafe_load_all" => "safe_load_all",
        _ => {
            return Err(NO_SAFE_LOADER);
        }
    };
    let mut rewrite = Rewrite::new(
        "The safe loader builds only plain data. A document with `!!python` tags is now an error.",
    );
    if let Some(loader) = call.keyword("Loader").or(call.args.get(1).copied()) {
        let value = loader.field("value").unwrap_or(loader);
        if !imports::resolve(site, value).starts_with("yaml.") {
            return Err("This loader is the project's own. Derive it from `yaml.SafeLoader`.");
        }
        rewrite.remove_argument(call.list, loader)?;
    }
    let name = match call.callee.member() {
        Some(_) => safe.to_owned(),
        None => imports::name(site, &mut rewrite, "yaml", safe),
    };
    rewrite.replace(call.name(), name);
    Ok(rewrite)
}

pub(super) fn literal_eval<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    evaluation::reads_data(site, call, super::string::read)?;
    let mut rewrite = Rewrite::new(
        "`literal_eval` reads the same numbers, strings, lists and dicts, and raises `ValueError` \
         for anything else, arithmetic included.",
    );
    let name = imports::name(site, &mut rewrite, "ast", "literal_eval");
    rewrite.replace(call.callee, name);
    Ok(rewrite)
}
