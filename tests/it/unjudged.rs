//! A package or an imported finding that nothing has judged is neither clean nor fixed.

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::harness::{RUNTIME, Sandbox, each};

fn lockfile(names: impl IntoIterator<Item = String>) -> String {
    let package = |name| {
        (
            format!("node_modules/{name}"),
            json!({ "version": "1.0.0", "license": "a".repeat(300) }),
        )
    };
    let packages = Value::from_iter(names.into_iter().map(package));
    format!(
        "{:#}",
        json!({ "lockfileVersion": 3, "packages": packages })
    )
}

fn record(id: &str, ecosystem: &str, name: &str) -> String {
    let affected =
        json!({ "package": { "ecosystem": ecosystem, "name": name }, "versions": ["1.0.0"] });
    json!({ "id": id, "affected": [affected], "database_specific": { "severity": "HIGH" } })
        .to_string()
}

/// A workspace whose one package has an advisory, after a scan that found it.
fn vulnerable() -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = sandbox.outside("advisories");
    let sandbox = sandbox.with_env("GOOSY_ADVISORY_DIR", folder);
    sandbox
        .write("../advisories/a.json", record("GHSA-a", "npm", "a"))
        .write("../advisories/b.json", record("GHSA-b", "npm", "b"))
        .write(
            "package.json",
            r#"{ "dependencies": { "needs-a": "^1.0.0" } }"#,
        )
        .write(
            "package-lock.json",
            lockfile(["a".into(), "needs-a".into()]),
        )
        .report(&[], 1);
    sandbox
}

#[test]
fn deleting_a_lockfile_fixes_nothing_while_a_range_is_left() {
    let sandbox = vulnerable();
    std::fs::remove_file(sandbox.root().join("package-lock.json")).unwrap();
    assert_eq!(sandbox.report(&[], 0)["summary"]["fixed"], 0);
    assert_eq!(
        sandbox.write("package.json", "{}").report(&[], 0)["summary"]["fixed"],
        1
    );
}

#[test]
fn a_damaged_advisory_is_a_gap_and_fixes_nothing() {
    let sandbox = vulnerable();
    let report = sandbox
        .write("../advisories/a.json", "{ \"id\":")
        .report(&[], 3);
    assert_eq!(report["summary"]["fixed"], 0);
    assert!(each(&report["coverage"]["gaps"], "/reason")[0].contains("a.json"));
}

#[test]
fn a_large_lockfile_and_a_registrys_own_advisories_count_and_an_unread_file_is_a_gap() {
    let sandbox = vulnerable();
    let large = lockfile(
        (0..7000)
            .map(|number| format!("p{number}"))
            .chain(["b".into()]),
    );
    assert!(large.len() > 2 << 20);
    let drupal = record(
        "DRUPAL-1",
        "Packagist:https://packages.drupal.org/8",
        "drupal/a",
    );
    let composer = r#"{ "packages": [{ "name": "drupal/a", "version": "1.0.0" }] }"#;
    let report = sandbox
        .write("package-lock.json", large)
        .write("../advisories/c.json", drupal)
        .write("composer.lock", composer)
        .write("App.csproj", "<PackageReference Include='A' />")
        .report(&[], 1);
    assert_eq!(
        each(&report["findings"], "/advisory_id"),
        ["DRUPAL-1", "GHSA-b"]
    );
    assert_eq!(each(&report["coverage"]["gaps"], "/path"), ["App.csproj"]);
}

/// A workspace whose advisories come from a server that has none.
fn with_osv() -> (Sandbox, MockServer) {
    let answer = |request: &Request| {
        let count = request.body_json::<Value>().unwrap()["queries"]
            .as_array()
            .unwrap()
            .len();
        ResponseTemplate::new(200).set_body_json(json!({ "results": vec![json!({}); count] }))
    };
    let server = RUNTIME.block_on(MockServer::start());
    RUNTIME.block_on(Mock::given(any()).respond_with(answer).mount(&server));
    (
        Sandbox::new().with_env("GOOSY_OSV_URL", server.uri()),
        server,
    )
}

fn sent_to(server: &MockServer) -> String {
    let requests = RUNTIME.block_on(server.received_requests()).unwrap();
    String::from_iter(requests.iter().map(|it| String::from_utf8_lossy(&it.body)))
}

