//! The rows that have yet to be committed, and the means to wait for them.

use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use doorward_guard::{Entry, Hold, Tariff};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};
use uuid::Uuid;

use crate::Unavailable;
use crate::spool::Spool;

/// Past this many rows, calls wait for the database instead of running further ahead of it.
const MOST_WAITING: usize = 10_000;
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

/// A call that has begun, with the row that it gets if it is never heard of again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OpenCall {
    pub entry: Entry,
    /// Set for a call that its program will report.
    pub awaits: Option<Box<Awaiting>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Awaiting {
    pub hold: Hold,
    pub tariff: Tariff,
    pub until: Timestamp,
}

#[derive(Debug)]
pub(crate) enum Record {
    Opened(OpenCall),
    Ended(Entry),
    /// The end of a call that was opened.
    Closed(Entry),
}

/// A record, and its line in the spool: a line feed, a letter for its kind, and its JSON. With the
/// line feed first, a line that a full disk cut short cannot spoil the next.
#[derive(Debug)]
pub(crate) struct Line {
    pub record: Record,
    text: String,
}

pub(crate) struct Journal {
    pub spool: Option<Spool>,
    pending: Mutex<Pending>,
    pub has_lines: Notify,
    pub is_awaited: Notify,
    /// The number of the last group in the store.
    pub committed: watch::Sender<u64>,
    pub is_failing: AtomicBool,
}

pub(crate) struct Pending {
    pub id: Uuid,
    pub number: u64,
    pub lines: Vec<Line>,
    file: Option<File>,
}

impl Line {
    pub fn new(record: Record) -> Self {
        let mut text = Vec::with_capacity(512);
        text.extend(match record {
            Record::Opened(_) => b"\nO",
            Record::Ended(_) => b"\nE",
            Record::Closed(_) => b"\nC",
        });
        let written = match &record {
            Record::Opened(call) => serde_json::to_writer(&mut text, call),
            Record::Ended(entry) | Record::Closed(entry) => serde_json::to_writer(&mut text, entry),
        };
        written.expect("records have only text keys");
        Self { record, text: String::from_utf8(text).expect("JSON is UTF-8") }
    }

    /// The whole lines of a spool file.
    pub fn read_all(file: &[u8]) -> Vec<Self> {
        let records =
            file.split(|&byte| byte == b'\n').filter_map(|line| match line.split_first()? {
                (b'O', json) => serde_json::from_slice(json).ok().map(Record::Opened),
                (b'E', json) => serde_json::from_slice(json).ok().map(Record::Ended),
                (b'C', json) => serde_json::from_slice(json).ok().map(Record::Closed),
                _ => None,
            });
        records.map(Self::new).collect()
    }

    pub fn json(&self) -> &str {
        &self.text[2..]
    }
}

impl Journal {
    pub fn new(spool: Option<Spool>) -> Self {
        Self {
            spool,
            pending: Mutex::new(Pending::numbered(1)),
            has_lines: Notify::new(),
            is_awaited: Notify::new(),
            committed: watch::Sender::new(0),
            is_failing: AtomicBool::new(false),
        }
    }

    /// Adds a record to the next group. Unless this says that it is safe already, it survives the
    /// process only after a [`flush`](Self::flush).
    pub fn push(&self, record: Record) -> bool {
        let line = Line::new(record);
        let mut pending = self.pending.lock();
        if let (None, Some(spool)) = (&pending.file, &self.spool) {
            pending.file = spool.create(pending.id).ok();
        }
        let spooled = pending.file.as_mut().map(|file| file.write_all(line.text.as_bytes()));
        pending.lines.push(line);
        if pending.lines.len() == 1 {
            self.has_lines.notify_one();
        }
        matches!(spooled, Some(Ok(()))) && pending.lines.len() < MOST_WAITING
    }

    /// Waits until all that has been pushed is in the store.
    pub async fn flush(&self) -> Result<(), Unavailable> {
        let wanted = {
            let pending = self.pending.lock();
            if !pending.lines.is_empty() {
                self.is_awaited.notify_one();
            }
            pending.number - u64::from(pending.lines.is_empty())
        };
        let mut committed = self.committed.subscribe();
        let waiting =
            tokio::time::timeout(PATIENCE, committed.wait_for(|&number| number >= wanted));
        matches!(waiting.await, Ok(Ok(_))).then_some(()).ok_or(Unavailable)
    }

    /// Refuses while rows cannot be written.
    pub fn check_health(&self) -> Result<(), Unavailable> {
        if self.is_failing.load(Relaxed) { Err(Unavailable) } else { Ok(()) }
    }

    /// Ends the group that is being gathered, and gives it.
    pub fn take_group(&self) -> Pending {
        let mut pending = self.pending.lock();
        let next = Pending::numbered(pending.number + 1);
        Pending { file: None, ..std::mem::replace(&mut *pending, next) }
    }

    pub fn close(&self) {
        self.is_failing.store(true, Relaxed);
        self.spool.iter().for_each(Spool::release);
    }
}

impl Pending {
    fn numbered(number: u64) -> Self {
        Self { id: Uuid::now_v7(), number, lines: Vec::new(), file: None }
    }
}
