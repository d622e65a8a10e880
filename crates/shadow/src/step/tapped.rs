//! An HTTP task's call, as the callback tap saw it pass.

use bytes::Bytes;
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde::{Deserialize, Serialize};

use super::credentials::{is_credential, without_credentials};
use super::wire;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tapped {
    /// Microseconds since 1970.
    #[serde(with = "wire::micros")]
    pub at: i64,
    #[serde(with = "wire::method")]
    pub method: Method,
    pub url: String,
    /// Names in lower case. A value that may be a credential is left out.
    pub headers: Vec<(String, Option<String>)>,
    #[serde(default, with = "wire::bytes", skip_serializing_if = "Bytes::is_empty")]
    pub body: Bytes,
    pub status: u16,
    #[serde(default, with = "wire::bytes", skip_serializing_if = "Bytes::is_empty")]
    pub response: Bytes,
}

impl Tapped {
    /// A call that has no answer yet.
    pub(crate) fn asking(method: Method, url: &str, headers: &HeaderMap) -> Self {
        let header = |(name, value): (&HeaderName, &HeaderValue)| {
            (name.to_string(), value.to_str().ok().filter(|_| !is_credential(name.as_str())).map(str::to_owned))
        };
        Self { method, url: without_credentials(url), headers: headers.iter().map(header).collect(), ..Self::default() }
    }

    /// A secret can go by any name, so only headers that a model spells out keep their values in a step.
    pub(crate) fn with_header_values(&self, is_kept: impl Fn(&str) -> bool) -> Self {
        let header = |(name, value): &(String, Option<String>)| (name.clone(), value.clone().filter(|_| is_kept(name)));
        Self { headers: self.headers.iter().map(header).collect(), ..self.clone() }
    }

    /// About the memory that it takes.
    pub fn weight(&self) -> usize {
        size_of::<Self>() + 100 * self.headers.len() + self.url.len() + self.body.len() + self.response.len()
    }
}
