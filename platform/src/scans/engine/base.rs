//! Keeps the flaws and routes of a diff's base, which a hook would otherwise seek again after every edit.

use goosy_engine::Analysis;
use goosy_protocol::{FileEntry, build_id};

use super::{Engines, Job, scripts};
use crate::error::Result;
use crate::store::blobs;

/// No file's hash starts so, and therefore no client can write or name such a blob.
const PREFIX: &str = "flaws-3:";

impl Engines {
    /// As [`Self::analyze`], but only the flaws, routes and gaps are sure to be there.
    pub(crate) async fn analyze_base(
        &self,
        job: &Job<'_>,
        files: Vec<&FileEntry>,
    ) -> Result<Analysis> {
        let Ok(build) = build_id(&self.command.program) else {
            return self.analyze(job, files).await;
        };
        let inputs = serde_json::to_vec(&(build, &job.options, &job.scripts, &files))?;
        let key = format!("{PREFIX}{}", blake3::hash(&inputs));
        let kept = blobs::load(job.store, job.team_id, std::slice::from_ref(&key)).await?;
        if let Some(json) = kept.get(&key) {
            let (flaws, routes, gaps) = serde_json::from_str(json)?;
            return Ok(Analysis {
                flaws,
                routes,
                gaps,
                ..Analysis::default()
            });
        }

        let analysis = self.analyze(job, files.clone()).await?;
        let culprits = self.culprits.lock().await;
        // A file that brought the engine down may not do so next time.
        let is_whole = !scripts::aliased(&job.scripts, &files)
            .iter()
            .any(|file| culprits.contains_key(&job.key(file)));
        drop(culprits);
        if is_whole {
            let json = serde_json::to_string(&(&analysis.flaws, &analysis.routes, &analysis.gaps))?;
            blobs::keep(job.store, job.team_id, key, json).await?;
        }
        Ok(analysis)
    }
}
