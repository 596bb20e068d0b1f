//! A change to a file, as it is being put together.

use goosy_protocol::Edit;
use goosy_protocol::mask::holds_mask;

use super::UNUSUAL;
use super::refusal::Attempt;
use super::site::Site;
use super::text::pattern;
use crate::ir::Span;
use crate::syntax::Node;

#[derive(Default)]
pub(super) struct Rewrite {
    changes: Vec<(Span, String)>,
    note: String,
}

impl Rewrite {
    /// `note` says what the rewrite does, and what a reviewer should check.
    pub(super) fn new(note: impl Into<String>) -> Self {
        Self {
            changes: Vec::new(),
            note: note.into(),
        }
    }

    pub(super) fn add_note(&mut self, note: &str) {
        self.note = format!("{} {note}", self.note).trim_start().to_owned();
    }

    pub(super) fn replace(&mut self, node: Node<'_>, text: impl Into<String>) {
        self.splice(node.span().start, node.span().end, text);
    }

    pub(super) fn insert(&mut self, at: u32, text: impl Into<String>) {
        self.splice(at, at, text);
    }

    pub(super) fn wrap(&mut self, node: Node<'_>, before: impl Into<String>, after: &str) {
        self.insert(node.span().start, before);
        self.insert(node.span().end, after);
    }

    /// Removes an argument, with the comma before it.
    pub(super) fn remove_argument(&mut self, list: Node<'_>, argument: Node<'_>) -> Attempt<()> {
        let previous = list.children().take_while(|it| !it.is(argument)).last();
        self.splice(previous.ok_or(UNUSUAL)?.span().end, argument.span().end, "");
        Ok(())
    }

    /// Adds an item to a list of arguments or an object, on a line of its own if the last has one.
    pub(super) fn append<'a>(&mut self, site: &Site<'a>, list: Node<'a>, item: &str) {
        let Some(last) = list.children().last() else {
            let space = if list.kind() == "object" { " " } else { "" };
            return self.insert(list.span().start + 1, format!("{space}{item}{space}"));
        };
        let gap = site.indent(last).map_or(" ".into(), |it| format!("\n{it}"));
        match list
            .first()
            .filter(|_| list.kind() == "object" && holds_mask(last.text()))
        {
            // No diff could show a change to the line of a secret.
            Some(first) => self.insert(first.span().start, format!("{item},{gap}")),
            None => self.insert(last.span().end, format!(",{gap}{item}")),
        }
    }

    /// Adds lines above a statement that starts its line, and indents them like it.
    pub(super) fn lines_before<'a>(
        &mut self,
        site: &Site<'a>,
        statement: Node<'a>,
        lines: &[String],
    ) {
        let indent = site.indent(statement).unwrap_or_default();
        let text = String::from_iter(lines.iter().map(|line| format!("{indent}{line}\n")));
        self.insert(site.line_start(statement.span().start), text);
    }

    /// Adds lines below a statement that has its lines to itself.
    pub(super) fn lines_after<'a>(
        &mut self,
        site: &Site<'a>,
        statement: Node<'a>,
        lines: &[String],
    ) -> Attempt<()> {
        let (indent, end) = site
            .indent(statement)
            .zip(site.next_line(statement))
            .ok_or(UNUSUAL)?;
        let text = String::from_iter(lines.iter().map(|line| format!("{indent}{line}\n")));
        self.insert(end, text);
        Ok(())
    }

    /// Removes the lines that `node` has to itself.
    pub(super) fn remove_lines<'a>(&mut self, site: &Site<'a>, node: Node<'a>) -> Attempt<()> {
        let end = site.indent(node).and(site.next_line(node)).ok_or(UNUSUAL)?;
        self.splice(site.line_start(node.span().start), end, "");
        Ok(())
    }

    /// Whether the changed file still has one of `nodes`, or has `word` in new text.
    pub(super) fn keeps<'a>(&self, mut nodes: impl Iterator<Item = Node<'a>>, word: &str) -> bool {
        let word = pattern(&format!(r"\b{}\b", regex::escape(word)));
        self.changes.iter().any(|(_, text)| word.is_match(text))
            || nodes.any(|node| {
                !self
                    .changes
                    .iter()
                    .any(|(span, _)| span.contains(node.span()))
            })
    }

    pub(super) fn splice(&mut self, start: u32, end: u32, text: impl Into<String>) {
        self.changes.push((Span { start, end }, text.into()));
    }

    /// The edits in order, with the file's own line ends, and the note.
    pub(super) fn finish(mut self, site: &Site<'_>) -> Attempt<(Vec<Edit>, String)> {
        let file = &*site.file.text;
        let is_crlf = file.matches("\r\n").count() * 2 > file.matches('\n').count();
        self.changes.sort_by_key(|(span, _)| *span);
        let mut edits = Vec::new();
        for (span, mut text) in self.changes {
            let mut comments = site.tree.comments.iter();
            if comments.any(|it| span.contains(*it) && !text.contains(it.text(file))) {
                return Err("A rewrite would lose a comment inside this code.");
            }
            if is_crlf {
                text = text.replace("\r\n", "\n").replace('\n', "\r\n");
            }
            edits.push(Edit::new(
                file,
                span.start as usize..span.end as usize,
                text,
            ));
        }
        if edits.is_empty() {
            return Err(UNUSUAL);
        }
        Ok((edits, self.note))
    }
}
