//! What scans of a real project cost, against bare parsing of its files on the same threads.
//!
//! `cargo bench --bench scan -- FOLDER [--tenfold] [--semgrep=RULES]`. The folder is copied, and should hold Python,
//! JavaScript or Java. Each round times every kind of work, so that a busy machine slows them alike.

#![allow(
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "a benchmark prints, and fails by panicking"
)]

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde_json::{Value, json};
use tree_sitter::{Language, Parser};

const ROUNDS: usize = 5;
/// How many files, spread over the project, are each edited in turn.
const SPREAD: usize = 41;
const SNIPPETS: usize = 51;

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let Some(folder) = args.iter().find(|arg| !arg.starts_with('-')) else {
        return println!("usage: cargo bench --bench scan -- FOLDER [--tenfold] [--semgrep=RULES]");
    };
    let home = tempfile::tempdir().unwrap();
    let [project, tenfold] = ["project", "tenfold"].map(|name| home.path().join(name));
    let sources = copy(Path::new(folder), &project, 0);
    let edited = &sources[sources.len() / 2];
    let data = |name: &str| home.path().join(name);
    let mut server = Server::start(&project, &data("server"));
    server.scan();
    let round = |round: usize| {
        let data = data(&round.to_string());
        let floor = timed(|| parse(&sources));
        let cold = timed(|| finish(scan(&project, &data)));
        add_line(edited, 2 * round);
        let again = timed(|| finish(scan(&project, &data)));
        add_line(edited, 2 * round + 1);
        [floor, cold, again, timed(|| server.scan())]
    };
    let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
    let [floor, cold, again, served] =
        [0, 1, 2, 3].map(|kind| median(rounds.iter().map(|round| round[kind])));
    println!(
        "parsing {} files: {floor:.2?} (medians of {ROUNDS})",
        sources.len()
    );
    for (name, time) in [
        ("cold scan", cold),
        ("rescan, new process", again),
        ("rescan, running server", served),
    ] {
        println!(
            "{name}: {time:.2?}, {:.2} times parsing",
            time.div_duration_f64(floor)
        );
    }
    let spread = sources.iter().step_by(sources.len().div_ceil(SPREAD));
    let mut spread: Vec<_> = spread
        .map(|path| with_line_on_top(path, || timed(|| server.scan())))
        .collect();
    spread.sort();
    let [half, most, all] =
        [50, 90, 100].map(|share| spread[(spread.len() - 1) * share / 100].div_duration_f64(floor));
    println!(
        "a line on top of each of {} files, running server: {half:.2} times parsing at the median, {most:.2} for nine in ten, {all:.2} at worst",
        spread.len()
    );
    let snippet = median((0..SNIPPETS).map(|number| timed(|| server.scan_snippet(number))));
    println!("goosy_scan_code on 100 lines: {snippet:.1?} (median of {SNIPPETS})");
    drop(server.process.stdin.take());
    server.process.wait().unwrap();
    let memory = peak_megabytes(scan(&project, &data("memory")));
    println!("peak memory of a cold scan: {memory:.0} MB");
    if let Some(rules) = args.iter().find_map(|arg| arg.strip_prefix("--semgrep=")) {
        let mut semgrep = Command::new("semgrep");
        semgrep.args([
            "scan",
            "--metrics=off",
            "--disable-version-check",
            "--no-git-ignore",
            "--quiet",
            "--config",
            rules,
        ]);
        let time = timed(|| {
            finish(
                semgrep
                    .current_dir(&project)
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap(),
            )
        });
        println!(
            "Semgrep: {time:.2?}, {:.0} times parsing",
            time.div_duration_f64(floor)
        );
    }
    if args.iter().any(|arg| arg == "--tenfold") {
        (1..=10).for_each(|number| {
            _ = copy(Path::new(folder), &tenfold.join(number.to_string()), number)
        });
        let began = Instant::now();
        let large = peak_megabytes(scan(&tenfold, &data("large")));
        println!(
            "ten copies: {:.1} times the time, {:.1} times the memory",
            began.elapsed().div_duration_f64(cold),
            large / memory
        );
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}

fn median(times: impl Iterator<Item = Duration>) -> Duration {
    let mut times: Vec<_> = times.collect();
    times.sort();
    times[times.len() / 2]
}

fn grammar(path: &Path) -> Option<Language> {
    let is_own = !path.to_str()?.contains("/vendor/") && !path.to_str()?.ends_with(".min.js");
    match path.extension().filter(|_| is_own)?.to_str()? {
        "py" => Some(tree_sitter_python::LANGUAGE.into()),
        "js" => Some(tree_sitter_javascript::LANGUAGE.into()),
        "java" => Some(tree_sitter_java::LANGUAGE.into()),
        _ => None,
    }
}

