//! Names the issuer of a certificate that is not trusted. The handshake that reads it always
//! fails, so no request is sent.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, Error, SignatureScheme};

use crate::settings::ApiBase;
use crate::untrusted;

const REFUSAL: Error = Error::InvalidCertificate(CertificateError::UnknownIssuer);
const MAX_NAME_CHARS: usize = 200;

/// The issuer of the last certificate in the chain that `base` shows, which is the CA to trust.
pub(super) async fn at(base: &ApiBase, timeout: Duration) -> Option<String> {
    let recorder = Arc::new(Recorder::default());
    let config = ClientConfig::builder_with_provider(CryptoProvider::get_default()?.clone())
        .with_safe_default_protocol_versions()
        .ok()?
        .dangerous()
        .with_custom_certificate_verifier(recorder.clone())
        .with_no_client_auth();
    let mut client = reqwest::Client::builder().tls_backend_preconfigured(config);
    if base.is_loopback() {
        client = client.no_proxy();
    }
    let client = client.timeout(timeout).build().ok()?;
    client.get(base.to_string()).send().await.err()?;
    let name = issuer_in(recorder.0.get()?)?;
    Some(untrusted::clip(&name, MAX_NAME_CHARS).into_owned())
}

/// The common name and organisation of an X.509 certificate's issuer (RFC 5280, 4.1).
fn issuer_in(certificate: &[u8]) -> Option<String> {
    const VERSION_TAG: u8 = 0xa0;
    let (_, signed) = elements(elements(certificate).next()?.1).next()?;
    // The serial number and the signature's algorithm come before it.
    let (_, issuer) = elements(signed)
        .filter(|(tag, _)| *tag != VERSION_TAG)
        .nth(2)?;
    let attributes = elements(issuer).flat_map(|(_, set)| elements(set));
    let parts = attributes.filter_map(|(_, attribute)| {
        let mut fields = elements(attribute);
        let label = match fields.next()?.1 {
            [0x55, 4, 3] => "CN",
            [0x55, 4, 10] => "O",
            _ => return None,
        };
        Some(format!(
            "{label}={}",
            String::from_utf8_lossy(fields.next()?.1)
        ))
    });
    Some(Vec::from_iter(parts).join(", ")).filter(|name| !name.is_empty())
}

/// The tag and content of each DER element in `bytes`, as far as they are whole.
fn elements(mut bytes: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[tag, first], rest) = bytes.split_first_chunk()?;
        let (length, rest) = match first {
            ..=0x7f => (usize::from(first), rest),
            0x81..=0x83 => {
                let (digits, rest) = rest.split_at_checked(usize::from(first - 0x80))?;
                (
                    digits
                        .iter()
                        .fold(0, |sum, digit| sum << 8 | usize::from(*digit)),
                    rest,
                )
            }
            _ => return None,
        };
        let (content, rest) = rest.split_at_checked(length)?;
        bytes = rest;
        Some((tag, content))
    })
}

/// Keeps the last certificate of a chain, and trusts none.
#[derive(Debug, Default)]
struct Recorder(OnceLock<Vec<u8>>);

impl ServerCertVerifier for Recorder {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.0
            .get_or_init(|| intermediates.last().map_or(own.to_vec(), |it| it.to_vec()));
        Err(REFUSAL)
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(REFUSAL)
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        Err(REFUSAL)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        let schemes =
            |it: &Arc<CryptoProvider>| it.signature_verification_algorithms.supported_schemes();
        CryptoProvider::get_default()
            .map(schemes)
            .unwrap_or_default()
    }
}
