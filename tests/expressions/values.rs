//! Values survive storage, callbacks and JSON unchanged.

use fastrand::Rng;
use flowshift_engine::value::{Json, Order, Value};
use flowshift_runtime::calls::typed;

use crate::variables::{self, pick};

#[test]
fn values_read_back_exactly() {
    let mut rng = Rng::with_seed(1);
    for value in (0..100).flat_map(|_| variables::random(&mut rng).into_values()) {
        assert_eq!(postcard::from_bytes::<Value>(&postcard::to_stdvec(&value).unwrap()).unwrap(), value);

        let sent = typed::write(&value);
        let returned = typed::read(&Json::parse(sent.to_string().as_bytes()).unwrap()).unwrap();
        match &value {
            // These come back in the same order, as linked ones.
            Value::Set(set) if set.order() == Order::Hashed => assert_eq!(typed::write(&returned), sent),
            Value::Map(map) if map.order() == Order::Hashed => assert_eq!(typed::write(&returned), sent),
            _ => assert_eq!(returned, value),
        }
    }
}

#[test]
fn json_keeps_the_text_of_numbers_and_the_order_of_keys() {
    let text = r#"{"z":100.00,"a":[1E5,-0,12345678901234567890.120],"s":"é\"\u0001\n😀"}"#;
    assert_eq!(Json::parse(format!("\u{feff} {text}\r\n").as_bytes()).unwrap().to_string(), text);
    assert_eq!(Json::parse(br#"{"a":1,"b":2,"a":3}"#).unwrap().to_string(), r#"{"a":3,"b":2}"#);
    assert_eq!(Json::parse_prefix(b"[1] junk").unwrap().to_string(), "[1]");
}

#[test]
fn json_is_valid_exactly_when_another_parser_says_so() {
    let pieces = [
        "[", "]", "{", "}", ",", ":", "\"a\"", "\"a\":", "\"", "\\", "\\u00e9", "\\ud83d", "0", "1", "-", ".", "e",
        "null", "true", " ", "\n", "é",
    ];
    let mut rng = Rng::with_seed(1);
    let mut valid = 0;
    for _ in 0..50_000 {
        let text: String = (0..rng.usize(..6)).map(|_| pick(&mut rng, &pieces)).collect();
        let read = |text: &str| serde_json::from_str::<serde_json::Value>(text).ok();
        let ours = Json::parse(text.as_bytes()).ok();
        assert_eq!(ours.as_ref().map(|json| read(&json.to_string()).unwrap()), read(&text), "{text}");
        valid += usize::from(ours.is_some());
    }
    assert!(valid > 1000);
}
