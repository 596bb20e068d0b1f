//! npm, Yarn and pnpm.

use crate::{check, upgrade};

const MANIFEST: (&str, &str) = (
    "package.json",
    r#"{ "dependencies": { "web": "1.0.0", "old": "npm:@s/lib@^2" },
         "devDependencies": { "tester": "^3" } }"#,
);

#[test]
fn a_manifest_alone_has_verdicts_only_for_exact_versions() {
    let text = r#"{ "dependencies": {
        "a": "=v1.2.3", "b": "^1.2.3", "c": "npm:@s/d@4.0.0-rc.1",
        "e": "workspace:*", "f": "me/f#main" }, "devDependencies": [] }"#;
    let files = [("package.json", text)];
    check(
        &files,
        "package.json:2 @s/d 4.0.0-rc.1 direct prod
         package.json:2 a 1.2.3 direct prod
         ? package.json:2 b ^1.2.3
         ? package.json:3 f me/f#main",
    );
    assert_eq!(
        upgrade(&files, "a").unwrap(),
        text.replace("v1.2.3", "v9.9.9")
    );
}

#[test]
fn package_lock_1_is_nested() {
    let lock = r#"{ "lockfileVersion": 1, "dependencies": {
        "web": { "version": "1.0.0", "dependencies": {
            "tester": { "version": "2.0.0" } } },
        "old": { "version": "npm:@s/lib@2.1.0" },
        "tester": { "version": "3.0.0", "dev": true },
        "own": { "version": "file:own" } } }"#;
    check(
        &[
            ("npm-shrinkwrap.json", lock),
            ("package-lock.json", lock),
            MANIFEST,
        ],
        "npm-shrinkwrap.json:4 @s/lib 2.1.0 direct prod
         npm-shrinkwrap.json:3 tester 2.0.0 transitive prod
         npm-shrinkwrap.json:5 tester 3.0.0 direct dev
         npm-shrinkwrap.json:2 web 1.0.0 direct prod",
    );
}

#[test]
fn package_lock_3_stands_for_its_members_and_for_no_other_folder() {
    let lock = r#"{ "lockfileVersion": 3, "packages": {
        "": { "dependencies": { "web": "1.0.0" } },
        "app": { "version": "1.0.0", "devDependencies": { "web": "^2" } },
        "app/node_modules/web": { "version": "2.0.0", "dev": true },
        "node_modules/app": { "resolved": "app", "link": true },
        "node_modules/@s/deep": { "version": "1.0.0", "dev": true },
        "node_modules/web": { "version": "1.0.0" },
        "node_modules/web/node_modules/alias": { "name": "@s/deep", "version": "1.0.0" } } }"#;
    let member = r#"{ "devDependencies": { "web": "^2" } }"#;
    let files = [
        ("package-lock.json", lock),
        ("app/package.json", member),
        ("demo/package.json", member),
    ];
    check(
        &files,
        "package-lock.json:6 @s/deep 1.0.0 transitive prod
         package-lock.json:7 web 1.0.0 direct prod
         package-lock.json:4 web 2.0.0 direct dev
         ? demo/package.json:1 web ^2",
    );
    assert_eq!(upgrade(&files, "web").unwrap(), "npm install web@9.9.9");
    assert_eq!(upgrade(&files, "@s/deep").unwrap(), "npm update @s/deep");
}

#[test]
fn a_name_that_a_shell_would_act_on_gets_no_command() {
    for name in ["a;b", "$(b)", "--global"] {
        let lock =
            format!(r#"{{ "packages": {{ "node_modules/{name}": {{ "version": "1.0.0" }} }} }}"#);
        assert_eq!(upgrade(&[("package-lock.json", &lock)], name), None);
    }
}

#[test]
fn yarn_is_read_in_both_syntaxes() {
    let classic = r#"# yarn lockfile v1


"old@npm:@s/lib@^2":
  version "2.1.0"
tester@^3, tester@^3.0:
  version "3.0.0"
  dependencies:
    version "~4"
version@~4:
  version "4.0.0"
web@1.0.0:
  version "1.0.0"
"#;
    let berry = r#"__metadata:
  version: 8

"old@npm:@s/lib@^2":
  version: 2.1.0
"tester@npm:^3, tester@npm:^3.0":
  version: 3.0.0
  dependencies:
    version: "npm:~4"
"version@npm:~4":
  version: 4.0.0
"web@npm:1.0.0":
  version: 1.0.0
  resolution: "web@npm:1.0.0"
"web@patch:web@npm%3A1.0.0#./p.patch":
  version: 1.0.0
"own@workspace:.":
  version: 0.0.0-use.local
  dependencies:
    tester: "npm:^3"
"#;
    for (lock, command) in [
        (classic, "yarn upgrade web@9.9.9"),
        (berry, "yarn up web@9.9.9"),
    ] {
        let files = [("yarn.lock", lock), MANIFEST];
        check(
            &files,
            "yarn.lock:4 @s/lib 2.1.0 direct prod
             yarn.lock:6 tester 3.0.0 direct dev
             yarn.lock:10 version 4.0.0 transitive dev
             yarn.lock:12 web 1.0.0 direct prod",
        );
        assert_eq!(upgrade(&files, "web").unwrap(), command);
    }
}

#[test]
fn pnpm_is_read_in_each_format() {
    let five = "lockfileVersion: 5.4
dependencies: { web: 1.0.0_peer@2.0.0, old: /@s/lib/2.1.0 }
devDependencies: { tester: 3.0.0 }
packages:
  /@s/lib/2.1.0: { dev: false }
  /deep/4.0.0: { dev: true }
  /tester/3.0.0: { dependencies: { deep: 4.0.0 } }
  /web/1.0.0_peer@2.0.0: { dev: false }
";
    let six = "lockfileVersion: '6.0'
dependencies: { web: { version: 1.0.0(peer@2.0.0) }, old: { version: /@s/lib@2.1.0 } }
devDependencies: { tester: { version: 3.0.0 } }
packages:
  /@s/lib@2.1.0: { dev: false }
  /deep@4.0.0: { dev: true }
  /tester@3.0.0: { dependencies: { deep: 4.0.0 } }
  /web@1.0.0(peer@2.0.0): { dev: false }
";
    let nine = "lockfileVersion: '9.0'
---
lockfileVersion: '9.0'
packages:
  '@s/lib@2.1.0': {}
  deep@4.0.0: {}
  tester@3.0.0: {}
  web@1.0.0: {}
importers:
  .:
    dependencies: { web: { version: 1.0.0(peer@2.0.0) }, old: { version: '@s/lib@2.1.0' } }
    devDependencies: { tester: { version: 3.0.0(peer@2.0.0) } }
snapshots:
  tester@3.0.0(peer@2.0.0): { dependencies: { deep: 4.0.0 } }
";
    for lock in [five, six, nine] {
        check(
            &[("pnpm-lock.yaml", lock), MANIFEST],
            "pnpm-lock.yaml:5 @s/lib 2.1.0 direct prod
             pnpm-lock.yaml:6 deep 4.0.0 transitive dev
             pnpm-lock.yaml:7 tester 3.0.0 direct dev
             pnpm-lock.yaml:8 web 1.0.0 direct prod",
        );
    }
}
