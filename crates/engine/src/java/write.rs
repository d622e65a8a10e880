//! Writes a value as `java.io.ObjectOutputStream` would, except that equal parts are not shared.

use std::collections::HashMap;

use jiff::civil;
use num_bigint::Sign;

use super::{Error, JSON_NODE, code};
use crate::value::{BigInt, List, ListKind, Map, Order, Set, Value};

/// A stream from which a JVM reads an equal object.
pub fn write(value: &Value) -> Result<Vec<u8>, Error> {
    if let Value::Opaque(stream) = value {
        return Ok(stream.to_vec());
    }
    let mut writer = Writer { out: code::HEADER.to_vec(), next_handle: code::FIRST_HANDLE, handles: HashMap::new() };
    writer.value(value)?;
    Ok(writer.out)
}

struct Class {
    name: &'static str,
    version: u64,
    flags: u8,
    /// Each field's name and JVM type signature.
    fields: &'static [(&'static str, &'static str)],
    parent: Option<&'static Class>,
}

const PLAIN: u8 = code::SERIALIZABLE;
const CUSTOM: u8 = code::SERIALIZABLE | code::WRITE_METHOD;
const EXTERNAL: u8 = code::EXTERNALIZABLE | code::BLOCK_DATA;

macro_rules! classes {
    ($($constant:ident = $name:expr, $version:literal, $flags:ident, $fields:expr, $parent:expr;)*) => {$(
        const $constant: Class =
            Class { name: $name, version: $version, flags: $flags, fields: &$fields, parent: $parent };
    )*};
}

classes! {
    NUMBER = "java.lang.Number", 0x86ac951d0b94e08b, PLAIN, [], None;
    BOOLEAN = "java.lang.Boolean", 0xcd207280d59cfaee, PLAIN, [("value", "Z")], None;
    SHORT = "java.lang.Short", 0x684d37133460da52, PLAIN, [("value", "S")], Some(&NUMBER);
    INTEGER = "java.lang.Integer", 0x12e2a0a4f7818738, PLAIN, [("value", "I")], Some(&NUMBER);
    LONG = "java.lang.Long", 0x3b8be490cc8f23df, PLAIN, [("value", "J")], Some(&NUMBER);
    DOUBLE = "java.lang.Double", 0x80b3c24a296bfb04, PLAIN, [("value", "D")], Some(&NUMBER);
    BIG_DECIMAL = "java.math.BigDecimal", 0x54c71557f981284f, CUSTOM,
        [("scale", "I"), ("intVal", "Ljava/math/BigInteger;")], Some(&NUMBER);
    BIG_INTEGER = "java.math.BigInteger", 0x8cfc9f1fa93bfb1d, CUSTOM,
        [("bitCount", "I"), ("bitLength", "I"), ("firstNonzeroByteNum", "I"), ("lowestSetBit", "I"), ("signum", "I"),
            ("magnitude", "[B")], Some(&NUMBER);
    UUID = "java.util.UUID", 0xbc9903f7986d852f, PLAIN, [("leastSigBits", "J"), ("mostSigBits", "J")], None;
    DATE = "java.util.Date", 0x686a81014b597419, CUSTOM, [], None;
    TIME = "java.time.Ser", 0x955d84ba1b2248b2, EXTERNAL, [], None;
    JSON = JSON_NODE, 1, EXTERNAL, [], None;
    BYTES = "[B", 0xacf317f8060854e0, PLAIN, [], None;
    OBJECTS = "[Ljava.lang.Object;", 0x90ce589f1073296c, PLAIN, [], None;
    STRINGS = "[Ljava.lang.String;", 0xadd256e7e91d7b47, PLAIN, [], None;
    ARRAY_LIST = "java.util.ArrayList", 0x7881d21d99c7619d, CUSTOM, [("size", "I")], None;
    FIXED_LIST = "java.util.Arrays$ArrayList", 0xd9a43cbecd8806d2, PLAIN, [("a", "[Ljava/lang/Object;")], None;
    HASH_SET = "java.util.HashSet", 0xba44859596b8b734, CUSTOM, [], None;
    LINKED_SET = "java.util.LinkedHashSet", 0xd86cd75a95dd2a1e, PLAIN, [], Some(&HASH_SET);
    HASH_MAP = "java.util.HashMap", 0x0507dac1c31660d1, CUSTOM, [("loadFactor", "F"), ("threshold", "I")], None;
    LINKED_MAP = "java.util.LinkedHashMap", 0x34c04e5c106cc0fb, PLAIN, [("accessOrder", "Z")], Some(&HASH_MAP);
}

