//! Whether a Content-Security-Policy lets an injected script run.

/// Hosts that serve whatever anyone publishes.
const OPEN_HOSTS: [&str; 6] = [
    "unpkg.com",
    "cdn.jsdelivr.net",
    "esm.sh",
    "cdn.skypack.dev",
    "*.github.io",
    "*.s3.amazonaws.com",
];

/// A policy that says nothing of scripts is taken to be written for another purpose.
pub(crate) fn is_lax(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let policy = text.trim_start_matches("content-security-policy:");
    let directive = |name| {
        let mut directives = policy.split(';').map(str::split_whitespace);
        directives.find_map(|mut words| (words.next() == Some(name)).then_some(words))
    };
    let Some(sources) = directive("script-src").or_else(|| directive("default-src")) else {
        return false;
    };
    let has = |start| sources.clone().any(|source| source.starts_with(start));
    sources.clone().any(|source| match source {
        // Browsers ignore it beside a nonce or a hash, and ignore hosts beside `strict-dynamic`.
        "'unsafe-inline'" => !has("'nonce-") && !has("'sha"),
        _ if let Some(nonce) = source.strip_prefix("'nonce-") => is_fixed(nonce),
        _ if has("'strict-dynamic'") => false,
        "*" | "http:" | "https:" | "data:" => true,
        _ => OPEN_HOSTS.contains(&source.trim_start_matches("https://").trim_end_matches('/')),
    })
}

/// Whether a nonce is written out, and is no placeholder.
fn is_fixed(nonce: &str) -> bool {
    nonce.strip_suffix('\'').is_some_and(|nonce| {
        nonce.contains(|c: char| c.is_ascii_digit() || c == '=')
            && nonce
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "+/=".contains(c))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_directive_that_governs_scripts_counts() {
        for (policy, lax) in [
            ("script-src 'self' 'unsafe-inline'", true),
            ("Content-Security-Policy: default-src *", true),
            ("img-src *; script-src https://unpkg.com/", true),
            ("script-src 'nonce-r4nd0m'", true),
            ("default-src *; script-src 'self'", false),
            ("script-src 'self'; style-src 'unsafe-inline'", false),
            ("script-src 'nonce-\u{1}' 'unsafe-inline'", false),
            ("script-src 'nonce-%s' 'strict-dynamic' https:", false),
            ("script-src https://unpkg.com/htmx.org@2/", false),
            ("frame-ancestors 'none'", false),
        ] {
            assert_eq!(is_lax(policy), lax, "{policy}");
        }
    }
}
