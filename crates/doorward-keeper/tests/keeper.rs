//! The keeper over a real store, across restarts, on a clock that the tests move.

use std::sync::Arc;
use std::time::Duration;

use doorward_catalogue::Endpoint;
use doorward_guard::{Account, Call, Entry, Label, Money, Need, Span, Status, Tally, Usage, Verb};
use doorward_keeper::{Keeper, Setup, Spent, StartError, Stop, Ticket, Webhook};
use doorward_store::{EventFilter, JournalFilter, Location, Page, Store};
use doorward_testkit::{Mock, Reply};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::json;
use sqlx::{AnyConnection, Connection};
use tempfile::TempDir;
use uuid::Uuid;

const ALL: Page = Page { before: None, limit: 1000 };
const SECRET: &str = "whsec_ZXhhbXBsZS1rZXktZm9yLXRlc3RzLTI0";

struct Site {
    store: Store,
    setup: Setup,
    now: Arc<Mutex<Timestamp>>,
    folder: TempDir,
}

impl Site {
    async fn new(rules: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let now = Arc::new(Mutex::new("2027-03-14T12:00:00Z".parse().unwrap()));
        let clock = now.clone();
        let setup = Setup {
            rules: toml::from_str(rules).unwrap(),
            endpoints: vec![endpoint(
                "kind = 'openai'\nbase_url = 'http://127.0.0.1:1'\nmodels.m.price = { input = 1, output = 1 }",
            )],
            clock: Arc::new(move || *clock.lock()),
            ..Setup::default()
        };
        Self {
            store: Store::open(&Location::in_folder(folder.path())).await.unwrap(),
            setup,
            now,
            folder,
        }
    }

    async fn start(&self) -> Arc<Keeper> {
        Keeper::start(self.store.clone(), self.setup.clone()).await.unwrap()
    }

    fn wait(&self, seconds: i64) {
        *self.now.lock() += SignedDuration::from_secs(seconds);
    }

    async fn journal(&self) -> Vec<Entry> {
        self.store.journal(&JournalFilter::default(), ALL).await.unwrap()
    }

    async fn events(&self) -> Vec<&'static str> {
        self.store
            .events(&EventFilter::default(), ALL)
            .await
            .unwrap()
            .iter()
            .map(|event| event.kind())
            .collect()
    }

    async fn execute(&self, sql: &'static str) {
        let url = format!("sqlite:{}", self.store.file().unwrap().display());
        let mut connection = AnyConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(sql).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }
}

fn name(text: &str) -> Label {
    text.parse().unwrap()
}

fn endpoint(settings: &str) -> Endpoint {
    Endpoint::new(name("main"), toml::from_str(settings).unwrap(), &Default::default(), |_| None)
        .unwrap()
}

/// Checks a call in the task `t`, and charges it ten tokens.
async fn check(keeper: &Arc<Keeper>, user: &str) -> Result<Ticket, Stop> {
    let view = keeper.view();
    let models = [keeper.model(&view, view.directory.endpoint("main").unwrap(), name("m"))];
    let call = Call {
        task: Some(name("t")),
        user: Some(name(user)),
        ..Call::new(Verb::Chat, name("main"), &models)
    };
    let mut ticket = keeper.begin(Uuid::now_v7(), Verb::Chat)?;
    ticket.check(&view.policy, call, None).await?;
    ticket.charge(Spent {
        usage: Usage { input_tokens: 10, ..Usage::default() },
        ..Spent::default()
    });
    Ok(ticket)
}

async fn call(keeper: &Arc<Keeper>, user: &str) -> bool {
    let Ok(mut ticket) = check(keeper, user).await else { return false };
    ticket.succeed();
    ticket.finish().await.is_ok()
}

async fn used(keeper: &Keeper) -> (Tally, Tally) {
    keeper.standing(&Account::Task(name("t")), Span::Month).await.unwrap()
}

