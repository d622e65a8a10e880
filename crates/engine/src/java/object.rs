//! The classes that can be read, and the value that each stands for.

use std::rc::Rc;

use jiff::civil;
use num_bigint::Sign;

use super::input::Input;
use super::{Error, JSON_NODE, code};
use crate::time::Timestamp;
use crate::value::{BigInt, Decimal, Json, List, ListKind, Map, Order, Set, Uuid, Value};

const TOO_MANY_DIGITS: Error = Error::Inexact("a number with more digits than the limit");
const MISSHAPEN: Error = Error::Malformed("an object lacks what its class writes");

/// An object as it stands in the stream, with the data of all its classes.
#[derive(Default)]
pub struct Object {
    pub fields: Vec<(Rc<str>, Field)>,
    /// The primitives of its custom data.
    pub block: Vec<u8>,
    /// The objects of its custom data.
    pub items: Vec<Value>,
}

pub enum Field {
    Bits(i64),
    Object(Value),
}

type Converter = fn(Object) -> Result<Value, Error>;

pub fn converter(class: &str) -> Option<Converter> {
    Some(match class {
        "java.lang.Boolean" => |object| Ok(Value::Boolean(object.bits("value")? != 0)),
        "java.lang.Short" => |object| Ok(Value::Short(object.bits("value")? as i16)),
        "java.lang.Integer" => |object| Ok(Value::Integer(object.bits("value")? as i32)),
        "java.lang.Long" => |object| Ok(Value::Long(object.bits("value")?)),
        "java.lang.Double" => |object| Ok(Value::Double(f64::from_bits(object.bits("value")?.cast_unsigned()))),
        "java.math.BigInteger" => big_integer,
        "java.math.BigDecimal" => big_decimal,
        "java.util.UUID" => {
            |object| Ok(Value::Uuid(Uuid { high: object.bits("mostSigBits")?, low: object.bits("leastSigBits")? }))
        }
        "java.util.Date" => |object| Ok(Value::Date(Timestamp::from_millis(Input(&object.block).long()?))),
        "java.time.Ser" => time,
        JSON_NODE => json,

        "java.util.ArrayList" | "java.util.LinkedList" => |object| Ok(object.items.into()),
        "java.util.Arrays$ArrayList" => |object| fixed(object.member("a")?),
        "java.util.Collections$EmptyList" => |_| Ok(fixed_list(Vec::new())),
        "java.util.Collections$SingletonList" => |object| Ok(fixed_list(vec![object.member("element")?])),
        "java.util.Collections$UnmodifiableList" | "java.util.Collections$UnmodifiableSet" => {
            |object| fixed(object.member("c")?)
        }
        "java.util.CollSer" => immutable,

        "java.util.HashSet" => |object| Ok(Set::new(Order::Hashed, object.items).into()),
        "java.util.LinkedHashSet" => |object| Ok(Set::new(Order::Inserted, object.items).into()),
        // The first item is the comparator.
        "java.util.TreeSet" => |object| Ok(fixed_set(object.items.into_iter().skip(1).collect())),
        "java.util.Collections$EmptySet" => |_| Ok(fixed_set(Vec::new())),
        "java.util.Collections$SingletonSet" => |object| Ok(fixed_set(vec![object.member("element")?])),

        "java.util.HashMap" => |object| map(Order::Hashed, object.items),
        "java.util.LinkedHashMap" => |object| match object.bits("accessOrder")? {
            0 => map(Order::Inserted, object.items),
            _ => Err(Error::Inexact("a map kept in order of access")),
        },
        "java.util.TreeMap" | "java.util.Collections$EmptyMap" => |object| map(Order::Fixed, object.items),
        "java.util.Collections$SingletonMap" => {
            |object| map(Order::Fixed, vec![object.member("k")?, object.member("v")?])
        }
        "java.util.Collections$UnmodifiableMap" => |object| fixed(object.member("m")?),
        _ => return None,
    })
}

impl Object {
    fn field(&self, wanted: &str) -> Option<&Field> {
        self.fields.iter().find(|(name, _)| &**name == wanted).map(|(_, field)| field)
    }

    fn bits(&self, name: &str) -> Result<i64, Error> {
        if let Some(Field::Bits(bits)) = self.field(name) { Ok(*bits) } else { Err(MISSHAPEN) }
    }

    fn member(&self, name: &str) -> Result<Value, Error> {
        if let Some(Field::Object(value)) = self.field(name) { Ok(value.clone()) } else { Err(MISSHAPEN) }
    }
}

