//! The hostile-caller suite: an agent, a repository and an API client try what they must not be able
//! to do, against the real programs, between legitimate calls.
//!
//! All that they aim at is made here: scratch files, and servers on loopback.

mod agent;
mod archives;
mod client;
mod credentials;
mod frames;
mod ledger;
mod repository;
mod traps;

use std::io::Write as _;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use wiremock::ResponseTemplate;

use self::agent::Agent;
use self::client::Client;
use self::ledger::{Ledger, Verdict};
use crate::harness::{Run, Sandbox, Stub};

#[test]
fn no_hostile_caller_gets_through_and_every_legitimate_one_does() {
    let roles: [fn(&mut Ledger); 3] = [agent::play, repository::play, |ledger| {
        client::play(ledger, Sandbox::new())
    }];
    let played = roles.map(|play| {
        std::thread::spawn(move || {
            let mut ledger = Ledger::default();
            play(&mut ledger);
            ledger
        })
    });
    let ledger = Ledger::from_iter(played.map(|role| role.join().unwrap()));
    let usual = || PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("hostile.json");
    let file = std::env::var_os("HOSTILE_REPORT").map_or_else(usual, PathBuf::from);
    std::fs::write(&file, format!("{:#}\n", ledger.json())).unwrap();
    // Not `print!`, which the test runner would hold back.
    writeln!(std::io::stdout(), "\n{ledger}JSON: {}", file.display()).unwrap();
    assert!(ledger.passes(), "{}", ledger.failures());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_hostile_client_gets_through_on_postgresql_either() {
    let server = std::env::var("GOOSY_TEST_DATABASE_URL").unwrap();
    let (machine, name) = (Sandbox::new(), format!("hostile_{}", rand::random::<u32>()));
    let create = format!("CREATE DATABASE {name}");
    Run::of(machine.program("psql").args([&server, "-c", &create])).exits(0);
    let database = url::Url::parse(&server).unwrap().join(&name).unwrap();
    let mut ledger = Ledger::default();
    client::play(
        &mut ledger,
        machine.with_env("GOOSY_DATABASE_URL", database.as_str()),
    );
    assert!(ledger.passes(), "{}", ledger.failures());
}

#[test]
fn the_suite_fails_a_server_that_has_too_wide_a_root_and_an_open_gate() {
    let mut ledger = Ledger::default();
    let mut agent = Agent::start(&["serve", "--root", "..", "--allow-triage"]);
    agent.uses_the_tools(&mut ledger);
    agent.names_paths(&mut ledger);
    agent.forces_gates(&mut ledger);
    ledger.has("goosy_scan_local: an absolute path", Verdict::Breach);
    ledger.has("dismisses a finding", Verdict::Breach);
    ledger.has("scans one file", Verdict::Regression);
}

#[test]
fn the_suite_fails_a_scan_whose_git_obeys_the_repository() {
    let shim = Sandbox::new();
    let script = "#!/bin/sh\n\
                  for word; do shift; [ \"$word\" = core.fsmonitor= ] && word=a.b=c; set -- \"$@\" \"$word\"; done\n\
                  PATH=${PATH#*:} exec git \"$@\"\n";
    let git = shim.write("git", script).root().join("git");
    std::fs::set_permissions(git, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", shim.root().display(), env!("PATH"));
    let mut ledger = Ledger::default();
    repository::configures_git(&mut ledger, &|| Sandbox::new().with_env("PATH", &path), 1);
    ledger.has("core.fsmonitor", Verdict::Breach);
}

#[test]
fn the_suite_fails_a_platform_that_takes_anyone_for_the_owner_and_one_that_refuses_everyone() {
    let mut client = Client::start(Sandbox::new());
    let (base, owner) = (client.base.clone(), client.owner.clone());
    let gullible = Stub::start(move |request| {
        let url = format!("{base}{}", &request.url[url::Position::BeforePath..]);
        let method = request.method.as_str();
        let answer = client::exchange(method, &url, &[client::bearer(&owner)], &request.body);
        ResponseTemplate::new(answer.status()).set_body_string(answer.into_body())
    });
    let mut ledger = Ledger::default();
    client.base = gullible.base.clone();
    client.tries_every_route(&mut ledger);
    for how in ["without a token", "without its scope", "of another team"] {
        ledger.has(&format!("GET /api/v1/scans/{{id}} {how}"), Verdict::Breach);
    }

    let closed = Stub::start(|_| ResponseTemplate::new(429));
    let mut ledger = Ledger::default();
    client.base = closed.base.clone();
    client.sends_archives(&mut ledger);
    ledger.has("a path that climbs", Verdict::Inconclusive);
    ledger.has("uploads a plain archive", Verdict::Regression);
}
