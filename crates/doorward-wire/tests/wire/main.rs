//! Requests and answers in the shapes that the vendors' SDKs define.

mod answers;
mod edits;
mod parts;
mod requests;
mod tools;

use bytes::Bytes;
use doorward_wire::{Editor, Request, Route, Summary, Unreadable};
use proptest::test_runner::{Config, RngSeed};

const JSON: &str = "application/json";

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() }
}

fn summary(route: Route, body: impl ToString) -> Result<Summary, Unreadable> {
    Request::read(route, JSON, &Bytes::from(body.to_string()), &[]).map(|request| request.summary)
}

/// The body that would be sent after `change`.
fn edited(
    route: Route,
    body: impl ToString,
    change: impl FnOnce(&Request<'_>, &mut Editor<'_>),
) -> String {
    let body = Bytes::from(body.to_string());
    let request = Request::read(route, JSON, &body, &[]).unwrap();
    let mut editor = request.edit();
    change(&request, &mut editor);
    String::from_utf8(editor.finish().unwrap_or_else(|| body.to_vec())).unwrap()
}
