//! Limits, budgets and holds.

use doorward_guard::{
    Account, Event, Money, Period, Refusal, Setting, Span, Tally, TaskChoice, Usage, Verb,
};
use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Site, name, time};

#[test]
fn zero_allows_nothing_and_an_absent_amount_allows_anything() {
    assert_eq!(Site::new("tasks.t.limits.task.tokens.day = 0").room("ann"), 0);
    assert_eq!(Site::new("budget.daily = 0").room("ann"), 0);
    assert_eq!(Site::new("[tasks.t]").room("ann"), 100);
}

#[test]
fn the_first_reported_is_task_then_month_then_money_and_the_budget_last() {
    let cells = [
        ("tasks.t.limits.task.money.month", "task's limit of $0.00 a month"),
        ("tasks.t.limits.task.tokens.month", "task's limit of 0 tokens a month"),
        ("tasks.t.limits.task.money.day", "task's limit of $0.00 a day"),
        ("tasks.t.limits.user.requests.month", "user's limit in this task of 0 requests a month"),
        ("budget.daily", "site's budget of $0.00 in 24 hours"),
        ("budget.monthly", "site's budget of $0.00 a month"),
        ("budget.daily_per_endpoint", "endpoint's budget of $0.00 in 24 hours"),
        ("budget.daily_per_user", "user's budget of $0.00 in 24 hours"),
        ("budget.daily_calls_per_user", "user's budget of 0 requests in 24 hours"),
    ];
    for (first, (_, expected)) in cells.iter().enumerate() {
        let rules: String =
            cells[first..].iter().map(|(cell, _)| format!("{cell} = 0\n")).collect();
        assert_eq!(Site::new(&rules).call("ann"), *expected);
    }
}

#[test]
fn layers_merge_cell_by_cell() {
    let mut site = Site::new("tasks.t.limits.user = { requests.day = 2, tokens.day = 50 }");
    let choice =
        TaskChoice { limits: toml::from_str("user.requests.day = 3").unwrap(), warn_percent: None };
    site.set(Setting::Limits { task: name("t"), choice });
    let exception = |amounts| Setting::Exception { task: name("t"), user: name("bo"), amounts };
    site.set(exception(toml::from_str("requests.day = 9").unwrap()));
    assert_eq!([site.room("ann"), site.room("bo")], [3, 5]);
    site.set(exception(Default::default()));
    assert!(site.policy.exceptions("t").unwrap().is_empty());
}

#[test]
fn no_call_gets_around_limits_by_leaving_a_name_out() {
    let mut site = Site::new("tasks.t.limits.user.requests.day = 1");
    assert_eq!(site.call(""), "user_required");
    assert_eq!(site.try_call("ann", |call| call.task = None).unwrap_err(), Refusal::TaskRequired);
    assert_eq!(
        site.try_call("ann", |call| call.task = Some(name("x"))).unwrap_err(),
        Refusal::UnknownTask
    );
    let mut site = Site::new("guard.default_task = 't'\ntasks.t.limits.task.requests.day = 0");
    assert_eq!(
        site.try_call("", |call| call.task = None).unwrap_err().code(),
        "task_limit_exceeded"
    );
}

#[test]
fn days_and_months_begin_at_the_sites_midnight_whatever_the_clocks_do() {
    let mut site = Site::new(
        "guard.time_zone = 'America/New_York'\ntasks.t.limits.task.requests = { day = 2, month = 5 }",
    );
    // Clocks go forward on 14 March, which so has 23 hours.
    for (now, room) in [
        ("2027-03-14T04:59:59Z", 2),
        ("2027-03-14T05:00:00Z", 2),
        ("2027-03-15T03:59:59Z", 0),
        ("2027-03-15T04:00:00Z", 1),
        ("2027-04-01T03:59:59Z", 0),
        ("2027-04-01T04:00:00Z", 2),
    ] {
        site.now = time(now);
        assert_eq!(site.room("ann"), room, "{now}");
    }
    let (zone, at) =
        (&site.policy.rules().guard.time_zone, site.policy.calendar(time("2027-03-14T05:00:00Z")));
    assert_eq!(at.end_of(Period::Day, zone), time("2027-03-15T04:00:00Z"));
    assert_eq!(at.end_of(Period::Month, zone), time("2027-04-01T04:00:00Z"));
}

#[test]
fn a_daily_budget_trails_and_does_not_reset_at_midnight() {
    let mut site = Site::new("budget.daily = 0.00003");
    assert_eq!(site.call("ann"), "ok");
    for (hours, minutes, room) in [(11, 0, 2), (2, 0, 0), (11, 0, 0), (0, 1, 1)] {
        site.now += SignedDuration::from_mins(60 * hours + minutes);
        assert_eq!(site.room("ann"), room, "{}", site.now);
    }
}

#[test]
fn a_call_that_spans_midnight_counts_in_the_day_that_allowed_it() {
    let mut site = Site::new("tasks.t.limits.task.requests.day = 2");
    let late = site.try_call("ann", |_| {}).unwrap();
    site.now += SignedDuration::from_hours(12);
    assert_eq!(site.call("ann"), "ok");
    site.ledger.settle(late, Tally { requests: 1, ..Tally::default() });
    assert_eq!(site.room("ann"), 1);
}

