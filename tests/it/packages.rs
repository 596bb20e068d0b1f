//! A package before it is installed, and malware under a range. The mocks keep to the published
//! specifications of deps.dev and OSV.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use wiremock::{Request, ResponseTemplate};

use crate::harness::{Sandbox, Stub, each};

fn records() -> [Value; 5] {
    let record = |id: &str, name: &str, versions: Value| {
        let mut affected = json!({ "package": { "ecosystem": "npm", "name": name } });
        let field = if versions[0].is_string() {
            "versions"
        } else {
            "ranges"
        };
        affected[field] = versions;
        json!({ "id": id, "summary": "Bad", "affected": [affected] })
    };
    let range = |events: Value| json!([{ "type": "SEMVER", "events": events }]);
    [
        record("MAL-1", "evil", range(json!([{ "introduced": "0" }]))),
        record("MAL-2", "hijacked", json!(["1.0.3"])),
        record("MAL-3", "taken-down", json!(["1.0.0"])),
        record(
            "GHSA-a",
            "flawed",
            range(json!([{ "introduced": "0" }, { "fixed": "1.0.5" }])),
        ),
        record("GHSA-b", "unfixed", range(json!([{ "introduced": "0" }]))),
    ]
}

fn deps_dev(request: &Request) -> ResponseTemplate {
    let (count, days) = match request.url.path().trim_start_matches("/v3/systems/") {
        "npm/packages/fresh" => (1, 2),
        "npm/packages/lodahs" | "npm/packages/reactdom" | "pypi/packages/reqeusts" => (1, 900),
        "npm/packages/hijacked"
        | "npm/packages/flawed"
        | "npm/packages/%40acme%2Fui"
        | "npm/packages/color"
        | "pypi/packages/flask-cors"
        | "maven/packages/a.b%3Ac" => (12, 900),
        "npm/packages/evil" | "npm/packages/lodash" => (1, 900),
        "npm/packages/busy" => return ResponseTemplate::new(429),
        "npm/packages/portal" => return ResponseTemplate::new(200).set_body_string("{}"),
        _ => return ResponseTemplate::new(404).set_body_string("package not found"),
    };
    let published = SystemTime::now() - Duration::from_secs(days * 86_400);
    let version = |patch| {
        json!({
            "versionKey": { "version": format!("1.0.{patch}") },
            "publishedAt": humantime::format_rfc3339_seconds(published).to_string(),
            "isDefault": patch + 1 == count,
        })
    };
    let versions = Vec::from_iter((0..count).rev().map(version));
    ResponseTemplate::new(200).set_body_json(json!({ "versions": versions }))
}

/// Answers only queries without a version.
fn osv(request: &Request) -> ResponseTemplate {
    let about = |query: &Value| {
        assert_eq!(query.get("version"), None);
        let all = records().into_iter();
        let own = all.filter(|it| it["affected"][0]["package"] == query["package"]);
        json!({ "vulns": Vec::from_iter(own.map(|it| json!({ "id": it["id"] }))) })
    };
    let body = match request.url.path().strip_prefix("/v1/vulns/") {
        Some(id) => records().into_iter().find(|it| it["id"] == id).unwrap(),
        None => {
            let asked: Value = request.body_json().unwrap();
            json!({ "results": Vec::from_iter(asked["queries"].as_array().unwrap().iter().map(about)) })
        }
    };
    ResponseTemplate::new(200).set_body_json(body)
}

fn with_copy() -> Sandbox {
    let sandbox = Sandbox::new();
    let others = ["PyPI", "Maven", "Packagist"].map(
        |it| json!({ "id": it, "affected": [{ "package": { "ecosystem": it, "name": "other" } }] }),
    );
    for (index, record) in records().iter().chain(&others).enumerate() {
        sandbox.write(format!("../advisories/{index}.json"), record.to_string());
    }
    let folder = sandbox.outside("advisories");
    sandbox.with_env("GOOSY_ADVISORY_DIR", folder)
}

#[track_caller]
fn check(sandbox: &Sandbox, asked: &str, verdict: &str, words: &str) -> Value {
    let code = match verdict {
        "ok" => 0,
        "unknown" => 3,
        _ => 1,
    };
    let args = Vec::from_iter(
        ["package", "--format", "json"]
            .into_iter()
            .chain(asked.split(' ')),
    );
    let answer = sandbox.run(&args).exits(code).json();
    assert!(
        answer["verdict"] == verdict && answer["reasons"].to_string().contains(words),
        "{asked}: {answer}"
    );
    answer
}

