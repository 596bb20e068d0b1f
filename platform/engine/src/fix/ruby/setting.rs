//! The safe values of options, the safe loader, and the safe generator of random numbers.

use super::require;
use crate::fix::flag::{COOKIE_NOTE, RANDOM_NOTE, TLS_NOTE, flipped};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;
use crate::fix::{NO_SAFE_LOADER, UNUSUAL};

pub(super) fn verify_tls(site: &Site<'_>) -> Attempt<Rewrite> {
    let mut rewrite = flipped(site, TLS_NOTE, &["verify", "verify_ssl"], "false", "true");
    for (_, value) in site.settings() {
        if value.text().ends_with("::VERIFY_NONE") {
            rewrite.replace(value, value.text().replace("NONE", "PEER"));
        }
    }
    Ok(rewrite)
}

pub(super) fn verify_jwt(call: &Call<'_>) -> Attempt<Rewrite> {
    match call.args[..] {
        [_, key, verify, ..] if key.text() != "nil" && call.list.text().contains("algorithm") => {
            let mut rewrite =
                Rewrite::new("The signature is now checked, and with it the token's expiry.");
            rewrite.replace(verify, "true");
            Ok(rewrite)
        }
        _ => Err("The call has no key or no algorithm to verify with."),
    }
}

pub(super) fn cookie_flags(site: &Site<'_>) -> Attempt<Rewrite> {
    Ok(flipped(
        site,
        COOKIE_NOTE,
        &["secure", "httponly"],
        "false",
        "true",
    ))
}

pub(super) fn escape_json(site: &Site<'_>) -> Attempt<Rewrite> {
    let note = "JSON now spells `<`, `>` and `&` as escapes, which every JSON reader takes for the same text.";
    Ok(flipped(
        site,
        note,
        &["escape_html_entities_in_json"],
        "false",
        "true",
    ))
}

pub(super) fn safe_yaml(call: &Call<'_>) -> Attempt<Rewrite> {
    let is_yaml = call
        .receiver()
        .is_some_and(|it| matches!(it.text(), "YAML" | "Psych"));
    if !is_yaml || !call.name().text().ends_with("load") {
        return Err(NO_SAFE_LOADER);
    }
    let mut rewrite = Rewrite::new(
        "The safe loader builds only plain data. A symbol, a date, an object or an alias is now an error, unless `permitted_classes` or `aliases` allows it.",
    );
    rewrite.replace(call.name(), "safe_load");
    Ok(rewrite)
}

pub(super) fn secure_random(site: &Site<'_>) -> Attempt<Rewrite> {
    let method = site.sink.member().unwrap_or(site.sink);
    if method.text() != "rand"
        || site
            .sink
            .object()
            .is_some_and(|it| !["Random", "Random.new", "Kernel"].contains(&it.text()))
    {
        return Err(UNUSUAL);
    }
    let mut rewrite = Rewrite::new(RANDOM_NOTE);
    require(site, &mut rewrite, "securerandom");
    rewrite.splice(
        site.sink.span().start,
        method.span().end,
        "SecureRandom.random_number",
    );
    Ok(rewrite)
}
