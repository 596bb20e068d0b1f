//! One engine process, seen from outside: one analysis at a time, against the clock.

use std::collections::HashMap;
use std::process::Stdio;
use std::time::Duration;

use goosy_engine::{FileKind, classify};
use goosy_protocol::{FileEntry, Progress, RelPath};
use tokio::io::{
    AsyncBufReadExt as _, AsyncReadExt as _, AsyncWriteExt as _, BufReader, BufWriter, Lines,
};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::Job;
use super::wire::{self, Order, Outcome, PIPE_BYTES, Reply, Request};
use crate::config::{EngineCommand, EngineLimits};
use crate::error::{Error, Result};
use crate::store::Texts;

/// The engine needs none of the platform's settings, some of which are secrets.
const INHERITED: [&str; 4] = ["PATH", "SYSTEMROOT", "RAYON_NUM_THREADS", "RUST_BACKTRACE"];
const LAST_WORDS_BYTES: u64 = 4096;

/// Dropping it kills the process.
pub(super) struct Process {
    child: Child,
    stdin: ChildStdin,
    stdout: Lines<BufReader<ChildStdout>>,
    stderr: JoinHandle<String>,
    /// The project that it served last.
    pub(crate) project_id: Option<i64>,
}

/// An analysis that gave no result.
#[derive(Debug)]
pub(super) struct Breakdown {
    pub(super) cause: Cause,
    /// The files that were being read.
    pub(super) suspects: Vec<RelPath>,
}

#[derive(Debug)]
pub(super) enum Cause {
    /// The process ended, in the way given.
    Crashed(String),
    OutOfMemory,
    /// The only suspect took too long.
    FileOverdue,
    /// The analysis as a whole took too long.
    Overdue,
}

/// Why talking to the process ended early.
enum Interruption {
    Closed,
    Late,
    Store(Error),
}