const LOAD_FACTOR: [u8; 4] = 0.75f32.to_be_bytes();

struct Writer {
    out: Vec<u8>,
    next_handle: u32,
    /// Class names and type signatures that are already in the stream.
    handles: HashMap<(u8, &'static str), u32>,
}

impl Writer {
    fn value(&mut self, value: &Value) -> Result<(), Error> {
        match value {
            Value::Null => self.out.push(code::NULL),
            Value::Boolean(flag) => self.object(&BOOLEAN, &[u8::from(*flag)]),
            Value::Short(number) => self.object(&SHORT, &number.to_be_bytes()),
            Value::Integer(number) => self.object(&INTEGER, &number.to_be_bytes()),
            Value::Long(number) => self.object(&LONG, &number.to_be_bytes()),
            Value::Double(number) => self.object(&DOUBLE, &number.to_be_bytes()),
            Value::String(text) => self.string(text),
            Value::BigInteger(number) => self.big_integer(number),
            Value::Decimal(number) => {
                self.object(&BIG_DECIMAL, &number.scale().to_be_bytes());
                self.big_integer(&number.unscaled());
                self.out.push(code::END_BLOCK);
            }
            Value::Uuid(uuid) => self.object(&UUID, [uuid.low, uuid.high].map(i64::to_be_bytes).as_flattened()),
            Value::Date(at) => self.custom(&DATE, &[&at.millis().to_be_bytes()]),
            Value::Instant(at) => {
                let (seconds, millis) = (at.millis().div_euclid(1000), at.millis().rem_euclid(1000) as i32);
                self.custom(&TIME, &[&[code::INSTANT], &seconds.to_be_bytes(), &(millis * 1_000_000).to_be_bytes()]);
            }
            Value::LocalDate(day) => self.custom(&TIME, &[&[code::LOCAL_DATE], &date(day.to_civil())]),
            Value::LocalDateTime(wall) => {
                let wall = wall.to_civil();
                self.custom(&TIME, &[&[code::LOCAL_DATE_TIME], &date(wall.date()), &time_of_day(wall.time())]);
            }
            Value::Json(json) => {
                let text = json.to_string();
                self.custom(&JSON, &[&int(text.len()), text.as_bytes()]);
            }
            Value::Bytes(bytes) => self.bytes(bytes),
            Value::List(list) => self.list(list)?,
            Value::Set(set) => self.set(set)?,
            Value::Map(map) => self.map(map)?,
            Value::Opaque(_) => return Err(Error::Inexact("a collection with an object that only a JVM can read")),
        }
        Ok(())
    }

    fn big_integer(&mut self, number: &BigInt) {
        let (signum, magnitude) = match number.to_bytes_be() {
            (Sign::NoSign, _) => (0, Vec::new()),
            (sign, magnitude) => (if sign == Sign::Minus { -1 } else { 1 }, magnitude),
        };
        self.object(&BIG_INTEGER, [-1, -1, -2, -2, signum].map(i32::to_be_bytes).as_flattened());
        self.bytes(&magnitude);
        self.out.push(code::END_BLOCK);
    }

    fn bytes(&mut self, bytes: &[u8]) {
        self.begin(code::ARRAY, &BYTES, &int(bytes.len()));
        self.out.extend(bytes);
    }

    fn list(&mut self, list: &List) -> Result<(), Error> {
        let size = int(list.len());
        match list.kind() {
            ListKind::Growable => {
                self.object(&ARRAY_LIST, &size);
                return self.items(&[&size], list.iter());
            }
            ListKind::Fixed => self.object(&FIXED_LIST, &[]),
            ListKind::Array => {}
        }
        let strings = list.kind() == ListKind::Array && list.iter().all(|item| item.as_str().is_some());
        self.begin(code::ARRAY, if strings { &STRINGS } else { &OBJECTS }, &size);
        list.iter().try_for_each(|item| self.value(item))
    }

    fn set(&mut self, set: &Set) -> Result<(), Error> {
        self.object(if set.order() == Order::Hashed { &HASH_SET } else { &LINKED_SET }, &[]);
        self.items(&[&int(buckets(set.len())), &LOAD_FACTOR, &int(set.len())], set.iter())
    }

    fn map(&mut self, map: &Map) -> Result<(), Error> {
        let (hashed, buckets) = (map.order() == Order::Hashed, buckets(map.len()));
        let threshold = if map.is_empty() { 0 } else { buckets / 4 * 3 };
        self.object(if hashed { &HASH_MAP } else { &LINKED_MAP }, [LOAD_FACTOR, int(threshold)].as_flattened());
        self.items(&[&int(buckets), &int(map.len())], map.iter().flat_map(|(key, value)| [key, value]))?;
        self.out.extend((!hashed).then_some(0));
        Ok(())
    }

