//! The safe values of flags, and the safe generator of random numbers.

use super::imports;
use crate::fix::UNUSUAL;
use crate::fix::flag::{
    self, AUTOESCAPE_NOTE, COOKIE_NOTE, ENTITIES_NOTE, RANDOM_NOTE, TLS_NOTE, flipped,
};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::{Call, assigned};
use crate::fix::site::Site;

pub(super) fn verify_tls(site: &Site<'_>) -> Attempt<Rewrite> {
    let mut rewrite = flipped(
        site,
        TLS_NOTE,
        &["verify", "ssl", "verify_ssl"],
        "False",
        "True",
    );
    for (name, value) in site.settings() {
        if matches!(name, "cert_reqs" | "verify_mode") && value.text().contains("NONE") {
            rewrite.replace(value, value.text().replace("NONE", "REQUIRED"));
        }
    }
    // A context that checks no certificate cannot check its name, so both were turned off.
    if let Some(context) = site.sink.text().strip_suffix(".verify_mode") {
        let assignments = site.scope(site.sink).subtree().filter_map(assigned);
        for (_, value) in
            assignments.filter(|(left, _)| left.text() == format!("{context}.check_hostname"))
        {
            rewrite.replace(value, "True");
        }
    }
    if let Some(call) = Call::of(site.sink).filter(|it| it.list.first().is_none())
        && imports::resolve(site, call.callee) == "ssl._create_unverified_context"
    {
        let name = imports::name(site, &mut rewrite, "ssl", "create_default_context");
        rewrite.replace(call.callee, name);
    }
    Ok(rewrite)
}

pub(super) fn verify_jwt<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let has = |index: usize, name| call.args.len() > index || call.keyword(name).is_some();
    if !has(1, "key") || !has(2, "algorithms") {
        return Err("The call has no key or no list of algorithms to verify with.");
    }
    let note = "The signature is now checked, and with it the token's expiry.";
    Ok(flipped(
        site,
        note,
        &["verify", "verify_signature"],
        "False",
        "True",
    ))
}

pub(super) fn cookie_flags(site: &Site<'_>) -> Attempt<Rewrite> {
    let Some(call) = Call::of(site.sink) else {
        let names = [
            "SESSION_COOKIE_SECURE",
            "SESSION_COOKIE_HTTPONLY",
            "CSRF_COOKIE_SECURE",
        ];
        return Ok(flipped(site, COOKIE_NOTE, &names, "False", "True"));
    };
    if call.args.len() > 2 {
        return Err("The call passes its options by position.");
    }
    let for_scripts = flag::is_for_scripts(call.args.first());
    let names = &["secure", "httponly"][..if for_scripts { 1 } else { 2 }];
    let mut rewrite = flipped(site, COOKIE_NOTE, names, "False", "True");
    for name in names.iter().filter(|name| call.keyword(name).is_none()) {
        rewrite.append(site, call.list, &format!("{name}=True"));
    }
    Ok(rewrite)
}

pub(super) fn debug_off(site: &Site<'_>) -> Attempt<Rewrite> {
    let note = "The debugger is now off. While developing, turn it on from outside the code, as \
                `flask run --debug` does.";
    Ok(flipped(site, note, &["debug", "DEBUG"], "True", "False"))
}

pub(super) fn autoescape(site: &Site<'_>) -> Attempt<Rewrite> {
    Ok(flipped(
        site,
        AUTOESCAPE_NOTE,
        &["autoescape"],
        "False",
        "True",
    ))
}

pub(super) fn no_entities(site: &Site<'_>) -> Attempt<Rewrite> {
    Ok(flipped(
        site,
        ENTITIES_NOTE,
        &["resolve_entities", "load_dtd"],
        "True",
        "False",
    ))
}

pub(super) fn system_random<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let callee = imports::resolve(site, call.callee);
    let method = callee.strip_prefix("random.").ok_or(UNUSUAL)?;
    let mut rewrite = Rewrite::new(RANDOM_NOTE);
    let class = imports::name(site, &mut rewrite, "random", "SystemRandom");
    rewrite.replace(call.callee, format!("{class}().{method}"));
    Ok(rewrite)
}
