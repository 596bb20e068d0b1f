//! The tree-sitter grammar of each dialect.

use std::sync::OnceLock;

use crate::files::Dialect;

/// A grammar with its names copied out, since each lookup in it measures and checks a C string.
pub(super) struct Grammar {
    pub(super) language: tree_sitter::Language,
    kinds: Vec<(String, bool)>,
    pub(super) fields: Vec<String>,
}

impl Grammar {
    pub(super) fn of(dialect: Dialect) -> &'static Self {
        static GRAMMARS: [OnceLock<Grammar>; 8] = [const { OnceLock::new() }; 8];
        GRAMMARS[dialect as usize].get_or_init(|| {
            let language = tree_sitter::Language::new(match dialect {
                Dialect::Python => tree_sitter_python::LANGUAGE,
                Dialect::JavaScript => tree_sitter_javascript::LANGUAGE,
                Dialect::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
                Dialect::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
                Dialect::Java => tree_sitter_java_orchard::LANGUAGE,
                Dialect::Go => tree_sitter_go::LANGUAGE,
                Dialect::Php => tree_sitter_php::LANGUAGE_PHP,
                Dialect::Ruby => tree_sitter_ruby::LANGUAGE,
            });
            let name = |name: Option<&str>| name.unwrap_or_default().to_owned();
            let kinds = (0..language.node_kind_count() as u16)
                .map(|id| {
                    (
                        name(language.node_kind_for_id(id)),
                        language.node_kind_is_named(id),
                    )
                })
                .collect();
            let fields = (0..=language.field_count() as u16)
                .map(|id| name(language.field_name_for_id(id)))
                .collect();
            Self {
                language,
                kinds,
                fields,
            }
        })
    }

    pub(super) fn kind(&self, id: u16) -> (&str, bool) {
        self.kinds
            .get(usize::from(id))
            .map_or(("ERROR", true), |(name, named)| (name, *named))
    }
}