impl Process {
    pub(super) fn spawn(engine: &EngineCommand) -> Result<Self> {
        let mut command = Command::new(&engine.program);
        let inherited = INHERITED.map(|name| Some((name, std::env::var_os(name)?)));
        command
            .args(&engine.args)
            .env_clear()
            .envs(inherited.into_iter().flatten())
            // What the allocator sets aside counts against the engine's memory, used or not.
            .env("MIMALLOC_ARENA_RESERVE", "64MiB")
            // In milliseconds. Memory that is given back during a scan is soon needed again.
            .env("MIMALLOC_PURGE_DELAY", "5000")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        // Ctrl-C at a terminal must reach the platform alone, or it would look like a crash.
        #[cfg(unix)]
        command.process_group(0);
        let mut child = command.spawn().map_err(|error| {
            let program = engine.program.display();
            Error::internal(format!(
                "could not start the engine {program}: {error}; if goosy was upgraded or moved, start it again"
            ))
        })?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(Error::internal("the engine has no pipes"));
        };
        Ok(Self {
            child,
            stdin,
            stdout: BufReader::new(stdout).lines(),
            stderr: tokio::spawn(last_words(stderr)),
            project_id: None,
        })
    }

    /// Analyses `files`. The process comes back only with a result.
    pub(super) async fn analyze(
        mut self,
        job: &Job<'_>,
        files: &[&FileEntry],
        limits: &EngineLimits,
    ) -> Result<Result<(Self, Outcome), Breakdown>> {
        self.project_id = Some(job.project_id);
        let mebibytes = files.iter().map(|file| file.size).sum::<u64>() as f64 / 1_048_576.0;
        let allowed = limits.file_time.mul_f64(2.0 + mebibytes);
        let mut reading = HashMap::new();
        let talk = self.converse(job, files, limits, &mut reading);
        let (cause, suspects) = match timeout(allowed, talk).await {
            Ok(Ok(outcome)) => return Ok(Ok((self, outcome))),
            Ok(Err(Interruption::Store(error))) => return Err(error),
            Ok(Err(Interruption::Closed)) => (self.stop().await, reading.into_keys().collect()),
            Ok(Err(Interruption::Late)) => {
                let oldest = reading.into_iter().min_by_key(|(_, started)| *started);
                (
                    Cause::FileOverdue,
                    Vec::from_iter(oldest.map(|(path, _)| path)),
                )
            }
            Err(_) => (Cause::Overdue, reading.into_keys().collect()),
        };
        Ok(Err(Breakdown { cause, suspects }))
    }

    async fn converse(
        &mut self,
        job: &Job<'_>,
        files: &[&FileEntry],
        limits: &EngineLimits,
        reading: &mut HashMap<RelPath, Instant>,
    ) -> Result<Outcome, Interruption> {
        let is_source = |file: &&&FileEntry| classify(&file.path) == FileKind::Source;
        let total = files.iter().filter(is_source).count() as u32;
        job.progress.send_replace(Progress { done: 0, total });
        let entry = |file: &&FileEntry| (file.path.clone(), file.blake3.clone());
        self.send(&Order::Analyze(Box::new(Request {
            version: wire::VERSION.to_owned(),
            team_id: job.team_id,
            project_id: job.project_id,
            // JSON has no way to write a path that is not Unicode.
            cache: job.cache.clone().filter(|path| path.to_str().is_some()),
            memory_bytes: limits.memory_bytes,
            options: job.options.clone(),
            files: files.iter().map(entry).collect(),
            fix: job.fix.cloned(),
        })))
        .await?;
        loop {
            let next = self.stdout.next_line();
            let line = match reading.values().min() {
                Some(oldest) => timeout_at(*oldest + limits.file_time, next).await,
                None => Ok(next.await),
            };
            let line = line.map_err(|_| Interruption::Late)?.ok().flatten();
            let reply = line.and_then(|line| serde_json::from_str(&line).ok());
            match reply.ok_or(Interruption::Closed)? {
                Reply::Need(hashes) => {
                    let done = total.saturating_sub(hashes.len() as u32);
                    job.progress.send_replace(Progress { done, total });
                    let texts = job.texts(hashes).await.map_err(Interruption::Store)?;
                    self.send_texts(texts).await?;
                }
                Reply::Started(path) => {
                    reading.insert(path, Instant::now());
                }
                Reply::Finished(path) => {
                    reading.remove(&path);
                    job.progress
                        .send_modify(|at| at.done = total.min(at.done + 1));
                }
                Reply::Done(outcome) => return Ok(*outcome),
            }
        }
    }

    async fn send(&mut self, order: &Order) -> Result<(), Interruption> {
        let line = wire::line(order).map_err(|error| Interruption::Store(error.into()))?;
        let written = self.stdin.write_all(&line).await;
        written.map_err(|_| Interruption::Closed)
    }

    async fn send_texts(&mut self, texts: Texts) -> Result<(), Interruption> {
        let texts = Vec::from_iter(texts);
        let lengths = texts.iter().map(|(hash, text)| (hash.clone(), text.len()));
        self.send(&Order::Texts(lengths.collect())).await?;
        let mut pipe = BufWriter::with_capacity(PIPE_BYTES, &mut self.stdin);
        for (_, text) in texts {
            let written = pipe.write_all(text.as_bytes()).await;
            written.map_err(|_| Interruption::Closed)?;
        }
        pipe.flush().await.map_err(|_| Interruption::Closed)
    }

    /// Ends an idle process, which may still be writing its cache.
    pub(super) async fn dismiss(mut self) {
        const SAVING_TIME: Duration = Duration::from_secs(20);
        drop(self.stdin);
        timeout(SAVING_TIME, self.child.wait()).await.ok();
    }

    /// Ends the process, if it has not ended, and says how it went.
    async fn stop(mut self) -> Cause {
        const GRACE: Duration = Duration::from_secs(1);
        drop(self.stdin);
        let status = match timeout(GRACE, self.child.wait()).await {
            Ok(Ok(status)) => status.to_string(),
            _ => "it stopped making sense".to_owned(),
        };
        self.child.kill().await.ok();
        let words = timeout(GRACE, self.stderr).await;
        let words = words.ok().and_then(Result::ok).unwrap_or_default();
        tracing::debug!(status, stderr = words, "an engine ended");
        // Rust's allocator and tree-sitter's, in that order.
        if words.contains("memory allocation of") || words.contains("failed to allocate") {
            return Cause::OutOfMemory;
        }
        let own_error = words.lines().find_map(|line| line.strip_prefix("engine: "));
        Cause::Crashed(own_error.map_or(status, str::to_owned))
    }
}

/// Keeps the pipe drained, so that a talkative engine never blocks on it.
async fn last_words(mut stderr: ChildStderr) -> String {
    let mut words = Vec::new();
    let mut start = (&mut stderr).take(LAST_WORDS_BYTES);
    start.read_to_end(&mut words).await.ok();
    let mut rest = tokio::io::sink();
    tokio::io::copy(&mut stderr, &mut rest).await.ok();
    String::from_utf8_lossy(&words).into_owned()
}
