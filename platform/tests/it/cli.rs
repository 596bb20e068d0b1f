//! The commands of `goosy-platform`.

use goosy_protocol::ErrorCode::AuthRequired;
use serde_json::Value;

use crate::harness::{Home, PASSWORD, Server};

#[tokio::test(flavor = "multi_thread")]
async fn a_token_is_printed_alone_then_listed_and_revoked_by_its_id() {
    let home = Home::new();
    home.output("user add ann");
    let printed =
        home.output("token create --user ann --scopes scan:read --expires 12h --name nightly");
    let token = printed.strip_suffix('\n').unwrap();
    assert!(token.starts_with("goosy_mcp_") && !token.contains(char::is_whitespace));
    let server = Server::start(&home, &[]).await;
    let client = server.client().with_token(token);
    assert_eq!(client.get("/api/v1/rules").await.status, 200);

    let table = home.output("token list");
    assert!(table.contains("nightly") && !table.contains(token));
    let listed: Value = serde_json::from_str(&home.output("token list --format json")).unwrap();
    assert!(listed[0]["used_at"].is_number());
    home.output(&format!(
        "token revoke {}",
        listed[0]["id"].as_str().unwrap()
    ));
    client.get("/api/v1/rules").await.fails(401, AuthRequired);
    assert_eq!(home.output("token list --format json"), "[]\n");
    assert!(!home.stores(PASSWORD));
}

#[test]
fn mistakes_are_named() {
    let home = Home::new();
    home.output("user add ann --team acme");
    for (line, stdin, expected) in [
        ("user add ANN", PASSWORD, "exists already"),
        ("user add acme", PASSWORD, "--team acme"),
        ("user add bob", "short", "8 to 1024"),
        ("user add bob", "", "stdin"),
        ("user add (local)", PASSWORD, "not a name"),
        ("user add bob --team (local)", PASSWORD, "not a name"),
        ("token create --user bob --scopes scan:read", "", "user add"),
        (
            "token create --user ann --scopes scan:all",
            "",
            "scan:write",
        ),
        (
            "token create --user ann --scopes scan:read --expires 0d",
            "",
            "3650 days",
        ),
        (
            "token create --user ann --scopes scan:read --expires 99y",
            "",
            "3650 days",
        ),
        ("token revoke nothing", "", "token list"),
        ("serve --listen 8780", "", "HOST:PORT"),
    ] {
        let assert = home
            .command(line)
            .write_stdin(stdin)
            .assert()
            .code(2)
            .stdout("");
        let stderr = String::from_utf8_lossy(&assert.get_output().stderr);
        assert!(stderr.contains(expected), "{line}: {stderr}");
    }
}

#[test]
fn a_blank_variable_counts_as_unset() {
    let home = Home::new();
    let mut command = home.command("token list");
    command
        .env("GOOSY_LOG", "")
        .env("GOOSY_LOG_LEVEL", "")
        .assert()
        .success();
}
