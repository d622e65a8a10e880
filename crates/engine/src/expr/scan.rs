//! Text to tokens, as JUEL's `Scanner`.

use super::ast::{Arithmetic, Binary, Relation};
use crate::value::{Fractions, Value, is_trimmed};

/// Why a text is not an expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{problem} at character {position}")]
pub struct SyntaxError {
    /// Counts characters of the source, from 1.
    pub position: usize,
    pub problem: String,
    /// Flowable may accept the text: it passes one of our limits, or holds a lambda of version 8.
    pub is_beyond_engine: bool,
}

impl SyntaxError {
    pub(super) fn at(source: &str, offset: usize, problem: impl Into<String>) -> Self {
        let is_lambda = source[offset..].starts_with('>') && source[..offset].ends_with('-');
        Self { position: source[..offset].chars().count() + 1, problem: problem.into(), is_beyond_engine: is_lambda }
    }

    pub(super) fn beyond_engine(self) -> Self {
        Self { is_beyond_engine: true, ..self }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token<'a> {
    Text(String),
    /// `${` or `#{`, by its first character.
    Open(char),
    Literal(Value),
    Identifier(&'a str),
    Operator(Binary),
    Not,
    Empty,
    /// One of `( ) [ ] , . ? : }`.
    Mark(char),
    End,
}

/// Each token with its byte offset. The last is [`Token::End`].
pub(super) fn scan(source: &str, numbers: Fractions) -> Result<Vec<(Token<'_>, usize)>, SyntaxError> {
    // `DefaultExpressionManager` trims the text.
    let source = source.trim_end_matches(is_trimmed);
    let mut scanner = Scanner { source, numbers, rest: source.trim_start_matches(is_trimmed) };
    let mut tokens = Vec::new();
    loop {
        let previous = tokens.last().map(|(token, _)| token);
        let inside = !matches!(previous, None | Some(Token::Text(_) | Token::Mark('}')));
        if inside {
            scanner.rest = scanner.rest.trim_start_matches(is_java_whitespace);
        }
        let offset = scanner.offset();
        let token = match scanner.rest.chars().next() {
            None => {
                tokens.push((Token::End, offset));
                return Ok(tokens);
            }
            Some(first) if inside => scanner.inner(first, previous == Some(&Token::Mark(':')))?,
            Some(first) if opens(scanner.rest) => {
                scanner.take(2);
                Token::Open(first)
            }
            Some(_) => scanner.text(),
        };
        tokens.push((token, offset));
    }
}

const OPERATORS: [(&str, &str, Binary); 13] = [
    ("||", "or", Binary::Or),
    ("&&", "and", Binary::And),
    ("==", "eq", Binary::Equal),
    ("!=", "ne", Binary::NotEqual),
    ("<=", "le", Binary::Order(Relation::LessOrEqual)),
    (">=", "ge", Binary::Order(Relation::GreaterOrEqual)),
    ("<", "lt", Binary::Order(Relation::Less)),
    (">", "gt", Binary::Order(Relation::Greater)),
    ("+", "", Binary::Arithmetic(Arithmetic::Add)),
    ("-", "", Binary::Arithmetic(Arithmetic::Subtract)),
    ("*", "", Binary::Arithmetic(Arithmetic::Multiply)),
    ("/", "div", Binary::Arithmetic(Arithmetic::Divide)),
    ("%", "mod", Binary::Arithmetic(Arithmetic::Remainder)),
];

struct Scanner<'a> {
    source: &'a str,
    numbers: Fractions,
    rest: &'a str,
}

impl<'a> Scanner<'a> {
    /// A backslash escapes only `${` and `#{`.
    fn text(&mut self) -> Token<'a> {
        let mut text = String::new();
        while let Some(next) = self.rest.chars().next().filter(|_| !opens(self.rest)) {
            if next == '\\' && opens(&self.rest[1..]) {
                text.push_str(&self.take(3)[1..]);
            } else {
                text.push_str(self.take(next.len_utf8()));
            }
        }
        Token::Text(text)
    }

