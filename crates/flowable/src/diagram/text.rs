//! Breaks names into lines. No font is at hand, so widths are estimates for a sans-serif one.

use std::fmt::{self, Write};

pub const FONT_SIZE: f64 = 12.0;
pub const LINE_HEIGHT: f64 = 14.0;

/// The room for the name of an event, a gateway or a sequence flow.
const LABEL_WIDTH: f64 = 104.0;
const LABEL_LINES: usize = 3;

#[derive(Debug, Default)]
pub struct Caption {
    pub lines: Vec<String>,
    pub width: f64,
}

impl Caption {
    pub fn label(text: &str) -> Self {
        Self::wrap(text, LABEL_WIDTH, LABEL_LINES)
    }

    /// What does not fit becomes an ellipsis.
    pub fn wrap(text: &str, width: f64, most_lines: usize) -> Self {
        let (mut lines, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            let is_last = lines.len() + 1 >= most_lines;
            let (line, after) = rest.split_at(line_end(rest, width, !is_last));
            let mut line = line.trim_end().replace(char::is_whitespace, " ");
            rest = after.trim_start();
            if is_last && !rest.is_empty() {
                line.truncate(line_end(&line, width - advance('…'), false));
                line.push('…');
                rest = "";
            }
            lines.push(line);
        }
        Self { width: lines.iter().map(|line| measure(line)).fold(0.0, f64::max), lines }
    }

    pub fn height(&self) -> f64 {
        self.lines.len() as f64 * LINE_HEIGHT
    }
}

pub fn measure(text: &str) -> f64 {
    text.chars().map(advance).sum()
}

/// How many bytes go on the first line: at least one character, if there is one.
fn line_end(text: &str, width: f64, keeps_words: bool) -> usize {
    let (mut used, mut between_words, mut within_name, mut previous) = (0.0, None, None, ' ');
    for (at, character) in text.char_indices() {
        if at > 0 && (character.is_whitespace() || is_wide(character) || is_wide(previous) || previous == '-') {
            between_words = Some(at);
        } else if previous.is_lowercase() && character.is_uppercase() || matches!(previous, '_' | '.' | '/') {
            within_name = Some(at);
        }
        used += advance(character);
        if at > 0 && used > width {
            return between_words.or(within_name).filter(|_| keeps_words).unwrap_or(at);
        }
        previous = character;
    }
    text.len()
}

fn advance(character: char) -> f64 {
    let ems = match character {
        'i' | 'j' | 'l' | 'I' | '\'' | '|' | '.' | ',' | ':' | ';' | '!' | ' ' => 0.27,
        'f' | 'r' | 't' | '-' | '(' | ')' | '{' | '}' | '/' => 0.35,
        'm' | 'w' | 'M' | 'W' | '@' | '%' | '…' => 0.9,
        wide if is_wide(wide) => 1.0,
        capital if capital.is_uppercase() => 0.7,
        _ => 0.56,
    };
    ems * FONT_SIZE
}

/// Chinese, Japanese, Korean and emoji, which are square and may break anywhere.
fn is_wide(character: char) -> bool {
    character >= '\u{2e80}'
}

/// Text that stays text in XML and HTML, as content or as an attribute's value.
pub struct Escaped<'a>(pub &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '&' | '<' | '>' | '"' | '\'' | '\n' => write!(f, "&#{};", u32::from(character)),
            // XML has no way to spell these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(' '),
            _ => f.write_char(character),
        })
    }
}
