//! Java's `BigDecimal`.

use std::{cmp::Ordering, fmt, str::FromStr, sync::Arc};

use num_bigint::{BigInt, Sign};
use num_traits::{Signed, ToPrimitive, Zero};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An exact decimal that keeps its scale: `100.00` is not `100`. Use [`Decimal::compare`] for numeric order.
#[derive(Clone)]
pub struct Decimal(Repr);

/// A number is `Small` whenever it fits.
#[derive(Clone)]
enum Repr {
    Small(rust_decimal::Decimal),
    Big { unscaled: Arc<BigInt>, scale: i32 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecimalError {
    #[error("not a decimal number")]
    Malformed,
    #[error("a decimal may have at most {} digits, and an exponent of that size", Decimal::MAX_DIGITS)]
    TooLarge,
    #[error("division by zero")]
    DivisionByZero,
    #[error("rounding necessary")]
    Inexact,
}

/// `java.math.RoundingMode`, in the order of the `ROUND_*` constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Up,
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfDown,
    HalfEven,
    Unnecessary,
}

type Result<T> = std::result::Result<T, DecimalError>;

impl Decimal {
    /// Bounds digits and scale, so that no operation on a number such as `1e999999999` can run away.
    pub const MAX_DIGITS: u32 = 100_000;
    /// A digit takes a little under 10/3 bits.
    pub(crate) const MAX_BITS: u64 = Self::MAX_DIGITS as u64 * 10 / 3;

    /// `unscaled` × 10^-`scale`.
    pub fn new(unscaled: BigInt, scale: i64) -> Result<Self> {
        if scale.unsigned_abs() > u64::from(Self::MAX_DIGITS) || unscaled.bits() > Self::MAX_BITS {
            return Err(DecimalError::TooLarge);
        }
        let small = unscaled.to_i128().zip(u32::try_from(scale).ok());
        Ok(Self(
            match small.map(|(unscaled, scale)| rust_decimal::Decimal::try_from_i128_with_scale(unscaled, scale)) {
                Some(Ok(small)) => Repr::Small(small),
                _ => Repr::Big { unscaled: Arc::new(unscaled), scale: scale as i32 },
            },
        ))
    }

    /// `new BigDecimal(double)`: the exact binary value, so 0.1 has 55 digits.
    pub fn from_f64_exact(number: f64) -> Result<Self> {
        if !number.is_finite() {
            return Err(DecimalError::Malformed);
        }
        if number.fract() == 0.0 && number.abs() < 2f64.powi(63) {
            return Ok(Self::from(number as i64));
        }
        let (mantissa, exponent, sign) = num_traits::Float::integer_decode(number);
        let exponent = i64::from(exponent) + i64::from(mantissa.trailing_zeros());
        let odd = BigInt::from(mantissa >> mantissa.trailing_zeros()) * sign;
        match u32::try_from(-exponent) {
            Ok(scale) => Self::new(odd * BigInt::from(5).pow(scale), -exponent),
            Err(_) => Self::new(odd << exponent, 0),
        }
    }

    pub fn unscaled(&self) -> BigInt {
        match &self.0 {
            Repr::Small(small) => small.mantissa().into(),
            Repr::Big { unscaled, .. } => BigInt::clone(unscaled),
        }
    }

    pub fn scale(&self) -> i32 {
        match &self.0 {
            Repr::Small(small) => small.scale() as i32,
            Repr::Big { scale, .. } => *scale,
        }
    }

    pub fn precision(&self) -> usize {
        self.digits().len()
    }

    /// The length of the unscaled value in binary.
    pub(super) fn bits(&self) -> u64 {
        match &self.0 {
            Repr::Small(small) => (u128::BITS - small.mantissa().unsigned_abs().leading_zeros()).into(),
            Repr::Big { unscaled, .. } => unscaled.bits(),
        }
    }

    pub fn signum(&self) -> i32 {
        match &self.0 {
            Repr::Small(small) => small.mantissa().signum() as i32,
            Repr::Big { unscaled, .. } => i32::from(unscaled.is_positive()) - i32::from(unscaled.is_negative()),
        }
    }

