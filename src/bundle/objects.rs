//! Reads blobs through one `git cat-file`, which applies none of a repository's filters.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::sync::{Mutex, PoisonError};

use super::git::Git;

pub(super) struct Objects {
    git: Git,
    /// Started by the first read, and again after one that failed.
    process: Mutex<Option<Process>>,
}

struct Process {
    child: Child,
    questions: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Objects {
    pub(super) fn of(git: &Git) -> Self {
        Self {
            git: git.clone(),
            process: Mutex::default(),
        }
    }

    /// At most `limit` bytes of the blob `id`.
    pub(super) fn read(&self, id: &str, limit: u64) -> io::Result<Vec<u8>> {
        let mut idle = self.process.lock().unwrap_or_else(PoisonError::into_inner);
        let mut process = idle.take().map_or_else(|| Process::start(&self.git), Ok)?;
        let bytes = process.read(id, limit)?;
        *idle = Some(process);
        Ok(bytes.ok_or(ErrorKind::InvalidData)?)
    }
}

/// The size in a line such as `1a2b… blob 120`. That of a missing object has none.
pub(super) fn size_in(header: &str) -> Option<u64> {
    header.trim_end().split_once(" blob ")?.1.parse().ok()
}

impl Process {
    fn start(git: &Git) -> io::Result<Self> {
        let mut command = git.command();
        command.args(["cat-file", "--batch"]);
        let mut child = command.stderr(Stdio::null()).spawn()?;
        Ok(Self {
            questions: child.stdin.take().ok_or(ErrorKind::BrokenPipe)?,
            answers: BufReader::new(child.stdout.take().ok_or(ErrorKind::BrokenPipe)?),
            child,
        })
    }

    /// None where a partial clone lacks it.
    fn read(&mut self, id: &str, limit: u64) -> io::Result<Option<Vec<u8>>> {
        self.questions.write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        if header.ends_with(" missing\n") {
            return Ok(None);
        }
        let size = size_in(&header).ok_or(ErrorKind::InvalidData)?;
        let mut bytes = Vec::with_capacity(size.min(limit).min(1 << 20) as usize);
        (&mut self.answers)
            .take(size.min(limit))
            .read_to_end(&mut bytes)?;
        // The rest, and the line feed after it.
        let rest = size - bytes.len() as u64 + 1;
        match io::copy(&mut (&mut self.answers).take(rest), &mut io::sink())? == rest {
            true => Ok(Some(bytes)),
            false => Err(ErrorKind::UnexpectedEof.into()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
