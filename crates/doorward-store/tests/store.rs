//! The store, on SQLite. With `DOORWARD_TEST_POSTGRES_URL` set, the same tests run on that server
//! instead, each in a database of its own.

use std::num::NonZeroU32;

use doorward_store::{
    Cap, JobKind, JobState, Location, Meter, Name, NewJob, Page, PasswordHash, Role, Session,
    Spend, Store, StoreError, Taken,
};
use futures_util::future::join_all;
use jiff::{SignedDuration, Timestamp};
use secrecy::ExposeSecret;
use sha2::{Digest, Sha256};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tempfile::TempDir;
use uuid::Uuid;

const NOW: Timestamp = Timestamp::constant(1_798_900_000, 0);
const INSTANT: SignedDuration = SignedDuration::from_millis(1);
const ALL: Page = Page { before: None, limit: 100 };
const PASSWORD: &str = "correct horse battery";

struct Database {
    url: String,
    _folder: TempDir,
}

impl Database {
    async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let url = match std::env::var("DOORWARD_TEST_POSTGRES_URL") {
            Ok(server) => {
                let name = format!("doorward_test_{}", Uuid::now_v7().simple());
                execute(&server, format!("CREATE DATABASE {name}")).await;
                url::Url::parse(&server).unwrap().join(&name).unwrap().into()
            }
            Err(_) => format!("sqlite:{}", folder.path().join("test.db").display()),
        };
        Self { url, _folder: folder }
    }

    async fn try_open(&self) -> Result<Store, StoreError> {
        Store::open(&self.url.parse().unwrap()).await
    }

    async fn open(&self) -> Store {
        self.try_open().await.unwrap()
    }
}

async fn execute(url: &str, sql: String) {
    sqlx::any::install_default_drivers();
    let mut connection = AnyConnection::connect(url).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
    connection.close().await.unwrap();
}

async fn fresh() -> (Store, Database) {
    let database = Database::new().await;
    (database.open().await, database)
}

fn name(text: &str) -> Name {
    text.parse().unwrap()
}

#[tokio::test]
async fn stores_that_open_together_share_one_schema_and_keep_records() {
    let database = Database::new().await;
    let stores = join_all((0..4).map(|_| database.open())).await;
    let new = NewJob { name: Some(name("O'Neil; --語")), ..JobKind::Draft.into() };
    let (job, _) = stores[0].create_job(new, Timestamp::now()).await.unwrap();
    join_all(stores.iter().map(Store::close)).await;

    assert!(stores[0].ping().await.is_err());
    let reopened = database.open().await;
    reopened.ping().await.unwrap();
    assert_eq!(reopened.jobs(ALL, NOW).await.unwrap(), [job]);
}

