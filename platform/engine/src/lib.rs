//! Whole-program taint analysis: files in, findings out.
//!
//! An [`Engine`] takes [`SourceFile`]s and returns an [`Analysis`]. Each file is parsed (`syntax`)
//! and lowered (`lower`) to one IR (`ir`); `link` resolves imports and `resolve` calls; `flow`
//! summarizes each function, with libraries as `models` describe them, in the order that `solve`
//! gives; `checks` judges the flows and `access` the routes, and `report` puts them into words.
//!
//! The engine is synchronous, touches no disk or network, and gives the same answer at any thread
//! count.
//!
//! This crate is internal to goosy-mcp; its items may change in any release.

mod access;
mod api;
mod cache;
mod checks;
mod class;
mod classify;
mod config;
mod context;
mod digest;
mod domain;
mod files;
mod fix;
mod flow;
mod ir;
mod language;
mod link;
mod lower;
mod models;
mod report;
mod resolve;
mod routes;
mod rules;
mod solve;
mod sym;
mod syntax;
mod watch;

use std::sync::{Arc, LazyLock};

use goosy_protocol::{Gap, Mode};
use rayon::prelude::*;

pub use api::{Analysis, Event, Flaw, Options, Sink, SourceFile, Warning};
use cache::{Cache, Lowered};
pub use classify::{FileKind, classify};
use digest::Digest;
pub use domain::Limits;
use files::Form;
pub use fix::Proposal;
use link::{Program, Unit};
use lower::Unreadable;
use models::{Models, Selection};
pub use report::dropped_checks;
pub use rules::{rules, rules_of_programs};

/// Lowering and solving recurse, to depths that their own limits bound.
const STACK_BYTES: usize = 64 << 20;

/// Keeps the IR of the files that it last saw, and a record of how it solved them, so that an edit
/// costs only what it changes. Use one for each project.
#[derive(Default)]
pub struct Engine {
    cache: Cache,
    limits: Limits,
    /// The name of the functions whose summaries are wanted, and those of the latest analysis.
    watched: Option<(String, String)>,
}

impl Engine {
    pub fn with_limits(limits: Limits) -> Self {
        Self {
            limits,
            ..Self::default()
        }
    }

    /// The summaries of the functions of this name, as text.
    pub fn summaries(&mut self, files: &[SourceFile], options: &Options, name: &str) -> String {
        self.watched = Some((name.to_owned(), String::new()));
        self.analyze(files, options, &|_| {});
        self.watched
            .take()
            .map(|(_, text)| text)
            .unwrap_or_default()
    }

