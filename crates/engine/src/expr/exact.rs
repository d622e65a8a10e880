//! The expressions of JSON flows: JUEL's syntax, with exact numbers and none of its conversions.
//!
//! JUEL takes a missing value for zero and `0.1` for a double. Either would send a flow down the wrong path in silence.

use std::cmp::Ordering;

use super::ast::{Arithmetic, Binary, Node, Step, Unary};
use super::{Access, Attribute, Expression, Scope, operators, parse};
use crate::flow::{self, FLOW_ID, VARIABLES};
use crate::value::{Decimal, DecimalError, Fractions, MAX_SIZE, Rounding, Value};
use crate::{Error, Limits, RowId};

/// The significant digits of a quotient that does not end, as in IEEE 754's decimal128.
const QUOTIENT_DIGITS: i32 = 34;

type Result<T> = std::result::Result<T, String>;

/// Gives the variable of a name, and the flow's id for `flowId`.
pub type Lookup<'a> = &'a dyn Fn(&str) -> Option<Value>;

impl Expression {
    /// Text with `${…}` parts.
    pub fn exact_template(source: &str, limits: Limits) -> Result<Self> {
        Self::exact(source, source, 0, limits)
    }

    /// One expression, with or without `${…}` around it.
    pub fn exact_condition(source: &str, limits: Limits) -> Result<Self> {
        let expression = match source.trim_start().starts_with("${") {
            true => Self::exact(source, source, 0, limits),
            false => Self::exact(source, &format!("${{{source}}}"), 2, limits),
        }?;
        match expression.root {
            Node::Composite(_) => Err("it must be one expression".into()),
            _ => Ok(expression),
        }
    }

    fn exact(source: &str, wrapped: &str, prefix: usize, limits: Limits) -> Result<Self> {
        let (root, _) = parse::parse(wrapped, Fractions::Decimal, limits)
            .map_err(|error| format!("{} at character {}", error.problem, error.position.saturating_sub(prefix)))?;
        if calls(&root) {
            return Err("methods and functions are not available".into());
        }
        Ok(Self { source: source.into(), root, mutates: false, is_exact: true })
    }

    /// Fills in a template. `append` adds each computed part to the text so far.
    pub fn fill(&self, lookup: Lookup<'_>, append: fn(&mut String, &str)) -> Result<String> {
        let parts = if let Node::Composite(parts) = &self.root { parts } else { std::slice::from_ref(&self.root) };
        let mut text = String::new();
        for part in parts {
            match part {
                Node::Text(fixed) => text.push_str(fixed),
                _ => append(&mut text, &text_of(part, value(part, lookup)?)?),
            }
            if text.len() > MAX_SIZE {
                return Err("the text is over 16 MiB".into());
            }
        }
        Ok(text)
    }

    /// Never null. Only a template that is a single `${…}` can give a list.
    pub(super) fn evaluate_exactly(&self, scope: &dyn Scope) -> std::result::Result<Value, Error> {
        let lookup = |name: &str| {
            let holder = scope.holder()?;
            if name != FLOW_ID {
                return scope.variable(holder, Access::Nearest, name);
            }
            let root = RowId::parse(scope.attribute(holder, Attribute::RootProcessInstanceId).as_str()?)?;
            Some(flow::id(root.tree, scope.attribute(holder, Attribute::ProcessInstanceBusinessKey).as_str()).into())
        };
        let result = match &self.root {
            Node::Text(_) | Node::Composite(_) => self.fill(&lookup, String::push_str).map(Value::from),
            root => {
                value(root, &lookup).and_then(|value| if value.is_null() { unfit(root, &value, "") } else { Ok(value) })
            }
        };
        result.map_err(|problem| Error::IllegalArgument(format!("Cannot evaluate {}: {problem}", self.source)))
    }
}

fn calls(node: &Node) -> bool {
    match node {
        Node::Text(_) | Node::Literal(_) | Node::Identifier(_) => false,
        Node::Function(..) | Node::Unparsable(_) => true,
        Node::Composite(parts) => parts.iter().any(calls),
        Node::Choice(parts) => parts.iter().any(calls),
        Node::Nested(inner) | Node::Unary(_, inner) => calls(inner),
        Node::Binary(first, rest) => calls(first) || rest.iter().any(|(_, operand)| calls(operand)),
        Node::Path(root, steps) => calls(root) || steps.iter().any(|step| step.arguments.is_some() || calls(&step.key)),
    }
}

