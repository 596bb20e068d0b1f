//! Stacked bars, as the numbers of an SVG drawing.

use goosy_protocol::Severity;

use super::words::{DAY, HOUR, Moment, gravest_first};
use crate::findings::tallies::Counts;

/// The drawing's height, in its own units. A bar with its gap is ten wide.
const HEIGHT: f64 = 1000.0;
const BARS: i64 = 48;
/// What one bar can stand for: the shortest with which the whole series fits.
const SPANS: [i64; 9] = [
    60,
    5 * 60,
    15 * 60,
    HOUR,
    4 * HOUR,
    12 * HOUR,
    DAY,
    2 * DAY,
    7 * DAY,
];

pub(super) struct Chart {
    pub(super) bars: Vec<Bar>,
    /// The values at the top, the middle and the foot.
    pub(super) scale: [String; 3],
    /// The times of the first, the middle and the last bar.
    pub(super) times: [String; 3],
    /// What it shows, for someone who cannot see it.
    pub(crate) summary: String,
}

pub(super) struct Bar {
    pub(super) title: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    pub(crate) class: &'static str,
    pub(super) y: f64,
    pub(super) height: f64,
}

/// A bar's time, its title, and its parts from the foot up.
pub(super) type Column = (String, String, Vec<(&'static str, u64)>);

impl Chart {
    pub(crate) fn new(columns: Vec<Column>, unit: impl Fn(u64) -> String) -> Self {
        let total = |(.., parts): &Column| parts.iter().map(|part| part.1).sum::<u64>();
        let top = ceiling(columns.iter().map(total).max().unwrap_or_default());
        let time = |index: usize| columns.get(index).map(|it| it.0.clone());
        let last = columns.len().saturating_sub(1);
        let times = [0, last / 2, last].map(|index| time(index).unwrap_or_default());
        let summary = columns.last().map(|it| it.1.clone()).unwrap_or_default();
        let bar = |(_, title, parts): Column| {
            let mut y = HEIGHT;
            let block = |(class, value): (&'static str, u64)| {
                let height = (value as f64 / top as f64 * HEIGHT * 10.0).round() / 10.0;
                y = ((y - height) * 10.0).round() / 10.0;
                Block { class, y, height }
            };
            let parts = parts.into_iter().filter(|part| part.1 > 0);
            let blocks = parts.map(block).collect();
            Bar { title, blocks }
        };
        Self {
            bars: columns.into_iter().map(bar).collect(),
            scale: [top, top / 2, 0].map(unit),
            times,
            summary,
        }
    }

    /// Each bar has the counts as they were at the end of its time. `series` is oldest first.
    pub(super) fn of_findings(series: &[(i64, Counts)], now: i64) -> Option<Self> {
        let age = now - series.first()?.0;
        let fitting = SPANS.into_iter().find(|span| span * (BARS - 1) >= age);
        let span = fitting.unwrap_or(SPANS[SPANS.len() - 1]);
        let column = |index: i64| {
            let start = Moment((now / span - (BARS - 1) + index) * span);
            let time = match span {
                DAY.. => start.date(),
                HOUR.. => format!("{} {}", start.date(), start.clock()),
                _ => format!("{} UTC", start.clock()),
            };
            let known = series.partition_point(|(at, _)| *at < start.0 + span);
            let Some((_, counts)) = series[..known].last() else {
                return (time.clone(), format!("{time}: not scanned yet"), Vec::new());
            };
            let parts = gravest_first(*counts);
            let told = parts.iter().filter(|part| part.1 > 0);
            let told: String = told.map(|(it, count)| format!(", {count} {it}")).collect();
            let title = format!("{time}: {} open{told}", counts.iter().sum::<u64>());
            let named = |(severity, count)| (Severity::as_str(severity), count);
            (time, title, parts.into_iter().map(named).collect())
        };
        let columns = (0..BARS).map(column).collect();
        Some(Self::new(columns, |count| count.to_string()))
    }
}

/// A round number from `most` up, whose half is whole.
fn ceiling(most: u64) -> u64 {
    let unit = 10_u64.pow(most.max(1).ilog10());
    let steps = [10, 12, 16, 20, 30, 40, 50, 60, 80, 100].into_iter();
    let round = steps.map(|tenths| unit.saturating_mul(tenths) / 10);
    let mut even = round.filter(|top| top % 2 == 0);
    even.find(|top| *top >= most).unwrap_or(most)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_has_the_counts_at_the_end_of_its_day_and_none_before_the_first_scan() {
        let series = [
            (70 * DAY, [0, 0, 0, 9, 0]),
            (70 * DAY + HOUR, [0, 0, 2, 3, 0]),
            (99 * DAY, [0; 5]),
        ];
        let chart = Chart::of_findings(&series, 100 * DAY).unwrap();
        let titles = [16, 17, 45, 46].map(|index| &*chart.bars[index].title);
        let expected = [
            "1970-03-11: not scanned yet",
            "1970-03-12: 5 open, 3 high, 2 medium",
            "1970-04-09: 5 open, 3 high, 2 medium",
            "1970-04-10: 0 open",
        ];
        assert_eq!(titles, expected);
        assert_eq!(chart.scale, ["6", "3", "0"]);
        let blocks = chart.bars[17].blocks.iter().map(|it| (it.class, it.y));
        assert_eq!(Vec::from_iter(blocks), [("high", 500.0), ("medium", 166.7)]);
    }

    #[test]
    fn the_scale_is_round_and_holds_the_highest_bar() {
        let tops = [0, 1, 3, 9, 10, 11, 41, 99, 1234].map(ceiling);
        assert_eq!(tops, [2, 2, 4, 10, 10, 12, 50, 100, 1600]);
    }
}
