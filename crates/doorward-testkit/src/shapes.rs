//! Replies in the shapes that vendors document.

use serde_json::{Map, Value, json};

use crate::{Reply, Seen};

/// TypeSafe's reply to `request`, with `probability` of each question that it asks.
pub fn typesafe(request: &Seen, probability: impl Fn(&str) -> f64) -> Value {
    let asked = request.data["questions"].as_object().expect("a request has questions").keys();
    let answers: Map<_, _> =
        asked.map(|id| (id.clone(), json!({"type": "noul", "noul": probability(id)}))).collect();
    json!({
        "model": request.data["model"],
        "answers": answers,
        "usage": {"input_tokens": 100, "output_tokens": 8},
    })
}

/// A TypeSafe service that finds an injection in `ATTACK`, and on `BROKEN` fails with a body that
/// repeats the request, key included.
pub fn typesafe_by_words(request: &Seen) -> Reply {
    let state = request.data["state"].to_string();
    if state.contains("BROKEN") {
        return Reply::Raw(422, json!({"detail": [{"input": format!("{request:?}")}]}).to_string());
    }
    let hostile = |id: &str| id == "injection" && state.contains("ATTACK");
    Reply::Json(typesafe(request, |id| if hostile(id) { 0.97 } else { 0.02 }))
}

/// Tavily's reply, with these addresses and snippets.
pub fn tavily<U: AsRef<str>, S: AsRef<str>>(results: impl IntoIterator<Item = (U, S)>) -> Reply {
    let results: Vec<_> = results
        .into_iter()
        .map(|(url, content)| {
            json!({"title": "Fern care", "url": url.as_ref(), "content": content.as_ref(), "score": 0.8})
        })
        .collect();
    Reply::Json(
        json!({"query": "fern care", "images": [], "response_time": 0.9, "results": results}),
    )
}