/// The magnitude is unsigned.
fn big_integer(object: Object) -> Result<Value, Error> {
    let Value::Bytes(magnitude) = object.member("magnitude")? else { return Err(MISSHAPEN) };
    let sign = match object.bits("signum")? {
        1 => Sign::Plus,
        -1 => Sign::Minus,
        0 if magnitude.iter().all(|&byte| byte == 0) => Sign::NoSign,
        _ => return Err(MISSHAPEN),
    };
    let number = BigInt::from_bytes_be(sign, &magnitude);
    if number.bits() > Decimal::MAX_BITS { Err(TOO_MANY_DIGITS) } else { Ok(number.into()) }
}

fn big_decimal(object: Object) -> Result<Value, Error> {
    let Value::BigInteger(unscaled) = object.member("intVal")? else { return Err(MISSHAPEN) };
    let decimal = Decimal::new(BigInt::clone(&unscaled), object.bits("scale")?);
    decimal.map(Value::from).map_err(|_| TOO_MANY_DIGITS)
}

fn time(object: Object) -> Result<Value, Error> {
    const OUT_OF_RANGE: Error = Error::Inexact("a time outside the years -9999 to 9999");
    let date = |input: &mut Input<'_>| {
        let year = input.int()?.try_into().map_err(|_| OUT_OF_RANGE)?;
        let [month, day] = input.array()?.map(u8::cast_signed);
        civil::Date::new(year, month, day).map_err(|_| OUT_OF_RANGE)
    };
    let input = &mut Input(&object.block);
    match input.byte()? {
        code::INSTANT => {
            let (seconds, nanos) = (input.long()?, whole_millis(input.int()?)?);
            Ok(Value::Instant(jiff::Timestamp::new(seconds, nanos).map_err(|_| OUT_OF_RANGE)?.into()))
        }
        code::LOCAL_DATE => Ok(Value::LocalDate(date(input)?.into())),
        code::LOCAL_DATE_TIME => Ok(Value::LocalDateTime(date(input)?.to_datetime(time_of_day(input)?).into())),
        _ => Err(Error::UnknownClass("java.time value other than Instant, LocalDate or LocalDateTime".to_owned())),
    }
}

/// `LocalTime.writeExternal` inverts the last part that is not zero, and stops there.
fn time_of_day(input: &mut Input<'_>) -> Result<civil::Time, Error> {
    let mut parts = [0; 3];
    let mut has_ended = false;
    for part in &mut parts {
        if !has_ended {
            let written = input.byte()?.cast_signed();
            (*part, has_ended) = (written.max(!written), written < 0);
        }
    }
    let nanos = if has_ended { 0 } else { whole_millis(input.int()?)? };
    civil::Time::new(parts[0], parts[1], parts[2], nanos).map_err(|_| MISSHAPEN)
}

fn whole_millis(nanos: i32) -> Result<i32, Error> {
    if nanos % 1_000_000 == 0 { Ok(nanos) } else { Err(Error::Inexact("a time finer than a millisecond")) }
}

/// A length, then the text.
fn json(object: Object) -> Result<Value, Error> {
    let text = object.block.get(4..).ok_or(MISSHAPEN)?;
    Json::parse(text).map(Value::from).map_err(|_| MISSHAPEN)
}

/// What `List.of`, `Set.of`, `Map.of` and `Stream.toList` write.
fn immutable(object: Object) -> Result<Value, Error> {
    match object.bits("tag")? & 0xff {
        1 | 4 => Ok(fixed_list(object.items)),
        2 => Ok(fixed_set(object.items)),
        3 => map(Order::Fixed, object.items),
        _ => Err(MISSHAPEN),
    }
}

fn fixed(collection: Value) -> Result<Value, Error> {
    match collection {
        Value::List(list) => Ok(fixed_list(list.to_vec())),
        Value::Set(set) => Ok(fixed_set(set.to_vec())),
        Value::Map(map) => Ok(Map::new(Order::Fixed, map.to_vec()).into()),
        _ => Err(MISSHAPEN),
    }
}

fn fixed_list(items: Vec<Value>) -> Value {
    Value::List(List::new(ListKind::Fixed, items))
}

fn fixed_set(items: Vec<Value>) -> Value {
    Set::new(Order::Fixed, items).into()
}

/// `items` alternate between key and value.
fn map(order: Order, items: Vec<Value>) -> Result<Value, Error> {
    let (entries, []) = items.as_chunks() else { return Err(MISSHAPEN) };
    Ok(Map::new(order, entries.iter().map(|[key, value]| (key.clone(), value.clone())).collect()).into())
}
