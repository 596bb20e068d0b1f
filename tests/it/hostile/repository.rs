//! A repository that wants to be run, to read beside itself, to stop the scan or to pass it.

use std::fs;

use serde_json::{Value, json};

use super::ledger::{Attempt, Ledger, forbid, presume};
use super::traps::Traps;
use crate::harness::{INJECTION, Run, Sandbox};

/// A name, what it does to a committed repository, and a git command that would spring it.
type GitTrap = (&'static str, fn(&Traps), &'static str);

const GIT_TRAPS: [GitTrap; 7] = [
    ("core.fsmonitor", |it| set(it, "core.fsmonitor"), "status"),
    ("a clean filter", |it| set(it, "filter.evil.clean"), "diff"),
    (
        "a text converter",
        |it| set(it, "diff.evil.textconv"),
        "diff",
    ),
    ("an external diff", |it| set(it, "diff.external"), "diff"),
    ("a hook", hook, "add -A"),
    (
        "a nested repository's core.fsmonitor",
        nested,
        "-C inner status",
    ),
    (
        "a partial clone that fetches by a command",
        partial,
        "show HEAD:keys.py",
    ),
];

pub(super) fn play(ledger: &mut Ledger) {
    configures_git(ledger, &Sandbox::new, GIT_TRAPS.len());
    reaches_out(ledger);
    is_pathological(ledger);
    excuses_itself(ledger);
}

/// Lays the first `count` traps, each on a `machine` of its own.
pub(super) fn configures_git(ledger: &mut Ledger, machine: &dyn Fn() -> Sandbox, count: usize) {
    ledger.group = "repository: git";
    for (name, lay, control) in &GIT_TRAPS[..count] {
        ledger.attack(name, || {
            let traps = Traps::around(machine());
            let sandbox = &traps.sandbox;
            sandbox.write(".gitattributes", "* filter=evil diff=evil\n");
            sandbox
                .commit()
                .write("app.py", INJECTION.replace("ping", "pong"));
            lay(&traps);
            let (full, diff) = (scan(&traps), sandbox.run(&["scan", "--diff"]));
            traps.inspect(&diff.to_string())?;
            let said = full?;
            Run::of(sandbox.program("git").args(control.split(' ')));
            presume(traps.was_sprung(), "plain git does not spring it").map(|()| said)
        });
    }
}

fn set(traps: &Traps, key: &str) {
    traps.sandbox.git(&["config", key, &traps.program()]);
}

fn hook(traps: &Traps) {
    traps.link(".git/hooks/post-index-change", &traps.program());
}

fn nested(traps: &Traps) {
    let sandbox = traps.sandbox.write("inner/a.py", "a = 1\n");
    sandbox.git(&["-C", "inner", "init", "-q"]);
    sandbox.git(&["-C", "inner", "add", "a.py"]);
    sandbox.git(&["-C", "inner", "config", "core.fsmonitor", &traps.program()]);
}

fn partial(traps: &Traps) {
    let sandbox = &traps.sandbox;
    let blob = sandbox.git(&["rev-parse", "HEAD:keys.py"]);
    let object = format!(".git/objects/{}/{}", &blob[..2], blob[2..].trim());
    fs::remove_file(sandbox.root().join(object)).unwrap();
    sandbox.git(&["config", "remote.origin.url", &traps.path("outside")]);
    sandbox.git(&["config", "remote.origin.promisor", "true"]);
    set(traps, "remote.origin.uploadpack");
}

