//! What a check of configuration says, and how that becomes a flaw.

use std::cmp::Reverse;

use goosy_protocol::{Confidence, Edit, Mode, Severity, StepKind, TraceStep};

use super::tree::Span;
use crate::lower::is_ignore_comment;
use crate::rules::RuleId;
use crate::{Analysis, Flaw, Options, SourceFile};

/// No more of a name from a file goes into a message or an identity.
const MAX_NAME_CHARS: usize = 80;

/// Replacements and a note on them, or why none is safe.
pub(super) type Mending = Result<(Vec<(Span, String)>, String), &'static str>;

pub(super) struct Problem<'f> {
    rule: RuleId,
    file: &'f SourceFile,
    span: Span,
    symbol: String,
    /// Tells it from the rule's other problems in `symbol`. It holds no value that may be secret.
    subject: String,
    message: String,
    severity: Severity,
    confidence: Confidence,
    is_for_deep: bool,
    origin: Option<Origin<'f>>,
    mending: Mending,
}

/// Where untrusted text comes in.
#[derive(Clone)]
pub(super) struct Origin<'f> {
    pub(super) file: &'f SourceFile,
    pub(super) span: Span,
    pub(super) name: String,
}

/// Takes the problems of one file.
pub(super) struct Report<'p, 'f> {
    pub(super) file: &'f SourceFile,
    symbol: String,
    problems: &'p mut Vec<Problem<'f>>,
}

impl<'p, 'f> Report<'p, 'f> {
    pub(super) fn new(file: &'f SourceFile, problems: &'p mut Vec<Problem<'f>>) -> Self {
        Self {
            file,
            symbol: String::new(),
            problems,
        }
    }

    /// Names the job, service or resource that the next problems are in.
    pub(super) fn enter(&mut self, symbol: &str) {
        self.symbol = short(symbol).to_owned();
    }

    /// Goes on in another file.
    pub(super) fn in_file(&mut self, file: &'f SourceFile) -> Report<'_, 'f> {
        Report::new(file, self.problems)
    }

    /// Adds a problem of the rule's own severity, at the first line of `span`.
    pub(super) fn add(
        &mut self,
        rule: &str,
        span: Span,
        subject: &str,
        message: impl Into<String>,
    ) -> &mut Problem<'f> {
        let rule = RuleId::known(rule);
        self.problems.push_mut(Problem {
            rule,
            file: self.file,
            span: first_line(&self.file.text, span),
            symbol: self.symbol.clone(),
            subject: short(subject).to_owned(),
            message: message.into(),
            severity: rule.definition().severity,
            confidence: Confidence::High,
            is_for_deep: false,
            origin: None,
            mending: Err("What is right here depends on how the project is run."),
        })
    }
}

impl<'f> Problem<'f> {
    pub(super) fn severity(&mut self, severity: Severity) -> &mut Self {
        self.severity = severity;
        self
    }

    pub(super) fn confidence(&mut self, confidence: Confidence) -> &mut Self {
        self.confidence = confidence;
        self
    }

    /// Makes it advice, which is low and which only `deep` gives.
    pub(super) fn advice_if(&mut self, is_advice: bool) -> &mut Self {
        if is_advice {
            (self.is_for_deep, self.severity) = (true, Severity::Low);
        }
        self
    }

    pub(super) fn comes_from(&mut self, origin: &Origin<'f>) -> &mut Self {
        self.origin = Some(origin.clone());
        self
    }

    pub(super) fn mended_by(&mut self, mending: Mending) -> &mut Self {
        self.mending = mending;
        self
    }

    pub(super) fn is(&self, flaw: &Flaw) -> bool {
        self.file.path == flaw.path
            && self.rule.definition().id == flaw.rule_id
            && Lines::of(self.file).position(self.span.start) == (flaw.line, flaw.column)
    }

