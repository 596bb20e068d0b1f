//! Dockerfiles. Only the last stage, with those that it is built on, makes the image.

use goosy_protocol::Confidence;
use parse_dockerfile::{Command, Instruction, Source, Stage};

use super::container::{self, Variable};
use super::problem::{Report, short};
use super::shell;
use super::tree::Span;

/// Official images that leave the user as root, and start no server that gives it up.
const ROOT_IMAGES: &str =
    "alpine amazoncorretto debian eclipse-temurin golang node openjdk python ruby rust ubuntu";
const SECRET: &str = "secret-in-image";

pub(super) fn check(text: &str, report: &mut Report<'_, '_>) {
    let Ok(file) = parse_dockerfile::parse(text) else {
        return;
    };
    for instruction in &file.instructions {
        for script in scripts(instruction) {
            for download in shell::downloads(text.get(script.clone()).unwrap_or_default()) {
                let span = script.start + download.span.start..script.start + download.span.end;
                download.report(span, report);
            }
        }
    }
    // From the last stage down to the one that starts from an image.
    let mut stages = Vec::<Stage<'_, '_>>::new();
    for stage in Vec::from_iter(file.stages()).into_iter().rev() {
        let name = stage.from.as_.as_ref().map_or("", |it| &it.1.value);
        if (stages.last()).is_none_or(|it| it.from.image.value.eq_ignore_ascii_case(name)) {
            stages.push(stage);
        }
    }
    let instructions = Vec::from_iter(stages.iter().rev().flat_map(|it| it.instructions));
    if super::is_for_development(report.file.path.as_str()) {
        return;
    }
    check_user(&stages, &instructions, report);
    for instruction in instructions {
        check_layer(instruction, report);
    }
}

fn scripts(instruction: &Instruction<'_>) -> Vec<Span> {
    let (command, documents) = match instruction {
        Instruction::Run(it) => (&it.arguments, &it.here_docs[..]),
        Instruction::Cmd(it) => (&it.arguments, &[][..]),
        Instruction::Entrypoint(it) => (&it.arguments, &[][..]),
        _ => return Vec::new(),
    };
    let own = match command {
        Command::Shell(it) => Some(it.span.clone()),
        Command::Exec(it) => Some(it.span.clone()),
        _ => None,
    };
    (documents.iter().map(|it| it.span.clone()).chain(own)).collect()
}

fn check_user(stages: &[Stage<'_, '_>], all: &[&Instruction<'_>], report: &mut Report<'_, '_>) {
    let (Some(last), Some(first)) = (stages.first(), stages.last()) else {
        return;
    };
    // An entry script often starts as root, and then gives that up.
    let has_entry_script = all.iter().any(|it| match it {
        Instruction::Entrypoint(_) => scripts(it).into_iter().any(|span| {
            let command = report.file.text.get(span).unwrap_or_default();
            command.contains(".sh") || command.contains("entry")
        }),
        _ => false,
    });
    let user = all.iter().rev().find_map(|it| match it {
        Instruction::User(it) => Some(it),
        _ => None,
    });
    match user {
        Some(it) if container::is_root(&it.arguments.value) => {
            let span = it.user.span.start..it.arguments.span.end;
            container::report_root(span, report).advice_if(has_entry_script);
        }
        Some(_) => {}
        None => {
            let base = &first.from.image.value;
            let is_known = ROOT_IMAGES
                .split(' ')
                .any(|it| it == container::image_name(base));
            if !base.contains("nonroot") && !base.contains("unprivileged") {
                container::report_root(last.from.from.span.start..last.from.image.span.end, report)
                    .confidence(if is_known {
                        Confidence::High
                    } else {
                        Confidence::Low
                    })
                    .advice_if(has_entry_script || !is_known);
            }
        }
    }
}

fn check_layer(instruction: &Instruction<'_>, report: &mut Report<'_, '_>) {
    let sources = match instruction {
        Instruction::Arg(it) => {
            // One with a value is a default, and a secret's finding if that is real.
            let is_passed = |it: &Variable<'_>| it.value.is_none_or(str::is_empty);
            let all = variables(
                &it.arguments.value,
                &it.arguments.span,
                &report.file.text,
                false,
            );
            for it in all
                .into_iter()
                .filter(|it| is_passed(it) && is_secret_name(it.name))
            {
                let message = format!(
                    "The build argument `{}` is kept in the image's history, for anyone who pulls it.",
                    short(it.name)
                );
                report.add(SECRET, it.span, it.name, message);
            }
            return;
        }
        Instruction::Env(it) => {
            for it in variables(
                &it.arguments.value,
                &it.arguments.span,
                &report.file.text,
                true,
            ) {
                container::check_debug_variable(&it, report);
                let mut read = shell::variables(it.value.unwrap_or_default());
                if is_secret_name(it.name) && read.next().is_some() {
                    let message = format!(
                        "`{}` is set while building, so anyone who pulls the image can read it.",
                        short(it.name)
                    );
                    report.add(SECRET, it.span, it.name, message);
                }
            }
            return;
        }
        Instruction::Copy(it) => &it.src,
        Instruction::Add(it) => &it.src,
        _ => return,
    };
    for source in sources {
        if let Source::Path(path) = source
            && is_credential_file(&path.value)
        {
            let message = format!(
                "`{}` is copied into a layer, where it stays even if a later step removes it.",
                short(&path.value)
            );
            report.add(SECRET, path.span.clone(), &path.value, message);
        }
    }
}

/// The `NAME=value` pairs of an instruction, which is at `span` of `file`. `ENV` has an older
/// form too, `NAME value`.
fn variables<'t>(text: &'t str, span: &Span, file: &str, is_env: bool) -> Vec<Variable<'t>> {
    let breaks = shell::quoting(text).filter(|&(_, c, quote)| c.is_whitespace() && quote.is_none());
    let (mut words, mut start) = (Vec::new(), 0);
    for end in breaks.map(|it| it.0).chain([text.len()]) {
        words.extend(Some(text[start..end].trim()).filter(|it| !it.is_empty()));
        start = end;
    }
    let pairs = match words.first() {
        Some(name) if is_env && !name.contains('=') => vec![(*name, text.strip_prefix(name))],
        _ => Vec::from_iter(words.iter().map(|word| match word.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (*word, None),
        })),
    };
    let mut from = span.start;
    let all = pairs.into_iter().map(|(name, value)| {
        let found = file.get(from..span.end).and_then(|it| it.find(name));
        let start = found.map_or(span.start, |it| from + it);
        from = found.map_or(from, |_| start + name.len());
        Variable {
            name,
            value: value.map(|it| it.trim().trim_matches(['"', '\''])),
            span: start..from,
        }
    });
    all.collect()
}

fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 8] = [
        "ACCESS_KEY",
        "API_KEY",
        "PASSWORD",
        "PRIVATE_KEY",
        "SECRET",
        "SECRET_KEY",
        "SSH_KEY",
        "TOKEN",
    ];
    let name = name.to_ascii_uppercase();
    ENDINGS.iter().any(|it| name.ends_with(it)) && super::browser::unprefixed(&name).is_none()
}

fn is_credential_file(path: &str) -> bool {
    const NAMES: &str = ".aws .env .env.local .env.prod .env.production .git-credentials .netrc \
        .pypirc .ssh credentials.json id_ecdsa id_ed25519 id_rsa service-account.json";
    let name = path.trim_end_matches(['/', '*']).rsplit('/').next();
    NAMES.split_whitespace().any(|it| Some(it) == name)
}
