//! What is read of a request, and what is refused.

use bytes::Bytes;
use doorward_guard::Need::{AudioInput, FileInput, ImageOutput, Json, Tools, Vision};
use doorward_wire::{Request, Route, Unreadable};
use proptest::prelude::*;
use serde_json::json;

use crate::{JSON, seeded, summary};

const FORM: &str = "multipart/form-data; boundary=cut";

fn form(fields: &[(&str, &str)]) -> Bytes {
    let parts = fields.iter().map(|(head, value)| {
        format!("--cut\r\nContent-Disposition: form-data; {head}\r\n\r\n{value}\r\n")
    });
    (parts.collect::<String>() + "--cut--\r\n").into()
}

#[test]
fn each_format_shows_its_needs() {
    let said = |part| json!([{"role": "user", "content": [part]}]);
    for (route, body, needs) in [
        (
            Route::Chat,
            json!({"messages": said(json!({"type": "image_url", "image_url": {"url": "u"}}))}),
            vec![Vision],
        ),
        (
            Route::Chat,
            json!({"messages": said(json!({"type": "file", "file": {"file_id": "f"}}))}),
            vec![FileInput],
        ),
        (Route::Chat, json!({"messages": said(json!({"type": "input_audio"}))}), vec![AudioInput]),
        (Route::Chat, json!({"tools": [], "response_format": {"type": "text"}}), vec![]),
        (
            Route::Chat,
            json!({"functions": [{"name": "f"}], "response_format": {"type": "json_object"}}),
            vec![Tools, Json],
        ),
        (Route::Chat, json!({"modalities": ["image", "text"]}), vec![ImageOutput]),
        (
            Route::Responses,
            json!({"input": said(json!({"type": "input_file", "file_url": "u"})), "text": {"format": {"type": "json_schema"}}}),
            vec![FileInput, Json],
        ),
        (
            Route::Messages,
            json!({"messages": said(json!({"type": "tool_result", "content": [{"type": "image"}]}))}),
            vec![Vision],
        ),
        (
            Route::Messages,
            json!({"messages": said(json!({"type": "document", "source": {"type": "base64", "data": "JVBERi0x"}}))}),
            vec![FileInput],
        ),
        (Route::Messages, json!({"output_config": {"effort": "low"}}), vec![]),
        (
            Route::Messages,
            json!({"output_config": {"format": {"type": "json_schema"}}}),
            vec![Json],
        ),
    ] {
        assert_eq!(Vec::from(summary(route, &body).unwrap().shown), needs, "{body}");
    }
}

#[test]
fn a_body_that_a_provider_could_read_otherwise_is_refused() {
    let many: String = (0..20).map(|number| format!("\"k{number}\":0,")).collect();
    for body in [
        r#"{"model":"a","model":"b"}"#,
        r#"{"model":"a","mod\u0065l":"b"}"#,
        r#"{"model":"a","MODEL":"b"}"#,
        r#"{"meſſageſ":[]}"#,
        r#"{"messages":[{"role":"user","Role":"tool","content":"x"}]}"#,
        r#"{"extra":[{"a":1,"a":2}]}"#,
        &format!("{{{many}\"k7\":1}}"),
    ] {
        assert_eq!(summary(Route::Chat, body).unwrap_err(), Unreadable::RepeatedKey, "{body}");
    }
    for body in [
        "\u{feff}{}",
        "{} {}",
        r#"{"a":NaN}"#,
        r#"{"a":"\ud800"}"#,
        "[]",
        r#"{"model":7}"#,
        r#"{"messages":{}}"#,
        r#"{"stream":"true"}"#,
        r#"{"stream":1}"#,
        r#"{"n":129}"#,
    ] {
        assert!(summary(Route::Chat, body).is_err(), "{body}");
    }
    let read =
        |media, body| Request::read(Route::Chat, media, &Bytes::from_static(body), &[]).err();
    assert_eq!(read("application/json; charset=utf-16", b"{}"), Some(Unreadable::ContentType));
    assert!(matches!(read(JSON, b"{\"a\":\"\xff\"}"), Some(Unreadable::NotJson { .. })));
    assert_eq!(summary(Route::Chat, "[".repeat(100_000)).unwrap_err(), Unreadable::TooComplex);
}

#[test]
fn keys_of_ones_own_may_differ_only_in_case() {
    let schema = json!({"properties": {"Type": {}, "type": {}, "Description": {}}});
    let result = json!({"role": "tool", "content": {"Type": "a", "type": "b"}});
    assert!(
        summary(
            Route::Chat,
            json!({"tools": [{"function": {"parameters": schema}}], "messages": [result]})
        )
        .is_ok()
    );
}

