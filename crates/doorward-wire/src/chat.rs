//! The top of a request in each of the three chat formats.

use doorward_guard::{Need, Speaker};

use crate::content::Walk;
use crate::json::Json;
use crate::{PartKind, Route, Unreadable};

impl Walk<'_> {
    pub fn chat(&mut self, route: Route, root: Json<'_>) -> Result<(), Unreadable> {
        let variables = root.get("prompt").and_then(|prompt| prompt.get("variables"));
        for (_, value) in variables.into_iter().flat_map(Json::members) {
            self.spoken(Some(value), Some(Speaker::User));
        }
        for name in ["system", "instructions"] {
            self.spoken(root.get(name), Some(Speaker::System));
        }
        let name = if route == Route::Responses { "input" } else { "messages" };
        match root.get(name) {
            Some(text) if text.is_string() => self.spoken(Some(text), Some(Speaker::User)),
            Some(list) if list.is_array() => self.history(route, list)?,
            Some(_) => return Err(Unreadable::Member(name, "an array")),
            None => {}
        }

        for name in ["tools", "functions"] {
            if root.get(name).is_some_and(|tools| !tools.is_array()) {
                return Err(Unreadable::Member(name, "an array"));
            }
            root.list(name).for_each(|tool| self.tool(tool));
        }
        // Cohere's and vLLM's way to attach texts.
        root.list("documents").for_each(|text| self.outside(PartKind::Document, [text]));
        if format_option(route, root).is_some() {
            self.summary.shown.insert(Need::Json);
        }
        if root.list("modalities").any(|modality| modality.as_str().as_deref() == Some("image")) {
            self.summary.shown.insert(Need::ImageOutput);
        }
        self.out_of_sight(root);
        Ok(())
    }

    fn history(&mut self, route: Route, list: Json<'_>) -> Result<(), Unreadable> {
        let (earlier, mut latest) = (self.parts.len(), self.parts.len());
        for item in list.items() {
            if !item.is_object() {
                return Err(Unreadable::Member("each message", "an object"));
            }
            let before = self.parts.len();
            let kind = if route == Route::Responses { item.word("type") } else { "".into() };
            let is_spoken = match &*kind {
                "" | "message" if route != Route::Responses || item.get("role").is_some() => {
                    self.message(item)
                }
                kind => self.item(kind, item),
            };
            if is_spoken {
                latest = before;
            } else {
                self.last_said.clear();
            }
        }
        // A tool's result must stay in Anthropic's turn, so the person's next words join it there.
        let latest = latest.max(self.passed_over);
        self.parts[earlier..latest].iter_mut().for_each(|part| part.is_latest = false);
        Ok(())
    }

    /// Says whether it was someone's turn to speak, and not a tool's.
    fn message(&mut self, message: Json<'_>) -> bool {
        let content = message.get("content");
        let speaker = match &*message.word("role") {
            "user" => Some(Speaker::User),
            "system" | "developer" => Some(Speaker::System),
            "assistant" => None,
            "tool" | "function" => {
                self.outside(PartKind::ToolResult, content);
                return false;
            }
            _ => {
                self.outside_members(PartKind::UnknownShape, message);
                return false;
            }
        };
        self.spoken(content, speaker);
        true
    }

    /// An item of the Responses API that is not a message. Says whether it is the model's own.
    fn item(&mut self, kind: &str, item: Json<'_>) -> bool {
        let results = ["output", "outputs", "results", "error"].map(|name| item.get(name));
        match kind {
            "item_reference" => self.unscannable("reference"),
            "" if item.members().all(|(key, _)| matches!(key.raw(), b"\"id\"" | b"\"type\"")) => {
                self.unscannable("reference");
            }
            "image_generation_call" => self.media("image", None, item),
            "configuration_update" => {
                item.get("tools").into_iter().for_each(|update| self.tool_update(update));
            }
            "additional_tools" | "mcp_list_tools" | "tool_search_output" => {
                item.list("tools").for_each(|tool| self.tool(tool));
            }
            _ if kind.ends_with("_call") || results[0].is_some() => {
                self.outside(PartKind::ToolResult, results.into_iter().flatten());
                return kind.ends_with("_call");
            }
            _ if kind.ends_with("_output") => self.outside_members(PartKind::ToolResult, item),
            "reasoning" | "compaction" | "program" | "mcp_approval_request" => return true,
            _ => self.outside_members(PartKind::UnknownShape, item),
        }
        false
    }

    /// Notes the text that the provider will fetch or remember by itself.
    fn out_of_sight(&mut self, root: Json<'_>) {
        for name in ["previous_response_id", "conversation", "prompt", "thread"] {
            if root.get(name).is_some() {
                self.unscannable("reference");
            }
        }
        let hosted = ["mcp_servers", "plugins", "web_search_options"].map(|name| root.get(name));
        if hosted.iter().any(Option::is_some) || root.word("model").ends_with(":online") {
            self.unscannable("hosted_tool");
        }
    }
}

/// The option that asks for JSON: its name, the object that holds it, and its value.
pub(crate) fn format_option(
    route: Route,
    root: Json<'_>,
) -> Option<(&'static str, Json<'_>, Json<'_>)> {
    let within = |name| root.get(name).and_then(|outer| Some((outer, outer.get("format")?)));
    let at_top = |name| root.get(name).map(|format| (name, root, format));
    let option = match route {
        Route::Chat => at_top("response_format"),
        Route::Responses => within("text").map(|(outer, format)| ("text.format", outer, format)),
        _ => within("output_config")
            .map(|(outer, format)| ("output_config.format", outer, format))
            .or_else(|| at_top("output_format")),
    };
    option.filter(|(_, _, format)| matches!(&*format.word("type"), "json_object" | "json_schema"))
}
