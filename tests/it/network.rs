//! What stands between a client and its platform: proxies, outages, redirects and TLS.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Instant;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use wiremock::ResponseTemplate;

use crate::harness::{INJECTION, Platform, RUNTIME, Run, Sandbox, Stub, crypto, html, secret};

/// This machine, spelled so that the client does not take it for loopback.
const FAR_HOST: &str = "0.0.0.0";

fn client_of(base: &str) -> Sandbox {
    let sandbox = Sandbox::new().with_env("GOOSY_API_BASE", base);
    sandbox.with_env("GOOSY_TOKEN", "token")
}

/// Accepts connections on a free loopback port, which it gives.
fn listen<F>(serve: impl Fn(TcpStream) -> F + Send + 'static) -> u16
where
    F: Future<Output = std::io::Result<()>> + Send + 'static,
{
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let port = listener.local_addr().unwrap().port();
    RUNTIME.spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            tokio::spawn(serve(stream));
        }
    });
    port
}

/// TLS before `platform`, signed by a new private CA. Gives the port and that CA's PEM.
fn tls_before(platform: &Platform) -> (u16, String) {
    let mut params = CertificateParams::default();
    params
        .distinguished_name
        .push(rcgen::DnType::CommonName, "Acme Inspection CA");
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let ca = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let key = KeyPair::generate().unwrap();
    let names = ["127.0.0.1", FAR_HOST].map(String::from);
    let leaf = CertificateParams::new(names).unwrap().signed_by(&key, &ca);
    let config = rustls::ServerConfig::builder_with_provider(crypto().into());
    let config = config.with_safe_default_protocol_versions().unwrap();
    let key = key.serialize_der().try_into().unwrap();
    let config = (config.with_no_client_auth()).with_single_cert(vec![leaf.unwrap().into()], key);
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config.unwrap()));
    let behind = platform.base.replace("http://", "");
    let port = listen(move |stream| {
        let (accept, connect) = (acceptor.accept(stream), TcpStream::connect(behind.clone()));
        async {
            copy_bidirectional(&mut accept.await?, &mut connect.await?)
                .await
                .map(drop)
        }
    });
    (port, ca.pem())
}

#[test]
fn a_private_ca_is_trusted_once_the_system_or_the_ca_file_names_it() {
    let platform = Platform::start(&[]);
    let (port, ca) = tls_before(&platform);
    let sandbox = platform.client_at(&format!("https://127.0.0.1:{port}"));
    sandbox.write("key.txt", secret(1));
    let scan_with = |name: &str, pem: &str| {
        let file = sandbox.outside("ca.pem");
        std::fs::write(&file, pem).unwrap();
        Run::of(sandbox.command(&["scan"]).env(name, file))
    };
    let run = scan_with("GOOSY_CA_FILE", &tls_before(&platform).1).exits(2);
    assert!(
        run.stderr.contains("TLS") && run.stderr.contains("private CA"),
        "{run}"
    );
    let run = sandbox.run(&["doctor"]).exits(2);
    assert!(
        run.stdout.contains("is from CN=Acme Inspection CA."),
        "{run}"
    );
    let run = scan_with("GOOSY_CA_FILE", "not a certificate").exits(2);
    assert!(run.stderr.contains("BEGIN CERTIFICATE"), "{run}");

    scan_with("GOOSY_CA_FILE", &ca).exits(1);
    scan_with(
        "GOOSY_CA_FILE",
        &format!("\u{feff}{}", ca.replace('\n', "\r\n")),
    )
    .exits(1);
    #[cfg(target_os = "linux")]
    scan_with("SSL_CERT_FILE", &ca).exits(1);
}

#[test]
fn a_proxy_carries_everything_but_loopback() {
    let platform = Platform::start(&[]);
    let (port, ca) = tls_before(&platform);
    let tunnels = Arc::new(AtomicU32::new(0));
    let counter = tunnels.clone();
    let proxy = listen(move |stream| {
        counter.fetch_add(1, SeqCst);
        async move {
            let (mut client, mut head) = (BufReader::new(stream), String::new());
            while client.read_line(&mut head).await? > 2 {}
            assert!(head.starts_with(&format!("CONNECT {FAR_HOST}:{port} ")));
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
            copy_bidirectional(&mut client, &mut server).await.map(drop)
        }
    });
    for (host, is_proxied) in [("127.0.0.1", false), (FAR_HOST, true)] {
        let sandbox = platform.client_at(&format!("https://{host}:{port}"));
        sandbox.write("ca.pem", &ca);
        let sandbox = (sandbox.with_env("GOOSY_CA_FILE", "ca.pem"))
            .with_env("GOOSY_OFFLINE", "0")
            .with_env("HTTPS_PROXY", format!("http://127.0.0.1:{proxy}"));
        sandbox.run(&["whoami"]).exits(0);
        assert_eq!(tunnels.load(SeqCst) > 0, is_proxied);
    }
}

