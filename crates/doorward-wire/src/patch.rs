//! Changes to a JSON text that leave every other byte where it was.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::json::{Document, Json};

/// No change may lie inside a value that another replaces or removes.
#[derive(Default)]
pub(crate) struct Patch {
    splices: Vec<(Range<usize>, String)>,
    /// By node. Commas depend on all of an object's changes together, so these wait for the end.
    objects: BTreeMap<usize, Members>,
}

#[derive(Default)]
struct Members {
    removed: Vec<usize>,
    added: Vec<String>,
}

impl Patch {
    pub fn is_empty(&self) -> bool {
        self.splices.is_empty() && self.objects.is_empty()
    }

    pub fn replace(&mut self, value: Json<'_>, json: String) {
        self.splices.push((value.span(), json));
    }

    pub fn replace_text(&mut self, string: Json<'_>, text: &str) {
        let span = string.span();
        self.splices.push((span.start + 1..span.end - 1, escaped(text)));
    }

    pub fn append_text(&mut self, string: Json<'_>, text: &str) {
        let end = string.span().end - 1;
        self.splices.push((end..end, escaped(text)));
    }

    pub fn prepend_item(&mut self, array: Json<'_>, json: String) {
        let at = array.span().start + 1;
        let comma = if array.items().next().is_some() { "," } else { "" };
        self.splices.push((at..at, json + comma));
    }

    pub fn append_item(&mut self, array: Json<'_>, json: String) {
        let at = array.span().end - 1;
        let comma = if array.items().next().is_some() { "," } else { "" };
        self.splices.push((at..at, format!("{comma}{json}")));
    }

    /// Replaces a member's value, or adds the member last.
    pub fn set(&mut self, object: Json<'_>, name: &'static str, json: String) {
        match object.member(name) {
            Some(value) => self.replace(value, json),
            None => self.members(object).added.push(format!("\"{name}\":{json}")),
        }
    }

    /// Sets a member of a member, which is made an object if it is not one.
    pub fn set_within(&mut self, object: Json<'_>, [outer, inner]: [&'static str; 2], json: &str) {
        match object.member(outer).filter(|outer| outer.is_object()) {
            Some(outer) => self.set(outer, inner, json.to_owned()),
            None => self.set(object, outer, format!("{{\"{inner}\":{json}}}")),
        }
    }

    pub fn remove(&mut self, object: Json<'_>, value: Json<'_>) {
        self.members(object).removed.push(value.index);
    }

    pub fn apply(mut self, document: &Document<'_>) -> Vec<u8> {
        for (index, members) in std::mem::take(&mut self.objects) {
            self.splice_members(document.at(index), &members);
        }
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let (bytes, mut copied) = (document.bytes(), 0);
        let added: usize = self.splices.iter().map(|(_, json)| json.len()).sum();
        let mut patched = Vec::with_capacity(bytes.len() + added);
        for (range, json) in self.splices {
            patched.extend_from_slice(&bytes[copied..range.start]);
            patched.extend_from_slice(json.as_bytes());
            copied = range.end;
        }
        patched.extend_from_slice(&bytes[copied..]);
        patched
    }

    fn members(&mut self, object: Json<'_>) -> &mut Members {
        self.objects.entry(object.index).or_default()
    }

    fn splice_members(&mut self, object: Json<'_>, changes: &Members) {
        let (mut has_kept, mut previous_end) = (false, 0);
        let mut members = object.members().peekable();
        while let Some((key, value)) = members.next() {
            let end = value.span().end;
            if !changes.removed.contains(&value.index) {
                has_kept = true;
            } else if has_kept {
                self.splices.push((previous_end..end, String::new()));
            } else {
                // With nothing before it, the comma that goes is the one after it.
                let next = members.peek().map_or(end, |(key, _)| key.span().start);
                self.splices.push((key.span().start..next, String::new()));
            }
            previous_end = end;
        }
        if !changes.added.is_empty() {
            let (at, comma) = (object.span().end - 1, if has_kept { "," } else { "" });
            self.splices.push((at..at, format!("{comma}{}", changes.added.join(","))));
        }
    }
}

pub(crate) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn escaped(text: &str) -> String {
    let quoted = quoted(text);
    quoted[1..quoted.len() - 1].to_owned()
}
