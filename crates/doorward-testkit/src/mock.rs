//! An HTTP service on loopback whose replies a test chooses.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Redirect, Response};
use futures_util::{StreamExt, stream};
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::sync::watch;

/// A running service. It stops when dropped, and works from both blocking and async tests.
pub struct Mock {
    url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
    runtime: Option<Runtime>,
}

/// A request that a [`Mock`] received.
#[derive(Clone, Debug)]
pub struct Seen {
    /// How many came before it.
    pub number: usize,
    /// Its method and path, as in `POST /search`.
    pub line: String,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its JSON body, or else its form or query string as an object.
    pub data: Value,
    /// Its query string.
    pub query: Option<String>,
    /// Its body as it came.
    pub body: Bytes,
}

/// What a [`Mock`] does with a request.
#[derive(Clone, Debug)]
pub enum Reply {
    /// 200 with this body.
    Json(Value),
    /// Any status and body.
    Raw(u16, String),
    /// 307 to this address.
    Redirect(String),
    /// 200 with a body that never ends.
    Endless,
    /// 200 with a body that starts and then stops coming.
    Stall,
    /// Nothing, ever.
    Hang,
    /// 200 with a body of this type, which comes in these pieces and then ends as said.
    Stream(&'static str, Vec<String>, Ending),
    /// Another reply, with one more header.
    With(&'static str, &'static str, Box<Reply>),
    /// Another reply, once the gate is open.
    After(Gate, Box<Reply>),
}

/// How a [`Reply::Stream`] ends.
#[derive(Clone, Debug)]
pub enum Ending {
    /// Properly.
    Close,
    /// With a broken connection, once the gate is open.
    Break(Gate),
    /// Properly, with this last piece, once the gate is open.
    Later(Gate, String),
    /// It does not.
    Stall,
}

/// Holds replies back until a test opens it.
#[derive(Clone, Debug, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    /// Lets every reply through, now and later.
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    async fn passed(&self) {
        let _ = self.0.subscribe().wait_for(|&is_open| is_open).await;
    }
}

impl Mock {
    /// Starts a service that gives the same reply to everything.
    pub fn always(reply: Reply) -> Self {
        Self::start(move |_| reply.clone())
    }

    /// Starts a service that gives these replies in turn, and then repeats the last.
    pub fn in_turn<const N: usize>(replies: [Reply; N]) -> Self {
        Self::start(move |seen| replies[seen.number.min(N - 1)].clone())
    }

    /// Starts a service that asks `reply` what to do.
    pub fn start(reply: impl Fn(&Seen) -> Reply + Send + Sync + 'static) -> Self {
        let seen = Arc::new(Mutex::new(Vec::new()));
        let shared = Arc::new((reply, seen.clone()));
        let handler = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let (reply, seen) = &*shared;
            let mut seen = seen.lock().unwrap();
            let line = format!("{method} {}", uri.path());
            let (data, query) = (data(&uri, &body), uri.query().map(String::from));
            let request = Seen { number: seen.len(), line, headers, data, query, body };
            let reply = reply(&request);
            seen.push(request);
            reply.send()
        };

        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let runtime = runtime.unwrap();
        runtime.spawn(async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            axum::serve(listener, axum::Router::new().fallback(handler)).await
        });
        Self { url, seen, runtime: Some(runtime) }
    }

    /// Its base URL.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Every request so far.
    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

impl Reply {
    async fn send(self) -> Response {
        let spaces = Ok::<_, Infallible>(Bytes::from_static(&[b' '; 65_536]));
        match self {
            Self::Json(value) => axum::Json(value).into_response(),
            Self::Raw(status, body) => {
                (StatusCode::from_u16(status).unwrap(), body).into_response()
            }
            Self::Redirect(to) => Redirect::temporary(&to).into_response(),
            Self::Endless => Body::from_stream(stream::repeat(spaces)).into_response(),
            Self::Stall => {
                Body::from_stream(stream::iter([spaces]).chain(stream::pending())).into_response()
            }
            Self::Hang => std::future::pending().await,
            Self::Stream(media, pieces, ending) => {
                let end = stream::once(ending.come()).filter_map(std::future::ready);
                let body = Body::from_stream(stream::iter(pieces).map(Ok).chain(end));
                ([("content-type", media)], body).into_response()
            }
            Self::With(name, value, reply) => {
                ([(name, value)], Box::pin(reply.send()).await).into_response()
            }
            Self::After(gate, reply) => {
                gate.passed().await;
                Box::pin(reply.send()).await
            }
        }
    }
}

impl Ending {
    async fn come(self) -> Option<std::io::Result<String>> {
        match self {
            Self::Close => None,
            Self::Break(gate) => {
                gate.passed().await;
                Some(Err(std::io::ErrorKind::ConnectionReset.into()))
            }
            Self::Later(gate, piece) => {
                gate.passed().await;
                Some(Ok(piece))
            }
            Self::Stall => std::future::pending().await,
        }
    }
}

fn data(uri: &Uri, body: &[u8]) -> Value {
    serde_json::from_slice(body).unwrap_or_else(|_| {
        let form = uri.query().map_or(body, str::as_bytes);
        let fields: BTreeMap<_, _> = url::form_urlencoded::parse(form).collect();
        serde_json::json!(fields)
    })
}
