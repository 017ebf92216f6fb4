//! The few changes that the gateway makes to a request. Each gives the same bytes on every turn,
//! so that a provider's prompt cache still works.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use doorward_guard::Model;

use crate::chat::format_option;
use crate::json::Json;
use crate::part::Piece;
use crate::patch::{Patch, quoted};
use crate::request::Body;
use crate::{Part, Request, Route, files};

/// Changes to one [`Request`]. Make each kind of change, and withhold each part, at most once.
pub struct Editor<'r> {
    request: &'r Request<'r>,
    patch: Patch,
    form: Option<Vec<u8>>,
    /// The parameters that were left out.
    pub stripped: Vec<&'static str>,
    /// The parameters that were put in.
    pub added: Vec<&'static str>,
}

impl<'r> Editor<'r> {
    pub(crate) fn new(request: &'r Request<'r>) -> Self {
        Self {
            request,
            patch: Patch::default(),
            form: None,
            stripped: Vec::new(),
            added: Vec::new(),
        }
    }

    /// Puts `notice` in place of a part's first text, and a numbered marker in place of each other.
    /// Providers refuse an empty text, and an object needs its keys to differ.
    pub fn withhold(&mut self, part: &Part, notice: &str) {
        let mut notice = Some(notice);
        for (number, &piece) in (1..).zip(&part.pieces) {
            let Some(string) = self.request.node(piece) else { continue };
            let mut text =
                || notice.take().map_or_else(|| format!("[withheld {number}]"), Into::into);
            let text = match piece {
                Piece::Text(_) => text(),
                Piece::Key(_) => format!("withheld_{number}"),
                Piece::Encoded(_) => files::encode(&string.as_str().unwrap_or_default(), &text()),
                Piece::Name(_) => {
                    // Tools' names must differ, and be the same on every turn.
                    let hasher = BuildHasherDefault::<DefaultHasher>::default();
                    format!("withheld_{:x}", hasher.hash_one(string.raw()))
                }
                Piece::Kept(_) => continue,
                Piece::Whole(_, json) => {
                    self.patch.replace(string, json.to_owned());
                    continue;
                }
            };
            self.patch.replace_text(string, &text);
        }
    }

    /// Names the model of a call that names none.
    pub fn set_model(&mut self, model: &str) {
        self.added.push("model");
        match &self.request.body {
            Body::Json(document) => self.patch.set(document.root(), "model", quoted(model)),
            Body::Form(form) => self.form = Some(form.with_model(model)),
        }
    }

    /// Has a streamed chat completion end with its usage. Says whether the caller had not asked,
    /// and so must not be sent that last event, whose `choices` is empty.
    pub fn ask_for_usage(&mut self) -> bool {
        let is_silent = self.request.route == Route::Chat && self.request.summary.streams;
        let Some(root) = self.request.root().filter(|_| is_silent) else { return false };
        let asked = root.get("stream_options").and_then(|options| options.get("include_usage"));
        if asked.is_some_and(Json::is_true) {
            return false;
        }
        self.patch.set_within(root, ["stream_options", "include_usage"], "true");
        self.added.push("stream_options.include_usage");
        true
    }

    /// Takes out the option that asks for JSON, and asks in the system prompt instead.
    pub fn ask_for_json_in_words(&mut self) {
        let (route, Some(root)) = (self.request.route, self.request.root()) else { return };
        let Some((name, holder, format)) = format_option(route, root) else { return };
        self.patch.remove(holder, format);
        self.stripped.push(name);

        let mut order = "Answer with one JSON value and nothing else.".to_owned();
        if let Some(schema) = format.member("json_schema").unwrap_or(format).member("schema") {
            order += " It must follow this JSON Schema:\n";
            order += &String::from_utf8_lossy(schema.raw());
        }
        match route {
            Route::Chat => self.instruct_by_message(root, &order),
            Route::Responses => self.instruct(root, "instructions", &order),
            _ => self.instruct(root, "system", &order),
        }
    }

    /// Has OpenRouter use only providers that take every parameter, and leaves out the optional
    /// ones that `model` does not take, since with those no provider would be left.
    pub fn require_parameters(&mut self, model: &Model) {
        let Some(root) = self.request.root() else { return };
        for (key, value) in root.members() {
            if let Some(name) = key.as_str().and_then(|option| model.strips(&option)) {
                self.patch.remove(root, value);
                self.stripped.extend((!value.is_null()).then_some(name));
            }
        }
        let asked = root.get("provider").and_then(|provider| provider.get("require_parameters"));
        if !asked.is_some_and(Json::is_true) {
            self.patch.set_within(root, ["provider", "require_parameters"], "true");
            self.added.push("provider.require_parameters");
        }
    }

    /// The request's parameters that `model` lists, which a provider is required to take.
    pub fn listed_parameters(&self, model: &Model) -> Vec<String> {
        let members = self.request.root().into_iter().flat_map(Json::members);
        let names = members.filter_map(|(key, _)| key.as_str()).map(Into::into);
        names
            .filter(|name| model.parameters.as_ref().is_some_and(|all| all.contains(name)))
            .collect()
    }

    /// The new body, unless nothing has changed.
    pub fn finish(self) -> Option<Vec<u8>> {
        match &self.request.body {
            Body::Json(document) => (!self.patch.is_empty()).then(|| self.patch.apply(document)),
            Body::Form(_) => self.form,
        }
    }

    /// Many chat templates allow only one system message, so an opening one is added to.
    fn instruct_by_message(&mut self, root: Json<'_>, order: &str) {
        let Some(messages) = root.get("messages").filter(|list| list.is_array()) else { return };
        let is_system = |first: &Json<'_>| matches!(&*first.word("role"), "system" | "developer");
        match messages.items().next().filter(is_system) {
            Some(first) => self.instruct(first, "content", order),
            None => {
                let message = format!(r#"{{"role":"system","content":{}}}"#, quoted(order));
                self.patch.prepend_item(messages, message);
            }
        }
    }

    fn instruct(&mut self, holder: Json<'_>, name: &'static str, order: &str) {
        match holder.member(name) {
            Some(text) if text.is_string() => self.patch.append_text(text, &format!("\n\n{order}")),
            Some(blocks) if blocks.is_array() => {
                let block = format!(r#"{{"type":"text","text":{}}}"#, quoted(order));
                self.patch.append_item(blocks, block);
            }
            // The provider will refuse it, and parts that are withheld may lie inside.
            Some(other) if other.is_object() => {}
            _ => self.patch.set(holder, name, quoted(order)),
        }
    }
}
