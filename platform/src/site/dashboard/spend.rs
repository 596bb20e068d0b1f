//! What the team's requests to models have cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use askama::Template;
use goosy_protocol::Usd;

use super::Reader;
use super::chart::Chart;
use super::words::{DAY, Moment, dollars};
use crate::site::page::{Frame, Page};
use crate::store::now;
use crate::store::overview::{self, Spending};

const DAYS: i64 = 30;

#[derive(Template)]
#[template(path = "dashboard/spend.html")]
struct Spend<'a> {
    frame: &'a Frame<'a>,
    today: String,
    week: String,
    month: String,
    requests: u64,
    daily_cap: Option<String>,
    chart: Chart,
    tables: [(&'static str, Vec<Share<'a>>); 2],
}

/// A name, its requests and their cost.
type Share<'a> = (&'a str, (u64, Usd));

pub(super) async fn show(reader: Reader) -> Page {
    let today = now() / DAY;
    let first = today - (DAYS - 1);
    let all = overview::spending(&reader.app.store, reader.team_id(), first * DAY).await?;
    let between = |from: i64, to: i64| -> Usd {
        let days = all.iter().filter(|it| (from..=to).contains(&it.day));
        days.map(|it| it.cost).sum()
    };
    let column = |day| {
        let (date, cost) = (Moment(day * DAY).date(), between(day, day));
        let title = format!("{date}: {}", dollars(cost));
        (date, title, vec![("cost", cost.nanos())])
    };
    let columns = (first..=today).map(column).collect();
    let frame = &reader.visitor.frame(None);
    let page = Spend {
        frame,
        today: dollars(between(today, today)),
        week: dollars(between(today - 6, today)),
        month: dollars(between(first, today)),
        requests: all.iter().map(|it| it.requests).sum(),
        daily_cap: reader.app.config.models.daily_cap.map(dollars),
        chart: Chart::new(columns, |nanos| Usd::from_nanos(nanos).to_string()),
        tables: [
            ("Model", shares(&all, |it| &it.model)),
            (
                "User",
                shares(&all, |it| it.user.as_deref().unwrap_or("(removed)")),
            ),
        ],
    };
    super::show(frame, page)
}

/// The dearest first.
fn shares(all: &[Spending], name: fn(&Spending) -> &str) -> Vec<Share<'_>> {
    let mut sums = BTreeMap::<_, (u64, Usd)>::new();
    for spending in all {
        let sum = sums.entry(name(spending)).or_default();
        *sum = (sum.0 + spending.requests, sum.1 + spending.cost);
    }
    let mut shares = Vec::from_iter(sums);
    shares.sort_by_key(|(_, (_, cost))| Reverse(*cost));
    shares
}
