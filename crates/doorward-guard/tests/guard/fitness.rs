//! Needs, capabilities and what follows from them.

use doorward_guard::Need::{FileInput, ImageOutput, Json, JsonSchema, Tools, Vision};
use doorward_guard::{Call, Facts, Model, Need, Needs, Origin, Plan, Refusal, Rules, Verb};

use crate::{Site, model, name};

fn needs(list: &[Need]) -> Needs {
    list.iter().copied().collect()
}

fn plan(rules: &str, models: &[Model], shown: &[Need]) -> Result<Plan, Refusal> {
    let site = Site::new(rules);
    let call = Call {
        task: Some(name("t")),
        shown: needs(shown),
        ..Call::new(Verb::Chat, name("main"), models)
    };
    site.policy.plan(&call, site.now)
}

#[test]
fn each_verb_implies_its_own_needs() {
    let shown = needs(&[Vision, Tools]);
    assert_eq!(Verb::Chat.needs(shown), shown);
    assert_eq!(Verb::DescribeImage.needs(Needs::default()), needs(&[Vision]));
    for verb in [Verb::ExtractText, Verb::CompareImages] {
        assert_eq!(verb.needs(Needs::default()), needs(&[Vision, Json]));
    }
    for verb in [Verb::GenerateImage, Verb::EditImage, Verb::ProcessImage] {
        assert_eq!(verb.needs(shown), needs(&[ImageOutput]));
    }
    assert!(Verb::Embed.needs(shown).is_empty() && Verb::Speak.needs(shown).is_empty());
}

#[test]
fn a_refusal_lists_only_what_is_known_to_be_missing_and_in_order() {
    let models = [model("capabilities = { tools = false, vision = false }")];
    let refusal = plan("tasks.t.needs = ['tools', 'file_input']", &models, &[Vision]).unwrap_err();
    assert_eq!(refusal.details()["missing"], serde_json::json!(["vision", "tools"]));
}

#[test]
fn the_unknown_passes_unless_only_verified_models_may() {
    let models = [model("capabilities.vision = true")];
    assert!(plan("", &models, &[Vision, FileInput]).is_ok());
    assert_eq!(
        plan("guard.verified_only = true", &models, &[Vision, FileInput, Json]).unwrap_err(),
        Refusal::ModelUnverified { model: name("m"), unclear: needs(&[FileInput]) }
    );
}

#[test]
fn json_warns_for_a_no_and_never_for_an_unknown() {
    let warnings = |facts| plan("", &[model(facts)], &[Json]).unwrap().warnings;
    assert_eq!(warnings("capabilities.json = false"), needs(&[Json]));
    assert!(warnings("").is_empty() && warnings("capabilities.json_schema = false").is_empty());
}

#[test]
fn a_fallback_must_fit_and_be_priced_too() {
    let good = model("capabilities.tools = true\nprice = { input = 1, output = 1 }");
    let refusal = |other| {
        plan("budget.daily = 1", &[good.clone(), model(other)], &[Tools]).unwrap_err().code()
    };
    assert_eq!(refusal("capabilities.tools = false"), "model_unfit");
    assert_eq!(refusal("price.input = 1"), "model_unpriced");
}

#[test]
fn the_source_that_is_heard_first_wins_and_is_named() {
    let mut model = model("capabilities.vision = true");
    let listed: Facts = toml::from_str("capabilities = { vision = false, tools = false }").unwrap();
    model.learn(Origin::Provider, &listed);
    let said = |need| model.ability(need).map(|ability| (ability.able, ability.origin));
    assert_eq!(said(Vision), Some((true, Origin::Settings)));
    assert_eq!(said(Tools), Some((false, Origin::Provider)));
    assert_eq!(said(FileInput), None);
}

#[test]
fn only_optional_parameters_that_are_not_listed_are_stripped() {
    let listed = model("parameters = ['tools', 'seed']");
    assert!(
        listed.requires_parameters(needs(&[JsonSchema]))
            && !listed.requires_parameters(needs(&[Json]))
    );
    assert!(!model("").requires_parameters(needs(&[Tools])));
    let options =
        ["seed", "temperature", "reasoning_effort", "max_tokens", "response_format", "user"];
    assert_eq!(
        options.map(|option| listed.strips(option)),
        [None, Some("temperature"), Some("reasoning"), None, None, None]
    );
}

#[test]
fn a_need_that_is_not_known_is_named() {
    let error = toml::from_str::<Rules>("tasks.t.needs = ['telepathy']").unwrap_err();
    assert!(error.message().contains("telepathy"));
}
