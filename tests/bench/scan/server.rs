//! The program as an MCP server that stays running.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

pub(crate) struct Server {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Server {
    pub(crate) fn start(mut program: Command) -> Self {
        let mut process = program
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut server = Self { process, replies };
        let client = json!({ "name": "bench", "version": "1" });
        server.ask(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        server.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        server
    }

    pub(crate) fn stop(mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }

    fn send(&mut self, message: Value) {
        let line = format!("{message}\n");
        self.process
            .stdin
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn call(&mut self, name: &str, arguments: Value) {
        let reply = self.ask(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        );
        assert_eq!(
            reply["result"]["structuredContent"]["state"], "completed",
            "{reply}"
        );
    }

    pub(crate) fn scan(&mut self) {
        self.call("goosy_scan_local", json!({ "wait_seconds": 50 }));
    }

    pub(crate) fn scan_snippet(&mut self, number: usize) {
        let view = |view| {
            format!(
                "def view{number}_{view}():\n    name = request.args['name']\n    rows = db.execute('SELECT a FROM t WHERE n = ?', [name])\n    return jsonify(list(rows))\n"
            )
        };
        let code: String = (0..25).map(view).collect();
        self.call(
            "goosy_scan_code",
            json!({ "code": code, "filename": "views.py" }),
        );
    }
}
