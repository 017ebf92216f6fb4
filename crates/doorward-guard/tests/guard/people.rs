//! Admissions, flags, anomalies, blocks and rights.

use doorward_guard::{
    Actor, Denied, Entry, FlagRefusal, GuardChoice, GuardMode, NewBlock, Rank, Reason, Reference,
    Setting, TaskChoice, Usage, Verb,
};
use jiff::SignedDuration;
use uuid::Uuid;

use crate::{MANAGER, Site, name};

const OWNER: Actor = Actor { account: Uuid::from_u128(1), rank: Rank::Owner };
const VIEWER: Actor = Actor { account: Uuid::from_u128(3), rank: Rank::Viewer };
const GROUPS: &str = "tasks.t.block_group = 'chat'\ntasks.diary = { block_group = 'chat', private = true }\n[tasks.other]";

#[test]
fn an_admission_is_capped_and_holds_only_for_its_task_and_user_before_it_expires() {
    let site = Site::new("[tasks.t]");
    let (task, user) = (name("t"), name("ann"));
    let day = 86_400.try_into().unwrap();
    let (admission, _) =
        site.policy.plan_admission(Some(&task), Some(user.clone()), None, day, site.now).unwrap();
    assert_eq!(
        (admission.expires_at, admission.calls_left),
        (site.now + SignedDuration::from_hours(1), 200)
    );
    assert!(admission.covers(
        Some(&task),
        Some(&user),
        admission.expires_at - SignedDuration::from_nanos(1)
    ));
    assert!(!admission.covers(Some(&task), Some(&user), admission.expires_at));
    assert!(
        !admission.covers(Some(&task), None, site.now)
            && !admission.covers(Some(&user), Some(&user), site.now)
    );
}

#[test]
fn an_admins_mode_and_purpose_win_over_the_declaration() {
    let mut site = Site::new("tasks.t = { self_flag = true, label = 'Orders' }");
    assert!(site.policy.instruction("t").unwrap().contains("purpose only: Orders\n"));
    assert_eq!(
        (site.policy.instruction("x"), site.policy.accepts_flags("x")),
        (None, Err(FlagRefusal::UnknownTask))
    );
    let mode = |mode, purpose: &str| Setting::Mode {
        task: name("t"),
        choice: GuardChoice {
            mode: Some(mode),
            purpose: Some(purpose.into()),
            ..GuardChoice::default()
        },
    };
    let no_purpose = site.policy.change(&MANAGER, mode(GuardMode::Classifier, " "), site.now);
    assert_eq!(no_purpose.unwrap_err(), Denied::InvalidMode);
    site.set(mode(GuardMode::Both, "Returns."));
    assert!(site.policy.instruction("t").unwrap().contains("Returns."));
    let sampled = (0..1000).filter_map(|id| site.policy.sampled_purpose("t", Uuid::from_u128(id)));
    assert_eq!(sampled.count(), 100);
    site.set(mode(GuardMode::Classifier, "Returns."));
    assert_eq!(site.policy.accepts_flags("t"), Err(FlagRefusal::Off));
}

#[test]
fn a_turn_wins_over_a_request_and_no_name_can_pass_for_anothers_key() {
    let id = Uuid::from_u128(7).to_string();
    assert_eq!(Reference::read(Some("turn"), Some(&id)), Ok(Reference::Turn(name("turn"))));
    assert_eq!(Reference::read(None, Some("no-uuid")), Ok(Reference::Turn(name("no-uuid"))));
    assert_eq!(Reference::read(None, None), Err(FlagRefusal::InvalidRef));
    assert_eq!(Reference::read(Some(&"x".repeat(256)), None), Err(FlagRefusal::InvalidRef));

    let site = Site::new("[tasks.t]");
    let key = |user: &str, turn| {
        let about = (&name("t"), user.parse().ok());
        let [flag, _] = site.policy.flag(
            (about.0, about.1.as_ref()),
            &Reference::Turn(name(turn)),
            None,
            None,
            site.now,
        );
        flag.dedupe_key
    };
    assert_ne!(key("a:b", "c"), key("a", "b:c"));
    assert_ne!(key("-", "c"), key("", "c"));
}

#[test]
fn a_reason_is_cut_between_graphemes_and_never_printed() {
    let reason = Reason::new(&format!(" {}e\u{301}", "x".repeat(499))).unwrap();
    assert_eq!(reason.as_str(), "x".repeat(499));
    assert!(!format!("{reason:?}").contains('x') && Reason::new(" \n").is_none());
}

