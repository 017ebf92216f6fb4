//! What HTTP adds to a scan, and what scanning adds to a search, with the built-in judge.
//!
//! `cargo bench -p doorward-server [-- FILE...]` cuts its texts from the files named, or else from
//! the project's own manual. The two sides of each comparison take turns, so that they meet the
//! same conditions. The client runs on the same cores as the server.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use doorward_scan::{CHUNK_BYTES, Scanner, Source};
use doorward_server::{Judging, Limits, Server, ServerSettings, StoreAdmitter};
use doorward_store::{JobKind, Location, Store};
use doorward_testkit::{Client, Mock, shapes};
use doorward_web::{Query, SearchSettings};
use futures_util::future::join_all;
use secrecy::ExposeSecret;
use serde_json::json;
use tokio::net::TcpListener;

// An unoptimised build only shows that the benchmark works, so it does the least that it can.
const ROUNDS: usize = if cfg!(debug_assertions) { 1 } else { 10 };
const TEXTS: usize = if cfg!(debug_assertions) { CALLERS } else { 40 };
const CALLERS: usize = 4;
const SNIPPET_BYTES: usize = 300;

#[tokio::main]
async fn main() {
    let prose = prose();
    let snippets = pieces(&prose, SNIPPET_BYTES, 10 * TEXTS);
    let provider = Mock::start(move |seen| {
        let first = 10 * seen.data["query"].as_str().unwrap().parse::<usize>().unwrap();
        shapes::tavily(
            (first..first + 10).map(|n| (format!("https://site{n}.example/page"), &snippets[n])),
        )
    });
    let search = json!({"provider": "tavily", "api_key": "unused", "base_url": provider.url()});
    let search: SearchSettings = serde_json::from_value(search).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let client = start(folder.path(), &search).await;

    let texts = Arc::new(pieces(&prose, CHUNK_BYTES, TEXTS));
    for callers in [1, CALLERS] {
        compare_scans(&client, &texts, callers).await;
    }
    compare_searches(&client, &search).await;
}

async fn start(folder: &Path, search: &SearchSettings) -> Client {
    // Log lines are written, as a real server's are.
    let log = std::fs::File::create(folder.join("log")).unwrap();
    tracing_subscriber::fmt().json().with_writer(log).init();
    let store = Store::open(&Location::in_folder(folder)).await.unwrap();
    let (_, credential) =
        store.create_job(JobKind::Service.into(), jiff::Timestamp::now()).await.unwrap();
    let server = Server {
        admitter: Some(Arc::new(StoreAdmitter(store.clone()))),
        store,
        judging: Some(Judging { scanner: Scanner::builtin(), is_hosted: false }),
        provider: search.provider().unwrap(),
        settings: ServerSettings::default(),
        limits: Limits { model_input_per_min: u32::MAX, ..Limits::default() },
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(&format!("http://{}", listener.local_addr().unwrap()));
    tokio::spawn(server.serve(listener, std::future::pending()));
    client.bearing(credential.expose_secret())
}

async fn compare_scans(client: &Client, texts: &Arc<Vec<String>>, callers: usize) {
    let scanner = Scanner::builtin();
    let by_library = |caller| {
        let (scanner, texts) = (scanner.clone(), texts.clone());
        tokio::task::spawn_blocking(move || {
            for text in texts.iter().skip(caller).step_by(callers) {
                std::hint::black_box(scanner.scan(text, Source::Page));
            }
        })
    };
    let by_http = async |caller| {
        for text in texts.iter().skip(caller).step_by(callers) {
            assert_eq!(client.scan("page", text).await.status, 200);
        }
    };
    let (mut library, mut http) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        library.push(time(async { join_all((0..callers).map(by_library)).await }).await);
        http.push(time(join_all((0..callers).map(&by_http))).await);
    }
    let [library, http] = [library, http].map(|rounds| TEXTS as f64 / median(rounds).as_secs_f64());
    println!(
        "8 KiB scans, {callers} at a time: library {library:.1}/s, HTTP {http:.1}/s, {:.1}% kept",
        100.0 * http / library
    );
}

async fn compare_searches(client: &Client, search: &SearchSettings) {
    let provider = search.provider().unwrap().unwrap();
    let mut added = Vec::new();
    for number in (0..TEXTS).cycle().take(ROUNDS * TEXTS).map(|number| number.to_string()) {
        let query = Query::new(&number, Some(10)).unwrap();
        let bare = time(async {
            provider.search(&query, Instant::now() + Duration::from_secs(60)).await.unwrap()
        })
        .await;
        let scanned = time(async {
            let answer = client
                .post("/api/v1/model-input/search", json!({"query": number, "count": 10}))
                .await;
            assert_eq!(answer.json["results"].as_array().map(Vec::len), Some(10));
        });
        added.push(scanned.await.saturating_sub(bare));
    }
    let slowest = added.iter().copied().max().unwrap();
    println!(
        "ten search results of {SNIPPET_BYTES} bytes: the server adds {:.1?} at the median, {slowest:.1?} at most",
        median(added)
    );
}

fn prose() -> String {
    let named: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with("--")).collect();
    let project = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut paths: Vec<_> = named.iter().map(|path| project.join(path)).collect();
    if paths.is_empty() {
        paths.extend(project.join("docs").read_dir().unwrap().map(|entry| entry.unwrap().path()));
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
        paths.sort();
    }
    paths
        .iter()
        .map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned())
        .collect()
}

/// `count` stretches of `bytes` each, spread evenly over `prose`.
fn pieces(prose: &str, bytes: usize, count: usize) -> Vec<String> {
    let last_start = prose.len().checked_sub(bytes).expect("the files hold at least 8 KiB");
    let starts = (0..count).map(|number| prose.floor_char_boundary(last_start * number / count));
    starts.map(|start| prose[start..prose.floor_char_boundary(start + bytes)].to_owned()).collect()
}

async fn time(work: impl Future) -> Duration {
    let start = Instant::now();
    work.await;
    start.elapsed()
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
