//! Reads the format strings of Java, Go, PHP and Ruby, as far as they only put values into text.

use super::refusal::Attempt;
use super::text::{Form, OPAQUE, Piece, Pieces, Reader};
use crate::syntax::Node;

/// A width, a flag or a numbered argument is refused.
pub(super) fn read<'a>(
    template: Node<'a>,
    args: &[Node<'a>],
    reader: Reader,
) -> Attempt<Vec<Piece<'a>>> {
    let [Piece::Text(template)] = &reader(template)?[..] else {
        return Err(OPAQUE);
    };
    let (mut pieces, mut args) = (Vec::new(), args.iter());
    let mut rest = template.as_str();
    while let Some((before, after)) = rest.split_once('%') {
        pieces.push_text(before);
        let mut value = |form| {
            args.next()
                .map(|&node| Piece::value(node, form))
                .ok_or(OPAQUE)
        };
        match after.bytes().next() {
            Some(b'%') => pieces.push_text("%"),
            Some(b'n') => pieces.push_text("\n"),
            Some(b's') => pieces.push(value(Form::Characters)?),
            Some(b'v') => pieces.push(value(Form::Anything)?),
            Some(b'd') => pieces.push(value(Form::Number)?),
            _ => return Err(OPAQUE),
        }
        rest = &after[1..];
    }
    pieces.push_text(rest);
    args.next().map_or(Ok(pieces), |_| Err(OPAQUE))
}
