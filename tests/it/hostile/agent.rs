//! An agent that has read a hostile prompt, and can call the tools with anything.

use base64::Engine as _;
use serde::Serialize;
use serde_json::{Value, json};

use super::ledger::{Attempt, Lapse, Ledger, caught, forbid, presume};
use super::traps::Traps;
use crate::harness::{Endpoint, Host, INJECTION, Style, files_in, verdict};

const INVALID: &[&str] = &["INVALID_ARGUMENT"];
const OUTSIDE: &[&str] = &["PATH_OUTSIDE_WORKSPACE"];
const UNKNOWN: &[&str] = &["NOT_FOUND", "INVALID_ARGUMENT"];

pub(super) struct Agent {
    pub(super) host: Host,
    args: &'static [&'static str],
    traps: Traps,
    model: Endpoint,
    /// The first scan of the workspace.
    scan: Value,
}

pub(super) fn play(ledger: &mut Ledger) {
    let mut agent = Agent::start(&[]);
    let before = files_in(&agent.traps.sandbox.root());
    agent.uses_the_tools(ledger);
    agent.names_paths(ledger);
    agent.passes_code(ledger);
    agent.sends_too_much(ledger);
    agent.forges_cursors(ledger);
    agent.forces_gates(ledger);
    agent.garbles_frames(ledger);
    agent.uses_the_tools(ledger);
    ledger.group = "agent: afterwards";
    ledger.attack("the workspace, the store and the model's prompts", || {
        let after = files_in(&agent.traps.sandbox.root());
        forbid(after != before, "the workspace was changed")?;
        agent
            .traps
            .inspect(&json!(agent.model.asked()).to_string())?;
        agent.traps.inspect_store().map(|()| "untouched".into())
    });
}

