//! Flaws that are located at the callers of one sink. Each may have been a part of a finding at
//! that sink, which earlier scans, reports and decisions know by its own id.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use goosy_engine::Flaw;
use goosy_protocol::{RelPath, SharedSink};

use super::id::{self, FindingKey};

/// What tells apart two sources that have the same code.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Site<'a> {
    At(&'a RelPath, u32, u32),
    /// A trace shows one source only. The others count as separate ones: a flaw's and a source's index.
    Unknown(usize, usize),
}

/// For each of `flaws`, its sink if it is not located there.
pub(super) fn shared(project: &str, flaws: &[Flaw]) -> Vec<Option<Box<SharedSink>>> {
    if flaws.iter().all(|flaw| flaw.sink.is_none()) {
        return vec![None; flaws.len()];
    }
    let id = |flaw| {
        let (path, identity) = at_sink(flaw);
        identity.id(project, path)
    };
    let mut reaching = HashMap::<_, BTreeMap<String, BTreeSet<Site<'_>>>>::new();
    for (index, flaw) in flaws.iter().enumerate() {
        let only = flaw.trace.first().filter(|_| flaw.sources.len() == 1);
        let sites = reaching.entry(id(flaw)).or_default();
        for (nth, source) in id::sources(flaw).into_iter().enumerate() {
            let site = only.map(|step| Site::At(&step.path, step.line, step.column));
            let site = site.unwrap_or(Site::Unknown(index, nth));
            sites.entry(source).or_default().insert(site);
        }
    }
    let describe = |flaw| {
        let ((path, identity), id) = (at_sink(flaw), id(flaw));
        let own = id::sources(flaw);
        let alike = reaching[&id].iter().filter(|(code, _)| own.contains(code));
        let sources = alike.flat_map(|(code, sites)| sites.iter().map(|_| code.clone()));
        Box::new(SharedSink {
            path: path.clone(),
            shape: identity.fingerprint().shape,
            ordinal: identity.ordinal,
            sources: sources.collect(),
            id,
        })
    };
    let sinks = flaws.iter();
    Vec::from_iter(sinks.map(|flaw| flaw.sink.is_some().then(|| describe(flaw))))
}

fn at_sink(flaw: &Flaw) -> (&RelPath, FindingKey<'_>) {
    let (path, symbol, text, ordinal) = match &flaw.sink {
        Some(sink) => (&sink.path, &sink.symbol, &sink.sink_text, sink.ordinal),
        None => (&flaw.path, &flaw.symbol, &flaw.sink_text, flaw.ordinal),
    };
    let identity = FindingKey {
        rule_id: &flaw.rule_id,
        symbol,
        text,
        ordinal,
    };
    (path, identity)
}
