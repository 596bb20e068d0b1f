//! Tells a bundler's output from JavaScript that someone wrote.

/// A script of no more bytes than this costs little, and is analysed however it is written.
const SMALL: usize = 32 << 10;

/// Whether most of the code is in dense lines.
pub(super) fn is_minified(source: &str) -> bool {
    let dense = source.lines().filter(|line| is_dense(line));
    source.len() > SMALL && dense.map(str::len).sum::<usize>() * 2 > source.len()
}

/// Whether a line is very long and full of statements. A long string or table of data has few
/// semicolons or functions, and does not count.
pub(super) fn is_dense(line: &str) -> bool {
    line.len() > 1000
        && (line.matches(';').count() * 200).max(line.matches("function(").count() * 500)
            > line.len()
}
