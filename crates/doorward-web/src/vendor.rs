//! Each search vendor's request and reply.

use doorward_outbound::{Fault, KeyHeader, Remote, RequestBuilder};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Query;
use crate::hits::Listing;

/// What Brave's own client allows.
const BRAVE_MOST_WORDS: usize = 50;

/// A company or program that searches the web.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Vendor {
    /// You.com.
    Youcom,
    /// Brave's LLM Context.
    Brave,
    /// Tavily.
    Tavily,
    /// Exa.
    Exa,
    /// Perplexity.
    Perplexity,
    /// An instance of SearXNG, which needs no key.
    Searxng,
}

impl Vendor {
    /// The vendor's own service. SearXNG has none.
    pub(crate) fn base_url(self) -> Option<&'static str> {
        match self {
            Self::Youcom => Some("https://ydc-index.io"),
            Self::Brave => Some("https://api.search.brave.com"),
            Self::Tavily => Some("https://api.tavily.com"),
            Self::Exa => Some("https://api.exa.ai"),
            Self::Perplexity => Some("https://api.perplexity.ai"),
            Self::Searxng => None,
        }
    }

    pub(crate) fn key_header(self) -> Option<KeyHeader> {
        match self {
            Self::Youcom | Self::Exa => Some(KeyHeader::Named("x-api-key")),
            Self::Brave => Some(KeyHeader::Named("x-subscription-token")),
            Self::Tavily | Self::Perplexity => Some(KeyHeader::Bearer),
            Self::Searxng => None,
        }
    }

    /// The request for `query`, unless nothing of it is left to search for.
    pub(crate) fn request(self, remote: &Remote, query: &Query) -> Option<RequestBuilder> {
        let (text, count) = (query.text(), query.count());
        Some(match self {
            Self::Youcom => remote.post("/v1/search").json(&json!({"query": text, "count": count})),
            Self::Brave => {
                let words: Vec<_> = text.split_whitespace().take(BRAVE_MOST_WORDS).collect();
                remote.get("/res/v1/llm/context").query(&json!({
                    "q": words.join(" "),
                    "count": count,
                    "maximum_number_of_urls": count,
                    "maximum_number_of_tokens": 2048,
                    "enable_local": false,
                }))
            }
            Self::Tavily => remote.post("/search").json(&json!({
                "query": text,
                "max_results": count,
                "search_depth": "basic",
                "topic": "general",
                "include_answer": false,
                "include_raw_content": false,
                "include_images": false,
                "auto_parameters": false,
            })),
            Self::Exa => remote.post("/search").json(&json!({
                "query": text,
                "type": "auto",
                "numResults": count,
                "contents": {"highlights": {"maxCharacters": 1000}},
            })),
            Self::Perplexity => remote.post("/search").json(&json!({
                "query": text,
                "max_results": count,
                "search_type": "web",
                "max_tokens_per_page": 256,
            })),
            // A form keeps the query out of the instance's access log.
            Self::Searxng => remote
                .post("/search")
                .form(&[("q", without_searxng_commands(text)?.as_str()), ("format", "json")]),
        })
    }

    /// The results in `reply`, best first. Vendors leave out what is empty.
    pub(crate) fn listings(
        self,
        reply: &Value,
    ) -> Result<impl Iterator<Item = Listing<'_>>, Fault> {
        let path: &[&str] = match self {
            Self::Youcom => &["results", "web"],
            Self::Brave => &["grounding", "generic"],
            Self::Tavily | Self::Exa | Self::Perplexity | Self::Searxng => &["results"],
        };
        let list = path.iter().try_fold(reply, |value, &name| match value {
            Value::Object(_) | Value::Null => Ok(&value[name]),
            _ => Err(Fault::OutOfShape),
        });
        let results = match list? {
            Value::Array(results) => results.as_slice(),
            Value::Null => &[],
            _ => return Err(Fault::OutOfShape),
        };
        // SearXNG answers 200 when all its engines failed. That is not "nothing was found".
        let failed = !reply["unresponsive_engines"][0].is_null() || !reply["error"].is_null();
        if results.is_empty() && failed {
            return Err(Fault::NoAnswer);
        }
        Ok(results.iter().map(move |result| Listing {
            url: text(&result["url"]),
            title: text(&result["title"]),
            snippet: self.snippet(result),
        }))
    }

    fn snippet(self, result: &Value) -> String {
        let joined = |name: &str| {
            let parts = result[name].as_array().into_iter().flatten().map(text);
            parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join(" … ")
        };
        match self {
            Self::Youcom => match text(&result["description"]).trim() {
                "" => text(&result["snippets"][0]).to_owned(),
                description => description.to_owned(),
            },
            Self::Brave => joined("snippets"),
            Self::Exa => joined("highlights"),
            Self::Tavily | Self::Searxng => text(&result["content"]).to_owned(),
            Self::Perplexity => text(&result["snippet"]).to_owned(),
        }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// To SearXNG, a word that starts with one of these signs picks an engine, a language or a
/// timeout, or asks for a redirect. A query is only ever words to search for.
fn without_searxng_commands(text: &str) -> Option<String> {
    let words = text.split_whitespace().map(|word| word.trim_start_matches(['!', ':', '<']));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    (!words.is_empty()).then(|| words.join(" "))
}
