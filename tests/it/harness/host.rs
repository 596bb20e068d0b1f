//! An agent host: the server's process, and JSON-RPC written by hand so that no SDK hides a fault.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};

use super::{PATIENCE, Sandbox};

/// The two styles of the protocol.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// Opens with `initialize`.
    Handshake,
    /// Says who it is in every request.
    Stateless,
}

/// Every line that the server prints must be JSON-RPC, and every result within the budget.
pub(crate) struct Host {
    process: Child,
    stdin: Option<ChildStdin>,
    lines: Receiver<String>,
    stderr: std::fs::File,
    style: Style,
    roots: Option<Value>,
    last_id: u64,
    /// All that the server has printed so far.
    pub(crate) heard: Vec<Value>,
    /// The result of `initialize` or `server/discover`.
    pub(crate) greeting: Value,
}

impl Sandbox {
    /// The server, started in the workspace.
    pub(crate) fn host(&self) -> Host {
        Host::start(self.command(&[]), Style::Handshake, &[])
    }
}

impl Host {
    /// With `roots`, the host offers those addresses when it is asked.
    pub(crate) fn start(mut command: Command, style: Style, roots: &[&str]) -> Self {
        let stderr = tempfile::tempfile().unwrap();
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.stderr(stderr.try_clone().unwrap()).spawn().unwrap();
        let (sender, lines) = channel();
        let stdout = BufReader::new(process.stdout.take().unwrap());
        std::thread::spawn(move || stdout.lines().try_for_each(|it| sender.send(it.unwrap())));
        let roots = Vec::from_iter(roots.iter().map(|uri| json!({ "uri": uri })));
        let mut host = Self {
            stdin: process.stdin.take(),
            roots: (!roots.is_empty()).then(|| json!({ "roots": roots })),
            process,
            lines,
            stderr,
            style,
            last_id: 0,
            heard: Vec::new(),
            greeting: Value::Null,
        };
        if style == Style::Stateless {
            host.greeting = host.request("server/discover", json!({}))["result"].take();
            return host;
        }
        let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": host.capabilities(),
                            "clientInfo": { "name": "test", "version": "1" } });
        host.greeting = host.request("initialize", hello)["result"].take();
        host.notify("notifications/initialized", json!({}));
        host
    }

    /// The result of a tool, which must succeed.
    #[track_caller]
    pub(crate) fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments)
            .unwrap_or_else(|error| panic!("{tool}: {error}"))
    }

    /// The error of a tool, which must fail with `code`.
    #[track_caller]
    pub(crate) fn fails(&mut self, tool: &str, arguments: Value, code: &str) -> Value {
        let error = self.try_call(tool, arguments).unwrap_err();
        assert_eq!(error["code"], code, "{error}");
        error
    }

    /// A finished scan of the workspace, however slow the machine.
    #[track_caller]
    pub(crate) fn scan(&mut self) -> Value {
        let scan = self.call("goosy_scan_local", json!({}));
        self.await_scan(scan)
    }

    #[track_caller]
    pub(crate) fn await_scan(&mut self, mut scan: Value) -> Value {
        while scan.get("retry_after_seconds").is_some() {
            scan = self.call("goosy_scan_status", json!({ "scan_id": scan["scan_id"] }));
        }
        scan
    }

    /// A finding's fix, however slow the machine.
    #[track_caller]
    pub(crate) fn fix(&mut self, id: &Value) -> Value {
        self.finish("goosy_generate_fix", json!({ "finding_id": id }))
    }

    /// The result of a tool that is called again for as long as it is pending.
    #[track_caller]
    pub(crate) fn finish(&mut self, tool: &str, arguments: Value) -> Value {
        loop {
            match self.try_call(tool, arguments.clone()) {
                Ok(reply) if reply.get("retry_after_seconds").is_none() => return reply,
                Ok(_) => {}
                Err(error) => assert_eq!(error["code"], "SCAN_PENDING", "{error}"),
            }
        }
    }

    #[track_caller]
    pub(crate) fn try_call(&mut self, tool: &str, arguments: Value) -> Result<Value, Value> {
        let mut params = json!({ "name": tool, "arguments": arguments });
        let mut response = self.request("tools/call", params.clone());
        if let Some(questions) = response["result"]["inputRequests"].as_object() {
            for (key, question) in questions {
                assert_eq!(question["method"], "roots/list");
                params["inputResponses"][key] = self.roots.clone().unwrap();
            }
            response = self.request("tools/call", params);
        }
        Self::outcome(&response)
    }

    /// What a response to `tools/call` says.
    #[track_caller]
    pub(crate) fn outcome(response: &Value) -> Result<Value, Value> {
        let result = &response["result"];
        let text = result["content"][0]["text"].as_str();
        let text = text.unwrap_or_else(|| panic!("{response}"));
        assert!(text.len() <= 8000, "{} bytes: {text}", text.len());
        let mut reply: Value = serde_json::from_str(text).unwrap();
        assert_eq!(reply, result["structuredContent"]);
        match result["isError"] == true {
            true => Err(reply["error"].take()),
            false => Ok(reply),
        }
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        self.response(id)
    }

    /// Sends a request, and gives its id without waiting.
    pub(crate) fn begin(&mut self, method: &str, mut params: Value) -> u64 {
        if self.style == Style::Stateless {
            let meta = &mut params["_meta"];
            meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
            meta["io.modelcontextprotocol/clientInfo"] = json!({ "name": "test", "version": "1" });
            meta["io.modelcontextprotocol/clientCapabilities"] = self.capabilities();
        }
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub(crate) fn response(&mut self, id: u64) -> Value {
        self.await_message(|message| message["id"] == id && message.get("method").is_none())
    }

    /// The first message that is `wanted`, whether it has come already or not.
    pub(crate) fn await_message(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(message) = self.heard.iter().find(|message| wanted(message)) {
                return message.clone();
            }
            match self.lines.recv_timeout(PATIENCE) {
                Ok(line) => self.hear(&line),
                Err(error) => panic!("{error}\n{}", self.log()),
            }
        }
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    pub(crate) fn send_line(&mut self, line: &str) {
        self.send_bytes(line.as_bytes());
    }

    pub(crate) fn send_bytes(&mut self, line: &[u8]) {
        let mut stdin = self.stdin.as_ref().unwrap();
        stdin.write_all(&[line, b"\n"].concat()).unwrap();
    }

    /// Closes stdin, at which the server must end well. Gives all that it wrote, on both streams.
    pub(crate) fn close(mut self) -> String {
        self.stdin = None;
        while let Ok(line) = self.lines.recv_timeout(PATIENCE) {
            self.hear(&line);
        }
        assert!(self.process.wait().unwrap().success(), "{}", self.log());
        format!("{}\n{}", json!(self.heard), self.log())
    }

    fn hear(&mut self, line: &str) {
        let message: Value = serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}"));
        assert_eq!(message["jsonrpc"], "2.0", "{line}");
        if message["method"] == "roots/list" {
            assert_eq!(self.style, Style::Handshake);
            self.send(json!({ "id": message["id"], "result": self.roots }));
        }
        self.heard.push(message);
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        self.send_line(&message.to_string());
    }

    fn capabilities(&self) -> Value {
        match self.roots {
            Some(_) => json!({ "roots": {} }),
            None => json!({}),
        }
    }

    fn log(&mut self) -> String {
        let mut log = String::new();
        self.stderr.rewind().unwrap();
        self.stderr.read_to_string(&mut log).unwrap();
        log
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}
