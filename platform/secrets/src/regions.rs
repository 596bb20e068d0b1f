//! A program's strings and comments, and the code that is interpolated in the strings.

use std::ops::Range;

use crate::files::Format;
use crate::pattern::Pattern;
use crate::quote::is_quote;

static PHP_HOLE: Pattern = Pattern::new(
    r"\\.|\{\$[^{}\n]*\}|\$\{[^{}\n]*\}|\$[A-Za-z_]\w*(?:\[[^\]\n]*\]|\??->[A-Za-z_]\w*)?",
);
static BRACES: Pattern = Pattern::new(r"\{\{|\{[^{}\n]*\}");
static TEMPLATE_HOLE: Pattern = Pattern::new(r"\\.|[$#]\{[^{}]*\}");
/// What `printf` and its relatives fill in.
static VERB: Pattern = Pattern::new(r"%(?:\(\w+\)|\d\$)?[sdvq]\b");
static HEREDOC: Pattern = Pattern::new(r#"^<<<[ \t]*(["']?)(\w+)"#);

/// Each list is in the order of the text.
#[derive(Default)]
pub(crate) struct Regions {
    /// The insides of strings, and comments.
    texts: Vec<Range<usize>>,
    /// Docstrings and documentation comments.
    documents: Vec<Range<usize>>,
    holes: Vec<Range<usize>>,
}

impl Regions {
    /// Empty for a file that is no program.
    pub(crate) fn of(text: &str, format: Format) -> Self {
        let (mut regions, mut at) = (Self::default(), 0);
        if format == Format::Php && text.contains("<?") {
            at = regions.page(text, 0);
        }
        while format.is_program() && at < text.len() {
            at = regions.next(text, at, format).max(at + 1);
        }
        regions
    }

    pub(crate) fn is_text(&self, range: &Range<usize>) -> bool {
        self.text_around(range).is_some()
    }

    /// The string or comment that holds `range`.
    pub(crate) fn text_around(&self, range: &Range<usize>) -> Option<&Range<usize>> {
        around(&self.texts, range)
    }

    pub(crate) fn is_document(&self, range: &Range<usize>) -> bool {
        around(&self.documents, range).is_some()
    }

    /// The parts of `range` that are no code.
    pub(crate) fn without_code(&self, text: &str, range: Range<usize>) -> Vec<Range<usize>> {
        let first = self.holes.partition_point(|hole| hole.end <= range.start);
        let holes = self.holes[first..].iter().cloned();
        let mut holes = Vec::from_iter(holes.take_while(|hole| hole.start < range.end));
        // A part of a longer string, such as a query, may be filled in later.
        if around(&self.texts, &range).is_some_and(|whole| *whole != range) {
            let verbs = VERB.find_iter(&text.as_bytes()[range.clone()]);
            holes.extend(verbs.map(|it| range.start + it.start()..range.start + it.end()));
            holes.sort_by_key(|hole| hole.start);
        }
        let (mut parts, mut start) = (Vec::new(), range.start);
        for hole in holes {
            parts.push(start..hole.start);
            start = start.max(hole.end);
        }
        parts.push(start..range.end);
        parts.retain(|part| part.start < part.end);
        parts
    }

    /// Reads what starts at `at`, and gives its end.
    fn next(&mut self, text: &str, at: usize, format: Format) -> usize {
        let (bytes, is_php) = (text.as_bytes(), format == Format::Php);
        let has_slashes = !matches!(format, Format::Python | Format::Ruby);
        let is_comment = match bytes[at..] {
            [b'#', b'[', ..] if is_php => false,
            [b'#', ..] => is_php || !has_slashes,
            [b'/', b'/', ..] => has_slashes,
            _ => false,
        };
        match bytes[at..] {
            _ if is_comment => {
                let mut end = until(text, at, "\n");
                end = if is_php {
                    until(&text[..end], at, "?>")
                } else {
                    end
                };
                self.texts.push(at..end);
                end
            }
            [b'/', b'*', third, ..] if has_slashes => {
                let end = until(text, at + 2, "*/");
                self.texts.push(at..end);
                self.documents.extend((third == b'*').then_some(at..end));
                end + 2
            }
            [b'?', b'>', ..] if is_php => self.page(text, at),
            [b'<', b'<', b'<', ..] if is_php => self.heredoc(text, at),
            [quote, ..] if is_quote(quote) => self.string(text, at, format),
            _ => at + 1,
        }
    }

    /// The markup around PHP's code.
    fn page(&mut self, text: &str, at: usize) -> usize {
        let end = until(text, at, "<?");
        self.texts.push(at..end);
        end + 2
    }

    fn heredoc(&mut self, text: &str, at: usize) -> usize {
        let Some(groups) = HEREDOC.captures(&text.as_bytes()[at..]) else {
            return at + 3;
        };
        let start = until(text, at, "\n");
        let lines = text[start..].split_inclusive('\n');
        let body = lines.take_while(|line| !line.trim_start().as_bytes().starts_with(&groups[2]));
        let end = start + body.map(str::len).sum::<usize>();
        self.add(text, start..end, (&groups[1] != b"'").then_some(&PHP_HOLE));
        end
    }

    fn string(&mut self, text: &str, at: usize, format: Format) -> usize {
        let (bytes, quote) = (text.as_bytes(), text.as_bytes()[at]);
        let has_triples = matches!(format, Format::Python | Format::Braces);
        let is_triple = has_triples && bytes[at..].starts_with(&[quote; 3]);
        let closing = &bytes[at..at + if is_triple { 3 } else { 1 }];
        let spans_lines = is_triple || quote == b'`' || format == Format::Php;
        let (start, mut end) = (at + closing.len(), at + closing.len());
        while end < bytes.len()
            && !bytes[end..].starts_with(closing)
            && (spans_lines || bytes[end] != b'\n')
        {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        let end = end.min(bytes.len());
        let after = (end + closing.len()).min(bytes.len());
        let prefix = bytes[..at].iter().rev().take(2);
        let mut prefix = prefix.take_while(|byte| byte.is_ascii_alphabetic());
        let is_formatted =
            prefix.any(|it| b"fF".contains(it)) || bytes[after..].starts_with(b".format");
        let holes = match (format, quote) {
            (Format::Php, b'"' | b'`') => Some(&PHP_HOLE),
            (Format::Python, _) if is_formatted => Some(&BRACES),
            (Format::Ruby, b'"') | (Format::Ruby | Format::Braces, b'`') => Some(&TEMPLATE_HOLE),
            _ => None,
        };
        self.add(text, start..end, holes);
        let mut lead = bytes[..at].iter().rev().filter(|it| !b" \tru".contains(it));
        if format == Format::Python && is_triple && lead.next().is_none_or(|it| *it == b'\n') {
            let is_argument = text[..at].trim_end().ends_with(['(', ',', '=']);
            self.documents.extend((!is_argument).then_some(start..end));
        }
        after
    }

    fn add(&mut self, text: &str, inside: Range<usize>, holes: Option<&Pattern>) {
        let found = holes.map(|holes| holes.find_iter(&text.as_bytes()[inside.clone()]));
        let found = found.into_iter().flatten();
        let found = found.filter(|it| !matches!(it.as_bytes(), [b'\\', ..] | b"{{"));
        let ranges = found.map(|it| inside.start + it.start()..inside.start + it.end());
        self.holes.extend(ranges);
        self.texts.push(inside);
    }
}

fn around<'a>(all: &'a [Range<usize>], range: &Range<usize>) -> Option<&'a Range<usize>> {
    let found = all.get(all.partition_point(|it| it.end < range.end))?;
    (found.start <= range.start).then_some(found)
}

fn until(text: &str, at: usize, end: &str) -> usize {
    text[at..]
        .find(end)
        .map_or(text.len(), |length| at + length)
}
