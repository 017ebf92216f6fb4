//! Tools' definitions, wherever a request gives them.

use doorward_guard::Need;

use crate::PartKind;
use crate::content::{Walk, is_prose};
use crate::json::Json;
use crate::part::Piece;

/// The types of the tools that the provider runs begin so.
const HOSTED: [&str; 7] =
    ["web_", "file_search", "mcp", "code_", "image_generation", "advisor", "openrouter:"];
/// It takes nothing, and is valid in the providers' strict modes too.
const EMPTY_SCHEMA: &str =
    r#"{"type":"object","properties":{},"required":[],"additionalProperties":false}"#;

impl Walk<'_> {
    pub fn tool(&mut self, tool: Json<'_>) {
        let kind = tool.word("type");
        if let ("tool_definition", Some(definition)) = (&*kind, tool.get("definition")) {
            return self.tool(definition);
        }
        self.summary.shown.insert(Need::Tools);
        let function = tool.get("function").or(tool.get("custom")).unwrap_or(tool);
        let mut pieces = Vec::from_iter(descriptions(function));
        // The other members of a hosted tool or a shell may be credentials, which no judge should
        // be sent.
        if HOSTED.iter().any(|hosted| kind.starts_with(hosted)) {
            self.hosted(&kind, tool);
        } else if kind == "shell" {
            if let Some(environment) = tool.get("environment") {
                pieces.extend(environment.list("skills").flat_map(descriptions));
                if environment.word("type") != "local" {
                    self.hosted(&kind, tool);
                }
            }
        } else if kind == "namespace" {
            tool.list("tools").for_each(|inner| self.tool(inner));
        } else {
            definition(tool, function, &mut pieces);
        }
        self.add(PartKind::ToolDescription, pieces);
    }

    /// The `tools` of a `configuration_update`.
    pub fn tool_update(&mut self, update: Json<'_>) {
        let entries = update.list("replace").chain(update.list("add")).chain(update.items());
        for entry in entries.filter(|entry| entry.get("reference").is_none()) {
            self.tool(entry.get("definition").unwrap_or(entry));
        }
    }

    fn hosted(&mut self, kind: &str, tool: Json<'_>) {
        self.unscannable("hosted_tool");
        if kind.starts_with("advisor") {
            self.advisors.push(tool.get("model").unwrap_or(tool).index);
        } else if kind.starts_with("image_generation") {
            self.summary.extra = Some("the image_generation tool");
        }
    }
}

fn descriptions(holder: Json<'_>) -> impl Iterator<Item = Piece> {
    let both = ["description", "server_description"].map(|name| holder.get(name));
    both.into_iter().flatten().filter(|text| text.is_string()).map(|text| Piece::Text(text.index))
}

/// All of a definition but its own description. A schema's keys, patterns and references depend on
/// each other, so it is replaced whole.
fn definition(holder: Json<'_>, function: Json<'_>, pieces: &mut Vec<Piece>) {
    for (key, value) in holder.members() {
        let is_described = holder.index == function.index && value.is_string();
        let blank = match &*key.as_str().unwrap_or_default() {
            _ if value.index == function.index => {
                definition(function, function, pieces);
                continue;
            }
            "description" | "server_description" if is_described => continue,
            "name" if value.is_string() => {
                // Earlier turns and `tool_choice` refer to an ordinary name, so it must stay.
                let piece = if is_prose(value) { Piece::Name } else { Piece::Kept };
                pieces.push(piece(value.index));
                continue;
            }
            "parameters" | "input_schema" | "output_schema" if value.is_object() => EMPTY_SCHEMA,
            "format" if value.is_object() => r#"{"type":"text"}"#,
            "input_examples" if value.is_array() => "[]",
            _ => {
                pieces.extend(is_prose(key).then_some(Piece::Key(key.index)));
                prose_of(value, pieces);
                continue;
            }
        };
        strings_of(value, pieces);
        pieces.push(Piece::Whole(value.index, blank));
    }
}

/// The strings of an option that are more than the words of an API.
pub(crate) fn prose_of(value: Json<'_>, pieces: &mut Vec<Piece>) {
    if value.is_string() && is_prose(value) {
        pieces.push(Piece::Text(value.index));
    }
    value.items().for_each(|item| prose_of(item, pieces));
    for (key, value) in value.members() {
        pieces.extend(is_prose(key).then_some(Piece::Key(key.index)));
        prose_of(value, pieces);
    }
}

/// Every string and key of a schema, but for JSON Schema's commonest words, which only dilute them.
fn strings_of(value: Json<'_>, pieces: &mut Vec<Piece>) {
    const KEYWORDS: [&str; 20] = [
        "$schema",
        "additionalProperties",
        "anyOf",
        "array",
        "boolean",
        "default",
        "description",
        "enum",
        "integer",
        "items",
        "maximum",
        "minimum",
        "null",
        "number",
        "object",
        "properties",
        "required",
        "string",
        "title",
        "type",
    ];
    if let [b'"', text @ .., b'"'] = value.raw()
        && !KEYWORDS.iter().any(|keyword| keyword.as_bytes() == text)
    {
        pieces.push(Piece::Kept(value.index));
    }
    let members = value.members().flat_map(|(key, value)| [key, value]);
    value.items().chain(members).for_each(|inner| strings_of(inner, pieces));
}
