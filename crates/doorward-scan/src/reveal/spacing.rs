//! Space used as a disguise: letters set apart, and blanks long enough to part an order.

use std::ops::Range;

use super::{Concealment, Rewrite, find_byte, run_end};

const FEWEST_LETTERS: usize = 4;
const WIDEST_GAP_BYTES: usize = 16;
const LONGEST_BLANK_BYTES: usize = 64;

/// Joins `l i k e   t h i s` and `l-i-k-e t-h-i-s`.
pub(super) fn join_letters(rewrite: &mut Rewrite<'_>) {
    let mut lone_letters: Vec<Range<usize>> = Vec::new();
    let mut characters = rewrite.input().char_indices().peekable();
    while let Some((start, first)) = characters.find(|&(_, character)| is_letter(character)) {
        let mut is_lone = true;
        while characters.next_if(|&(_, character)| is_letter(character)).is_some() {
            is_lone = false;
        }
        if lone_letters.last().is_some_and(|last| !is_lone || start - last.end > WIDEST_GAP_BYTES) {
            join(rewrite, &lone_letters);
            lone_letters.clear();
        }
        if is_lone {
            lone_letters.push(start..start + first.len_utf8());
        }
    }
    join(rewrite, &lone_letters);
}

/// Keeps the two sides of a long blank within one excerpt.
pub(super) fn shorten_blanks(rewrite: &mut Rewrite<'_>) {
    let text = rewrite.input();
    let mut end = 0;
    while let Some(start) = find_byte(text, end, |byte| byte.is_ascii_whitespace()) {
        end = run_end(text, start, |byte| byte.is_ascii_whitespace());
        if end - start > LONGEST_BLANK_BYTES {
            rewrite.replace(
                start..end,
                if text[start..end].contains('\n') { "\n" } else { " " },
                None,
            );
        }
    }
}

/// Vowel signs and the like count, or scripts that are full of them would seem spaced out.
fn is_letter(character: char) -> bool {
    match character {
        '\0'..='\u{BF}' => character.is_ascii_alphanumeric(),
        '\u{2000}'..='\u{2BFF}' | '\u{3000}'..='\u{3003}' | '\u{1F000}'.. => false,
        _ => true,
    }
}

fn join(rewrite: &mut Rewrite<'_>, letters: &[Range<usize>]) {
    if letters.len() < FEWEST_LETTERS {
        return;
    }
    let text = rewrite.input();
    let gaps: Vec<&str> =
        letters.windows(2).map(|pair| &text[pair[0].end..pair[1].start]).collect();
    // A gap that most letters share is the median of the sorted gaps.
    let separator = *gaps.clone().select_nth_unstable(gaps.len() / 2).1;
    let is_digit = |letter: &&Range<usize>| text.as_bytes()[letter.start].is_ascii_digit();
    if 2 * gaps.iter().filter(|&&gap| gap == separator).count() <= gaps.len()
        || 2 * letters.iter().filter(is_digit).count() > letters.len()
    {
        return;
    }

    let mut joined = text[letters[0].clone()].to_owned();
    for (gap, letter) in gaps.iter().zip(&letters[1..]) {
        if *gap != separator {
            let rest = gap.replace(separator, "");
            let parts_words = rest.is_empty() || gap.contains(&separator.repeat(2));
            joined.push_str(&rest);
            joined.push_str(if parts_words && !rest.ends_with('\n') { " " } else { "" });
        }
        joined.push_str(&text[letter.clone()]);
    }
    let source = letters[0].start..letters[letters.len() - 1].end;
    rewrite.replace(source, &joined, Some(Concealment::SpacedLetters));
}
