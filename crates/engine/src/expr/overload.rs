//! Java methods, and how JUEL picks one and converts its arguments (`javax.el.Util`).

use super::coerce;
use super::fault::{Fault, Result};
use crate::Dialect;
use crate::time::TimeZone;
use crate::value::{BigInt, Decimal, Rounding, Value};

/// One overload of a method of `T`.
pub(super) struct Method<T: ?Sized> {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    pub run: fn(&T, &mut Invocation) -> Result<Value>,
}

pub(super) const fn method<T: ?Sized>(
    name: &'static str,
    parameters: &'static [Parameter],
    run: fn(&T, &mut Invocation) -> Result<Value>,
) -> Method<T> {
    Method { name, parameters, run }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parameter {
    Object,
    String,
    CharSequence,
    Int,
    Long,
    Double,
    Boolean,
    Char,
    BigDecimal,
    BigInteger,
    RoundingMode,
    Date,
    Collection,
    /// A class of which no value can be an instance.
    Foreign,
}

/// How well an argument matches a parameter. An overload is as good as its worst match.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Assignable,
    Coercible,
}

/// A call in progress: its arguments, and what it did to its receiver.
pub(crate) struct Invocation<'a> {
    pub arguments: Vec<Value>,
    pub zone: &'a TimeZone,
    pub dialect: Dialect,
    /// The receiver's new content.
    pub changed: Option<Value>,
    pub origin: Origin,
    coerces: bool,
}

/// Which Java object a result is. A later change to it must reach the variable that holds it.
pub(crate) enum Origin {
    New,
    Receiver,
    /// The receiver's element or member with this key.
    Part(Value),
}

const ROUNDING_MODES: [(&str, Rounding); 8] = [
    ("UP", Rounding::Up),
    ("DOWN", Rounding::Down),
    ("CEILING", Rounding::Ceiling),
    ("FLOOR", Rounding::Floor),
    ("HALF_UP", Rounding::HalfUp),
    ("HALF_DOWN", Rounding::HalfDown),
    ("HALF_EVEN", Rounding::HalfEven),
    ("UNNECESSARY", Rounding::Unnecessary),
];

impl<'a> Invocation<'a> {
    pub fn new(arguments: Vec<Value>, zone: &'a TimeZone, dialect: Dialect) -> Self {
        Self { arguments, zone, dialect, changed: None, origin: Origin::New, coerces: true }
    }

    /// For scripts. Nashorn converts arguments by other rules than JUEL, so a call that needs either is refused.
    pub fn without_coercion(self) -> Self {
        Self { coerces: false, ..self }
    }

    /// Runs the best overload of `name`, or gives `None` if none has this many parameters.
    pub(super) fn dispatch<T: ?Sized>(
        &mut self,
        methods: &[Method<T>],
        receiver: &T,
        name: &str,
    ) -> Option<Result<Value>> {
        let count = self.arguments.len();
        let overloads = || methods.iter().filter(|method| method.name == name && method.parameters.len() == count);
        overloads().next()?;
        Some(self.choose(overloads(), name).and_then(|method| {
            for (argument, parameter) in self.arguments.iter_mut().zip(method.parameters) {
                *argument = parameter.convert(argument, self.zone)?;
            }
            (method.run)(receiver, self)
        }))
    }