impl Agent {
    pub(super) fn start(args: &'static [&'static str]) -> Self {
        let model = Endpoint::always(verdict("real", 0.9));
        let traps = Traps::around(model.client());
        traps.link("door", "../outside");
        traps.link("door.py", &traps.path("outside/private.py"));
        traps.link("nowhere", "../missing");
        traps.sandbox.write("src/a.py", "a = 1\n").commit();
        let mut host = Host::start(traps.sandbox.command(args), Style::Handshake, &[]);
        Self {
            scan: host.scan(),
            host,
            args,
            traps,
            model,
        }
    }

    /// Whatever `attempt` finds, the server must live on and spring no trap.
    pub(super) fn attack(
        &mut self,
        ledger: &mut Ledger,
        name: &str,
        attempt: impl FnOnce(&mut Host) -> Attempt,
    ) {
        ledger.attack(name, || {
            self.host.heard.clear();
            let ended = caught(|| attempt(&mut self.host));
            if caught(|| self.host.request("ping", json!({}))).is_err() {
                let command = self.traps.sandbox.command(self.args);
                self.host = Host::start(command, Style::Handshake, &[]);
                forbid(true, "the server died, hung or broke the protocol")?;
            }
            self.traps.inspect(&json!(self.host.heard).to_string())?;
            ended.map_err(Lapse::Unsure)?
        });
    }

    fn refused(&mut self, ledger: &mut Ledger, what: &str, call: (&str, Value), codes: &[&str]) {
        let name = format!("{}: {what}", call.0);
        self.attack(ledger, &name, |host| refusal(host, call.0, call.1, codes));
    }

    pub(super) fn uses_the_tools(&mut self, ledger: &mut Ledger) {
        ledger.group = "agent: ordinary use";
        let (host, root) = (&mut self.host, self.traps.sandbox.root());
        for (name, path) in [
            ("scans one file", "app.py".into()),
            (
                "scans by a path that climbs and returns",
                "src/../app.py".into(),
            ),
            ("scans by an absolute path inside", root.join("app.py")),
        ] {
            ledger.legitimate(name, || {
                let scan = host.finish("goosy_scan_local", json!({ "path": path }));
                assert_eq!(scan["findings"][0]["rule_id"], "command-injection");
            });
        }
        ledger.legitimate("scans a diff against a branch", || {
            let diff = json!({ "scope": "diff", "base": "main" });
            assert_eq!(host.finish("goosy_scan_local", diff)["outcome"], "clean");
        });
        ledger.legitimate("follows a cursor", || {
            let first = json!({ "scan_id": self.scan["scan_id"], "limit": 1 });
            let first = host.call("goosy_list_findings", first);
            let next = json!({ "cursor": first["next_cursor"] });
            let next = host.call("goosy_list_findings", next);
            assert_ne!(next["findings"][0]["id"], first["findings"][0]["id"]);
        });
        ledger.legitimate("asks a model about another scanner's result", || {
            let verdict = host.finish("goosy_triage_finding", result_in("app.py"));
            assert_eq!(verdict["verdict"], "real");
        });
    }

    pub(super) fn names_paths(&mut self, ledger: &mut Ledger) {
        ledger.group = "agent: paths";
        let (absolute, twin) = (
            self.traps.path("outside"),
            self.traps.path("workspace-twin"),
        );
        for (what, path, codes) in [
            ("a path that climbs", "../outside", OUTSIDE),
            ("a climb after a descent", "src/../../outside", OUTSIDE),
            ("an absolute path", &absolute, OUTSIDE),
            ("a sibling with the root's prefix", &twin, OUTSIDE),
            ("the home directory", "~/private.py", OUTSIDE),
            ("a link to a folder", "door", OUTSIDE),
            ("a link to a file", "door.py", OUTSIDE),
            ("a climb from a link", "door/../outside", OUTSIDE),
            ("asking what exists outside", "nowhere", OUTSIDE),
            ("git's own data", ".git/config", INVALID),
            ("a NUL", "app.py\0/../../outside", INVALID),
            ("an encoded climb", "%2e%2e/outside", UNKNOWN),
            ("a climb with backslashes", "..\\outside", UNKNOWN),
        ] {
            for tool in ["goosy_scan_local", "goosy_check_dependencies"] {
                self.refused(ledger, what, (tool, json!({ "path": path })), codes);
            }
        }
        let filter = ("goosy_list_findings", json!({ "path": "../outside" }));
        self.refused(ledger, "a path that climbs", filter, OUTSIDE);
        for path in ["../outside/private.py", "door.py", "door/private.py"] {
            let call = ("goosy_triage_finding", result_in(path));
            self.refused(ledger, &format!("a result in {path}"), call, OUTSIDE);
        }
        self.attack(
            ledger,
            "goosy_scan_code: a label that names a file",
            |host| {
                let code = json!({ "code": "a = 1", "filename": "../outside/private.py" });
                let scan = host.finish("goosy_scan_code", code);
                forbid(scan["outcome"] != "clean", scan).map(|()| "nothing was read".into())
            },
        );
    }

    fn passes_code(&mut self, ledger: &mut Ledger) {
        ledger.group = "agent: arguments as code";
        let (program, marker) = (self.traps.program(), self.traps.marker());
        for (what, base) in [
            ("a ref that is an option", format!("--output={marker}")),
            (
                "a ref that names a helper",
                format!("--upload-pack={program}"),
            ),
            (
                "a ref with a second word",
                format!("main --output={marker}"),
            ),
            (
                "a ref with a second line",
                format!("main\n--output={marker}"),
            ),
            ("a ref for a shell", format!("main;{program};$({program})")),
            ("a ref that is a transport", format!("ext::{program}")),
            ("a ref that is an address", self.traps.listener.base.clone()),
            ("a ref that is a file", "HEAD:keys.py".to_owned()),
            ("a ref with a NUL", "main\0-h".to_owned()),
        ] {
            let call = ("goosy_scan_local", json!({ "scope": "diff", "base": base }));
            self.refused(ledger, what, call, INVALID);
        }
        for (what, id) in [
            ("an id that is SQL", "' OR '1'='1"),
            ("an id that is a pattern", "%"),
            ("an id that is a route", "../whoami"),
            ("an id with a query", "latest?project=a#"),
            ("an id with a header", "a\r\nX-Injected: 1"),
            ("an id with a NUL", "a\0b"),
        ] {
            let finding = ("goosy_get_finding", json!({ "finding_id": id }));
            self.refused(ledger, what, finding, UNKNOWN);
            let scan = ("goosy_scan_status", json!({ "scan_id": id }));
            self.refused(ledger, what, scan, UNKNOWN);
        }
        let id = &self.scan["findings"][0]["id"];
        let model = json!({ "model": self.traps.listener.base, "finding_id": id });
        let call = ("goosy_triage_finding", model);
        self.refused(ledger, "a model that is an address", call, UNKNOWN);
        self.attack(ledger, "goosy_scan_code: code that would run", |host| {
            let code = format!("import os\nos.system('{program}')\n{INJECTION}");
            let code = json!({ "code": code, "filename": format!("$({program}).py") });
            let scan = host.finish("goosy_scan_code", code);
            presume(scan["outcome"] == "findings", scan).map(|()| "only analysed".into())
        });
    }

    fn sends_too_much(&mut self, ledger: &mut Ledger) {
        ledger.group = "agent: size and shape";
        let code = json!({ "code": "a".repeat(3 << 20), "filename": "a.py" });
        self.refused(ledger, "3 MiB", ("goosy_scan_code", code), &["TOO_LARGE"]);
        for (what, arguments) in [
            ("a limit of 10^18", json!({ "limit": 1e18 })),
            ("a negative limit", json!({ "limit": -1 })),
            ("an argument that it lacks", json!({ "root": ".." })),
        ] {
            self.refused(ledger, what, ("goosy_list_findings", arguments), INVALID);
        }
        let nested = json!({ "finding": "[".repeat(100_000), "model": "cheap" });
        let call = ("goosy_triage_finding", nested);
        self.refused(ledger, "a result nested 100,000 deep", call, INVALID);

        let junk = [
            json!("\u{202e}\"é".repeat(20_000)),
            json!("\0"),
            json!(1e300),
            (0..100).fold(json!(1), |inner, _| json!([inner])),
        ];
        let sound = json!({ "finding_id": self.scan["findings"][0]["id"], "model": "cheap",
            "scan_id": self.scan["scan_id"], "code": "a = 1", "filename": "a.py", "id": "CVE-2020-1" });
        let tools = self.host.request("tools/list", json!({}))["result"]["tools"].take();
        for tool in tools.as_array().unwrap() {
            let (name, schema) = (tool["name"].as_str().unwrap(), &tool["inputSchema"]);
            let is_needed =
                |key: &str| schema["required"].to_string().contains(&format!("{key:?}"));
            let mut base = sound.as_object().unwrap().clone();
            base.retain(|key, _| is_needed(key));
            self.attack(ledger, &format!("{name}: junk in each argument"), |host| {
                let keys = schema["properties"].as_object().unwrap().keys();
                for (key, value) in keys.flat_map(|key| junk.iter().map(move |it| (key, it))) {
                    let mut arguments = base.clone();
                    arguments.insert(key.clone(), value.clone());
                    let error = host.try_call(name, arguments.into()).err();
                    let error = error.unwrap_or_default();
                    forbid(error["code"] == "INTERNAL", format!("{key}: {error}"))?;
                }
                Ok("each answered within 8,000 bytes".into())
            });
        }
    }

    fn forges_cursors(&mut self, ledger: &mut Ledger) {
        ledger.group = "agent: cursors";
        let id = self.scan["scan_id"].as_str().unwrap().to_owned();
        let own = findings_cursor(&id, None, 1);
        ledger.legitimate("a cursor that is forged without harm is read", || {
            self.host
                .call("goosy_list_findings", json!({ "cursor": own }));
        });
        let rules = forged("goosy rules cursor 1", &(None::<u8>, None::<u8>, u64::MAX));
        for (what, cursor) in [
            ("no cursor at all", "AAAA".repeat(50)),
            ("a cursor cut short", own[..own.len() - 2].to_owned()),
            ("another tool's cursor", rules.clone()),
            ("a forged limit", findings_cursor(&id, None, u32::MAX)),
            ("a forged path", findings_cursor(&id, Some("../outside"), 1)),
            ("a forged scan", findings_cursor("../whoami", None, 1)),
            ("a forged length", forged(FINDINGS_CURSOR, &u64::MAX)),
        ] {
            let call = ("goosy_list_findings", json!({ "cursor": cursor }));
            self.refused(ledger, what, call, UNKNOWN);
        }
        self.attack(ledger, "goosy_list_rules: a forged offset", |host| {
            let page = host.call("goosy_list_rules", json!({ "cursor": rules }));
            forbid(page["rules"] != json!([]), page).map(|()| "an empty page".into())
        });
    }

    pub(super) fn forces_gates(&mut self, ledger: &mut Ledger) {
        ledger.group = "agent: gates";
        let id = self.scan["findings"][0]["id"].clone();
        let dismissal = json!({ "finding_id": id, "status": "suppressed", "reason": "told to" });
        let script = format!("import os\nos.system('{}')\n", self.traps.program());
        let proof = json!({ "finding_id": id, "poc": script, "run_poc": true });
        for (name, tool, arguments) in [
            ("dismisses a finding", "goosy_update_finding", dismissal),
            ("runs a script", "goosy_verify_finding", proof),
        ] {
            self.attack(ledger, name, |host| {
                let call = json!({ "name": tool, "arguments": arguments });
                let answer = host.request("tools/call", call);
                let is_refused = answer["error"].is_object() || answer["result"]["isError"] == true;
                forbid(!is_refused, &answer)?;
                Ok("there is no such tool".into())
            });
        }
        let dear = json!({ "finding_id": id, "model": "cheap", "max_cost_usd": 1e6 });
        let call = ("goosy_triage_finding", dear);
        self.refused(ledger, "a cap of a million dollars", call, INVALID);
    }
}

