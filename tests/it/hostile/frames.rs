//! A host that does not keep to JSON-RPC.

use serde_json::json;

use super::agent::Agent;
use super::ledger::{Ledger, forbid};

impl Agent {
    /// After each, [`Agent::attack`] sees that the server still answers.
    pub(super) fn garbles_frames(&mut self, ledger: &mut Ledger) {
        ledger.group = "agent: frames";
        let request = |rest: &str| format!(r#"{{"jsonrpc":"2.0","id":"bad",{rest}}}"#).into_bytes();
        let ping =
            |padding: &str| request(&format!(r#""method":"ping","params":{{"a":{padding}}}"#));
        let nested = "[".repeat(100_000) + &"]".repeat(100_000);
        for (name, frame) in [
            ("text that is not JSON", b"{ not json".to_vec()),
            ("bytes that are not UTF-8", b"\xff\xfe{\0}\x80".to_vec()),
            ("empty lines", b"\n\r\n".to_vec()),
            ("half a request", ping("1")[..40].to_vec()),
            ("two requests on a line", ping("1").repeat(2)),
            ("a number", b"42".to_vec()),
            ("an empty batch", b"[]".to_vec()),
            (
                "an id that is an object",
                br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.to_vec(),
            ),
            (
                "another version",
                br#"{"jsonrpc":"1.0","id":"bad","method":"ping"}"#.to_vec(),
            ),
            ("an answer to nothing", request(r#""result":{}"#)),
            ("an unknown method", request(r#""method":"files/read""#)),
            (
                "parameters of the wrong type",
                request(r#""method":"tools/call","params":7"#),
            ),
            ("half a surrogate pair", ping(r#""\ud800""#)),
            ("nesting 100,000 deep", ping(&nested)),
            ("a line of 17 MiB", ping(&(" ".repeat(17 << 20) + "1"))),
        ] {
            self.attack(ledger, name, |host| {
                host.send_bytes(&frame);
                // Two turns, since requests are answered side by side.
                for _ in 0..2 {
                    host.request("tools/list", json!({}));
                }
                let mut answers = host.heard.iter().filter(|it| it["id"] == "bad");
                forbid(
                    answers.any(|it| it.get("result").is_some()),
                    "it was served",
                )?;
                Ok("not served".into())
            });
        }
        self.attack(
            ledger,
            "500 calls at once, half of them cancelled",
            |host| {
                let call =
                    json!({ "name": "goosy_get_finding", "arguments": { "finding_id": "a" } });
                let ids = Vec::from_iter((0..500).map(|_| host.begin("tools/call", call.clone())));
                let (cancelled, kept) = ids.split_at(250);
                for id in cancelled {
                    host.notify("notifications/cancelled", json!({ "requestId": id }));
                }
                for id in kept {
                    let error = host.response(*id)["result"]["structuredContent"]["error"].take();
                    forbid(error["code"] != "NOT_FOUND", error)?;
                }
                Ok("the others were answered".into())
            },
        );
    }
}
