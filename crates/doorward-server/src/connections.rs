//! Accepts connections, and bounds how many there are and how long each may dawdle.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::ConnectInfo;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, watch};
use tokio::time::{sleep, timeout};
use tokio_io_timeout::TimeoutStream;

use crate::Limits;

const MOST_HEADER_BYTES: usize = 64 * 1024;
const PAUSE_AFTER_ACCEPT_ERROR: Duration = Duration::from_millis(100);
const LINGER: Duration = Duration::from_secs(5);
const LINGER_IN_SILENCE: Duration = Duration::from_millis(500);

/// Serves until `shutdown`, and gives a future that completes when every connection has closed.
pub(crate) async fn accept(
    listener: TcpListener,
    router: Router,
    limits: &Limits,
    shutdown: impl Future<Output = ()>,
) -> impl Future<Output = ()> {
    let room = Arc::new(Semaphore::new(limits.connections.get().into()));
    let stopping = watch::Sender::new(());
    let accepting = async {
        // At the limit, newcomers wait in the system's backlog.
        while let Ok(place) = room.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, peer)) => {
                    let patience = limits.client_timeout();
                    let serving =
                        serve(stream, peer, router.clone(), patience, stopping.subscribe());
                    tokio::spawn(async move {
                        serving.await;
                        drop(place);
                    });
                }
                Err(error) => {
                    tracing::warn!(err = %error, "server.accept_failed");
                    sleep(PAUSE_AFTER_ACCEPT_ERROR).await;
                }
            }
        }
    };
    tokio::select! {
        () = accepting => {}
        () = shutdown => {}
    }
    stopping.send_replace(());
    async move { stopping.closed().await }
}

async fn serve(
    stream: TcpStream,
    peer: SocketAddr,
    router: Router,
    patience: Duration,
    mut stopping: watch::Receiver<()>,
) {
    let _ = stream.set_nodelay(true);
    let mut stream = pin!(TimeoutStream::new(stream));
    stream.as_mut().set_write_timeout_pinned(Some(patience));
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request| {
        request.extensions_mut().insert(ConnectInfo(peer));
        router.call(request)
    });
    {
        let mut connection = pin!(
            http1::Builder::new()
                .timer(TokioTimer::new())
                .header_read_timeout(patience)
                .max_buf_size(MOST_HEADER_BYTES)
                .serve_connection(TokioIo::new(stream.as_mut()), service)
        );
        // An error here is the client's doing, and there is no one left to tell.
        tokio::select! {
            _ = connection.as_mut() => {}
            _ = stopping.changed() => {
                connection.as_mut().graceful_shutdown();
                let _ = connection.await;
            }
        }
    }

    // A refusal is sent without reading the body. To close with bytes unread would reset the
    // connection, and a client that is still sending would never see why it was refused.
    let _ = stream.shutdown().await;
    stream.as_mut().set_read_timeout_pinned(Some(LINGER_IN_SILENCE));
    let mut unread = vec![0; 16 * 1024];
    let _ = timeout(LINGER, async { while let Ok(1..) = stream.read(&mut unread).await {} }).await;
}
