//! Which files a scan reads, as real checkouts and editors leave them.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::harness::{INJECTION, Run, Sandbox, each, secret};

fn leak() -> String {
    format!("token = '{}'\n", secret(1))
}

fn listing(sandbox: &Sandbox) -> Value {
    sandbox.run(&["bundle", "--format", "json"]).exits(0).json()
}

/// The reason for each path that is withheld.
fn left_out(listing: &Value) -> Value {
    let entries = listing["left_out"].as_array().unwrap().iter();
    entries
        .map(|it| (it["path"].as_str().unwrap(), it["reason"].clone()))
        .collect()
}

fn warns(report: &Value, words: &str) -> bool {
    each(&report["warnings"], "")
        .iter()
        .any(|it| it.contains(words))
}

#[test]
fn selection_agrees_with_git() {
    let sandbox = Sandbox::new();
    sandbox
        .write("tracked.py", leak())
        .write("deleted.py", leak())
        .commit();
    sandbox
        .write(".gitignore", "tracked.py\nignored.py\n")
        .write(".git/info/exclude", "local.py\n");
    for name in ["ignored.py", "local.py", "untracked.py", ".hidden/a.py"] {
        sandbox.write(name, leak());
    }
    fs::remove_file(sandbox.root().join("deleted.py")).unwrap();
    let report = sandbox.report(&[], 1);
    assert_eq!(
        each(&report["findings"], "/path"),
        [".hidden/a.py", "tracked.py", "untracked.py"]
    );
    assert_eq!(report["coverage"]["excluded"], json!({ "deleted": 1 }));
    assert_eq!(report["coverage"]["gaps"], json!([]));
}

#[test]
fn where_git_is_missing_or_refuses_the_files_are_walked_and_that_is_said() {
    for (variable, value, cause) in [
        ("PATH", "/nonexistent", "git is not installed"),
        // Git's own switch for the refusal of a checkout that another user owns.
        ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1", "safe.directory"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write("a.py", leak())
            .write("b.py", leak())
            .write(".gitignore", "b.py\n")
            .commit();
        let report = sandbox.with_env(variable, value).report(&[], 1);
        assert_eq!(each(&report["findings"], "/path"), ["a.py"]);
        assert!(warns(&report, cause), "{report}");
    }
}

#[test]
fn a_path_that_does_not_exist_has_no_findings_list() {
    let report = Sandbox::new().report(&["missing.py"], 2);
    assert_eq!(report["error"]["code"], "NOT_FOUND");
    assert_eq!(report.get("findings"), None);
}

#[test]
fn an_ignored_lockfile_is_mentioned_and_read_when_named() {
    let sandbox = Sandbox::new();
    sandbox
        .write("package.json", "{}")
        .write(".gitignore", "yarn.lock\n")
        .write("yarn.lock", leak())
        .commit();
    assert!(warns(&listing(&sandbox), "yarn.lock was left out"));
    for args in [&["yarn.lock"][..], &["yarn.lock", "--root", "."]] {
        let report = sandbox.report(&[args, &["--kinds", "secret"]].concat(), 1);
        assert_eq!(each(&report["findings"], "/path"), ["yarn.lock"]);
    }
}

#[test]
fn worktrees_submodules_and_nested_repositories_are_folders() {
    let (sandbox, library) = (Sandbox::new(), Sandbox::new());
    library.write("a.py", leak()).commit();
    let library = library.root().display().to_string();
    sandbox.write("a.py", leak()).commit();
    sandbox.add_submodule(&library, "lib");
    sandbox.commit().git(&["clone", "-q", &library, "nested"]);
    let report = sandbox.report(&[], 1);
    assert_eq!(
        each(&report["findings"], "/path"),
        ["a.py", "lib/a.py", "nested/a.py"]
    );

    sandbox.git(&["worktree", "add", "-q", "../linked"]);
    let report = sandbox.report(&["../linked"], 1);
    assert_eq!(each(&report["findings"], "/path"), ["a.py"]);
    assert_eq!(
        report["coverage"]["excluded"],
        json!({ "empty_submodule": 1 })
    );
}

#[test]
#[cfg(target_os = "linux")]
fn no_name_makes_a_file_vanish() {
    use std::os::unix::ffi::OsStrExt;

    let long = format!("{0}/{0}.py", "long".repeat(50));
    let mut names = vec![
        "-rf.py",
        ":(top)*.py",
        "a b.py",
        "a\nb.py",
        "a\"\\b.py",
        "déjà/中.py",
        &long,
    ];
    let sandbox = Sandbox::new();
    for (name, number) in names.iter().zip(0..) {
        sandbox.write(name, format!("{INJECTION}# {number}\n"));
    }
    sandbox.write(std::ffi::OsStr::from_bytes(b"caf\xe9.py"), INJECTION);
    names.push("caf\u{fffd}E9.py");
    names.sort();
    for _ in ["walked", "tracked"] {
        assert_eq!(each(&sandbox.report(&[], 1)["findings"], "/path"), names);
        sandbox.commit();
    }
}