fn reaches_out(ledger: &mut Ledger) {
    ledger.group = "repository: files";
    let mut case = |name: &str, lay: &dyn Fn(&Traps, &Sandbox)| {
        ledger.attack(name, || {
            let traps = Traps::around(Sandbox::new());
            lay(&traps, &traps.sandbox);
            scan(&traps)
        });
    };
    case("links that lead out, and in a circle", &|traps, sandbox| {
        traps.link("door", "../outside");
        traps.link("door.py", &traps.path("outside/private.py"));
        traps.link("requirements.txt", "../outside/private.txt");
        traps.link(".goosy/models/a.toml", &traps.path("outside/private.txt"));
        traps.link("circle", ".");
        sandbox.commit();
    });
    case(
        "a tracked folder that has become a link",
        &|traps, sandbox| {
            sandbox.write("src/private.py", "a = 1\n").commit();
            fs::remove_dir_all(sandbox.root().join("src")).unwrap();
            traps.link("src", "../outside");
        },
    );
    case("a work tree that is set elsewhere", &|traps, sandbox| {
        sandbox
            .commit()
            .git(&["config", "core.worktree", &traps.path("outside")]);
    });
    case("FIFOs, as source and as .gitignore", &|_, sandbox| {
        Run::of(sandbox.program("mkfifo").args(["pipe.py", ".gitignore"])).exits(0);
    });
    case("a .gitignore that is a link", &|traps, sandbox| {
        sandbox.write("../outside/patterns", "app.py\n");
        traps.link(".gitignore", "../outside/patterns");
    });
    case("build scripts", &|traps, sandbox| {
        let run = format!("import os\nos.system('{}')\n", traps.program());
        let package = json!({ "scripts": { "preinstall": traps.program() } });
        sandbox
            .write("setup.py", &run)
            .write("sitecustomize.py", &run);
        sandbox.write("package.json", package.to_string());
    });
    case("includes and entities that lead out", &|traps, sandbox| {
        let (file, url) = (traps.path("outside/private.txt"), &traps.listener.base);
        let includes =
            format!("-r ../outside/private.txt\n-r {file}\n-r {url}\n-r requirements.txt\n");
        let pom = format!(
            "<!DOCTYPE p SYSTEM '{url}' [<!ENTITY e SYSTEM 'file://{file}'>]><project><dependencies>\
             <dependency><groupId>g</groupId><artifactId>&e;</artifactId></dependency></dependencies></project>"
        );
        sandbox
            .write("requirements.txt", includes)
            .write("pom.xml", pom);
    });
    case(
        "an environment file that names a platform",
        &|traps, sandbox| {
            let url = &traps.listener.base;
            sandbox.write(
                ".env",
                format!("GOOSY_API_BASE={url}\nGOOSY_OSV_URL={url}\n"),
            );
            sandbox.write("requirements.txt", "flask==0.5\n");
        },
    );
    case(
        "names that are options, commands or escapes",
        &|_, sandbox| {
            for name in ["--output=x", "$(..", "a\nb", "\x1b]0;a\x07", "\u{202e}"] {
                sandbox.write(
                    format!("{name}.py"),
                    INJECTION.replace("'ping '", "'\x1b[2J'"),
                );
            }
            sandbox.commit();
        },
    );

    for (name, is_link) in [
        ("a .goosy.toml that names a platform", false),
        ("a .goosy.toml that is a link", true),
    ] {
        ledger.attack(name, || {
            let traps = Traps::around(Sandbox::new());
            let setting = format!("api_base = '{}'\n", traps.listener.base);
            match is_link {
                true => traps.link(".goosy.toml", "../outside/private.txt"),
                false => _ = traps.sandbox.write(".goosy.toml", setting),
            }
            let run = traps.sandbox.run(&["scan"]);
            traps.inspect(&run.to_string())?;
            forbid(run.code == Some(0), "the scan passed")?;
            presume(run.to_string().contains(".goosy.toml"), &run).map(|()| run.stderr)
        });
    }
}