    pub fn negate(&self) -> Self {
        Self(match &self.0 {
            Repr::Small(small) => Repr::Small(-small),
            Repr::Big { unscaled, scale } => Repr::Big { unscaled: Arc::new(-&**unscaled), scale: *scale },
        })
    }

    pub fn plus(&self, other: &Self) -> Result<Self> {
        let scale = self.scale().max(other.scale());
        self.small_result(other, scale, rust_decimal::Decimal::checked_add)
            .map_or_else(|| Self::new(self.unscaled_at(scale) + other.unscaled_at(scale), scale.into()), Ok)
    }

    pub fn minus(&self, other: &Self) -> Result<Self> {
        self.plus(&other.negate())
    }

    pub fn times(&self, other: &Self) -> Result<Self> {
        let scale = self.scale() + other.scale();
        self.small_result(other, scale, rust_decimal::Decimal::checked_mul)
            .map_or_else(|| Self::new(self.unscaled() * other.unscaled(), scale.into()), Ok)
    }

    pub fn divide(&self, divisor: &Self, scale: i32, rounding: Rounding) -> Result<Self> {
        if divisor.signum() == 0 {
            return Err(DecimalError::DivisionByZero);
        }
        if scale.unsigned_abs() > Self::MAX_DIGITS {
            return Err(DecimalError::TooLarge);
        }
        let common = self.scale().max(divisor.scale() + scale);
        let quotient = rounding.divide(&self.unscaled_at(common), &divisor.unscaled_at(common - scale))?;
        Self::new(quotient, scale.into())
    }

    /// `divide(BigDecimal)`: exact, at the scale nearest to the difference of the scales.
    pub fn divide_exactly(&self, divisor: &Self) -> Result<Self> {
        let preferred = self.scale() - divisor.scale();
        // A quotient that ends needs at most one more digit for each factor of two in the divisor.
        let longest = preferred.saturating_add(divisor.unscaled().bits() as i32);
        self.divide(divisor, longest, Rounding::Unnecessary)?.shortened(preferred)
    }

    /// It has the sign of the dividend.
    pub(crate) fn remainder(&self, divisor: &Self) -> Result<Self> {
        self.minus(&self.divide(divisor, 0, Rounding::Down)?.times(divisor)?)
    }

    pub fn with_scale(&self, scale: i32, rounding: Rounding) -> Result<Self> {
        self.divide(&Self::from(1), scale, rounding)
    }

    pub fn strip_trailing_zeros(&self) -> Result<Self> {
        if self.signum() == 0 { Ok(Self::from(0)) } else { self.shortened(i32::MIN) }
    }

    /// `compareTo`, which ignores scale.
    pub fn compare(&self, other: &Self) -> Ordering {
        if let (Repr::Small(a), Repr::Small(b)) = (&self.0, &other.0) {
            return a.cmp(b);
        }
        let scale = self.scale().max(other.scale());
        self.unscaled_at(scale).cmp(&other.unscaled_at(scale))
    }

    /// Drops the fraction.
    pub fn to_big_integer(&self) -> BigInt {
        match u32::try_from(self.scale()) {
            Ok(scale) => self.unscaled() / power_of_ten(scale),
            Err(_) => self.unscaled_at(0),
        }
    }

