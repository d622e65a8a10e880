//! `java.lang.String`. Indexes count UTF-16 units, and case follows no locale.

use super::{index_up_to, int, unsupported};
use crate::expr::fault::{Fault, Result};
use crate::expr::overload::Parameter::{Char, CharSequence, Int, String as Text};
use crate::expr::overload::{Invocation, Method, method};
use crate::expr::scan::is_java_whitespace;
use crate::value::{List, ListKind, MAX_SIZE, Value, java_trim};

pub(super) const STRING: &[Method<str>] = &[
    method("length", &[], |this, _| int(length(this))),
    method("isEmpty", &[], |this, _| Ok(this.is_empty().into())),
    method("isBlank", &[], |this, _| Ok(this.chars().all(is_java_whitespace).into())),
    method("trim", &[], |this, _| Ok(java_trim(this).into())),
    method("strip", &[], |this, _| Ok(this.trim_matches(is_java_whitespace).into())),
    method("toLowerCase", &[], |this, _| Ok(this.to_lowercase().into())),
    method("toUpperCase", &[], |this, _| Ok(this.to_uppercase().into())),
    method("concat", &[Text], |this, call| join(&[this, call.text(0)?], "")),
    method("contains", &[CharSequence], |this, call| Ok(this.contains(call.text(0)?).into())),
    method("startsWith", &[Text], |this, call| Ok(this.starts_with(call.text(0)?).into())),
    method("endsWith", &[Text], |this, call| Ok(this.ends_with(call.text(0)?).into())),
    method("equalsIgnoreCase", &[Text], |this, call| {
        Ok(call.text(0).is_ok_and(|other| this.chars().map(fold_case).eq(other.chars().map(fold_case))).into())
    }),
    method("indexOf", &[Text], |this, call| position(this, this.find(call.text(0)?))),
    method("indexOf", &[Int], |this, call| position(this, character(call)?.and_then(|wanted| this.find(wanted)))),
    method("lastIndexOf", &[Text], |this, call| position(this, this.rfind(call.text(0)?))),
    method("lastIndexOf", &[Int], |this, call| position(this, character(call)?.and_then(|wanted| this.rfind(wanted)))),
    method("substring", &[Int], |this, call| substring(this, call.int(0)?, length(this) as i32)),
    method("substring", &[Int, Int], |this, call| substring(this, call.int(0)?, call.int(1)?)),
    method("replace", &[CharSequence, CharSequence], |this, call| join(&pieces(this, call.text(0)?)?, call.text(1)?)),
    method("replace", &[Char, Char], unsupported),
    method("split", &[Text], split),
];

fn length(text: &str) -> usize {
    text.encode_utf16().count()
}

fn position(text: &str, offset: Option<usize>) -> Result<Value> {
    int(offset.map(|offset| length(&text[..offset])))
}

fn character(call: &Invocation) -> Result<Option<char>> {
    match call.int(0)? {
        0xd800..=0xdfff => Err(half_a_character()),
        code => Ok(char::from_u32(code as u32)),
    }
}

/// Upper, then lower case, one character for one, as `String.regionMatches` compares.
fn fold_case(character: char) -> char {
    let mut upper = character.to_uppercase();
    let upper = if upper.len() == 1 { upper.next().unwrap_or(character) } else { character };
    upper.to_lowercase().next().unwrap_or(upper)
}

fn substring(text: &str, begin: i32, end: i32) -> Result<Value> {
    let units: Vec<u16> = text.encode_utf16().collect();
    let end = index_up_to(end, Some(units.len()))?;
    let begin = index_up_to(begin, Some(end))?;
    Ok(String::from_utf16(&units[begin..end]).map_err(|_| half_a_character())?.into())
}

fn pieces<'a>(text: &'a str, separator: &str) -> Result<Vec<&'a str>> {
    if separator.is_empty() && text.chars().any(|character| character.len_utf16() > 1) {
        return Err(half_a_character());
    }
    Ok(text.split(separator).collect())
}

fn join(pieces: &[&str], separator: &str) -> Result<Value> {
    let size: usize = pieces.iter().map(|piece| piece.len() + separator.len()).sum();
    if size > MAX_SIZE { Err(Fault::too_large()) } else { Ok(pieces.join(separator).into()) }
}

fn split(text: &str, call: &mut Invocation) -> Result<Value> {
    let separator = literal_separator(call.text(0)?).ok_or_else(|| Fault::unsupported("a regular expression"))?;
    let mut pieces = pieces(text, &separator)?;
    while !text.is_empty() && pieces.last() == Some(&"") {
        pieces.pop();
    }
    Ok(Value::List(List::new(ListKind::Array, pieces.into_iter().map(Value::from).collect())))
}

/// The one text that a regular expression matches, if it is as plain as that.
pub(in crate::expr) fn literal_separator(pattern: &str) -> Option<String> {
    let mut characters = pattern.chars();
    let mut separator = String::new();
    while let Some(next) = characters.next() {
        separator.push(match next {
            '\\' => characters.next().filter(char::is_ascii_punctuation)?,
            '.' | '$' | '|' | '(' | ')' | '[' | '{' | '^' | '?' | '*' | '+' => return None,
            _ => next,
        });
    }
    Some(separator).filter(|separator| !separator.is_empty())
}

fn half_a_character() -> Fault {
    Fault::unsupported("half of a surrogate pair")
}