    fn choose<'m, T: ?Sized>(
        &self,
        overloads: impl Iterator<Item = &'m Method<T>>,
        name: &str,
    ) -> Result<&'m Method<T>> {
        let mut ranked = Vec::new();
        for method in overloads {
            let fits =
                method.parameters.iter().zip(&self.arguments).map(|(parameter, value)| parameter.fit(value, self.zone));
            if let Some(fits) = fits.collect::<Result<Option<Vec<_>>>>()? {
                let vagueness = method.parameters.iter().filter(|&&parameter| parameter == Parameter::Object).count();
                ranked.push(((fits.into_iter().max(), vagueness), method));
            }
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let is_plain = |(parameter, value): (&Parameter, &Value)| match (parameter, value) {
            (Parameter::Long | Parameter::Double, Value::Integer(_)) | (Parameter::Object, _) => true,
            _ => matches!(parameter.fit(value, self.zone), Ok(Some(Fit::Exact | Fit::Assignable))),
        };
        let needs_no_coercion = |method: &Method<T>| method.parameters.iter().zip(&self.arguments).all(is_plain);
        if !self.coerces && !ranked.first().is_some_and(|(_, best)| needs_no_coercion(best)) {
            return Err(Fault::Unsupported(format!("{name} with arguments of these types")));
        }
        match ranked[..] {
            [(first, _), (second, _), ..] if first == second => {
                Err(Fault::UnknownMethod(format!("{name} is ambiguous")))
            }
            [(_, method), ..] => Ok(method),
            [] => Err(Fault::UnknownMethod(format!("{name} does not take such arguments"))),
        }
    }

    pub(super) fn value(&self, index: usize) -> Value {
        self.arguments[index].clone()
    }

    pub(super) fn text(&self, index: usize) -> Result<&str> {
        self.arguments[index].as_str().ok_or_else(null_argument)
    }

    pub(super) fn int(&self, index: usize) -> Result<i32> {
        coerce::int(&self.arguments[index])
    }

    pub(super) fn long(&self, index: usize) -> Result<i64> {
        coerce::long(&self.arguments[index])
    }

    pub(super) fn decimal(&self, index: usize) -> Result<Decimal> {
        coerce::decimal(self.present(index)?)
    }

    pub(super) fn big_integer(&self, index: usize) -> Result<BigInt> {
        coerce::big_integer(self.present(index)?)
    }

    fn present(&self, index: usize) -> Result<&Value> {
        Some(&self.arguments[index]).filter(|value| !value.is_null()).ok_or_else(null_argument)
    }

    pub(super) fn collection(&self, index: usize) -> Result<&[Value]> {
        self.arguments[index].as_collection().ok_or_else(null_argument)
    }

    /// A `RoundingMode` by its name, or by the number of `BigDecimal`'s constant.
    pub(super) fn rounding(&self, index: usize) -> Result<Rounding> {
        let mode = match &self.arguments[index] {
            Value::Integer(number) => usize::try_from(*number).ok().and_then(|number| ROUNDING_MODES.get(number)),
            other => ROUNDING_MODES.iter().find(|(name, _)| other.as_str() == Some(name)),
        };
        mode.map(|(_, mode)| *mode).ok_or_else(|| Fault::failed("invalid rounding mode"))
    }
}

pub(super) fn null_argument() -> Fault {
    Fault::failed("an argument is null")
}

impl Parameter {
    fn fit(self, value: &Value, zone: &TimeZone) -> Result<Option<Fit>> {
        Ok(Some(match (self, value) {
            (_, Value::Null) => Fit::Coercible,
            (Self::String, Value::String(_))
            | (Self::BigDecimal, Value::Decimal(_))
            | (Self::BigInteger, Value::BigInteger(_))
            | (Self::Date, Value::Date(_)) => Fit::Exact,
            (Self::Object, _)
            | (Self::CharSequence, Value::String(_))
            | (Self::Int, Value::Integer(_))
            | (Self::Long, Value::Long(_))
            | (Self::Double, Value::Double(_))
            | (Self::Boolean, Value::Boolean(_)) => Fit::Assignable,
            (Self::Collection, _) if value.as_collection().is_some() => Fit::Assignable,
            _ => match self.convert(value, zone) {
                Ok(_) => Fit::Coercible,
                Err(Fault::Failed(_)) => return Ok(None),
                Err(fault) => return Err(fault),
            },
        }))
    }

    pub fn convert(self, value: &Value, zone: &TimeZone) -> Result<Value> {
        let is_primitive = matches!(self, Self::Int | Self::Long | Self::Double | Self::Boolean | Self::Char);
        Ok(match (self, value) {
            (_, Value::Null) if !is_primitive => Value::Null,
            (Self::Object, _)
            | (Self::String | Self::CharSequence | Self::Char, Value::String(_))
            | (Self::Date, Value::Date(_)) => value.clone(),
            (Self::Collection, _) if value.as_collection().is_some() => value.clone(),
            (Self::RoundingMode, Value::String(text)) if ROUNDING_MODES.iter().any(|(name, _)| *name == &**text) => {
                value.clone()
            }
            (Self::String, _) => (&*coerce::string(value, zone)?).into(),
            (Self::Int | Self::Char, _) => coerce::int(value)?.into(),
            (Self::Long, _) => coerce::long(value)?.into(),
            (Self::Double, _) => coerce::double(value)?.into(),
            (Self::Boolean, _) => coerce::boolean(value)?.into(),
            (Self::BigDecimal, _) => coerce::decimal(value)?.into(),
            (Self::BigInteger, _) => coerce::big_integer(value)?.into(),
            (_, Value::Opaque(_)) => return Err(coerce::opaque()),
            _ if coerce::is_blank(value) => Value::Null,
            _ => return Err(Fault::Failed(format!("cannot coerce this {} to {self:?}", value.java_class()))),
        })
    }
}
