//! The safe values of fields, and the safe generator of random numbers.

use super::imports;
use crate::fix::UNUSUAL;
use crate::fix::flag::{self, COOKIE_NOTE, RANDOM_NOTE, TLS_NOTE, flipped};
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

const FUNCTION: &str = "secureIntn";
const NO_COUNTERPART: Refusal = "`crypto/rand` has no function like this one. Make the value from \
    its `Text`, `Read` or `Int`.";

pub(super) fn verify_tls(site: &Site<'_>) -> Attempt<Rewrite> {
    Ok(flipped(
        site,
        TLS_NOTE,
        &["InsecureSkipVerify"],
        "true",
        "false",
    ))
}

pub(super) fn cookie_flags(site: &Site<'_>) -> Attempt<Rewrite> {
    if let Some(gin) = Call::of(site.sink) {
        let count = if flag::is_for_scripts(gin.args.first()) {
            1
        } else {
            2
        };
        let mut rewrite = Rewrite::new(COOKIE_NOTE);
        for flag in gin
            .args
            .iter()
            .skip(5)
            .take(count)
            .filter(|it| it.text() == "false")
        {
            rewrite.replace(*flag, "true");
        }
        return Ok(rewrite);
    }
    let fields = site.sink.field("body").ok_or(UNUSUAL)?;
    let settings = site.settings();
    let given = |wanted: &str| {
        settings
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, value)| value)
    };
    let names = &["Secure", "HttpOnly"][..if flag::is_for_scripts(given("Name")) {
        1
    } else {
        2
    }];
    let mut rewrite = flipped(site, COOKIE_NOTE, names, "false", "true");
    for name in names.iter().filter(|name| given(name).is_none()) {
        rewrite.append(site, fields, &format!("{name}: true"));
    }
    Ok(rewrite)
}

pub(super) fn secure_random<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let qualifier = call.receiver().ok_or(NO_COUNTERPART)?;
    let old = imports::all(site)
        .find(|it| it.name == qualifier.text() && it.path.starts_with("math/rand"));
    let old = old.ok_or(NO_COUNTERPART)?;
    let mut rewrite = Rewrite::new(RANDOM_NOTE);
    let declaration = format!("func {FUNCTION}(");
    match call.name().text() {
        "Read" => {
            let package = imports::package(site, &mut rewrite, "crypto/rand")?;
            rewrite.replace(qualifier, package);
        }
        "Intn" | "IntN" => {
            rewrite.replace(call.callee, FUNCTION);
            if !imports::package_files(site).any(|text| text.contains(&declaration)) {
                let rand = imports::package(site, &mut rewrite, "crypto/rand")?;
                let big = imports::package(site, &mut rewrite, "math/big")?;
                let end = site
                    .tree
                    .root()
                    .children()
                    .last()
                    .ok_or(UNUSUAL)?
                    .span()
                    .end;
                rewrite.insert(
                    end,
                    format!(
                        "\n\n{declaration}n int) int {{\n\
                     \tvalue, err := {rand}.Int({rand}.Reader, {big}.NewInt(int64(n)))\n\
                     \tif err != nil {{\n\t\tpanic(err)\n\t}}\n\
                     \treturn int(value.Int64())\n}}"
                    ),
                );
            }
        }
        _ => return Err(NO_COUNTERPART),
    }
    imports::remove_unused(site, &mut rewrite, old.path)?;
    Ok(rewrite)
}
