//! Spaces out requests to a hosted judge, across all the calls of one process.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Hands out turns in the order asked. A turn is a time, so a caller knows at once whether it can
/// meet its deadline, which a limiter that only says "not yet" cannot tell it.
pub(crate) struct Pacer {
    interval: Duration,
    /// How far ahead of the steady rate a burst may run.
    slack: Duration,
    /// When the turns given so far would all have been taken at the steady rate.
    caught_up: Mutex<Option<Instant>>,
}

impl Pacer {
    pub fn new(per_second: NonZeroU32, burst: NonZeroU32) -> Self {
        let interval = Duration::from_secs(1) / per_second.get();
        Self { interval, slack: interval * (burst.get() - 1), caught_up: Mutex::new(None) }
    }

    /// Books the next turn, unless it would come too late. A refusal uses no turn.
    pub fn book(&self, now: Instant, deadline: Instant) -> Option<Instant> {
        let mut caught_up = self.caught_up.lock().unwrap_or_else(PoisonError::into_inner);
        let backlog = caught_up.map_or(Duration::ZERO, |at| at.saturating_duration_since(now));
        let turn = now + backlog.saturating_sub(self.slack);
        (turn < deadline).then(|| {
            *caught_up = Some(now + backlog + self.interval);
            turn
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::JudgeSettings;

    const HOUR: Duration = Duration::from_secs(3600);

    fn by_default() -> Pacer {
        let settings = JudgeSettings::default();
        Pacer::new(settings.requests_per_second, settings.burst)
    }

    #[test]
    fn twenty_go_at_once_and_then_fifteen_a_second() {
        let (pacer, now) = (by_default(), Instant::now());
        let waits: Vec<_> = (0..35).map(|_| pacer.book(now, now + HOUR).unwrap() - now).collect();
        assert_eq!([19, 20, 34].map(|turn| waits[turn].as_millis()), [0, 66, 999]);
    }

    #[test]
    fn a_turn_past_the_deadline_is_refused_and_left_for_another() {
        let (pacer, now) = (by_default(), Instant::now());
        let soon = now + Duration::from_millis(10);
        assert_eq!((0..100).filter_map(|_| pacer.book(now, soon)).count(), 20);
        assert_eq!((pacer.book(now, now + HOUR).unwrap() - now).as_millis(), 66);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_second_holds_more_than_the_burst_and_the_rate(
            pauses in prop::collection::vec(prop_oneof![30 => 0..20u64, 1 => 0..5000u64], 36..200),
        ) {
            let (pacer, mut now) = (by_default(), Instant::now());
            let turns: Vec<_> = pauses.into_iter().map(|pause| {
                now += Duration::from_millis(pause);
                pacer.book(now, now + HOUR).unwrap()
            }).collect();
            prop_assert!(turns.windows(36).all(|run| run[35] - run[0] >= Duration::from_secs(1)));
        }
    }
}
