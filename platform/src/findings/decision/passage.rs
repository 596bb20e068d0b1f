//! Some consecutive lines of code, which can be found again without being kept.

use serde::{Deserialize, Serialize};

use crate::findings::trace::normalised;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Passage {
    bytes: usize,
    hash: String,
}

impl Passage {
    /// None if the lines hold no code.
    pub(crate) fn of<'a>(lines: impl Iterator<Item = &'a str>) -> Option<Self> {
        let code = String::from_iter(lines.map(normalised));
        (!code.is_empty()).then(|| Self {
            bytes: code.len(),
            hash: hash(code.as_bytes()),
        })
    }

    /// Whether whole lines of `text` are this passage, however they are formatted.
    pub(super) fn is_in(&self, text: &str) -> bool {
        let (mut code, mut breaks) = (String::new(), vec![0]);
        for line in text.lines() {
            code += &normalised(line);
            breaks.push(code.len());
        }
        breaks.iter().any(|&start| {
            let end = start + self.bytes;
            breaks.binary_search(&end).is_ok() && hash(&code.as_bytes()[start..end]) == self.hash
        })
    }
}

pub(super) fn hash(code: &[u8]) -> String {
    blake3::hash(code).to_hex()[..16].to_owned()
}
