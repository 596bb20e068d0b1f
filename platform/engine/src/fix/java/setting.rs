//! The safe values of flags, and the safe generator of random numbers.

use super::names;
use crate::fix::UNUSUAL;
use crate::fix::flag::{COOKIE_NOTE, RANDOM_NOTE};
use crate::fix::refusal::{Attempt, Refusal};
use crate::fix::rewrite::Rewrite;
use crate::fix::shape::Call;
use crate::fix::site::Site;

const SEEDED: Refusal = "The generator is seeded or made elsewhere. Make a `java.security.SecureRandom` for this value.";

pub(super) fn cookie_flag(call: &Call<'_>) -> Attempt<Rewrite> {
    let flag = call.args.first().filter(|it| it.text() == "false");
    let mut rewrite = Rewrite::new(COOKIE_NOTE);
    rewrite.replace(*flag.ok_or(UNUSUAL)?, "true");
    Ok(rewrite)
}

pub(super) fn verify_host(site: &Site<'_>) -> Attempt<Rewrite> {
    const PACKAGE: &str = "org.apache.http.conn.ssl";
    let mut code = site.sink.subtree();
    let noop = code.find(|it| {
        matches!(
            it.text(),
            "NoopHostnameVerifier.INSTANCE" | "new NoopHostnameVerifier()"
        )
    });
    let noop = noop.filter(|_| site.file.text.contains(PACKAGE));
    let noop = noop.ok_or(
        "Remove this trust strategy. For a private CA, load its certificate into a trust store.",
    )?;
    let mut rewrite = Rewrite::new("The certificate must now be for the host's name.");
    let class = names::class(
        site,
        &mut rewrite,
        &format!("{PACKAGE}.DefaultHostnameVerifier"),
    );
    rewrite.replace(noop, format!("new {class}()"));
    names::forget(
        site,
        &mut rewrite,
        &format!("{PACKAGE}.NoopHostnameVerifier"),
    );
    Ok(rewrite)
}

pub(super) fn secure_random<'a>(site: &Site<'a>, call: &Call<'a>) -> Attempt<Rewrite> {
    let receiver = call.receiver().ok_or(UNUSUAL)?;
    let made = names::values(site, receiver);
    let is_unseeded = |it: &Call<'_>| {
        it.args.is_empty() && matches!(it.callee.text(), "Random" | "java.util.Random" | "current")
    };
    // A variable for `ThreadLocalRandom` could not hold the new generator.
    let fits = |it: &Call<'_>| it.node.is(receiver) || it.callee.text() != "current";
    let (old, method) = match made[..] {
        _ if call.name().text() == "random" => (call.node, ".nextDouble()"),
        [only] => (
            Call::of(only)
                .filter(is_unseeded)
                .filter(fits)
                .ok_or(SEEDED)?
                .node,
            "",
        ),
        _ => return Err(SEEDED),
    };
    let mut rewrite = Rewrite::new(RANDOM_NOTE);
    let class = names::class(site, &mut rewrite, "java.security.SecureRandom");
    rewrite.replace(old, format!("new {class}(){method}"));
    for class in ["java.util.Random", "java.util.concurrent.ThreadLocalRandom"] {
        names::forget(site, &mut rewrite, class);
    }
    Ok(rewrite)
}