#[test]
fn a_module_that_goprivate_names_is_never_sent() {
    let module = "module a\nrequire git.acme.io/b/c v1.0.0\nrequire git.acme.io/bb v1.0.0\n";
    for name in ["Makefile", ".envrc"] {
        let (sandbox, server) = with_osv();
        sandbox
            .write(".gitignore", ".envrc")
            .write("go.mod", module);
        sandbox
            .write(name, "export GOPRIVATE=*.acme.io/b\n")
            .commit();
        assert_eq!(
            sandbox.report(&[], 0)["coverage"]["dependencies"]["private"],
            1
        );
        let sent = sent_to(&server);
        assert!(sent.contains("io/bb") && !sent.contains("io/b/c"), "{sent}");
    }
}

#[test]
fn what_may_come_from_a_private_index_is_never_sent_and_is_a_gap() {
    let (sandbox, server) = with_osv();
    sandbox.write(
        "requirements.txt",
        "-i https://py.internal/simple\nacme==1.0\n",
    );
    let gaps = &sandbox.report(&[], 3)["coverage"]["gaps"];
    assert_eq!(each(gaps, "/path"), ["requirements.txt"]);
    assert_eq!(sent_to(&server), "");
}

#[test]
fn a_scripts_own_list_and_one_in_a_built_folder_are_checked() {
    let script =
        "# é\r\n# /// script\r\n# dependencies = [\r\n#   'a==1.0.0',\r\n# ]\r\n# ///\r\nx = 1\r\n";
    let tool = format!("#!/usr/bin/env -S uv run --script\n{script}");
    for (path, text, line) in [
        ("a.py", script, 4),
        ("tool", &tool, 5),
        ("build/requirements.txt", "a==1.0.0", 1),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("../advisories/a.json", record("GHSA-1", "PyPI", "a"));
        let folder = sandbox.outside("advisories");
        let sandbox = sandbox.with_env("GOOSY_ADVISORY_DIR", folder);
        sandbox.write(path, text).commit();
        let report = sandbox.report(&["--kinds", "dependency"], 1);
        assert_eq!(each(&report["findings"], "/path"), [path]);
        assert_eq!(report["findings"][0]["line"], line);
    }
    let unclosed = Sandbox::new();
    unclosed.write("a.py", script.replace("# ///\r\n", ""));
    assert_eq!(
        each(&unclosed.report(&[], 3)["coverage"]["gaps"], "/path"),
        ["a.py"]
    );
}

#[test]
fn a_private_name_is_counted_and_never_sent() {
    for (name, settings) in [
        (
            ".npmrc",
            "@acme:registry=https://npm.internal/\n@open:registry=https://registry.npmjs.org/",
        ),
        (
            ".yarnrc.yml",
            "npmScopes:\n  acme:\n    npmAlwaysAuth: true\n    npmRegistryServer: https://npm.internal",
        ),
    ] {
        let (sandbox, server) = with_osv();
        sandbox.write(".gitignore", name).write(name, settings);
        sandbox.write(
            "package-lock.json",
            lockfile(["@acme/a".into(), "@open/b".into()]),
        );
        let checked = &sandbox.report(&[], 0)["coverage"]["dependencies"];
        assert_eq!([&checked["packages"], &checked["private"]], [1, 1]);
        let sent = sent_to(&server);
        assert!(sent.contains("@open/b") && !sent.contains("acme"), "{sent}");
    }
}

#[test]
fn semgrep_fixes_only_what_it_has_looked_at() {
    let sandbox = Sandbox::new();
    sandbox.write("a.py", "x = 1\n").write("b.py", "");
    let scan = |results: Value, errors: Value, scanned: Value, code| {
        let report =
            json!({ "results": results, "errors": errors, "paths": { "scanned": scanned } });
        sandbox.write("../semgrep.json", report.to_string());
        sandbox.report(&["--import", "../semgrep.json"], code)["summary"]["fixed"].take()
    };
    let result = json!({ "check_id": "r", "path": "a.py", "start": { "line": 1 }, "extra": { "severity": "ERROR" } });
    scan(json!([result]), json!([]), json!(["a.py"]), 1);
    let error = |kind| json!([{ "level": "warn", "type": kind, "path": "a.py" }]);
    assert_eq!(
        scan(json!([]), error("Out of memory"), json!(["a.py"]), 3),
        0
    );
    assert_eq!(
        scan(json!([]), error("Syntax error"), json!(["a.py"]), 0),
        0
    );
    assert_eq!(scan(json!([]), json!([]), json!([]), 3), 0);
    assert_eq!(scan(json!([]), json!([]), json!(["b.py"]), 0), 0);
    assert_eq!(scan(json!([]), json!([]), json!(["a.py"]), 0), 1);
}
