//! Reads the project's types out of the two column types that the schema uses.

use std::str::FromStr;

use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{Error, Result, Row};

pub(crate) trait Columns {
    fn parsed_or_null<T: FromStr>(&self, column: &str) -> Result<Option<T>>;
    fn time_or_null(&self, column: &str) -> Result<Option<Timestamp>>;
    fn count(&self, column: &str) -> Result<u64>;

    fn parsed<T: FromStr>(&self, column: &str) -> Result<T> {
        self.parsed_or_null(column)?.ok_or_else(|| unreadable(column))
    }

    fn time(&self, column: &str) -> Result<Timestamp> {
        self.time_or_null(column)?.ok_or_else(|| unreadable(column))
    }
}

impl Columns for AnyRow {
    fn parsed_or_null<T: FromStr>(&self, column: &str) -> Result<Option<T>> {
        let text: Option<String> = self.try_get(column)?;
        text.map(|text| text.parse().map_err(|_| unreadable(column))).transpose()
    }

    fn time_or_null(&self, column: &str) -> Result<Option<Timestamp>> {
        let milliseconds: Option<i64> = self.try_get(column)?;
        milliseconds.map(Timestamp::from_millisecond).transpose().map_err(|_| unreadable(column))
    }

    fn count(&self, column: &str) -> Result<u64> {
        self.try_get::<i64, _>(column)?.try_into().map_err(|_| unreadable(column))
    }
}

/// `time` as it will be read back.
pub(crate) fn as_stored(time: Timestamp) -> Timestamp {
    Timestamp::from_millisecond(time.as_millisecond()).unwrap_or(time)
}

fn unreadable(column: &str) -> Error {
    Error::Decode(format!("unexpected value in column {column}").into())
}
