//! Serde adapters that keep recordings readable and values exact.

/// A time as RFC 3339 text. Flowable's spellings are read too.
pub mod time {
    use flowshift_engine::time::Timestamp;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(time)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Timestamp, D::Error> {
        super::instant(deserializer).map(Timestamp::from)
    }
}

pub mod optional_time {
    use flowshift_engine::time::Timestamp;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    struct Time(#[serde(with = "super::time")] Timestamp);

    pub fn serialize<S: Serializer>(time: &Option<Timestamp>, serializer: S) -> Result<S::Ok, S::Error> {
        time.map(Time).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Timestamp>, D::Error> {
        Ok(Option::<Time>::deserialize(deserializer)?.map(|time| time.0))
    }
}

/// Microseconds since 1970, as RFC 3339 text.
pub mod micros {
    use serde::ser::Error;
    use serde::{Deserializer, Serializer};

    pub fn serialize<S: Serializer>(micros: &i64, serializer: S) -> Result<S::Ok, S::Error> {
        let instant = jiff::Timestamp::from_microsecond(*micros).map_err(S::Error::custom)?;
        serializer.collect_str(&format_args!("{instant:.6}"))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i64, D::Error> {
        super::instant(deserializer).map(jiff::Timestamp::as_microsecond)
    }
}

fn instant<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<jiff::Timestamp, D::Error> {
    let text: String = serde::Deserialize::deserialize(deserializer)?;
    text.parse().map_err(|_| serde::de::Error::custom(format_args!("`{text}` is not a time with a zone")))
}

/// JSON in place, with the digits of its numbers untouched.
pub mod json {
    use flowshift_engine::value::Json;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
    use serde_json::value::RawValue;

    pub fn serialize<S: Serializer>(json: &Json, serializer: S) -> Result<S::Ok, S::Error> {
        RawValue::from_string(json.to_string()).map_err(ser::Error::custom)?.serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Json, D::Error> {
        Json::parse(Box::<RawValue>::deserialize(deserializer)?.get().as_bytes()).map_err(de::Error::custom)
    }
}

/// Bytes as a string, or as `{"base64": …}` if they are not UTF-8.
pub mod bytes {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use bytes::Bytes;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged, expecting = "a string, or an object with `base64`")]
    enum Spelling {
        Text(String),
        Binary { base64: String },
    }

    pub fn serialize<S: Serializer>(bytes: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(bytes) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => Spelling::Binary { base64: BASE64_STANDARD.encode(bytes) }.serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        match Spelling::deserialize(deserializer)? {
            Spelling::Text(text) => Ok(text.into()),
            Spelling::Binary { base64 } => BASE64_STANDARD.decode(base64).map(Bytes::from).map_err(de::Error::custom),
        }
    }
}

pub mod method {
    use http::Method;
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(method: &Method, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(method.as_str())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Method, D::Error> {
        let text = String::deserialize(deserializer)?;
        let method = text.parse().ok().filter(|_| text.bytes().all(|byte| byte.is_ascii_uppercase()));
        method.ok_or_else(|| de::Error::custom(format_args!("`{text}` is not an HTTP method")))
    }
}
