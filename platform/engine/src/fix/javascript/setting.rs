//! The safe values of options, and the safe generator of random numbers.

use super::string;
use crate::fix::UNUSUAL;
use crate::fix::flag::{
    self, AUTOESCAPE_NOTE, COOKIE_NOTE, ENTITIES_NOTE, RANDOM_NOTE, TLS_NOTE, flipped,
};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

pub(super) fn verify_tls(site: &Site<'_>) -> Attempt<Rewrite> {
    let mut rewrite = flipped(
        site,
        TLS_NOTE,
        &["rejectUnauthorized", "strictSSL"],
        "false",
        "true",
    );
    for (name, value) in site.settings() {
        if name == "NODE_TLS_REJECT_UNAUTHORIZED" {
            rewrite.replace(value, value.text().replace('0', "1"));
        }
    }
    Ok(rewrite)
}

pub(super) fn cookie_flags<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let is_one_cookie = call.name().text() == "cookie";
    let for_scripts = is_one_cookie && flag::is_for_scripts(call.args.first());
    let names = &["secure", "httpOnly"][..if for_scripts { 1 } else { 2 }];
    let mut rewrite = flipped(site, COOKIE_NOTE, names, "false", "true");
    let settings = site.settings();
    let given = |wanted: &str| {
        settings
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, value)| *value)
    };
    let object = |node| {
        Some(site.definition(node)?)
            .filter(|it| it.kind() == "object")
            .ok_or(UNUSUAL)
    };
    if is_one_cookie {
        let missing = names.iter().filter(|name| given(name).is_none());
        let missing = Vec::from_iter(missing.map(|name| format!("{name}: true")));
        match call.args.get(2) {
            _ if missing.is_empty() => {}
            Some(&options) => rewrite.append(site, object(options)?, &missing.join(", ")),
            None => rewrite.append(site, call.list, &format!("{{ {} }}", missing.join(", "))),
        }
    } else if given("secure").is_none() && site.file.text.contains("express-session") {
        // With `true`, express-session would set no cookie at all over plain HTTP.
        let secure = format!("secure: {}", string::quoted(site, "auto"));
        match given("cookie") {
            Some(cookie) => rewrite.append(site, object(cookie)?, &secure),
            None => rewrite.append(
                site,
                object(*call.args.first().ok_or(UNUSUAL)?)?,
                &format!("cookie: {{ {secure} }}"),
            ),
        }
        rewrite.add_note("With `auto` it is `Secure` whenever the connection is; behind a proxy, that needs Express's `trust proxy`.");
    }
    Ok(rewrite)
}

pub(super) fn autoescape(site: &Site<'_>) -> Attempt<Rewrite> {
    Ok(flipped(
        site,
        AUTOESCAPE_NOTE,
        &["autoescape"],
        "false",
        "true",
    ))
}

pub(super) fn no_entities(site: &Site<'_>) -> Attempt<Rewrite> {
    Ok(flipped(site, ENTITIES_NOTE, &["noent"], "true", "false"))
}

/// A number from 0 to 1 as before, with as many bits, so that the code around it can stay.
pub(super) fn secure_random(call: &Call<'_>) -> Attempt<Rewrite> {
    let mut rewrite = Rewrite::new(RANDOM_NOTE);
    rewrite.add_note("It has 53 bits; for a whole token, `crypto.randomUUID()` is stronger and simpler. Node has this `crypto` from version 19.");
    let bits = "globalThis.crypto.getRandomValues(new BigUint64Array(1))[0] >> 11n";
    rewrite.replace(call.node, format!("(Number({bits}) / 2 ** 53)"));
    Ok(rewrite)
}
