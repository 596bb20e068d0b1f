//! What Go's grammar lacks.

use super::NAME;
use super::search::{Pattern, Search};

pub(super) fn respell(search: &mut Search<'_>) {
    static BUILTIN: Pattern = Pattern::new(r"\b(new|make)\(");
    static GENERIC_METHOD: Pattern = Pattern::new(r"^func\s*\([^()]*\)\s*\w+(\[)");
    // The grammar gives these two a type. But `new` also takes a value, and either name may be
    // a function of the program's own.
    for name in search.find(&BUILTIN) {
        if let Some(arguments) = search.bracketed(name.end) {
            let call = &search.source[name.start..arguments.end];
            if search.parsed(&format!("var _ = {call}\n")).is_none() {
                search.edits.replace(name, NAME);
            }
        }
    }
    for open in search.find(&GENERIC_METHOD) {
        if let Some(type_parameters) = search.bracketed(open.start) {
            search.edits.replace(type_parameters, " ");
        }
    }
}
