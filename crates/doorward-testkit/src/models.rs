//! Model providers' replies. Each call uses 100 tokens in and 10 out.

use serde_json::{Value, json};

use crate::{Ending, Reply, Seen};

/// A provider that answers every route of OpenAI's and Anthropic's, streamed if asked.
pub fn provider(request: &Seen) -> Reply {
    if request.data["stream"] == true {
        return Reply::Stream("text/event-stream", events(request), Ending::Close);
    }
    let model = &request.data["model"];
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    Reply::Json(match route(request) {
        "completions" => json!({
            "model": model,
            "choices": [{"message": {"role": "assistant", "content": "Weekly."}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
        }),
        "embeddings" => json!({"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 100}}),
        "count_tokens" => json!({"input_tokens": 100}),
        "generations" | "edits" => json!({"data": [{"b64_json": "AAAA"}]}),
        "speech" => {
            return Reply::Stream("audio/mpeg", vec!["ID3".into(), "sound".into()], Ending::Close);
        }
        "models" => json!({"data": [{"id": "listed"}]}),
        _ => {
            json!({"model": model, "content": [{"type": "text", "text": "Weekly."}], "usage": usage})
        }
    })
}

/// The events of the streamed answer to `request`.
pub fn events(request: &Seen) -> Vec<String> {
    let named =
        |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap());
    match route(request) {
        "responses" => [
            json!({"type": "response.created", "response": {"usage": null}}),
            json!({"type": "response.output_text.delta", "delta": "Water it weekly."}),
            json!({"type": "response.completed", "response": {"usage": {"input_tokens": 100, "output_tokens": 10}}}),
        ]
        .map(named)
        .into(),
        "messages" => [
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}),
            json!({"type": "content_block_delta", "delta": {"type": "text_delta", "text": "Water it weekly."}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 10}}),
            json!({"type": "message_stop"}),
        ]
        .map(named)
        .into(),
        _ => {
            let mut chunks = vec![
                json!({"choices": [{"delta": {"role": "assistant"}, "finish_reason": null}]}),
                json!({"choices": [{"delta": {"content": "Water it weekly."}, "finish_reason": null}]}),
                json!({"choices": [{"delta": {}, "finish_reason": "stop"}]}),
            ];
            if request.data["stream_options"]["include_usage"] == true {
                chunks.push(json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}));
            }
            let data = chunks.iter().map(Value::to_string).chain(["[DONE]".into()]);
            data.map(|data| format!("data: {data}\n\n")).collect()
        }
    }
}

fn route(request: &Seen) -> &str {
    request.line.rsplit('/').next().unwrap()
}
