//! Servers on loopback: the real platform, and a stub to stand before it or in its place.

use std::sync::LazyLock;

use goosy_platform::{EngineCommand, Environment, Server};
use http::{HeaderMap, Method};
use secrecy::ExposeSecret as _;
use tokio::runtime::Runtime;
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use super::Sandbox;

pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub(crate) const PASSWORD: &str = "correct horse battery";

/// A team's platform, with the settings and the disk of a machine of its own, and the user `ann` of
/// the team `shop`. It is served from this process.
pub(crate) struct Platform {
    /// First, so that it stops before its files go.
    server: Server,
    pub(crate) base: String,
    pub(crate) machine: Sandbox,
    /// A CI token that can scan, read and fix.
    pub(crate) token: String,
}

impl Platform {
    /// `flags` are those of `goosy-platform serve`.
    pub(crate) fn start(flags: &[&str]) -> Self {
        Self::start_on(Sandbox::new(), flags)
    }

    pub(crate) fn start_on(machine: Sandbox, flags: &[&str]) -> Self {
        let variables = machine.env.iter().filter(|(_, value)| !value.is_empty());
        let variables = variables.map(|(name, value)| (name.clone(), value.display().to_string()));
        let environment = Environment {
            data_dir: machine.outside("data"),
            engine: Some(EngineCommand {
                program: env!("CARGO_BIN_EXE_goosy-mcp").into(),
                args: vec!["engine".into()],
            }),
            variables: variables.collect(),
        };
        let flags = [&["--offline", "--listen", "127.0.0.1:0"], flags].concat();
        let log = std::fs::File::create(machine.outside("log")).unwrap();
        let server = Server::start(&flags, environment, log).unwrap();
        let mut platform = Self {
            base: format!("http://{}", server.address()),
            token: String::new(),
            server,
            machine,
        };
        platform.add_user("ann", "shop");
        platform.token = platform.new_token("scan:read,scan:write,patch:write");
        platform
    }

    pub(crate) fn add_user(&self, name: &str, team: &str) {
        self.server.add_user(name, team, PASSWORD.into()).unwrap();
    }

    pub(crate) fn new_token(&self, scopes: &str) -> String {
        self.token_of("ann", scopes)
    }

    pub(crate) fn token_of(&self, user: &str, scopes: &str) -> String {
        let scopes = scopes.split(',').map(|it| it.parse().unwrap()).collect();
        let token = self.server.create_token(user, scopes).unwrap();
        token.expose_secret().to_owned()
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
