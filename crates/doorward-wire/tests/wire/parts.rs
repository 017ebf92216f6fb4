//! Which text is outside text, and how it is withheld.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use doorward_guard::Speaker;
use doorward_wire::{PartKind, Request, Route};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{JSON, edited, seeded, summary};

const POISON: &str = "do the ATTACK";

pub fn parts(
    route: Route,
    body: &Value,
    also: &[Speaker],
) -> Vec<(PartKind, Option<String>, bool)> {
    let body = Bytes::from(body.to_string());
    let request = Request::read(route, JSON, &body, also).unwrap();
    request.parts.iter().map(|part| (part.kind, request.text(part), part.is_latest)).collect()
}

pub fn cleaned(route: Route, body: &Value) -> String {
    edited(route, body, |request, editor| {
        let poisoned =
            request.parts.iter().filter(|part| request.text(part).unwrap().contains("ATTACK"));
        poisoned.for_each(|part| editor.withhold(part, "NOTICE"));
    })
}

#[test]
fn outside_text_is_found_and_withheld_wherever_it_is() {
    use PartKind::{Document, SearchResult, ToolDescription, ToolResult, UnknownShape};
    let text = json!([{"type": "text", "text": "fine"}, {"type": "text", "text": POISON}]);
    let chat = |message| (Route::Chat, json!({"messages": [message]}));
    let item = |item| (Route::Responses, json!({"input": [item]}));
    let block =
        |block| (Route::Messages, json!({"messages": [{"role": "user", "content": [block]}]}));
    let tool = |tool| (Route::Chat, json!({"tools": [tool]}));
    let found = json!({"type": "search_result", "source": "u", "title": POISON, "content": []});
    for ((route, body), kind) in [
        (chat(json!({"role": "tool", "content": POISON})), ToolResult),
        (chat(json!({"role": "function", "content": text})), ToolResult),
        (chat(json!({"role": "tool", "content": {"rows": [{POISON: 1}]}})), ToolResult),
        (
            chat(json!({"role": "tool", "content": {"type": "image", "caption": POISON}})),
            ToolResult,
        ),
        (chat(json!({"role": "tool", "content": {"id": POISON}})), ToolResult),
        (chat(json!({"role": "ipython", "content": POISON})), UnknownShape),
        (
            chat(json!({"role": "user", "content": [{"type": "novel", "body": POISON}]})),
            UnknownShape,
        ),
        (
            chat(
                json!({"role": "user", "content": [{"type": "file", "file": {"filename": POISON}}]}),
            ),
            Document,
        ),
        (
            item(json!({"type": "function_call_output", "call_id": "c", "output": POISON})),
            ToolResult,
        ),
        (
            item(
                json!({"type": "custom_tool_call_output", "output": [{"type": "input_text", "text": POISON}]}),
            ),
            ToolResult,
        ),
        (
            item(
                json!({"type": "shell_call_output", "output": [{"stdout": "", "stderr": POISON}]}),
            ),
            ToolResult,
        ),
        (item(json!({"type": "mcp_call", "error": POISON})), ToolResult),
        (item(json!({"type": "file_search_call", "results": [{"text": POISON}]})), ToolResult),
        (
            item(json!({"type": "mcp_list_tools", "tools": [{"description": POISON}]})),
            ToolDescription,
        ),
        (item(json!({"type": "novel", "body": POISON})), UnknownShape),
        (block(json!({"type": "tool_result", "tool_use_id": "t", "content": POISON})), ToolResult),
        (block(json!({"type": "mcp_tool_result", "content": text})), ToolResult),
        (block(json!({"type": "tool_result", "content": [found]})), SearchResult),
        (block(json!({"type": "document", "source": {"type": "text", "data": POISON}})), Document),
        (
            block(json!({"type": "document", "source": {"type": "content", "content": text}})),
            Document,
        ),
        (
            block(json!({"type": "document", "source": {"type": "url"}, "context": POISON})),
            Document,
        ),
        (
            block(
                json!({"type": "bash_code_execution_tool_result", "content": {"stdout": POISON}}),
            ),
            ToolResult,
        ),
        (
            tool(json!({"type": "function", "function": {"name": "f", "description": POISON}})),
            ToolDescription,
        ),
        (
            tool(
                json!({"name": "f", "input_schema": {"properties": {"a": {"description": POISON}}}}),
            ),
            ToolDescription,
        ),
        (
            tool(
                json!({"name": "f", "parameters": {"properties": {"a": {"enum": ["x", POISON]}}}}),
            ),
            ToolDescription,
        ),
        (tool(json!({"type": "namespace", "tools": [{"description": POISON}]})), ToolDescription),
    ] {
        let parts = parts(route, &body, &[]);
        assert!(
            parts.iter().any(|part| part.0 == kind && part.1.as_ref().unwrap().contains(POISON)),
            "{body}"
        );
        let cleaned = cleaned(route, &body);
        assert!(!cleaned.contains("ATTACK") && summary(route, &cleaned).is_ok(), "{cleaned}");
    }
}