#[test]
fn a_package_gets_the_gravest_verdict_that_holds() {
    let stub = Stub::start(deps_dev);
    let sandbox = with_copy().with_env("GOOSY_PACKAGE_URL", &stub.base);
    for (asked, verdict, words) in [
        ("NPM @acme/ui", "ok", ""),
        ("pypi Flask_Cors 1.0", "ok", ""),
        ("maven a.b:c latest", "ok", ""),
        ("npm lodash", "ok", ""),
        ("npm color", "ok", ""),
        ("npm flawed", "ok", ""),
        ("npm hijacked", "ok", "MAL-2"),
        ("npm hijacked 1.0.3", "malicious", "MAL-2"),
        ("npm evil", "malicious", "MAL-1"),
        ("npm taken-down", "malicious", "MAL-3"),
        ("npm made-up", "not_found", "anyone could take it"),
        ("npm expres", "not_found", "popular express"),
        ("npm flawed 9.0.0", "not_found", "no version 9.0.0"),
        ("npm fresh", "suspicious", "2 days ago"),
        ("npm lodahs", "suspicious", "popular lodash"),
        ("npm reactdom", "suspicious", "popular react-dom"),
        ("PyPI reqeusts", "suspicious", "popular requests"),
        ("npm busy", "unknown", "429"),
        ("npm portal", "unknown", "no package"),
        ("packagist a/b 1.0.0", "unknown", "does not cover"),
    ] {
        check(&sandbox, asked, verdict, words);
    }
    let answer = check(&sandbox, "npm flawed 1.0.1", "vulnerable", "GHSA-a");
    assert_eq!(each(&answer["advisories"], "/fixed_version"), ["1.0.5"]);
    assert!(answer["latest_version"] == "1.0.11" && answer["first_published"].is_string());
    let text = sandbox
        .run(&["package", "npm", "flawed", "1.0.1"])
        .exits(1)
        .stdout;
    assert!(text.starts_with("flawed 1.0.1: vulnerable\n") && text.contains("fixed in 1.0.5"));

    let mut host = sandbox.host();
    let asked = json!({ "ecosystem": "npm", "name": "flawed", "version": "1.0.1" });
    let reply = host.finish("goosy_check_package", asked);
    assert!(
        answer
            .as_object()
            .unwrap()
            .iter()
            .all(|(key, it)| key == "first_published" || reply[key] == *it)
    );
}

#[test]
fn what_cannot_be_asked_is_never_ok_and_what_is_no_package_is_not_sent() {
    let stub = Stub::start(deps_dev);
    let without_advisories = Sandbox::new().with_env("GOOSY_PACKAGE_URL", &stub.base);
    for (asked, words) in [
        (&["nuget", "a"][..], "crates.io"),
        (&["npm", "a@1.0.0"], "no version"),
        (&["npm", ".."], "package's alone"),
        (&["npm", "a", "^1.0.0"], "exact"),
        (&["maven", "guava"], "GROUP:ARTIFACT"),
    ] {
        let run = without_advisories
            .run(&[&["package"], asked].concat())
            .exits(2);
        assert!(run.stderr.contains(words), "{}", run.stderr);
    }
    assert_eq!(stub.requests("").len(), 0);
    check(
        &without_advisories,
        "npm color",
        "unknown",
        "advisories could not be checked",
    );

    let offline = with_copy();
    check(&offline, "npm color 1.0.0", "unknown", "Whether it exists");
    check(
        &offline,
        "npm flawed 1.0.1",
        "vulnerable",
        "Whether it exists",
    );
    check(&offline, "npm evil", "malicious", "MAL-1");
}

#[test]
fn a_name_that_is_malicious_in_every_version_is_critical_under_a_range() {
    let stub = Stub::start(osv);
    let manifest =
        json!({ "dependencies": { "evil": "^1.0.0", "hijacked": "^1.0.0", "unfixed": "*" } });
    for sandbox in [
        with_copy(),
        Sandbox::new().with_env("GOOSY_OSV_URL", &stub.base),
    ] {
        let report = sandbox
            .write("package.json", manifest.to_string())
            .report(&[], 1);
        assert_eq!(each(&report["findings"], "/advisory_id"), ["MAL-1"]);
        let finding = &report["findings"][0];
        assert!(finding["severity"] == "critical" && finding["version"] == "^1.0.0");
        let fix = sandbox.run(&["fix", finding["id"].as_str().unwrap(), "--format", "json"]);
        assert!(fix.exits(0).stdout.contains("remove it"));
        assert_eq!(
            sandbox.write("package.json", "{}").report(&[], 0)["summary"]["fixed"],
            1
        );
    }
    assert_eq!(stub.requests("GHSA-b").len(), 0);
}

#[test]
fn only_the_ranges_of_public_packages_are_named_to_the_api() {
    let stub = Stub::start(osv);
    let sandbox = Sandbox::new().with_env("GOOSY_OSV_URL", &stub.base);
    let npm = json!({ "open-1": "~1", "@own/a": "^1", "own-b": "git+ssh://git.acme.io/b.git", "own-c": "acme/c" });
    sandbox
        .write(".npmrc", "@own:registry=https://npm.acme.io\n")
        .write("package.json", json!({ "dependencies": npm }).to_string())
        .write("a/requirements.txt", "open-2\nown-d @ git+https://git.acme.io/d\n")
        .write("b/requirements.txt", "--index-url https://pypi.acme.io\nown-e>=1\n")
        .write("c/pyproject.toml", "[tool.poetry.dependencies]\nopen-3 = '^1'\nown-f = { git = 'https://git.acme.io/f' }\n")
        .write("d/Pipfile", "[packages]\nopen-4 = '*'\nown-g = { git = 'https://git.acme.io/g' }\n")
        .write("e/pyproject.toml", "[project]\nname = 'e'\ndependencies = ['open-5', 'own-h']\n[tool.uv.sources]\nown-h = { git = 'https://git.acme.io/h' }\n")
        .write("composer.json", r#"{ "repositories": [{ "type": "vcs" }], "require": { "own/l": "^1" } }"#)
        .write("Cargo.toml", "[dependencies]\nopen-6 = '1'\nown-i = { git = 'https://git.acme.io/i', version = '1' }\n")
        .write("Gemfile", "gem 'open-7'\ngem 'own-j', git: 'https://git.acme.io/j'\ngem 'own-k', '~> 1', source: 'https://gems.acme.io'\n")
        .report(&["--kinds", "dependency"], 0);
    let sent = String::from_utf8(stub.requests("querybatch").remove(0).body).unwrap();
    assert!(
        sent.matches("open-").count() == 7 && !sent.contains("own"),
        "{sent}"
    );
}
