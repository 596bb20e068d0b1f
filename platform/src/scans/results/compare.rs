//! New, fixed and unchanged. This knows two lists of entries and nothing of where they came from,
//! so the earlier one may be a previous scan, the base of a diff or a saved report.

use std::collections::HashMap;
use std::hash::Hash;

use goosy_protocol::{Entry, FindingId, FixedFinding, Kind, RelPath};

use crate::findings::decision::{are_among, is_same_secret};

/// What the later scan could see.
pub(super) trait Visibility {
    /// Whether it would report this finding, given that its files were analysed.
    fn reports_on(&self, old: &Entry) -> bool;
    fn file(&self, kind: Kind, path: &RelPath) -> FileState;
}

/// What became of a file in the later scan, for one kind of finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileState {
    Analyzed,
    NotAnalyzed,
    Gone,
}

pub(super) struct Comparison<'a> {
    /// For each current entry, in order, what it was.
    pub(super) former: Vec<Option<&'a Entry>>,
    pub(super) fixed: Vec<FixedFinding>,
    /// The earlier entries about which this scan says nothing.
    pub(super) unseen: Vec<&'a Entry>,
}

pub(super) fn compare<'a>(
    earlier: &'a [Entry],
    current: &'a [Entry],
    visibility: &impl Visibility,
) -> Comparison<'a> {
    let mut pairing = Pairing {
        left: earlier.iter().map(Some).collect(),
        current,
        former: vec![None; current.len()],
    };
    // Like findings of a file are renumbered when one comes or goes, so their data decides first.
    let place = |it: &'a Entry| (&it.path, &it.fingerprint.shape);
    let data = |it: &'a Entry| (&it.fingerprint.sources, &it.fingerprint.digest);
    pairing.in_order(|it| (place(it), data(it)));
    pairing.in_order(place);
    // The sink was rewritten and the same data still reaches it, as after a fix that is none.
    let has_flow = |old: &Entry| !old.fingerprint.sources.is_empty();
    pairing.where_unique(has_flow, |it| (&it.path, &it.fingerprint.scope, data(it)));
    pairing.by_sink(earlier);
    // A key's call reads otherwise once the key is masked. Its digest tells another key.
    let key = crate::findings::rules::get(goosy_secrets::KEY_RULE, Kind::Code);
    let is_key = |old: &Entry| old.title == key.title;
    for (from, to) in pairing.groups(is_key, |it| (&it.path, &it.fingerprint.scope)) {
        if from.len() == to.len() {
            pairing.join(from, to);
        }
    }

    let mut unseen = Vec::new();
    for old in &mut pairing.left {
        unseen.extend(old.take_if(|old| !would_be_seen(old, visibility)));
    }
    // Like files of a moved folder are told apart by their names; a renamed one has only its shape.
    let shape = |it: &'a Entry| (&it.fingerprint.shape, it.fingerprint.ordinal);
    let is_gone = |old: &Entry| visibility.file(old.kind, &old.path) == FileState::Gone;
    pairing.where_unique(is_gone, |it| (shape(it), it.path.file_name()));
    pairing.where_unique(is_gone, shape);
    Comparison {
        fixed: pairing.fixed(),
        former: pairing.former,
        unseen,
    }
}

/// Whether a finding that was there already counts as new.
pub(super) fn is_worse(now: &Entry, old: &Entry) -> bool {
    now.severity > old.severity
        || now.confidence > old.confidence
        || gained_a_source(now, old)
        || is_same_secret(&now.fingerprint.digest, &old.fingerprint.digest) == Some(false)
}

/// Whether `old` is located at the sink for which `now` builds the text.
pub(super) fn is_at_sink_of(now: &Entry, old: &Entry) -> bool {
    let sink = now.fingerprint.sink.as_ref();
    sink.is_some_and(|it| (&it.path, &it.shape) == (&old.path, &old.fingerprint.shape))
}

struct Pairing<'a> {
    /// The earlier entries that are not yet accounted for.
    left: Vec<Option<&'a Entry>>,
    current: &'a [Entry],
    former: Vec<Option<&'a Entry>>,
}

