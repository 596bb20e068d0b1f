//! The progress bar. It is drawn on stderr, and only where that is a terminal.

use std::time::Duration;

use indicatif::ProgressStyle;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::scan::Phase;

const FRAME: Duration = Duration::from_millis(80);

/// Clears itself when dropped.
pub(super) struct ProgressBar {
    bar: indicatif::ProgressBar,
    phase: watch::Sender<Phase>,
    painter: JoinHandle<()>,
}

impl ProgressBar {
    pub(crate) fn start() -> Self {
        let bar = indicatif::ProgressBar::new_spinner();
        let (phase, phases) = watch::channel(Phase::Starting);
        Self {
            painter: tokio::spawn(paint(bar.clone(), phases)),
            bar,
            phase,
        }
    }

    pub(crate) fn phase(&self) -> watch::Sender<Phase> {
        self.phase.clone()
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.painter.abort();
        self.bar.finish_and_clear();
    }
}

async fn paint(bar: indicatif::ProgressBar, phases: watch::Receiver<Phase>) {
    let style = |template| {
        let style = ProgressStyle::with_template(template);
        style
            .unwrap_or_else(|_| ProgressStyle::default_spinner())
            .progress_chars("=> ")
    };
    let (counting, waiting) = (
        style("{spinner} [{bar:24}] {msg}"),
        style("{spinner} {msg}"),
    );
    while !bar.is_hidden() {
        tokio::time::sleep(FRAME).await;
        let phase = phases.borrow().clone();
        match &phase {
            Phase::Reading(files) | Phase::Analysing(Some(files)) if files.done < files.total => {
                bar.set_style(counting.clone());
                bar.update(|state| {
                    state.set_len(files.total.into());
                    state.set_pos(files.done.into());
                });
            }
            _ => bar.set_style(waiting.clone()),
        }
        bar.set_message(phase.to_string());
        bar.tick();
    }
}
