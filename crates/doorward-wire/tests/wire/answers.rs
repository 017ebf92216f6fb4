//! What an answer used, whole, streamed or cut.

use doorward_guard::{Money, Usage};
use doorward_wire::{EventStream, EventTooLarge, Measured, Meter, Route};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{seeded, summary};

/// Its request is estimated at ten tokens.
fn meter(route: Route) -> Meter {
    Meter::new(route, &summary(route, json!({"input": "x".repeat(28)})).unwrap())
}

fn whole(route: Route, answer: Value) -> Measured {
    let mut meter = meter(route);
    meter.read_whole(answer.to_string().as_bytes());
    meter.measured()
}

fn streamed(route: Route, events: &[Value]) -> Measured {
    let (mut meter, mut stream) = (meter(route), EventStream::new(false));
    for event in events {
        stream.push(format!("data: {event}\n\n").as_bytes(), &mut meter).unwrap();
    }
    meter.measured()
}

fn tokens(input_tokens: u32, output_tokens: u32) -> Usage {
    Usage { input_tokens, output_tokens, ..Usage::default() }
}

#[test]
fn openais_cached_tokens_are_part_of_its_input_and_anthropics_are_not() {
    let details = json!({"cached_tokens": 1024, "cache_write_tokens": 100});
    let expected = Usage { cache_read_tokens: 1024, cache_write_tokens: 100, ..tokens(76, 3) };
    let chat = json!({"prompt_tokens": 1200, "completion_tokens": 3, "total_tokens": 1203,
        "prompt_tokens_details": details, "completion_tokens_details": {"reasoning_tokens": 2}});
    assert_eq!(whole(Route::Chat, json!({"usage": chat})).usage, expected);
    let response =
        json!({"input_tokens": 1200, "output_tokens": 3, "input_tokens_details": details});
    assert_eq!(whole(Route::Responses, json!({"usage": response, "error": null})).usage, expected);
    let message = json!({"input_tokens": 76, "output_tokens": 3, "cache_read_input_tokens": 1024,
        "cache_creation_input_tokens": 130, "cache_creation": {"ephemeral_1h_input_tokens": 30}});
    let measured = whole(Route::Messages, json!({"usage": message}));
    assert_eq!(
        (measured.usage, measured.is_estimated),
        (Usage { cache_write_1h_tokens: 30, ..expected }, false)
    );
}

#[test]
fn tokens_that_are_reported_only_to_one_side_are_counted() {
    let total = json!({"prompt_tokens": 5, "completion_tokens": 1, "total_tokens": 26});
    assert_eq!(whole(Route::Chat, json!({"usage": total})).usage, tokens(5, 21));
    let steps = ["message", "compaction"]
        .map(|kind| json!({"type": kind, "input_tokens": 7, "output_tokens": 1}));
    let usage = json!({"input_tokens": 7, "output_tokens": 1, "iterations": steps});
    assert_eq!(whole(Route::Messages, json!({"usage": usage})).usage, tokens(14, 2));
}

#[test]
fn openrouters_bill_is_read_with_the_providers_share_of_ones_own_key() {
    let billed = |mut usage: Value| {
        usage["prompt_tokens"] = json!(1);
        let mut meter = meter(Route::Chat).believing_bill(true);
        meter.read_whole(json!({"usage": usage}).to_string().as_bytes());
        meter.measured().billed
    };
    let details = json!({"upstream_inference_cost": 0.002});
    assert_eq!(billed(json!({"cost": 0.0000121, "cost_details": details})), Some(Money(13)));
    assert_eq!(
        billed(json!({"cost": 0.0001, "is_byok": true, "cost_details": details})),
        Some(Money(2100))
    );
    assert_eq!(billed(json!({"cost": null})), None);
}

#[test]
fn a_cost_from_another_provider_or_from_before_the_end_is_no_bill() {
    let usage = json!({"prompt_tokens": 1, "cost": 0});
    assert_eq!(whole(Route::Chat, json!({"usage": usage})).billed, None);
    let mut meter = meter(Route::Chat).believing_bill(true);
    let early = json!({"choices": [{"delta": {}}], "usage": usage});
    EventStream::new(false).push(format!("data: {early}\n\n").as_bytes(), &mut meter).unwrap();
    assert_eq!(meter.measured().billed, None);
}