    /// Analyses `files` as one program. `observe` is called from several threads.
    pub fn analyze(
        &mut self,
        files: &[SourceFile],
        options: &Options,
        observe: &(dyn Fn(Event<'_>) + Sync),
    ) -> Analysis {
        in_pool(|| {
            let mut files: Vec<_> = files.iter().collect();
            files.sort_by_key(|file| &file.path);
            let load = || {
                let selection = Selection::of(&files);
                (Models::builtin(&selection), selection)
            };
            let (lowered, (builtin, selection)) = rayon::join(|| self.lower(&files, observe), load);
            let mut analysis = Analysis::default();
            let mut modules = Vec::new();
            for (file, (form, hash), lowered) in lowered {
                match lowered {
                    Ok(module) => modules.push(Unit {
                        source: file,
                        is_test: files::is_test_or_example(&file.path)
                            && !options.started.contains(&file.path),
                        hash,
                        module,
                    }),
                    Err(reason)
                        if !form.is_source()
                            || (matches!(reason, Unreadable::Minified)
                                && files::is_test_or_example(&file.path)) =>
                    {
                        let message = format!("code in this file was not analysed: {reason}");
                        analysis.warnings.push(Warning {
                            path: file.path.clone(),
                            line: 1,
                            message,
                        });
                    }
                    Err(reason) => analysis.gaps.push(Gap {
                        path: file.path.to_string(),
                        reason: reason.to_string(),
                    }),
                }
            }
            analysis.analyzed = modules.iter().map(|it| it.source.path.clone()).collect();
            let imports = modules
                .iter()
                .map(|it| (it.source.path.clone(), it.module.imports.clone()));
            analysis.imports = imports.collect();
            analysis.analyzed.dedup();
            let given = files.clone();
            let outlines =
                models::Outlines::of(&mut files, options.repo_config, &mut analysis.gaps);
            files.retain(|file| {
                classify(&file.path) == FileKind::Context && Form::of(&file.path).is_empty()
            });
            let (mut own, context): (Vec<_>, Vec<_>) =
                files.iter().partition(|file| file.path.is_model());
            own.retain(|_| options.repo_config);
            let described = own;
            let own = Models::with_user_files(&selection, &described, &files, &mut analysis.gaps);
            let mut solve = |models: &Models, context: &[&SourceFile], analysis: &mut Analysis| {
                let shape = shape(options.mode, &selection, context);
                let program = Program::new(models, &modules, context);
                analysis
                    .gaps
                    .extend(checks::unmodelled(&program, &described));
                self.solve(program, shape, options, analysis);
            };
            match &own {
                Some(own) if options.checks_models => {
                    own.note_uses();
                    solve(own, &files, &mut analysis);
                    analysis.unmatched_rows = outlines.unmatched_rows(own);
                }
                Some(own) => solve(own, &files, &mut analysis),
                None => solve(&builtin, &context, &mut analysis),
            }
            outlines.word(&mut analysis.flaws);
            analysis.own_rules = outlines.rules();
            if own.is_some() && !options.checks_models {
                let mut unaided = Analysis::default();
                solve(&builtin, &context, &mut unaided);
                report::add_hidden(&mut analysis.flaws, unaided.flaws);
            }
            config::check(&given, options, &mut analysis);
            analysis.gaps.sort();
            analysis
                .gaps
                .dedup_by(|later, earlier| later.path == earlier.path && later.path != ".");
            analysis
        })
    }

    /// Whether enough is new to [`save`](Self::save) again.
    pub fn has_news(&mut self) -> bool {
        self.cache.has_news()
    }

    /// What was kept of the latest analysis, in parts.
    pub fn save(&self) -> Vec<Vec<u8>> {
        in_pool(|| self.cache.save())
    }

    /// `saved` must be what this very build saved, unchanged.
    pub fn load(saved: &[&[u8]]) -> Option<Self> {
        let cache = in_pool(|| Cache::load(saved)).ok()?;
        Some(Self {
            cache,
            ..Self::default()
        })
    }

    fn solve(
        &mut self,
        program: Program<'_>,
        shape: Digest,
        options: &Options,
        analysis: &mut Analysis,
    ) {
        // A snippet is never edited, and would take the place of a project's record.
        // A run that is taken from the record would not show which names it uses.
        let is_project = program.files.len() > 1 && !options.checks_models;
        let earlier = is_project.then(|| self.cache.take_record(shape)).flatten();
        let solved = solve::solve(&program, options.mode, &self.limits, earlier.as_ref());
        rayon::spawn(|| drop(earlier));
        let mut solution = checks::judge(&program, options.mode, &solved);
        let routes = access::review(&program, &solved, options.mode, &mut solution);
        report::report(&program, solution, routes, options, analysis);
        if let Some((name, text)) = self.watched.as_mut().filter(|it| it.1.is_empty()) {
            for (id, lines) in solved.dump(name) {
                text.push_str(&format!("{}: {name}\n", program.file_of(id).path));
                text.extend(lines.iter().map(|line| format!("  {line}\n")));
            }
        }
        if is_project {
            let counts = solved.counts;
            self.cache.keep(shape, solved.into_record(), counts);
        }
    }

    fn lower<'f>(
        &mut self,
        files: &[&'f SourceFile],
        observe: &(dyn Fn(Event<'_>) + Sync),
    ) -> Vec<(&'f SourceFile, (Form, Digest), Lowered)> {
        let lower = |(file, form): (&'f SourceFile, Form)| {
            let key = (form, *blake3::hash(file.text.as_bytes()).as_bytes());
            let lowered = self.cache.module(key).unwrap_or_else(|| {
                // Only a grammar can crash or hang.
                let observe = |event| form.dialect().map(|_| observe(event));
                observe(Event::Started(&file.path));
                let lowered = lower::lower(form, &file.text).map(Arc::new);
                observe(Event::Finished(&file.path));
                lowered
            });
            (file, key, lowered)
        };
        let is_worth_reading = |&(file, form): &(&SourceFile, Form)| {
            form != Form::Embedded(files::Page::Html) || lower::has_script(&file.text)
        };
        let forms = files.par_iter().with_max_len(1).flat_map_iter(|&file| {
            Form::of(&file.path)
                .into_iter()
                .map(move |form| (file, form))
        });
        let lowered: Vec<_> = forms.filter(is_worth_reading).map(lower).collect();
        let modules = lowered.iter().map(|(_, key, it)| (*key, it.clone()));
        self.cache.begin(modules.collect());
        lowered
    }
}

/// A digest of what a solution depends on and no run notes: the mode, the models, the properties
/// and the operations of APIs.
fn shape(mode: Mode, models: &Selection, context: &[&SourceFile]) -> Digest {
    let is_read = |file: &&&SourceFile| {
        file.path.is_model()
            || file.path.extension() == Some("properties")
            || link::is_api_description(&file.path)
    };
    let read = Vec::from_iter(context.iter().filter(is_read));
    *blake3::hash(&digest::encode(&(mode, models, read))).as_bytes()
}

/// The IR of one file as text, or why it has none.
pub fn dump_ir(file: &SourceFile) -> Result<String, String> {
    let form = *Form::of(&file.path)
        .first()
        .ok_or("not a supported language")?;
    in_pool(|| {
        lower::lower(form, &file.text)
            .map(|module| module.dump(&file.text))
            .map_err(|reason| reason.to_string())
    })
}

/// Runs `work` on threads with large stacks: the caller's pool if it is in one, else the engine's.
fn in_pool<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    static POOL: LazyLock<rayon::ThreadPool> = LazyLock::new(|| {
        rayon::ThreadPoolBuilder::new()
            .stack_size(STACK_BYTES)
            .build()
            .expect("threads can be started")
    });
    if rayon::current_thread_index().is_some() {
        work()
    } else {
        POOL.install(work)
    }
}