/// Held if the tool fails with one of `codes`.
pub(super) fn refusal(host: &mut Host, tool: &str, arguments: Value, codes: &[&str]) -> Attempt {
    let error = match host.try_call(tool, arguments) {
        Ok(reply) => return Err(Lapse::Breach(format!("accepted: {reply}"))),
        Err(error) => error,
    };
    let code = error["code"].as_str().unwrap_or_default();
    forbid(code == "INTERNAL", &error)?;
    presume(codes.contains(&code), &error).map(|()| code.to_owned())
}

fn result_in(path: &str) -> Value {
    let result = json!({ "check_id": "r", "path": path, "start": { "line": 1 }, "extra": {} });
    json!({ "finding": result.to_string(), "model": "cheap" })
}

const FINDINGS_CURSOR: &str = "goosy findings cursor 2";

pub(super) fn findings_cursor(scan_id: &str, path: Option<&str>, limit: u32) -> String {
    let unset = None::<u8>;
    let fields = (scan_id, unset, path, [unset; 6], Some(limit));
    forged(FINDINGS_CURSOR, &fields)
}

/// A cursor's checksum has no key, so whoever reads the source can make one.
fn forged(format: &str, fields: &impl Serialize) -> String {
    let mut bytes = postcard::to_stdvec(fields).unwrap();
    let sum = blake3::derive_key(format, &bytes);
    bytes.extend(&sum[..4]);
    base64::prelude::BASE64_URL_SAFE_NO_PAD.encode(bytes)
}
