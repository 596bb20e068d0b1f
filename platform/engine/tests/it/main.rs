//! The engine, through its public interface.

mod cases;
mod configuration;
mod edits;
mod laws;
mod limits;
mod remedies;
mod reports;
mod routes;
mod stability;
mod summaries;
mod syntax;

use goosy_engine::{Analysis, Engine, Options, SourceFile};
use goosy_protocol::{Mode, RelPath};

fn file(path: &str, text: &str) -> SourceFile {
    SourceFile {
        path: RelPath::new(path).expect("the path is relative"),
        text: text.into(),
    }
}

fn analyze_as(mode: Mode, files: &[SourceFile]) -> Analysis {
    Engine::default().analyze(
        files,
        &Options {
            mode,
            repo_config: true,
            ..Options::default()
        },
        &|_| {},
    )
}

fn analyze(files: &[SourceFile]) -> Analysis {
    analyze_as(Mode::Fast, files)
}

/// Each flaw as `path:line rule`.
fn places(analysis: &Analysis) -> Vec<String> {
    analysis
        .flaws
        .iter()
        .map(|flaw| format!("{}:{} {}", flaw.path, flaw.line, flaw.rule_id))
        .collect()
}
