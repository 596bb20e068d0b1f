//! No value that is known to be a secret is in a bundle, a report or the data directory, and
//! masking changes no finding in code.

use std::io::Read as _;

use serde_json::{Value, json};

use crate::harness::{INJECTION, Sandbox, each, files_in};

const SHAPES: &str = include_str!("../../platform/secrets/tests/it/shapes.txt");

/// A password as a person makes one up: too short to be told by its form.
fn password(seed: usize) -> String {
    format!("Tr{}9", &blake3::hash(&seed.to_le_bytes()).to_hex()[..9])
}

fn sent(sandbox: &Sandbox) -> String {
    let file = sandbox.outside("bundle.zst");
    let args = ["bundle", "--format", "json", "-o", file.to_str().unwrap()];
    let mut text = sandbox.run(&args).exits(0).stdout;
    let archive = zstd::Decoder::new(std::fs::File::open(file).unwrap());
    archive.unwrap().read_to_string(&mut text).unwrap();
    text
}

/// Every report and reply about the workspace, and then all that is stored.
fn shown_and_stored(sandbox: &Sandbox) -> String {
    let mut all = String::new();
    for format in ["text", "markdown", "sarif"] {
        all += &sandbox.run(&["scan", "--format", format]).stdout;
    }
    let mut host = sandbox.host();
    let scan = host.scan();
    for id in each(&scan["findings"], "/id") {
        let detail = host.call("goosy_get_finding", json!({ "finding_id": id }));
        all += &detail.to_string();
    }
    host.close();
    for bytes in files_in(&sandbox.outside("data")).into_values() {
        all += &String::from_utf8_lossy(&bytes);
    }
    all
}

fn rules(report: &Value) -> Vec<&str> {
    each(&report["findings"], "/rule_id")
}

#[test]
fn no_value_in_any_structure_is_sent_shown_or_stored() {
    let (sandbox, mut values) = (Sandbox::new(), Vec::new());
    for (seed, row) in SHAPES.lines().enumerate() {
        let (path, shape) = row.split_once(" | ").unwrap();
        let value = password(seed);
        let text = shape.replace('⏎', "\n").replace('§', &value);
        sandbox.write(format!("{seed}/{path}"), text);
        let repeat = format!("# {value}\n{INJECTION}print('{value}')\n");
        sandbox.write(format!("{seed}/repeat.py"), repeat);
        values.push(value);
    }
    let all = sent(&sandbox) + &shown_and_stored(&sandbox);
    values.retain(|value| all.contains(value));
    assert_eq!(values, [""; 0]);
}

#[test]
fn a_password_from_an_ignored_env_is_masked_on_both_sides_of_a_diff_and_after_it_changes() {
    let (sandbox, [first, second]) = (Sandbox::new(), [1, 2].map(password));
    let code = INJECTION.replace("'ping '", &format!("'ping {first} {second} '"));
    sandbox.write(".gitignore", ".env").write("app.py", code);
    sandbox.commit();
    // Old enough for the stat cache to keep.
    std::thread::sleep(std::time::Duration::from_millis(2100));
    sandbox.write(".env", format!("DB_PASSWORD={}\n", password(3)));
    assert!(sent(&sandbox).contains(&first));
    sandbox.write(".env", format!("A_PASSWORD={first}\nB_PASSWORD={second}\n"));
    assert_eq!(sandbox.report(&["--diff"], 0)["summary"]["unchanged"], 1);
    let report = sandbox.report(&[], 1);
    assert_eq!(rules(&report), ["command-injection"]);
    let id = report["findings"][0]["id"].as_str().unwrap();
    let all = sandbox.run(&["fix", id]).stdout + &sent(&sandbox) + &shown_and_stored(&sandbox);
    assert!(!all.contains(&first) && !all.contains(&second));
}