/// Copies a project, making its source files differ from every other copy's, and gives those.
fn copy(from: &Path, to: &Path, number: usize) -> Vec<PathBuf> {
    let files = ignore::WalkBuilder::new(from)
        .git_ignore(false)
        .build()
        .flatten();
    let copy = |entry: ignore::DirEntry| {
        let target = to.join(entry.path().strip_prefix(from).unwrap());
        fs::create_dir_all(target.parent().unwrap()).unwrap();
        fs::copy(entry.path(), &target).unwrap();
        grammar(&target)
            .map(|_| target)
            .inspect(|source| add_line(source, number))
    };
    let mut sources: Vec<_> = files
        .filter(|entry| entry.path().is_file())
        .filter_map(copy)
        .collect();
    sources.sort();
    sources
}

fn add_line(path: &Path, number: usize) {
    let mut file = fs::OpenOptions::new().append(true).open(path).unwrap();
    match path
        .extension()
        .is_some_and(|extension| extension == "java")
    {
        true => writeln!(file, "\nclass Edit{number} {{}}").unwrap(),
        false => writeln!(file, "\nedit{number} = {number}").unwrap(),
    }
}

/// Does `work` while every position in a file is moved.
fn with_line_on_top<T>(path: &Path, work: impl FnOnce() -> T) -> T {
    let text = fs::read(path).unwrap();
    fs::write(path, [b"\n", &text[..]].concat()).unwrap();
    let result = work();
    fs::write(path, text).unwrap();
    result
}

fn parse(sources: &[PathBuf]) {
    sources
        .par_iter()
        .for_each_init(Parser::new, |parser, path| {
            parser.set_language(&grammar(path).unwrap()).unwrap();
            parser.parse(fs::read(path).unwrap(), None).unwrap();
        });
}

fn program(project: &Path, data: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_goosy-mcp"));
    command
        .current_dir(project)
        .env("GOOSY_DATA_DIR", data)
        .env("GOOSY_CONFIG", data.join("config.json"));
    command.envs([
        ("GOOSY_OFFLINE", "1"),
        ("GOOSY_MAX_FILES", "1000000"),
        ("GOOSY_MAX_TOTAL_BYTES", "2000000000"),
    ]);
    command
        .env_remove("GOOSY_API_BASE")
        .env_remove("GOOSY_TOKEN");
    command
}

fn scan(project: &Path, data: &Path) -> Child {
    let args = [
        "scan",
        "--kinds",
        "code,secret",
        "--format",
        "json",
        "--fail-on",
        "never",
        "--allow-incomplete",
    ];
    program(project, data)
        .args(args)
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

fn finish(mut scan: Child) {
    assert!(scan.wait().unwrap().success(), "the scan failed");
}

/// The sum of the peaks of a process and its children, which only Linux tells.
fn peak_megabytes(mut scan: Child) -> f64 {
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    let mut peaks = HashMap::new();
    while scan.try_wait().unwrap().is_none() {
        let threads = fs::read_dir(format!("/proc/{}/task", scan.id()))
            .into_iter()
            .flatten()
            .flatten();
        let children: String = threads
            .map(|thread| read(format!("{}/children", thread.path().display())))
            .collect();
        for process in format!("{} {children}", scan.id()).split_whitespace() {
            let status = read(format!("/proc/{process}/status"));
            let kib = status
                .split_once("VmHWM:")
                .and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<f64>().ok());
            peaks.extend(kib.map(|kib| (process.to_owned(), kib)));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    finish(scan);
    peaks.values().sum::<f64>() * 1024.0 / 1e6
}

struct Server {
    process: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Server {
    fn start(project: &Path, data: &Path) -> Self {
        let mut process = program(project, data)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap()).lines();
        let mut server = Self { process, replies };
        let client = json!({ "name": "bench", "version": "1" });
        server.ask(
            "initialize",
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        server.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        server
    }

    fn send(&mut self, message: Value) {
        let line = format!("{message}\n");
        self.process
            .stdin
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        serde_json::from_str(&self.replies.next().unwrap().unwrap()).unwrap()
    }

    fn call(&mut self, name: &str, arguments: Value) {
        let reply = self.ask(
            "tools/call",
            json!({ "name": name, "arguments": arguments }),
        );
        assert_eq!(
            reply["result"]["structuredContent"]["state"], "completed",
            "{reply}"
        );
    }

    fn scan(&mut self) {
        self.call("goosy_scan_local", json!({ "wait_seconds": 50 }));
    }

    fn scan_snippet(&mut self, number: usize) {
        let view = |view| {
            format!(
                "def view{number}_{view}():\n    name = request.args['name']\n    rows = db.execute('SELECT a FROM t WHERE n = ?', [name])\n    return jsonify(list(rows))\n"
            )
        };
        let code: String = (0..25).map(view).collect();
        self.call(
            "goosy_scan_code",
            json!({ "code": code, "filename": "views.py" }),
        );
    }
}
