//! An edit changes only the bytes that it must.

use doorward_guard::{Facts, Model, Origin};
use doorward_wire::Route;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::{edited, seeded};

fn model_taking(parameters: &[&str]) -> Model {
    let mut model = Model::unknown("m".parse().unwrap());
    model.learn(
        Origin::Provider,
        &serde_json::from_value::<Facts>(json!({"parameters": parameters})).unwrap(),
    );
    model
}

#[test]
fn spacing_order_numbers_and_escapes_survive_an_edit() {
    let body = r#"{ "z": 1.50e0, "stream" : true, "a": "\u00e9", "stream_options": { "x": 1 } }"#;
    assert_eq!(
        edited(Route::Chat, body, |_, editor| {
            assert!(editor.ask_for_usage());
            editor.set_model("a\"b");
        }),
        r#"{ "z": 1.50e0, "stream" : true, "a": "\u00e9", "stream_options": { "x": 1 ,"include_usage":true} ,"model":"a\"b"}"#
    );
}

#[test]
fn usage_is_asked_for_only_where_it_would_not_come() {
    for (route, body) in [
        (Route::Chat, json!({"stream": false})),
        (Route::Chat, json!({"stream": true, "stream_options": {"include_usage": true}})),
        (Route::Responses, json!({"stream": true})),
    ] {
        assert_eq!(
            edited(route, &body, |_, editor| assert!(!editor.ask_for_usage())),
            body.to_string()
        );
    }
}

#[test]
fn a_schema_moves_into_the_system_prompt_in_each_format() {
    let schema = json!({"title": "Order"});
    let (nested, flat) = (
        json!({"type": "json_schema", "json_schema": {"schema": schema}}),
        json!({"type": "json_schema", "schema": schema}),
    );
    let system = json!([{"role": "system", "content": "Be brief."}]);
    for (route, body, prompt) in [
        (
            Route::Chat,
            json!({"messages": [{"role": "user"}], "response_format": nested}),
            "/messages/0/content",
        ),
        (
            Route::Chat,
            json!({"messages": system, "response_format": nested}),
            "/messages/0/content",
        ),
        (
            Route::Responses,
            json!({"instructions": null, "text": {"format": flat, "verbosity": "low"}}),
            "/instructions",
        ),
        (
            Route::Messages,
            json!({"system": [{"type": "text"}], "output_config": {"format": flat}}),
            "/system/1/text",
        ),
        (Route::Messages, json!({"output_format": flat}), "/system"),
    ] {
        let sent = edited(route, &body, |_, editor| editor.ask_for_json_in_words());
        let prompt =
            serde_json::from_str::<Value>(&sent).unwrap().pointer(prompt).cloned().unwrap();
        assert!(
            prompt.as_str().unwrap().ends_with(&schema.to_string()) && !sent.contains("format"),
            "{sent}"
        );
        assert_eq!(sent.contains("Be brief."), body.to_string().contains("Be brief."));
    }
}

#[test]
fn only_options_that_had_a_value_are_named_as_stripped() {
    let body = r#"{"seed":null,"top_p":1,"provider":{"sort":"price"},"reasoning_effort":"low","stop":["x"]}"#;
    let sent = edited(Route::Chat, body, |_, editor| {
        editor.require_parameters(&model_taking(&["stop"]));
        assert_eq!(editor.stripped, ["top_p", "reasoning"]);
    });
    assert_eq!(sent, r#"{"provider":{"sort":"price","require_parameters":true},"stop":["x"]}"#);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_members_can_be_removed_from_any_layout(
        names in prop::sample::subsequence(vec!["seed", "stop", "top_k", "top_p", "x", "y"], 0..=6).prop_shuffle(),
        space in "[ \n]{0,2}",
    ) {
        let members: Vec<_> = names.iter().map(|name| format!("{space}\"{name}\"{space}:{space}[{{}},\",\"]{space}")).collect();
        let sent = edited(Route::Chat, format!("{{{}{space}}}", members.join(",")), |_, editor| {
            editor.require_parameters(&model_taking(&[]));
        });
        let kept = names.iter().filter(|name| name.len() == 1).map(|name| format!("\"{name}\":[{{}},\",\"],"));
        let expected = format!("{{{}\"provider\":{{\"require_parameters\":true}}}}", kept.collect::<String>());
        prop_assert_eq!(sent.replace([' ', '\n'], ""), expected);
    }
}
