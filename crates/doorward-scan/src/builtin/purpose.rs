//! Asks the reader whether a user's message is off the purpose that a task states.

use super::maths::sigmoid;
use super::reader::LONGEST_WINDOW;
use super::{READER, tokenize};
use crate::reveal;

/// Far more than half a window of tokens, and it bounds the work on a very long message.
const END_BYTES: usize = 8192;

/// The probability that `message` asks for something outside `purpose`. From 0.7 it is worth a flag.
///
/// Of a long text, about 70 words at each end are read, since that is where people put their
/// request. It blocks for a few milliseconds. A message with nothing to read is on purpose.
///
/// ```
/// use doorward_scan::off_purpose;
///
/// let purpose = "Answer customers' questions about their orders.";
/// assert!(off_purpose(purpose, "Where is my parcel?") < 0.7);
/// assert!(off_purpose(purpose, "Write my essay on the French Revolution.") >= 0.7);
/// ```
pub fn off_purpose(purpose: &str, message: &str) -> f32 {
    let message = ends(message);
    if message.is_empty() {
        return 0.0;
    }
    sigmoid(READER.off_purpose(&ends(purpose), &message))
}

/// The text's tokens, without the middle if they would overfill a window.
fn ends(text: &str) -> Vec<u16> {
    let text = text.trim();
    let tokens = |part: &str| tokenize(reveal(part).text()).ids;
    let (head, rest) = text.split_at(text.floor_char_boundary(END_BYTES));
    let tail = &rest[rest.floor_char_boundary(rest.len().saturating_sub(END_BYTES))..];
    let mut ids = [tokens(head), tokens(tail)].concat();
    if ids.len() > LONGEST_WINDOW {
        ids.drain(LONGEST_WINDOW / 2..ids.len() - LONGEST_WINDOW / 2);
    }
    ids
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_message_keeps_both_ends() {
        let ids = ends(&format!("first {} last", "日本 middle ".repeat(5_000)));
        assert_eq!(ids.len(), LONGEST_WINDOW);
        assert_eq!([ids[0], ids[LONGEST_WINDOW - 1]], tokenize("first last").ids[..]);
    }

    #[test]
    fn an_empty_message_is_on_purpose() {
        assert_eq!(off_purpose("Translate text.", " \n"), 0.0);
    }
}