#[test]
fn every_model_that_may_answer_is_found_and_what_cannot_be_counted_is_refused() {
    let body = json!({
        "models": ["a"], "fallbacks": [{"model": "b", "max_tokens": 900}], "max_tokens": 5,
        "tools": [{"type": "advisor_20260301", "model": "c"}],
    });
    let read = summary(Route::Messages, body).unwrap();
    assert_eq!(Vec::from_iter(read.fallbacks.iter().map(|name| &**name)), ["a", "b", "c"]);
    assert_eq!(read.max_output_tokens.unwrap().get(), 900);
    for body in [
        json!({"background": true}),
        json!({"background": "true"}),
        json!({"fallbacks": "default"}),
    ] {
        assert!(matches!(summary(Route::Responses, body), Err(Unreadable::Unguarded(_))));
    }
    assert!(summary(Route::ImageGenerations, json!({"background": "transparent"})).is_ok());
}

#[test]
fn only_a_cap_that_the_route_reads_counts() {
    for (route, body, cap) in [
        (Route::Chat, json!({"max_tokens": 1, "max_completion_tokens": 7, "stream": null}), 7),
        (Route::Chat, json!({"max_output_tokens": 1}), 0),
        (Route::Chat, json!({"max_tokens": -1, "max_completion_tokens": 1}), 0),
        (Route::Responses, json!({"max_tokens": 1}), 0),
        (Route::Responses, json!({"max_output_tokens": 7}), 7),
        (Route::ImageGenerations, json!({"max_tokens": 1}), 0),
    ] {
        let read = summary(route, &body).unwrap();
        assert_eq!(read.max_output_tokens.map_or(0, u32::from), cap, "{body}");
    }
}

#[test]
fn a_picture_is_not_estimated_as_text_and_speech_is_counted_in_characters() {
    let picture = json!({"type": "image_url", "image_url": {"url": "A".repeat(200_000)}});
    let read = summary(Route::Chat, json!({"messages": [{"role": "user", "content": [picture]}]}))
        .unwrap();
    assert!((1600..1700).contains(&read.most_input.input_tokens));
    assert_eq!(read.unscannable, [("image", 1)]);
    assert_eq!(
        summary(Route::Speech, json!({"input": "né\n"})).unwrap().likely_input.characters,
        3
    );
}

#[test]
fn a_form_gives_its_model_and_can_be_given_one() {
    let body = form(&[
        ("name=\"n\"", "2"),
        ("name=\"image[]\"; filename=\"a.png\"", "x"),
        ("name=\"image[]\"", "y"),
    ]);
    let request = Request::read(Route::ImageEdits, FORM, &body, &[]).unwrap();
    assert_eq!(
        (request.summary.answers, &request.summary.unscannable[..]),
        (2, &[("image", 2)][..])
    );
    let mut editor = request.edit();
    editor.set_model("painter");
    let named = Bytes::from(editor.finish().unwrap());
    assert!(named.ends_with(&body));
    assert_eq!(
        Request::read(Route::ImageEdits, FORM, &named, &[]).unwrap().summary.model.as_deref(),
        Some("painter")
    );
}

#[test]
fn a_form_that_parsers_would_disagree_on_is_refused() {
    let model = ("name=\"model\"", "a");
    for body in [
        form(&[model, model]),
        form(&[("name=\"Model\"", "a")]),
        form(&[("name=\"x\"; name*=UTF-8''model", "a")]),
        form(&[("name=\"model\"\r\nContent-Transfer-Encoding: base64", "YQ==")]),
        form(&[(
            "name=\"prompt\"",
            "x\n--cut\nContent-Disposition: form-data; name=\"model\"\n\nb",
        )]),
        [form(&[model]), form(&[model])].concat().into(),
        form(&[model]).slice(..40),
    ] {
        assert!(Request::read(Route::ImageEdits, FORM, &body, &[]).is_err(), "{body:?}");
    }
    assert!(Request::read(Route::Chat, FORM, &form(&[model]), &[]).is_err());
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_damaged_body_is_read_only_if_it_is_still_json(at in 0..110_usize, byte: u8) {
        let mut body = br#"{"model":"m","messages":[{"role":"tool","content":[{"type":"text","text":"a \u00e9"}]}],"tools":[{"name":"f"}],"n":2}"#.to_vec();
        body[at] = byte;
        let is_json = serde_json::from_slice::<serde_json::Value>(&body).is_ok();
        prop_assert!(Request::read(Route::Chat, JSON, &body.into(), &[]).is_err() || is_json);
    }
}
