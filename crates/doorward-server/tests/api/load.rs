//! Floods, slow clients, clients that leave, and shutdown. Each test has one async thread, so a
//! judge that ran on it would stop the test.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::*;

impl Running {
    /// Opens a connection and sends a scan's head, with `rest` after its last header line.
    async fn begin_scan(&self, rest: &str) -> TcpStream {
        let credential = self.credential(JobKind::Service).await;
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        let request = format!(
            "POST {SCAN} HTTP/1.1\r\nhost: a\r\nauthorization: Bearer {credential}\r\n{rest}"
        );
        stream.write_all(request.as_bytes()).await.unwrap();
        stream
    }

    async fn begin_waiting_scan(&self) -> TcpStream {
        let body = json!({"source": "page", "text": "WAIT"}).to_string();
        let stream =
            self.begin_scan(&format!("content-length: {}\r\n\r\n{body}", body.len())).await;
        until(async || self.judge.waiting() == 1).await;
        stream
    }
}

async fn all_of(mut stream: TcpStream) -> String {
    let mut answer = String::new();
    stream.read_to_string(&mut answer).await.unwrap();
    answer
}

#[tokio::test]
async fn a_flood_fills_the_queue_and_is_refused_while_health_still_answers() {
    let server = Running::with(|server| server.limits.queue = 8.try_into().unwrap()).await;
    let (job, text) =
        (server.job(capped(JobKind::Service, Meter::Page, 1000)).await, "WAIT".repeat(16_384));
    let mut flood: FuturesUnordered<_> = (0..40).map(|_| job.scan("page", &text)).collect();
    for _ in 0..32 {
        let refused = flood.next().await.unwrap();
        assert_eq!(
            (refused.problem().as_str(), refused.header("retry-after")),
            ("503 busy", Some("1"))
        );
    }
    until(async || server.judge.waiting() > 0).await;
    assert_eq!(server.stranger.get("/healthz").await.status, 200);

    server.judge.release();
    assert_eq!(flood.map(|answer| answer.status).collect::<Vec<_>>().await, [200; 8]);
    assert_eq!(server.newest_job().await["caps"]["page"]["used"], 8);
}

#[tokio::test]
async fn a_large_body_is_refused_before_it_has_all_been_sent() {
    let server = Running::start().await;
    let endless = format!("transfer-encoding: chunked\r\n\r\nfffffff\r\n{}", " ".repeat(500_000));
    for rest in ["content-length: 1000000000\r\n\r\n", &endless] {
        assert!(all_of(server.begin_scan(rest).await).await.starts_with("HTTP/1.1 413"));
    }
}

#[tokio::test]
async fn a_client_that_sends_all_before_it_reads_still_learns_why_it_was_refused() {
    let server = Running::start().await;
    let stream = server
        .begin_scan(&format!("content-length: 20000000\r\n\r\n{}", " ".repeat(20_000_000)))
        .await;
    assert!(all_of(stream).await.contains("model-input-too-large"));
}

#[tokio::test]
async fn slow_clients_time_out_and_give_up_their_connections() {
    let server = Running::with(|server| {
        server.limits.client_timeout_seconds = 1.try_into().unwrap();
        server.limits.connections = 2.try_into().unwrap();
    })
    .await;
    let slow_head = server.begin_scan("x-more").await;
    let slow_body = server.begin_scan("content-length: 100\r\n\r\n{").await;
    assert_eq!(server.stranger.get("/healthz").await.status, 200);
    assert_eq!(all_of(slow_head).await, "");
    assert!(all_of(slow_body).await.starts_with("HTTP/1.1 408"));
}

#[tokio::test]
async fn a_call_whose_client_has_left_is_recorded_before_the_server_stops() {
    let mut server = Running::start().await;
    drop(server.begin_waiting_scan().await);
    server.stop.notify_one();
    until(async || TcpStream::connect(server.address).await.is_err()).await;
    server.judge.release();
    (&mut server.serving).await.unwrap();
    assert_eq!(server.newest_job().await["spend"]["calls"], 1);
}

#[tokio::test]
async fn a_shutdown_finishes_the_call_in_progress_and_closes_idle_connections() {
    let server = Running::start().await;
    let idle = TcpStream::connect(server.address).await.unwrap();
    let waiting = server.begin_waiting_scan().await;
    server.stop.notify_one();
    assert_eq!(all_of(idle).await, "");
    assert!(!server.serving.is_finished());

    server.judge.release();
    assert!(all_of(waiting).await.starts_with("HTTP/1.1 200"));
    server.serving.await.unwrap();
}
