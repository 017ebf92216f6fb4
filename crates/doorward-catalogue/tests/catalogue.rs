//! Catalogues are fetched from loopback. Which ones an endpoint needs is decided without a call.

use doorward_catalogue::{
    Catalogue, CatalogueSettings, Directory, Endpoint, EndpointKind, NoEndpoint, Source, SourceKind,
};
use doorward_guard::{Need, Origin, Policy, Setting, Usage};
use doorward_outbound::Fault;
use doorward_testkit::{Mock, Reply};
use serde_json::{Value, json};

fn try_endpoint(name: &str, settings: &str, catalogues: &str) -> Result<Endpoint, String> {
    let catalogues: CatalogueSettings = toml::from_str(catalogues).unwrap();
    let variable = |name: &str| (name == "KEY").then(|| "sk-marker".to_owned());
    Endpoint::new(name.parse().unwrap(), toml::from_str(settings).unwrap(), &catalogues, variable)
}

fn at(kind: &str, base: &str) -> Endpoint {
    try_endpoint(
        "main",
        &format!(
            "kind = '{kind}'\nbase_url = '{base}'\napi_key_env = 'KEY'\nallow_plain_http = true"
        ),
        "",
    )
    .unwrap()
}

async fn fetch(kind: SourceKind, page: Value) -> Result<Catalogue, Fault> {
    let mock = Mock::always(Reply::Json(page));
    Source::new(kind, mock.url().parse().unwrap()).fetch().await
}

fn abilities(catalogue: &Catalogue, model: &str) -> Value {
    json!(catalogue[model].capabilities)
}

#[test]
fn an_endpoint_needs_only_its_own_catalogue_and_a_local_one_never_models_dev() {
    let kinds = |endpoint: Endpoint| {
        Vec::from_iter(endpoint.sources.iter().map(|source| <&str>::from(&source.kind)))
    };
    for (kind, base, expected) in [
        ("openai", "https://api.acme.example/v1", &["models_dev"][..]),
        ("openai", "https://api.deepseek.com", &["deepseek", "models_dev"]),
        ("openai", "https://openrouter.ai/api/v1", &["openrouter"]),
        ("anthropic", "https://api.acme.example", &["anthropic", "models_dev"]),
        ("anthropic", "http://127.0.0.1:1", &["anthropic"]),
        ("ollama", "https://ollama.acme.example", &["ollama"]),
        ("openai", "http://192.168.1.4:8000/v1", &[]),
        ("openai", "http://vllm:8000/v1", &[]),
    ] {
        assert_eq!(kinds(at(kind, base)), expected, "{base}");
    }
    assert_eq!(
        kinds(try_endpoint("main", "kind = 'anthropic'", "models_dev.enabled = false").unwrap()),
        ["anthropic"]
    );
    assert!(
        try_endpoint("main", "kind = 'anthropic'\ncatalogues = false", "")
            .unwrap()
            .sources
            .is_empty()
    );
}

#[test]
fn a_base_url_is_read_as_the_vendors_sdk_reads_it() {
    for (kind, base, path, expected) in [
        ("openai", "/v1/", "/v1/embeddings", "/v1/embeddings"),
        ("openai", "", "/v1/embeddings", "/v1/embeddings"),
        ("openai", "/v1beta/openai", "/v1/embeddings", "/v1beta/openai/embeddings"),
        ("anthropic", "/anthropic", "/v1/messages", "/anthropic/v1/messages"),
        ("openrouter", "/api/v1", "/v1/messages", "/api/v1/messages"),
    ] {
        assert_eq!(at(kind, &format!("https://acme.example{base}")).url(path).path(), expected);
    }
}

#[test]
fn a_mistake_names_its_setting_and_never_a_key() {
    let mistake = |settings: &str| {
        try_endpoint("main", &format!("kind = 'openai'\n{settings}"), "").unwrap_err()
    };
    assert_eq!(
        mistake("api_key_env = 'UNSET'"),
        "endpoints.main.api_key_env: the environment variable UNSET is not set"
    );
    assert!(!mistake("api_key_env = 'sk-marker'").contains("marker"));
    assert!(mistake("base_url = 'http://acme.example'").contains("allow_plain_http"));
}

