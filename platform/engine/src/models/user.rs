//! The workspace's own models, from `.goosy/models`.

use goosy_protocol::Gap;

use super::format::File;
use super::{Models, Selection};
use crate::SourceFile;

impl Models {
    /// The built-in models with the workspace's own on top, if it has any. A file
    /// with a mistake is left out whole and becomes a gap: it may have named a source or a sink.
    pub(crate) fn with_user_files(
        builtin: &Selection,
        files: &[&SourceFile],
        all: &[&SourceFile],
        gaps: &mut Vec<Gap>,
    ) -> Option<Self> {
        let mut own = Vec::new();
        for file in files {
            match toml::from_str::<File>(&file.text) {
                Ok(mut parsed) => {
                    parsed
                        .access
                        .iter_mut()
                        .for_each(|it| it.is |= super::Parts::DECLARED);
                    own.push(parsed.for_releases(|it| it.is_used(all)));
                }
                Err(error) => {
                    let before = error
                        .span()
                        .and_then(|span| file.text.get(..span.start))
                        .unwrap_or_default();
                    let reason = format!(
                        "line {}: {}",
                        before.matches('\n').count() + 1,
                        error.message().trim()
                    );
                    gaps.push(Gap {
                        path: file.path.to_string(),
                        reason,
                    });
                }
            }
        }
        (!own.is_empty()).then(|| Self::compile(builtin.files().into_iter().chain(own)))
    }
}
