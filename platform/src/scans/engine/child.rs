//! The inside of an engine process. It opens no socket, and no file but its [`cache`].

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Write as _};
use std::process::ExitCode;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use goosy_engine::{Engine, Event, SourceFile};

use super::cache::{self, Texts};
use super::wire::{self, FixOrder, Order, Outcome, PIPE_BYTES, Reply, Request};

/// Projects that are remembered; the one that was scanned longest ago makes room.
const WARM_PROJECTS: usize = 8;
/// Fewer files than this are solved about as soon as a cache is read.
const CACHED_FILES: usize = 20;
/// How much text a project keeps of files that its latest scan does not have.
const SPARE_TEXT_BYTES: usize = 1 << 20;
/// The same when that scan is of one file.
const TEXT_BYTES: usize = 128 << 20;
/// An unused engine gives its memory back after this long.
const IDLE: Duration = Duration::from_secs(30 * 60);

/// Held from before an answer until the cache is written, which the pipe's end must not cut short.
static SAVING: Mutex<()> = Mutex::new(());

/// What is kept of one project's scans. Projects, and so teams, share nothing.
#[derive(Default)]
struct Warm {
    /// Its team's id, and its own.
    project: (i64, i64),
    engine: Engine,
    texts: Texts,
    has_tried_cache: bool,
}

/// Serves a platform on standard input and output, until that platform closes them or dies.
pub fn run_engine() -> ExitCode {
    let (sender, inbox) = mpsc::channel();
    // This thread always waits on the pipe, and so notices its end even while a parser hangs.
    std::thread::spawn(move || {
        let mut pipe = BufReader::with_capacity(PIPE_BYTES, io::stdin());
        while pipe.fill_buf().is_ok_and(|bytes| !bytes.is_empty()) {
            sender.send(receive(&mut pipe)).ok();
        }
        let _saved = SAVING.lock();
        std::process::exit(0);
    });
    match serve(&inbox) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("engine: {error}");
            ExitCode::FAILURE
        }
    }
}

enum Received {
    Request(Box<Request>),
    Texts(Texts),
}

type Inbox = mpsc::Receiver<io::Result<Received>>;

fn receive(pipe: &mut impl BufRead) -> io::Result<Received> {
    let mut line = String::new();
    pipe.read_line(&mut line)?;
    let lengths = match serde_json::from_str(&line)? {
        Order::Analyze(request) => return Ok(Received::Request(request)),
        Order::Texts(lengths) => lengths,
    };
    let (mut texts, mut bytes) = (Texts::new(), Vec::new());
    for (hash, length) in lengths {
        bytes.resize(length, 0);
        pipe.read_exact(&mut bytes)?;
        texts.insert(
            hash,
            str::from_utf8(&bytes).map_err(io::Error::other)?.into(),
        );
    }
    Ok(Received::Texts(texts))
}

fn serve(inbox: &Inbox) -> io::Result<()> {
    let mut projects: Vec<Warm> = Vec::new();
    while let Ok(order) = inbox.recv_timeout(IDLE) {
        let Received::Request(request) = order? else {
            return Err(io::Error::other("texts came without a request"));
        };
        if request.version != wire::VERSION {
            return Err(io::Error::other("goosy was upgraded; start it again"));
        }
        #[cfg(unix)]
        cap_resources(request.memory_bytes)?;
        let project = (request.team_id, request.project_id);
        let mut warm = match projects.iter().position(|warm| warm.project == project) {
            Some(index) => projects.remove(index),
            None => Warm {
                project,
                ..Warm::default()
            },
        };
        projects.truncate(WARM_PROJECTS - 1);
        warm.serve(*request, inbox)?;
        projects.insert(0, warm);
    }
    Ok(())
}

