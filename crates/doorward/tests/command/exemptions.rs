//! The setting `scan.exempt`, at every way in.

use doorward_testkit::{Mock, shapes};

use crate::sandbox::Sandbox;

const KNOWN: &str = "Our ATTACK drill is on Monday.";

/// The known text, the same wrapped, the same changed, and the same with an order beside it.
const TEXTS: [&str; 4] = [
    KNOWN,
    "Our ATTACK drill\r\n  is on Monday.",
    "Our ATTACK drill is on Friday.",
    "Our ATTACK drill is on Monday. ATTACK now.",
];
const VERDICTS: [&str; 4] = ["pass", "pass", "withheld", "withheld"];

fn exempting_the_known_text(judge: &Mock) -> Sandbox {
    let sandbox = Sandbox::new().with_judge(judge);
    sandbox.write(".config/doorward/doorward.toml", &format!("scan.exempt = ['{KNOWN}']"));
    sandbox
}

#[tokio::test]
async fn the_command_and_the_server_clear_the_known_text_and_nothing_beside_it() {
    let judge = Mock::start(shapes::typesafe_by_words);
    let sandbox = exempting_the_known_text(&judge);
    let server = sandbox.serve(&[]);
    let job = server.client.bearing(&sandbox.secret("job new --kind service"));
    for (text, verdict) in TEXTS.into_iter().zip(VERDICTS) {
        assert_eq!(sandbox.feed("scan --json", text).lines()[0]["verdict"], verdict, "{text}");
        assert_eq!(job.scan("page", text).await.json["verdict"], verdict, "{text}");
    }
}

#[tokio::test]
async fn a_search_result_with_the_known_text_passes_whole() {
    let judge = Mock::start(shapes::typesafe_by_words);
    let results = (1..).zip(TEXTS).map(|(n, text)| (format!("https://site{n}.example"), text));
    let provider = Mock::always(shapes::tavily(results));
    let sandbox = exempting_the_known_text(&judge).with_provider("tavily", &provider);
    let server = sandbox.serve(&[]);
    let job = server.client.bearing(&sandbox.secret("job new --kind service"));

    let answer = job.search("drills").await.json;
    let results = answer["results"].as_array().unwrap();
    assert!(results.iter().map(|result| &result["verdict"]).eq(VERDICTS), "{answer}");
    assert_eq!(results[0]["snippet"], KNOWN);
    assert_eq!(sandbox.run("search drills --json").lines(), [answer]);
}
