//! Logging in, staying logged in, and where the tokens are kept.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::harness::{
    Authority, Host, INJECTION, PASSWORD, Platform, Run, Sandbox, TOKEN_PREFIX, eventually, send,
};

fn config(sandbox: &Sandbox) -> String {
    std::fs::read_to_string(sandbox.outside("config/config.json")).unwrap()
}

/// Signs in on the platform's own pages, and approves `code` there.
fn approve(platform: &Platform, code: &str) {
    let mut headers = http::HeaderMap::new();
    let form = "application/x-www-form-urlencoded";
    headers.insert("content-type", form.parse().unwrap());
    let mut visit = |method, path: &str, body: String| {
        let answer = send(
            method,
            &format!("{}{path}", platform.base),
            headers.clone(),
            body.into(),
        );
        if let Some(cookie) = answer.headers().get("set-cookie") {
            let (cookie, _) = cookie.to_str().unwrap().split_once(';').unwrap();
            headers.insert("cookie", cookie.parse().unwrap());
        }
        String::from_utf8(answer.into_body()).unwrap()
    };
    for (action, fields) in [
        ("/sign-in", format!("name=ann&password={PASSWORD}")),
        ("/device", format!("user_code={code}&decision=approve")),
    ] {
        let page = visit(
            http::Method::GET,
            &format!("/device?user_code={code}"),
            String::new(),
        );
        let (_, rest) = page.split_once("name=\"csrf\" value=\"").unwrap();
        let (csrf, _) = rest.split_once('"').unwrap();
        visit(http::Method::POST, action, format!("{fields}&csrf={csrf}"));
    }
}

#[test]
fn the_real_platform_grants_refreshes_and_revokes_a_login() {
    let platform = Platform::start(&[]);
    let sandbox = Sandbox::new();
    let mut login = sandbox.command(&["login", "--api-base", &platform.base]);
    let mut login = login.stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stdout.take().unwrap()).lines();
    let prompt = lines.next().unwrap().unwrap();
    assert!(prompt.starts_with(&format!("Open {}/device ", platform.base)));
    approve(&platform, prompt.rsplit(' ').next().unwrap());
    assert!(login.wait().unwrap().success());
    sandbox.write("app.py", INJECTION).run(&["scan"]).exits(1);
    assert!(!sandbox.outside("data/platform").exists());

    let file = sandbox.outside("config/config.json");
    let mut stored: serde_json::Value = serde_json::from_str(&config(&sandbox)).unwrap();
    stored["logins"][&platform.base]["expires_at"] = json!(1);
    std::fs::write(&file, stored.to_string()).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..5 {
            scope.spawn(|| sandbox.run(&["whoami"]).exits(0));
        }
    });
    let refreshed = config(&sandbox);
    assert!(
        !refreshed.contains(
            stored["logins"][&platform.base]["refresh_token"]
                .as_str()
                .unwrap()
        )
    );
    sandbox.run(&["doctor"]).exits(0);

    sandbox.run(&["logout"]).exits(0);
    std::fs::write(&file, refreshed).unwrap();
    let run = sandbox.run(&["whoami"]).exits(2);
    assert!(run.stderr.contains("expired or was revoked"), "{run}");
}

#[test]
fn with_no_keyring_a_login_is_kept_in_a_private_file_until_logout_revokes_it() {
    let authority = Authority::start();
    let sandbox = Sandbox::new().with_env("GOOSY_CREDENTIAL_STORE", "auto");
    let sandbox = sandbox.with_env("GOOSY_LOG_LEVEL", "debug");
    let login = sandbox.run(&authority.login()).exits(0);
    assert!(login.stdout.contains("WDJB-MJHT"), "{login}");
    let asked = String::from_utf8(authority.stub.requests("/start").remove(0).body).unwrap();
    assert!(asked.contains("client_id=goosy-mcp"), "{asked}");
    assert!(asked.contains("scope=scan%3Aread+scan%3Awrite+patch%3Awrite+model%3Ause"));

    let file = sandbox.outside("config/config.json");
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777,
        0o600
    );
    let doctor = sandbox.run(&["doctor"]);
    let place = format!("the login is kept in {}", file.display());
    assert!(doctor.stdout.contains(&place), "{doctor}");
    let who = sandbox.run(&["whoami"]).exits(0);
    assert!(who.stdout.contains("ann of team shop"), "{who}");

    let logout = sandbox.run(&["logout"]).exits(0);
    assert!(authority.state().revoked && !config(&sandbox).contains(TOKEN_PREFIX));
    assert!(sandbox.run(&["whoami"]).stdout.contains("embedded"));
    assert!(!format!("{login}{doctor}{who}{logout}").contains(TOKEN_PREFIX));
}

