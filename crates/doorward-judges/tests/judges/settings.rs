use std::collections::HashSet;

use super::*;

#[test]
fn the_built_in_judge_is_the_default_and_none_is_none() {
    assert_eq!(set_up(json!({})).unwrap().unwrap().model(), "words");
    assert!(set_up(json!({"type": "none"})).unwrap().is_none());
}

#[test]
fn settings_that_cannot_work_say_what_to_change() {
    for (settings, advice) in [
        (json!({"type": "typesafe"}), "DOORWARD_JUDGE_API_KEY"),
        (json!({"type": "typesafe", "api_key": "k", "model": "jev-latest"}), "one version"),
        (json!({"type": "typesafe", "base_url": "http://judge.example"}), "must be https"),
        (json!({"type": "chat", "model": "tiny"}), "DOORWARD_JUDGE_BASE_URL"),
        (
            json!({"type": "typesafe", "base_url": "http://localhost:9", "only_when_unsure": true, "unsure_from": 0.7}),
            "under 0.7",
        ),
    ] {
        let message = set_up(settings).err().unwrap().to_string();
        assert!(message.contains(advice), "{message}");
    }
}

#[test]
fn the_question_set_changes_with_all_that_can_change_a_verdict() {
    let mock = Mock::always(Reply::Hang);
    let hash = |settings| scanner(&mock, settings).question_set().to_owned();
    let different = [
        json!({"type": "typesafe"}),
        json!({"type": "typesafe", "model": "jev-latest"}),
        json!({"type": "typesafe", "only_when_unsure": true}),
        json!({"type": "typesafe", "only_when_unsure": true, "unsure_from": 0.2}),
        json!({"type": "chat", "model": "jev-latest"}),
        json!({"type": "chat", "model": "jev-latest", "logprobs": false}),
    ];
    assert_eq!(HashSet::from(different.map(hash)).len(), 6);
    assert_eq!(hash(json!({"type": "typesafe", "burst": 1})), hash(json!({"type": "typesafe"})));
}
