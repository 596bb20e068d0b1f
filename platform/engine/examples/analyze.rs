//! Runs the engine alone on a folder: `analyze [--deep] [--trace] [--ir] [--summary=FUNCTION] PATH`.

mod folder;

use std::io::Write;
use std::path::Path;
use std::time::Instant;

use goosy_engine::{Engine, Options, dump_ir};
use goosy_protocol::Mode;

/// As in the programs, so that a profile of this one holds for them.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let args: Vec<_> = std::env::args().skip(1).collect();
    let has = |flag| args.iter().any(|arg| arg == flag);
    let root =
        Path::new(args.last().ok_or(
            "usage: analyze [--deep] [--trace] [--routes] [--ir] [--summary=FUNCTION] PATH",
        )?);
    let files = folder::read(root)?;
    let mut out = std::io::stdout().lock();
    for file in files.iter().filter(|_| has("--ir")) {
        writeln!(
            out,
            "{}\n{}",
            file.path,
            dump_ir(file).unwrap_or_else(|reason| reason)
        )?;
    }
    let options = Options {
        mode: if has("--deep") {
            Mode::Deep
        } else {
            Mode::Fast
        },
        repo_config: true,
        ..Options::default()
    };
    for name in args.iter().filter_map(|arg| arg.strip_prefix("--summary=")) {
        write!(
            out,
            "{}",
            Engine::default().summaries(&files, &options, name)
        )?;
    }
    let start = Instant::now();
    let analysis = Engine::default().analyze(&files, &options, &|_| {});
    for flaw in &analysis.flaws {
        writeln!(
            out,
            "{}:{} {} {}/{} {}",
            flaw.path, flaw.line, flaw.rule_id, flaw.severity, flaw.confidence, flaw.message
        )?;
        for step in flaw.trace.iter().filter(|_| has("--trace")) {
            writeln!(out, "    {}:{} {}", step.path, step.line, step.note)?;
        }
    }
    for route in analysis.routes.iter().filter(|_| has("--routes")) {
        writeln!(
            out,
            "route {} {} {}:{} {}",
            route.title(),
            route.authentication,
            route.path,
            route.line,
            route.unread.join(" ")
        )?;
        for check in route.checks.iter().filter(|_| has("--trace")) {
            writeln!(
                out,
                "    {} {}:{} {}",
                check.kind, check.path, check.line, check.code
            )?;
        }
    }
    for gap in &analysis.gaps {
        writeln!(out, "gap {}: {}", gap.path, gap.reason)?;
    }
    for warning in &analysis.warnings {
        writeln!(
            out,
            "warning {}:{}: {}",
            warning.path, warning.line, warning.message
        )?;
    }
    let (files, flaws) = (analysis.analyzed.len(), analysis.flaws.len());
    writeln!(
        out,
        "{files} files, {} entry points, {flaws} flaws, {} more in tests, {:.2?}",
        analysis.entry_points.len(),
        analysis.in_tests,
        start.elapsed()
    )?;
    Ok(())
}
