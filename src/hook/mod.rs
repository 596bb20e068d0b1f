//! Reviews a change unasked, for an agent's host or for git.
//!
//! A [`Reviewer`] compares a checkout with a commit and makes [`Remark`]s of what is new. For an
//! agent, [`answer()`] decides which of them to say, and whether they may hold back its stop.

pub(crate) mod agents;
pub(crate) mod answer;
mod event;
mod memory;
mod review;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use goosy_protocol::ApiError;
use tokio::time::Instant;

use self::agents::{Agent, Moment};
use self::answer::Answer;
use self::event::Event;
use self::memory::Memory;
pub(crate) use self::review::{Reviewer, describe};
use crate::bundle::Workspace;
use crate::system::System;

/// Less than `install` has the host allow, so that it is this program that says time ran out.
const TIME_LIMIT: Duration = Duration::from_secs(100);

const ADVICE: &str = "Fix what is real, and tell the user about the rest. Do not hide a finding with a \
    comment or with configuration unless the user asks for that. `goosy-mcp explain ID` says more.";

/// What to reply to a host's `payload`.
pub(crate) async fn answer(
    agent: &'static Agent,
    payload: &str,
    reviewer: &Reviewer,
) -> Result<Answer, ApiError> {
    let Some(mut event) = Event::parse(agent, payload, System::CURRENT)? else {
        return Ok(Answer::default());
    };
    let settings = reviewer.settings.as_ref().ok();
    event.roots.extend(
        settings
            .and_then(|it| it.workspace_root.clone().or(it.project_dir.clone()))
            .filter(|_| !event.files.is_empty()),
    );
    let mut memory = Memory::load(
        settings
            .zip(event.session.as_deref())
            .map(|(it, id)| (&*it.data_dir, id)),
    );
    let checkouts = checkouts(&event, &mut memory);
    let deadline = Instant::now() + TIME_LIMIT;
    let (mut remarks, mut fresh) = (Vec::new(), Vec::new());
    for checkout in &checkouts {
        let head = |time| Workspace::open(checkout).ok()?.head(time);
        let began = memory.began.entry(checkout.clone());
        if event.moment == Moment::Start {
            began.or_insert_with(|| head(None));
            continue;
        }
        // An agent may commit before any hook has run, as through a shell.
        let began = began.or_insert_with(|| head(event.began));
        let found = reviewer.work_tree(checkout, began.clone(), deadline).await;
        if found.is_empty() && event.moment == Moment::Stop {
            *began = head(None);
        }
        fresh.extend(memory.news(&event.name, checkout, &found));
        remarks.extend(found);
    }
    memory.save();

    let advised = |remarks| format!("{}{ADVICE}", describe(remarks));
    Ok(match event.moment {
        Moment::Start => Answer::default(),
        Moment::Edit if fresh.is_empty() => Answer::default(),
        Moment::Edit => Answer::inform(&event, advised(&fresh)),
        // Only once for each finding: the agent may have a reason, or the user may have given one.
        Moment::Stop if event.may_hold && fresh.iter().any(|it| it.gates) => {
            Answer::hold(&event, advised(&remarks))
        }
        Moment::Stop if !fresh.is_empty() || remarks.iter().any(|it| it.gates) => Answer::release(
            &event,
            describe(&remarks),
            event.may_hold && fresh.iter().any(|it| it.is_failure),
        ),
        Moment::Stop => Answer::default(),
    })
}

/// The edited files' checkouts, or else every checkout that the session works in.
fn checkouts(event: &Event, memory: &mut Memory) -> BTreeSet<PathBuf> {
    // For a file that was deleted, the nearest folder that is left.
    let real = |path: &Path| {
        let found = path.ancestors().find_map(|it| dunce::canonicalize(it).ok());
        found.unwrap_or_else(|| path.to_owned())
    };
    let around = |path: &Path| {
        path.ancestors()
            .find(|it| it.join(".git").exists())
            .map(Path::to_owned)
    };
    let roots = event.roots.iter();
    let roots = roots.map(|root| dunce::canonicalize(root).unwrap_or_else(|_| root.clone()));
    let roots = roots.map(|root| around(&root).unwrap_or(root));
    if event.files.is_empty() {
        // A folder that only holds checkouts is no project itself.
        let is_project = |root: &PathBuf| {
            root.join(".git").exists() || !memory.edited.iter().any(|it| it.starts_with(root))
        };
        let edited = memory.edited.iter().filter(|checkout| checkout.exists());
        return roots.filter(is_project).chain(edited.cloned()).collect();
    }
    let checkout = |file: PathBuf| {
        // An agent also writes its plans and notes, outside the project.
        let root = roots.clone().find(|root| file.starts_with(root))?;
        Some(around(&file).unwrap_or(root))
    };
    let files = event.files.iter().map(|file| real(file));
    let checkouts: BTreeSet<_> = files.filter_map(checkout).collect();
    let in_git = checkouts.iter().filter(|it| it.join(".git").exists());
    memory.edited.extend(in_git.cloned());
    checkouts
}
