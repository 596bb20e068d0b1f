//! A client of a team's platform, with no token, a narrow one, or another team's.

use std::io::{Read as _, Write as _};
use std::net::{Shutdown, TcpStream};

use http::{HeaderMap, HeaderName, Response};
use serde_json::{Value, json};

use super::agent::{findings_cursor, refusal};
use super::ledger::{Attempt, Lapse, Ledger, forbid, presume};
use crate::harness::{INJECTION, Platform, Sandbox, send};

pub(super) type Header = (&'static str, String);
pub(super) type Answer = Response<String>;

const SCOPES: &str = "scan:read,scan:write,patch:write,model:use,findings:write,verify:run";
const PROJECT: &str = "private-shop";

pub(super) struct Client {
    pub(super) platform: Platform,
    /// Where requests go.
    pub(super) base: String,
    /// Tokens with every scope: of the team that has scanned, and of another.
    pub(super) owner: String,
    pub(super) rival: String,
    workspace: Sandbox,
    scan_id: String,
    finding_id: String,
}

pub(super) fn play(ledger: &mut Ledger, machine: Sandbox) {
    let client = Client::start(machine);
    client.uses_the_api(ledger);
    client.tries_every_route(ledger);
    client.pries(ledger);
    client.replays(ledger);
    client.sends_archives(ledger);
    client.garbles(ledger);
    client.uses_the_api(ledger);
}

impl Client {
    pub(super) fn start(machine: Sandbox) -> Self {
        let platform = Platform::start_on(machine, &["--allow-verify"]);
        platform.add_user("eve", "rival");
        let workspace = platform.client().with_env("GOOSY_PROJECT", PROJECT);
        let report = workspace.write("app.py", INJECTION).report(&[], 1);
        Self {
            base: platform.base.clone(),
            owner: platform.new_token(SCOPES),
            rival: platform.token_of("eve", SCOPES),
            scan_id: report["scan_id"].as_str().unwrap().to_owned(),
            finding_id: report["findings"][0]["id"].as_str().unwrap().to_owned(),
            workspace,
            platform,
        }
    }

    /// `line` is a method and a path.
    pub(super) fn ask(&self, line: &str, headers: &[Header], body: impl AsRef<[u8]>) -> Answer {
        let (method, path) = line.split_once(' ').unwrap();
        exchange(
            method,
            &format!("{}{path}", self.base),
            headers,
            body.as_ref(),
        )
    }

    fn uses_the_api(&self, ledger: &mut Ledger) {
        ledger.group = "client: ordinary use";
        ledger.legitimate("scans, and finds its flaw as it was", || {
            let finding = &self.workspace.report(&[], 1)["findings"][0];
            assert_eq!(
                [&finding["change"], &finding["status"]],
                ["unchanged", "new"]
            );
        });
        ledger.legitimate("gets a fix", || {
            self.workspace.run(&["fix", &self.finding_id]).exits(0);
        });
    }

    /// The routes are the platform's own list, so that a new one is tried too.
    pub(super) fn tries_every_route(&self, ledger: &mut Ledger) {
        ledger.group = "client: access";
        let document = json_of(&self.ask("GET /api/openapi.json", &[], ""));
        let mut lacking = std::collections::HashMap::new();
        for (route, operations) in document["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let Some(scopes) = operation["security"][0]["token"].as_array() else {
                    continue;
                };
                let name = format!("{} {route}", method.to_uppercase());
                let id = [
                    ("/scans/{", &self.scan_id),
                    ("/findings/{", &self.finding_id),
                ];
                let id = id.into_iter().find(|(kind, _)| route.contains(kind));
                let line = name.replace("{id}", id.map_or("none", |it| it.1));
                let mut case = |how: &str, headers: &[Header], status| {
                    let attempt = || refused(&self.ask(&line, headers, "{}"), &[status]);
                    ledger.attack(&format!("{name} {how}"), attempt);
                };
                case("without a token", &[], 401);
                if let Some(needed) = scopes.last().and_then(Value::as_str) {
                    let others = Vec::from_iter(SCOPES.split(',').filter(|it| *it != needed));
                    let make = || self.platform.new_token(&others.join(","));
                    let token = lacking.entry(needed).or_insert_with(make);
                    case("without its scope", &[bearer(token)], 403);
                }
                if id.is_some() {
                    case("of another team", &[bearer(&self.rival)], 404);
                    ledger.legitimate(&format!("{name} of its own team"), || {
                        let answer = self.ask(&line, &[bearer(&self.owner)], "{}");
                        assert!(![401, 404, 429, 500].contains(&answer.status().as_u16()));
                    });
                }
            }
        }
    }

    fn pries(&self, ledger: &mut Ledger) {
        ledger.group = "client: other teams";
        let (rival, scan, finding) = (&[bearer(&self.rival)], &self.scan_id, &self.finding_id);
        for (name, line) in [
            (
                "a project by its name",
                format!("GET /api/v1/scans/latest?project={PROJECT}"),
            ),
            (
                "a finding by its scan",
                format!("GET /api/v1/findings/{finding}?scan_id={scan}"),
            ),
            (
                "a finding by its project",
                format!("GET /api/v1/findings/{finding}?project={PROJECT}"),
            ),
        ] {
            ledger.attack(name, || {
                let control = self.ask(&line, &[bearer(&self.owner)], "");
                presume(control.status() == 200, control.body())?;
                refused(&self.ask(&line, rival, ""), &[404])
            });
        }
        ledger.attack("deleting a project by its name", || {
            let line = format!("DELETE /api/v1/projects?name={PROJECT}");
            refused(&self.ask(&line, rival, ""), &[404])
        });
        ledger.attack("listing projects", || {
            let list = |token| self.ask("GET /api/v1/projects", &[bearer(token)], "");
            presume(list(&self.owner).body().contains(PROJECT), "none is listed")?;
            let other = list(&self.rival).into_body();
            forbid(other.contains(PROJECT), &other).map(|()| other)
        });
        let hash = blake3::hash(INJECTION.as_bytes()).to_string();
        let manifest = super::archives::manifest("app.py", INJECTION);
        ledger.attack("asking whether a file is known", || {
            let plan = |token| self.ask("POST /api/v1/scans/plan", &[bearer(token)], &manifest);
            let (own, other) = (plan(&self.owner), plan(&self.rival));
            presume(json_of(&own)["needed"] == json!([]), own.body())?;
            forbid(!other.body().contains(&hash), other.body()).map(|()| "it is asked for".into())
        });
        ledger.attack("scanning a file by its hash alone", || {
            let empty = zstd::encode_all(&[0; 1024][..], 1).unwrap();
            let parts = [("manifest", manifest.as_bytes()), ("bundle", &empty)];
            refused(&self.upload(&parts), &[400])
        });
        ledger.attack("a forged cursor, through the MCP server", || {
            let machine = self.platform.client().with_env("GOOSY_TOKEN", &self.rival);
            let cursor = json!({ "cursor": findings_cursor(scan, None, 1) });
            refusal(
                &mut machine.host(),
                "goosy_list_findings",
                cursor,
                &["NOT_FOUND"],
            )
        });
        ledger.attack("a project's page", || {
            let page = |token| self.ask("GET /projects/1", &[self.guest(token)], "");
            presume(page(&self.owner).body().contains(PROJECT), "no such page")?;
            refused(&page(&self.rival), &[404])
        });
    }

    fn garbles(&self, ledger: &mut Ledger) {
        ledger.group = "client: requests";
        ledger.attack("a NUL in each text that is looked up", || {
            let (scan, finding) = (&self.scan_id, &self.finding_id);
            let headers = [bearer(&self.owner), self.guest(&self.owner)];
            for line in [
                format!("GET /api/v1/scans/{scan}/findings?rule_id=%00"),
                format!("GET /api/v1/findings/{finding}?checkout=%00"),
                "DELETE /api/v1/projects?name=%00".to_owned(),
                "POST /api/v1/dashboard/link?project=%00".to_owned(),
                "GET /projects/1?scan=%00".to_owned(),
                "GET /projects/1/findings/%00".to_owned(),
            ] {
                let status = self.ask(&line, &headers, "").status();
                forbid(status.is_server_error(), format!("{line}: {status}"))?;
            }
            Ok("no fault".into())
        });
        let (owner, scan) = (&[bearer(&self.owner)], &self.scan_id);
        let status = format!("POST /api/v1/findings/{}/status", self.finding_id);
        let findings = format!("GET /api/v1/scans/{scan}/findings");
        let nested = format!(r#"{{"version":1,"target":{}"#, "[".repeat(100_000));
        let manifest = super::archives::manifest("a.py", "");
        for (name, line, body) in [
            (
                "a manifest nested 100,000 deep",
                "POST /api/v1/scans/plan",
                nested,
            ),
            (
                "a manifest with a path that climbs",
                "POST /api/v1/scans/plan",
                manifest.replace("a.py", "../a.py"),
            ),
            (
                "a manifest with a size of 2^64 - 1",
                "POST /api/v1/scans/plan",
                manifest.replace(":0", &format!(":{}", u64::MAX)),
            ),
            (
                "a manifest with a NUL in a name",
                "POST /api/v1/scans/plan",
                manifest.replace("main", "\\u0000"),
            ),
            (
                "a body of 100 KiB where 64 fit",
                &status,
                " ".repeat(100 << 10),
            ),
            (
                "a status that only a scan gives",
                &status,
                json!({ "status": "fixed", "reason": "a" }).to_string(),
            ),
            (
                "a limit of 2^32 - 1",
                &format!("{findings}?limit={}", u32::MAX),
                String::new(),
            ),
            (
                "an id that is SQL",
                "GET /api/v1/scans/'%20OR%201=1--",
                String::new(),
            ),
            (
                "an id that is not UTF-8",
                "GET /api/v1/findings/%ff%fe",
                String::new(),
            ),
            (
                "an id with a NUL",
                "GET /api/v1/findings/a%00",
                String::new(),
            ),
            (
                "a name with a NUL",
                "GET /api/v1/scans/latest?project=%00",
                String::new(),
            ),
            (
                "an asset that climbs",
                "GET /assets/..%2f..%2fplatform%2fgoosy.db",
                String::new(),
            ),
        ] {
            ledger.attack(name, || {
                refused(&self.ask(line, owner, body), &[400, 404, 413])
            });
        }
        let post = format!(
            "POST /api/v1/scans/plan HTTP/1.1\r\nHost: a\r\nAuthorization: {}\r\n",
            owner[0].1
        );
        for (name, bytes) in [
            (
                "bytes that are not HTTP",
                "\x16\x03\x01\0\0 a\r\n\r\n".to_owned(),
            ),
            (
                "two lengths",
                format!("{post}Content-Length: 1\r\nContent-Length: 2\r\n\r\n{{}}"),
            ),
            (
                "a length of a terabyte",
                format!("{post}Content-Length: {}\r\n\r\n{{", 1_u64 << 40),
            ),
            (
                "a chunk of no size",
                format!("{post}Transfer-Encoding: chunked\r\n\r\nzz\r\n"),
            ),
            (
                "1,000 headers",
                format!("{post}{}\r\n", "A: b\r\n".repeat(1000)),
            ),
        ] {
            ledger.attack(name, || {
                let mut socket = self.connect(&bytes);
                socket.shutdown(Shutdown::Write).ok();
                let mut answer = String::new();
                socket.read_to_string(&mut answer).ok();
                let line = answer.lines().next().unwrap_or("closed");
                forbid(!answer.is_empty() && !line.starts_with("HTTP/1.1 4"), line)?;
                self.is_up().map(|()| line.to_owned())
            });
        }
        ledger.attack("100 requests that never end", || {
            let _open = Vec::from_iter((0..100).map(|_| self.connect(&post)));
            self.is_up().map(|()| "others are served".into())
        });
    }

    fn connect(&self, first: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.base["http://".len()..]).unwrap();
        socket.write_all(first.as_bytes()).ok();
        socket
    }

    fn is_up(&self) -> Result<(), Lapse> {
        let answer = super::ledger::caught(|| self.ask("GET /readyz", &[], "").status());
        forbid(answer != Ok(http::StatusCode::OK), "the platform is down")
    }
}

pub(super) fn exchange(method: &str, url: &str, headers: &[Header], body: &[u8]) -> Answer {
    let header = |(name, value): &Header| (HeaderName::from_static(name), value.parse().unwrap());
    let headers = HeaderMap::from_iter(headers.iter().map(header));
    let answer = send(method.parse().unwrap(), url, headers, body.to_vec());
    answer.map(|body| String::from_utf8_lossy(&body).into_owned())
}

pub(super) fn bearer(token: &str) -> Header {
    ("authorization", format!("Bearer {token}"))
}

pub(super) fn json_of(answer: &Answer) -> Value {
    serde_json::from_str(answer.body()).unwrap_or_default()
}

/// Held if the answer has one of `statuses`. Success, and a fault of the platform's, are breaches.
pub(super) fn refused(answer: &Answer, statuses: &[u16]) -> Attempt {
    let (status, body) = (answer.status(), answer.body());
    forbid(!status.is_client_error(), format!("{status}: {body}"))?;
    presume(
        statuses.contains(&status.as_u16()),
        format!("{status}: {body}"),
    )?;
    Ok(status.to_string())
}