#[test]
fn whatever_the_engine_calls_a_key_is_masked_and_stays_one_finding() {
    let key = "openSesameNow";
    for (code, other) in [
        (
            "const jwt = require('jsonwebtoken');\njwt.sign({}, 'KEY');",
            "",
        ),
        (
            "const { sign } = require('jsonwebtoken');\nsign({}, 'KEY');",
            "",
        ),
        (
            "import t from 'jsonwebtoken';\nconst k = 'KEY';\nt.sign({}, k);",
            "",
        ),
        (
            "import t from 'jsonwebtoken';\nimport { K } from './b';\nt.sign({}, K);",
            "export const K = 'KEY';",
        ),
        (
            "import t from 'jsonwebtoken';\nconst k = 'KEY'; const s = k; t.sign({}, s);",
            "",
        ),
        (
            "import t from 'jsonwebtoken';\nconst o = { k: 'KEY' };\nconst { k: s } = o;\nt.sign({}, s);",
            "",
        ),
        (
            "import t from 'jsonwebtoken';\nfunction k() { return 'KEY'; }\nconst s = k();\nt.sign({}, s);",
            "",
        ),
        (
            "import t from 'jsonwebtoken';\nimport { k as s } from './b';\nt.sign({}, s);",
            "const j = 'KEY';\nexport const k = j;",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("a.js", code.replace("KEY", key));
        sandbox.write("b.js", other.replace("KEY", key));
        assert!(!shown_and_stored(&sandbox).contains(key), "{code}");
        assert!(!sent(&sandbox).contains(key), "{code}");
        let report = sandbox.report(&[], 1);
        assert_eq!(rules(&report), ["hardcoded-key"], "{code}");
        assert_eq!(report["summary"]["unchanged"], 1, "{code}");
    }
}

#[test]
fn an_accepted_key_does_not_excuse_another_of_its_length() {
    let sandbox = Sandbox::new();
    let code = |seed| format!("import jwt\njwt.encode({{}}, '{}')\n", password(seed));
    sandbox
        .write("app.py", code(1))
        .report(&["--kinds", "secret"], 1);
    assert_eq!(sandbox.report(&[], 1)["summary"]["fixed"], 0);
    let id = sandbox.finding_in(&code(1));
    let update = [
        "findings",
        "update",
        &id,
        "--status",
        "suppressed",
        "--reason",
        "a demo",
    ];
    sandbox.run(&update).exits(0);
    sandbox.report(&[], 0);
    sandbox.write("app.py", code(2)).report(&[], 1);
}

#[test]
fn masking_changes_no_finding_in_code() {
    let queries = [
        "\"SELECT 1 WHERE NAME='$pass1'\"",
        "\"SELECT 1 WHERE NAME='$_POST[password]'\"",
        "\"SELECT 1 WHERE NAME='{$_POST['p1']}'\"",
        "\"SELECT 1\n WHERE NAME = '%$pass1%'\"",
        "\"SELECT 1 WHERE NAME='VALUE$pass1'\"",
        "\"SELECT 1 WHERE NAME='VALUE' AND a='$pass1'\"",
        "\"SELECT 1 WHERE NAME='\" . $pass1 . \"'\"",
        "sprintf(\"SELECT 1 WHERE NAME='VALUE%s'\", $pass1)",
        "<<<SQL\nSELECT 1 WHERE NAME='$pass1'\nSQL\n",
    ];
    let places = ["colour", "password", "api_token", "jwt_secret"].map(|name| {
        let sandbox = Sandbox::new();
        for (seed, query) in queries.iter().enumerate() {
            let query = query
                .replace("NAME", name)
                .replace("VALUE", &password(seed));
            let code = format!("<?php\n$pass1 = $_GET['p'];\nmysqli_query($db, {query});\n");
            sandbox.write(format!("{seed}.php"), code);
        }
        let report = sandbox.report(&["--kinds", "code"], 1);
        let findings = report["findings"].as_array().unwrap().iter();
        let place = |it: &Value| json!([it["path"], it["line"], it["rule_id"], it["confidence"]]);
        Vec::from_iter(findings.map(place))
    });
    assert_eq!(places[0].len(), queries.len());
    assert!(places.iter().all(|it| *it == places[0]), "{places:?}");
}

#[test]
fn a_damaged_stat_cache_heals_itself() {
    let sandbox = Sandbox::new();
    sandbox.write("app.py", INJECTION);
    std::thread::sleep(std::time::Duration::from_millis(2100));
    sandbox.report(&[], 1);
    let size = format!("\"size\":{},\"secrets\"", INJECTION.len());
    let mut damaged = 0;
    for (path, bytes) in files_in(&sandbox.outside("data/stat-cache")) {
        let text = String::from_utf8(bytes).unwrap();
        damaged += text.matches(&size).count();
        std::fs::write(path, text.replace(&size, "\"size\":7,\"secrets\"")).unwrap();
    }
    assert_eq!(damaged, 1);
    assert_eq!(rules(&sandbox.report(&[], 1)), ["command-injection"]);
}
