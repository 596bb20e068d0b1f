//! Puts a report's results on a workspace's files, and takes the secrets out of their words.

use std::collections::{BTreeSet, HashMap, HashSet};

use goosy_protocol::{
    Exclusion, Gap, Imported, Imports, Manifest, RelPath, Source, StepKind, TraceStep,
};

use crate::paths::Paths;
use crate::{Raw, Report, Span};

const MAX_MESSAGE_CHARS: usize = 1000;
const MAX_NAME_CHARS: usize = 200;
const MAX_STEPS: usize = 40;
const MAX_CWE: usize = 10;
const MAX_FAILURES: usize = 10;
/// Hard-coded passwords, keys and credentials.
const SECRET_CWE: [u32; 3] = [259, 321, 798];
/// Scanners that report nothing but secrets, and give no CWE.
const SECRET_TOOLS: [&str; 3] = ["gitleaks", "trufflehog", "detect-secrets"];

/// The workspace that a report is about.
pub struct Site<'a> {
    pub manifest: &'a Manifest,
    /// Absolute.
    pub root: &'a str,
    /// Other absolute folders that a scanner may have run in, to be tried before the root.
    pub folders: &'a [String],
    /// The unmasked text of a file that the manifest names.
    pub read: &'a dyn Fn(&RelPath) -> Option<String>,
    /// Whether the workspace has something at a path, scanned or not.
    pub exists: &'a dyn Fn(&RelPath) -> bool,
}

/// What is known of a file.
struct File {
    lines: u32,
    secrets: Vec<String>,
}

impl Report {
    /// A result that cannot be placed is a gap, unless its file was left out on purpose.
    pub fn place(&self, site: &Site<'_>) -> Imports {
        let Manifest { files, skipped, .. } = site.manifest;
        let withheld = skipped
            .iter()
            .filter(|it| it.reason == Exclusion::CredentialFile);
        let files = HashSet::from_iter(
            files
                .iter()
                .map(|it| &it.path)
                .chain(withheld.map(|it| &it.path)),
        );
        let all = self.results.iter().map(|raw| raw.span.path.as_str());
        let all = all.chain(self.scanned.iter().flatten().map(String::as_str));
        let paths = Paths::new(&files, site.root, site.folders, all);
        let mut placer = Placer {
            site,
            paths,
            files: HashMap::new(),
        };

        let mut imports = Imports {
            tools: self.tools.iter().map(|it| name(it)).collect(),
            ..Imports::default()
        };
        if let Some((tool, scanned)) = imports.tools.first().zip(self.scanned.as_ref()) {
            let files = scanned.iter().filter_map(|path| placer.paths.file(path));
            imports.scanned.insert(tool.clone(), files.collect());
        }
        let (mut left_out, mut lost) = (0, Vec::new());
        for raw in &self.results {
            let path = &raw.span.path;
            match placer.result(raw) {
                Some(result) => imports.results.push(result),
                None if placer.paths.file(path).is_none()
                    && placer.paths.readings(path).iter().any(site.exists) =>
                {
                    left_out += 1
                }
                None => lost.push(raw),
            }
        }
        let mut gap = |reason| {
            imports.gaps.push(Gap {
                path: ".".to_owned(),
                reason,
            })
        };
        if let Some(Raw { tool, span, .. }) = lost.first() {
            gap(format!(
                "{} of {}'s results name no file or line of this workspace, such as {:?} line {}; run it again on these files",
                lost.len(),
                name(tool),
                name(file_name(&span.path)),
                span.line,
            ));
            imports
                .tools
                .retain(|it| lost.iter().all(|raw| raw.tool != *it));
        }
        for (tool, why) in BTreeSet::from_iter(&self.failures)
            .into_iter()
            .take(MAX_FAILURES)
        {
            // The lines after the first quote code.
            let why = placer.words(why.trim().lines().next().unwrap_or_default(), &[]);
            gap(format!("{} reported a failure: {why}", name(tool)));
        }
        let counts = [
            (left_out, "are in files that this scan leaves out"),
            (self.suppressed, "are suppressed in their own report"),
        ];
        let counts = counts.into_iter().filter(|&(count, _)| count > 0);
        imports.warnings.extend(counts.map(|(count, why)| {
            format!("not imported: {count} of the other scanner's results {why}")
        }));
        imports
    }

