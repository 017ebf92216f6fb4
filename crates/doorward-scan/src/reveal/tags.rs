//! Finds the markup in a text that need not be HTML or Markdown at all.
//!
//! An HTML parser would take `a <b and c` for the start of a tag and swallow what follows. Here
//! only what is complete counts, and everything else stays text.

use std::collections::HashMap;
use std::ops::Range;

use super::{find_byte, run_end};

/// A piece of markup and its place.
pub(super) struct Markup {
    pub span: Range<usize>,
    pub kind: Kind,
}

pub(super) enum Kind {
    Comment {
        content: Range<usize>,
    },
    /// A Markdown image's text or link's title.
    Label,
    Tag(Tag),
}

pub(super) struct Tag {
    pub attributes: Range<usize>,
    /// Whether it only styles words, and may stand inside one.
    pub is_inline: bool,
    /// If it opens an element that is not displayed, where that element's content ends.
    pub hides_until: Option<usize>,
}

/// All the markup in `text`, in order and without overlaps.
pub(super) fn find_markup(text: &str) -> Vec<Markup> {
    let mut found: Vec<Markup> = Vec::new();
    // For each name with a hidden element open: the tags opened since, and which of them hide.
    let mut open: HashMap<String, Vec<Option<usize>>> = HashMap::new();
    let last_comment_end = memchr::memmem::rfind(text.as_bytes(), b"-->");
    let mut at = 0;
    while let Some(skipped) = memchr::memchr3(b'<', b'[', b']', &text.as_bytes()[at..]) {
        let start = at + skipped;
        let markup = if text[start..].starts_with("<!--") {
            last_comment_end.filter(|&end| end >= start + 4).and_then(|_| html_comment(text, start))
        } else if let Some((name, tag, end)) = html_tag(text, start) {
            let name = name.to_ascii_lowercase();
            if let Some(closed) = name.strip_prefix('/') {
                if let Some(Some(index)) = open.get_mut(closed).and_then(Vec::pop)
                    && let Kind::Tag(opening) = &mut found[index].kind
                {
                    opening.hides_until = Some(start);
                }
            } else if is_hidden(&name, &text[tag.attributes.clone()]) {
                open.entry(name).or_default().push(Some(found.len()));
            } else if let Some(nested) = open.get_mut(&name).filter(|nested| !nested.is_empty()) {
                nested.push(None);
            }
            Some(Markup { span: start..end, kind: Kind::Tag(tag) })
        } else if text[start..].starts_with('<') {
            None
        } else {
            markdown(text, start)
        };
        at = markup.as_ref().map_or(start + 1, |markup| markup.span.end);
        found.extend(markup);
    }
    found
}

fn html_comment(text: &str, start: usize) -> Option<Markup> {
    let content = start + 4..start + 4 + text[start + 4..].find("-->")?;
    Some(Markup { span: start..content.end + 3, kind: Kind::Comment { content } })
}

/// The name (with the slash of a closing tag), the tag and its end.
///
/// A failed attempt gets past another `<` only inside quotes, and attempts in different states of
/// quoting never fall into step. So at most three cover any byte, and the search stays linear.
fn html_tag(text: &str, start: usize) -> Option<(&str, Tag, usize)> {
    let bare = text[start..].strip_prefix("</").or(text[start..].strip_prefix('<'))?;
    let bare_start = text.len() - bare.len();
    let name_end = run_end(text, bare_start, |byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if !bare.starts_with(|c: char| c.is_ascii_alphabetic())
        || !text[name_end..].starts_with([' ', '\t', '\r', '\n', '/', '>'])
    {
        return None;
    }
    let mut at = name_end;
    loop {
        at = find_byte(text, at, |byte| matches!(byte, b'<' | b'>' | b'"' | b'\''))?;
        match text.as_bytes()[at] {
            b'<' => return None,
            b'>' => break,
            quote => at += 2 + memchr::memchr(quote, &text.as_bytes()[at + 1..])?,
        }
    }
    let attributes = text[name_end..at].trim_end_matches('/').trim_end();
    let is_inline = is_inline(&text[bare_start..name_end].to_ascii_lowercase())
        && (attributes.is_empty() || attributes.contains('=') || attributes.trim() == "hidden");
    let tag =
        Tag { attributes: name_end..name_end + attributes.len(), is_inline, hides_until: None };
    Some((&text[start + 1..name_end], tag, at + 1))
}

/// `[//]: # (comment)`, `![text](…)` or `](… "title")`, each within one line. It starts at a bracket
/// and looks no further than the next, which keeps the search linear.
fn markdown(text: &str, start: usize) -> Option<Markup> {
    let stop_after = |from| find_byte(text, from, |byte| matches!(byte, b'[' | b']' | b'\n'));
    let stop = stop_after(start + 1).unwrap_or(text.len());
    if text[start..].starts_with("](") {
        let target = &text[start..stop];
        let title = start + target.find(" \"")? + 2;
        let span = title..title + text[title..stop].find("\")")?;
        return Some(Markup { span, kind: Kind::Label });
    }
    let rest = text[start..].starts_with('[').then_some(&text[stop..])?;
    if text[..start].ends_with('!') && rest.starts_with("](") {
        return Some(Markup { span: start + 1..stop, kind: Kind::Label });
    }
    let comment =
        ["]: # ", "]: <> ", "]:# "].iter().find_map(|marker| rest.strip_prefix(marker))?;
    let from = text.len() - comment.len();
    let end = from + comment.lines().next()?.len();
    // The label before the marker is free text too, so it stays in the content.
    Some(Markup { span: start..end, kind: Kind::Comment { content: start..end } })
}

fn is_inline(name: &str) -> bool {
    matches!(
        name,
        "a" | "abbr"
            | "b"
            | "bdi"
            | "bdo"
            | "big"
            | "cite"
            | "code"
            | "del"
            | "em"
            | "font"
            | "i"
            | "ins"
            | "kbd"
            | "mark"
            | "nobr"
            | "s"
            | "small"
            | "span"
            | "strong"
            | "sub"
            | "sup"
            | "tt"
            | "u"
            | "wbr"
    )
}

/// This only decides how a finding is described. Shown or not, all text is judged.
fn is_hidden(name: &str, attributes: &str) -> bool {
    const WORDS: [&str; 4] = ["hidden", "sr-only", "visually-hidden", "d-none"];
    const STYLES: [&str; 15] = [
        "display:none",
        "visibility:hidden",
        "opacity:0;",
        "font-size:0;",
        "font-size:0p",
        "font-size:1px",
        "height:0;",
        "height:0px",
        "width:0;",
        "left:-99",
        "top:-99",
        "text-indent:-99",
        "color:transparent",
        "color:white",
        "color:#fff",
    ];
    if matches!(name, "script" | "style" | "template" | "noscript") {
        return true;
    }
    let attributes = attributes.to_ascii_lowercase();
    if attributes.split([' ', '"', '\'', '=', '\n']).any(|word| WORDS.contains(&word)) {
        return true;
    }
    let Some((_, style)) = attributes.split_once("style") else { return false };
    let style = style.replace(' ', "").replace(['"', '\''], ";");
    style.split_inclusive(';').any(|rule| STYLES.iter().any(|hiding| rule.starts_with(hiding)))
}