fn value(node: &Node, lookup: Lookup<'_>) -> Result<Value> {
    Ok(match node {
        Node::Literal(value) => value.clone(),
        Node::Identifier(name) => variable(name, lookup)?,
        Node::Nested(inner) => value(inner, lookup)?,
        Node::Unary(Unary::Not, inner) => (!boolean(inner, value(inner, lookup)?)?).into(),
        Node::Unary(Unary::Negate, inner) => number(inner, &value(inner, lookup)?)?.negate().into(),
        Node::Unary(Unary::Empty, inner) => operators::is_empty(&value(inner, lookup)?).unwrap_or(false).into(),
        Node::Choice(parts) => {
            value(&parts[if boolean(&parts[0], value(&parts[0], lookup)?)? { 1 } else { 2 }], lookup)?
        }
        Node::Binary(first, rest) => {
            let apply = |left, (operator, right): &(Binary, Node)| binary(*operator, (first, left), right, lookup);
            rest.iter().try_fold(value(first, lookup)?, apply)?
        }
        Node::Path(root, steps) => path(root, steps, lookup)?,
        _ => return Err("this is not an expression of a flow".into()),
    })
}

/// A variable that was set through Flowable's API may be a Jackson node.
fn variable(name: &str, lookup: Lookup<'_>) -> Result<Value> {
    match lookup(name).unwrap_or_default() {
        Value::Json(json) => json.to_untyped(Fractions::Decimal).map_err(|error| error.to_string()),
        value => Ok(value),
    }
}

/// Any member of null is null.
fn path(root: &Node, steps: &[Step], lookup: Lookup<'_>) -> Result<Value> {
    let (start, steps) = match (root, steps) {
        (Node::Identifier(name), [first, rest @ ..]) if **name == *VARIABLES => {
            (variable(&text_of(&first.key, value(&first.key, lookup)?)?, lookup)?, rest)
        }
        _ => (value(root, lookup)?, steps),
    };
    steps.iter().try_fold(start, |base, step| {
        let key = value(&step.key, lookup)?;
        let member = match (&base, key.as_str()) {
            (Value::Null, _) => None,
            (Value::Map(map), _) => map.get(&key).cloned(),
            (Value::List(list), Some("length")) => Some(Value::Long(list.len() as i64)),
            (Value::List(list), None) => {
                number(&step.key, &key)?.to_plain_string().parse().ok().and_then(|at: usize| list.get(at)).cloned()
            }
            _ => return Err(format!("{} has no member {}", kind(&base), flow::Plain(&key))),
        };
        Ok(member.unwrap_or_default())
    })
}

fn binary(operator: Binary, (first, left): (&Node, Value), second: &Node, lookup: Lookup<'_>) -> Result<Value> {
    let right = || value(second, lookup);
    Ok(match operator {
        Binary::Or => (boolean(first, left)? || boolean(second, right()?)?).into(),
        Binary::And => (boolean(first, left)? && boolean(second, right()?)?).into(),
        Binary::Equal | Binary::NotEqual => (equal(&left, &right()?)? == (operator == Binary::Equal)).into(),
        Binary::Order(relation) => relation.holds(order((first, &left), (second, &right()?))?).into(),
        Binary::Arithmetic(operator) => {
            calculate(operator, &number(first, &left)?, &number(second, &right()?)?).map_err(|e| e.to_string())?.into()
        }
    })
}

fn equal(a: &Value, b: &Value) -> Result<bool> {
    Ok(match (flow::decimal(a), flow::decimal(b)) {
        (Some(a), Some(b)) => a.compare(&b).is_eq(),
        _ if a.is_null() || b.is_null() => a.is_null() && b.is_null(),
        _ if kind(a) == kind(b) && !matches!(a, Value::List(_) | Value::Map(_)) => a == b,
        _ => return Err(format!("{} cannot be compared with {}", kind(a), kind(b))),
    })
}

