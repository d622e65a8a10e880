//! Variable values on the wire (`RestResponseFactory` and the `*RestVariableConverter` classes).

use flowshift_engine::value::{BigInt, Decimal, Fractions, JavaDouble, Json, Uuid, Value};
use flowshift_engine::{Dialect, Name};
use jiff::tz::TimeZone;

use super::dates::{self, Printed};
use super::{Object, Writer};
use crate::error::{Result, bad_request, internal};

/// Where a variable lives, as seen from a task or an execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Local,
    Global,
}

impl Scope {
    pub fn parse(text: Option<&str>) -> Result<Option<Self>> {
        let find = |text: &str| {
            let scope = [Self::Local, Self::Global].into_iter().find(|scope| scope.name().eq_ignore_ascii_case(text));
            scope.ok_or_else(|| bad_request(format!("Invalid variable scope: '{text}'")))
        };
        text.map(find).transpose()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::Global => "global",
        }
    }
}

/// A variable of a request.
#[derive(Debug)]
pub struct Sent {
    pub name: Name,
    pub value: Value,
    pub scope: Option<Scope>,
}

/// Reads variables as one endpoint of one Flowable does.
#[derive(Clone, Copy)]
pub struct Converter<'a> {
    pub dialect: Dialect,
    pub zone: &'a TimeZone,
    pub fractions: Fractions,
    pub has_uuid: bool,
}

impl Converter<'_> {
    pub fn variable(&self, variable: &Object<'_>) -> Result<Sent> {
        let scope = Scope::parse(variable.text("scope")?.as_deref())?;
        let name = variable.name("name")?.ok_or_else(|| bad_request("Variable name is required"))?;
        Ok(Sent { value: self.value(&name, variable)?, name, scope })
    }

    /// The variables in an array field, if the body has that field.
    pub fn variables(&self, body: &Object<'_>, field: &str) -> Result<Option<Vec<Sent>>> {
        body.objects(field)?
            .map(|variables| variables.iter().map(|variable| self.variable(variable)).collect())
            .transpose()
    }

    /// The same, where scopes mean nothing and an absent field is an empty one.
    pub fn pairs(&self, body: &Object<'_>, field: &str) -> Result<Vec<(Name, Value)>> {
        Ok(self.variables(body, field)?.into_iter().flatten().map(|sent| (sent.name, sent.value)).collect())
    }

    /// The `value` of an object, read as its `type` says.
    pub fn value(&self, name: &str, variable: &Object<'_>) -> Result<Value> {
        let json = variable.raw("value").map_or(Ok(Json::Null), |json| Json::parse(json.as_bytes()));
        let json = json.map_err(|error| bad_request(format!("JSON parse error in variable '{name}': {error}")))?;
        self.typed(name, variable.text("type")?.as_deref(), &json)
    }

    fn typed(&self, name: &str, kind: Option<&str>, json: &Json) -> Result<Value> {
        // Jackson has bound the value to a Java object before any converter sees it.
        let bound =
            || json.to_untyped(self.fractions).map_err(|error| bad_request(format!("Variable '{name}': {error}")));
        let Some(kind) = kind else { return bound() };
        match kind {
            "json" if matches!(json, Json::Array(_) | Json::Object(_)) => Ok(json.normalized().into()),
            "json" => bound(),
            kind => self
                .convert(kind, &bound()?)
                .unwrap_or_else(|| Err(bad_request(format!("Variable '{name}' has unsupported type: '{kind}'.")))),
        }
    }

    /// `None` for a type that does not exist.
    fn convert(&self, kind: &str, value: &Value) -> Option<Result<Value>> {
        let only = |what: &str| bad_request(format!("Converter can only convert {what}"));
        let time = |what: &str, parse: &dyn Fn(&str) -> Option<Value>| {
            let text = value.as_str().ok_or_else(|| only(&format!("string to {kind}")))?;
            parse(text).ok_or_else(|| bad_request(format!("The given variable value is not {what}: '{text}'")))
        };
        let number = |parse: &dyn Fn(&str) -> Option<Value>| {
            let text = value.java_string(self.zone).unwrap_or_default();
            parse(&text).ok_or_else(|| internal(format!("For input string: \"{text}\"")))
        };
        let big_numbers = self.dialect.has_big_number_types();
        let converted = match kind {
            "string" => value.as_str().map(|_| value.clone()).ok_or_else(|| only("strings")),
            "integer" => value.int_value().map(Value::from).ok_or_else(|| only("integers")),
            "long" => value.long_value().map(Value::from).ok_or_else(|| only("longs")),
            "short" => value.int_value().map(|number| Value::Short(number as i16)).ok_or_else(|| only("shorts")),
            "double" => value.double_value().map(Value::from).ok_or_else(|| only("doubles")),
            "boolean" => value.as_bool().map(Value::from).ok_or_else(|| only("booleans")),
            "date" => time("a date", &|text| dates::variable(text, self.zone, self.dialect).map(Value::Date)),
            "instant" => time("an instant", &|text| dates::instant(text).map(Value::Instant)),
            "localDate" => time("a localDate", &|text| dates::local_date(text).map(Value::LocalDate)),
            "localDateTime" => time("a localDateTime", &|text| dates::local_date_time(text).map(Value::LocalDateTime)),
            "bigDecimal" if big_numbers => number(&|text| text.parse::<Decimal>().ok().map(Value::from)),
            "bigInteger" if big_numbers => number(&|text| big_integer(text).map(Value::from)),
            "uuid" if big_numbers && self.has_uuid => value.as_str().ok_or_else(|| only("Strings")).and_then(|text| {
                Uuid::parse(text).map(Value::Uuid).ok_or_else(|| internal(format!("Invalid UUID string: {text}")))
            }),
            _ => return None,
        };
        Some(if value.is_null() { Ok(Value::Null) } else { converted })
    }
}

