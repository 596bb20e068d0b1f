//! Lists by number, kept as bytes, so that loading them all costs a copy and reading one costs little.

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(crate) struct Packed {
    /// For each list, in order of their numbers: that number, and where the list ends in `items`.
    #[serde(with = "serde_bytes")]
    index: Vec<u8>,
    #[serde(with = "serde_bytes")]
    items: Vec<u8>,
}

impl Packed {
    /// From items that are sorted by the numbers of their lists.
    pub(crate) fn new<T: Serialize + Sync>(sorted: &[(u64, T)]) -> Self {
        let lists = sorted.par_chunk_by(|a, b| a.0 == b.0);
        let stretches = lists.fold(
            <(Vec<_>, Vec<_>)>::default,
            |(mut ends, mut items), list| {
                for (_, item) in list {
                    items = postcard::to_extend(item, items).expect("a vector takes any bytes");
                }
                ends.push((list[0].0, items.len()));
                (ends, items)
            },
        );
        let (mut index, mut items) = (Vec::new(), Vec::new());
        for (ends, more) in stretches.collect::<Vec<_>>() {
            for (number, end) in ends {
                index.extend(number.to_le_bytes());
                index.extend(((items.len() + end) as u64).to_le_bytes());
            }
            items.extend(more);
        }
        Self { index, items }
    }

    fn rows(&self) -> &[[[u8; 8]; 2]] {
        self.index.as_chunks().0.as_chunks().0
    }

    pub(crate) fn numbers(&self) -> impl Iterator<Item = u64> {
        self.rows().iter().map(|row| u64::from_le_bytes(row[0]))
    }

    fn position(&self, number: u64) -> Option<usize> {
        let found = (self.rows()).binary_search_by_key(&number, |row| u64::from_le_bytes(row[0]));
        found.ok()
    }

    /// The list with this number, whose items must be asked for as they were given.
    pub(crate) fn get<T: DeserializeOwned>(&self, number: u64) -> Vec<T> {
        let end = |position: usize| u64::from_le_bytes(self.rows()[position][1]) as usize;
        let mut rest = self.position(number).map_or(&[][..], |position| {
            &self.items[position.checked_sub(1).map_or(0, end)..end(position)]
        });
        let mut list = Vec::new();
        while !rest.is_empty() {
            let (item, more) = postcard::take_from_bytes(rest).expect("this was packed as such");
            list.push(item);
            rest = more;
        }
        list
    }
}