/// Indices of earlier and of current entries.
type Group = (Vec<usize>, Vec<usize>);

impl<'a> Pairing<'a> {
    /// Pairs entries of equal `key`: those with the same ordinal, then the first with the first.
    fn in_order<K: Hash + Eq>(&mut self, key: impl Fn(&'a Entry) -> K) {
        for by_ordinal in [true, false] {
            let key = |it: &'a Entry| (key(it), by_ordinal.then_some(it.fingerprint.ordinal));
            for (from, to) in self.groups(|_| true, key) {
                self.join(from, to);
            }
        }
    }

    /// Pairs an `eligible` earlier entry with one of equal `key`, where each is the only candidate.
    fn where_unique<K: Hash + Eq>(
        &mut self,
        eligible: impl Fn(&Entry) -> bool,
        key: impl Fn(&'a Entry) -> K,
    ) {
        for (from, to) in self.groups(eligible, key) {
            if from.len() == 1 && to.len() == 1 {
                self.join(from, to);
            }
        }
    }

    /// Pairs each entry at a caller with the one at its sink, which may answer for several.
    fn by_sink(&mut self, earlier: &'a [Entry]) {
        let place = |it: &'a Entry| (&it.path, &it.fingerprint.shape, it.fingerprint.ordinal);
        let places: HashMap<_, _> = earlier.iter().map(place).zip(0..).collect();
        for (now, former) in self.current.iter().zip(&mut self.former) {
            if let Some(sink) = now.fingerprint.sink.as_ref().filter(|_| former.is_none())
                && let Some(&at) = places.get(&(&sink.path, &sink.shape, sink.ordinal))
            {
                (*former, self.left[at]) = (Some(&earlier[at]), None);
            }
        }
    }

    fn groups<K: Hash + Eq>(
        &self,
        eligible: impl Fn(&Entry) -> bool,
        key: impl Fn(&'a Entry) -> K,
    ) -> Vec<Group> {
        let mut groups = HashMap::<K, Group>::new();
        for (at, old) in self.left.iter().enumerate() {
            if let Some(old) = old.filter(|old| eligible(old)) {
                groups.entry(key(old)).or_default().0.push(at);
            }
        }
        for (at, now) in self.current.iter().enumerate() {
            if self.former[at].is_none()
                && let Some(group) = groups.get_mut(&key(now))
            {
                group.1.push(at);
            }
        }
        groups.into_values().collect()
    }

    fn join(&mut self, from: Vec<usize>, to: Vec<usize>) {
        for (from, to) in from.into_iter().zip(to) {
            self.former[to] = self.left[from].take();
        }
    }

    /// When the first of two like findings is fixed, the second takes over its id. The id that is
    /// given as fixed is the one that this leaves free, so that none is both fixed and open.
    fn fixed(&self) -> Vec<FixedFinding> {
        let heirs = self.current.iter().zip(&self.former);
        let heirs = heirs.filter_map(|(now, old)| Some((&now.id, &(*old)?.id)));
        let mut given_up: HashMap<&FindingId, &FindingId> = heirs.collect();
        let gone = self.left.iter().flatten().filter(|old| !old.suppressed);
        gone.map(|old| {
            let mut id = &old.id;
            while let Some(next) = given_up.remove(id) {
                id = next;
            }
            FixedFinding {
                id: id.clone(),
                title: old.title.clone(),
                path: old.path.clone(),
            }
        })
        .collect()
    }
}

/// Whether the finding's absence means anything.
fn would_be_seen(old: &Entry, visibility: &impl Visibility) -> bool {
    let mut files = old.fingerprint.via.iter().chain([&old.path]);
    visibility.reports_on(old)
        && files.all(|path| visibility.file(old.kind, path) != FileState::NotAnalyzed)
}

fn gained_a_source(now: &Entry, old: &Entry) -> bool {
    let sink = now.fingerprint.sink.as_ref();
    let sink = sink.filter(|_| is_at_sink_of(now, old));
    let sources = sink.map_or(&now.fingerprint.sources, |sink| &sink.sources);
    !are_among(sources, &old.fingerprint.sources)
}
