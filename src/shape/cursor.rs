//! Opaque cursors. Each holds its whole query, so the server keeps nothing between pages.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use goosy_protocol::{ApiError, ErrorCode, FindingsQuery, RelPath, RoutesQuery, ScanId};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const CHECK_BYTES: usize = 4;

/// A place in a list, as a word that an agent hands back.
pub(crate) trait Cursor: Serialize + DeserializeOwned {
    /// Names the list and the version of its cursor.
    const FORMAT: &'static str;

    fn encode(&self) -> String {
        let mut bytes = postcard::to_stdvec(self).unwrap_or_default();
        bytes.extend(check(Self::FORMAT, &bytes));
        URL_SAFE_NO_PAD.encode(bytes)
    }

    fn decode(text: &str) -> Result<Self, ApiError> {
        let bytes = URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        let body = bytes
            .split_last_chunk()
            .filter(|(body, sum)| check(Self::FORMAT, body) == **sum);
        body.and_then(|(body, _)| postcard::from_bytes(body).ok()).ok_or_else(|| {
            ApiError::new(
                ErrorCode::InvalidArgument,
                "cursor: this tool did not issue it. Pass next_cursor unchanged, or leave cursor \
                 out to start from the first page.",
            )
        })
    }
}

/// A model that miscopies a cursor must get an error, not some other page.
fn check(format: &str, body: &[u8]) -> [u8; CHECK_BYTES] {
    let key = blake3::derive_key(format, body);
    std::array::from_fn(|index| key[index])
}

/// Findings of one scan, so that a rescan between pages neither repeats nor skips any.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FindingsCursor {
    pub(crate) scan_id: ScanId,
    pub(crate) query: FindingsQuery,
}

impl Cursor for FindingsCursor {
    const FORMAT: &'static str = "goosy findings cursor 2";
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RulesCursor {
    pub(crate) category: Option<String>,
    pub(crate) language: Option<String>,
    pub(crate) offset: usize,
}

impl Cursor for RulesCursor {
    const FORMAT: &'static str = "goosy rules cursor 1";
}

/// Routes of one scan, so that later pages need no other.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RoutesCursor {
    pub(crate) scan_id: ScanId,
    /// What the scan was limited to.
    pub(crate) path: Option<RelPath>,
    pub(crate) query: RoutesQuery,
}

impl Cursor for RoutesCursor {
    const FORMAT: &'static str = "goosy routes cursor 1";
}
