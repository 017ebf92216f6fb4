//! The prices as they stood when a call was checked, and its cost once it has ended.

use std::sync::Arc;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::{Entry, Label, Model, Money, Origin, Price, Usage, Verb};

/// The price of each model that may answer one call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tariff {
    offers: Vec<Offer>,
    most: Usage,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Offer {
    model: Label,
    price: Option<Arc<Price>>,
    is_operators: bool,
}

/// The share of a call's usage that went to another model, which the one that answered consulted.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    /// That model, if the provider says.
    pub model: Option<String>,
    /// Its share.
    pub usage: Usage,
}

impl Tariff {
    pub(crate) fn new(models: &[Model], verb: Verb, most: Usage) -> Self {
        let offers = models.iter().map(|model| {
            let price = model.price.clone().filter(|(price, _)| price.covers(verb));
            Offer {
                model: model.name.clone(),
                is_operators: matches!(price, Some((_, Origin::Settings))),
                price: price.map(|(price, _)| price),
            }
        });
        Self { offers: offers.collect(), most }
    }

    pub(crate) fn unpriced(&self) -> Option<&Label> {
        self.offers.iter().find(|offer| offer.price.is_none()).map(|offer| &offer.model)
    }

    /// The usage that is held for the call.
    pub fn most_usage(&self) -> Usage {
        self.most
    }

    pub(crate) fn most_cost(&self) -> Money {
        let prices = self.offers.iter().filter_map(|offer| offer.price.as_ref());
        prices.map(|price| price.most_cost(&self.most)).max().unwrap_or_default()
    }

    /// Fills in the cost of a row's usage. The operator's price wins over the cost that the
    /// provider has `billed`, and that over a catalogue's price. If it is unclear which model has
    /// `answered`, the dearest is charged.
    pub fn charge(
        &self,
        entry: &mut Entry,
        answered: Option<&str>,
        advice: &[Advice],
        billed: Option<Money>,
    ) {
        let named = self.offer(answered);
        if let Some(offer) = named {
            entry.model = Some(offer.model.clone());
        }
        let offers = named.map_or(&self.offers[..], std::slice::from_ref);
        let prices = || offers.iter().filter_map(|offer| offer.price.as_ref());

        // Images that are priced by the token are not free because their tokens went unreported.
        let lacks_tokens = entry.verb.makes_images() && entry.usage.output_tokens == 0;
        if lacks_tokens && prices().any(|price| price.image.is_none()) {
            entry.usage.output_tokens = self.most.output_tokens;
            entry.estimated = true;
        }
        let billed = billed.filter(|_| !offers.iter().all(|offer| offer.is_operators));
        entry.cost = billed.or_else(|| {
            let own = advice.iter().fold(entry.usage, |rest, advice| rest.without(&advice.usage));
            let advised = advice.iter().map(|it| self.millionths(it.model.as_deref(), &it.usage));
            Some(Money::at_least(
                self.millionths(answered, &own)? + advised.flatten().sum::<Decimal>(),
            ))
        });
    }

    fn offer(&self, model: Option<&str>) -> Option<&Offer> {
        self.offers.iter().find(|offer| Some(&*offer.model) == model)
    }

    fn millionths(&self, model: Option<&str>, usage: &Usage) -> Option<Decimal> {
        let offers = self.offer(model).map_or(&self.offers[..], std::slice::from_ref);
        offers.iter().filter_map(|offer| Some(offer.price.as_ref()?.millionths(usage))).max()
    }
}
