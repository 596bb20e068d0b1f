//! A finding's trace as excerpts of code, in the order in which the data moves.

use std::collections::BTreeSet;
use std::ops::Range;

use goosy_protocol::{Finding, RelPath, StepKind};

use super::syntax;
use crate::findings::trace::Code;

const CONTEXT_LINES: u32 = 2;
/// Of a step that is longer, such as a call with a callback, only the first line is marked.
const STEP_LINES: u32 = 4;
/// Of a line that is longer, the part around its step is shown.
const LINE_CHARS: usize = 240;

/// Steps that follow each other down one file.
pub(super) struct Panel<'a> {
    pub(crate) path: &'a RelPath,
    pub(super) first_line: u32,
    /// Whether the platform has the file's text. Without it, each line has only its notes.
    pub(super) has_code: bool,
    pub(super) lines: Vec<Line<'a>>,
}

pub(super) struct Line<'a> {
    pub(super) number: u32,
    /// Whether lines are left out above it.
    pub(super) follows_gap: bool,
    /// The kind of the last step on it, or nothing.
    pub(crate) class: &'static str,
    pub(super) pieces: Vec<Piece>,
    pub(super) notes: Vec<Step<'a>>,
}

pub(super) struct Piece {
    pub(crate) text: String,
    pub(crate) class: &'static str,
    pub(super) is_marked: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    /// From 1; 0 for the place of a finding that has no trace.
    pub(super) number: usize,
    pub(crate) kind: StepKind,
    pub(super) note: &'a str,
    path: &'a RelPath,
    /// Lines and columns.
    start: (u32, u32),
    end: (u32, u32),
}

pub(super) fn panels<'a>(finding: &'a Finding, code: &Code) -> Vec<Panel<'a>> {
    let traced = finding.trace.iter().zip(1..).map(|(step, number)| Step {
        number,
        kind: step.kind,
        note: &step.note,
        path: &step.path,
        start: (step.line, step.column),
        end: (step.end_line, step.end_column),
    });
    let mut steps = Vec::from_iter(traced);
    if steps.is_empty() {
        steps.push(Step {
            number: 0,
            kind: StepKind::Sink,
            note: &finding.title,
            path: &finding.path,
            start: (finding.line, finding.column),
            end: (finding.end_line, finding.end_column),
        });
    }
    let runs = steps
        .chunk_by(|a, b| a.path == b.path && a.start.0 <= b.start.0.saturating_add(CONTEXT_LINES));
    let text = |path| code.get(path).filter(|_| finding.can_be_quoted());
    runs.map(|run| panel(run, text(run[0].path))).collect()
}

fn panel<'a>(steps: &[Step<'a>], text: Option<&String>) -> Panel<'a> {
    let texts = Vec::from_iter(text.into_iter().flat_map(|text| text.lines()));
    let mut numbers = BTreeSet::from_iter(steps.iter().map(Step::last_line));
    for step in steps {
        let first = step.start.0.saturating_sub(CONTEXT_LINES).max(1);
        let last = step.last_line().saturating_add(CONTEXT_LINES);
        numbers.extend(first..=last.min(texts.len() as u32));
    }
    let language = steps[0].path.extension().unwrap_or_default();
    let text_of = |number: &u32| *texts.get(number.saturating_sub(1) as usize).unwrap_or(&"");
    let indents = numbers.iter().map(text_of);
    let indents = indents.filter_map(|text| text.find(|c| !matches!(c, ' ' | '\t')));
    let margin = indents.min().unwrap_or_default();
    let line = |&number: &u32| {
        let here = Vec::from_iter(steps.iter().filter(|step| step.covers(number)));
        let marks = here.iter().map(|step| step.columns(number));
        let shifted =
            |it: Range<usize>| it.start.saturating_sub(margin)..it.end.saturating_sub(margin);
        let marks = Vec::from_iter(marks.map(shifted));
        let above = number.saturating_sub(1);
        let text = text_of(&number).get(margin..).unwrap_or_default();
        let ending = here.iter().filter(|step| step.last_line() == number);
        Line {
            number,
            follows_gap: numbers.first() != Some(&number) && !numbers.contains(&above),
            class: here.last().map_or("", |step| step.kind.as_str()),
            pieces: pieces(text, language, &marks),
            notes: ending.map(|step| **step).collect(),
        }
    };
    Panel {
        path: steps[0].path,
        first_line: steps[0].start.0,
        has_code: text.is_some(),
        lines: numbers.iter().map(line).collect(),
    }
}

/// `marks` count characters from 0.
fn pieces(line: &str, language: &str, marks: &[Range<usize>]) -> Vec<Piece> {
    let length = line.chars().count();
    let wanted = (marks.first()).map_or(0, |mark| mark.start.saturating_sub(LINE_CHARS / 4));
    let skipped = wanted.min(length.saturating_sub(LINE_CHARS));
    let chars = Vec::from_iter(line.chars().skip(skipped).take(LINE_CHARS));
    let indent = chars.iter().take_while(|c| c.is_whitespace()).count();
    let classes = syntax::classes(&chars, language);
    let is_marked = |at: usize| at >= indent && marks.iter().any(|it| it.contains(&(at + skipped)));
    let styled = (0..chars.len()).map(|at| (chars[at], classes[at], is_marked(at)));
    let cut = |is_cut: bool| is_cut.then_some(('…', syntax::COMMENT, false));
    let styled = cut(skipped > 0).into_iter().chain(styled);
    let styled = Vec::from_iter(styled.chain(cut(skipped + chars.len() < length)));
    let piece = |run: &[(char, &'static str, bool)]| Piece {
        text: run.iter().map(|it| it.0).collect(),
        class: run[0].1,
        is_marked: run[0].2,
    };
    let runs = styled.chunk_by(|a, b| (a.1, a.2) == (b.1, b.2));
    runs.map(piece).collect()
}

impl Step<'_> {
    fn last_line(&self) -> u32 {
        match self.end.0.checked_sub(self.start.0) {
            Some(..STEP_LINES) => self.end.0,
            _ => self.start.0,
        }
    }

    fn covers(&self, line: u32) -> bool {
        (self.start.0..=self.last_line()).contains(&line)
    }

    /// A column of 0 is unknown, and stands for the line's edge.
    fn columns(&self, line: u32) -> Range<usize> {
        let on = |(own, column): (u32, u32)| column.checked_sub(1).filter(|_| own == line);
        let [start, end] = [on(self.start), on(self.end)].map(|it| it.map(|at| at as usize));
        start.unwrap_or(0)..end.unwrap_or(usize::MAX)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_counts_characters_and_stays_in_view_on_a_long_line() {
        let filler = "é".repeat(5000);
        let line = format!("{filler} eval(x) {filler}");
        let pieces = pieces(&line, "js", std::slice::from_ref(&(5001..5008)));
        let marked = pieces.iter().filter(|it| it.is_marked);
        assert_eq!(String::from_iter(marked.map(|it| &*it.text)), "eval(x)");
        let shown = String::from_iter(pieces.iter().map(|it| &*it.text));
        assert_eq!(shown.chars().count(), LINE_CHARS + 2);
        assert!(shown.starts_with('…') && shown.ends_with('…'));
    }
}
