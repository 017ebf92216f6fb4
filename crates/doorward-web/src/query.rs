//! What a caller asks a search provider.

/// A valid query, with the number of results wanted. It has no `Debug`, so it cannot be logged.
#[derive(Clone)]
pub struct Query {
    text: String,
    count: usize,
}

/// A text that is not a query.
#[derive(Debug, thiserror::Error)]
#[error("a query must be 1 to {} characters, with no control characters", Query::MOST_CHARACTERS)]
pub struct BadQuery;

impl Query {
    /// The longest query, after trimming.
    pub const MOST_CHARACTERS: usize = 400;
    const USUAL_COUNT: usize = 5;
    const MOST_COUNT: usize = 10;

    /// Trims `text`. A `count` over 10 is 10, and one that is missing or under 1 is 5.
    pub fn new(text: &str, count: Option<i64>) -> Result<Self, BadQuery> {
        let text = text.trim();
        let length = text.chars().take(Self::MOST_CHARACTERS + 1).count();
        if !(1..=Self::MOST_CHARACTERS).contains(&length) || text.contains(char::is_control) {
            return Err(BadQuery);
        }
        let count = match count {
            Some(count @ 1..) => count.min(Self::MOST_COUNT as i64) as usize,
            _ => Self::USUAL_COUNT,
        };
        Ok(Self { text: text.to_owned(), count })
    }

    /// The most results wanted, 1 to 10.
    pub fn count(&self) -> usize {
        self.count
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_is_trimmed_and_then_measured_in_characters() {
        assert_eq!(Query::new(" fern care\r\n", None).unwrap().text(), "fern care");
        assert!(Query::new(&format!(" {} ", "語".repeat(400)), None).is_ok());
        for bad in ["", " \t", "a\nb", "a\u{0}", "a\u{9b}b", &"a".repeat(401)] {
            assert!(Query::new(bad, None).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn a_count_is_clamped_and_never_refused() {
        let asked = [None, Some(i64::MIN), Some(0), Some(1), Some(10), Some(11), Some(i64::MAX)];
        assert_eq!(
            asked.map(|count| Query::new("a", count).unwrap().count()),
            [5, 5, 5, 1, 10, 10, 10]
        );
    }
}
