//! Reads valid code that a grammar refuses or misreads, since grammars trail their languages.
//!
//! The file is parsed again with each such construct in a spelling that the grammar knows: PHP's
//! `(void) f();` as `f();`. The new tree's spans are moved back to the file as it was written, so
//! a node's text is always the author's, whatever the grammar saw in its place.
//!
//! A respelling must keep the meaning of valid code wherever it matches, and must never remove
//! code that runs. Broken code matches none, and keeps its errors.

mod go;
mod javascript;
mod php;
mod python;
mod ruby;
mod search;
mod spelling;

use super::Tree;
use crate::files::{Dialect, Language};
use search::Search;
use spelling::Edits;
pub(super) use spelling::Spelling;

/// One error can hide the next. Past this many parses, what is left stays an error.
const MAX_ROUNDS: usize = 5;

/// Stands for a word that the grammar would take for a keyword.
const NAME: &str = "x";

/// The best tree that respelling gives, which may be `tree` itself.
pub(super) fn mend(dialect: Dialect, tree: Tree<'_>) -> Tree<'_> {
    let (mut best, mut worse) = (tree, None);
    let mut edits = Edits::default();
    for round in 1..=MAX_ROUNDS {
        let (latest, known) = (worse.as_ref().unwrap_or(&best), edits.len());
        if round < MAX_ROUNDS {
            find(&mut Search::near_errors(dialect, latest, &mut edits));
        }
        // The parser may give up far from the cause.
        if edits.len() == known && !latest.errors.is_empty() {
            find(&mut Search::everywhere(dialect, latest, &mut edits));
        }
        if edits.len() == known {
            break;
        }
        let spelling = Spelling::edited(best.source, &edits);
        match Tree::read(dialect, best.source, &spelling) {
            Some(tree) if tree.broken_bytes() <= best.broken_bytes() => {
                (best, worse) = (tree, None)
            }
            Some(tree) => worse = Some(tree),
            None => break,
        }
    }
    best
}

fn find(search: &mut Search<'_>) {
    match search.dialect.language() {
        Language::Go => go::respell(search),
        Language::JavaScript => javascript::respell(search),
        Language::Php => php::respell(search),
        Language::Python => python::respell(search),
        Language::Ruby => ruby::respell(search),
        Language::Java | Language::Template => {}
    }
}