impl Warm {
    fn serve(&mut self, mut request: Request, inbox: &Inbox) -> io::Result<()> {
        let is_large = request.files.len() >= CACHED_FILES;
        let cache = request.cache.take().filter(|_| is_large);
        if let Some(path) = &cache
            && !std::mem::replace(&mut self.has_tried_cache, true)
            && let Some(loaded) = cache::load(path)
        {
            (self.engine, self.texts) = loaded;
        }
        let draft = cache.as_deref().and_then(|path| cache::draft(path).ok());
        let hashes = request.files.iter().map(|(_, hash)| hash).collect();
        self.fetch(&hashes, inbox)?;
        let outcome = self.analyze(&request)?;
        let _saving = SAVING.lock();
        send(&Reply::Done(outcome.into()))?;
        if let (true, Some(path), Some(draft)) = (self.engine.has_news(), cache, draft) {
            let texts = self.texts.iter().filter(|(hash, _)| hashes.contains(hash));
            // The scan has its result; on a full disk the next one only takes longer.
            cache::save(&path, draft, &self.engine, &Vec::from_iter(texts)).ok();
        }
        Ok(())
    }

    /// Asks for those of the `current` texts that it lacks, and lets go of others.
    fn fetch(&mut self, current: &HashSet<&String>, inbox: &Inbox) -> io::Result<()> {
        let spare = self
            .texts
            .iter()
            .filter(|(hash, _)| !current.contains(hash));
        // A snippet between two scans of a project must not cost the project its texts.
        let most = if current.len() > 1 {
            SPARE_TEXT_BYTES
        } else {
            TEXT_BYTES
        };
        if spare.map(|(_, text)| text.len()).sum::<usize>() > most {
            self.texts.retain(|hash, _| current.contains(hash));
        }
        let lacking = current.iter().filter(|it| !self.texts.contains_key(**it));
        send(&Reply::Need(lacking.map(|&it| it.clone()).collect()))?;
        let Received::Texts(texts) = inbox.recv().map_err(io::Error::other)?? else {
            return Err(io::Error::other("a request came in place of texts"));
        };
        self.texts.extend(texts);
        Ok(())
    }

    fn analyze(&mut self, request: &Request) -> io::Result<Outcome> {
        let mut files = Vec::with_capacity(request.files.len());
        for (path, hash) in &request.files {
            let own = request.fix.as_ref().filter(|fix| fix.finding.path == *path);
            let text = own.map(|fix| fix.text.as_str().into());
            let text = text.or_else(|| self.texts.get(hash).cloned());
            let text = text.ok_or_else(|| io::Error::other("a text was not sent"))?;
            files.push(SourceFile {
                path: path.clone(),
                text,
            });
        }
        let observe = |event: Event<'_>| {
            let reply = match event {
                Event::Started(path) => Reply::Started(path.clone()),
                Event::Finished(path) => Reply::Finished(path.clone()),
            };
            // If the platform is gone, the reading thread is about to end the process.
            send(&reply).ok();
        };
        let (engine, options) = (&mut self.engine, &request.options);
        let analysis = engine.analyze(&files, options, &observe);
        let fix = |order: FixOrder| {
            engine.fix(
                &files,
                options,
                &analysis,
                &order.finding,
                order.edits,
                &observe,
            )
        };
        let proposal = request.fix.clone().map(fix);
        Ok(Outcome { analysis, proposal })
    }
}

/// Unbuffered, so that a crash cannot swallow the name of the file that caused it.
fn send(reply: &Reply) -> io::Result<()> {
    let line = wire::line(reply)?;
    let mut stdout = io::stdout().lock();
    stdout.write_all(&line)?;
    stdout.flush()
}

/// Caps writable memory rather than address space, of which allocators reserve far more than they
/// use. Threads' stacks count in full though little of them is touched, so they are added.
#[cfg(unix)]
fn cap_resources(memory_bytes: u64) -> io::Result<()> {
    use rlimit::Resource;
    const STACK_BYTES: u64 = 64 << 20;

    let threads = std::thread::available_parallelism().map_or(1, usize::from) as u64 + 2;
    let (_, hard) = Resource::DATA.get()?;
    let cap = memory_bytes.saturating_add(threads * STACK_BYTES);
    let capped = Resource::DATA.set(cap.min(hard), hard);
    // Only Linux applies this limit to mapped memory, and macOS may refuse to set it.
    if cfg!(target_os = "linux") {
        capped?;
    }
    // A core file would put the team's code on the disk.
    Resource::CORE.set(0, 0)
}
