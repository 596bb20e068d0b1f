//! What is known of the letters of a string while it is built.

use smallvec::{SmallVec, smallvec};

use crate::class::Classes;
use crate::context;
use crate::domain::{Atom, HOLE, Limits, TEXT_IN_PROGRESS, Value};

/// The ways in which a string may read so far.
pub(super) struct Spellings<'l> {
    pub(super) texts: SmallVec<[String; 1]>,
    /// Whether those without a hole are all that it can be, letter for letter.
    pub(super) is_exact: bool,
    /// Whether some were left out.
    pub(super) is_sample: bool,
    /// Whether a part of one was.
    is_cut: bool,
    /// The classes in whose language a part reads that was left out.
    shaped: Classes,
    limits: &'l Limits,
}

impl<'l> Spellings<'l> {
    pub(super) fn new(limits: &'l Limits) -> Self {
        Self {
            texts: smallvec![String::new()],
            is_exact: true,
            is_sample: false,
            is_cut: false,
            shaped: Classes::NONE,
            limits,
        }
    }

    pub(super) fn all(&self, test: impl Fn(&str) -> bool) -> bool {
        self.texts.iter().all(|text| test(text))
    }

    pub(super) fn add(&mut self, part: &Value) {
        let mut endings = SmallVec::<[std::borrow::Cow<'_, str>; 2]>::new();
        for atom in part.atoms() {
            self.is_exact &= !matches!(atom, Atom::Text(_));
            let ending = match atom {
                Atom::Str(text) | Atom::Text(text) => (&**text).into(),
                Atom::Int(number) => number.to_string().into(),
                _ => "\u{1}".into(),
            };
            endings.extend((!endings.contains(&ending)).then_some(ending));
        }
        endings.extend(endings.is_empty().then(|| "\u{1}".into()));
        endings.sort_by_key(|ending| std::cmp::Reverse(ending.len()));
        if self.texts.len() * endings.len() > self.limits.spellings {
            // An empty start must stay one: data after it leads the text.
            let lacks_start =
                self.texts.iter().any(String::is_empty) && endings.iter().any(|it| it.is_empty());
            (self.is_exact, self.is_sample) = (
                false,
                self.is_sample | lacks_start | self.texts.iter().any(String::is_empty),
            );
            self.shaped = endings
                .drain(1..)
                .fold(self.shaped, |all, it| all | context::shape(&it));
        }
        let (last, others) = (endings.pop().unwrap_or_default(), endings);
        let more = others
            .iter()
            .flat_map(|ending| self.texts.iter().map(move |text| format!("{text}{ending}")));
        let mut texts: SmallVec<_> = more.collect();
        texts.extend(
            std::mem::take(&mut self.texts)
                .into_iter()
                .map(|text| text + &last),
        );
        self.texts = texts;
        self.shorten(self.limits.text.max(TEXT_IN_PROGRESS));
    }

    /// Keeps the two ends of each text that is longer than this.
    fn shorten(&mut self, most: usize) {
        for text in self.texts.iter_mut().filter(|text| text.len() > most) {
            (self.shaped, self.is_cut) = (self.shaped | context::shape(text), true);
            let middle =
                text.floor_char_boundary(most / 2)..text.ceil_char_boundary(text.len() - most / 4);
            text.replace_range(middle, "\u{1}");
        }
    }

    pub(super) fn shape(&self) -> Classes {
        self.texts
            .iter()
            .fold(self.shaped, |all, text| all | context::shape(text))
    }

    pub(super) fn atoms(mut self) -> Value {
        self.shorten(self.limits.text);
        let atom = |text: String| match text.contains(HOLE) {
            true if text.chars().all(|c| c == HOLE) => Atom::Unknown,
            false if self.is_exact => Atom::Str(text.into()),
            _ => Atom::Text(text.into()),
        };
        self.texts
            .into_iter()
            .map(atom)
            .chain(self.is_cut.then_some(Atom::Several))
            .collect()
    }
}