#[test]
fn a_refusal_by_holds_alone_says_so_and_is_cured_by_settling() {
    let mut site = Site::new("tasks.t.limits.task.money.day = 0.0001");
    let input = Usage { input_tokens: 90, ..Usage::default() };
    let hold = site.try_call("ann", |call| call.input = input).unwrap();
    assert_eq!(hold.tally, Tally { money: Money(100), requests: 1, tokens: 100 });
    let refusal = site.try_call("ann", |_| {}).unwrap_err();
    assert_eq!(refusal.details()["retryable"], true);
    site.ledger.settle(hold, Tally::default());
    assert_eq!(site.room("ann"), 10);
    assert_eq!(site.try_call("ann", |_| {}).unwrap_err().details()["retryable"], false);
}

#[test]
fn a_call_with_no_cap_holds_the_default_for_each_answer_and_a_count_holds_nothing() {
    let mut site = Site::new("guard.default_output_tokens = 500\nbudget.daily = 0.000001");
    let hold = site.try_call("ann", |call| (call.max_output_tokens, call.answers) = (None, 3));
    assert_eq!(hold.unwrap().tally.tokens, 1500);
    let count = site.try_call("ann", |call| call.verb = Verb::CountTokens);
    assert_eq!(count.unwrap().tally, Tally::default());
}

#[test]
fn an_admitted_call_skips_blocks_and_limits_but_not_the_budget() {
    let mut site =
        Site::new("tasks.t.limits.task.requests.day = 0\nbudget.daily_calls_per_user = 1");
    site.policy.adopt_block(name("t"), name("ann"));
    assert_eq!(site.call("ann"), "task_blocked");
    assert!(site.try_call("ann", |call| call.is_admitted = true).is_ok());
    assert_eq!(
        site.try_call("ann", |call| call.is_admitted = true).unwrap_err().code(),
        "budget_exceeded"
    );
}

#[test]
fn forgiving_restarts_one_window_and_lets_its_limit_signal_again() {
    let mut site = Site::new("tasks.t.limits.user.requests = { day = 2, month = 7 }");
    let key = |site: &mut Site| match site.try_call("ann", |_| {}) {
        Err(Refusal::NoRoom(full)) => {
            Event::limit_reached(&full, &site.policy.calendar(site.now)).dedupe_key
        }
        _ => None,
    };
    assert_eq!(site.room("ann"), 2);
    let before = key(&mut site);
    assert_eq!(before.as_deref(), Some("limit_reached:t:ann:requests:2027-03-14"));

    let (account, at) = (Account::TaskUser(name("t"), name("ann")), site.policy.calendar(site.now));
    let (used, _) = site.ledger.standing(&account, Span::Day, &at);
    site.set(Setting::Forgiven { account, period: Period::Day, at, used });
    assert_eq!(site.room("ann"), 2);
    assert!(key(&mut site).is_some_and(|after| Some(after) != before));
    for room in [2, 1] {
        site.now += SignedDuration::from_hours(24);
        assert_eq!(site.room("ann"), room);
    }
}

#[test]
fn a_limit_warns_from_its_share_and_a_budget_once_until_it_falls_back() {
    let mut site = Site::new(
        "budget.daily_calls_per_user = 10\ntasks.t = { warn_percent = 90, limits.task.requests.day = 10 }",
    );
    let warnings = |site: &mut Site| {
        let (at, task, user) = (site.policy.calendar(site.now), name("t"), name("ann"));
        let mut caps = site.policy.limits(&task, None, &at);
        caps.extend(site.policy.budget(None, Some(&user)));
        let count = site.ledger.check(&caps, &at).unwrap().len();
        site.ledger.settle(
            doorward_guard::Hold {
                accounts: Account::all_of(None, Some(&task), Some(&user)).collect(),
                tally: Tally::default(),
                at,
            },
            Tally { requests: 1, ..Tally::default() },
        );
        count
    };
    for _ in 0..2 {
        assert_eq!([(); 10].map(|()| warnings(&mut site)), [0, 0, 0, 0, 0, 0, 0, 0, 1, 1]);
        site.now += SignedDuration::from_hours(25);
    }
}

#[test]
fn only_idle_accounts_are_forgotten() {
    let mut site = Site::new("[tasks.t]");
    site.call("idle");
    let _held = site.try_call("holding", |_| {}).unwrap();
    let era = site.ledger.new_era();
    site.call("recent");
    assert!(!site.ledger.forget(era, 100) && site.ledger.forget(era, 1));
    let knows =
        ["idle", "holding", "recent"].map(|user| site.ledger.knows(&Account::User(name(user))));
    assert_eq!(knows, [false, true, true]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    /// Each step starts a call, or settles one for up to what it holds.
    #[test]
    fn in_any_order_a_limit_is_passed_by_one_call_at_most(steps in prop::collection::vec(any::<(bool, u8)>(), 0..200)) {
        let mut site = Site::new("tasks.t.limits.task = { tokens.day = 95, requests.day = 30 }");
        let (mut open, mut sum) = (Vec::new(), Tally::default());
        for (starts, size) in steps.into_iter().chain([(false, 10); 200]) {
            if starts {
                open.extend(site.try_call("ann", |_| {}));
            } else if !open.is_empty() {
                let tokens = u64::from(size % 11);
                let used = Tally { money: Money(tokens), requests: tokens.min(1), tokens };
                site.ledger.settle(open.swap_remove(usize::from(size) % open.len()), used);
                sum += used;
            }
        }
        prop_assert!(sum.tokens < 95 + 10 && sum.requests <= 30);
        let at = site.policy.calendar(site.now);
        prop_assert_eq!(site.ledger.standing(&Account::Task(name("t")), Span::Day, &at), (sum, Tally::default()));
        prop_assert_eq!(site.ledger.holds(), 0);
    }
}