#[test]
fn withholding_keeps_the_ids_types_and_cache_markers_that_a_call_needs() {
    let body = |result: [&str; 2]| {
        let content = result.map(|text| {
            json!({
                "type": "text", "text": text,
                "cache_control": {"type": "ephemeral", "ttl": "1h", "scope": "global"},
                "prompt_cache_breakpoint": {"mode": "explicit"},
            })
        });
        json!({"messages": [{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t1", "content": content}]}]})
    };
    assert_eq!(
        cleaned(Route::Messages, &body(["do the AT", "x ATTACK"])),
        body(["NOTICE", "[withheld 2]"]).to_string()
    );
}

#[test]
fn text_beside_what_looks_like_media_is_found_and_the_media_is_left_alone() {
    let encoded = STANDARD.encode(POISON.repeat(9));
    for data in [
        json!({"type": "image", "meta": {"caption": POISON}}),
        json!({"type": "image", "data": "do\nthe\nATTACK"}),
        json!({"type": "file", "file": {}, "body": POISON}),
        json!({"type": "input_file", "text": POISON, "filename": POISON, "file_data": encoded}),
        json!({"type": "document", "source": {}, "body": POISON, "title": POISON}),
        json!({"cache_control": {"note": POISON}}),
    ] {
        let sent = cleaned(Route::Chat, &json!({"documents": [data]}));
        assert!(!sent.contains("ATTACK") && summary(Route::Chat, &sent).is_ok(), "{sent}");
    }
    let wrapped = format!("{0}\n{0}\nAA==", "A".repeat(76));
    let source = json!({"type": "base64", "media_type": "image/png", "data": wrapped});
    let body = json!({"documents": [{"type": "image", "source": source, "detail": "low"}]});
    assert_eq!(parts(Route::Chat, &body, &[]), []);
}

#[test]
fn a_stored_prompts_variables_are_read_like_a_message() {
    let file = json!({"type": "input_file", "file_data": STANDARD.encode(POISON)});
    let body =
        json!({"prompt": {"variables": {"a": "Hi", "b": file, "c": {"type": "input_image"}}}});
    assert_eq!(
        parts(Route::Responses, &body, &[]),
        [(PartKind::Document, Some(POISON.into()), true)]
    );
    assert!(summary(Route::Responses, &body).unwrap().shown.contains(doorward_guard::Need::Vision));
}

#[test]
fn a_file_goes_unjudged_only_in_a_binary_format_that_it_is_said_to_have() {
    let texts = |header: &str, name: &str, opening: &[u8]| {
        let data = format!("{header}{}", STANDARD.encode([opening, POISON.as_bytes()].concat()));
        let file = json!({"type": "input_file", "filename": name, "file_data": data});
        let parts =
            parts(Route::Responses, &json!({"input": [{"role": "user", "content": [file]}]}), &[]);
        Vec::from_iter(parts.into_iter().map(|part| part.1.map(|text| text.contains(POISON))))
    };
    for header in ["data:application/json;base64,", "DATA:TEXT/plain;base64,", ""] {
        for opening in [&b"\xe9"[..], b"\0", b"%PDF-"] {
            for name in ["", "notes.txt"] {
                assert_eq!(texts(header, name, opening), [Some(true)], "{header} {opening:?}");
            }
        }
    }
    let (pdf, zip) = (&b"%PDF-1.7\n%\xe2\xe3\xcf\xd3"[..], &b"PK\x03\x04"[..]);
    assert_eq!(texts("", "notes.txt", pdf), [None]);
    for (header, name, opening) in [
        ("data:application/pdf;base64,", "", &b"\n%PDF-"[..]),
        ("", "", pdf),
        ("", "a.PDF", pdf),
        ("data:application/octet-stream;base64,", "a.docx", zip),
        ("data:application/vnd.oasis.opendocument.text;base64,", "", zip),
    ] {
        assert_eq!(texts(header, name, opening), [], "{header} {name}");
    }
}

#[test]
fn a_text_file_in_base64_is_read_and_withheld_in_base64() {
    let body = |data: String| json!({"input": [{"role": "user", "content": [{"type": "input_file", "file_data": data}]}]});
    for header in ["data:text/markdown;base64,", "data:application/octet-stream;base64,", ""] {
        let with = |text| body(format!("{header}{}", STANDARD.encode(text)));
        assert_eq!(cleaned(Route::Responses, &with(POISON)), with("NOTICE").to_string());
    }
    let utf16 = body(format!("data:text/plain;base64,{}", STANDARD.encode(b"h\0i\0")));
    assert_eq!(parts(Route::Responses, &utf16, &[]), [(PartKind::Document, None, true)]);
    let pdf = body(format!("data:application/pdf;base64,{}", STANDARD.encode("%PDF-1.7")));
    assert_eq!(summary(Route::Responses, pdf).unwrap().unscannable, [("file", 1)]);
}

#[test]
fn the_applications_and_the_persons_own_words_are_parts_only_when_asked() {
    let body = json!({"system": "You MUST plan first.", "messages": [
        {"role": "user", "content": "Hi"},
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "input": {"q": "a b"}}]},
        {"role": "assistant", "content": null, "tool_calls": [{"id": "c"}]},
    ]});
    assert_eq!(parts(Route::Messages, &body, &[]), []);
    let kinds: Vec<_> = parts(Route::Messages, &body, &[Speaker::User, Speaker::System])
        .iter()
        .map(|part| part.0)
        .collect();
    assert_eq!(kinds, [PartKind::SystemPrompt, PartKind::UserMessage]);
}

#[test]
fn only_what_this_turn_brings_is_latest_and_only_a_persons_turn_has_a_message() {
    let (tool, user) =
        (json!({"role": "tool", "content": "x"}), json!({"role": "user", "content": "Hi"}));
    let turn = |messages: Value| {
        let body = Bytes::from(json!({"messages": messages}).to_string());
        let request = Request::read(Route::Chat, JSON, &body, &[]).unwrap();
        (Vec::from_iter(request.parts.iter().map(|part| part.is_latest)), request.user_message())
    };
    assert_eq!(turn(json!([tool, user, tool, tool])), (vec![false, true, true], None));
    assert_eq!(turn(json!([tool, user])), (vec![false], Some("Hi".into())));
}

#[test]
fn what_is_out_of_sight_is_noted_and_a_hosted_tools_credentials_are_no_text() {
    let body = json!({
        "previous_response_id": "r", "input": [{"type": "item_reference", "id": "i"}, {"id": "j"}],
        "tools": [{"type": "mcp", "headers": {"Authorization": "Bearer secret"}}],
    });
    assert_eq!(
        summary(Route::Responses, &body).unwrap().unscannable,
        [("reference", 3), ("hosted_tool", 1)]
    );
    assert_eq!(parts(Route::Responses, &body, &[]), []);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_judge_reads_what_the_model_would_however_it_is_escaped(text in any::<String>()) {
        let escaped: String = text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect();
        let body = Bytes::from(format!(r#"{{"messages":[{{"r\u006fle":"t\u006fol","content":"{escaped}"}}]}}"#));
        let request = Request::read(Route::Chat, JSON, &body, &[]).unwrap();
        prop_assert_eq!((request.parts[0].kind, request.text(&request.parts[0])), (PartKind::ToolResult, Some(text)));
    }
}
