//! A JSON text as a flat list of where each value lies, so that nothing is copied to read it.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use jiter::{Jiter, JiterError, Peek};

use crate::Unreadable;

/// These bound a body's memory at 48 MB, and the stack.
pub(crate) const MOST_VALUES: usize = 3_000_000;
pub(crate) const MOST_DEPTH: usize = 128;

/// Valid JSON in UTF-8, with no key repeated in any object.
pub(crate) struct Document<'a> {
    bytes: &'a [u8],
    /// In the order of the text. An object's children are its keys and values in turn.
    nodes: Vec<Node>,
    has_ambiguous_key: AtomicBool,
}

#[derive(Clone, Copy)]
struct Node {
    start: u32,
    end: u32,
    /// The first node that is not this one or inside it.
    next: u32,
    has_escapes: bool,
}

/// One value or key of a [`Document`].
#[derive(Clone, Copy)]
pub(crate) struct Json<'d> {
    document: &'d Document<'d>,
    pub index: usize,
}

impl<'a> Document<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Unreadable> {
        u32::try_from(bytes.len()).map_err(|_| Unreadable::TooComplex)?;
        let nodes = Vec::with_capacity(32);
        let mut document = Self { bytes, nodes, has_ambiguous_key: AtomicBool::new(false) };
        let mut parser = Jiter::new(bytes);
        let first = parser.peek()?;
        document.read(&mut parser, first, 0)?;
        parser.finish()?;
        Ok(document)
    }

    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    pub fn root(&self) -> Json<'_> {
        self.at(0)
    }

    pub fn at(&self, index: usize) -> Json<'_> {
        Json { document: self, index }
    }

    /// Whether a key that was asked for was also there in another case. Servers written in Go
    /// would read `MODEL` as `model`, and others would not.
    pub fn has_ambiguous_key(&self) -> bool {
        self.has_ambiguous_key.load(Relaxed)
    }

    fn read(&mut self, parser: &mut Jiter<'a>, peek: Peek, depth: usize) -> Result<(), Unreadable> {
        if depth > MOST_DEPTH || self.nodes.len() > MOST_VALUES {
            return Err(Unreadable::TooComplex);
        }
        let (index, start) = (self.nodes.len(), parser.current_index());
        self.nodes.push(Node { start: start as u32, end: 0, next: 0, has_escapes: false });
        let mut text_length = None;
        match peek {
            Peek::String => text_length = Some(parser.known_str()?.len()),
            Peek::Array => {
                let mut item = parser.known_array()?;
                while let Some(peek) = item {
                    self.read(parser, peek, depth + 1)?;
                    item = parser.array_step()?;
                }
            }
            Peek::Object => {
                let (mut from, mut key) = (start, parser.known_object()?.map(str::len));
                while let Some(length) = key {
                    self.push_key(from..parser.current_index(), length);
                    let peek = parser.peek()?;
                    self.read(parser, peek, depth + 1)?;
                    from = parser.current_index();
                    key = parser.next_key()?.map(str::len);
                }
            }
            _ => parser.known_skip(peek)?,
        }
        self.close(index, parser.current_index(), text_length);
        match peek == Peek::Object && self.at(index).repeats_a_key() {
            true => Err(Unreadable::RepeatedKey),
            false => Ok(()),
        }
    }

    /// `around` has the key, with only punctuation and spaces on either side.
    fn push_key(&mut self, around: Range<usize>, length: usize) {
        let text = &self.bytes[around.clone()];
        let start = around.start + text.iter().position(|&byte| byte == b'"').unwrap_or_default();
        let end = around.start + text.iter().rposition(|&byte| byte == b'"').unwrap_or_default();
        self.nodes.push(Node { start: start as u32, end: 0, next: 0, has_escapes: false });
        self.close(self.nodes.len() - 1, end + 1, Some(length));
    }

    fn close(&mut self, index: usize, end: usize, text_length: Option<usize>) {
        let next = self.nodes.len() as u32;
        let node = &mut self.nodes[index];
        (node.end, node.next) = (end as u32, next);
        // Every escape is longer than what it stands for.
        node.has_escapes = text_length.is_some_and(|length| length + 2 < end - node.start as usize);
    }
}

impl From<JiterError> for Unreadable {
    fn from(error: JiterError) -> Self {
        Self::NotJson { offset: error.index }
    }
}

impl<'d> Json<'d> {
    pub fn span(self) -> Range<usize> {
        self.node().start as usize..self.node().end as usize
    }

