//! The store that owns instances. A tree is a hash of rows and a list of journal entries; the list's length is its revision.

mod append;
mod connection;
mod keys;
mod settings;

use std::collections::HashMap;
use std::ops::Bound;
use std::time::Duration;

use redis::{cmd, pipe};

use self::connection::Connection;
pub use self::settings::Durability;
use self::settings::Info;
use super::{Commit, FORMAT_VERSION, Field, Place, Range, Store, StoreError, Stored};

const DEFAULT_PARTITIONS: u16 = 16;

pub struct RedisStore {
    connection: Connection,
    partitions: u16,
}

impl RedisStore {
    /// Connects, and marks an empty database as a store. `partitions` must agree with a store that exists.
    pub async fn open(url: &str, durability: Durability, partitions: Option<u16>) -> Result<Self, StoreError> {
        let connection = Connection::new(url)?;
        require(&connection, durability).await?;

        let marker = keys::shared("store");
        let mut commands = pipe();
        commands.atomic();
        commands.hset_nx(&marker, "format", FORMAT_VERSION).ignore();
        commands.hset_nx(&marker, "partitions", partitions.unwrap_or(DEFAULT_PARTITIONS)).ignore();
        commands.hget(&marker, "format").hget(&marker, "partitions");
        let (format, stored): (u32, u16) = connection.call_all(&commands).await?;
        if format != FORMAT_VERSION {
            return Err(StoreError::Unusable(format!(
                "its format is version {format}, and this flowshift reads version {FORMAT_VERSION}: upgrade flowshift"
            )));
        }
        if let Some(wanted) = partitions.filter(|wanted| *wanted != stored) {
            return Err(StoreError::Unusable(format!("it was created with {stored} partitions, not {wanted}")));
        }
        Ok(Self { connection, partitions: stored })
    }
}

/// Refuses a server that could lose an acknowledged write, and says which settings to change.
async fn require(connection: &Connection, durability: Durability) -> Result<(), StoreError> {
    let info = Info(connection.call(cmd("INFO").arg("default")).await?);
    let config: Option<HashMap<String, String>> =
        connection.call(cmd("CONFIG").arg("GET").arg(&settings::persistence_names())).await.ok();
    match settings::objections(durability, &info, config.as_ref()).as_slice() {
        [] => Ok(()),
        objections => Err(StoreError::Unusable(objections.join("; "))),
    }
}

/// A bound as `ZRANGEBYLEX` takes it.
fn lex(bound: &Bound<Vec<u8>>, unbounded: u8) -> Vec<u8> {
    match bound {
        Bound::Included(member) => [b"[", &member[..]].concat(),
        Bound::Excluded(member) => [b"(", &member[..]].concat(),
        Bound::Unbounded => vec![unbounded],
    }
}

impl Store for RedisStore {
    fn partitions(&self) -> u16 {
        self.partitions
    }

    fn revision<'a>(&'a self, place: &'a Place) -> Stored<'a, u64> {
        Box::pin(async { self.connection.call(cmd("LLEN").arg(keys::journal(place))).await })
    }

    fn rows<'a>(&'a self, place: &'a Place) -> Stored<'a, Vec<Field>> {
        Box::pin(async { self.connection.call(cmd("HGETALL").arg(keys::rows(place))).await })
    }

    fn journal<'a>(&'a self, place: &'a Place, revision: u64) -> Stored<'a, Vec<Vec<u8>>> {
        Box::pin(async move {
            let Some(last) = revision.checked_sub(1) else { return Ok(Vec::new()) };
            self.connection.call(cmd("LRANGE").arg(keys::journal(place)).arg(0).arg(last)).await
        })
    }

    fn commit<'a>(&'a self, commit: &'a Commit) -> Stored<'a, bool> {
        Box::pin(async { self.connection.append(&append::to_tree(commit)).await })
    }

    fn members<'a>(&'a self, ranges: &'a [Range], descending: bool, limit: usize) -> Stored<'a, Vec<Vec<Vec<u8>>>> {
        Box::pin(async move {
            if ranges.is_empty() {
                return Ok(Vec::new());
            }
            let mut commands = pipe();
            for range in ranges {
                let (key, from, to) =
                    (keys::index(&range.shard, range.shelf), lex(&range.from, b'-'), lex(&range.to, b'+'));
                match descending {
                    true => commands.zrevrangebylex_limit(key, to, from, 0, limit as isize),
                    false => commands.zrangebylex_limit(key, from, to, 0, limit as isize),
                };
            }
            self.connection.call_all(&commands).await
        })
    }

    fn count<'a>(&'a self, ranges: &'a [Range]) -> Stored<'a, u64> {
        Box::pin(async move {
            if ranges.is_empty() {
                return Ok(0);
            }
            let mut commands = pipe();
            for range in ranges {
                commands.zlexcount(
                    keys::index(&range.shard, range.shelf),
                    lex(&range.from, b'-'),
                    lex(&range.to, b'+'),
                );
            }
            Ok(self.connection.call_all::<Vec<u64>>(&commands).await?.iter().sum())
        })
    }

    fn log(&self, from: u64) -> Stored<'_, (u64, Vec<Vec<u8>>)> {
        Box::pin(async move {
            let key = keys::shared("registry");
            self.connection.call_all(pipe().llen(&key).lrange(&key, from as isize, -1)).await
        })
    }

    fn append<'a>(&'a self, length: u64, entry: &'a [u8]) -> Stored<'a, bool> {
        Box::pin(async move { self.connection.append(&append::to_log(&keys::shared("registry"), length, entry)).await })
    }

    fn get<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, Vec<Option<Vec<u8>>>> {
        Box::pin(async move {
            if fields.is_empty() {
                return Ok(Vec::new());
            }
            self.connection.call(cmd("HMGET").arg(keys::shared(hash)).arg(fields)).await
        })
    }

    fn get_all<'a>(&'a self, hash: &'a str) -> Stored<'a, Vec<Field>> {
        Box::pin(async { self.connection.call(cmd("HGETALL").arg(keys::shared(hash))).await })
    }

    fn put<'a>(&'a self, hash: &'a str, fields: &'a [Field]) -> Stored<'a, ()> {
        Box::pin(async move {
            if fields.is_empty() {
                return Ok(());
            }
            self.connection.call(cmd("HSET").arg(keys::shared(hash)).arg(fields)).await
        })
    }

    fn remove<'a>(&'a self, hash: &'a str, fields: &'a [Vec<u8>]) -> Stored<'a, ()> {
        Box::pin(async move {
            if fields.is_empty() {
                return Ok(());
            }
            self.connection.call(cmd("HDEL").arg(keys::shared(hash)).arg(fields)).await
        })
    }

    fn claim<'a>(&'a self, name: &'a str, duration: Duration) -> Stored<'a, bool> {
        Box::pin(async move {
            let mut set = cmd("SET");
            set.arg(keys::shared(&format!("claim:{name}")))
                .arg("")
                .arg("NX")
                .arg("PX")
                .arg(duration.as_millis() as u64);
            self.connection.call(&set).await
        })
    }

    fn fullness(&self) -> Stored<'_, f64> {
        Box::pin(async { Ok(Info(self.connection.call(cmd("INFO").arg("memory")).await?).fullness()) })
    }
}
