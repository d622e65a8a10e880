//! Doubles as Java prints and reads them.

use std::fmt;

use num_bigint::BigUint;
use num_traits::ToPrimitive;

use super::java_trim;

/// Displays as `Double.toString` does up to JDK 18: `100.0`, `1.0E7`, `NaN`.
#[derive(Clone, Copy, Debug)]
pub struct JavaDouble(pub f64);

impl JavaDouble {
    /// `Double.valueOf`, without its hexadecimal form.
    pub fn parse(text: &str) -> Option<f64> {
        let text = java_trim(text);
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        if unsigned == "NaN" || unsigned == "Infinity" {
            return text.parse().ok();
        }
        let number = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text);
        unsigned.starts_with(|first: char| first.is_ascii_digit() || first == '.').then(|| number.parse().ok())?
    }
}

impl fmt::Display for JavaDouble {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_nan() {
            return f.write_str("NaN");
        }
        if self.0.is_sign_negative() {
            f.write_str("-")?;
        }
        let magnitude = self.0.abs();
        if magnitude.is_infinite() {
            return f.write_str("Infinity");
        }
        if magnitude == 0.0 {
            return f.write_str("0.0");
        }
        let (digits, exponent) = digits(magnitude);
        let with_point = |f: &mut fmt::Formatter<'_>, whole: usize| match digits.split_at_checked(whole) {
            Some((whole, fraction)) if !fraction.is_empty() => write!(f, "{whole}.{fraction}"),
            _ => write!(f, "{digits:0<whole$}.0"),
        };
        match exponent {
            0..7 => with_point(f, exponent as usize + 1),
            -3..0 => write!(f, "0.{}{digits}", &"00"[..(-1 - exponent) as usize]),
            _ => with_point(f, 1).and_then(|()| write!(f, "E{exponent}")),
        }
    }
}

/// The digits of a positive double, and the power of ten of the first.
///
/// These JDKs (`FloatingDecimal`) do not always find the shortest digits: 2e23 is `1.9999999999999998E23`.
fn digits(number: f64) -> (String, i32) {
    if number < 2f64.powi(63) && number.fract() == 0.0 {
        return whole_digits(number as u64);
    }
    let bits = number.to_bits();
    let (mantissa, exponent) = match bits >> 52 {
        0 => (bits, -1074),
        biased => (bits & ((1 << 52) - 1) | 1 << 52, biased as i32 - 1075),
    };
    let everyday = (1e-3..1e7).contains(&number) && !mantissa.is_power_of_two();
    if everyday {
        let shortest = format!("{number:e}");
        if let Some((digits, Ok(exponent))) = shortest.split_once('e').map(|(digits, power)| (digits, power.parse())) {
            return (digits.replace('.', ""), exponent);
        }
    }
    generated_digits(mantissa, exponent)
}

/// Whole numbers print every digit, except those worth less than a quarter of the gap between doubles.
fn whole_digits(number: u64) -> (String, i32) {
    let noise = 10u64.pow((number >> 54).checked_ilog2().map_or(0, |power| (1u64 << power).ilog10()));
    let text = ((number + noise / 2) / noise * noise).to_string();
    (text.trim_end_matches('0').to_owned(), text.len() as i32 - 1)
}

/// Steele and White's digit generation for `mantissa` × 2^`exponent`, with the JDK's margins and overflows.
fn generated_digits(mantissa: u64, exponent: i32) -> (String, i32) {
    let top_bit = exponent + mantissa.ilog2() as i32;
    let normalized = mantissa as f64 / (1u64 << mantissa.ilog2()) as f64;
    // The JDK's estimate of the logarithm. It can be one too high, which shows as a leading zero.
    let mut power = ((normalized - 1.5) * 0.289529654 + 0.176091259 + f64::from(top_bit) * std::f64::consts::LOG10_2)
        .floor() as i32;
    let Scaled { mut rest, unit, mut margin, word } = Scaled::new(mantissa, exponent, power);

    let mut digits = Vec::with_capacity(20);
    let ten_units = &unit * 10u8;
    let mut first = true;
    let round_up = loop {
        let digit = (&rest / &unit).to_u8().unwrap_or(0);
        rest = rest % &unit * 10u8;
        margin *= 10u8;
        let reach = &rest + &margin;
        let (low, high) = match word {
            Some(bits) if margin.bits() >= bits => (true, true),
            Some(bits) => (rest < margin, reach.bits() < bits && reach > ten_units),
            None => (rest < margin, reach >= ten_units),
        };
        if first && digit == 0 && !high {
            power -= 1;
        } else {
            digits.push(digit);
        }
        let needs_fraction = std::mem::take(&mut first) && !(-3..8).contains(&power);
        match (low, high) {
            _ if needs_fraction => {}
            (false, false) => {}
            (true, true) => break (&rest << 1u8).cmp(&ten_units).then((digit % 2).cmp(&0)).is_gt(),
            (_, high) => break high,
        }
    };
    if round_up {
        match digits.iter().rposition(|&digit| digit < 9) {
            Some(last) => {
                digits[last] += 1;
                digits[last + 1..].fill(0);
            }
            None => {
                digits.fill(0);
                digits[0] = 1;
                power += 1;
            }
        }
    }
    (digits.into_iter().map(|digit| char::from(b'0' + digit)).collect(), power)
}

/// The number as `rest / unit`, scaled so that its first digit is whole. Text within `margin` reads back the same.
struct Scaled {
    rest: BigUint,
    unit: BigUint,
    margin: BigUint,
    /// The width of the machine word that the JDK computes in, where it does.
    word: Option<u64>,
}

impl Scaled {
    fn new(mantissa: u64, exponent: i32, power: i32) -> Self {
        let zeros = mantissa.trailing_zeros();
        let odd = mantissa >> zeros;
        let (rest_fives, unit_fives) = ((-power).max(0), power.max(0));
        let rest_twos = exponent + zeros as i32 + rest_fives;
        let margin_twos = exponent - 1 + rest_fives - i32::from(odd == 1);
        let common = margin_twos.min(unit_fives);
        let scale = |fives: i32, twos: i32| BigUint::from(5u8).pow(fives as u32) << (twos - common);
        let five_bits = |fives: i32| if fives == 0 { 0 } else { BigUint::from(5u8).pow(fives as u32).bits() as i32 };

        let rest_bits = odd.ilog2() as i32 + 1 + rest_twos - common + five_bits(rest_fives);
        let unit_bits = unit_fives - common + 1 + five_bits(unit_fives + 1);
        Self {
            rest: scale(rest_fives, rest_twos) * odd,
            unit: scale(unit_fives, unit_fives),
            margin: scale(rest_fives, margin_twos),
            word: [32, 64].into_iter().find(|&word| rest_bits.max(unit_bits) < word as i32),
        }
    }
}
