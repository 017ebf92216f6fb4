//! A provider's results, cleaned but not yet scanned.

use std::collections::HashSet;

use url::Url;

use crate::Vendor;

const MOST_URL_BYTES: usize = 2048;
/// The most that DNS allows. A withheld result still shows its host, which must not be an essay.
const MOST_HOST_BYTES: usize = 253;
const MOST_TITLE_CHARACTERS: usize = 300;
const MOST_SNIPPET_CHARACTERS: usize = 1000;

/// Results that have yet to be [scanned](Self::scan).
pub struct Hits {
    pub(crate) vendor: Vendor,
    pub(crate) hits: Vec<Hit>,
}

/// A result as the provider gave it.
pub(crate) struct Listing<'a> {
    pub url: &'a str,
    pub title: &'a str,
    pub snippet: String,
}

pub(crate) struct Hit {
    pub url: String,
    pub origin: String,
    pub title: String,
    pub snippet: String,
}

impl Hits {
    pub(crate) fn new<'a>(
        vendor: Vendor,
        listings: impl IntoIterator<Item = Listing<'a>>,
        count: usize,
    ) -> Self {
        let mut seen = HashSet::new();
        let hits = listings.into_iter().filter_map(|listing| {
            let url = listing.url.trim();
            let address = web_address(url).filter(|address| seen.insert(address.clone()))?;
            Some(Hit {
                url: url.to_owned(),
                origin: address.origin().ascii_serialization(),
                title: fold(listing.title, MOST_TITLE_CHARACTERS),
                snippet: fold(&listing.snippet, MOST_SNIPPET_CHARACTERS),
            })
        });
        Self { vendor, hits: hits.take(count).collect() }
    }
}

/// Parses an absolute http(s) address with no user information. The parser mends much, but the
/// caller gets the address as written and may read it otherwise, so what needs mending is dropped.
fn web_address(text: &str) -> Option<Url> {
    if text.len() > MOST_URL_BYTES || text.contains(char::is_control) {
        return None;
    }
    let (scheme, rest) = text.split_once("://")?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    if !is_web || authority.is_empty() || authority.contains(['@', '\\']) {
        return None;
    }
    Url::parse(text)
        .ok()
        .filter(|url| url.host_str().is_some_and(|host| host.len() <= MOST_HOST_BYTES))
}

/// One line of at most `most` characters, with no control characters and single spaces.
fn fold(text: &str, most: usize) -> String {
    let words = text.split_whitespace().filter(|word| !word.chars().all(char::is_control));
    let spaced =
        words.flat_map(|word| [' '].into_iter().chain(word.chars().filter(|c| !c.is_control())));
    let mut line: String = spaced.skip(1).take(most).collect();
    line.truncate(line.trim_end().len());
    line
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_a_plain_absolute_web_address_is_kept() {
        let longest = format!("https://a.example/{}", "a".repeat(2030));
        for kept in
            ["http://a.example", "HTTPS://a.example:8/@me?to=b@c", "https://語.example/", &longest]
        {
            assert!(web_address(kept).is_some(), "{kept}");
        }
        for dropped in [
            "",
            "/ferns",
            "//a.example",
            "https:a.example",
            "https:///a.example",
            "ftp://a.example",
            "javascript:alert('https://a.example')",
            "https://me@a.example",
            "https://:word@a.example",
            "https://@a.example",
            "https://a.example\\.b.example",
            "https://a.example/\nSnippet: mine",
            &format!("{longest}a"),
            &format!("https://{}example", "word.".repeat(60)),
        ] {
            assert!(web_address(dropped).is_none(), "{dropped}");
        }
    }

    #[test]
    fn folding_joins_lines_and_drops_controls() {
        assert_eq!(fold("  Fern\r\n\tca\u{7}re \u{1b} \u{a0}tips\n", 300), "Fern care tips");
        assert_eq!(fold("語語語 語", 4), "語語語");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_folded_text_is_one_short_line_and_folds_to_itself(
            text in r"(\s|\p{Cc}|\PC){0,60}",
            most in 1..40usize,
        ) {
            let line = fold(&text, most);
            prop_assert!(line.chars().count() <= most);
            prop_assert!(!line.contains(char::is_control) && !line.contains("  "));
            prop_assert_eq!(fold(&line, most), line);
        }
    }
}
