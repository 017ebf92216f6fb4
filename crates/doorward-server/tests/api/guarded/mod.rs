//! The gateway and the guard's routes, against a provider on loopback.

mod accounting;
mod forwarding;
mod pricing;
mod programs;
mod scanning;
mod staff;

use std::ops::Deref;
use std::sync::Arc;

use doorward_catalogue::Endpoint;
use doorward_guard::Entry;
use doorward_keeper::{Keeper, Setup};
use doorward_server::Server;
use doorward_store::{JournalFilter, NewKey, Page};
use doorward_testkit::{Answered, Client, Mock, Reply, Seen, models};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use crate::Running;

const CHAT: &str = "/v1/chat/completions";
const RESPONSES: &str = "/v1/responses";
const MESSAGES: &str = "/v1/messages";
const PROVIDER_KEY: &str = "sk-provider-marker";
/// At these prices the provider's usual answer costs 120 millionths.
const MODELS: &str = "
    model = 'small'
    api_key_env = 'KEY'
    catalogues = false
    timeout_seconds = 60
    models.small.price = { input = 1, output = 2, cache_read = 0.1, characters = 10, image = 0.04 }
    models.blind.capabilities = { vision = false, json = false }
    models.picky = { parameters = ['tools', 'seed'], price = { input = 5, output = 5 } }";

/// A server with the endpoints `main` and `claude`, and an application that calls as `ann` in `t`.
struct Guarded {
    running: Running,
    keeper: Arc<Keeper>,
    upstream: Mock,
    secret: String,
    app: Client,
}

impl Deref for Guarded {
    type Target = Running;

    fn deref(&self) -> &Running {
        &self.running
    }
}

impl Guarded {
    async fn start(rules: &str) -> Self {
        Self::answering(rules, models::provider).await
    }

    async fn answering(
        rules: &str,
        reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
    ) -> Self {
        Self::with(rules, reply, |_| {}, |_| {}).await
    }

    async fn with(
        rules: &str,
        reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static,
        change_setup: impl FnOnce(&mut Setup),
        change_server: impl FnOnce(&mut Server),
    ) -> Self {
        let upstream = Mock::start(reply);
        let endpoints = [("main", "openai"), ("claude", "anthropic")].map(|(name, kind)| {
            let settings = toml::from_str(&format!(
                "kind = '{kind}'\nbase_url = '{}/v1'\n{MODELS}",
                upstream.url()
            ));
            Endpoint::new(name.parse().unwrap(), settings.unwrap(), &Default::default(), |_| {
                Some(PROVIDER_KEY.into())
            })
            .unwrap()
        });
        // Noon, so that no test can straddle the end of a day.
        let clock = Arc::new(|| "2027-03-14T12:00:00Z".parse().unwrap());
        let mut setup = Setup {
            rules: toml::from_str(rules).unwrap(),
            endpoints: endpoints.into(),
            clock,
            ..Setup::default()
        };
        change_setup(&mut setup);
        let mut keeper = None;
        let running = Running::guarding(setup, |server| {
            keeper = Some(server.keeper.clone());
            change_server(server);
        });
        let running = running.await;
        let secret = key(&running, None, None).await;
        let app = running
            .stranger
            .bearing(&secret)
            .with("x-doorward-task", "t")
            .with("x-doorward-user", "ann");
        Self { running, keeper: keeper.unwrap(), upstream, secret, app }
    }

    /// The application, naming no task or user.
    fn bare(&self) -> Client {
        self.stranger.bearing(&self.secret)
    }

    fn as_user(&self, user: &str) -> Client {
        self.bare().with("x-doorward-task", "t").with("x-doorward-user", user)
    }

    async fn chat(&self) -> Answered {
        self.app.post(CHAT, hello()).await
    }

    /// Every row, oldest first, once no call is under way.
    async fn journal(&self) -> Vec<Entry> {
        self.keeper.idle().await;
        self.keeper.catch_up().await.unwrap();
        let page = Page { before: None, limit: 1000 };
        self.store
            .journal(&JournalFilter::default(), page)
            .await
            .unwrap()
            .into_iter()
            .rev()
            .collect()
    }

    async fn last_row(&self) -> Value {
        json!(self.journal().await.pop())
    }

    fn last_sent(&self) -> Seen {
        self.upstream.seen().pop().unwrap()
    }
}

async fn key(running: &Running, task: Option<&str>, user: Option<&str>) -> String {
    let [task, user] = [task, user].map(|name| name.map(|name| name.parse().unwrap()));
    let new = NewKey { name: "app".parse().unwrap(), task, user };
    running.store.create_key(new, Timestamp::now()).await.unwrap().1.expose_secret().to_owned()
}

fn hello() -> Value {
    json!({"model": "small", "max_tokens": 16, "messages": [{"role": "user", "content": "Hello"}]})
}

/// `hello`, with these members added or replaced.
fn hello_with(members: Value) -> Value {
    let mut body = hello();
    body.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    body
}