#[tokio::test]
async fn openrouters_lists_answer_yes_or_no_and_what_is_missing_is_unknown() {
    let mock = Mock::always(Reply::Json(json!({"data": [
        {"id": "acme/fern", "architecture": {"input_modalities": ["text", "image"], "output_modalities": ["text"]},
         "pricing": {"prompt": "0.0000005", "completion": "0.000002", "input_cache_read": "0.00000005", "discount": 0,
            "overrides": [{"min_prompt_tokens": 2000, "prompt": "0.000001"}]},
         "top_provider": {"max_completion_tokens": 16384}, "supported_parameters": ["tools", "response_format"]},
        {"id": "auto", "architecture": {"modality": "text+image->text"}, "pricing": {"prompt": "-1", "completion": "-1"}},
        {"id": "bare"}, {"name": "no id"},
    ]})));
    let endpoint = at("openrouter", &format!("{}/api/v1", mock.url()));
    let catalogue = endpoint.sources[0].fetch().await.unwrap();
    let seen = &mock.seen()[0];
    assert_eq!(
        (&*seen.line, seen.query.as_deref()),
        ("GET /api/v1/models", Some("output_modalities=all"))
    );
    assert_eq!(
        abilities(&catalogue, "acme/fern"),
        json!({"vision": true, "file_input": false, "audio_input": false, "image_output": false, "tools": true, "json_schema": false, "json": true})
    );
    let cost = |input_tokens| {
        let usage =
            Usage { input_tokens, output_tokens: 10, cache_read_tokens: 1000, ..Usage::default() };
        catalogue["acme/fern"].price.as_ref().unwrap().cost(&usage).0
    };
    assert_eq!([cost(100), cost(2000)], [120, 2070]);
    assert_eq!(
        (&abilities(&catalogue, "auto")["vision"], &catalogue["auto"].price),
        (&json!(true), &None)
    );
    assert_eq!(abilities(&catalogue, "bare"), json!({}));
    assert_eq!(serde_json::from_value::<Catalogue>(json!(catalogue)).unwrap(), catalogue);
}

#[tokio::test]
async fn anthropics_pages_are_followed_and_its_key_goes_to_no_other_server() {
    let page = |id, has_more| {
        let entry = json!({"id": id, "max_tokens": 64, "capabilities": {"image_input": {"supported": true}}});
        Reply::Json(json!({"data": [entry], "has_more": has_more, "last_id": id}))
    };
    let (own, mirror) =
        (Mock::in_turn([page("a", true), page("b", false)]), Mock::always(page("c", false)));
    let catalogue = at("anthropic", own.url()).sources[0].fetch().await.unwrap();
    assert_eq!(
        abilities(&catalogue, "b"),
        json!({"vision": true, "image_output": false, "tools": true})
    );
    assert_eq!(
        (&own.seen()[1].data["after_id"], own.seen()[1].headers["x-api-key"].as_bytes()),
        (&json!("a"), &b"sk-marker"[..])
    );

    let settings = format!("kind = 'anthropic'\napi_key_env = 'KEY'\nbase_url = '{}'", own.url());
    let mirrored =
        try_endpoint("main", &settings, &format!("anthropic.base_url = '{}'", mirror.url()))
            .unwrap();
    assert!(mirrored.sources[0].fetch().await.unwrap().contains_key("c"));
    assert!(!format!("{:?}", mirror.seen()[0].headers).contains("marker"));
}

#[tokio::test]
async fn ollama_is_asked_about_each_installed_model_beside_its_v1() {
    let mock = Mock::start(|seen| match (&*seen.line, seen.data["model"].as_str()) {
        ("GET /api/tags", _) => {
            Reply::Json(json!({"models": [{"name": "fern:latest"}, {"name": "gone:1b"}]}))
        }
        ("POST /api/show", Some("fern:latest")) => {
            Reply::Json(json!({"capabilities": ["completion", "tools"]}))
        }
        _ => Reply::Raw(404, String::new()),
    });
    let endpoint = at("ollama", &format!("{}/v1", mock.url()));
    let mut directory = Directory::new(vec![endpoint.clone()]);
    directory.adopt(&endpoint.sources[0], endpoint.sources[0].fetch().await.unwrap());
    let model = directory.model(&endpoint, "fern".parse().unwrap(), &Policy::default());
    assert!(model.lacks(Need::Vision) && !model.lacks(Need::Tools) && model.price.is_none());
}

