//! Dollars, without floating point: amounts in whole millionths, and prices as decimals.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::{Deserialize, Serialize};

pub(crate) const MILLION: Decimal = Decimal::from_parts(1_000_000, 0, 0, false, 0);
/// Up to here, a number of millionths survives being written as dollars in JSON.
const MOST_DOLLARS: Decimal = Decimal::from_parts(1_000_000_000, 0, 0, false, 0);
/// Catalogues hold the likes of 0.30000000000000004, which must not round a cost up.
const DECIMAL_PLACES: u32 = 12;

/// Whole millionths of a dollar. People, settings and JSON see dollars.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = f64))]
#[serde(try_from = "f64", into = "f64")]
pub struct Money(pub u64);

/// Dollars for a stated quantity, such as a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = f64))]
#[serde(try_from = "f64", into = "f64")]
pub struct Rate(pub(crate) Decimal);

/// A number that is no amount of dollars.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("an amount of dollars must be a number from 0 to 1000000000")]
pub struct BadAmount;

impl Money {
    /// Rounds a number of millionths up.
    pub(crate) fn at_least(millionths: Decimal) -> Self {
        Self(millionths.min(MOST_DOLLARS * MILLION).ceil().to_u64().unwrap_or_default())
    }
}

impl Rate {
    /// The price of `count` times the quantity.
    pub fn times(self, count: u32) -> Result<Self, BadAmount> {
        Self::new(self.0 * Decimal::from(count))
    }

    /// Both together.
    pub fn plus(self, other: Self) -> Self {
        Self((self.0 + other.0).min(MOST_DOLLARS))
    }

    /// Reads the price of one, and gives the price of a million.
    pub fn per_million_of(price_of_one: &str) -> Result<Self, BadAmount> {
        Self::new(decimal(price_of_one)?.checked_mul(MILLION).ok_or(BadAmount)?)
    }

    fn new(dollars: Decimal) -> Result<Self, BadAmount> {
        let fits = (Decimal::ZERO..=MOST_DOLLARS).contains(&dollars);
        fits.then(|| Self(dollars.round_dp(DECIMAL_PLACES))).ok_or(BadAmount)
    }
}

fn decimal(text: &str) -> Result<Decimal, BadAmount> {
    Decimal::from_str(text).or_else(|_| Decimal::from_scientific(text)).map_err(|_| BadAmount)
}

impl FromStr for Rate {
    type Err = BadAmount;

    fn from_str(text: &str) -> Result<Self, BadAmount> {
        Self::new(decimal(text)?)
    }
}

impl TryFrom<f64> for Rate {
    type Error = BadAmount;

    /// The shortest digits that name the float are the ones that its author typed.
    fn try_from(dollars: f64) -> Result<Self, BadAmount> {
        dollars.to_string().parse()
    }
}

impl From<Rate> for f64 {
    fn from(rate: Rate) -> Self {
        rate.0.to_string().parse().expect("a decimal's digits are a float's")
    }
}

impl From<Rate> for Money {
    fn from(dollars: Rate) -> Self {
        Self::at_least(dollars.0 * MILLION)
    }
}

impl TryFrom<f64> for Money {
    type Error = BadAmount;

    fn try_from(dollars: f64) -> Result<Self, BadAmount> {
        Rate::try_from(dollars).map(Self::from)
    }
}

impl From<Money> for f64 {
    fn from(money: Money) -> Self {
        money.0 as f64 / 1e6
    }
}

impl fmt::Display for Money {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fraction = format!("{:06}", self.0 % 1_000_000);
        write!(formatter, "${}.{:0<2}", self.0 / 1_000_000, fraction.trim_end_matches('0'))
    }
}
