//! What scans cost, against bare parsing of the same files on the same threads.
//!
//! `cargo bench --bench scan -- --help` lists the options. The folder is copied first. Each round
//! times every kind of work, so that a busy machine slows them alike.

#![allow(
    clippy::print_stdout,
    clippy::unwrap_used,
    reason = "a benchmark prints, and fails by panicking"
)]

mod layers;
mod program;
mod project;
mod server;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use program::{Program, finish, peak_megabytes, report};
use project::{add_line, copy, parse, with_line_on_top, with_new_file};
use server::Server;

const USAGE: &str = "usage: cargo bench --bench scan -- [OPTIONS] FOLDER
       cargo bench --bench scan -- [OPTIONS] --layers[=N]

  --cold           only the floor, a cold scan and its memory
  --layers[=N]     a generated project of N layers (60), against one of a tenth as many
  --rounds=N       how many rounds give each median (5)
  --program=PATH   the goosy-mcp to measure (GOOSY_BENCH_PROGRAM, or else this build's)
  --tenfold        also ten copies of the folder
  --semgrep=RULES  also Semgrep";

/// How many files, spread over the project, are each edited in turn.
const SPREAD: usize = 41;
const SNIPPETS: usize = 51;

fn main() {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let option = |name: &str| {
        let mut pairs = args
            .iter()
            .map(|arg| arg.split_once('=').unwrap_or((arg, "")));
        pairs.find_map(|(given, value)| (given == name).then_some(value))
    };
    let number = |name, default| {
        option(name)
            .filter(|it| !it.is_empty())
            .map_or(Some(default), |it| it.parse().ok().filter(|&it| it > 0))
    };
    let path = (option("--program").map(PathBuf::from))
        .or_else(|| std::env::var_os("GOOSY_BENCH_PROGRAM").map(PathBuf::from))
        .or_else(|| option_env!("CARGO_BIN_EXE_goosy-mcp").map(PathBuf::from));
    let (Some(path), Some(rounds), Some(layers)) =
        (path, number("--rounds", 5), number("--layers", 60))
    else {
        return println!("{USAGE}");
    };
    let bench = Bench {
        program: Program(path.canonicalize().expect("the program exists")),
        home: tempfile::tempdir().unwrap(),
        rounds,
    };
    if option("--layers").is_some() {
        return bench.layers(layers);
    }
    let Some(folder) = args.iter().find(|arg| !arg.starts_with('-')).map(Path::new) else {
        return println!("{USAGE}");
    };
    let project = bench.path("project");
    let sources = copy(folder, &project, 0);
    assert!(!sources.is_empty(), "the folder has no source file");
    let cold = bench.cold(&project, &sources);
    if option("--cold").is_none() {
        bench.rescans(&project, &sources);
    }
    if let Some(rules) = option("--semgrep") {
        semgrep(&project, rules, cold.floor);
    }
    if option("--tenfold").is_some() {
        bench.tenfold(folder, &cold);
    }
}

struct Bench {
    program: Program,
    home: tempfile::TempDir,
    rounds: usize,
}

struct Cold {
    floor: Duration,
    time: Duration,
    megabytes: f64,
}

impl Bench {
    fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    fn time_scan(&self, project: &Path, data: &Path) -> Duration {
        timed(|| finish(self.program.scan(project, data)))
    }

    /// The median of each kind of work that a round times.
    fn medians<const N: usize>(&self, round: impl FnMut(usize) -> [Duration; N]) -> [Duration; N] {
        let rounds: Vec<_> = (0..self.rounds).map(round).collect();
        std::array::from_fn(|kind| median(rounds.iter().map(|round| round[kind])))
    }

    fn cold(&self, project: &Path, sources: &[PathBuf]) -> Cold {
        // Watching memory takes time, so this scan is not timed. It warms the disk's cache too.
        let data = self.path("memory");
        let megabytes = peak_megabytes(self.program.scan(project, &data));
        let [floor, time] = self.medians(|round| {
            let data = self.path(&format!("cold{round}"));
            [timed(|| parse(sources)), self.time_scan(project, &data)]
        });
        println!(
            "parsing {} files: {floor:.2?} (medians of {}; with templates, the scan analyses {})",
            sources.len(),
            self.rounds,
            report(&data)["coverage"]["files_analyzed"]
        );
        print_row("cold scan", time, floor);
        println!("peak memory of a cold scan: {megabytes:.0} MB");
        Cold {
            floor,
            time,
            megabytes,
        }
    }

    fn rescans(&self, project: &Path, sources: &[PathBuf]) {
        let edited = &sources[sources.len() / 2];
        let mut server = Server::start(self.program.command(project, &self.path("server")));
        server.scan();
        let [floor, after_edit, after_new_file, served] = self.medians(|round| {
            let data = self.path(&format!("warm{round}"));
            self.time_scan(project, &data);
            let floor = timed(|| parse(sources));
            add_line(edited, 2 * round + 1);
            let after_edit = self.time_scan(project, &data);
            let after_new_file = with_new_file(edited, || self.time_scan(project, &data));
            add_line(edited, 2 * round + 2);
            [floor, after_edit, after_new_file, timed(|| server.scan())]
        });
        print_row("rescan after an edit, new process", after_edit, floor);
        print_row(
            "rescan after a new file, new process",
            after_new_file,
            floor,
        );
        print_row("rescan after an edit, running server", served, floor);
        let spread = sources.iter().step_by(sources.len().div_ceil(SPREAD));
        let mut spread: Vec<_> = spread
            .map(|path| with_line_on_top(path, || timed(|| server.scan())))
            .collect();
        spread.sort();
        let [half, most, all] = [50, 90, 100]
            .map(|share| spread[(spread.len() - 1) * share / 100].div_duration_f64(floor));
        println!(
            "a line on top of each of {} files, running server: {half:.2} times parsing at the median, {most:.2} for nine in ten, {all:.2} at worst",
            spread.len()
        );
        let snippet = median((0..SNIPPETS).map(|number| timed(|| server.scan_snippet(number))));
        println!("goosy_scan_code on 100 lines: {snippet:.1?} (median of {SNIPPETS})");
        server.stop();
    }

    fn tenfold(&self, folder: &Path, one: &Cold) {
        let project = self.path("tenfold");
        for number in 1..=10 {
            copy(folder, &project.join(number.to_string()), number);
        }
        let began = Instant::now();
        let megabytes = peak_megabytes(self.program.scan(&project, &self.path("large")));
        println!(
            "ten copies: {:.1} times the time, {:.1} times the memory",
            began.elapsed().div_duration_f64(one.time),
            megabytes / one.megabytes
        );
    }

    fn layers(&self, most: usize) {
        let depths = [most.div_ceil(10), most];
        let project = |depth| self.path(&format!("layers{depth}"));
        depths
            .iter()
            .for_each(|&depth| layers::generate(&project(depth), depth));
        let times = self.medians(|round| {
            depths.map(|depth| {
                self.time_scan(&project(depth), &self.path(&format!("cold{depth}-{round}")))
            })
        });
        for (depth, time) in depths.into_iter().zip(times) {
            let data = self.path(&format!("memory{depth}"));
            let megabytes = peak_megabytes(self.program.scan(&project(depth), &data));
            let report = report(&data);
            let count = |list: &serde_json::Value| list.as_array().map_or(0, Vec::len);
            println!(
                "{depth} layers: {time:.2?}, {megabytes:.0} MB; {} findings for {} sinks, {} gaps",
                count(&report["findings"]),
                layers::SINKS,
                count(&report["coverage"]["gaps"])
            );
        }
        println!(
            "{most} layers against {}: {:.1} times the time (medians of {})",
            depths[0],
            times[1].div_duration_f64(times[0]),
            self.rounds
        );
    }
}

fn semgrep(project: &Path, rules: &str, floor: Duration) {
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
                .current_dir(project)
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

fn print_row(name: &str, time: Duration, floor: Duration) {
    println!(
        "{name}: {time:.2?}, {:.2} times parsing",
        time.div_duration_f64(floor)
    );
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
