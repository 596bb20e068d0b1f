//! The body of a scan's upload, streamed while it is being archived.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::{self, BufWriter, Write};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use goosy_protocol::{ApiError, ErrorCode, FileEntry, Plan, counted};
use http::Request;
use http::header::CONTENT_TYPE;
use indicatif::BinaryBytes;
use reqwest::Body;
use reqwest::multipart::{Form, Part};
use tokio::sync::mpsc;

use crate::bundle::Bundle;

const CHUNK_BYTES: usize = 64 << 10;

pub(super) struct Upload {
    bundle: Arc<Bundle>,
    manifest: Bytes,
    needed: Arc<[String]>,
    /// The same in every attempt, so that the platform makes one scan of them.
    key: String,
    /// Why the archive could not be written. The platform only sees it break off.
    failure: Arc<OnceLock<ApiError>>,
}

impl Upload {
    pub(crate) fn new(bundle: Arc<Bundle>, plan: Plan) -> Result<Self, ApiError> {
        Ok(Self {
            manifest: serde_json::to_vec(bundle.manifest())
                .map_err(crate::transport::unsendable)?
                .into(),
            needed: plan.needed.into(),
            key: format!("{:032x}", rand::random::<u128>()),
            failure: Arc::default(),
            bundle,
        })
    }

    pub(crate) fn request(&self, head: http::request::Builder) -> http::Result<Request<Body>> {
        let form = Form::new()
            .part("manifest", Part::stream(self.manifest.clone()))
            .part(
                "bundle",
                Part::stream(self.archive()).file_name("bundle.tar.zst"),
            );
        head.header(
            CONTENT_TYPE,
            format!("multipart/form-data; boundary={}", form.boundary()),
        )
        .header("Idempotency-Key", &self.key)
        .body(Body::wrap_stream(form.into_stream()))
    }

    fn archive(&self) -> Body {
        let (sender, mut receiver) = mpsc::channel(4);
        let (bundle, needed) = (self.bundle.clone(), self.needed.clone());
        let failure = self.failure.clone();
        tokio::task::spawn_blocking(move || {
            let mut writer = BufWriter::with_capacity(CHUNK_BYTES, Chunks(&sender));
            let written = bundle.write_archive(&needed, &mut writer);
            // With the receiver gone, the request has failed for a reason of its own.
            if let (Err(error), Ok(())) = (written, writer.flush())
                && !sender.is_closed()
            {
                let _ = failure.set(error);
                let _ = sender.blocking_send(Err(io::Error::other("the archive broke off")));
            }
        });
        Body::wrap_stream(futures_util::stream::poll_fn(move |cx| {
            receiver.poll_recv(cx)
        }))
    }

    /// The true cause of a failed upload.
    pub(super) fn explain(&self, error: ApiError) -> ApiError {
        let mut needed: HashSet<_> = self.needed.iter().collect();
        let files = self.bundle.manifest().files.iter();
        let sent = files.filter(|file| needed.remove(&file.blake3));
        self.failure
            .get()
            .cloned()
            .unwrap_or_else(|| with_sizes(error, sent))
    }
}

/// Adds to a refusal for size how much there was, and which files weigh most.
pub(super) fn with_sizes<'a>(
    mut error: ApiError,
    files: impl Iterator<Item = &'a FileEntry>,
) -> ApiError {
    if error.code == ErrorCode::TooLarge {
        let mut files: Vec<_> = files.collect();
        files.sort_by_key(|file| Reverse(file.size));
        let largest = files.iter().take(5);
        let largest: Vec<_> = largest
            .map(|file| format!("{} ({})", file.path, BinaryBytes(file.size)))
            .collect();
        error.message += &format!(
            " The upload is {}, {} before compression. The largest, which `exclude` in \
             .goosy.toml can leave out: {}.",
            counted(files.len(), "file"),
            BinaryBytes(files.iter().map(|file| file.size).sum()),
            largest.join(", "),
        );
    }
    error
}

struct Chunks<'a>(&'a mpsc::Sender<io::Result<Bytes>>);

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sent = self.0.blocking_send(Ok(Bytes::copy_from_slice(bytes)));
        sent.map(|()| bytes.len())
            .map_err(|_| io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