#[test]
fn a_released_migration_never_changes() {
    let sql = include_str!("../migrations/0001_people_and_jobs.sql").replace("\r\n", "\n");
    assert_eq!(hex::encode(&Sha256::digest(sql)[..8]), "7e399b0d096f6d77");
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused() {
    let (_, database) = fresh().await;
    let later = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 SELECT 9999, 'later', success, checksum, 0 FROM _sqlx_migrations WHERE version = 1";
    execute(&database.url, later.to_owned()).await;
    assert!(matches!(database.try_open().await, Err(StoreError::FromNewerRelease)));
}

#[cfg(unix)]
#[tokio::test]
async fn a_data_folder_may_have_any_name_and_is_private() {
    use std::os::unix::fs::PermissionsExt;
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("a b+c%41?mode=ro#語");
    Store::open(&Location::in_folder(&folder)).await.unwrap().close().await;
    let [folder, file] =
        [folder.clone(), folder.join("doorward.db")].map(|path| path.metadata().unwrap());
    assert!(file.len() > 0);
    assert_eq!([folder, file].map(|found| found.permissions().mode() & 0o777), [0o700, 0o600]);
}

#[tokio::test]
async fn each_kind_has_its_caps_and_lifetime() {
    use Meter::*;
    let (store, _database) = fresh().await;
    let day = Some(NOW + SignedDuration::from_hours(24));
    for (kind, caps, end, otherwise) in [
        (JobKind::Service, vec![], None, Taken::Granted),
        (JobKind::Run, vec![(InputFile, 400)], day, Taken::NotAllowed),
        (
            JobKind::Draft,
            vec![(Search, 10), (Check, 10), (Description, 10), (Page, 60), (Registry, 60)],
            day,
            Taken::NotAllowed,
        ),
    ] {
        let (_, secret) = store.create_job(kind.into(), NOW).await.unwrap();
        let job = store.active_job(secret.expose_secret(), NOW).await.unwrap().unwrap();
        assert_eq!(job.caps.iter().map(|(&meter, cap)| (meter, cap.cap)).collect::<Vec<_>>(), caps);
        assert_eq!(job.expires_at, end);
        assert_eq!(store.take(&job, SearchResult).await.unwrap(), otherwise);
    }
}

#[tokio::test]
async fn a_cap_holds_exactly_among_parallel_calls_from_two_stores() {
    let (store, database) = fresh().await;
    let stores = [store.clone(), database.open().await];
    let new =
        NewJob { caps: [(Meter::Page, 10), (Meter::Search, 0)].into(), ..JobKind::Service.into() };
    let (job, _) = store.create_job(new, NOW).await.unwrap();

    let taken = join_all((0..100).map(|call| stores[call % 2].take(&job, Meter::Page))).await;
    let granted = taken.into_iter().map(Result::unwrap).filter(|&taken| taken == Taken::Granted);
    assert_eq!(granted.count(), 10);
    assert_eq!(store.take(&job, Meter::Search).await.unwrap(), Taken::UsedUp { cap: 0 });

    store.give_back(&job, Meter::Page).await.unwrap();
    assert_eq!(
        store.job(job.id, NOW).await.unwrap().unwrap().caps[&Meter::Page],
        Cap { cap: 10, used: 9 }
    );
}

#[tokio::test]
async fn spend_adds_up_past_32_bits_and_survives_an_absurd_report() {
    let (store, _database) = fresh().await;
    let (job, _) = store.create_job(JobKind::Service.into(), NOW).await.unwrap();
    let one = Spend {
        calls: 1,
        requests: 2,
        input_tokens: u64::MAX,
        scanned: 4,
        withheld: 5,
        searches: 6,
    };
    for added in join_all((0..10).map(|_| store.add_spend(job.id, one))).await {
        added.unwrap();
    }
    let input_tokens = 10 * u64::from(u32::MAX);
    assert_eq!(
        store.job(job.id, NOW).await.unwrap().unwrap().spend,
        Spend { calls: 10, requests: 20, input_tokens, scanned: 40, withheld: 50, searches: 60 }
    );
}

#[tokio::test]
async fn a_credential_works_until_its_job_expires_or_is_ended() {
    let (store, _database) = fresh().await;
    let new = NewJob { seconds: NonZeroU32::new(60), ..JobKind::Service.into() };
    let (job, secret) = store.create_job(new, NOW).await.unwrap();
    let end = NOW + SignedDuration::from_secs(60);
    let at = async |time| {
        let works = store.active_job(secret.expose_secret(), time).await.unwrap().is_some();
        (works, store.job(job.id, time).await.unwrap().unwrap().state)
    };
    assert_eq!(at(end - INSTANT).await, (true, JobState::Active));
    assert_eq!(at(end).await, (false, JobState::Expired));
    assert!(store.end_job(job.id, NOW).await.unwrap());
    assert_eq!(at(NOW).await, (false, JobState::Ended));
    assert!(!store.end_job(Uuid::nil(), NOW).await.unwrap());
    assert!(store.active_job("dw_job_\0guess", NOW).await.unwrap().is_none());
}

#[tokio::test]
async fn jobs_are_listed_newest_first_a_page_at_a_time() {
    let (store, _database) = fresh().await;
    let mut made = Vec::new();
    for kind in [JobKind::Draft, JobKind::Service, JobKind::Draft, JobKind::Run, JobKind::Draft] {
        made.insert(0, store.create_job(kind.into(), NOW).await.unwrap().0);
    }
    assert_eq!(store.jobs(Page { before: None, limit: 3 }, NOW).await.unwrap(), made[..3]);
    assert_eq!(
        store.jobs(Page { before: Some(made[2].id), limit: 3 }, NOW).await.unwrap(),
        made[3..]
    );
}

#[tokio::test]
async fn a_key_works_until_it_is_first_revoked() {
    let (store, _database) = fresh().await;
    let (key, secret) = store.create_key(name("shop"), NOW).await.unwrap();
    assert_eq!(store.live_key(secret.expose_secret()).await.unwrap().as_ref(), Some(&key));
    for time in [NOW, NOW + INSTANT] {
        assert!(store.revoke_key(key.id, time).await.unwrap());
    }
    assert_eq!(store.live_key(secret.expose_secret()).await.unwrap(), None);
    assert_eq!(store.keys(ALL).await.unwrap()[0].revoked_at, Some(NOW));
}

#[tokio::test]
async fn an_account_is_found_by_its_name_in_any_case_and_has_one_password() {
    let (store, _database) = fresh().await;
    let hash = PasswordHash::new(PASSWORD).unwrap();
    let made = store.create_account(name("Éva"), Role::Owner, &hash, NOW).await.unwrap();
    let twin = store.create_account(name(" éVA"), Role::Viewer, &hash, NOW).await;
    assert!(matches!(twin, Err(StoreError::NameTaken)));

    let (found, hash) = store.account_named(&name("ÉVA")).await.unwrap().unwrap();
    assert_eq!((&found, store.accounts().await.unwrap()), (&made, vec![made.clone()]));
    assert!(PasswordHash::verify(Some(&hash), PASSWORD));
    assert!(
        !PasswordHash::verify(Some(&hash), "correct horse")
            && !PasswordHash::verify(None, PASSWORD)
    );
    assert!(PasswordHash::new("eleven char").is_err());
}

#[tokio::test]
async fn a_session_follows_its_account_and_ends_by_time_or_a_new_password() {
    let (store, _database) = fresh().await;
    let hash = PasswordHash::new(PASSWORD).unwrap();
    let id = store.create_account(name("ann"), Role::Manager, &hash, NOW).await.unwrap().id;
    let secret = store.start_session(id, &hash, NOW).await.unwrap().unwrap().secret;
    let role_at = async |time| {
        store.signed_in(secret.expose_secret(), time).await.unwrap().map(|found| found.role)
    };

    assert_eq!(role_at(NOW + Session::LIFETIME - INSTANT).await, Some(Some(Role::Manager)));
    assert_eq!(role_at(NOW + Session::LIFETIME).await, None);
    for role in [None, Some(Role::Viewer)] {
        store.set_role(id, role).await.unwrap();
        assert_eq!(role_at(NOW).await, Some(role));
    }
    store.set_password(id, &PasswordHash::new("another long password").unwrap()).await.unwrap();
    assert_eq!(role_at(NOW).await, None);
    assert!(
        store.start_session(id, &hash, NOW).await.unwrap().is_none(),
        "the old password was being checked"
    );
}
