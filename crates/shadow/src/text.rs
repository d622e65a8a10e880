//! Users' text, made fit for a report.

const MAX_CHARS: usize = 200;

/// One line of bounded length, with no character that a terminal would obey.
pub fn shorten(text: &str) -> String {
    let mut short = printable(&text.chars().take(MAX_CHARS).collect::<String>());
    if text.chars().nth(MAX_CHARS).is_some() {
        short.push('…');
    }
    short
}

/// The text with its control characters escaped.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}

/// Such as `1 flow` or `2 flows`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
