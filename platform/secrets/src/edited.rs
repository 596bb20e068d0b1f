//! Tells, from an edit's lines, whether a file's next version is worth searching.

use std::collections::HashSet;
use std::ops::Range;

use goosy_protocol::RelPath;

use crate::files::Traits;
use crate::{Detector, FAR, NEAR};

/// How much around a new line is read with it, since a value's name may be on another.
const CONTEXT_BYTES: usize = 256;
/// The texts' equal ends are compared in pieces of this size.
const STEP_BYTES: usize = 64;

/// Whether `text` may have a secret that `before`, another version of the file at `path`, lacks.
pub fn may_add_secret(path: &RelPath, before: &str, text: &str) -> bool {
    let file = Traits::of_text(path, text);
    let finds = |detectors: &[Detector], text: &str| {
        let mut hits = Vec::new();
        detectors
            .iter()
            .for_each(|find| find(text, file, &mut hits));
        !hits.is_empty()
    };
    let mut stretches = new_stretches(before, text).into_iter();
    stretches.any(|range| finds(&NEAR, &text[range])) || finds(&FAR, text)
}

/// The lines of `text` that `before` lacks, with those around them.
fn new_stretches(before: &str, text: &str) -> Vec<Range<usize>> {
    let (old, new) = (before.as_bytes(), text.as_bytes());
    let start = equal_bytes(
        old.chunks_exact(STEP_BYTES)
            .zip(new.chunks_exact(STEP_BYTES)),
    );
    let [old_rest, new_rest] = [old, new].map(|it| it[start..].rchunks_exact(STEP_BYTES));
    let end = equal_bytes(old_rest.zip(new_rest));
    let known = before[whole_lines(before, start..old.len() - end)].split_inclusive('\n');
    let known = HashSet::<_>::from_iter(known);

    let middle = whole_lines(text, start..new.len() - end);
    let (mut at, mut stretches) = (middle.start, Vec::<Range<usize>>::new());
    for line in text[middle].split_inclusive('\n') {
        let from = at.saturating_sub(CONTEXT_BYTES);
        at += line.len();
        if known.contains(line) {
            continue;
        }
        let to = new.len().min(at + CONTEXT_BYTES);
        match stretches.last_mut().filter(|last| last.end >= from) {
            Some(last) if last.end >= to => {}
            Some(last) => last.end = whole_lines(text, at..to).end,
            None => stretches.push(whole_lines(text, from..to)),
        }
    }
    stretches
}

fn equal_bytes<'a>(pieces: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
    pieces.take_while(|(one, other)| one == other).count() * STEP_BYTES
}

fn whole_lines(text: &str, range: Range<usize>) -> Range<usize> {
    let is_break = |byte: &u8| *byte == b'\n';
    let start = text.as_bytes()[..range.start].iter().rposition(is_break);
    let end = text.as_bytes()[range.end..].iter().position(is_break);
    start.map_or(0, |at| at + 1)..end.map_or(text.len(), |at| range.end + at + 1)
}
