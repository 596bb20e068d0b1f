//! Credentials as they are sent: in a URL's user part, a DSN, a command line and an `Authorization` header.

use std::ops::Range;

use crate::files::{Syntax, Traits};
use crate::name::Role;
use crate::pair::judge::judge;
use crate::pattern::Pattern;
use crate::value::{self, Shape};
use crate::{Hit, rule_ids, rules};

static URL: Pattern = Pattern::new(
    r#"://([^\s:/?#@"'`<>\\]{0,128}):([^\s/"'`<>\\]{1,256})@([\w.\-\[\]${}%]{1,255})"#,
);
/// A slash that should have been encoded. What starts with a port is a path.
static URL_WITH_SLASH: Pattern = Pattern::new(
    r#"://([\w.%-]{0,128}):(\d*[^\s\d/"'`<>\\@$][^\s/"'`<>\\@]{0,128}/[^\s"'`<>\\@]{0,128})@([\w.-]{1,255})"#,
);
/// A token in the place of a user, as git's hosts take it.
static URL_WITH_TOKEN: Pattern = Pattern::new(r#"://([\w-]{16,256})@[\w.-]+([^\s"'`<>]{0,256})"#);
/// Go's drivers for MySQL take `user:password@tcp(host)/database`.
static NETWORK: Pattern = Pattern::new(r"@(?:tcp|unix)\(([\w.-]*)");
static PROGRAM: Pattern = Pattern::new(
    r#"curl |mysql\w* |sshpass |IDENTIFIED |-stdin|sudo -S|jdbc:oracle|redis-cli |chpasswd| pass:\S|-SecureString |Basic ["'$#{]"#,
);
/// Each form has one group, which is the password.
static COMMAND: Pattern = Pattern::new(concat!(
    r#"curl (?:[^\n|;]|\\\r?\n){0,200}?(?:-u ?|--user[ =])(?:\\?["'])?[\w.@$\{\}-]*:([^\s"'`\\]{1,256})"#,
    r#"|mysql\w* (?:[^\n|;]{0,200}?[^\w\n|;-])?(?:-p|--password=)(?:\\?["'])?([^\s"'`\\]{1,256})"#,
    r#"|(?:sshpass -p ?'?|IDENTIFIED (?:WITH \w+ )?BY '|redis-cli (?:[^\n|;]{0,80}? )?-a ["']?"#,
    r#"|-pass(?:in|out|word)? pass:|ConvertTo-SecureString (?:-String )?["'])([^\s"'`\\]{1,256})"#,
    r#"|(?:echo(?: -n)?|printf(?: ["']?%s["']?)?) ["']?([^\s"'`\\|]{1,256})["']? ?\| ?(?:sudo -S|[^\n|;]{0,200}?--password-stdin)"#,
    r#"|echo ["']?[\w$\{\}-]+:([^\s"'`\\|]+)["']? ?\| ?(?:sudo )?chpasswd"#,
    r#"|jdbc:oracle:\w+:\w+/([^\s"'`\\@]{1,256})@"#,
    // The account that a header is made of, before it is encoded.
    r#"|Basic ["'$#{][^\n]{0,60}?\(b?["'][\w.@-]+:([^\s"'`\\]+)["']"#,
));
static HEADER: Pattern = Pattern::new(r"(?:[Bb]earer|Basic|Token) ([\w.~+/-]{16,}=*)");

pub(crate) fn find(text: &str, file: Traits, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    let urls = text.contains('@').then_some([&URL, &URL_WITH_SLASH]);
    for groups in urls
        .into_iter()
        .flatten()
        .flat_map(|it| it.captures_iter(bytes))
    {
        let range = |group| groups.get(group).map_or(0..0, |found| found.range());
        let (user, password, host) = (&text[range(1)], &text[range(2)], &text[range(3)]);
        if let Some(rule) = judge_url(user, password, host, file) {
            hits.push(Hit::new(rule, range(2)));
        }
    }
    let tokens = text
        .contains('@')
        .then(|| URL_WITH_TOKEN.captures_iter(bytes));
    for groups in tokens.into_iter().flatten() {
        let [token, path] = [1, 2].map(|group| groups.get(group).map_or(0..0, |it| it.range()));
        // Other services put a public key there.
        let is_git = text[..groups.get_match().start()].ends_with("git+https")
            || text[path].contains(".git");
        let rule = match is_git {
            true if file.sample => rule_ids::SAMPLE,
            true => rules::URL,
            false => rule_ids::UNREPORTED,
        };
        if value::shape(&text[token.clone()]) == Shape::Random {
            hits.push(Hit::new(rule, token));
        }
    }
    for groups in NETWORK.captures_iter(bytes) {
        let (end, host) = (
            groups.get_match().start(),
            groups.get(1).map_or(0..0, |it| it.range()),
        );
        let before = &text[text.floor_char_boundary(end.saturating_sub(256))..end];
        let account = before.rsplit([' ', '\t', '\n', '"', '\'', '`']).next();
        let account = account.map(|it| it.split_once("://").map_or(it, |(_, rest)| rest));
        if let Some((user, password)) = account.and_then(|it| it.split_once(':'))
            && let Some(rule) = judge_url(user, password, &text[host], file)
        {
            hits.push(Hit::new(rule, end - password.len()..end));
        }
    }
    // Most scans can do without compiling it.
    let commands = PROGRAM
        .is_match(bytes)
        .then(|| COMMAND.captures_iter(bytes));
    for groups in commands.into_iter().flatten() {
        let range = groups.iter().skip(1).flatten().next();
        let range = range.map_or(0..0, |password| password.range());
        hits.extend(in_command(text, range, file));
    }
    for groups in HEADER.captures_iter(text.as_bytes()) {
        let range = groups.get(1).map_or(0..0, |token| token.range());
        if value::shape(&text[range.clone()]) == Shape::Random {
            let rule = if file.sample {
                rule_ids::SAMPLE
            } else {
                rules::BEARER
            };
            hits.push(Hit::new(rule, range));
        }
    }
}

fn in_command(text: &str, range: Range<usize>, file: Traits) -> Option<Hit> {
    let (before, written) = (&text[..range.start], &text[range.clone()]);
    // The quote closes the string that holds the command, and code follows.
    let is_glue = file.syntax == Syntax::Code
        && before.ends_with(['"', '\''])
        && written.starts_with(['+', '.', ',', ')', ']', ';'])
        && !value::is_scrambled(written);
    if is_glue {
        return None;
    }
    // A page that shows the command closes its element.
    let written = written.split_once("</").map_or(written, |it| it.0);
    let is_named = before
        .trim_end_matches(['"', '\'', '\\'])
        .ends_with("--password=")
        && value::shape_as_password(written) != Shape::Reference;
    let rule = judge("password", Role::Password, written, true, file)
        .or((is_named && !written.is_empty()).then_some(rule_ids::UNREPORTED))?;
    Some(Hit::new(rule, range.start..range.start + written.len()))
}

/// A name without a dot is this machine or a container beside it.
pub(crate) fn is_local(host: &str) -> bool {
    !host.contains('.') || host.starts_with("127.") || host == "0.0.0.0"
}

pub(crate) fn is_reserved(host: &str) -> bool {
    host.split('.').any(|label| label == "example")
        || [".test", ".invalid"].iter().any(|end| host.ends_with(end))
}

fn judge_url(user: &str, password: &str, host: &str, file: Traits) -> Option<&'static str> {
    let (reserved, local) = (is_reserved(host), is_local(host));
    match value::shape_as_password(password) {
        Shape::Reference | Shape::Placeholder => None,
        // A synopsis: `user[:password]@host`.
        _ if user.ends_with('[') && password.ends_with(']') => None,
        Shape::Words | Shape::Prose
            if file.sample
                || reserved
                || password == user
                || value::names_a_credential(password) =>
        {
            None
        }
        // A generated password for a real host works from a test or a README as well.
        Shape::Random if !reserved && !local => Some(rules::URL),
        _ if file.sample || reserved => Some(rule_ids::SAMPLE),
        Shape::Words | Shape::Prose | Shape::Mixed if local => Some(rules::WEAK_PASSWORD),
        _ => Some(rules::URL),
    }
}
