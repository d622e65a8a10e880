//! A bound on values that expressions build, which could otherwise double at every step.

use super::{Json, MAX_DEPTH, Value};

/// The most text or content, in bytes, that an expression or a script may produce.
pub const MAX_SIZE: usize = 16 << 20;

impl Value {
    /// Whether it is small and shallow enough to be stored. The cost of asking is bounded too.
    pub(crate) fn is_within_limits(&self) -> bool {
        Budget(MAX_SIZE).value(self, MAX_DEPTH).is_some()
    }

    pub(crate) fn nests_within(&self, levels: usize) -> bool {
        Budget(usize::MAX).value(self, levels).is_some()
    }
}

struct Budget(usize);

impl Budget {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0.checked_sub(bytes + 1)?;
        Some(())
    }

    /// A decimal digit holds a little over three bits.
    fn digits(&mut self, bits: u64) -> Option<()> {
        self.spend(1 + bits as usize / 3)
    }

    fn value(&mut self, value: &Value, levels: usize) -> Option<()> {
        match value {
            Value::String(text) => self.spend(text.len()),
            Value::Bytes(bytes) | Value::Opaque(bytes) => self.spend(bytes.len()),
            Value::Decimal(number) => self.digits(number.bits()),
            Value::BigInteger(number) => self.digits(number.bits()),
            Value::Json(json) => self.json(json, levels),
            Value::List(list) => self.each(list.iter(), levels, Self::value),
            Value::Set(set) => self.each(set.iter(), levels, Self::value),
            Value::Map(map) => self.each(map.iter().flat_map(|(key, value)| [key, value]), levels, Self::value),
            _ => self.spend(1),
        }
    }

    fn json(&mut self, json: &Json, levels: usize) -> Option<()> {
        match json {
            Json::String(text) => self.spend(text.len()),
            Json::Number(number) => self.spend(number.as_str().len()),
            Json::Array(items) => self.each(items.iter(), levels, Self::json),
            Json::Object(object) => self.each(object.iter(), levels, |budget, (key, member), levels| {
                budget.spend(key.len())?;
                budget.json(member, levels)
            }),
            _ => self.spend(1),
        }
    }

    fn each<T>(
        &mut self,
        mut parts: impl Iterator<Item = T>,
        levels: usize,
        measure: impl Fn(&mut Self, T, usize) -> Option<()>,
    ) -> Option<()> {
        let below = levels.checked_sub(1)?;
        self.spend(1)?;
        parts.try_for_each(|part| measure(self, part, below))
    }
}
