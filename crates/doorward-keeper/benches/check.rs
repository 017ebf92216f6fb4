//! Whether a check costs more as the journal grows.
//!
//! `cargo bench -p doorward-keeper [-- ROWS]` times the guard on a new SQLite file, fills the
//! journal with a million of today's calls through the guard itself, restarts it, and times it again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use doorward_guard::{Call, Facts, Model, Origin, Usage, Verb};
use doorward_keeper::{Keeper, Setup, Spent, Ticket};
use doorward_store::{Location, Store};
use uuid::Uuid;

const USUAL_ROWS: usize = if cfg!(debug_assertions) { 2_000 } else { 1_000_000 };
const PEOPLE: usize = 1_000;
const RULES: &str = "
    budget = { daily = 1e6, monthly = 1e6, daily_per_endpoint = 1e6, daily_per_user = 1e6 }
    tasks.reply.limits.task = { money.month = 1e6, tokens.day = 1_000_000_000_000 }
    tasks.reply.limits.user = { money.day = 1e6, requests.day = 1_000_000_000 }";

#[tokio::main]
async fn main() {
    let rows = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(USUAL_ROWS);
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&Location::in_folder(folder.path())).await.unwrap();
    let mut model = Model::unknown("m".parse().unwrap());
    let facts: Facts = toml::from_str("price = { input = 0.5, output = 2.0 }").unwrap();
    model.learn(Origin::Settings, &facts);

    println!("journal rows    start    first check of a user    later checks");
    let keeper = time_checks(&store, &model, 0).await;
    let began = Instant::now();
    for row in 2 * PEOPLE..rows {
        finish(check(&keeper, &model, row % PEOPLE).await).await;
    }
    keeper.close().await;
    let rate = rows.saturating_sub(2 * PEOPLE) as f64 / began.elapsed().as_secs_f64();
    time_checks(&store, &model, rows.max(2 * PEOPLE)).await.close().await;
    println!("one caller checked, settled and committed {rate:.0} calls a second");
}

/// A user's first check after a start reads their counters from the store; later ones do not.
async fn time_checks(store: &Store, model: &Model, rows: usize) -> Arc<Keeper> {
    let setup = Setup { rules: toml::from_str(RULES).unwrap(), ..Setup::default() };
    let began = Instant::now();
    let keeper = Keeper::start(store.clone(), setup).await.unwrap();
    let start = began.elapsed();
    let mut medians = [Duration::ZERO; 2];
    for median in &mut medians {
        let mut times = Vec::new();
        for person in 0..PEOPLE {
            let began = Instant::now();
            let ticket = check(&keeper, model, person).await;
            times.push(began.elapsed());
            finish(ticket).await;
        }
        times.sort_unstable();
        *median = times[PEOPLE / 2];
    }
    println!("{rows:>12} {start:>8.1?} {:>24.1?} {:>15.1?}", medians[0], medians[1]);
    keeper
}

async fn check(keeper: &Arc<Keeper>, model: &Model, person: usize) -> Ticket {
    let call = Call {
        task: "reply".parse().ok(),
        user: format!("user-{person}").parse().ok(),
        ..Call::new(Verb::Chat, "main".parse().unwrap(), std::slice::from_ref(model))
    };
    let mut ticket = keeper.begin(Uuid::now_v7(), Verb::Chat).unwrap();
    ticket.check(&keeper.view().policy, call, None).await.unwrap();
    ticket
}

async fn finish(mut ticket: Ticket) {
    let usage = Usage { input_tokens: 250, output_tokens: 4, ..Usage::default() };
    ticket.charge(Spent { usage, ..Spent::default() });
    ticket.succeed();
    ticket.finish().await.unwrap();
}
