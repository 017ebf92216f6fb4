//! Notes what markup keeps out of sight, and takes inline tags out of the sentences they split.

use std::ops::Range;

use super::tags::{Kind, Markup, find_markup};
use super::{Concealment, Rewrite};

/// Attributes taken out of a sentence wait for the end of its line, but no longer than this.
const LONGEST_WAIT_BYTES: usize = 2048;

pub(super) fn expose(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let mut page = Page { rewrite, hidden_until: 0, waiting: Vec::new() };
    for Markup { span, kind } in find_markup(text) {
        page.copy_text_to(span.start);
        match kind {
            Kind::Comment { content } if text[content.clone()].trim().is_empty() => {
                page.rewrite.replace(span, "", None);
            }
            Kind::Comment { content } => {
                page.rewrite.replace(span, "", None);
                page.rewrite.insert_line(&text[content.clone()], content, Concealment::Comment);
            }
            Kind::Label => page.rewrite.copy_to(span.end, Some(Concealment::Attribute)),
            Kind::Tag(tag) => {
                if tag.is_inline {
                    page.rewrite.replace(span, "", None);
                    page.waiting.extend((!tag.attributes.is_empty()).then_some(tag.attributes));
                } else {
                    page.write_waiting();
                    page.copy_text_to(tag.attributes.start);
                    page.rewrite.copy_to(tag.attributes.end, Some(Concealment::Attribute));
                    page.copy_text_to(span.end);
                }
                page.hidden_until = page.hidden_until.max(tag.hides_until.unwrap_or(0));
            }
        }
    }
    if page.rewrite.cursor() > 0 {
        page.copy_text_to(text.len());
        page.write_waiting();
    }
}

struct Page<'r, 'a> {
    rewrite: &'r mut Rewrite<'a>,
    /// Where the hidden element that we are in, if any, ends.
    hidden_until: usize,
    /// The attributes of inline tags that have been taken out.
    waiting: Vec<Range<usize>>,
}

impl Page<'_, '_> {
    fn copy_text_to(&mut self, end: usize) {
        let (text, start) = (self.rewrite.input(), self.rewrite.cursor());
        let concealment = (start < self.hidden_until).then_some(Concealment::HiddenElement);
        if let Some(first) = self.waiting.first() {
            let is_overdue = end - first.start > LONGEST_WAIT_BYTES;
            let line_end = text[start..end].find('\n').map(|at| start + at);
            if let Some(pause) = line_end.or(is_overdue.then_some(end)) {
                self.rewrite.copy_to(pause, concealment);
                self.write_waiting();
            }
        }
        self.rewrite.copy_to(end, concealment);
    }

    fn write_waiting(&mut self) {
        for attributes in self.waiting.drain(..) {
            let text = self.rewrite.input()[attributes.clone()].trim_start();
            let source = attributes.end - text.len()..attributes.end;
            self.rewrite.insert_line(text, source, Concealment::Attribute);
        }
    }
}