    fn custom(&mut self, class: &'static Class, block: &[&[u8]]) {
        self.object(class, &[]);
        self.block(block);
        self.out.push(code::END_BLOCK);
    }

    fn items<'v>(&mut self, block: &[&[u8]], mut items: impl Iterator<Item = &'v Value>) -> Result<(), Error> {
        self.block(block);
        items.try_for_each(|item| self.value(item))?;
        self.out.push(code::END_BLOCK);
        Ok(())
    }

    fn block(&mut self, parts: &[&[u8]]) {
        for chunk in parts.concat().chunks(u8::MAX.into()) {
            self.out.extend([code::BLOCK, chunk.len() as u8]);
            self.out.extend(chunk);
        }
    }

    fn object(&mut self, class: &'static Class, fields: &[u8]) {
        self.begin(code::OBJECT, class, fields);
    }

    fn begin(&mut self, tag: u8, class: &'static Class, data: &[u8]) {
        self.out.push(tag);
        self.class(Some(class));
        self.next_handle += 1;
        self.out.extend(data);
    }

    fn class(&mut self, class: Option<&'static Class>) {
        let Some(class) = class else { return self.out.push(code::NULL) };
        if self.refer(code::CLASS_DESCRIPTION, class.name) {
            return;
        }
        self.out.push(code::CLASS_DESCRIPTION);
        self.name(class.name);
        self.out.extend(class.version.to_be_bytes());
        self.next_handle += 1;
        self.out.extend([class.flags, 0, class.fields.len() as u8]);
        for (name, signature) in class.fields {
            self.out.extend(signature.bytes().next());
            self.name(name);
            if signature.len() > 1 && !self.refer(code::STRING, signature) {
                self.string(signature);
            }
        }
        self.out.push(code::END_BLOCK);
        self.class(class.parent);
    }

    /// Writes a back-reference if it can. Otherwise the next handle is noted as that of `name`.
    fn refer(&mut self, tag: u8, name: &'static str) -> bool {
        let handle = *self.handles.entry((tag, name)).or_insert(self.next_handle);
        if handle != self.next_handle {
            self.out.push(code::REFERENCE);
            self.out.extend(handle.to_be_bytes());
        }
        handle != self.next_handle
    }

    fn name(&mut self, name: &str) {
        self.out.extend((name.len() as u16).to_be_bytes().into_iter().chain(name.bytes()));
    }

    fn string(&mut self, text: &str) {
        let mut bytes = Vec::with_capacity(text.len());
        for unit in text.encode_utf16() {
            let six_bits = |shift: u16| 0x80 | (unit >> shift) as u8 & 0x3f;
            match unit {
                1..0x80 => bytes.push(unit as u8),
                0 | 0x80..0x800 => bytes.extend([0xc0 | (unit >> 6) as u8, six_bits(0)]),
                _ => bytes.extend([0xe0 | (unit >> 12) as u8, six_bits(6), six_bits(0)]),
            }
        }
        match u16::try_from(bytes.len()) {
            Ok(length) => self.out.extend([code::STRING].into_iter().chain(length.to_be_bytes())),
            Err(_) => self.out.extend([code::LONG_STRING].into_iter().chain((bytes.len() as u64).to_be_bytes())),
        }
        self.out.extend(bytes);
        self.next_handle += 1;
    }
}

fn int(length: usize) -> [u8; 4] {
    (length as u32).to_be_bytes()
}

/// The size of a hash table that grew to `entries`.
fn buckets(entries: usize) -> usize {
    (entries * 4).div_ceil(3).next_power_of_two().max(16)
}

fn date(date: civil::Date) -> Vec<u8> {
    [&i32::from(date.year()).to_be_bytes()[..], &[date.month(), date.day()].map(i8::cast_unsigned)].concat()
}

/// `LocalTime.writeExternal` inverts the last part that is not zero, and stops there.
fn time_of_day(time: civil::Time) -> Vec<u8> {
    match ([time.hour(), time.minute(), time.second()].map(i8::cast_unsigned), time.subsec_nanosecond()) {
        ([hour, 0, 0], 0) => vec![!hour],
        ([hour, minute, 0], 0) => vec![hour, !minute],
        ([hour, minute, second], 0) => vec![hour, minute, !second],
        (parts, nanos) => [&parts[..], &nanos.to_be_bytes()].concat(),
    }
}
