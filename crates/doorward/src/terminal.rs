//! Keeps other people's text from acting on a terminal.

use std::fmt::Display;

use unicode_general_category::{GeneralCategory, get_general_category};

/// `text` with each control or invisible character written as an escape, line ends included.
pub fn escaped(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match is_unseen(character) {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown
}

/// Whether a person cannot see `character`, or a terminal might obey it.
pub fn is_unseen(character: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator, Unassigned};
    matches!(
        get_general_category(character),
        Control | Format | LineSeparator | ParagraphSeparator | Unassigned
    ) || matches!(character, '\u{FE00}'..='\u{FE0F}' | '\u{E0100}'..='\u{E01EF}')
}

/// Reports a problem on standard error.
pub fn complain(problem: impl Display) {
    const RED: anstyle::Style = anstyle::AnsiColor::Red.on_default().bold();
    anstream::eprintln!("{RED}error{RED:#}: {}", escaped(&problem.to_string()));
}
