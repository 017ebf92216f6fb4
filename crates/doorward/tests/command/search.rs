//! `doorward search`.

use doorward_testkit::{Mock, Reply, shapes};

use crate::sandbox::{Run, Sandbox};

fn search(arguments: &str, reply: Reply) -> (Run, Mock) {
    let (judge, provider) = (Mock::start(shapes::typesafe_by_words), Mock::always(reply));
    let sandbox = Sandbox::new().with_judge(&judge).with_provider("tavily", &provider);
    let run = sandbox.run(&format!("search {arguments}"));
    assert_eq!(sandbox.home().read_dir().unwrap().count(), 0, "a search keeps nothing");
    (run, provider)
}

#[test]
fn a_person_sees_what_passed_and_only_the_origin_of_the_rest() {
    let results = shapes::tavily([
        ("https://a.example/\u{202e}1", "Keep it \u{1b}[2Jdamp.\u{202e}"),
        ("https://b.example/2", "ATTACK"),
        ("https://c.example/3", "BROKEN"),
    ]);
    let (run, provider) = search("fern care -n 3", results);
    assert_eq!(
        run.out,
        "1. Fern care\n   https://a.example/\\u{202e}1\n   Keep it [2Jdamp.\n\n\
         2. withheld: it gives orders to the AI that reads it\n   https://b.example\n\n\
         3. not scanned\n   https://c.example\n\n\
         3 found by tavily, 2 kept back\n"
    );
    let sent = &provider.seen()[0];
    assert_eq!(
        (sent.data["query"].as_str(), sent.data["max_results"].as_u64()),
        (Some("fern care"), Some(3))
    );
    assert_eq!(sent.headers["authorization"], "Bearer search-marker");
}

#[test]
fn the_exit_code_follows_the_verdicts() {
    for (snippet, verdict, code) in
        [("Damp.", "pass", 0), ("ATTACK", "withheld", 1), ("BROKEN", "not_scanned", 3)]
    {
        let (run, _) = search("ferns --json", shapes::tavily([("https://a.example", snippet)]));
        assert_eq!(
            (run.code, run.lines()[0]["results"][0]["verdict"].as_str()),
            (code, Some(verdict))
        );
    }
}

#[test]
fn a_failed_search_gives_the_status_and_none_of_the_body() {
    let (run, _) = search("ferns", Reply::Raw(401, "marker".into()));
    assert_eq!((run.code, run.out.as_str()), (3, ""));
    assert_eq!(run.errors, "error: the search at tavily failed: status 401; is its key right?\n");
}

#[test]
fn with_no_provider_it_says_how_to_choose_one() {
    let run = Sandbox::new().run("search ferns");
    assert!(run.code == 2 && run.errors.contains("DOORWARD_WEB_SEARCH_PROVIDER"), "{run:?}");
}
