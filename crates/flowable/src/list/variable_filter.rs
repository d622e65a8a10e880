//! One entry of a query's list of variable filters (`QueryVariable`).

use flowshift_engine::value::Value;
use flowshift_runtime::query::{Comparison, List, VariableOperation, VariableScope, VariableTest};

use crate::error::{Result, bad_request};
use crate::wire::Object;
use crate::wire::values::Converter;

pub fn read(
    list: List,
    filter: &Object<'_>,
    scope: VariableScope,
    refused: &[&str],
    converter: &Converter<'_>,
) -> Result<VariableTest> {
    use VariableOperation::{Compare, CompareIgnoringCase, Like};

    let name = filter.name("name")?;
    let shown = name.as_deref().unwrap_or("null");
    let missing = |what: &str| bad_request(format!("Variable {what} is missing for variable: {shown}"));
    let word = filter.text("operation")?.ok_or_else(|| missing("operation"))?;
    let unsupported = || bad_request(format!("Unsupported variable query operation: {word}"));
    let operation = match &*word {
        "equals" => Compare(Comparison::Equal),
        "notEquals" => Compare(Comparison::NotEqual),
        "greaterThan" => Compare(Comparison::Greater),
        "greaterThanOrEquals" => Compare(Comparison::AtLeast),
        "lessThan" => Compare(Comparison::Less),
        "lessThanOrEquals" => Compare(Comparison::AtMost),
        "equalsIgnoreCase" => CompareIgnoringCase(Comparison::Equal),
        "notEqualsIgnoreCase" => CompareIgnoringCase(Comparison::NotEqual),
        "like" => Like { ignoring_case: false },
        "likeIgnoreCase" => Like { ignoring_case: true },
        _ => return Err(unsupported()),
    };
    filter.raw("value").ok_or_else(|| missing("value"))?;
    let value = converter.value(shown, filter)?;

    let is_equals = word == "equals";
    if name.is_none() && (scope == VariableScope::Itself || list == List::HistoricTasks) {
        return Err(bad_request("Value-only query (without a variable-name) is not supported"));
    }
    if name.is_none() && !is_equals {
        return Err(bad_request(
            "Value-only query (without a variable-name) is only supported when using 'equals' operation.",
        ));
    }
    if refused.contains(&&*word) || scope == VariableScope::Itself && !is_equals {
        return Err(unsupported());
    }
    let strings_only = |when: &str| {
        bad_request(format!("Only string variable values are supported {when}, but was: {}", value.java_class()))
    };
    match (operation, &value) {
        (Compare(Comparison::Equal | Comparison::NotEqual), _) | (_, Value::String(_)) => {}
        (Compare(_), Value::Boolean(_)) => {
            return Err(bad_request(format!("Booleans and null cannot be used in '{word}' condition")));
        }
        (Compare(_), _) => {}
        (CompareIgnoringCase(_), _) => return Err(strings_only("when ignoring casing")),
        (Like { .. }, _) => return Err(strings_only("using like")),
    }
    VariableTest::new(name.clone(), operation, &value, converter.dialect)
        .ok_or_else(|| bad_request("Variables of type ByteArray cannot be used to query"))
}
