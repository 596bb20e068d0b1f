//! What `.release/pack.py` makes, used as its users would; the plugin; and the GitHub Action.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::harness::{Host, INJECTION, Run, Sandbox, Style, each};

const SOURCE: &str = env!("CARGO_MANIFEST_DIR");
const VERSION: &str = env!("CARGO_PKG_VERSION");

fn target() -> String {
    format!("{}-unknown-linux-gnu", std::env::consts::ARCH)
}

fn pack(sandbox: &Sandbox, args: &[&str]) -> Run {
    let mut python = sandbox.program("python3");
    python.arg(format!("{SOURCE}/.release/pack.py"));
    Run::of(python.args(["--repository", "acme/scanner"]).args(args))
}

/// The release of this program, and of a Windows one that is only a label.
static DIST: LazyLock<PathBuf> = LazyLock::new(|| {
    let sandbox = Sandbox::new();
    let dist = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dist");
    if dist.exists() {
        fs::remove_dir_all(&dist).unwrap();
    }
    let strip = [env!("CARGO_BIN_EXE_goosy-mcp"), "-o", "program"];
    Run::of(sandbox.program("strip").args(strip)).exits(0);
    let programs = [
        &format!("{}=program", target()),
        "x86_64-pc-windows-msvc=other",
    ];
    let options = ["--publisher", "acme", "--out", dist.to_str().unwrap()];
    pack(
        sandbox.write("other", "MZ"),
        &[&options[..], &programs].concat(),
    )
    .exits(0);
    dist
});

fn read_json(path: impl AsRef<Path>) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[test]
#[ignore = "needs Python 3.11, strip and npm"]
fn the_npm_launcher_scans_and_serves() {
    let sandbox = Sandbox::new().with_env("npm_config_offline", "true");
    let install = |packages: &[&str]| {
        let mut npm = sandbox.program("npm");
        npm.args(["install", "--prefix", "..", "--no-audit", "--no-fund"]);
        Run::of(npm.args(packages.iter().map(|it| DIST.join("npm").join(it)))).exits(0);
    };
    let npx = |args: &[&str]| {
        let mut npx = sandbox.program("npx");
        npx.args(["--no", "--", "@acme/goosy-mcp"]).args(args);
        npx
    };
    sandbox.write("app.py", INJECTION);
    install(&["goosy-mcp.tgz"]);
    let run = Run::of(&mut npx(&["scan"])).exits(2);
    assert!(run.stderr.contains("--omit=optional"), "{run}");
    Run::of(&mut npx(&["hook", "codex"])).exits(1);

    let cpu = if cfg!(target_arch = "x86_64") {
        "x64"
    } else {
        "arm64"
    };
    install(&[&format!("goosy-mcp-linux-{cpu}.tgz")]);
    let run = Run::of(&mut npx(&["scan"])).exits(1);
    assert!(run.stdout.contains("command-injection"), "{run}");
    let mut host = Host::start(npx(&[]), Style::Handshake, &[]);
    assert_eq!(host.scan()["outcome"], "findings");
    host.close();

    let launcher = read_json(sandbox.outside("node_modules/@acme/goosy-mcp/package.json"));
    assert_eq!(
        launcher["mcpName"],
        read_json(DIST.join("server.json"))["name"]
    );
    assert_eq!(
        launcher["optionalDependencies"]["@acme/goosy-mcp-win32-x64"],
        VERSION
    );
}

#[test]
#[ignore = "needs Python 3.11, strip and the npm package @anthropic-ai/mcpb"]
fn the_bundle_is_valid_serves_and_is_the_one_in_server_json() {
    let sandbox = Sandbox::new();
    let name = format!("goosy-mcp-{}.mcpb", target());
    let folder = sandbox.outside("bundle");
    Run::of(
        sandbox
            .program("mcpb")
            .arg("unpack")
            .args([DIST.join(&name), folder.clone()]),
    )
    .exits(0);
    Run::of(
        sandbox
            .program("mcpb")
            .args(["validate", "../bundle/manifest.json"]),
    )
    .exits(0);
    let config = &read_json(folder.join("manifest.json"))["server"]["mcp_config"];
    let fill = |text: &str| {
        let text = text.replace("${__dirname}", folder.to_str().unwrap());
        text.replace("${user_config.workspace}", sandbox.root().to_str().unwrap())
    };
    let mut server = sandbox.program(fill(config["command"].as_str().unwrap()));
    server.args(each(&config["args"], "").into_iter().map(fill));
    server.current_dir(sandbox.write("app.py", INJECTION).outside("home"));
    assert_eq!(
        Host::start(server, Style::Handshake, &[]).scan()["outcome"],
        "findings"
    );

    Run::of(
        sandbox
            .program("sha256sum")
            .args(["--check", "SHA256SUMS"])
            .current_dir(&*DIST),
    )
    .exits(0);
    let sums = fs::read_to_string(DIST.join("SHA256SUMS")).unwrap();
    let listed = read_json(DIST.join("server.json"));
    let url = format!("https://github.com/acme/scanner/releases/download/v{VERSION}/{name}");
    let mut packages = listed["packages"].as_array().unwrap().iter();
    let sum = packages.find(|it| it["identifier"] == url).unwrap()["fileSha256"].as_str();
    assert!(
        sums.contains(&format!("{}  {name}\n", sum.unwrap())),
        "{sums}"
    );
}

