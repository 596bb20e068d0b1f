//! A bound on the lines that a host sends, which rmcp would gather without end.

use futures_util::TryStreamExt as _;
use tokio::io::AsyncRead;
use tokio_util::io::{ReaderStream, StreamReader};

const LEAST_BYTES: u64 = 16 << 20;
/// As JSON, one byte of a file can take six.
const BYTES_PER_FILE_BYTE: u64 = 8;

/// `input` without the part of each line that is past the limit. What is left is not JSON.
pub(super) fn bounded(
    input: impl AsyncRead + Unpin,
    max_file_bytes: u64,
) -> impl AsyncRead + Unpin {
    let limit = LEAST_BYTES.max(max_file_bytes.saturating_mul(BYTES_PER_FILE_BYTE));
    let mut length = 0;
    let chunks = ReaderStream::with_capacity(input, 64 << 10).map_ok(move |chunk| {
        let mut kept = Vec::with_capacity(chunk.len());
        for part in chunk.split_inclusive(|byte| *byte == b'\n') {
            let (was_within, ends) = (length <= limit, part.ends_with(b"\n"));
            length += part.len() as u64;
            if length <= limit {
                kept.extend_from_slice(part);
            } else {
                if was_within {
                    tracing::warn!("a request is longer than {limit} bytes, and is dropped");
                    kept.push(0);
                }
                kept.extend(ends.then_some(b'\n'));
            }
            length = if ends { 0 } else { length };
        }
        bytes::Bytes::from(kept)
    });
    StreamReader::new(chunks)
}
