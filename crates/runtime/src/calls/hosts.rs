use std::fmt;
use std::str::FromStr;

use url::Url;

use super::SettingError;

/// A host and port, spelled as a URL's parser does, so that `EXAMPLE.com:80` and `example.com:080` are one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host {
    name: url::Host,
    port: u16,
}

impl Host {
    /// `None` unless the URL is HTTP or HTTPS.
    pub(crate) fn of(url: &Url) -> Option<Self> {
        matches!(url.scheme(), "http" | "https").then_some(())?;
        Some(Self { name: url.host()?.to_owned(), port: url.port_or_known_default()? })
    }
}

impl FromStr for Host {
    type Err = SettingError;

    fn from_str(text: &str) -> Result<Self, SettingError> {
        let parts = text.trim().rsplit_once(':').filter(|_| !text.contains('*'));
        let host =
            parts.and_then(|(name, port)| Some(Self { name: url::Host::parse(name).ok()?, port: port.parse().ok()? }));
        host.ok_or_else(|| SettingError("expected one HOST:PORT, such as api.example.com:443".into()))
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.name, self.port)
    }
}
