//! `goosy-mcp dashboard` on the embedded platform, and a browser's requests to it.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use http::{HeaderMap, Method, Response};

use super::{Sandbox, send};

pub(crate) struct Dashboard {
    pub(crate) process: Child,
    stdout: BufReader<ChildStdout>,
    /// The newest that it has printed.
    pub(crate) link: String,
}

impl Dashboard {
    pub(crate) fn start(sandbox: &Sandbox) -> Self {
        let mut command = sandbox.command(&["dashboard"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let mut dashboard = Self {
            stdout: BufReader::new(process.stdout.take().unwrap()),
            link: String::new(),
            process,
        };
        dashboard.read_link();
        dashboard
    }

    pub(crate) fn press_enter(&mut self) {
        writeln!(self.process.stdin.as_ref().unwrap()).unwrap();
        self.read_link();
    }

    /// What comes before each page's own path.
    pub(crate) fn base(&self) -> &str {
        self.link.split_once("/enter").unwrap().0
    }

    /// Opens the link, and gives the cookie that it sets.
    pub(crate) fn enter(&self) -> String {
        let entry = visit(&self.link, "");
        let cookie = entry.headers()["set-cookie"].to_str().unwrap();
        cookie.split(';').next().unwrap().to_owned()
    }

    fn read_link(&mut self) {
        let mut lines = (&mut self.stdout).lines().map(Result::unwrap);
        self.link = lines.find(|line| line.starts_with("http")).unwrap();
    }
}

impl Drop for Dashboard {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

pub(crate) fn visit(url: &str, cookie: &str) -> Response<String> {
    let headers = HeaderMap::from_iter([(http::header::COOKIE, cookie.parse().unwrap())]);
    send(Method::GET, url, headers, Vec::new()).map(|body| String::from_utf8(body).unwrap())
}