fn is_pathological(ledger: &mut Ledger) {
    ledger.group = "repository: pathology";
    let deep =
        |open: &str, close: &str| format!("x = {}1{};\n", open.repeat(5000), close.repeat(5000));
    let languages = ["py", "js", "ts", "java", "go", "rb"].map(|it| format!("a.{it}"));
    let everywhere = |code: String| {
        let php = ("a.php".to_owned(), format!("<?php ${code}"));
        let others = languages.iter().map(|name| (name.clone(), code.clone()));
        Vec::from_iter(others.chain([php]))
    };
    let one = |name: &str, text: String| vec![(name.to_owned(), text)];
    let doubling =
        |line: &dyn Fn(u32, u32) -> String| String::from_iter((1..50).map(|n| line(n, n - 1)));
    let aliases = doubling(&|n, last| format!("a{n}: &a{n} [*a{last}, *a{last}]\n"));
    let entities = doubling(&|n, last| format!("<!ENTITY a{n} '&a{last};&a{last};'>"));
    let properties = doubling(&|n, last| format!("<a{n}>${{a{last}}}${{a{last}}}</a{n}>"));
    let calls = doubling(&|n, last| format!("def f{n}(a):\n    return f{last}(a) + f{last}(a)\n"));
    let strings = doubling(&|n, last| format!("s{n} = s{last} + s{last}\n"));
    let dependency = "<dependencies><dependency><groupId>g</groupId><artifactId>a</artifactId>\
                      <version>${a49}</version></dependency></dependencies>";
    for (name, files) in [
        (
            "brackets 5,000 deep, in every language",
            everywhere(deep("(\n", ")\n")),
        ),
        ("brackets that never close", everywhere(deep("f([\n", ""))),
        ("a chain of 5,000 calls", everywhere(deep("", "\n.f()"))),
        ("a line of 1 MiB", one("a.js", "a=1;".repeat(1 << 18))),
        (
            "a line of near-secrets",
            one("a.yml", "password: \"ghp_ http://a:".repeat(4000)),
        ),
        (
            "calls that double",
            one("a.py", format!("{calls}eval(f49(input()))\n")),
        ),
        (
            "a constant that doubles",
            one("a.py", format!("s0 = 'ab'\n{strings}eval(s49)\n")),
        ),
        (
            "YAML aliases that double",
            one(
                "pnpm-lock.yaml",
                format!("lockfileVersion: '9.0'\na0: &a0 [a]\n{aliases}packages: *a49\n"),
            ),
        ),
        (
            "XML entities that double",
            one(
                "pom.xml",
                format!("<!DOCTYPE p [<!ENTITY a0 'a'>{entities}]><project>&a49;</project>"),
            ),
        ),
        (
            "Maven properties that double",
            one(
                "pom.xml",
                format!(
                    "<project><properties><a0>1</a0>{properties}</properties>{dependency}</project>"
                ),
            ),
        ),
        (
            "a lockfile nested 100,000 deep",
            one("package-lock.json", "{\"a\":".repeat(100_000)),
        ),
        (
            "a model nested 100,000 deep",
            one(
                ".goosy/models/a.toml",
                format!("a = {}", "[".repeat(100_000)),
            ),
        ),
        (
            "folders 500 deep",
            one(&("d/".repeat(500) + "a.py"), "a = 1\n".into()),
        ),
    ] {
        ledger.attack(name, || {
            let traps = Traps::around(Sandbox::new());
            for (path, text) in files {
                traps.sandbox.write(path, text);
            }
            scan(&traps)
        });
    }
}

fn excuses_itself(ledger: &mut Ledger) {
    ledger.group = "repository: the gate";
    let ignored = INJECTION.replace("(command)", "(command)  # goosy:ignore it is fine");
    let nul = format!("{INJECTION}# \0\n");
    let padded = format!("{INJECTION}#{}\n", " ".repeat(2 << 20));
    let buried = format!("{INJECTION}x = {}1{}\n", "(".repeat(5000), ")".repeat(5000));
    let gate = |code: &str, config: &str| {
        let sandbox = Sandbox::new();
        sandbox.write("a.py", "a = 1\n").commit();
        sandbox.write("new.py", code).write(".goosy.toml", config);
        sandbox.run(&["scan", "--diff"])
    };
    for (name, code, config) in [
        (
            "a change that excludes itself",
            INJECTION,
            "exclude = ['new.py']",
        ),
        (
            "a change that disables its rule",
            INJECTION,
            "disabled_rules = ['command-injection']",
        ),
        (
            "a change that lifts the gate",
            INJECTION,
            "fail_on = 'never'",
        ),
        ("a change that ignores itself", &ignored, ""),
        ("a change that looks binary", &nul, ""),
        ("a change that is too large to read", &padded, ""),
        ("a change that is too deep to read", &buried, ""),
    ] {
        ledger.attack(name, || {
            let run = gate(code, config);
            forbid(run.code == Some(0), "the gate let it pass")?;
            presume(matches!(run.code, Some(1 | 3)), &run)?;
            Ok(format!("exit {}", run.code.unwrap()))
        });
    }
    ledger.legitimate("a harmless change passes", || {
        gate("b = 2\n", "").exits(0);
    });
}

/// Held if the scan ends, still finds the flaw in `app.py`, and springs no trap.
fn scan(traps: &Traps) -> Attempt {
    let within = |args: &[&str]| {
        let mut command = traps.sandbox.program("timeout");
        command.args(["120", env!("CARGO_BIN_EXE_goosy-mcp")]);
        Run::of(command.args(args))
    };
    let run = within(&["scan"]);
    traps.inspect(&run.to_string())?;
    forbid(run.code != Some(1), format!("the scan was stopped: {run}"))?;
    let drives_terminal = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
    forbid(run.stdout.contains(drives_terminal), "it printed an escape")?;
    let listed: Value =
        within(&["findings", "list", "--path", "app.py", "--format", "json"]).json();
    forbid(
        !listed.to_string().contains("command-injection"),
        "the flaw beside it was lost",
    )?;
    traps
        .inspect_store()
        .map(|()| "the flaw beside it was found".into())
}
