//! What a value has to do with the caller and the request.

use super::code::At;
use super::words::{Lexicon, Words};
use crate::files::Language;
use crate::ir::ExprKind;

bitflags::bitflags! {
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Holding: u8 {
        /// The caller, their credential, or a part of either.
        const CALLER = 1;
        /// Anything else that is not a constant.
        const DATA = 1 << 1;
        /// Just what the sender wrote.
        const INPUT = 1 << 2;
        /// An id that the sender chose.
        const ID = 1 << 3;
        /// It was made from the caller together with other data.
        const TIED = Self::CALLER.bits() | Self::DATA.bits();
    }
}

impl Holding {
    pub(super) fn is_caller(self) -> bool {
        self & Self::TIED == Self::CALLER
    }

    /// Of a variable or parameter of which only the name is known.
    pub(super) fn of_name(words: Words) -> Self {
        match () {
            () if words.contains(Words::CALLER) => Self::CALLER,
            () if words.contains(Words::CONTEXT) => Self::empty(),
            () if words.contains(Words::INPUT) => Self::DATA | Self::INPUT,
            () => Self::DATA,
        }
    }

    /// Of a field, an entry or a getter's result of an object that holds `self`.
    pub(super) fn of_member<'p>(
        self,
        lexicon: &Lexicon<'p>,
        object: At<'p>,
        name: &'p str,
        is_key: bool,
    ) -> Self {
        let (outer, own) = (lexicon.of(object.name()), lexicon.of(name));
        let is_session = object
            .name()
            .to_ascii_lowercase()
            .trim_start_matches(['_', '$'])
            .ends_with("session");
        let is_header = ["header", "cookie", "meta", "server"]
            .iter()
            .any(|it| object.name().to_ascii_lowercase().contains(it));
        let is_request = matches!(object.name(), "req" | "request" | "g" | "locals");
        // Ruby's `@user` is a field of the receiver, and is as likely a record.
        let is_context = outer.contains(Words::CONTEXT)
            && object.expr.span != Default::default()
            && !object.text().starts_with('@');
        // No request of Go's has a user of its own: that is a field of the message.
        let is_message = is_request && object.language() == Language::Go;
        let is_identity = is_context
            && own.contains(Words::IDENTITY)
            && !self.contains(Self::INPUT)
            && !is_message;
        let is_tenant = is_request
            && matches!(
                name,
                "project" | "organization" | "org" | "team" | "profile" | "session"
            );
        let is_current = name == "current"
            && outer.contains(Words::IDENTITY)
            && matches!(object.expr.kind, ExprKind::Var(_) | ExprKind::Field(..));
        let id = if own.contains(Words::ID) {
            Self::ID
        } else {
            Self::empty()
        };
        match () {
            () if own.contains(Words::CALLER)
                || is_identity
                || is_tenant
                || is_current
                || (is_session && is_key) =>
            {
                Self::CALLER
            }
            () if own.contains(Words::CREDENTIAL)
                && (is_header || (is_key && (is_context || self.contains(Self::INPUT))))
                && name != "token" =>
            {
                Self::CALLER
            }
            () if own.contains(Words::CREDENTIAL) && is_header => Self::CALLER,
            () if self.is_caller() => Self::CALLER,
            () if self.contains(Self::INPUT) => Self::DATA | Self::INPUT | id,
            () if is_context && own.contains(Words::INPUT) => Self::DATA | Self::INPUT,
            () if is_context && is_key => Self::DATA | Self::INPUT | id,
            () if is_context && own.contains(Words::CONTEXT) => Self::empty(),
            () => Self::DATA,
        }
    }
}
