//! Colours for one line of code. It parses nothing, since hostile text is parsed only in the
//! engine's process; a string or comment that began on an earlier line is coloured as code.

pub(super) const COMMENT: &str = "comment";
const STRING: &str = "string";
const KEYWORD: &str = "keyword";
const NUMBER: &str = "number";

const KEYWORDS: &str = "and as async await break case catch class const continue def defer do elif \
    else elsif end except export extends false False final finally for foreach from func function \
    if implements import in interface lambda let new nil None not null or package private \
    protected public raise range require return static struct switch throw throws true True try \
    unless var void while with yield";

/// The class of each character of a line in a file with this extension; empty for plain text.
pub(super) fn classes(line: &[char], extension: &str) -> Vec<&'static str> {
    let (hash, slash) = match extension {
        "py" | "rb" | "toml" | "yaml" | "yml" | "sh" => (true, false),
        "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "java" | "go" | "json" => (false, true),
        "php" => (true, true),
        _ => return vec![""; line.len()],
    };
    let mut classes = Vec::with_capacity(line.len());
    let is_word = |c: &&char| c.is_alphanumeric() || matches!(c, '_' | '$');
    while let Some(rest @ [first, ..]) = line.get(classes.len()..) {
        let is_member = line[..classes.len()].ends_with(&['.']);
        let (class, length) = match rest {
            ['#', ..] if hash => (COMMENT, rest.len()),
            ['/', '/', ..] if slash => (COMMENT, rest.len()),
            ['"' | '\'' | '`', ..] => (STRING, quoted(rest)),
            _ => {
                let word = String::from_iter(rest.iter().take_while(is_word));
                let class = match KEYWORDS.split(' ').any(|it| it == word) {
                    true if !is_member => KEYWORD,
                    _ if first.is_ascii_digit() => NUMBER,
                    _ => "",
                };
                (class, word.chars().count().max(1))
            }
        };
        classes.extend(std::iter::repeat_n(class, length));
    }
    classes
}

/// The length of the string that `text` starts with, or of all of it.
fn quoted(text: &[char]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != text[0] {
        at += if text[at] == '\\' { 2 } else { 1 };
    }
    text.len().min(at + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comment_sign_in_a_string_starts_no_comment() {
        let initials = |line: &str, extension| {
            let classes = classes(&Vec::from_iter(line.chars()), extension);
            String::from_iter(classes.iter().map(|it| it.chars().next().unwrap_or('_')))
        };
        assert_eq!(initials(r"if '#\'' 1 # x", "py"), "kk_sssss_n_ccc");
        assert_eq!(initials(r"a.if // 'b\", "py"), "________sss");
        assert_eq!(initials("if // x", "html"), "_______");
    }
}
