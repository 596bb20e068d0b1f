//! The caps that hold across processes. A request is charged at its worst case before it is sent.
//! If its process dies, that stands.

use goosy_protocol::Usd;

use crate::error::Result;
use crate::store::charges::{self, Claim};
use crate::store::{Lock, Store, now, seconds};

#[derive(PartialEq, Eq)]
pub(super) enum Reservation {
    /// The id of the charge.
    Made(i64),
    /// The same question is out already.
    BeingAsked,
    /// It may fit under the caps once other requests are settled.
    Crowded,
    /// Only this much of the caller's cap is left.
    OverOwnCap(Usd),
    /// Only this much of the daily cap is left.
    OverCap(Usd),
}

pub(super) async fn reserve(
    store: &Store,
    claim: Claim<'_>,
    daily_cap: Option<Usd>,
) -> Result<Reservation> {
    let team_id = claim.caller.team_id;
    let txn = store.write_under(Lock::Charges(team_id)).await?;
    let mut waiting = Vec::new();
    for row in charges::open(&txn, team_id, now() - seconds(claim.lasts)).await? {
        if !store
            .is_gone(row.runner.as_deref().unwrap_or_default())
            .await?
        {
            waiting.push(row);
        }
    }
    if waiting.iter().any(|row| row.question == claim.question) {
        return Ok(Reservation::BeingAsked);
    }
    let held = |of: Option<&str>| -> Usd {
        let rows = waiting
            .iter()
            .filter(|row| of.is_none() || row.request.as_deref() == of);
        rows.map(|row| Usd::from_nanos(row.nano_usd.unsigned_abs()))
            .sum()
    };
    // `None` where it fits.
    let judge = |cap: Usd, charged: Usd, held: Usd, over: fn(Usd) -> Reservation| {
        let settled = charged.minus(held);
        match settled + claim.worst > cap {
            true => Some(over(cap.minus(settled))),
            false => (charged + claim.worst > cap).then_some(Reservation::Crowded),
        }
    };
    let own = charges::spent(&txn, team_id, claim.request).await?;
    let mut refusal = judge(
        claim.cap,
        own,
        held(Some(claim.request)),
        Reservation::OverOwnCap,
    );
    if let Some(cap) = daily_cap.filter(|_| refusal.is_none()) {
        let midnight = now() - now() % (24 * 3600);
        let today = charges::since(&txn, team_id, midnight).await?;
        refusal = judge(cap, today, held(None), Reservation::OverCap);
    }
    if let Some(refusal) = refusal {
        return Ok(refusal);
    }
    let id = charges::insert(&txn, &claim).await?;
    txn.commit().await?;
    Ok(Reservation::Made(id))
}