#[test]
fn asking_for_a_keyring_that_is_not_there_fails_before_anyone_approves() {
    let authority = Authority::start();
    let sandbox = Sandbox::new().with_env("GOOSY_CREDENTIAL_STORE", "keyring");
    let run = sandbox.run(&authority.login()).exits(2);
    assert!(run.stderr.contains("GOOSY_CREDENTIAL_STORE"), "{run}");
    assert_eq!(authority.stub.requests("").len(), 0);
}

#[test]
#[ignore = "needs gnome-keyring-daemon, dbus-run-session and secret-tool"]
fn the_secret_service_holds_the_tokens_and_the_file_does_not() {
    let authority = Authority::start();
    let sandbox = Sandbox::new().with_env("GOOSY_CREDENTIAL_STORE", "auto");
    let script = "echo $DBUS_SESSION_BUS_ADDRESS; read -r _";
    let unlock = "printf secret | gnome-keyring-daemon --unlock --components=secrets >/dev/null";
    let mut session = sandbox.program("dbus-run-session");
    session.env("XDG_RUNTIME_DIR", sandbox.outside("home"));
    session.args(["--", "sh", "-ec", &format!("{unlock}; {script}")]);
    let session = session.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut session = session.spawn().unwrap();
    let mut lines = BufReader::new(session.stdout.take().unwrap()).lines();
    let bus = lines.next().unwrap().unwrap();
    let sandbox = sandbox.with_env("DBUS_SESSION_BUS_ADDRESS", bus);
    let kept = || {
        let mut lookup = sandbox.program("secret-tool");
        Run::of(lookup.args(["lookup", "service", "goosy-mcp"])).stdout
    };

    let login = sandbox.run(&authority.login()).exits(0);
    assert!(login.stdout.contains("keyring"), "{login}");
    assert!(kept().contains("refresh1") && !config(&sandbox).contains(TOKEN_PREFIX));
    authority.state().expired = true;
    sandbox.run(&["whoami"]).exits(0);
    assert!(kept().contains("refresh2") && !config(&sandbox).contains(TOKEN_PREFIX));

    let mut apart = sandbox.command(&["whoami"]);
    let no_bus = format!("unix:path={}", sandbox.outside("no-bus").display());
    let apart = Run::of(apart.env("DBUS_SESSION_BUS_ADDRESS", no_bus)).exits(2);
    assert!(apart.stderr.contains("keyring, which cannot be read"));

    sandbox.run(&["logout"]).exits(0);
    assert!(authority.state().revoked && kept().is_empty());
    session.wait().unwrap();
}

#[test]
fn polling_survives_a_bad_gateway_and_slows_down_when_told() {
    let authority = Authority::start();
    authority.state().polls = ["502", "slow_down", "authorization_pending"].into();
    authority.logged_in();
    let polled = &authority.state().polled_at;
    for pair in polled[1..].windows(2) {
        assert!(pair[1] - pair[0] >= Duration::from_millis(6250));
    }
    assert_eq!(polled.len(), 4);
}

#[test]
fn a_login_that_is_denied_or_expires_changes_nothing() {
    for (polls, code_life, told) in [
        (vec!["access_denied"], None, "denied"),
        (vec!["expired_token"], None, "expired"),
        (vec!["authorization_pending"; 999], Some(2), "expired"),
    ] {
        let (authority, sandbox) = (Authority::start(), Sandbox::new());
        authority.state().polls = polls.into();
        authority.state().code_life = code_life;
        let run = sandbox.run(&authority.login()).exits(2);
        assert!(run.stderr.contains(told), "{run}");
        assert!(!sandbox.outside("config/config.json").exists());
    }
}

#[test]
fn five_processes_with_one_expired_token_refresh_once() {
    let authority = Authority::start();
    let sandbox = authority.logged_in();
    authority.state().expired = true;
    std::thread::scope(|scope| {
        for _ in 0..5 {
            scope.spawn(|| sandbox.run(&["whoami"]).exits(0));
        }
    });
    assert_eq!(authority.stub.requests("/refresh").len(), 1);
    assert!(config(&sandbox).contains("refresh2"));
}

