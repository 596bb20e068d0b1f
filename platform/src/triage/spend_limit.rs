//! One call's cap, held while its requests run side by side.

use goosy_protocol::Usd;
use tokio::sync::{Mutex, watch};

use crate::error::{Error, Result};

pub(super) struct SpendLimit {
    pub(super) cap: Usd,
    /// Keeps those who wait in their order, which is that of the findings' weight.
    queue: Mutex<()>,
    balance: watch::Sender<Balance>,
}

#[derive(Clone, Copy, Default)]
struct Balance {
    spent: Usd,
    held: Usd,
}

/// A request's worst case. Dropping it frees that, and counts what was `spent`.
pub(super) struct Hold<'a> {
    spend_limit: &'a SpendLimit,
    amount: Usd,
    pub(super) spent: Usd,
}

impl SpendLimit {
    pub(crate) fn new(cap: Option<Usd>) -> Result<Self> {
        let (cap, most) = (cap.unwrap_or(Usd::DEFAULT_CAP), Usd::MAX_CAP);
        if cap > most {
            return Err(Error::invalid(format!(
                "the cap is {cap}, and can be {most} at most"
            )));
        }
        Ok(Self {
            cap,
            queue: Mutex::default(),
            balance: watch::Sender::default(),
        })
    }

    /// Holds `amount`, waiting for other holds where only they are in its way. Fails with what is
    /// left if that is too little.
    pub(crate) async fn hold(&self, amount: Usd) -> Result<Hold<'_>, Usd> {
        let _turn = self.queue.lock().await;
        let mut changes = self.balance.subscribe();
        loop {
            let Balance { spent, held } = *changes.borrow_and_update();
            if spent + amount > self.cap {
                return Err(self.cap.minus(spent));
            }
            if spent + held + amount <= self.cap {
                self.balance.send_modify(|balance| balance.held += amount);
                return Ok(Hold {
                    spend_limit: self,
                    amount,
                    spent: Usd::ZERO,
                });
            }
            changes.changed().await.ok();
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.spend_limit.balance.send_modify(|balance| {
            balance.held = balance.held.minus(self.amount);
            balance.spent += self.spent;
        });
    }
}
