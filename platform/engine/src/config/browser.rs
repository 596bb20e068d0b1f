//! A server's key in a variable that a bundler writes into the code for browsers.

use std::sync::LazyLock;

use goosy_protocol::Severity;
use goosy_protocol::reading::Language;
use rayon::prelude::*;
use regex::Regex;

use super::problem::{Problem, Report, short};
use super::shell;
use super::tree::Span;
use crate::SourceFile;
use crate::syntax::compiled;

const RULE: &str = "key-sent-to-browser";
/// By these, Next.js, Nuxt, Expo, SvelteKit, Astro, Vite and others know what to publish.
const PREFIXES: [&str; 8] = [
    "NEXT_PUBLIC_",
    "NUXT_PUBLIC_",
    "EXPO_PUBLIC_",
    "PUBLIC_",
    "VITE_",
    "REACT_APP_",
    "VUE_APP_",
    "GATSBY_",
];
const SECRET_ENDINGS: &str = "ADMIN_KEY ADMIN_API_KEY ADMIN_PASSWORD ADMIN_TOKEN DATABASE_URL \
    DB_PASSWORD MONGODB_URI PRIVATE_KEY SECRET SECRET_ACCESS_KEY SECRET_KEY SECRET_TOKEN \
    SERVICE_KEY SERVICE_ROLE SERVICE_ROLE_KEY SMTP_PASSWORD";
/// Services that have no key for browsers.
const SERVER_ONLY: &str = "ANTHROPIC CLAUDE COHERE DEEPSEEK ELEVENLABS GEMINI GITHUB GROQ \
    HUGGINGFACE MAILGUN MISTRAL NOTION OPENAI OPENROUTER PERPLEXITY PINECONE POSTMARK REPLICATE \
    RESEND SENDGRID SLACK TWILIO XAI";

/// `name` without the prefix that publishes it.
pub(super) fn unprefixed(name: &str) -> Option<&str> {
    PREFIXES.iter().find_map(|it| name.strip_prefix(it))
}

fn is_servers_key(name: &str) -> bool {
    let ends_in = |end| {
        name.strip_suffix(end)
            .is_some_and(|it| it.is_empty() || it.ends_with('_'))
    };
    let has = |words: &str| {
        name.split('_')
            .any(|it| words.split_whitespace().any(|word| word == it))
    };
    let is_key = SECRET_ENDINGS.split_whitespace().any(ends_in)
        || (has(SERVER_ONLY) && (ends_in("KEY") || ends_in("TOKEN")));
    // Firebase calls its public address a database's URL.
    is_key
        && !has("ANON PUBLIC PUBLISHABLE HAS IS USE SHOW ENABLE")
        && !(has("FIREBASE") && has("URL"))
}

pub(super) fn check_sample(text: &str, report: &mut Report<'_, '_>) {
    for (start, line) in shell::lines(text) {
        if let Some(name) =
            shell::assigned(line).filter(|it| unprefixed(it).is_some_and(is_servers_key))
        {
            add(
                start..start + line.find('=').unwrap_or_default(),
                name,
                report,
            )
            .severity(Severity::Medium);
        }
    }
}

pub(super) fn check_code<'f>(files: &[&'f SourceFile], problems: &mut Vec<Problem<'f>>) {
    let is_script = |it: &&&SourceFile| Language::of(&it.path).is_some_and(Language::is_javascript);
    let found = files.par_iter().filter(is_script).flat_map_iter(|file| {
        let mut problems = Vec::new();
        let report = &mut Report::new(file, &mut problems);
        for (span, name) in published(&file.text).into_iter().chain(inlined(file)) {
            if !is_in_comment(&file.text[..span.start]) {
                add(span, name, report);
            }
        }
        problems
    });
    problems.par_extend(found);
}

fn add<'r, 'f>(span: Span, name: &str, report: &'r mut Report<'_, 'f>) -> &'r mut Problem<'f> {
    let message = format!(
        "`{}` is a server's key by its name, and the build writes it into code that every visitor gets.",
        short(name)
    );
    report.add(RULE, span, name, message)
}

/// The server's keys that are read under a public prefix.
fn published(code: &str) -> Vec<(Span, &str)> {
    static READ: LazyLock<Regex> = LazyLock::new(|| {
        compiled(concat!(
            r#"env(?:\??\.|\[["'])(?<one>[A-Z0-9_]+)"#,
            r#"|\{(?<many>[^{}]*)\}\s*(?:from\s*["']\$env/static/public|=\s*import\.meta\.env)"#,
        ))
    });
    if !["PUBLIC_", "VITE_", "_APP_", "GATSBY_"]
        .iter()
        .any(|it| code.contains(it))
    {
        return Vec::new();
    }
    let mut found = Vec::new();
    for read in READ.captures_iter(code) {
        let Some(names) = read.name("one").or(read.name("many")) else {
            continue;
        };
        // A server may well have a `PUBLIC_` variable of its own.
        let is_servers = code[..read.get_match().start()].ends_with("process.");
        let mut at = names.start();
        for part in names.as_str().split_inclusive(|c| !shell::is_of_name(c)) {
            let name = part.trim_end_matches(|c| !shell::is_of_name(c));
            if unprefixed(name).is_some_and(is_servers_key)
                && !(is_servers && name.starts_with("PUBLIC_"))
            {
                found.push((at..at + name.len(), name));
            }
            at += part.len();
        }
    }
    found
}

/// Those that a bundler's settings have written in, whatever their names.
fn inlined(file: &SourceFile) -> Vec<(Span, &str)> {
    static BLOCK: LazyLock<Regex> =
        LazyLock::new(|| compiled(r"(?:(?:define|\senv)\s*:|DefinePlugin\()\s*\{[^{}]*"));
    static READ: LazyLock<Regex> =
        LazyLock::new(|| compiled(r#"env\.([A-Z0-9_]+)(?:[^"'A-Z0-9_]|$)"#));
    let tool = file.path.file_name().split_once(".config.").map(|it| it.0);
    if !matches!(tool, Some("vite" | "next" | "webpack")) {
        return Vec::new();
    }
    // Vite's `env` is that of tests.
    let is_published = |block: &str| tool == Some("next") || !block.trim_start().starts_with("env");
    let blocks = BLOCK
        .find_iter(&file.text)
        .filter(|it| is_published(it.as_str()));
    let reads = blocks.flat_map(|block| {
        let names = READ
            .captures_iter(block.as_str())
            .filter_map(|it| it.get(1));
        names.map(move |it| {
            (
                block.start() + it.start()..block.start() + it.end(),
                it.as_str(),
            )
        })
    });
    reads.filter(|it| is_servers_key(it.1)).collect()
}

fn is_in_comment(before: &str) -> bool {
    let line = before.rsplit('\n').next().unwrap_or_default().trim_start();
    ["//", "/*", "*", "<!--"]
        .iter()
        .any(|it| line.starts_with(it))
        || line.contains(" // ")
}
