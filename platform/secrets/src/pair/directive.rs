//! A name and its value with only a space between them: `ENV PASSWORD …` in a Dockerfile,
//! `--password …` in a command, SQL's `PASSWORD '…'`, C's `#define`, a call without brackets in
//! Gradle or Ruby, and the lines of `.netrc` and of servers' `.conf` files.

use super::{Site, Value};
use crate::files::{Format, Syntax};
use crate::{literal, quote};

/// Directives of nginx and Apache whose next word is a name, and the one after it its value.
const SETTERS: [&str; 6] = [
    "RequestHeader set",
    "SetEnv",
    "add_header",
    "fastcgi_param",
    "proxy_set_header",
    "uwsgi_param",
];

/// Directives of nginx that pass a request on to an address.
const UPSTREAMS: [&str; 6] = [
    "fastcgi_pass",
    "grpc_pass",
    "memcached_pass",
    "proxy_pass",
    "scgi_pass",
    "uwsgi_pass",
];

pub(super) fn may_follow(site: &Site<'_>) -> bool {
    matches!(site.after(), [b' ' | b'\t', ..])
        && (site.name().starts_with("--")
            || (site.name() == "PASSWORD" && site.after().starts_with(b" '"))
            || site.before().ends_with("#define ")
            || (site.file.syntax == Syntax::Code
                && matches!(site.after(), [b' ', b'"' | b'\'', ..])
                && site.lead().is_empty())
            || match site.file.format {
                Format::Netrc => site.name() == "password",
                Format::Dockerfile => site.lead().trim_end().eq_ignore_ascii_case("ENV"),
                Format::Directives => {
                    (site.lead().is_empty() && !UPSTREAMS.contains(&site.name()))
                        || SETTERS.contains(&site.lead().trim_end())
                }
                _ => false,
            })
}

pub(super) fn value(site: &Site<'_>) -> Option<Value> {
    if !may_follow(site) {
        return None;
    }
    let text = site.text;
    let spaces = site.after().iter().take_while(|it| b" \t".contains(it));
    let at = site.name.end + spaces.count();
    let is_flag = site.name().starts_with("--");
    let range = match *text.as_bytes().get(at)? {
        b'=' | b':' | b'-' | b'{' => None,
        // In code, a quote here may as well close the string that holds the command.
        quote if quote::is_quote(quote) && site.file.syntax == Syntax::Code && is_flag => None,
        quote if quote::is_quote(quote) => literal::quoted(text, at, None),
        _ if site.file.syntax == Syntax::Code && !is_flag => None,
        _ if site.file.format == Format::Dockerfile && !is_flag => literal::rest_of_line(text, at),
        _ if site.file.format == Format::Netrc => literal::bare(text, at, b""),
        _ => literal::bare(text, at, b";\\"),
    };
    let loose = is_flag || !matches!(site.file.format, Format::Dockerfile | Format::Netrc);
    Some(Value::new(range?, loose))
}
