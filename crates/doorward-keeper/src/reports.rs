//! Calls that a program makes itself, between their check and their report.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use doorward_guard::{Ledger, Money, Status};
use doorward_store::StoreError;
use jiff::Timestamp;
use parking_lot::Mutex;
use uuid::Uuid;

use crate::journal::{Awaiting, Line, OpenCall, Record};
use crate::{Keeper, Ticket, Unavailable};

const MOST_AWAITED: usize = 50_000;
/// A report is believed up to this many times its hold, and this much more for a program that
/// made no estimate.
const BELIEVED_HOLDS: u64 = 10;
const SPARE_MONEY: Money = Money(25_000_000);
const SPARE_TOKENS: u64 = 2_000_000;
const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Awaited(Mutex<HashMap<Uuid, OpenCall>>);

impl Awaited {
    pub fn len(&self) -> usize {
        self.0.lock().len()
    }
}

impl Ticket {
    /// Whether its charge is near enough to its hold to be true. A site's budget cannot be forgiven,
    /// so one wrong report could otherwise stop every call for a month.
    pub fn is_plausible(&self) -> bool {
        let held = self.held.as_ref().map(|(hold, _)| hold.tally).unwrap_or_default();
        let most = |held: u64, spare| held.saturating_mul(BELIEVED_HOLDS).saturating_add(spare);
        let used = self.entry.tally();
        used.money.0 <= most(held.money.0, SPARE_MONEY.0)
            && used.tokens <= most(held.tokens, SPARE_TOKENS)
    }

    /// Keeps the hold, across restarts too, until the call is [`resume`](Keeper::resume)d. If it
    /// is not by `until`, its charge so far stands, since the provider may have billed it.
    pub async fn await_report(mut self, until: Timestamp) -> Result<(), Unavailable> {
        let keeper = self.keeper.clone();
        let has_room = keeper.awaited.len() < MOST_AWAITED;
        let Some((hold, tariff)) = self.held.take_if(|_| has_room) else {
            self.waive();
            self.refuse("store_unavailable");
            return Err(Unavailable);
        };
        self.fail(Status::Timeout, "unreported");
        self.is_done = true;
        let awaits = Some(Awaiting { hold, tariff, until }.into());
        let call = OpenCall { entry: self.entry.clone(), awaits };
        let is_safe = keeper.journal.push(Record::Opened(call.clone()));
        keeper.awaited.0.lock().insert(call.entry.id, call);
        if is_safe || keeper.journal.flush().await.is_ok() {
            return Ok(());
        }
        // The program is told not to make the call.
        if let Some(mut ticket) = keeper.resume(self.entry.id, self.entry.key) {
            ticket.waive();
            ticket.refuse("store_unavailable");
        }
        Err(Unavailable)
    }
}

impl Keeper {
    /// The ticket of a call that awaits its report, for the key that checked it. It is given once.
    pub fn resume(self: &Arc<Self>, id: Uuid, key: Option<Uuid>) -> Option<Ticket> {
        let mut awaited = self.awaited.0.lock();
        awaited.get(&id).filter(|call| call.entry.key == key)?;
        awaited.remove(&id).map(|call| self.ticket_for(call))
    }

    /// Ends the calls that the last run left open, and holds room again for awaited calls.
    pub(crate) async fn take_up_open_calls(&self) -> Result<(), StoreError> {
        let calls = self.store.open_calls::<OpenCall>().await?;
        let (awaited, cut): (Vec<_>, Vec<_>) =
            calls.into_iter().partition(|call| call.awaits.is_some());
        if !cut.is_empty() {
            let lines: Vec<_> =
                cut.into_iter().map(|call| Line::new(Record::Closed(call.entry))).collect();
            self.commit(Uuid::now_v7(), None, &lines).await?;
        }
        for call in awaited {
            if let Some(Awaiting { hold, .. }) = call.awaits.as_deref() {
                self.with_ledger(&hold.accounts, |ledger: &mut Ledger, _| ledger.restore(hold))
                    .await?;
            }
            self.awaited.0.lock().insert(call.entry.id, call);
        }
        Ok(())
    }

    pub(crate) async fn expire_reports(self: Arc<Self>) {
        loop {
            let now = self.now();
            let is_late =
                |call: &OpenCall| call.awaits.as_ref().is_none_or(|awaits| awaits.until <= now);
            let late: Vec<_> = self.awaited.0.lock().extract_if(|_, call| is_late(call)).collect();
            late.into_iter().for_each(|(_, call)| drop(self.ticket_for(call)));
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }

    fn ticket_for(self: &Arc<Self>, call: OpenCall) -> Ticket {
        let mut ticket = Ticket::of(self, call.entry);
        let waited = self.now().duration_since(ticket.entry.at).as_millis();
        ticket.entry.latency_ms = waited.clamp(0, u32::MAX.into()) as u32;
        ticket.held = call.awaits.map(|awaits| (awaits.hold, awaits.tariff));
        ticket.is_open = true;
        ticket
    }
}
