//! JavaScript's tokens, and the translator's position among them.

use crate::Limits;

/// Why a script stays on Flowable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} on line {line} of the script is not run natively")]
pub struct Untranslatable {
    pub line: usize,
    pub what: String,
}

pub(super) type Result<T> = std::result::Result<T, Untranslatable>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    Number(&'a str),
    /// With its quotes and escapes.
    Text(&'a str),
    Mark(&'static str),
    End,
}

/// Longest first.
const MARKS: [&str; 44] = [
    ">>>", "===", "!==", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "++", "--", "+=", "-=", "*=", "/=", "%=",
    "=>", "{", "}", "(", ")", "[", "]", ";", ",", "<", ">", "+", "-", "*", "/", "%", "&", "|", "^", "!", "~", "?", ":",
    "=", ".", "`",
];

/// A name that Flowable looks up among the variables, and then among the beans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FreeName<'a> {
    pub name: &'a str,
    /// It is followed by a property or a method.
    pub has_member: bool,
}

pub(super) struct Translator<'a> {
    /// Each with its line.
    tokens: Vec<(Token<'a>, usize)>,
    at: usize,
    depth: usize,
    deepest: usize,
    /// The names that `var` declares. They hide process variables from the start of the script.
    pub declared: Vec<&'a str>,
    pub names: Vec<FreeName<'a>>,
}

impl<'a> Translator<'a> {
    pub fn new(source: &'a str, limits: Limits) -> Result<Self> {
        if source.len() > limits.expression_bytes {
            let what = format!("text of more than {} bytes (--max-expression-bytes)", limits.expression_bytes);
            return Err(Untranslatable { line: 1, what });
        }
        let (mut tokens, mut rest, mut line) = (Vec::new(), source, 1);
        while !rest.is_empty() {
            let (token, length) = next_token(rest).map_err(|what| Untranslatable { line, what })?;
            tokens.extend(token.map(|token| (token, line)));
            line += rest[..length].replace("\r\n", "\n").matches(is_line_end).count();
            rest = &rest[length..];
        }
        tokens.push((Token::End, line));
        Ok(Self { tokens, at: 0, depth: 0, deepest: limits.nesting, declared: Vec::new(), names: Vec::new() })
    }

    pub fn peek(&self, ahead: usize) -> Token<'a> {
        self.tokens[(self.at + ahead).min(self.tokens.len() - 1)].0
    }

    pub fn advance(&mut self) -> Token<'a> {
        let token = self.peek(0);
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        token
    }

    /// Takes a mark or a word.
    pub fn eat(&mut self, text: &str) -> bool {
        let found = matches!(self.peek(0), Token::Mark(next) | Token::Word(next) if next == text);
        self.at += usize::from(found);
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.unexpected() }
    }

    pub fn starts_line(&self) -> bool {
        self.at == 0 || self.tokens[self.at].1 > self.tokens[self.at - 1].1
    }

    pub fn nested<T>(&mut self, translate: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let translated = translate(self);
        self.depth = depth;
        translated
    }

    /// For each link of a chain such as `a + b + c`, which nests in the translation.
    pub fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        if self.depth > self.deepest {
            return self.refuse(format!("nesting deeper than {} levels (--max-nesting)", self.deepest));
        }
        Ok(())
    }

    pub fn unexpected<T>(&self) -> Result<T> {
        match self.peek(0) {
            Token::Word(text) | Token::Number(text) | Token::Mark(text) => self.refuse(format!("this use of `{text}`")),
            Token::Text(_) => self.refuse("this use of a string"),
            Token::End => self.refuse("an unfinished statement"),
        }
    }

    pub fn refuse<T>(&self, what: impl Into<String>) -> Result<T> {
        Err(Untranslatable { line: self.tokens[self.at].1, what: what.into() })
    }
}

/// The token at the start of `text`, or none for a space or a comment, and its length.
fn next_token(text: &str) -> std::result::Result<(Option<Token<'_>>, usize), String> {
    let until = |stop: &dyn Fn(char) -> bool| text.find(stop).unwrap_or(text.len());
    let first = text.chars().next().unwrap_or_default();
    let is_word = |next: char| next.is_alphabetic() || next.is_ascii_digit() || next == '_' || next == '$';
    Ok(match first {
        ' ' | '\t'..='\r' | '\u{a0}' | '\u{3000}' | '\u{feff}' => (None, until(&|next| next != first && next != '\n')),
        '/' if text.starts_with("//") => (None, until(&is_line_end)),
        '/' if text.starts_with("/*") => (None, text[2..].find("*/").ok_or("a comment that does not end")? + 4),
        '"' | '\'' => string_length(text, first).map(|length| (Some(Token::Text(&text[..length])), length))?,
        _ if text.strip_prefix('.').unwrap_or(text).starts_with(|digit: char| digit.is_ascii_digit()) => {
            let length = number_length(text);
            let is_octal = first == '0' && text[1..].starts_with(|digit: char| digit.is_ascii_digit());
            if is_octal || text[length..].starts_with(is_word) {
                return Err("a number that is not decimal".into());
            }
            (Some(Token::Number(&text[..length])), length)
        }
        _ if is_word(first) => {
            let length = until(&|next| !is_word(next));
            (Some(Token::Word(&text[..length])), length)
        }
        _ => match MARKS.into_iter().find(|mark| text.starts_with(mark)) {
            Some(mark) => (Some(Token::Mark(mark)), mark.len()),
            None => return Err(format!("the character {first:?}")),
        },
    })
}

fn number_length(text: &str) -> usize {
    let digits = |from: usize| from + text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let whole = digits(0);
    let mantissa = if text[whole..].starts_with('.') { digits(whole + 1) } else { whole };
    let marker = ["e+", "e-", "E+", "E-", "e", "E"].into_iter().find(|marker| text[mantissa..].starts_with(marker));
    let exponent = marker.map(|marker| mantissa + marker.len()).filter(|&start| digits(start) > start);
    exponent.map_or(mantissa, digits)
}

fn string_length(text: &str, quote: char) -> std::result::Result<usize, &'static str> {
    let mut characters = text.char_indices().skip(1);
    while let Some((offset, next)) = characters.next().filter(|(_, next)| !is_line_end(*next)) {
        if next == quote {
            return Ok(offset + 1);
        }
        if next == '\\' {
            let is_hex = |count| text[offset + 2..].bytes().take(count).filter(u8::is_ascii_hexdigit).count() == count;
            match characters.next() {
                Some((_, 'u')) if is_hex(4) => {}
                Some((_, 'x')) if is_hex(2) => {}
                Some((_, escaped)) if !matches!(escaped, 'u' | 'x' | '0'..='9') && !is_line_end(escaped) => {}
                _ => return Err("this escape in a string"),
            }
        }
    }
    Err("a string that does not end")
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{2028}' | '\u{2029}')
}
