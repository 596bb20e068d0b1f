//! The tree-sitter grammar of each dialect.

use std::num::NonZeroU16;
use std::sync::OnceLock;

use crate::files::Dialect;

/// A grammar with its names copied out, since each lookup in it measures and checks a C string.
pub(super) struct Grammar {
    pub(super) language: tree_sitter::Language,
    kinds: Vec<Kind>,
    error: Kind,
    fields: Vec<String>,
}

/// A kind of node.
pub(super) struct Kind {
    pub(super) name: String,
    pub(super) is_named: bool,
    pub(super) role: Role,
}

/// What becomes of a node when its tree is copied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Kept,
    Comment,
    Dropped,
    /// Kept only where it is an operator, and so has a field.
    Separator,
    HeredocOpening,
    HeredocBody,
}

impl Kind {
    fn new(name: String, is_named: bool) -> Self {
        let role = match name.as_str() {
            "comment" | "html_comment" | "line_comment" | "block_comment" => Role::Comment,
            "line_continuation" | "text_interpolation" => Role::Dropped,
            "heredoc_beginning" => Role::HeredocOpening,
            "heredoc_body" => Role::HeredocBody,
            _ if is_named => Role::Kept,
            "(" | ")" | "{" | "}" | "[" | "]" | "\"" | "'" | ";" | ":" => Role::Dropped,
            "." | "=" => Role::Separator,
            _ => Role::Kept,
        };
        Self {
            name,
            is_named,
            role,
        }
    }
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
                    Kind::new(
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
                error: Kind::new("ERROR".into(), true),
                fields,
            }
        })
    }

    pub(super) fn kind(&self, id: u16) -> &Kind {
        self.kinds.get(usize::from(id)).unwrap_or(&self.error)
    }

    /// Empty where a node has none.
    pub(super) fn field(&self, id: Option<NonZeroU16>) -> &str {
        id.map_or("", |id| &self.fields[usize::from(id.get())])
    }
}
