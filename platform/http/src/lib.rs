//! The outbound HTTP client, set up alike for goosy-mcp and for the platform: whom it trusts, when it
//! uses a proxy, and that it follows no redirect.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use reqwest::{Certificate, Client, redirect};
use url::{Host, Url};

/// A client for one service.
pub struct Setup<'a> {
    pub user_agent: &'static str,
    pub is_tls: bool,
    /// Loopback is reached without a proxy.
    pub is_loopback: bool,
    /// Roots to trust besides the system's.
    pub ca_file: Option<&'a Path>,
    pub connect_timeout: Duration,
    /// How long the service may be silent. Without it, for any time.
    pub read_timeout: Option<Duration>,
}

/// Why there is no client.
#[derive(Debug)]
pub enum SetupError {
    /// A whole message, which names the setting and the file.
    CaFile(String),
    /// The cause, which is commonly that the system has no roots.
    Tls(String),
}

impl Setup<'_> {
    pub fn build(self) -> Result<Client, SetupError> {
        // This fails only when the provider is installed already.
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but builds in seconds with any C compiler"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut builder = Client::builder()
            .user_agent(self.user_agent)
            .redirect(redirect::Policy::none())
            .connect_timeout(self.connect_timeout);
        if let Some(time) = self.read_timeout {
            builder = builder.read_timeout(time);
        }
        if self.is_loopback {
            builder = builder.no_proxy();
        }
        if !self.is_tls {
            // Loading the system's roots is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        } else if let Some(path) = self.ca_file {
            let named =
                |why| SetupError::CaFile(format!("GOOSY_CA_FILE: {}: {why}", path.display()));
            builder = builder.tls_certs_merge(read_roots(path).map_err(named)?);
        }
        (builder.build()).map_err(|error| SetupError::Tls(root_cause(&error).to_string()))
    }
}

/// By the address as it is written: no name is resolved.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => ip.is_loopback(),
        Some(Host::Ipv6(ip)) => ip.is_loopback(),
        None => false,
    }
}

fn read_roots(path: &Path) -> Result<Vec<Certificate>, String> {
    let pem = std::fs::read(path).map_err(|error| error.to_string())?;
    let (pem, ..) = encoding_rs::UTF_8.decode(&pem);
    let roots = Certificate::from_pem_bundle(pem.as_bytes())
        .ok()
        .filter(|roots| !roots.is_empty());
    roots.ok_or_else(|| "it holds no certificate in PEM form (BEGIN CERTIFICATE)".into())
}

/// The innermost error: the outer ones say only that a request failed.
pub fn root_cause<'a>(mut error: &'a (dyn Error + 'static)) -> &'a (dyn Error + 'static) {
    loop {
        // The `source` of an I/O error skips the error that it wraps.
        let wrapped = error
            .downcast_ref::<std::io::Error>()
            .and_then(|io| io.get_ref());
        match wrapped.map(|inner| inner as &dyn Error).or(error.source()) {
            Some(cause) => error = cause,
            None => return error,
        }
    }
}
