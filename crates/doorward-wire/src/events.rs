//! Cuts a stream of server-sent events at its events' ends, and shows each to a [`Meter`].

use crate::Meter;
use crate::meter::Kind;

/// An event can hold several whole images.
const MOST_EVENT_BYTES: usize = 64 << 20;

/// Passes each event on unchanged as soon as it is whole. It keeps only the unfinished one.
#[derive(Debug, Default)]
pub struct EventStream {
    drops_usage: bool,
    has_ended: bool,
    unfinished: Vec<u8>,
    /// How much of it has been searched for line ends.
    searched: usize,
    line_start: usize,
    data: Vec<u8>,
}

/// An event that will not end.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an event is over {MOST_EVENT_BYTES} bytes")]
pub struct EventTooLarge;

impl EventStream {
    /// With `drops_usage`, an event that has only the usage is read and not passed on.
    pub fn new(drops_usage: bool) -> Self {
        Self { drops_usage, ..Self::default() }
    }

    /// Takes the next bytes, and gives those of the events that they complete.
    pub fn push(&mut self, bytes: &[u8], meter: &mut Meter) -> Result<Vec<u8>, EventTooLarge> {
        self.unfinished.extend_from_slice(bytes);
        let (mut passed, mut event_start) = (Vec::new(), 0);
        while let Some((line_end, next)) = self.next_line_end() {
            let line = &self.unfinished[self.line_start..line_end];
            if line.is_empty() {
                if self.dispatch(meter) != Kind::OnlyUsage || !self.drops_usage {
                    passed.extend_from_slice(&self.unfinished[event_start..next]);
                }
                event_start = next;
            } else if let Some(data) = line.strip_prefix(b"data:") {
                self.data.extend_from_slice(data);
                self.data.push(b'\n');
            }
            (self.line_start, self.searched) = (next, next);
        }
        self.unfinished.drain(..event_start);
        self.line_start -= event_start;
        self.searched -= event_start;
        if self.unfinished.len() > MOST_EVENT_BYTES { Err(EventTooLarge) } else { Ok(passed) }
    }

    /// Whether the event that ends the answer has come.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Reads and gives what is left when the provider has closed the stream.
    pub fn finish(&mut self, meter: &mut Meter) -> Vec<u8> {
        let rest = std::mem::take(&mut self.unfinished);
        match rest[self.line_start..].strip_prefix(b"data:") {
            Some(data) => self.data.extend_from_slice(data),
            // Some servers answer a request for a stream with one plain body.
            None if rest.trim_ascii_start().starts_with(b"{") => meter.read_whole(&rest),
            None => {}
        }
        self.dispatch(meter);
        (self.line_start, self.searched) = (0, 0);
        rest
    }

    /// Where the current line ends, and where the next begins.
    fn next_line_end(&mut self) -> Option<(usize, usize)> {
        let found = memchr::memchr2(b'\n', b'\r', &self.unfinished[self.searched..]);
        self.searched = found.map_or(self.unfinished.len(), |found| self.searched + found);
        match self.unfinished[self.searched..] {
            // A line feed may yet follow.
            [] | [b'\r'] => None,
            [b'\r', b'\n', ..] => Some((self.searched, self.searched + 2)),
            _ => Some((self.searched, self.searched + 1)),
        }
    }

    fn dispatch(&mut self, meter: &mut Meter) -> Kind {
        let data = self.data.trim_ascii();
        let kind = if data.is_empty() { Kind::Ordinary } else { meter.read_event(data) };
        self.data.clear();
        self.has_ended |= kind == Kind::Last;
        kind
    }
}