    fn inner(&mut self, first: char, after_colon: bool) -> Result<Token<'a>, SyntaxError> {
        if let Some((symbol, _, operator)) = OPERATORS.iter().find(|(symbol, ..)| self.rest.starts_with(symbol)) {
            self.take(symbol.len());
            return Ok(Token::Operator(*operator));
        }
        match first {
            '0'..='9' => self.number(),
            '.' if digits(&self.rest[1..]) > 0 => self.number(),
            '(' | ')' | '[' | ']' | ',' | '.' | '?' | ':' | '}' | '!' => {
                self.take(1);
                Ok(if first == '!' { Token::Not } else { Token::Mark(first) })
            }
            '"' | '\'' => self.string(first),
            _ if starts_identifier(first) => self.word(after_colon),
            _ => Err(self.error(format!("unexpected character {first:?}"))),
        }
    }

    fn number(&mut self) -> Result<Token<'a>, SyntaxError> {
        let whole = digits(self.rest);
        let mut length = whole + self.rest[whole..].strip_prefix('.').map_or(0, |fraction| 1 + digits(fraction));
        if let Some(exponent) = self.rest[length..].strip_prefix(['e', 'E']) {
            let sign = usize::from(exponent.starts_with(['+', '-']));
            if let count @ 1.. = digits(&exponent[sign..]) {
                length += 1 + sign + count;
            }
        }
        let text = &self.rest[..length];
        let number = match self.numbers {
            Fractions::Decimal => text.parse().ok().map(Value::Decimal),
            Fractions::Double if length == whole => text.parse().ok().map(Value::Long),
            Fractions::Double => text.parse().ok().map(Value::Double),
        };
        let number = number.ok_or_else(|| self.error("a whole number that does not fit 64 bits"))?;
        self.take(length);
        Ok(Token::Literal(number))
    }

    fn string(&mut self, quote: char) -> Result<Token<'a>, SyntaxError> {
        let mut text = String::new();
        let mut characters = self.rest[1..].chars();
        loop {
            match characters.next() {
                Some('\\') => match characters.next() {
                    Some(escaped) if escaped == '\\' || escaped == quote => text.push(escaped),
                    _ => return Err(self.error(format!("a backslash may only escape \\ or {quote} in the string"))),
                },
                Some(last) if last == quote => break,
                Some(plain) => text.push(plain),
                None => return Err(self.error("a string that does not end")),
            }
        }
        self.rest = characters.as_str();
        Ok(Token::Literal(text.into()))
    }

    /// After a colon, JUEL's own keywords are names, so that `vars:eq(…)` can be written.
    fn word(&mut self, after_colon: bool) -> Result<Token<'a>, SyntaxError> {
        let word = &self.rest[..self.rest.find(|next| !continues_identifier(next)).unwrap_or(self.rest.len())];
        let token = match word {
            "instanceof" => return Err(self.error("the reserved word instanceof")),
            "null" => Token::Literal(Value::Null),
            "true" | "false" => Token::Literal(Value::Boolean(word == "true")),
            _ if after_colon => Token::Identifier(word),
            "not" => Token::Not,
            "empty" => Token::Empty,
            _ => match OPERATORS.iter().find(|(_, keyword, _)| *keyword == word) {
                Some((.., operator)) => Token::Operator(*operator),
                None => Token::Identifier(word),
            },
        };
        self.take(word.len());
        Ok(token)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        taken
    }

    fn offset(&self) -> usize {
        self.source.len() - self.rest.len()
    }

    fn error(&self, problem: impl Into<String>) -> SyntaxError {
        SyntaxError::at(self.source, self.offset(), problem)
    }
}

/// Whether it starts with `${` or `#{`.
pub(crate) fn opens(text: &str) -> bool {
    text.starts_with("${") || text.starts_with("#{")
}

/// Whether it holds `${` or `#{` anywhere, escaped or not.
pub(crate) fn is_computed(text: &str) -> bool {
    text.contains("${") || text.contains("#{")
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

fn starts_identifier(character: char) -> bool {
    character.is_alphabetic() || matches!(character, '_' | '$' | '¢'..='¥' | '€')
}

/// Java also lets combining marks and invisible format characters be part of a name.
fn continues_identifier(character: char) -> bool {
    starts_identifier(character)
        || matches!(character, '0'..='9' | '０'..='９' | '\u{300}'..='\u{36f}' | '\u{200b}'..='\u{200f}' | '\u{feff}')
}

/// `Character.isWhitespace`, which leaves out the spaces that do not break.
pub(super) fn is_java_whitespace(character: char) -> bool {
    match character {
        '\u{1c}'..='\u{1f}' => true,
        '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}' => false,
        _ => character.is_whitespace(),
    }
}
