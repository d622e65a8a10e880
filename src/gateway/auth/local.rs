//! The logins of a gateway with no upstream.

use std::collections::HashMap;

use anyhow::{Context, anyhow, ensure};
use argon2::password_hash::{PasswordHashString, SaltString};
use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use flowshift_engine::Name;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use quick_cache::sync::Cache;
use tokio::sync::Semaphore;

use super::{Caller, Fingerprint, Fingerprinter, basic_login};
use crate::config::FileUser;

const CACHED_LOGINS: usize = 4096;
/// Checking a hash takes about 20 MiB and 20 ms, so wrong passwords must not be able to start many at once.
const HASHES_AT_ONCE: usize = 2;

pub struct LocalLogins {
    passwords: HashMap<Name, Password>,
    fingerprinter: Fingerprinter,
    admitted: Cache<Fingerprint, Name>,
    hashing: Semaphore,
}

enum Password {
    Plain(Fingerprint),
    Hashed(PasswordHashString),
}

impl LocalLogins {
    /// `listed` is `user:password,…`.
    pub fn new(listed: Option<&str>, hashed: &[FileUser]) -> anyhow::Result<Self> {
        let fingerprinter = Fingerprinter::new()?;
        let mut logins = Vec::new();
        for (position, login) in listed.into_iter().flat_map(|list| list.split(',')).enumerate() {
            let parts =
                login.trim_start().split_once(':').filter(|(name, password)| !name.is_empty() && !password.is_empty());
            let (name, password) =
                parts.with_context(|| format!("login {} of FLOWSHIFT_USERS is not USER:PASSWORD", position + 1))?;
            logins.push((name, Password::Plain(fingerprinter.of(password.as_bytes()))));
        }
        for user in hashed {
            let hash =
                PasswordHashString::new(&user.password_hash).ok().filter(|hash| hash.algorithm().starts_with("argon2"));
            let hash = hash
                .with_context(|| format!("the password-hash of {} is not from `flowshift hash-password`", user.name))?;
            logins.push((&user.name, Password::Hashed(hash)));
        }
        ensure!(
            !logins.is_empty(),
            "with no upstream there must be logins: set FLOWSHIFT_USERS=USER:PASSWORD,… or add [[user]] tables to the configuration file"
        );

        let mut passwords = HashMap::new();
        for (name, password) in logins {
            ensure!(passwords.insert(name.into(), password).is_none(), "there are two logins for {name}");
        }
        Ok(Self {
            passwords,
            fingerprinter,
            admitted: Cache::new(CACHED_LOGINS),
            hashing: Semaphore::new(HASHES_AT_ONCE),
        })
    }

    pub async fn admit(&self, headers: &HeaderMap) -> Option<Caller> {
        let fingerprint = self.fingerprinter.of(headers.get(AUTHORIZATION)?.as_bytes());
        let verified = async { Box::pin(self.verify(headers)).await.ok_or(()) };
        self.admitted.get_or_insert_async(&fingerprint, verified).await.ok().map(Caller::Named)
    }

    async fn verify(&self, headers: &HeaderMap) -> Option<Name> {
        let (name, password) = basic_login(headers)?;
        let (name, expected) = self.passwords.get_key_value(name.as_str())?;
        let is_right = match expected {
            Password::Plain(expected) => self.fingerprinter.of(password.as_bytes()) == *expected,
            Password::Hashed(hash) => {
                let (_turn, hash) = (self.hashing.acquire().await.ok()?, hash.clone());
                let verify =
                    move || Argon2::default().verify_password(password.as_bytes(), &hash.password_hash()).is_ok();
                tokio::task::spawn_blocking(verify).await.ok()?
            }
        };
        is_right.then(|| name.clone())
    }
}

pub fn hash_password(password: &str) -> anyhow::Result<String> {
    let salt = crate::random::secret::<16>()?;
    let salt = SaltString::encode_b64(&salt).map_err(|error| anyhow!(error))?;
    Ok(Argon2::default().hash_password(password.as_bytes(), &salt).map_err(|error| anyhow!(error))?.to_string())
}
