//! What stands in a file where a secret was.

/// Replaces each character of a secret. A letter is inert in every syntax that a secret can sit
/// in, where `*` could close a comment and `#` open one.
pub const MASK: char = 'X';

/// Replaces each character of a key that a call is given. The engine takes it for the constant
/// that it was, and so reports the same flaw.
pub const KEY_MASK: char = 'x';

/// Whether `text` may have held a secret, so that its value says nothing about the program.
pub fn holds_mask(text: &str) -> bool {
    text.contains("XXXX")
}