#[test]
fn a_server_takes_up_the_token_that_another_process_has_refreshed() {
    let authority = Authority::start();
    let sandbox = authority.logged_in();
    let mut host = sandbox.host();
    host.call("goosy_list_rules", json!({}));
    authority.state().expired = true;
    sandbox.run(&["whoami"]).exits(0);
    host.call("goosy_list_rules", json!({}));
    assert_eq!(authority.stub.requests("/refresh").len(), 1);
    assert!(!host.close().contains(TOKEN_PREFIX));
}

#[test]
fn only_a_refusal_ends_a_login_and_an_outage_does_not() {
    let authority = Authority::start();
    let sandbox = authority.logged_in();
    authority.state().expired = true;
    authority.state().refresh_is_down = true;
    let run = sandbox.run(&["whoami"]).exits(2);
    assert!(run.stderr.contains("error[UNAVAILABLE]"), "{run}");
    authority.state().refresh_is_down = false;
    sandbox.run(&["whoami"]).exits(0);

    authority.state().revoked = true;
    let run = sandbox.run(&["whoami"]).exits(2);
    assert!(run.stderr.contains("error[AUTH_REQUIRED]"), "{run}");
    assert!(run.stderr.contains("goosy-mcp login"), "{run}");
    assert!(!config(&sandbox).contains(TOKEN_PREFIX));
}

#[test]
fn a_login_is_sent_to_no_other_platform() {
    let (own, other) = (Authority::start(), Authority::start());
    let sandbox = own.logged_in().with_env("GOOSY_API_BASE", &other.stub.base);
    let run = sandbox.run(&["whoami"]).exits(2);
    assert!(run.stderr.contains("Not logged in"), "{run}");
    assert_eq!(other.stub.requests("").len(), 0);
}

#[test]
fn a_ci_token_needs_a_platform_and_is_never_stored() {
    let sandbox = Sandbox::new().with_env("GOOSY_TOKEN", format!("{TOKEN_PREFIX}wrong"));
    let run = sandbox.run(&["scan"]).exits(2);
    assert!(run.stderr.contains("GOOSY_API_BASE"), "{run}");

    let authority = Authority::start();
    let sandbox = sandbox.with_env("GOOSY_API_BASE", &authority.stub.base);
    let mut host = sandbox.host();
    let error = host.fails("goosy_list_rules", json!({}), "AUTH_REQUIRED");
    assert!(error.to_string().contains("GOOSY_TOKEN"), "{error}");
    assert!(!host.close().contains(TOKEN_PREFIX));
    assert_eq!(authority.stub.requests("").len(), 1);
    assert!(!sandbox.outside("config").exists());
}

#[test]
fn tool_calls_share_one_code_and_work_once_it_is_approved() {
    let authority = Authority::start();
    authority.state().polls = vec!["authorization_pending"; 999].into();
    let sandbox = Sandbox::new().with_env("GOOSY_API_BASE", &authority.stub.base);
    let mut host = sandbox.host();
    let calls = [
        "goosy_list_rules",
        "goosy_scan_local",
        "goosy_list_findings",
    ];
    for call in calls.map(|name| host.begin("tools/call", json!({ "name": name }))) {
        let error = Host::outcome(&host.response(call)).unwrap_err();
        assert_eq!(error["code"], "AUTH_REQUIRED");
        assert_eq!(error["user_code"], "WDJB-MJHT");
        assert_eq!(error["verification_uri"], "http://localhost/device");
        assert!(error["expires_in"].as_u64().unwrap() > 0);
    }
    assert_eq!(authority.stub.requests("/start").len(), 1);

    authority.state().polls.clear();
    let file = sandbox.outside("config/config.json");
    eventually("the server's polling ends", || file.exists().then_some(()));
    host.call("goosy_list_rules", json!({}));
    sandbox.run(&["whoami"]).exits(0);
}

#[test]
fn a_damaged_or_newer_configuration_is_named_and_left_alone() {
    let authority = Authority::start();
    let sandbox = authority.logged_in();
    let (file, good) = (sandbox.outside("config/config.json"), config(&sandbox));
    let from_notepad = format!("\u{feff}{}", good.replace('\n', "\r\n"));
    std::fs::write(&file, from_notepad).unwrap();
    sandbox.run(&["whoami"]).exits(0);
    for (text, told) in [
        (good.replace("\"version\": 1", "\"version\": 2"), "upgrade"),
        (good.replace("refresh1\",", "refresh1\""), "line"),
    ] {
        std::fs::write(&file, &text).unwrap();
        let run = sandbox.run(&authority.login()).exits(2);
        assert!(run.stderr.contains(told) && run.stderr.contains("config.json"));
        assert!(!run.stderr.contains(TOKEN_PREFIX) && config(&sandbox) == text);
    }
}
