//! Reviews a change unasked, for an agent's host or for git.
//!
//! A [`Reviewer`] compares a checkout with a commit and makes [`Remark`]s of what is new. For an
//! agent, [`answer`] decides which of them to say, and whether they may hold back its stop.

mod memory;
mod protocol;
mod review;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use goosy_protocol::ApiError;
use tokio::time::Instant;

use self::memory::Memory;
pub(crate) use self::protocol::Agent;
use self::protocol::{Answer, Event, Moment};
pub(crate) use self::review::{Reviewer, describe};
use crate::bundle::Workspace;

/// Less than `install` has the host allow, so that it is this program that says time ran out.
const TIME_LIMIT: Duration = Duration::from_secs(100);

const ADVICE: &str = "Fix what is real, and tell the user about the rest. Do not hide a finding with a \
    comment or with configuration unless the user asks for that. `goosy-mcp explain ID` says more.";

/// What to reply to a host's `payload`.
pub(crate) async fn answer(
    agent: Agent,
    payload: &str,
    reviewer: &Reviewer,
) -> Result<Answer, ApiError> {
    let Some(mut event) = Event::parse(agent, payload)? else {
        return Ok(Answer::default());
    };
    let settings = reviewer.settings.as_ref().ok();
    event.roots.extend(
        settings
            .and_then(|it| it.workspace_root.clone().or(it.project_dir.clone()))
            .filter(|_| event.file.is_some()),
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
        if matches!(event.moment, Moment::Start) {
            began.or_insert_with(|| head(None));
            continue;
        }
        // An agent may commit before any hook has run, as through a shell.
        let began = began.or_insert_with(|| head(event.began));
        let found = reviewer.work_tree(checkout, began.clone(), deadline).await;
        if found.is_empty() && matches!(event.moment, Moment::Stop { .. }) {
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
        Moment::Edit => agent.inform(advised(&fresh)),
        // Only once for each finding: the agent may have a reason, or the user may have given one.
        Moment::Stop { may_hold: true } if fresh.iter().any(|it| it.gates) => {
            agent.hold(advised(&remarks))
        }
        Moment::Stop { may_hold } if !fresh.is_empty() || remarks.iter().any(|it| it.gates) => {
            agent.release(
                describe(&remarks),
                may_hold && fresh.iter().any(|it| it.is_failure),
            )
        }
        Moment::Stop { .. } => Answer::default(),
    })
}

/// The edited file's checkout, or else every checkout that the session works in.
fn checkouts(event: &Event, memory: &mut Memory) -> BTreeSet<PathBuf> {
    let real = |path: &Path| dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let around = |path: &Path| {
        path.ancestors()
            .find(|it| it.join(".git").exists())
            .map(Path::to_owned)
    };
    let roots = event.roots.iter().map(|root| real(root));
    let mut roots = roots.map(|root| around(&root).unwrap_or(root));
    let Some(file) = event.file.as_deref().map(real) else {
        // A folder that only holds checkouts is no project itself.
        let is_project = |root: &PathBuf| {
            root.join(".git").exists() || !memory.edited.iter().any(|it| it.starts_with(root))
        };
        let edited = memory.edited.iter().filter(|checkout| checkout.exists());
        return roots.filter(is_project).chain(edited.cloned()).collect();
    };
    // An agent also writes its plans and notes, outside the project.
    let root = roots.find(|root| file.starts_with(root));
    let checkout = root.map(|root| around(&file).unwrap_or(root));
    memory
        .edited
        .extend(checkout.clone().filter(|it| it.join(".git").exists()));
    checkout.into_iter().collect()
}
