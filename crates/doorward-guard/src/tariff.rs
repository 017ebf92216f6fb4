//! The prices as they stood when a call was checked, and its cost once it has ended.

use std::sync::Arc;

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

    pub(crate) fn most_cost(&self) -> Money {
        let prices = self.offers.iter().filter_map(|offer| offer.price.as_ref());
        prices.map(|price| price.most_cost(&self.most)).max().unwrap_or_default()
    }

    /// Fills in the cost of a row's usage. The operator's price wins over the cost that the
    /// provider has `billed`, and that over a catalogue's price. If it is unclear which model has
    /// `answered`, the dearest is charged.
    pub fn charge(&self, entry: &mut Entry, answered: Option<&str>, billed: Option<Money>) {
        let named = self.offers.iter().find(|offer| Some(&*offer.model) == answered);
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
        entry.cost = billed.or_else(|| prices().map(|price| price.cost(&entry.usage)).max());
    }
}