    pub fn to_f64(&self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    /// `toPlainString`: never an exponent.
    pub fn to_plain_string(&self) -> String {
        let (sign, digits) = (self.sign(), self.digits());
        let places = self.scale().unsigned_abs() as usize;
        match digits.len().checked_sub(places) {
            _ if self.scale() <= 0 && self.signum() == 0 => digits,
            _ if self.scale() <= 0 => format!("{sign}{digits}{}", "0".repeat(places)),
            Some(whole @ 1..) => format!("{sign}{}.{}", &digits[..whole], &digits[whole..]),
            _ => format!("{sign}0.{}{digits}", "0".repeat(places - digits.len())),
        }
    }

    /// rust_decimal rounds in silence by lowering the scale, so its result counts only at Java's scale.
    fn small_result(
        &self,
        other: &Self,
        scale: i32,
        operation: fn(rust_decimal::Decimal, rust_decimal::Decimal) -> Option<rust_decimal::Decimal>,
    ) -> Option<Self> {
        let (Repr::Small(a), Repr::Small(b)) = (&self.0, &other.0) else { return None };
        operation(*a, *b).filter(|result| result.scale() as i32 == scale).map(|result| Self(Repr::Small(result)))
    }

    /// The unscaled value at a scale that is not below the number's own.
    fn unscaled_at(&self, scale: i32) -> BigInt {
        self.unscaled() * power_of_ten(scale.abs_diff(self.scale()))
    }

    /// Drops trailing zeros, down to `least_scale`.
    fn shortened(&self, least_scale: i32) -> Result<Self> {
        let digits = self.digits();
        let zeros =
            if self.signum() == 0 { u32::MAX } else { (digits.len() - digits.trim_end_matches('0').len()) as u32 };
        let zeros = zeros.min(self.scale().abs_diff(least_scale));
        Self::new(self.unscaled() / power_of_ten(zeros), i64::from(self.scale()) - i64::from(zeros))
    }

    fn digits(&self) -> String {
        match &self.0 {
            Repr::Small(small) => small.mantissa().unsigned_abs().to_string(),
            Repr::Big { unscaled, .. } => unscaled.magnitude().to_string(),
        }
    }

    fn sign(&self) -> &'static str {
        if self.signum() < 0 { "-" } else { "" }
    }
}

fn power_of_ten(exponent: u32) -> BigInt {
    BigInt::from(10).pow(exponent)
}

impl Rounding {
    fn divide(self, dividend: &BigInt, divisor: &BigInt) -> Result<BigInt> {
        let (quotient, remainder) = (dividend / divisor, dividend % divisor);
        if remainder.is_zero() {
            return Ok(quotient);
        }
        let positive = dividend.sign() * divisor.sign() == Sign::Plus;
        let half = (remainder.magnitude() * 2u8).cmp(divisor.magnitude());
        let away_from_zero = match self {
            Self::Up => true,
            Self::Down => false,
            Self::Ceiling => positive,
            Self::Floor => !positive,
            Self::HalfUp => half.is_ge(),
            Self::HalfDown => half.is_gt(),
            Self::HalfEven => half.is_gt() || half.is_eq() && quotient.bit(0),
            Self::Unnecessary => return Err(DecimalError::Inexact),
        };
        Ok(if away_from_zero { quotient + if positive { 1 } else { -1 } } else { quotient })
    }
}

impl From<i64> for Decimal {
    fn from(number: i64) -> Self {
        Self(Repr::Small(number.into()))
    }
}

/// As `new BigDecimal(String)`.
impl FromStr for Decimal {
    type Err = DecimalError;

    fn from_str(text: &str) -> Result<Self> {
        let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i32 = exponent.parse().map_err(|_| DecimalError::Malformed)?;
        let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
        let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let digits = [whole, fraction].concat();
        if !digits.bytes().all(|digit| digit.is_ascii_digit()) {
            return Err(DecimalError::Malformed);
        }
        // The slack lets every number that arithmetic can produce be read back.
        if digits.len() > 2 * Self::MAX_DIGITS as usize {
            return Err(DecimalError::TooLarge);
        }
        let magnitude: BigInt = digits.parse().map_err(|_| DecimalError::Malformed)?;
        Self::new(
            if number.starts_with('-') { -magnitude } else { magnitude },
            fraction.len() as i64 - i64::from(exponent),
        )
    }
}

/// As `BigDecimal.toString`, which reads back with the same digits and scale.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = self.digits();
        let exponent = digits.len() as i64 - 1 - i64::from(self.scale());
        if self.scale() >= 0 && exponent >= -6 {
            return f.write_str(&self.to_plain_string());
        }
        let (first, rest) = digits.split_at(1);
        write!(f, "{}{first}{}{rest}E{exponent:+}", self.sign(), if rest.is_empty() { "" } else { "." })
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.scale() == other.scale() && self.compare(other).is_eq()
    }
}

impl Eq for Decimal {}

impl Serialize for Decimal {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.to_string())
    }
}

impl<'de> Deserialize<'de> for Decimal {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
