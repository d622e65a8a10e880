//! What clients can tell of the Flowable that they were written against.

use std::cmp::Ordering;

use flowshift_engine::{Dialect, HistoryLevel};
use serde::{Deserialize, Serialize};

/// Kept in the store, so that retiring Flowable changes nothing for clients.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Profile {
    /// As `management/engine` gives it.
    pub version: String,
    pub dialect: Dialect,
    /// The IANA zone of the JVM. While it is unknown, UTC stands in.
    pub zone: Option<String>,
    pub history: HistoryLevel,
    pub collation: Collation,
    /// Whether its database sorts null before any value, as MySQL does and PostgreSQL does not.
    pub nulls_first: bool,
    /// The base paths of the two APIs, with no trailing slash.
    pub process_path: String,
    pub external_job_path: String,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            version: "7.2.0".into(),
            dialect: Dialect::V7,
            zone: None,
            history: HistoryLevel::Audit,
            collation: Collation::Bytes,
            nulls_first: false,
            process_path: "/flowable-rest/service".into(),
            external_job_path: "/flowable-rest/external-job-api".into(),
        }
    }
}

/// How Flowable's database sorts text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Collation {
    /// PostgreSQL's `C` locales, and the `utf8_bin` of Flowable's MySQL tables.
    Bytes,
    /// Locales such as `en_US.UTF-8`: letters and digits first, then case, then the rest.
    Linguistic,
}

impl Collation {
    pub fn compare(self, a: &str, b: &str) -> Ordering {
        fn letters(text: &str) -> impl Iterator<Item = char> {
            text.chars().filter(|c| c.is_alphanumeric())
        }
        match self {
            Self::Bytes => a.cmp(b),
            Self::Linguistic => (letters(a).flat_map(char::to_lowercase).cmp(letters(b).flat_map(char::to_lowercase)))
                .then_with(|| letters(a).map(char::is_uppercase).cmp(letters(b).map(char::is_uppercase)))
                .then_with(|| a.cmp(b)),
        }
    }
}
