//! The safe values of options, and the safe generator of random numbers.

use crate::fix::UNUSUAL;
use crate::fix::flag::{
    self, AUTOESCAPE_NOTE, COOKIE_NOTE, ENTITIES_NOTE, RANDOM_NOTE, TLS_NOTE, flipped,
};
use crate::fix::refusal::Attempt;
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

pub(super) fn verify_tls(call: &Call<'_>) -> Attempt<Rewrite> {
    let [_, option, value] = call.args[..] else {
        return Err(UNUSUAL);
    };
    let mut rewrite = Rewrite::new(TLS_NOTE);
    rewrite.replace(
        value,
        if option.text().ends_with("HOST") {
            "2"
        } else {
            "true"
        },
    );
    Ok(rewrite)
}

pub(super) fn cookie_flags<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    /// The arguments after the name.
    const DEFAULTS: [&str; 6] = ["''", "0", "''", "''", "true", "true"];
    let count = if flag::is_for_scripts(call.args.first()) {
        1
    } else {
        2
    };
    let names = &["secure", "httponly"][..count];
    let mut rewrite = flipped(site, COOKIE_NOTE, names, "false", "true");
    if let [_, _, third] = call.args[..]
        && let options = site.definition(third)?
        && options.kind() == "array_creation_expression"
    {
        let settings = site.settings();
        for name in names
            .iter()
            .filter(|name| settings.iter().all(|it| it.0 != **name))
        {
            rewrite.append(site, options, &format!("'{name}' => true"));
        }
        return Ok(rewrite);
    }
    let is_off = |code: &str| code.eq_ignore_ascii_case("false") || code == "0";
    for flag in call
        .args
        .iter()
        .skip(5)
        .take(count)
        .filter(|it| is_off(it.text()))
    {
        rewrite.replace(*flag, "true");
    }
    let given = call.args.len().checked_sub(1).ok_or(UNUSUAL)?;
    if let Some(missing @ [_, ..]) = DEFAULTS.get(given..4 + count) {
        rewrite.append(site, call.list, &missing.join(", "));
    }
    Ok(rewrite)
}

pub(super) fn debug_off(call: &Call<'_>) -> Attempt<Rewrite> {
    let [_, value] = call.args[..] else {
        return Err("This page exists to show the server's settings. Delete it.");
    };
    let mut rewrite =
        Rewrite::new("Errors are no longer shown in pages. Turn `log_errors` on to keep them.");
    rewrite.replace(value, "'0'");
    Ok(rewrite)
}

pub(super) fn autoescape(site: &Site<'_>) -> Attempt<Rewrite> {
    Ok(flipped(
        site,
        AUTOESCAPE_NOTE,
        &["autoescape"],
        "false",
        "'html'",
    ))
}

pub(super) fn no_entities(call: &Call<'_>) -> Attempt<Rewrite> {
    let options = *call.args.last().ok_or(UNUSUAL)?;
    let flags = options.text().split('|').map(str::trim);
    let kept = Vec::from_iter(flags.filter(|it| !matches!(*it, "LIBXML_NOENT" | "LIBXML_DTDLOAD")));
    let mut rewrite = Rewrite::new(ENTITIES_NOTE);
    rewrite.replace(
        options,
        if kept.is_empty() {
            "0".into()
        } else {
            kept.join(" | ")
        },
    );
    Ok(rewrite)
}

pub(super) fn no_classes<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let ("unserialize", [_]) = (call.callee.text(), &call.args[..]) else {
        return Err(UNUSUAL);
    };
    let mut rewrite = Rewrite::new(
        "Only arrays and plain values are now restored, and an object becomes an incomplete one. If its writers can change too, JSON is safer.",
    );
    rewrite.append(site, call.list, "['allowed_classes' => false]");
    Ok(rewrite)
}

pub(super) fn secure_random(call: &Call<'_>) -> Attempt<Rewrite> {
    let mut rewrite = Rewrite::new(RANDOM_NOTE);
    match (call.callee.text(), call.args.len()) {
        ("rand" | "mt_rand", 2) => rewrite.replace(call.callee, "random_int"),
        ("rand" | "mt_rand", 0) => rewrite.replace(call.node, "random_int(0, mt_getrandmax())"),
        ("uniqid", 0) => {
            rewrite.replace(call.node, "bin2hex(random_bytes(16))");
            rewrite.add_note("It has 32 characters in place of 13: check what stores it.");
        }
        _ => {
            return Err(
                "No secure function is like this one. Make the value with `bin2hex(random_bytes(16))`.",
            );
        }
    }
    Ok(rewrite)
}