#[test]
fn however_a_file_is_saved_its_findings_are_on_the_same_lines() {
    let plain = format!("# café\n{INJECTION}{}", leak());
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{plain}")
            .encode_utf16()
            .flat_map(order)
            .collect()
    };
    let forms: [(_, Vec<u8>); 9] = [
        ("plain", plain.clone().into()),
        ("bom", format!("\u{feff}{plain}").into()),
        ("chinese", plain.replace("café", "检查主机").into()),
        ("crlf", plain.replace('\n', "\r\n").into()),
        ("form_feed", plain.replace("\n\n", "\n\x0c\n").into()),
        ("latin1", plain.chars().map(|c| c as u8).collect()),
        ("unended", plain.trim_end().into()),
        ("utf16be", utf16(u16::to_be_bytes)),
        ("utf16le", utf16(u16::to_le_bytes)),
    ];
    let sandbox = Sandbox::new();
    for (name, bytes) in &forms {
        sandbox.write(format!("{name}.py"), bytes);
    }
    let report = sandbox.report(&[], 1);
    assert_eq!(report["warnings"], json!([]));
    for (name, _) in forms {
        let findings = report["findings"].as_array().unwrap().iter();
        let of_file = findings.filter(|it| it["path"] == format!("{name}.py"));
        let mut places: Vec<_> = of_file
            .map(|it| (it["line"].as_u64(), it["column"].as_u64()))
            .collect();
        places.sort();
        assert_eq!(json!(places), json!([[11, 5], [13, 10]]), "{name}");
    }
}

#[test]
fn a_copy_of_jquery_is_vendored_and_a_plugin_for_it_is_not() {
    let sandbox = Sandbox::new();
    for name in [
        "js/jquery.js",
        "static/jquery-3.7.1.slim.js",
        "static/jquery-ui.js",
        "js/jquery.cart.js",
        "js/jquery-helpers.js",
        "src/jquery.js",
    ] {
        sandbox.write(name, "/*! jQuery v3.7.1 */\nf()\n");
    }
    let listing = sandbox.run(&["bundle", "--format", "json"]).exits(0).json();
    assert_eq!(
        left_out(&listing),
        json!({ "js/jquery.js": "vendored", "static/jquery-3.7.1.slim.js": "vendored",
                "static/jquery-ui.js": "vendored" })
    );
}

#[test]
fn the_archive_holds_what_is_listed_and_no_secret() {
    let sandbox = Sandbox::new();
    for name in [
        "app.py",
        "build/a.js",
        "node_modules/a/a.js",
        "node_modules/b.js",
        "src/build/a.py",
    ] {
        sandbox.write(name, leak());
    }
    sandbox
        .write("jq.min.js", leak() + &"f();".repeat(200))
        .write(".env", leak())
        .write(".env.example", "TOKEN=\n")
        .write(".npmrc", "fund=false\n");
    sandbox.write("a.png", "").write("data", b"\0\x01").commit();
    let args = ["bundle", "--format", "json", "--output", "../all.tar.zst"];
    let listing = sandbox.run(&args).exits(0).json();
    assert_eq!(
        left_out(&listing),
        json!({ ".env": "credential_file", ".npmrc": "credential_file", "a.png": "binary", "data": "binary",
                "build": "built", "jq.min.js": "built", "node_modules": "vendored" })
    );
    assert_eq!(
        listing["excluded"],
        json!({ "credential_file": 2, "binary": 2, "built": 2, "vendored": 2 })
    );

    let archive = zstd::Decoder::new(fs::File::open(sandbox.outside("all.tar.zst")).unwrap());
    let mut packed = BTreeMap::new();
    for entry in tar::Archive::new(archive.unwrap()).entries().unwrap() {
        let (mut entry, mut text) = (entry.unwrap(), String::new());
        entry.read_to_string(&mut text).unwrap();
        packed.insert(entry.path().unwrap().display().to_string(), text);
    }
    let masked = format!("token = '{}'\n", "X".repeat(40));
    assert_eq!(
        json!(packed),
        json!({ ".env.example": "TOKEN=\n", "app.py": masked, "src/build/a.py": masked })
    );
    assert_eq!(
        each(&sandbox.report(&[], 1)["findings"], "/path"),
        [
            ".env",
            "app.py",
            "build/a.js",
            "jq.min.js",
            "node_modules/a/a.js",
            "node_modules/b.js",
            "src/build/a.py"
        ]
    );
}