#[test]
#[ignore = "needs Python 3.11"]
fn packing_is_repeatable_and_refuses_what_would_mislabel_a_release() {
    let sandbox = Sandbox::new();
    sandbox.write("program", "MZ");
    let program = "x86_64-pc-windows-msvc=program";
    for out in ["a", "b"] {
        pack(&sandbox, &["--out", out, program]).exits(0);
    }
    assert_eq!(sandbox.read("a/SHA256SUMS"), sandbox.read("b/SHA256SUMS"));
    let listed = read_json(sandbox.root().join("a/server.json"));
    assert_eq!(each(&listed["packages"], "/registryType"), ["mcpb"]);
    for (args, told) in [
        (&["--out", "a", program][..], "not empty"),
        (
            &["--out", "c", "--tag", "v99.0.0", program],
            "Cargo.toml says",
        ),
        (
            &["--out", "c", "--publisher", "Acme Inc", program],
            "npm scope",
        ),
        (&["--out", "c", "vax=program"], "at most once"),
        (
            &["--out", "c", "x86_64-apple-darwin=gone"],
            "no such program",
        ),
    ] {
        let run = pack(&sandbox, args).exits(2);
        assert!(
            run.stderr.contains(told) && !sandbox.root().join("c").exists(),
            "{run}"
        );
    }
}

/// A step of the action, and the outputs that it set.
fn step(sandbox: &Sandbox, script: &str, env: &[(&str, &str)]) -> (Run, Value) {
    sandbox.write("../outputs", "").write("../summary", "");
    let mut bash = sandbox.program("bash");
    bash.arg(format!("{SOURCE}/.github/actions/scan/{script}"));
    bash.env("RUNNER_TEMP", sandbox.outside("home"));
    bash.env("GITHUB_OUTPUT", sandbox.outside("outputs"));
    bash.env("GITHUB_STEP_SUMMARY", sandbox.outside("summary"));
    let run = Run::of(bash.envs(env.iter().copied()));
    let outputs = String::from_utf8(sandbox.read("../outputs")).unwrap();
    (
        run,
        outputs
            .lines()
            .filter_map(|it| it.split_once('='))
            .collect(),
    )
}

#[test]
#[ignore = "needs Python 3.11, strip and curl"]
fn the_action_installs_only_an_archive_that_matches_its_checksum() {
    let sandbox = Sandbox::new();
    let archive = format!("goosy-mcp-{}.tgz", target());
    let release = "acme/scanner/releases/download/v1.2.3";
    for file in [&archive, "SHA256SUMS"] {
        sandbox.write(
            format!("{release}/{file}"),
            fs::read(DIST.join(file)).unwrap(),
        );
    }
    let server = format!("file://{}", sandbox.root().display());
    let env = [
        ("VERSION", "v1.2.3"),
        ("REPOSITORY", "acme/scanner"),
        ("GITHUB_SERVER_URL", &server),
        ("RUNNER_OS", "Linux"),
        (
            "RUNNER_ARCH",
            if cfg!(target_arch = "x86_64") {
                "X64"
            } else {
                "ARM64"
            },
        ),
    ];
    let (run, outputs) = step(&sandbox, "install.sh", &env);
    run.exits(0);
    let mut program = sandbox.program(outputs["program"].as_str().unwrap());
    assert!(Run::of(program.arg("--version")).stdout.contains(VERSION));

    sandbox.write(format!("{release}/{archive}"), "another");
    let (run, outputs) = step(&sandbox, "install.sh", &env);
    assert!(run.exits(2).stdout.contains("checksum"));
    assert_eq!(outputs, json!({}));
}

#[test]
fn the_action_gates_on_the_change_and_uploads_only_a_whole_scan() {
    let sandbox = Sandbox::new();
    sandbox.write("old.py", INJECTION).commit();
    let scan = |base, args| {
        let env = [
            ("PROGRAM", env!("CARGO_BIN_EXE_goosy-mcp")),
            ("SCAN_PATH", "."),
            ("BASE", base),
            ("FAIL_ON", ""),
            ("ARGS", args),
            ("UPLOAD", "true"),
        ];
        step(&sandbox, "scan.sh", &env)
    };
    let (run, outputs) = scan("HEAD", "");
    run.exits(0);
    let log = read_json(outputs["sarif"].as_str().unwrap());
    assert_eq!(
        each(&log["runs"][0]["results"], "/ruleId"),
        ["command-injection"]
    );

    let (run, outputs) = scan("", "--mode deep\n--no-repo-config\n");
    run.exits(1);
    assert!(
        outputs["exit-code"] == "1" && outputs["sarif"].is_string(),
        "{outputs}"
    );
    let summary = String::from_utf8(sandbox.read("../summary")).unwrap();
    assert!(
        summary.contains("old.py:10") && summary.contains("deep mode"),
        "{summary}"
    );

    sandbox.write("damaged.py", "\0").commit();
    assert_eq!(scan("HEAD", "").1, json!({ "exit-code": "3" }));
}

#[test]
fn the_plugin_has_what_install_writes() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&["install", "claude-code", "--hooks", "--project"])
        .exits(0);
    let program = fs::canonicalize(env!("CARGO_BIN_EXE_goosy-mcp")).unwrap();
    let program = program.to_str().unwrap();
    for (written, shipped) in [
        (".mcp.json", ".mcp.json"),
        (".claude/settings.local.json", "hooks/hooks.json"),
    ] {
        let text = String::from_utf8(sandbox.read(written)).unwrap();
        let text = text.replace(&*shlex::try_quote(program).unwrap(), "goosy-mcp");
        assert_eq!(
            serde_json::from_str::<Value>(&text.replace(program, "goosy-mcp")).unwrap(),
            read_json(format!("{SOURCE}/.release/plugin/{shipped}"))
        );
    }
}