#[test]
fn a_far_platform_is_refused_in_plain_http_and_when_offline() {
    let stub = Stub::start(|_| html(500));
    let base = stub.base.replace("127.0.0.1", FAR_HOST);
    for (base, told) in [
        (base.replace("http", "https"), "GOOSY_OFFLINE"),
        (base, "use https"),
    ] {
        let run = client_of(&base).run(&["whoami"]).exits(2);
        assert!(run.stderr.contains(told), "{run}");
    }
    assert_eq!(stub.requests("").len(), 0);
}

#[test]
fn an_unreachable_platform_is_an_error_and_no_reason_to_scan_here() {
    let port = listen(|mut stream| async move { stream.shutdown().await });
    let sandbox = client_of(&format!("http://127.0.0.1:{port}"));
    sandbox.write("app.py", "safe = True\n");
    let run = sandbox.run(&["scan"]).exits(2);
    assert!(
        run.stderr.starts_with("error[UNAVAILABLE]: Cannot reach"),
        "{run}"
    );
    assert!(!sandbox.outside("data/platform").exists());
}

#[test]
fn a_proxys_page_becomes_a_typed_error() {
    for (status, code, attempts) in [
        (502, "UNAVAILABLE", 4),
        (404, "NOT_FOUND", 1),
        (200, "UNAVAILABLE", 1),
    ] {
        let stub = Stub::start(move |_| html(status));
        let error = (client_of(&stub.base).host()).fails("goosy_list_rules", json!({}), code);
        assert!(!error.to_string().contains("Oops"), "{error}");
        assert_eq!(error["retryable"], attempts > 1);
        assert_eq!(stub.requests("").len(), attempts);
    }
}

#[test]
fn a_refusal_for_size_names_the_size_and_the_largest_files() {
    let platform = Platform::start(&[]);
    let proxy = platform.behind(|request, forward| match request.url.path() {
        "/api/v1/scans/local" => html(413),
        _ => forward(),
    });
    let sandbox = platform.client_at(&proxy.base);
    sandbox.write("app.py", INJECTION);
    sandbox.write("big.py", "n = 1 \n\n".repeat(4096));
    let run = sandbox.run(&["scan"]).exits(2);
    for part in [
        "error[TOO_LARGE]",
        "2 files, 32.",
        "big.py (32.00 KiB), app.py",
    ] {
        assert!(run.stderr.contains(part), "{run}");
    }
}

#[test]
fn an_upload_whose_answer_is_lost_is_repeated_and_makes_one_scan() {
    let platform = Platform::start(&[]);
    let uploads = AtomicU32::new(0);
    let proxy = platform.behind(move |request, forward| {
        let answer = forward();
        let is_lost = request.url.path().ends_with("/local") && uploads.fetch_add(1, SeqCst) == 0;
        if is_lost { html(504) } else { answer }
    });
    let sandbox = platform.client_at(&proxy.base);
    sandbox.write("key.txt", secret(1));
    let scan = sandbox.run(&["scan", "--format", "json"]).exits(1).json();
    assert_eq!(proxy.requests("/local").len(), 2);
    // A second scan would have found the first one's secret unchanged.
    assert_eq!(scan["summary"]["new"], 1);
}

#[test]
fn retry_after_is_waited_out_if_short_and_passed_on_if_long() {
    let limited = |seconds: &str| ResponseTemplate::new(429).insert_header("retry-after", seconds);
    let first = std::sync::OnceLock::new();
    let stub = Stub::start(
        move |_| match first.get_or_init(Instant::now).elapsed().as_secs() {
            ..2 => limited("2"),
            _ => limited("3600"),
        },
    );
    let run = client_of(&stub.base).run(&["rules"]).exits(2);
    assert!(
        run.stderr.contains("RATE_LIMITED") && run.stderr.contains("3600 s"),
        "{run}"
    );
    assert_eq!(stub.requests("").len(), 2);
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Stub::start(|_| html(200));
    let target = elsewhere.base.clone();
    let stub = Stub::start(move |_| ResponseTemplate::new(307).insert_header("location", &target));
    let run = client_of(&stub.base).run(&["whoami"]).exits(2);
    assert!(
        run.stderr
            .contains(&format!("redirects to {}", elsewhere.base)),
        "{run}"
    );
    assert_eq!(elsewhere.requests("").len(), 0);
}

#[test]
fn a_missing_scope_is_named() {
    let platform = Platform::start(&[]);
    let sandbox = (platform.client()).with_env("GOOSY_TOKEN", platform.new_token("scan:read"));
    let error = sandbox
        .host()
        .fails("goosy_scan_local", json!({}), "FORBIDDEN");
    assert_eq!(error["required"], json!(["scan:write"]));
    assert_eq!(error["granted"], json!(["scan:read"]));
}

#[test]
fn the_time_outs_can_be_set() {
    let stub = Stub::start(|_| html(200).set_delay(std::time::Duration::from_secs(60)));
    for (name, command) in [
        ("GOOSY_REQUEST_TIMEOUT", "whoami"),
        ("GOOSY_UPLOAD_TIMEOUT", "scan"),
    ] {
        for (value, told) in [("1", "within 1 s"), ("0", name), ("86401", "the most is")] {
            let run = client_of(&stub.base)
                .with_env(name, value)
                .run(&[command])
                .exits(2);
            assert!(run.stderr.contains(told), "{run}");
        }
    }
}