fn order((first, a): (&Node, &Value), (second, b): (&Node, &Value)) -> Result<Ordering> {
    match (a.as_str(), b.as_str()) {
        (Some(a), Some(b)) => Ok(a.cmp(b)),
        _ if b.is_null() => unfit(second, b, ""),
        _ => Ok(number(first, a)?.compare(&number(second, b)?)),
    }
}

fn calculate(operator: Arithmetic, a: &Decimal, b: &Decimal) -> std::result::Result<Decimal, DecimalError> {
    let magnitude = |number: &Decimal| number.precision() as i32 - number.scale();
    match operator {
        Arithmetic::Add => a.plus(b),
        Arithmetic::Subtract => a.minus(b),
        Arithmetic::Multiply => a.times(b),
        Arithmetic::Divide => a
            .divide_exactly(b)
            .or_else(|_| a.divide(b, QUOTIENT_DIGITS - magnitude(a) + magnitude(b), Rounding::HalfEven)),
        Arithmetic::Remainder => a.remainder(b),
    }
}

fn boolean(node: &Node, value: Value) -> Result<bool> {
    value.as_bool().map_or_else(|| unfit(node, &value, "true or false"), Ok)
}

fn number(node: &Node, value: &Value) -> Result<Decimal> {
    flow::decimal(value).map_or_else(|| unfit(node, value, "a number"), Ok)
}

fn text_of(node: &Node, value: Value) -> Result<String> {
    match &value {
        Value::String(text) => Ok(text.to_string()),
        Value::Null | Value::List(_) | Value::Set(_) | Value::Map(_) => unfit(node, &value, "text"),
        scalar => Ok(flow::Plain(scalar).to_string().trim_matches('"').to_owned()),
    }
}

/// Names the variable and its kind, but never its value.
fn unfit<T>(node: &Node, value: &Value, wanted: &str) -> Result<T> {
    let name = match node {
        Node::Identifier(name) => name,
        Node::Path(_, steps) => steps.last().and_then(Step::name).unwrap_or("a member"),
        _ => "a value",
    };
    Err(if value.is_null() { format!("{name} is not set") } else { format!("{name} is {}, not {wanted}", kind(value)) })
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Boolean(_) => "a Boolean",
        Value::String(_) => "text",
        Value::List(_) | Value::Set(_) => "a list",
        Value::Map(_) => "an object",
        _ if flow::decimal(value).is_some() => "a number",
        _ => value.java_class(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Json;

    fn evaluate(source: &str) -> Result<Value> {
        let json = br#"{"a":0.1,"b":0.2,"price":100.00,"big":9007199254740993,"code":"5","order":{"lines":[{"n":2}]}}"#;
        let variables = Json::parse(json).unwrap();
        let lookup = |name: &str| variables.get(name)?.to_untyped(Fractions::Decimal).ok();
        value(&Expression::exact_condition(source, Limits::default())?.root, &lookup)
    }

    #[test]
    fn numbers_are_exact() {
        for source in [
            "variables.a + variables.b == 0.3",
            "${price == 100 && price >= 100.000 && price < 100.0000000000000000000000000000001}",
            "big > 9007199254740992.5 && big + 1 < 99999999999999999999999",
            "1 / 4 == 0.25 && 1 / 3 > 0.33333333333333333333333333333333 && 7.5 % 2 == 1.5",
            "order.lines[0].n == 2 && variables['order'].lines.length == 1",
            "missing == null && missing != true && empty missing.member",
        ] {
            assert_eq!(evaluate(source), Ok(true.into()), "{source}");
        }
    }

    #[test]
    fn nothing_is_converted_in_silence() {
        for (source, problem) in [
            ("variables.days > 3", "days is not set"),
            ("code > 3", "code is text, not a number"),
            ("code == 5", "text cannot be compared with a number"),
            ("!price", "price is a number, not true or false"),
            ("1 / 0 > 1", "division by zero"),
            ("code.trim() == '5'", "methods and functions are not available"),
            ("a >", "a value is expected at character 4"),
        ] {
            assert_eq!(evaluate(source), Err(problem.to_owned()));
        }
    }
}