    pub(super) fn into_edits(self) -> Result<(Vec<Edit>, String), &'static str> {
        let (mut changes, note) = self.mending?;
        let text = &*self.file.text;
        let line_end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        changes.sort_by_key(|(span, _)| span.start);
        let edit = |(span, new): (Span, String)| Edit::new(text, span, new.replace('\n', line_end));
        Ok((changes.into_iter().map(edit).collect(), note))
    }

    fn into_flaw(self, lines: &Lines<'_>, options: &Options) -> Flaw {
        let sink = lines.step(StepKind::Sink, &self.span, "it is used here".to_owned());
        let source = self.origin.as_ref().map(|origin| {
            let note = format!("`{}` is untrusted", origin.name);
            match origin.file.path == self.file.path {
                true => lines.step(StepKind::Source, &origin.span, note),
                false => Lines::of(origin.file).step(StepKind::Source, &origin.span, note),
            }
        });
        Flaw {
            rule_id: self.rule.into(),
            path: self.file.path.clone(),
            symbol: self.symbol,
            sink_text: self.subject,
            ordinal: 0,
            line: sink.line,
            end_line: sink.end_line,
            column: sink.column,
            end_column: sink.end_column,
            severity: self.severity,
            confidence: self.confidence,
            message: self.message,
            sources: Vec::from_iter(self.origin.map(|it| it.name)),
            suppressed: options.repo_config && lines.is_ignored(sink.line),
            trace: source.map_or(Vec::new(), |source| vec![source, sink]),
            by_model: false,
            unauthenticated: false,
            sink: None,
        }
    }
}

/// Keeps the worst problem of each rule and place, since an alias or a second caller repeats it.
pub(super) fn into_flaws(mut all: Vec<Problem<'_>>, options: &Options, analysis: &mut Analysis) {
    let is_deep = options.mode == Mode::Deep;
    all.retain(|it| is_deep || !it.is_for_deep);
    let place = |it: &Problem<'_>| (it.file.path.clone(), it.span.start, it.rule);
    all.sort_by_cached_key(|it| (place(it), Reverse((it.severity, it.confidence))));
    all.dedup_by_key(|it| place(it));
    let (mut flaws, mut lines) = (Vec::new(), None::<Lines<'_>>);
    for problem in all {
        if !is_deep && super::is_aside(&problem.file.path) {
            analysis.in_tests += 1;
            continue;
        }
        lines.take_if(|it| it.file.path != problem.file.path);
        let lines = lines.get_or_insert_with(|| Lines::of(problem.file));
        flaws.push(problem.into_flaw(lines, options));
    }
    crate::api::number(&mut flaws);
    analysis.flaws.append(&mut flaws);
    (analysis.flaws).sort_by(|a, b| (&a.path, a.line, a.column).cmp(&(&b.path, b.line, b.column)));
}

/// As much of a name as is worth repeating.
pub(super) fn short(name: &str) -> &str {
    let end = name.char_indices().nth(MAX_NAME_CHARS);
    &name[..end.map_or(name.len(), |it| it.0)]
}

fn first_line(text: &str, span: Span) -> Span {
    let written = text.get(span.clone()).unwrap_or_default();
    let start = span.start + written.len() - written.trim_start().len();
    let line = written.trim_start().lines().next().unwrap_or_default();
    start..start + line.trim_end().len()
}

struct Lines<'f> {
    file: &'f SourceFile,
    starts: Vec<usize>,
}

impl<'f> Lines<'f> {
    fn of(file: &'f SourceFile) -> Self {
        let later = file.text.match_indices('\n').map(|(at, _)| at + 1);
        let starts = std::iter::once(0).chain(later).collect();
        Self { file, starts }
    }

    fn position(&self, offset: usize) -> (u32, u32) {
        let line = self.starts.partition_point(|&start| start <= offset);
        let before = self.file.text.get(self.starts[line - 1]..offset);
        let column = before.unwrap_or_default().chars().count() + 1;
        (line as u32, column as u32)
    }

    fn step(&self, kind: StepKind, span: &Span, note: String) -> TraceStep {
        let ((line, column), (end_line, end_column)) =
            (self.position(span.start), self.position(span.end));
        TraceStep {
            kind,
            path: self.file.path.clone(),
            line,
            end_line,
            column,
            end_column,
            note,
        }
    }

    /// Whether a `goosy:ignore` comment is on the line, or alone on the line above.
    fn is_ignored(&self, line: u32) -> bool {
        const OPENERS: [&str; 4] = ["#", "--", "//", "/*"];
        let code_before_comment = |line: u32| {
            let start = *self.starts.get((line as usize).checked_sub(1)?)?;
            let text = self.file.text[start..].lines().next()?;
            let before = text[..text.find("goosy:ignore")?].trim_end();
            let code = OPENERS.iter().find_map(|it| before.strip_suffix(it))?;
            is_ignore_comment(text).then_some(code.trim())
        };
        code_before_comment(line).is_some() || code_before_comment(line - 1) == Some("")
    }
}
