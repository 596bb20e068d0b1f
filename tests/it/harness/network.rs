//! Servers on loopback: the real platform, and a stub to stand before it or in its place.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::LazyLock;

use http::{HeaderMap, Method};
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::{Run, Sandbox, eventually};

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub(crate) const PASSWORD: &str = "correct horse battery";

/// `goosy-platform serve`, on a machine of its own, with the user `ann` of the team `shop`.
pub(crate) struct Platform {
    pub(crate) base: String,
    pub(crate) machine: Sandbox,
    /// A CI token that can scan, read and fix.
    pub(crate) token: String,
    process: Child,
}

impl Platform {
    pub(crate) fn start(args: &[&str]) -> Self {
        Self::start_on(Sandbox::new(), args)
    }

    pub(crate) fn start_on(machine: Sandbox, args: &[&str]) -> Self {
        let machine = machine.with_env("GOOSY_LOG_LEVEL", "debug");
        add_user(&machine, "ann", "shop");

        let log = machine.outside("log");
        let mut serve = machine.program(program());
        serve.args(["serve", "--listen", "127.0.0.1:0"]).args(args);
        serve.stderr(std::fs::File::create(&log).unwrap());
        let mut platform = Self {
            process: serve.spawn().unwrap(),
            base: String::new(),
            token: String::new(),
            machine,
        };
        platform.base = eventually("the platform listens", || {
            let log = std::fs::read_to_string(&log).unwrap();
            assert_eq!(platform.process.try_wait().unwrap(), None, "{log}");
            let (address, _) = log.split_once("listening on ")?.1.split_once('\n')?;
            Some(address.to_owned())
        });
        platform.token = platform.new_token("scan:read,scan:write,patch:write");
        platform
    }

    pub(crate) fn add_user(&self, name: &str, team: &str) {
        add_user(&self.machine, name, team);
    }

    pub(crate) fn new_token(&self, scopes: &str) -> String {
        self.token_of("ann", scopes)
    }

    pub(crate) fn token_of(&self, user: &str, scopes: &str) -> String {
        let mut create = self.machine.program(program());
        create.args(["token", "create", "--user", user, "--scopes", scopes]);
        Run::of(&mut create).exits(0).stdout.trim().to_owned()
    }

    /// A machine that reaches the platform at `base`, with the CI token.
    pub(crate) fn client_at(&self, base: &str) -> Sandbox {
        Sandbox::new()
            .with_env("GOOSY_API_BASE", base)
            .with_env("GOOSY_TOKEN", &self.token)
    }

    pub(crate) fn client(&self) -> Sandbox {
        self.client_at(&self.base)
    }

    /// A stub that gives each request to `meddle`, with the means to pass it on.
    pub(crate) fn behind(
        &self,
        meddle: impl Fn(&Request, &dyn Fn() -> ResponseTemplate) -> ResponseTemplate
        + Send
        + Sync
        + 'static,
    ) -> Stub {
        let base = self.base.clone();
        Stub::start(move |request| {
            meddle(request, &|| {
                let url = format!("{base}{}", &request.url[url::Position::BeforePath..]);
                let (method, headers) = (request.method.clone(), request.headers.clone());
                let answer = send(method, &url, headers, request.body.clone());
                let response = ResponseTemplate::new(answer.status());
                response.set_body_raw(answer.into_body(), "application/json")
            })
        })
    }
}

impl Drop for Platform {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn add_user(machine: &Sandbox, name: &str, team: &str) {
    let mut add = machine.program(program());
    add.args(["user", "add", name, "--team", team]);
    add.stdin(Stdio::piped()).stdout(Stdio::null());
    let mut add = add.stderr(Stdio::null()).spawn().unwrap();
    write!(add.stdin.take().unwrap(), "{PASSWORD}").unwrap();
    assert!(add.wait().unwrap().success());
}

fn program() -> PathBuf {
    let name = format!("goosy-platform{}", std::env::consts::EXE_SUFFIX);
    let program = Path::new(env!("CARGO_BIN_EXE_goosy-mcp")).with_file_name(name);
    assert!(program.exists(), "run the tests with --workspace");
    program
}

/// A server whose every answer comes from a function, and which keeps what it was sent.
pub(crate) struct Stub {
    pub(crate) base: String,
    server: MockServer,
}

impl Stub {
    pub(crate) fn start(
        answer: impl Fn(&Request) -> ResponseTemplate + Send + Sync + 'static,
    ) -> Self {
        RUNTIME.block_on(async {
            let server = MockServer::builder().start().await;
            Mock::given(any()).respond_with(answer).mount(&server).await;
            let base = server.uri();
            Self { base, server }
        })
    }

    /// The requests so far whose path ends in `suffix`.
    pub(crate) fn requests(&self, suffix: &str) -> Vec<Request> {
        let mut all = RUNTIME.block_on(self.server.received_requests()).unwrap();
        all.retain(|request| request.url.path().ends_with(suffix));
        all
    }
}

/// One exchange, from any thread, following no redirect.
pub(crate) fn send(
    method: Method,
    url: &str,
    mut headers: HeaderMap,
    body: Vec<u8>,
) -> http::Response<Vec<u8>> {
    headers.remove(http::header::TRANSFER_ENCODING);
    crypto().install_default().ok();
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]);
    let client = client.redirect(reqwest::redirect::Policy::none());
    let request = client.build().unwrap().request(method, url);
    let (sender, receiver) = std::sync::mpsc::channel();
    RUNTIME.spawn(async move {
        let answer = request.headers(headers).body(body).send().await.unwrap();
        let mut response = http::Response::new(Vec::new());
        *response.status_mut() = answer.status();
        *response.headers_mut() = answer.headers().clone();
        *response.body_mut() = answer.bytes().await.unwrap().into();
        sender.send(response).unwrap();
    });
    receiver.recv().unwrap()
}

#[expect(deprecated, reason = "it is the provider that the client uses")]
pub(crate) fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
