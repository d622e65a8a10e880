//! `java.lang.Number` and its subclasses.

use num_traits::Signed;

use super::int;
use crate::expr::ast::Arithmetic;
use crate::expr::fault::Result;
use crate::expr::operators::big_result;
use crate::expr::overload::Parameter::{BigDecimal, BigInteger, Foreign, Int, RoundingMode};
use crate::expr::overload::{Invocation, Method, method, null_argument};
use crate::value::{BigInt, Decimal, Rounding, Value};

pub(super) const NUMBER: &[Method<Value>] = &[
    method("shortValue", &[], |this, _| Ok(this.int_value().map(|number| number as i16).into())),
    method("intValue", &[], |this, _| Ok(this.int_value().into())),
    method("longValue", &[], |this, _| Ok(this.long_value().into())),
    method("doubleValue", &[], |this, _| Ok(this.double_value().into())),
];

/// Getters, which expressions reach as properties.
pub(super) const DOUBLE: &[Method<f64>] = &[
    method("isNaN", &[], |this, _| Ok(this.is_nan().into())),
    method("isInfinite", &[], |this, _| Ok(this.is_infinite().into())),
];

pub(super) const DECIMAL: &[Method<Decimal>] = &[
    method("add", &[BigDecimal], |this, call| Ok(this.plus(&call.decimal(0)?)?.into())),
    method("add", &[BigDecimal, Foreign], no_math_context),
    method("subtract", &[BigDecimal], |this, call| Ok(this.minus(&call.decimal(0)?)?.into())),
    method("multiply", &[BigDecimal], |this, call| Ok(this.times(&call.decimal(0)?)?.into())),
    method("divide", &[BigDecimal], |this, call| Ok(this.divide_exactly(&call.decimal(0)?)?.into())),
    method("divide", &[BigDecimal, Int], divide_keeping_scale),
    method("divide", &[BigDecimal, RoundingMode], divide_keeping_scale),
    method("divide", &[BigDecimal, Foreign], no_math_context),
    method("divide", &[BigDecimal, Int, Int], divide_to_scale),
    method("divide", &[BigDecimal, Int, RoundingMode], divide_to_scale),
    method("setScale", &[Int], |this, call| Ok(this.with_scale(call.int(0)?, Rounding::Unnecessary)?.into())),
    method("setScale", &[Int, Int], set_scale),
    method("setScale", &[Int, RoundingMode], set_scale),
    method("negate", &[], |this, _| Ok(this.negate().into())),
    method("abs", &[], |this, _| Ok(if this.signum() < 0 { this.negate() } else { this.clone() }.into())),
    method("min", &[BigDecimal], |this, call| {
        Ok(std::cmp::min_by(this.clone(), call.decimal(0)?, Decimal::compare).into())
    }),
    // Of two equal numbers, Java keeps the receiver and `max_by` its second argument.
    method("max", &[BigDecimal], |this, call| {
        Ok(std::cmp::max_by(call.decimal(0)?, this.clone(), Decimal::compare).into())
    }),
    method("signum", &[], |this, _| Ok(this.signum().into())),
    method("scale", &[], |this, _| Ok(this.scale().into())),
    method("precision", &[], |this, _| int(this.precision())),
    method("stripTrailingZeros", &[], |this, _| Ok(this.strip_trailing_zeros()?.into())),
    method("toPlainString", &[], |this, _| Ok(this.to_plain_string().into())),
    method("toBigInteger", &[], |this, _| Ok(this.to_big_integer().into())),
];

pub(super) const BIG_INTEGER: &[Method<BigInt>] = &[
    method("add", &[BigInteger], |this, call| big(Arithmetic::Add, this, call)),
    method("subtract", &[BigInteger], |this, call| big(Arithmetic::Subtract, this, call)),
    method("multiply", &[BigInteger], |this, call| big(Arithmetic::Multiply, this, call)),
    method("divide", &[BigInteger], |this, call| big(Arithmetic::Divide, this, call)),
    method("negate", &[], |this, _| Ok((-this).into())),
    method("abs", &[], |this, _| Ok(this.abs().into())),
    method("min", &[BigInteger], |this, call| Ok(call.big_integer(0)?.min(this.clone()).into())),
    method("max", &[BigInteger], |this, call| Ok(call.big_integer(0)?.max(this.clone()).into())),
    method("signum", &[], |this, _| Ok((this.cmp(&BigInt::ZERO) as i32).into())),
];

fn divide_keeping_scale(this: &Decimal, call: &mut Invocation) -> Result<Value> {
    Ok(this.divide(&call.decimal(0)?, this.scale(), call.rounding(1)?)?.into())
}

fn divide_to_scale(this: &Decimal, call: &mut Invocation) -> Result<Value> {
    Ok(this.divide(&call.decimal(0)?, call.int(1)?, call.rounding(2)?)?.into())
}

fn set_scale(this: &Decimal, call: &mut Invocation) -> Result<Value> {
    Ok(this.with_scale(call.int(0)?, call.rounding(1)?)?.into())
}

/// The only `MathContext` that an expression can supply is null.
fn no_math_context(_: &Decimal, _: &mut Invocation) -> Result<Value> {
    Err(null_argument())
}

fn big(operator: Arithmetic, this: &BigInt, call: &Invocation) -> Result<Value> {
    Ok(big_result(operator, this.clone(), call.big_integer(0)?)?.into())
}
