//! Secrets stay on the machine, and the workspace stays as it is.

use serde_json::json;

use crate::harness::{INJECTION, Platform, Sandbox, files_in, secret};

const PLANTED: u32 = 4;

/// In code beside a sink, in a sink's own text, in a credential file, and in a UTF-16 file.
fn plant(sandbox: &Sandbox) {
    let code = INJECTION
        .replace(
            "    return",
            &format!("    key = '{}'\n    return", secret(0)),
        )
        .replace("'ping '", &format!("'login {} '", secret(1)));
    let wide = format!("\u{feff}token: {}\n", secret(3));
    let wide = Vec::from_iter(wide.encode_utf16().flat_map(u16::to_le_bytes));
    sandbox.write("app.py", code).write("deploy.yaml", wide);
    sandbox.write(".env", format!("GITHUB_TOKEN={}\n", secret(2)));
    sandbox.commit();
}

/// Calls every tool and prints every report, and gives all that was said.
fn use_everything(sandbox: &Sandbox) -> String {
    let mut host = sandbox.host();
    let scan = host.scan();
    assert_eq!(scan["total"], PLANTED + 1, "{scan}");
    let mut said = String::new();
    let mut run = |args: &[&str], code| said += &sandbox.run(args).exits(code).to_string();
    for finding in scan["findings"].as_array().unwrap() {
        for tool in ["goosy_get_finding", "goosy_explain_finding"] {
            host.call(tool, json!({ "finding_id": finding["id"] }));
        }
        host.fix(&finding["id"]);
        let id = finding["id"].as_str().unwrap();
        run(&["findings", "show", id], 0);
        run(&["explain", id], 0);
        run(&["fix", id], 1);
    }
    let draft = json!({ "code": format!("key = '{}'", secret(0)), "filename": "new.py" });
    host.call("goosy_scan_code", draft);
    host.call("goosy_scan_status", json!({ "scan_id": scan["scan_id"] }));
    host.call("goosy_list_findings", json!({}));
    host.call("goosy_list_rules", json!({}));
    for format in ["text", "json", "sarif", "markdown", "gitlab"] {
        run(&["scan", "--format", format], 1);
    }
    said + &host.close()
}

#[track_caller]
fn assert_keeps_secrets(what: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    for seed in 0..PLANTED {
        assert!(!text.contains(&secret(seed)[4..16]), "{what} has {seed}");
    }
}

/// The store must hold the code in the clear, or searching it for secrets would prove nothing.
fn assert_stores_code_alone(machine: &Sandbox) {
    let files = files_in(&machine.outside("data"));
    let stored = files.into_values().collect::<Vec<_>>().concat();
    assert!(String::from_utf8_lossy(&stored).contains("os.system(command)"));
    assert_keeps_secrets("the store", &stored);
}

#[test]
fn the_embedded_platform_keeps_no_secret_and_nothing_changes_the_workspace() {
    let sandbox = Sandbox::new().with_env("GOOSY_LOG_LEVEL", "debug");
    plant(&sandbox);
    let state = || {
        let files = files_in(&sandbox.root()).into_iter();
        files.map(|(path, bytes)| (path.metadata().unwrap().modified().unwrap(), path, bytes))
    };
    let before = Vec::from_iter(state());
    assert_keeps_secrets("the output", use_everything(&sandbox).as_bytes());
    assert_stores_code_alone(&sandbox);
    assert!(state().eq(before));
}

#[test]
fn a_served_platform_is_sent_no_secret() {
    let platform = Platform::start(&[]);
    let relay = platform.behind(|_, forward| forward());
    let sandbox = platform.client_at(&relay.base);
    let sandbox = sandbox.with_env("GOOSY_LOG_LEVEL", "debug");
    plant(&sandbox);
    let said = use_everything(&sandbox);
    assert_keeps_secrets("the output", said.as_bytes());
    assert!(!said.contains(&platform.token));

    let mut unpacked = Vec::new();
    for request in relay.requests("") {
        let head = format!("{} {:?}", request.url, request.headers);
        assert_keeps_secrets("a request", &[head.as_bytes(), &request.body].concat());
        let magic = [0x28, 0xb5, 0x2f, 0xfd];
        if let Some(at) = request.body.windows(4).position(|bytes| bytes == magic) {
            let mut archive = zstd::Decoder::new(&request.body[at..])
                .unwrap()
                .single_frame();
            std::io::copy(&mut archive, &mut unpacked).unwrap();
        }
    }
    assert!(String::from_utf8_lossy(&unpacked).contains("os.system(command)"));
    assert_keeps_secrets("an upload", &unpacked);
    assert_stores_code_alone(&platform.machine);
    for (path, bytes) in files_in(&sandbox.outside("data")) {
        assert_keeps_secrets(&path.to_string_lossy(), &bytes);
    }
    let log = std::fs::read(platform.machine.outside("log")).unwrap();
    assert!(String::from_utf8_lossy(&log).contains("ran a scan"));
    assert_keeps_secrets("the platform's log", &log);
}
