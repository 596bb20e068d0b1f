//! Runs the engine in child processes, since its grammars are C and its input is hostile.
//!
//! When a process breaks down, the file that does this on its own is sought and becomes a gap,
//! and the rest is analysed again. No file is blamed on suspicion.

mod base;
mod cache;
mod child;
mod process;
mod scripts;
mod wire;

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use goosy_engine::{Analysis, Options, Proposal};
use goosy_protocol::{FileEntry, Gap, Manifest, Mode, Progress, RelPath};
use tokio::sync::{Mutex, Semaphore, watch};

pub use self::child::run_engine;
use self::process::{Breakdown, Cause, Process};
pub(crate) use self::wire::FixOrder;
use self::wire::Outcome;
use crate::config::{Deployment, EngineCommand, EngineLimits};
use crate::error::{Error, Result};
use crate::store::tables::scan;
use crate::store::{Store, Texts, blobs};

/// A scan in which more files than this newly bring the engine down fails.
const MAX_CULPRITS: usize = 20;
/// How long a culprit is left out unasked, so that a hang does not cost every rescan its time.
const QUARANTINE: Duration = Duration::from_secs(15 * 60);
/// Fixes do not go through the queue, so they have a limit of their own.
const CONCURRENT_FIXES: usize = 2;

/// The engine processes of one platform.
pub(crate) struct Engines {
    command: EngineCommand,
    limits: EngineLimits,
    /// At most one for each worker and fix; the last one used is last.
    idle: Mutex<Vec<Process>>,
    culprits: Mutex<HashMap<CulpritKey, (Instant, String)>>,
    fixes: Semaphore,
}

/// A team, a mode, a path and that file's hash.
type CulpritKey = (i64, Mode, RelPath, String);

/// Whose files to analyse, and how.
pub(crate) struct Job<'a> {
    pub(crate) store: &'a Store,
    pub(crate) team_id: i64,
    pub(crate) project_id: i64,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) options: Options,
    pub(crate) scripts: scripts::Scripts,
    pub(crate) progress: watch::Sender<Progress>,
    pub(crate) fix: Option<&'a FixOrder>,
}

impl<'a> Job<'a> {
    pub(crate) fn new(
        store: &'a Store,
        deployment: Deployment,
        scan: &scan::Model,
        manifest: &Manifest,
    ) -> Result<Self> {
        // A server's engines stay warm, and it must be able to delete a project from any machine.
        let is_brief = deployment == Deployment::Embedded;
        Ok(Self {
            store,
            team_id: scan.team_id,
            project_id: scan.project_id,
            cache: is_brief.then(|| store.dir.engine_cache(scan.project_id)),
            options: Options {
                mode: scan.mode.parse()?,
                repo_config: manifest.repo_config,
                checks_models: manifest.checks_models,
                started: manifest.started.clone(),
            },
            scripts: manifest.scripts.clone(),
            progress: watch::Sender::default(),
            fix: None,
        })
    }

    /// The same job, for the `base` of its diff.
    pub(crate) fn for_base(&self, base: &Manifest) -> Self {
        Self {
            cache: self.cache.clone(),
            options: Options {
                started: base.started.clone(),
                ..self.options
            },
            scripts: self.scripts.clone(),
            progress: self.progress.clone(),
            ..*self
        }
    }

    /// The texts of all `hashes`.
    async fn texts(&self, mut hashes: Vec<String>) -> Result<Texts> {
        let count = hashes.len();
        let mut fresh = self.store.fresh.take(self.team_id);
        let mut texts = Texts::with_capacity(count);
        hashes.retain(|hash| {
            texts.extend(fresh.remove_entry(hash));
            !texts.contains_key(hash)
        });
        texts.extend(blobs::load(self.store, self.team_id, &hashes).await?);
        match texts.len() == count {
            true => Ok(texts),
            false => Err(Error::internal("the store lost some files; scan again")),
        }
    }

    /// False if there was none.
    pub(crate) fn discard_cache(&self) -> bool {
        (self.cache.as_ref()).is_some_and(|it| std::fs::remove_file(it).is_ok())
    }

    fn key(&self, file: &FileEntry) -> CulpritKey {
        let (path, hash) = (file.path.clone(), file.blake3.clone());
        (self.team_id, self.options.mode, path, hash)
    }
}

impl Engines {
    pub(crate) fn new(command: EngineCommand, limits: EngineLimits) -> Self {
        Self {
            command,
            limits,
            idle: Mutex::default(),
            culprits: Mutex::default(),
            fixes: Semaphore::new(CONCURRENT_FIXES),
        }
    }

    pub(crate) async fn analyze(&self, job: &Job<'_>, files: Vec<&FileEntry>) -> Result<Analysis> {
        let allowed = self.limits.scan_time;
        let files = scripts::aliased(&job.scripts, &files);
        let analysis = self.analyze_around_culprits(job, files.iter().collect());
        let mut analysis = (tokio::time::timeout(allowed, analysis).await).map_err(|_| {
            Error::internal(format!(
                "the scan took more than {allowed:?}; exclude generated code in .goosy.toml"
            ))
        })??;
        scripts::restore(&job.scripts, &mut analysis);
        Ok(analysis)
    }