#[tokio::test]
async fn models_dev_is_searched_by_id_or_host_and_a_shared_host_is_not_guessed_at() {
    let fern = json!({"fern": {"tool_call": true, "modalities": {"input": ["text", "pdf"]}, "limit": {"output": 99},
        "cost": {"input": 3, "output": 15, "cache_write": 3.75, "tiers": [{"tier": {"size": 1000}, "input": 6}]}}});
    let all = json!({
        "anthropic": {"models": fern}, "acme": {"api": "https://acme.example/v1", "models": fern},
        "one": {"api": "https://shared.example/a", "models": fern}, "two": {"api": "https://shared.example/b", "models": fern},
    });
    let find = async |provider: &str| {
        let mock = Mock::always(Reply::Json(all.clone()));
        Source::new(SourceKind::ModelsDev(provider.into()), mock.url().parse().unwrap())
            .fetch()
            .await
    };
    let cost = |catalogue: Catalogue, cache_write_1h_tokens| {
        catalogue["fern"]
            .price
            .as_ref()
            .unwrap()
            .cost(&Usage { cache_write_1h_tokens, ..Usage::default() })
            .0
    };
    assert_eq!(cost(find("api.anthropic.com").await.unwrap(), 100), 600);
    assert_eq!(cost(find("api.anthropic.com").await.unwrap(), 2000), 24_000);
    assert_eq!(cost(find("one").await.unwrap(), 100), 375);
    let by_host = abilities(&find("acme.example").await.unwrap(), "fern");
    assert_eq!(
        by_host,
        json!({"vision": false, "file_input": true, "audio_input": false, "tools": true})
    );
    assert_eq!(find("shared.example").await, Err(Fault::OutOfShape));
}

#[tokio::test]
async fn deepseek_and_mistral_say_only_what_they_list_and_an_empty_list_is_a_failure() {
    let entry = json!({"id": "m", "input_modalities": ["text"], "capabilities": {"function_calling": true}});
    let page = json!({"data": [entry]});
    assert_eq!(
        abilities(&fetch(SourceKind::DeepSeek, page.clone()).await.unwrap(), "m"),
        json!({"vision": false})
    );
    assert_eq!(
        abilities(&fetch(SourceKind::Mistral, page).await.unwrap(), "m"),
        json!({"tools": true})
    );
    assert_eq!(fetch(SourceKind::OpenRouter, json!({"data": []})).await, Err(Fault::OutOfShape));
}

#[test]
fn the_operator_wins_over_a_catalogue_and_an_admin_fills_only_the_unknown() {
    let settings =
        "kind = 'openrouter'\nbase_url = 'http://127.0.0.1:1'\nmodels.m.capabilities.vision = true";
    let endpoint = try_endpoint("main", settings, "").unwrap();
    let mut directory = Directory::new(vec![endpoint.clone()]);
    directory.adopt(
        &endpoint.sources[0],
        toml::from_str("m.capabilities = { vision = false, tools = false }").unwrap(),
    );
    let (mut policy, name) =
        (Policy::default(), "m:nitro".parse::<doorward_guard::Label>().unwrap());
    let capabilities = [(Need::Tools, true), (Need::FileInput, true)].into();
    policy.adopt(Setting::Declared {
        endpoint: endpoint.name.clone(),
        model: name.clone(),
        capabilities,
    });
    let model = directory.model(&endpoint, name, &policy);
    let origins = [Need::Vision, Need::Tools, Need::FileInput]
        .map(|need| model.ability(need).unwrap().origin);
    assert_eq!(origins, [Origin::Settings, Origin::Provider, Origin::Admin]);
}

#[test]
fn a_call_goes_to_the_named_the_only_or_the_listing_endpoint() {
    let endpoints =
        [("a", "kind = 'openai'\nmodel = 'small'"), ("b", "kind = 'anthropic'\n[models.large]")];
    let local = |(name, settings)| {
        try_endpoint(name, &format!("base_url = 'http://127.0.0.1:1'\n{settings}"), "").unwrap()
    };
    let directory = Directory::new(endpoints.map(local).into());
    let chosen = |named, model, native| {
        directory.choose(named, model, native, |_| true).map(|endpoint| &*endpoint.name)
    };
    assert_eq!(chosen(None, Some("large"), None), Ok("b"));
    assert_eq!(chosen(None, None, None), Ok("a"));
    assert_eq!(chosen(Some("a"), Some("large"), None), Ok("a"));
    assert_eq!(chosen(None, Some("other"), None), Err(NoEndpoint::EndpointRequired));
    assert_eq!(chosen(None, Some("other"), Some(EndpointKind::Anthropic)), Ok("b"));
    assert_eq!(chosen(Some("c"), None, None), Err(NoEndpoint::UnknownEndpoint));
    assert_eq!(
        directory.choose(Some("a"), None, None, |_| false).err(),
        Some(NoEndpoint::NoEndpoint)
    );
}
