//! Runs the analyses that a scan needs: one of its files, and for a diff one of its base too.
//! Other scanners' results join them here.

use goosy_engine::Analysis;
use goosy_protocol::{Baseline, Earlier, Entry, FileEntry, Kind, Manifest};

use super::engine::{Engines, Job};
use super::results::RawResults;
use super::semgrep;
use crate::config::Semgrep;
use crate::dependencies::{self, Sources};
use crate::error::Result;
use crate::selection::{code_files, others_files};
use crate::store::blobs;

/// All that looks at a scan's files.
pub(crate) struct Analysers<'a> {
    pub(crate) engines: &'a Engines,
    pub(crate) advisories: &'a Sources,
    pub(crate) semgrep: Option<&'a Semgrep>,
}

/// What the scan sees, and the findings of its baseline if it names one.
pub(crate) async fn with_baseline<'a>(
    analysers: &Analysers<'_>,
    job: &Job<'_>,
    manifest: &'a Manifest,
) -> Result<(RawResults<'a>, Option<Vec<Entry>>)> {
    let (mut results, mut earlier) = own(analysers, job, manifest).await?;
    if manifest.imports.is_empty() && !manifest.all_source {
        return Ok((results, earlier));
    }
    let texts = |files| blobs::load_all(job.store, job.team_id, others_files(manifest, files));
    let (code, base) = (
        texts(&manifest.files).await?,
        texts(manifest.base_files()).await?,
    );
    let mut imports = manifest.imports.clone();
    if manifest.all_source {
        imports.extend(semgrep::run(analysers.semgrep, manifest, &code).await);
    }
    let inherited = results.import(imports, &code, &base);
    if let Some(earlier) = &mut earlier {
        earlier.extend(inherited);
    }
    Ok((results, earlier))
}

/// What goosy's own analysers see.
async fn own<'a>(
    analysers: &Analysers<'_>,
    job: &Job<'_>,
    manifest: &'a Manifest,
) -> Result<(RawResults<'a>, Option<Vec<Entry>>)> {
    let own: Vec<_> = code_files(manifest, &manifest.files).collect();
    let analyze = |files| analysers.engines.analyze(job, files);
    let Some(base) = manifest.base() else {
        let saved = manifest.baseline.as_ref().and_then(|it| match &it.earlier {
            Earlier::Report { findings, .. } => Some(findings.clone()),
            Earlier::Files { .. } => None,
        });
        return Ok((
            one_side(analysers, job, manifest, analyze(own), true).await?,
            saved,
        ));
    };
    let audits = touches_dependencies(manifest);
    let base_code = || code_files(&base, &base.files);
    let base_job = job.for_base(&base);
    let base_analysis = analysers
        .engines
        .analyze_base(&base_job, base_code().collect());
    let earlier = one_side(analysers, job, &base, base_analysis, audits).await?;

    // A change is judged by its base's models. Its own only show what it would hide.
    let is_model = |file: &&FileEntry| file.path.is_model();
    let (own_models, code): (Vec<_>, Vec<_>) = own.iter().copied().partition(is_model);
    let base_models: Vec<_> = base_code().filter(is_model).collect();
    let is_remodelled = own_models != base_models;
    let mut results = one_side(
        analysers,
        job,
        manifest,
        analyze([base_models, code].concat()),
        audits,
    )
    .await?;
    results.note_checks_dropped_since(&earlier);
    if is_remodelled {
        let mut remodelled = one_side(analysers, job, manifest, analyze(own), audits).await?;
        remodelled.note_checks_dropped_since(&earlier);
        results.note_hidden_in(&remodelled);
    }
    results.forgive_gaps_of(&earlier);
    results.note_routes_unknown_to(&earlier);
    Ok((results, Some(earlier.entries())))
}

/// A diff that changes no lockfile, and hides none, brings no vulnerable package in. It needs no
/// advisories, and so works offline.
fn touches_dependencies(manifest: &Manifest) -> bool {
    let files = |side| dependencies::wanted(manifest, side);
    let hides = |it: &Baseline| !(it.newly_excluded.is_empty() && it.newly_disabled.is_empty());
    files(&manifest.files) != files(manifest.base_files())
        || manifest.baseline.as_ref().is_some_and(hides)
}

async fn one_side<'a>(
    analysers: &Analysers<'_>,
    job: &Job<'_>,
    manifest: &'a Manifest,
    analysis: impl Future<Output = Result<Analysis>>,
    audits: bool,
) -> Result<RawResults<'a>> {
    let analysis = async {
        match manifest.kinds.contains(&Kind::Code) {
            true => analysis.await,
            false => Ok(Analysis::default()),
        }
    };
    let audit = async {
        match audits && manifest.kinds.contains(&Kind::Dependency) {
            true => dependencies::audit(analysers.advisories, job.team_id, manifest)
                .await
                .map(Some),
            false => Ok(None),
        }
    };
    let (analysis, audit) = tokio::try_join!(analysis, audit)?;
    Ok(RawResults::new(manifest, analysis, audit))
}
