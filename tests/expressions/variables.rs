//! Random variables of every type, under the names that the grammars use.

use fastrand::Rng;
use flowshift_engine::time::{LocalDate, LocalDateTime, Timestamp};
use flowshift_engine::value::{BigInt, Decimal, Json, Map, Order, Set, Uuid, Value};

use crate::scope::Variables;

const TEXTS: [&str; 24] = [
    "",
    " ",
    "a",
    "abc",
    "ABC",
    "a,b,,c,",
    " padded\t",
    "true",
    "TRUE",
    "false",
    "5",
    "-7",
    "+3",
    "5.0",
    "1e2",
    "100.10",
    " 5",
    "1.5d",
    "NaN",
    "99999999999999999999",
    "Straße",
    "审批人",
    "a😀b",
    "k",
];
const DECIMALS: [&str; 12] = [
    "0",
    "0.00",
    "1",
    "10.00",
    "100.10",
    "0.1",
    "-2.5",
    "1E+3",
    "0.0000001",
    "79228162514264337593543950335",
    "1234567890123456789012345678.90",
    "0.0000000000000000000000000001",
];
const DOUBLES: [f64; 12] = [0.0, -0.0, 0.1, 1.0, 2.5, -3.75, 100.1, 1e7, 1e-4, 2e23, f64::INFINITY, f64::NAN];
const DOCUMENT: &str = r#"{"k": 1, "a": "abc", "n": null, "t": true, "long": 3000000000, "big": 99999999999999999999,
    "f": 2.5, "digits": " 12 ", "fraction": "1.9", "items": [1, "a", 2.5, null, [3], {"k": false}], "o": {"k": "v"}, "e": {}}"#;

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

pub fn random(rng: &mut Rng) -> Variables {
    let document = Json::parse(DOCUMENT.as_bytes()).unwrap();
    let millis = |rng: &mut Rng| {
        rng.i64(0..4_000_000_000_000) / pick(rng, &[1, 1000, 60_000]) * pick(rng, &[1, 1000, 60_000])
            % 4_000_000_000_000
    };
    let items = |rng: &mut Rng| (0..rng.usize(..5)).map(|_| scalar(rng)).collect::<Vec<_>>();
    let entries = |rng: &mut Rng, count| (0..count).map(|_| (scalar(rng), scalar(rng))).collect::<Vec<_>>();
    let mut named = vec![("k".into(), scalar(rng)), ("a".into(), scalar(rng)), ("items".into(), items(rng).into())];
    named.truncate(rng.usize(..6));
    let (many, keys) = (rng.usize(..30), rng.usize(..30));
    let variables = [
        ("none", Value::Null),
        ("yes", true.into()),
        ("no", false.into()),
        ("short", Value::Short(rng.i16(-3..300))),
        ("int", Value::Integer(rng.i32(-2..6))),
        ("int2", Value::Integer(if rng.bool() { rng.i32(..) } else { pick(rng, &[0, 1, 100, i32::MIN, i32::MAX]) })),
        ("long", Value::Long(rng.i64(-50..200).max(0) - i64::from(rng.u8(..20) == 0))),
        ("long2", Value::Long(if rng.bool() { rng.i64(..) } else { pick(rng, &[1 << 53 | 1, i64::MIN, i64::MAX]) })),
        ("double", pick(rng, &DOUBLES).into()),
        ("double2", (f64::from(rng.i32(-99_999..99_999)) / 100.0).into()),
        ("decimal", pick(rng, &DECIMALS).parse::<Decimal>().unwrap().into()),
        ("decimal2", Decimal::new(BigInt::from(rng.i128(..) >> rng.u32(..128)), rng.i64(-3..32)).unwrap().into()),
        ("big", BigInt::from(rng.i128(..) >> rng.u32(..128)).into()),
        ("text", pick(rng, &TEXTS).into()),
        ("text2", pick(rng, &TEXTS).into()),
        ("date", Value::Date(Timestamp::from_millis(millis(rng)))),
        ("date2", Value::Date(Timestamp::from_millis(millis(rng)))),
        ("instant", Value::Instant(Timestamp::from_millis(millis(rng)))),
        ("day", Value::LocalDate(LocalDate::from_epoch_days(rng.i64(-9000..40_000)))),
        ("time", Value::LocalDateTime(LocalDateTime::from_wall_millis(millis(rng)))),
        ("uuid", Value::Uuid(Uuid { high: rng.i64(..), low: rng.i64(..) })),
        ("bytes", Value::Bytes(pick(rng, &TEXTS).as_bytes().into())),
        ("list", items(rng).into()),
        ("rows", vec![Map::new(Order::Inserted, vec![("k".into(), scalar(rng))]).into(), items(rng).into()].into()),
        ("set", Set::new(Order::Inserted, items(rng)).into()),
        ("hashSet", Set::new(Order::Hashed, (0..many).map(|_| scalar(rng)).collect()).into()),
        ("map", Map::new(Order::Inserted, named).into()),
        ("hashMap", Map::new(Order::Hashed, entries(rng, keys)).into()),
        (
            "array",
            if rng.u8(..5) == 0 {
                Vec::new().into()
            } else {
                Json::parse(br#"[1, "a", 2.5, null, {"k": true}]"#).unwrap()
            }
            .into(),
        ),
        ("json", document.into()),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

fn scalar(rng: &mut Rng) -> Value {
    match rng.u8(..12) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2..5 => rng.i32(..0).rem_euclid(6).into(),
        5 => rng.i64(0..4).into(),
        6 => pick(rng, &DOUBLES).into(),
        7 => pick(rng, &DECIMALS).parse::<Decimal>().unwrap().into(),
        _ => pick(rng, &TEXTS).into(),
    }
}

/// The digits of a positive double, drawn so that each branch of Java's way of printing one is reached.
pub fn double_literal(rng: &mut Rng) -> String {
    let number = match rng.u8(..5) {
        0 => f64::from_bits(rng.u64(..0x7ff0 << 48)),
        1 => 2f64.powi(rng.i32(-1022..1024)),
        2 => (rng.u64(..) >> rng.u32(..20)) as f64,
        3 => rng.f64() * 10f64.powi(rng.i32(-10..30)),
        _ => return format!("{}.0e{}", rng.u32(..) >> rng.u32(8..32), rng.i32(-25..25)),
    };
    format!("{number:e}")
}