    /// As it was written.
    pub fn raw(self) -> &'d [u8] {
        &self.document.bytes[self.span()]
    }

    pub fn is_string(self) -> bool {
        self.raw()[0] == b'"'
    }

    pub fn is_array(self) -> bool {
        self.raw()[0] == b'['
    }

    pub fn is_object(self) -> bool {
        self.raw()[0] == b'{'
    }

    pub fn is_null(self) -> bool {
        self.raw() == b"null"
    }

    pub fn is_true(self) -> bool {
        self.raw() == b"true"
    }

    pub fn as_str(self) -> Option<Cow<'d, str>> {
        match self.text_bytes()? {
            Cow::Borrowed(bytes) => str::from_utf8(bytes).ok().map(Cow::Borrowed),
            Cow::Owned(bytes) => String::from_utf8(bytes).ok().map(Cow::Owned),
        }
    }

    /// A count, in any of the spellings that a lenient provider takes: `2`, `2.0` or `"2"`.
    pub fn as_count(self) -> Option<u32> {
        let digits =
            self.as_str().or_else(|| str::from_utf8(self.raw()).ok().map(Cow::Borrowed))?;
        digits.trim().parse::<f64>().ok().map(|count| count.ceil() as u32)
    }

    /// An array's items. Anything else has none.
    pub fn items(self) -> impl Iterator<Item = Self> {
        self.children(self.is_array())
    }

    /// An object's keys and values. Anything else has none.
    pub fn members(self) -> impl Iterator<Item = (Self, Self)> {
        let mut children = self.children(self.is_object());
        std::iter::from_fn(move || children.next().zip(children.next()))
    }

    /// A member of the API's own, unless it is null. See [`Document::has_ambiguous_key`].
    pub fn get(self, name: &str) -> Option<Self> {
        let mut found = None;
        for (key, value) in self.members() {
            let key = key.text_bytes().unwrap_or_default();
            if *key == *name.as_bytes() {
                found = Some(value);
            } else if folds_to(&key, name) {
                self.document.has_ambiguous_key.store(true, Relaxed);
            }
        }
        found.filter(|value| !value.is_null())
    }

    /// A member, null or not, of an object whose other keys may be anything.
    pub fn member(self, name: &str) -> Option<Self> {
        let is_it = |key: Self| key.text_bytes().is_some_and(|key| *key == *name.as_bytes());
        self.members().find(|&(key, _)| is_it(key)).map(|(_, value)| value)
    }

    /// A member's text, or nothing if it is absent or no string.
    pub fn word(self, name: &str) -> Cow<'d, str> {
        self.get(name).and_then(Self::as_str).unwrap_or_default()
    }

    /// The items of a member that is an array.
    pub fn list(self, name: &str) -> impl Iterator<Item = Self> + use<'d> {
        self.get(name).into_iter().flat_map(Self::items)
    }

    fn node(self) -> Node {
        self.document.nodes[self.index]
    }

    fn text_bytes(self) -> Option<Cow<'d, [u8]>> {
        let raw = self.is_string().then(|| self.raw())?;
        match self.node().has_escapes {
            true => Jiter::new(raw).next_str().ok().map(|text| text.as_bytes().to_vec().into()),
            false => Some(raw[1..raw.len() - 1].into()),
        }
    }

    fn children(self, has_any: bool) -> impl Iterator<Item = Self> {
        let (mut index, end) =
            (self.index + 1, if has_any { self.node().next as usize } else { 0 });
        std::iter::from_fn(move || {
            let child = (index < end).then(|| self.document.at(index))?;
            index = child.node().next as usize;
            Some(child)
        })
    }

    fn repeats_a_key(self) -> bool {
        const FEW: usize = 8;
        let keys = || self.members().filter_map(|(key, _)| key.text_bytes());
        if self.members().nth(FEW).is_none() {
            return keys()
                .enumerate()
                .any(|(index, key)| keys().take(index).any(|seen| seen == key));
        }
        let mut sorted: Vec<_> = keys().collect();
        sorted.sort_unstable();
        sorted.windows(2).any(|pair| pair[0] == pair[1])
    }
}

/// Whether `key` is the ASCII `name` in another case. The long s and the Kelvin sign count too.
fn folds_to(key: &[u8], name: &str) -> bool {
    let fold = |letter| match letter {
        '\u{17f}' => 's',
        '\u{212a}' => 'k',
        other => char::to_ascii_lowercase(&other),
    };
    key.eq_ignore_ascii_case(name.as_bytes())
        || (!key.is_ascii()
            && str::from_utf8(key).is_ok_and(|key| key.chars().map(fold).eq(name.chars())))
}
