//! Days and months in the site's time zone, and the trailing 24 hours.

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

const MINUTES_A_DAY: i64 = 24 * 60;

/// A calendar window, from local midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Period {
    /// Today.
    Day,
    /// This month.
    Month,
}

/// The stretch of time over which use is added up.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Span {
    /// Today. Its bucket is the date, as 20270314.
    Day,
    /// This month. Its bucket is as 202703.
    Month,
    /// The last 24 hours. Its buckets are minutes since 1970, and a call counts until 24 hours
    /// after the end of its minute.
    Trailing,
}

impl From<Period> for Span {
    fn from(period: Period) -> Self {
        match period {
            Period::Day => Self::Day,
            Period::Month => Self::Month,
        }
    }
}

/// A moment, with its date at the site.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Calendar {
    /// The moment.
    pub now: Timestamp,
    /// The site's date.
    pub today: Date,
}

impl Calendar {
    /// `now` as seen from `zone`.
    pub fn new(now: Timestamp, zone: &TimeZone) -> Self {
        Self { now, today: zone.to_datetime(now).date() }
    }

    /// The bucket in which a call made now is counted.
    pub fn bucket(&self, span: Span) -> i64 {
        let month = i64::from(self.today.year()) * 100 + i64::from(self.today.month());
        match span {
            Span::Day => month * 100 + i64::from(self.today.day()),
            Span::Month => month,
            Span::Trailing => self.now.as_second().div_euclid(60),
        }
    }

    /// The oldest bucket that still counts.
    pub fn first_bucket(&self, span: Span) -> i64 {
        self.bucket(span) - if span == Span::Trailing { MINUTES_A_DAY } else { 0 }
    }

    /// When this day or month ends in `zone`.
    pub fn end_of(&self, period: Period, zone: &TimeZone) -> Timestamp {
        let next = match period {
            Period::Day => self.today.saturating_add(1.day()),
            Period::Month => self.today.first_of_month().saturating_add(1.month()),
        };
        zone.to_timestamp(next.into()).unwrap_or(Timestamp::MAX)
    }

    /// `2027-03-14` or `2027-03`.
    pub(crate) fn key(&self, period: Period) -> String {
        match period {
            Period::Day => self.today.to_string(),
            Period::Month => self.today.strftime("%Y-%m").to_string(),
        }
    }
}
