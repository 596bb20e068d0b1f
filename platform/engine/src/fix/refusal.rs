//! Why a fix is not made.

/// Why no rewrite is safe, in sentences for the user.
pub(super) type Refusal = &'static str;

pub(super) type Attempt<T> = Result<T, Refusal>;
