//! Costs, against figures worked by hand.

use doorward_guard::{Call, Entry, Model, Money, Origin, Price, Rate, Usage, Verb};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use uuid::Uuid;

use crate::{Site, model, name};

fn cost(price: &str, usage: Usage) -> u64 {
    toml::from_str::<Price>(price).unwrap().cost(&usage).0
}

fn tokens(input_tokens: u32, output_tokens: u32) -> Usage {
    Usage { input_tokens, output_tokens, ..Usage::default() }
}

#[test]
fn each_kind_of_token_is_priced_once_and_the_sum_is_rounded_up_once() {
    let price = "input = 3\noutput = 15\ncache_read = 0.3\ncache_write = 3.75\ncache_write_1h = 6";
    let usage = Usage {
        cache_read_tokens: 2048,
        cache_write_tokens: 101,
        cache_write_1h_tokens: 50,
        ..tokens(12, 3)
    };
    // 36 + 45 + 614.4 + 378.75 + 300 = 1374.15
    assert_eq!(cost(price, usage), 1375);
    assert_eq!(cost("input = 0.1\noutput = 0.1", tokens(3, 7)), 1);
    // In floating point, 0.07 times 100 is a little over 7.
    assert_eq!(cost("input = 0.07\noutput = 0.30000000000000004", tokens(100, 10)), 10);
}

#[test]
fn a_cache_with_no_price_of_its_own_is_not_free() {
    let usage = Usage { cache_read_tokens: 10, cache_write_1h_tokens: 10, ..Usage::default() };
    assert_eq!(cost("input = 2", usage), 40);
}

#[test]
fn characters_images_and_long_inputs_have_their_own_prices() {
    assert_eq!(cost("characters = 15", Usage { characters: 1000, ..Usage::default() }), 15_000);
    assert_eq!(
        cost("image = 0.04\nrequest = 0.001", Usage { images: 2, ..Usage::default() }),
        81_000
    );
    let tiered = "input = 1\noutput = 2\ntiers = [{ above = 100, price.input = 5 }]";
    assert_eq!([100, 101].map(|input| cost(tiered, tokens(input, 1))), [102, 507]);
}

#[test]
fn an_amount_is_never_negative_or_endless() {
    for bad in [-0.01, f64::NAN, f64::INFINITY, 1e10] {
        assert!(Money::try_from(bad).is_err(), "{bad}");
    }
    assert!(Rate::per_million_of("-1").is_err());
    assert_eq!(Rate::per_million_of("5e-7"), Rate::try_from(0.5));
    assert_eq!([40_000_000, 1_250].map(|amount| Money(amount).to_string()), ["$40.00", "$0.00125"]);
}

#[test]
fn the_operators_price_wins_over_a_bill_and_a_bill_over_a_catalogue() {
    let charged = |models: &[Model], answered, billed: Option<u64>| {
        let site = Site::new("");
        let plan =
            site.policy.plan(&Call::new(Verb::Chat, name("main"), models), site.now).unwrap();
        let mut entry =
            Entry { usage: tokens(10, 0), ..Entry::new(Uuid::nil(), site.now, Verb::Chat) };
        plan.tariff.charge(&mut entry, answered, &[], billed.map(Money));
        entry.cost.map(|cost| cost.0)
    };
    let own = model("price = { input = 1, output = 1 }");
    let mut listed = Model::unknown(name("dear"));
    listed.learn(Origin::Provider, &toml::from_str("price = { input = 9, output = 9 }").unwrap());
    let both = [own, listed];
    assert_eq!(charged(&both, Some("m"), Some(77)), Some(10));
    assert_eq!(charged(&both, Some("dear"), Some(77)), Some(77));
    assert_eq!(charged(&both, Some("neither"), None), Some(90));
    assert_eq!(charged(&[model("")], None, None), None);
}

#[test]
fn no_more_output_is_held_than_the_model_can_write() {
    let site = Site::new("");
    for (facts, held) in [("max_output_tokens = 4096", 4096), ("", 1_000_000)] {
        let models = [model(facts)];
        let call = Call {
            max_output_tokens: u32::MAX.try_into().ok(),
            ..Call::new(Verb::Chat, name("main"), &models)
        };
        assert_eq!(site.policy.plan(&call, site.now).unwrap().hold.tally.tokens, held);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_amount_survives_json(millionths in 0..=1_000_000_000_000_000_u64) {
        let json = serde_json::to_string(&Money(millionths)).unwrap();
        prop_assert_eq!(serde_json::from_str::<Money>(&json).unwrap(), Money(millionths));
    }

    #[test]
    fn a_cost_is_the_whole_number_sum_rounded_up(counts: [u32; 2], rates in [0..1_000_000_u64, 0..1_000_000]) {
        let [input, output] = rates.map(|rate| format!("{}.{:04}", rate / 10_000, rate % 10_000));
        let exact = u64::from(counts[0]) * rates[0] + u64::from(counts[1]) * rates[1];
        let price = format!("input = {input}\noutput = {output}");
        prop_assert_eq!(cost(&price, tokens(counts[0], counts[1])), exact.div_ceil(10_000));
    }
}
