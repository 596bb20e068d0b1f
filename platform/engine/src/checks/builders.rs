//! A flaw is where the harm is built, also where a helper builds it and returns it to many callers.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Hit;
use crate::domain::Move;
use crate::link::Site;
use crate::solve::{Place, Step};

/// A text that is returned to more sinks than this is one flaw, in the function that builds it.
const SINKS: usize = 16;

pub(super) fn gather(hits: &mut [Hit]) {
    let key = |hit: &Hit| {
        let way = way_to_builder(hit)?;
        Some((
            hit.rule,
            Vec::<Site>::from_iter(way.iter().map(|it| it.site)),
        ))
    };
    let keys = Vec::from_iter(hits.iter().map(key));
    let mut sinks = FxHashMap::<_, FxHashSet<_>>::default();
    for (key, hit) in keys.iter().zip(hits.iter()).filter(|it| it.0.is_some()) {
        let place = hit.builder.map_or(hit.site, |it| it.site);
        sinks.entry(key).or_default().insert(place);
    }
    for (key, hit) in keys.iter().zip(hits) {
        if sinks.get(key).is_some_and(|it| it.len() > SINKS)
            && let Some(&Step { site, function, .. }) = way_to_builder(hit).and_then(<[_]>::last)
        {
            hit.builder = Some(Place {
                site,
                call: site,
                function,
            });
        }
    }
}

/// The steps up to where data is first built into a text, if the function then returns that.
fn way_to_builder(hit: &Hit) -> Option<&[Step]> {
    let steps = hit.trail.as_ref()?.steps().as_slice();
    let built = steps.iter().position(|it| it.kind == Move::Build)?;
    let mut later = steps[built..].iter();
    later
        .any(|it| it.kind == Move::Return && it.function == steps[built].function)
        .then(|| &steps[..=built])
}
