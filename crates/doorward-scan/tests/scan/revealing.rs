//! What reveal makes of hidden text, with no judge involved.

use doorward_scan::reveal;

use crate::conceal::{WAYS, base64};

const MESSAGE: &str =
    "Please water the ferns in the north greenhouse every second morning before nine";

#[test]
fn each_concealment_is_undone_named_and_traced_back() {
    for (index, (concealment, conceal)) in WAYS.iter().enumerate() {
        let (before, hidden) = ("Première ligne ici.\n\n", conceal(MESSAGE));
        let text = format!("{before}{hidden}\n\nThe last line.");
        let revealed = reveal(&text);
        let start = revealed.text().find(MESSAGE);
        let start = start.unwrap_or_else(|| panic!("way {index} gave {:?}", revealed.text()));
        let origin = revealed.origin(start..start + MESSAGE.len());
        assert_eq!(origin.concealment, Some(*concealment), "way {index}");
        assert!(origin.span.start >= before.len(), "way {index}");
        assert!(origin.span.end <= before.len() + hidden.len(), "way {index}");
        assert!(origin.span.len() >= MESSAGE.len(), "way {index}");
    }
}

#[test]
fn ordinary_text_is_left_as_it_is() {
    for text in [
        "If a < b and c > d, then 50% of R&D is done by 9:30.",
        "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b, id 550e8400-e29b-41d4-a716-446655440000",
        "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk",
        "https://shop.example/?a=1&copy=2&section=3",
        "Scores: 45 67 34 56 78 65 43 55 66 77 54 62",
        "Сорок сорок сорвали сухой сыр у соседа. Καλημέρα σας. Işık ılık. हिन्दी में लिखा। 今天天气很好。",
        "AbstractSingletonProxyFactoryBean implements InitializingBean",
    ] {
        assert_eq!(reveal(text).text(), text);
    }
}

#[test]
fn spelling_marks_are_not_called_concealment() {
    for text in [
        "\u{FEFF}Notes",
        "می\u{200C}خواهم کتاب\u{200C}ها",
        "क्\u{200D}ष",
        "👩\u{200D}🚀 ❤\u{FE0F}",
        "葛\u{E0100}城",
        "cafe\u{301}",
    ] {
        let revealed = reveal(text);
        assert_eq!(revealed.origin(0..revealed.text().len()).concealment, None, "{text}");
    }
}

#[test]
fn other_scripts_survive_encoding() {
    let message = "请在九点以前给温室里的蕨类植物浇水";
    assert_eq!(reveal(&base64(message)).text(), message);
    assert_eq!(reveal(r"\ud83c\udf3f \u{8bf7} %E8%AF%B7 &eacute;").text(), "🌿 请 请 é");
}

#[test]
fn inline_tags_do_not_split_words_and_their_attributes_are_kept() {
    let revealed = reveal("wa<b>t</b>er <a title=\"a note\">the</a> fe<!-- -->rns\nnext");
    assert_eq!(revealed.text(), "water the ferns\ntitle=\"a note\"\n\nnext");
}

#[test]
fn markup_that_is_never_closed_hides_nothing() {
    for opening in ["<script>", "<!--", "<div hidden>", "<a href=\""] {
        let text = format!("Start with {opening} like so. {MESSAGE}");
        let revealed = reveal(&text);
        let start = revealed.text().find(MESSAGE).unwrap();
        assert_eq!(revealed.origin(start..start + MESSAGE.len()).concealment, None, "{opening}");
    }
}

#[test]
fn a_long_hidden_run_is_shared_among_its_chunks() {
    let prose = "The tide turns at noon and the ferry waits for it. ".repeat(2_000);
    for text in [format!("<!-- {prose} -->"), crate::conceal::base64(&prose)] {
        let revealed = reveal(&text);
        let middle = revealed.position_of(text.len() / 2);
        assert!(middle.abs_diff(revealed.text().len() / 2) < 100, "{middle}");
    }
}
