//! The samples were written by a JVM: see `Samples.java`.

use super::{Error, read, write};
use crate::time::TimeZone;
use crate::value::{BigInt, Json, Value};

fn samples(expectation: &str) -> Vec<(Vec<u8>, &'static str)> {
    let lines =
        include_str!("samples.tsv").lines().filter_map(|line| line.strip_prefix(expectation)?.strip_prefix('\t'));
    let unhex =
        |hex: &str| (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect();
    let samples: Vec<_> =
        lines.map(|line| line.split_once('\t').unwrap()).map(|(hex, text)| (unhex(hex), text)).collect();
    assert!(!samples.is_empty());
    samples
}

fn text(value: &Value) -> String {
    value.java_string(&TimeZone::UTC).unwrap().into_owned()
}

#[test]
fn values_read_and_write_as_on_a_jvm() {
    for (stream, expected) in samples("same") {
        let value = read(&stream).unwrap();
        assert!(expected.is_empty() || text(&value) == expected, "{value:?} is not {expected}");
        assert_eq!(write(&value).unwrap(), stream, "{value:?}");
    }
}

#[test]
fn other_collections_keep_their_content_and_order() {
    for (stream, expected) in samples("equal") {
        let value = read(&stream).unwrap();
        let again = read(&write(&value).unwrap()).unwrap();
        match expected {
            "" => assert_eq!(again, value),
            _ => assert_eq!([text(&value), text(&again)], [expected, expected]),
        }
    }
}

#[test]
fn what_cannot_be_exact_is_refused_by_name() {
    for (stream, cause) in samples("refused") {
        let error = read(&stream).unwrap_err().to_string();
        assert!(error.contains(cause), "{error:?} does not name {cause:?}");
    }
}

#[test]
fn a_whole_number_is_read_up_to_the_limit_on_digits() {
    let [within, beyond] = [99_999, 101_000].map(|zeros| Value::from(BigInt::from(10).pow(zeros)));
    assert_eq!(read(&write(&within).unwrap()), Ok(within));
    assert!(read(&write(&beyond).unwrap()).unwrap_err().to_string().contains("more digits than the limit"));
}

#[test]
fn long_text_and_json_survive() {
    let long = "\0é😀".repeat(20_000);
    let value =
        Value::from(vec![Value::from(long.as_str()), Json::from(vec![Json::from("x".repeat(999).as_str())]).into()]);
    assert_eq!(read(&write(&value).unwrap()), Ok(value));
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| (0..depth).fold(Value::from(1), |inner, _| Value::from(vec![inner]));
    assert_eq!(read(&write(&nested(super::MAX_DEPTH)).unwrap()), Ok(nested(super::MAX_DEPTH)));
    assert_eq!(read(&write(&nested(super::MAX_DEPTH + 10)).unwrap()), Err(Error::TooDeep));
}

#[test]
fn damaged_streams_never_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    for (stream, _) in ["same", "equal"].into_iter().flat_map(samples) {
        for length in 0..stream.len() {
            assert!(read(&stream[..length]).is_err());
            let mut damaged = stream.clone();
            damaged[length] = rng.u8(..);
            if let Ok(value) = read(&damaged) {
                write(&value).unwrap();
            }
        }
    }
}