    /// Answers the job's [`FixOrder`]. A breakdown blames no file: the rewrite may be its cause.
    pub(crate) async fn propose(&self, job: &Job<'_>, files: &[&FileEntry]) -> Result<Proposal> {
        let _turn = self.fixes.acquire().await;
        let files = scripts::aliased(&job.scripts, files);
        Ok(match self.attempt(job, &Vec::from_iter(&files)).await? {
            Ok(outcome) => outcome.proposal.unwrap_or(Proposal::Gone),
            Err(breakdown) => {
                let what = self.describe(&breakdown.cause);
                Proposal::Refused(format!("The engine {what} while trying a rewrite."))
            }
        })
    }

    pub(crate) async fn stop(&self) {
        for process in self.idle.lock().await.drain(..) {
            process.dismiss().await;
        }
    }

    async fn analyze_around_culprits(
        &self,
        job: &Job<'_>,
        mut files: Vec<&FileEntry>,
    ) -> Result<Analysis> {
        let mut gaps = Vec::new();
        self.culprits
            .lock()
            .await
            .retain(|_, (since, _)| since.elapsed() < QUARANTINE);
        for _ in 0..=MAX_CULPRITS {
            let culprits = self.culprits.lock().await;
            if !culprits.is_empty() {
                files.retain(|file| {
                    let known = culprits.get(&job.key(file));
                    gaps.extend(known.map(|(_, reason)| Gap {
                        path: file.path.to_string(),
                        reason: reason.clone(),
                    }));
                    known.is_none()
                });
            }
            drop(culprits);
            let breakdown = match self.attempt(job, &files).await? {
                Ok(Outcome { mut analysis, .. }) => {
                    analysis.gaps.append(&mut gaps);
                    return Ok(analysis);
                }
                Err(breakdown) => breakdown,
            };
            let (culprit, cause) = self.find_culprit(job, &files, breakdown).await?;
            let reason = format!("the engine {} on this file", self.describe(&cause));
            let mut culprits = self.culprits.lock().await;
            culprits.insert(job.key(culprit), (Instant::now(), reason));
        }
        Err(Error::internal(format!(
            "more than {MAX_CULPRITS} files brought the engine down; please report this"
        )))
    }

    /// One analysis. A warm process may have idled out or be full of other scans, so its crash
    /// counts only if a fresh one without a cache crashes too.
    async fn attempt(
        &self,
        job: &Job<'_>,
        files: &[&FileEntry],
    ) -> Result<Result<Outcome, Breakdown>> {
        let mut warm = self.take_idle(job.project_id).await;
        loop {
            let was_warm = warm.is_some();
            let process = warm
                .take()
                .map_or_else(|| Process::spawn(&self.command), Ok)?;
            match process.analyze(job, files, &self.limits).await? {
                Ok((process, outcome)) => {
                    self.idle.lock().await.push(process);
                    return Ok(Ok(outcome));
                }
                Err(Breakdown {
                    cause: Cause::Crashed(_) | Cause::OutOfMemory,
                    ..
                }) if was_warm || job.discard_cache() => {}
                Err(breakdown) => return Ok(Err(breakdown)),
            }
        }
    }

    async fn take_idle(&self, project_id: i64) -> Option<Process> {
        let mut idle = self.idle.lock().await;
        let own = idle
            .iter()
            .rposition(|idle| idle.project_id == Some(project_id));
        own.map(|index| idle.remove(index)).or_else(|| idle.pop())
    }

    async fn find_culprit<'f>(
        &self,
        job: &Job<'_>,
        files: &[&'f FileEntry],
        breakdown: Breakdown,
    ) -> Result<(&'f FileEntry, Cause)> {
        let Breakdown {
            mut cause,
            suspects,
        } = breakdown;
        for suspect in files.iter().filter(|file| suspects.contains(&file.path)) {
            if matches!(cause, Cause::FileOverdue) {
                return Ok((suspect, cause));
            }
            if let Err(alone) = self.attempt(job, &[suspect]).await? {
                return Ok((suspect, alone.cause));
            }
        }
        if let Err(empty) = self.attempt(job, &[]).await? {
            let what = self.describe(&empty.cause);
            return Err(Error::internal(format!("the engine {what} at its start")));
        }
        // It broke down after reading, when no file is named: halve the program.
        let mut guilty = files;
        'halving: while guilty.len() > 1 {
            let (front, back) = guilty.split_at(guilty.len() / 2);
            for half in [front, back] {
                if let Err(again) = self.attempt(job, half).await? {
                    (guilty, cause) = (half, again.cause);
                    continue 'halving;
                }
            }
            break;
        }
        match guilty {
            [culprit] => Ok((culprit, cause)),
            _ => Err(Error::internal(format!(
                "the engine {}, and no single file is the cause; exclude generated code in .goosy.toml, or scan a smaller folder with --root",
                self.describe(&cause)
            ))),
        }
    }

    fn describe(&self, cause: &Cause) -> String {
        match cause {
            Cause::Crashed(how) => format!("crashed ({how})"),
            Cause::OutOfMemory => {
                format!(
                    "used up its {} MiB of memory",
                    self.limits.memory_bytes >> 20
                )
            }
            Cause::FileOverdue | Cause::Overdue => "ran out of time".to_owned(),
        }
    }
}