async fn until(mut condition: impl AsyncFnMut() -> bool) {
    for _ in 0..12_000 {
        if condition().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the condition never held");
}

#[tokio::test]
async fn counters_survive_a_restart_and_a_check_never_reads_the_journal() {
    let site =
        Site::new("budget.daily_calls_per_user = 3\ntasks.t.limits.user.requests.day = 2").await;
    let keeper = site.start().await;
    assert!(call(&keeper, "ann").await);
    assert!(matches!(
        Keeper::start(site.store.clone(), Setup::default()).await,
        Err(StartError::InUse(_))
    ));
    keeper.close().await;
    site.execute("DELETE FROM journal").await;

    let keeper = site.start().await;
    assert_eq!([call(&keeper, "ann").await, call(&keeper, "ann").await], [true, false]);
    site.wait(12 * 3600);
    assert_eq!([call(&keeper, "ann").await, call(&keeper, "ann").await], [true, false]);
}

#[tokio::test]
async fn a_spooled_group_is_counted_once_however_often_it_is_found() {
    let site = Site::new("[tasks.t]").await;
    let keeper = site.start().await;
    assert!(call(&keeper, "ann").await);
    // Nothing has been awaited since the row was spooled, so it has not been committed.
    let spool = site.folder.path().join("doorward.db.calls");
    let file = spool
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path())
        .find(|path| !path.ends_with("lock"))
        .unwrap();
    let torn = [std::fs::read(&file).unwrap(), b"\nE{\"id\":".to_vec()].concat();
    keeper.close().await;

    let elsewhere = Site::new("[tasks.t]").await;
    elsewhere.start().await.close().await;
    for site in [&site, &site, &elsewhere, &elsewhere] {
        std::fs::write(
            site.folder.path().join("doorward.db.calls").join(file.file_name().unwrap()),
            &torn,
        )
        .unwrap();
        let keeper = site.start().await;
        assert_eq!(
            (used(&keeper).await.0, site.journal().await.len()),
            (Tally { money: Money(10), requests: 1, tokens: 10 }, 1)
        );
        keeper.close().await;
    }
}

#[tokio::test]
async fn a_call_that_two_overlapping_servers_both_end_is_counted_once() {
    let site = Site::new("[tasks.t]").await;
    let old = site.start().await;
    let mut streaming = check(&old, "ann").await.unwrap();
    streaming.open();
    old.catch_up().await.unwrap();
    // PostgreSQL has no such lock.
    std::fs::remove_file(site.folder.path().join("doorward.db.calls/lock")).unwrap();
    site.start().await.close().await;

    streaming.finish().await.unwrap();
    assert!(call(&old, "ann").await);
    old.close().await;
    assert_eq!((used(&*site.start().await).await.0.requests, site.journal().await.len()), (2, 2));
}

#[tokio::test]
async fn while_the_store_fails_no_call_begins_and_no_row_is_lost() {
    let site = Site::new("[tasks.t]").await;
    let keeper = site.start().await;
    site.execute("ALTER TABLE journal RENAME TO away").await;
    assert!(call(&keeper, "ann").await);
    until(async || keeper.begin(Uuid::now_v7(), Verb::Embed).is_err()).await;
    site.execute("ALTER TABLE away RENAME TO journal").await;
    until(async || call(&keeper, "ann").await).await;
    keeper.catch_up().await.unwrap();
    assert_eq!(site.journal().await.iter().filter(|entry| entry.counted).count(), 2);
}

#[tokio::test]
async fn an_awaited_call_keeps_its_hold_across_a_restart_and_is_counted_if_never_reported() {
    let site = Site::new("[tasks.t]").await;
    let keeper = site.start().await;
    let mut ids = Vec::new();
    for _ in 0..2 {
        let ticket = check(&keeper, "ann").await.unwrap();
        ids.push(ticket.entry.id);
        ticket.await_report(keeper.now() + SignedDuration::from_secs(60)).await.unwrap();
    }
    keeper.close().await;

    let keeper = site.start().await;
    assert_eq!(used(&keeper).await.1.requests, 2);
    assert!(keeper.resume(ids[0], Some(Uuid::nil())).is_none());
    let mut reported = keeper.resume(ids[0], None).unwrap();
    reported.waive();
    reported.finish().await.unwrap();
    site.wait(60);
    until(async || keeper.holds() == 0).await;
    keeper.close().await;
    let late = site.store.entry(ids[1]).await.unwrap().unwrap();
    assert_eq!((late.status, late.error.as_deref()), (Status::Timeout, Some("unreported")));
    assert_eq!(used(&*site.start().await).await, (late.tally(), Tally::default()));
}

#[tokio::test]
async fn the_hourly_norm_counts_the_trailing_hour_and_signals_once_a_day() {
    let site = Site::new("tasks.t.max_calls_per_hour = 2").await;
    let keeper = site.start().await;
    for (seconds, anomalies) in
        [(0, 0), (1, 0), (3599, 0), (0, 1), (0, 1), (86_400, 1), (0, 1), (0, 2)]
    {
        site.wait(seconds);
        assert!(call(&keeper, "ann").await);
        keeper.catch_up().await.unwrap();
        assert_eq!(site.events().await.len(), anomalies, "{}", keeper.now());
    }
}

