//! The ledger, with its accounts read from the store on first use and forgotten when idle.

use doorward_guard::{Account, Calendar, Cap, Hold, Ledger, Reading, Span, Tally};
use doorward_store::StoreError;
use parking_lot::Mutex;

use crate::{Keeper, Unavailable};

/// About 15 MB of counters.
const MOST_ACCOUNTS: usize = 30_000;

#[derive(Default)]
pub(crate) struct Counters(Mutex<State>);

#[derive(Default)]
struct State {
    ledger: Ledger,
    /// How many times accounts have been forgotten.
    purges: u64,
}

impl Counters {
    pub fn settle(&self, hold: Hold, used: Tally) {
        self.0.lock().ledger.settle(hold, used);
    }

    pub fn new_era(&self) -> u64 {
        self.0.lock().ledger.new_era()
    }

    /// Every call that was settled before `era` must be in the store by now.
    pub fn forget(&self, era: u64) {
        let mut state = self.0.lock();
        state.purges += u64::from(state.ledger.forget(era, MOST_ACCOUNTS));
    }
}

impl Keeper {
    /// How many calls hold room.
    pub fn holds(&self) -> usize {
        self.counters.0.lock().ledger.holds()
    }

    /// How many accounts' counters are in memory. It levels off, however many people call.
    pub fn accounts_in_memory(&self) -> usize {
        self.counters.0.lock().ledger.accounts()
    }

    /// How full each cap is.
    pub async fn read(&self, caps: &[Cap]) -> Result<Vec<Reading>, Unavailable> {
        let accounts: Vec<_> = caps.iter().map(|cap| cap.account.clone()).collect();
        let read = |ledger: &mut Ledger, at: Calendar| {
            caps.iter().map(|cap| ledger.read(cap, &at)).collect()
        };
        Ok(self.with_ledger(&accounts, read).await?)
    }

    /// What an account has used in a span, forgiven or not, and what it holds.
    pub async fn standing(
        &self,
        account: &Account,
        span: Span,
    ) -> Result<(Tally, Tally), Unavailable> {
        let read = |ledger: &mut Ledger, at: Calendar| ledger.standing(account, span, &at);
        Ok(self.with_ledger(std::slice::from_ref(account), read).await?)
    }

    /// Runs `step` alone on a ledger that knows `accounts`. The time is read under the same lock,
    /// so that a call from before midnight is never checked against the day after.
    pub(crate) async fn with_ledger<T>(
        &self,
        accounts: &[Account],
        step: impl FnOnce(&mut Ledger, Calendar) -> T,
    ) -> Result<T, StoreError> {
        let view = self.view();
        let (mut stored, mut purges) = (Vec::<(&Account, Vec<_>)>::new(), 0);
        loop {
            let missing: Vec<_> = {
                let mut state = self.counters.0.lock();
                // Meanwhile another call may have opened an account, used it, and let it be
                // forgotten. What was read would then be stale.
                if state.purges != purges {
                    stored.clear();
                }
                for (account, postings) in stored.drain(..) {
                    state.ledger.open(account, &postings);
                }
                if accounts.iter().all(|account| state.ledger.knows(account)) {
                    return Ok(step(&mut state.ledger, view.policy.calendar(self.now())));
                }
                purges = state.purges;
                accounts.iter().filter(|account| !state.ledger.knows(account)).collect()
            };
            let at = view.policy.calendar(self.now());
            for account in missing {
                stored.push((account, self.store.postings(account, &at).await?));
            }
        }
    }
}