#[test]
fn an_answer_with_no_usage_or_of_no_known_shape_is_estimated_and_never_free() {
    for answer in [
        json!({"choices": [{"message": {"role": "assistant", "content": "12345678"}}], "usage": {}}),
        json!("123456"),
    ] {
        let measured = whole(Route::Chat, answer);
        assert_eq!((measured.usage, measured.is_estimated), (tokens(10, 2), true));
    }
    let measured = streamed(Route::Chat, &[json!({"novel": "1234"})]);
    assert_eq!(
        (measured.usage, measured.is_estimated, measured.is_complete),
        (tokens(10, 4), true, false)
    );
}

#[test]
fn anthropics_counts_are_overwritten_and_a_cut_stream_keeps_its_exact_input() {
    let events = [
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 50, "cache_read_input_tokens": 9, "output_tokens": 1}}}),
        json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "x".repeat(20)}}),
        json!({"type": "message_delta", "usage": {"input_tokens": 50, "cache_read_input_tokens": null, "output_tokens": 4}}),
        json!({"type": "message_stop"}),
    ];
    let (cut, all) = (streamed(Route::Messages, &events[..2]), streamed(Route::Messages, &events));
    assert_eq!(
        (cut.usage, cut.is_estimated),
        (Usage { cache_read_tokens: 9, ..tokens(50, 5) }, true)
    );
    assert_eq!((all.usage.total_tokens(), all.is_estimated, all.is_complete), (63, false, true));
}

#[test]
fn an_error_inside_a_success_is_seen() {
    assert!(streamed(Route::Chat, &[json!({"error": {"code": 502}, "choices": []})]).has_failed);
    assert!(streamed(Route::Responses, &[json!({"type": "error", "message": "no"})]).has_failed);
    assert!(whole(Route::Chat, json!({"error": {"code": 502}})).has_failed);
}

#[test]
fn images_are_counted_as_they_come() {
    let measured = whole(Route::ImageGenerations, json!({"data": [{"url": "a"}, {"url": "b"}]}));
    assert_eq!(
        (measured.usage, measured.is_estimated),
        (Usage { images: 2, ..Usage::default() }, false)
    );
    let done =
        json!({"type": "image_edit.completed", "usage": {"input_tokens": 5, "output_tokens": 9}});
    assert_eq!(streamed(Route::ImageEdits, &[done]).usage, Usage { images: 1, ..tokens(5, 9) });
}

#[test]
fn an_event_that_never_ends_is_refused() {
    let (mut meter, mut stream, piece) =
        (meter(Route::Chat), EventStream::new(false), vec![b'x'; 1 << 20]);
    assert_eq!((0..70).find_map(|_| stream.push(&piece, &mut meter).err()), Some(EventTooLarge));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn however_a_stream_is_divided_only_the_unasked_usage_is_dropped(
        end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
        size in 1..90_usize,
    ) {
        let events = [
            ": keep-alive",
            "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"é\"}}],\"usage\":null}",
            "data:{\"choices\":[],\"usage\":{\"prompt_tokens\":7,\"completion_tokens\":2}}",
            "data: [DONE]",
        ].map(|event| format!("{event}\n\n").replace('\n', end));
        let (mut meter, mut stream, mut passed) = (meter(Route::Chat), EventStream::new(true), Vec::new());
        for piece in events.concat().as_bytes().chunks(size) {
            passed.extend(stream.push(piece, &mut meter).unwrap());
        }
        passed.extend(stream.finish(&mut meter));
        prop_assert_eq!(String::from_utf8(passed).unwrap(), [0, 1, 3].map(|index| &*events[index]).concat());
        let measured = meter.measured();
        prop_assert_eq!((measured.usage, measured.is_estimated, measured.is_complete), (tokens(7, 2), false, true));
    }
}
