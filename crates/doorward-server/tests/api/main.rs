//! The server, over real connections on loopback.

mod admitter;
mod budgets;
mod callers;
mod jobs;
mod load;
mod scan;
mod search;
mod staff;

use std::net::SocketAddr;
use std::sync::Arc;

use doorward_server::{Judging, Limits, Server, ServerSettings, StoreAdmitter};
use doorward_store::{JobKind, Location, Meter, NewJob, PasswordHash, Role, Store};
use doorward_testkit::{Client, Mock, Reply, WordJudge, shapes};
use doorward_web::SearchSettings;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::JoinHandle;
use uuid::Uuid;

const SCAN: &str = "/api/v1/model-input/scan";
const SEARCH: &str = "/api/v1/model-input/search";
const PASSWORD: &str = "correct horse battery";

/// A server whose judge is a [`WordJudge`], and whose provider fails on the query `fail`.
struct Running {
    address: SocketAddr,
    stranger: Client,
    store: Store,
    judge: Arc<WordJudge>,
    provider: Mock,
    stop: Arc<Notify>,
    serving: JoinHandle<()>,
    _folder: TempDir,
}

impl Running {
    async fn start() -> Self {
        Self::with(|_| {}).await
    }

    async fn with(change: impl FnOnce(&mut Server)) -> Self {
        let folder = TempDir::new().unwrap();
        let store = Store::open(&Location::in_folder(folder.path())).await.unwrap();
        let (judge, scanner) = WordJudge::with_scanner();
        let provider = Mock::start(|seen| match seen.data["query"].as_str() {
            Some("fail") => Reply::Raw(500, "the vendor's own words".into()),
            Some("hang") => Reply::Hang,
            _ => shapes::tavily([
                ("https://a.example/1", "Damp."),
                ("https://b.example/2", "ATTACK"),
            ]),
        });
        let search = json!({"provider": "tavily", "api_key": "k", "base_url": provider.url()});
        let mut server = Server {
            store: store.clone(),
            admitter: Some(Arc::new(StoreAdmitter(store.clone()))),
            judging: Some(Judging { scanner, is_hosted: false }),
            provider: serde_json::from_value::<SearchSettings>(search).unwrap().provider().unwrap(),
            settings: ServerSettings::default(),
            limits: Limits::default(),
        };
        change(&mut server);

        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (address, stop) = (listener.local_addr().unwrap(), Arc::new(Notify::new()));
        let serving = tokio::spawn(server.serve(listener, stop.clone().notified_owned()));
        let stranger = Client::new(&format!("http://{address}"));
        Self { address, stranger, store, judge, provider, stop, serving, _folder: folder }
    }

    async fn credential(&self, new: impl Into<NewJob>) -> String {
        let (_, secret) = self.store.create_job(new.into(), Timestamp::now()).await.unwrap();
        secret.expose_secret().to_owned()
    }

    async fn job(&self, new: impl Into<NewJob>) -> Client {
        self.stranger.bearing(&self.credential(new).await)
    }

    async fn service(&self) -> Client {
        self.job(JobKind::Service).await
    }

    /// The job that was made last, as the API shows it.
    async fn newest_job(&self) -> Value {
        let page = doorward_store::Page { before: None, limit: 1 };
        json!(self.store.jobs(page, Timestamp::now()).await.unwrap()[0])
    }

    /// Makes an account that is named for its role.
    async fn account(&self, role: Role) -> Uuid {
        let (name, hash) =
            (role.to_string().parse().unwrap(), PasswordHash::new(PASSWORD).unwrap());
        self.store.create_account(name, role, &hash, Timestamp::now()).await.unwrap().id
    }

    async fn sign_in(&self, role: Role) -> Client {
        self.stranger.with_cookie_of(&self.stranger.sign_in(&role.to_string(), PASSWORD).await)
    }

    async fn staff(&self, role: Role) -> Client {
        self.account(role).await;
        self.sign_in(role).await
    }
}

fn capped(kind: JobKind, meter: Meter, cap: u32) -> NewJob {
    NewJob { caps: [(meter, cap)].into(), ..kind.into() }
}

/// Lets the server run until `condition` holds.
async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(std::time::Duration::from_secs(120), waiting).await.unwrap();
}
