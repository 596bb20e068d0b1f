//! The structure around a place in YAML, told from indentation. Templates and broken files have
//! it too, which a parser would refuse.

use std::ops::Range;

/// How far from a place its parents, siblings and continuation lines are sought.
const REACH: usize = 16 * 1024;

/// The keys of the maps around `at`, the innermost first.
pub(crate) fn parents(text: &str, at: usize) -> impl Iterator<Item = &str> {
    let start = line_start(text, at);
    let mut depth = indent(&text[start..]);
    let above = &text[text.floor_char_boundary(start.saturating_sub(REACH))..start];
    above.lines().rev().filter_map(move |line| {
        let key = line[indent(line)..].split_once(':')?.0;
        let is_parent = indent(line) < depth && !key.starts_with('#');
        depth = if is_parent { indent(line) } else { depth };
        is_parent.then(|| key.trim_matches(['"', '\'']))
    })
}

/// The lines of the map in which `at` stands.
pub(crate) fn item(text: &str, at: usize) -> Range<usize> {
    let opens = |line: &str| line.trim_start().starts_with('-');
    let mut start = line_start(text, at);
    let depth = indent(&text[start..]);
    while start > 0 && at - start < REACH && !opens(&text[start..]) {
        let previous = line_start(text, start - 1);
        if indent(&text[previous..]) < depth {
            break;
        }
        start = previous;
    }
    let inside = lines_after(text, at).take_while(|line| {
        let line = &text[line.clone()];
        indent(line) > depth || (indent(line) == depth && !opens(line))
    });
    let own = text[at..].bytes().take(REACH).position(|it| it == b'\n');
    let end = inside.last().map(|it| it.end).or(own.map(|it| at + it));
    start..end.unwrap_or_else(|| text.floor_char_boundary(at + REACH))
}

/// The lines of a block scalar whose header, such as `>-`, is at `at`, or of a plain one that
/// starts on the line below `at`.
pub(crate) fn scalar_below(text: &str, at: usize) -> Option<Vec<Range<usize>>> {
    let is_plain = text[at..].starts_with(['\r', '\n']);
    let rest = text[at..].strip_prefix(['|', '>']);
    let rest = rest.or(is_plain.then_some(&text[at..]))?;
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit() || "+- ".contains(c));
    if !rest.starts_with(['\r', '\n', '#']) {
        return None;
    }
    let depth = indent(&text[line_start(text, at)..]);
    let spaces = |line: &Range<usize>| line.len() - text[line.clone()].trim_start().len();
    let lines = lines_after(text, at).filter(|line| spaces(line) < line.len());
    let lines = lines.take_while(|line| spaces(line) > depth);
    let lines = Vec::from_iter(lines.map(|line| line.start + spaces(&line)..line.end));
    let is_structure = |line: &Range<usize>| {
        let line = &text[line.clone()];
        line.starts_with(|c: char| !c.is_alphanumeric()) || line.contains(':')
    };
    (!is_plain || !lines.iter().any(is_structure)).then_some(lines)
}

/// The column of a line's key, which may follow a list's dash.
pub(crate) fn indent(line: &str) -> usize {
    let spaces = line.len() - line.trim_start_matches(' ').len();
    match line[spaces..].strip_prefix("- ") {
        Some(rest) => line.len() - rest.trim_start_matches(' ').len(),
        None => spaces,
    }
}

fn line_start(text: &str, at: usize) -> usize {
    let from = text.floor_char_boundary(at.saturating_sub(REACH));
    from + text[from..at].rfind('\n').map_or(0, |end| end + 1)
}

/// The lines after that of `at`, without the white space at their ends.
fn lines_after(text: &str, at: usize) -> impl Iterator<Item = Range<usize>> {
    let mut next = at;
    let lines = text[at..text.floor_char_boundary(at + REACH)].split_inclusive('\n');
    let lines = lines.map(move |line| {
        next += line.len();
        next - line.len()..next - line.len() + line.trim_end().len()
    });
    lines.skip(1)
}
