//! Who may use the native engine: whoever Flowable would let in, or with no upstream, the configured logins.

mod local;
mod upstream;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use flowshift_engine::Name;
use flowshift_flowable::Route;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderMap, HeaderValue, Response, StatusCode};

pub use self::local::{LocalLogins, hash_password};
pub use self::upstream::{CallerName, UpstreamLogins};
use super::reply::{Engine, Refusal};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Caller {
    Named(Name),
    /// Logged in by a token or cookie that gives no name.
    Unnamed,
    /// Flowable asks for no login.
    Anonymous,
}

impl Caller {
    pub fn name(&self) -> Option<&str> {
        if let Self::Named(name) = self { Some(name) } else { None }
    }
}

pub enum Logins {
    Local(LocalLogins),
    Upstream(UpstreamLogins),
}

impl Logins {
    /// Who the caller is if Flowable lets them in.
    pub fn claimed(&self, headers: &HeaderMap) -> Caller {
        match self {
            Self::Local(_) => Caller::Anonymous,
            Self::Upstream(logins) => logins.caller(headers),
        }
    }

    pub async fn admit(&self, head: &Parts, route: Option<&Route>) -> Result<Caller, Refusal> {
        let caller = match (self, route) {
            (Self::Local(logins), _) => logins.admit(&head.headers).await,
            (Self::Upstream(logins), Some(route)) => return logins.admit(&head.headers, route).await,
            (Self::Upstream(_), None) => None,
        };
        caller.ok_or_else(unauthorized)
    }
}

/// Spring Security's answer.
pub fn unauthorized() -> Refusal {
    let mut response = Response::new(Bytes::new());
    *response.status_mut() = StatusCode::UNAUTHORIZED;
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Basic realm=\"Realm\""));
    Refusal::new(Engine::Light, response)
}

/// What follows `scheme` in the `Authorization` header.
fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (named, credentials) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    named.eq_ignore_ascii_case(scheme).then(|| credentials.trim())
}

/// The name and password of a Basic login.
pub fn basic_login(headers: &HeaderMap) -> Option<(String, String)> {
    let login = String::from_utf8(BASE64_STANDARD.decode(credentials(headers, "Basic")?).ok()?).ok()?;
    login.split_once(':').map(|(name, password)| (name.to_owned(), password.to_owned()))
}

/// Stands for credentials in a cache, which so holds nothing that could be replayed or guessed from.
type Fingerprint = [u8; 32];

struct Fingerprinter([u8; 32]);

impl Fingerprinter {
    fn new() -> anyhow::Result<Self> {
        crate::random::secret().map(Self)
    }

    fn of(&self, secret: &[u8]) -> Fingerprint {
        blake3::keyed_hash(&self.0, secret).into()
    }
}
