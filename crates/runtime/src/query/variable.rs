//! Variable filters. Flowable compares the typed columns of `ACT_RU_VARIABLE`, not values, and so do these.

use std::borrow::Cow;

use flowshift_engine::state::Variable;
use flowshift_engine::value::Value;
use flowshift_engine::{Dialect, Name};

use super::like::fold;
use super::{Comparison, Pattern};
use crate::registry::Collation;

/// Flowable keeps longer text as bytes, out of every filter's reach.
const LONGEST_TEXT: usize = 4000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableOperation {
    Compare(Comparison),
    CompareIgnoringCase(Comparison),
    Like { ignoring_case: bool },
}

#[derive(Clone, Debug)]
pub struct VariableTest {
    /// `None` is any name.
    name: Option<Name>,
    stored_type: &'static str,
    big_numbers: bool,
    check: Check,
}

#[derive(Clone, Debug)]
enum Check {
    Long(Comparison, i64),
    Double(Comparison, f64),
    Text { how: Comparison, wanted: String, ignoring_case: bool },
    Like(Pattern),
}

impl VariableTest {
    /// `None` for a value that Flowable would store as bytes.
    pub fn new(name: Option<Name>, operation: VariableOperation, value: &Value, dialect: Dialect) -> Option<Self> {
        let big_numbers = dialect.has_big_number_types();
        let text = || text_column(value, big_numbers);
        let check = match (operation, long_column(value), value) {
            (VariableOperation::Compare(how), Some(number), _) => Check::Long(how, number),
            (VariableOperation::Compare(how), _, Value::Double(number)) => Check::Double(how, *number),
            (VariableOperation::Compare(how), ..) => Check::Text { how, wanted: text()?.into(), ignoring_case: false },
            (VariableOperation::CompareIgnoringCase(how), ..) => {
                Check::Text { how, wanted: lower(&text()?), ignoring_case: true }
            }
            (VariableOperation::Like { ignoring_case }, ..) => Check::Like(Pattern::new(&text()?, ignoring_case)),
        };
        Some(Self { name, stored_type: value.stored_type(big_numbers), big_numbers, check })
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The [`stored_value`] of every variable that passes, if they all have the same.
    pub(super) fn only_value(&self) -> Option<String> {
        match &self.check {
            Check::Long(Comparison::Equal, wanted) => Some(wanted.to_string()),
            Check::Text { how: Comparison::Equal, wanted, ignoring_case: false } => Some(wanted.clone()),
            _ => None,
        }
    }

    pub(super) fn passes(&self, variable: &Variable, collation: Collation) -> bool {
        if self.name.as_ref().is_some_and(|name| *name != variable.name) {
            return false;
        }
        let value = &variable.value;
        let text = || text_column(value, self.big_numbers);
        let (how, order) = match &self.check {
            Check::Long(how, wanted) => (*how, long_column(value).map(|found| found.cmp(wanted))),
            Check::Double(how, wanted) => {
                (*how, if let Value::Double(found) = value { found.partial_cmp(wanted) } else { None })
            }
            Check::Text { how, wanted, ignoring_case: true } => (*how, text().map(|found| lower(&found).cmp(wanted))),
            Check::Text { how, wanted, .. } => (*how, text().map(|found| collation.compare(&found, wanted))),
            Check::Like(pattern) => {
                (Comparison::Equal, text().filter(|found| pattern.matches(found)).map(|_| std::cmp::Ordering::Equal))
            }
        };
        // Only "not equal" looks past the type, and it takes an empty column for a difference.
        match how {
            Comparison::NotEqual => order.is_none_or(|order| how.holds(order)),
            _ => order.is_some_and(|order| how.holds(order)) && value.stored_type(self.big_numbers) == self.stored_type,
        }
    }
}

/// What a test for equality compares, as text. Doubles have none.
pub fn stored_value(value: &Value) -> Option<Cow<'_, str>> {
    long_column(value).map(|number| number.to_string().into()).or_else(|| text_column(value, true))
}

fn lower(text: &str) -> String {
    text.chars().map(|character| fold(character, true)).collect()
}

fn long_column(value: &Value) -> Option<i64> {
    match value {
        Value::Boolean(flag) => Some((*flag).into()),
        Value::Short(_) | Value::Integer(_) | Value::Long(_) => value.long_value(),
        Value::Date(time) | Value::Instant(time) => Some(time.millis()),
        Value::LocalDate(date) => Some(date.at_midnight().wall_millis()),
        Value::LocalDateTime(time) => Some(time.wall_millis()),
        _ => None,
    }
}

fn text_column(value: &Value, big_numbers: bool) -> Option<Cow<'_, str>> {
    let text: Cow<'_, str> = match value {
        Value::String(text) => Cow::Borrowed(text),
        Value::Short(_) | Value::Integer(_) | Value::Long(_) => value.long_value()?.to_string().into(),
        Value::Decimal(number) if big_numbers => number.to_plain_string().into(),
        Value::BigInteger(number) if big_numbers => number.to_string().into(),
        Value::Uuid(uuid) => uuid.to_string().into(),
        Value::Json(json) => json.to_string().into(),
        _ => return None,
    };
    text.encode_utf16().nth(LONGEST_TEXT).is_none().then_some(text)
}