#[test]
fn source_that_is_not_read_is_a_gap() {
    let sandbox = Sandbox::new().with_env("GOOSY_MAX_FILE_BYTES", "100");
    sandbox
        .write("large.py", INJECTION)
        .write("nul.js", "eval(a)\0")
        .write("fine.py", "");
    let report = sandbox.report(&[], 3);
    assert_eq!(
        each(&report["coverage"]["gaps"], "/path"),
        ["large.py", "nul.js"]
    );

    sandbox.write("large.py", format!("{INJECTION}{}", leak()));
    assert_eq!(
        each(&sandbox.report(&[], 1)["findings"], "/kind"),
        ["secret"]
    );
}

#[test]
fn a_cap_is_an_error_with_the_numbers_and_a_folder_can_still_be_scanned() {
    for (variable, limit, words) in [
        ("GOOSY_MAX_FILES", "2", "3 files, and the limit is 2"),
        (
            "GOOSY_MAX_TOTAL_BYTES",
            "15",
            "18 bytes, and the limit is 15",
        ),
    ] {
        let sandbox = Sandbox::new().with_env(variable, limit);
        for name in ["big/a.py", "big/b.py", "small/a.py"] {
            sandbox.write(name, "a = 1\n");
        }
        let run = sandbox.commit().run(&["scan"]).exits(2);
        assert!(
            run.stderr.contains(words) && run.stderr.contains("big (2 files, 12 bytes)"),
            "{run}"
        );
        assert!(warns(
            &sandbox.report(&["small"], 0),
            "small was analysed alone"
        ));
    }
}

#[test]
fn an_edit_that_keeps_size_and_time_is_seen() {
    let sandbox = Sandbox::new();
    let write = |text: &str| {
        sandbox.write("a.py", text);
        let file = fs::File::options()
            .write(true)
            .open(sandbox.root().join("a.py"));
        file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    write(&"#".repeat(leak().len()));
    // Only a file that has been still for two seconds is remembered.
    while !sandbox.outside("data/stat-cache").exists() {
        std::thread::sleep(std::time::Duration::from_millis(500));
        assert_eq!(listing(&sandbox)["secrets"], json!([]));
    }
    write(&leak());
    assert_eq!(each(&listing(&sandbox)["secrets"], "/path"), ["a.py"]);
}

#[test]
#[cfg(unix)]
fn links_and_pipes_are_counted_and_never_read() {
    use std::os::unix::fs::symlink;

    let sandbox = Sandbox::new();
    sandbox
        .write("../beside/a.py", leak())
        .write("src/a.py", "");
    symlink("../beside/a.py", sandbox.root().join("file.py")).unwrap();
    symlink("../beside", sandbox.root().join("folder")).unwrap();
    Run::of(sandbox.program("mkfifo").arg("pipe.py")).exits(0);
    let walked = listing(&sandbox);
    assert_eq!(
        left_out(&walked),
        json!({ "file.py": "symlink", "folder": "symlink", "pipe.py": "special" })
    );
    assert_eq!(walked["secrets"], json!([]));

    // Git still lists `src/a.py` once its folder has become a link.
    sandbox.commit();
    fs::remove_dir_all(sandbox.root().join("src")).unwrap();
    symlink("../beside", sandbox.root().join("src")).unwrap();
    let tracked = listing(&sandbox);
    assert_eq!(
        (&tracked["files"], &tracked["secrets"]),
        (&json!([]), &json!([]))
    );
}

#[test]
#[cfg(unix)]
fn no_path_leads_out_of_the_workspace() {
    let sandbox = Sandbox::new();
    sandbox
        .write("src/a.py", INJECTION)
        .write("../workspace-old/a.py", leak());
    std::os::unix::fs::symlink("../workspace-old", sandbox.root().join("link")).unwrap();
    let sibling = sandbox.outside("workspace-old").display().to_string();
    let mut host = sandbox.host();
    for path in [
        "/",
        "~",
        "~/a",
        "..",
        "src/../../workspace-old",
        "../missing",
        &sibling,
        "link",
        "link/a.py",
    ] {
        host.fails(
            "goosy_scan_local",
            json!({ "path": path }),
            "PATH_OUTSIDE_WORKSPACE",
        );
    }
    host.fails(
        "goosy_scan_local",
        json!({ "path": "src\0" }),
        "INVALID_ARGUMENT",
    );
    for path in [json!("./src/../src/"), json!(sandbox.root().join("src"))] {
        let scan = host.call("goosy_scan_local", json!({ "path": path }));
        assert_eq!(
            each(&host.await_scan(scan)["findings"], "/path"),
            ["src/a.py"]
        );
    }

    assert_eq!(
        sandbox.report(&[&sibling, "--root", "."], 2)["error"]["code"],
        "PATH_OUTSIDE_WORKSPACE"
    );
    let run = sandbox.run(&["scan", "../home"]).exits(2);
    assert!(
        run.stderr.contains("home directory") && run.stderr.contains("--root"),
        "{run}"
    );
}