#[tokio::test]
async fn a_webhook_is_retried_after_a_restart_under_the_same_id_and_sent_once() {
    let receiver = Mock::in_turn([
        Reply::With("retry-after", "60", Reply::Raw(503, String::new()).into()),
        Reply::Raw(204, String::new()),
    ]);
    let mut site = Site::new("tasks.t.limits.task.requests.day = 0").await;
    let settings =
        toml::from_str(&format!("url = '{}/hook'\nsecret_env = 'S'", receiver.url())).unwrap();
    site.setup
        .webhooks
        .push(Webhook::new(name("team"), settings, |_| Some(SECRET.into())).unwrap());
    let is_due = async |seconds| {
        let then = *site.now.lock() + SignedDuration::from_secs(seconds);
        site.store.due_delivery("team", then).await.unwrap().is_some()
    };

    let keeper = site.start().await;
    assert!(!call(&keeper, "ann").await);
    until(async || receiver.seen().len() == 1 && !is_due(59).await).await;
    keeper.close().await;
    site.wait(60);
    let keeper = site.start().await;
    assert!(!call(&keeper, "bo").await);
    keeper.catch_up().await.unwrap();
    until(async || !is_due(1_000_000).await).await;

    let [first, second] = &receiver.seen()[..] else { panic!("{:?}", receiver.seen()) };
    assert_eq!(
        (&first.headers["webhook-id"], &first.body),
        (&second.headers["webhook-id"], &second.body)
    );
    assert_ne!(first.headers["webhook-signature"], second.headers["webhook-signature"]);
    assert_eq!(
        (&first.data["type"], &first.data["data"]["task"]),
        (&json!("guard.limit_reached"), &json!("t"))
    );
}

#[tokio::test]
async fn a_catalogue_is_stored_kept_on_failure_and_watched_for_a_model_that_stops_fitting() {
    let listing = |parameters: &[&str]| {
        Reply::Json(json!({"data": [{"id": "m", "supported_parameters": parameters}]}))
    };
    let source = Mock::in_turn([
        listing(&["tools"]),
        Reply::Raw(500, String::new()),
        listing(&["seed"]),
        Reply::Hang,
    ]);
    let mut site = Site::new("tasks.t.needs = ['tools']").await;
    site.setup.endpoints =
        vec![endpoint(&format!("kind = 'openrouter'\nmodel = 'm'\nbase_url = '{}'", source.url()))];
    let model = |keeper: &Keeper| keeper.model(&keeper.view(), &site.setup.endpoints[0], name("m"));

    let keeper = site.start().await;
    until(async || !site.store.fitting().await.unwrap().is_empty()).await;
    assert!(keeper.refresh_catalogues().await[0].1.is_err());
    assert!(model(&keeper).ability(Need::Tools).unwrap().able && site.events().await.is_empty());
    assert_eq!(keeper.refresh_catalogues().await[0].1, Ok(1));
    assert_eq!(site.events().await, ["model_unfit"]);
    keeper.close().await;
    assert!(model(&*site.start().await).parameters.unwrap().contains("seed"));
}

#[tokio::test]
async fn a_call_never_waits_for_a_catalogue() {
    let source = Mock::always(Reply::Hang);
    let mut site = Site::new("tasks.t.needs = ['tools']").await;
    site.setup.endpoints =
        vec![endpoint(&format!("kind = 'openrouter'\nbase_url = '{}'", source.url()))];
    let keeper = site.start().await;
    until(async || !source.seen().is_empty()).await;
    assert!(call(&keeper, "ann").await);
    assert_eq!(source.seen().len(), 1);
}

#[tokio::test]
async fn memory_levels_off_with_many_people_and_those_forgotten_are_still_counted() {
    let site = Site::new("tasks.t.limits.user.requests.day = 1").await;
    let keeper = site.start().await;
    let people = || (0..16_000).map(|number| format!("user-{number}"));
    for user in people() {
        assert!(call(&keeper, &user).await);
    }
    keeper.catch_up().await.unwrap();
    assert!(keeper.accounts_in_memory() < people().count());
    for user in people().step_by(500) {
        assert!(!call(&keeper, &user).await);
    }
    assert_eq!(used(&keeper).await.0.requests, 16_000);
}
