//! Finds a file's functions and constants by the form and indentation of its lines. The platform's
//! own process parses no code.

use std::collections::BTreeMap;
use std::ops::Range;

const INTRODUCERS: [&str; 3] = ["def", "func", "function"];
/// Before a name and a bracket, or as that name, these make a line a statement.
const STATEMENTS: [&str; 15] = [
    "assert", "await", "case", "catch", "defer", "else", "for", "go", "if", "new", "return",
    "switch", "throw", "while", "yield",
];

/// The lines of each name's definitions, from 0.
pub(super) fn of<'a>(lines: &[&'a str]) -> BTreeMap<&'a str, Vec<Range<usize>>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (start, line) in lines.iter().enumerate() {
        if let Some(name) = defined_by(line) {
            let is_inside = |next: &&&str| {
                let code = next.trim_start();
                code.is_empty()
                    || indent(next) > indent(line)
                    || code.starts_with(['#', '/'])
                    || (indent(next) == indent(line) && code.starts_with(['{', ')']))
            };
            let length = 1 + lines[start + 1..].iter().take_while(is_inside).count();
            all.entry(name).or_default().push(start..start + length);
        }
    }
    all
}

pub(super) fn names(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    let words = code.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(|c: char| !c.is_ascii_digit()))
}

pub(super) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn defined_by(line: &str) -> Option<&str> {
    let mut code = line.trim();
    if code.starts_with(['#', '/', '*']) {
        return None;
    }
    let receiver = code.strip_prefix("func (");
    if let Some((_, method)) = receiver.and_then(|rest| rest.split_once(')')) {
        return names(method).next();
    }
    code = code.split(" #").next()?;
    let (head, rest) = code.split_at(code.find(['(', '=']).unwrap_or(code.len()));
    let mut words = names(head).filter(|word| *word != "self");
    if words.any(|word| INTRODUCERS.contains(&word)) {
        // `check: function (host) {` has its name first.
        return words.next().or(names(head).next());
    }
    if names(head).any(|word| STATEMENTS.contains(&word)) {
        return None;
    }
    // What follows a colon is a type.
    let name = names(head.split(':').next()?).next_back()?;
    let is_definition = match rest.strip_prefix('=') {
        Some(value) => {
            let is_constant = name.len() > 1 && !name.contains(char::is_lowercase);
            let is_function = value.contains("=>") || value.trim_start().starts_with("function");
            !value.starts_with('=') && (indent(line) == 0 || is_constant || is_function)
        }
        None => {
            let is_typed = names(head).count() > 2 && !rest.ends_with(';');
            !rest.is_empty() && !head.contains(['.', '$']) && (rest.ends_with('{') || is_typed)
        }
    };
    is_definition.then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_definitions_from_uses_in_each_language() {
        for line in [
            "async def check(host):",
            "  def self.check host",
            "export function check(host) {",
            "export const check = (host) => {",
            "exports.check = function (host) {",
            "  check: function (host) {",
            "  async check(host: string): boolean {",
            "func (s *Server) check(host string) error {",
            "    public static function check($host)",
            "    private static boolean check(String host)",
            "check = re.compile('[a-z]+')",
        ] {
            assert_eq!(defined_by(line), Some("check"), "{line}");
        }
        for line in [
            "    check(host)",
            "    if (check(host)) {",
            "    ok = check(host)",
            "    return rules.check(host);",
            "# def check(host):",
        ] {
            assert_eq!(defined_by(line), None, "{line}");
        }
    }
}