    /// The first result on the masked code that it quotes itself, for one whose file is not here.
    pub fn quoted(&self) -> Option<(Imported, String)> {
        let raw = self.results.first()?;
        let (path, code) = (
            RelPath::new(file_name(&raw.span.path)).ok()?,
            raw.quoted.as_ref()?,
        );
        let redacted = goosy_secrets::redact(&path, code);
        let secrets = Vec::from_iter(redacted.secrets.iter().map(|it| &code[it.range.clone()]));
        let message = masked(
            &raw.message.replace(&raw.span.path, path.as_str()),
            &secrets,
        );
        let span = Span {
            line: 1,
            end_line: code.lines().count() as u32,
            ..Span::default()
        };
        Some((
            imported(raw, path, &span, message, Vec::new()),
            redacted.text.into_owned(),
        ))
    }

    /// The first result's path, as its scanner wrote it.
    pub fn first_path(&self) -> &str {
        self.results.first().map_or("", |raw| &raw.span.path)
    }
}

struct Placer<'a> {
    site: &'a Site<'a>,
    paths: Paths<'a>,
    files: HashMap<RelPath, Option<File>>,
}

impl Placer<'_> {
    fn result(&mut self, raw: &Raw) -> Option<Imported> {
        let path = self.locate(&raw.span)?;
        let last = raw.trace.len().saturating_sub(1);
        let steps = raw
            .trace
            .iter()
            .enumerate()
            .filter(|&(index, _)| index + 1 < MAX_STEPS || index == last);
        let steps = Vec::from_iter(
            steps.filter_map(|(index, (span, note))| Some((index, self.locate(span)?, span, note))),
        );
        let quotable = Vec::from_iter(steps.iter().map(|step| &step.1).chain([&path]));
        let trace = steps.iter().map(|(index, path, span, note)| TraceStep {
            kind: match *index {
                index if index == last => StepKind::Sink,
                0 => StepKind::Source,
                _ => StepKind::Flow,
            },
            path: path.clone(),
            line: span.line.max(1),
            end_line: span.end_line.max(span.line).max(1),
            column: span.column,
            end_column: span.end_column,
            note: self.words(note, &quotable),
        });
        let (message, trace) = (self.words(&raw.message, &quotable), trace.collect());
        Some(imported(raw, path, &raw.span, message, trace))
    }

    /// The file of `span`, if it is scanned and has that line.
    fn locate(&mut self, span: &Span) -> Option<RelPath> {
        let path = self.paths.file(&span.path)?;
        let file = self.files.entry(path.clone()).or_insert_with(|| {
            let text = (self.site.read)(&path)?;
            let secrets = goosy_secrets::redact(&path, &text).secrets.into_iter();
            Some(File {
                lines: text.split('\n').count() as u32,
                secrets: secrets.map(|it| text[it.range].to_owned()).collect(),
            })
        });
        (span.line <= file.as_ref()?.lines).then_some(path)
    }

    /// A scanner's text, without the secrets of the files that it may quote.
    fn words(&self, text: &str, files: &[&RelPath]) -> String {
        let files = files
            .iter()
            .filter_map(|path| self.files.get(*path)?.as_ref());
        let secrets = Vec::from_iter(files.flat_map(|file| &file.secrets).map(String::as_str));
        masked(&self.paths.relative_in(text), &secrets)
    }
}

fn imported(
    raw: &Raw,
    path: RelPath,
    span: &Span,
    message: String,
    trace: Vec<TraceStep>,
) -> Imported {
    let mut seen = HashSet::new();
    let cwe = Vec::from_iter(
        raw.cwe
            .iter()
            .copied()
            .filter(|cwe| seen.insert(*cwe))
            .take(MAX_CWE),
    );
    let is_secret = cwe.iter().any(|cwe| SECRET_CWE.contains(cwe))
        || SECRET_TOOLS.contains(&raw.tool.as_str())
        || goosy_secrets::is_credential_file(&path);
    Imported {
        source: Source {
            tool: name(&raw.tool),
            rule_id: name(&raw.rule_id),
        },
        // The value may be one that no detector here knows.
        message: if is_secret { String::new() } else { message },
        trace: if is_secret { Vec::new() } else { trace },
        severity: raw.severity,
        confidence: raw.confidence,
        cwe,
        is_secret,
        path,
        line: span.line.max(1),
        end_line: span.end_line.max(span.line).max(1),
        column: span.column,
        end_column: span.end_column,
    }
}

fn masked(text: &str, secrets: &[&str]) -> String {
    let hide =
        |text: String, secret: &&str| text.replace(secret, &"X".repeat(secret.chars().count()));
    let text = goosy_secrets::redact_prose(&secrets.iter().fold(text.to_owned(), hide));
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    text.chars().take(MAX_MESSAGE_CHARS).collect()
}

fn name(text: &str) -> String {
    text.chars()
        .filter(|c| !c.is_control())
        .take(MAX_NAME_CHARS)
        .collect()
}

fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}
