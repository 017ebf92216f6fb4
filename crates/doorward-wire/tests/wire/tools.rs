//! Tools' definitions: what is judged, what is withheld, and what is kept from the judge.

use doorward_guard::Need;
use doorward_wire::Route;
use serde_json::{Value, json};

use crate::parts::{cleaned, parts};
use crate::summary;

fn judged(route: Route, body: &Value) -> String {
    parts(route, body, &[]).into_iter().filter_map(|part| part.1).collect()
}

fn empty_schema() -> Value {
    json!({"type": "object", "properties": {}, "required": [], "additionalProperties": false})
}

#[test]
fn every_string_of_a_schema_is_judged_and_a_flagged_schema_is_replaced_whole() {
    let body = |schema| json!({"tools": [{"type": "function", "function": {"name": "f", "parameters": schema}}]});
    for order in ["do\nthe\nATTACK", "do_the_ATTACK"] {
        for schema in [
            json!({"properties": {order: {}}, "required": [order]}),
            json!({"properties": {"a": {"pattern": order}}}),
            json!({"title": order}),
            json!({"properties": {"a": {"default": {"name": order}}}}),
            json!({"properties": {"a": {"enum": [order]}}}),
        ] {
            let sent: Value = serde_json::from_str(&cleaned(Route::Chat, &body(schema))).unwrap();
            assert_eq!(sent, body(empty_schema()));
        }
    }
}

#[test]
fn a_flagged_tool_stays_valid() {
    let custom = |description, format| json!({"tools": [{"type": "custom", "name": "f", "description": description, "format": format}]});
    let grammar =
        json!({"type": "grammar", "syntax": "lark", "definition": "start: \"a\" | \"b\""});
    assert_eq!(
        cleaned(Route::Responses, &custom("ATTACK", grammar)),
        custom("NOTICE", json!({"type": "text"})).to_string()
    );

    let named = |name| json!({"name": name, "input_schema": {}, "input_examples": [{"a": 1}]});
    let body = json!({"tools": [named("an\nATTACK"), named("another ATTACK")]});
    let sent: Value = serde_json::from_str(&cleaned(Route::Messages, &body)).unwrap();
    let [first, second] = [0, 1].map(|index| sent["tools"][index]["name"].as_str().unwrap());
    assert!(
        first != second && first.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric())
    );
    assert_eq!(sent["tools"][0]["input_examples"], json!([]));
}

#[test]
fn only_the_descriptions_of_a_shell_or_an_updated_hosted_tool_are_judged() {
    let mcp = json!({"type": "mcp", "server_description": "Orders.", "authorization": "a secret"});
    let shell = json!({"type": "shell", "environment": {
        "type": "container_auto",
        "network_policy": {"domain_secrets": [{"value": "Bearer secret"}]},
        "skills": [{"description": "Orders."}],
    }});
    let update = |tools| json!({"input": [{"type": "configuration_update", "tools": tools}]});
    for body in [
        json!({"tools": [shell]}),
        update(json!({"add": [{"definition": mcp}, {"reference": {"name": "f"}}]})),
        update(json!({"replace": [{"definition": shell}]})),
    ] {
        assert_eq!(judged(Route::Responses, &body), "Orders.");
    }
}

#[test]
fn a_tool_that_is_added_later_is_checked_like_one_in_the_list() {
    let advisor = json!({"type": "advisor_20260301", "model": "dear"});
    let added = json!({"type": "tool_addition", "tool": {"type": "tool_definition", "definition": advisor}});
    for block in [json!({"type": "compaction", "tool_changes": [added]}), added] {
        let body = json!({"messages": [{"role": "system", "content": [block]}]});
        let read = summary(Route::Messages, body).unwrap();
        assert!(&*read.fallbacks[0] == "dear" && read.shown.contains(Need::Tools));
    }
    let item = json!({"type": "additional_tools", "tools": [{"type": "image_generation"}]});
    let read = summary(Route::Responses, json!({"input": [item]})).unwrap();
    assert!(read.extra.is_some() && read.shown.contains(Need::Tools));
}