#[test]
fn a_norm_is_broken_only_strictly_above_and_never_by_a_refusal() {
    let site = Site::new(
        "tasks.t = { sources = ['My.Module'], max_tokens_per_call = 10, max_calls_per_hour = 3 }",
    );
    let entry = |source: &str, input_tokens| Entry {
        task: Some(name("t")),
        user: Some(name("ann")),
        source: source.parse().ok(),
        usage: Usage { input_tokens, ..Usage::default() },
        ..Entry::new(Uuid::nil(), site.now, Verb::Chat)
    };
    let broken = |entry| {
        Vec::from_iter(
            site.policy.anomalies(&entry).into_iter().filter_map(|event| event.dedupe_key),
        )
    };
    assert!(
        broken(entry("My.Module", 10)).is_empty() && broken(entry("My.Module.run", 0)).is_empty()
    );
    assert_eq!(broken(entry("My.Modules", 0)), ["anomaly:t:ann:source:2027-03-14"]);
    assert_eq!(broken(entry("", 11)).len(), 2);
    assert!(broken(Entry { refused: true, ..entry("", 11) }).is_empty());
    assert_eq!(
        [3, 4].map(|calls| site.policy.hourly_anomaly(&entry("", 0), calls).is_some()),
        [false, true]
    );
}

#[test]
fn a_block_closes_the_whole_group_and_a_private_task_hides_its_reason_from_viewers() {
    let mut site = Site::new(GROUPS);
    let [flag, _] = site.policy.flag(
        (&name("diary"), Some(&name("bo"))),
        &Reference::Request(Uuid::nil()),
        Reason::new("why"),
        None,
        site.now,
    );
    let new = NewBlock { target: "t", user: "ann", reason: Some("why"), origin: Some(&flag) };
    let (block, event) = site.policy.block(&MANAGER, &new, &[], site.now).unwrap();
    assert_eq!(
        (&*block.group, block.private, block.origin_event, event.reason),
        ("chat", true, None, None)
    );
    site.policy.adopt_block(block.group.clone(), block.user.clone());
    assert_eq!(
        ["t", "diary", "other"].map(|task| site.policy.blocking_group(task, "ann").is_some()),
        [true, true, false]
    );

    for (actor, sees) in [(VIEWER, false), (MANAGER, true)] {
        let flag = site.policy.event_for(&actor, flag.clone());
        assert_eq!([flag.reason.is_some(), flag.request_id.is_some()], [sees; 2]);
        assert_eq!(site.policy.block_for(&actor, block.clone()).reason.is_some(), sees);
    }
}

#[test]
fn who_may_block_and_lift() {
    let mut site = Site::new(GROUPS);
    let link =
        |actor: Actor, user| Setting::Link { account: actor.account, user: Some(name(user)) };
    assert_eq!(
        site.policy.change(&MANAGER, link(MANAGER, "x"), site.now).unwrap_err(),
        Denied::OwnerOnly
    );
    site.policy.adopt(link(OWNER, "olga"));
    site.policy.adopt(link(MANAGER, "max"));
    let block = |actor, target, user| {
        let new = NewBlock { target, user, reason: None, origin: None };
        site.policy.block(&actor, &new, &[OWNER.account], site.now).map(|(block, _)| block)
    };
    assert_eq!(block(VIEWER, "chat", "ann"), Err(Denied::Forbidden));
    assert_eq!(block(MANAGER, "none", "ann"), Err(Denied::UnknownTask));
    assert_eq!(block(MANAGER, "chat", ""), Err(Denied::InvalidUser));
    assert_eq!(block(MANAGER, "chat", "olga"), Err(Denied::OwnerOnly));

    let lift = |actor, block| {
        site.policy.lift(&actor, block, None, &[OWNER.account], site.now).map(|(block, _)| block)
    };
    let of = |user| block(OWNER, "chat", user).unwrap();
    assert_eq!(lift(VIEWER, of("ann")), Err(Denied::Forbidden));
    assert_eq!(lift(MANAGER, of("max")), Err(Denied::OwnBlock));
    assert_eq!(lift(MANAGER, of("olga")), Err(Denied::OwnerOnly));
    assert_eq!(lift(OWNER, lift(OWNER, of("olga")).unwrap()), Err(Denied::NotBlocked));
}

#[test]
fn a_change_needs_a_manager_and_is_logged_with_what_was_there_before() {
    let mut site = Site::new("[tasks.t]\n[tasks.batch]\nuser_limits = false");
    let limits = |task, text| Setting::Limits {
        task: name(task),
        choice: toml::from_str::<TaskChoice>(text).unwrap(),
    };
    let denial = |actor, setting| site.policy.change(&actor, setting, site.now).unwrap_err();
    assert_eq!(denial(VIEWER, limits("t", "")), Denied::Forbidden);
    assert_eq!(
        denial(MANAGER, limits("batch", "limits.user.tokens.day = 1")),
        Denied::UserLimitsOff
    );
    assert_eq!(denial(MANAGER, limits("t", "warnPercent = 0")), Denied::InvalidPercent);

    site.set(limits("t", "limits.task.money.day = 1.5"));
    let change = site.policy.change(&MANAGER, limits("t", ""), site.now).unwrap();
    let [line] = &change.activity[..] else { panic!("{change:?}") };
    assert_eq!((&*line.action, line.actor), ("guard.limits_updated", Some(MANAGER.account)));
    assert_eq!(line.details["before"]["limits"]["task"]["money"]["day"], 1.5);
}