/// By way of a decimal, which bounds the number of digits.
fn big_integer(text: &str) -> Option<BigInt> {
    text.parse::<Decimal>().ok().filter(|_| !text.contains(['.', 'e', 'E'])).map(|number| number.to_big_integer())
}

pub const BINARY: &str = "binary";
pub const SERIALIZABLE: &str = "serializable";

/// The `type` that a value is shown with. Null has none.
pub fn type_name(value: &Value, dialect: Dialect) -> Option<&'static str> {
    let big_numbers = dialect.has_big_number_types();
    Some(match value {
        Value::Null => return None,
        Value::String(_) => "string",
        Value::Integer(_) => "integer",
        Value::Long(_) => "long",
        Value::Short(_) => "short",
        Value::Double(_) => "double",
        Value::Boolean(_) => "boolean",
        Value::Date(_) => "date",
        Value::Instant(_) => "instant",
        Value::LocalDate(_) => "localDate",
        Value::LocalDateTime(_) => "localDateTime",
        Value::Json(_) => "json",
        Value::Decimal(_) if big_numbers => "bigDecimal",
        Value::BigInteger(_) if big_numbers => "bigInteger",
        Value::Uuid(_) if big_numbers => "uuid",
        Value::Bytes(_) => BINARY,
        _ => SERIALIZABLE,
    })
}

/// A value as Flowable's REST API shows it: its `type`, and the JSON text of its `value`.
pub fn rest_value(value: &Value, dialect: Dialect) -> (Option<&'static str>, String) {
    let mut out = Writer::default();
    out.value(value, dialect);
    (type_name(value, dialect), out.into_string())
}

/// The inverse of [`rest_value`]. `None` for a value that REST does not show, or that does not fit its type.
pub fn value_from_rest(kind: Option<&str>, json: &Json, dialect: Dialect, zone: &TimeZone) -> Option<Value> {
    if let (Some("double"), Some(not_finite)) = (kind, json.as_str()) {
        return JavaDouble::parse(not_finite).map(Value::Double);
    }
    Converter { dialect, zone, fractions: Fractions::Double, has_uuid: true }.typed("", kind, json).ok()
}

impl Writer {
    pub fn value(&mut self, value: &Value, dialect: Dialect) {
        let big_numbers = dialect.has_big_number_types();
        match value {
            Value::String(text) => self.text(text),
            Value::Integer(number) => self.number(*number),
            Value::Long(number) => self.number(*number),
            Value::Short(number) => self.number(*number),
            Value::Double(number) if number.is_finite() => self.display(JavaDouble(*number)),
            Value::Double(number) => self.quoted(JavaDouble(*number)),
            Value::Boolean(flag) => self.flag(*flag),
            Value::Date(time) if !dialect.prints_shortest_instants() => self.quoted(Printed::Seconds(*time)),
            Value::Date(time) | Value::Instant(time) => self.quoted(Printed::Shortest(*time)),
            Value::LocalDate(date) => self.quoted(date),
            Value::LocalDateTime(time) => self.quoted(time),
            Value::Json(json) => self.display(json),
            Value::Decimal(number) if big_numbers => self.text(&number.to_plain_string()),
            Value::BigInteger(number) if big_numbers => self.quoted(number),
            Value::Uuid(uuid) if big_numbers => self.quoted(uuid),
            _ => self.raw("null"),
        }
    }
}
