//! The counters in memory. Checking and holding are one step, so parallel calls get no more than
//! the same calls in a row would.

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};

use crate::{Account, Calendar, Cap, Ceiling, Plan, Posting, Reading, Refusal, Span, Tally};

/// What each account has used and holds. No step takes longer as calls add up.
///
/// An account that it does not [`know`](Self::knows) starts from nothing. A program that stores
/// its counters [`open`](Self::open)s accounts first, and may [`forget`](Self::forget) idle ones.
#[derive(Debug, Default)]
pub struct Ledger {
    books: HashMap<Account, Book>,
    era: u64,
}

/// Room kept for one call until it is settled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "a hold keeps its room until it is settled"]
pub struct Hold {
    /// Where the room is kept.
    pub accounts: Vec<Account>,
    /// How much.
    pub tally: Tally,
    /// When the call was checked, which decides the windows that it is counted in.
    pub at: Calendar,
}

/// A call's hold, and the caps that were nearly full when it was taken.
#[derive(Debug)]
pub struct Taken {
    /// The hold.
    pub hold: Hold,
    /// A task's limit is here on every call. A budget is here once, until its use falls back.
    pub warnings: Vec<Reading>,
}

#[derive(Debug, Default)]
struct Book {
    /// By [`Span`].
    used: [Buckets; 3],
    held: Tally,
    holds: usize,
    /// A bit for each budget scope that has warned.
    warned: u8,
    touched_in_era: u64,
}

/// The buckets that still count, oldest first, and their sum.
#[derive(Debug, Default)]
struct Buckets {
    each: VecDeque<(i64, Tally)>,
    sum: Tally,
}

impl Ledger {
    /// Checks the plan's caps in order, and takes its hold if all have room.
    pub fn take(&mut self, plan: &Plan) -> Result<Taken, Refusal> {
        let near = self.check(&plan.caps, &plan.hold.at)?;
        self.restore(&plan.hold);
        Ok(Taken { hold: plan.hold.clone(), warnings: near })
    }

    /// Refuses if any cap is full, and otherwise gives the warnings. A cap that is really used up
    /// is named before one that only holds fill, since waiting would not help.
    pub fn check(&mut self, caps: &[Cap], at: &Calendar) -> Result<Vec<Reading>, Refusal> {
        let (mut only_held, mut near) = (None, Vec::new());
        for cap in caps {
            let reading = self.read(cap, at);
            match (reading.is_full(), reading.is_near()) {
                (true, _) if reading.is_only_held() => drop(only_held.get_or_insert(reading)),
                (true, _) => return Err(Refusal::NoRoom(reading.into())),
                (false, true) => near.push(reading),
                (false, false) => drop(self.set_warned(cap, false)),
            }
        }
        if let Some(reading) = only_held {
            return Err(Refusal::NoRoom(reading.into()));
        }
        near.retain(|reading| !self.set_warned(&reading.cap, true));
        Ok(near)
    }

    /// Takes a hold whatever the caps say, as for a call that was allowed before a restart.
    pub fn restore(&mut self, hold: &Hold) {
        for account in &hold.accounts {
            let book = self.book(account);
            book.held += hold.tally;
            book.holds += 1;
        }
    }

    /// Gives the hold back, and counts what the call `used`.
    pub fn settle(&mut self, hold: Hold, used: Tally) {
        for account in &hold.accounts {
            let book = self.book(account);
            book.held -= hold.tally;
            book.holds = book.holds.saturating_sub(1);
            for &span in account.spans() {
                let buckets = &mut book.used[span as usize];
                buckets.expire(hold.at.first_bucket(span));
                buckets.add(hold.at.bucket(span), used);
            }
        }
    }

    /// How full a cap is.
    pub fn read(&mut self, cap: &Cap, at: &Calendar) -> Reading {
        let (used, held) = self.standing(&cap.account, cap.span(), at);
        let forgiven = cap.forgiven.map_or(0, |(_, amount)| amount);
        let used = used.get(cap.unit).saturating_sub(forgiven);
        Reading { cap: cap.clone(), used, held: held.get(cap.unit) }
    }

    /// What an account has used in a span, forgiven or not, and what it holds.
    pub fn standing(&mut self, account: &Account, span: Span, at: &Calendar) -> (Tally, Tally) {
        let Some(book) = self.books.get_mut(account) else { return Default::default() };
        let buckets = &mut book.used[span as usize];
        buckets.expire(at.first_bucket(span));
        (buckets.sum, book.held)
    }

    /// How many calls are in flight.
    pub fn holds(&self) -> usize {
        self.books.get(&Account::Site).map_or(0, |book| book.holds)
    }

    /// How many accounts it knows.
    pub fn accounts(&self) -> usize {
        self.books.len()
    }

    /// Whether it has this account's counters.
    pub fn knows(&self, account: &Account) -> bool {
        self.books.contains_key(account)
    }

    /// Starts an account from its stored counters, unless it is known already.
    pub fn open(&mut self, account: &Account, stored: &[Posting]) {
        if !self.knows(account) {
            let book = self.book(account);
            for posting in stored {
                book.used[posting.span as usize].add(posting.bucket, posting.tally);
            }
        }
    }

    /// Begins a new era, and names it for [`forget`](Self::forget).
    pub fn new_era(&mut self) -> u64 {
        self.era += 1;
        self.era
    }

    /// If it knows more than `most` accounts, forgets those that hold nothing and have not changed
    /// since `era` began. It says whether it did.
    pub fn forget(&mut self, era: u64, most: usize) -> bool {
        let is_over = self.books.len() > most;
        if is_over {
            self.books.retain(|_, book| book.holds > 0 || book.touched_in_era >= era);
        }
        is_over
    }

    fn book(&mut self, account: &Account) -> &mut Book {
        let book = self.books.entry(account.clone()).or_default();
        book.touched_in_era = self.era;
        book
    }

    /// Records whether a budget has warned, and says whether it had.
    fn set_warned(&mut self, cap: &Cap, warned: bool) -> bool {
        let Ceiling::Budget { scope } = cap.ceiling else { return false };
        let Some(book) = self.books.get_mut(&cap.account) else { return false };
        let bit = 1 << scope as u8;
        let had = book.warned & bit != 0;
        book.warned = if warned { book.warned | bit } else { book.warned & !bit };
        had
    }
}

impl Buckets {
    fn add(&mut self, bucket: i64, tally: Tally) {
        self.sum += tally;
        match self.each.binary_search_by_key(&bucket, |each| each.0) {
            Ok(index) => self.each[index].1 += tally,
            Err(index) => self.each.insert(index, (bucket, tally)),
        }
    }

    fn expire(&mut self, first: i64) {
        while let Some((_, tally)) = self.each.pop_front_if(|each| each.0 < first) {
            self.sum -= tally;
        }
    }
}
