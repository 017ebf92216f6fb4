//! Budgets of calls a minute.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, HeaderName};

use crate::Problem;

const MINUTE: Duration = Duration::from_secs(60);
const MOST_CALLERS: usize = 100_000;
/// How often finished minutes are forgotten.
const SWEEP_EVERY: Duration = Duration::from_secs(10);

/// Gives each caller so many calls in the minute that starts with their first. A token bucket of
/// the same size would allow twice as many in that minute, and has no one time of reset to report.
pub(crate) struct RateLimit<K> {
    limit: u32,
    state: Mutex<State<K>>,
}

struct State<K> {
    /// When the table is full, newcomers share the entry `None`. Evicting instead would let a
    /// crowd of made-up callers wipe out a real one's count.
    minutes: HashMap<Option<K>, Minute>,
    swept: Option<Instant>,
}

struct Minute {
    end: Instant,
    calls: u32,
}

/// A caller's standing after one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Allowance {
    granted: bool,
    limit: u32,
    remaining: u32,
    reset_seconds: u64,
}

impl<K: Hash + Eq> RateLimit<K> {
    pub fn per_minute(limit: u32) -> Self {
        Self { limit, state: Mutex::new(State { minutes: HashMap::new(), swept: None }) }
    }

    pub fn spend(&self, caller: K, now: Instant) -> Allowance {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        if state.swept.is_none_or(|swept| now >= swept + SWEEP_EVERY) {
            state.minutes.retain(|_, minute| minute.end > now);
            state.swept = Some(now);
        }
        let mut caller = Some(caller);
        if state.minutes.len() >= MOST_CALLERS && !state.minutes.contains_key(&caller) {
            caller = None;
        }
        let minute = state.minutes.entry(caller).or_insert(Minute { end: now, calls: 0 });
        if minute.end <= now {
            *minute = Minute { end: now + MINUTE, calls: 0 };
        }
        let granted = minute.calls < self.limit;
        minute.calls += u32::from(granted);
        Allowance {
            granted,
            limit: self.limit,
            remaining: self.limit - minute.calls,
            reset_seconds: (minute.end - now).min(MINUTE).as_secs_f64().ceil() as u64,
        }
    }
}

impl Allowance {
    pub fn check(self) -> Result<(), Problem> {
        if self.granted {
            Ok(())
        } else {
            Err(Problem::rate_limited(self.limit, self.reset_seconds))
        }
    }

    /// The seconds to wait, if the call was not granted.
    pub fn wait(self) -> Option<u64> {
        (!self.granted).then_some(self.reset_seconds)
    }

    pub fn headers(self) -> HeaderMap {
        HeaderMap::from_iter([
            (HeaderName::from_static("ratelimit-limit"), self.limit.into()),
            (HeaderName::from_static("ratelimit-remaining"), self.remaining.into()),
            (HeaderName::from_static("ratelimit-reset"), self.reset_seconds.into()),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_budget_returns_a_minute_after_its_first_call() {
        let (rate, start) = (RateLimit::per_minute(2), Instant::now());
        let at = |milliseconds| {
            let allowance = rate.spend("ann", start + Duration::from_millis(milliseconds));
            (allowance.granted, allowance.remaining, allowance.reset_seconds)
        };
        assert_eq!(
            [0, 20_500, 59_999, 60_000].map(at),
            [(true, 1, 60), (true, 0, 40), (false, 0, 1), (true, 1, 60)]
        );
    }

    #[test]
    fn zero_allows_nothing() {
        assert!(!RateLimit::per_minute(0).spend("ann", Instant::now()).granted);
    }

    #[test]
    fn a_crowd_neither_grows_the_table_nor_clears_a_count() {
        let (rate, now) = (RateLimit::per_minute(1), Instant::now());
        let granted = (0..MOST_CALLERS + 50).filter(|&caller| rate.spend(caller, now).granted);
        assert_eq!(granted.count(), MOST_CALLERS + 1);
        assert!(!rate.spend(0, now).granted);

        assert!(rate.spend(usize::MAX, now + MINUTE).granted);
        assert_eq!(rate.state.lock().unwrap().minutes.len(), 1);
    }
}
