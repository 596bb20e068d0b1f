//! The colours and the width of text for a terminal.

use anstyle::{AnsiColor, Style};

use crate::untrusted::block;

pub(super) const BOLD: Style = Style::new().bold();

pub(super) const WARNING: Style = AnsiColor::Yellow.on_default().bold();

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();

const PROSE_WIDTH: usize = 88;

pub(crate) fn prose(text: &str) -> String {
    let options = textwrap::Options::new(PROSE_WIDTH)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(&block(text), options)
}
