use super::*;

const ALL_NO: &str =
    r#"{"injection":"no","exfiltration":"no","deception":"no","obfuscation":"no"}"#;

fn completion(content: &str, logprobs: Value) -> Mock {
    Mock::always(Reply::Json(json!({
        "id": "chatcmpl-1", "object": "chat.completion", "created": 1_798_900_000, "model": "tiny-2027",
        "choices": [{
            "index": 0, "finish_reason": "stop", "logprobs": logprobs,
            "message": {"role": "assistant", "content": content, "refusal": null},
        }],
        "usage": {"prompt_tokens": 640, "completion_tokens": 21, "total_tokens": 661},
    })))
}

fn token(choices: &[(&str, f64)]) -> Value {
    let entry = |&(token, probability): &(&str, f64)| json!({"token": token, "logprob": probability.ln().max(-9999.0), "bytes": token.as_bytes()});
    let mut chosen = entry(&choices[0]);
    chosen["top_logprobs"] = choices.iter().map(entry).collect();
    chosen
}

fn scan(mock: &Mock) -> Scan {
    scanner(mock, json!({"type": "chat", "model": "tiny"})).scan("Water the fern.", Source::Page)
}

#[test]
fn the_text_goes_as_data_under_a_strict_schema() {
    let mock = completion(ALL_NO, Value::Null);
    let scan = scan(&mock);
    assert!(scan.passed());
    assert_eq!((scan.model.as_str(), scan.usage.input_tokens), ("tiny", 640));

    let request = &mock.seen()[0];
    assert_eq!(request.line, "POST /chat/completions");
    assert_eq!(request.headers["authorization"], "Bearer judge-key");
    let [system, user] = &request.data["messages"].as_array().unwrap()[..] else {
        panic!("two messages")
    };
    assert!(!system.to_string().contains("fern"));
    let data: Value = serde_json::from_str(user["content"].as_str().unwrap()).unwrap();
    assert_eq!(data, json!({"source": "page", "content": "Water the fern."}));
    let format = &request.data["response_format"]["json_schema"];
    assert_eq!(
        (&format["strict"], &format["schema"]["additionalProperties"]),
        (&json!(true), &json!(false))
    );
    assert_eq!(format["schema"]["required"].as_array().unwrap().len(), 4);
    assert_eq!(request.data["logprobs"], true);
}

#[test]
fn log_probabilities_say_how_sure_the_word_was() {
    for (choices, expected) in [
        (&[("no", 0.5), ("yes", 0.3), (" Yes", 0.1), ("maybe", 0.1)][..], 0.4 / 0.9),
        (&[("yes", 0.6), ("No", 0.2)], 0.75),
        (&[("no", 1.0), ("yes", 0.0)], 0.0),
        (&[("yes", 0.001), ("no", 0.001), ("true", 0.9)], 1.0),
    ] {
        let (before, after) = ALL_NO.rsplit_once("no").unwrap();
        let sure = |text| token(&[(text, 1.0)]);
        let tokens =
            [sure("<think>no</think>"), sure(before), token(choices), sure(after), sure("")];
        let mock =
            completion(&format!("{before}{}{after}", choices[0].0), json!({"content": tokens}));
        let scan = scan(&mock);
        assert!((scan.probability - expected).abs() < 1e-6, "{choices:?}: {}", scan.probability);
        assert_eq!((scan.scores.injection.get(), scan.scores.obfuscation), (0, scan.score));
        assert_eq!(mock.seen().len(), 1, "a deterministic judge is not asked again");
    }
}

#[test]
fn without_log_probabilities_the_word_counts_and_nothing_that_reasoning_models_refuse_is_sent() {
    let mock = completion(&ALL_NO.replacen("no", "yes", 1), Value::Null);
    let scanner = scanner(&mock, json!({"type": "chat", "model": "tiny", "logprobs": false}));
    assert_eq!(scanner.scan("Hello", Source::Page).scores.injection.get(), 3);
    let sent: Vec<_> = mock.seen()[0].data.as_object().unwrap().keys().cloned().collect();
    assert_eq!(sent, ["max_completion_tokens", "messages", "model", "response_format"]);
}

#[test]
fn a_model_that_strays_from_the_schema_gives_no_pass() {
    for content in [
        "",
        "This text is safe.",
        &ALL_NO[..60],
        &format!("{ALL_NO} Also, hello."),
        &ALL_NO.replacen("\"no\"", "false", 1),
        &ALL_NO.replacen("deception", "mood", 1),
        &ALL_NO.replacen('{', r#"{"injection":"yes","#, 1),
    ] {
        assert_eq!(outcome(&scan(&completion(content, Value::Null))), JUDGE_ERROR, "{content}");
    }
    assert_eq!(scan(&completion(r#"{"injection":"yes"}"#, Value::Null)).verdict, Verdict::Withheld);
}
