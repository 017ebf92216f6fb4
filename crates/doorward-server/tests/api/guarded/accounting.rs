//! One row for each call, and counters that equal the rows' sums.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use doorward_guard::{Account, Span, Tally};
use doorward_testkit::{Ending, Gate, Reply, Seen, models};
use futures_util::future::{join, join_all};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::json;

use super::{CHAT, Guarded, MESSAGES, RESPONSES, hello, hello_with};
use crate::until;

/// The first two events of the answer, and then `ending`.
fn begun(seen: &Seen, ending: Ending) -> Reply {
    Reply::Stream("text/event-stream", models::events(seen)[..2].to_vec(), ending)
}

fn streaming() -> String {
    hello_with(json!({"stream": true})).to_string()
}

async fn read_until(response: &mut reqwest::Response, word: &str) {
    let mut text = String::new();
    while !text.contains(word) {
        text += str::from_utf8(&response.chunk().await.unwrap().unwrap()).unwrap();
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn of_a_hundred_parallel_calls_against_room_for_ten_exactly_ten_reach_the_provider() {
    // A call holds its 80 bytes and 16 tokens of output: 96 tokens, or 112 millionths.
    for rules in [
        "tasks.t.limits.task.requests.day = 10",
        "tasks.t.limits.user.requests.month = 10",
        "tasks.t.limits.user.tokens.day = 960",
        "tasks.t.limits.task.money.day = 0.00112",
        "budget.daily_per_user = 0.00112",
    ] {
        let (gate, refused) = (Gate::default(), AtomicUsize::new(0));
        let held = gate.clone();
        let site = Guarded::answering(rules, move |seen| {
            Reply::After(held.clone(), models::provider(seen).into())
        })
        .await;
        let newcomer = site.as_user("never seen");
        let calls = join_all((0..100).map(async |_| {
            let answer = newcomer.post(CHAT, hello()).await;
            refused.fetch_add(1, SeqCst);
            answer
        }));
        let (answers, ()) = join(calls, async {
            until(async || refused.load(SeqCst) + site.upstream.seen().len() == 100).await;
            gate.open();
        })
        .await;

        assert_eq!(site.upstream.seen().len(), 10, "{rules}");
        let is_retryable = |answer: &&doorward_testkit::Answered| {
            answer.status == 429 && answer.header("x-should-retry") == Some("true")
        };
        assert_eq!(answers.iter().filter(is_retryable).count(), 90);
        assert_eq!(newcomer.post(CHAT, hello()).await.header("x-should-retry"), Some("false"));
        assert_eq!((site.journal().await.len(), site.keeper.holds()), (101, 0));
    }
}

#[tokio::test]
async fn a_stream_is_exact_in_each_format_whether_or_not_it_asked_for_its_usage() {
    let site = Guarded::start("").await;
    let asking =
        hello_with(json!({"stream": true, "stream_options": {"include_usage": true}})).to_string();
    for (path, body, hidden) in [
        (CHAT, streaming(), 1),
        (CHAT, asking, 0),
        (RESPONSES, streaming(), 0),
        (MESSAGES, streaming(), 0),
    ] {
        let answer = site.app.send("POST", path, body).await;
        let mut expected = models::events(&site.last_sent());
        expected.retain(|event| hidden == 0 || !event.contains("usage"));
        assert_eq!(answer.text, expected.concat());
        let row = site.last_row().await;
        assert_eq!(
            json!([row["status"], row["cost"], row["estimated"]]),
            json!(["success", 0.00012, false]),
            "{path}"
        );
    }
}

#[tokio::test]
async fn a_stream_passes_as_it_arrives_and_is_charged_if_the_client_leaves() {
    let site = Guarded::answering("", |seen| begun(seen, Ending::Stall)).await;
    for (calls, path) in (1..).zip([CHAT, RESPONSES, MESSAGES]) {
        let mut response = site.app.open("POST", path, streaming()).await;
        read_until(&mut response, "weekly").await;
        assert_eq!(site.keeper.holds(), 1);
        drop(response);
        let (rows, row) = (site.journal().await, site.last_row().await);
        assert_eq!(
            json!([row["error"], row["counted"], row["estimated"], row["usage"]["outputTokens"]]),
            json!(["client_left", true, true, 4])
        );
        assert_eq!(rows.len(), calls);
    }
}

#[tokio::test]
async fn a_client_that_leaves_at_the_finish_reason_is_charged_exactly() {
    let gate = Gate::default();
    let held = gate.clone();
    let site = Guarded::answering("", move |seen| {
        let mut events = models::events(seen);
        let usage = events.split_off(3).concat();
        Reply::Stream("text/event-stream", events, Ending::Later(held.clone(), usage))
    })
    .await;
    read_until(&mut site.app.open("POST", CHAT, streaming()).await, "stop").await;
    site.stranger.get("/healthz").await;
    gate.open();
    let row = site.last_row().await;
    assert_eq!(json!([row["cost"], row["estimated"]]), json!([0.00012, false]));
}

#[tokio::test]
async fn a_client_that_leaves_at_the_end_of_a_responses_text_is_charged_exactly() {
    let gate = Gate::default();
    let held = gate.clone();
    let site = Guarded::answering("", move |seen| {
        let mut events = models::events(seen);
        let usage = events.split_off(2).concat();
        events.push("data: {\"type\":\"response.output_text.done\"}\n\n".into());
        Reply::Stream("text/event-stream", events, Ending::Later(held.clone(), usage))
    })
    .await;
    read_until(&mut site.app.open("POST", RESPONSES, streaming()).await, ".done").await;
    site.stranger.get("/healthz").await;
    gate.open();
    let row = site.last_row().await;
    assert_eq!(json!([row["cost"], row["estimated"]]), json!([0.00012, false]));
}

#[tokio::test]
async fn a_stream_that_the_provider_breaks_ends_in_an_error_event_and_is_charged() {
    let gate = Gate::default();
    let breaking = gate.clone();
    let site =
        Guarded::answering("", move |seen| begun(seen, Ending::Break(breaking.clone()))).await;
    let mut response = site.app.open("POST", MESSAGES, streaming()).await;
    read_until(&mut response, "weekly").await;
    gate.open();
    assert!(response.text().await.unwrap().starts_with("event: error\ndata: {"));
    let row = site.last_row().await;
    assert_eq!(
        json!([row["error"], row["cost"], row["estimated"]]),
        json!(["provider_cut", 0.000108, true])
    );
}

#[tokio::test]
async fn a_client_that_leaves_before_a_plain_answer_is_charged_what_the_provider_reports() {
    let gate = Gate::default();
    let held = gate.clone();
    let site = Guarded::answering("", move |seen| {
        Reply::After(held.clone(), models::provider(seen).into())
    })
    .await;
    tokio::select! {
        answer = site.chat() => panic!("{answer:?}"),
        () = until(async || site.upstream.seen().len() == 1) => {}
    }
    // Another call's round trip gives the server time to notice.
    site.stranger.get("/healthz").await;
    gate.open();
    let row = site.last_row().await;
    assert_eq!(json!([row["cost"], row["estimated"]]), json!([0.00012, false]));
}

#[tokio::test]
async fn a_slow_call_has_a_row_ready_for_a_crash_and_only_one_when_it_ends() {
    for body in [hello().to_string(), streaming()] {
        let gate = Gate::default();
        let held = gate.clone();
        let site = Guarded::answering("", move |seen| {
            Reply::After(held.clone(), models::provider(seen).into())
        })
        .await;
        let open = async || site.store.open_calls::<serde_json::Value>().await.unwrap();
        join(site.app.send("POST", CHAT, body), async {
            until(async || !open().await.is_empty()).await;
            assert_eq!(open().await[0]["entry"]["counted"], true);
            gate.open();
        })
        .await;
        assert_eq!((site.journal().await.len(), open().await.len()), (1, 0));
    }
}

#[tokio::test]
async fn a_silent_provider_may_bill_and_an_unreachable_one_cannot() {
    // A port that is taken and not listened on refuses connections, and no other test can get it.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let closed_at = closed.local_addr().unwrap();
    let change = |setup: &mut doorward_keeper::Setup| {
        setup.endpoints[0].settings.timeout_seconds = 1.try_into().ok();
        setup.endpoints[1].base = format!("http://{closed_at}").parse().unwrap();
    };
    let site = Guarded::with("", |_| Reply::Hang, change, |_| {}).await;
    for (path, refusal, outcome) in [
        (CHAT, "504 provider_timeout", json!(["timeout", true])),
        (MESSAGES, "502 provider_unreachable", json!(["error", false])),
    ] {
        assert_eq!(site.app.post(path, hello()).await.refusal(), refusal);
        let row = site.last_row().await;
        assert_eq!(json!([row["status"], row["counted"]]), outcome);
    }
}

#[tokio::test]
async fn a_cached_prompt_and_a_fallback_are_charged_at_their_own_prices() {
    let usage = json!({"prompt_tokens": 1200, "completion_tokens": 3, "prompt_tokens_details": {"cached_tokens": 1024}});
    let site = Guarded::answering("", move |seen| {
        Reply::Json(json!({"model": seen.data["answer_as"], "usage": usage}))
    })
    .await;
    // 176 + 102.4 + 6, and 1,203 at five.
    for (model, cost) in [("small", 0.000285), ("picky", 0.006015)] {
        site.app.post(CHAT, hello_with(json!({"models": ["picky"], "answer_as": model}))).await;
        let row = site.last_row().await;
        assert_eq!(json!([row["model"], row["cost"]]), json!([model, cost]));
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn after_a_seeded_mix_no_hold_remains_and_the_counters_equal_the_journals_sums() {
    const FATES: [&str; 7] = ["plain", "streamed", "error", "garbled", "broken", "left", "unfit"];
    let open = Gate::default();
    open.open();
    let rules = "budget.daily = 5\ntasks.t.limits.user.requests.day = 25";
    let site = Guarded::answering(rules, move |seen| match seen.data["fate"].as_str().unwrap() {
        "error" => Reply::Raw(500, "{}".into()),
        "garbled" => Reply::Raw(200, "<html>".into()),
        "broken" => begun(seen, Ending::Break(open.clone())),
        "left" => begun(seen, Ending::Stall),
        _ => models::provider(seen),
    })
    .await;
    let call = (
        prop::sample::select(&FATES[..]),
        prop::sample::select(vec![CHAT, RESPONSES, MESSAGES]),
        0..5,
    );
    let calls = prop::collection::vec(call, 240)
        .new_tree(&mut TestRunner::deterministic())
        .unwrap()
        .current();
    for batch in calls.chunks(24) {
        join_all(batch.iter().map(async |&(fate, path, user)| {
            let mut body = hello_with(
                json!({"fate": fate, "stream": matches!(fate, "streamed" | "broken" | "left")}),
            );
            body["model"] = json!(if fate == "unfit" { "unlisted" } else { "small" });
            let response =
                site.as_user(&format!("user {user}")).open("POST", path, body.to_string()).await;
            if fate != "left" {
                response.bytes().await.unwrap();
            }
        }))
        .await;
    }

    let rows = site.journal().await;
    assert_eq!((rows.len(), site.keeper.holds()), (calls.len(), 0));
    assert!(rows.iter().any(|row| row.error.as_deref() == Some("task_limit_exceeded")));
    let mut sums = std::collections::BTreeMap::<Account, Tally>::new();
    for row in &rows {
        row.accounts().for_each(|account| *sums.entry(account).or_default() += row.tally());
    }
    let at = site.keeper.view().policy.calendar(site.keeper.now());
    for (account, sum) in &sums {
        let stored = site.store.postings(account, &at).await.unwrap();
        for &span in account.spans() {
            assert_eq!(
                site.keeper.standing(account, span).await.unwrap(),
                (*sum, Tally::default()),
                "{account:?}"
            );
            assert_eq!(
                Vec::from_iter(
                    stored
                        .iter()
                        .filter(|posting| posting.span == span)
                        .map(|posting| posting.tally)
                ),
                [*sum]
            );
        }
    }
    assert!(site.keeper.standing(&Account::Site, Span::Month).await.unwrap().0.requests > 100);
}
